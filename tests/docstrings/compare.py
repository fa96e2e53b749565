"""Runs the docstring examples of numpy, pandas, scipy and scikit-learn here and in the sandbox, and compares.

Run it on Linux or macOS with a 64-bit CPython 3.15 that has requirements.txt installed. It fails if fewer than 93% of
the docstrings print exactly the same. Those whose output varies natively from run to run are not counted.
"""

import argparse
import difflib
import hashlib
import json
import os
import re
import shelve
import subprocess
import sys
import warnings
from pathlib import Path

import examples
import native

GOAL = 0.93
LIMITS = {"timeout_s": 300, "memory_mb": 2000}
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or Path(__file__).parents[2] / "target")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression that picks docstrings by name")
    parser.add_argument("--fuelbox", type=Path, default=TARGET / "release/fuelbox", help="the binary")
    parser.add_argument("--out", type=Path, default=TARGET / "docstrings", help="for native results and differences")
    return parser.parse_args()


def without_addresses(output: str) -> str:
    return re.sub(r"\b0x[0-9a-fA-F]{6,}\b", "0x", output)


def run_natively(programs: dict[str, str], out: Path, attempt: int) -> dict[str, str | None]:
    """Results are kept from one call of this script to the next."""
    results = {}
    with shelve.open(out / "native") as kept:
        for name, program in programs.items():
            key = hashlib.sha256(f"{attempt} {program}".encode()).hexdigest()
            if key not in kept:
                kept[key] = native.run(program)
            results[name] = kept[key] and without_addresses(kept[key])
    return results


def run_in_sandbox(programs: dict[str, str], fuelbox: Path) -> dict[str, str]:
    requests = (json.dumps({"id": name, "code": code, "limits": LIMITS}) for name, code in programs.items())
    batch = subprocess.run([fuelbox, "batch", "-"], input="\n".join(requests).encode(), stdout=subprocess.PIPE)
    batch.check_returncode()
    return {
        outcome["id"]: without_addresses(outcome["stdout"]) + ("" if outcome["success"] else f"{outcome['error']}\n")
        for outcome in map(json.loads, batch.stdout.splitlines())
    }


def main() -> int:
    options = arguments()
    options.out.mkdir(parents=True, exist_ok=True)
    os.environ.update(MPLBACKEND="agg", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", COLUMNS="80", LINES="24")
    warnings.simplefilter("ignore")
    __import__("matplotlib.pyplot")
    programs = {name: code for name, code in examples.programs().items() if re.search(options.only, name)}

    wanted = run_natively(programs, options.out, attempt=1)
    got = run_in_sandbox({name: programs[name] for name in programs if wanted[name]}, options.fuelbox)
    unequal = {name: programs[name] for name in got if got[name] != wanted[name]}
    again = run_natively(unequal, options.out, attempt=2)
    different = [name for name in unequal if again[name] == wanted[name]]

    report = options.out / "differences.diff"
    with report.open("w", encoding="utf-8") as file:
        for name in different:
            sides = (wanted[name] or "").splitlines(keepends=True), got[name].splitlines(keepends=True)
            file.writelines(difflib.unified_diff(*sides, f"{name} natively", f"{name} in the sandbox", n=1))
    exact = len(got) - len(unequal)
    counted = exact + len(different)
    if not counted:
        sys.exit(f"no docstring with repeatable examples matches {options.only!r}")
    print(f"{exact} of {counted} docstrings are exact ({exact / counted:.1%}); the others are in {report}")
    print(f"{len(programs) - counted} more vary from run to run or take over {native.SECONDS} s of CPU natively")
    return exact / counted < GOAL


if __name__ == "__main__":
    sys.exit(main())
