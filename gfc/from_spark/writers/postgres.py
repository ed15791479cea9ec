"""Postgres."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gfc.from_spark.forms import phrase
from gfc.from_spark.kinds import Kind
from gfc.from_spark.values import Origin, Type, Value
from gfc.from_spark.writers.base import Family, Pieces, Writer
from gfc.plan.clock import SECOND
from gfc.sql import nodes
from gfc.sql.nodes import FALSE, NULL, Expr, Raw, bigint, call, form

_TYPES = {
    Family.BOOLEAN: "bool",
    Family.INTEGER: "int2,int4,int8",
    Family.DECIMAL: "numeric",
    Family.REAL: "float4",
    Family.DOUBLE: "float8",
    Family.TEXT: "text,varchar,bpchar",
    Family.DATE: "date",
    Family.NTZ: "timestamp",
    Family.ZONED: "timestamptz",
}


_TO_CHAR = {"yyyy": "YYYY", "MM": "MM", "dd": "DD", "HH": "HH24", "mm": "MI", "ss": "SS"}


def _is_one_of(type_: Expr, families: Sequence[Family]) -> Expr:
    names = ",".join(_TYPES[family] for family in families if family in _TYPES)
    return phrase("{} = ANY ({}::regtype[])", type_, f"{{{names}}}") if names else FALSE


def _numeric(sql: Expr) -> Expr:
    return nodes.cast(sql, "NUMERIC")


def _collated(sql: Expr, name: str = "C") -> Expr:
    return phrase(f'{{:operand}} COLLATE "{name}"', sql)


class PostgresWriter(Writer):
    title = "Postgres"
    parameters = ("%({})s", "${}")
    fails_on_zero = True
    single_precision = ("REAL", "FLOAT4")
    mixes_types = False
    puts_using_first = True
    lacks = frozenset(
        {"IGNORE NULLS", "the remainder of a DOUBLE", "a percentile over a window", "CREATE OR REPLACE TABLE"}
    )

    def double(self, number: float) -> Expr:
        return nodes.double(repr(number))

    def has_type(self, sql: Expr, *families: Family) -> Expr:
        return _is_one_of(call("pg_typeof", sql), families)

    def catalog(self, source: Origin, families: Sequence[Family]) -> tuple[Expr, Expr]:
        row = "SELECT FROM pg_attribute WHERE attrelid = to_regclass({}) AND attname = {}"
        return form(row, self.name(*source.table).sql, source.column), _is_one_of(Raw("atttypid"), families)

    def sortable(self, value: Value) -> Expr:
        if value.kind is Kind.STRING:
            return _collated(value.sql)
        # COLLATE on a number is an error, but on a NULL that becomes a number it is dropped.
        return call("coalesce", value.sql, _collated(NULL)) if value.kind is Kind.UNKNOWN else value.sql

    def unknown_number(self, value: Value) -> Expr:
        return value.sql + Raw("0")  # widens a real to a double, as Spark's arithmetic does

    def has_lost_scale(self, value: Value) -> Expr:
        return self.has_type(value.sql, Family.DECIMAL)

    def divide_exactly(self, left: Expr, left_scale: int, right: Expr, right_scale: int, scale: int) -> Expr:
        digits = call("div", _numeric(left) * Raw(f"1e{scale + 1}"), _numeric(right))
        return call("round", digits * Raw(f"1e-{scale + 1}"), scale)

    def round_exact(self, sql: Expr, digits: int, scale: int = 0) -> Expr:
        return call("round", _numeric(sql), digits)

    def round_double(self, sql: Expr, digits: int) -> Expr:
        return nodes.double(self.round_exact(nodes.text(sql), digits))

    def round_unknown(self, sql: Expr, digits: int) -> Expr:
        # The unused operand makes the result a double if the input is one.
        exact = _numeric(nodes.text(sql))
        return call("coalesce", call("round", exact, call("least", digits, call("scale", exact))), sql)

    def unknown_as(self, sql: Expr, to: Type) -> Expr:
        return self.cast(nodes.text(sql), to)

    def unknown_whole(self, sql: Expr) -> Expr:
        return call("trunc", _numeric(nodes.text(sql)))

    def change_case(self, function: str, sql: Expr) -> Expr:
        # The database's own collation may know only ASCII.
        return _collated(call(function, _collated(sql, "und-x-icu")))

    def double_text(self, sql: Expr) -> Expr:
        return call("regexp_replace", nodes.text(sql), r"^-*\d+$", r"\&.0")

    def format_time(self, wall: Expr, pieces: Pieces) -> Expr:
        pattern = "".join(
            _TO_CHAR[text] if is_code else '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
            for is_code, text in pieces
        )
        return call("to_char", wall, pattern)

    def micros(self, sql: Expr) -> Expr:
        return bigint(form("extract(epoch FROM {})", sql) * SECOND)
