"""A shell's state, and the exceptions that implement its control flow."""

import copy
import os
from contextlib import suppress
from typing import NoReturn, Self

from .streams import DEVICES, File, Null, Stream, encode
from .syntax import Node

WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_CLOSED = Stream()


class Exit(Exception):
    """Ends the innermost subshell, or the shell."""

    def __init__(self, status: int) -> None:
        self.status = status


class Return(Exit):
    """Ends the running function. Outside a function, it acts like `Exit`."""


class Jump(Exception):
    """`break`, or `continue` if `resume` is set, out of this many loops."""

    def __init__(self, loops: int, resume: bool) -> None:
        self.loops, self.resume = loops, resume


class Shell:
    def __init__(self, environment: dict[str, str], args: list[str], streams: dict[int, Stream]) -> None:
        self.cwd = os.getcwd()
        self.variables = environment | {"PWD": self.cwd, "IFS": " \t\n"}
        self.exported = {*environment, "PWD"}
        self.functions: dict[str, Node] = {}
        self.name, self.args = "sh", args
        self.streams = streams
        # The letters that `set` has turned on, and `pipefail`.
        self.options: set[str] = set()
        self.status = 0
        self.line = 1
        # How many loops, and how many tests that suspend `set -e`, are around the running command.
        self.loops = self.tests = 0
        # For each running function, the previous values of the variables that it has made local.
        self.shadowed: list[dict[str, str | None]] = []
        # The status of the last `$(...)` in the running command.
        self.substituted = 0
        # Whether an unsupported command, flag or piece of syntax has been used.
        self.used_unsupported = False
        # The streams that `exec` has opened. They are closed when the shell ends.
        self.exec_streams: list[Stream] = []

    def fork(self) -> Self:
        child = copy.copy(self)
        child.variables, child.exported = self.variables.copy(), self.exported.copy()
        child.functions, child.options = self.functions.copy(), self.options.copy()
        child.streams, child.shadowed = self.streams.copy(), [{} for _ in self.shadowed]
        child.used_unsupported, child.exec_streams = False, []
        return child

    def environment(self) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if name in self.exported}

    def assign(self, name: str, value: str | None) -> None:
        if value is None:
            self.variables.pop(name, None)
            return
        self.variables[name] = value
        if "a" in self.options:
            self.exported.add(name)

    def stream(self, descriptor: int) -> Stream:
        return self.streams.get(descriptor, _CLOSED)

    def open(self, path: str, flags: int = os.O_RDONLY) -> Stream:
        """Open a file, or return the stream that a name such as `/dev/stdin` means. Pass it to `release` afterwards."""
        if path in DEVICES:
            return self.stream(DEVICES[path])
        return Null() if path == "/dev/null" else File(os.open(path, flags, 0o666))

    def release(self, stream: Stream) -> None:
        if stream not in self.streams.values():
            stream.close()

    def print_stderr(self, message: str) -> None:
        with suppress(OSError):
            self.stream(2).put(encode(message + "\n"))

    def print_error(self, message: str) -> None:
        self.print_stderr(f"{self.name}: {self.line}: {message}")

    def abort(self, message: str) -> NoReturn:
        self.print_error(message)
        raise Exit(2)
