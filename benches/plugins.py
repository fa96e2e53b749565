"""What a call to a trivial Python plugin costs, beside a fresh `print(2+2)`. Needs the fuelbox package.

Exits with 1 if a call is slower, whatever the plugin has imported.
"""

from collections.abc import Callable
from pathlib import Path

from measure import TRIVIAL, by_turns, conduct, report, timed

import fuelbox

IMPORTS = {"nothing": "", "pandas": "import pandas", "scikit-learn": "import pandas, seaborn, sklearn.ensemble"}
CALLS = 200


def each(run: Callable[[], fuelbox.Outcome]) -> Callable[[], float]:
    def many() -> None:
        if not all(run().success for _ in range(CALLS)):
            raise SystemExit(f"a call failed: {run()}")

    return lambda: timed(many) / CALLS


def compare(folder: Path, name: str, imports: str) -> bool:
    (folder / "main.py").write_text(f"{imports}\ndef add(a, b): return a + b\n")
    with fuelbox.Plugin(folder, timeout_s=10) as plugin:
        measures = each(lambda: plugin.call("add", 2, 2)), each(lambda: fuelbox.run(TRIVIAL))
        call, fresh = by_turns(*measures, rounds=25)
    return report(f"a call, having imported {name}", f"{call:.3f} ms, {fresh:.3f} ms", call / fresh, "x", most=1)


def main(scratch: Path) -> bool:
    folder = scratch / "plugin"
    folder.mkdir()
    (folder / "plugin.toml").write_text('entry = "main.py"')
    met = [compare(folder, name, imports) for name, imports in IMPORTS.items()]
    return all(met)


if __name__ == "__main__":
    conduct(main)
