"""Checks that the command behaves the same on every system. Each returns what it saw and what it expected."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable

from build import User

Seen = tuple[object, object]
RUN = ["run", "--no-record", "--timeout", "600"]
ALL_BYTES = bytes(range(256)) * 300 + b"\r\n\x1a\n"


def streams_carry_any_bytes(user: User) -> Seen:
    code = (
        "import sys\ndata = sys.stdin.buffer.read()\nsys.stdout.buffer.write(data)\nsys.stderr.buffer.write(data[::-1])"
    )
    done = user.run(*RUN, "-c", code + "\nsys.exit(7)", stdin=ALL_BYTES)
    return (done.returncode, done.stdout == ALL_BYTES, done.stderr == ALL_BYTES[::-1]), (7, True, True)


def a_file_on_stdin_can_seek(user: User) -> Seen:
    (user.folder / "input").write_bytes(b"12345")
    with (user.folder / "input").open("rb") as file:
        process = user.start(*RUN, "-c", "import sys; print(sys.stdin.buffer.seek(0, 2))", stdin=file)
        return process.communicate()[0], b"5\n"


def a_pipe_on_stdin_is_read_as_it_comes(user: User) -> Seen:
    with user.start(*RUN, "-c", "print(input())") as process:
        assert process.stdin and process.stdout
        process.stdin.write(b"first\n")
        process.stdin.flush()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(120)
        ended = process.returncode
        process.stdin.close()
        return (ended, process.stdout.read()), (0, b"first\n")


def names_have_spaces_and_accents(user: User) -> Seen:
    code = "import os, sys\nopen('r\xe9sum\xe9 \u65e5.txt', 'w').write(f\"{sys.argv[1:]} {os.listdir('entr\xe9e')}\")"
    (user.folder / "mon prog\xe9.py").write_text(code, "utf-8")
    (user.folder / "entr\xe9e" / "sous dossier").mkdir(parents=True)
    (user.folder / "entr\xe9e" / "sous dossier" / "a").touch()
    out, given = user.folder / "sortie \xe0", user.build.path(user.folder / "entr\xe9e")
    user.run(*RUN, "mon prog\xe9.py", "--file", given, "--out-dir", user.build.path(out), "--", 'a "b"', "\U0001f600")
    saved = {path.name: path.read_text("utf-8") for path in out.iterdir()}
    return saved, {"r\xe9sum\xe9 \u65e5.txt": "['a \"b\"', '\U0001f600'] ['sous dossier']"}


def out_dir_keeps_files_inside(user: User) -> Seen:
    names = ["..\\up", "C:drive", "good:stream", "NUL", "com1.txt", "dot.", "space ", "good", "GOOD"]
    box = user.folder / "box"
    done = user.run(*RUN, "--out-dir", "box/out", "-c", f"for name in {names}: open(name, 'w').close()")
    saved = sorted(path.relative_to(box).as_posix() for path in box.rglob("*"))
    return (done.returncode, saved), (125, ["out", "out/GOOD"])


def an_interrupt_gives_an_outcome_and_a_record(user: User) -> Seen:
    if sys.platform == "win32":
        # Ctrl-C would reach this process too. Ctrl-Break can be sent to one group, and has the same handler.
        options, interrupt = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}, signal.CTRL_BREAK_EVENT
    else:
        options, interrupt = dict[str, int](), signal.SIGINT
    with user.start("run", "--timeout", "600", "-c", "print('ready')\nwhile True: pass", **options) as process:
        assert process.stdout
        process.stdout.readline()
        process.send_signal(interrupt)
        said = process.communicate()[1]
    recorded = user.run("history").stdout
    return (process.returncode, b"CANCELLED" in said, b"CANCELLED" in recorded), (130, True, True)


def a_console_takes_any_text(user: User) -> Seen:
    """Runs on a pseudo-terminal, which Wine turns into a Windows console. Windows has none, so it skips the check."""
    if sys.platform == "win32":
        return None, None
    import termios

    code = (
        "import os\nfor byte in 'caf\xe9\u20ac'.encode() + b'\\xff!': os.write(1, bytes([byte]))\nprint(ascii(input()))"
    )
    ours, theirs = os.openpty()
    shown = b""
    with user.start(*RUN, "-c", code, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while b"!" not in shown and (more := os.read(ours, 4096)):
                shown += more
            # Wine takes over the terminal at the first read. Until then, the terminal itself would handle Enter.
            while user.build.under_wine and termios.tcgetattr(ours)[3] & termios.ICANON and process.poll() is None:
                time.sleep(0.01)
            os.write(ours, "n\xe9\r".encode())
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    wanted = ["\xe9".encode(), "\u20ac".encode(), b"!", b"'n\\xe9'"]
    return (process.returncode, all(part in shown for part in wanted) or shown), (0, True)


CHECKS: list[Callable[[User], Seen]] = [
    streams_carry_any_bytes,
    a_file_on_stdin_can_seek,
    a_pipe_on_stdin_is_read_as_it_comes,
    names_have_spaces_and_accents,
    out_dir_keeps_files_inside,
    an_interrupt_gives_an_outcome_and_a_record,
    a_console_takes_any_text,
]


def check(user: User) -> list[str]:
    results = {one.__name__: one(user) for one in CHECKS}
    return [f"{name}: wanted {wanted!r}, got {got!r}" for name, (got, wanted) in results.items() if got != wanted]
