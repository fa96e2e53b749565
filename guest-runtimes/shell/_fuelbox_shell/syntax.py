"""The syntax tree that the parser makes."""

from __future__ import annotations

from typing import NamedTuple


class Text(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${name OPERATOR word}`. The operator of `${#name}` is `length`."""

    name: str
    operator: str
    word: Word
    quoted: bool


class Substitution(NamedTuple):
    body: Node
    quoted: bool


class Arithmetic(NamedTuple):
    expression: Word
    quoted: bool


Word = list[Text | Parameter | Substitution | Arithmetic]


class Redirect(NamedTuple):
    """A redirect. For `<<`, the target is the text of the here-document."""

    descriptor: int
    operator: str
    target: Word


class Simple(NamedTuple):
    assignments: list[tuple[str, Word]]
    words: list[Word]
    redirects: list[Redirect]
    line: int


class Redirected(NamedTuple):
    body: Node
    redirects: list[Redirect]
    line: int


class Pipeline(NamedTuple):
    stages: list[Node]


class Not(NamedTuple):
    body: Node


class AndOr(NamedTuple):
    """A list joined by `&&` and `||`. The flag of each item in `rest` is true for `&&`."""

    first: Node
    rest: list[tuple[bool, Node]]


class Sequence(NamedTuple):
    items: list[Node]


class Subshell(NamedTuple):
    body: Node


class Background(NamedTuple):
    """A command that ends with `&`. The shell refuses to run it, and parses it only for the safety report."""

    body: Node


class If(NamedTuple):
    condition: Node
    then: Node
    otherwise: Node


class While(NamedTuple):
    condition: Node
    body: Node
    until: bool


class For(NamedTuple):
    name: str
    words: list[Word]
    body: Node


class Case(NamedTuple):
    subject: Word
    arms: list[tuple[list[Word], Node]]


class Function(NamedTuple):
    name: str
    body: Node


Node = (
    Simple | Redirected | Pipeline | Not | AndOr | Sequence | Subshell | Background | If | While | For | Case | Function
)


class ParseError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line
