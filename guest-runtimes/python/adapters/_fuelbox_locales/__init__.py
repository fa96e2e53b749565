"""The locales other than `C`: their numbers, money, dates and order of words.

The runner's `libc/locales.py` calls this. A language here is a locale's name without its encoding, such as `de_DE`.
The empty one is `C`.
"""

import _locale
import struct

from _fuelbox.libc import memory, time_format

from .collation import sort_key
from .data import LOCALES

# A number in `struct lconv` that a locale does not define.
_UNDEFINED = 127
_LISTS = {"DAY": "A", "ABDAY": "a", "MON": "B", "ABMON": "b"}
_FORMATS = {"D_T_FMT": "c", "D_FMT": "x", "T_FMT": "X", "T_FMT_AMPM": "r"}


def check(language: str) -> None:
    if language not in LOCALES:
        error = _locale.Error("unsupported locale setting")  # type: ignore[attr-defined]
        error.add_note(f"The sandbox has these locales: {', '.join(LOCALES)}.")
        raise error


def apply(languages: dict[str, str]) -> None:
    """Give the C library the conventions of each category's language."""
    numeric, monetary, time = (languages[f"LC_{name}"] for name in ("NUMERIC", "MONETARY", "TIME"))
    memory.configure(memory.NUMBER_FORMAT, memory.constant(_lconv(numeric, monetary)))
    time_format.set_words(_words(time) if time else None)


def _lconv(numeric: str, monetary: str) -> bytes:
    def separators(point: str, thousands: str, groups: str) -> list[bytes]:
        return [point.encode(), thousands.encode(), bytes(map(int, groups))]

    texts = separators(*(LOCALES[numeric].numbers if numeric else ".||").split("|"))
    layout = [_UNDEFINED] * 8
    if monetary:
        *money, code, symbol = LOCALES[monetary].money.split("|")
        texts += [f"{code} ".encode(), symbol.encode(), *separators(*money), b"", b"-"]
        layout = list(map(int, LOCALES[monetary].money_layout[0] + LOCALES[monetary].money_layout))
    texts += [b""] * (10 - len(texts))
    return struct.pack("10I14b", *map(memory.constant, texts), *layout, *layout[2:])


def _words(language: str) -> time_format.Words:
    locale = LOCALES[language]
    formats, months, short_months = (text.split("|") for text in (locale.formats, locale.months, locale.short_months))
    lone = locale.lone_months.split("|") if locale.lone_months else months + short_months
    names = {"A": locale.days.split("|"), "a": locale.short_days.split("|"), "B": months, "b": short_months}
    return {**names, "OB": lone[:12], "Ob": lone[12:], "p": formats[4:], **dict(zip("cxXr", formats, strict=False))}


def langinfo(languages: dict[str, str], key: int) -> object:
    """Return what `nl_langinfo` does, or None if that is the same as in `C`."""
    values: dict[str, object] = {}
    if language := languages["LC_TIME"]:
        words = _words(language)
        values |= {f"{name}_{at}": word for name, code in _LISTS.items() for at, word in enumerate(words[code], 1)}
        values |= {name: words[code] for name, code in _FORMATS.items()}
        values["AM_STR"], values["PM_STR"] = words["p"]
    if language := languages["LC_NUMERIC"]:
        values["RADIXCHAR"], values["THOUSEP"], _ = LOCALES[language].numbers.split("|")
    if language := languages["LC_MONETARY"]:
        is_before = LOCALES[language].money_layout[1] == "1"
        values["CRNCYSTR"] = ("-" if is_before else "+") + LOCALES[language].money.rpartition("|")[2]
    return next((value for name, value in values.items() if getattr(_locale, name, None) == key), None)


def strxfrm(language: str, text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"strxfrm() argument must be str, not {type(text).__name__}")
    return sort_key(language, text)


def strcoll(language: str, one: str, other: str) -> int:
    first, second = strxfrm(language, one), strxfrm(language, other)
    return (first > second) - (first < second)
