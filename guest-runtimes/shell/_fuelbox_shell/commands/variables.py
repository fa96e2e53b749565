"""Builtins that set variables, arguments and the shell's options."""

import re

from .. import expand
from ..call import Call, Failure, command
from ..options import Options
from ..scanner import NAME
from ..state import Exit, Shell
from ..streams import decode
from .flow import number

_LONG_OPTIONS = {"allexport": "a", "errexit": "e", "noglob": "f", "nounset": "u", "xtrace": "x", "pipefail": "pipefail"}
# While `read` splits a line, this is added to each character that a backslash quoted, so that it matches no separator.
_QUOTED = 0x10FF00


def _checked(call: Call, name: str) -> str:
    if not NAME.fullmatch(name):
        call.shell.abort(f"{call.name}: {name}: bad variable name")
    return name


def _assignments(variables: dict[str, str]) -> list[str]:
    return [name + "='" + value.replace("'", "'\"'\"'") + "'" for name, value in sorted(variables.items())]


@command("export", builtin=True, failure=2)
async def export(call: Call) -> None:
    shell, operands = call.shell, Options(call, "p", in_order=True).operands
    for name, equals, value in (operand.partition("=") for operand in operands):
        shell.exported.add(_checked(call, name))
        if equals:
            shell.assign(name, value)
    if not operands:
        for line in _assignments(shell.environment()):
            await call.print(f"export {line}")


@command("local", builtin=True, failure=2)
async def local(call: Call) -> None:
    shell = call.shell
    if not shell.shadowed:
        shell.abort("local: not in a function")
    for name, equals, value in (operand.partition("=") for operand in Options(call, "", in_order=True).operands):
        shell.shadowed[-1].setdefault(_checked(call, name), shell.variables.get(name))
        if equals:
            shell.assign(name, value)


@command("unset", builtin=True, failure=2)
async def unset(call: Call) -> None:
    options = Options(call, "f v", in_order=True)
    for name in options.operands:
        if "f" in options:
            call.shell.functions.pop(name, None)
        else:
            call.shell.assign(_checked(call, name), None)
            call.shell.exported.discard(name)


@command("shift", builtin=True)
async def shift(call: Call) -> None:
    if (count := number(call, 1)) > len(call.shell.args):
        call.shell.abort("shift: can't shift that many")
    call.shell.args = call.shell.args[count:]


def set_options(call: Call, shell: Shell, more: str = "") -> list[str]:
    """Apply the flags at the start of the arguments, and return the rest. `more` lists further letters to accept."""
    args = call.args.copy()
    while args and args[0].startswith(("-", "+")) and args[0] not in {"-", "--"}:
        flags = args.pop(0)
        for letter in [flags[1:]] if flags.startswith("--") else flags[1:]:
            long = args.pop(0) if letter == "o" and args else ""
            option = _LONG_OPTIONS.get(long, letter)
            if option not in {*_LONG_OPTIONS.values(), *more}:
                call.warn(f"the option {flags[0]}{letter}{long and ' ' + long} is not supported; it has -a -e -f -u -x")
                call.shell.used_unsupported = True
                raise Exit(2)
            if flags[0] == "-":
                shell.options.add(option)
            else:
                shell.options.discard(option)
    return args


@command("set", builtin=True, failure=2)
async def set_(call: Call) -> None:
    if args := set_options(call, call.shell):
        call.shell.args = args[1:] if args[0] in {"-", "--"} else args
    if not call.args:
        for line in _assignments(call.shell.variables):
            await call.print(line)


async def _line(call: Call) -> tuple[str, bool]:
    """Read the next line. Returns it, and whether it ended with a newline."""
    pieces = []
    while data := await call.stdin.read():
        piece, newline, rest = data.partition(b"\n")
        pieces.append(piece)
        if newline:
            call.stdin.unread(rest)
            break
    return decode(b"".join(pieces).replace(b"\0", b"")), bool(data)


@command("read", builtin=True, failure=2)
async def read(call: Call) -> int:
    options = Options(call, "r", in_order=True)
    if not options.operands:
        raise Failure("arg count")
    line, ended = await _line(call)
    escaped = "r" not in options and "\\" in line
    if escaped:
        while ended and (len(line) - len(line.rstrip("\\"))) % 2:
            more, ended = await _line(call)
            line = line[:-1] + more
        line = re.sub(r"\\(.?)", lambda at: chr(_QUOTED + ord(at[1])) if "" < at[1] < "\x80" else at[1], line)
    ifs = call.shell.variables.get("IFS", " \t\n")
    separator = expand.separator(ifs)
    line = line.strip("".join(each for each in " \t\n" if each in ifs))
    for index, name in enumerate(options.operands, 1):
        gap = separator.search(line)
        if gap and (index < len(options.operands) or gap.end() == len(line)):
            value, line = line[: gap.start()], line[gap.end() :]
        else:
            value, line = line, ""
        if escaped:
            value = value.translate({_QUOTED + code: code for code in range(0x80)})
        call.shell.assign(_checked(call, name), value)
    return int(not ended)
