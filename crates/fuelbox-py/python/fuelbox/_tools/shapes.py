"""What a tool's annotations ask of its arguments: for each kind of type, how it is written and how a value is checked.

A value is converted only where nothing is guessed: a list to a tuple, an integer to a float, text to a date or a UUID.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .._values import Repr, Unreadable
from .mismatch import Mismatch, WrongType, brief

Convert = Callable[[Any], Any]


@dataclass(frozen=True)
class Shape:
    # The type, as the stubs write it.
    text: str
    # Returns the value as the tool expects it, or raises a `Mismatch`.
    convert: Convert
    # Whether the text has a name that is not defined where it stands.
    is_forward: bool = False
    # What `Annotated` says of the value.
    note: str = ""

    @property
    def annotation(self) -> str:
        return repr(self.text) if self.is_forward else self.text


def _readable(value: Any) -> Any:
    """Return a value of any type, unless a part of it could not be read."""
    if isinstance(value, Unreadable):
        raise WrongType("", value)
    if isinstance(value, dict | list | tuple):
        for key, item in dict.items(value) if isinstance(value, dict) else enumerate(value):
            convert_at(key, _readable, item)
    return value


ANY = Shape("Any", _readable)


def convert_at(key: object, convert: Convert, value: object) -> Any:
    try:
        return convert(value)
    except Mismatch as mismatch:
        raise mismatch.inside(key) from None


def instance(text: str, kind: Any, parse: Convert | None = None, parsed: Any = str) -> Shape:
    """An instance of a class. With `parse`, a value of the type `parsed` is made into one."""

    def convert(value: Any) -> Any:
        # A `Repr` is text and a `bool` is an integer, but a program that passes one has made a mistake.
        if not isinstance(value, Repr) and (kind is bool or not isinstance(value, bool)):
            if isinstance(value, kind):
                return value
            if parse and isinstance(value, parsed):
                try:
                    return parse(value)
                except (ValueError, ArithmeticError):
                    raise Mismatch(f"must be {text}, which {brief(value)} is not") from None
        raise WrongType(text, value)

    return Shape(text, convert)


def one_of(text: str, choices: Iterable[Any]) -> Shape:
    """One of these constants or enum members. A member may also be given by its value or its name."""
    choices = list(choices)
    pairs = [(each.value if isinstance(each, Enum) else each, each) for each in choices]
    listed = ", ".join(repr(value) for value, _ in pairs[:50])
    pairs += [(each.name, each) for each in choices if isinstance(each, Enum)]

    def convert(value: Any) -> Any:
        for given, choice in pairs:
            if type(given) is type(value) and given == value:
                return choice
        raise Mismatch(f"must be one of {listed}, not {brief(value)}")

    return Shape(text, convert)


def union(choices: list[Shape]) -> Shape:
    """A choice that takes the value as it is comes before one that converts it."""
    text = " | ".join(each.text for each in choices)

    def convert(value: Any) -> Any:
        converted, nearest = [], None
        for choice in choices:
            try:
                converted.append(choice.convert(value))
            except WrongType:
                continue
            except Mismatch as mismatch:
                nearest = nearest or mismatch
                continue
            if converted[-1] is value:
                return value
        if converted:
            return converted[0]
        raise nearest or WrongType(text, value)

    return Shape(text, convert, any(each.is_forward for each in choices))


def _items(text: str, value: Any) -> list[Any]:
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    # Models pass a column of a table, or an array, where a list is asked for.
    if getattr(value, "ndim", 0) and hasattr(value, "tolist"):
        return list(value.tolist())
    raise WrongType(text, value)


def collection(template: str, make: Callable[[list[Any]], Any], item: Shape) -> Shape:
    text = template.format(item.text)

    def convert(value: Any) -> Any:
        items = [convert_at(index, item.convert, each) for index, each in enumerate(_items(text, value))]
        try:
            return make(items)
        except TypeError as error:
            raise Mismatch(f"must be {text}: {error}") from None

    return Shape(text, convert, item.is_forward)


def fixed_tuple(items: list[Shape]) -> Shape:
    text = f"tuple[{', '.join(each.text for each in items) or '()'}]"

    def convert(value: Any) -> tuple[Any, ...]:
        if len(given := _items(text, value)) != len(items):
            raise Mismatch(f"must have {len(items)} items, not {len(given)}")
        return tuple(convert_at(index, items[index].convert, each) for index, each in enumerate(given))

    return Shape(text, convert, any(each.is_forward for each in items))


def mapping(keys: Shape, values: Shape) -> Shape:
    text = f"dict[{keys.text}, {values.text}]"

    def convert_key(key: object) -> Any:
        try:
            return keys.convert(key)
        except Mismatch as mismatch:
            raise Mismatch(f"has a key that {mismatch.problem}") from None

    def convert(value: Any) -> dict[Any, Any]:
        if not isinstance(value, dict):
            raise WrongType(text, value)
        return {convert_key(key): convert_at(key, values.convert, item) for key, item in dict.items(value)}

    return Shape(text, convert, keys.is_forward or values.is_forward)


def convert_fields(name: str, value: Any, fields: Mapping[str, Shape], required: Iterable[str]) -> dict[str, Any]:
    """Check a record or a dict against the fields of the class with this name."""
    if not isinstance(value, dict):
        raise WrongType(name, value)
    for key in value:
        if key not in fields:
            raise Mismatch(f"has the unknown field {brief(key)}; {name} has {', '.join(fields)}")
    for key in required:
        if key not in value:
            raise Mismatch(f"lacks the field {key!r} of {name}")
    return {key: convert_at(key, fields[key].convert, item) for key, item in dict.items(value)}


def validated(validate: Convert) -> Convert:
    """Wrap one of pydantic's validators, or a class's constructor. Their errors are about the value."""

    def convert(value: Any) -> Any:
        try:
            return validate(value)
        except (TypeError, ValueError) as error:
            if not hasattr(error, "error_count"):
                raise Mismatch(f"is not valid: {error!s:.300}") from None
            first = error.errors()[0]  # type: ignore[union-attr]
            place = "".join(f"[{brief(key)}]" for key in first["loc"])
            raise Mismatch(f"is not valid: {first['msg']:.300}", place) from None

    return convert
