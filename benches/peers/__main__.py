import argparse
import shutil
from pathlib import Path

from measure import conduct

import peers

from . import page
from .chart import draw
from .race import race
from .sandboxes import BUBBLEWRAP, PEERS
from .targets import TARGETS
from .workloads import PANDAS, PRINT, ROOT, kernels


def main() -> bool:
    workloads = [PRINT, PANDAS, *kernels()]
    parser = argparse.ArgumentParser(prog="scripts/bench peers", description=peers.__doc__)
    parser.add_argument("--peers", nargs="+", choices=[peer.name for peer in PEERS], help="only these")
    parser.add_argument("--workloads", nargs="+", choices=[each.name for each in workloads], help="only these")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each peer gets at each workload")
    parser.add_argument("--page", type=Path, help="write to this page, even after a part of the run")
    given = parser.parse_args()
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")

    chosen = [peer for peer in PEERS if not given.peers or peer.name in given.peers]
    if BUBBLEWRAP in chosen and not shutil.which("bwrap"):
        print("bubblewrap is skipped: bwrap is not installed")
        chosen.remove(BUBBLEWRAP)
    rows = race(chosen, [each for each in workloads if each.name in (given.workloads or [each.name])], given.rounds)
    print("", page.times(chosen, rows), page.targets(rows), sep="\n\n")

    if given.page or not (given.peers or given.workloads):
        path = given.page or ROOT / "docs" / "performance.md"
        page.write(path, path.with_suffix(".svg"), chosen, rows, given.rounds)
        draw(path.with_suffix(".svg"), chosen, rows)
        print(f"\nwrote {path} and its chart")
    return all(target.is_met_by(ratio) for target in TARGETS if (ratio := target.measured(rows)) is not None)


if __name__ == "__main__":
    conduct(lambda _: main())
