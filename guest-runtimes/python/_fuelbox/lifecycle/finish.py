"""Ends a script or a turn.

A script ends as it does in CPython, except that only the program's own objects are finalized. The image's objects need
no cleaning up, because the memory is thrown away.
"""

import atexit
import gc
import sys
import time
from _io import BufferedRandom, BufferedWriter, FileIO, TextIOWrapper, _IOBase
from collections.abc import Callable
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .. import hostcall, protocol
from ..compat import mapped_files
from ..origin import is_users_file
from ..tracebacks import hide_runner

is_file = type.__instancecheck__.__get__(_IOBase)
_run_exit_functions = atexit._run_exitfuncs
_sleep = time.sleep
# Every run checks this, so it is the plain set inside the weak one.
_lent_maps = vars(mapped_files.lent)["data"]
# The order in which files are closed, outermost layer first. Other wrappers, such as GzipFile, have 1.
_CLOSE_ORDER: dict[type, int] = {TextIOWrapper: 0, BufferedWriter: 2, BufferedRandom: 2, FileIO: 3}
# Globals of these types are left in place at the end, because a finalizer may need them.
_KEPT_TYPES = (type, ModuleType, FunctionType, BuiltinFunctionType, str, int, float, _IOBase)
# How many times the remaining threads are told to exit before the runner gives up on the turn.
_ATTEMPTS = 200


def _has_threads() -> bool:
    return hostcall.send(protocol.END_THREADS, b"null") != b"0"


def join_threads(script: bool) -> None:
    """Wait for the threads that are not daemons."""
    threading: Any = sys.modules.get("threading")
    if threading is None or not _has_threads():
        return
    try:
        if script:
            threading._shutdown()
        else:
            _join_for_turn(threading)
    except Exception as error:
        hide_runner(error)
        with suppress(Exception):
            print(f"Exception ignored while waiting for threads to end: {error!r}", file=sys.stderr)


def _join_for_turn(threading: Any) -> None:
    # An executor's workers never exit by themselves. Shut it down so that they finish their work, then reset it so that
    # the next turn can use it.
    pools: Any = sys.modules.get("concurrent.futures.thread")
    executors = [] if pools is None else [each for each in gc.get_objects() if type(each) is pools.ThreadPoolExecutor]
    for executor in executors:
        if executor._threads and not executor._shutdown:
            executor.shutdown()
            executor._shutdown = False
            executor._threads.clear()
            executor._work_queue = type(executor._work_queue)()
            executor._idle_semaphore = threading.Semaphore(0)
    while others := [each for each in threading.enumerate()[1:] if not each.daemon and each.is_alive()]:
        others[0].join()


def script(keep_open: Callable[[Any], bool] | None = None) -> None:
    """End a script: run its exit functions and finalizers, and flush and close its files.

    A file stays open if `keep_open` returns true for it. By default only stdin does.
    """
    _run_exit_functions()
    _flush_streams()
    objects = gc.get_objects()
    finalized = [kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")]
    files = [file for file in filter(is_file, objects) if not (keep_open or _is_stdin)(file)] if finalized else []
    if not files and all(issubclass(kind, _IOBase) for kind in finalized):
        return
    del objects, finalized
    _call_on_each(files, "flush")
    main = id(getattr(sys.modules.get("__main__"), "__dict__", None))
    _drop_users_modules()
    gc.collect()
    _clear_surviving_globals(main)
    _flush_streams()
    # Close the outer layers first, so that a wrapper writes its last bytes before the file under it closes.
    _call_on_each(sorted(files, key=lambda file: _CLOSE_ORDER.get(type(file), 1)), "close")


def _is_stdin(file: Any) -> bool:
    stdin = sys.__stdin__
    try:
        return stdin is not None and (file is stdin or file is stdin.buffer or file is stdin.buffer.raw)  # type: ignore[attr-defined]
    except Exception:
        return False


def _call_on_each(files: list[Any], method: str) -> None:
    for file in files:
        with suppress(Exception):
            getattr(file, method)()


def _flush_streams() -> None:
    if _lent_maps:
        mapped_files.write_back_all()
    for name in "stdout", "stderr":
        try:  # noqa: SIM105
            getattr(sys, name).flush()
        except Exception:
            pass


def _drop_users_modules() -> None:
    vars(sys).pop("last_exc", None)
    sys.modules.pop("__main__", None)
    # `sys.modules` is in the order of loading, so all the program's modules come after this one.
    for name in list(reversed(sys.modules)):
        if name == __name__:
            break
        if is_users_file(getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""):
            del sys.modules[name]


def _clear_surviving_globals(main: int) -> None:
    """Clear the program's globals, whose `id` is `main`, if something such as a library's cache keeps them alive."""
    for names in gc.get_objects():
        if id(names) == main and type(names) is dict and names.get("__name__") == "__main__":
            for name in [name for name, value in names.items() if not isinstance(value, _KEPT_TYPES)]:
                names.pop(name, None)
            gc.collect()
            return


def turn() -> None:
    """End a turn. Daemon threads are made to exit, because a session cannot keep their native stacks."""
    _flush_streams()
    if _has_threads():
        for _ in range(_ATTEMPTS):
            if not hostcall.ask(protocol.END_THREADS, [None, True]):
                break
            _sleep(0)
