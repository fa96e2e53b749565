"""How calls to tools are made, overlap, wait and are listed. test_tool_types.py has their arguments and values."""

import asyncio
import contextvars
import functools
import json
import pickle
import threading
import time

import pytest

import fuelbox
from fuelbox import CallSummary, Tools


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


async def double(n: int) -> int:
    return 2 * n


def result(code, tools, **keywords):
    out = fuelbox.run(code, tools=tools, timeout_s=60, **keywords)
    assert out.success, out.for_model()
    return out.result


def test_an_async_tool_is_awaited_and_a_plain_one_is_not():
    code = (
        "import inspect\nadd(1), await double(4), inspect.iscoroutinefunction(add), inspect.iscoroutinefunction(double)"
    )
    assert result(code, Tools([add, double])) == (2, 8, False, True)
    assert result("plus(1, b=5)", {"plus": add}) == 6
    assert result("[add(1, 2), await double(4)]", [add, double], runtime="javascript") == [3, 8]


def meeting(size, is_async):
    """A tool that returns only once `size` calls are in it, the last first."""
    barrier = threading.Barrier(size)

    def meet(n: int) -> int:
        barrier.wait(30)
        time.sleep(0.01 * (size - n))
        return n

    async def meet_async(n: int) -> int:
        return await asyncio.to_thread(meet, n)

    return Tools({"meet": meet_async if is_async else meet})


THREADS = "from concurrent.futures import ThreadPoolExecutor, as_completed\npool = ThreadPoolExecutor(5)\n"


@pytest.mark.parametrize(
    "is_async, runtime, code",
    [
        (True, "python", "import asyncio\nawait asyncio.gather(*map(meet, range(5)))"),
        (True, "python", "import asyncio\n[await n for n in asyncio.as_completed([meet(n) for n in range(5)])]"),
        (False, "python", "import asyncio\nawait asyncio.gather(*(asyncio.to_thread(meet, n) for n in range(5)))"),
        (False, "python", THREADS + "list(pool.map(meet, range(5)))"),
        (True, "python", THREADS + "import asyncio\nlist(pool.map(lambda n: asyncio.run(meet(n)), range(5)))"),
        (True, "javascript", "await Promise.all([0, 1, 2, 3, 4].map(meet))"),
    ],
)
def test_calls_overlap(is_async, runtime, code):
    assert sorted(result(code, meeting(5, is_async), runtime=runtime)) == [0, 1, 2, 3, 4]


def test_the_outcome_does_not_depend_on_which_call_finished_first():
    code = """import asyncio, time
async def one(n): print(await wait(n), time.monotonic())
await asyncio.gather(*map(one, range(4)))"""

    def outcome(delays):
        async def wait(n):
            await asyncio.sleep(delays[n])
            return n

        out = fuelbox.run(code, tools=[wait], seed=1, start_time="2025-01-01T00:00:00Z")
        return out.stdout, out.metrics.fuel

    rising, falling = outcome([0, 0.02, 0.04, 0.06]), outcome([0.06, 0.04, 0.02, 0])
    assert rising == falling and [line[0] for line in rising[0].splitlines()] == list("0123")


def test_at_most_32_calls_overlap():
    running, most = 0, 0

    async def count(n):
        nonlocal running, most
        running += 1
        most = max(most, running)
        while most < 32:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        running -= 1
        return n

    assert result("import asyncio\nawait asyncio.gather(*map(count, range(100)))", [count]) == list(range(100))
    assert most == 32


def test_a_busy_loop_or_thread_does_not_keep_a_reply_away():
    polling = """import asyncio
task = asyncio.create_task(double(2))
while not task.done(): await asyncio.sleep(0)
task.result()"""
    assert result(polling, [double]) == 4
    spinning = (
        "import threading\ndef spin():\n  while True: pass\nthreading.Thread(target=spin, daemon=True).start()\nadd(1)"
    )
    assert result(spinning, [add]) == 2


def test_waiting_has_its_own_budget():
    assert fuelbox.run("nap(1.2)", tools={"nap": time.sleep}, timeout_s=1).success
    release = threading.Event()
    out = fuelbox.run("add(1)\napprove()", tools=Tools({"add": add, "approve": release.wait}, wait_s=0.5))
    release.set()
    assert (
        (out.status, out.error.line) == ("TIMEOUT", 2)
        and "approve" in out.error.message
        and "wait_s" in out.error.message
    )
    assert out.calls == [CallSummary("add", True), CallSummary("approve", False, unanswered=True)]
    assert "approve (1 without an answer)" in out.for_model() and "endless loop" not in out.for_model()


def test_an_undone_turn_lists_its_calls():
    def charge(amount: int):
        if amount > 100:
            raise fuelbox.HostError("declined")

    code = """charge(5)
try: charge(500)
except HostError: pass
try: charge('x')
except TypeError: pass
old()
while True: pass"""
    with fuelbox.Session(tools=[charge], functions={"old": lambda: None}) as session:
        out = session.run(code, fuel=200_000_000)
    assert out.undone and out.to_dict()["calls"] == [
        {"name": "charge", "ok": True},
        {"name": "charge", "ok": False},
        {"name": "old", "ok": True},
    ]
    assert "undone" in out.for_model() and "charge (1 succeeded, 1 failed)" in out.for_model()


def test_a_call_that_is_under_way_at_a_limit_is_waited_for():
    async def slow():
        await asyncio.sleep(0.2)

    code = "import asyncio\ntask = asyncio.create_task(slow())\nawait asyncio.sleep(0)\nwhile True: pass"
    out = fuelbox.run(code, tools=[slow], fuel=100_000_000)
    assert (out.status, out.calls) == ("CPU_LIMIT", [CallSummary("slow", True)])


def test_the_host_chooses_whether_an_error_is_shown(caplog):
    def fail():
        raise KeyError("password")

    hidden = fuelbox.run("fail()", tools=[fail])
    assert hidden.error.type == "HostError" and "password" not in str(hidden.to_dict()) and "password" in caplog.text
    assert fuelbox.run("fail()", tools=Tools([fail], show_errors=True)).error.message == "KeyError: 'password'"
    caught = "try { fail() } catch (error) { error instanceof HostError }"
    assert result(caught, [fail], runtime="javascript") is True
    assert fuelbox.run("1\nawait double('x')", tools=[double], runtime="javascript").error.line == 2


@pytest.mark.parametrize("runtime", ["python", "javascript"])
def test_a_turn_has_its_own_tools_in_place_of_the_sessions(runtime):
    with fuelbox.Session(tools=[add], runtime=runtime) as session:
        assert session.run("kept = add; add(1)").result == 2
        assert session.run("await double(2)", tools=[double]).result == 4
        assert "add" in session.run("add(1)", tools=[double]).error.message
        assert "no tool named add" in session.run("kept(1)", tools=[]).error.message
        assert session.run("kept(2) + add(3)").result == 7
        assert not session.run("await double(2)").success


def test_a_task_gets_its_reply_in_a_later_turn(tmp_path):
    with fuelbox.Session(tools=[double]) as session:
        first = session.run("import asyncio\ntask = asyncio.create_task(double(4))\nawait asyncio.sleep(0)")
        assert first.calls == [CallSummary("double", True)]
        session.save(tmp_path / "saved")
    assert fuelbox.Session.load(tmp_path / "saved", tools=[double]).run("await task + await double(1)").result == 10


def test_tools_work_in_batches_shells_and_under_rules():
    assert [out.result for out in fuelbox.run_many(["add(1)", "add(2)"], tools=[add])] == [2, 3]
    assert fuelbox.run("python -c 'print(add(2))'", runtime="shell", tools=[add]).stdout == "3\n"
    assert result("add(1) + await double(1)", [add, double], policy="analysis") == 4
    with pytest.raises(fuelbox.InvalidRequestError, match="tools"):
        fuelbox.Plugin(".", tools=[add])


def test_an_async_tool_runs_on_the_callers_loop_and_is_cancelled_with_the_run():
    user = contextvars.ContextVar("user")

    async def main():
        entered, cancelled = asyncio.Event(), asyncio.Event()

        async def whoami():
            return user.get(), asyncio.get_running_loop() is loop

        async def hang():
            entered.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        loop = asyncio.get_running_loop()
        user.set("ann")
        assert (await fuelbox.run_async("await whoami()", tools=[whoami])).result == ("ann", True)
        run = asyncio.create_task(fuelbox.run_async("await hang()", tools=[hang]))
        await entered.wait()
        run.cancel()
        await asyncio.wait_for(cancelled.wait(), 30)

    asyncio.run(main())


def test_a_tool_cannot_use_the_session_that_waits_for_it():
    session = fuelbox.Session(tools=Tools({"again": lambda: session.run("1")}, show_errors=True))
    assert "cannot use the session" in session.run("again()").error.message


def test_a_program_cannot_set_what_a_partial_has_fixed():
    def orders(status: str, user: str = "nobody", **filters):
        """List orders."""
        return user

    tools = Tools([functools.partial(orders, user="ann")])
    assert tools.stubs() == 'def orders(status: str, **filters):\n    """List orders."""\n'
    assert result("orders('open')", tools) == "ann"
    assert fuelbox.run("orders('open', user='bob')", tools=tools).error.type == "TypeError"


def test_an_audited_run_replays_without_its_tools(host):
    done = host.run("""
        import json, random, subprocess, sys
        async def draw(n: int): return [n, random.random()]
        def fail(): raise OSError("secret")
        code = '''import asyncio
        print(await asyncio.gather(draw(1), draw("two"), asyncio.to_thread(fail), return_exceptions=True))'''
        out = fuelbox.run(code, tools=[draw, fail], policy="agent")
        assert out.success, out.stderr
        fuelbox.flush()
        subprocess.run([sys.executable, "-m", "fuelbox", "replay", out.execution_id, "--json"], check=True)
    """)
    replay = json.loads(done.stdout)
    assert replay["matched"] and "TypeError" in replay["outcome"]["stdout"] and len(replay["outcome"]["calls"]) == 2


def test_other_kinds_of_callable():
    async def count(n: int):
        for each in range(n):
            yield each

    @functools.wraps(double)
    def logged(*args):
        return double(*args)

    class Greeter:
        """Greet someone."""

        async def __call__(self, name: str) -> str:
            return f"Hello, {name}"

    async def leave():
        raise SystemExit

    tools = Tools({"count": count, "logged": logged, "greet": Greeter(), "biggest": max, "leave": leave})
    assert 'async def greet(name: str) -> str:\n    """Greet someone."""' in tools.stubs()
    assert fuelbox.run("await leave()", tools=tools).error.type == "HostError"
    assert result("await count(2), await logged(2), await greet('A'), biggest(1, 2)", tools) == (
        [0, 1],
        4,
        "Hello, A",
        2,
    )


def test_tools_can_be_pickled():
    assert result("add(1)", pickle.loads(pickle.dumps(Tools([add], wait_s=5)))) == 2


@pytest.mark.parametrize(
    "tools, wait_s, words",
    [
        (add, 1, "must be a list"),
        (["add"], 1, "must be a list"),
        ([lambda: 1], 1, "has no name"),
        ([add, add], 1, "two tools are named add"),
        ({"get-weather": add}, 1, "such as to get_weather"),
        ({"class": add}, 1, "such as to class_"),
        ([add], 0, "above 0"),
        ([add], "long", "above 0"),
    ],
)
def test_bad_tools_are_refused(tools, wait_s, words):
    with pytest.raises(fuelbox.InvalidRequestError, match=words):
        Tools(tools, wait_s)
