"""Reads words: quotes, backslashes, and all that starts with `$` or a backquote."""

import re
from typing import NoReturn, Self

from .syntax import Arithmetic, Node, Parameter, ParseError, Substitution, Text, Word

WORD_ENDS = " \t\n;&|()<>"
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_PLAIN = {ends: re.compile(rf""".[^{ends}\\'"$`]*""", re.DOTALL) for ends in (WORD_ENDS, '"', "}", "")}
_SHORT_NAME = re.compile(rf"{NAME.pattern}|[0-9@*#?$!-]")
_LONG_NAME = rf"{NAME.pattern}|[0-9]+|[@*#?$!-]"
_LENGTH = re.compile(rf"#({_LONG_NAME})\}}")
_BRACED = re.compile(rf"({_LONG_NAME})(:?[-=?+]|##?|%%?|(?=\}}))")
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)


class Scanner:
    def __init__(self, text: str, line: int = 1) -> None:
        self.text, self.at = text, 0
        # Unsupported syntax is recorded here and skipped, so that the safety report can see what follows it.
        self.unsupported: list[ParseError] = []
        self._line, self._counted = line, 0

    def enclosed(self) -> Node:
        """Parse the commands up to a closing parenthesis, and consume the parenthesis."""
        raise NotImplementedError

    def program(self) -> Node:
        """Parse the commands up to the end of the text."""
        raise NotImplementedError

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.at)
        self._counted = max(self.at, self._counted)
        return self._line

    def fail(self, problem: str) -> NoReturn:
        raise ParseError(f"Syntax error: {problem}", self.line())

    def refuse(self, what: str, remedy: str) -> None:
        self.unsupported.append(ParseError(f"{what} is not supported; {remedy}", self.line()))

    def take(self, token: str) -> bool:
        if found := self.text.startswith(token, self.at):
            self.at += len(token)
        return found

    def within(self, text: str) -> Self:
        """Return a scanner for a piece of the text, such as the inside of backquotes."""
        inner = type(self)(text, self.line())
        inner.unsupported = self.unsupported
        return inner

    def parts(self, ends: str, quoted: bool) -> Word:
        """Read a word, up to one of the characters in `ends`. If `ends` is empty, read as for a here-document."""
        word: Word = []
        while (character := self.text[self.at : self.at + 1]) and character not in ends:
            if character == "\\":
                word += self._escaped(ends, quoted)
            elif character == "'" and not quoted:
                word.append(Text(self._single_quoted(), True))
            elif character == '"' and ends:
                self.at += 1
                word += self.parts('"', True) or [Text("", True)]
                if not self.take('"'):
                    self.fail("Unterminated quoted string")
            elif character == "$":
                word.append(self._dollar(quoted))
            elif character == "`":
                word.append(self._backquoted(quoted))
            elif plain := _PLAIN[ends].match(self.text, self.at):
                word.append(Text(plain[0], quoted))
                self.at = plain.end()
        return word

    def _escaped(self, ends: str, quoted: bool) -> Word:
        following = self.text[self.at + 1 : self.at + 2]
        if not following or (quoted and following not in "\n$`\\" + (ends and ends + '"')):
            self.at += 1
            return [Text("\\", True)]
        self.at += 2
        return [] if following == "\n" else [Text(following, True)]

    def _single_quoted(self) -> str:
        start, end = self.at + 1, self.text.find("'", self.at + 1)
        if end < 0:
            self.fail("Unterminated quoted string")
        self.at = end + 1
        return self.text[start:end]

    def _backquoted(self, quoted: bool) -> Substitution:
        found = _BACKQUOTED.match(self.text, self.at)
        if not found:
            self.fail("EOF in backquote substitution")
        inner = self.within(re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", found[1]))
        self.at = found.end()
        return Substitution(inner.program(), quoted)

    def _dollar(self, quoted: bool) -> Text | Parameter | Substitution | Arithmetic:
        self.at += 1
        if name := _SHORT_NAME.match(self.text, self.at):
            self.at = name.end()
            return Parameter(name[0], "", [], quoted)
        if self.take("(("):
            return Arithmetic(self.within(self.up_to_double_parenthesis()).parts("", True), quoted)
        if self.take("("):
            return Substitution(self.enclosed(), quoted)
        if self.take("{"):
            return self._braced(quoted)
        if not quoted and self.text.startswith("'", self.at):
            self.refuse("the quoting $'...'", "use \"$(printf '...')\"")
        return Text("$", quoted)

    def up_to_double_parenthesis(self) -> str:
        start, depth = self.at, 0
        while depth or not self.take("))"):
            if self.at == len(self.text):
                self.fail("Missing '))'")
            depth += {"(": 1, ")": -1}.get(self.text[self.at], 0)
            self.at += 1
        return self.text[start : self.at - 2]

    def _braced(self, quoted: bool) -> Parameter:
        if length := _LENGTH.match(self.text, self.at):
            self.at = length.end()
            return Parameter(length[1], "length", [], quoted)
        start, name, operator = self.at, "", ""
        if head := _BRACED.match(self.text, self.at):
            name, operator, self.at = head[1], head[2], head.end()
        # Double quotes around `${...}` do not quote a pattern inside it.
        word = self.parts("}", quoted and not operator.startswith(("#", "%")))
        if not self.take("}"):
            self.fail("Missing '}'")
        if not head:
            remedy = "${name} takes the operators :- := :+ :? # ## % and %%"
            self.refuse(f"the substitution ${{{self.text[start : self.at][:60]}", remedy)
        return Parameter(name, operator, word, quoted)
