"""The folder, home and port in which one page's examples run."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from pages import ROOT

PATIENCE_S = 600
# An example starts a server and calls it on the next line, so curl has to wait for it.
CURLRC = "silent\nfail-with-body\nretry-connrefused\nretry = 30\nretry-delay = 1\nnoproxy = *\n"


class Desk:
    def __init__(self, scratch: Path, page: Path) -> None:
        self.folder, self.home = scratch / "work", scratch / "home"
        self.variables: dict[str, object] = {"__name__": "__main__"}
        self._shells: list[subprocess.Popen[bytes]] = []

        shutil.copytree(ROOT / "examples", self.folder / "examples")
        if (files := Path(__file__).parent / "files" / page.stem).exists():
            shutil.copytree(files, self.folder, dirs_exist_ok=True)
        (scratch / ".curlrc").write_text(CURLRC)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self._port = unused.getsockname()[1]
        path = f"{Path(os.environ['FUELBOX']).parent}{os.pathsep}{os.environ['PATH']}"
        self._environment = {**os.environ, "FUELBOX_HOME": str(self.home), "CURL_HOME": str(scratch), "PATH": path}

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def shell(self, script: str) -> str:
        """What a script printed, on both streams. It must exit with 0."""
        script = script.replace("fuelbox serve", f"fuelbox serve --listen 127.0.0.1:{self._port}")
        # A file and not a pipe, which a server in the background would hold open.
        with tempfile.TemporaryFile("a+", encoding="utf-8") as output:
            shell = subprocess.Popen(
                ["bash", "-c", script.replace(":8750", f":{self._port}")],
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            self._shells.append(shell)
            code = shell.wait(PATIENCE_S)
            output.seek(0)
            printed = output.read()
        if not _signal_group(shell, 0):
            self._shells.remove(shell)
        assert code == 0, f"exit code {code}:\n{printed}"
        return printed

    def close(self) -> None:
        """Ends what the examples left running."""
        for shell in self._shells:
            _signal_group(shell, signal.SIGKILL)


def _signal_group(leader: subprocess.Popen[bytes], number: int) -> bool:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader.pid, number)
        return True
    return False
