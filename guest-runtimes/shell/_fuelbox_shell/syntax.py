"""The tree that the parser makes."""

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
    """The target of `<<` is the document itself."""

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
    """Each of `rest` runs if the status so far is a success, or is not, as its flag says."""

    first: Node
    rest: list[tuple[bool, Node]]


class Sequence(NamedTuple):
    items: list[Node]


class Subshell(NamedTuple):
    body: Node


class Background(NamedTuple):
    """Never run: it is parsed for the safety report."""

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
