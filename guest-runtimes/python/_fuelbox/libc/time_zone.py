"""Local time, in the zone that `TZ` names."""

import io
import os
import time
import warnings
from _struct import pack
from typing import Any

from .. import protocol
from ..hooks import after_import
from ..origin import LIBRARY
from . import memory

_YEAR = (365 * 24 + 6) * 3600
# The calendar repeats after 400 years. A later moment is moved back by such cycles, to stay within `datetime`'s years.
_CYCLE = 146_097 * 86_400
_EARLIEST, _LATEST = -1900 * _YEAR, 8000 * _YEAR
_UTC_NAMES = frozenset({"", "UTC", "UTC0", "Etc/UTC"})
# A zone file of version 2 without transitions, to which a rule in POSIX's form can be added.
_EMPTY_ZONE = 2 * (b"TZif2" + bytes(15) + pack(">6I", 0, 0, 0, 0, 1, 1) + bytes(7))
# The rule that glibc assumes for a zone that names its summer time but does not say when that is.
_DEFAULT_RULE = ",M3.2.0,M11.1.0"

_setting = ""
_zone: Any = None
_epoch: Any = None
_timedelta: Any = None


def tzset() -> None:
    """Make local time follow the environment variable TZ."""
    global _setting, _zone, _epoch, _timedelta
    setting = os.environ.get("TZ", "")
    if setting == _setting:
        return
    name = setting.removeprefix(":").rpartition("zoneinfo/")[2]
    _setting, _zone = setting, None if name in _UTC_NAMES else _load(name)
    if _zone:
        from _datetime import UTC, datetime, timedelta

        _epoch, _timedelta = datetime(1970, 1, 1, tzinfo=UTC), timedelta
    memory.configure(memory.HAS_TIME_ZONE, bool(_zone))

    # This is how CPython finds the zone's two seasons.
    start = int(time.time()) // _YEAR * _YEAR
    january, july = time.localtime(start), time.localtime(start + _YEAR // 2)
    winter, summer = (july, january) if january.tm_gmtoff > july.tm_gmtoff else (january, july)
    vars(time).update(timezone=-winter.tm_gmtoff, altzone=-summer.tm_gmtoff, tzname=(winter.tm_zone, summer.tm_zone))
    vars(time).update(daylight=int(winter.tm_gmtoff != summer.tm_gmtoff))


def _load(name: str) -> Any:
    from zoneinfo import ZoneInfo

    path = os.path.join(f"{LIBRARY}/tzdata/zoneinfo", name)
    candidates = [b"%s\n%s\n" % (_EMPTY_ZONE, os.fsencode(rule)) for rule in (name, name + _DEFAULT_RULE)]
    if os.path.isfile(path):
        with open(path, "rb") as file:
            candidates = [file.read()]
    for data in candidates:
        try:
            return ZoneInfo.from_file(io.BytesIO(data))
        except ValueError:
            continue
    message = f"TZ is {name!r}, which is no time zone, so local time is UTC; use a name such as 'Europe/Paris'"
    warnings.warn_explicit(message, RuntimeWarning, "TZ", 0)
    return None


@after_import("time")
def _add_tzset(module: Any) -> None:
    module.tzset = tzset


@memory.callback(protocol.FIND_ZONE)
def _find_zone(low: int, high: int, is_local: int, answer: int, _: int) -> int:
    seconds = max((high << 32 | low) - (high >> 31 << 64), _EARLIEST)
    if seconds > _LATEST:
        seconds = _LATEST - (_LATEST - seconds) % _CYCLE
    moment = _epoch + _timedelta(0, seconds)
    moment = moment.replace(tzinfo=_zone) if is_local else moment.astimezone(_zone)
    offset, saving = int(moment.utcoffset().total_seconds()), int(moment.dst().total_seconds())
    other = offset - saving if saving else offset + 3600
    memory.view(answer, 16)[:] = pack("iiiI", bool(saving), offset, other, memory.constant(moment.tzname().encode()))
    return 0
