"""The further forms that pass to and from tools: records, enums, named tuples, UUIDs and paths."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from .core import REPR_WRITER, Decoder, Encoder, Writer, library_name
from .forms import Form, field, tagged

# No reply has room for more items than this, so an endless generator is stopped here.
_MAX_ITEMS = 8 << 20


class Record(dict[str, Any]):
    """The fields of a dataclass or a model. It is a dict whose keys are attributes too."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            message = f"{type(self).__name__} has no field {name!r}; it has {', '.join(map(str, self)) or 'none'}"
            raise AttributeError(message) from None

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.__instancecheck__, self)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in dict.items(self))})"

    def model_dump(self, *, mode: str = "python") -> dict[str, Any]:
        """Return the fields as a plain dict, as pydantic's method does."""
        return json.loads(Record.model_dump_json(self)) if mode == "json" else _as_plain(self)  # type: ignore[no-any-return]

    def model_dump_json(self, *, indent: int | None = None) -> str:
        """Return the fields as JSON, as pydantic's method does."""
        separators = None if indent else (",", ":")
        return json.dumps(_as_plain(self), indent=indent, separators=separators, ensure_ascii=False, default=_as_json)


def _as_plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_plain(item) for key, item in dict.items(value)}
    return type(value)(map(_as_plain, value)) if type(value) in (list, tuple) else value


def _as_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return list(value)
    return value.isoformat() if hasattr(value, "isoformat") else getattr(value, "_value_", str(value))


class RecordEncoder(Encoder):
    """An encoder for the values of tools. `names` has the name of each class that the tools' stubs declare."""

    def __init__(self, names: Mapping[type, str] | None = None) -> None:
        super().__init__()
        self._names = names or {}

    def find_writer(self, kind: type) -> Writer:
        for base in kind.__mro__:
            # An enum's base may be `str` or `int`, so these come before the writers of the built-in types.
            if found := _WRITERS.get(library_name(base)):
                return found
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return _write_named_tuple, 2
        if fields_of := _find_fields(kind):
            return (lambda e, value: tagged("record", type=e.name_of(kind), fields=e.encode(fields_of(value)))), 1
        found = super().find_writer(kind)
        if found is not REPR_WRITER or hasattr(kind, "read"):
            return found
        if issubclass(kind, Mapping):
            return (lambda e, value: e.encode(dict(value))), 1
        if issubclass(kind, Collection | Iterator):
            return (lambda e, value: e.items(_bounded(value))), 1
        return found

    def name_of(self, kind: type) -> str:
        """Return the name of the nearest declared class, or else one that no declared class has."""
        declared = next((self._names[base] for base in kind.__mro__ if base in self._names), None)
        return declared or kind.__name__ + "_" * (kind.__name__ in self._names.values())


def _bounded(values: Any) -> list[Any]:
    items = list(islice(values, _MAX_ITEMS + 1))
    if len(items) > _MAX_ITEMS:
        raise ValueError(f"a {type(values).__name__} has over {_MAX_ITEMS} items, which is too many to pass")
    return items


def _find_fields(kind: Any) -> Callable[[Any], dict[str, Any]] | None:
    """Return the function that gives the fields of an instance, if the class is a kind of record."""
    if issubclass(kind, Record):
        return lambda record: dict(dict.items(record))
    if library_name(kind) == "types.SimpleNamespace":
        return vars
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        names = [each.name for each in fields(kind)]
    elif hasattr(kind, "__attrs_attrs__"):
        names = [each.name for each in kind.__attrs_attrs__]
    elif hasattr(kind, "__struct_fields__"):
        names = kind.__struct_fields__
    else:
        return None
    return lambda value: {name: getattr(value, name) for name in names}


def _write_model(encoder: RecordEncoder, model: Any) -> Any:
    """Write what `model_dump` would. A model that has serializers may hide something with them, so they are used."""
    kind = type(model)
    decorators = kind.__pydantic_decorators__
    marks = (library_name(type(mark)) for info in kind.model_fields.values() for mark in info.metadata)
    if decorators.field_serializers or decorators.model_serializers or any("Serializer" in mark for mark in marks):
        fields = model.model_dump(by_alias=False)
    elif kind.__pydantic_root_model__:
        fields = model.root
    else:
        names = [name for name, info in kind.model_fields.items() if not info.exclude] + [*kind.model_computed_fields]
        fields = {name: getattr(model, name) for name in names} | (model.model_extra or {})
    if kind.__pydantic_root_model__ or type(fields) is not dict:
        return encoder.encode(fields)
    return tagged("record", type=encoder.name_of(kind), fields=encoder.encode(fields))


def _write_enum(encoder: RecordEncoder, member: Any) -> Form:
    return tagged("enum", type=encoder.name_of(type(member)), name=member.name) | {
        "value": encoder.encode(member.value)
    }


def _write_named_tuple(encoder: RecordEncoder, value: Any) -> Form:
    return tagged("tuple", items=encoder.items(value), type=encoder.name_of(type(value)), names=list(value._fields))


def _write_text(encoder: Encoder, value: object) -> Any:
    return encoder.encode(str(value))


_WRITERS: dict[str, Writer] = {
    "enum.Enum": (_write_enum, 1),
    "pydantic.BaseModel": (_write_model, 1),
    "uuid.UUID": (lambda _, value: tagged("uuid", value=str(value)), 0),
    "pathlib.PurePath": (lambda e, value: tagged("path", value=e.encode(value.as_posix())), 1),
    **dict.fromkeys(("pydantic._BaseUrl", "pydantic_core.Url", "ipaddress._IPAddressBase"), (_write_text, 0)),
}


class RecordDecoder(Decoder):
    """A decoder for the values of tools. It makes no classes: an enum gives its value, and a named tuple a tuple."""

    def __init__(self, *, trusted: bool = False) -> None:
        super().__init__(trusted=trusted)
        self.readers = self.readers | _READERS


def _read_uuid(_: Decoder, form: Form) -> Any:
    from uuid import UUID

    return UUID(field(form, "value", str))


def _read_path(decoder: Decoder, form: Form) -> Any:
    from pathlib import Path

    return Path(decoder.decode(field(form, "value", str, dict)))


_READERS: dict[str, Callable[[Any, Form], Any]] = {
    "record": lambda d, form: Record(d.decode(field(form, "fields", dict))),
    "enum": lambda d, form: d.decode(form.get("value")),
    "uuid": _read_uuid,
    "path": _read_path,
}
