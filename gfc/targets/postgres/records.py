"""Gives added values their columns' types, by way of records."""

from __future__ import annotations

from collections.abc import Callable

from gfc.plan.scope import Scope
from gfc.sql.nodes import NULL, Case, Cast, Col, Expr, Once, Raw, call, form, listed, walk
from gfc.sql.steps import Step, Table, union, whole
from gfc.targets.postgres.types import Untyped

# The planner must not see that a branch which only lends its type is empty, or EXPLAIN finds no field names.
NEVER = Raw("(SELECT FALSE)")


def has_size(column: Col) -> bool:
    """Whether its type may have a length or a scale, which an expression loses."""
    return column.type is None or "(" in column.type.sql


def each_result(value: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(value, Case):
        return value.map_results(lambda result: each_result(result, change))
    return value if value == NULL else change(value)


def _record(value: Expr) -> Expr:
    return value.record if isinstance(value, Untyped) else call("ROW", value)


def _needs_record(column: Col, value: Expr) -> bool:
    keeps_size = value == column or isinstance(value, Cast | Once)
    return any(isinstance(node, Untyped) for node in walk(value)) or (has_size(column) and not keeps_size)


def through_records(scope: Scope, bins: Step, values: dict[Col, Expr]) -> Step:
    about = "Gives each new row its time and values."
    packed = [column for column in values if column in scope.blanks and _needs_record(column, values[column])]
    if not packed:
        return bins.then("added", about, values)
    names = {column: scope.fresh(f"{scope.stem(column)}_record") for column in packed}
    plain = {column: value for column, value in values.items() if column not in names}
    records = {name: each_result(values[column], _record) for column, name in names.items()}
    # A UNION takes the row type of each record from its first branch.
    ones = (form("(SELECT {} AS f1) AS {}", scope.probe(column), name) for column, name in names.items())
    blanks = {column: scope.probe(column) if column in scope.blanks else NULL for column in plain}
    typed = whole(Table(listed(ones)), blanks | {name: name for name in records}, NEVER)
    about += " The empty first branch says what types the records hold."
    rows = union("records", about, typed, whole(bins, plain | records))
    rows.is_fenced = scope.may_fence
    return rows.then("added", "Unpacks the records.", {each: form("({}).f1", names[each]) for each in names})
