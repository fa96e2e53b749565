"""Parses commands. It knows POSIX's grammar, and enough of bash's additions to name them when it refuses them."""

import re
from typing import NoReturn

from . import syntax
from .scanner import NAME, WORD_ENDS, Scanner
from .syntax import Node, Parameter, ParseError, Redirect, Sequence, Simple, Substitution, Text, Word

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")
_TOKEN = re.compile(r"&&|\|\||;;|\|&|&>|[\n;&|()<>]|[^ \t\n;&|()<>]*")
_REDIRECT = re.compile(r"([0-9]?)(<<<|<<-?|<&|>&|<>|>>|>\||[<>](?!\())|&>>?")
_ASSIGNMENT = re.compile(rf"({NAME.pattern})(\+?)=")
_EMPTY_PARENTHESES = re.compile(r"\([ \t]*\)")
_CLOSERS = frozenset({"", ")", "}", ";;", "then", "elif", "else", "fi", "do", "done", "esac"})
_OPERATORS = frozenset({"", "\n", ";", ";;", "&", "&&", "&>", "|", "||", "|&", "(", ")", "<", ">"})


def parse(text: str) -> Node:
    """Return the syntax tree of a text. Raises `ParseError` if it is invalid or uses unsupported syntax."""
    parser = Parser(text)
    try:
        tree = parser.program()
    except ParseError as error:
        # Unsupported syntax is the likely cause of a later error, so it is reported first.
        raise (parser.unsupported[0] if parser.unsupported else error) from None
    if parser.unsupported:
        raise parser.unsupported[0]
    return tree


class Parser(Scanner):
    def __init__(self, text: str, line: int = 1) -> None:
        super().__init__(text.replace("\0", ""), line)
        # The here-documents that start after the next newline, each as the arguments for `_read_document`.
        self._documents: list[tuple[Word, str, bool, bool]] = []

    def program(self) -> Node:
        return self._until("", may_be_empty=True)

    def enclosed(self) -> Node:
        return self._until(")", may_be_empty=True)

    def _peek(self) -> str:
        """Skip blanks and a comment, and return the next operator, or the next word if it is a plain one."""
        if blanks := _BLANKS.match(self.text, self.at):
            self.at = blanks.end()
        token = _TOKEN.match(self.text, self.at)
        return token[0] if token else ""

    def _accept(self, token: str) -> bool:
        return self._peek() == token and self.take(token)

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            self._unexpected(f' (expecting "{token}")' if token else "")

    def _unexpected(self, expecting: str = "") -> NoReturn:
        token = self._peek()
        shown = {"": "end of file", "\n": "newline"}.get(token, f'"{token[:40]}"')
        self.fail(f"{shown} unexpected{expecting}")

    def _newlines(self) -> None:
        while self._accept("\n"):
            documents, self._documents = self._documents, []
            for document in documents:
                self._read_document(*document)

    def _read_document(self, target: Word, end: str, strip_tabs: bool, literal: bool) -> None:
        pattern = "^" + "\t*" * strip_tabs + re.escape(end) + r"$\n?"
        last = re.compile(pattern, re.MULTILINE).search(self.text, self.at)
        body = self.text[self.at : last.start() if last else None]
        body = re.sub(r"(?m)^\t+", "", body) if strip_tabs else body
        target += [Text(body, True)] if literal else self.within(body).parts("", True)
        self.at = last.end() if last else len(self.text)

    def _until(self, closer: str, may_be_empty: bool = False) -> Node:
        body = self._sequence(may_be_empty)
        self._expect(closer)
        return body

    def _sequence(self, may_be_empty: bool = False) -> Node:
        items: list[Node] = []
        self._newlines()
        while self._peek() not in _CLOSERS:
            items.append(self._and_or())
            if self._accept("&"):
                self.refuse("running in the background with &", "run one command after the other with ;")
                items[-1] = syntax.Background(items[-1])
            elif not self._accept(";") and self._peek() != "\n":
                break
            self._newlines()
        if not items and not may_be_empty:
            self._unexpected()
        return items[0] if len(items) == 1 else Sequence(items)

    def _and_or(self) -> Node:
        first, rest = self._pipeline(), []
        while (operator := self._peek()) in {"&&", "||"}:
            self.take(operator)
            self._newlines()
            rest.append((operator == "&&", self._pipeline()))
        return syntax.AndOr(first, rest) if rest else first

    def _pipeline(self) -> Node:
        if self._accept("!"):
            return syntax.Not(self._pipeline())
        stages = [self._command()]
        while (operator := self._peek()) in {"|", "|&"}:
            if operator == "|&":
                self.refuse("the pipe |&", "write 2>&1 |")
            self.take(operator)
            self._newlines()
            stages.append(self._command())
        return syntax.Pipeline(stages) if len(stages) > 1 else stages[0]

    def _command(self) -> Node:
        token, line = self._peek(), self.line()
        if token in _CLOSERS:
            self._unexpected()
        body = self._compound(token)
        if body is None:
            return self._simple(line)
        redirects = []
        while redirect := self._redirect():
            redirects.append(redirect)
        return syntax.Redirected(body, redirects, line) if redirects else body

    def _compound(self, token: str) -> Node | None:
        if token not in {"(", "{", "if", "while", "until", "for", "select", "case", "[[", "function"}:
            return None
        self.take(token)
        match token:
            case "(":
                if re.match(r"\([^()|;]*\)\)", self.text[self.at : self.at + 200]):
                    self.refuse("the arithmetic command ((...))", "use $((...)) and test")
                    self.at = self.text.index("))", self.at) + 2
                    return Sequence([])
                return syntax.Subshell(self._until(")"))
            case "{":
                return self._until("}")
            case "if":
                return self._if()
            case "while" | "until":
                return syntax.While(self._until("do"), self._until("done"), token == "until")
            case "for" | "select":
                return self._for(token)
            case "case":
                return self._case()
            case "[[":
                self.refuse("the test [[ ... ]]", "use [ ... ]")
                end = self.text.find("]]", self.at)
                self.at = end + 2 if end >= 0 else len(self.text)
                return Sequence([])
        self.refuse("the keyword function", "write name() { ...; }")
        name = self._peek()
        self.take(name)
        return self._function(name)

    def _if(self) -> Node:
        condition, then = self._until("then"), self._sequence()
        if self._accept("elif"):
            return syntax.If(condition, then, self._if())
        otherwise = self._sequence() if self._accept("else") else Sequence([])
        self._expect("fi")
        return syntax.If(condition, then, otherwise)

    def _for(self, keyword: str) -> Node:
        name = self._peek()
        words: list[Word] = [[Parameter("@", "", [], True)]]
        if keyword == "select":
            self.refuse("the loop select", "use for")
        if self.take("(("):
            self.refuse("the loop for ((...))", "write for i in $(seq FIRST LAST)")
            self.up_to_double_parenthesis()
        elif not NAME.fullmatch(name) or not self.take(name):
            self.fail("Bad for loop variable")
        self._newlines()
        if self._accept("in"):
            words = []
            while self._peek() not in _OPERATORS:
                words.append(self._word())
        self._accept(";")
        self._newlines()
        self._expect("do")
        return syntax.For(name, words, self._until("done"))

    def _case(self) -> Node:
        subject, arms = self._word(), []
        self._newlines()
        self._expect("in")
        self._newlines()
        while self._peek() != "esac":
            self._accept("(")
            patterns = [self._word()]
            while self._accept("|"):
                patterns.append(self._word())
            self._expect(")")
            arms.append((patterns, self._sequence(may_be_empty=True)))
            if not self._accept(";;"):
                break
            self._newlines()
        self._expect("esac")
        return syntax.Case(subject, arms)

    def _function(self, name: str) -> Node:
        if self._accept("("):
            self._expect(")")
        self._newlines()
        return syntax.Function(name, self._command())

    def _simple(self, line: int) -> Node:
        command = Simple([], [], [], line)
        while True:
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif (token := self._peek()) in _OPERATORS and token not in {"<", ">"}:
                break
            elif not command.words and (assignment := _ASSIGNMENT.match(token)):
                command.assignments.append(self._assignment(assignment))
            else:
                command.words.append(self._word())
                if len(command.words) == 1 and self._peek() == "(" and _EMPTY_PARENTHESES.match(self.text, self.at):
                    return self._function(token)
        if not (command.words or command.assignments or command.redirects):
            self._unexpected()
        return command

    def _assignment(self, start: re.Match[str]) -> tuple[str, Word]:
        self.take(start[0])
        if start[2]:
            self.refuse("appending with +=", f'write {start[1]}="${start[1]}..."')
        if self.take("("):
            self.refuse(f"the array {start[1]}=(...)", "use set -- and $@")
            return start[1], [Substitution(self.enclosed(), True)]
        return start[1], self.parts(WORD_ENDS, False)

    def _word(self) -> Word:
        token = self._peek()
        if token in {"<", ">"} and self.take(token + "("):
            self.refuse(f"process substitution {token}(...)", "use a pipe, or a file in /tmp")
            return [Substitution(self.enclosed(), True)]
        if token in _OPERATORS:
            self._unexpected()
        return self.parts(WORD_ENDS, False)

    def _redirect(self) -> Redirect | None:
        self._peek()
        if not (found := _REDIRECT.match(self.text, self.at)):
            return None
        self.at = found.end()
        operator = found[2] or found[0][1:]
        if not found[2]:
            self.refuse(f"the redirect {found[0]}", f"write {operator}FILE 2>&1")
        elif operator == "<<<":
            self.refuse("the here-string <<<", "pipe from echo")
        default = 1 if operator.startswith(">") else 0
        descriptor = int(found[1] or default)
        self._peek()
        start, target = self.at, self._word()
        if operator not in {"<<", "<<-"}:
            return Redirect(descriptor, operator, target)
        written = self.text[start : self.at]
        end = re.sub(r"""['"\\]""", "", written)
        document: Word = []
        self._documents.append((document, end, operator == "<<-", end != written))
        return Redirect(descriptor, "<<", document)
