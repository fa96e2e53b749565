"""A sandbox for Inspect: `Task(..., sandbox="fuelbox")`, or `sandbox=("fuelbox", POLICY)` with a name or a file."""

from __future__ import annotations

import errno
import shlex
from typing import Any

from ._common import needs
from ._machine import Machine

with needs("inspect-ai"):
    from anyio import to_thread
    from inspect_ai.util import (
        ExecResult,
        OutputLimitExceededError,
        SandboxEnvironment,
        SandboxEnvironmentLimits,
        SandboxUserUnsupportedError,
        sandboxenv,
    )

__all__ = ["FuelboxEnvironment"]

# The limits of a sample that is given no policy.
_DEFAULTS = {"policy": "default", "timeout_s": 600, "memory_mb": 512, "disk_mb": 256}


@sandboxenv(name="fuelbox")
class FuelboxEnvironment(SandboxEnvironment):  # type: ignore[misc]
    """Gives each sample a session, whose shell runs its commands. The sandbox has no users and no file modes."""

    def __init__(self, **keywords: Any) -> None:
        """The keywords are those of `fuelbox.Session`."""
        super().__init__()
        self._machine = Machine(keywords if "policy" in keywords else _DEFAULTS | keywords)
        self.session = self._machine.session

    @classmethod
    async def sample_init(cls, task_name: str, config: Any, metadata: dict[str, str]) -> dict[str, SandboxEnvironment]:
        if config is not None and not isinstance(config, str):
            raise ValueError("the configuration of a Fuelbox sandbox is the name or the file of a policy")
        return {"default": cls(metadata={"task": task_name}, **({"policy": config} if config else {}))}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Any, environments: dict[str, SandboxEnvironment], interrupted: bool
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls).session.close_async()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        _refuse_user(user)
        steps = [["cd", cwd]] if cwd else []
        steps += [["export", f"{name}={value}"] for name, value in (env or {}).items()]
        command = " && ".join(map(shlex.join, [*steps, cmd]))
        outcome = await self.session.run_async(**self._machine.turn(command, timeout), stdin=input)
        if outcome.status == "TIMEOUT":
            raise TimeoutError(f"the command timed out after {outcome.limits['timeout_s']:g} s, and was undone")
        if outcome.status == "OUTPUT_LIMIT":
            raise OutputLimitExceededError(f"{outcome.limits['output_kb']:g} KiB", outcome.stdout)
        return ExecResult(outcome.success, Machine.exit_code(outcome), outcome.stdout, Machine.stderr(outcome))

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        _refuse_user(user)
        await to_thread.run_sync(
            self._machine.write, file, contents.encode() if isinstance(contents, str) else contents
        )

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        _refuse_user(user)
        try:
            content: bytes = await to_thread.run_sync(
                self._machine.read, file, SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
            )
        except OSError as error:
            if error.errno == errno.EFBIG:
                raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None) from None
            raise
        return content.decode() if text else content


def _refuse_user(user: str | None) -> None:
    if user is not None:
        raise SandboxUserUnsupportedError(f"a Fuelbox sandbox has no users, so it cannot act as {user!r}")
