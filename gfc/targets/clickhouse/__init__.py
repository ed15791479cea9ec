"""ClickHouse. It needs the types that it computes with, and the list of the columns that it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock
from gfc.plan.neighbours import Search
from gfc.plan.scope import Check, Scope
from gfc.plan.target import Line, Target
from gfc.sql.nodes import Case, Col, Expr, Raw, all_of, call, case, cast, form
from gfc.sql.passes import Layer, merge_steps, name_repeats, prune
from gfc.sql.settings import fold_settings, gather_settings, read_by_subquery
from gfc.sql.steps import Join, Step, Table, ascending
from gfc.syntax import NUMBERS, TIMES, AggregateRule, Needs, Quoting, Syntax
from gfc.targets.clickhouse import types, values
from gfc.targets.clickhouse.arrays import in_arrays, join_arrays
from gfc.targets.clickhouse.clock import ClickHouseClock
from gfc.targets.clickhouse.passes import ELEMENT, name_elements, name_later, qualify_hidden
from gfc.targets.clickhouse.spelling import SPELLING, holds
from gfc.targets.clickhouse.windows import in_windows

_SIGNED, _UNSIGNED = (tuple(f"{sign}INT{bits}" for bits in (8, 16, 32, 64)) for sign in ("", "U"))


def _interval(count: str, unit: str) -> str:
    """The engine would drop the fraction of a second."""
    whole, _, fraction = count.partition(".")
    digits, unit = (9, "nanosecond") if fraction[6:] else (6, "microsecond") if fraction else (0, unit)
    return f"INTERVAL {int(whole + fraction.ljust(digits, '0'))} {unit.upper()}"


class ClickHouse(Target):
    name = "clickhouse"
    syntax = Syntax(
        "clickhouse",
        aggregates=(
            AggregateRule("COUNT", (), "UInt64"),
            AggregateRule("SUM", _SIGNED, "Int64"),
            AggregateRule("SUM", _UNSIGNED, "UInt64"),
            AggregateRule("SUM", (Kind.DECIMAL,), more_digits=(38, 0)),
            AggregateRule("SUM", (Kind.INTEGER,)),
            AggregateRule("SUM AVG", NUMBERS, "Float64"),
            AggregateRule("MIN MAX", (*NUMBERS, *TIMES, Kind.TEXT, Kind.BOOLEAN, Kind.OTHER)),
        ),
        needs=~Needs.NOTHING,
        own_type=types.read,
        name_quote="`",
        quoting=Quoting.NESTED_COMMENTS
        | Quoting.DOLLAR_STRINGS
        | Quoting.BACKSLASH_ESCAPES
        | Quoting.MORE_COMMENTS
        | Quoting.TYPED_PARAMETERS,
        has_group_by_all=True,
        read_as=(("FINAL", "TABLESAMPLE"), ("SAMPLE", "TABLESAMPLE"), ("PREWHERE", "QUALIFY")),
        hidden_columns=("MATERIALIZED", "ALIAS", "EPHEMERAL"),
        has_lateral=False,
        keeps_using_in_place=True,
        most_fills=(500, 100),  # By default the engine reads 256 KiB of SQL, and 50,000 nodes.
        aliases_hide=True,
        timestamp_types=("TIMESTAMP", "TIMESTAMP"),
        interval=_interval,
        multiplied="CAST(toInt64({interval}) * accurateCast({factor}, 'Int64'), toTypeName({interval}))",
    )
    spelling = SPELLING
    # The engine runs a scalar subquery once, however often it is written, and takes its value for a constant.
    passes = (
        *(prune, name_later, name_elements, join_arrays, prune, fold_settings, gather_settings),
        *(read_by_subquery, name_repeats, merge_steps, prune, qualify_hidden),
    )
    longest_series = 256  # A block of 65,000 rows has all its arrays at once.
    binds_aggregates = True
    can_store = False

    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        return types.is_kind(like, *kinds)

    def has_other_type(self, column: Col, type_: ir.Type) -> Expr:
        return types.differs(column, type_)

    def refuses_null(self, column: Col) -> Expr:
        return call("match", call("toTypeName", column), "^(Array|Map|Tuple)")

    def guard(self, checks: list[Check], type_checks: Sequence[Check] = ()) -> Expr:
        conditions = [*type_checks, *((holds(fault), message) for fault, message in checks)]
        return all_of(~call("throwIf", fault, f"gfc: {message}") for fault, message in conditions)

    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        assert column.type
        if or_null:
            return values.exact_cast(Scope(""), value, column)
        # The type must allow for NULL where the value does. Unlike CAST, this one never wraps around.
        name = column.type.sql
        return call("accurateCast", value, call("if", call("isNullable", value), f"Nullable({name})", name))

    def key_like(self, scope: Scope, key: Col) -> Expr:
        return self.cast_like(key, key, Kind.OTHER)

    def whole_number(self, value: Expr) -> Expr:
        return values.whole_number(value)

    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock:
        clock = ClickHouseClock(scope, time, grid)
        clock.check_zone()
        return clock

    def linear(self, scope: Scope, line: Line) -> Expr:
        return values.linear(scope, line)

    def constant(self, scope: Scope, column: Col, constant: ir.Expression) -> Expr:
        assert column.type
        kind, name, literal = column.type.kind, column.type.sql, Raw(constant.sql)
        if constant.sql.upper() == "NULL":
            return types.nullable(literal, name)
        if constant.kind is Kind.INTEGER and kind is Kind.INTEGER:
            return call("accurateCast", literal, name)
        is_exact = constant.kind is Kind.INTEGER or kind is not Kind.DECIMAL
        if constant.kind and is_exact and kind not in (*TIMES, Kind.INTEGER):
            return form("CAST({} AS {})", literal, Raw(name))
        if constant.kind is Kind.DECIMAL:  # Outside quotes, its digits would pass through a float.
            constant = replace(constant, sql=f"'{constant.sql}'")
        return super().constant(scope, column, replace(constant, kind=None))

    def bind(self, layers: list[Layer], body: Expr) -> Expr:
        for column, value in reversed([item for layer in layers for item in layer.items()]):
            body = form("arrayMap({} ->\n{}, [{}])[1]", column, body, value)
        return body

    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        # Unlike the function arrayJoin, the clause gives its rows a block at a time. WHERE comes after it.
        count = call("greatest", call("ifNull", (last - first) // stride + 1, 1), 0)
        step.joins.append(Join("ARRAY JOIN", Table(call("range", cast(count, "UInt32")))))
        return first + ELEMENT * stride

    def find_gaps(self, search: Search) -> Step:
        # FOR EACH, and bounds without a partition, sort other rows in among the groups.
        has_only_groups = search.scope.aggregates and search.order == [ascending(search.stamp)]
        return in_arrays(search) if has_only_groups else in_windows(search)

    def added_rows(self, scope: Scope, bins: Step, values: dict[Col, Expr]) -> Step:
        typed = {column: _in_own_type(scope, column, value) for column, value in values.items()}
        return super().added_rows(scope, bins, typed)


def _in_own_type(scope: Scope, column: Col, value: Expr) -> Expr:
    """The engine would take a condition for a UInt8, and any time that it computes for a Nullable."""
    if column not in scope.never_null:
        return value
    if column.type and column.type.kind is Kind.BOOLEAN:
        return form("CAST({} AS Bool)", value)
    if isinstance(value, Case):  # Its other branch is an input row's own time.
        (when, added), own = value.arms[0], value.args[-1]
        return case((when, call("assumeNotNull", added)), otherwise=own)
    return call("assumeNotNull", value)


TARGET = ClickHouse()
