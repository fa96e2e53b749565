"""JPEG, by libjpeg-turbo."""

import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from PIL import ImageFile

from .common import as_bytes, as_os_error, library, packed_rows

_START, _END = b"\xff\xd8", b"\xff\xd9"
_JFIF, _EXIF, _COMMENT, _TABLES = 0xE0, 0xE1, 0xFE, 0xDB
# A marker that is neither padding, a restart, nor the escape of 0xFF in coded data.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
# libjpeg's colour space for each of Pillow's raw modes, and the number of bytes in a pixel.
_SPACES = {
    "L": ("GRAY", 1),
    "RGB": ("RGB", 3),
    "RGBX": ("RGBX", 4),
    "YCbCr": ("YCbCr", 3),
    "YCbCrK": ("YCCK", 4),
    "CMYK": ("CMYK", 4),
    "CMYK;I": ("CMYK", 4),
}
_SUBSAMPLING = {-1: "420", 0: "444", 1: "422", 2: "420"}
DEFAULT_QUALITY = 75


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield each marker of a file, with where its segment starts and ends."""
    position = 0
    while found := _MARKER.search(data, position):
        length = 0 if found[0] == _END else int.from_bytes(data[found.end() : found.end() + 2])
        position = found.end() + length
        yield found[0][1], found.start(), position


class Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def __init__(self, mode: str, rawmode: str = "", jpegmode: str = "", scale: int = 1, draft: int = 0) -> None:
        super().__init__(mode)
        # Pillow keeps four bytes for an RGB pixel, so this form needs only to be copied.
        self._rawmode = "RGBX" if (rawmode or self.mode) == "RGB" else rawmode or self.mode
        self._stored_space = _SPACES[jpegmode][0] if jpegmode else None
        self._scale = scale

    def decode(self, buffer: Any) -> tuple[int, int]:
        data = self.fd.read() if self.fd else bytes(buffer)
        # libjpeg would fill the missing part of the picture with grey.
        is_whole = data.endswith(_END) or any(marker == _END[1] for marker, _, _ in _segments(data))
        if not is_whole and not ImageFile.LOAD_TRUNCATED_IMAGES:
            raise OSError("image file is truncated")
        with as_os_error("broken data stream when reading image file"):
            pixels = library("jpeg").jpeg_decode(
                data, colorspace=self._stored_space, outcolorspace=_SPACES[self._rawmode][0], scale=self._scale
            )
            if pixels.shape[:2] != (self.state.ysize, self.state.xsize):
                raise ValueError("its headers disagree on its size")
            self.set_as_raw(as_bytes(pixels), self._rawmode)
        return -1, 0


class Encoder(ImageFile.PyEncoder):
    _pushes_fd = True

    def encode(self, bufsize: int) -> tuple[int, int, bytes]:
        data = _encode(self.im, *self.args)
        return len(data), 1, data


def _encode(
    core: Any,
    rawmode: str,
    quality: int = -1,
    progressive: bool = False,
    smooth: int = 0,
    optimize: bool = False,
    keep_rgb: bool = False,
    streamtype: int = 0,
    dpi: tuple[int, int] = (0, 0),
    subsampling: int = -1,
    restart_blocks: int = 0,
    restart_rows: int = 0,
    qtables: list[list[int]] | None = None,
    comment: str | bytes | None = None,
    extra: bytes = b"",
    exif: bytes = b"",
) -> bytes:
    """Encode Pillow's core image. The arguments are those that `JpegImagePlugin` passes, in its order."""
    for name, value in ("streamtype", streamtype), ("restart_marker_blocks", restart_blocks):
        if value:
            raise ValueError(f"the sandbox's JPEG encoder does not support {name}")
    if qtables:
        quality = _quality_of(qtables, quality)
    space, samples = _SPACES[rawmode]
    pixels = packed_rows(core, rawmode, 8 * samples).reshape(core.size[1], core.size[0], samples)
    jpeg = library("jpeg")
    with as_os_error("cannot write the image as JPEG"):
        data: bytes = jpeg.jpeg_encode(
            pixels,
            DEFAULT_QUALITY if quality == -1 else quality,
            colorspace=space,
            outcolorspace="RGB" if keep_rgb and core.mode in ("RGB", "RGBX") else None,
            subsampling=_SUBSAMPLING.get(subsampling),
            optimize=bool(optimize),
            smoothing=smooth,
        )
        if progressive or restart_rows:
            data = jpeg.jpeg_transcode(
                data, optimize=bool(optimize or progressive), progressive=bool(progressive), restart=restart_rows
            )
    comment = comment.encode() if isinstance(comment, str) else comment
    metadata = _segment(_EXIF, exif) + extra + _segment(_COMMENT, comment)
    return _with_metadata(data, dpi, metadata)


def _segment(marker: int, content: bytes | None) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content if content else b""


def _with_metadata(data: bytes, dpi: tuple[int, int], metadata: bytes) -> bytes:
    """Put the resolution, and then the segments in `metadata`, where Pillow's own encoder would."""
    applications = []
    for marker, start, end in _segments(data):
        if marker == _TABLES:
            break
        applications.append(data[start:end])
    if min(dpi) > 0:
        jfif = _segment(_JFIF, b"JFIF\0" + struct.pack(">BBBHHBB", 1, 1, 1, *dpi, 0, 0))
        applications = [jfif, *(segment for segment in applications if segment[1] != _JFIF)]
    return b"".join([_START, *applications, metadata, memoryview(data)[start:]])


def _quality_of(qtables: list[list[int]], quality: int) -> int:
    """Return the quality that has these quantization tables. The library's interface takes no others."""
    wanted = [sorted(table) for table in qtables]
    if quality == -1 and len(qtables) <= 2:
        for candidate in range(100, 0, -1):
            if _standard_tables(candidate)[: len(qtables)] == wanted:
                return candidate
    raise ValueError(
        "the sandbox's JPEG encoder has only the standard quantization tables; give `quality` as a number, "
        "in place of 'keep', a preset or `qtables`"
    )


@cache
def _standard_tables(quality: int) -> list[list[int]]:
    """Return the values in each of libjpeg's two tables for a quality, sorted."""
    data = library("jpeg").jpeg_encode(np.zeros((1, 1, 3), np.uint8), quality)
    return [sorted(data[start + 5 : end]) for marker, start, end in _segments(data) if marker == _TABLES]
