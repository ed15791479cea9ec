"""SQLite, where a time is text and a decimal is a float.

Stored times come in many spellings. Each is first rewritten the way Spark prints one: UTC, a space, seconds,
and a fraction without trailing zeros. Text in that form compares as the times do.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from gfc.from_spark.values import DOUBLE, INT, NEEDS_SCHEMA, SECOND, TIMES, Kind, Origin, Refusal, Type, Value
from gfc.from_spark.writers.base import Family, Writer
from gfc.from_spark.writers.duckdb import STRFTIME, strftime_pattern

_DECLARED = {
    Family.BOOLEAN: ["BOOL*"],
    Family.INTEGER: ["*INT*"],
    Family.DECIMAL: ["DEC*(*", "NUMERIC*(*"],
    Family.DOUBLE: ["*REAL*", "*FLOA*", "*DOUB*"],
    Family.DATE: ["*DATE*", "*TIME*"],
    Family.TEXT: ["*TEXT*", "*CHAR*"],
}
_JSON_EACH_COLUMNS = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root")
_PARTS = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "doy": "%j", "dow": "%w"}
_KEPT = {"year": 4, "month": 7, "day": 10, "hour": 13, "minute": 16, "second": 19}  # characters
_YEAR_ZERO = 62_167_219_200  # seconds before 1970: counting from there makes / and % round down
_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_CASED = [(0xB5, 0xB5), (0xC0, 0x587), (0x10A0, 0x13FF), (0x1C80, 0x1FFF), (0x2126, 0x217F), (0x24B6, 0x24E9)]
_CASED += [(0x2C00, 0x2D2D), (0xA640, 0xABBF), (0xFB00, 0xFB17), (0xFF21, 0xFF5A), (0x10400, 0x1E943)]


def _trimmed(fraction: str) -> str:
    return f"rtrim({fraction}, '.0')"


def _seconds(wall: str) -> str:
    return f"substr({wall}, 1, 19)"  # SQLite's functions round a fraction, even into the next day


def _respelled(sql: str, after_date: str = "*", integers: bool = False, digits: int = 9) -> str:
    """NULL if the value is not a time. It is kept flat: before 3.46, SQLite parses only 100 levels."""
    whole = f"datetime({_seconds(sql)} || ltrim(substr({sql}, 21), '0123456789'))"
    fraction = _trimmed(f"substr(printf('%.9f', substr({sql}, 20)), 2, {digits + 1})")
    unix = f" WHEN typeof({sql}) = 'integer' THEN datetime({sql}, 'unixepoch')" * integers
    return (
        f"CASE WHEN {sql} GLOB '????-??-?????:??:??.*' THEN {whole} || {fraction}"
        f" WHEN {sql} GLOB '????-??-??{after_date}' THEN datetime({sql}){unix} END"
    )


def _read(sql: str, digits: int = 9) -> str:
    error = f"json_extract('{{}}', 'gfc: not a time: ' || {sql})"  # NULL for a NULL
    return f"coalesce({_respelled(sql, integers=True, digits=digits)}, {error})"


class SQLiteWriter(Writer):
    title = "SQLite"
    dialect = "sqlite"
    lacks = frozenset(
        {
            "IGNORE NULLS",
            "a percentile",
            "a variance or standard deviation over a window",
            "min_by or max_by",
            "LATERAL",
            "ROLLUP, CUBE or GROUPING SETS",
            "INTERSECT ALL or EXCEPT ALL",
            "FLOAT",
            "CREATE OR REPLACE VIEW",
            "CREATE OR REPLACE TABLE",
            "an interval in the result",
        }
    )
    type_names: ClassVar[Mapping[Kind, str]] = {**Writer.type_names, Kind.DOUBLE: "REAL"}
    format_codes = STRFTIME
    captured_names = frozenset(_JSON_EACH_COLUMNS)
    cross_join = "JOIN"  # CROSS would fix the order of the loops
    character = "char"
    position = "instr"

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"  # a mistyped "name" would be read as a string

    def double(self, number: float) -> str:
        return repr(number)

    def parameter(self, key: str | int) -> str:
        return f"?{key}" if isinstance(key, int) else f":{key}"

    def cast(self, sql: str, to: Type) -> str:
        if to.kind in TIMES or to.kind in (Kind.INTERVAL, Kind.BOOLEAN):
            return sql
        if to.kind is Kind.DECIMAL:
            return super().cast(f"round({sql}, {to.scale})" if to.scale else sql, to)
        return super().cast(sql, INT if to.kind is Kind.INTEGER else to)

    def time_literal(self, text: str, to: Type) -> str:
        return f"'{text.removesuffix('+00:00')}'"

    def fail(self, message: str) -> str:
        return f"json_extract('{{}}', {self.string(message)})"

    def guard(self, sql: str, failing: str, message: str) -> str:
        return f"iif({failing}, {self.fail(f'gfc: {message}')}, {sql})"

    def require(self, sql: str, failing: str, message: str) -> str:
        self.checks[failing] = message
        return sql

    def has_type(self, sql: str, *families: Family) -> str:
        tests = {
            Family.INTEGER: f"typeof({sql}) = 'integer'",
            Family.DOUBLE: f"typeof({sql}) = 'real'",
            Family.TEXT: f"typeof({sql}) = 'text'",
            Family.DATE: f"{sql} GLOB '{_DATE}'",
            Family.NTZ: f"{sql} GLOB '{_DATE}[ T][0-9]*'",
        }
        return f"({' OR '.join(tests[family] for family in families if family in tests) or 'FALSE'})"

    def catalog(self, source: Origin, families: Sequence[Family], negate: bool) -> str:
        table = ", ".join(map(self.string, reversed(source.table)))
        tests = " OR ".join(f"upper(type) GLOB '{shape}'" for key in families for shape in _DECLARED[key])
        return (
            f"SELECT 1 FROM pragma_table_xinfo({table})"
            f" WHERE name = {self.string(source.column)} COLLATE NOCASE"
            f" AND {'NOT ' * negate}({tests or 'FALSE'})"
        )

    def groupable(self, value: Value) -> str:
        if not value.type.as_stored:
            return value.sql
        if value.kind is Kind.DATE:
            return self.date(self.wall(value))
        if value.kind in (Kind.NTZ, Kind.ZONED):
            return self.wall(value)
        return f"coalesce({_respelled(value.sql, after_date='?*')}, {value.sql})"

    def comparable(self, value: Value, beside_time: bool) -> str:
        return f"coalesce({_respelled(value.sql, integers=beside_time)}, {value.sql})"

    def require_one_spelling(self, types: Sequence[Type]) -> None:
        sources = sorted({source for each in types for source in each.sources})
        # The join supplies the column where it turns out to be another table's.
        values = " UNION ALL ".join(
            f"SELECT {name} AS t FROM {self.table(source.table)} NATURAL LEFT JOIN (SELECT NULL AS {name})"
            for source in sources
            for name in [self.name(source.column)]
        )
        is_time = "t NOT NULL" if types[0].kind in TIMES else f"t GLOB '{_DATE}*'"
        style = "typeof(t) || substr(t, 11, 1) || substr(t, 17, 1) || ltrim(substr(t, 20), '.0123456789')"
        instants = f"count(DISTINCT coalesce({_respelled('t')}, t))"
        mixed = f"count(DISTINCT {style}) > 1 OR count(DISTINCT t) > {instants}"
        names = " and ".join(sorted({source.column for source in sources}))
        message = f"the times in {names} are not all spelled alike: CAST them to TIMESTAMP"
        if sources:
            self.require("", f"(SELECT {mixed} FROM ({values}) WHERE {is_time})", message)

    def beside_number(self, unknown: Value, number: Value) -> str:
        if unknown.type.sources:
            is_text = self.declared(unknown.type.sources, Family.TEXT)
            self.require("", is_text, f"a TEXT column is compared with a number: {NEEDS_SCHEMA}")
        return number.sql

    def same(self, left: str, right: str) -> str:
        return f"({left} IS {right})"

    def extreme(self, function: str, operands: Sequence[str]) -> str:
        # SQLite's min and max give NULL if any operand is NULL.
        turns = [", ".join([*operands[start:], *operands[:start]]) for start in range(len(operands))]
        return f"{'min' if function == 'least' else 'max'}({', '.join(f'coalesce({t})' for t in turns)})"

    def unknown_number(self, value: Value) -> str:
        if value.type.sources:
            is_decimal = self.declared(value.type.sources, Family.DECIMAL)
            self.require("", is_decimal, "arithmetic on a DECIMAL column needs a schema")
        message = f"arithmetic on text or on a time: {NEEDS_SCHEMA}"
        return self.guard(value.sql, self.has_type(value.sql, Family.TEXT), message)

    def to_whole(self, function: str, sql: str) -> str:
        return f"{function}({sql})"

    def has_lost_scale(self, value: Value) -> str | None:
        return self.declared(value.type.sources, Family.DECIMAL)

    def divide(self, left: str, right: str) -> str:
        return f"({left} * 1.0 / {right})"  # whatever is declared, a whole value may be stored as an integer

    def quotient(self, left: str, right: str) -> str:
        return f"({left} / {right})"

    def remainder(self, left: str, right: str, kind: Kind) -> str:
        whole, real = f"({left} % {right})", f"mod({left}, {right})"
        if kind is Kind.NUMBER:
            return f"iif(typeof({left} * 0 * {right}) = 'integer', {whole}, {real})"
        return whole if kind is Kind.INTEGER else real

    def divide_exactly(self, left: str, left_scale: int, right: str, right_scale: int, scale: int) -> str:
        if scale > 15:
            return f"({self.cast(left, DOUBLE)} / {right})"
        # With whole operands, a quotient that ends in exactly a half is computed without error.
        top = f"round({left} * 1e{left_scale}) * 1e{scale - left_scale + right_scale}"
        return f"(round({top} / round({right} * 1e{right_scale})) / 1e{scale})"

    def round_exact(self, sql: str, digits: int, scale: int = 0) -> str:
        if not scale:
            unit = 10**-digits
            return f"(({sql} + sign({sql}) * {unit // 2}) / {unit} * {unit})"
        rounded = f"round(round({sql} * 1e{scale}) / 1e{scale - digits})"
        return f"({rounded} {'/' if digits > 0 else '*'} 1e{abs(digits)})"

    def round_near(self, sql: str, digits: int) -> str:
        return f"round({sql}, {digits})"

    def round_unknown(self, sql: str, digits: int) -> str:
        rounded = self.round_double(sql, digits)
        whole = sql if digits >= 0 else self.round_exact(sql, digits)
        return f"iif({self.has_type(sql, Family.INTEGER)}, {whole}, {rounded})"

    def is_number(self, text: str, whole: bool) -> str:
        # The comparison converts the text only if all of it is a number.
        number = f"CAST({text} AS NUMERIC) = {text}"
        return f"({number} AND {text} NOT GLOB '*[.eE]*')" if whole else f"({number})"

    def like(self, sql: str, pattern: Value) -> str:
        # SQLite's LIKE ignores case.
        if not isinstance(pattern.literal, str):
            raise Refusal("a LIKE pattern must be a string literal to be translated to SQLite")
        wild = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
        glob = re.sub(r"\\.|[%_*?\[]", lambda found: wild.get(found[0], found[0][-1]), pattern.literal)
        return f"({sql} GLOB {self.string(glob)})"

    def change_case(self, function: str, sql: str) -> str:
        ranges = ", ".join(f"{first}, 45, {last}" for first, last in _CASED)
        message = f"{function}() in SQLite cannot change letters outside ASCII"
        return self.guard(f"{function}({sql})", f"{sql} GLOB '*[' || char({ranges}) || ']*'", message)

    def decimal_text(self, sql: str, of: Type) -> str:
        return f"CASE WHEN {sql} NOT NULL THEN printf('%.{of.scale}f', {sql}) END"

    def double_text(self, sql: str) -> str:
        text = f"CAST({sql} * 1.0 AS TEXT)"
        return self.guard(text, f"CAST({text} AS REAL) <> {sql}", "SQLite prints only 15 digits of a DOUBLE")

    def join_strings(self, separator: str, parts: Sequence[str]) -> str:
        joined = " || ".join(f"coalesce({separator} || {part}, '')" for part in parts)
        return f"substr({joined}, length({separator}) + 1)"

    def split_part(self, sql: str, separator: str, index: int) -> str:
        if not 1 <= index <= 4:
            raise Refusal("split_part is translated to SQLite only for parts 1 to 4")
        for _ in range(index - 1):
            sql = f"substr({sql}, instr({sql} || {separator}, {separator}) + length({separator}))"
        return f"substr({sql}, 1, instr({sql} || {separator}, {separator}) - 1)"

    def repeat(self, sql: str, count: str) -> str:
        return f"replace(substr(hex(zeroblob({count})), 1, max({count}, 0)), '0', {sql})"

    def now(self) -> str:
        return _trimmed("strftime('%Y-%m-%d %H:%M:%f')")

    def wall(self, value: Value) -> str:
        sql = value.sql
        if value.type.as_stored or value.kind is Kind.UNKNOWN:
            return _read(sql)
        if value.kind is Kind.TIME:
            return f"({sql} || substr(' 00:00:00', length({sql}) - 9))"
        return f"datetime({sql})" if value.kind is Kind.DATE else sql

    def instant(self, wall: str) -> str:
        return wall

    def date(self, wall: str) -> str:
        return f"substr({wall}, 1, 10)"

    def time_text(self, wall: str) -> str:
        return wall

    def read_time(self, text: str, to: Type) -> str:
        text = f"trim({text})"
        if to.kind is Kind.DATE:
            text = f"rtrim(substr({text}, 1, 11), ' T')"
        elif to.kind is Kind.NTZ:  # the offset is ignored
            text = f"iif({text} GLOB '*:*[+-]??:??', substr({text}, 1, length({text}) - 6), {text})"
        wall = _read(text, digits=6)
        return self.date(wall) if to.kind is Kind.DATE else wall

    def part(self, field: str, wall: str) -> str:
        if field == "week":  # counted by the week's Thursday
            return f"((strftime('%j', {self.date(wall)}, '-3 days', 'weekday 4') + 6) / 7)"
        return self.cast(f"strftime('{_PARTS[field]}', {_seconds(wall)})", INT)

    def truncate_time(self, unit: str, wall: str) -> str:
        if unit == "week":
            return f"datetime({self.date(wall)}, '-6 days', 'weekday 1')"
        if unit == "quarter":
            back = f"-((substr({wall}, 6, 2) - 1) % 3) || ' months'"
            return f"datetime({self.date(wall)}, 'start of month', ({back}))"
        return f"(substr({wall}, 1, {_KEPT[unit]}) || '{'0000-01-01 00:00:00'[_KEPT[unit] :]}')"

    def make_date(self, year: str, month: str, day: str) -> str:
        text = f"printf('%04d-%02d-%02d', {year}, {month}, {day})"
        date = self.guard(text, f"date({text}, '0 days') IS NOT {text}", "make_date: there is no such day")
        return f"CASE WHEN {year} + {month} + {day} NOT NULL THEN {date} END"

    def format_time(self, wall: str, pieces: Sequence[tuple[bool, str]]) -> str:
        return f"strftime({self.string(strftime_pattern(pieces))}, {_seconds(wall)})"

    def micros(self, sql: str) -> str:
        return f"(unixepoch({_seconds(sql)}) * 1000000 + substr(substr({sql}, 21) || '000000', 1, 6))"

    def interval_micros(self, sql: str) -> str:
        return sql

    def interval(self, micros: str) -> str:
        return micros

    def interval_literal(self, micros: int) -> str:
        return f"({micros})"

    def from_micros(self, micros: str) -> str:
        count = f"({micros} + {_YEAR_ZERO * SECOND})"
        fraction = _trimmed(f"printf('.%06d', {count} % 1000000)")
        return f"(datetime({count} / 1000000 - {_YEAR_ZERO}, 'unixepoch') || {fraction})"

    def add_elapsed(self, time: str, micros: int | str) -> str:
        if isinstance(micros, int) and micros % SECOND == 0:
            return self.add_calendar(time, micros // SECOND, "second")
        moved = self.from_micros(f"{self.micros(time)} + {micros}")
        return self.guard(moved, f"length({time}) > 26", "this sum would cut a time to microseconds")

    def add_calendar(self, time: str, count: int | str, unit: str) -> str:
        step = f"'{count} {unit}s'" if isinstance(count, int) else f"{count} || ' {unit}s'"
        if unit != "month":
            return f"(datetime({_seconds(time)}, {step}) || substr({time}, 20))"
        # SQLite runs past the end of a short month, where Spark stops at it.
        last = f"date({self.date(time)}, 'start of month', {step}, '1 month', '-1 day')"
        return f"(min(date({self.date(time)}, {step}), {last}) || substr({time}, 11))"

    def days_between(self, end: str, start: str) -> str:
        return self.cast(f"julianday({end}) - julianday({start})", INT)

    def keep_dates(self, original: Value, sql: str) -> str:
        return f"substr({sql}, 1, iif({self.has_type(original.sql, Family.DATE)}, 10, 29))"

    def variance(self, sql: str, of_population: bool, finish: Callable[[str], str]) -> str:
        # Two passes, through a JSON array: a difference of sums of squares would lose most of its digits.
        values = finish(f"group_concat(nullif(quote({sql}), 'NULL'))")
        mean = f"nullif(quote({finish(f'avg({sql})')}), 'NULL')"
        return (
            f"(SELECT sum(pow(gfc_x.value - gfc_mean.value, 2)) / (count(*){'' if of_population else ' - 1'})"
            f" FROM json_each({mean}) AS gfc_mean CROSS JOIN json_each('[' || {values} || ']') AS gfc_x)"
        )
