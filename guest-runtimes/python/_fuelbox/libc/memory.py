"""Reads and writes the guest's own memory, and registers the functions that C code calls."""

from _struct import pack
from collections.abc import Callable

import _host

# The functions in `abiN/libc.wat`.
_VIEW, _SET_CALLBACKS = -4, -5
# A bytes object has its data this far from its start, and a zero after it.
_BYTES_DATA = 16

# The indices of the settings that `abiN/libc.wat` reads.
ERRNO_TABLE, HAS_TIME_ZONE, HAS_TIME_LOCALE, NUMBER_FORMAT = range(4)

# A callback is given five words, whether or not it needs them all.
type Callback = Callable[..., int]

_call = _host.call
_callbacks: dict[int, Callback] = {}
_settings: list[memoryview] = []
_constants: dict[bytes, bytes] = {}


def callback(number: int) -> Callable[[Callback], Callback]:
    """Have C code call the decorated function by this number of `protocol`."""

    def register(function: Callback) -> Callback:
        _callbacks[number] = function
        return function

    return register


def install() -> None:
    _settings.append(_call((_SET_CALLBACKS, tuple(_callbacks[number] for number in range(len(_callbacks))))).cast("I"))


def configure(setting: int, value: int) -> None:
    _settings[0][setting] = value


def view(address: int, length: int) -> memoryview:
    return _call((_VIEW, pack("II", address, length)))  # type: ignore[no-any-return]


def words(address: int, count: int = 1) -> memoryview:
    return view(address, 4 * count).cast("I")


def read_string(address: int, character_size: int = 1) -> bytes:
    """Return the bytes of a C string, without the zero that ends it."""
    zero, data = bytes(character_size), bytearray()
    # A block that is aligned lies inside the memory if its first byte does.
    while True:
        start = len(data)
        data += view(address + start, 64 - (address + start) % 64)
        while (start := data.find(zero, start)) >= 0:
            if start % character_size == 0:
                return bytes(data[:start])
            start += 1


def address_of(data: bytes) -> int:
    """Return the address of these bytes, which the caller must keep alive."""
    return id(data) + _BYTES_DATA


def constant(data: bytes) -> int:
    """Return the address of a copy of these bytes that is never freed."""
    return address_of(_constants.setdefault(data, data))
