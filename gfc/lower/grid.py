"""Chooses the grid of a clause: the way to turn a moment into a bin number, and back."""

from __future__ import annotations

from collections.abc import Callable

from gfc.ir import DAY_NANOS, Grid, Unit
from gfc.lower.axis import Axis
from gfc.lower.bins import DAY, Bins, Elapsed, Nanoseconds, Steps
from gfc.lower.calendar import Calendar, Either
from gfc.sql import (
    Moment,
    Number,
    Truth,
    all_of,
    less,
    negated,
    times,
)

# Gives the first and the last tick that a grid will be asked about, if a condition holds.
Extent = Callable[[Truth], tuple[Number, Number]]


def make_bins(axis: Axis, grid: Grid, extent: Extent | None) -> Bins:
    length = grid.bin_width
    count = axis.amount("bin_width", length)
    origin = axis.point("origin", grid.origin, "the origin")
    if grid.origin is not None:
        axis.check_fits(origin, "the origin")
    if length.unit is Unit.STEPS:
        return Steps(axis, origin.tick, times(length.amount, count))
    if length.unit is Unit.MONTHS:
        return Calendar(axis, grid, origin, count, extent and extent(True))
    axis.check_fits(axis.later(Moment(0), length, count), "the bin width")
    if length.amount % 1000:
        is_long = negated(less(times(length.amount, count), DAY_NANOS))
        axis.scope.check(
            all_of(axis.zoned, is_long), "in a zone, a bin width of a day or more must be whole microseconds"
        )
        return Nanoseconds(axis, origin, times(length.amount, count))
    bin_width = times(length.amount // 1000, count)
    is_long = length.amount >= DAY_NANOS or negated(less(bin_width, DAY))
    by_calendar = all_of(axis.zoned, is_long)
    if by_calendar is False:
        return Elapsed(axis, origin, bin_width)
    calendar = Calendar(axis, grid, origin, count, extent and extent(by_calendar))
    return (
        calendar
        if by_calendar is True
        else Either(axis, by_calendar, calendar, Elapsed(axis, origin, bin_width))
    )
