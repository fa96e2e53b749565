"""Many mixed executions in one process, many live sessions in another, and then greedy programs. Linux only.

    scripts/bench soak

Every program has one right outcome, and must use the same fuel each time that it runs. The exit code is 1 after a
crash, a wrong outcome, a session that lost or mixed up its state, or growth of memory, descriptors, mappings or
threads. Caches fill during the first part, so nothing can pass as flat with --executions much below its default.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

from http_load import environment, serving
from soak_greedy import IDLE_MB, greedy_server, single_runs
from soak_programs import PROGRAMS, Program

THREADS = 4
ROUNDS = 20
# What each round ends with, so that the idle sandboxes are much the same whenever they are measured.
SETTLING = 40
# By how much to divide --sessions, a name, what session N keeps, and what gives N back. The last lives in a file.
SESSIONS = [
    (1, "a list", "kept = [N] * 1000", "kept[-1]"),
    (5, "a DataFrame", "import pandas as pd; kept = pd.DataFrame({'n': [N] * 1000})", "kept.n.max()"),
    (20, "10 MB of text", "kept = str(N).ljust(10 << 20)", "int(kept[:9])"),
]


def count_mappings(maps: str) -> int:
    """Leaves out glibc's heaps, which stay mapped when they are empty. Each is an aligned pair that spans 64 MB."""
    heap = 64 << 20
    spans = [[int(address, 16) for address in line.split()[0].split("-")] for line in maps.splitlines()]
    heaps = sum(start % heap == 0 and end - start == heap for (start, _), (_, end) in pairwise(spans))
    return len(spans) - 2 * heaps


class Footprint(NamedTuple):
    private_mb: float
    descriptors: float
    mappings: float
    threads: float

    @classmethod
    def of(cls, pid: int) -> "Footprint":
        """Private memory is what no file backs, and the page tables."""
        process = Path(f"/proc/{pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        private_mb = sum(int(status[key].split()[0]) for key in ("RssAnon", "VmPTE", "VmSwap")) / 1024
        mappings = count_mappings((process / "maps").read_text())
        return cls(private_mb, len(os.listdir(process / "fd")), mappings, int(status["Threads"]))


# How far the last quarter's lowest figure may be above the second's. The lowest, since the allocator keeps a varying
# amount of freed memory, and a leak lifts every figure.
SLACK = Footprint(private_mb=8, descriptors=2, mappings=20, threads=1)


def feed(sink: IO[bytes], work: list[tuple[Program, int]]) -> None:
    sink.write("".join(f"{json.dumps(program.request(number))}\n" for program, number in work).encode())
    sink.flush()


def soak(fuelbox: str, folder: Path, executions: int) -> bool:
    dice, weights = random.Random(1), [program.weight for program in PROGRAMS]
    statuses, wrong, footprints = Counter[str](), 0, []
    fuel: dict[tuple[int, int], int] = {}
    command, started = [fuelbox, "batch", "-j", str(THREADS)], time.perf_counter()
    env = environment(folder / "soak.db") | {"FUELBOX_LOG": "warn,fuelbox_metrics::alert=off"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as batch:
        assert batch.stdin and batch.stdout
        for _ in range(ROUNDS):
            chosen = dice.choices(PROGRAMS, weights, k=executions // ROUNDS - SETTLING) + PROGRAMS[:1] * SETTLING
            work = [(program, dice.randrange(100, 120)) for program in chosen]
            threading.Thread(target=feed, args=(batch.stdin, work), daemon=True).start()
            for program, number in work:
                outcome = json.loads(batch.stdout.readline() or sys.exit(f"it crashed, with code {batch.wait()}"))
                statuses[outcome.get("status", "engine_error")] += 1
                used = outcome["metrics"]["fuel"] if outcome.get("status", "TIMEOUT") != "TIMEOUT" else 0
                if not program.is_right(number, outcome) or fuel.setdefault((id(program), number), used) != used:
                    wrong += 1
                    if wrong <= 5:
                        print(f"  wrong: {program.request(number)} gave {str(outcome)[:2000]}")
            # Long enough for the rows to leave their queue.
            time.sleep(0.6)
            footprints.append(Footprint.of(batch.pid))
    print(f"{statuses.total()} executions on {THREADS} threads, in {time.perf_counter() - started:.0f} s")
    print(f"  {', '.join(f'{status} {count}' for status, count in statuses.most_common())}")
    print(f"  wrong outcome or fuel: {wrong}; exit code: {batch.returncode}")
    flat = True
    for name, slack, series in zip(Footprint._fields, SLACK, zip(*footprints, strict=True), strict=True):
        early, late = min(series[ROUNDS // 4 : ROUNDS // 2]), min(series[-ROUNDS // 4 :])
        flat &= late - early <= slack
        print(f"  {name}: {' '.join(f'{value:.0f}' for value in series)}")
        print(f"    growth {late - early:+.1f} (target: at most {slack})")
    return flat and not wrong and not batch.returncode


def hold_sessions(fuelbox: str, folder: Path, count: int, name: str, value: str, read: str) -> bool:
    """Each session keeps a value and a file of its own, has a runaway undone, and must then still have both."""
    flags = "--max-sessions", str(count), "--total-memory", "64G", "--timeout", "100"
    with serving(fuelbox, folder / f"{name}.db", *flags) as (port, pid):
        connection = HTTPConnection("127.0.0.1", port)

        def call(method: str, path: str, **body: object) -> Any:
            connection.request(method, f"/v1/sessions{path}", json.dumps(body) if body else None)
            return json.loads(connection.getresponse().read() or "{}")

        def gives(session: str, code: str, status: str = "SUCCESS", stdout: str = "", **keys: object) -> bool:
            outcome = call("POST", f"/{session}/executions", code=code, **keys)
            return (outcome.get("status"), outcome.get("stdout")) == (status, stdout)

        sessions, right = [], 0
        for number in range(count):
            sessions.append(call("POST", "")["id"])
            right += gives(sessions[-1], f"N = {number}\n{value}\nwith open('mine', 'w') as f: f.write(str(N))")
            if number == 0:
                one = Footprint.of(pid)
        runaway = "kept = None; open('mine', 'w').close()\nwhile True: pass"
        right += sum(gives(session, runaway, "CPU_LIMIT", limits={"fuel": "3M"}) for session in sessions)
        for number in random.Random(1).sample(range(count), count):
            right += gives(sessions[number], f"print({read}, open('mine').read())", stdout=f"{number} {number}\n")
        every = Footprint.of(pid)
        for session in sessions[1:]:
            call("DELETE", f"/{session}")
        time.sleep(1)
        after = Footprint.of(pid)
    each = Footprint(*((many - first) / (count - 1) for many, first in zip(every, one, strict=True)))
    print(f"{count} live sessions with {name}: {3 * count - right} of {3 * count} turns wrong")
    print(f"  each: {each.private_mb:.2f} MB, {each.descriptors:.1f} descriptors, {each.mappings:.1f} mappings")
    print(f"  one, all, and one again: {'; '.join(' '.join(f'{n:.0f}' for n in at) for at in (one, every, after))}")
    freed = after.descriptors - one.descriptors <= SLACK.descriptors and after.mappings - one.mappings < max(
        count / 10, SLACK.mappings
    )
    freed &= after.private_mb <= IDLE_MB
    print(f"  their memory, descriptors and mappings came back: {'yes' if freed else 'no'}")
    return right == 3 * count and freed


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fuelbox", nargs="?", default=os.environ.get("FUELBOX", "fuelbox"), help="the binary")
    parser.add_argument("--executions", type=int, default=100_000)
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--greedy-seconds", type=float, default=120, help="0 leaves out soak_greedy.py")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [soak(given.fuelbox, Path(folder), given.executions)] if given.executions else []
        for share, *kind in SESSIONS if given.sessions else []:
            met.append(hold_sessions(given.fuelbox, Path(folder), max(2, given.sessions // share), *kind))
        if given.greedy_seconds:
            met.append(single_runs(given.fuelbox, Path(folder)))
            met.append(greedy_server(given.fuelbox, Path(folder), given.greedy_seconds))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
