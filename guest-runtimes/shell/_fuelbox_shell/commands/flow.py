"""Builtins for control flow, for the working directory, and for running other commands."""

import os

from .. import launch
from ..call import COMMANDS, Call, Failure, command
from ..options import Options
from ..state import Exit, Jump, Return


def number(call: Call, default: int, least: int = 0) -> int:
    """Parse the numeric argument of a builtin such as `exit`."""
    if not call.args:
        return default
    text = call.args[0]
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) >= least):
        call.shell.abort(f"{call.name}: Illegal number: {text}")
    return int(text)


@command("true", ":", builtin=True)
async def true(call: Call) -> int:
    return 0


@command("false", builtin=True)
async def false(call: Call) -> int:
    return 1


@command("exit", "return", builtin=True)
async def leave(call: Call) -> None:
    status = number(call, call.shell.status) & 0xFF
    raise Exit(status) if call.name == "exit" else Return(status)


@command("break", "continue", builtin=True)
async def jump(call: Call) -> None:
    if loops := min(number(call, 1, least=1), call.shell.loops):
        raise Jump(loops, resume=call.name == "continue")


@command("eval", builtin=True)
async def evaluate(call: Call) -> int:
    return await launch.source(" ".join(call.args), call.shell)


@command(".", "source", builtin=True, failure=2)
async def source(call: Call) -> int:
    if len(call.args) != 1:
        raise Failure("give one file")
    try:
        text = await launch.read_script(call.args[0], call.shell)
    except OSError:
        call.shell.abort(f"{call.name}: cannot open {call.args[0]}: No such file")
    try:
        return await launch.source(text, call.shell)
    except Return as end:
        return end.status


@command("exec", builtin=True, failure=2)
async def replace(call: Call) -> None:
    if args := Options(call, "", in_order=True).operands:
        raise Exit(await launch.program(args, call.shell))


@command("cd", builtin=True, failure=2)
async def cd(call: Call) -> None:
    options, shell = Options(call, "L P", in_order=True), call.shell
    given = options.operands[0] if options.operands else shell.variables.get("HOME", "")
    target = shell.variables.get("OLDPWD", shell.cwd) if given == "-" else given
    path = os.path.join(shell.cwd, target)
    path = "/" + (os.path.realpath(path) if options.last_of("L", "P") == "P" else os.path.normpath(path)).lstrip("/")
    try:
        os.chdir(path)
    except OSError:
        raise Failure(f"can't cd to {target}") from None
    shell.variables.update(OLDPWD=shell.cwd, PWD=path)
    shell.exported.update(("OLDPWD", "PWD"))
    shell.cwd = path
    if given == "-":
        await call.print(path)


@command("pwd", builtin=True, failure=2)
async def pwd(call: Call) -> None:
    physical = Options(call, "L P").last_of("L", "P") == "P"
    await call.print(os.path.realpath(call.shell.cwd) if physical else call.shell.cwd)


@command("command", builtin=True, failure=2)
async def without_functions(call: Call) -> int:
    options = Options(call, "v", in_order=True)
    if not options.operands:
        return 0
    if "v" not in options:
        return await launch.command(options.operands, call.shell)
    name = options.operands[0]
    if name not in COMMANDS and name not in call.shell.functions:
        return 127
    await call.print(name if name in call.shell.functions or COMMANDS[name].builtin else f"/usr/bin/{name}")
    return 0


@command("help", builtin=True)
async def show_help(call: Call) -> None:
    if Options(call, "").operands:
        call.refuse("help on one command", "give it --help, and it lists its options")
    await call.print(" ".join(sorted(COMMANDS)))
