"""WebP, by libwebp. The library codes single pictures, and this module reads and writes the container around them."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from .common import as_os_error, library, packed_rows

type Chunks = list[tuple[bytes, memoryview]]

# The flags in the header of the extended format.
_ANIMATED, _XMP, _EXIF, _ALPHA, _ICC = 0x02, 0x04, 0x08, 0x10, 0x20
# The flags of an animation's frame.
_DISPOSE, _NO_BLEND = 0x01, 0x02
_PICTURE_CHUNKS = (b"ALPH", b"VP8 ", b"VP8L")
_WHITE = 0xFFFFFFFF


def _read_chunks(data: memoryview) -> Chunks:
    chunks, position = [], 0
    while position + 8 <= len(data):
        name, length = struct.unpack_from("<4sI", data, position)
        if position + 8 + length > len(data):
            raise ValueError("the file is truncated")
        chunks.append((name, data[position + 8 : position + 8 + length]))
        position += 8 + length + length % 2
    return chunks


def _chunk(name: bytes, content: bytes | memoryview) -> bytes:
    return b"".join([name, struct.pack("<I", len(content)), content, bytes(len(content) % 2)])


def _file(*chunks: bytes) -> bytes:
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))


def _pack24(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _unpack24(data: memoryview, count: int) -> list[int]:
    return [int.from_bytes(data[3 * index : 3 * index + 3], "little") for index in range(count)]


def _header(flags: int, size: tuple[int, int]) -> bytes:
    return _chunk(b"VP8X", struct.pack("<I", flags) + _pack24(size[0] - 1, size[1] - 1))


@dataclass
class _Picture:
    """A coded picture: a still one, or a frame of an animation."""

    chunks: Chunks
    size: tuple[int, int]
    has_alpha: bool

    @classmethod
    def among(cls, chunks: Chunks) -> _Picture:
        own = [(name, content) for name, content in chunks if name in _PICTURE_CHUNKS]
        name, content = own[-1]
        if len(content) < (5 if name == b"VP8L" else 10):
            raise ValueError("a picture has no header")
        if name == b"VP8L":
            bits = int.from_bytes(content[1:5], "little")
            return cls(own, ((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1), bool(bits >> 28 & 1))
        width, height = struct.unpack_from("<HH", content, 6)
        return cls(own, (width & 0x3FFF, height & 0x3FFF), len(own) > 1)

    @classmethod
    def encode(cls, image: Any, lossless: bool, quality: float, alpha_quality: float, method: int) -> _Picture:
        if alpha_quality != 100:
            raise ValueError("the sandbox's WebP encoder does not support alpha_quality")
        if not (0 <= quality <= 100 and 0 <= method <= 6):
            raise ValueError("invalid configuration")
        mode = "RGBA" if image.mode == "RGBA" else "RGB"
        image.load()
        pixels = packed_rows(image.im, mode, 8 * len(mode)).reshape(image.height, image.width, len(mode))
        with as_os_error("cannot write the image as WebP"):
            data = library("webp").webp_encode(pixels, quality, lossless=bool(lossless), method=method)
        return cls.among(_read_chunks(memoryview(data)[12:]))

    def coded(self) -> bytes:
        return b"".join(_chunk(name, content) for name, content in self.chunks)

    def decode(self) -> Any:
        """Return its pixels as an array of RGBA."""
        data = _file(_header(_ALPHA if self.has_alpha else 0, self.size), self.coded())
        return library("webp").webp_decode(data, hasalpha=True)


@dataclass
class _Frame:
    picture: _Picture
    position: tuple[int, int] = (0, 0)
    duration: int = 0
    flags: int = _NO_BLEND

    @classmethod
    def read(cls, content: memoryview) -> _Frame:
        x, y, _, _, duration = _unpack24(content, 5)
        return cls(_Picture.among(_read_chunks(content[16:])), (2 * x, 2 * y), duration, content[15])

    @property
    def box(self) -> tuple[int, int, int, int]:
        (x, y), (width, height) = self.position, self.picture.size
        return x, y, x + width, y + height


class WebPAnimDecoder:
    """Reads any WebP file. A still picture is an animation of one frame."""

    def __init__(self, data: bytes) -> None:
        with as_os_error("could not create decoder object"):
            length = int.from_bytes(data[4:8], "little")
            if length + 8 > len(data):
                raise ValueError("the file is truncated")
            chunks = _read_chunks(memoryview(data)[12 : length + 8])
            self._named = dict(reversed(chunks))
            self._frames = [_Frame.read(content) for name, content in chunks if name == b"ANMF"]
            self._frames = self._frames or [_Frame(_Picture.among(chunks))]
            self._size, self._has_alpha = self._frames[0].picture.size, self._frames[0].picture.has_alpha
            if header := self._named.get(b"VP8X"):
                width, height = _unpack24(header[4:], 2)
                self._size = width + 1, height + 1
                self._has_alpha = bool(header[0] & _ALPHA) if b"ANMF" in self._named else self._has_alpha
            if any(frame.box[2] > self._size[0] or frame.box[3] > self._size[1] for frame in self._frames):
                raise ValueError("a frame is outside the canvas")
        self.reset()

    def get_info(self) -> tuple[tuple[int, int], int, int, int, str]:
        animation = self._named.get(b"ANIM", b"")
        background, loops = struct.unpack_from("<IH", animation) if len(animation) >= 6 else (_WHITE, 1)
        return self._size, loops, background, len(self._frames), "RGBA" if self._has_alpha else "RGBX"

    def get_chunk(self, name: str) -> bytes | None:
        return bytes(self._named.get(name.encode(), b"")) or None

    def reset(self) -> None:
        self._next, self._time = 0, 0
        self._canvas: Any = None

    def get_next(self) -> tuple[bytes, int]:
        """Return the canvas after the next frame, and the time at which that frame ends."""
        with as_os_error("failed to read next frame"):
            frame = self._frames[self._next]
            pixels = frame.picture.decode()
        self._next += 1
        self._time += frame.duration
        if len(self._frames) == 1 and frame.picture.size == self._size:
            return pixels.tobytes(), self._time
        self._canvas = self._canvas or Image.new("RGBA", self._size)
        if frame.flags & _NO_BLEND:
            self._canvas.paste(Image.fromarray(pixels), frame.position)
        else:
            self._canvas.alpha_composite(Image.fromarray(pixels), frame.position)
        shown = self._canvas.tobytes()
        if frame.flags & _DISPOSE:
            self._canvas.paste(0, frame.box)
        return shown, self._time


def _with_metadata(flags: int, size: tuple[int, int], body: bytes, *metadata: str | bytes) -> bytes:
    """Return a file of the extended format. `metadata` is the ICC profile, EXIF and XMP, any of which may be empty."""
    icc, exif, xmp = (part.encode() if isinstance(part, str) else part for part in metadata)
    flags |= (_ICC if icc else 0) | (_EXIF if exif else 0) | (_XMP if xmp else 0)
    return _file(
        _header(flags, size),
        _chunk(b"ICCP", icc) if icc else b"",
        body,
        _chunk(b"EXIF", exif) if exif else b"",
        _chunk(b"XMP ", xmp) if xmp else b"",
    )


def WebPEncode(
    image: Any,
    lossless: bool,
    quality: float,
    alpha_quality: float,
    icc: str | bytes,
    method: int,
    exact: int,
    exif: bytes,
    xmp: str | bytes,
) -> bytes:
    if exact and not lossless and image.mode == "RGBA" and np.asarray(image.getchannel("A")).min() == 0:
        raise ValueError("the sandbox's WebP encoder supports exact=True only with lossless=True")
    picture = _Picture.encode(image, lossless, quality, alpha_quality, method)
    if len(picture.chunks) == 1 and not (icc or exif or xmp):
        return _file(picture.coded())
    return _with_metadata(_ALPHA if picture.has_alpha else 0, picture.size, picture.coded(), icc, exif, xmp)


class WebPAnimEncoder:
    """Writes an animation in which every frame is whole. The options that only make a file smaller have no effect."""

    def __init__(self, size: tuple[int, int], background: int, loops: int, *size_options: object) -> None:
        self._size = size
        self._animation = _chunk(b"ANIM", struct.pack("<IH", background, loops))
        self._pictures: list[_Picture] = []
        self._times: list[int] = []

    def add(self, image: Any, time: int, lossless: bool, quality: float, alpha_quality: float, method: int) -> None:
        """Add the frame that starts at this time. Without an image, it is the time at which the last one ends."""
        self._times.append(time)
        if image is not None:
            if image.size != self._size:
                raise RuntimeError("ERROR adding frame: Invalid frame dimensions.")
            self._pictures.append(_Picture.encode(image, lossless, quality, alpha_quality, method))

    def assemble(self, icc: str | bytes, exif: str | bytes, xmp: str | bytes) -> bytes:
        body = [self._animation]
        for picture, start, end in zip(self._pictures, self._times, self._times[1:], strict=False):
            place = _pack24(0, 0, self._size[0] - 1, self._size[1] - 1, end - start)
            body.append(_chunk(b"ANMF", place + bytes([_NO_BLEND]) + picture.coded()))
        flags = _ANIMATED | (_ALPHA if any(picture.has_alpha for picture in self._pictures) else 0)
        return _with_metadata(flags, self._size, b"".join(body), icc, exif, xmp)
