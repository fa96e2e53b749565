import asyncio
import contextvars
import threading
from datetime import date

import fuelbox


def test_values_go_both_ways():
    code = "from datetime import date\necho(bytes(100), (1, 2), day=date(2024, 2, 29))"
    out = fuelbox.run(code, functions={"echo": lambda *args, **kwargs: (args, kwargs)})
    assert out.result == ((bytes(100), (1, 2)), {"day": date(2024, 2, 29)})


def test_only_a_host_error_shows_its_message(caplog):
    def fail(shown):
        raise fuelbox.HostError("no such city") if shown else KeyError("password")

    assert fuelbox.run("fail(True)", functions={"fail": fail}).error.message == "no such city"
    hidden = fuelbox.run("fail(False)", functions={"fail": fail})
    assert hidden.error.type == "HostError" and "password" not in str(hidden.to_dict())
    assert [(record.name, "KeyError: 'password'" in record.message) for record in caplog.records] == [("fuelbox", True)]


def test_the_timeout_holds_while_a_function_runs():
    release = threading.Event()
    assert fuelbox.run("hang()", functions={"hang": release.wait}, timeout_s=0.3).status == "TIMEOUT"
    release.set()


def test_a_function_sees_the_callers_context_and_may_run_a_program():
    user = contextvars.ContextVar("user")
    user.set("ada")
    functions = {"who": lambda: fuelbox.run("name.upper()", globals={"name": user.get()}).result}
    assert fuelbox.run("who()", functions=functions).result == "ADA"


def test_async_functions_share_one_loop_when_the_caller_has_none():
    async def loop():
        await asyncio.sleep(0)
        return id(asyncio.get_running_loop())

    assert fuelbox.run("len({loop(), loop()})", functions={"loop": loop}).result == 1


def test_an_async_function_is_cancelled_with_the_program():
    cancelled = threading.Event()

    async def hang():
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    assert fuelbox.run("hang()", functions={"hang": hang}, timeout_s=1).status == "TIMEOUT"
    assert cancelled.wait(30)


def test_the_log_of_failures_is_bounded(caplog):
    code = "for _ in range(150):\n    try: lookup('x' * 100_000)\n    except HostError: pass"
    assert fuelbox.run(code, functions={"lookup": {}.__getitem__}, timeout_s=60).success
    assert len(caplog.records) == 101 and "not logged" in caplog.messages[-1]
    assert all("KeyError" in message and len(message) < 9000 for message in caplog.messages[:100])
