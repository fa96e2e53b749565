"""Removes the runner's frames from tracebacks."""

from types import TracebackType

from .origin import is_runner_code, is_users_file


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
    if outermost and entries and is_runner_code(entries[0].tb_frame.f_code):
        # Also drop the frames between the runner and the program, such as those of an event loop.
        files = (entry.tb_frame.f_code.co_filename for entry in entries)
        del entries[: next((at for at, file in enumerate(files) if is_users_file(file)), len(entries))]
    head = None
    for entry in reversed(entries):
        if not is_runner_code(entry.tb_frame.f_code):
            entry.tb_next = head
            head = entry
    return head
