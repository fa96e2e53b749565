"""Gives a `python` command the shell's streams as its descriptors 0, 1 and 2."""

import io
import os
from collections.abc import Buffer
from typing import Any

from . import tasks
from .streams import DEVICES, File, Stream

_open, _read, _write = io.open, os.read, os.write
# The streams of each `python` that is running, the innermost last.
active: list[list[Stream]] = []


class _Raw(io.RawIOBase):
    def __init__(self, stream: Stream, number: int) -> None:
        self._stream, self._number = stream, number
        self.name, self.mode = ("<stdin>", "<stdout>", "<stderr>")[number], "wb" if number else "rb"

    def fileno(self) -> int:
        return self._number

    def readable(self) -> bool:
        return not self._number

    def writable(self) -> bool:
        return bool(self._number)

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read_now()
        count = min(len(data), len(buffer))
        buffer[:count] = data[:count]
        self._stream.unread(data[count:])
        return count

    def write(self, buffer: Buffer) -> int:
        if data := bytes(buffer):
            self._stream.put(data)
            tasks.run_until(self._stream.is_drained)
        return len(data)


def _raw(number: int) -> Any:
    stream = active[-1][number]
    if not isinstance(stream, File) or stream.has_unread():
        return _Raw(stream, number)
    raw = io.FileIO(stream.descriptor, "w" if number else "r", closefd=False)
    raw.name = ("<stdin>", "<stdout>", "<stderr>")[number]
    return raw


def standard(number: int, unbuffered: bool) -> Any:
    """Make `sys.stdin`, `sys.stdout` or `sys.stderr`. As in any run, output that goes to the host is unbuffered."""
    raw = _raw(number)
    direct = number > 0 and (unbuffered or number == 2 or (isinstance(raw, io.FileIO) and raw.fileno() < 3))
    if direct:
        raw.raw = raw
    buffer = raw if direct else (io.BufferedWriter if number else io.BufferedReader)(raw, 1 << 13)
    errors = "backslashreplace" if number == 2 else "surrogateescape"
    stream: Any = io.TextIOWrapper(buffer, "utf-8", errors, "\n" if number else None, write_through=direct)
    stream.mode = "w" if number else "r"
    return stream


def open_file(file: Any, mode: str = "r", buffering: int = -1, *args: Any, **kwargs: Any) -> Any:
    """Replaces `open`, so that descriptors 0 to 2, and names such as `/dev/stdin`, open the shell's streams."""
    number = DEVICES.get(file) if type(file) is str else file
    if type(number) is not int or not 0 <= number < 3 or not active:
        return _open(file, mode, buffering, *args, **kwargs)
    buffer = (io.BufferedWriter if number else io.BufferedReader)(_raw(number))
    if "b" in mode:
        return buffer if buffering else buffer.detach()
    return io.TextIOWrapper(buffer, *args[:3], **{key: kwargs[key] for key in kwargs.keys() - {"closefd", "opener"}})


def read(descriptor: int, count: int, /) -> bytes:
    if active and descriptor == 0:
        return _Raw(active[-1][0], 0).read(count) or b""
    return _read(descriptor, count)


def write(descriptor: int, data: Buffer, /) -> int:
    if active and descriptor in {1, 2}:
        return _Raw(active[-1][descriptor], descriptor).write(data)
    return _write(descriptor, data)
