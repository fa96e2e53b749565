"""`sed`, with the commands that one-liners use."""

import os
import re
from collections.abc import Callable
from contextlib import closing

from .. import regex
from ..call import Call, Failure, command
from ..options import Options
from ..state import WRITE
from ..streams import Buffer, File, Stream

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_IN_REPLACEMENT = re.compile(r"\\.|&|[^\\&]+", re.DOTALL)
# An address is a test that takes a line's text, its number, and whether it is the last line.
Address = Callable[[bytes, int, bool], object]


class _Step:
    """One command, with its addresses."""

    def __init__(self) -> None:
        self.first: Address | None = None
        # An int here is a line number or, if `relative` is set, a count of lines.
        self.last: Address | int | None = None
        self.relative = self.negated = self.active = False
        self.letter, self.text, self.until = "", b"", 0
        self.change: Callable[[bytes], bytes | None] = bytes
        # For `{`, the index of the step after its `}`. For `q`, the status. For `s`, 1 if it has the flag `p`.
        self.number = 0

    def selects(self, line: bytes, number: int, is_last: bool) -> bool:
        if self.active and self.last is not None:
            self.active = number < self.until if isinstance(self.last, int) else not self.last(line, number, is_last)
            return not self.negated
        found = bool(self.first is None or self.first(line, number, is_last))
        if found and self.last is not None:
            self.until = self.last + number * self.relative if isinstance(self.last, int) else number + 1
            self.active = number < self.until
        return found != self.negated


class _Script:
    def __init__(self, call: Call, text: str, extended: bool) -> None:
        self.call, self.rest, self.extended, self.previous = call, regex.as_latin(text), extended, ""
        self.steps: list[_Step] = []
        self.needs_last = False
        blocks = []
        while self._take(r"(?:[\s;]|#.*)*") is not None and self.rest:
            step = self._step()
            self.steps.append(step)
            if step.letter == "{":
                blocks.append(step)
            elif step.letter == "}" and not blocks:
                raise Failure("unexpected `}'")
            elif step.letter == "}":
                blocks.pop().number = len(self.steps)
        if blocks:
            raise Failure("unmatched `{'")

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def _delimited(self, delimiter: str, brackets: bool = False) -> str:
        """Read up to the delimiter, and remove the backslashes that only escape the delimiter."""
        mark = re.escape(delimiter)
        found = self._take(r"(?s)((?:%s\\.|[^\\%s])*)%s" % (regex.BRACKET + "|" if brackets else "", mark, mark))  # noqa: UP031
        if not found or not delimiter:
            raise Failure(f"unterminated command: a {delimiter} is missing")
        plain = _ESCAPES | ({} if delimiter in "&.*[^$" else {delimiter: delimiter})
        return re.sub(r"(?s)\\(.)", lambda escape: plain.get(escape[1], escape[0]), found[1])

    def _pattern(self, text: str, ignore_case: bool) -> re.Pattern[bytes]:
        if found := re.search(r"(?<!\\)\\[xodc][0-9]", text):
            self.call.refuse(f"the escape {found[0][:2]}", "give the character itself")
        self.previous = text or self.previous
        return regex.compiled("|".join(regex.branches(self.previous, self.extended)), re.S | re.I * ignore_case)

    def _address(self) -> Address | None:
        if found := self._take("([0-9]+)(?:~([0-9]+))?"):
            first, step = int(found[1]), int(found[2] or 0)
            return lambda line, number, is_last: number >= first and not (number - first) % (step or number + 1)
        if self._take(r"\$"):
            self.needs_last = True
            return lambda line, number, is_last: is_last
        if found := self._take(r"/|\\(.)"):
            search = self._pattern(self._delimited(found[1] or "/", brackets=True), bool(self._take("I"))).search
            return lambda line, number, is_last: search(line)
        return None

    def _step(self) -> _Step:
        step = _Step()
        step.active = bool(re.match(r"0\s*,", self.rest))
        step.first = self._address()
        if self._take(r"\s*,\s*"):
            count = self._take(r"(\+?)([0-9]+)")
            step.last, step.relative = (int(count[2]), bool(count[1])) if count else (self._address(), False)
            if step.last is None or not step.first:
                raise Failure("unexpected `,'")
        if not (found := self._take(r"\s*(!?)\s*([^;\s])")):
            raise Failure("missing command")
        step.negated, step.letter = bool(found[1]), found[2]
        if step.letter in "sy":
            delimiter, self.rest = self.rest[:1], self.rest[1:]
            old, new = self._delimited(delimiter, step.letter == "s"), self._delimited(delimiter)
            if step.letter == "s":
                self._substitution(step, old, new)
            else:
                self._translation(step, old, new)
        elif step.letter in "aic" and (found := self._take(r"[ \t]*(?:\\\n?)?((?:\\[\s\S]|.)*)")):
            text = re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), found[1])
            step.text = text.encode("latin-1")
        elif step.letter in "qQ" and (found := self._take(" *([0-9]*)")):
            step.number = int(found[1] or 0)
        elif step.letter not in "pd={}":
            self.call.refuse(f"the command {step.letter}", "it has s y p d q Q a i c = and { }")
        if step.letter != "{" and not re.match(r"[ \t]*(?:[;}\n#]|$)", self.rest):
            self.call.refuse(f"'{self.rest[:20]}' after the command {step.letter}")
        return step

    def _translation(self, step: _Step, old: str, new: str) -> None:
        table = bytes.maketrans(*(text.replace("\\\\", "\\").encode("latin-1") for text in (old, new)))
        step.change = lambda line: line.translate(table)

    def _substitution(self, step: _Step, old: str, new: str) -> None:
        flags = found[0] if (found := self._take("[gpiI0-9]*")) else ""
        pattern, first = self._pattern(old, "i" in flags.lower()), int(re.sub("[^0-9]", "", flags) or 1)
        parts: list[int | bytes] = []
        for piece in _IN_REPLACEMENT.findall(new):
            if re.fullmatch(r"\\[ULulExodc]", piece):
                self.call.refuse(f"the escape {piece} in a replacement", "use tr or python")
            is_group = piece == "&" or re.fullmatch(r"\\[0-9]", piece)
            parts.append(int(piece[1:] or 0) if is_group else piece.removeprefix("\\").encode("latin-1"))
        if any(isinstance(part, int) and part > pattern.groups for part in parts):
            raise Failure("invalid reference on `s' command's RHS")
        step.number = "p" in flags

        def change(line: bytes) -> bytes | None:
            pieces, copied, end, seen = [], 0, -1, 0
            for match in pattern.finditer(line):
                # An empty match straight after another does not count.
                if match.end() == end:
                    continue
                end = match.end()
                seen += 1
                if seen >= first:
                    pieces.append(line[copied : match.start()])
                    pieces += [match[part] or b"" if isinstance(part, int) else part for part in parts]
                    copied = end
                    if "g" not in flags:
                        break
            return b"".join(pieces) + line[copied:] if pieces else None

        step.change = change


def _edit(steps: list[_Step], line: bytes, number: int, is_last: bool, quiet: bool, output: list[bytes]) -> int | None:
    """Run the script on one line. Returns a status if it quits."""
    at, status, appended = 0, None, []
    while at < len(steps):
        step = steps[at]
        at += 1
        if not step.selects(line, number, is_last):
            at = step.number if step.letter == "{" else at
        elif step.letter in "sy":
            if (changed := step.change(line)) is not None:
                line = changed
                if step.number:
                    output.append(line)
        elif step.letter in "pi=":
            output.append({"p": line, "i": step.text, "=": b"%d" % number}[step.letter])
        elif step.letter == "a":
            appended.append(step.text)
        elif step.letter in "dcqQ":
            if step.letter == "c" and not step.active:
                output.append(step.text)
            if step.letter != "q":
                quiet = True
            if step.letter in "qQ":
                status = step.number
            break
    output += appended if quiet else [line, *appended]
    return status


async def _is_over(source: Stream, later: list[str]) -> bool:
    """Whether no input is left, in this stream or in the later files."""
    more = await source.read()
    source.unread(more)
    return not more and not any(name == "-" or (os.path.isfile(name) and os.path.getsize(name)) for name in later)


async def _run(call: Call, script: _Script, names: list[str], quiet: bool, sink: Stream) -> int | None:
    number, status, owed = 0, None, b""
    for index, name in enumerate(names, 1):
        for _, source in call.sources([name], "can't read {}", "couldn't edit {}"):
            while status is None and (lines := await source.lines()):
                output: list[bytes] = []
                last = number + len(lines) if script.needs_last and await _is_over(source, names[index:]) else 0
                for line in lines:
                    number += 1
                    if (status := _edit(script.steps, line, number, number == last, quiet, output)) is not None:
                        break
                if output:
                    bare = source.unterminated and not any(
                        output[-1] is step.text for step in script.steps if step.text
                    )
                    await sink.write(owed + b"\n".join(output) + b"\n" * (not bare))
                    owed = b"\n" * bare
    return status


@command("sed")
async def sed(call: Call) -> int:
    options = Options(call, "n,quiet,silent e,expression= E,r,regexp-extended i,in-place? s,separate")
    names = options.operands
    if "e" not in options and not names:
        raise Failure("give a script: sed [OPTION]... SCRIPT [FILE]...")
    text = "\n".join(options.all("e") or [names.pop(0)])
    status = None
    if "i" in options and not names:
        raise Failure("no input files")
    separate = names and ("i" in options or "s" in options)
    groups = [[name] for name in names] if separate else [names or ["-"]]
    for group in groups:
        earlier, call.status = call.status, 0
        sink = Buffer() if "i" in options else call.stdout
        status = await _run(call, _Script(call, text, "E" in options), group, "n" in options, sink)
        if "i" in options and not call.status:
            if options["i"]:
                os.rename(group[0], group[0] + options["i"])
            with closing(File(os.open(group[0], WRITE, 0o666))) as file:
                file.put(sink.read_now())
        call.status = earlier or 2 * call.status
        if status is not None:
            break
    return status or call.status
