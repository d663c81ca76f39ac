"""Reports the exception that has ended the script. It needs nothing of PyTorch's, and so works with any release."""

from __future__ import annotations

import os
import sys
import traceback
from types import CodeType, TracebackType

from ._layer import library


def is_installed(file: str) -> bool:
    return file.startswith((os.path.dirname(os.__file__), "<")) or "-packages/" in file


def place_of(trace: TracebackType) -> tuple[CodeType, int]:
    """Returns the innermost line that is the program's own, or else the innermost."""
    calls = [(frame.f_code, line) for frame, line in traceback.walk_tb(trace)]
    return ([call for call in calls if not is_installed(call[0].co_filename)] or calls)[-1]


def name_and_place(error: Exception) -> str:
    if not error.__traceback__:
        return type(error).__name__
    code, line = place_of(error.__traceback__)
    return f"{type(error).__name__} from {os.path.basename(code.co_filename)}:{line}"


def report_uncaught(pid: int) -> None:
    """Runs at exit, which leaves sys.excepthook to the program."""
    error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    # Test runners set those too, but for an exception that they have caught further down the stack.
    if (
        not isinstance(error, Exception)
        or not trace
        or trace.tb_frame.f_back
        or hasattr(sys, "ps1")
        or os.getpid() != pid
    ):
        return
    code, line = place_of(trace)
    message = "uncaught " + traceback.format_exception_only(type(error), error)[0].rstrip()
    texts = [
        text.encode(errors="backslashreplace")
        for text in (code.co_filename, code.co_name, type(error).__name__, message)
    ]
    contexts = sys.modules.get("hpclog._context")
    if contexts:
        contexts.restore_context_of(error)
    library.torch_uncaught(texts[0], line, *texts[1:])
