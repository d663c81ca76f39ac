"""Passes calls on to libhpclog-torch.so, each with the line of Python that it is from."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from types import FrameType, SimpleNamespace
from typing import Iterable, NamedTuple, Tuple

import torch

# How a call has ended.
RETURNED, FAILED, REFUSED = range(3)

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
OWN_FOLDER = os.path.dirname(__file__) + os.sep

library = ctypes.PyDLL(OWN_FOLDER + "../../../libhpclog-torch.so")
library.torch_define.restype = ctypes.c_void_p
last = SimpleNamespace(outcome=RETURNED)

Words = Tuple[Tuple[str, str], ...]


class Call(NamedTuple):
    """An operation that has begun. Its numbers are packed, in the order of their keys."""

    name: str
    words: Words
    keys: tuple[str, ...]
    numbers: bytes


def outside_torch(frame: FrameType | None) -> FrameType | None:
    while frame and frame.f_code.co_filename.startswith((TORCH_FOLDER, OWN_FOLDER)):
        frame = frame.f_back
    return frame


def users_frame() -> FrameType | None:
    """On a GPU, a backward pass has a thread of its own, for which the main thread waits."""
    return outside_torch(sys._getframe(1)) or outside_torch(
        sys._current_frames().get(threading.main_thread().ident or 0)
    )


def strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [os.fsencode(text) for text in texts]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


# What the library has defined for each line and kind of call, with the strings that it points to.
forms: dict[object, tuple[ctypes.c_void_p, object]] = {}
MOST_FORMS = 4096


def define(call: Call, waits: bool, frame: FrameType | None) -> tuple[ctypes.c_void_p, object]:
    words = (*call.words, ("of", call.name)) if waits else call.words
    # A message is counted where it begins, and not again where it is waited for. That number is the last.
    keys = [key for key in call.keys if key != "nth" or not waits]
    file, line, function = ("hpclog", 0, "")
    if frame:
        file, line, function = frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name
    text = "wait for " * waits + call.name
    arguments = (os.fsencode(file), line, os.fsencode(function), text.encode())
    lists = strings([*(key for key, _ in words), *keys]), strings(word for _, word in words)
    return ctypes.c_void_p(library.torch_define(*arguments, *lists)), (arguments, lists)


def enter(call: Call, waits: bool) -> None:
    """Shows that the thread is starting the operation, or waiting for it, until leave."""
    frame = users_frame() if len(forms) < MOST_FORMS else None
    key = (frame and frame.f_code, frame and frame.f_lasti, call.words, call.keys, waits)
    form = forms.get(key) or forms.setdefault(key, define(call, waits, frame))
    library.torch_enter(form[0], call.numbers)


def leave(outcome: int) -> None:
    last.outcome = outcome
    library.torch_leave(outcome)


def say_it_is_off(why: object) -> None:
    library.torch_note(os.fsencode(f"PyTorch's collectives are not logged: {why}"))
