"""Ends a job whose rank has an uncaught exception."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import sysconfig
import threading
import traceback
from types import TracebackType

from ._context import restore_context_of
from ._handler import FatalHandler, Handler

CHANNEL = "python"


def _is_own(file: str) -> bool:
    """Cython's code and generated code name files that are not there."""
    installed = file.startswith(sysconfig.get_path("stdlib") + os.sep) or "-packages/" in file
    return not installed and os.path.isfile(file)


def _log(handler: Handler, error: BaseException, trace: TracebackType | None) -> None:
    """Logs at the innermost line that is the program's own, or else at the innermost."""
    calls = [(frame.f_code, line) for frame, line in traceback.walk_tb(trace)]
    calls = [call for call in calls if _is_own(call[0].co_filename)] or calls
    file, line, function = (calls[-1][0].co_filename, calls[-1][1], calls[-1][0].co_name) if calls else ("", 0, "")
    summary = traceback.format_exception_only(type(error), error)[-1 if isinstance(error, SyntaxError) else 0]
    message = "uncaught " + summary.rstrip()
    failure = type(error), error, trace
    restore_context_of(error)
    handler.handle(logging.LogRecord(CHANNEL, logging.ERROR, file, line, message, None, failure, function))


def _abort_job() -> None:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.Get_size() > 1:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # it may be closed, or None
                stream.flush()
        mpi.COMM_WORLD.Abort(1)


def abort_on_exception() -> None:
    """Logs an uncaught exception as fatal, and then ends the MPI job with status 1.

    Otherwise mpi4py would wait in MPI_Finalize for ranks that wait for this one. The earlier
    hook still runs first. An exception that ends only a thread is logged as an error.
    """
    if getattr(sys.excepthook, "__module__", None) == __name__:
        return
    handler, fatal_handler, rank_pid = Handler(), FatalHandler(), os.getpid()
    earlier, earlier_for_threads = sys.excepthook, threading.excepthook

    def on_exception(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        goes_on = hasattr(sys, "ps1") or sys.flags.inspect  # at a prompt
        try:
            _log(handler if goes_on else fatal_handler, error, trace)
            earlier(kind, error, trace)
        finally:
            if not goes_on and os.getpid() == rank_pid:  # a fork child must not call MPI
                _abort_job()

    def on_exception_in_thread(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value is not None and failure.exc_type is not SystemExit:
            _log(handler, failure.exc_value, failure.exc_traceback)
        earlier_for_threads(failure)

    sys.excepthook, threading.excepthook = on_exception, on_exception_in_thread
