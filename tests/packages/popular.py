"""usage: popular.py FUELBOX. Installs each package of `popular.toml` by name, and runs its program."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tomllib


def main(fuelbox: str) -> int:
    def works(name: str, program: str) -> bool:
        command = [fuelbox, "run", "--no-record", "--json", "--policy", "agent", "--result", "_", "--with", name]
        done = subprocess.run([*command, "-c", program], capture_output=True, text=True)
        outcome = json.loads(done.stdout or "{}")
        if outcome.get("result") is not True:
            print(f"{name}: {outcome.get('stderr', done.stderr)[-1000:] or outcome}", flush=True)
        return outcome.get("result") is True

    programs = tomllib.loads(Path(__file__).with_name("popular.toml").read_text())["programs"]
    with ThreadPoolExecutor(2) as pool:
        count = sum(pool.map(works, programs, programs.values()))
    print(f"{count} of {len(programs)} packages work")
    return int(count < len(programs))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
