"""usage: popular.py FUELBOX. Runs the program of each package in `popular.toml`.

The package is added in two ways: by name, and as the folder that this Python's `pip install --target` makes.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tomllib


def works(fuelbox: str, flags: list[str], program: str) -> bool:
    command = [fuelbox, "run", "--no-record", "--json", "--policy", "agent", "--result", "_", *flags]
    done = subprocess.run([*command, "-c", program], capture_output=True, text=True)
    outcome = json.loads(done.stdout or "{}")
    if outcome.get("result") is not True:
        print(f"{' '.join(flags)}: {outcome.get('stderr', done.stderr)[-1000:] or outcome}", flush=True)
    return outcome.get("result") is True


def main(fuelbox: str) -> int:
    def by_name(name: str, program: str) -> bool:
        return works(fuelbox, ["--with", name], program)

    def as_a_folder(name: str, program: str) -> bool:
        with tempfile.TemporaryDirectory(prefix=f"{name}-") as folder:
            install = [sys.executable, "-m", "pip", "install", "--no-compile", "--only-binary", ":all:"]
            subprocess.run([*install, "--target", folder, name], capture_output=True, check=True)
            return works(fuelbox, ["--package", folder], program)

    programs = tomllib.loads(Path(__file__).with_name("popular.toml").read_text())["programs"]
    failures = 0
    for way in by_name, as_a_folder:
        with ThreadPoolExecutor(2) as pool:
            count = sum(pool.map(way, programs, programs.values()))
        print(f"{count} of {len(programs)} packages work {way.__name__.replace('_', ' ')}", flush=True)
        failures += len(programs) - count
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
