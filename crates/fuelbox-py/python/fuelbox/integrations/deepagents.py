"""A sandbox for LangChain's Deep Agents: `create_deep_agent(model, backend=FuelboxSandbox())`."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import fuelbox

from ._common import needs
from ._machine import Machine

with needs("deepagents"):
    from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
    from deepagents.backends.sandbox import BaseSandbox

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["FuelboxSandbox"]

# Deep Agents keeps what no longer fits the model's context in these folders, at the root.
_OWN_FOLDERS = "large_tool_results", "conversation_history"
_MAX_DOWNLOAD_BYTES = 1 << 30
_ERRORS = {FileNotFoundError: "file_not_found", IsADirectoryError: "is_directory", PermissionError: "permission_denied"}


class FuelboxSandbox(BaseSandbox):  # type: ignore[misc]
    """Runs the agent's commands in the shell of one session. It can write in `/workspace` and `/tmp`."""

    def __init__(self, **keywords: Any) -> None:
        """The keywords are those of `fuelbox.Session`."""
        self._scratch = TemporaryDirectory(prefix="fuelbox-", ignore_cleanup_errors=True)
        mounts = list(keywords.get("mounts") or ())
        for name in _OWN_FOLDERS:
            (folder := Path(self._scratch.name, name)).mkdir()
            mounts.append(fuelbox.Mount(folder, f"/{name}", writable=True))
        self._machine = Machine({**keywords, "mounts": mounts})
        self.session = self._machine.session

    @property
    def id(self) -> str:
        return self.session.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(self.session.run(**self._machine.turn(f"exec 2>&1; {command}", timeout)))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(await self.session.run_async(**self._machine.turn(f"exec 2>&1; {command}", timeout)))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        responses = []
        for path, content in files:
            responses.append(FileUploadResponse(path))
            try:
                self._machine.write(path, content)
            except OSError as error:
                responses[-1].error = _ERRORS.get(type(error), str(error))
        return responses

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        responses = [FileDownloadResponse(path) for path in paths]
        for response in responses:
            try:
                response.content = self._machine.read(response.path, _MAX_DOWNLOAD_BYTES)
            except OSError as error:
                response.error = _ERRORS.get(type(error), str(error))
        return responses

    def close(self) -> None:
        """Free the session and its files."""
        self.session.close()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _response(outcome: fuelbox.Outcome) -> ExecuteResponse:
    output = outcome.stdout + Machine.stderr(outcome)
    return ExecuteResponse(output, Machine.exit_code(outcome), truncated=outcome.status == "OUTPUT_LIMIT")
