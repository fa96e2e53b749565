"""Runs the stages of pipelines by turns, as coroutines.

A stage that has to wait yields the condition that it waits for. `python` cannot yield, so it runs the other stages
from inside its own reads and writes.
"""

import os
import sys
from bisect import insort
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from types import coroutine
from typing import Any

Condition = Callable[[], object]
_MOST = 500


class Task:
    def __init__(self, work: Coroutine[Any, Any, int], place: tuple[int, ...]) -> None:
        self.work = work
        # Its index in each pipeline around it. A task can get input only from tasks with a lower place.
        self.place = place
        self.ready: Condition = _always
        self.cwd = os.getcwd()
        self.status: int | None = None


_tasks: list[Task] = []
# The tasks on the stack, the innermost last.
running: list[Task] = []


def _always() -> bool:
    return True


@coroutine
def wait(condition: Condition) -> Generator[Condition]:
    if not condition():
        yield condition


@coroutine
def give_way() -> Generator[Condition]:
    """Let the other stages pass on what they have, before something that holds up all of them."""
    if len(_tasks) > 1:
        yield _always


def start(work: Coroutine[Any, Any, int], index: int) -> Task:
    if len(_tasks) >= _MOST:
        work.close()
        raise RecursionError
    task = Task(work, (*(running[-1].place if running else ()), index))
    insort(_tasks, task, key=lambda each: each.place)
    return task


def run_until(condition: Condition) -> None:
    """Run the tasks that are not on the stack, until the condition holds or none of them can go on."""
    moved = True
    while moved and not condition():
        moved = False
        for task in _tasks.copy():
            if task.status is None and task not in running and task.ready():
                _step(task)
                moved = True


def abandon() -> None:
    while _tasks:
        _tasks.pop().work.close()


def _step(task: Task) -> None:
    before, depth = os.getcwd(), sys.getrecursionlimit()
    if running:
        # The `python` below may be close to its own limit.
        sys.setrecursionlimit(depth + 1000)
    enter(task.cwd)
    running.append(task)
    try:
        task.ready = task.work.send(None)
        task.cwd = os.getcwd()
    except StopIteration as end:
        task.status = end.value
        _tasks.remove(task)
    except BaseException:
        # Such as what the signal handler of a `python` below it has raised.
        task.status = 2
        _tasks.remove(task)
        raise
    finally:
        running.pop()
        sys.setrecursionlimit(depth)
        enter(before)


def enter(folder: str) -> None:
    """Go back to a working directory, unless it has been removed."""
    if folder != os.getcwd():
        with suppress(OSError):
            os.chdir(folder)
