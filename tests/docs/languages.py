"""How a block of each language is run. The top of test_examples.py has the conventions."""

import ast
import contextlib
import io
import json
import os
import re
import shlex
import sqlite3
import tomllib
from collections.abc import Callable
from pathlib import Path

from desk import Desk
from pages import ROOT

import fuelbox


def console(desk: Desk, text: str) -> None:
    # A command goes on after a backslash, and on lines that start with the second prompt.
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*\n(?:>(?: .*)?\n)*)((?:(?!\$ ).*\n)*)", text, re.M)
    assert text.startswith("$ "), "a session starts with a prompt"
    commands = [re.sub(r"\n> ?", "\n", command) for command, _ in steps]
    answers = desk.shell("".join(f"{command}printf '\\36%d\\37' $?\n" for command in commands)).split("\x1f")[:-1]
    for (command, shown), answer in zip(steps, answers, strict=True):
        printed, _, code = answer.rpartition("\x1e")
        pattern = ".*".join(map(re.escape, _trimmed(shown).split("…")))
        assert re.fullmatch(pattern, _trimmed(printed), re.S), f"$ {command}{printed}\nis shown as\n{shown}"
        assert shown.strip() or code == "0", f"$ {command}exit code {code}"


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.rstrip().splitlines())


def sh(desk: Desk, text: str) -> None:
    desk.shell(f"set -eo pipefail\n{text}")


def python(desk: Desk, text: str) -> None:
    desk.variables.update(fuelbox=fuelbox, _expect=_expect)
    tree = ast.fix_missing_locations(_Expectations(text).visit(ast.parse(text)))
    with contextlib.chdir(desk.folder):
        exec(compile(tree, "<example>", "exec"), desk.variables)


class _Expectations(ast.NodeTransformer):
    """Wraps each expression whose comment says what comes of it in a call of `_expect`."""

    def __init__(self, text: str) -> None:
        self.lines = text.encode().splitlines()

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        comment = self.lines[(node.end_lineno or 0) - 1][node.end_col_offset :].decode().strip().removeprefix("# ")
        if status := re.match(r"[A-Z_]{5,}\b", comment):
            comment = repr(status[0])
        try:
            expected = ast.literal_eval(comment)
        except (SyntaxError, ValueError):
            return node
        return ast.copy_location(ast.parse(f"_expect(lambda: ({ast.unparse(node)}), {expected!r})").body[0], node)


def _expect(expression: Callable[[], object], expected: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = expression()
    if printed.getvalue():
        assert printed.getvalue() == f"{expected}\n"
    else:
        assert (value.status if isinstance(value, fuelbox.Outcome) else value) == expected


def js(desk: Desk, text: str) -> None:
    desk.write("example.js", text)
    desk.shell("fuelbox run example.js")


def json_(desk: Desk, text: str) -> None:
    # A block may show only some keys of an object.
    value = json.loads(f"{{{text}}}" if text.startswith('"') else text)
    if isinstance(value, dict) and "code" in value:
        desk.write("example.jsonl", json.dumps(value))
        outcome = json.loads(desk.shell("fuelbox batch example.jsonl"))
        assert outcome["status"] == "SUCCESS", outcome


def toml(desk: Desk, text: str) -> None:
    desk.write("example.toml", text)
    if tomllib.loads(text).keys() & {"rules", "webhook"}:
        desk.shell("FUELBOX_ALERTS=example.toml fuelbox alerts")
    else:
        desk.shell("fuelbox run --policy example.toml -c pass")


def sql(desk: Desk, text: str) -> None:
    desk.shell("fuelbox run -c pass")
    (database,) = desk.home.rglob("metrics.db")
    with contextlib.closing(sqlite3.connect(database)) as metrics:
        metrics.executescript(text)


def rust(desk: Desk, text: str) -> None:
    built = Path(os.environ["FUELBOX"]).parent
    desk.write("example.md", f"```\n{text}Ok::<(), Box<dyn std::error::Error>>(())\n```\n")
    libraries = "--extern", f"fuelbox={built / 'libfuelbox.rlib'}", "-L", f"dependency={built / 'deps'}"
    rustdoc = "env", f"CARGO_MANIFEST_DIR={ROOT / 'crates' / 'fuelbox'}", "rustdoc", "--test", "--edition=2024"
    assert "1 passed" in desk.shell(shlex.join([*rustdoc, "example.md", *libraries]))


LANGUAGES: dict[str, Callable[[Desk, str], None]] = {
    "console": console,
    "sh": sh,
    "python": python,
    "js": js,
    "javascript": js,
    "json": json_,
    "toml": toml,
    "sql": sql,
    "rust": rust,
    "text": lambda desk, text: None,
}
