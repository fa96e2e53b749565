"""`find`. It goes through each folder in the order of the names."""

import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from .. import launch, regex
from ..call import Call, Failure, command
from ..patterns import matcher
from ..streams import encode
from .found import DIRECTIVES, IN_FORMAT, KINDS, Found, Quit, collect, filled, is_empty, prune, stop

_UNITS = {"": 512, "b": 512, "c": 1, "w": 2, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_KNOWN = (
    "-name -iname -path -ipath -regex -iregex -type -size -empty -mtime -mmin -newer -maxdepth -mindepth -depth "
    "-prune -quit -print -print0 -printf -delete -exec"
)


Test = Callable[[Found], Awaitable[object]]


def _as_async(test: Callable[[Found], object]) -> Test:
    """Wrap a synchronous test as an async one."""

    async def ask(found: Found) -> object:
        return test(found)

    return ask


def _chain(tests: list[Test], stop_at: bool) -> Test:
    """Combine tests with "or" if `stop_at` is true, and with "and" if it is false."""

    async def ask(found: Found) -> bool:
        for test in tests:
            if bool(await test(found)) == stop_at:
                return stop_at
        return not stop_at

    return ask if tests[1:] else tests[0]


class _Expression:
    def __init__(self, call: Call, args: list[str]) -> None:
        self.call, self.args = call, args
        self.depths = {"-mindepth": 0, "-maxdepth": 1 << 30}
        self.children_first = self.acts = self.extended = False
        # For each `-exec ... +`: the command, and the paths that have been collected for it.
        self.batches: list[tuple[list[str], list[str]]] = []
        tests = [self._either()] if args else []
        if args:
            raise Failure(f"unexpected '{args[0]}'")
        self.test = _chain(tests if self.acts else [*tests, self._action("-print")], False)

    def _take(self, *tokens: str) -> bool:
        return bool(self.args and self.args[0] in tokens and self.args.pop(0))

    def _value(self, name: str) -> str:
        if not self.args:
            raise Failure(f"missing argument to `{name}'")
        return self.args.pop(0)

    def _either(self) -> Test:
        tests = [self._both()]
        while self._take("-o", "-or"):
            tests.append(self._both())
        return _chain(tests, True)

    def _both(self) -> Test:
        tests = [self._primary()]
        while self._take("-a", "-and") or (self.args and self.args[0] not in {"-o", "-or", ")"}):
            tests.append(self._primary())
        return _chain(tests, False)

    def _primary(self) -> Test:
        if not self.args:
            raise Failure("invalid expression")
        name = self.args.pop(0)
        if name in {"!", "-not"}:
            inner = self._primary()

            async def negated(found: Found) -> bool:
                return not await inner(found)

            return negated
        if name == "(":
            inner = self._either()
            if not self._take(")"):
                raise Failure("invalid expression; I was expecting to find a ')' somewhere but did not see one.")
            return inner
        if name in {"-print", "-print0", "-printf", "-delete", "-exec"}:
            self.acts = True
            return self._action(name)
        return _as_async(self._condition(name))

    def _amount(self, name: str, units: str = "") -> tuple[Callable[[int], bool], str]:
        """Parse an argument such as `+5k`. Returns a function that compares a number with it, and its unit."""
        text = self._value(name)
        if not (found := re.fullmatch(f"([-+]?)([0-9]+)({units})", text)):
            raise Failure(f"invalid argument `{text}' to `{name}'")
        sign, limit = {"+": 1, "-": -1, "": 0}[found[1]], int(found[2])
        return (lambda amount: (amount > limit) - (amount < limit) == sign), found[3]

    def _condition(self, name: str) -> Callable[[Found], object]:
        match name:
            case "-name" | "-iname" | "-path" | "-ipath" | "-wholename":
                matches, whole = matcher(self._value(name), name[1] == "i").fullmatch, name not in {"-name", "-iname"}
                return lambda found: matches(found.path if whole else found.name)
            case "-regex" | "-iregex":
                text = regex.as_latin(self._value(name))
                # The default syntax is Emacs's, which is the basic syntax except for `+` and `?`.
                text = text if self.extended else re.sub(r"\[.+?\]|\\.|[+?]", _from_emacs, text)
                pattern = regex.compiled("|".join(regex.branches(text, self.extended)), re.I * (name[1] == "i"))
                return lambda found: pattern.fullmatch(encode(found.path))
            case "-regextype":
                if (kind := self._value(name)) not in {"posix-extended", "posix-egrep", "egrep"}:
                    self.call.refuse(f"-regextype {kind}", "it has posix-extended")
                self.extended = True
            case "-type":
                if not (kinds := set(self._value(name).split(","))) <= set(KINDS.values()):
                    raise Failure(f"Unknown argument to -type: {min(kinds - set(KINDS.values()))}")
                return lambda found: found.kind in kinds
            case "-size":
                holds, unit = self._amount(name, "[bcwkMG]?")
                return lambda found: holds(-(-found.metadata.st_size // _UNITS[unit]))
            case "-mtime" | "-mmin":
                in_minutes = name == "-mmin"
                seconds = 60 if in_minutes else 86400
                # The age is rounded down, except that `-mmin N` and `-mmin +N` round it up.
                rounding = 1 if in_minutes and self.args and not self.args[0].startswith("-") else 0
                now = time.time()
                holds, _ = self._amount(name)
                return lambda found: holds(int((now - found.metadata.st_mtime) // seconds) + rounding)
            case "-newer":
                moment = os.stat(self._value(name)).st_mtime_ns
                return lambda found: found.metadata.st_mtime_ns > moment
            case "-empty":
                return is_empty
            case "-prune":
                return prune
            case "-quit":
                return stop
            case "-maxdepth" | "-mindepth":
                if not (text := self._value(name)).isdecimal():
                    raise Failure(f"Expected a positive decimal integer argument to {name}, but got '{text}'")
                self.depths[name] = int(text)
            case "-depth":
                self.children_first = True
            case "-true" | "-false":
                pass
            case _ if name.startswith("-") or name == ",":
                self.call.refuse(f"the predicate {name}", f"it has {_KNOWN}")
            case _:
                raise Failure(f"paths must precede expression: `{name}'")
        return lambda found: name != "-false"

    def _action(self, name: str) -> Test:
        if name == "-exec":
            return self._exec()
        call = self.call
        template = self._value(name) if name == "-printf" else ""
        self.children_first |= name == "-delete"
        for piece in IN_FORMAT.finditer(template):
            if not piece[1] and piece[3] not in DIRECTIVES:
                call.refuse(f"the directive {piece[0]}", f"-printf has %{' %'.join(DIRECTIVES)}")

        async def act(found: Found) -> bool:
            if name == "-printf":
                await call.stdout.write(encode(IN_FORMAT.sub(lambda piece: filled(piece, found), template)))
            elif name != "-delete":
                await call.stdout.write(encode(found.path) + (b"\n" if name == "-print" else b"\0"))
            elif found.path != ".":
                try:
                    (os.rmdir if found.kind == "d" else os.unlink)(found.path)
                except OSError as error:
                    call.warn(f"cannot delete '{found.path}'", error)
                    return False
            return True

        return act

    def _exec(self) -> Test:
        words: list[str] = []
        while (word := self._value("-exec")) != ";" and (word != "+" or words[-1:] != ["{}"]):
            words.append(word)
        if not words:
            raise Failure("invalid argument `;' to `-exec'")
        if word == "+":
            paths: list[str] = []
            self.batches.append((words[:-1], paths))
            return _as_async(partial(collect, paths))

        async def act(found: Found) -> bool:
            status = await launch.program([word.replace("{}", found.path) for word in words], self.call.shell)
            if self.call.shell.used_unsupported and status > 0:
                self.call.status |= 1
            return not status

        return act


def _from_emacs(token: re.Match[str]) -> str:
    return {"+": r"\+", "?": r"\?", r"\+": "+", r"\?": "?"}.get(token[0], token[0])


async def _visit(found: Found, expression: _Expression, above: tuple[str, ...] = ()) -> None:
    if found.follow and found.kind == "d":
        if (real := os.path.realpath(found.path)) in above:
            expression.call.warn(f"File system loop detected; '{found.path}' leads to a folder above it")
            return
        above = (*above, real)
    wanted = found.depth >= expression.depths["-mindepth"]
    try:
        if wanted and not expression.children_first:
            await expression.test(found)
        if found.kind == "d" and not found.pruned and found.depth < expression.depths["-maxdepth"]:
            for entry in list(os.scandir(found.path)):
                await _visit(Found(entry.path, found.start, found.depth + 1, found.follow, entry), expression, above)
        if wanted and expression.children_first:
            await expression.test(found)
    except BrokenPipeError:
        raise
    except OSError as error:
        expression.call.warn(f"'{error.filename or found.path}'", error)


@command("find")
async def find(call: Call) -> None:
    args, follow, starts = call.args, False, []
    while args[:1] in (["-L"], ["-P"]):
        follow = args.pop(0) == "-L"
    while args and not args[0].startswith("-") and args[0] not in {"(", "!"}:
        starts.append(args.pop(0))
    expression = _Expression(call, args)
    with suppress(Quit):
        for start in starts or ["."]:
            try:
                found = Found(start, start, 0, follow, None)
            except OSError as error:
                call.warn(f"'{start}'", error)
            else:
                await _visit(found, expression)
    for words, paths in expression.batches:
        if paths and await launch.program(words + paths, call.shell):
            call.status = 1
