"""Rank 2 goes wrong in the way that the first argument names."""

import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD


def sleeps():
    time.sleep(600)  # the sleep


def raises():
    raise ValueError("the learning rate is negative")  # the raise


def aborts():
    world.Abort(6)  # the abort


def wrong_tag():
    world.recv(source=1, tag=41)  # the receive


world.Barrier()
if world.rank == 1 and sys.argv[1] == "wrong_tag":
    world.send("mesh", dest=2, tag=40)
if world.rank == 2:
    globals()[sys.argv[1]]()  # the call
world.Barrier()  # the barrier
