import asyncio
import os

import pytest

import fuelbox


def test_more_programs_than_run_at_once():
    async def main():
        return await asyncio.gather(*(fuelbox.run_async(f"{n} * 2", timeout_s=60) for n in range(100)))

    assert [out.result for out in asyncio.run(main())] == list(range(0, 200, 2))


def test_functions_and_callbacks_run_on_the_callers_loop():
    async def main():
        heard = asyncio.Queue()
        keywords = {"functions": {"hear": heard.get}, "on_stdout": heard.put, "timeout_s": 60}
        return await fuelbox.run_async("print('echo', end='')\nhear()", **keywords)

    assert asyncio.run(main(), debug=True).result == "echo"


def test_cancelling_stops_the_turn_and_undoes_it():
    async def main():
        started = asyncio.Event()
        async with fuelbox.Session(timeout_s=600) as session:
            await session.run_async("x = 1")
            code = "x = 2\nprint(x)\nwhile True: pass"
            running = asyncio.create_task(session.run_async(code, on_stdout=lambda _: started.set()))
            waiting = asyncio.create_task(session.run_async("x = 3"))
            await started.wait()
            for task in waiting, running:
                task.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await task
            return await asyncio.wait_for(session.run_async("x"), 60)

    assert asyncio.run(main()).result == 1


def test_turns_run_in_the_order_in_which_they_were_asked_for():
    async def main():
        with fuelbox.Session() as session:
            session.run("seen = []")
            await asyncio.gather(*(session.run_async(f"seen.append({n})") for n in range(20)))
            return session.run("seen").result

    assert asyncio.run(main()) == list(range(20))


def test_a_bad_request_raises():
    with pytest.raises(fuelbox.InvalidRequestError, match="seed"):
        asyncio.run(fuelbox.run_async("1", seed=-1))


def test_functions_may_run_programs_while_every_place_is_taken():
    count = max(32, 2 * os.cpu_count())

    async def main():
        waiting, all_waiting = [], asyncio.Event()

        async def tool():
            waiting.append(1)
            if len(waiting) == count:
                all_waiting.set()
            await all_waiting.wait()
            return (await fuelbox.run_async("1 + 1", timeout_s=60)).result

        runs = (fuelbox.run_async("tool()", functions={"tool": tool}, timeout_s=60) for _ in range(count))
        return await asyncio.gather(*runs)

    assert [out.result for out in asyncio.run(main())] == [2] * count


def test_the_async_methods_wait_for_a_turn_that_needs_the_loop(tmp_path):
    async def main():
        entered, release = asyncio.Event(), asyncio.Event()

        async def hold():
            entered.set()
            await release.wait()

        session = fuelbox.Session(functions={"hold": hold}, timeout_s=60)
        turn = asyncio.create_task(session.run_async("hold(); x = 1; print(2, file=open('f', 'w'), flush=True)"))
        await entered.wait()
        waiting = session.fork_async(), session.read_file_async("f"), session.save_async(tmp_path / "s")
        behind = asyncio.gather(*waiting, session.close_async())
        await asyncio.sleep(0.05)
        release.set()
        branch, content, _, _ = await behind
        return (await turn).status, (await branch.run_async("x")).result, content

    assert asyncio.run(main()) == ("SUCCESS", 1, b"2\n")
    assert fuelbox.Session.load(tmp_path / "s").run("x").result == 1
