"""Turns keywords into a request. The engine checks it."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from . import _keywords
from ._errors import InvalidRequestError
from ._values import encode_globals

if TYPE_CHECKING:
    from ._native import Given

_LIMITS = frozenset(_keywords.Limits.__annotations__)
_KEYS = frozenset({"code", "policy", *_keywords.Inputs.__annotations__})


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not JSON")


_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain).encode


def check_keys(keys: Collection[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            from difflib import get_close_matches

            nearest = get_close_matches(str(key), known, 1)
            advice = f"did you mean `{nearest[0]}`?" if nearest else f"it takes {', '.join(sorted(known))}"
            raise InvalidRequestError(f"this call takes no `{key}`; {advice}")


def _merge(defaults: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """Merge `keys` over `defaults` into one request, and gather the limits under `limits`."""
    request = {**defaults, **keys}
    limits: dict[str, Any] = {}
    for each in defaults, keys:
        if each.get("limits") is not None:
            limits.update(_mapping(each, "limits"))
        limits.update({key: each[key] for key in _LIMITS.intersection(each) if each[key] is not None})
    for key in _LIMITS.intersection(request):
        del request[key]
    request["limits"] = limits
    return request


def prepare(defaults: Mapping[str, Any], keys: Mapping[str, Any]) -> Given:
    check_keys(keys, _KEYS)
    request = _merge(defaults, keys)
    request.setdefault("result", "_")
    buffers: list[bytes] = []
    files, stdin = [], None
    if request.get("globals") is not None:
        request["globals"] = encode_globals(_mapping(request, "globals"), buffers)
    if request.get("files") is not None:
        contents = {name: _content(content) for name, content in _mapping(request, "files").items()}
        files = [(name, content) for name, content in contents.items() if type(content) is bytes]
        request["files"] = {name: content for name, content in contents.items() if type(content) is not bytes}
    if "stdin" in request:
        request["stdin"] = _content(request["stdin"])
        stdin = request.pop("stdin") if type(request["stdin"]) is bytes else None
    if isinstance(time := request.get("start_time"), datetime):
        request["start_time"] = time.astimezone().isoformat()
    try:
        return _to_json(request), buffers, files, stdin
    except (TypeError, ValueError, RecursionError) as error:
        bad_key = next(key for key in request if not _is_json(request[key]))
        raise InvalidRequestError(f"`{bad_key}`: {error}") from None


def _is_json(value: object) -> bool:
    try:
        _to_json([value])
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def _mapping(request: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = request[key]
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise InvalidRequestError(f"`{key}` must be a dict whose keys are names")
    return value


def _content(content: object) -> object:
    if isinstance(content, os.PathLike):
        with open(content, "rb") as file:
            return file.read()
    return bytes(content) if isinstance(content, bytes | bytearray | memoryview) else content
