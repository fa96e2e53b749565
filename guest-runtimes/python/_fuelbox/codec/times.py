"""The forms of dates, times, durations and time zones."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from .forms import Form, MalformedError, field, tagged

if TYPE_CHECKING:
    from .core import Decoder, Encoder


def zone_name(zone: Any) -> str | None:
    """The IANA name of a zone from zoneinfo, pytz or dateutil."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    file = getattr(zone, "_filename", None)
    if name is None and isinstance(file, str):
        name = file.rpartition("zoneinfo/")[2]
    return name if isinstance(name, str) and name[:1].isalpha() and "(" not in name else None


def read_zone_name(decoder: Decoder, form: Form) -> str | None:
    """Read the zone's name under `tz`.

    Libraries turn the name into a path or an import, so a name from a guest must be that of a known zone.
    """
    name: str | None = field(form, "tz", str, default=None)
    if not (decoder.trusted or name in (None, "UTC") or name in _known_zones()):
        raise MalformedError(f"this machine knows no time zone {name!r:.60}; is tzdata installed?")
    return name


@cache
def _known_zones() -> set[str]:
    from zoneinfo import available_timezones

    return available_timezones() - {"localtime"}


def _write_moment(kind: str) -> Callable[[Encoder, Any], Form]:
    return lambda _, value: tagged(kind, value=value.isoformat(), tz=zone_name(value.tzinfo))


def _write_timedelta(_: Encoder, value: Any) -> Form:
    return tagged("timedelta", days=value.days, seconds=value.seconds, microseconds=value.microseconds)


def _in_zone(decoder: Decoder, form: Form, value: Any) -> Any:
    name = read_zone_name(decoder, form)
    if name is None:
        return value
    from datetime import timezone
    from zoneinfo import ZoneInfo

    local = value.replace(tzinfo=timezone.utc if name == "UTC" else ZoneInfo(name))
    if value.tzinfo is None or not hasattr(value, "astimezone"):
        return local
    # The offset shows which of the two times in a repeated hour is meant. If it fits neither, the instant is converted
    # to the zone.
    same = (each for each in (local, local.replace(fold=1)) if each.utcoffset() == value.utcoffset())
    return next(same, None) or value.astimezone(local.tzinfo)


def _read_date(_: Decoder, form: Form) -> Any:
    from datetime import date

    return date.fromisoformat(field(form, "value", str))


def _read_time(decoder: Decoder, form: Form) -> Any:
    from datetime import time

    return _in_zone(decoder, form, time.fromisoformat(field(form, "value", str)))


def _read_datetime(decoder: Decoder, form: Form) -> Any:
    from datetime import datetime

    return _in_zone(decoder, form, datetime.fromisoformat(field(form, "value", str)))


def _read_timedelta(_: Decoder, form: Form) -> Any:
    from datetime import timedelta

    return timedelta(*(field(form, part, int, float, default=0) for part in ("days", "seconds", "microseconds")))


WRITERS: dict[str, tuple[Callable[[Encoder, Any], Any], int]] = {
    "datetime.date": (lambda _, value: tagged("date", value=value.isoformat()), 0),
    "datetime.time": (_write_moment("time"), 0),
    "datetime.datetime": (_write_moment("datetime"), 0),
    "datetime.timedelta": (_write_timedelta, 0),
}
READERS: dict[str, Callable[[Decoder, Form], Any]] = {
    "date": _read_date,
    "time": _read_time,
    "datetime": _read_datetime,
    "timedelta": _read_timedelta,
}
