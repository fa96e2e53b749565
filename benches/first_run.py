"""How long a new machine waits for its first output, with the guest's wheel at hand and nothing else in the cache.

The targets are for two cores. Exits with 1 if one is missed.
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from measure import FUELBOX, TRIVIAL, conduct, report, seconds

ROUNDS = 3
SALES = Path(__file__).parents[1] / "examples/sales.py"


def first_mcp_call() -> float:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "execute_code", "arguments": {"code": TRIVIAL}}},
    ]
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([FUELBOX, "mcp"], text=True, **pipes) as server:  # type: ignore[call-overload]
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        server.stdin.flush()
        answer = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        elapsed = time.perf_counter() - started
        server.kill()
    if answer["result"]["content"][0]["text"].strip() != "4":
        raise SystemExit(f"the server answered {answer}")
    return elapsed


def benchmark(scratch: Path) -> bool:
    installed = Path(json.loads(subprocess.check_output([FUELBOX, "cache", "--json"]))["folder"])
    cache = scratch / "cache" / installed.name
    os.environ["FUELBOX_CACHE"] = str(cache.parent)

    def from_empty(measure: Callable[[], float]) -> float:
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir(0o700, parents=True)
        for file in installed.glob("wasi-python-*.whl*"):
            shutil.copy2(file, cache)
        return measure()

    jobs: list[tuple[str, Callable[[], float], int]] = [
        (TRIVIAL, lambda: seconds([FUELBOX, "run", "-c", TRIVIAL], expected=b"4", quiet=True), 15),
        ("examples/sales.py", lambda: seconds([FUELBOX, "run", str(SALES)], expected=b"north", quiet=True), 50),
        ("the MCP server's first call", first_mcp_call, 15),
    ]
    rounds = [[from_empty(measure) for _, measure, _ in jobs] for _ in range(ROUNDS)]
    return all(
        [
            report(name, f"{min(times):.1f} to {max(times):.1f} s", statistics.median(times), "s", most=most)
            for (name, _, most), times in zip(jobs, zip(*rounds, strict=True), strict=True)
        ]
    )


if __name__ == "__main__":
    conduct(benchmark)
