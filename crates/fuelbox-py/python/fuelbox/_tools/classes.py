"""The classes in a tool's annotations that its stubs define too: enums, records, named tuples and typed dicts.

Each function here returns a class's definition, and the function that makes an instance from what a program sent.
"""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable
from enum import Enum, Flag
from typing import Any, NamedTuple, Protocol

from . import shapes
from .mismatch import WrongType
from .shapes import Convert, Shape
from .source import docstring, is_name, literal


class Context(Protocol):
    """The part of `Declarations` that a class's definition needs."""

    def use(self, module: str, name: str) -> str: ...
    def resolve(self, hint: Any, owner: Any) -> Any: ...
    def shape(self, hint: Any) -> Shape: ...
    def literal(self, value: object) -> str: ...


Declarer = Callable[[Any, str, Context], tuple[str, Convert]]


class _Field(NamedTuple):
    shape: Shape
    # The source of its default. It is empty if the field is required.
    default: str = ""


def declarer_for(kind: type) -> Declarer | None:
    if issubclass(kind, Enum):
        return _enum
    if hasattr(kind, "__pydantic_decorators__") and hasattr(kind, "model_validate"):
        return _root_model if kind.__pydantic_root_model__ else _model  # type: ignore[attr-defined]
    if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
        return _typed_dict
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    marks = "__dataclass_fields__", "__attrs_attrs__", "__struct_fields__"
    return _record if is_named_tuple or any(hasattr(kind, mark) for mark in marks) else None


def _definition(head: str, kind: type, lines: list[str]) -> str:
    own = vars(kind).get("__doc__")
    text = inspect.cleandoc(own) if isinstance(own, str) else ""
    # These docstrings are Python's own.
    is_generated = text.startswith(f"{kind.__name__}(") or text == "An enumeration."
    parts = [docstring(text) if text and not is_generated else "", "".join(f"    {line}\n" for line in lines)]
    return f"{head}:\n" + ("\n".join(filter(None, parts)) or "    pass\n")


def _lines(fields: dict[str, _Field]) -> list[str]:
    return [
        f"{name}: {shape.annotation}"
        + (f" = {default}" if default else "")
        + (f"  # {shape.note}" if shape.note else "")
        for name, (shape, default) in fields.items()
        if is_name(name)
    ]


def _dataclass(kind: type, name: str, fields: dict[str, _Field], context: Context) -> str:
    defaults = [bool(field.default) for field in fields.values()]
    options = "" if defaults == sorted(defaults) else "(kw_only=True)"
    return _definition(f"@{context.use('dataclasses', 'dataclass')}{options}\nclass {name}", kind, _lines(fields))


def _default(value: object, context: Context) -> str:
    """A dataclass cannot have a mutable default."""
    return "..." if isinstance(value, list | dict | set) else context.literal(value)


def _hints(kind: type, context: Context) -> dict[str, Any]:
    hints = {}
    for base in reversed(kind.__mro__):
        if sys.version_info >= (3, 14):
            from annotationlib import Format, get_annotations

            annotations = get_annotations(base, format=Format.FORWARDREF)
        else:
            annotations = inspect.get_annotations(base)
        hints.update({name: context.resolve(hint, base) for name, hint in annotations.items()})
    return hints


def _enum(kind: Any, name: str, context: Context) -> tuple[str, Convert]:
    values = {key: literal(each.value) or repr(key) for key, each in kind.__members__.items() if is_name(key)}
    lines = [f"{key} = {value}" for key, value in values.items()]
    if issubclass(kind, Flag):
        convert = shapes.instance(name, kind, kind, int).convert
        return _definition(f"class {name}({context.use('enum', 'IntFlag')})", kind, lines), convert
    types = {type(member.value) for member in kind}
    mixed_in = "".join(f"{each.__name__}, " for each in (str, int, float) if types == {each})
    head = f"class {name}({mixed_in}{context.use('enum', 'Enum')})"
    return _definition(head, kind, lines), shapes.one_of(name, kind).convert


def _record(kind: Any, name: str, context: Context) -> tuple[str, Convert]:
    """A dataclass, a named tuple, or a class of attrs or msgspec. Its constructor says which fields it takes."""
    hints, taken = _hints(kind, context), inspect.signature(kind).parameters
    fields = {
        key: _Field(
            context.shape(hints.get(key, Any)), "" if each.default is each.empty else _default(each.default, context)
        )
        for key, each in taken.items()
    }
    required = [key for key, field in fields.items() if not field.default]
    if dataclasses.is_dataclass(kind):
        computed = (each.name for each in dataclasses.fields(kind) if each.name not in taken)
        fields |= {key: _Field(context.shape(hints[key]), "...") for key in computed}
    by_name = {key: field.shape for key, field in fields.items()}
    construct = shapes.validated(lambda given: kind(**{key: given[key] for key in given if key in taken}))

    def convert(value: Any) -> Any:
        if issubclass(kind, tuple) and isinstance(value, tuple | list) and len(value) <= len(fields):
            value = dict(zip(fields, value, strict=False))
        return construct(shapes.convert_fields(name, value, by_name, required))

    if issubclass(kind, tuple):
        return _definition(f"class {name}({context.use('typing', 'NamedTuple')})", kind, _lines(fields)), convert
    return _dataclass(kind, name, fields, context), convert


def _typed_dict(kind: Any, name: str, context: Context) -> tuple[str, Convert]:
    hints = _hints(kind, context)
    fields = {key: context.shape(hint) for key, hint in hints.items()}
    # `__required_keys__` cannot see a `NotRequired` in an annotation that is text.
    required = [key for key in fields if key in kind.__required_keys__ and "NotRequired[" not in repr(hints[key])]
    noted = {
        key: _Field(
            shape if key in required else dataclasses.replace(shape, note=f"May be missing. {shape.note}".strip())
        )
        for key, shape in fields.items()
    }
    definition = _definition(f"class {name}({context.use('typing', 'TypedDict')})", kind, _lines(noted))
    return definition, lambda value: shapes.convert_fields(name, value, fields, required)


def _model(kind: Any, name: str, context: Context) -> tuple[str, Convert]:
    """One of pydantic's models, which checks its own fields."""
    fields, known = {}, {*kind.model_fields, *kind.model_computed_fields}
    for key, info in kind.model_fields.items():
        shape = dataclasses.replace(context.shape(info.annotation), note=" ".join((info.description or "").split()))
        fields[key] = _Field(shape, "" if info.is_required() else _default(info.default, context))
        known.add(info.alias or key)
    for key, info in kind.model_computed_fields.items():
        getter = getattr(info.wrapped_property, "fget", None) or info.wrapped_property.func
        fields[key] = _Field(context.shape(context.resolve(getter.__annotations__.get("return", Any), kind)), "...")
    options = {"by_name": True} if "by_name" in inspect.signature(kind.model_validate).parameters else {}
    validate = shapes.validated(lambda given: kind.model_validate(given, **options))

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise WrongType(name, value)
        # pydantic ignores a field that it does not know, but in a call that is a mistake.
        allowed = [*known, *value] if kind.model_config.get("extra") == "allow" else sorted(known)
        given = shapes.convert_fields(name, value, dict.fromkeys(allowed, shapes.ANY), ())
        return validate({key: item for key, item in given.items() if key not in kind.model_computed_fields})

    return _dataclass(kind, name, fields, context), convert


def _root_model(kind: Any, name: str, context: Context) -> tuple[str, Convert]:
    root = context.shape(kind.model_fields["root"].annotation)
    return f"{name} = {root.annotation}\n", shapes.validated(kind.model_validate)
