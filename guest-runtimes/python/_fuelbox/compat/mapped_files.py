"""`mmap`, as a copy of the file in memory.

A write through a map's own methods goes to the file at once. One through its buffer, as numpy makes, is found by
comparing checksums, and is written back by `flush` and `close`, before any file is opened, and when the job ends.
"""

import errno
import operator
import os
import stat
import sys
from _weakrefset import WeakSet
from collections.abc import Buffer
from typing import Any, Self
from zlib import crc32

from ..hooks import after_import

ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
PROT_READ, PROT_WRITE, MAP_SHARED, MAP_PRIVATE = 1, 2, 1, 2
PAGESIZE = 4096
_CONSTANTS = {name: value for name, value in globals().items() if name.isupper()} | {
    **{"ALLOCATIONGRANULARITY": PAGESIZE, "PROT_EXEC": 4, "MAP_ANON": 32, "MAP_ANONYMOUS": 32, "MAP_POPULATE": 0x8000},
    **{"MADV_NORMAL": 0, "MADV_RANDOM": 1, "MADV_SEQUENTIAL": 2, "MADV_WILLNEED": 3, "MADV_DONTNEED": 4},
}
# Changes are looked for in blocks of this size.
_BLOCK = 1 << 16

# The maps of files that have lent their buffers for writing.
lent: WeakSet[mmap] = WeakSet()
_is_watching_opens = False


def write_back_all() -> None:
    for each in list(lent):
        each._write_back()


def _before_open(event: str, _: object) -> None:
    if event == "open" and lent:
        write_back_all()


class mmap:
    """A file's bytes, which behave like both a bytearray and a file."""

    __module__ = "mmap"
    closed = True
    _data: bytearray
    _position: int
    _offset: int
    _access: int
    # Its own descriptor for the file, or -1.
    _fd = -1
    # The checksum of each block as the file has it, once the buffer has been lent.
    _checksums: list[int] | None = None

    def __new__(
        cls,
        fileno: int,
        length: int,
        flags: int = MAP_SHARED,
        prot: int = PROT_READ | PROT_WRITE,
        access: int = ACCESS_DEFAULT,
        offset: int = 0,
        *,
        trackfd: bool = True,
    ) -> Self:
        if length < 0 or offset < 0:
            raise OverflowError(f"memory mapped {'length' if length < 0 else 'offset'} must be positive")
        if access != ACCESS_DEFAULT and (flags != MAP_SHARED or prot != PROT_READ | PROT_WRITE):
            raise ValueError("mmap can't specify both access and flags, prot.")
        if access not in range(4):
            raise ValueError("mmap invalid access parameter.")
        self = super().__new__(cls)
        self._access = access or (ACCESS_READ if not prot & PROT_WRITE else ACCESS_COPY if flags & MAP_PRIVATE else 0)
        self._position, self._offset = 0, offset
        length = length if fileno == -1 else self._check_file(fileno, length)
        if not length or offset % PAGESIZE:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._data = bytearray(length)
        if fileno != -1:
            write_back_all()
            self._fd = os.dup(fileno)
            for start in range(0, length, 16 * _BLOCK):
                block = os.pread(fileno, min(16 * _BLOCK, length - start), offset + start)
                self._data[start : start + len(block)] = block
        self.closed = False
        return self

    def _check_file(self, fileno: int, length: int) -> int:
        """Return how many bytes of a file to map."""
        status = os.fstat(fileno)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
        if not length and not status.st_size:
            raise ValueError("cannot mmap an empty file")
        if not length and self._offset >= status.st_size:
            raise ValueError("mmap offset is greater than file size")
        if self._offset + length > status.st_size:
            raise ValueError("mmap length is greater than file size")
        try:
            os.pread(fileno, 0, 0)
            if self._is_shared:
                os.pwrite(fileno, b"", 0)
        except OSError:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES)) from None
        return length or status.st_size - self._offset

    @property
    def _is_shared(self) -> bool:
        return self._access in (ACCESS_DEFAULT, ACCESS_WRITE)

    @property
    def _bytes(self) -> bytearray:
        if self.closed:
            raise ValueError("mmap closed or invalid")
        return self._data

    def _check_writable(self) -> bytearray:
        data = self._bytes
        if self._access == ACCESS_READ:
            raise TypeError("mmap can't modify a readonly memory map.")
        return data

    def _store(self, start: int, stop: int) -> None:
        if self._is_shared and self._fd != -1:
            os.pwrite(self._fd, memoryview(self._data)[start:stop], self._offset + start)

    def _block_checksums(self) -> list[int]:
        with memoryview(self._data) as view:
            return [crc32(view[start : start + _BLOCK]) for start in range(0, len(view), _BLOCK)]

    def _write_back(self) -> None:
        if self._checksums is not None:
            before, self._checksums = self._checksums, self._block_checksums()
            for number, (old, new) in enumerate(zip(before, self._checksums, strict=False)):
                if old != new:
                    self._store(number * _BLOCK, (number + 1) * _BLOCK)

    def __buffer__(self, flags: int) -> memoryview:
        global _is_watching_opens
        view = memoryview(self._bytes)
        if self._is_shared and self._fd != -1 and self._checksums is None:
            self._checksums = self._block_checksums()
            lent.add(self)
            if not _is_watching_opens:
                _is_watching_opens = True
                sys.addaudithook(_before_open)
        return view.toreadonly() if self._access == ACCESS_READ else view

    def __len__(self) -> int:
        return len(self._bytes)

    def __iter__(self) -> Any:
        return (bytes([byte]) for byte in self._bytes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return memoryview(self._bytes)[index].tobytes()
        return self._bytes[self._index(index)]

    def _index(self, index: Any) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError("mmap index out of range")
        return operator.index(index) % len(self)

    def __setitem__(self, index: Any, value: Any) -> None:
        data = self._check_writable()
        if not isinstance(index, slice):
            data[at := self._index(index)] = value
            self._store(at, at + 1)
            return
        places, value = range(len(data))[index], bytes(memoryview(value))
        if len(places) != len(value):
            raise IndexError("mmap slice assignment is wrong size")
        if places:
            data[index] = value
            self._store(min(places[0], places[-1]), max(places[0], places[-1]) + 1)

    def _advance(self, stop: int) -> bytes:
        data: bytes = self[self._position : stop]
        self._position += len(data)
        return data

    def read(self, n: int | None = None, /) -> bytes:
        return self._advance(len(self) if n is None or n < 0 else self._position + n)

    def read_byte(self) -> int:
        if self._position >= len(self):
            raise ValueError("read byte out of range")
        return self.read(1)[0]

    def readline(self) -> bytes:
        return self._advance(self._bytes.find(b"\n", self._position) + 1 or len(self))

    def write(self, data: Buffer, /) -> int:
        length = memoryview(data).nbytes
        if self._position + length > len(self._check_writable()):
            raise ValueError("data out of range")
        self[self._position : self._position + length] = data
        self._position += length
        return length

    def write_byte(self, byte: int, /) -> None:
        if self._position >= len(self._check_writable()):
            raise ValueError("write byte out of range")
        self.write(bytes([byte]))

    def move(self, dest: int, src: int, count: int, /) -> None:
        if min(dest, src, count) < 0 or max(dest, src) + count > len(self._check_writable()):
            raise ValueError("source, destination, or count out of range")
        self[dest : dest + count] = self[src : src + count]

    def find(self, sub: Buffer, start: int | None = None, end: int | None = None, /) -> int:
        return self._bytes.find(memoryview(sub), min(self._position if start is None else start, len(self)), end)

    def rfind(self, sub: Buffer, start: int | None = None, end: int | None = None, /) -> int:
        return self._bytes.rfind(memoryview(sub), min(self._position if start is None else start, len(self)), end)

    def seek(self, pos: int, whence: int = os.SEEK_SET, /) -> int:
        if whence not in range(3):
            raise ValueError("unknown seek type")
        position = (0, self._position, len(self))[whence] + operator.index(pos)
        if not 0 <= position <= len(self):
            raise ValueError("seek out of range")
        self._position = position
        return position

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        len(self)
        return self._position

    def size(self) -> int:
        length = len(self)
        return length if self._fd == -1 else os.fstat(self._fd).st_size

    def resize(self, newsize: int, /) -> None:
        data = self._bytes
        if not self._is_shared:
            raise TypeError("mmap can't resize a readonly or copy-on-write memory map.")
        if newsize <= 0:
            raise ValueError("new size out of range")
        self._write_back()
        data.resize(newsize)
        self._checksums = None
        if self._fd != -1:
            os.ftruncate(self._fd, self._offset + newsize)

    def flush(self, offset: int = 0, size: int | None = None, /) -> None:
        if offset < 0 or not 0 <= (size or 0) <= len(self) - offset:
            raise ValueError("flush values out of range")
        self._write_back()

    def madvise(self, option: int, start: int = 0, length: int | None = None, /) -> None:
        if not 0 <= start < len(self):
            raise ValueError("madvise start out of bounds")

    def close(self) -> None:
        """An array that still uses the buffer keeps its bytes, but no longer changes the file."""
        fd = self._fd
        try:
            self._write_back()
        finally:
            self.closed, self._data, self._fd, self._checksums = True, bytearray(), -1, None
            if fd != -1:
                os.close(fd)

    __del__ = close

    def __enter__(self) -> Self:
        len(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle 'mmap.mmap' object")


@after_import("mmap")
def _fill_module(module: Any) -> None:
    vars(module).update(_CONSTANTS, mmap=mmap, error=OSError)
