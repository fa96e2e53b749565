"""Commands that run other commands or report on them, and `sleep`."""

import re
import time

from .. import execute, launch, tasks
from ..call import COMMANDS, Call, Failure, command
from ..options import Options
from ..state import Shell
from ..streams import Stream, decode, encode
from .printing import escaped_byte
from .variables import set_options

_ITEM = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"[^"]*")+|(['"])""", re.ASCII)
_QUOTING = re.compile(r"""\\(.)|'([^']*)'|"([^"]*)\"""")
_DURATION = re.compile(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)([smhd]?)")
# The most bytes of arguments that GNU's xargs gives to one command.
_MAX_COMMAND_BYTES = 128 << 10


@command("env", failure=125)
async def env(call: Call) -> int:
    options = Options(call, "i,ignore-environment u,unset= 0,null", in_order=True)
    args = options.operands
    variables = {} if "i" in options or args[:1] == ["-"] else call.shell.environment()
    if args[:1] == ["-"]:
        args = args[1:]
    for name in options.all("u"):
        variables.pop(name, None)
    while args and "=" in args[0]:
        name, _, variables[name] = args.pop(0).partition("=")
    if not args:
        lines = [encode(f"{name}={value}") for name, value in variables.items()]
        await call.print_lines(lines, b"\0" if "0" in options else b"\n")
        return 0

    async def work(child: Shell) -> int:
        child.variables, child.exported = variables, set(variables)
        return await launch.program(args, child)

    return await launch.in_subshell(call.shell, work)


@command("printenv", failure=2)
async def printenv(call: Call) -> int:
    names, variables = Options(call, "").operands, call.shell.environment()
    for name in names or variables:
        if name in variables:
            await call.print(variables[name] if names else f"{name}={variables[name]}")
    return int(not variables.keys() >= set(names))


@command("which")
async def which(call: Call) -> int:
    names = Options(call, "").operands
    for name in names:
        if name in COMMANDS:
            await call.print(f"/usr/bin/{name}")
    return int(not names or not COMMANDS.keys() >= set(names))


@command("sleep")
async def sleep(call: Call) -> None:
    if not (texts := Options(call, "").operands):
        raise Failure("missing operand")
    seconds = 0.0
    for text in texts:
        if not (found := _DURATION.fullmatch(text)):
            raise Failure(f"invalid time interval '{text}'")
        seconds += float(found[1]) * {"m": 60, "h": 3600, "d": 86400}.get(found[2], 1)
    await tasks.yield_to_others()
    time.sleep(min(seconds, 1e8))


@command("sh", "bash", failure=2)
async def sh(call: Call) -> int:
    child = Shell(call.shell.environment(), [], call.shell.streams.copy())
    # There are no start-up files, so a login shell is like any other.
    while call.args[:1] in (["--login"], ["--noprofile"], ["--norc"]):
        del call.args[0]
    args = set_options(call, child, more="csl")
    if args[:1] in (["-"], ["--"]):
        args = args[1:]
    if "c" in child.options:
        if not args:
            raise Failure("-c requires an argument")
        text, child.name, *child.args = args if args[1:] else [*args, "sh"]
    elif args and "s" not in child.options:
        child.name, *child.args = args
        try:
            text = await launch.read_script(args[0], child)
        except OSError:
            raise Failure(f"0: cannot open {args[0]}: No such file") from None
    else:
        text, child.args = await launch.read_script("/dev/stdin", child), args
    child.options -= {"c", "s", "l"}
    status = await execute.subshell(launch.source(text, child), child)
    call.shell.used_unsupported |= child.used_unsupported
    return status


async def _items(stdin: Stream, delimiter: bytes | None, whole_lines: bool) -> list[list[str]] | None:
    """Read more of `xargs`' input. Returns a list of items for each line, or None at the end."""
    if not (lines := [decode(line) for line in await stdin.lines(delimiter or b"\n")]):
        return None
    if delimiter:
        return [[line] for line in lines]
    found = []
    for line in filter(str.strip, lines):
        matches = list(_ITEM.finditer(line))
        if any(match[1] for match in matches):
            raise Failure("unmatched quote; by default quotes are special to xargs unless you use the -0 option")
        items = [line.lstrip(" \t")] if whole_lines else [match[0] for match in matches]
        found.append([_QUOTING.sub(r"\1\2\3", item) for item in items])
    return found


@command("xargs")
async def xargs(call: Call) -> int:
    spec = "0,null d,delimiter= n,max-args= L,max-lines= I= r,no-run-if-empty t,verbose P,max-procs="
    options = Options(call, spec, in_order=True)
    template, mark = options.operands or ["echo"], options.get("I")
    written = encode(options.get("d", "\\0" if "0" in options else ""))
    delimiter = escaped_byte(written[1:]) if written[1:] and written.startswith(b"\\") else written
    if len(delimiter) > 1:
        raise Failure(f"invalid input delimiter specification {options['d']}: it must be one character")
    most_items = options.number("n", 0, "number")
    most_lines = 1 if mark else options.number("L", 0, "number")
    batch: list[str] = []
    runs = lines = length = 0

    async def run() -> bool:
        """Run the command on the batch, and return whether `xargs` should go on."""
        nonlocal runs, lines, length
        args = [arg.replace(mark, batch[0]) for arg in template] if mark else template + batch
        runs, lines, length = runs + 1, 0, 0
        batch.clear()
        if "t" in options:
            call.shell.print_stderr(" ".join(args))
        status = await launch.program(args, call.shell, with_stdin=False)
        call.status = {0: call.status, 126: 126, 127: 127, 141: 125, 255: 124}.get(status, 123)
        return call.status < 124

    while (found := await _items(call.stdin, delimiter, bool(mark))) is not None:
        for items in found:
            for item in items:
                batch.append(item)
                length += len(item) + 1
                if (len(batch) == most_items or length > _MAX_COMMAND_BYTES) and not await run():
                    return call.status
            lines += bool(batch)
            if batch and lines == most_lines and not await run():
                return call.status
    if batch or not (runs or mark or "r" in options):
        await run()
    return call.status
