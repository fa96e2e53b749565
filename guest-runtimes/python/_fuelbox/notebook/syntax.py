"""Turns IPython's syntax into Python: `%magic`, `%%magic`, `!command` and `name?`.

A line is rewritten only where Python's own parser rejects it, so a `%` in a string or in a long expression is left
alone. Every line keeps its number.
"""

import ast
import io
import re
import textwrap
from typing import Any

# The global through which rewritten code reaches the `Magics`.
MAGICS = "_fuelbox_magics"

_FLAGS = ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
# These cell magics run the rest of the cell as Python. The others take it as text.
_AROUND_PYTHON = frozenset({"time", "capture"})
_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)")
_LINE = re.compile(
    r"(?P<head>\s*(?P<target>[\w.,\[\]()'\" ]+?\s*=\s*)?)(?:!(?P<command>.*)|%(?P<magic>\w+)\s*(?P<rest>.*))"
)
_HELP = re.compile(r"(\s*)(?:\?{1,2}([\w.]+)|([\w.]+)\?{1,2})\s*")


def parse(source: str, file: str) -> ast.Module:
    source = io.StringIO(source, None).read()
    if source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)
    lines = source.split("\n")
    _rewrite_cell_magic(lines)
    # For each line that `%time` has been taken out of: where that was, and its width.
    timed: dict[int, tuple[int, int]] = {}
    while True:
        try:
            tree: Any = compile("\n".join(lines), file, "exec", _FLAGS, dont_inherit=True)
            break
        except SyntaxError as error:
            if not 0 < (error.lineno or 0) <= len(lines) or not _rewrite_line(lines, (error.lineno or 0) - 1, timed):
                raise
    return ast.fix_missing_locations(_Timing(timed).visit(tree)) if timed else tree  # type: ignore[no-any-return]


def _rewrite_cell_magic(lines: list[str]) -> None:
    first = next((at for at, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")), 0)
    if match := _CELL_MAGIC.fullmatch(lines[first]):
        name, body = match[1], ""
        if name not in _AROUND_PYTHON:
            body = "\n".join(lines[first + 1 :])
            del lines[first + 1 :]
        lines[first] = f"{MAGICS}.cell({name!r}, {match[2].strip()!r}, {body!r})"


def _rewrite_line(lines: list[str], at: int, timed: dict[int, tuple[int, int]]) -> bool:
    """Rewrite a line, and return whether it had IPython's syntax."""
    if match := _HELP.fullmatch(lines[at]):
        lines[at] = f"{match[1]}help({match[2] or match[3]})"
        return True
    if not (match := _LINE.fullmatch(lines[at])):
        return False
    head = match["head"]
    if match["magic"] == "time":
        timed[at + 1] = len(head), match.start("rest") - len(head)
        lines[at] = head + (match["rest"] or "pass")
        return True
    text = match["rest"] if match["magic"] else match["command"]
    following = at + 1
    while text.endswith("\\") and following < len(lines):
        text = text[:-1] + lines[following]
        lines[following] = ""
        following += 1
    if match["magic"]:
        lines[at] = f"{head}{MAGICS}.line({match['magic']!r}, {text.strip()!r})"
    else:
        lines[at] = f"{head}{MAGICS}.{'output_of' if match['target'] else 'system'}({text.removeprefix('!')!r})"
    return True


class _Timing(ast.NodeTransformer):
    """Times the statements that `%time` stood before. An expression keeps its value."""

    def __init__(self, timed: dict[int, tuple[int, int]]) -> None:
        self._timed = timed

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt) or node.lineno not in self._timed:
            return self.generic_visit(node)
        self._restore_columns(node, *self._timed[node.lineno])
        timer = _call(ast.Name(MAGICS), "start_timer")
        if isinstance(node, ast.Expr | ast.Assign):
            node.value = ast.copy_location(_call(timer, "stop", node.value), node.value)
            return node
        return ast.copy_location(ast.With([ast.withitem(timer)], [node]), node)

    @staticmethod
    def _restore_columns(statement: ast.stmt, start: int, width: int) -> None:
        """A traceback shows the line as it was written, and has to mark the right part of it."""
        for node in ast.walk(statement):
            for line, column in ("lineno", "col_offset"), ("end_lineno", "end_col_offset"):
                if getattr(node, line, None) == statement.lineno and getattr(node, column) >= start:
                    setattr(node, column, getattr(node, column) + width)


def _call(owner: ast.expr, method: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(owner, method), list(args))
