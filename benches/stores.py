"""What recording costs, and how long each question takes at a million rows, on SQLite and on PostgreSQL.

Both stores get the same rows by plain SQL, each of a different program, and must give the same answers. The peer is
one plain scan of the table by the same database. Exits with 1 if a figure misses its target.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from measure import FUELBOX, TRIVIAL, by_turns, conduct, lines, report, seconds, timed

ROWS = 1_000_000
# A row starts every two seconds from here, for 23 days.
START = int(datetime(2025, 1, 1, tzinfo=timezone.utc).timestamp())
QUESTIONS = [
    "stats",
    "stats --since 2025-01-23",
    "stats --since 2025-01-02",
    "stats --status success",
    "stats --meta team=red",
    "stats --meta user=77777",
    "history",
    "history --until 2025-01-02",
    "history --status success",
    "history --status crash",
    "history --meta team=red",
    "history --meta user=77777",
    "history --code-hash 12345",
]
SCAN = "SELECT max(fuel) FROM sandbox_metrics"


@dataclass
class Store:
    name: str
    url: str
    execute: Callable[[str], object]
    # The SQL for the time and the metadata of row `n`.
    time: str
    metadata: str


def fill(store: Store) -> None:
    """One row in ten failed, with one of a hundred messages."""
    noise = "(n * 2654435761 % 4294967291)"
    columns = {
        "execution_id": "'019b53a7-6f00-7000-8000-' || (100000000000 + n)",
        "timestamp": store.time,
        "created_at": store.time,
        "code_hash": f"substr({noise} || '{'f' * 64}', 1, 64)",
        "status": "CASE WHEN n % 10 = 0 THEN 'FAILURE' ELSE 'SUCCESS' END",
        "success": "n % 10 <> 0",
        "error_type": "CASE WHEN n % 10 = 0 THEN 'NameError' END",
        "error_message": "CASE WHEN n % 10 = 0 THEN 'name x' || (n % 1000) || ' is not defined' END",
        "execution_time_ms": f"{noise} % 50000000 / 1e6",
        "memory_used_mb": f"{noise} % 800 / 16.0",
        "fuel": f"{noise} % 1000000007",
        "metadata": f"{store.metadata}('team', CASE WHEN n % 2 = 0 THEN 'red' ELSE 'blue' END, 'user', n % 100000)",
        "code_length, memory_peak_mb, disk_used_mb, exit_code, seed, cached": "120, 70.25, 0, 0, n, FALSE",
        "timeout_limit_s, memory_limit_mb, timeout_s, memory_mb": "5, 100, 5, 100",
        "output_limit_kb, disk_limit_mb, start_time": "10240, 64, '2025-01-01T00:00:00.123456789Z'",
        "policy, runtime, image, runtime_id": f"'default', 'python', 'bare', '{'a' * 64}'",
    }
    store.execute(
        f"""WITH RECURSIVE numbers (n) AS (
            SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {ROWS}
        )
        INSERT INTO sandbox_metrics ({", ".join(columns)}) SELECT {", ".join(columns.values())} FROM numbers"""
    )


def ask(words: str) -> object:
    return json.loads(subprocess.run([FUELBOX, *words.split(), "--json"], stdout=subprocess.PIPE, check=True).stdout)


def writer_us(count: int = 20_000) -> float:
    """The processor time of the thread that writes metrics, for each row of a batch on all cores."""
    with tempfile.TemporaryFile() as outcomes:
        batch = subprocess.Popen([FUELBOX, "batch"], stdin=subprocess.PIPE, stdout=outcomes)
        assert batch.stdin
        batch.stdin.write(lines([f"{TRIVIAL}  # {number}" for number in range(count)]))
        batch.stdin.flush()
        # Until an outcome has not come for so long that the last row is written.
        size = -1
        while size != (size := os.fstat(outcomes.fileno()).st_size):
            time.sleep(1)
        threads = Path(f"/proc/{batch.pid}/task").iterdir()
        [writer] = [thread for thread in threads if (thread / "comm").read_text() == "fuelbox-metrics\n"]
        nanoseconds = int((writer / "schedstat").read_text().split()[0])
        batch.communicate()
    return nanoseconds / count / 1000


def measure(store: Store, answers: dict[str, list[object]]) -> list[bool]:
    os.environ["FUELBOX_DATABASE_URL"] = store.url
    ask("stats")
    fill(store)
    if store.name == "PostgreSQL":
        store.execute("VACUUM ANALYZE sandbox_metrics")
    os.sync()
    scan = statistics.median(timed(partial(store.execute, SCAN)) for _ in range(3))
    print(f"{store.name}: a plain scan takes {scan:.2f} s")

    def question(words: str, rounds: int = 3, most: float = 1) -> bool:
        given = answers.setdefault(words, [])
        took = statistics.median(timed(lambda: given.append(ask(words))) for _ in range(rounds))
        if given[-1] != given[0]:
            raise SystemExit(f"the stores differ on `{words}`:\n{given[0]}\n{given[-1]}")
        return report(words, f"{took / scan:.1f} scans", took, "s", most=most)

    met = [question(words) for words in QUESTIONS]
    met.append(question("prune --older-than 2025-01-02", 1))

    met.append(report("the writer's processor time for a row", "", writer_us(), "µs", most=9))
    run = [FUELBOX, "run", "-c", TRIVIAL]
    on, off = by_turns(*(partial(seconds, run + flags, expected=b"4") for flags in ([], ["--no-record"])), rounds=100)
    report("what recording adds to a whole `fuelbox run`", f"{on:.1f} ms, {off:.1f} ms", on - off, "ms")
    # Half of the table, which takes time in proportion and has no target.
    question("prune --older-than 2025-01-14", 1, most=1e9)
    return met


def compare(scratch: Path, postgres_url: str) -> bool:
    def in_sqlite(statement: str) -> None:
        with closing(sqlite3.connect(f"{scratch}/metrics.db")) as database, database:
            database.execute(statement).fetchall()

    def in_postgres(statement: str) -> None:
        subprocess.run(["psql", "-Xq", postgres_url, "-c", statement], stdout=subprocess.DEVNULL, check=True)

    sqlite_time = f"datetime({START} + 2 * n, 'unixepoch') || '.000000Z'"
    stores = [
        Store("SQLite", f"sqlite:{scratch}/metrics.db", in_sqlite, sqlite_time, "json_object"),
        Store("PostgreSQL", postgres_url, in_postgres, f"to_timestamp({START} + 2 * n)", "jsonb_build_object"),
    ]
    answers: dict[str, list[object]] = {}
    return all([met for store in stores for met in measure(store, answers)])


def main(scratch: Path) -> bool:
    server = [str(Path(__file__).parents[1] / "scripts/postgres"), "-o", "fsync=on"]
    with subprocess.Popen(server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as postgres:
        assert postgres.stdout
        if not (url := postgres.stdout.readline().strip()):
            raise SystemExit("this benchmark needs Debian's package postgresql")
        return compare(scratch, url)


if __name__ == "__main__":
    conduct(main)
