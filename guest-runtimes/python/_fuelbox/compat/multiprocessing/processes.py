"""`multiprocessing`, `ProcessPoolExecutor` and joblib, with a thread for each process.

The standard library's own pools and queues run unchanged, so what passes through them is still pickled. The one
difference is that all "processes" share the program's globals.
"""

import _thread
import sys
import traceback
from time import sleep as _sleep
from typing import Any

from ... import hostcall, protocol
from ...hooks import after_import
from ...tracebacks import hide_runner
from . import pipes

_SIGINT, _SIGKILL, _SIGTERM = 2, 9, 15


class Popen:
    """The interface that `multiprocessing.Process` needs from a start method. The object is its own sentinel."""

    def __init__(self, process: Any) -> None:
        self.returncode: int | None = None
        self.sentinel = self
        self._signal = 0
        args = [_own_copy(each) for each in getattr(process, "_args", ())]
        held = [*args, *getattr(process, "_kwargs", {}).values(), *vars(process).values()]
        self._ends: list[Any] = [each for each in held if isinstance(each, pipes.End)]
        for end in self._ends:
            end.inherit(process)
        # `Process.start` deletes these attributes as soon as this returns. `_run` waits for that and then restores
        # them.
        self._task = {name: getattr(process, name, None) for name in ("_target", "_kwargs")} | {"_args": tuple(args)}
        self._ident = _thread.start_new_thread(self._run, (process,))
        self.pid = 100 + (self._ident & 0xFFFF)

    def _run(self, process: Any) -> None:
        pipes.local.process = process
        code = 1
        try:
            while hasattr(process, "_target"):
                _sleep(0)
            vars(process).update(self._task)
            process.run()
            code = 0
        except SystemExit as leaving:
            code = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        except BaseException as error:
            hide_runner(error)
            print(
                f"Process {process.name}:",
                "".join(traceback.format_exception(error)),
                sep="\n",
                end="",
                file=sys.stderr,
            )
        finally:
            hostcall.ask(protocol.END_THREADS, [self._ident, False])
            self.returncode = -self._signal or code
            for end in self._ends:
                end.close()
            pipes.notify()

    def is_ready(self) -> bool:
        return self.returncode is not None

    def poll(self, flag: int = 0) -> int | None:
        return self.returncode

    def wait(self, timeout: float | None = None) -> int | None:
        pipes.wait_for(self.is_ready, timeout)
        return self.returncode

    def _end(self, signal: int) -> None:
        if self.returncode is None and not self._signal:
            self._signal = signal
            hostcall.ask(protocol.END_THREADS, [self._ident, True])

    def interrupt(self) -> None:
        self._end(_SIGINT)

    def terminate(self) -> None:
        self._end(_SIGTERM)

    def kill(self) -> None:
        self._end(_SIGKILL)

    def close(self) -> None:
        """There is nothing to release."""


def _own_copy(argument: Any) -> object:
    """Copy a mutable argument, so that a child that changes it does not change its parent's object."""
    copied = type(argument).__name__ in ("list", "dict", "set", "bytearray", "ndarray", "DataFrame", "Series")
    return argument.copy() if copied else argument


@after_import("multiprocessing.process")
def _know_the_current_process(module: Any) -> None:
    module.current_process = lambda: pipes.current() or module._current_process
    module.parent_process = lambda: module._current_process if pipes.current() else None


@after_import("multiprocessing.context")
def _start_threads(module: Any) -> None:
    pipes.install()
    for name in "Process", "ForkProcess", "SpawnProcess", "ForkServerProcess":
        getattr(module, name)._Popen = staticmethod(Popen)
    module.ForkServerContext._check_available = lambda context: None


@after_import("multiprocessing.queues")
def _close_only_in_the_parent(module: Any) -> None:
    close, join = module.Queue.close, module.Queue.join_thread
    module.Queue.close = lambda queue: None if pipes.current() else close(queue)
    module.Queue.join_thread = lambda queue: None if pipes.current() else join(queue)


@after_import("joblib._multiprocessing_helpers")
def _keep_joblib_in_one_thread(module: Any) -> None:
    module.mp = module.assert_spawning = None


@after_import("joblib.parallel")
def _accept_every_backend(module: Any) -> None:
    module.BACKENDS.update(loky=module.ThreadingBackend, multiprocessing=module.ThreadingBackend)
