"""Runs untrusted Python in WebAssembly, under limits that give the same verdict on every machine.

>>> import fuelbox
>>> fuelbox.run("sum(prices)", globals={"prices": [1.5, 2]}, timeout_s=2).result
3.5

Whatever a program does is an `Outcome`. A bad request or a fault of the host raises a `FuelboxError`.
"""

from ._drop_ins import SandboxResult, execute_code, execute_code_tool, execute_in_sandbox
from ._errors import (
    FuelboxError,
    HostError,
    InstallError,
    InvalidPluginError,
    InvalidPolicyError,
    InvalidRequestError,
    InvalidSessionError,
)
from ._grants import Mount, Package, Policy
from ._judge import Difference, Judgement, grade, judge, pass_at_k
from ._native import VERSION as __version__
from ._outcome import CallSummary, Figure, Metrics, Outcome, ProgramError, Status
from ._plugin import Plugin
from ._process import flush, setup
from ._run import run, run_async, run_many
from ._session import Session
from ._tools import Tools
from ._values import Repr, Unreadable

__all__ = [
    "CallSummary",
    "Difference",
    "Figure",
    "FuelboxError",
    "HostError",
    "InstallError",
    "InvalidPluginError",
    "InvalidPolicyError",
    "InvalidRequestError",
    "InvalidSessionError",
    "Judgement",
    "Metrics",
    "Mount",
    "Outcome",
    "Package",
    "Plugin",
    "Policy",
    "ProgramError",
    "Repr",
    "SandboxResult",
    "Session",
    "Status",
    "Tools",
    "Unreadable",
    "__version__",
    "execute_code",
    "execute_code_tool",
    "execute_in_sandbox",
    "flush",
    "grade",
    "judge",
    "pass_at_k",
    "run",
    "run_async",
    "run_many",
    "setup",
]
