"""Removes the runner's frames from tracebacks."""

from types import TracebackType

from .origin import is_runners, is_users_file


def hide_runner(error: BaseException) -> None:
    """Take the runner's frames out of the tracebacks of an exception and of all that it is chained to."""
    pending, seen = [error], set()
    while pending:
        current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            current.__traceback__ = _without_runner(current.__traceback__, outermost=current is error)
            pending += [other for other in (current.__cause__, current.__context__) if other is not None]
            if isinstance(current, BaseExceptionGroup):
                pending += current.exceptions


def _without_runner(entry: TracebackType | None, outermost: bool) -> TracebackType | None:
    entries = []
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    if outermost and entries and is_runners(entries[0].tb_frame.f_code):
        # Whatever the runner called on its way to the program, such as an event loop, is the runner's too.
        files = (entry.tb_frame.f_code.co_filename for entry in entries)
        del entries[: next((at for at, file in enumerate(files) if is_users_file(file)), len(entries))]
    kept = None
    for entry in reversed(entries):
        if not is_runners(entry.tb_frame.f_code):
            entry.tb_next, kept = kept, entry
    return kept
