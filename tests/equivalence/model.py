"""The reference model: what GAP FILL means, in exact arithmetic. It shares no code with the compiler.

It is written to be read, not to be quick. Rows are dicts. Times are whole numbers: nanoseconds (see
`clock`), or the steps of an integer axis.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from . import clock

Row = dict[str, object]


@dataclass(frozen=True)
class Months:
    count: int


@dataclass(frozen=True)
class Grid:
    bin_width: int | Months
    origin: int
    zone: str | None = None  # None unless the column is zoned

    def start(self, k: int) -> int:
        width = self.bin_width
        if k == 0:
            return self.origin
        wall = clock.wall_clock(self.origin, self.zone)
        if isinstance(width, Months):
            return clock.instant_of(clock.add_months(wall, k * width.count), self.zone)
        if width < clock.DAY:
            return self.origin + k * width
        days = math.trunc(Fraction(k * width, clock.DAY)) * clock.DAY
        return clock.instant_of(wall + days, self.zone) + k * width - days

    def number(self, time: int) -> int:
        """The last bin that starts at or before `time`."""
        width = self.bin_width
        usual = width.count * clock.DAY * 146_097 // 4800 if isinstance(width, Months) else width
        k = (time - self.origin) // usual
        while self._starts_after(k, time):
            k -= 1
        while not self._starts_after(k + 1, time):
            k += 1
        return k

    def _starts_after(self, k: int, time: int) -> bool:
        try:
            return self.start(k) > time
        except (OverflowError, ValueError):  # outside the years 1 to 9999
            return k > 0

    def floor(self, time: int) -> int:
        return self.start(self.number(time))

    def starts(self, low: int, high: int) -> list[int]:
        """The distinct bin starts s with low <= s < high."""
        numbers = range(self.number(low - 1) + 1, self.number(high - 1) + 1)
        return sorted({self.start(k) for k in numbers})


@dataclass(frozen=True)
class SortKey:
    column: str
    descending: bool = False
    nulls_first: bool = True


@dataclass(frozen=True)
class Clause:
    time: str
    grid: Grid
    partition: tuple[str, ...] = ()
    tie_break: tuple[SortKey, ...] = ()
    bounds: tuple[int, int] | None = None
    methods: dict[str, str] = field(default_factory=dict)  # LINEAR, FFILL or BFILL, in FILL order
    constants: Row = field(default_factory=dict)
    max_gap: int | Months | None = None
    bin_start: str | None = None
    is_generated: str | None = None


class Inexact(float):
    """An interpolated float, whose last bits an engine may round another way."""

    size: float  # of the larger value that it came from


def gap_fill(clause: Clause, rows: list[Row]) -> list[Row]:
    """The whole result: the input rows, then the added ones."""
    result = []
    for is_generated, some in (False, rows), (True, added_rows(clause, rows)):
        for row in map(dict, some):
            time = row[clause.time]
            if clause.bin_start:
                row[clause.bin_start] = None if time is None else clause.grid.floor(time)
            if clause.is_generated:
                row[clause.is_generated] = is_generated
            result.append(row)
    return result


def added_rows(clause: Clause, rows: list[Row]) -> list[Row]:
    partitions = defaultdict(list)
    for row in rows:
        if row[clause.time] is not None:
            partitions[tuple(_rank(row[column]) for column in clause.partition)].append(row)
    return [row for partition in partitions.values() for row in _fill(clause, _sort(clause, partition))]


def _rank(value):
    """Every engine that has NaN takes it for one value, larger than all others."""
    return (1,) if value != value else (0, value)


def _sort(clause: Clause, rows: list[Row]) -> list[Row]:
    for key in reversed([SortKey(clause.time), *clause.tie_break, *map(SortKey, clause.methods)]):
        nulls = [row for row in rows if row[key.column] is None]
        others = [row for row in rows if row[key.column] is not None]
        others.sort(key=lambda row: _rank(row[key.column]), reverse=key.descending)
        rows = nulls + others if key.nulls_first else others + nulls
    return rows


def _fill(clause: Clause, rows: list[Row]) -> list[Row]:
    readings = {
        column: [(row[clause.time], row[column]) for row in rows if row[column] is not None]
        for column in clause.methods
    }
    blank = dict.fromkeys(rows[0]) | {column: rows[0][column] for column in clause.partition}
    return [
        blank
        | clause.constants
        | {column: _value(method, readings[column], time) for column, method in clause.methods.items()}
        | {clause.time: time}
        for time in _missing_times(clause, sorted({row[clause.time] for row in rows}))
    ]


def _missing_times(clause: Clause, times: list[int]) -> list[int]:
    low, high = clause.bounds or (clause.grid.floor(times[0]), times[-1])
    present = set(times)
    return [
        time
        for before, after in zip([low, *times], [*times, high], strict=True)
        if not _too_long(clause, before, after)
        for time in clause.grid.starts(max(before, low), min(after, high))
        if time not in present
    ]


def _too_long(clause: Clause, before: int, after: int) -> bool:
    if isinstance(clause.max_gap, Months):
        limit = Grid(clause.max_gap, before, clause.grid.zone)
        return limit.number(after - 1) >= 1
    return clause.max_gap is not None and after - before > clause.max_gap


def _value(method: str, readings: list[tuple[int, object]], time: int):
    at = bisect_left(readings, time, key=lambda reading: reading[0])
    t0, v0 = readings[at - 1] if at > 0 else (None, None)
    t1, v1 = readings[at] if at < len(readings) else (None, None)
    if method != "LINEAR":
        return v0 if method == "FFILL" else v1
    if v0 is None or v1 is None:
        return None
    return _interpolate(v0, v1, Fraction(time - t0, t1 - t0))


def _interpolate(v0, v1, fraction: Fraction):
    """A Decimal's exponent is its column's scale."""
    if isinstance(v0, float):
        value = v0 + (v1 - v0) * float(fraction)
        if v0 != v1 and math.isfinite(value):
            value = Inexact(value)
            value.size = max(abs(v0), abs(v1))
        return value
    scale = -v0.as_tuple().exponent if isinstance(v0, Decimal) else 0
    exact = (Fraction(v0) + (Fraction(v1) - Fraction(v0)) * fraction) * 10**scale
    units = math.floor(abs(exact) + Fraction(1, 2)) * (-1 if exact < 0 else 1)
    return Decimal(f"{units}e-{scale}") if isinstance(v0, Decimal) else units
