"""The fields that each later record of a thread gets, native ones and those of MPI too."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Iterator

from ._fields import JSON, STRING, address, encode, pack
from ._library import Field, library

# An exception keeps the fields of the blocks that it has left under this name.
_LEFT = "_hpclog_context"


def _key(name: str) -> bytes:
    return encode(name).replace(b"\0", b"\\0")


def context_set(**fields: object) -> None:
    """Adds fields to the thread's context, or replaces their values. It raises ValueError for a 17th key."""
    for name, value in fields.items():
        keep = [_key(name)]
        _, packed = pack(address(keep[0]), value, keep)
        if library().hpclog_context_set(Field.from_buffer_copy(packed)) != 0:
            raise ValueError(f"hpclog: {name!r:.100} does not fit a thread's context, which has up to 16 named keys")


def context_clear(*keys: str) -> None:
    """Removes these keys from the thread's context, or without any all."""
    if not keys:
        library().hpclog_context_clear(None)
    for name in keys:
        library().hpclog_context_clear(_key(name))


@contextlib.contextmanager
def _restoring(key: bytes) -> Iterator[None]:
    earlier = library().hpclog_context_get(key)
    text = ctypes.string_at(earlier.bits, earlier.length) if earlier.kind == STRING or earlier.kind >= JSON else None
    try:
        yield
    finally:
        if earlier.key:
            earlier.key, earlier.bits = address(key), earlier.bits if text is None else address(text)
            library().hpclog_context_set(earlier)
        else:
            library().hpclog_context_clear(key)


@contextlib.contextmanager
def context(**fields: object) -> Iterator[None]:
    """Sets fields for a with block, and then gives their keys the earlier values."""
    with contextlib.ExitStack() as keys:
        for name in fields:
            keys.enter_context(_restoring(_key(name)))
        context_set(**fields)
        try:
            yield
        except BaseException as error:
            vars(error)[_LEFT] = {**fields, **vars(error).get(_LEFT, {})}
            raise


def restore_context_of(error: BaseException) -> None:
    """Sets the fields that held where an uncaught exception was raised, for its report."""
    with contextlib.suppress(ValueError):
        context_set(**vars(error).get(_LEFT, {}))
