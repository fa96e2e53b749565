"""The errors for arguments that do not fit a tool, worded so that a model can correct its call."""

from __future__ import annotations

from .._values import Repr, Unreadable


class ArgumentError(Exception):
    """The arguments do not fit the tool, which has not run. The program gets this text as a `TypeError`."""


class Mismatch(Exception):
    """A value is not what its annotation says. `place` leads to it from the argument, as in `[0]['name']`."""

    def __init__(self, problem: str, place: str = "") -> None:
        self.problem, self.place = problem, place

    def inside(self, key: object) -> Mismatch:
        return Mismatch(self.problem, f"[{brief(key)}]{self.place}")


class WrongType(Mismatch):
    def __init__(self, wanted: str, value: object) -> None:
        if isinstance(value, Unreadable):
            super().__init__(f"could not be read: {value.reason}")
        else:
            kind = value.type if isinstance(value, Repr) else "None" if value is None else type(value).__name__
            super().__init__(f"must be {wanted}, not {kind[:100]}")


def brief(value: object) -> str:
    """The `repr` of a short text or number, and otherwise the name of the value's type."""
    is_short = len(value) <= 100 if isinstance(value, str) else isinstance(value, int | float) and abs(value) < 1e30
    return repr(value) if is_short or value is None else f"a {type(value).__name__}"
