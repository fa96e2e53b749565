import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_guarantees_name_exists():
    rows = [line for line in (ROOT / "docs/guarantees.md").read_text().splitlines() if line.startswith("| ")]
    promises = rows[: next(at for at, row in enumerate(rows) if "fuzz target" in row)]
    holders = [row.split(" | ")[-1] for row in promises if not re.search(r"(held by|---) \|$", row)]
    named = [re.findall(r"`(.+?)`", holder) for holder in holders]
    assert len(named) > 20 and all(named)

    found = {f"scripts/{script.name}" for script in (ROOT / "scripts").iterdir()}
    for files, definition in (
        ("crates/**/*.rs", r"#\[test\]\s+fn (\w+)"),
        ("crates/**/test_*.py", r"(?m)^def (test_\w+)"),
        ("tests/**/test_*.py", r"(?m)^def (test_\w+)"),
        ("tests/cases/*.toml", r"(?m)^\[([\w-]+)\]"),
    ):
        found.update(name for file in ROOT.glob(files) for name in re.findall(definition, file.read_text()))
    assert {name for names in named for name in names} - found == set()
