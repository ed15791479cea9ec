"""FOR EACH: makes the bins of every listed range, and sorts them in among the input rows."""

from __future__ import annotations

from gfc import ir
from gfc.plan.axis import BOUNDS
from gfc.plan.bins import Bins, Series, ask_for_values, search_in
from gfc.plan.clock import Moment, either
from gfc.plan.readings import Readings
from gfc.sql.nodes import FALSE, TRUE, Col, Expr, Raw, bigint, call, form
from gfc.sql.steps import Ref, Step, Table, ascending, over, union, window


def in_ranges(readings: Readings, subquery: str) -> Bins:
    clause, scope, stamp, clock = readings.clause, readings.scope, readings.stamp, readings.clock
    ranges, (start, end), first, last = _ranges(readings, subquery)
    series = Series(readings, first, last)
    rows, at = series.with_starts(series.expand(series.cut(ranges)), series.number)
    is_bin, row_at = scope.fresh("is_bin"), scope.fresh("row_at")
    own_stamp = series.number if readings.counts_bins else clock.stamp_of(at)
    bins = rows.branch({stamp: own_stamp, is_bin: TRUE}, readings.grid.exists(series.number, at))
    about = "The input rows and the bins. A bin is sorted after the rows at its time."
    mixed = union("mixed", about, readings.rows.branch({is_bin: FALSE, row_at: stamp}), bins)
    search = search_in(readings, mixed, is_bin)
    sides, first_tied = ask_for_values(readings, search)
    previous, _, following, _ = search.look_around(row_at, after=clause.max_gap is not None)
    search.may_store, search.is_gap = False, is_bin | readings.carries_rows

    has_row = call("coalesce", previous.eq(stamp), FALSE)
    before = either(previous.is_null(), start, readings.moment_of(previous))
    after = either(following.is_null(), end, readings.moment_of(following))
    is_short = readings.limit(clause.max_gap, "MAX GAP")(before, after)
    is_wanted = has_row | is_short if clause.one_row_per_bin else ~has_row & is_short
    is_input = ~is_bin & readings.carries_rows
    copy = scope.fresh("copy_no")
    number = over(call("row_number"), window("same", [*readings.keys, series.number], [ascending(stamp)]))
    about = "Keeps the bins to return, and numbers the copies of one that several ranges give."
    rows = readings.target.find_gaps(search).then("wanted", about, {copy: number}, is_input | is_wanted)
    rows = readings.fence(rows).filtered(is_input | copy.eq(1))
    result = Bins(rows, series.number, readings.moment, lambda _, value: value, {stamp}, sides, first_tied)
    result.has_row = has_row & clause.one_row_per_bin
    result.is_added = is_bin if readings.carries_rows else TRUE
    return result


def _ranges(readings: Readings, subquery: str) -> tuple[Step, list[Moment], Col, Col]:
    """A step with a row for each range that has bins; the range's ends; and its first and last bin."""
    clause, scope, time = readings.clause, readings.scope, readings.time
    source = Table(Raw(subquery), scope.prefix + "each", tuple(readings.keys), is_open=True)
    listed = Step("listed", "The series to fill, and their bounds.", source, is_sealed=True)
    listed.columns = {key: readings.target.key_like(scope, key) for key in readings.keys}
    # Later steps take the type of a time from this column, or the spelling of some time of the input.
    latest = form("(SELECT max({}) FROM {} AS i)", Raw(f"i.{time.sql}"), Ref(scope.input))
    listed.columns[time] = latest if readings.clock.sample(latest) else scope.probe(time)
    ends = readings.fence(listed).then("ranges", f"Counts the bounds in {readings.clock.unit}.")
    if sample := readings.clock.sample(time):
        ends.columns[time] = sample
    moments, checks = [], []
    for point, (name, label) in zip((clause.start, clause.end), BOUNDS, strict=True):
        assert point is not None
        own = None
        if isinstance(point, ir.Expression) and point.may_read_columns:
            own = scope.fresh(f"{name}_given")
            listed.columns[own] = Raw(point.sql)
        moment, fits = readings.bound(point, name, label, own)
        checks.append(fits)
        parts: list[Expr] = []
        for part, suffix in zip(moment, ("", "_rest"), strict=True):
            if part.args:
                ends.columns[column := scope.fresh(name + suffix)] = part
            parts.append(column if part.args else part)
        moments.append(Moment(*parts))
    ends.where = readings.target.guard([check for check in checks if check.fault != FALSE])
    first, last = scope.fresh("first_bin"), scope.fresh("last_bin")
    low, high = (readings.grid.place(moment).before for moment in moments)
    spans = readings.fence(ends).then("spans", "Numbers the first and the last bin of each range.")
    spans.columns = {first: bigint(low + 1), last: bigint(high)}
    return readings.fence(spans).filtered(first <= last), moments, first, last
