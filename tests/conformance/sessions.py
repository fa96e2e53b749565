"""A session that one build begins and another resumes."""

import shutil
from pathlib import Path

from build import SEED, START_TIME, Json, User, settled

FILE = "session.fbs"
FLAGS = ["--session", FILE, "--no-record", "--timeout", "600"]
FIXED = ["--seed", str(SEED), "--start-time", START_TIME]
FIRST = """\
import msgspec, random, time, numpy as np
log = open('log.txt', 'w')
log.write('begun')
draws = [random.random()]
"""
# Enough to be written to the session's own file, which has to grow while it is mapped.
SECOND = "table = np.arange(2_000_000.0)\nsquares = (n * n for n in range(100))\nnext(squares), next(squares)"
# One process takes these in turn, so each starts from the memory that the one before left. The second is undone.
STATEMENTS = """\
more = table * 2
table[:] = 0; bytearray(1 << 30)
table[::1000] += 1
more[5] = -1
float(table.sum()), float(more.sum())
"""
STATEMENTS_PRINT = b"(1999999002000.0, 3999997999989.0)\n"
LAST = """\
log.write(', resumed')
log.close()
print(next(squares), draws, msgspec.json.encode(random.random()), time.time(), table[1000])
"""


def begin(user: User, folder: Path) -> Json:
    turns = [user.json("run", *FLAGS, *FIXED, "-c", FIRST), user.json("run", *FLAGS, "-c", SECOND)]
    shutil.copy(user.folder / FILE, folder)
    return {f"session/turn-{number}": turn for number, turn in enumerate(turns, 1)}


def resume(user: User, folder: Path) -> Json:
    """The outcome of the last turn."""
    shutil.copy(folder / FILE, user.folder)
    typed = user.run("repl", *FLAGS, stdin=STATEMENTS.encode())
    # One line names the limit and one says that the turn was undone. Any more is a warning.
    if typed.stdout != STATEMENTS_PRINT or len(typed.stderr.splitlines()) != 2:
        raise SystemExit(f"the session of {folder.name} printed {typed.stdout!r} and {typed.stderr!r}")
    last = user.json("run", *FLAGS, "-c", LAST)
    if not last["stdout"].startswith("4 [0.") or not last["stdout"].endswith(" 1001.0\n"):
        raise SystemExit(f"the session of {folder.name} ended with {last}")
    return settled(last)
