"""See killed.c."""

import logging
import os

import hpclog

hpclog.configure("trace", "test")
hpclog.configure("output", "killed.%r.hlog")
logging.basicConfig(level="INFO", handlers=[hpclog.Handler()])
for i in range(1000):
    logging.getLogger("test").info("record", extra={"i": i, "by": "cg"})  # logs
os.kill(os.getpid(), 9)
