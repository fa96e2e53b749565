"""The classes of the records, enums and named tuples that tools take and return."""

import copyreg
import dataclasses
import sys
from collections import namedtuple
from collections.abc import Callable
from enum import Enum
from functools import cache, partial
from keyword import iskeyword
from opcode import opmap
from types import FrameType
from typing import Any

from ..codec.forms import Form, field
from ..codec.records import Record as PlainRecord
from ..codec.records import RecordDecoder
from ..origin import is_library_file

# The classes and functions of the stubs are bound in the program's globals, where `pickle` looks for them by this name.
MODULE = "__main__"

# The classes that the current stubs declare, by name.
declared: dict[str, Any] = {}


class Record(PlainRecord):
    """A record whose fields come before the methods of `dict`, so that `order.items` can be a list."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _new_record, (type(self).__name__, dict(dict.items(self)))

    def copy(self) -> Record:
        return _fill(type(self), self)

    # Models also write `vars(user)`, and `user.dict()` as for pydantic 1.
    __dict__ = property(lambda self: self)


class _FieldOrMethod:
    """An attribute that is a method of every record, and a field of those that have one of its name."""

    def __init__(self, name: str, method: Any) -> None:
        self._name, self._method = name, method

    def __get__(self, record: Record | None, owner: type) -> Any:
        if record is not None and self._name in record and _means_field(sys._getframe(1)):
            return record[self._name]
        return self._method.__get__(record, owner)


def _means_field(reader: FrameType) -> bool:
    """Code that calls the attribute at once means the method. So does a library, which takes the record for a dict."""
    code = reader.f_code
    if is_library_file(code.co_filename):
        return reader.f_globals is vars(dataclasses)
    operation, argument = code.co_code[reader.f_lasti : reader.f_lasti + 2]
    return not (operation == opmap["LOAD_ATTR"] and argument & 1)


_METHODS = {name: getattr(Record, name) for name in dir(Record) if not name.startswith("_") and name != "fromkeys"}
for _name, _method in (_METHODS | {"dict": Record.model_dump}).items():
    setattr(Record, _name, _FieldOrMethod(_name, _method))


class _FromDataclass:
    """An attribute of a record's class that comes from the real dataclass, which takes long to make."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = read

    def __get__(self, record: object, owner: type) -> Any:
        return self._read()


def record_class(stub: type | None = None, /, **options: Any) -> Any:
    """Stand in for the decorator `dataclass` in the stubs. A field whose default is `...` is left to the host."""
    if stub is None:
        return lambda stub: record_class(stub, **options)
    return _subclass(
        stub.__name__,
        lambda: dataclasses.dataclass(stub, **options),
        __doc__=stub.__doc__,
        __annotate__=stub.__annotate__,
    )


@cache
def _undeclared_record(name: str, fields: tuple[Any, ...]) -> type[Record]:
    names = [each for each in fields if type(each) is str and each.isidentifier() and not iskeyword(each)]
    return _subclass(name, lambda: dataclasses.make_dataclass(name, names))


def _subclass(name: str, make_dataclass: Callable[[], Any], /, **attributes: object) -> type[Record]:
    """Make a class of records that passes for this dataclass."""
    real = cache(make_dataclass)

    def __init__(self: Record, /, *args: object, **kwargs: object) -> None:
        dict.update(self, {name: value for name, value in vars(real()(*args, **kwargs)).items() if value is not ...})

    def signature() -> Any:
        import inspect

        return inspect.signature(real()).replace(return_annotation=inspect.Signature.empty)

    for shared in "__dataclass_fields__", "__dataclass_params__", "__match_args__":
        attributes[shared] = _FromDataclass(partial(lambda name: getattr(real(), name), shared))
    attributes.update(__slots__=(), __module__=MODULE, __init__=__init__, __signature__=_FromDataclass(signature))
    vars(dataclasses)["_asdict_inner"] = _asdict_inner
    return type(name, (Record,), attributes)


_real_asdict_inner = vars(dataclasses)["_asdict_inner"]


def _asdict_inner(value: object, make_dict: Callable[[Any], Any]) -> Any:
    """Give `asdict`, and so pandas, all the keys of a record. It may have others than its class declares."""
    if isinstance(value, Record):
        return make_dict([(key, _asdict_inner(item, make_dict)) for key, item in dict.items(value)])
    return _real_asdict_inner(value, make_dict)


def _fill(kind: type[Record], fields: dict[str, Any]) -> Record:
    record = dict.__new__(kind)
    dict.update(record, fields)
    return record


def _declared(name: str, base: type) -> Any:
    kind = declared.get(name)
    return kind if kind is not None and issubclass(kind, base) else None


def _new_record(name: str, fields: dict[str, Any]) -> Record:
    return _fill(_declared(name, Record) or _undeclared_record(name, tuple(fields)), fields)


def print_as_value(kind: Any) -> None:
    """Make the members of an enum of strings or numbers print as those, as the data that they are."""
    if kind._member_type_ is not object:
        kind.__str__ = lambda member: str(member._value_)
        kind.__format__ = lambda member, spec: format(member._value_, spec)


@cache
def _undeclared_member(kind: str, name: str, value: str | int | float) -> Any:
    enum: Any = Enum(kind, {name: value}, type=type(value), module=MODULE)  # type: ignore[misc]
    print_as_value(enum)
    copyreg.pickle(enum, lambda _: (_undeclared_member, (kind, name, value)))
    return enum(value)


def _read_record(decoder: RecordDecoder, form: Form) -> Record:
    return _new_record(field(form, "type", str, default="Record"), decoder.decode(field(form, "fields", dict)))


def _read_enum(decoder: RecordDecoder, form: Form) -> Any:
    kind, name, value = (
        field(form, "type", str),
        field(form, "name", str, default=""),
        decoder.decode(form.get("value")),
    )
    if enum := _declared(kind, Enum):
        return enum[name] if name in enum.__members__ else enum(value)
    return _undeclared_member(kind, name, value) if name and type(value) in (str, int, float) else value


@cache
def _undeclared_tuple(kind: str, names: tuple[str, ...]) -> Any:
    made: Any = namedtuple(kind if kind.isidentifier() else "Row", names, rename=True, module=MODULE)  # type: ignore[misc]
    copyreg.pickle(made, partial(_reduce_tuple, kind, names))
    return made


def _reduce_tuple(kind: str, names: tuple[str, ...], row: Any) -> tuple[Any, ...]:
    return _new_tuple, (kind, names, [*row])


def _new_tuple(kind: str, names: tuple[str, ...], items: list[Any]) -> Any:
    return (_declared(kind, tuple) or _undeclared_tuple(kind, names))._make(items)


def _read_tuple(decoder: RecordDecoder, form: Form) -> Any:
    items = decoder.items(field(form, "items", list))
    if "names" not in form:
        return tuple(items)
    return _new_tuple(field(form, "type", str), tuple(field(form, "names", list)), items)


_decoder = RecordDecoder(trusted=True)
_decoder.readers |= {"record": _read_record, "enum": _read_enum, "tuple": _read_tuple}
decode = _decoder.decode
