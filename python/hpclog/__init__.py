"""Sends Python's logging to hpclog, in one stream with the process's native code.

    logging.basicConfig(level="INFO", handlers=[hpclog.Handler()])
    logging.getLogger("solver").info("step %d", 7, extra={"residual": 0.5})

A logger is a channel, which HPCLOG_TRACE or configure turns on. A record is safe
from the death of the process once its call returns.
"""

from ._context import context, context_clear, context_set
from ._handler import Handler
from ._library import configure
from ._uncaught import abort_on_exception

__all__ = ["Handler", "abort_on_exception", "configure", "context", "context_clear", "context_set"]
