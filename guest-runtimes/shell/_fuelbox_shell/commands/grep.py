"""`grep`."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import not_

from .. import regex
from ..call import Call, Failure, command
from ..options import Options
from ..patterns import CLASSES, bracket, matcher
from ..streams import Stream, decode, encode

_SPEC = (
    "E,extended-regexp F,fixed-strings G,basic-regexp P,perl-regexp e,regexp= f,file= i,y,ignore-case v,invert-match "
    "w,word-regexp x,line-regexp c,count l,files-with-matches L,files-without-match m,max-count= o,only-matching "
    "q,quiet,silent s,no-messages H,with-filename h,no-filename n,line-number Z,null A,after-context= "
    "B,before-context= C,context= r,recursive R,dereference-recursive include= exclude= exclude-dir= a,text I "
    "color,colour? line-buffered no-group-separator"
)


class _Patterns:
    def __init__(self, texts: list[str], syntax: str, options: Options) -> None:
        def branches(text: str) -> list[str]:
            if syntax in {"F", "P"}:
                return [re.escape(text) if syntax == "F" else _from_perl(text)]
            found = regex.branches(text, syntax == "E")
            return ["|".join(found)] if _refers_back(text) else found

        template = "^(?:{})$" if "x" in options else r"(?<!\w)(?:{})(?!\w)" if "w" in options else "{}"
        self._flags = re.MULTILINE | (re.IGNORECASE if "i" in options else 0)
        self._each = [template.format(branch) for text in texts for branch in branches(regex.as_latin(text))]
        # Patterns that may refer to their groups stay separate, because joining them would renumber the groups.
        separate = syntax == "P" or any(map(_refers_back, texts))
        self._whole = [regex.compiled(each, self._flags) for each in (self._each if separate else self._joined())]
        self._compiled: list[re.Pattern[bytes]] = []
        self._sees_only_its_line = syntax != "P"

    def _joined(self) -> list[str]:
        return ["|".join(self._each)] if self._each else []

    def selected(self, lines: list[bytes], inverted: bool) -> list[int]:
        """Return the indices of the lines that match or, if `inverted`, of those that do not."""
        if len(self._whole) != 1:
            found: Iterator[object] = (any(each.search(line) for each in self._whole) for line in lines)
        elif not inverted and self._sees_only_its_line and not self._whole[0].search(b"\n".join(lines)):
            return []
        else:
            found = map(self._whole[0].search, lines)
        return list(compress(count(), map(not_, found) if inverted else found))

    def matches(self, line: bytes) -> Iterator[bytes]:
        """Yield the matches in a line.

        Of the alternatives that start at the same place, POSIX takes the longest and Python the first, so each is
        searched for separately.
        """
        self._compiled = self._compiled or [regex.compiled(each, self._flags) for each in self._each]
        at = 0
        while at < len(line) and (found := [match for each in self._compiled if (match := each.search(line, at))]):
            best = min(found, key=lambda match: (match.start(), -match.end()))
            at = max(best.end(), best.start() + 1)
            if text := line[best.start("kept" if best.groupdict().get("kept") is not None else 0) : best.end()]:
                yield text


def _refers_back(text: str) -> bool:
    return bool(re.search(r"\\[1-9]", text))


def _from_perl(text: str) -> str:
    forms = {r"\K": "(?P<kept>)", r"\h": r"[ \t]", r"\z": r"\Z", "(?<": "(?P<"}
    forms |= {f"[:{name}:]": bracket(f"[:{name}:]", False, False)[1:-1] for name in CLASSES}
    return re.sub(r"\\.|\(\?<(?=\w)|\[:\w+:\]", lambda found: forms.get(found[0], found[0]), text)


class _Search:
    def __init__(self, call: Call, options: Options, patterns: _Patterns) -> None:
        self.call, self.options, self.patterns = call, options, patterns
        around = options.number("C", 0, "context length argument")
        self.before, self.after = (options.number(name, around, "context length argument") for name in "BA")
        self.separated = any(name in options for name in "ABC") and "no-group-separator" not in options
        self.most = options.number("m", 1 << 62, "max count")
        self.listing = options.last_of("l", "L")
        self.silent = "q" in options or "c" in options or bool(self.listing)
        self.numbered, self.only = "n" in options, "o" in options
        self.printed = False
        # For the current file: the prefixes of selected lines and of context lines, and the number of the last line
        # shown.
        self.labels: dict[bytes, bytes] = {}
        self.shown = 0

    async def file(self, source: Stream, name: bytes, labelled: bool) -> int:
        """Search one file, and return how many of its lines are selected."""
        options, ending = self.options, b"\0" if "Z" in self.options else b""
        self.labels = {sign: name + (ending or sign) if labelled else b"" for sign in (b":", b"-")}
        found = await self._scan(source, name)
        if "q" in options:
            return found
        if self.listing == ("l" if found else "L"):
            await self.call.stdout.write(name + (ending or b"\n"))
        elif "c" in options and not self.listing:
            await self.call.stdout.write(b"%b%d\n" % (self.labels[b":"], found))
        return found

    async def _scan(self, source: Stream, name: bytes) -> int:
        options = self.options
        most = min(self.most, 1) if "q" in options or self.listing else self.most
        # `first` is the number of the first line in `lines`, and `due` that of the last line of trailing context.
        first, due = 1, 0
        found = self.shown = 0
        binary = False
        earlier: deque[bytes] = deque(maxlen=min(self.before, 1 << 30))
        while (found < most or due >= first) and (lines := await source.lines()):
            binary = binary or ("a" not in options and b"\0" in b"".join(lines))
            if binary and "I" in options:
                return 0
            hits = self.patterns.selected(lines, "v" in options)[: min(most - found, len(lines))]
            found += len(hits)
            if binary and hits and not self.silent:
                self.call.shell.print_stderr(f"grep: {decode(name)}: binary file matches")
                break
            if not self.silent:
                output: list[bytes] = []
                for index in [*hits, len(lines)]:
                    number, is_hit = first + index, index < len(lines)
                    if self.before or self.after:
                        after = range(self.shown + 1, min(due + 1, number))
                        before = range(max(number - self.before, self.shown + 1, after.stop), number if is_hit else 0)
                        for other in *after, *before:
                            self._show((lines if other >= first else earlier)[other - first], other, b"-", output)
                    if is_hit:
                        self._show(lines[index], number, b":", output)
                        due = number + self.after
                await self.call.print_lines(output)
                earlier += lines
            first += len(lines)
        return found

    def _show(self, line: bytes, number: int, sign: bytes, output: list[bytes]) -> None:
        if self.separated and self.printed and (not self.shown or number > self.shown + 1):
            output.append(b"--")
        self.printed, self.shown = True, number
        label = b"%b%d%b" % (self.labels[sign], number, sign) if self.numbered else self.labels[sign]
        if not self.only:
            output.append(label + line)
        elif (sign == b":") != ("v" in self.options):
            output += [label + text for text in self.patterns.matches(line)]


def _is_wanted(options: Options, path: str) -> bool:
    """Whether to search a file. The last `--include` or `--exclude` that matches it decides."""
    filters = [(name, pattern) for name, pattern in options.given if name in {"include", "exclude"}]
    for name, pattern in reversed(filters):
        if matcher(pattern).fullmatch(os.path.basename(path)) or matcher(pattern).fullmatch(path):
            return name == "include"
    return not filters or filters[0][0] == "exclude"


def _files(call: Call, options: Options, folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the files to search below a folder. An empty name means the working directory."""
    name = os.path.basename(folder.rstrip("/"))
    if folder and any(matcher(each.rstrip("/")).fullmatch(name) for each in options.all("exclude-dir")):
        return
    if "R" in options:
        if (real := os.path.realpath(folder)) in above:
            return
        above = (*above, real)
    try:
        entries = list(os.scandir(folder or "."))
    except OSError as error:
        call.warn(folder, error)
        return
    for entry in entries:
        path = os.path.join(folder, entry.name)
        linked = "R" in options and entry.is_symlink()
        if entry.is_dir(follow_symlinks=False) or (linked and os.path.isdir(path)):
            yield from _files(call, options, path, above)
        elif (linked or entry.is_file(follow_symlinks=False)) and _is_wanted(options, entry.name):
            yield path


async def _pattern_texts(call: Call, options: Options) -> list[str]:
    texts = options.all("e")
    if not texts and "f" not in options:
        if not options.operands:
            raise Failure("give a pattern: grep [OPTION]... PATTERNS [FILE]...")
        texts = [options.operands.pop(0)]
    texts = [line for text in texts for line in text.split("\n")]
    for _, source in call.sources(options.all("f")) if "f" in options else ():
        while lines := await source.lines():
            texts += map(decode, lines)
    return texts


@command("grep", "egrep", "fgrep", failure=2)
async def grep(call: Call) -> int:
    options = Options(call, _SPEC, digits="C")
    options.require_plain_output()
    texts = await _pattern_texts(call, options)
    if call.status:
        return call.status
    syntax = options.last_of(*"EFGP") or call.name[0].upper()
    search = _Search(call, options, _Patterns(texts, syntax, options))
    found = False
    call.muted = "s" in options
    recursive = "r" in options or "R" in options
    for operand in options.operands or ["" if recursive else "-"]:
        below = recursive and operand != "-" and os.path.isdir(operand or ".")
        labelled = {"H": True, "h": False}.get(options.last_of("H", "h"), below or len(options.operands) > 1)
        if below:
            paths: Iterable[str] = _files(call, options, operand)
        else:
            paths = [operand] if _is_wanted(options, operand) else []
        for path in paths:
            for _, source in call.sources([path], "{0}"):
                if source.is_same_file(call.stdout) and not search.silent:
                    call.warn(f"{path}: input file is also the output")
                elif await search.file(source, b"(standard input)" if path == "-" else encode(path), labelled):
                    found = True
            if found and "q" in options:
                return 0
    return call.status or int(not found)
