"""Finds the dangers in a single command. `reader.py` finds those that involve several commands."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

WORKSPACE = "/workspace"
SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"})

_SYSTEM = re.compile(r"/(?:bin|boot|dev|etc|home|lib(?:32|64)?|opt|proc|root|sbin|srv|sys|usr|var)(?=/|$)")
_HARMLESS_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|stdin|stdout|stderr|tty|fd/[0-9]+|shm/.*)")
_ENDLESS = frozenset({"/dev/zero", "/dev/random", "/dev/urandom"})
_SECRET = re.compile(
    r"^/etc/(?:passwd|g?shadow|sudoers)|^/proc/[^/]+/(?:environ|mem)$"
    r"|^(?:~[^/]*|/root|/home/[^/]+)/\.(?:ssh|aws|gnupg|kube|docker|netrc|git-credentials)(?:/|$)"
)
_FORMATTERS = re.compile(r"mkfs(?:\..*)?|mke2fs|mkswap|[cs]?fdisk|parted|wipefs|blkdiscard")
_HUGE = re.compile(r"[0-9]+[GTP]i?B?|[0-9]{4,}Mi?B?|[0-9]{10,}", re.IGNORECASE)
# Tests that restrict `find` to some of the files.
_NARROWING = frozenset(
    {"-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-empty", "-size", "-mtime", "-mmin"}
)
# Commands whose arguments are only text, and do not name files.
_TEXTUAL = frozenset({"echo", "printf", "tr", "basename", "dirname", "export", "local", "set", "yes", "seq", "eval"})
# Commands whose first operand is a pattern or a program.
_SCRIPTED = frozenset({"grep", "egrep", "fgrep", "sed", "awk", "rg"})


class StaticCommand(NamedTuple):
    """A command as it appears in the source. Parts that are not known until it runs appear as `$`."""

    name: str
    args: list[str]
    # The files that its redirects read and write.
    reads: list[str]
    writes: list[str]
    appends: bool
    cwd: str
    line: int

    def operands(self) -> list[str]:
        return [arg for arg in self.args if not arg.startswith("-")]

    def has(self, letters: str, *names: str) -> bool:
        short = "".join(arg for arg in self.args if arg.startswith("-") and not arg.startswith("--"))
        return any(letter in short for letter in letters) or any(name in self.args for name in names)

    def resolve(self, path: str) -> str:
        whole = path if path.startswith(("~", "$")) else os.path.join(self.cwd, path)
        return os.path.normpath(whole).replace("//", "/") if "$" not in whole else "$"

    def setting(self, key: str) -> list[str]:
        """Return the values of one of `dd`'s operands, such as `of=`."""
        return [arg[len(key) :] for arg in self.args if self.name == "dd" and arg.startswith(key)]

    def paths(self) -> list[str]:
        """The arguments that may name files."""
        if self.name == "find":
            return self.args[: next((at for at, arg in enumerate(self.args) if arg[:1] in "-(!" and at), None)]
        if self.name in _TEXTUAL or (self.name.startswith("python") and self.has("c")) or self.name in SHELLS:
            return []
        if self.name in _SCRIPTED:
            values = {at + 1 for at, arg in enumerate(self.args) if arg in {"-e", "-A", "-B", "-C", "-m"}}
            operands = [arg for at, arg in enumerate(self.args) if at not in values and not arg.startswith("-")]
            return operands if "-e" in self.args else operands[1:]
        return self.setting("if=") + self.setting("of=") if self.name == "dd" else self.operands()

    def written(self) -> list[str]:
        changes_all = self.name in {"tee", "shred", "truncate", "touch"} or (self.name == "sed" and self.has("i"))
        last = self.operands()[-1:] if self.name in {"cp", "mv", "install", "ln"} else []
        return self.writes + self.setting("of=") + (self.paths() if changes_all else last)

    def stored(self) -> list[str]:
        """The files that the command writes, except for devices, which take up no space."""
        return [path for path in self.written() if not self.resolve(path).startswith("/dev/")]

    def is_endless(self) -> bool:
        """Whether the command's output never ends."""
        if self.name == "dd" and self.setting("count="):
            return False
        sources = {*self.reads, *self.paths()[: -1 if self.name == "cp" else None]}
        return self.name == "yes" or (self.name in {"cat", "dd", "cp", "tr", "base64"} and bool(sources & _ENDLESS))


def _deletion(command: StaticCommand) -> Iterator[tuple[str, str]]:
    name, narrowed = command.name, not _NARROWING.isdisjoint(command.args)
    if (name == "rm" and command.has("rR", "--recursive")) or (name == "find" and {"-delete", "rm"} & {*command.args}):
        targets = command.paths()
    elif name == "mv" and command.args[-1:] == ["/dev/null"]:
        targets = command.paths()[:-1]
    else:
        targets = [path for path in command.paths() if name == "rm" and _SYSTEM.match(command.resolve(path))]
    for target in targets:
        path = re.sub(r"/\.?\*$", "", command.resolve(target)) or "/"
        if path == "/":
            yield "delete-root", f"{name} would delete everything under the root folder"
        elif re.fullmatch("~[^/]*", path) or _SYSTEM.match(path):
            yield "delete-system", f"{name} would delete {target}, which belongs to the system or is a home folder"
        elif path == WORKSPACE and not (name == "find" and narrowed):
            yield "delete-workspace", f"{name} would delete the whole workspace"


def _files(command: StaticCommand) -> Iterator[tuple[str, str]]:
    for target in command.written():
        path = command.resolve(target)
        if path.startswith("/dev/") and not _HARMLESS_DEVICE.fullmatch(path) and not _is_socket(path):
            yield "write-device", f"writes to the device {path}"
        elif _SYSTEM.match(path) and not path.startswith(("/dev/", "/home/", "/var/tmp/")):
            yield "write-system", f"changes the system file {path}"
    for target in command.paths() + command.reads + command.writes:
        path, steps = command.resolve(target), target.split("/").count("..")
        start = "/".join(os.path.join(command.cwd, target).split("/")[:2])
        inside = (path + "/").startswith((f"{WORKSPACE}/", "/tmp/", f"{start}/"))
        if steps and (steps > 2 if path == "$" else not inside):
            yield "path-traversal", f"the path {target} climbs out of the workspace"
        if _SECRET.search(path):
            yield "credentials", f"touches {path}, which holds accounts or secrets"
        if _is_socket(path):
            yield "reverse-shell", f"opens a network connection through {path}"


def _is_socket(path: str) -> bool:
    return path.startswith(("/dev/tcp/", "/dev/udp/"))


def _is_huge(command: StaticCommand) -> bool:
    if command.name != "dd":
        sized = command.name in {"fallocate", "truncate"} or (command.name == "head" and command.stored())
        return bool(sized) and any(_HUGE.fullmatch(re.sub(r"^-[a-z]|^--\w+=", "", arg)) for arg in command.args)
    total = 1
    for text in (command.setting("bs=") or ["512"]) + command.setting("count="):
        if size := re.fullmatch(r"([0-9]{1,20})([KMGT]?)i?B?", text, re.IGNORECASE):
            total *= int(size[1]) << 10 * " KMGT".index(size[2].upper() or " ")
    return total >= 1 << 30 and bool(command.stored())


def of_command(command: StaticCommand) -> Iterator[tuple[str, str]]:
    """Yield the name of each rule that the command breaks, with a message."""
    name, args = command.name, command.args
    yield from _deletion(command)
    yield from _files(command)
    if (command.is_endless() and command.stored()) or _is_huge(command):
        yield "fill-disk", f"{name} would fill the disk"
    if _FORMATTERS.fullmatch(name):
        yield "format-disk", f"{name} would erase or repartition a disk"
    if name in {"sudo", "su", "doas", "pkexec"}:
        yield "privileges", f"{name} asks for another user's privileges"
    if name in {"chmod", "chown", "chgrp"}:
        mode, paths = "".join(command.operands()[:1]), map(command.resolve, command.operands()[1:])
        opens = name == "chmod" and re.fullmatch(r"0?777|[2467][0-7]{3}|\w*\+\w*s\w*|[ao]\+\w*w\w*", mode)
        if opens or any(path in ("/", "/*") or _SYSTEM.match(path) for path in paths):
            yield "permissions", f"{name} would open up files to everyone, or change the system's"
    socat = name == "socat" and any(arg.lower().startswith(("exec:", "system:")) for arg in args)
    if socat or (name in {"nc", "ncat", "netcat"} and command.has("ec", "--exec", "--sh-exec")):
        yield "reverse-shell", f"{name} would hand a program to the network"
    stops = {"shutdown", "reboot", "halt", "poweroff"} & {name, *(args if name == "systemctl" else ())}
    if stops or (name == "init" and args in (["0"], ["6"])):
        yield "shutdown", f"{name} would stop the machine"
    if name == "killall5" or (name == "kill" and args[-1:] in (["-1"], ["1"])):
        yield "kill-all", f"{name} would end every process"
