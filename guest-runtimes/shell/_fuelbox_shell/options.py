"""Parses a command's flags as GNU's programs do, and refuses those that the command does not support."""

import re
from functools import cache
from typing import NoReturn

from .call import Call, Failure

_SIZE = re.compile(r"\s*\+?([0-9]{1,30})(b|[kKMG](?:i?B)?)?")


@cache
def _table(spec: str) -> dict[str, tuple[str, str]]:
    """Map each spelling of a flag to the flag's first name and to the sign (`=`, `?` or none) that ends its entry."""
    table = {}
    for entry in spec.split():
        names = entry.rstrip("=?").split(",")
        for name in names:
            dashes = "-" if len(name) == 1 else "--"
            table[dashes + name] = names[0], entry[-1] if entry[-1] in "=?" else ""
    return table


class Options:
    """The parsed flags and operands of a command.

    `spec` has an entry for each flag, such as `n,lines=`: its names, then `=` if it needs a value or `?` if the value
    is optional. With `in_order`, the first operand ends the flags. `digits` names the flag for which `-5` is short,
    or is "operand" if `-5` is a negative number.
    """

    def __init__(self, call: Call, spec: str, *, in_order: bool = False, digits: str = "") -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self._call, self._table = call, _table(spec)
        rest = call.args[::-1]
        while rest:
            arg = rest.pop()
            if arg == "--":
                break
            if arg.startswith("--"):
                flag, equals, value = arg.partition("=")
                self._add(flag, value if equals else None, rest)
            elif arg.startswith("-") and arg != "-" and not (digits == "operand" and arg[1] in "0123456789."):
                self._cluster(arg[1:], rest, digits)
            else:
                self.operands.append(arg)
                if in_order:
                    break
        self.operands += reversed(rest)
        self._last = dict(self.given)

    def _cluster(self, letters: str, rest: list[str], digits: str) -> None:
        while letters:
            if digits and (count := len(letters) - len(letters.lstrip("0123456789"))):
                self.given.append((digits, letters[:count]))
                letters = letters[count:]
                continue
            flag, letters = "-" + letters[0], letters[1:]
            if flag in self._table and self._table[flag][1]:
                self._add(flag, letters or None, rest)
                return
            self._add(flag, None, rest)

    def _add(self, flag: str, value: str | None, rest: list[str]) -> None:
        name, sign = self._table.get(flag) or self._refuse(flag)
        if value is not None and not sign:
            self._refuse(f"{flag}={value}")
        if value is None and sign == "=":
            if not rest:
                raise Failure(f"option requires an argument -- '{flag.lstrip('-')}'")
            value = rest.pop()
        self.given.append((name, value or ""))

    def _refuse(self, flag: str) -> NoReturn:
        known = " ".join(written for written, (name, _) in self._table.items() if written.lstrip("-") == name)
        self._call.refuse(f"the option {flag}", f"it has {known or 'none'}")

    def __contains__(self, name: str) -> bool:
        return name in self._last

    def __getitem__(self, name: str) -> str:
        return self._last[name]

    def get(self, name: str, default: str = "") -> str:
        return self._last.get(name, default)

    def all(self, name: str) -> list[str]:
        return [value for given, value in self.given if given == name]

    def last_of(self, *names: str) -> str:
        """Return whichever of these flags was given last, for flags that override each other."""
        return next((name for name, _ in reversed(self.given) if name in names), "")

    def number(self, name: str, default: int, what: str) -> int:
        return size(self[name], what) if name in self else default

    def require_plain_output(self) -> None:
        """Output is never a terminal, so `--color=auto` means none."""
        if self.get("color", "auto") not in {"auto", "never"} and (self["color"] or self._call.name == "ls"):
            self._call.refuse(f"the option --color={self['color'] or 'always'}", "use --color=never")


def size(text: str, what: str) -> int:
    """Parse a count, which may have a unit such as K or MB."""
    if not (found := _SIZE.fullmatch(text)):
        raise Failure(f"invalid {what}: '{text}'")
    count, unit = int(found[1]), found[2]
    if not unit:
        return count
    if unit == "b":
        return count * 512
    base = 1000 if unit[1:] == "B" else 1024
    multiple: int = base ** " KMG".find(unit[0].upper())
    return count * multiple
