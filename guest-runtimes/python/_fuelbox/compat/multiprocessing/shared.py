"""Replaces `multiprocessing`'s shared values and its manager. All "processes" simply use the same object."""

import array
from collections.abc import Callable, Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any, Self

from ...hooks import after_import

_by_id: dict[int, object] = {}


def _find(key: int) -> object:
    return _by_id[key]


class _ByReference:
    """A base for objects that unpickle as the very same object, so that they behave like a manager's proxies."""

    def __reduce_ex__(self, protocol: object) -> tuple[Callable[[int], object], tuple[int]]:
        _by_id[id(self)] = self
        return _find, (id(self),)


@cache
def _shared(kind: type) -> type:
    return type(f"{kind.__name__.title()}Proxy", (_ByReference, kind), {})


class _Locked(_ByReference):
    def __init__(self, lock: Any = True) -> None:
        import threading

        self._lock = lock if hasattr(lock, "acquire") else threading.RLock()
        self.acquire, self.release = self._lock.acquire, self._lock.release

    def get_lock(self) -> Any:
        return self._lock

    def get_obj(self) -> Self:
        return self

    def __enter__(self) -> object:
        return self._lock.__enter__()

    def __exit__(self, *error: Any) -> None:
        self._lock.__exit__(*error)


def _cells(kind: Any, values: Iterable[Any]) -> Any:
    """Store values as the C type that `kind` names, with `long` 64 bits wide. Other types are kept in a list."""
    code = getattr(kind, "_type_", kind)
    code = {"l": "q", "L": "Q"}.get(code, code)
    return array.array(code, values) if code in tuple("bBhHiIqQfd") else list(values)


class Value(_Locked):
    def __init__(self, typecode_or_type: Any, value: Any = 0, *, lock: Any = True) -> None:
        super().__init__(lock)
        self._cell = _cells(typecode_or_type, [value])

    def get(self) -> Any:
        return self._cell[0]

    def set(self, value: Any) -> None:
        self._cell[0] = value

    value = property(get, set)


class Array(_Locked):
    def __init__(self, typecode_or_type: Any, size_or_initializer: Any, *, lock: Any = True) -> None:
        super().__init__(lock)
        values = [0] * size_or_initializer if isinstance(size_or_initializer, int) else size_or_initializer
        self._kind, self._cells = typecode_or_type, _cells(typecode_or_type, values)

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, index: int | slice) -> Any:
        return list(self._cells[index]) if isinstance(index, slice) else self._cells[index]

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._cells[index] = _cells(self._kind, value) if isinstance(index, slice) else value


class Manager:
    def __init__(self) -> None:
        import multiprocessing
        import queue
        import threading

        kinds = {"list": list, "dict": dict, "set": set, "Namespace": SimpleNamespace}
        kinds |= {"Queue": queue.Queue, "JoinableQueue": queue.Queue}
        kinds |= {name: getattr(threading, name) for name in ("Event", "Condition", "Barrier", "BoundedSemaphore")}
        vars(self).update({name: _shared(kind) for name, kind in kinds.items()})
        self.Semaphore, self.RLock = _shared(threading.Semaphore), _Locked
        self.Lock = lambda: _Locked(threading.Lock())
        self.Value, self.Array, self.Pool = Value, Array, multiprocessing.Pool

    def shutdown(self) -> None:
        """There is no server to stop."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()


@after_import("multiprocessing.context")
def _share_in_place(module: Any) -> None:
    for name, kind in {
        "Value": Value,
        "RawValue": Value,
        "Array": Array,
        "RawArray": Array,
        "Manager": Manager,
    }.items():
        setattr(module.BaseContext, name, staticmethod(kind))
