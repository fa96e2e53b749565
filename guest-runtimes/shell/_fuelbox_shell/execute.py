"""Runs a syntax tree."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from types import FunctionType

from . import expand, launch, patterns, redirects, syntax, tasks
from .state import Exit, Jump, Return, Shell
from .streams import Pipe, encode
from .syntax import Node, Simple, Text

# When a limit stops the shell, the host finds the line from the frames that have this file name.
FILE = "<shell>"
# POSIX's special builtins. An assignment before one of them stays in effect, and a failed redirect ends the shell.
_SPECIAL = frozenset({":", ".", "eval", "exec", "exit", "export", "return", "set", "shift", "unset"})
_DECLARATION = re.compile(r"\w+=")
_MAX_CALL_DEPTH = 100


async def run(node: Node, shell: Shell) -> int:
    match node:
        case Simple():
            shell.line = node.line
            return _record_status(await _frame_at(node.line)(_simple(node, shell)), shell)
        case syntax.Pipeline(stages):
            return _record_status(await _pipeline(stages, shell), shell)
        case syntax.Subshell(body):
            child = shell.fork()
            return _record_status(await subshell(run(body, child), child), shell)
    shell.status = await _compound(node, shell)
    return shell.status


def _record_status(status: int, shell: Shell) -> int:
    """Record a command's status, and exit if `set -e` calls for it."""
    shell.status = status
    if status and "e" in shell.options and not shell.tests:
        raise Exit(status)
    return status


async def _frame(work: Awaitable[int]) -> int:
    return await work


@cache
def _frame_at(line: int) -> Callable[[Awaitable[int]], Awaitable[int]]:
    """Return a function that awaits its argument in a frame with the file name `FILE` and this line."""
    return FunctionType(_frame.__code__.replace(co_filename=FILE, co_firstlineno=line - 1), {})


async def subshell(work: Awaitable[int], child: Shell) -> int:
    """Await the work of a forked shell, so that neither its `exit` nor its `cd` affects the caller."""
    cwd = child.cwd
    try:
        return await work
    except Exit as end:
        return end.status
    except Jump:
        return 0
    finally:
        tasks.enter(cwd)
        for stream in child.exec_streams:
            stream.close()


async def _test(node: Node, shell: Shell) -> bool:
    shell.tests += 1
    try:
        return await run(node, shell) == 0
    finally:
        shell.tests -= 1


async def _compound(node: Node, shell: Shell) -> int:
    status = 0
    match node:
        case syntax.Sequence(items):
            for item in items:
                status = await run(item, shell)
        case syntax.AndOr(first, rest):
            await _test(first, shell)
            for index, (wants_success, item) in enumerate(rest, 1):
                if wants_success == (shell.status == 0):
                    await (run if index == len(rest) else _test)(item, shell)
            status = shell.status
        case syntax.Not(body):
            status = int(await _test(body, shell))
        case syntax.If(condition, then, otherwise):
            status = await run(then if await _test(condition, shell) else otherwise, shell)
        case syntax.While() | syntax.For():
            status = await _loop(node, shell)
        case syntax.Case(subject, arms):
            text = await expand.string(subject, shell)
            for word, body in ((word, body) for words, body in arms for word in words):
                if patterns.matcher(await expand.pattern(word, shell)).fullmatch(text):
                    return await run(body, shell)
        case syntax.Function(name, body):
            shell.functions[name] = body
        case syntax.Redirected(body, wanted, line):
            shell.line = line
            with redirects.Redirection(shell) as redirection:
                status = await run(body, shell) if await redirection.apply(wanted) else _record_status(2, shell)
    return status


async def _loop(node: syntax.While | syntax.For, shell: Shell) -> int:
    values = (await expand.fields(node.words, shell))[::-1] if isinstance(node, syntax.For) else []
    status = 0
    shell.loops += 1
    try:
        while True:
            try:
                if isinstance(node, syntax.While):
                    if await _test(node.condition, shell) == node.until:
                        return status
                elif values:
                    shell.assign(node.name, values.pop())
                else:
                    return status
                status = await run(node.body, shell)
            except Jump as jump:
                jump.loops -= 1
                status = 0
                if jump.loops:
                    raise
                if not jump.resume:
                    return status
    finally:
        shell.loops -= 1


async def _pipeline(stages: list[Node], shell: Shell) -> int:
    async def stage(node: Node, child: Shell, source: Pipe | None, sink: Pipe | None) -> int:
        child.streams |= {descriptor: pipe for descriptor, pipe in enumerate((source, sink)) if pipe}
        try:
            return await subshell(run(node, child), child)
        finally:
            if source:
                source.has_reader = False
            if sink:
                sink.has_writer = False

    pipes = [None, *(Pipe() for _ in stages[1:]), None]
    children = [shell.fork() for _ in stages]
    started = [tasks.start(stage(node, children[at], *pipes[at : at + 2]), at) for at, node in enumerate(stages)]
    await tasks.wait(lambda: all(task.status is not None for task in started))
    # A stage that used an unsupported feature fails the whole pipeline. Otherwise the output of the later stages would
    # look like a correct answer.
    for task, child in reversed(list(zip(started, children, strict=True))):
        if task.status and (task is started[-1] or child.used_unsupported or "pipefail" in shell.options):
            return task.status
    return 0


async def _arguments(words: list[syntax.Word], shell: Shell) -> list[str]:
    if not words or words[0] not in ([Text("export", False)], [Text("local", False)]):
        return await expand.fields(words, shell)
    args: list[str] = []
    for word in words:
        if isinstance(word[0], Text) and (start := _DECLARATION.match(word[0].text)):
            value = [word[0]._replace(text=word[0].text[start.end() :]), *word[1:]]
            args.append(start[0] + await expand.string(value, shell))
        else:
            args += await expand.fields([word], shell)
    return args


async def _simple(node: Simple, shell: Shell) -> int:
    shell.substituted = 0
    args = await _arguments(node.words, shell)
    lasting = not args or args[0] in _SPECIAL
    errors = shell.stream(2)
    with redirects.Redirection(shell) as redirection:
        if not await redirection.apply(node.redirects):
            if args and lasting:
                raise Exit(2)
            return 2
        if args == ["exec"]:
            redirection.keep()
        before = {name: (shell.variables.get(name), name in shell.exported) for name, _ in node.assignments}
        for name, word in node.assignments:
            shell.assign(name, await expand.string(word, shell))
        if "x" in shell.options:
            shown = [f"{name}={shell.variables[name]}" for name in before] + args
            with suppress(OSError):
                await errors.write(encode(f"+ {' '.join(shown)}\n"))
        if lasting:
            return await launch.command(args, shell) if args else shell.substituted
        shell.exported.update(before)
        try:
            if args[0] in shell.functions:
                return await call(shell.functions[args[0]], args[1:], shell)
            return await launch.command(args, shell)
        finally:
            for name, (value, exported) in before.items():
                shell.assign(name, value)
                if not exported:
                    shell.exported.discard(name)


async def call(body: Node, args: list[str], shell: Shell) -> int:
    """Run the body of a shell function."""
    if len(shell.shadowed) >= _MAX_CALL_DEPTH:
        raise RecursionError
    outer = shell.args, shell.loops
    shell.args, shell.loops = args, 0
    shell.shadowed.append({})
    try:
        return await run(body, shell)
    except Return as end:
        return end.status
    finally:
        shell.args, shell.loops = outer
        for name, value in shell.shadowed.pop().items():
            shell.assign(name, value)
