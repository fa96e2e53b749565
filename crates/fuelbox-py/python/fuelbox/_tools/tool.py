"""One tool: its stub, and the check of its arguments."""

from __future__ import annotations

import inspect
import sys
from collections.abc import AsyncIterator, Callable
from functools import partial
from inspect import Parameter
from typing import Any

from .._errors import InvalidRequestError
from .declarations import Declarations
from .mismatch import ArgumentError, Mismatch
from .shapes import ANY, Shape
from .source import docstring

_OPEN = inspect.Signature([Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)])


class Tool:
    def __init__(self, name: str, function: Callable[..., Any], declarations: Declarations) -> None:
        self.name, self.function = name, function
        inner = _innermost(function)
        self.is_async = any(map(_is_async, (function, inner)))
        # A plain wrapper around an async function may block before it returns the coroutine.
        self.is_coroutine_function = _is_async(function)
        self._fixed = _fixed_keywords(function)
        self._signature = signature = _signature_of(name, function, self._fixed)
        kinds = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
        self.parameters = [each.name for each in signature.parameters.values() if each.kind in kinds]

        self._shapes: dict[str, Shape] = {}
        written, notes = [], []
        for each in signature.parameters.values():
            hint = declarations.resolve(each.annotation, inner)
            self._shapes[each.name] = shape = ANY if hint is each.empty else declarations.shape(hint)
            default = each.empty if each.default is each.empty else _Source(declarations.literal(each.default))
            annotation = each.empty if hint is each.empty else _Source(shape.annotation)
            written.append(each.replace(annotation=annotation, default=default))
            notes += [f"    {each.name}: {shape.note}"] if shape.note else []
        returns = declarations.resolve(signature.return_annotation, inner)
        if returns is not signature.empty:
            returns = _Source(declarations.shape(returns).annotation)
        self._head = f"{name}{signature.replace(parameters=written, return_annotation=returns)}"

        text = "\n\n".join(filter(None, [_description(function, inner), "\n".join(["Args:", *notes]) if notes else ""]))
        self.stub = f"{'async ' * self.is_async}def {self._head}:" + (f"\n{docstring(text)}" if text else " ...\n")

    def call(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ArgumentError(f"{self.name}() {error!s:.300}; its signature is {self._head}") from None
        for name, value in bound.arguments.items():
            bound.arguments[name] = self._convert(self._signature.parameters[name], value)
        value = self.function(*bound.args, **bound.kwargs)
        return _collect(value) if inspect.isasyncgen(value) else value

    def _convert(self, parameter: Parameter, value: Any) -> Any:
        def convert(name: str, value: object) -> Any:
            try:
                return self._shapes[parameter.name].convert(value)
            except Mismatch as mismatch:
                raise ArgumentError(
                    f"{self.name}() argument '{name:.100}{mismatch.place}' {mismatch.problem}"
                ) from None

        if parameter.kind is Parameter.VAR_POSITIONAL:
            return tuple(convert(f"{parameter.name}[{index}]", item) for index, item in enumerate(value))
        if parameter.kind is Parameter.VAR_KEYWORD:
            if fixed := self._fixed & value.keys():
                raise ArgumentError(f"{self.name}() got an unexpected keyword argument {min(fixed)!r}")
            return {name: convert(name, item) for name, item in value.items()}
        # People write `limit: int = None`.
        return None if value is None and parameter.default is None else convert(parameter.name, value)


class _Source(str):
    """Text that `inspect.Signature` prints as it is."""

    __repr__ = str.__str__


def _innermost(function: Any) -> Any:
    """Return the function that has the code and the annotations, inside partials, wrappers and callable objects."""
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    return function if inspect.isroutine(function) or inspect.isclass(function) else function.__call__


def _description(function: Any, inner: Any) -> str:
    """Return the nearest docstring. That of the class `partial` says nothing of the tool."""
    own = vars(function).get("__doc__") if isinstance(function, partial) else function.__doc__
    return inspect.cleandoc(own or inner.__doc__ or "")


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _fixed_keywords(function: Any) -> set[str]:
    """Return the keywords that a `partial` has fixed. They may say whom a call is for, so a program cannot set them."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    return {*function.keywords, *_fixed_keywords(function.func)} if isinstance(function, partial) else set()


def _signature_of(name: str, function: Callable[..., Any], fixed: set[str]) -> inspect.Signature:
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    try:
        signature = inspect.signature(function, **options)
    except ValueError:
        # Some functions that are written in C have none.
        return _OPEN
    except TypeError as error:
        raise InvalidRequestError(f"`tools`: the signature of {name} cannot be read: {error}") from None
    return signature.replace(parameters=[each for each in signature.parameters.values() if each.name not in fixed])


async def _collect(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
