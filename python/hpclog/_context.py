"""The fields that each later record of a thread gets, native ones and those of MPI too."""

from __future__ import annotations

import ctypes
import threading
from typing import NamedTuple

from ._fields import JSON, STRING, address, encode, pack
from ._library import Field, library

# An exception keeps the fields of the blocks that it has left under this name.
_LEFT = "_hpclog_context"


class _Value(NamedTuple):
    """What the context has for a key. The kind is 0 if it has nothing."""

    kind: int
    bits: int
    text: bytes | None


def _key(name: str) -> bytes:
    return encode(name).replace(b"\0", b"\\0")


def _get(key: bytes) -> _Value:
    field = library().hpclog_context_get(key)
    is_text = field.kind == STRING or field.kind >= JSON
    return _Value(field.kind, field.bits, ctypes.string_at(field.bits, field.length) if is_text else None)


def _put(key: bytes, value: _Value) -> None:
    if not value.kind:
        library().hpclog_context_clear(key)
    elif value.text is None:
        library().hpclog_context_set(Field(address(key), value.kind, 0, value.bits, 0))
    else:
        library().hpclog_context_set(Field(address(key), value.kind, 0, address(value.text), len(value.text)))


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


class _OpenBlocks(threading.local):
    def __init__(self) -> None:
        self.blocks: list[_Block] = []


_open = _OpenBlocks()


class _Block:
    def __init__(self, fields: dict[str, object]) -> None:
        self._fields = fields

    def __enter__(self) -> None:
        self._earlier = {key: _get(key) for key in map(_key, self._fields)}
        self._blocks = _open.blocks
        self._blocks.append(self)
        try:
            context_set(**self._fields)
        except ValueError:
            self.__exit__(None, None, None)
            raise

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if isinstance(error, BaseException):
            # Plain tuples, since the exception may be pickled for a process without this package.
            vars(error)[_LEFT] = {**{key: tuple(_get(key)) for key in self._earlier}, **vars(error).get(_LEFT, {})}
        at = self._blocks.index(self)
        del self._blocks[at]
        # Blocks of tasks and generators need not end in order. One that began later then takes on the earlier value.
        for key, value in self._earlier.items():
            later = next((block for block in self._blocks[at:] if key in block._earlier), None)
            if later:
                later._earlier[key] = value
            else:
                _put(key, value)


def context(**fields: object) -> _Block:
    """Sets fields for a with block, and then gives their keys the earlier values."""
    return _Block(fields)


def restore_context_of(error: BaseException) -> None:
    """Sets the fields that held where an uncaught exception was raised, for its report."""
    for key, value in vars(error).get(_LEFT, {}).items():
        _put(key, _Value(*value))
