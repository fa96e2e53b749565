"""What a shell remembers, and the ways in which it stops."""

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
    """Ends a function, if there is one."""


class Jump(Exception):
    """`break` or `continue`, out of this many loops."""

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
        # For each function that is running, what its local variables hid.
        self.hidden: list[dict[str, str | None]] = []
        # The status of the last `$(...)` in the running command.
        self.substituted = 0
        # Whether a command or flag that the shell lacks has been asked for.
        self.refused = False
        # What `exec` has opened.
        self.kept: list[Stream] = []

    def fork(self) -> Self:
        child = copy.copy(self)
        child.variables, child.exported = self.variables.copy(), self.exported.copy()
        child.functions, child.options = self.functions.copy(), self.options.copy()
        child.streams, child.hidden = self.streams.copy(), [{} for _ in self.hidden]
        child.refused, child.kept = False, []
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
        """Open a file, or find the descriptor that it names. Give it to `release` afterwards."""
        if path in DEVICES:
            return self.stream(DEVICES[path])
        return Null() if path == "/dev/null" else File(os.open(path, flags, 0o666))

    def release(self, stream: Stream) -> None:
        if stream not in self.streams.values():
            stream.close()

    def say(self, message: str) -> None:
        with suppress(OSError):
            self.stream(2).put(encode(message + "\n"))

    def complain(self, message: str) -> None:
        self.say(f"{self.name}: {self.line}: {message}")

    def abort(self, message: str) -> NoReturn:
        self.complain(message)
        raise Exit(2)
