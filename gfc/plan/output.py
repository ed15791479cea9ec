"""The last step, which returns the columns that the clause promises."""

from __future__ import annotations

from gfc.plan.bins import Bins
from gfc.plan.bucket import bin_start
from gfc.plan.readings import Readings
from gfc.plan.scope import column_of
from gfc.plan.target import Result, stale_list_guard
from gfc.sql.nodes import FALSE, TRUE, Col, Expr, Raw, all_of, choose, named, op
from gfc.sql.steps import STAR, Ref, Step, star_of, union, whole


def output(readings: Readings, bins: Bins, values: dict[Col, Expr]) -> Step:
    clause = readings.clause
    start, flag = (
        column_of(column) if column else None for column in (clause.bin_start, clause.is_generated)
    )
    if clause.one_row_per_bin:
        return _bins_alone(readings, bins, values, start, flag)
    unknown = [column for column in (start, flag) if column and clause.relation.columns is None]
    readings.target.check_names(readings.scope, unknown)
    if readings.carries_rows:
        return _carried(readings, bins, values, start, flag)
    own_start = bin_start(readings.axis) if start else FALSE
    checks = readings.guard()
    readings.checked.where &= checks
    source = (readings.scope.read if clause.index is None else readings.scope.read_near)(readings.columns)
    if start and checks != TRUE:
        about = "The input rows, once the checks that their BIN_START relies on have passed."
        checked = whole(source, {STAR: star_of(source)}, checks, "checked_input", about)
        checked.is_sealed, source = True, source._replace(sql=Ref(checked))
    result = Result(
        scope=readings.scope,
        relation=clause.relation,
        bins=bins.rows,
        values=values,
        per_gap=bins.per_gap,
        per_bin=bins.per_bin,
        on_input=_appended(start, own_start, flag, FALSE),
        on_added=_appended(start, readings.time, flag, TRUE),
        input=source,
        is_wanted=_outer_filter(readings),
    )
    return readings.target.unite(result)


def _bins_alone(
    readings: Readings, bins: Bins, values: dict[Col, Expr], start: Col | None, flag: Col | None
) -> Step:
    columns = {column: column for column in values} | _appended(start, readings.time, flag, flag or TRUE)

    def typed(rows: Step, own: dict[Col, Expr], is_generated: Expr) -> Step:
        flags = {flag: is_generated} if flag else {}
        return whole(readings.target.added_rows(readings.scope, rows, own | flags), columns)

    rows = typed(bins.rows, values, ~bins.has_row)
    if bins.groups:
        own = {column: column for column in values} | {
            readings.time: readings.time_at(readings.moment, named)
        }
        rows = union("", "", rows, typed(bins.groups, own, FALSE))
    rows.comment = "One row for each bin."
    return rows


def _outer_filter(readings: Readings) -> Expr:
    """SQLite would not apply it before it has read every input row."""
    is_narrowed = readings.scope.near is not readings.scope.input
    comparisons = readings.clause.time_filter if is_narrowed else ()
    return all_of(op(each.operator, readings.time, Raw(each.value)) for each in comparisons)


def _appended(start: Col | None, time: Expr, flag: Col | None, is_generated: Expr) -> dict[Col, Expr]:
    return {column: value for column, value in ((start, time), (flag, is_generated)) if column}


def _carried(
    readings: Readings, bins: Bins, values: dict[Col, Expr], start: Col | None, flag: Col | None
) -> Step:
    """The input rows have come through the windows with the added ones, so the input is read once."""
    scope, target, relation, is_added = (
        readings.scope,
        readings.target,
        readings.clause.relation,
        bins.is_added,
    )
    number = choose(is_added, bins.number, readings.place.holding)
    appended = _appended(start, readings.time_at(readings.grid.start(number), bins.per_gap), flag, is_added)
    changed = {column: choose(is_added, value, column) for column, value in values.items()}
    if relation.columns is None:
        row = {readings.row: choose(~is_added, readings.row)}
        rows = target.added_rows(scope, bins.rows, changed | appended | row)
        return target.unpack_rows(scope, rows, readings.row, [*changed], [*appended])
    columns = {each: changed.get(each, choose(~is_added, each)) for each in map(column_of, relation.columns)}
    rows = whole(
        target.added_rows(scope, bins.rows, columns | appended), {each: each for each in columns | appended}
    )
    stale = stale_list_guard(
        relation, scope.read(readings.columns), _appended(start, readings.time, flag, TRUE)
    )
    return union("", "The input rows, and the added ones.", rows, *stale)
