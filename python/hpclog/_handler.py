"""The handler for the standard package logging."""

from __future__ import annotations

import functools
import logging
from itertools import islice

from ._fields import address, encode, pack
from ._library import library

ERROR, FATAL = 4, 5

# A record gets its extra after these attributes, and formatters add two more.
_STANDARD_COUNT = len(logging.LogRecord("", 0, "", 0, "", None, None).__dict__)
_FORMATTED = ("message", "asctime")
_PLAIN = logging.Formatter()


@functools.lru_cache(maxsize=4096)
def _name(text: object) -> tuple[bytes, int]:
    data = encode(str(text)).replace(b"\0", b"\\0")
    return data, address(data)


class Handler(logging.Handler):
    """Writes each record to the channel with its logger's name, and its extra as fields.

    It raises OSError if libhpclog is not found.
    """

    _highest = ERROR

    def __init__(self, level: int | str = logging.NOTSET) -> None:
        self._library = library()
        self._sites: dict[tuple[object, ...], int] = {}
        super().__init__(level)
        # Otherwise basicConfig sets one that repeats the level and the logger.
        self.setFormatter(_PLAIN)

    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock unless there are filters, since each thread has a ring of its own."""
        if self.filters:
            return super().handle(record)
        self.emit(record)
        return True

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # CRITICAL is no more than an error, since a fatal record means that the process gives up.
            channel, level = _name(record.name)[0], record.levelno // 10 if record.levelno < 40 else self._highest
            if self._library.hpclog_enabled(channel, level):
                self._write(channel, level, record)
        except RecursionError:
            raise
        except Exception:  # noqa: BLE001 - as in every handler of the standard library
            self.handleError(record)

    def _write(self, channel: bytes, level: int, record: logging.LogRecord) -> None:
        statement: tuple[object, ...] = channel, level, record.pathname, record.lineno, record.funcName
        packed, count, attributes = b"", 0, record.__dict__
        keep: list[bytes] = []
        if len(attributes) > _STANDARD_COUNT:
            for key in islice(attributes, _STANDARD_COUNT, None):
                if key not in _FORMATTED:
                    name, name_address = _name(key)
                    kind, field = pack(name_address, attributes[key], keep)
                    statement += name, kind  # this also keeps the name alive
                    packed += field
                    count += 1
        is_plain = self.formatter is _PLAIN and not (record.exc_info or record.exc_text or record.stack_info)
        message = encode(record.getMessage() if is_plain else self.format(record))

        site = self._sites.get(statement)
        if site is None:
            place = channel, level, _name(record.filename)[0], record.lineno or 0
            site = self._library.hpclog_define(*place, _name(record.funcName or "")[0], packed, count)
            if site is None:  # the library has no room for more
                self._library.hpclog_write_event(*place, message.replace(b"\0", b"\\0"), packed, count)
                return
            self._sites[statement] = site
        self._library.hpclog_write_defined(site, message, len(message), packed)

    def flush(self) -> None:
        """Waits until the outputs have every record."""
        self._library.hpclog_flush()


class FatalHandler(Handler):
    """For the last words of a program."""

    _highest = FATAL
