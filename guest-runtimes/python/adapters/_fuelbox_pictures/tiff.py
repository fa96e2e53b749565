"""Compressed TIFF, by libtiff and libjpeg-turbo.

Pillow reads and writes the tags, and interprets the samples. libtiff is shown only small files that are made here,
with no more tags than its codecs need, so that it neither converts colours nor turns the picture.
"""

import io
import itertools
import os
import struct
from typing import IO, Any

import numpy as np
from PIL import ImageFile, TiffTags
from PIL import TiffImagePlugin as tags

from . import jpeg
from .common import as_bytes, as_os_error, library, packed_rows

_BLACK_IS_ZERO, _RGB, _YCBCR = 1, 2, 6
_OLD_JPEG, _JPEG = 6, 7
_FAX_OPTIONS, _YCBCR_TAGS = (292, 293), (529, 530, 531, 532)
_CODEC_TAGS = (
    *(tags.IMAGEWIDTH, tags.IMAGELENGTH, tags.BITSPERSAMPLE, tags.SAMPLESPERPIXEL, tags.SAMPLEFORMAT),
    *(tags.COMPRESSION, tags.PREDICTOR, tags.FILLORDER, tags.PLANAR_CONFIGURATION),
    *(tags.ROWSPERSTRIP, tags.TILEWIDTH, tags.TILELENGTH, *_FAX_OPTIONS, *_YCBCR_TAGS),
)
# The letter of numpy's type for each sample format.
_KINDS = {1: "u", 2: "i", 3: "f"}


def _read_directory(file: IO[bytes], offset: int | None = None) -> Any:
    """Read the directory of tags at an offset, or else the first one."""
    file.seek(0)
    header = file.read(16)
    directory = tags.ImageFileDirectory_v2(header if header[2] == 43 else header[:8])
    file.seek(directory.next if offset is None else offset)
    directory.load(file)
    return directory


def _place_tags(directory: Any) -> tuple[int, int]:
    """Return the tags that have the offsets and the lengths of the coded pieces, which are tiles or strips."""
    is_tiled = tags.TILEWIDTH in directory
    return (tags.TILEOFFSETS, tags.TILEBYTECOUNTS) if is_tiled else (tags.STRIPOFFSETS, tags.STRIPBYTECOUNTS)


def _read_pieces(file: IO[bytes], directory: Any) -> list[bytes]:
    size = file.seek(0, os.SEEK_END)
    offsets, lengths = _place_tags(directory)
    if offsets not in directory:
        raise ValueError("it has no strips or tiles")
    pieces = []
    for offset, length in zip(
        directory[offsets], directory.get(lengths) or [size - directory[offsets][0]], strict=True
    ):
        if offset + length > size:
            raise ValueError("it is truncated")
        file.seek(offset)
        pieces.append(file.read(length))
    return pieces


def _write_file(directory: Any, pieces: list[bytes]) -> bytes:
    """Return a file with the pieces straight after the header, where Pillow's PDF writer expects them."""
    order = "<" if directory.prefix == tags.II else ">"
    starts = list(itertools.accumulate(map(len, pieces), initial=8))
    end = starts.pop()
    offsets, lengths = _place_tags(directory)
    for tag, values in (offsets, [0] * len(pieces)), (lengths, map(len, pieces)):
        directory.tagtype[tag] = TiffTags.LONG
        directory[tag] = tuple(values)
    place = end + end % 2
    written = bytearray(directory.tobytes(place))
    # Pillow takes offsets as relative to the end of the directory, so the true ones are put in afterwards.
    entry = 2 + 12 * sorted(directory).index(offsets) + 8
    position = entry if len(pieces) == 1 else struct.unpack_from(f"{order}I", written, entry)[0] - place
    struct.pack_into(f"{order}{len(pieces)}I", written, position, *starts)
    return b"".join([directory.prefix, struct.pack(f"{order}HI", 42, place), *pieces, bytes(end % 2), written])


class Decoder(ImageFile.PyDecoder):
    def decode(self, buffer: Any) -> tuple[int, int]:
        rawmode, descriptor, offset = self.args
        is_file = descriptor and buffer == b"fpfp"
        with open(descriptor, "rb", closefd=False) if is_file else io.BytesIO(buffer) as file:
            directory = _read_directory(file, offset)
            with as_os_error("cannot decode the TIFF file"):
                pieces = _read_pieces(file, directory)
        compression = directory.get(tags.COMPRESSION)
        if compression == _OLD_JPEG:
            raise OSError("the sandbox cannot decode the obsolete form of JPEG in TIFF files")
        with as_os_error("cannot decode the TIFF file"):
            pixels = _decode_jpeg(directory, pieces) if compression == _JPEG else _decode(directory, pieces)
            if directory.get(tags.PHOTOMETRIC_INTERPRETATION) == _YCBCR and self.mode == "RGB":
                pixels, rawmode = pixels[..., :3], "RGB"
            elif directory.get(tags.PLANAR_CONFIGURATION) == 2 and self.mode in ("RGB", "L") and pixels.ndim == 3:
                # Pillow leaves out the planes that have no stated meaning.
                pixels = pixels[..., : len(self.mode)]
            self.set_as_raw(as_bytes(_repack(pixels, directory, rawmode)), rawmode)
        return -1, 0


def _decode(directory: Any, pieces: list[bytes]) -> Any:
    """Return the samples as an array of rows, with those of each pixel together."""
    plain = tags.ImageFileDirectory_v2(prefix=directory.prefix)
    plain.update({tag: directory[tag] for tag in _CODEC_TAGS if tag in directory})
    # libtiff does convert YCbCr, whose planes have different sizes.
    is_ycbcr = directory.get(tags.PHOTOMETRIC_INTERPRETATION) == _YCBCR
    plain[tags.PHOTOMETRIC_INTERPRETATION] = _YCBCR if is_ycbcr else _BLACK_IS_ZERO
    pixels = library("tiff").tiff_decode(_write_file(plain, pieces))
    is_planar = directory.get(tags.PLANAR_CONFIGURATION) == 2 and pixels.ndim == 3 and not is_ycbcr
    return np.moveaxis(pixels, 0, -1) if is_planar else pixels


def _decode_jpeg(directory: Any, pieces: list[bytes]) -> Any:
    width, height = directory[tags.IMAGEWIDTH], directory[tags.IMAGELENGTH]
    samples = directory.get(tags.SAMPLESPERPIXEL, 1)
    planes = samples if directory.get(tags.PLANAR_CONFIGURATION) == 2 else 1
    is_ycbcr = directory.get(tags.PHOTOMETRIC_INTERPRETATION) == _YCBCR
    if is_ycbcr and planes > 1:
        raise ValueError("the sandbox does not support YCbCr in separate planes")
    space = _unconverted_space(samples // planes)
    rows = range(0, height, directory.get(tags.TILELENGTH) or directory.get(tags.ROWSPERSTRIP, height))
    columns = range(0, width, directory.get(tags.TILEWIDTH, width))
    pixels = np.zeros((height, width, planes, samples // planes), np.uint8)
    for (plane, top, left), piece in zip(itertools.product(range(planes), rows, columns), pieces, strict=True):
        part = library("jpeg").jpeg_decode(
            piece, tables=directory.get(tags.JPEGTABLES), colorspace="YCbCr" if is_ycbcr else space, outcolorspace=space
        )
        part = np.atleast_3d(part)[: height - top, : width - left]
        pixels[top : top + part.shape[0], left : left + part.shape[1], plane] = part
    return pixels.reshape(height, width, samples)


def _unconverted_space(samples: int) -> str | None:
    """Return a colour space of libjpeg's that has this many samples. It stores them as they are."""
    return {1: "GRAY", 3: "RGB", 4: "CMYK"}.get(samples)


def _repack(pixels: Any, directory: Any, rawmode: str) -> Any:
    """Return the samples as the raw mode has them. The library gives each its own integer, in the machine's order."""
    bits = directory.get(tags.BITSPERSAMPLE, (1,))[0]
    if bits == 1:
        return np.packbits(pixels.reshape(len(pixels), -1), axis=1)
    if bits % 8:
        digits = pixels.reshape(len(pixels), -1, 1) >> np.arange(bits - 1, -1, -1, dtype=pixels.dtype) & 1
        return np.packbits(digits.reshape(len(pixels), -1).astype(np.uint8), axis=1)
    is_big_endian = bits > 8 and "B" in rawmode.partition(";")[2]
    return pixels.byteswap() if is_big_endian else pixels


class Encoder(ImageFile.PyEncoder):
    def encode(self, bufsize: int) -> tuple[int, int, bytes]:
        rawmode, descriptor, _, values, types = self.args
        directory = _directory_of(dict(values), types)
        pixels = _samples(self.im, rawmode, directory)
        with as_os_error("cannot write the image as TIFF"):
            if directory[tags.COMPRESSION] == _JPEG:
                pieces = _encode_jpeg(pixels, directory, dict(values).get(tags.JPEGQUALITY, jpeg.DEFAULT_QUALITY))
            else:
                pieces = _encode(pixels, directory)
        data = _write_file(directory, pieces)
        if descriptor:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(data)
        return len(data), 1, data


def _directory_of(values: dict[int, Any], types: dict[int, int]) -> Any:
    """Return the directory for the tags that Pillow has prepared for libtiff."""
    directory = tags.ImageFileDirectory_v2()
    # These would describe the coded data of the file that the image came from.
    stale = (tags.JPEGQUALITY, tags.JPEGTABLES, tags.FILLORDER, *_FAX_OPTIONS)
    for tag, value in values.items():
        if tag in stale or (tag in TiffTags.TAGS_V2_GROUPS and not isinstance(value, dict)):
            continue
        if tag in types:
            directory.tagtype[tag] = TiffTags.LONG if tag in TiffTags.TAGS_V2_GROUPS else types[tag]
        is_text = isinstance(value, bytes) and types.get(tag, TiffTags.lookup(tag).type) == TiffTags.ASCII
        directory[tag] = value.removesuffix(b"\0") if is_text else value
    samples = directory.get(tags.SAMPLESPERPIXEL, 1)
    directory[tags.BITSPERSAMPLE] = (values[tags.BITSPERSAMPLE],) * samples
    return directory


def _samples(core: Any, rawmode: str, directory: Any) -> Any:
    """Return Pillow's core image as an array of rows, pixels and samples."""
    width, height = core.size
    bits = directory[tags.BITSPERSAMPLE]
    rows = packed_rows(core, rawmode, sum(bits))
    if bits[0] == 1:
        return np.unpackbits(rows, axis=1, count=width).view(bool).reshape(height, width, 1)
    kind = _KINDS[directory.get(tags.SAMPLEFORMAT, (1,))[0]]
    order = ">" if "B" in rawmode.partition(";")[2] else "<"
    return (
        rows.view(f"{order}{kind}{bits[0] // 8}").astype(f"{kind}{bits[0] // 8}", copy=False).reshape(height, width, -1)
    )


def _encode(pixels: Any, directory: Any) -> list[bytes]:
    height, _, samples = pixels.shape
    predictor = directory.get(tags.PREDICTOR, 1)
    if predictor == 1:
        # Without a predictor, a row is only a run of samples.
        pixels, samples = pixels.reshape(height, -1), 1
    coded = io.BytesIO(
        library("tiff").tiff_encode(
            pixels.reshape(height, -1) if samples == 1 else pixels,
            photometric=_RGB if samples > 2 else _BLACK_IS_ZERO,
            planarconfig=1,
            compression=directory[tags.COMPRESSION],
            predictor=predictor,
            rowsperstrip=min(directory[tags.ROWSPERSTRIP], height),
            bigtiff=False,
        )
    )
    written = _read_directory(coded)
    # The library drops a predictor that the codec does not have, and chooses the options of the fax codecs.
    for tag in tags.PREDICTOR, tags.ROWSPERSTRIP, *_FAX_OPTIONS:
        directory.pop(tag, None)
        if tag in written:
            directory[tag] = written[tag]
    return _read_pieces(coded, written)


def _encode_jpeg(pixels: Any, directory: Any, quality: int) -> list[bytes]:
    if pixels.dtype != np.uint8:
        raise ValueError("JPEG needs samples of 8 bits")
    is_ycbcr = directory[tags.PHOTOMETRIC_INTERPRETATION] == _YCBCR
    space = "YCbCr" if is_ycbcr else _unconverted_space(pixels.shape[2])
    directory.pop(tags.PREDICTOR, None)
    if is_ycbcr:
        directory[tags.YCBCRSUBSAMPLING] = (1, 1)
    step = directory[tags.ROWSPERSTRIP]
    encode = library("jpeg").jpeg_encode
    return [
        encode(pixels[top : top + step], quality, colorspace=space, outcolorspace=space, subsampling="444")
        for top in range(0, len(pixels), step)
    ]
