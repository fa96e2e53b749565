"""The keywords of the public functions, for type checkers and editors. docs/python-package.md explains them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from ._grants import Mount, Package, Policy
    from ._tools import Tools

Path = str | PathLike[str]
Content = str | bytes | bytearray | memoryview | PathLike[str] | dict[str, str]
Functions = Mapping[str, Callable[..., Any]]
OnOutput = Callable[[str], object]


class Limits(TypedDict, total=False):
    timeout_s: float | None
    fuel: int | str | None
    memory_mb: float | None
    output_kb: float | None
    disk_mb: float | None


class Settings(Limits, total=False):
    limits: Limits | None
    metadata: Mapping[str, Any] | None


class Start(TypedDict, total=False):
    preload: Sequence[str] | None
    seed: int | None
    start_time: datetime | str | None


class GradeKeywords(TypedDict, total=False):
    policy: Policy | Path | None
    mounts: Iterable[Mount | str] | None
    packages: Iterable[Package | Path] | None
    requirements: Iterable[str] | None
    record: bool


class Grants(GradeKeywords, total=False):
    functions: Functions | None


class ToolsKeyword(TypedDict, total=False):
    tools: Tools | Functions | Iterable[Callable[..., Any]] | None


class Inputs(Settings, Start, total=False):
    id: Any
    runtime: str | None
    stdin: Content | None
    args: Sequence[str] | None
    env: Mapping[str, str] | None
    files: Mapping[str, Content] | None
    globals: Mapping[str, Any] | None
    result: str | None
    echo: bool
    notebook: bool
    profile: bool


class TurnKeywords(Inputs, ToolsKeyword, total=False):
    on_stdout: OnOutput | None
    on_stderr: OnOutput | None


class RunKeywords(TurnKeywords, Grants, total=False):
    pass


class ManyKeywords(Inputs, Grants, ToolsKeyword, total=False):
    pass


class LoadKeywords(Settings, Grants, ToolsKeyword, total=False):
    runtime: str | None
    notebook: bool


class SessionKeywords(LoadKeywords, Start, total=False):
    pass


class PluginKeywords(Limits, Grants, total=False):
    pass


class CallKeywords(Settings, total=False):
    seed: int | None
    start_time: datetime | str | None
    on_stdout: OnOutput | None
    on_stderr: OnOutput | None


class JudgeKeywords(Settings, Start, GradeKeywords, total=False):
    runtime: str | None
    args: Sequence[str] | None
    env: Mapping[str, str] | None
    files: Mapping[str, Content] | None
