"""The guest's end of the codec: `globals`, `result`, and the arguments and replies of host functions."""

from collections.abc import Buffer
from itertools import count
from typing import Any

from .. import codec, hostcall, protocol
from ..codec.forms import TAG, field
from . import rules

_PLAIN = frozenset({str, int, float, bool, type(None)})


def encode(value: object) -> Any:
    return codec.Encoder().encode(value)


def decode(form: Any) -> Any:
    if type(form) is list and _PLAIN.issuperset(map(type, form)):
        return form
    return codec.Decoder(_fetch, trusted=True).decode(form)


def decode_globals(forms: dict[str, Any]) -> dict[str, Any]:
    names = {}
    for name, form in forms.items():
        try:
            names[name] = _module(form) if type(form) is dict and form.get(TAG) == "module" else decode(form)
        except codec.MalformedError as error:
            raise ValueError(f"globals[{name!r}]: {error}") from None
    return names


def _module(form: dict[str, Any]) -> object:
    """Import the module that a form names. Only a request may name a module, so the codec lacks this kind."""
    return rules.import_for_user(field(form, "name", str))


def first_set(wanted: str, names: dict[str, Any]) -> object:
    """Return the value of the first variable that is set, of those that `wanted` lists as `a|b`."""
    for name in wanted.split("|"):
        if name in names:
            return names[name]
    return None


def send_result(value: object) -> None:
    if value is None:
        return
    if type(value) is int and -(1 << 63) <= value < 1 << 63:
        hostcall.send(protocol.RESULT, b"%d" % value)
        return
    numbers = count()

    def attach(data: Buffer) -> int:
        hostcall.send(protocol.ATTACH, data)
        return next(numbers)

    hostcall.ask(protocol.RESULT, codec.Encoder(attach).encode(value))


def _fetch(number: int) -> bytearray:
    return hostcall.send(protocol.BUFFER, b"%d" % number)
