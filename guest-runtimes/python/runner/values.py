"""Values."""

from typing import Any

from . import door


def encode(value: object) -> Any:
    return value


def decode(value: Any) -> Any:
    return value


def send_result(value: object) -> None:
    door.ask(door.RESULT, encode(value))
