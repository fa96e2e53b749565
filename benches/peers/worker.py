"""What happens in a peer's own process. Peers that embed wasmtime cannot share one: their signal handlers clash."""

import functools
import statistics
import time

from .sandboxes import Peer, Printed, Runner

TURN_S = 0.25


@functools.cache
def _runner(peer: Peer) -> Runner:
    run = peer.start()
    run("left_behind = 1")
    if run("try:\n    left_behind\nexcept NameError:\n    print('fresh')").text != "fresh\n":
        raise RuntimeError(f"{peer.title} kept a variable from one run to the next")
    return run


def attempt(peer: Peer, code: str) -> Printed | str:
    """What the program printed, or why the peer cannot run it. A peer that cannot start at all raises."""
    run = _runner(peer)
    try:
        return run(code)
    except Exception as error:
        return (str(error).strip() or repr(error)).splitlines()[-1]


def turn(peer: Peer, code: str, expected: str) -> float:
    """The median seconds of as many runs as fit in a turn, and at least one."""
    run, taken = _runner(peer), list[float]()
    end = time.perf_counter() + TURN_S
    while not taken or time.perf_counter() < end:
        started = time.perf_counter()
        printed = run(code).text
        taken.append(time.perf_counter() - started)
        if printed != expected:
            raise RuntimeError(f"{peer.title} printed {printed!r} in place of {expected!r}")
    return statistics.median(taken)
