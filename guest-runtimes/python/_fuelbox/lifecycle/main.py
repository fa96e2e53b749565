"""The runner's entry point. It runs one job, such as a script or a turn, which `guests/python/job.rs` writes."""

import ast
import sys
from types import CodeType
from typing import Any

from .. import hostcall, notebook, protocol, tools
from ..compat import plots
from . import (
    errors,
    finish,
    functions,
    image,
    persistent_loop,
    pinned,
    plugin,
    process,
    randomness,
    rules,
    shell_loader,
    sources,
    stale_state,
    values,
)

_CO_COROUTINE = 0x80
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
# Source that has none of these characters is probably a single expression.
_STATEMENT_MARKS = frozenset("\n;=:")
_compile, _eval = compile, eval

# A session's globals. The list is empty until the first turn.
_session: list[dict[str, Any]] = []


def boot() -> None:
    """Finish starting the interpreter. `boot.py` calls this once it has imported the runner."""
    image.boot()
    _announce_ready()


def enter() -> None:
    """The entry function, which the host calls for every job."""
    job = hostcall.parse(hostcall.send(protocol.JOB))
    # Each test costs every run fuel, so the rare jobs are told apart from each other in `_build`.
    if "source" not in job:
        if "call" not in job:
            _build(job)
            return
        exit_code = plugin.call(job)
    elif "shell" in job:
        exit_code = shell_loader.load().main.run(job)
    elif "safety" in job:
        exit_code = _report_safety(job)
    else:
        exit_code = _run(job)
    hostcall.send(protocol.DONE, b"%d" % exit_code)


def _build(job: dict[str, Any]) -> None:
    """Do a job that fills the host's cache: warm an image, or compile a package or the shell."""
    if "warm" in job:
        image.warm(job["warm"], job.get("arguments"))
    elif "bytecode" in job:
        pinned.compile_for_host(job["bytecode"])
    else:
        shell_loader.compile_for_host(job["compile"])
    _announce_ready()


def _announce_ready() -> None:
    """Tell the host that the work has succeeded, and give it the address of the entry function."""
    hostcall.ask(protocol.READY, id(enter))


def _report_safety(job: dict[str, Any]) -> int:
    """Send the safety report on a program, without running the program."""
    shell = shell_loader.load()
    # The report allows imports of the program's own modules, and finds them as a script would.
    _prepare(job, script=True)
    try:
        hostcall.ask(protocol.RESULT, shell.safety.report(job["safety"]))
    except Exception as error:
        return errors.report(error, job["file"])
    return 0


def _run(job: dict[str, Any]) -> int:
    file, script = job["file"], "turn" not in job
    names = _prepare(job, script)
    wanted = job.get("result")
    exit_code, last = 0, None
    try:
        if "notebook" in job:
            last = _execute_cell(job, names)
        else:
            last = _execute(job, names, _compile_job(job, names))
            if "echo" in job:
                sys.displayhook(last)
    except BaseException as error:
        exit_code = errors.report(error, file)

    finish.join_threads(script)
    if "tools" in job:
        tools.take_all_replies()
    try:
        if wanted is not None:
            values.send_result(last if wanted == "_" else values.first_set(wanted, names))
        plots.capture_open_figures()
    except BaseException as error:
        exit_code = exit_code or errors.report(error, file)
    del names, last
    if script:
        finish.script()
    else:
        finish.turn()
        sources.forget_unless_kept(file)
    if "plugin" in job:
        plugin.finish_loading()
    return exit_code


def _prepare(job: dict[str, Any], script: bool) -> dict[str, Any]:
    """Set up the interpreter for a script or a turn, and return the program's globals."""
    file = job["file"]
    if script:
        names = process.new_main(file)
        if "stdin" in job:
            process.open_stdin()
    else:
        if not _session:
            _session.append(process.new_main(None))
        names = plugin.new_module(file) if "plugin" in job else _session[0]
        process.open_stdin()
        process.reopen_closed_streams()
        functions.revoke(names)
        tools.revoke(names)
    process.set_arguments(file if script else "", job.get("args", ()), job.get("env"))
    sources.remember(file, job["source"])
    if "folders" in job:
        process.set_folders(job["folders"])
    if "large_workspace" in job:
        process.search_workspace()
    if job.get("turn", 1) == 1:
        stale_state.refresh()
    if "keep_random" not in job:
        randomness.reseed()
    if "functions" in job:
        functions.grant(job["functions"], names)
    if "tools" in job:
        tools.grant(job["tools"], names)
    if "rules" in job or not script:
        rules.apply(job.get("rules"), names)
    return names


def _execute_cell(job: dict[str, Any], names: dict[str, Any]) -> object:
    """Run a notebook's cell, show the value of its last expression, and return that as the cell's result."""
    with notebook.Cell(job, names, shell_loader.load) as cell:
        value = _execute(job, names, _compile_tree(cell.parse(), job, names, wants_last=True))
    return cell.show_last(value)


def _execute(job: dict[str, Any], names: dict[str, Any], codes: list[CodeType]) -> object:
    """Run the program's code objects, and return the value of the last."""
    if "turn" in job:
        sources.keep_while_alive(job["file"], codes)
    if "globals" in job:
        names.update(values.decode_globals(job.pop("globals")))

    if (codes[0].co_flags | codes[-1].co_flags) & _CO_COROUTINE:
        return _await(codes, names, keep_loop="turn" in job)
    for code in codes:
        value = _eval(code, names)
    return value


def _compile_job(job: dict[str, Any], names: dict[str, Any]) -> list[CodeType]:
    """Compile the program. If the value of its last expression is wanted, that gets a code object of its own."""
    source, file = job["source"], job["file"]
    wants_last = job.get("result") == "_" or "echo" in job
    if wants_last and "rules" not in job and _STATEMENT_MARKS.isdisjoint(source) and not source.startswith("import "):
        # A lone expression needs no syntax tree, which would cost as much as the rest of a short run.
        try:
            return [_compile(source, file, "eval", _FLAGS, dont_inherit=True)]
        except SyntaxError:
            pass
    if wants_last or "rules" in job:
        tree = _compile(source, file, "exec", _FLAGS | ast.PyCF_ONLY_AST, dont_inherit=True)
        return _compile_tree(tree, job, names, wants_last)
    return [_compile(source, file, "exec", _FLAGS, dont_inherit=True)]


def _compile_tree(tree: ast.Module, job: dict[str, Any], names: dict[str, Any], wants_last: bool) -> list[CodeType]:
    file, last = job["file"], None
    if "rules" in job:
        rules.check(tree, {*names, *job.get("globals", ())})
    if wants_last and tree.body and isinstance(statement := tree.body[-1], ast.Expr):
        last = ast.Expression(statement.value)
        tree.body.pop()
    code = _compile(tree, file, "exec", _FLAGS, dont_inherit=True)
    return [code, _compile(last, file, "eval", _FLAGS, dont_inherit=True)] if last else [code]


def _await(codes: list[CodeType], names: dict[str, Any], keep_loop: bool) -> object:
    """Run code that has `await` at its top level. A session keeps one loop, so its tasks last from turn to turn."""

    async def each() -> object:
        for code in codes:
            value = _eval(code, names)
            if code.co_flags & _CO_COROUTINE:
                value = await value
        return value

    if keep_loop:
        return persistent_loop.run(each())
    import asyncio

    return asyncio.run(each())
