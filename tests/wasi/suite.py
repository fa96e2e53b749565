"""Runs the preview 1 tests of WebAssembly/wasi-testsuite through `fuelbox run`.

usage: suite.py FUELBOX FOLDER, where FOLDER is a checkout of its branch prod/testsuite-base.
"""

import json
import subprocess
import sys
from pathlib import Path

CANNOT_APPLY = {
    "sock_shutdown-invalid_fd": "it needs a host without a preopen, and here descriptor 3 is always the workspace",
}


def fault(fuelbox: str, module: Path) -> str | None:
    """What is wrong with the outcome of one test. Its `root` folder is copied into the workspace."""
    beside = module.with_suffix(".json")
    test = json.loads(beside.read_text()) if beside.exists() else {}
    flags = [f"--env={name}={value}" for name, value in test.get("env", {}).items()]
    if "root" in test:
        flags.append(f"--file=={module.parent / test['root']}")
    command = [
        fuelbox,
        "run",
        "--no-record",
        "--json",
        "--timeout=60",
        str(module),
        *flags,
        "--",
        *test.get("args", ()),
    ]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if not done.stdout:
        return done.stderr
    outcome = json.loads(done.stdout)
    wanted = {"exit_code": 0} | {key: test[key] for key in ("exit_code", "stdout", "stderr") if key in test}
    right = all(outcome[key] == value for key, value in wanted.items())
    return None if right else f"{outcome['status']}: {outcome['stdout']}{outcome['stderr']}"


def main(fuelbox: str, folder: str) -> int:
    modules = sorted(Path(folder).glob("tests/*/testsuite/wasm32-wasip1/*.wasm"))
    faults = {module.stem: found for module in modules if (found := fault(fuelbox, module)) is not None}
    for name, found in faults.items():
        print(f"{name} cannot apply: {CANNOT_APPLY[name]}" if name in CANNOT_APPLY else f"{name} FAILED: {found}")
    print(f"{len(modules) - len(faults)} of {len(modules)} tests of the WASI test suite pass")
    return not modules or faults.keys() != CANNOT_APPLY.keys()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
