"""The reference model: what GAP FILL means, in exact arithmetic. It shares no code with the compiler.

It is written to be read, not to be quick. Rows are dicts. Times are whole numbers: nanoseconds (see
`clock`), or the steps of an integer axis.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from operator import itemgetter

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

    @lru_cache(4096)  # noqa: B019 (a grid is a small value)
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
        if low >= high:
            return []
        numbers = range(self.number(low - 1) + 1, self.number(high - 1) + 1)
        return sorted({self.start(k) for k in numbers})


@dataclass(frozen=True)
class SortKey:
    column: str
    descending: bool = False
    nulls_first: bool = True


@dataclass(frozen=True)
class Fill:
    method: str  # LINEAR, FFILL, BFILL, NEAREST or CONSTANT; the method NULL is the constant None
    constant: object = None
    within: int | Months | None = None


@dataclass(frozen=True)
class Range:
    """Without a start or an end, a series has its own."""

    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class Clause:
    time: str
    grid: Grid
    columns: dict[str, str]  # the kinds of the result's columns, without the two that may be appended
    partition: tuple[str, ...] = ()
    tie_break: tuple[SortKey, ...] = ()
    bounds: Range = Range()
    for_each: list[tuple[Row, Range]] | None = None  # each listed series' partition columns, and a range
    one_row_per_bin: bool = False
    aggregates: dict[str, Callable[[list[Row]], object]] = field(default_factory=dict)
    fills: dict[str, Fill] = field(default_factory=dict)
    max_gap: int | Months | None = None
    bin_start: str | None = None
    is_generated: str | None = None


class Inexact(float):
    """A computed float, whose last bits an engine may round another way."""

    size: float  # of the largest value that it came from


def inexact(value: float, *sources: float) -> Inexact:
    value = Inexact(value)
    value.size = max(getattr(source, "size", abs(source)) for source in sources)
    return value


def gap_fill(clause: Clause, rows: list[Row]) -> list[Row]:
    """The whole result."""
    is_per_bin = clause.one_row_per_bin or clause.aggregates
    result = [] if is_per_bin else [(dict(row), False) for row in rows]
    for key, series, ranges in _series(clause, rows):
        series = _groups(clause, series) if clause.aggregates else _sort(clause, series)
        times = sorted({row[clause.time] for row in series})
        bins = {time for bounds in ranges for time in _bins(clause, times, bounds)}
        wanted = sorted(bins if is_per_bin else bins - set(times))
        result += _read(clause, key, series, wanted)
    for row, is_generated in result:
        if clause.bin_start:
            time = row[clause.time]
            row[clause.bin_start] = None if time is None else clause.grid.floor(time)
        if clause.is_generated:
            row[clause.is_generated] = is_generated
    return [row for row, _ in result]


def rank(value):
    """Every engine that has NaN takes it for one value, larger than all others."""
    return (1,) if value != value else (0, value)


def _series(clause: Clause, rows: list[Row]) -> list[tuple[Row, list[Row], list[Range]]]:
    """Each series to fill: its partition columns, its rows, and its ranges."""

    def identity(row):
        return tuple(rank(row[column]) for column in clause.partition)

    held = defaultdict(list)
    for row in rows:
        if row[clause.time] is not None:
            held[identity(row)].append(row)
    listed = clause.for_each
    if listed is None:
        listed = [(series[0], clause.bounds) for series in held.values()]
        has_both_bounds = None not in (clause.bounds.start, clause.bounds.end)
        if (clause.one_row_per_bin or clause.aggregates) and has_both_bounds and not clause.partition:
            listed = [({}, clause.bounds)]
    found = {}
    for row, bounds in listed:
        key = {column: row[column] for column in clause.partition}
        found.setdefault(identity(row), (key, held[identity(row)], []))[2].append(bounds)
    return list(found.values())


def _groups(clause: Clause, rows: list[Row]) -> list[Row]:
    bins = defaultdict(list)
    for row in rows:
        bins[clause.grid.floor(row[clause.time])].append(row)
    return [
        {clause.time: start} | {name: aggregate(bins[start]) for name, aggregate in clause.aggregates.items()}
        for start in sorted(bins)
    ]


def _sort(clause: Clause, rows: list[Row]) -> list[Row]:
    filled = sorted(clause.fills, key=lambda column: clause.fills[column].method == "CONSTANT")
    for key in reversed([SortKey(clause.time), *clause.tie_break, *map(SortKey, filled)]):
        nulls = [row for row in rows if row[key.column] is None]
        others = [row for row in rows if row[key.column] is not None]
        others.sort(key=lambda row: rank(row[key.column]), reverse=key.descending)
        rows = nulls + others if key.nulls_first else others + nulls
    return rows


def _bins(clause: Clause, times: list[int], bounds: Range) -> list[int]:
    """The bin starts in the span, less those inside a gap that is too long."""
    low = clause.grid.floor(times[0]) if bounds.start is None else bounds.start
    high = times[-1] + 1 if bounds.end is None else bounds.end
    gaps = zip([low, *times], [*times, high], strict=True)
    spans = [gap for gap in gaps if not _too_long(clause.grid, clause.max_gap, *gap)]
    spans += [(time, time + 1) for time in times]
    return [time for start, end in spans for time in clause.grid.starts(max(start, low), min(end, high))]


def _too_long(grid: Grid, limit: int | Months | None, before: int, after: int) -> bool:
    if isinstance(limit, Months):
        return Grid(limit, before, grid.zone).number(after - 1) >= 1
    return limit is not None and after - before > limit


def _read(clause: Clause, key: Row, rows: list[Row], times: list[int]) -> list[tuple[Row, bool]]:
    """The series at each of these times, and whether it has no row there."""
    readings = {
        column: [(row[clause.time], row[column]) for row in rows if row[column] is not None]
        for column in clause.fills
    }
    present = {row[clause.time]: row for row in rows}
    no_rows = {name: aggregate([]) for name, aggregate in clause.aggregates.items()}
    blank = dict.fromkeys(clause.columns) | key | no_rows
    result = []
    for time in times:
        row = blank | {clause.time: time}
        if clause.aggregates:
            row |= present.get(time, {})
        for column, fill in clause.fills.items():
            row[column] = _value(clause.grid, fill, readings[column], time)
        result.append((row, time not in present))
    return result


def _value(grid: Grid, fill: Fill, readings: list[tuple[int, object]], time: int):
    first, past = (find(readings, time, key=itemgetter(0)) for find in (bisect_left, bisect_right))
    if first < past:
        return readings[first if fill.method == "BFILL" else past - 1][1]
    if fill.method == "CONSTANT":
        return fill.constant
    t0, v0 = readings[first - 1] if first > 0 else (None, None)
    t1, v1 = readings[past] if past < len(readings) else (None, None)
    method = fill.method
    if method == "NEAREST":
        method = "FFILL" if t1 is None or (t0 is not None and time - t0 <= t1 - time) else "BFILL"
    before, after = {"FFILL": (t0, time), "BFILL": (time, t1), "LINEAR": (t0, t1)}[method]
    if before is None or after is None or _too_long(grid, fill.within, before, after):
        return None
    if method == "LINEAR":
        return _interpolate(v0, v1, Fraction(time - t0, t1 - t0))
    return v0 if method == "FFILL" else v1


def _interpolate(v0, v1, fraction: Fraction):
    """A Decimal's exponent is its column's scale."""
    if isinstance(v0, float):
        value = v0 + (v1 - v0) * float(fraction)
        is_flat = v0 == v1 and not isinstance(v0, Inexact)
        return value if is_flat or not math.isfinite(value) else inexact(value, v0, v1)
    exact = Fraction(v0) + (Fraction(v1) - Fraction(v0)) * fraction
    return rounded(exact, -v0.as_tuple().exponent) if isinstance(v0, Decimal) else int(rounded(exact, 0))


def rounded(exact: Fraction, scale: int) -> Decimal:
    """Half away from zero."""
    top, bottom = abs(exact.numerator) * 10**scale, exact.denominator
    units = (2 * top + bottom) // (2 * bottom)
    return Decimal(f"{-units if exact < 0 else units}e-{scale}")
