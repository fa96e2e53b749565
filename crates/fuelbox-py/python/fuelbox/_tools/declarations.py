"""Reads the annotations of a set of tools, and writes what their stubs need: the imports and the classes."""

from __future__ import annotations

import datetime
import decimal
import inspect
import re
import sys
import types
import typing
import uuid
from collections import abc
from dataclasses import replace
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

from . import classes, shapes
from .shapes import ANY, Shape
from .source import is_name, literal

_SIMPLE: dict[Any, Shape] = {
    type(None): shapes.instance("None", type(None)),
    bool: shapes.instance("bool", bool),
    int: shapes.instance("int", int),
    float: shapes.instance("float", float, float, int),
    complex: shapes.instance("complex", complex, complex, int | float),
    str: shapes.instance("str", str),
    bytes: shapes.instance("bytes", bytes),
    bytearray: shapes.instance("bytes", bytearray, bytearray, bytes),
}
# Each class that is also taken as text, with the function that reads that. Python 3.10 cannot read a `Z`.
_PARSED: dict[type, shapes.Convert] = {
    datetime.datetime: lambda text: datetime.datetime.fromisoformat(re.sub("Z$", "+00:00", text)),
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    uuid.UUID: uuid.UUID,
}
# The modules of the marks in `Annotated` that pydantic enforces.
_CONSTRAINTS = "pydantic", "annotated_types"
# What stands for its first argument here.
_TRANSPARENT = frozenset({"Required", "NotRequired", "ReadOnly", "Final"})
# The names that the stubs may import, which no class of theirs can have.
_IMPORTED = (
    "Any Literal NamedTuple TypedDict Enum Flag IntFlag UUID Path Decimal date datetime time timedelta dataclass"
)


class _Unresolved(str):
    """An annotation that names what cannot be found, as under `if TYPE_CHECKING`."""


class Declarations:
    def __init__(self, local_names: dict[str, Any]) -> None:
        self._local_names = local_names
        # The name of each class in the stubs.
        self.names: dict[type, str] = {}
        self._shapes: dict[type, Shape] = {}
        self._definitions: list[str] = []
        self._imports: dict[str, set[str]] = {}

    def source(self, functions: list[str]) -> str:
        """Return the whole source, with these functions at its end."""
        body = "\n\n".join([*self._definitions, *functions])
        if re.search(r"\bAny\b", body):
            self.use("typing", "Any")
        lines = [
            f"from {module} import {', '.join(sorted(names))}\n" if names else f"import {module}\n"
            for module, names in sorted(self._imports.items())
        ]
        return "\n\n".join(filter(None, ["".join(lines), body]))

    def use(self, module: str, name: str) -> str:
        """Have the stubs import a name, and return it."""
        self._imports.setdefault(module, set()).add(name)
        return name

    def resolve(self, hint: Any, owner: Any) -> Any:
        """Evaluate an annotation that is text or has text in it. `owner` is the function or class that it is in."""
        if hint is inspect.Parameter.empty:
            return hint
        module = getattr(owner, "__globals__", None) or getattr(sys.modules.get(owner.__module__), "__dict__", {})
        nearby = {**self._local_names, **module, **{kind.__name__: kind for kind in self.names if kind is owner}}
        if "<locals>" in getattr(owner, "__qualname__", ""):
            nearby.update(self._local_names)
        try:
            holder: Any = types.SimpleNamespace(__annotations__={"it": hint})
            return typing.get_type_hints(holder, {}, nearby, include_extras=True)["it"]
        except Exception:
            return _Unresolved(getattr(hint, "__forward_arg__", hint))

    def literal(self, value: object) -> str:
        """Write a default. One that is no literal is `...`, and only the host knows it."""
        if isinstance(value, Enum) and value.name in type(value).__members__ and is_name(value.name):
            return f"{self.shape(type(value)).text}.{value.name}"
        return literal(value) or "..."

    def shape(self, hint: Any) -> Shape:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if isinstance(hint, _Unresolved):
            return replace(ANY, text=str(hint), is_forward=True)
        if origin is typing.Annotated:
            return self._annotated(hint, self.shape(arguments[0]), arguments[1:])
        if origin in (typing.Union, types.UnionType):
            return shapes.union([self.shape(each) for each in arguments])
        if getattr(origin, "_name", "") == "Literal":
            return shapes.one_of(
                f"{self.use('typing', 'Literal')}[{', '.join(map(self.literal, arguments))}]", arguments
            )
        if getattr(origin, "_name", "") in _TRANSPARENT:
            return self.shape(arguments[0])
        if hasattr(hint, "__supertype__"):
            return self.shape(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self._alias(hint)
        kind = type(None) if hint is None else origin or hint
        if not isinstance(kind, type) or kind in (object, Any):
            return ANY
        return _SIMPLE.get(kind) or self._declared(kind) or self._container(kind, arguments) or self._other(kind)

    def _alias(self, alias: Any) -> Shape:
        if alias not in self._shapes:
            # An alias may refer to itself.
            self._shapes[alias] = ANY
            self._shapes[alias] = self.shape(alias.__value__)
        return self._shapes[alias]

    def _annotated(self, hint: Any, shape: Shape, marks: tuple[Any, ...]) -> Shape:
        notes = (each if isinstance(each, str) else getattr(each, "description", None) for each in marks)
        shape = replace(shape, note=" ".join(" ".join(each.split()) for each in notes if isinstance(each, str)))
        if "pydantic" in sys.modules and any(type(each).__module__.startswith(_CONSTRAINTS) for each in marks):
            check, convert = _pydantic_validator(hint), shape.convert
            return replace(shape, convert=lambda value: check(convert(value)))
        return shape

    def _declared(self, kind: type) -> Shape | None:
        """Return the shape of a class that the stubs define, and define it if they have not."""
        if kind not in self._shapes and (declare := classes.declarer_for(kind)):
            name = re.sub(r"\W+", "", kind.__name__, flags=re.ASCII)
            while not is_name(name) or name in self.names.values() or name in _IMPORTED.split():
                name = f"{name}_" if name[:1].isalpha() else f"Class{name}"
            self.names[kind] = name
            # Its own fields may refer to it, before it is defined.
            self._shapes[kind] = Shape(name, lambda value: self._shapes[kind].convert(value), is_forward=True)
            definition, convert = declare(kind, name, self)
            self._shapes[kind] = Shape(name, convert)
            self._definitions.append(definition)
        return self._shapes.get(kind)

    def _container(self, kind: type, arguments: tuple[Any, ...]) -> Shape | None:
        if kind.__module__ not in ("builtins", "collections", "collections.abc"):
            return None
        if kind in (abc.Awaitable, abc.Coroutine):
            return self.shape(arguments[-1]) if arguments else ANY
        if not issubclass(kind, abc.Iterable | abc.AsyncIterable):
            return None
        inner = [self.shape(each) for each in arguments if each is not ...]
        first, second = [*inner, ANY, ANY][:2]
        if issubclass(kind, abc.Mapping):
            shape = shapes.mapping(first, second)
        elif kind is tuple and arguments and arguments[-1] is not ...:
            shape = shapes.fixed_tuple(inner)
        elif kind in (tuple, frozenset):
            shape = shapes.collection("tuple[{}, ...]" if kind is tuple else "frozenset[{}]", kind, first)
        elif issubclass(kind, abc.Set):
            shape = shapes.collection("set[{}]", set, first)
        else:
            shape = shapes.collection("list[{}]", list, first)
        return shape if arguments else replace(shape, text=shape.text.partition("[")[0])

    def _other(self, kind: type) -> Shape:
        package = kind.__module__.partition(".")[0]
        if kind in _PARSED or kind is datetime.timedelta:
            return shapes.instance(self.use(kind.__module__, kind.__name__), kind, _PARSED.get(kind))
        if kind is decimal.Decimal:
            return shapes.instance(
                self.use("decimal", "Decimal"), kind, lambda each: kind(str(each)), str | int | float
            )
        if issubclass(kind, PurePath) or kind.__name__ == "PathLike":
            make = kind if issubclass(kind, PurePath) else Path
            return shapes.instance(self.use("pathlib", "Path"), kind, make, str | PurePath)
        if package in ("numpy", "pandas") and getattr(sys.modules[package], kind.__name__, None) is kind:
            self._imports.setdefault(package, set())
            return shapes.instance(f"{package}.{kind.__name__}", kind)
        if hasattr(kind, "__get_pydantic_core_schema__"):
            return Shape("Any", _pydantic_validator(kind))
        if package == "ipaddress" or issubclass(kind, str):
            return shapes.instance("str", kind, kind)
        if getattr(kind, "_is_protocol", False):
            return ANY
        return replace(shapes.instance(kind.__name__, kind), is_forward=True)


def _pydantic_validator(hint: Any) -> shapes.Convert:
    return shapes.validated(sys.modules["pydantic"].TypeAdapter(hint).validate_python)
