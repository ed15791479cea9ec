"""Trino, which is also the engine of Athena."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial, reduce

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock
from gfc.plan.neighbours import Search
from gfc.plan.scope import Check, Scope
from gfc.plan.target import JOINING_PASSES, Line, Target
from gfc.sql.nodes import (
    TRUE,
    Col,
    Expr,
    Raw,
    bigint,
    call,
    case,
    cast,
    choose,
    fail,
    form,
    text,
)
from gfc.sql.passes import Layer
from gfc.sql.printer import Spelling
from gfc.sql.steps import Join, Step, Table
from gfc.syntax import NUMBERS, TIMES, AggregateRule, Needs, Quoting, Syntax
from gfc.targets.trino import types
from gfc.targets.trino.binding import in_a_chain
from gfc.targets.trino.clock import TrinoClock
from gfc.targets.trino.linear import exact
from gfc.targets.trino.search import find_gaps


def _bitwise(name: str, *args: Expr) -> Expr:
    return reduce(partial(call, f"bitwise_{name}"), args)


def _interval(count: str, unit: str) -> str | None:
    """Its intervals stop at milliseconds."""
    return None if re.search(r"\.\d{4}", count) else f"INTERVAL '{count}' {unit.upper()}"


def _nulls_first(key: Expr, direction: str = "") -> Expr:
    """NULLS FIRST would also make NaN the smallest number, so a key that may be a float is sorted twice."""
    may_be_float = isinstance(key, Col) and key.column and (not key.type or key.type.kind is Kind.FLOAT)
    return form(
        f"{{0}} IS NOT NULL, {{0}}{direction}" if may_be_float else f"{{}}{direction} NULLS FIRST", key
    )


class Trino(Target):
    name = "trino"
    syntax = Syntax(
        "trino",
        aggregates=(
            AggregateRule("COUNT", (), "BIGINT"),
            AggregateRule("SUM", (Kind.INTEGER,), "BIGINT"),
            AggregateRule("SUM", (Kind.DECIMAL,), more_digits=(38, 0)),
            AggregateRule("AVG", (Kind.INTEGER,), "DOUBLE"),
            AggregateRule("SUM AVG", NUMBERS),
            AggregateRule("MIN MAX", (*NUMBERS, *TIMES, Kind.TEXT, Kind.BOOLEAN)),
        ),
        needs=Needs.TIME_TYPE | Needs.LINEAR_TYPES | Needs.CONSTANT_TYPES | Needs.COLUMN_LIST,
        own_type=types.read,
        quoting=Quoting(0),
        has_fixed_clock=True,
        most_fills=(200, 150),  # The engine turns a step into one Java method, whose size is limited.
        timestamp_types=("TIMESTAMP", "TIMESTAMP"),  # A literal with an offset is zoned.
        text_type="VARCHAR",
        double_type="DOUBLE",
        bare_decimal=(38, 0),
        adds_days=False,
        interval=_interval,
        unrepeatable=("RANDOM", "RAND", "UUID", "SHUFFLE", "TABLESAMPLE"),
    )
    spelling = Spelling(
        types={Kind.INTEGER: "BIGINT", Kind.FLOAT: "DOUBLE", Kind.TEXT: "VARCHAR"},
        operations={
            "div": Expr.__truediv__,
            "at least": lambda value, low: call("coalesce", call("greatest", value, low), value),
            "&": partial(_bitwise, "and"),
            "|": partial(_bitwise, "or"),
            ">>": partial(_bitwise, "right_shift_arithmetic"),
            "bits down": partial(_bitwise, "right_shift"),
            "bit_or": partial(call, "bitwise_or_agg"),
            "bit": lambda place: _bitwise("left_shift", bigint(1), cast(place, "INTEGER")),
            "bit_count": lambda bits: call("bit_count", bits, 64),
            "sign": lambda value: bigint(call("sign", value)),
            "fail": partial(call, "fail"),
            "nulls first": _nulls_first,
            "ASC NULLS FIRST": _nulls_first,
            "DESC NULLS FIRST": partial(_nulls_first, direction=" DESC"),
        },
        stored="",
        repeated="",
    )
    passes = JOINING_PASSES
    longest_series, caps_series = 10_000, True
    binds_aggregates = True
    can_store = False

    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        return types.is_kind(like, *kinds)

    def has_other_type(self, column: Col, type_: ir.Type) -> Expr:
        return types.differs(column, type_)

    def guard(self, checks: list[Check], type_checks: Sequence[Check] = ()) -> Expr:
        """Trino would take `fail(...) IS NULL` for true without calling it."""
        return case(*((fault, fail(message)) for fault, message in (*type_checks, *checks)), otherwise=TRUE)

    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        assert column.type, "the front end asks for it"
        return types.converted(value, column.type) if or_null else cast(value, column.type.sql)

    def constant(self, scope: Scope, column: Col, constant: ir.Expression) -> Expr:
        assert column.type
        if constant.kind is Kind.TEXT and column.type.kind in TIMES:
            time = types.time_text(Raw(constant.sql))
            return cast(cast(time, "TIMESTAMP") if column.type.kind is Kind.DATE else time, column.type.sql)
        return super().constant(scope, column, constant)

    def key_like(self, scope: Scope, key: Col) -> Expr:
        if not key.type:
            return key
        typed = types.converted(key, key.type)
        is_changed = typed.is_null()
        if key.type.kind in (Kind.INTEGER, Kind.DECIMAL):  # A cast would round.
            is_changed |= types.try_cast(text(key), "DOUBLE").ne(types.try_cast(text(typed), "DOUBLE"))
        message = f"FOR EACH lists a value that {key.label} cannot hold:"
        is_nested = key.type.kind is Kind.OTHER  # It has no text.
        return choose(~key.is_null() & is_changed, fail(message, None if is_nested else key), typed)

    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock:
        return TrinoClock(scope, time, grid)

    def linear(self, scope: Scope, line: Line) -> Expr:
        type_, stem = line.before.type, scope.stem(line.before)
        assert type_
        if type_.kind is Kind.FLOAT:
            return line.as_float() if line.is_double else cast(line.as_float(), type_.sql)
        return cast(exact(stem, line, type_), type_.sql)

    def bind(self, layers: list[Layer], body: Expr) -> Expr:
        return in_a_chain(layers, body)

    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        if isinstance(step.source, Step) and step.source.where != TRUE:
            step.source.is_fenced = True  # `sequence` must not see the rows that this filter drops.
        numbers = form("UNNEST({}) AS s (n)", call("sequence", first, last, *[stride] * (stride > 1)))
        step.joins.append(Join("LEFT JOIN", Table(numbers, columns=(Col("n"),)), TRUE))
        return Raw("s.n")

    def find_gaps(self, search: Search) -> Step:
        return find_gaps(search)


TARGET = Trino()
