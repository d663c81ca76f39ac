"""Takes turns with the native library that its argument names, and then with MPI."""

import ctypes
import logging
import sys

from mpi4py import MPI

import hpclog

logging.basicConfig(level="INFO", handlers=[hpclog.Handler()])
native = ctypes.CDLL(sys.argv[1])
for i in range(0, 1000, 2):
    logging.getLogger("test").info("record %d", i)
    native.plugin_log(i + 1)
MPI.COMM_WORLD.Barrier()
logging.getLogger("test").info("after the barrier")
