"""DuckDB."""

from __future__ import annotations

from collections.abc import Sequence

from gfc.from_spark.forms import phrase
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA
from gfc.from_spark.values import NTZ, Origin, Value, decimal
from gfc.from_spark.writers.base import Family, Finish, Pieces, Writer
from gfc.sql import nodes
from gfc.sql.nodes import Expr, Number, Raw, bigint, call, choose, form

_TYPES = {
    Family.BOOLEAN: "BOOLEAN",
    Family.INTEGER: ".*INT|U*INTEGER",
    Family.DECIMAL: "DECIMAL.*",
    Family.REAL: "FLOAT",
    Family.DOUBLE: "DOUBLE",
    Family.TEXT: "VARCHAR",
    Family.DATE: "DATE",
    Family.NTZ: "TIMESTAMP(|_S|_MS)",
    Family.NANOS: "TIMESTAMP_NS",
    Family.ZONED: "TIMESTAMP WITH TIME ZONE",
}
# Letters that Spark maps to several, or by their place in the word. DuckDB maps one to one.
_SPECIAL_LETTERS = {
    "upper": r"[\x{149}\x{1f0}\x{390}\x{3b0}\x{587}\x{1e96}-\x{1e9a}\x{1f50}-\x{1ffc}\x{fb00}-\x{fb17}]",
    "lower": r"[\x{130}\x{3a3}]",
}


def _is_one_of(type_name: Expr, families: Sequence[Family]) -> Expr:
    return call("regexp_full_match", type_name, "|".join(_TYPES[family] for family in families))


class DuckDBWriter(Writer):
    title = "DuckDB"
    parameters = ("${}", "${}")
    single_precision = ("REAL", "FLOAT4", "FLOAT")
    has_star_exclude = True

    def fail(self, message: str) -> Expr:
        return bigint(f"gfc: {message}")  # error() is volatile, so it cannot stand in a window's keys

    def has_type(self, sql: Expr, *families: Family) -> Expr:
        return _is_one_of(call("typeof", sql), families)

    def catalog(self, source: Origin, families: Sequence[Family]) -> tuple[Expr, Expr]:
        row = "SELECT 1 FROM pragma_table_info({}) WHERE lower(name) = lower({})"
        return form(row, self.name(*source.table).sql, source.column), _is_one_of(Raw("type"), families)

    def beside_number(self, unknown: Value, number: Value) -> Expr:
        # Beside a FLOAT column DuckDB would narrow a DECIMAL to FLOAT, where Spark widens both.
        is_short = number.kind is Kind.DECIMAL and number.type.precision <= 15
        return nodes.double(number.sql) if is_short else number.sql

    def unknown_number(self, value: Value) -> Expr:
        # DuckDB's arithmetic on a FLOAT stays in single precision.
        return self.unless_type(value.sql, [Family.REAL], f"arithmetic on a FLOAT: {NEEDS_SCHEMA}")

    def divide_exactly(self, left: Expr, left_scale: int, right: Expr, right_scale: int, scale: int) -> Expr:
        # DuckDB divides decimals as doubles, so divide their digits as integers.
        def digits(sql: Expr, own_scale: int, zeros: int) -> Expr:
            if own_scale:
                sql = call("replace", self.decimal_text(sql, decimal(38, own_scale)), ".", "")
            return nodes.cast(sql, "HUGEINT") * Number(10 ** max(zeros, 0))

        shift = scale + 1 - left_scale + right_scale
        whole = digits(left, left_scale, shift) // digits(right, right_scale, -shift)
        return call("round", self.cast(whole, decimal(38, 0)) * Raw(f"0.{'0' * scale}1"), scale)

    def round_unknown(self, sql: Expr, digits: int) -> Expr:
        exact, as_double = (
            self.round_exact(sql, digits),
            self.round_double(nodes.double(nodes.text(sql)), digits),
        )
        is_float = self.has_type(sql, Family.REAL, Family.DOUBLE)
        return choose(is_float, call("cast_to_type", as_double, exact), exact)

    def unknown_whole(self, sql: Expr) -> Expr:
        is_float = self.has_type(sql, Family.REAL, Family.DOUBLE)
        digits = call("split_part", nodes.text(sql), ".", 1)
        return choose(is_float, bigint(call("trunc", nodes.double(sql))), bigint(digits))

    def matches(self, sql: Expr, pattern: str) -> Expr:
        return call("regexp_matches", sql, pattern)

    def like(self, sql: Expr, pattern: Value) -> Expr:
        if isinstance(pattern.literal, str) and "\\" not in pattern.literal:
            return super().like(sql, pattern)
        return phrase("{:operand} LIKE {:operand} ESCAPE {}", sql, pattern.sql, "\\")

    def change_case(self, function: str, sql: Expr) -> Expr:
        changed = call(function, call("replace", sql, "ß", "SS") if function == "upper" else sql)
        message = f"{function}() in DuckDB differs from Spark's for a letter in this text"
        return self.guard(changed, self.matches(sql, _SPECIAL_LETTERS[function]), message)

    def truncate_instant(self, unit: str, instant: Expr) -> Expr:
        wall = self.cast(instant, NTZ)
        return instant - (wall - self.truncate_time(unit, wall))

    def format_time(self, wall: Expr, pieces: Pieces) -> Expr:
        return call("strftime", wall, self.strftime_pattern(pieces))

    def micros(self, sql: Expr) -> Expr:
        return call("epoch_us", sql)

    def interval(self, micros: Expr) -> Expr:
        return super().interval(micros) if isinstance(micros, Number) else call("to_microseconds", micros)

    def from_micros(self, micros: Expr) -> Expr:
        return call("make_timestamptz", micros)

    def keep_dates(self, original: Value, sql: Expr) -> Expr:
        return call("cast_to_type", sql, original.sql)

    def value_at_extreme(self, function: str, value: Expr, key: Expr, finish: Finish) -> Expr:
        return finish(call(f"arg_{function[:3]}_null", value, key))
