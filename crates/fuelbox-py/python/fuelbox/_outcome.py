"""The outcome of a program, and its parts."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Generic, TypeVar

from . import _values

_T = TypeVar("_T")


class Status(str, Enum):
    """How a program ended. Each member compares equal to its name as a string."""

    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    TIMEOUT = "TIMEOUT"
    CPU_LIMIT = "CPU_LIMIT"
    MEMORY_LIMIT = "MEMORY_LIMIT"
    OUTPUT_LIMIT = "OUTPUT_LIMIT"
    DISK_LIMIT = "DISK_LIMIT"
    POLICY_VIOLATION = "POLICY_VIOLATION"
    CRASH = "CRASH"
    CANCELLED = "CANCELLED"

    __str__ = str.__str__
    __repr__ = str.__repr__


@dataclass(frozen=True)
class ProgramError:
    """An uncaught exception, or the reason that the sandbox stopped the program."""

    type: str
    message: str
    line: int | None
    traceback: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


@dataclass(frozen=True)
class Metrics:
    """What a program used. `memory_used_mb` is what the limit counts; `memory_peak_mb` includes the interpreter."""

    fuel: int
    wall_ms: float
    memory_used_mb: float
    memory_peak_mb: float
    disk_used_mb: float


@dataclass(frozen=True)
class Figure:
    """A figure that a program drew."""

    mime: str
    data: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.data


def from_keys(kind: type[_T], keys: dict[str, Any]) -> _T:
    """Make a dataclass from a JSON object. Keys that are not fields are ignored."""
    return kind(*map(keys.get, kind.__annotations__))


class _Key(Generic[_T]):
    """An attribute that is made from the outcome's JSON when it is first read."""

    def __init__(self, convert: Any = None) -> None:
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, outcome: Outcome | None, owner: type | None = None) -> _T:
        if outcome is None:
            return self  # type: ignore[return-value]
        value = outcome._keys.get(self._name)
        if self._convert is not None and value is not None:
            value = self._convert(value, outcome)
        return vars(outcome).setdefault(self._name, value)  # type: ignore[no-any-return]


class Outcome:
    """The outcome of a program. Only `status` is authoritative: a program can raise any error or exit with any code."""

    id = _Key[Any]()
    execution_id = _Key[str]()
    status = _Key[Status](lambda name, _: Status(name))
    success = _Key[bool]()
    exit_code = _Key[int | None]()
    stdout = _Key[str]()
    stderr = _Key[str]()
    result = _Key[Any](lambda form, outcome: _values.decode(form, outcome._buffers))
    error = _Key[ProgramError | None](lambda keys, _: from_keys(ProgramError, keys))
    files = _Key[dict[str, bytes]](lambda files, _: {name: b64decode(each["base64"]) for name, each in files.items()})
    deleted = _Key[list[str]]()
    displays = _Key[list[Figure]](lambda all, _: [Figure(each["mime"], b64decode(each["base64"])) for each in all])
    metrics = _Key[Metrics](lambda keys, _: from_keys(Metrics, keys))
    profile = _Key[list[dict[str, Any]] | None]()
    cached = _Key[bool]()
    undone = _Key[bool]()
    policy = _Key[str]()
    limits = _Key[dict[str, Any]]()
    seed = _Key[int]()
    start_time = _Key[str]()
    runtime = _Key[str]()
    image = _Key[str]()
    code_hash = _Key[str]()
    runtime_id = _Key[str]()

    def __init__(self, text: str, buffers: list[bytes]) -> None:
        self._text, self._buffers = text, buffers
        self._keys: dict[str, Any] = _parse(text)

    def __reduce__(self) -> tuple[type[Outcome], tuple[str, list[bytes]]]:
        return Outcome, (self._text, self._buffers)

    @property
    def stdout_bytes(self) -> bytes:
        """Standard output, byte for byte."""
        return self._exact("stdout")

    @property
    def stderr_bytes(self) -> bytes:
        """Standard error, byte for byte."""
        return self._exact("stderr")

    def _exact(self, stream: str) -> bytes:
        exact = self._keys.get(f"{stream}_base64")
        return b64decode(exact) if exact else str.encode(self._keys[stream])

    def to_dict(self) -> dict[str, Any]:
        """The outcome as JSON, as `fuelbox run --json` prints it."""
        keys: dict[str, Any] = _parse(self._text)
        if self._buffers:
            _values.inline_buffers(keys["result"], dict(enumerate(self._buffers)))
        return keys

    def __repr__(self) -> str:
        parts = {"stdout": self.stdout or None, "result": self.result, "error": self.error and str(self.error)}
        shown = "".join(f", {name}={_brief(value, 200)}" for name, value in parts.items() if value is not None)
        return f"Outcome(status={self.status!r}{shown})"

    def _repr_html_(self) -> str:
        from html import escape

        use = self.metrics
        head = f"<b>{self.status}</b> <small>{use.wall_ms:,.1f} ms, {use.memory_used_mb:,.1f} MB</small>"
        reported = self.error is None or (self.error.traceback and self.error.traceback in self.stderr)
        texts = [self.stdout, self.stderr, "" if reported else str(self.error)]
        texts.append("" if self.result is None else _brief(self.result, _MAX_SHOWN))
        blocks = [f"<pre>{escape(_shorten(text, _MAX_SHOWN))}</pre>" for text in texts if text]
        images = [f'<img src="data:image/png;base64,{b64encode(each.data).decode()}">' for each in self.displays]
        return f"<div><div>{head}</div>{''.join(blocks + images)}</div>"


_MAX_SHOWN = 20_000
_parse = json.JSONDecoder().decode


def _shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def _brief(value: object, most: int) -> str:
    try:
        return _shorten(repr(value), most)
    except Exception:
        # A guest can send an integer with too many digits to print, or a date that is out of range.
        return f"<{type(value).__name__}>"
