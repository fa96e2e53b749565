"""What a call to a trivial tool costs, beside the same in monty. Needs the fuelbox package and pydantic-monty.

Exits with 1 if a call costs more.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from measure import by_turns, conduct, report, timed
from pydantic_monty import AsyncMonty, Monty

import fuelbox

CALLS = 900
LOOP = f"total = 0\nfor _ in range({CALLS}):\n    total = {{}}add(total, 1)\ntotal"


def add(a: int, b: int) -> int:
    return a + b


async def add_async(a: int, b: int) -> int:
    return a + b


def each_call(run: Callable[[], object]) -> Callable[[], float]:
    def checked() -> None:
        if (total := run()) != CALLS:
            raise SystemExit(f"the loop gave {total}")

    return lambda: timed(checked) / CALLS


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> bool:
    fuelbox_ms, monty_ms = by_turns(each_call(ours), each_call(theirs), rounds=25)
    return report(name, f"{1000 * fuelbox_ms:.0f} µs, {1000 * monty_ms:.0f} µs", fuelbox_ms / monty_ms, "x", most=1)


def plain() -> bool:
    code, tools = LOOP.format(""), fuelbox.Tools([add])
    with Monty() as pool:

        def in_monty() -> object:
            with pool.checkout() as session:
                return session.feed_run(code, external_lookup={"add": add})

        return compare("a call to a plain tool", lambda: fuelbox.run(code, tools=tools).result, in_monty)


def awaited(runner: asyncio.Runner) -> bool:
    code, tools = LOOP.format("await "), fuelbox.Tools({"add": add_async})
    pool = AsyncMonty()

    async def in_monty() -> object:
        async with pool.checkout() as session:
            return await session.feed_run(code, external_lookup={"add": add_async})

    async def open_pool() -> None:
        await pool.__aenter__()

    runner.run(open_pool())
    return compare(
        "a call to an async tool, on the host's loop",
        lambda: runner.run(fuelbox.run_async(code, tools=tools)).result,
        lambda: runner.run(in_monty()),
    )


def main(_: Path) -> bool:
    with asyncio.Runner() as runner:
        return all([plain(), awaited(runner)])


if __name__ == "__main__":
    conduct(main)
