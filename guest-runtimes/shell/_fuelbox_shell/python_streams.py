"""Gives a `python` command the shell's streams as its descriptors 0, 1 and 2.

A file takes that number itself. The shell's other streams are only Python objects, so each has a stand-in: the wrong
end of a pipe, which can be duplicated and closed, and whose inode leads back to the stream.
"""

import io
import os
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import tasks
from .streams import DEVICES, File, HostStream, Stream

_open, _read, _write = io.open, os.read, os.write
_NAMES = "stdin", "stdout", "stderr"
# For each `python` that is running, the innermost last, its streams by the inodes of their stand-ins.
active: list[dict[int, Stream]] = []


def _stream_behind(descriptor: object) -> Stream | None:
    if active and active[-1] and type(descriptor) is int:
        with suppress(OSError):
            return active[-1].get(os.fstat(descriptor).st_ino)
    return None


class _Raw(io.RawIOBase):
    def __init__(self, descriptor: int, mode: str) -> None:
        self._descriptor, self.name, self.mode = descriptor, descriptor, mode

    def fileno(self) -> int:
        return self._descriptor

    def readable(self) -> bool:
        return self.mode == "rb"

    def writable(self) -> bool:
        return self.mode == "wb"

    def readinto(self, buffer: Any) -> int:
        data = read(self._descriptor, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write(self, buffer: Buffer) -> int:
        return write(self._descriptor, buffer)


@contextmanager
def installed(streams: list[Stream], unbuffered: bool) -> Iterator[dict[str, Any]]:
    """Make these streams the first descriptors. Gives the files for `sys`, by their names."""
    saved = [os.dup(number) for number in range(3)]
    stand_ins: dict[int, Stream] = {}
    held: list[int] = []
    if not active:
        HostStream.descriptors[:] = saved
    active.append(stand_ins)
    try:
        for number, stream in enumerate(streams):
            if isinstance(stream, File) and not stream.has_unread():
                os.dup2(stream.descriptor, number)
            else:
                held += os.pipe()
                stand_ins[os.fstat(held[-1]).st_ino] = stream
                os.dup2(held[-2 if number else -1], number)
        yield {
            name: _standard(number, unbuffered or isinstance(streams[number], HostStream))
            for number, name in enumerate(_NAMES)
        }
    finally:
        active.pop()
        for number, descriptor in enumerate(saved):
            os.dup2(descriptor, number)
        for descriptor in *saved, *held:
            os.close(descriptor)
        if not active:
            HostStream.descriptors[:] = range(3)


def _standard(number: int, unbuffered: bool) -> Any:
    mode = "wb" if number else "rb"
    raw: Any = _Raw(number, mode) if _stream_behind(number) else io.FileIO(number, mode, closefd=False)
    raw.name = f"<{_NAMES[number]}>"
    direct = number > 0 and (unbuffered or number == 2)
    if direct:
        raw.raw = raw
    buffer = raw if direct else (io.BufferedWriter if number else io.BufferedReader)(raw, 1 << 13)
    errors = "backslashreplace" if number == 2 else "surrogateescape"
    stream: Any = io.TextIOWrapper(buffer, "utf-8", errors, "\n" if number else None, write_through=direct)
    stream.mode = mode[0]
    return stream


def open_file(file: Any, mode: str = "r", buffering: int = -1, *args: Any, **kwargs: Any) -> Any:
    """Replaces `open`, so that a stand-in, or a name such as `/dev/stdin`, opens the shell's stream."""
    descriptor: Any = DEVICES.get(file) if type(file) is str else file
    if not _stream_behind(descriptor):
        return _open(file, mode, buffering, *args, **kwargs)
    raw = _Raw(descriptor, "rb" if "r" in mode else "wb")
    buffer = (io.BufferedReader if raw.readable() else io.BufferedWriter)(raw)
    if "b" in mode:
        return buffer if buffering else buffer.detach()
    return io.TextIOWrapper(buffer, *args[:3], **{key: kwargs[key] for key in kwargs.keys() - {"closefd", "opener"}})


def read(descriptor: int, count: int, /) -> bytes:
    if not (stream := _stream_behind(descriptor)):
        return _read(descriptor, count)
    data = stream.read_now()
    stream.unread(data[count:])
    return data[:count]


def write(descriptor: int, data: Buffer, /) -> int:
    if not (stream := _stream_behind(descriptor)):
        return _write(descriptor, data)
    if whole := bytes(data):
        stream.put(whole)
        tasks.run_until(stream.is_drained)
    return len(whole)
