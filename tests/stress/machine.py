"""A user with a folder and a database of their own. FUELBOX names the binary, and FUELBOX_CACHE a filled cache."""

import contextlib
import json
import os
import resource
import sqlite3
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MB = 1 << 20
PATIENCE_S = 300
Done = subprocess.CompletedProcess[str]


class User:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.cache = Path(os.environ["FUELBOX_CACHE"])

    def _keywords(self, ulimits: dict[str, Any]) -> dict[str, Any]:
        def limit() -> None:
            for name, most in ulimits.items():
                resource.setrlimit(
                    getattr(resource, f"RLIMIT_{name.upper()}"), most if isinstance(most, tuple) else (most, most)
                )

        own = {"FUELBOX_HOME": str(self.home), "FUELBOX_CACHE": str(self.cache)}
        return {"cwd": self.folder, "env": os.environ | own, "preexec_fn": limit, "text": True}

    def start(self, *args: object) -> subprocess.Popen[str]:
        command = [os.environ["FUELBOX"], *map(str, args)]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **self._keywords({}))

    def fuelbox(self, *args: object, stdout: Any = subprocess.PIPE, **ulimits: Any) -> Done:
        command = [os.environ["FUELBOX"], *map(str, args)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.PIPE}
        return subprocess.run(command, timeout=PATIENCE_S, **streams, **self._keywords(ulimits))

    def run(self, code: str, *flags: object, **keywords: Any) -> Done:
        return self.fuelbox("run", "--timeout", 100, *flags, "-c", code, **keywords)

    def requests(self, codes: list[str], **keys: object) -> Path:
        """A file for `batch`, whose ids count from 0."""
        requests = [{"id": n, "code": code, "limits": {"timeout_s": 100}, **keys} for n, code in enumerate(codes)]
        path = self.folder / "requests.jsonl"
        path.write_text("".join(f"{json.dumps(request)}\n" for request in requests))
        return path

    def borrow_cache(self, folder: Path, *endings: str) -> None:
        """Moves to a new cache, which has links to the entries of the old one that end like this."""
        (folder / "v1").mkdir(0o700, parents=True)
        for entry in (self.cache / "v1").iterdir():
            if entry.name.removesuffix(".stamp").endswith((".whl", ".pack", ".cwasm", *endings)):
                (folder / "v1" / entry.name).symlink_to(entry)
        self.cache = folder

    def recorded(self) -> set[str]:
        """The ids in the metrics, once the database is found sound."""
        rows = json.loads(printed(self.fuelbox("history", "--json", "--limit", 10**6)))
        with contextlib.closing(sqlite3.connect(self.home / "metrics.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {row["execution_id"] for row in rows}


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def fill(self, leaving: int = 0) -> None:
        assert self.folder.is_mount()
        self.free()
        room = os.statvfs(self.folder)
        with open(self.folder / "ballast", "wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, room.f_bavail * room.f_frsize - leaving)

    def free(self) -> None:
        (self.folder / "ballast").unlink(missing_ok=True)


def printed(done: Done) -> str:
    assert done.returncode == 0, done
    return done.stdout


def refused(done: Done, *words: str) -> None:
    assert done.returncode == 125 and all(word in done.stderr for word in words), done


def kill_when(process: subprocess.Popen[str], ready: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    try:
        while not ready():
            assert process.poll() is None and time.monotonic() < deadline, "the moment to kill it never came"
            time.sleep(0.001)
    finally:
        process.kill()
        process.wait()


def is_writing(process: subprocess.Popen[str], folder: Path, least: int) -> bool:
    """Whether the process has a file of this size open for writing in the folder, with or without a name."""
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            if link.readlink().parent == folder and link.lstat().st_mode & 0o200 and link.stat().st_size >= least:
                return True
    return False
