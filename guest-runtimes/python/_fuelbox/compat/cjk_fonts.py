"""Gives matplotlib Chinese, Japanese and Korean glyphs, from the pinned font Noto Sans CJK.

The font is fetched only when a text has such characters, or when a program asks for a font that is known for them.
"""

import os
import re
from functools import cache, wraps
from importlib import import_module
from typing import Any

from ..hooks import after_import

# The faces of the font. They have the same characters, in the forms that each language prefers.
_JAPANESE, _KOREAN, _SIMPLIFIED, _TRADITIONAL = range(4)
_KANA, _HANGUL = "[\u3041-\u30fa]", "[\u1100-\u11ff\u3131-\u318e\uac00-\ud7ff]"
_ANY = "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff]"
# Parts of the names of fonts and of their files, in lower case and without spaces or dashes.
_NAMES = {
    _JAPANESE: "(cjk|sans|serif)jp|ms(p|ui)?(gothic|mincho)|meiryo|yu(goth|min)|ipa(ex|p)?(gothic|mincho|g)|takao"
    "|hiragino(?!sansgb)|vlp?gothic|osaka",
    _KOREAN: "(cjk|sans|serif)kr|malgun|applegothic|applesdgothic|applemyungjo|nanum|gulim|batang|dotum|맑은",
    _TRADITIONAL: "(cjk|sans|serif|heiti|pingfang|songti)(tc|hk|tw)|jhenghei|msjh|mingliu|dfkai|taipeisans|正黑|細明",
    _SIMPLIFIED: "cjk|(sans|serif)(sc|cn)|sim(hei|sun|kai|fang)|yahei|msyh|kaiti|fangsong|dengxian|heiti|songti"
    "|pingfang|^st(song|xihei|zhongs)|hiraginosansgb|arialunicode|wenquanyi|wqy|sourcehan|droidsansfallback|arplu"
    "|[黑宋楷][体體]|雅黑|仿宋",
}

# The face that stands in for missing glyphs, once a text has needed one.
_fallback: int | None = None


def font_path() -> str:
    return os.path.join(import_module("noto_cjk_sans_otc").__path__[0], "NotoSansCJK-Regular.ttc")


@cache
def face_named(name: str) -> int | None:
    """Return the face that stands for the font, or the font's file, with this name, if any does."""
    plain = re.sub(r"[ _-]", "", re.split(r"[/\\]", name)[-1].lower())
    return next((face for face, pattern in _NAMES.items() if re.search(pattern, plain)), None)


def _notice(text: object) -> None:
    global _fallback
    if isinstance(text, str) and not text.isascii() and re.search(_ANY, text):
        # Han characters alone do not tell the language, so they leave an earlier choice as it is.
        usual = _SIMPLIFIED if _fallback is None else _fallback
        _fallback = _JAPANESE if re.search(_KANA, text) else _KOREAN if re.search(_HANGUL, text) else usual


@after_import("matplotlib.font_manager")
def _patch_font_manager(module: Any) -> None:
    manager = module.FontManager
    find_one, find_all = manager._findfont_cached, manager._find_fonts_by_props

    def add_if_known(self: Any, name: str) -> None:
        face = face_named(name)
        if face is not None and all(font.name.lower() != name.lower() for font in self.ttflist):
            self.ttflist += [module.FontEntry(font_path(), face, name, weight=weight) for weight in (400, 700)]

    @wraps(find_one)
    def find_uncached(self: Any, prop: Any, *args: object) -> Any:
        prop = module.FontProperties._from_any(prop)
        file = prop.get_file()
        if file is not None and not os.path.exists(file) and (face := face_named(os.fsdecode(file))) is not None:
            return module.FontPath(font_path(), face)
        for family in prop.get_family():
            for name in self._expand_aliases(family) if family in module.font_family_aliases else [family]:
                # The default lists of fonts name some of these, after DejaVu.
                if name.startswith("DejaVu"):
                    break
                add_if_known(self, name)
        return find_one.__wrapped__(self, prop, *args)

    @wraps(find_all)
    def find_with_fallback(self: Any, prop: Any, fontext: str = "ttf", *args: object, **kwargs: object) -> Any:
        paths = find_all(self, prop, fontext, *args, **kwargs)
        return paths if _fallback is None or fontext != "ttf" else [*paths, module.FontPath(font_path(), _fallback)]

    manager._findfont_cached = module.lru_cache(1024)(find_uncached)
    manager._find_fonts_by_props = find_with_fallback


def _notice_texts(owner: Any, name: str, position: int) -> None:
    """Look at the text that a method is given at this position, or as `s`."""
    original = getattr(owner, name)

    @wraps(original)
    def method(*args: object, **kwargs: object) -> Any:
        _notice(args[position] if position < len(args) else kwargs.get("s"))
        return original(*args, **kwargs)

    setattr(owner, name, method)


@after_import("matplotlib.text")
def _patch_text(module: Any) -> None:
    _notice_texts(module.Text, "set_text", 1)


@after_import("matplotlib.textpath")
def _patch_text_paths(module: Any) -> None:
    _notice_texts(module.TextToPath, "get_text_path", 2)


@after_import("matplotlib._mathtext")
def _patch_formulas(module: Any) -> None:
    """A label with a formula in it is drawn with fonts of its own."""

    def patch(fonts: Any) -> None:
        get_glyph = fonts._get_glyph

        def with_fallback(self: Any, fontname: str, font_class: str, sym: str) -> Any:
            if _fallback is not None and re.fullmatch(_ANY, sym):
                font_manager = import_module("matplotlib.font_manager")
                return font_manager.get_font(font_manager.FontPath(font_path(), _fallback)), ord(sym), False
            return get_glyph(self, fontname, font_class, sym)

        fonts._get_glyph = with_fallback

    patch(module.UnicodeFonts)
    patch(module.BakomaFonts)
