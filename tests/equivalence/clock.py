"""Exact time arithmetic for the model. A time is a count of nanoseconds from 1970-01-01 00:00."""

import calendar
import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
EPOCH = datetime(1970, 1, 1)

_TIME = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)?"
    r"(?:(Z)|([+-])(\d\d)(?::(\d\d))?)?"
)


def _split(time: int) -> tuple[datetime, int]:
    seconds, nanos = divmod(time, SECOND)
    return EPOCH + timedelta(seconds=seconds), nanos


def _nanos(length: timedelta) -> int:
    return length // timedelta(seconds=1) * SECOND


def wall_clock(instant: int, zone: str | None) -> int:
    if zone is None:
        return instant
    moment = _split(instant)[0].replace(tzinfo=timezone.utc)
    return instant + _nanos(moment.astimezone(ZoneInfo(zone)).utcoffset())


def instant_of(wall: int, zone: str | None) -> int:
    """A skipped reading moves forward by the jump, and a repeated one is its later instant."""
    if zone is None:
        return wall
    moment = _split(wall)[0].replace(tzinfo=ZoneInfo(zone))
    return max(wall - _nanos(moment.replace(fold=fold).utcoffset()) for fold in (0, 1))


def add_months(wall: int, months: int) -> int:
    moment, nanos = _split(wall)
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return _nanos(moment.replace(year, month + 1, day) - EPOCH) + nanos


def of_datetime(moment: datetime, zone: str | None = None) -> int:
    wall = (moment.replace(tzinfo=None) - EPOCH) // timedelta(microseconds=1) * 1000
    return wall - _nanos(moment.utcoffset()) if moment.tzinfo else instant_of(wall, zone)


@lru_cache(4096)
def read(text: str, zone: str | None = None) -> int:
    """ISO-8601 text. Without an offset, it is a reading of the clock in `zone`."""
    match = _TIME.fullmatch(text)
    if not match:
        raise ValueError(f"not a time: {text!r}")
    *fields, fraction, utc, sign, hours, minutes = match.groups()
    wall = _nanos(datetime(*(int(field or 0) for field in fields)) - EPOCH)
    wall += int((fraction or "").ljust(9, "0"))
    if sign:
        return wall - int(sign + "1") * (int(hours) * HOUR + int(minutes or 0) * MINUTE)
    return wall if utc else instant_of(wall, zone)


@lru_cache(4096)
def write(time: int) -> str:
    """`YYYY-MM-DD HH:MM:SS`, then as many groups of three digits as the time needs."""
    moment, nanos = _split(time)
    return moment.isoformat(" ") + re.sub(r"\.?(000)+$", "", f".{nanos:09}")
