"""Loads libhpclog-torch.so, and defines for it the records of each kind of call from each line."""

from __future__ import annotations

import ctypes
import os
import struct
from typing import Iterable, NamedTuple, Tuple

# The enums and structures here are those of torch.h and calls.c.
RETURNED, FAILED, REFUSED = range(3)
STARTS, WAITS, WAITS_A_WHILE = range(3)
MOST_NUMBERS = 6
MOST_FORMS = 4096

OWN_FOLDER = os.path.dirname(__file__) + os.sep

library = ctypes.PyDLL(OWN_FOLDER + "../../../libhpclog-torch.so")
library.torch_define.restype = ctypes.c_size_t
library.torch_add_hook.restype = library.torch_is_as_expected.restype = ctypes.c_bool
library.torch_wait_method.restype = ctypes.py_object

Words = Tuple[Tuple[str, str], ...]


class Kind(NamedTuple):
    """What calls have in common that differ only in their line and their numbers."""

    name: str
    words: Words
    keys: tuple[str, ...]


# The library knows a kind by its id, and a line by that of its code. It also points into strings. So all those stay.
kinds: dict[int, Kind] = {}
kind_ids: dict[Kind, int] = {}
kept: list[object] = []


def pack_call(kind: Kind, numbers: tuple[int, ...]) -> bytes:
    """The numbers are in the order of the kind's keys."""
    kind_id = kind_ids.setdefault(kind, id(kind))
    kinds.setdefault(kind_id, kind)
    return struct.pack(f"q{MOST_NUMBERS}q", kind_id, *numbers, *[0] * (MOST_NUMBERS - len(numbers)))


def strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [os.fsencode(text) for text in texts]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def define(forms: dict[bytes, bytes], question: bytes) -> bytes:
    kind_id, phase, line, code_id = struct.unpack("3qP", question)
    if code_id and len(forms) >= MOST_FORMS:
        return forms[struct.pack("3qP", kind_id, phase, 0, 0)]
    name, words, keys = kinds[kind_id]
    words = (("call", name), *words)
    if phase != STARTS:
        words += (("timeout", "given"),) * (phase == WAITS_A_WHILE) + (("of", name),)
        # A message is counted where it begins, and not again where it is waited for. That number is the last.
        name, keys = "wait for " + name, tuple(key for key in keys if key != "nth")
    code = ctypes.cast(code_id, ctypes.py_object).value if code_id else None
    file, function = (code.co_filename, code.co_name) if code else ("hpclog", "")
    arguments = (os.fsencode(file), line, os.fsencode(function), name.encode())
    lists = strings([*(key for key, _ in words), *keys]), strings(word for _, word in words)
    kept.append((code, arguments, lists))
    return forms.setdefault(question, struct.pack("P", library.torch_define(*arguments, *lists)))


def say_it_is_off(why: object) -> None:
    library.torch_note(os.fsencode(f"PyTorch's collectives are not logged: {why}"))
