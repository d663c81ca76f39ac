"""Turns Python's values into the hpclog_field of hpclog.h."""

from __future__ import annotations

import ctypes
import json
import math
import numbers
import struct

INT, UINT, DOUBLE, BOOL, STRING, JSON = 1, 2, 3, 4, 6, 9

# The key's address, the kind, a word that stays 0, the value, and the length of text.
_signed = struct.Struct("PI4xqN").pack
_unsigned = struct.Struct("PI4xQN").pack
_double = struct.Struct("PI4xdN").pack

# An array with more elements is shown as its own str shows it.
MOST_ELEMENTS = 1000


def encode(text: str) -> bytes:
    """A file's name that is not UTF-8 gets its own bytes back."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")


def address(data: bytes) -> int:
    """The result is valid as long as data lives."""
    return ctypes.c_size_t.from_buffer(ctypes.c_char_p(data)).value


def _unwrapped(value: object) -> object:
    """Returns Python's own types for the scalars and arrays of NumPy and its like, but not for its times."""
    is_time = getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M")
    if hasattr(value, "tolist") and not is_time and math.prod(getattr(value, "shape", ())) <= MOST_ELEMENTS:
        return value.tolist()
    return value


def _for_json(value: object) -> object:
    """Returns the same in the types of JSON, which has no NaN either."""
    value = _unwrapped(value)
    if isinstance(value, dict):
        return {str(key): _for_json(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_for_json(item) for item in value]
    if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _as_text(value: object) -> tuple[int, str]:
    try:
        plain = _for_json(value)
        if isinstance(plain, str):
            return STRING, plain
        return JSON, json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    except Exception as error:  # noqa: BLE001 - one bad value must not cost the record
        return STRING, f"[{type(value).__name__} that raises {type(error).__name__}]"


def pack(key: int, value: object, keep: list[bytes]) -> tuple[int, bytes]:
    """Returns the kind and the field. keep gets the text that the field points to."""
    if isinstance(value, float):
        return DOUBLE, _double(key, DOUBLE, value, 0)
    if isinstance(value, int) and -(1 << 63) <= value < 1 << 63:
        kind = BOOL if value is True or value is False else INT
        return kind, _signed(key, kind, value, 0)
    if isinstance(value, str):
        kind, text = STRING, value
    elif isinstance(value, int) and 0 <= value < 1 << 64:
        return UINT, _unsigned(key, UINT, value, 0)
    elif (
        isinstance(value, numbers.Real) and (number := _unwrapped(value)) is not value and not hasattr(number, "dtype")
    ):
        return pack(key, number, keep)
    else:
        kind, text = _as_text(value)
    data = encode(text)
    keep.append(data)
    return kind, _unsigned(key, kind, address(data), len(data))
