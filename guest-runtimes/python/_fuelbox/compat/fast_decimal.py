"""Short cuts through `decimal`, which here is the module in pure Python.

Each takes the common case: finite numbers, far from the limits of the exponent, with rounding not trapped. Anything
else goes to the module's own method. `tests/cases/decimal.toml` holds the two to the same results and flags.
"""

import operator
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from ..hooks import after_import

type Method = Callable[..., Any]

# Aligning two numbers multiplies one by a power of ten, which for a large shift is slower than the module's own way.
_MAX_SHIFT = 64
_MAX_LITERALS = 256
_MAX_LITERAL_LENGTH = 64
# An operation may work with a few times the digits of its numbers, and CPython converts at most 4,300 by default.
_MANY_DIGITS = 1000
_LARGE = 10**_MANY_DIGITS

# Whether to add one to the digits that are kept. The dropped ones are not all zero, and have no zeros at their end.
_ROUNDS_UP: dict[str, Callable[[int, str, str], object]] = {
    "ROUND_HALF_EVEN": lambda sign, kept, dropped: dropped > "5" or (dropped == "5" and kept[-1] in "13579"),
    "ROUND_HALF_UP": lambda sign, kept, dropped: dropped >= "5",
    "ROUND_HALF_DOWN": lambda sign, kept, dropped: dropped > "5",
    "ROUND_UP": lambda sign, kept, dropped: True,
    "ROUND_DOWN": lambda sign, kept, dropped: False,
    "ROUND_CEILING": lambda sign, kept, dropped: not sign,
    "ROUND_FLOOR": lambda sign, kept, dropped: sign,
    "ROUND_05UP": lambda sign, kept, dropped: kept[-1] in "05",
}

_allocate = object.__new__
# These are the module's own, once it has been imported.
Decimal: Any = None
Inexact: Any = None
Rounded: Any = None
_get_context: Any = None
_fix: Any = None


def _round(sign: int, digits: str, count: int, rounding: str, context: Any) -> str | None:
    """Round to the first `count` digits, and set the flags. If that needs more care, do nothing and return None."""
    traps = context.traps
    if traps[Inexact] or traps[Rounded] or context._ignored_flags or rounding not in _ROUNDS_UP:
        return None
    kept, dropped = digits[:count], digits[count:].rstrip("0")
    context.flags[Rounded] = 1
    if dropped:
        context.flags[Inexact] = 1
        if _ROUNDS_UP[rounding](sign, kept, dropped):
            return str(int(kept) + 1)
    return kept


def _result(sign: int, digits: str, exponent: int, context: Any) -> Any:
    """Return an operation's exact result, rounded to the context's precision."""
    result: Any = _allocate(Decimal)
    result._sign, result._int, result._exp = sign, digits, exponent
    result._is_special = False
    precision, length = context.prec, len(digits)
    if context.Emin <= exponent < context.Emax - precision - length:
        if length <= precision:
            return result
        if kept := _round(sign, digits, precision, context.rounding, context):
            result._int, result._exp = kept[:precision], exponent + length + len(kept) - 2 * precision
            return result
    return _fix(result, context)


def _allow_any_length() -> None:
    """The module keeps digits as text, so the limit on converting integers would stop it where the one in C goes on."""
    sys.set_int_max_str_digits(0)


def _watch_precision(check: Method) -> Method:
    def watch(self: Any, name: str, value: Any, *bounds: object) -> None:
        check(self, name, value, *bounds)
        if name == "prec" and value > _MANY_DIGITS:
            _allow_any_length()

    return watch


def _construct(slow: Method) -> Method:
    def construct_any(cls: Any, value: Any, context: Any) -> Any:
        digits = value[1] if isinstance(value, (tuple, list)) and len(value) == 3 else value
        if isinstance(digits, (str, tuple, list)) and len(digits) > _MANY_DIGITS:
            _allow_any_length()
        if isinstance(value, int) and abs(value) > _LARGE:
            _allow_any_length()
        return slow(cls, value, context)

    # Programs write constants such as Decimal("0.01") inside their loops.
    literals: dict[str, Any] = {}

    def construct(cls: Any, value: Any = "0", context: Any = None) -> Any:
        if type(value) is not str or cls is not Decimal:
            return construct_any(cls, value, context)
        if value in literals:
            return literals[value]
        whole, _, fraction = value.removeprefix("-").partition(".")
        digits = whole + fraction
        if not (digits.isdigit() and digits.isascii() and len(digits) <= _MAX_LITERAL_LENGTH):
            return construct_any(cls, value, context)
        if len(literals) == _MAX_LITERALS:
            literals.clear()
        number: Any = _allocate(cls)
        number._sign, number._int, number._exp = int(value[0] == "-"), digits.lstrip("0") or "0", -len(fraction)
        number._is_special = False
        literals[value] = number
        return number

    return construct


def _from_integer(value: int) -> Any:
    if abs(value) > _LARGE:
        _allow_any_length()
    number: Any = _allocate(Decimal)
    number._sign, number._int, number._exp = int(value < 0), str(abs(value)), 0
    number._is_special = False
    return number


def _add(slow: Method, negates: int = 0) -> Method:
    def add(self: Any, other: Any, context: Any = None) -> Any:
        if type(other) is int:
            other = _from_integer(other)
        if type(other) is not Decimal or self._is_special or other._is_special:
            return slow(self, other, context)
        sign, exponent, first, second = self._sign, self._exp, int(self._int), int(other._int)
        if shift := exponent - other._exp:
            if abs(shift) > _MAX_SHIFT:
                return slow(self, other, context)
            if shift > 0:
                first, exponent = first * 10**shift, other._exp
            else:
                second *= 10**-shift
        if context is None:
            context = _get_context()
        if sign == other._sign ^ negates:
            return _result(sign, str(first + second), exponent, context)
        sign = int(context.rounding == "ROUND_FLOOR") if first == second else sign ^ (first < second)
        return _result(sign, str(abs(first - second)), exponent, context)

    return add


def _multiply(slow: Method) -> Method:
    def multiply(self: Any, other: Any, context: Any = None) -> Any:
        if type(other) is int:
            other = _from_integer(other)
        if type(other) is not Decimal or self._is_special or other._is_special:
            return slow(self, other, context)
        digits = str(int(self._int) * int(other._int))
        context = _get_context() if context is None else context
        return _result(self._sign ^ other._sign, digits, self._exp + other._exp, context)

    return multiply


def _divide(slow: Method) -> Method:
    def divide(self: Any, other: Any, context: Any = None) -> Any:
        if type(other) is int:
            other = _from_integer(other)
        if type(other) is not Decimal or self._is_special or other._is_special or "0" in (self._int, other._int):
            return slow(self, other, context)
        context = _get_context() if context is None else context
        # With this many more places, the quotient has at least one digit beyond the precision.
        places = max(len(other._int) - len(self._int) + context.prec + 1, 0)
        quotient, remainder = divmod(int(self._int) * 10**places, int(other._int))
        digits = str(quotient)
        if remainder:
            # One more digit tells the rounding that something is left.
            digits, places = digits + "1", places + 1
        elif zeros := min(places, len(digits) - len(digits.rstrip("0"))):
            digits, places = digits[:-zeros], places - zeros
        return _result(self._sign ^ other._sign, digits, self._exp - other._exp - places, context)

    return divide


def _quantize(slow: Method) -> Method:
    def quantize(self: Any, exp: Any, rounding: Any = None, context: Any = None) -> Any:
        if type(exp) is not Decimal or self._is_special or exp._is_special:
            return slow(self, exp, rounding, context)
        context = _get_context() if context is None else context
        digits, exponent = self._int, exp._exp
        count = len(digits) + self._exp - exponent
        if 0 < count < context.prec and context.Emin <= exponent < context.Emax - context.prec and digits != "0":
            if self._exp >= exponent:
                return _result(self._sign, digits.ljust(count, "0"), exponent, context)
            if kept := _round(self._sign, digits, count, context.rounding if rounding is None else rounding, context):
                return _result(self._sign, kept, exponent, context)
        return slow(self, exp, rounding, context)

    return quantize


def _compare(slow: Method) -> Method:
    holds = getattr(operator, slow.__name__)

    def compare(self: Any, other: Any, context: Any = None) -> Any:
        if type(other) is int:
            other = _from_integer(other)
        if type(other) is not Decimal or self._is_special or other._is_special:
            return slow(self, other, context)
        first, second, shift = self._int, other._int, self._exp - other._exp
        if abs(shift) + len(first) + len(second) > 2 * _MAX_SHIFT:
            return slow(self, other, context)
        first, second = int(first + "0" * shift), int(second + "0" * -shift)
        return holds(-first if self._sign else first, -second if other._sign else second)

    return compare


_SHORT_CUTS: dict[str, Callable[[Method], Method]] = {
    "__add__": _add,
    "__radd__": _add,
    "__sub__": lambda slow: _add(slow, negates=1),
    "__mul__": _multiply,
    "__rmul__": _multiply,
    "__truediv__": _divide,
    "quantize": _quantize,
    **dict.fromkeys(("__eq__", "__lt__", "__le__", "__gt__", "__ge__"), _compare),
}


@after_import("_pydecimal")
def _add_short_cuts(module: Any) -> None:
    global Decimal, Inexact, Rounded, _get_context, _fix
    # A program that imports a second copy of the module gets it as it is.
    if Decimal is not None:
        return
    module.Context._set_integer_check = _watch_precision(module.Context._set_integer_check)
    Decimal, Inexact, Rounded = module.Decimal, module.Inexact, module.Rounded
    _get_context, _fix = module.getcontext, Decimal._fix
    Decimal.__new__ = staticmethod(wraps(Decimal.__new__)(_construct(Decimal.__new__)))
    for name, make in _SHORT_CUTS.items():
        slow = getattr(Decimal, name)
        setattr(Decimal, name, wraps(slow)(make(slow)))
