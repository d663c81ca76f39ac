"""The dicts in which the library looks up what it needs to know, and its question of whose a file is."""

from __future__ import annotations

import os
import traceback
from typing import Any, Callable, Dict

import torch

from ._layer import OWN_FOLDER

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
# As in torch.h.
PROGRAMS_FILE, PASSED_FILE, API_FILE = b"\0", b"\1", b"\2"
# These stand between a program and a function of PyTorch's that is deprecated, or is used in a with.
DECORATORS = ("warnings.py", "_py_warnings.py", "typing_extensions.py", "contextlib.py")


def sort_file(files: dict[str, bytes], file: str) -> bytes:
    if file == TORCH_FOLDER + "distributed/distributed_c10d.py":
        return files.setdefault(file, API_FILE)
    passed = file.startswith((TORCH_FOLDER, OWN_FOLDER)) or os.path.basename(file) in DECORATORS
    return files.setdefault(file, PASSED_FILE if passed else PROGRAMS_FILE)


def is_ours(error: Exception) -> bool:
    """If other code has raised it, that is the handler of a signal, which Python has run in the midst of ours."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    others = [file for file in files if not file.startswith((TORCH_FOLDER, OWN_FOLDER, "<frozen"))]
    return all(file.startswith(os.path.dirname(os.__file__)) and "-packages/" not in file for file in others)


class Answers(Dict[Any, bytes]):
    """Its function answers a new question, and may store the answer. An empty one means that the call is not logged."""

    def __init__(self, answer: Callable[[Any, Any], bytes], on_fault: Callable[[str], None]) -> None:
        self.answer, self.on_fault = answer, on_fault

    def __missing__(self, question: object) -> bytes:
        try:
            return self.answer(self, question)
        except Exception as error:
            if not is_ours(error):
                raise
            self.on_fault(repr(error))
            return b""
