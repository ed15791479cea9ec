"""A zone's offsets, for an engine without a zone database."""

from __future__ import annotations

from bisect import bisect_left
from datetime import datetime, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo

END_YEAR = 2100
_LONG_AGO = -(2**40)
_FIRST_CHANGE = datetime(1840, 1, 1, tzinfo=timezone.utc)  # of any zone, at the earliest
_PROBE = 3 * 86400  # no offset has lasted less


@cache
def offsets(name: str) -> tuple[tuple[int, int], ...]:
    """Each Unix time at which the offset changes, with the new offset in seconds."""
    zone, epoch = ZoneInfo(name), datetime(1970, 1, 1, tzinfo=timezone.utc)

    def offset_at(seconds: int) -> int:
        offset = (epoch + timedelta(seconds=seconds)).astimezone(zone).utcoffset()
        return int((offset or timedelta()).total_seconds())

    first, last = int(_FIRST_CHANGE.timestamp()), int(_FIRST_CHANGE.replace(year=END_YEAR + 1).timestamp())
    changes = [(_LONG_AGO, offset_at(first))]
    for probe in range(first, last, _PROBE):
        if offset_at(probe) != changes[-1][1]:
            window = range(probe - _PROBE, probe + 1)
            since = window[bisect_left(window, True, key=lambda at: offset_at(at) != changes[-1][1])]
            changes.append((since, offset_at(since)))
    return tuple(changes)
