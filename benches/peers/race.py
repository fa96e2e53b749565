"""Runs the workloads on the peers, by turns."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from measure import by_turns

from . import worker
from .sandboxes import COMMAND, NATIVE, OURS, Peer
from .workloads import Workload


@dataclass
class Row:
    """One workload's results. A peer that cannot run it has no time."""

    workload: Workload
    ms: dict[Peer, float] = field(default_factory=dict)
    fuel: int | None = None

    @property
    def fuel_rate(self) -> float | None:
        """In G a second."""
        return self.fuel and self.fuel / self.ms[OURS] / 1e6


def race(peers: Sequence[Peer], workloads: Sequence[Workload], rounds: int) -> list[Row]:
    # Fuelbox's guest has one core, so native BLAS gets one too.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # A native process would search it on every import.
    os.environ.pop("PYTHONPATH", None)
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        processes = {peer: stack.enter_context(ProcessPoolExecutor(1, spawn)) for peer in peers}
        return [_row(processes, workload, rounds) for workload in workloads]


def _row(processes: dict[Peer, ProcessPoolExecutor], workload: Workload, rounds: int) -> Row:
    print(f"running {workload.title}", flush=True)
    row, able, expected = Row(workload), [], NATIVE.start()(workload.code).text
    # This first run also warms each peer up.
    for peer, process in processes.items():
        answer = process.submit(worker.attempt, peer, workload.code).result()
        if not isinstance(answer, str) and answer.text == expected:
            able.append(peer)
            row.fuel = row.fuel or answer.fuel
            continue
        why = answer if isinstance(answer, str) else f"it printed {answer.text!r}, and native Python {expected!r}"
        if peer in (OURS, COMMAND):
            raise SystemExit(f"{peer.title} failed on {workload.title}: {why}")
        print(f"  {peer.title} cannot: {why}", flush=True)

    def turn(peer: Peer) -> float:
        return processes[peer].submit(worker.turn, peer, workload.code, expected).result()

    row.ms.update(zip(able, by_turns(*(partial(turn, peer) for peer in able), rounds=rounds, warm_up=0), strict=True))
    return row
