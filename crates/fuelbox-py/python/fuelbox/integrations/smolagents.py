"""Runs the code of a smolagents `CodeAgent`: `CodeAgent(tools=[], model=model, executor=FuelboxExecutor())`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import fuelbox

from ._common import WAIT_S, finishing_function, needs, with_defaults

with needs("smolagents"):
    from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

__all__ = ["FuelboxExecutor"]

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list}


class FuelboxExecutor(PythonExecutor):  # type: ignore[misc]
    """Runs each step as a turn of one session. Tools and managed agents run on the host, and the code calls them."""

    def __init__(self, *, wait_s: float = WAIT_S, **keywords: Any) -> None:
        """The keywords are those of `fuelbox.Session`. `session` has the files, and `outcome` the last step's plots."""
        self.session = fuelbox.Session(**with_defaults(keywords))
        self.outcome: fuelbox.Outcome | None = None
        self._wait_s = wait_s
        self._answers: list[Any] = []
        self.send_tools({})

    def send_tools(self, tools: dict[str, Any]) -> None:
        functions = {name: _as_function(tool) for name, tool in tools.items()}
        # An agent may have a tool of its own for the answer, with other parameters.
        make_answer = functions.pop("final_answer", _as_given)

        def final_answer(*args: object, **kwargs: object) -> None:
            self._answers.append(make_answer(*args, **kwargs))

        vars(final_answer)["__signature__"] = inspect.signature(make_answer)
        self._tools = fuelbox.Tools({**functions, "_final_answer": final_answer}, self._wait_s, show_errors=True)
        self._is_prepared = False

    def send_variables(self, variables: dict[str, Any]) -> None:
        if variables:
            self._run("", globals=variables)

    def __call__(self, code_action: str) -> CodeOutput:
        if not self._is_prepared:
            self._run(finishing_function("final_answer", "_final_answer"))
            self._is_prepared = True
        self._answers.clear()
        outcome = self._run(code_action, tools=self._tools)
        has_text = outcome.stdout or outcome.stderr or outcome.files or outcome.deleted or outcome.displays
        output = self._answers[0] if self._answers else outcome.result
        return CodeOutput(output, outcome.for_model() if has_text else "", is_final_answer=bool(self._answers))

    def _run(self, code: str, **keywords: Any) -> fuelbox.Outcome:
        self.outcome = outcome = self.session.run(code, **keywords)
        if not outcome.success:
            raise InterpreterError(outcome.for_model())
        return outcome

    def cleanup(self) -> None:
        """Free the session. An agent calls this at the end of a `with` block."""
        self.session.close()


def _as_given(answer: object) -> object:
    return answer


def _as_function(tool: Any) -> Callable[..., Any]:
    """Return a function with the signature that the agent's prompt shows for a tool or a managed agent."""
    inputs = getattr(tool, "inputs", None)
    if not isinstance(inputs, dict):
        return tool  # type: ignore[no-any-return]
    parameters: list[inspect.Parameter] = []
    for name, schema in inputs.items():
        is_optional = schema.get("nullable") or any(each.default is None for each in parameters)
        parameter = inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        annotation = _TYPES.get(str(schema.get("type")), parameter.empty)
        parameters.append(parameter.replace(annotation=annotation, default=None if is_optional else parameter.empty))
    signature = inspect.Signature(parameters)

    def call(*args: object, **kwargs: object) -> Any:
        return tool(**signature.bind(*args, **kwargs).arguments)

    call.__doc__ = tool.description
    vars(call)["__signature__"] = signature
    return call
