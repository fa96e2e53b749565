"""Runs a program in a fork of this interpreter, so that the libraries are imported only once."""

import contextlib
import os
import signal
import sys
import tempfile
from pathlib import Path

SECONDS = 20


def run(program: str) -> str | None:
    """What the program prints, or None if it does not finish."""
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as output:
        child = os.fork()
        if child == 0:
            try:
                os.chdir(folder)
                signal.setitimer(signal.ITIMER_PROF, SECONDS)
                sys.addaudithook(_refuse_network)
                os.dup2(output.fileno(), 1)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                with open(1, "w", buffering=1, encoding="utf-8") as stdout, contextlib.redirect_stdout(stdout):
                    exec(program, {})
                os._exit(0)
            finally:
                os._exit(1)
        _, status = os.waitpid(child, 0)
        return Path(output.name).read_text("utf-8", "replace") if status == 0 else None


def _refuse_network(event: str, _: object) -> None:
    if event in {"socket.connect", "socket.getaddrinfo"}:
        raise OSError("examples get no network")
