"""What only the host, and never a request, can grant a program: its policy, mounts, packages and functions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _keywords, _native
from ._errors import InvalidRequestError

_KEYS = frozenset(_keywords.Grants.__annotations__)
_NONE = _native.Grants(None, [], [], True)


@dataclass(frozen=True)
class Mount:
    """A folder or file of the host, shown at an absolute path in the guest."""

    host: _keywords.Path
    guest: str
    _: KW_ONLY
    writable: bool = False


def take_grants(keys: dict[str, Any]) -> tuple[_native.Grants, _keywords.Functions]:
    """Take the grants out of a call's keywords."""
    if _KEYS.isdisjoint(keys):
        return _NONE, {}
    policy, functions = keys.pop("policy", None), keys.pop("functions", None) or {}
    if not isinstance(functions, Mapping) or not all(
        isinstance(name, str) and name.isidentifier() and callable(function) for name, function in functions.items()
    ):
        raise InvalidRequestError('`functions` must map Python names to callables, as in {"lookup": lookup}')
    mounts = [
        (mount.host, mount.guest, mount.writable) if isinstance(mount, Mount) else mount
        for mount in _take_list(keys, "mounts", str | Mount, '[fuelbox.Mount("data", "/data")]')
    ]
    packages = _take_list(keys, "packages", str | os.PathLike, '["tool.whl"]')
    name = None if policy is None else os.fspath(policy)
    return _native.Grants(name, mounts, packages, bool(keys.pop("record", True))), dict(functions)


def _take_list(keys: dict[str, Any], key: str, kind: Any, example: str) -> list[Any]:
    given = keys.pop(key, None) or []
    # A single string or a mapping can be iterated too, but is a mistake.
    if not isinstance(given, kind | Mapping):
        items = list(given)
        if all(isinstance(item, kind) for item in items):
            return items
    raise InvalidRequestError(f"`{key}` must be a list, such as {example}")
