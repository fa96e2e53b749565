"""The magics and the shell commands of a cell, which `syntax` has turned into calls to these methods."""

import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any

from .. import hostcall, protocol
from . import display
from .timing import Timer, time_repeatedly

# These set up a notebook's front end or its kernel, which here need nothing.
_IGNORED = frozenset({"matplotlib", "config", "load_ext", "reload_ext", "autoreload", "aimport", "xmode", "colors"})
_COMMANDS = frozenset({"cat", "cp", "ls", "mkdir", "mv", "pip", "rm", "rmdir"})
_KNOWN = (
    "%time, %timeit, %matplotlib, %pip, %env, %cd, %pwd, %run, %who, %ls, !command, %%time, %%timeit, %%bash, "
    "%%writefile, %%capture, %%html and %%markdown"
)
# `{expression}`, `$name`, and the doubled characters that stand for themselves.
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\$\$|(?<!\$)\{([^{}]+)\}|\$([A-Za-z_]\w*)")


class UsageError(Exception):
    """A magic is unknown, or was used wrongly."""

    __module__ = "builtins"


class Lines(list[str]):
    """The output of `lines = !command`, with the attributes of IPython's list."""

    s = property(lambda self: " ".join(self))
    n = property(lambda self: "\n".join(self))


class Magics:
    start_timer = Timer

    def __init__(self, job: dict[str, Any], load_shell: Callable[[], Any], at_end: ExitStack) -> None:
        self._shell_job = {
            key: job[key] for key in ("notebook_shell", "rules", "folders", "functions", "tools") if key in job
        }
        self._load_shell, self._at_end = load_shell, at_end

    def system(self, command: str) -> None:
        self._run(_expand(command, caller := sys._getframe(1)), caller)

    def output_of(self, command: str) -> Lines:
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
            self._run(_expand(command, caller := sys._getframe(1)), caller)
        return Lines(output.getvalue().splitlines())

    def _run(self, command: str, caller: FrameType) -> int:
        if "notebook_shell" not in self._shell_job:
            hostcall.ask(
                protocol.VIOLATION, ["the policy does not allow the runtime `shell`, which this line needs", None]
            )
        status: int = self._load_shell().cell.run(command, self._shell_job, caller.f_lineno)
        caller.f_globals["_exit_code"] = status
        return status

    def line(self, name: str, text: str) -> object:
        caller = sys._getframe(1)
        match name:
            case _ if name in _IGNORED:
                pass
            case _ if name in _COMMANDS:
                self._run(f"{name} {_expand(text, caller)}", caller)
            case "timeit":
                time_repeatedly(text, "", {**caller.f_globals, **caller.f_locals})
            case "pwd":
                return os.getcwd()
            case "cd":
                os.chdir(_expand(text, caller).strip("'\"") or "/workspace")
                print(os.getcwd())
            case "env":
                return _environment(_expand(text, caller))
            case "run":
                _run_file(_expand(text, caller), caller.f_globals)
            case "who" | "whos":
                _list_variables(caller.f_globals)
            case _:
                raise UsageError(f"there is no magic %{name} here. There are {_KNOWN}")
        return None

    def cell(self, name: str, text: str, body: str) -> None:
        caller = sys._getframe(1)
        match name:
            case "time":
                self._at_end.enter_context(Timer())
            case "capture":
                self._capture(text, caller.f_globals)
            case "timeit":
                time_repeatedly(text, body, caller.f_globals)
            case "bash" | "sh":
                if status := self._run(body, caller):
                    raise RuntimeError(f"the commands exited with code {status}")
            case "writefile" | "file":
                _write_file(_expand(text, caller), body)
            case "html" | "markdown":
                display.display({f"text/{name}": body}, raw=True)
            case _:
                raise UsageError(f"there is no magic %%{name} here. There are {_KNOWN}")

    def _capture(self, text: str, names: dict[str, Any]) -> None:
        stdout, stderr = io.StringIO(), io.StringIO()

        def bind_output() -> None:
            output = SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())
            names.update(dict.fromkeys(filter(str.isidentifier, text.split()), output))

        self._at_end.callback(bind_output)
        self._at_end.enter_context(redirect_stdout(stdout))
        self._at_end.enter_context(redirect_stderr(stderr))


def _expand(text: str, caller: FrameType) -> str:
    """Put Python's values into a command. If one of them cannot be had, the braces are the shell's, as in IPython."""
    variables = {**caller.f_globals, **caller.f_locals}

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return str(eval(match[1], variables))
        if match[2]:
            is_quoted = text.count("'", 0, match.start()) % 2
            return str(variables[match[2]]) if match[2] in variables and not is_quoted else match[0]
        return match[0][0]

    try:
        return _PLACEHOLDER.sub(value, text)
    except Exception:
        return text


def _environment(text: str) -> object:
    name, *value = re.split(r"\s*=\s*|\s+", text, maxsplit=1)
    if not name:
        return dict(os.environ)
    if not value:
        return os.environ[name]
    os.environ[name] = value[0]
    print(f"env: {name}={value[0]}")
    return None


def _run_file(text: str, names: dict[str, Any]) -> None:
    """Run a script, and keep the variables that it leaves."""
    import shlex

    arguments = [word for word in shlex.split(text) if word != "-i"]
    if not arguments:
        raise UsageError("%run needs the name of a Python file")
    path = os.path.abspath(arguments[0])
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    before, sys.argv = sys.argv, arguments
    try:
        exec(code, names)
    finally:
        sys.argv = before


def _list_variables(names: dict[str, Any]) -> None:
    for name, value in sorted(names.items()):
        if not name.startswith("_") and not isinstance(value, ModuleType) and value is not display.display:
            print(name, type(value).__name__, sep="\t")


def _write_file(text: str, body: str) -> None:
    import shlex

    words = shlex.split(text)
    paths = [word for word in words if word not in ("-a", "--append")]
    if len(paths) != 1:
        raise UsageError("%%writefile needs the name of one file")
    appends = len(words) > 1
    print("Appending to" if appends else "Overwriting" if os.path.exists(paths[0]) else "Writing", paths[0])
    with open(paths[0], "a" if appends else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")
