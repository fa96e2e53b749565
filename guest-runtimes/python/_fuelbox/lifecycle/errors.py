"""Reports an uncaught exception as CPython would, without the runner's frames."""

import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import hostcall, protocol
from ..libc.errors import WORKSPACE_HINT, is_foreign
from ..tracebacks import hide_runner

type SendSummary = Callable[[dict[str, object]], object]

_default_hook = sys.__excepthook__
_send_to_host = partial(hostcall.ask, protocol.ERROR)


def report(error: BaseException, file: str, send_summary: SendSummary = _send_to_host) -> int:
    """Print the error, pass its summary to `send_summary`, and return the exit code."""
    if isinstance(error, SystemExit):
        return _exit(error, file, send_summary)
    hide_runner(error)
    _point_to_workspace(error)
    text = _format(error)
    send_summary(_summary(error, file, text))
    sys.last_exc = error
    hook = getattr(sys, "excepthook", _default_hook)
    try:
        if hook is _default_hook:
            _print(text)
        else:
            hook(type(error), error, error.__traceback__)
    except SystemExit as exit_request:
        return _exit(exit_request, file, send_summary)
    except BaseException as second:
        hide_runner(second)
        second.__suppress_context__ = True
        failure = "".join(traceback.format_exception(second))
        _print(f"Error in sys.excepthook:\n{failure}\nOriginal exception was:\n{text}")
    return 1


def _point_to_workspace(error: BaseException) -> None:
    """Add a note to an error that a library has worded itself, about a folder that only other machines have."""
    if isinstance(error, OSError) and WORKSPACE_HINT not in (text := _text(error)):
        paths = (word.strip("\"'") for word in text[:1000].split())
        if any(map(is_foreign, paths)):
            error.add_note(f"{WORKSPACE_HINT.capitalize()}.")


def _format(error: BaseException) -> str:
    """Like `traceback.format_exception`, but a frame that repeats in a deep recursion is formatted only once."""
    summary: Any = traceback.TracebackException.from_exception(error, compact=True)
    format_frame = summary.stack.format_frame_summary
    texts: dict[object, str] = {}

    def format_once(frame: Any, **options: object) -> str:
        location = frame.filename, frame.name, frame.lineno, frame.end_lineno, frame.colno, frame.end_colno
        if location not in texts:
            texts[location] = format_frame(frame, **options)
        return texts[location]

    summary.stack.format_frame_summary = format_once
    try:
        return "".join(summary.format())
    finally:
        # This would be a cycle, and would keep a turn's code and source alive until the next collection.
        del summary.stack.format_frame_summary


def _exit(error: SystemExit, file: str, send_summary: SendSummary) -> int:
    code = error.code
    if code is None:
        return 0
    if isinstance(code, int):
        number, message = code & 0xFF, f"the program exited with code {code & 0xFF}"
    else:
        number, message = 1, _text(code)
        _print(message + "\n")
    if number:
        send_summary({"type": "SystemExit", "message": message, "line": _line(error, file)})
    return number


def _summary(error: BaseException, file: str, text: str) -> dict[str, object]:
    message = error.msg if isinstance(error, SyntaxError) and isinstance(error.msg, str) else _text(error)
    return {"type": type(error).__name__, "message": message, "line": _line(error, file), "traceback": text}


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return "<exception str() failed>"


def _print(text: str) -> None:
    try:
        sys.stderr.write(text)
    except Exception:
        # The program has closed or replaced the stream. The outcome still has the traceback.
        return


def _line(error: BaseException, file: str) -> int | None:
    """Return the innermost line of the traceback that is in the program's own file."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    if not lines and isinstance(error, SyntaxError):
        lines = [error.lineno or 0]
    return lines[-1] if lines and isinstance(lines[-1], int) and 0 < lines[-1] < 1 << 31 else None
