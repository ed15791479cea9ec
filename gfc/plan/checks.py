"""Checks of a clause that only the engine can make, as it alone knows the types and the rows."""

from __future__ import annotations

from gfc.ir import Kind, Method
from gfc.plan.axis import check_type
from gfc.plan.clock import DAY
from gfc.plan.readings import Readings
from gfc.plan.scope import Check, column_of
from gfc.sql.nodes import TRUE, any_of, call, floor_mod, in_hundreds, noted
from gfc.sql.steps import Step, scalar


def check_clause(readings: Readings) -> None:
    _check_types(readings)
    _check_templates(readings)
    _mention_unread(readings)
    if readings.clause.grid.in_unaligned_weeks:
        _check_weeks(readings)


def _check_types(readings: Readings) -> None:
    """The axis has checked the time. A column that is only copied may have any type."""
    relation = readings.clause.relation
    # A filter on a key may run before the fill, as the key's type lets it.
    is_filtered = relation.may_be_filtered and readings.clause.filters_keep_series
    relied_on = list(readings.keys) if is_filtered else []
    for fill in readings.clause.fills:
        is_left_unsorted = fill.column.type is not None and fill.column.type.kind is Kind.UNORDERED
        if fill.method in (Method.LINEAR, Method.CONSTANT) or is_left_unsorted:
            relied_on.append(column_of(fill.column))
    for column in relied_on:
        check_type(readings.scope, readings.target, column)
    for column in (column_of(each) for each in readings.clause.may_gain_nulls if not each.type):
        message = f"the type of {column.label} cannot be NULL, as it may have to be in an added row"
        readings.scope.check_type(readings.target.refuses_null(column), message)


def _check_templates(readings: Readings) -> None:
    """The front end cannot tell whether Jinja repeats a column."""
    clause = readings.clause
    own = [clause.time, *clause.partition]
    filled, aggregated = (
        [*own, *(each.column for each in items)] for items in (clause.fills, clause.aggregates)
    )
    for group in (filled, aggregated, [*filter(None, (clause.bin_start, clause.is_generated))]):
        for templated in (each for each in group if each.templated):
            others = (call("lower", other.label) for other in group if other is not templated)
            is_twice = any_of(call("lower", templated.label).eq(other) for other in others)
            readings.scope.check(is_twice, f"{templated.label} is given twice")


def _mention_unread(readings: Readings) -> None:
    """Names the columns that no step may read, so that the engine reports a misspelt one."""
    clause = readings.clause
    if clause.relation.columns is not None or clause.one_row_per_bin:
        return
    methods = [Method.NULL] if readings.carries_rows else [Method.NULL, Method.CONSTANT]
    unread = [fill.column for fill in clause.fills if fill.method in methods]
    if not any(fill.method.reads_neighbours for fill in clause.fills):
        unread += [key.column for key in clause.tie_break]
    for some in in_hundreds([column_of(each).is_null() for each in unread]):
        readings.checked.where &= noted(call("coalesce", TRUE, *some), "reports a misspelt column")


def _check_weeks(readings: Readings) -> None:
    """Times that are cut to weeks which begin on another day would all lie off the grid."""
    scope, clock, stamp = readings.scope, readings.clock, readings.stamp
    offset, is_off = scope.fresh("in_week"), scope.fresh("is_off_grid")
    times = Step("times", "Reads the times for a check.", scope.read([readings.time]), {stamp: clock.stamp()})
    times.where = clock.has_time()
    in_week = floor_mod(readings.axis.wall(clock.in_micros(readings.moment).tick), 7 * DAY)
    times = times.then("weekdays", "Counts each time from the Thursday before it.", {offset: in_week})
    first, last = call("min", offset), call("max", offset)
    are_several = call("min", stamp).ne(call("max", stamp))
    weeks = times.then("weeks", "Finds whether all times are midnights of one other weekday.")
    weeks.columns[is_off] = first.eq(last) & (first > 0) & (first % DAY).eq(0) & are_several
    weeks.passes_on = False
    message = "weeks start on Thursday, and all times are on another day: add ALIGN TO MONDAY, or their day"
    readings.checked.where &= readings.target.guard([Check(scalar(weeks, is_off), message)])
