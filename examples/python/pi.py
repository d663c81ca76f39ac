"""Logging from Python, with mpi4py.

mpirun -n 4 hpclog run --trace pi --output 'logs/%n.log' -- python pi.py 1000

With 0 for the number of strips, rank 0 raises an exception while the others wait. That ends the job.
"""

import logging
import sys

from mpi4py import MPI

import hpclog

logging.basicConfig(level="DEBUG", handlers=[hpclog.Handler()])
hpclog.abort_on_exception()
log = logging.getLogger("pi")

world, strips = MPI.COMM_WORLD, int(sys.argv[1])
width = world.bcast(1 / strips if world.rank == 0 else None)
mine = range(world.rank, strips, world.size)
part = sum(4 * width / (1 + ((strip + 0.5) * width) ** 2) for strip in mine)
log.debug("summed %d strips", len(mine), extra={"part": part})
log.info("finished", extra={"pi": round(world.allreduce(part), 5)})
