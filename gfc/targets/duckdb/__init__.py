"""DuckDB 1.3 and later."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock
from gfc.plan.exact import exactly
from gfc.plan.neighbours import Search
from gfc.plan.scope import Check, Scope, first_message
from gfc.plan.target import JOINING_PASSES, UNITED, Line, Result, Target, name_is_taken
from gfc.sql.nodes import TRUE, Col, Expr, Op, Raw, call, cast, choose, fail, form, noted, text
from gfc.sql.passes import Layer
from gfc.sql.printer import Spelling, with_colons
from gfc.sql.steps import STAR, Step, union, whole
from gfc.syntax import NUMBERS, TIMES, AggregateRule, Syntax
from gfc.targets.duckdb import search as searches
from gfc.targets.duckdb import types
from gfc.targets.duckdb.clock import DuckDBClock


def _zero_unless(checks: Sequence[Check]) -> Expr:
    """Fails by a cast, which quotes the message: error() is not allowed where a constant must stand."""
    return noted(
        cast(first_message(checks, "0"), "INT"), "the cast raises the message, before any row is read"
    )


class DuckDB(Target):
    name = "duckdb"
    syntax = Syntax(
        "duckdb",
        aggregates=(
            AggregateRule("COUNT", (), "BIGINT"),
            AggregateRule("SUM", (Kind.FLOAT, "UHUGEINT", "UINT128"), "DOUBLE"),
            AggregateRule("SUM", (Kind.INTEGER,), "HUGEINT"),
            AggregateRule("SUM", (Kind.DECIMAL,), more_digits=(38, 0)),
            AggregateRule("AVG", NUMBERS, "DOUBLE"),
            AggregateRule("MIN MAX", (*NUMBERS, *TIMES, Kind.TEXT, Kind.BOOLEAN)),
        ),
        between_has_one_type=True,
        has_fixed_clock=True,
        has_group_by_all=True,
        computes_names=True,
        own_bucket_origin=10959,
        bare_decimal=(18, 3),
        double_type="DOUBLE",
    )
    spelling = Spelling(
        types={Kind.INTEGER: "BIGINT", Kind.FLOAT: "DOUBLE", Kind.TEXT: "TEXT"},
        cast=with_colons,
        operations={
            "div": lambda *args: Op("//", args=args),
            "bit": partial(form, "1::UBIGINT << ({})::UBIGINT"),
            "bits down": lambda *args: Op(">>", args=args),
            **{name: partial(call, name) for name in ("bit_or", "bit_count")},
            # The order is always written out, as settings can change the default.
            "ascending": partial(form, "{} ASC"),
            "nulls first": partial(form, "{} ASC NULLS FIRST"),
            "sign": lambda value: cast(
                call("sign", value), "INT"
            ),  # a TINYINT would narrow a literal beside it
            "fail": lambda message: call("error", message),
        },
    )
    passes = JOINING_PASSES
    type_names: ClassVar = {"INT": "INTEGER"} | {
        name: name for name in ("DATE", "TIMESTAMP", "DOUBLE", "INTEGER", "BIGINT")
    }
    binds_aggregates = True

    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        return types.is_kind(like, *kinds)

    def guard(self, checks: list[Check], type_checks: Sequence[Check] = ()) -> Expr:
        # The digits of round() are computed while binding, before a later step can fail to bind.
        types_fit = call("round", Raw("1.0"), _zero_unless(type_checks)).eq(1) if type_checks else TRUE
        return types_fit & super().guard(checks)

    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        return call("try", types.cast_like(value, column)) if or_null else types.cast_like(value, column)

    def key_like(self, scope: Scope, key: Col) -> Expr:
        typed = call("cast_to_type", key, scope.probe(key))
        return choose(
            typed.ne(key), fail(f"FOR EACH lists a value that {key.label} cannot hold:", key), typed
        )

    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock:
        return DuckDBClock(scope, time, grid)

    def linear(self, scope: Scope, line: Line) -> Expr:
        column, type_, stem = line.before, line.before.type, scope.stem(line.before)
        as_float = line.as_float() if line.is_double else types.cast_like(line.as_float(), column)
        if type_ and type_.kind is Kind.FLOAT:
            return as_float
        is_integer = type_ is not None and type_.kind is Kind.INTEGER
        low, high = (
            cast(end if is_integer else call("replace", text(end), ".", ""), "HUGEINT")
            for end in (line.before, line.after)
        )
        exact = exactly(stem, low, high, line, lambda left, right: left // right)
        if not is_integer:
            last_digit = call("regexp_replace", text(types.cast_like(Raw("0"), column)), ".$", "1")
            exact = cast(exact, "DECIMAL(38, 0)") * types.cast_like(last_digit, column)
        return choose(
            not type_ and types.is_kind(column, Kind.FLOAT), as_float, types.cast_like(exact, column)
        )

    def bind(self, layers: list[Layer], body: Expr) -> Expr:
        for column, value in reversed([item for layer in layers for item in layer.items()]):
            body = form("list_transform([{}], lambda {}:\n{})[1]", value, column, body)
        return body

    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        return call("unnest", call("range", first, last + 1, *[stride] * (stride > 1)))

    def find_gaps(self, search: Search) -> Step:
        return searches.find_gaps(search)

    def check_names(self, scope: Scope, appended: list[Col]) -> None:
        taken = [
            Check(Raw("lower(c)").eq(call("lower", each.label)), name_is_taken(each)) for each in appended
        ]
        if taken:
            scope.input.columns[STAR] = form("COLUMNS(lambda c: {} = 0)", _zero_unless(taken))

    def unite(self, result: Result) -> Step:
        added = self.added_rows(result.scope, result.bins, result.values)
        own: dict[Col, Expr] = {column: column for column in result.values}
        both = union("", UNITED, result.input_rows(), whole(added, own | result.on_added))
        both.union = "UNION ALL BY NAME"
        return both


TARGET = DuckDB()
