"""Pillow's `_imagingft` module, over the FreeType and Raqm that matplotlib has in the guest.

`_fuelbox/compat/pictures.py` installs it. Lengths that are not said to be pixels are in FreeType's 64ths of one.
"""

import io
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import matplotlib
import numpy as np
from matplotlib import ft2font
from PIL import Image

from _fuelbox.compat import cjk_fonts

HAVE_RAQM = HAVE_FRIBIDI = HAVE_HARFBUZZ = True
freetype2_version = ft2font.__freetype_version__
raqm_version = ft2font.__libraqm_version__
fribidi_version = harfbuzz_version = None

_BASIC_LAYOUT = 0
_Flags = ft2font.LoadFlags
# Raqm takes the direction of a text from its first letter, so an invisible one sets it.
_DIRECTION_MARKS = {None: "", "ltr": "\u200e", "rtl": "\u200f"}


def _round(length: float) -> int:
    """Round a length to whole pixels."""
    return int(length + 32) >> 6


class _Placed(NamedTuple):
    """A glyph, with the position of its origin. Positive `y` is up."""

    glyph: int
    x: int
    y: int


class _Box(NamedTuple):
    """In pixels from the start of the baseline. Positive is up."""

    left: int
    bottom: int
    right: int
    top: int


def getfont(
    path: str | bytes, size: float, index: int = 0, encoding: str = "", data: bytes = b"", layout_engine: int = 1
) -> Font:
    name = os.fsdecode(path)
    if not data and not os.path.exists(name):
        index = cjk_fonts.face_named(name) or index
    try:
        face = ft2font.FT2Font(io.BytesIO(data) if data else _find(name), face_index=index)
        if encoding:
            face.select_charmap(int.from_bytes(encoding.encode()))
        face.set_size(size, 72)
    except RuntimeError as error:
        raise OSError(f"cannot use the font: {error}") from None
    return Font(face, size, layout_engine)


def _find(path: str) -> str:
    """Return the path, or else that of the sandbox's font for that name, such as the DejaVu that most systems have."""
    for candidate in path, os.path.join(matplotlib.get_data_path(), "fonts/ttf", os.path.basename(path)):
        if os.path.isfile(candidate):
            return candidate
    if cjk_fonts.face_named(path) is not None:
        return cjk_fonts.font_path()
    raise OSError(f"cannot open resource {path!r}; the sandbox has 'DejaVuSans.ttf' and matplotlib's other fonts")


class Font:
    def __init__(self, face: Any, size: float, layout_engine: int) -> None:
        self._face, self._layout_engine = face, layout_engine
        self.family, self.style, self.glyphs = face.family_name, face.style_name, face.num_glyphs
        self.x_ppem = self.y_ppem = _round(size * 64)
        scale = size / face.units_per_EM if face.scalable else 1
        self.ascent = math.ceil(round(face.ascender * scale * 64) / 64)
        self.descent = math.ceil(round(-face.descender * scale * 64) / 64)
        self.height = _round(face.height * scale * 64)

    def getlength(self, text: str | bytes, mode: str | None = None, *options: Any) -> int:
        return self._lay_out(text, mode, *options)[1]

    def getsize(
        self, text: str | bytes, mode: str | None, direction: Any, features: Any, language: Any, anchor: str | None
    ) -> tuple[tuple[int, int], tuple[int, int]]:
        glyphs, advance = self._lay_out(text, mode, direction, features, language)
        box = self._box(glyphs, advance, mode)
        return (box.right - box.left, box.top - box.bottom), self._offset(box, advance, anchor, bool(glyphs))

    def render(
        self,
        text: str | bytes,
        fill: Callable[[int, int], Any],
        mode: str | None,
        direction: Any,
        features: Any,
        language: Any,
        stroke: float,
        is_stroke_filled: bool,
        anchor: str | None,
        ink: int,
        start: tuple[float, float],
    ) -> tuple[Any, tuple[int, int]]:
        """Return the text's coverage as a core image, and the offset of its corner from the anchor."""
        if mode == "RGBA" and ft2font.FaceFlags.COLOR in self._face.face_flags:
            raise OSError("the sandbox cannot draw the colours of a colour font")
        glyphs, advance = self._lay_out(text, mode, direction, features, language)
        box = self._box(glyphs, advance, mode)
        x, y = self._offset(box, advance, anchor, bool(glyphs))
        width = box.right - box.left + math.ceil(2 * stroke + start[0])
        height = box.top - box.bottom + math.ceil(2 * stroke + start[1])
        # This refuses a size that is too large.
        core = fill(width, height)
        if glyphs and width and height:
            origin = round((stroke + start[0] - box.left) * 64), round(-(box.top + stroke + start[1]) * 64)
            # From here on, positions are in pixels from the top left corner.
            glyphs = [_Placed(glyph, _round(origin[0] + dx), -_round(origin[1] + dy)) for glyph, dx, dy in glyphs]
            if stroke:
                coverage = self._draw_strokes(glyphs, (width, height), mode, stroke, is_stroke_filled)
            else:
                coverage = self._draw(glyphs, (width, height), mode)
            image = Image.fromarray(coverage)
            if mode == "RGBA":
                image, alpha = Image.new("RGBA", image.size, ink & 0xFFFFFFFF), image
                image.putalpha(alpha)
            core = image.copy().im
        return core, (_round_half_away(x - stroke), _round_half_away(y - stroke))

    def getvarnames(self, *arguments: object) -> NoReturn:
        raise OSError("the sandbox does not support the variations of a font")

    getvaraxes = setvarname = setvaraxes = getvarnames

    def _lay_out(
        self,
        text: str | bytes,
        mode: str | None,
        direction: str | None = None,
        features: Sequence[str] | None = None,
        language: str | None = None,
    ) -> tuple[list[_Placed], int]:
        """Return the glyphs of a text, and how far it advances the pen."""
        if not isinstance(text, str | bytes):
            raise TypeError("expected string or bytes")
        if self._layout_engine == _BASIC_LAYOUT:
            if (direction, features, language) != (None, None, None):
                raise KeyError("setting text direction, language or font features is not supported without libraqm")
            return self._lay_out_basic(list(map(ord, text)) if isinstance(text, str) else text, mode)
        if direction not in _DIRECTION_MARKS:
            raise ValueError("direction must be either 'rtl' or 'ltr'; the sandbox cannot write vertically")
        if not text:
            return [], 0
        text = _DIRECTION_MARKS[direction] + (text if isinstance(text, str) else text.decode())
        items = self._face._layout(text, _Flags.NO_HINTING, features=features and tuple(features), language=language)
        marks = _DIRECTION_MARKS.values()
        glyphs = [
            _Placed(item.glyph_index, round(item.x * 64), round(item.y * 64))
            for item in items
            if item.char not in marks
        ]
        ends = (
            x + round(self._face.load_glyph(glyph, _Flags.NO_HINTING).linearHoriAdvance / 1024)
            for glyph, x, _ in glyphs
        )
        return glyphs, max(ends, default=0)

    def _lay_out_basic(self, characters: Sequence[int], mode: str | None) -> tuple[list[_Placed], int]:
        glyphs, pen, previous = [], 0, 0
        for character in characters:
            glyph = self._face.get_char_index(character)
            if previous and glyph:
                # Pillow adds a kerning in pixels to a position in 64ths, and text must be as wide as it is there.
                pen += _round(self._face.get_kerning(previous, glyph, ft2font.Kerning.DEFAULT))
            glyphs.append(_Placed(glyph, pen, 0))
            pen += self._face.load_glyph(glyph, _load_flags(mode)).horiAdvance
            previous = glyph
        return glyphs, pen

    def _box(self, glyphs: list[_Placed], advance: int, mode: str | None) -> _Box:
        """Return the box around the glyphs and the pen's path."""
        left, bottom, right, top = 0, 0, _round(advance), 0
        for glyph, x, y in glyphs:
            box = self._face.load_glyph(glyph, _load_flags(mode)).bbox
            left, right = min(left, _round(x) + (box[0] >> 6)), max(right, _round(x) - (-box[2] >> 6))
            bottom, top = min(bottom, _round(y) + (box[1] >> 6)), max(top, _round(y) - (-box[3] >> 6))
        # The face keeps every glyph that it has loaded.
        self._face.clear()
        return _Box(left, bottom, right, top)

    def _offset(self, box: _Box, advance: int, anchor: str | None, has_glyphs: bool) -> tuple[int, int]:
        """Return how many pixels the box's top left corner is to the right of the anchor, and below it."""
        across = {"l": 0, "m": _round(advance // 2), "r": _round(advance)}
        middle = _round((self.ascent - self.descent) * 32)
        up = {"a": self.ascent, "t": box.top, "m": middle, "s": 0, "b": box.bottom, "d": -self.descent}
        anchor = anchor or "la"
        if len(anchor) != 2 or anchor[0] not in across or anchor[1] not in up:
            raise ValueError(f"bad anchor specified: {anchor}")
        return (box.left - across[anchor[0]], up[anchor[1]] - box.top) if has_glyphs else (0, 0)

    def _draw(self, glyphs: list[_Placed], size: tuple[int, int], mode: str | None) -> Any:
        coverage = np.zeros(size[::-1], np.uint8)
        render_mode = ft2font.RenderMode.MONO if mode == "1" else ft2font.RenderMode.NORMAL
        for glyph, x, y in glyphs:
            bitmap = self._face._render_glyph(glyph, _load_flags(mode), render_mode)
            left, top = x + bitmap.left, y - bitmap.top
            ink = bitmap.buffer[max(-top, 0) :, max(-left, 0) :].astype(np.uint16) * (255 if mode == "1" else 1)
            below = coverage[max(top, 0) :, max(left, 0) :][: ink.shape[0], : ink.shape[1]]
            ink = ink[: below.shape[0], : below.shape[1]]
            below[...] = ink + (below * (255 - ink) + 127) // 255
        return coverage

    def _draw_strokes(
        self, glyphs: list[_Placed], size: tuple[int, int], mode: str | None, radius: float, is_filled: bool
    ) -> Any:
        """Draw the outlines of the glyphs with Agg, since FreeType's stroker is not in the guest."""
        from matplotlib.backends.backend_agg import RendererAgg
        from matplotlib.path import Path
        from matplotlib.transforms import Affine2D

        renderer = RendererAgg(*size, 72)
        pen = renderer.new_gc()
        pen.set_linewidth(2 * radius)
        pen.set_joinstyle("round")
        pen.set_snap(False)
        for glyph, x, y in glyphs:
            self._face.load_glyph(glyph, _load_flags(mode))
            place = Affine2D().translate(x, size[1] - y)
            renderer.draw_path(pen, Path(*self._face.get_path()), place, (0, 0, 0, 1) if is_filled else None)
        self._face.clear()
        return np.array(renderer.buffer_rgba())[..., 3]


def _load_flags(mode: str | None) -> Any:
    return _Flags.TARGET_MONO if mode == "1" else _Flags.DEFAULT


def _round_half_away(pixels: float) -> int:
    return int(math.copysign(math.floor(abs(pixels) + 0.5), pixels))
