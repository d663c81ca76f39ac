"""Finds libhpclog, and declares the functions of hpclog.h that the package calls."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import functools
import os
import shutil
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Iterator

SONAME = "libhpclog.so.0"


class Field(ctypes.Structure):
    """An hpclog_field, for the calls that take or return one by value."""

    _fields_ = (("key", c_void_p), ("kind", c_uint32), ("unused", c_uint32), ("bits", c_uint64), ("length", c_size_t))


def _installations() -> Iterator[Path]:
    """Yields the hpclog that runs this process, and then the one on PATH."""
    wrapper = os.environ.get("_HPCLOG_WRAPPER", "").partition(" ")[0]
    with contextlib.suppress(OSError):
        program = Path(os.readlink(f"/proc/{wrapper or 0}/exe"))
        if program.name == "hpclog":
            yield program.parent.parent
    # A job must not load what happens to lie in its working folder.
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    on_path = shutil.which("hpclog", path=os.pathsep.join(folders))
    if on_path:
        yield Path(on_path).resolve().parent.parent


def _open() -> ctypes.CDLL:
    # Native code and hpclog run may have loaded it already.
    with contextlib.suppress(OSError):
        return ctypes.CDLL(SONAME, os.RTLD_NOLOAD)
    tried = []
    for path in [*(str(prefix / "lib" / SONAME) for prefix in _installations()), SONAME]:
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            tried.append(str(error))
    raise OSError(
        f"hpclog: cannot load {SONAME} ({'; '.join(tried)}). Install hpclog with make install, "
        "and then put its bin on PATH or start Python with hpclog run"
    )


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    found = _open()
    # hpclog_enabled is quicker without a declaration, and needs none.
    for name, result, arguments in [
        ("configure", c_int, [c_char_p, c_char_p]),
        ("define", c_void_p, [c_char_p, c_int, c_char_p, c_int, c_char_p, c_char_p, c_size_t]),
        ("write_defined", None, [c_void_p, c_char_p, c_size_t, c_char_p]),
        ("write_event", None, [c_char_p, c_int, c_char_p, c_int, c_char_p, c_char_p, c_size_t]),
        ("flush", None, []),
        ("context_set", c_int, [Field]),
        ("context_get", Field, [c_char_p]),
        ("context_clear", None, [c_char_p]),
    ]:
        function = getattr(found, f"hpclog_{name}")
        function.restype, function.argtypes = result, arguments
    return found


def configure(name: str, value: str | os.PathLike[str]) -> None:
    """Gives a setting by its flag's name, such as ("trace", "solver=info"). The environment wins.

    After hpclog's own message, it raises ValueError for a bad name or value, and
    OSError if it is too late for the setting or no drain answers.
    """
    words = os.fsencode(name), os.fsencode(value)
    call = f"hpclog.configure({name!r:.100}, {value!r:.100})"
    if b"\0" in b"".join(words):
        raise ValueError(f"{call}: a setting cannot hold a zero byte")
    code = -library().hpclog_configure(*words)
    if code == errno.EINVAL:
        raise ValueError(f"{call}: not valid, as hpclog's message on stderr explains")
    if code:
        raise OSError(code, f"{call}: not applied, as hpclog's message on stderr explains")
