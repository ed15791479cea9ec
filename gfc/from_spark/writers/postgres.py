"""Postgres."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from gfc.from_spark.values import BIGINT, DOUBLE, STRING, Kind, Origin, Type, Value
from gfc.from_spark.writers.base import Family, Writer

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


def _any_of(families: Sequence[Family]) -> str:
    return f"ANY ('{{{','.join(_TYPES[family] for family in families if family in _TYPES)}}}'::regtype[])"


class PostgresWriter(Writer):
    title = "Postgres"
    dialect = "postgres"
    fails_on_zero = True
    single_precision = ("REAL", "FLOAT4")
    mixes_types = False
    puts_using_first = True
    lacks = frozenset(
        {"IGNORE NULLS", "the remainder of a DOUBLE", "a percentile over a window", "CREATE OR REPLACE TABLE"}
    )
    format_codes: ClassVar[Mapping[str, str]] = {
        "yyyy": "YYYY",
        "MM": "MM",
        "dd": "DD",
        "HH": "HH24",
        "mm": "MI",
        "ss": "SS",
    }

    def string(self, text: str) -> str:
        # psycopg takes % for a placeholder wherever it stands, once a statement has parameters.
        if not re.search(r"[%\x01-\x1f\x85\u2028\u2029]", text):
            return super().string(text)
        escaped = re.sub(r"[%\\\x01-\x1f\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
        return "E" + super().string(escaped)

    def parameter(self, key: str | int) -> str:
        return f"${key}" if isinstance(key, int) else f"%({key})s"

    def fail(self, message: str) -> str:
        # The subquery keeps the planner from evaluating the cast ahead of time.
        return f"CAST((SELECT {self.string(message)}) AS BOOLEAN)"

    def has_type(self, sql: str, *families: Family) -> str:
        return f"pg_typeof({sql}) = {_any_of(families)}"

    def unless_type(self, sql: str, families: Sequence[Family], message: str) -> str:
        return super().unless_type(sql, families, message) if _TYPES.keys() & families else sql

    def catalog(self, source: Origin, families: Sequence[Family], negate: bool) -> str:
        table = self.string(self.table(source.table))
        return (
            f"SELECT FROM pg_attribute WHERE attrelid = to_regclass({table})"
            f" AND attname = {self.string(source.column)} AND {'NOT ' * negate}atttypid = {_any_of(families)}"
        )

    def sortable(self, value: Value) -> str:
        if value.kind is Kind.STRING:
            return f'({value.sql} COLLATE "C")'
        # COLLATE on a number is an error, but on a NULL that becomes a number it is dropped.
        return f'coalesce({value.sql}, NULL COLLATE "C")' if value.kind is Kind.UNKNOWN else value.sql

    def unknown_number(self, value: Value) -> str:
        return f"({value.sql} + 0)"  # widens a real to a double, as Spark's arithmetic does

    def has_lost_scale(self, value: Value) -> str | None:
        return self.has_type(value.sql, Family.DECIMAL)

    def quotient(self, left: str, right: str) -> str:
        return f"({left} / {right})"

    def divide_exactly(self, left: str, left_scale: int, right: str, right_scale: int, scale: int) -> str:
        digits = f"div(CAST({left} AS NUMERIC) * 1e{scale + 1}, CAST({right} AS NUMERIC))"
        return f"round({digits} * 1e-{scale + 1}, {scale})"

    def round_exact(self, sql: str, digits: int, scale: int = 0) -> str:
        return f"round(CAST({sql} AS NUMERIC), {digits})"

    def round_double(self, sql: str, digits: int) -> str:
        return self.cast(self.round_exact(self.cast(sql, STRING), digits), DOUBLE)

    def round_unknown(self, sql: str, digits: int) -> str:
        # The unused operand makes the result a double if the input is one.
        exact = f"CAST({self.cast(sql, STRING)} AS NUMERIC)"
        return f"coalesce(round({exact}, least({digits}, scale({exact}))), {sql})"

    def unknown_as(self, sql: str, to: Type) -> str:
        return self.cast(self.cast(sql, STRING), to)

    def unknown_whole(self, sql: str) -> str:
        return f"trunc(CAST({self.cast(sql, STRING)} AS NUMERIC))"

    def change_case(self, function: str, sql: str) -> str:
        # The database's own collation may know only ASCII.
        return f'({function}({sql} COLLATE "und-x-icu") COLLATE "C")'

    def double_text(self, sql: str) -> str:
        return rf"regexp_replace({self.cast(sql, STRING)}, '^-?\d+$', '\&.0')"

    def format_time(self, wall: str, pieces: Sequence[tuple[bool, str]]) -> str:
        pattern = "".join(
            self.format_codes[text] if is_code else '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
            for is_code, text in pieces
        )
        return f"to_char({wall}, {self.string(pattern)})"

    def micros(self, sql: str) -> str:
        return self.cast(f"extract(epoch FROM {sql}) * 1000000", BIGINT)

    def interval(self, micros: str) -> str:
        return f"CAST({micros} || ' microseconds' AS INTERVAL)"

    def from_micros(self, micros: str) -> str:
        return self.add_elapsed("to_timestamp(0)", micros)
