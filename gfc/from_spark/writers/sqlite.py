"""SQLite, where a time is text and a decimal is a float.

Stored times come in many spellings. Each is first rewritten the way Spark prints one: UTC, a space, seconds,
and a fraction without trailing zeros. Text in that form compares as the times do.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from gfc.from_spark.forms import joined, lines, substr
from gfc.from_spark.kinds import TIMES, Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.values import INT, Origin, Type, Value
from gfc.from_spark.writers.base import Family, Finish, Pieces, Writer
from gfc.plan.clock import SECOND
from gfc.sql import nodes
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    ZERO,
    Expr,
    Number,
    Op,
    Raw,
    Text,
    any_of,
    bigint,
    call,
    choose,
    form,
    listed,
    op,
)
from gfc.targets.sqlite.clock import is_class

_DECLARED = {
    Family.BOOLEAN: ["BOOL*"],
    Family.INTEGER: ["*INT*"],
    Family.DECIMAL: ["DEC*(*", "NUMERIC*(*"],
    Family.DOUBLE: ["*REAL*", "*FLOA*", "*DOUB*"],
    Family.DATE: ["DATE"],
    Family.NTZ: ["*TIME*"],
    Family.TEXT: ["*TEXT*", "*CHAR*"],
}
_JSON_EACH_COLUMNS = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root")
_PARTS = {"year": (1, 4), "month": (6, 2), "day": (9, 2), "hour": (12, 2), "minute": (15, 2)}
_KEPT = {"year": 4, "month": 7, "day": 10, "hour": 13, "minute": 16, "second": 19}  # characters
_YEAR_ZERO = 62_167_219_200  # seconds before 1970: counting from there makes / and % round down
_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_CASED = [(0xB5, 0xB5), (0xC0, 0x587), (0x10A0, 0x13FF), (0x1C80, 0x1FFF), (0x2126, 0x217F), (0x24B6, 0x24E9)]
_CASED += [(0x2C00, 0x2D2D), (0xA640, 0xABBF), (0xFB00, 0xFB17), (0xFF21, 0xFF5A), (0x10400, 0x1E943)]


def _trimmed(fraction: Expr) -> Expr:
    return call("rtrim", fraction, ".0")


def _seconds(wall: Expr) -> Expr:
    return substr(wall, 1, 19)  # SQLite's functions round a fraction, even into the next day


def _respelled(sql: Expr, dates: bool = True, integers: bool = False, digits: int = 9) -> Expr:
    """NULL if the value is not a time. It is kept flat: before 3.46, SQLite parses only 100 levels."""
    zone = call("ltrim", substr(sql, 21), "0123456789")
    fraction = substr(call("replace", substr(sql, 20), zone, ""), 1, digits + 1)
    start = "____-__-__" if dates else "____-__-___"
    return nodes.case(
        (
            op("LIKE", substr(sql, 1, 20), "____-__-_____:__:__."),
            joined(call("datetime", joined(_seconds(sql), zone)), _trimmed(fraction)),
        ),
        (op("LIKE", substr(sql, 1, len(start)), start), call("datetime", sql)),
        (integers and is_class(sql, "integer"), call("datetime", sql, "unixepoch")),
    )


def _read(sql: Expr, digits: int = 9) -> Expr:
    error = op("fail", joined("gfc: not a time: ", sql))  # NULL for a NULL
    return call("coalesce", _respelled(sql, integers=True, digits=digits), error)


class SQLiteWriter(Writer):
    title = "SQLite"
    parameters = (":{}", "?{}")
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
    no_limit = Raw("-1")
    captured_names = frozenset(_JSON_EACH_COLUMNS)
    cross_join = "JOIN"  # CROSS would fix the order of the loops
    character = "char"
    position = "instr"

    def cast(self, sql: Expr, to: Type) -> Expr:
        if to.kind in TIMES or to.kind in (Kind.INTERVAL, Kind.BOOLEAN):
            return sql
        if to.kind is Kind.DECIMAL and to.scale:
            sql = call("round", sql, to.scale)
        return super().cast(sql, INT if to.kind is Kind.INTEGER else to)

    def time_literal(self, text: str, to: Type) -> Expr:
        return Text(text.removesuffix("+00:00"))

    def guard(self, sql: Expr, failing: Expr, message: str) -> Expr:
        return call("iif", failing, self.fail(message), sql)

    def require(self, sql: Expr, failing: Expr, message: str) -> Expr:
        if failing != FALSE:
            self.checks[failing] = message
        return sql

    def has_type(self, sql: Expr, *families: Family) -> Expr:
        tests = {
            Family.INTEGER: is_class(sql, "integer"),
            Family.DOUBLE: is_class(sql, "real"),
            Family.TEXT: is_class(sql, "text"),
            Family.DATE: op("GLOB", sql, _DATE),
            Family.NTZ: op("GLOB", sql, f"{_DATE}[ T][0-9]*"),
        }
        return any_of(tests.get(family, FALSE) for family in families)

    def catalog(self, source: Origin, families: Sequence[Family]) -> tuple[Expr, Expr]:
        row = "SELECT 1 FROM pragma_table_xinfo({}) WHERE name = {} COLLATE NOCASE"
        tests = (op("GLOB", Raw("upper(type)"), shape) for key in families for shape in _DECLARED[key])
        return form(row, listed(reversed(source.table)), source.column), any_of(tests)

    def groupable(self, value: Value) -> Expr:
        if not value.type.as_stored:
            return value.sql
        if value.kind is Kind.DATE:
            return self.date(self.wall(value))
        if value.kind in (Kind.NTZ, Kind.ZONED):
            return self.wall(value)
        return call("coalesce", _respelled(value.sql, dates=False), value.sql)

    def comparable(self, value: Value, beside_time: bool) -> Expr:
        return call("coalesce", _respelled(value.sql, integers=beside_time), value.sql)

    def require_one_spelling(self, types: Sequence[Type]) -> None:
        sources, time = sorted({source for each in types for source in each.sources}), Raw("t")
        # The join supplies the column where it turns out to be another table's.
        select = "SELECT {0} AS t FROM {1} NATURAL LEFT JOIN (SELECT NULL AS {0})"
        values = [
            form("UNION ALL " * bool(number) + select, self.name(source.column), self.name(*source.table))
            for number, source in enumerate(sources)
        ]
        is_time = ~time.is_null() if types[0].kind in TIMES else op("GLOB", time, f"{_DATE}*")
        style = "typeof(t) || substr(t, 11, 1) || substr(t, 17, 1) || ltrim(substr(t, 20), '.0123456789')"
        mixed = f"count(DISTINCT {style}) > 1\nOR count(DISTINCT t) > count(DISTINCT coalesce({{}}, t))"
        failing = form(
            f"(SELECT {mixed}\nFROM ({{}})\nWHERE {{}})", _respelled(time), lines(*values), is_time
        )
        names = " and ".join(sorted({source.column for source in sources}))
        message = f"the times in {names} are not all spelled alike: CAST them to TIMESTAMP"
        self.require(NULL, failing if sources else FALSE, message)

    def beside_number(self, unknown: Value, number: Value) -> Expr:
        is_text = self.declared(unknown.type.sources, Family.TEXT)
        return self.require(number.sql, is_text, f"a TEXT column is compared with a number: {NEEDS_SCHEMA}")

    def extreme(self, function: str, operands: Sequence[Expr]) -> Expr:
        # SQLite's min and max give NULL if any operand is NULL.
        turns = (call("coalesce", *operands[start:], *operands[:start]) for start in range(len(operands)))
        return Op(function, args=tuple(turns))

    def unknown_number(self, value: Value) -> Expr:
        sql = self.unless_type(value.sql, [Family.TEXT], f"arithmetic on text or on a time: {NEEDS_SCHEMA}")
        return self.require(sql, self.has_lost_scale(value), "arithmetic on a DECIMAL column needs a schema")

    def has_lost_scale(self, value: Value) -> Expr:
        return self.declared(value.type.sources, Family.DECIMAL)

    def remainder(self, left: Expr, right: Expr, kind: Kind) -> Expr:
        whole, real = left % right, call("mod", left, right)
        if kind is Kind.NUMBER:
            return call("iif", is_class(left * Raw("0") * right, "integer"), whole, real)
        return whole if kind is Kind.INTEGER else real

    def divide_exactly(self, left: Expr, left_scale: int, right: Expr, right_scale: int, scale: int) -> Expr:
        if scale > 15:
            return op("ratio", left, right)
        # With whole operands, a quotient that ends in exactly a half is computed without error.
        top = call("round", left * Raw(f"1e{left_scale}")) * Raw(f"1e{scale - left_scale + right_scale}")
        return call("round", top / call("round", right * Raw(f"1e{right_scale}"))) / Raw(f"1e{scale}")

    def round_exact(self, sql: Expr, digits: int, scale: int = 0) -> Expr:
        if not scale:
            unit = Number(10**-digits)
            return (sql + call("sign", sql) * (unit // 2)) // unit * unit
        rounded = call("round", call("round", sql * Raw(f"1e{scale}")) / Raw(f"1e{scale - digits}"))
        return op("/" if digits > 0 else "*", rounded, Raw(f"1e{abs(digits)}"))

    def round_unknown(self, sql: Expr, digits: int) -> Expr:
        whole = sql if digits >= 0 else self.round_exact(sql, digits)
        return call("iif", is_class(sql, "integer"), whole, self.round_double(sql, digits))

    def is_number(self, text: Expr, whole: bool) -> Expr:
        # The comparison converts the text only if all of it is a number.
        return nodes.cast(text, "NUMERIC").eq(text) & (op("NOT GLOB", text, "*[.eE]*") if whole else TRUE)

    def like(self, sql: Expr, pattern: Value) -> Expr:
        # SQLite's LIKE ignores case.
        if not isinstance(pattern.literal, str):
            raise Refusal("a LIKE pattern must be a string literal to be translated to SQLite")
        wild = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
        glob = re.sub(r"\\.|[%_*?\[]", lambda found: wild.get(found[0], found[0][-1]), pattern.literal)
        return op("GLOB", sql, self.pattern(glob))

    def change_case(self, function: str, sql: Expr) -> Expr:
        ranges = call("char", *(code for first, last in _CASED for code in (first, ord("-"), last)))
        message = f"{function}() in SQLite cannot change letters outside ASCII"
        return self.guard(call(function, sql), op("GLOB", sql, joined("*[", ranges, "]*")), message)

    def decimal_text(self, sql: Expr, of: Type) -> Expr:
        return choose(~sql.is_null(), call("printf", self.pattern(f"%.{of.scale}f"), sql))

    def double_text(self, sql: Expr) -> Expr:
        text = nodes.text(nodes.double(sql))
        return self.guard(text, nodes.double(text).ne(sql), "SQLite prints only 15 digits of a DOUBLE")

    def join_strings(self, separator: Expr, parts: Sequence[Expr]) -> Expr:
        each = (call("coalesce", joined(separator, part), "") for part in parts)
        return substr(joined(*each), call("length", separator) + 1)

    def split_part(self, sql: Expr, separator: Expr, index: int) -> Expr:
        if not 1 <= index <= 4:
            raise Refusal("split_part is translated to SQLite only for parts 1 to 4")
        for _ in range(index - 1):
            sql = substr(sql, call("instr", joined(sql, separator), separator) + call("length", separator))
        return substr(sql, 1, call("instr", joined(sql, separator), separator) - 1)

    def repeat(self, sql: Expr, times: Expr) -> Expr:
        return call("replace", substr(call("hex", call("zeroblob", times)), 1, times), "0", sql)

    def now(self) -> Expr:
        return _trimmed(call("strftime", self.pattern("%Y-%m-%d %H:%M:%f")))

    def wall(self, value: Value) -> Expr:
        sql = value.sql
        if value.type.as_stored or value.kind is Kind.UNKNOWN:
            return _read(sql)
        if value.kind is Kind.TIME:
            return joined(sql, substr(Text(" 00:00:00"), call("length", sql) - 9))
        return call("datetime", sql) if value.kind is Kind.DATE else sql

    def instant(self, wall: Expr) -> Expr:
        return wall

    def date(self, wall: Expr) -> Expr:
        return substr(wall, 1, 10)

    def read_time(self, text: Expr, to: Type) -> Expr:
        text = call("trim", text)
        if to.kind is Kind.DATE:
            return self.date(_read(call("rtrim", substr(text, 1, 11), " T")))
        if to.kind is Kind.NTZ:  # the offset is ignored
            has_offset = op("GLOB", text, "*:*[+-][0-9][0-9]:[0-9][0-9]")
            text = call("iif", has_offset, substr(text, 1, call("length", text) - 6), text)
        return _read(text, digits=6)

    def part(self, field: str, wall: Expr) -> Expr:
        if field in _PARTS:
            return bigint(substr(wall, *_PARTS[field]))
        code = self.pattern("%w" if field == "dow" else "%j")
        if field == "week":  # counted by the week's Thursday
            return (call("strftime", code, self.date(wall), "-3 days", "weekday 4") + 6) // 7
        return bigint(call("strftime", code, self.date(wall)))

    def truncate_time(self, unit: str, wall: Expr) -> Expr:
        if unit == "week":
            return call("datetime", self.date(wall), "-6 days", "weekday 1")
        if unit == "quarter":
            back = joined("-", (self.part("month", wall) - 1) % 3, " months")
            return call("datetime", self.date(wall), "start of month", back)
        return joined(substr(wall, 1, _KEPT[unit]), substr(Text("0000-01-01 00:00:00"), _KEPT[unit] + 1))

    def make_date(self, year: Expr, month: Expr, day: Expr) -> Expr:
        text = call("printf", self.pattern("%04d-%02d-%02d"), year, month, day)
        date = self.guard(
            text, op("IS NOT", call("date", text, "0 days"), text), "make_date: there is no such day"
        )
        return choose(~(year + month + day).is_null(), date)

    def format_time(self, wall: Expr, pieces: Pieces) -> Expr:
        return call("strftime", self.strftime_pattern(pieces), _seconds(wall))

    def micros(self, sql: Expr) -> Expr:
        return call("unixepoch", _seconds(sql)) * SECOND + substr(joined(substr(sql, 21), "000000"), 1, 6)

    def interval(self, micros: Expr) -> Expr:
        return micros

    def from_micros(self, micros: Expr) -> Expr:
        count = micros + _YEAR_ZERO * SECOND
        fraction = _trimmed(joined(".", substr(count % SECOND + SECOND, 2)))
        return joined(call("datetime", count // SECOND - _YEAR_ZERO, "unixepoch"), fraction)

    def add_elapsed(self, time: Expr, micros: Expr) -> Expr:
        if micros % SECOND == ZERO:
            return self.add_calendar(time, micros // SECOND, "second")
        moved = self.from_micros(self.micros(time) + micros)
        return self.guard(moved, call("length", time) > 26, "this sum would cut a time to microseconds")

    def add_calendar(self, time: Expr, steps: Expr, unit: str) -> Expr:
        step = Text(f"{steps.value} {unit}s") if isinstance(steps, Number) else joined(steps, f" {unit}s")
        if unit != "month":
            return joined(call("datetime", _seconds(time), step), substr(time, 20))
        # SQLite runs past the end of a short month, where Spark stops at it.
        last = call("date", self.date(time), "start of month", step, "1 month", "-1 day")
        return joined(call("min", call("date", self.date(time), step), last), substr(time, 11))

    def days_between(self, end: Expr, start: Expr) -> Expr:
        return bigint(call("julianday", end) - call("julianday", start))

    def keep_dates(self, original: Value, sql: Expr) -> Expr:
        return substr(sql, 1, call("iif", self.has_type(original.sql, Family.DATE), 10, 29))

    def variance(self, sql: Expr, of_population: bool, finish: Finish) -> Expr:
        # Two passes, through a JSON array: a difference of sums of squares would lose most of its digits.
        return form(
            "(SELECT sum(pow(gfc_x.value - gfc_mean.value, 2)) / {:operand}\n"
            "FROM json_each(nullif(quote({}), 'NULL')) AS gfc_mean\n"
            "CROSS JOIN json_each('[' || {} || ']') AS gfc_x)",
            Raw("count(*)") - int(not of_population),
            finish(call("avg", sql)),
            finish(form("group_concat(nullif(quote({}), 'NULL'))", sql)),
        )
