"""Runs the code of DSPy's modules: `dspy.RLM(signature, interpreter_factory=FuelboxInterpreter)`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import fuelbox

from ._common import WAIT_S, finishing_function, needs, with_defaults

with needs("dspy"):
    from dspy.primitives.code_interpreter import CodeExecutionError, CodeInterpreterError, FinalOutput
    from dspy.primitives.sandbox_bundle import SandboxBundleError

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["FuelboxInterpreter"]

_SYNTAX_ERRORS = "SyntaxError", "IndentationError", "TabError"


class FuelboxInterpreter:
    """DSPy's `CodeInterpreter`, on one session. Tools run on the host, and the code calls them without `await`."""

    # DSPy adds this to the prompt.
    execution_instructions = (
        "Code runs as Python 3.15 in a sandbox with numpy, pandas, scipy, sklearn and matplotlib, and without a "
        "network or subprocesses. Variables and files last from step to step; a step that hits a limit is undone."
    )

    def __init__(
        self,
        tools: dict[str, Callable[..., Any]] | None = None,
        output_fields: list[dict[str, Any]] | None = None,
        *,
        wait_s: float = WAIT_S,
        **keywords: Any,
    ) -> None:
        """The keywords are those of `fuelbox.Session`, and `session` has the files."""
        self.tools = dict(tools or {})
        self.output_fields = output_fields
        self.session = fuelbox.Session(**with_defaults(keywords))
        self._wait_s = wait_s
        self._is_started = False

    def start(self) -> None:
        if not self._is_started:
            self._run(finishing_function("SUBMIT", "_submit"))
            self._is_started = True

    def execute(self, code: str, variables: dict[str, Any] | None = None) -> Any:
        """Return a `FinalOutput` after `SUBMIT`, and otherwise what the code printed or its last expression."""
        self.start()
        submitted: list[dict[str, Any]] = []
        functions = {name: _plain(tool) for name, tool in self.tools.items()} | {"_submit": self._submit_to(submitted)}
        outcome = self._run(code, globals=variables, tools=fuelbox.Tools(functions, self._wait_s, show_errors=True))
        if submitted:
            return FinalOutput(submitted[0])
        if outcome.error:
            raise (SyntaxError if outcome.error.type in _SYNTAX_ERRORS else CodeExecutionError)(outcome.for_model())
        if outcome.result is None:
            return outcome.stdout or None
        return f"{outcome.stdout}{outcome.result!r}" if outcome.stdout else outcome.result

    __call__ = execute

    def _submit_to(self, submitted: list[dict[str, Any]]) -> Callable[..., None]:
        names = [field["name"] for field in self.output_fields or [{"name": "output"}]]
        signature = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
        )

        def submit(*args: object, **kwargs: object) -> None:
            submitted.append(dict(signature.bind(*args, **kwargs).arguments))

        vars(submit)["__signature__"] = signature
        return submit

    def _run(self, code: str, **keywords: Any) -> fuelbox.Outcome:
        try:
            return self.session.run(code, **keywords)
        except fuelbox.FuelboxError as error:
            raise CodeInterpreterError(str(error)) from error

    def provide_dspy(self) -> NoReturn:
        """Tell DSPy that the code cannot import it, so that it does not offer the model sub-agents."""
        raise SandboxBundleError("the sandbox cannot import dspy")

    def shutdown(self) -> None:
        self.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()


def _plain(tool: Callable[..., Any]) -> Callable[..., Any]:
    """Hide that a tool is async. The host awaits what it returns all the same."""
    if not inspect.iscoroutinefunction(tool):
        return tool

    def call(*args: object, **kwargs: object) -> Any:
        return tool(*args, **kwargs)

    call.__doc__ = tool.__doc__
    vars(call)["__signature__"] = inspect.signature(tool)
    return call
