"""The order of words in the languages that are written with the Latin, Greek and Cyrillic alphabets.

As in glibc, texts are compared by their letters and digits, then by their accents, then by case, and last by the rest.
"""

# ruff: noqa: RUF001

import locale
import unicodedata
from functools import cache

# The accents, in their order.
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_STROKE = "\u0338"
# Letters that Unicode does not take apart, and what they are sorted as.
_SPELLINGS = {
    "ß": "s\u036fs",
    "æ": "a\u036fe",
    "œ": "o\u036fe",
    "ø": f"o{_STROKE}",
    "ł": f"l{_STROKE}",
    "đ": f"d{_STROKE}",
}
# The letters that have a place of their own. Each string is a letter of the basic alphabet, and those that follow it.
_EVERYWHERE = ["iı", "ий", "еє"]
_ALPHABETS = {
    "es": ["nñ"],
    "pl": ["aą", "cć", "eę", "lł", "nń", "oó", "sś", "zźż"],
    "sv": ["zåäæöø"],
    "tr": ["cç", "gğ", "hı", "oö", "sş", "uü"],
}
_CAPITALS_FIRST = frozenset({"en_CA", "fr_CA", "tr_TR"})
# A key's levels are separated by a character that is lower than any weight.
_SEPARATOR = "\x01"


@cache
def _weights(language: str, character: str) -> tuple[str, str, str] | None:
    """Return a character's weights as a letter, for its accents and for its case, or None if it is punctuation."""
    kind = unicodedata.category(character)
    if kind[0] not in "LN" and kind != "Sc":
        return None
    lower = {"I": "ı", "İ": "i"}.get(character, character.lower()) if language == "tr_TR" else character.lower()
    case = "b" if (lower == character) == (language in _CAPITALS_FIRST) else "a"
    for letters in _ALPHABETS.get(language[:2], []) + _EVERYWHERE:
        if lower in letters[1:]:
            return letters[0] + chr(ord("a") + letters.index(lower)), "a", case
    spelling = unicodedata.normalize("NFKD", _SPELLINGS.get(lower, lower))
    letters = "".join(f"{'$' if kind == 'Sc' else part}a" for part in spelling if not unicodedata.combining(part))
    accents = "".join(
        chr(ord("b") + _ACCENTS.find(part) % 20) if unicodedata.combining(part) else "a" for part in spelling
    )
    return letters, accents, case


def sort_key(language: str, text: str) -> str:
    if language[:2] in ("ja", "ko", "zh"):
        raise locale.Error(f"the sandbox cannot sort text by the rules of {language}; set LC_COLLATE to C")
    weights = [_weights(language, character) for character in unicodedata.normalize("NFC", text)]
    levels = ["".join(each[level] for each in weights if each) for level in range(3)]
    rest = "".join("\uffff" if each else character for each, character in zip(weights, text, strict=False))
    return _SEPARATOR.join([*levels, rest])
