"""`strftime` as glibc has it. The C library is left only the formats that it gets right."""

import re
import time
from _struct import unpack
from collections.abc import Sequence
from typing import Any

from .. import protocol
from . import memory

_DIRECTIVE = r"(?s)%([-_0^#]*)(\d*)([EO]?)(.?)"
# The width and the padding of each code that is a number.
_NUMBERS = dict.fromkeys("dHImMSUVWyg", (2, "0")) | dict.fromkeys("ekl", (2, "_")) | dict.fromkeys("uwYGC", (1, "0"))
_NUMBERS |= {"j": (3, "0"), "s": (1, "_")}
_FORMATS = {"D": "%m/%d/%y", "F": "%Y-%m-%d", "R": "%H:%M", "T": "%H:%M:%S"}
_CHARACTERS = {"n": "\n", "t": "\t", "%": "%"}
# The codes that take each modifier.
_MODIFIABLE = {"E": "cCxXyYnpPrRstTuzZ%", "O": "bBCdegGhHIjklmMnpPrRsStTuUVwWyzZ%"}
_MAX_WIDTH = 1 << 16

# The words and formats of the locale, by the code that they are for. `OB` and `Ob` are the months outside a date.
type Words = dict[str, Sequence[str]]
_MONTHS = ["January", "February", "March", "April", "May", "June"]
_MONTHS += ["July", "August", "September", "October", "November", "December"]
_DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
_C_WORDS: Words = {
    **dict.fromkeys(["B", "OB"], _MONTHS),
    **dict.fromkeys(["b", "Ob"], tuple(name[:3] for name in _MONTHS)),
    **{"A": _DAYS, "a": [name[:3] for name in _DAYS], "p": ["AM", "PM"]},
    **{"c": "%a %b %e %H:%M:%S %Y", "x": "%m/%d/%y", "X": "%H:%M:%S", "r": "%I:%M:%S %p"},
}
_words = _C_WORDS


def set_words(words: Words | None) -> None:
    """Use a locale's words from now on, or those of `C`."""
    global _words
    _words = words or _C_WORDS
    memory.configure(memory.HAS_TIME_LOCALE, bool(words))


class _Time:
    """A `struct tm`."""

    def __init__(self, address: int) -> None:
        fields = unpack("10iI", memory.view(address, 44))
        self.second, self.minute, self.hour, self.day, self.month, self.year = fields[:6]
        self.weekday, self.yearday, self.is_summer, self.offset, self.zone = fields[6:]
        self.year += 1900

    def format(self, format: str) -> str:
        return re.sub(_DIRECTIVE, self._directive, format)

    def _directive(self, match: re.Match[str]) -> str:
        flags, digits, modifier, code = match.groups()
        width, padding = min(int(digits or 0), _MAX_WIDTH), flags.replace("^", "").replace("#", "")[-1:]
        is_valid = not modifier or code in _MODIFIABLE[modifier]
        if is_valid and code in _NUMBERS:
            least, usual = _NUMBERS[code]
            padding, number = padding or usual, self._number(code)
            if padding == "-":
                return f"{number:{width}}" if width else str(number)
            return f"{number:{'0' if padding == '0' else ''}{max(width, least)}}"
        text = self._text(code, modifier) if is_valid else None
        if text is None:
            text = match[0]
        if code == "P" or ("#" in flags and code and code in "pZ"):
            text = text.lower()
        elif "^" in flags or ("#" in flags and code and code in "aAbBh"):
            text = text.upper()
        return text.rjust(width, "0" if padding == "0" else " ")

    def _number(self, code: str) -> int:
        monday_first = (self.weekday + 6) % 7
        if code == "s":
            fields = self.year, self.month + 1, self.day, self.hour, self.minute, self.second
            return int(time.mktime((*fields, 0, 0, self.is_summer)))
        if code in "GgV":
            year, week = _iso_week(self.year, self.yearday + 3 - monday_first)
            return {"G": year, "g": year % 100, "V": week}[code]
        numbers = {
            **{"C": self.year // 100, "y": self.year % 100, "Y": self.year, "m": self.month + 1},
            **{"d": self.day, "e": self.day, "j": self.yearday + 1, "u": monday_first + 1, "w": self.weekday},
            **{"U": (self.yearday + 7 - self.weekday) // 7, "W": (self.yearday + 7 - monday_first) // 7},
            **{"H": self.hour, "k": self.hour, "I": self.hour % 12 or 12, "l": self.hour % 12 or 12},
            **{"M": self.minute, "S": self.second},
        }
        return int(numbers[code])

    def _text(self, code: str, modifier: str) -> Any:
        match code:
            case "a" | "A":
                return _words[code][self.weekday]
            case "b" | "B" | "h":
                return _words[modifier + code.replace("h", "b")][self.month]
            case "p" | "P":
                return _words["p"][self.hour >= 12]
            case "c" | "r" | "x" | "X":
                return self.format(str(_words[code] or _C_WORDS[code]))
            case "z":
                hours, minutes = divmod(abs(self.offset) // 60, 60)
                return f"{'-' if self.offset < 0 else '+'}{hours:02}{minutes:02}" if self.is_summer >= 0 else ""
            case "Z":
                name = memory.read_string(self.zone).decode(errors="replace") if self.zone else ""
                return name or (time.tzname[self.is_summer > 0] if self.is_summer >= 0 else "")
        return self.format(_FORMATS[code]) if code in _FORMATS else _CHARACTERS.get(code)


def _iso_week(year: int, thursday: int) -> tuple[int, int]:
    """Return the year and the number of the week whose Thursday is this day of the year, counted from 0."""

    def length(year: int) -> int:
        return 365 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0))

    if thursday < 0:
        return year - 1, (thursday + length(year - 1)) // 7 + 1
    return (year + 1, 1) if thursday >= length(year) else (year, thursday // 7 + 1)


@memory.callback(protocol.FORMAT_TIME)
def _format_time(buffer: int, room: int, format: int, moment: int, character_size: int) -> int:
    encoding = "utf-8" if character_size == 1 else "utf-32-le"
    text = _Time(moment).format(memory.read_string(format, character_size).decode(encoding, "surrogateescape"))
    data = (text + "\0").encode(encoding, "surrogateescape")
    if len(data) > room * character_size:
        return 0
    memory.view(buffer, len(data))[:] = data
    return len(data) // character_size - 1
