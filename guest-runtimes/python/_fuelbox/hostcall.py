"""Sends messages to the host, where `vm/hostcall.rs` and `guests/python/hostcall.rs` answer them.

The `kind` of a message is one of the numbers in `protocol`.
"""

import json
from collections.abc import Buffer
from typing import Any

import _host

# These are bound at boot, so that a program that patches `json` does not affect the runner.
_call = _host.call
_scan = json.JSONDecoder().scan_once  # type: ignore[attr-defined]
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")).encode


def send(kind: int, data: Buffer = b"") -> bytearray:
    """Send raw bytes, and return the host's reply."""
    return _call((kind, data))  # type: ignore[no-any-return]


def ask(kind: int, message: object = None) -> Any:
    """Send JSON, and return the parsed reply, or None if there is none. A lone surrogate is sent as `?`."""
    return parse(send(kind, _encode(message).encode("utf-8", "replace")))


def to_json(message: object) -> bytes:
    return _encode(message).encode("utf-8", "replace")


def parse(reply: bytearray) -> Any:
    return _scan(reply.decode(), 0)[0] if reply else None
