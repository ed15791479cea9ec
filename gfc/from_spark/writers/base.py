"""The operations that Spark's functions are built from, with standard SQL as the default.

Quoting, casts, division and the like come from the target's own spelling. A `wall` is a clock reading
without a zone, and an `instant` is a zoned timestamp.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import ClassVar

from gfc import targets
from gfc.from_spark.forms import Name, exists, joined, substr
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import DATE, INT, INTERVAL, NTZ, ZONED, Origin, Type, Value, decimal
from gfc.front.lex import names
from gfc.plan.clock import SECOND
from gfc.sql import nodes
from gfc.sql.nodes import FALSE, ZERO, Cast, Expr, Number, Raw, Text, any_of, call, choose, form, op
from gfc.sql.printer import print_expression

_TYPE_NAMES = {Kind.BOOLEAN: "BOOLEAN", Kind.FLOAT: "REAL", Kind.STRING: "TEXT", Kind.DATE: "DATE"}
_TYPE_NAMES |= {Kind.NTZ: "TIMESTAMP", Kind.ZONED: "TIMESTAMPTZ", Kind.INTERVAL: "INTERVAL"}
_INTEGERS = {3: "SMALLINT", 5: "SMALLINT", 10: "INTEGER", 20: "BIGINT"}
# These patterns have no question mark, which a driver would take for a parameter.
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_CLOCK = r"[ T]\d\d:\d\d(|:\d\d(|\.\d+))"
_OFFSET = r"Z|[+-]\d\d(|\d\d|:\d\d)"
STRFTIME = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}

Pieces = Sequence[tuple[bool, str]]  # of a time pattern: (True, a key of STRFTIME) or (False, plain text)
Finish = Callable[[Expr], Expr]  # adds a call's filter and window


class Family(Enum):
    """Groups of the engine's own types, which the emitted SQL tells apart when there is no schema."""

    BOOLEAN = auto()
    INTEGER = auto()
    DECIMAL = auto()
    REAL = auto()
    DOUBLE = auto()
    TEXT = auto()
    DATE = auto()
    NTZ = auto()
    NANOS = auto()
    ZONED = auto()


class Writer(ABC):
    """One is made for each statement."""

    title: ClassVar[str]
    parameters: ClassVar[tuple[str, str]]  # how the driver writes a named one, and a numbered one
    single_precision: ClassVar[tuple[str, ...]] = ()  # the names of such types
    fails_on_zero: ClassVar[bool] = False  # of its own accord, when dividing
    mixes_types: ClassVar[bool] = True  # lets a UNION put text and numbers in one column
    puts_using_first: ClassVar[bool] = False
    has_star_exclude: ClassVar[bool] = False
    lacks: ClassVar[frozenset[str]] = frozenset()  # constructs, by the name that a message gives them
    captured_names: ClassVar[frozenset[str]] = frozenset()  # columns that must be qualified
    no_limit = Raw("ALL")
    cross_join = "CROSS JOIN"
    character = "chr"
    position = "strpos"

    def __init__(self) -> None:
        self.target = targets.load(self.title.lower())
        self.syntax = self.target.syntax
        self.has_types = self.syntax.has_time_types  # else times are text, and decimals are floats
        self.checks: dict[Expr, str] = {}  # failing condition -> message, tested once before the query

    def need(self, construct: str, hint: str | None = None) -> None:
        if construct in self.lacks:
            raise Refusal(f"{construct} cannot be translated from Spark to {self.title}", hint)

    def print(self, sql: Expr, new_line: str = "\n    ") -> str:
        return print_expression(form("{}", sql), self.target.spelling, new_line)

    # Names, literals and casts

    def name(self, *parts: str) -> Name:
        return Name(".".join(names.spell(part, self.syntax) for part in parts), parts[-1])

    def pattern(self, text: str) -> Expr:
        """A string whose marks a driver must not take for parameters: stand-ins are swapped back."""
        free = (mark for mark in map(chr, [*b"@^~", *range(0xA1, 0xA4 + len(text))]) if mark not in text)
        swaps = dict(zip(dict.fromkeys(re.findall(r"[%?]|(?<![:\w]):(?=\w)", text)), free, strict=False))
        sql: Expr = Text(text.translate(str.maketrans(swaps)))
        for mark, stand_in in swaps.items():
            sql = call("replace", sql, stand_in, call(self.character, ord(mark)))
        return sql

    def double(self, number: float) -> Expr:
        return Raw(repr(number) if "e" in repr(number) else f"{number!r}e0")

    def parameter(self, key: str | int) -> Expr:
        return Raw(self.parameters[isinstance(key, int)].format(key))

    def type_name(self, to: Type) -> str | None:
        if to.kind is Kind.DECIMAL:
            return f"DECIMAL({to.precision}, {to.scale})"
        if to.kind is Kind.DOUBLE:
            return self.syntax.double_type
        return _INTEGERS[to.precision] if to.kind is Kind.INTEGER else _TYPE_NAMES.get(to.kind)

    def cast(self, sql: Expr, to: Type) -> Expr:
        name = self.type_name(to)
        return nodes.cast(sql, name) if name and not (isinstance(sql, Cast) and sql.to == name) else sql

    def time_literal(self, text: str, to: Type) -> Expr:
        return form(f"{self.type_name(to)} {{}}", text)

    # Run-time checks

    def fail(self, message: str) -> Expr:
        return nodes.fail(message)

    def guard(self, sql: Expr, failing: Expr, message: str) -> Expr:
        return sql if failing == FALSE else choose(choose(failing, self.fail(message)).is_null(), sql)

    def require(self, sql: Expr, failing: Expr, message: str) -> Expr:
        """As `guard`, for a condition that does not depend on the row."""
        return self.guard(sql, failing, message)

    @abstractmethod
    def has_type(self, sql: Expr, *families: Family) -> Expr: ...

    def unless_type(self, sql: Expr, families: Sequence[Family], message: str) -> Expr:
        return self.guard(sql, self.has_type(sql, *families), message)

    @abstractmethod
    def catalog(self, source: Origin, families: Sequence[Family]) -> tuple[Expr, Expr]:
        """A query for the column's row in the engine's catalog, and the test of its type there."""

    def declared(self, sources: Iterable[Origin], *families: Family, negate: bool = False) -> Expr:
        """Whether any of the columns is declared with one of the types (or with none of them)."""
        found = [self.catalog(source, families) for source in sorted(sources)]
        return any_of(
            exists(form("{} AND {:operand}", row, ~test if negate else test)) for row, test in found
        )

    # Comparing

    def sortable(self, value: Value) -> Expr:
        """The value in a form that sorts as in Spark."""
        return self.groupable(value)

    def groupable(self, value: Value) -> Expr:
        """The value in a form that equals what it equals in Spark."""
        return value.sql

    def comparable(self, value: Value, beside_time: bool) -> Expr:
        """A value that may be a time or text, in a form that compares with one of another type."""
        return value.sql

    def require_one_spelling(self, types: Sequence[Type]) -> None:  # noqa: B027
        """Makes it safe to test stored columns for equality as they are, which lets a join use an index."""

    def beside_number(self, unknown: Value, number: Value) -> Expr:
        """The number, ready to be compared with a value of unknown type."""
        return number.sql

    def extreme(self, function: str, operands: Sequence[Expr]) -> Expr:
        return call(function, *operands)

    # Numbers

    @abstractmethod
    def unknown_number(self, value: Value) -> Expr:
        """A value of unknown type, as an operand of arithmetic."""

    def has_lost_scale(self, value: Value) -> Expr:
        """Whether the engine does not know the scale that Spark gives a computed number."""
        return FALSE

    def to_whole(self, function: str, sql: Expr) -> Expr:
        """Applies floor, ceil or trunc. A BIGINT alone would go through a double."""
        return call(function, sql + Raw("0.0") if self.has_types else sql)

    def remainder(self, left: Expr, right: Expr, kind: Kind) -> Expr:
        return call("mod", left, right)

    @abstractmethod
    def divide_exactly(
        self, left: Expr, left_scale: int, right: Expr, right_scale: int, scale: int
    ) -> Expr: ...

    def round_exact(self, sql: Expr, digits: int, scale: int = 0) -> Expr:
        """Rounds an integer, or a decimal of that scale."""
        return call("round", sql, digits)

    def round_double(self, sql: Expr, digits: int) -> Expr:
        """Rounds half up as Spark does, by the shortest decimal that reads as the double."""
        up, down = ("*", "/") if digits >= 0 else ("/", "*")
        unit, size = Raw(f"1e{abs(digits)}"), call("abs", sql)
        whole = call("floor", op(up, size, unit))
        carry = self.cast(size >= op(down, whole + Raw("0.5"), unit), INT)
        rounded = op(down, call("sign", sql) * (whole + carry), unit) + Raw("0")  # never -0.0
        return choose(size < Raw(f"4e{15 - digits}"), rounded, sql)

    @abstractmethod
    def round_unknown(self, sql: Expr, digits: int) -> Expr: ...

    def unknown_as(self, sql: Expr, to: Type) -> Expr:
        """A cast for one branch of a test of the type, which must compile whatever the type is."""
        return self.cast(sql, to)

    def unknown_whole(self, sql: Expr) -> Expr:
        """As `unknown_as`: the whole part of a number."""
        return sql

    def is_number(self, text: Expr, whole: bool) -> Expr:
        number = r"\d+" if whole else r"((\d+|\d+\.\d*|\.\d+)(|e(|[+-])\d+)|nan|inf|infinity)"
        return self.matches(call("lower", text), rf"^\s*(|[+-]){number}\s*$")

    # Strings

    def matches(self, sql: Expr, pattern: str) -> Expr:
        return op("~", sql, pattern)

    def like(self, sql: Expr, pattern: Value) -> Expr:
        return op("LIKE", sql, pattern.sql)

    @abstractmethod
    def change_case(self, function: str, sql: Expr) -> Expr: ...

    def decimal_text(self, sql: Expr, of: Type) -> Expr:
        # With no room for a whole part, DuckDB prints .5 for 0.5.
        return nodes.text(self.cast(sql, decimal(38, of.scale)))

    def double_text(self, sql: Expr) -> Expr:
        return nodes.text(sql)

    def join_strings(self, separator: Expr, parts: Sequence[Expr]) -> Expr:
        return call("concat_ws", separator, *parts)

    def split_part(self, sql: Expr, separator: Expr, index: int) -> Expr:
        return call("split_part", sql, separator, index)

    def repeat(self, sql: Expr, times: Expr) -> Expr:
        return call("repeat", sql, times)

    # Times

    def now(self) -> Expr:
        return Raw("current_timestamp")

    def wall(self, value: Value) -> Expr:
        if value.kind is Kind.NTZ and not value.type.scale:
            return value.sql
        # The sum is a type error on text, whose offset the cast would drop.
        return self.cast(
            self.add_calendar(value.sql, ZERO, "day") if value.kind is Kind.UNKNOWN else value.sql, NTZ
        )

    def instant(self, wall: Expr) -> Expr:
        """In a repeated hour the engine picks the later instant, and Spark the earlier."""
        earlier = self.cast(wall - Raw("INTERVAL '1 day'"), ZONED) + Raw("INTERVAL '24 hours'")
        return choose(self.cast(earlier, NTZ).eq(wall), earlier, self.cast(wall, ZONED))

    def date(self, wall: Expr) -> Expr:
        return self.cast(wall, DATE)

    def read_time(self, text: Expr, to: Type) -> Expr:
        text = call("trim", text)
        if to.kind is Kind.DATE:
            shape, sql = f"^{_ISO_DATE}($|[ T])", self.cast(substr(text, 1, 10), DATE)
        else:
            shape = f"^{_ISO_DATE}(|{_ISO_CLOCK}(|{_OFFSET}))$"
            # Spark cuts a fraction to microseconds, and the engine would round it.
            text = call("regexp_replace", text, r"(\.\d{6})\d+", r"\1")
            sql = self.cast(call("regexp_replace", text, r"([ T][0-9.:]+).*", r"\1"), NTZ)
            if to.kind is Kind.ZONED:
                has_offset = self.matches(text, f"{_ISO_CLOCK}({_OFFSET})$")
                sql = choose(has_offset, self.cast(text, ZONED), self.instant(sql))
        return self.guard(sql, ~self.matches(text, shape), "a string is not an ISO 8601 time")

    def part(self, field: str, wall: Expr) -> Expr:
        """One of year, month, day, hour, minute, doy, dow (Sunday is 0) and week (ISO)."""
        return self.cast(call("date_part", field, wall), INT)

    def truncate_time(self, unit: str, wall: Expr) -> Expr:
        return call("date_trunc", unit, wall)

    def truncate_instant(self, unit: str, instant: Expr) -> Expr:
        """To an hour or less, keeping the offset."""
        return self.truncate_time(unit, instant)

    def make_date(self, year: Expr, month: Expr, day: Expr) -> Expr:
        return call("make_date", year, month, day)

    def strftime_pattern(self, pieces: Pieces) -> Expr:
        return self.pattern(
            "".join(STRFTIME[text] if is_code else text.replace("%", "%%") for is_code, text in pieces)
        )

    @abstractmethod
    def format_time(self, wall: Expr, pieces: Pieces) -> Expr: ...

    @abstractmethod
    def micros(self, sql: Expr) -> Expr:
        """Microseconds from 1970 to a wall or an instant."""

    def interval_micros(self, sql: Expr) -> Expr:
        return self.micros(sql) if self.has_types else sql

    def interval(self, micros: Expr) -> Expr:
        if not isinstance(micros, Number):
            return self.cast(joined(micros, " microseconds"), INTERVAL)
        units = {"hours": 3600 * SECOND, "minutes": 60 * SECOND, "seconds": SECOND, "microseconds": 1}
        unit = next(unit for unit, size in units.items() if micros.value % size == 0)
        return form("INTERVAL {}", f"{micros.value // units[unit]} {unit}")

    def from_micros(self, micros: Expr) -> Expr:
        """The instant that many microseconds after 1970."""
        return self.add_elapsed(call("to_timestamp", 0), micros)

    def add_elapsed(self, time: Expr, micros: Expr) -> Expr:
        return time + self.interval(micros)

    def add_calendar(self, time: Expr, steps: Expr, unit: str) -> Expr:
        """Adds days or months."""
        if isinstance(steps, Number):
            return time + form("INTERVAL {}", f"{steps.value} {unit}s")
        return time + steps * form("INTERVAL {}", f"1 {unit}")

    def days_between(self, end: Expr, start: Expr) -> Expr:
        return self.cast(end - start, INT)

    def keep_dates(self, original: Value, sql: Expr) -> Expr:
        """`sql` adds days or months to a time of unknown type: a DATE must stay one."""
        message = "adding an interval to a DATE needs a schema, or CAST(... AS DATE)"
        return self.guard(sql, self.has_type(original.sql, Family.DATE), message)

    # Aggregates

    def value_at_extreme(self, function: str, value: Expr, key: Expr, finish: Finish) -> Expr:
        """min_by or max_by."""
        order = "DESC" if function == "max_by" else "ASC"
        ranked = form(f"array_agg({{}} ORDER BY {{}} {order} NULLS LAST)", choose(~key.is_null(), value), key)
        return form("({})[1]", finish(ranked))

    def variance(self, sql: Expr, of_population: bool, finish: Finish) -> Expr:
        return finish(call("var_pop" if of_population else "var_samp", sql))

    def percentile(self, sql: Expr, fraction: Expr) -> Expr:
        return form("percentile_cont({}) WITHIN GROUP (ORDER BY {})", fraction, sql)
