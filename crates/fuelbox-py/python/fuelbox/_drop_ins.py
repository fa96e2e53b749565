"""`execute_in_sandbox` and `execute_code`, whose signatures match the functions that they replace in existing code."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from types import ModuleType
from typing import Any, TypedDict

from . import _native
from ._errors import InvalidRequestError
from ._run import run

_MEMORY_MB = 100
_ALIASES = {"pd": "pandas", "np": "numpy"}


class SandboxResult(TypedDict):
    """What `execute_in_sandbox` returns."""

    success: bool
    result: Any
    error: str | None
    error_type: str | None
    output: str
    execution_time_ms: float
    logs: list[str]


def execute_in_sandbox(
    code: str,
    timeout_seconds: float = 5,
    memory_limit_mb: float = _MEMORY_MB,
    custom_globals: Mapping[str, Any] | None = None,
    enable_monitoring: bool = True,
) -> SandboxResult:
    """Run analysis code under the `analysis` policy, with `pd` and `np` bound if it uses them.

    `result` is its variable `resultado`, or else `result`. `memory_limit_mb=0` means the default, and without
    `enable_monitoring` the run leaves no row in the metrics.
    """
    used = {alias: ModuleType(name) for alias, name in _ALIASES.items() if re.search(rf"(?<!\.)\b{alias}\b", code)}
    outcome = run(
        code,
        policy="analysis",
        timeout_s=timeout_seconds,
        memory_mb=memory_limit_mb or _MEMORY_MB,
        globals={**used, **(custom_globals or {})},
        result="resultado|result",
        record=enable_monitoring,
    )
    use, error = outcome.metrics, outcome.error
    return {
        "success": outcome.success,
        "result": outcome.result if outcome.success else None,
        "error": (error.message or error.type) if error else None,
        "error_type": error.type if error else None,
        "output": outcome.stdout,
        "execution_time_ms": use.wall_ms,
        "logs": [
            f"Memory before: {use.memory_peak_mb - use.memory_used_mb:.2f} MB",
            f"Memory after: {use.memory_peak_mb:.2f} MB",
            f"Memory delta: {use.memory_used_mb:.2f} MB",
            f"{outcome.status} after {use.wall_ms:.2f} ms",
        ],
    }


def execute_code(code: str, timeout: float | None = 30) -> str:
    """Run Python in a sandbox, and return what it prints as text for a language model. A timeout is at most 120 s."""
    tool = _native.ExecuteCodeTool()
    if not isinstance(code, str) or not isinstance(timeout, int | float | None):
        raise InvalidRequestError("`code` must be text, and `timeout` a number of seconds")
    limits = json.loads(tool.request("", timeout))["limits"]
    outcome = run(code, policy="agent", limits=limits, result=None)
    return tool.text(outcome._parts())


def execute_code_tool() -> dict[str, Any]:
    """The definition of `execute_code` as a tool: its `name`, `description`, and `input_schema` in JSON Schema."""
    definition: dict[str, Any] = json.loads(_native.ExecuteCodeTool().definition())
    return definition
