"""Postgres 14 and later."""

from __future__ import annotations

from functools import partial

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock
from gfc.plan.scope import Scope
from gfc.plan.target import Line, Result, Target
from gfc.sql.nodes import (
    NULL,
    Col,
    Expr,
    Once,
    Op,
    Raw,
    any_of,
    call,
    cast,
    choose,
    form,
    in_hundreds,
    noted,
    once,
    text,
    walk,
)
from gfc.sql.passes import prune
from gfc.sql.printer import Spelling, with_colons
from gfc.sql.steps import Query, Step, in_order
from gfc.syntax import AggregateRule, Syntax
from gfc.targets.postgres import records, rows, types, values
from gfc.targets.postgres.clock import PostgresClock


def _expect_few_rows(query: Query) -> None:
    """A high estimate starts JIT, which takes longer than it saves. A low one also gets a parallel sort."""
    lowered: dict[Step, bool] = {}  # by a stored step, after which the estimate is low enough
    for step in in_order(query.result):
        lowered[step] = any(lowered[each] for each in step.inputs())
        parts = walk(step.where, into=lambda node: not isinstance(node, Once))
        if not (lowered[step] or step.is_whole or step.is_sealed) and any(
            isinstance(node, Col) for node in parts
        ):
            step.where = noted(form("CASE WHEN {} THEN 1 END", step.where), "lowers the row estimate").eq(1)
            lowered[step] = step.is_stored


def _type_nulls(query: Query) -> None:
    """A bare NULL in a UNION would turn a domain into its base type."""
    for branch in (each for step in in_order(query.result) for each in step.branches if not each.is_whole):
        for column, value in branch.columns.items():
            if value == NULL and column.column and not column.type:
                branch.columns[column] = types.blank(column)


class Postgres(Target):
    name = "postgres"
    syntax = Syntax(
        "postgres",
        aggregates=(
            AggregateRule("COUNT", (), "BIGINT"),
            AggregateRule("SUM", ("SMALLINT", "INT2", "INTEGER", "INT", "INT4"), "BIGINT"),
            AggregateRule("SUM AVG", (Kind.INTEGER,), "NUMERIC"),
            AggregateRule("SUM AVG MIN MAX", (Kind.DECIMAL,), "NUMERIC"),
            AggregateRule("AVG", (Kind.FLOAT,), "DOUBLE PRECISION"),
            AggregateRule("SUM MIN MAX", (Kind.INTEGER, Kind.FLOAT, Kind.DATE)),
            AggregateRule("MIN MAX", (Kind.TIMESTAMP,), "TIMESTAMP"),
            AggregateRule("MIN MAX", (Kind.TIMESTAMP_TZ,), "TIMESTAMPTZ"),
            AggregateRule("MIN MAX", ("TEXT", "VARCHAR", "CHARACTER VARYING"), "TEXT"),
        ),
        folds_names=True,
        grafana_range=("$__timeFrom()", "$__timeTo()"),
        has_fixed_clock=True,
        has_indexes=True,
        most_fills=(400, 150),
        needs_subquery_alias=True,
        has_nanoseconds=False,
        own_bucket_origin=10959,
    )
    spelling = Spelling(
        types={Kind.INTEGER: "BIGINT", Kind.FLOAT: "FLOAT8", Kind.TEXT: "TEXT"},
        cast=with_colons,
        operations={
            "div": lambda *args: Op("/", args=args),
            "sign": lambda value: cast(call("sign", value), "INT"),
            "offset": lambda rows: form("CAST({} AS INT)", rows),  # lag takes no BIGINT
            "nulls first": partial(form, "{} NULLS FIRST"),
            # The subquery keeps the planner from folding the cast in a branch that is not taken.
            "fail": lambda message: noted(
                cast(form("(SELECT {})", message), "INT"), "the cast raises the message"
            ),
            # IS NULL would look into the fields of a composite value.
            "missing": lambda value: form("{:operand} IS NOT DISTINCT FROM NULL", value, is_atom=False),
            "any missing": lambda *values: any_of(
                call("num_nulls", *some) > 0 for some in in_hundreds(values)
            ),
            "present": lambda value: form("{:operand} IS DISTINCT FROM NULL", value, is_atom=False),
        },
        # Drivers read a per cent sign as a placeholder.
        escape=lambda text: text.replace("'", "''").replace("\\", "\\\\").replace("%", "\\x25"),
        string_mark=lambda text: "E" * ("%" in text or "\\" in text),
        fence="OFFSET 0 /* computes each value once */",
    )
    passes = (_expect_few_rows, prune, _type_nulls, *Target.passes)
    longest_series = None
    may_loop_over_join = True

    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        return types.is_kind(like, *kinds)

    def has_other_type(self, column: Col, type_: ir.Type) -> Expr:
        differs = ~types.is_type(column, type_.sql)
        if type_.kind is not Kind.DECIMAL:
            return differs
        # pg_typeof has no scale, but the way that the column rounds a number shows it.
        probe = "0e-99" if type_.scale is None or type_.scale > 0 else f"5.1e{-type_.scale}"
        rounded = text(call("ROW", cast(probe, type_.sql)))
        return choose(differs, True, text(types.parsed(text(probe), column)).ne(rounded))

    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        if column.type:
            return cast(value, column.type.sql)
        quick = [
            (once(f"is_{name}", types.is_type(column, name)), cast(value, name)) for name in ("int", "bigint")
        ]
        return types.Untyped(args=(value, types.record(column, value, quick)))

    def key_like(self, scope: Scope, key: Col) -> Expr:
        return types.field(types.parsed(key, scope.probe(key)), scope.probe(key))

    def whole_number(self, value: Expr) -> Expr:
        return values.whole_number(value)

    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock:
        return PostgresClock(scope, time, grid)

    def linear(self, scope: Scope, line: Line) -> Expr:
        return values.linear(scope, line)

    def constant(self, scope: Scope, column: Col, constant: ir.Expression) -> Expr:
        return values.constant(scope, column, constant)

    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        return call("generate_series", first, last)

    def seems_rare(self, column: Expr) -> Expr:
        return noted(call("num_nulls", column) * Raw("0"), "lowers the row estimate").eq(0)

    def added_rows(self, scope: Scope, bins: Step, values: dict[Col, Expr]) -> Step:
        return records.through_records(scope, bins, values)

    def unite(self, result: Result) -> Step:
        rows.type_bin_start(result)
        if result.relation.columns is not None:
            return super().unite(rows.with_every_column(result))
        if result.relation.order_is_seen or rows.may_have_json(result):
            return rows.through_json(result)
        return rows.by_name(result, self.added_rows(result.scope, result.bins, result.values))


TARGET = Postgres()
