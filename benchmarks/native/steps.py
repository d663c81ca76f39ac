"""The work of work.h through Python's logging. usage: steps.py hpclog|file|none[-fields] MODE COUNT PATH"""

import logging
import sys
import time

import hpclog

BATCH, PAUSE_NANOS = 20, 200_000
contender, mode, count, path = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]

handler: logging.Handler = logging.NullHandler()
if contender.startswith("hpclog"):
    handler = hpclog.Handler()
    hpclog.configure("trace", "bench=info")
    hpclog.configure("output", path)
elif contender.startswith("file"):
    handler = logging.FileHandler(path)
    layout = "[%(name)s][%(asctime)s][t%(thread)d][%(levelname)s] [ %(filename)s:%(lineno)d ] %(message)s"
    fields = "\tstep=%(step)d residual=%(residual)s solver=%(solver)s" if contender.endswith("fields") else ""
    handler.setFormatter(logging.Formatter(layout + fields))
logging.basicConfig(level="INFO", handlers=[handler])
log = logging.getLogger("bench")


def log_steps(first: int, last: int) -> None:
    if contender.endswith("fields"):
        for step in range(first, last):
            log.info("step done", extra={"step": step, "residual": 1 / (step + 1), "solver": "cg"})
    else:
        for step in range(first, last):
            log.info("step %d residual %f solver %s", step, 1 / (step + 1), "cg")


def time_batch(first: int) -> float:
    began = time.perf_counter_ns()
    log_steps(first, first + BATCH)
    ended = time.perf_counter_ns()
    while time.perf_counter_ns() < ended + PAUSE_NANOS:
        continue
    return (ended - began) / BATCH


if mode == "caller":
    took = sorted(time_batch(first) for first in range(0, count, BATCH))
    print(took[len(took) // 2], took[-1 - len(took) // 1000])
else:
    log_steps(0, count)
