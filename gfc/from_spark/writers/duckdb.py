"""DuckDB."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import ClassVar

from gfc.from_spark.values import DOUBLE, NEEDS_SCHEMA, NTZ, STRING, Kind, Origin, Type, Value, decimal
from gfc.from_spark.writers.base import Family, Writer

_TYPES = {
    Family.BOOLEAN: "BOOLEAN",
    Family.INTEGER: ".*INT|U?INTEGER",
    Family.DECIMAL: "DECIMAL.*",
    Family.REAL: "FLOAT",
    Family.DOUBLE: "DOUBLE",
    Family.TEXT: "VARCHAR",
    Family.DATE: "DATE",
    Family.NTZ: "TIMESTAMP(_M?S)?",
    Family.NANOS: "TIMESTAMP_NS",
    Family.ZONED: "TIMESTAMP WITH TIME ZONE",
}
# Letters that Spark maps to several, or by their place in the word. DuckDB maps one to one.
_SPECIAL_LETTERS = {
    "upper": r"[\x{149}\x{1f0}\x{390}\x{3b0}\x{587}\x{1e96}-\x{1e9a}\x{1f50}-\x{1ffc}\x{fb00}-\x{fb17}]",
    "lower": r"[\x{130}\x{3a3}]",
}
STRFTIME = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}


def strftime_pattern(pieces: Sequence[tuple[bool, str]]) -> str:
    return "".join(STRFTIME[text] if is_code else text.replace("%", "%%") for is_code, text in pieces)


def _is_one_of(type_name: str, families: Sequence[Family]) -> str:
    return f"({type_name} SIMILAR TO '{'|'.join(_TYPES[family] for family in families)}')"


class DuckDBWriter(Writer):
    title = "DuckDB"
    dialect = "duckdb"
    single_precision = ("REAL", "FLOAT4", "FLOAT")
    has_star_exclude = True
    type_names: ClassVar[Mapping[Kind, str]] = {**Writer.type_names, Kind.DOUBLE: "DOUBLE"}
    format_codes = STRFTIME

    def double(self, number: float) -> str:
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def parameter(self, key: str | int) -> str:
        return f"${key}"

    def fail(self, message: str) -> str:
        # error() is volatile, so it cannot stand in a window's keys.
        return f"CAST({self.string(message)} AS BOOLEAN)"

    def has_type(self, sql: str, *families: Family) -> str:
        return _is_one_of(f"typeof({sql})", families)

    def catalog(self, source: Origin, families: Sequence[Family], negate: bool) -> str:
        return (
            f"SELECT 1 FROM pragma_table_info({self.string(self.table(source.table))})"
            f" WHERE lower(name) = lower({self.string(source.column)})"
            f" AND {'NOT ' * negate}{_is_one_of('type', families)}"
        )

    def beside_number(self, unknown: Value, number: Value) -> str:
        # Beside a FLOAT column DuckDB would narrow a DECIMAL to FLOAT, where Spark widens both.
        is_short = number.kind is Kind.DECIMAL and number.type.precision <= 15
        return self.cast(number.sql, DOUBLE) if is_short else number.sql

    def unknown_number(self, value: Value) -> str:
        # DuckDB's arithmetic on a FLOAT stays in single precision.
        return self.unless_type(value.sql, [Family.REAL], f"arithmetic on a FLOAT: {NEEDS_SCHEMA}")

    def quotient(self, left: str, right: str) -> str:
        return f"({left} // {right})"

    def remainder(self, left: str, right: str, kind: Kind) -> str:
        return f"({left} % {right})"

    def divide_exactly(self, left: str, left_scale: int, right: str, right_scale: int, scale: int) -> str:
        # DuckDB divides decimals as doubles, so divide their digits as integers.
        def digits(sql: str, own_scale: int) -> str:
            if own_scale:
                sql = f"replace(CAST(CAST({sql} AS DECIMAL(38, {own_scale})) AS TEXT), '.', '')"
            return f"CAST({sql} AS HUGEINT)"

        shift = scale + 1 - left_scale + right_scale
        top = f"{digits(left, left_scale)} * {10 ** max(shift, 0)}"
        bottom = f"({digits(right, right_scale)} * {10 ** max(-shift, 0)})"
        unit = f"{Decimal(10) ** -(scale + 1):f}"
        return f"round(CAST({top} // {bottom} AS DECIMAL(38, 0)) * {unit}, {scale})"

    def round_unknown(self, sql: str, digits: int) -> str:
        exact = self.round_exact(sql, digits)
        as_double = self.round_double(self.cast(self.cast(sql, STRING), DOUBLE), digits)
        is_float = self.has_type(sql, Family.REAL, Family.DOUBLE)
        return f"CASE WHEN {is_float} THEN cast_to_type({as_double}, {exact}) ELSE {exact} END"

    def unknown_whole(self, sql: str) -> str:
        is_float = self.has_type(sql, Family.REAL, Family.DOUBLE)
        digits = f"CAST(split_part({self.cast(sql, STRING)}, '.', 1) AS BIGINT)"
        return f"CASE WHEN {is_float} THEN CAST(trunc({self.cast(sql, DOUBLE)}) AS BIGINT) ELSE {digits} END"

    def matches(self, sql: str, pattern: str) -> str:
        return f"regexp_matches({sql}, {self.string(pattern)})"

    def like(self, sql: str, pattern: Value) -> str:
        plain = isinstance(pattern.literal, str) and "\\" not in pattern.literal
        return super().like(sql, pattern) if plain else f"({sql} LIKE {pattern.sql} ESCAPE '\\')"

    def change_case(self, function: str, sql: str) -> str:
        changed = f"upper(replace({sql}, 'ß', 'SS'))" if function == "upper" else f"lower({sql})"
        message = f"{function}() in DuckDB differs from Spark's for a letter in this text"
        return self.guard(changed, self.matches(sql, _SPECIAL_LETTERS[function]), message)

    def decimal_text(self, sql: str, of: Type) -> str:
        # With no room for a whole part, DuckDB prints .5 for 0.5.
        return super().decimal_text(sql, decimal(38, of.scale))

    def truncate_instant(self, unit: str, instant: str) -> str:
        wall = self.cast(instant, NTZ)
        return f"({instant} - ({wall} - {self.truncate_time(unit, wall)}))"

    def format_time(self, wall: str, pieces: Sequence[tuple[bool, str]]) -> str:
        return f"strftime({wall}, {self.string(strftime_pattern(pieces))})"

    def micros(self, sql: str) -> str:
        return f"epoch_us({sql})"

    def interval(self, micros: str) -> str:
        return f"to_microseconds({micros})"

    def from_micros(self, micros: str) -> str:
        return f"make_timestamptz({micros})"

    def keep_dates(self, original: Value, sql: str) -> str:
        return f"cast_to_type({sql}, {original.sql})"

    def value_at_extreme(self, function: str, value: str, key: str, finish: Callable[[str], str]) -> str:
        return finish(f"arg_{function[:3]}_null({value}, {key})")

    def percentile(self, sql: str, fraction: str) -> str:
        return f"quantile_cont({sql}, {fraction})"
