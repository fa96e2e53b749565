"""What only the host, and never a request, can grant a program: its policy, mounts, packages and functions."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _keywords, _native
from ._errors import InvalidRequestError

_KEYS = frozenset(_keywords.Grants.__annotations__)
_NONE = _native.Grants(None, [], [], [], True)


@dataclass(frozen=True)
class Mount:
    """A folder or file of the host, shown at an absolute path in the guest."""

    host: _keywords.Path
    guest: str
    _: KW_ONLY
    writable: bool = False


class Policy:
    """A policy that has been read once, for use as `policy=` in any number of calls.

    A pickled policy holds only its name, path or text, and is read again when it is unpickled.
    """

    def __init__(self, name_or_path: _keywords.Path) -> None:
        """Load a built-in policy, or a policy file with the packages that it names."""
        self._source: tuple[str, str | None] = os.fspath(name_or_path), None
        self._native = _native.Policy(*self._source)

    @classmethod
    def from_toml(cls, text: str, *, name: str = "custom") -> Policy:
        """Read the text of a policy file. Paths in it are relative to the working directory."""
        policy = cls.__new__(cls)
        policy.__setstate__((name, text))
        return policy

    @property
    def name(self) -> str:
        """The name that outcomes and metrics give it."""
        return self._native.name

    @property
    def limits(self) -> dict[str, Any]:
        """The limits of a request that asks for none."""
        return dict(json.loads(self._native.limits())[0])

    @property
    def max_limits(self) -> dict[str, Any]:
        """The most that a request may ask for."""
        return dict(json.loads(self._native.limits())[1])

    def __getstate__(self) -> tuple[str, str | None]:
        return self._source

    def __setstate__(self, source: tuple[str, str | None]) -> None:
        self._source = source
        self._native = _native.Policy(*source)

    def __repr__(self) -> str:
        return f"<fuelbox.Policy {self.name}>"


class Package:
    """A wheel or a folder of Python code that has been read once, for use in `packages=` in any number of calls.

    Later changes to its files are not seen. A pickled package holds only its path, and is read again when it is
    unpickled.
    """

    def __init__(self, path: _keywords.Path) -> None:
        self._path = os.path.abspath(path)
        self._native = _native.Package(path)

    def __reduce__(self) -> tuple[type[Package], tuple[str]]:
        return Package, (self._path,)

    def __repr__(self) -> str:
        return f"<fuelbox.Package {self._path}>"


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
    packages = [
        package._native if isinstance(package, Package) else _native.Package(package)
        for package in _take_list(keys, "packages", str | os.PathLike | Package, '["tool.whl"]')
    ]
    if policy is not None and not isinstance(policy, Policy):
        policy = Policy(policy)
    requirements = _take_list(keys, "requirements", str, '["faker"]')
    record = bool(keys.pop("record", True))
    return _native.Grants(policy and policy._native, mounts, packages, requirements, record), dict(functions)


def _take_list(keys: dict[str, Any], key: str, kind: Any, example: str) -> list[Any]:
    given = keys.pop(key, None) or []
    # A single string or a mapping can be iterated too, but is a mistake.
    if not isinstance(given, kind | Mapping):
        items = list(given)
        if all(isinstance(item, kind) for item in items):
            return items
    raise InvalidRequestError(f"`{key}` must be a list, such as {example}")
