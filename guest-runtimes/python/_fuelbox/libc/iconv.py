"""`iconv` over Python's codecs, for libxml2. It converts only to and from UTF-8."""

import codecs
from typing import Any

from .. import protocol
from . import memory

# WASI's numbers.
_NO_ROOM, _INVALID, _INCOMPLETE = 1, 25, 28
# No byte of input gives more than this many of output, even if it needs a sequence that switches character sets.
_MAX_GROWTH = 8
# Pages that declare one of these encodings are often in a superset of it, which is how browsers read them.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "euc_kr": "cp949"}
_ALIASES = {
    "x-gbk": "gbk",
    "windows-949": "cp949",
    "windows-31j": "cp932",
    "x-sjis": "shift_jis",
    "windows-874": "cp874",
}

_converters: dict[int, _Converter] = {}


class _Converter:
    def __init__(self, to: codecs.CodecInfo, source: codecs.CodecInfo) -> None:
        self.source: Any = codecs.getincrementaldecoder(_SUPERSETS.get(source.name, source.name))()
        self.target: Any = to.incrementalencoder()

    def convert(self, data: bytes, room: int) -> tuple[int, bytes, int]:
        """Return how many bytes were converted, their result, and the errno for the rest."""
        states = self.source.getstate(), self.target.getstate()
        try:
            result = self.target.encode(self.source.decode(data))
            valid, errno = (len(data), 0) if len(result) <= room else (0, _NO_ROOM)
        except UnicodeDecodeError as error:
            valid, errno = error.start, _INVALID
        except UnicodeEncodeError as error:
            valid, errno = len(error.object[: error.start].encode()), _INVALID
        if errno:
            self.source.setstate(states[0])
            self.target.setstate(states[1])
            count, result, earlier = self.convert(data[:valid], room) if 0 < valid < len(data) else (0, b"", 0)
            return count, result, earlier or errno
        # The caller offers an unfinished character again.
        pending, shift = self.source.getstate()
        self.source.setstate((b"", shift))
        return len(data) - len(pending), result, _INCOMPLETE if pending else 0


def _codec(address: int) -> codecs.CodecInfo:
    name = memory.read_string(address).decode("latin-1").lower()
    codec = codecs.lookup(_ALIASES.get(name, name))
    # The C library has the other forms of Unicode, with the right rules for their byte order marks.
    if not codec._is_text_encoding or codec.name.startswith(("utf-16", "utf-32")) or "escape" in codec.name:
        raise LookupError(name)
    return codec


@memory.callback(protocol.ICONV_OPEN)
def _open(to: int, source: int, *_: int) -> int:
    try:
        converter = _Converter(_codec(to), _codec(source))
    except LookupError:
        return -1
    _converters[id(converter) | 2] = converter
    return id(converter) | 2


@memory.callback(protocol.ICONV)
def _convert(handle: int, *pointers: int) -> int:
    source, unread, target, room = map(memory.words, pointers)
    while unread[0]:
        # A piece must be able to hold a whole character.
        length = min(unread[0], max(room[0] // _MAX_GROWTH, 8))
        count, result, errno = _converters[handle].convert(bytes(memory.view(source[0], length)), room[0])
        memory.view(target[0], len(result))[:] = result
        is_last = length == unread[0]
        source[0], unread[0] = source[0] + count, unread[0] - count
        target[0], room[0] = target[0] + len(result), room[0] - len(result)
        if errno and (errno != _INCOMPLETE or is_last or not count):
            return errno
    return 0


@memory.callback(protocol.ICONV_CLOSE)
def _close(handle: int, *_: int) -> int:
    del _converters[handle]
    return 0
