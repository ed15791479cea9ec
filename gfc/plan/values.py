"""The fill methods: each column's value at a bin's start."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind, Method
from gfc.plan.bins import Bins
from gfc.plan.clock import Moment
from gfc.plan.neighbours import is_missing
from gfc.plan.readings import Readings
from gfc.plan.scope import column_of
from gfc.plan.target import Line
from gfc.sql.nodes import FALSE, NULL, ZERO, Col, Expr, Number, call, case, choose, named, once, op
from gfc.syntax import NUMBERS


def values_of(readings: Readings, bins: Bins) -> dict[Col, Expr]:
    """The partition's columns, the time, and then the aggregates or the filled columns."""
    clause = readings.clause
    values: dict[Col, Expr] = {key: key for key in readings.keys}
    values[readings.time] = readings.time_at(bins.at, bins.per_gap)
    filled = {fill.column.sql for fill in clause.fills}
    for aggregate in clause.aggregates:
        column = column_of(aggregate.column)
        empty: Expr = Number(0) if aggregate.function == "count" else NULL
        if not aggregate.function and column.sql not in filled:
            of_none = readings.scope.over_no_rows(aggregate.sql, clause.relation.label or "")
            empty = once(f"{readings.scope.stem(column)}_of_none", op("of no rows", of_none))
        own = _at_time(readings, bins, column, is_null_a_value=True)
        values[column] = (
            case(own, (bins.has_row, NULL), otherwise=empty)
            if clause.for_each
            else case(own, otherwise=empty)
        )
    for fill in clause.fills:
        if fill.method is not Method.NULL or clause.one_row_per_bin:
            values[column_of(fill.column)] = _value(readings, bins, fill)
    return values


def _earlier(readings: Readings, bins: Bins, column: Col) -> tuple[Expr, Moment]:
    """The nearest value that is not after the bin's start, and its moment."""
    is_own = (bins.is_at_own | bins.is_past_own) & ~is_missing(column)
    before, before_at, _, _ = bins.sides[column]
    stamp = named(f"{readings.scope.stem(column)}_since", choose(is_own, readings.stamp, before_at))
    return choose(is_own, column, before), readings.moment_of(stamp)


def _at_time(
    readings: Readings, bins: Bins, column: Col, *, is_null_a_value: bool = False
) -> tuple[Expr, Expr]:
    """Whether the column has a value at the very start of the bin, and that value."""
    if column not in bins.sides:
        return bins.is_at_own & (is_null_a_value or ~is_missing(column)), column
    value, moment = _earlier(readings, bins, column)
    return moment.equals(bins.at), value


def _value(readings: Readings, bins: Bins, fill: ir.Fill) -> Expr:
    column, at = column_of(fill.column), bins.at
    if fill.method in (Method.CONSTANT, Method.NULL):
        constant = readings.target.constant(readings.scope, column, fill.constant) if fill.constant else NULL
        return case(_at_time(readings, bins, column), otherwise=constant)

    is_within = readings.limit(fill.within, "WITHIN")
    before, before_at, after, after_at = bins.sides[column]
    earlier, since = _earlier(readings, bins, column)
    until = readings.moment_of(after_at)
    forward = choose(is_within(since, at), earlier)
    backward = case((bins.is_past_own, NULL), (is_within(at, until), after))
    if fill.method is Method.FFILL:
        return forward
    if fill.method is Method.BFILL:
        first = bins.first_tied.get(column)
        return choose(bins.has_row & ~is_missing(first), first, backward) if first else backward
    if fill.method is Method.NEAREST:
        scale = _scale(since, until, at)
        is_nearer = _distance(readings, since, at, scale) <= _distance(readings, at, until, scale)
        return choose(bins.is_past_own | after_at.is_null() | is_nearer, forward, backward)

    start = readings.moment_of(before_at)
    # A count of bins gives the same line as a count of ticks does.
    ends = map(Moment, (before_at, after_at, bins.number)) if readings.counts_bins else (start, until, at)
    return case(
        (bins.is_at_own & ~column.is_null(), column),
        (start.equals(at) if readings.looks_at_time else FALSE, before),
        (bins.is_past_own, NULL),
        (is_within(start, until), _linear(readings, bins, before, after, *ends)),
    )


def _linear(
    readings: Readings, bins: Bins, before: Col, after: Col, start: Moment, end: Moment, at: Moment
) -> Expr:
    scope, target, stem = readings.scope, readings.target, readings.scope.stem(before)
    if before.column and before.type is None and target.syntax.has_time_types:
        scope.check_type(
            ~target.is_kind(column_of(before.column), *NUMBERS),
            f"LINEAR needs a numeric column, and {before.label} is not one",
        )
    scale = named(f"{stem}_scale", _scale(start, end, Moment(ZERO, at.rest)))
    if readings.clock.has_rests and before.type and before.type.kind is Kind.FLOAT and scale.args:
        scale = Number(1000)  # an overflow gives a float there, which will do
    span = _distance(readings, start, end, scale)
    if not readings.is_plain or readings.carries_rows or readings.clause.end is not None:
        span = call("nullif", span, 0)  # rows that share a time get this far
    if start.rest != ZERO:
        scale = bins.per_gap(f"{stem}_scale", scale)
        start = Moment(start.tick, bins.per_gap(f"{stem}_before_nanos", start.rest))
    part = (at.tick - start.tick) * scale + at.rest - start.rest
    if not (before.type and before.type.kind is Kind.FLOAT):
        part = choose(~bins.is_past_own, part)  # exact arithmetic has room only for a part within the span
    line = Line(before, after, named(f"{stem}_part", part), named(f"{stem}_span", span), bins.per_gap)
    return target.linear(scope, line)


def _scale(*moments: Moment) -> Expr:
    """Thousandths of a tick overflow sooner, so they are the unit only where some are in play."""
    return choose(sum((moment.rest for moment in moments[1:]), moments[0].rest) > 0, 1000, 1)


def _distance(readings: Readings, start: Moment, end: Moment, scale: Expr) -> Expr:
    return readings.clock.difference(end.tick, start.tick) * scale + end.rest - start.rest
