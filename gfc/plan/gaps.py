"""Finds the bins between each row and the one before it. There is no grid of all bins, and no join to one."""

from __future__ import annotations

from typing import NamedTuple

from gfc import ir
from gfc.ir import Method
from gfc.plan.axis import BOUNDS
from gfc.plan.bins import Bins, Series, ask_for_values, search_in
from gfc.plan.clock import Moment, PerGap, either
from gfc.plan.grids import Even
from gfc.plan.neighbours import Search, is_missing
from gfc.plan.readings import Readings
from gfc.plan.scope import column_of
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    ZERO,
    Expr,
    all_of,
    call,
    case,
    choose,
    columns_in,
    expr,
    named,
    once,
    op,
    rewrite,
)
from gfc.sql.steps import Step, union


class _Bounds(NamedTuple):
    start: Moment | None
    end: Moment | None
    low: Expr | None  # the first bin between them
    high: Expr | None


def between_rows(readings: Readings) -> Bins:
    clause, rows = readings.clause, readings.rows
    # With nothing to tell series apart there is one, even if it has no rows.
    has_blank = clause.one_row_per_bin and not readings.keys and None not in (clause.start, clause.end)
    if has_blank:
        about = "Adds a row without a time, which owns the range if the input is empty."
        rows = union("padded", about, rows.branch(), Step(columns={readings.stamp: NULL}))
    search = search_in(readings, rows, may_lack_time=has_blank)
    sides, first_tied = ask_for_values(readings, search)
    bounds = _bounds(readings)
    series = _measure(readings, search, bounds, has_blank)
    gaps = readings.target.find_gaps(search).then("per_gap", "Computes what the bins of a gap share.")

    number: Expr = series.number
    if readings.carries_rows:
        number = named("added_bin", call("nullif", number, series.last))
    # The fence also keeps an outer filter from being pushed below the windows.
    rows, at = series.with_starts(readings.fence(series.expand(gaps)), number)
    per_bin = {series.number} | columns_in(at.tick)
    bins = Bins(rows, number, at, _computed_in(readings, gaps), per_bin, sides, first_tied)
    is_wanted = readings.grid.exists(number, at)
    if readings.carries_rows:
        bins.is_added = ~number.is_null()
    is_at_own = number.eq(readings.stamp) if readings.counts_bins else at.equals(readings.moment)
    if clause.one_row_per_bin:
        bins.is_at_own = is_at_own
        bins.has_row = call("coalesce", is_at_own, FALSE) if has_blank else is_at_own
    if clause.end is not None:
        is_wanted &= ~((bins.has_row if clause.one_row_per_bin else is_at_own) & _is_returned(readings))
        bins.is_past_own = readings.moment.precedes(at)
    bins.rows = rows.filtered(~bins.is_added | is_wanted)
    if readings.returns_groups:
        bins.groups = _complete_groups(readings, bounds)
    return bins


def _is_returned(readings: Readings) -> Expr:
    """Whether a row goes to the result as it is, and so does not add the bin at its own time."""
    if not readings.returns_groups:
        return expr(readings.is_plain)
    filled = (column_of(fill.column) for fill in readings.clause.fills if fill.method is not Method.NULL)
    return all_of(~is_missing(column) for column in filled)


def _complete_groups(readings: Readings, bounds: _Bounds) -> Step:
    own, where = readings.place.holding, _is_returned(readings)
    if bounds.low:
        where &= own >= bounds.low
    if bounds.high:
        where &= own <= bounds.high
    return readings.rows.then("complete", "The groups that have all their values.", where=where)


def _computed_in(readings: Readings, gaps: Step) -> PerGap:
    values: dict[Expr, Expr] = {}

    def per_gap(name: str, value: Expr) -> Expr:
        if not value.args:
            return value
        column = readings.scope.fresh(name)
        readings.fence(gaps).columns[column] = values[column] = named(column.sql, rewrite(value, values.get))
        return column

    return per_gap


def _measure(readings: Readings, search: Search, bounds: _Bounds, has_blank: bool) -> Series:
    """Tells the search which bins each row owns."""
    clause, grid, own = readings.clause, readings.grid, readings.place
    first_bin, last_bin = readings.scope.fresh("first_bin"), readings.scope.fresh("last_bin")
    first, last, is_short = _span(readings, search, bounds, has_blank)
    search.about = "Numbers the first and the last bin that each row must add."
    if readings.carries_rows:
        first, last = named("first_added", first), named("last_added", last)
        has_time = (clause.start, clause.end) == (None, None) or ~readings.stamp.is_null()
        first, last = choose((first <= last) & is_short & has_time, first), last + 1
        search.about += " One number more stands for the row itself."
    else:
        last, search.is_gap = choose(is_short, last), first_bin <= last_bin
        search.about += " A gap that is too long has no last bin." * (is_short != TRUE)
    search.measures, search.first_bin = {first_bin: first, last_bin: last}, first_bin
    search.reads_own = clause.one_row_per_bin or clause.end is not None

    def is_on_start(number: Expr) -> Expr:
        return number.ne(own.before) if grid.is_costly else grid.start(number).equals(readings.moment)

    if readings.returns_groups:
        search.place = own.holding, lambda _: _is_returned(readings)
    elif readings.is_plain and not readings.carries_rows:
        search.place = own.holding, is_on_start
    elif not clause.aggregates:
        search.crowds = own.holding
    series = Series(readings, first_bin, last_bin, _most_bins(clause))
    search.cut, search.is_long, search.uncut = series.cut, series.is_long, {series.chunk: first_bin}
    return series


def _span(readings: Readings, search: Search, bounds: _Bounds, has_blank: bool) -> tuple[Expr, Expr, Expr]:
    """The first and the last bin that a row owns, and whether MAX GAP allows them."""
    clause, grid, stamp, own = readings.clause, readings.grid, readings.stamp, readings.place
    start, end, low, high = bounds
    previous, following = search.previous_of(stamp), readings.scope.fresh(f"next_{stamp.sql}")
    search.following[stamp] = following
    is_first, is_last = previous.is_null(), following.is_null()
    is_within = readings.limit(clause.max_gap, "MAX GAP")

    first, last = call("coalesce", search.on_previous(own.holding) + 1, low or own.holding), own.before
    before = readings.moment_of(previous)
    if (
        isinstance(grid, Even)
        and grid.origin.rest == ZERO
        and readings.axis.is_time
        and not (low or clause.aggregates)
    ):
        # The same with one division.
        first = grid.place(
            Moment(call("coalesce", before.tick + grid.bin_width, readings.moment.tick))
        ).holding
    if start is None and isinstance(grid, Even) and (_most_bins(clause) or 0) > 2:
        # MAX GAP is a whole bin or more, and the gap before a first row is less.
        is_short = is_first | is_within(before, readings.moment)
    else:
        is_short = is_within(either(is_first, start or grid.start(own.holding), before), readings.moment)
    if clause.one_row_per_bin or end:
        # The row may own the bin at its own time, and those after it, whatever the gap before it.
        is_tied = clause.one_row_per_bin and not clause.aggregates and previous.eq(stamp)
        first, is_short = choose(~is_short | is_tied, own.before + 1, first), TRUE
    if clause.one_row_per_bin:
        is_passed_over = _is_returned(readings) if clause.aggregates else following.eq(stamp)
        last = choose(is_passed_over, own.before, own.holding)
    if end and high:
        last = choose(is_last & is_within(readings.moment, end), high, op("least", last, high))
    if low:
        first = op("greatest", first, low)
    if has_blank and start and end and low and high:
        first = choose(stamp.is_null(), low, first)
        last = case((stamp.is_null(), choose(is_last & is_within(start, end), high, low - 1)), otherwise=last)
    return first, last, is_short


def _bounds(readings: Readings) -> _Bounds:
    clause, scope, found = readings.clause, readings.scope, list[Moment | None]()
    for point, (name, label) in zip((clause.start, clause.end), BOUNDS, strict=True):
        moment = None
        if point is not None:
            moment, fits = readings.bound(point, name, label)
            scope.check(*fits)
        found.append(moment)
    start, end = found
    offsets = {
        point.offset if isinstance(point, ir.TimeLiteral) else point for point in (clause.start, clause.end)
    }
    if start and end and offsets != {None}:  # the front end has compared two local times
        scope.check(end.precedes(start), "FROM is after TO")
    low = start and once("from_bin", readings.grid.place(start).before + 1)
    high = end and once("to_bin", readings.grid.place(end).before)
    readings.axis.explain(low, "the first bin within the bounds")
    readings.axis.explain(high, "the last bin within the bounds")
    return _Bounds(start, end, low, high)


def _most_bins(clause: ir.GapFill) -> int | None:
    """How many bins a row can own, if MAX GAP says."""
    bin_width, max_gap = clause.grid.bin_width, clause.max_gap
    if max_gap is None or max_gap.factor or bin_width.factor or max_gap.unit is not bin_width.unit:
        return None
    return 2 * (max_gap.amount // bin_width.amount) + 2
