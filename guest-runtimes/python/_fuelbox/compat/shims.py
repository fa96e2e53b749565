"""Supplies parts of the standard library that ordinary programs use and that this build of CPython leaves out."""

import sys
from collections.abc import Buffer
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..hooks import after_import
from ..origin import LIBRARY


def pbkdf2_hmac(hash_name: str, password: Buffer, salt: Buffer, iterations: int, dklen: int | None = None) -> bytes:
    """Password-based key derivation function 2 (RFC 8018), with HMAC."""
    import hashlib

    key, salt = bytes(memoryview(password)), bytes(memoryview(salt))
    inner, outer = hashlib.new(hash_name), hashlib.new(hash_name)
    if iterations < 1:
        raise ValueError("iteration value must be greater than 0.")
    if dklen is not None and dklen < 1:
        raise ValueError("key length must be greater than 0.")
    if len(key) > inner.block_size:
        key = hashlib.new(hash_name, key).digest()
    key = key.ljust(inner.block_size, b"\0")
    inner.update(bytes(byte ^ 0x36 for byte in key))
    outer.update(bytes(byte ^ 0x5C for byte in key))

    length, derived = dklen or inner.digest_size, b""
    while len(derived) < length:
        block, mixed = salt + (len(derived) // inner.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            first, second = inner.copy(), outer.copy()
            first.update(block)
            second.update(first.digest())
            block = second.digest()
            mixed ^= int.from_bytes(block)
        derived += mixed.to_bytes(inner.digest_size)
    return derived[:length]


@after_import("hashlib")
def _add_pbkdf2(module: Any) -> None:
    module.pbkdf2_hmac = pbkdf2_hmac
    module.__all__ += ("pbkdf2_hmac",)


def add_module(name: str, doc: str, members: dict[str, Any]) -> None:
    """Add a module that looks like one of the standard library's."""
    module = sys.modules[name] = ModuleType(name, doc)
    file = f"{LIBRARY}/{name}.pyc"
    vars(module).update(members, __file__=file, __spec__=ModuleSpec(name, None, origin=file))


def _add_resource() -> None:
    """Add `resource`, for programs that raise RLIMIT_STACK before they recurse. It enforces no limit."""
    limits: dict[int, tuple[int, int]] = {}

    def getrlimit(resource: int, /) -> tuple[int, int]:
        return limits.get(resource, (-1, -1))

    def setrlimit(resource: int, pair: tuple[int, int], /) -> None:
        soft, hard = pair
        limits[resource] = soft, hard

    names = "CPU", "FSIZE", "DATA", "STACK", "CORE", "RSS", "NPROC", "NOFILE", "MEMLOCK", "AS"
    members: dict[str, Any] = {f"RLIMIT_{name}": number for number, name in enumerate(names)}
    members.update(RLIM_INFINITY=-1, error=OSError, getrlimit=getrlimit, setrlimit=setrlimit)
    add_module("resource", "Limits are remembered and not enforced: the sandbox has its own.", members)


_add_resource()


@after_import("_collections_abc")
def _hash_sets_as_frozensets(module: Any) -> None:
    """The original repeats a frozenset's hash in Python, but with the word size that `sys.maxsize` suggests."""
    module.Set._hash = lambda self: hash(frozenset(self))


@after_import("_pytest.cacheprovider")
def _keep_cache_out_of_workspace(module: Any) -> None:
    """Otherwise each run of pytest returns five files, or warns of a read-only folder."""
    configured = module.Cache.cache_dir_from_config

    def cache_dir_from_config(config: Any, **options: object) -> Any:
        is_default = config.getini("cache_dir") == ".pytest_cache"
        return module.Path("/tmp/.pytest_cache") if is_default else configured(config, **options)

    module.Cache.cache_dir_from_config = staticmethod(cache_dir_from_config)
