"""Pillow's JPEG, WebP, TIFF and fonts in the guest, against the same version of Pillow on the host."""

import io
import pickle
import random
import warnings

import pytest

import fuelbox

Image = pytest.importorskip("PIL.Image")
import numpy as np  # noqa: E402

PRELUDE = """
import io, pickle
import numpy as np
from PIL import Image, ImageDraw, ImageFile, ImageFont, ImageOps, ImageSequence

def picture(mode, size=(67, 45)):
    y, x = np.mgrid[: size[1], : size[0]]
    pixels = np.dstack([x * 3, y * 5, (x * y) % 97 * 2, 255 - x - y]).astype("uint8")
    if mode in ("I;16", "I;16B", "I", "F"):
        return Image.fromarray((x * 700 + y).astype({"I;16": "<u2", "I;16B": ">u2", "I": "i4", "F": "f4"}[mode]))
    return Image.fromarray(pixels).convert("RGBA" if "A" in mode else "RGB").convert(mode)

def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()

def opened(data):
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    return [(own.mode, own.size, own.tobytes(), own.getpalette(), dict(own.info)) for own in frames]

exif = Image.Exif()
exif[0x0112], exif[0x010F] = 6, "Maker"
"""


def in_guest(expression, **values):
    code = f"{PRELUDE}\nglobals().update(pickle.loads(given))\npickle.dumps(({expression}))"
    outcome = fuelbox.run(code, globals={"given": pickle.dumps(values)}, result="_", policy="agent", timeout_s=120)
    assert (outcome.status, outcome.stderr) == ("SUCCESS", ""), outcome.stderr[-600:] or outcome.error
    return pickle.loads(outcome.result)


def on_host(expression, **values):
    exec(PRELUDE, values)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return eval(expression, values)


JPEGS = [
    *(f"picture({mode!r}), 'JPEG'" for mode in ("1", "L", "RGB", "RGBX", "CMYK", "YCbCr")),
    *(f"picture('RGB'), 'JPEG', subsampling={kind}, quality={quality}" for kind, quality in enumerate((1, 90, 100))),
    "picture('RGB'), 'JPEG', progressive=True, exif=exif, dpi=(300, 150)",
    "picture('CMYK'), 'JPEG', optimize=True, dpi=(72, 72), comment='é'",
    "picture('RGB'), 'JPEG', keep_rgb=True, icc_profile=b'p' * 70000, xmp=b'<x/>'",
    "picture('RGB', (1, 1)), 'JPEG', smooth=50, restart_marker_rows=1",
    "Image.open(io.BytesIO(saved(picture('RGB'), 'JPEG', quality=33, subsampling=1))), 'JPEG', quality='keep'",
    "picture('RGB'), 'MPO', save_all=True, append_images=[picture('RGB').rotate(9)]",
]
WEBPS = [
    *(f"picture({mode!r}), 'WEBP'" for mode in ("L", "P", "RGB", "RGBA")),
    "picture('RGBA'), 'WEBP', lossless=True, exif=exif, icc_profile=b'odd', xmp=b'<x/>'",
    "picture('RGB'), 'WEBP', quality=30, method=6, exif=exif",
    "picture('RGB'), 'WEBP', lossless=True, save_all=True, append_images=[ImageOps.invert(picture('RGB'))], "
    "duration=[10, 20], loop=2",
    "picture('RGBA'), 'WEBP', lossless=True, save_all=True, append_images=[picture('RGBA').rotate(180)], duration=50",
]
TIFF_MODES = "1", "L", "P", "LA", "RGB", "RGBA", "CMYK", "YCbCr", "I;16", "I;16B", "I", "F"
TIFFS = [
    *(f"picture({mode!r}), 'TIFF', compression='tiff_lzw', strip_size=900" for mode in TIFF_MODES),
    *(f"picture('RGB'), 'TIFF', compression={codec!r}" for codec in ("packbits", "tiff_adobe_deflate", "lzma", "zstd")),
    *(f"picture('1'), 'TIFF', compression={codec!r}" for codec in ("group3", "group4", "tiff_ccitt")),
    *(f"picture({mode!r}), 'TIFF', compression='jpeg', strip_size=3000" for mode in ("L", "RGB", "CMYK", "YCbCr")),
    *(f"picture({mode!r}), 'TIFF', compression='tiff_lzw', tiffinfo={{317: 2}}" for mode in ("RGB", "RGBA", "I;16")),
    "picture('RGB'), 'TIFF', compression='tiff_lzw', exif=exif, dpi=(300, 300), description='d', icc_profile=b'icc'",
    "picture('L'), 'TIFF', compression='packbits', save_all=True, append_images=[picture('RGB'), picture('1')]",
]


@pytest.mark.parametrize("arguments", JPEGS + WEBPS + TIFFS)
def test_a_picture_is_read_and_written_with_the_same_pixels(arguments):
    theirs = on_host(f"saved({arguments})")
    ours, read_there = in_guest(f"saved({arguments}), opened(theirs)", theirs=theirs)
    wanted = on_host("opened(data)", data=theirs)
    assert read_there == wanted
    assert on_host("opened(data)", data=ours) == wanted


def test_a_photograph_is_turned_and_shrunk_as_it_is_read():
    data = on_host("saved(picture('RGB', (640, 480)), 'JPEG', exif=exif)")
    expression = """[
        ImageOps.exif_transpose(Image.open(io.BytesIO(data))).size,
        (small := Image.open(io.BytesIO(data)), small.thumbnail((64, 64)), small.tobytes())[2],
        (grey := Image.open(io.BytesIO(data)), grey.draft("L", (160, 120)), grey.tobytes())[2],
    ]"""
    assert in_guest(expression, data=data) == on_host(expression, data=data)


def test_tiff_layouts_that_pillow_does_not_write_are_read():
    tifffile = pytest.importorskip("tifffile")
    pixels = on_host("np.asarray(picture('RGB'))")
    deep = pixels[..., 0].astype("uint16") * 200
    files = []
    for samples, options in [
        (pixels, {"tile": (32, 32)}),
        (np.moveaxis(pixels, -1, 0), {"planarconfig": "separate", "photometric": "rgb"}),
        (deep, {"byteorder": ">", "predictor": True}),
        (pixels.astype("uint16") * 257, {"byteorder": ">", "bigtiff": False}),
        (deep, {"bigtiff": True, "rowsperstrip": 7}),
        (pixels[..., 0] > 99, {"photometric": "miniswhite"}),
    ]:
        tifffile.imwrite(file := io.BytesIO(), samples, compression="zlib", **options)
        files.append(file.getvalue())
    assert in_guest("list(map(opened, each))", each=files) == on_host("list(map(opened, each))", each=files)


DAMAGE = """
def attempt(data):
    try:
        return bool(opened(data))
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, Image.DecompressionBombError):
        return False
"""


@pytest.mark.parametrize("arguments", [JPEGS[2], JPEGS[9], WEBPS[3], WEBPS[6], TIFFS[4], TIFFS[17], TIFFS[20]])
def test_a_damaged_picture_gives_an_ordinary_exception(arguments):
    rng, data = random.Random(1), on_host(f"saved({arguments})")
    cut = [data[: rng.randrange(20, len(data) * 3 // 4)] for _ in range(10)]
    changed = [data[:at] + rng.randbytes(1) + data[at + 1 :] for at in rng.choices(range(len(data)), k=150)]
    expression = f"exec({DAMAGE!r}) or (any(map(attempt, cut)), sum(map(attempt, changed)))"
    # A changed size could ask for more memory than the limit.
    expression = (
        f"setattr(Image, 'MAX_IMAGE_PIXELS', 10**6) or __import__('warnings').simplefilter('ignore') or {expression}"
    )
    any_cut_opened, changed_opened = in_guest(expression, cut=cut, changed=changed)
    assert not any_cut_opened and changed_opened > 0


TEXT = """
def draw(text, size, engine, mode="L", **options):
    font = ImageFont.load_default(size).font_variant(layout_engine=engine)
    card = Image.new(mode, (260, 120))
    ImageDraw.Draw(card).text((60.4, 50.7), text, fill="white", font=font, **options)
    return font.getname(), font.getmetrics(), font.getlength(text), font.getbbox(text, anchor="mm"), np.asarray(card)
"""


@pytest.mark.parametrize("size", [9, 13.5, 32])
@pytest.mark.parametrize(
    "arguments",
    ["'AVfig, To j!'", "''", "'two\\nlines', align='right'", "'Wy', mode='1'", "'Wy', mode='RGB', embedded_color=True"]
    + [f"'Wy', anchor={anchor!r}" for anchor in ("mm", "rs", "lt", "mb", "rd")],
)
def test_text_has_the_same_size_and_pixels(arguments, size):
    expression = f"exec({TEXT!r}, globals()) or draw({arguments}, size={size}, engine=ImageFont.Layout.BASIC)"
    *measures, pixels = in_guest(expression)
    *wanted_measures, wanted_pixels = on_host(expression)
    assert measures == wanted_measures
    assert np.abs(pixels.astype(int) - wanted_pixels).max() <= 1


def test_an_outline_is_nearly_the_same():
    expression = (
        f"exec({TEXT!r}, globals()) or draw('Wag', 40, ImageFont.Layout.BASIC, stroke_width=3, stroke_fill=99)[-1]"
    )
    got, wanted = in_guest(expression).astype(int), on_host(expression)
    assert np.abs(got - wanted).sum() < wanted.sum() / 50
