"""`$((...))`: C's operators on signed 64-bit integers."""

import operator
import re
from collections.abc import Callable
from typing import NoReturn

from .scanner import NAME
from .state import Shell

_TOKEN = re.compile(r"\w+|\*\*|(?<=\w)(?:\+\+|--)(?!\s*[\w(])|<<=?|>>=?|&&|\|\||[-+*/%&|^<>=!]=|\S")
_INTEGER = re.compile(r"\s*([-+]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]{0,30}))\s*")


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


# The binary operators, from the lowest precedence to the highest.
_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda left, right: left << (right & 63), ">>": lambda left, right: left >> (right & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda left, right: left - right * _divide(left, right)},
]
_BINARY = {symbol: (level, work) for level, symbols in enumerate(_LEVELS) for symbol, work in symbols.items()}
_UNARY: dict[str, Callable[[int], int]] = {"+": operator.pos, "-": operator.neg, "!": operator.not_, "~": operator.inv}
_ASSIGNING = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})


def integer(text: str) -> int | None:
    """Parse a decimal, octal or hexadecimal number as C does. Returns None if the text is not one."""
    if not (found := _INTEGER.fullmatch(text)):
        return None
    sign, hexadecimal, octal, decimal = found.groups()
    return int(sign + (hexadecimal or octal or decimal), 16 if hexadecimal else 8 if octal else 10)


def evaluate(text: str, shell: Shell) -> int:
    return _Expression(text, shell).whole()


def _wrap(value: int) -> int:
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


class _Expression:
    """Parses and evaluates an expression in one pass.

    A method's `live` argument is false in a branch that is not taken, which is parsed but has no effect.
    """

    def __init__(self, text: str, shell: Shell) -> None:
        self.text, self.shell = text, shell
        # The next token is the last in the list. The two empty ones mark the end, and allow looking two tokens ahead.
        self.tokens = ["", "", *reversed(_TOKEN.findall(text))]

    def _fail(self, problem: str) -> NoReturn:
        self.shell.abort(f'arithmetic expression: {problem}: "{self.text}"')

    def _expect(self, token: str) -> None:
        if (found := self.tokens.pop()) in {"**", "++", "--", ","}:
            self._fail(f"the operator {found} is not supported")
        if found != token:
            self._fail(f"expecting '{token}'" if token else "expecting EOF")

    def whole(self) -> int:
        value = self._assignment(True)
        self._expect("")
        return value

    def _assignment(self, live: bool) -> int:
        if self.tokens[-2] in _ASSIGNING and NAME.fullmatch(self.tokens[-1]):
            name, symbol = self.tokens.pop(), self.tokens.pop()[:-1]
            value = self._assignment(live)
            if live:
                value = self._apply(symbol, self._variable(name), value) if symbol else value
                self.shell.assign(name, str(value))
            return value
        condition = self._binary(0, live)
        if self.tokens[-1] != "?":
            return condition
        self.tokens.pop()
        then = self._assignment(live and bool(condition))
        self._expect(":")
        otherwise = self._assignment(live and not condition)
        return then if condition else otherwise

    def _binary(self, least: int, live: bool) -> int:
        left = self._primary(live)
        while (symbol := self.tokens[-1]) in _BINARY and _BINARY[symbol][0] >= least:
            self.tokens.pop()
            decided = symbol == ("||" if left else "&&")
            right = self._binary(_BINARY[symbol][0] + 1, live and not decided)
            left = self._apply(symbol, left, right) if live else 0
        return left

    def _apply(self, symbol: str, left: int, right: int) -> int:
        if not right and symbol in {"/", "%"}:
            self._fail("division by zero")
        return _wrap(_BINARY[symbol][1](left, right))

    def _primary(self, live: bool) -> int:
        token = self.tokens.pop()
        if token == "(":
            value = self._assignment(live)
            self._expect(")")
            return value
        if token in _UNARY:
            return _wrap(_UNARY[token](self._primary(live)))
        if NAME.fullmatch(token):
            return self._variable(token) if live else 0
        number = integer(token)
        return self._fail("expecting primary") if number is None else min(number, (1 << 63) - 1)

    def _variable(self, name: str) -> int:
        text = self.shell.variables.get(name, "")
        number = integer(text.strip() or "0")
        return self.shell.abort(f"Illegal number: {text}") if number is None else _wrap(number)
