"""Helpers that make and read tagged forms, and the placeholders for values that cannot be transferred."""

from __future__ import annotations

from typing import Any

TAG = "$fuelbox"

Form = dict[str, Any]

_REQUIRED: Any = object()
_JSON_NAMES = {str: "text", int: "an integer", float: "a number", bool: "a boolean", list: "a list", dict: "an object"}


class MalformedError(ValueError):
    """A tagged form does not have the keys or values that its kind requires."""


class Repr(str):
    """The `repr` of an object that has no form of its own. `type` is the name of its class."""

    type: str

    def __new__(cls, text: str, type: str = "") -> Repr:
        made = super().__new__(cls, text)
        made.type = type
        return made

    def __repr__(self) -> str:
        return str.__str__(self)


class Unreadable:
    """The placeholder for a value that is malformed or needs a library that is not installed. `reason` says which."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __repr__(self) -> str:
        return f"Unreadable({self.reason!r})"


def tagged(kind: str, **keys: object) -> Form:
    """Make a form of this kind. Keys whose value is None are left out."""
    return {TAG: kind, **{key: value for key, value in keys.items() if value is not None}}


def field(form: Form, key: str, *kinds: type, default: Any = _REQUIRED) -> Any:
    """Return the value under `key`, which must have one of these types."""
    if type(form) is not dict:
        raise MalformedError(f"expected an object that has `{key}`")
    value = form.get(key)
    if value is None and default is not _REQUIRED:
        return default
    if type(value) not in kinds:
        raise MalformedError(f"`{key}` must be {' or '.join(_JSON_NAMES[kind] for kind in kinds)}")
    return value
