"""The operations of a target, with standard SQL as the default.

A `wall` is a clock reading without a zone, and an `instant` is a zoned timestamp.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar

from gfc import targets
from gfc.from_spark.values import (
    BIGINT,
    DATE,
    DAY,
    DOUBLE,
    INT,
    NTZ,
    SECOND,
    STRING,
    ZONED,
    Kind,
    Origin,
    Refusal,
    Type,
    Value,
)

_INTEGERS = {3: "SMALLINT", 5: "SMALLINT", 10: "INTEGER", 20: "BIGINT"}
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_CLOCK = r"[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"
_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)"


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
    dialect: ClassVar[str]
    single_precision: ClassVar[tuple[str, ...]] = ()  # the names of such types
    fails_on_zero: ClassVar[bool] = False  # of its own accord, when dividing
    mixes_types: ClassVar[bool] = True  # lets a UNION put text and numbers in one column
    puts_using_first: ClassVar[bool] = False
    has_star_exclude: ClassVar[bool] = False
    lacks: ClassVar[frozenset[str]] = frozenset()  # constructs, by the name that a message gives them
    type_names: ClassVar[Mapping[Kind, str]] = {
        Kind.BOOLEAN: "BOOLEAN",
        Kind.FLOAT: "REAL",
        Kind.DOUBLE: "DOUBLE PRECISION",
        Kind.STRING: "TEXT",
        Kind.DATE: "DATE",
        Kind.NTZ: "TIMESTAMP",
        Kind.ZONED: "TIMESTAMPTZ",
        Kind.INTERVAL: "INTERVAL",
    }
    format_codes: ClassVar[Mapping[str, str]]  # Spark's pattern letters, for `format_time`
    captured_names: ClassVar[frozenset[str]] = frozenset()  # columns that must be qualified
    cross_join = "CROSS JOIN"
    character = "chr"
    position = "strpos"

    def __init__(self) -> None:
        self.syntax = targets.load(self.dialect).syntax
        self.has_types = self.syntax.has_time_types  # else times are text, and decimals are floats
        self.checks: dict[str, str] = {}  # failing condition -> message, tested once before the query

    def need(self, construct: str, hint: str | None = None) -> None:
        if construct in self.lacks:
            raise Refusal(f"{construct} cannot be translated from Spark to {self.title}", hint)

    # Names, literals and casts

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def table(self, parts: Iterable[str]) -> str:
        return ".".join(map(self.name, parts))

    def string(self, text: str) -> str:
        # Line ends are spelled out, so that indenting the SQL cannot change a string.
        pieces = [
            f"{self.character}({ord(piece)})" if index % 2 else "'" + piece.replace("'", "''") + "'"
            for index, piece in enumerate(re.split(r"([\x01-\x1f\x85\u2028\u2029])", text))
            if piece or not text
        ]
        return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"

    def double(self, number: float) -> str:
        return self.cast(f"'{number!r}'", DOUBLE)

    @abstractmethod
    def parameter(self, key: str | int) -> str: ...

    def type_name(self, to: Type) -> str:
        if to.kind is Kind.DECIMAL:
            return f"DECIMAL({to.precision}, {to.scale})"
        return _INTEGERS[to.precision] if to.kind is Kind.INTEGER else self.type_names[to.kind]

    def cast(self, sql: str, to: Type) -> str:
        return f"CAST({sql} AS {self.type_name(to)})"

    def time_literal(self, text: str, to: Type) -> str:
        return f"{self.type_name(to)} '{text}'"

    # Run-time checks

    @abstractmethod
    def fail(self, message: str) -> str:
        """A condition that raises an error, and only if it is reached."""

    def guard(self, sql: str, failing: str, message: str) -> str:
        error = self.fail(f"gfc: {message}")
        return f"CASE WHEN CASE WHEN {failing} THEN {error} END THEN NULL ELSE {sql} END"

    def require(self, sql: str, failing: str, message: str) -> str:
        """As `guard`, for a condition that does not depend on the row."""
        return self.guard(sql, failing, message)

    @abstractmethod
    def has_type(self, sql: str, *families: Family) -> str: ...

    def unless_type(self, sql: str, families: Sequence[Family], message: str) -> str:
        return self.guard(sql, self.has_type(sql, *families), message)

    @abstractmethod
    def catalog(self, source: Origin, families: Sequence[Family], negate: bool) -> str:
        """A query that has a row if the column is declared with one of the types (or with none of them)."""

    def declared(self, sources: Iterable[Origin], *families: Family, negate: bool = False) -> str:
        queries = [self.catalog(source, families, negate) for source in sorted(sources)]
        return f"EXISTS ({' UNION ALL '.join(queries)})" if queries else "FALSE"

    # Comparing

    def sortable(self, value: Value) -> str:
        """The value in a form that sorts as in Spark."""
        return self.groupable(value)

    def groupable(self, value: Value) -> str:
        """The value in a form that equals what it equals in Spark."""
        return value.sql

    def comparable(self, value: Value, beside_time: bool) -> str:
        """A value that may be a time or text, in a form that compares with one of another type."""
        return value.sql

    def require_one_spelling(self, types: Sequence[Type]) -> None:  # noqa: B027
        """Makes it safe to test stored columns for equality as they are, which lets a join use an index."""

    def beside_number(self, unknown: Value, number: Value) -> str:
        """The number, ready to be compared with a value of unknown type."""
        return number.sql

    def same(self, left: str, right: str) -> str:
        return f"({left} IS NOT DISTINCT FROM {right})"

    def extreme(self, function: str, operands: Sequence[str]) -> str:
        return f"{function}({', '.join(operands)})"

    # Numbers

    def unknown_number(self, value: Value) -> str:
        """A value of unknown type, as an operand of arithmetic."""
        return value.sql

    def has_lost_scale(self, value: Value) -> str | None:
        """A condition under which the engine does not know the scale that Spark gives a computed number."""
        return None

    def divide(self, left: str, right: str) -> str:
        """Divides doubles."""
        return f"({left} / {right})"

    def to_whole(self, function: str, sql: str) -> str:
        """Applies floor, ceil or trunc."""
        return f"{function}({sql} + 0.0)"  # a BIGINT alone would go through a double

    @abstractmethod
    def quotient(self, left: str, right: str) -> str:
        """Divides integers, toward zero."""

    def remainder(self, left: str, right: str, kind: Kind) -> str:
        return f"mod({left}, {right})"

    @abstractmethod
    def divide_exactly(self, left: str, left_scale: int, right: str, right_scale: int, scale: int) -> str: ...

    def round_exact(self, sql: str, digits: int, scale: int = 0) -> str:
        """Rounds an integer, or a decimal of that scale."""
        return f"round({sql}, {digits})"

    def round_near(self, sql: str, digits: int) -> str:
        """Rounds a double that is within its error of a decimal."""
        return self.round_exact(sql, digits)

    def round_double(self, sql: str, digits: int) -> str:
        """Rounds half up as Spark does, by the shortest decimal that reads as the double."""
        up, down = ("*", "/") if digits >= 0 else ("/", "*")
        unit = f"1e{abs(digits)}"
        whole = f"floor(abs({sql}) {up} {unit})"
        carry = f"CAST(abs({sql}) >= ({whole} + 0.5) {down} {unit} AS INTEGER)"
        rounded = f"sign({sql}) * ({whole} + {carry}) {down} {unit} + 0"  # never -0.0
        return f"CASE WHEN abs({sql}) < 4e{15 - digits} THEN {rounded} ELSE {sql} END"

    @abstractmethod
    def round_unknown(self, sql: str, digits: int) -> str: ...

    def unknown_as(self, sql: str, to: Type) -> str:
        """A cast for one branch of a test of the type, which must compile whatever the type is."""
        return self.cast(sql, to)

    def unknown_whole(self, sql: str) -> str:
        """As `unknown_as`: the whole part of a number."""
        return sql

    def is_number(self, text: str, whole: bool) -> str:
        number = r"\d+" if whole else r"((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)"
        return self.matches(f"lower({text})", rf"^\s*[+-]?{number}\s*$")

    # Strings

    def matches(self, sql: str, pattern: str) -> str:
        return f"({sql} ~ {self.string(pattern)})"

    def like(self, sql: str, pattern: Value) -> str:
        return f"({sql} LIKE {pattern.sql})"

    @abstractmethod
    def change_case(self, function: str, sql: str) -> str: ...

    def decimal_text(self, sql: str, of: Type) -> str:
        return self.cast(self.cast(sql, of), STRING)

    def double_text(self, sql: str) -> str:
        return self.cast(sql, STRING)

    def join_strings(self, separator: str, parts: Sequence[str]) -> str:
        return f"concat_ws({separator}, {', '.join(parts)})"

    def split_part(self, sql: str, separator: str, index: int) -> str:
        return f"split_part({sql}, {separator}, {index})"

    def repeat(self, sql: str, count: str) -> str:
        return f"repeat({sql}, {count})"

    # Times

    def now(self) -> str:
        return "current_timestamp"

    def wall(self, value: Value) -> str:
        if value.kind is Kind.NTZ and value.type.scale < 9:
            return value.sql
        # The sum is a type error on text, whose offset the cast would drop.
        return self.cast(f"{value.sql} + INTERVAL '0 days'" if value.kind is Kind.UNKNOWN else value.sql, NTZ)

    def instant(self, wall: str) -> str:
        """In a repeated hour the engine picks the later instant, and Spark the earlier."""
        earlier = self.cast(f"{wall} - INTERVAL '1 day'", ZONED) + " + INTERVAL '24 hours'"
        return (
            f"CASE WHEN {self.cast(earlier, NTZ)} = {wall} THEN {earlier} ELSE {self.cast(wall, ZONED)} END"
        )

    def date(self, wall: str) -> str:
        return self.cast(wall, DATE)

    def time_text(self, wall: str) -> str:
        return self.cast(wall, STRING)

    def read_time(self, text: str, to: Type) -> str:
        text = f"trim({text})"
        if to.kind is Kind.DATE:
            shape, sql = f"^{_ISO_DATE}($|[ T])", self.cast(f"substr({text}, 1, 10)", DATE)
        else:
            shape = f"^{_ISO_DATE}({_ISO_CLOCK}{_OFFSET}?)?$"
            # Spark cuts a fraction to microseconds, and the engine would round it.
            text = rf"regexp_replace({text}, '(\.\d{{6}})\d+', '\1')"
            sql = self.cast(rf"regexp_replace({text}, '({_ISO_CLOCK}).*', '\1')", NTZ)
            if to.kind is Kind.ZONED:
                has_offset = self.matches(text, f"{_ISO_CLOCK}{_OFFSET}$")
                sql = f"CASE WHEN {has_offset} THEN {self.cast(text, ZONED)} ELSE {self.instant(sql)} END"
        return self.guard(sql, f"NOT {self.matches(text, shape)}", "a string is not an ISO 8601 time")

    def part(self, field: str, wall: str) -> str:
        """One of year, month, day, hour, minute, doy, dow (Sunday is 0) and week (ISO)."""
        return self.cast(f"extract({field} FROM {wall})", INT)

    def truncate_time(self, unit: str, wall: str) -> str:
        return f"date_trunc('{unit}', {wall})"

    def truncate_instant(self, unit: str, instant: str) -> str:
        """To an hour or less, keeping the offset."""
        return self.truncate_time(unit, instant)

    def make_date(self, year: str, month: str, day: str) -> str:
        return f"make_date({year}, {month}, {day})"

    @abstractmethod
    def format_time(self, wall: str, pieces: Sequence[tuple[bool, str]]) -> str:
        """Each piece is (True, a key of `format_codes`) or (False, plain text)."""

    @abstractmethod
    def micros(self, sql: str) -> str:
        """Microseconds from 1970 to a wall or an instant."""

    def interval_micros(self, sql: str) -> str:
        return self.micros(sql)

    @abstractmethod
    def interval(self, micros: str) -> str: ...

    def interval_literal(self, micros: int) -> str:
        units = {"hours": 3600 * SECOND, "minutes": 60 * SECOND, "seconds": SECOND, "microseconds": 1}
        unit = next(unit for unit, size in units.items() if micros % size == 0)
        return f"INTERVAL '{micros // units[unit]} {unit}'"

    @abstractmethod
    def from_micros(self, micros: str) -> str:
        """The instant that many microseconds after 1970."""

    def add_elapsed(self, time: str, micros: int | str) -> str:
        length = self.interval_literal(micros) if isinstance(micros, int) else self.interval(micros)
        return f"({time} + {length})"

    def add_calendar(self, time: str, count: int | str, unit: str) -> str:
        """Adds days or months."""
        if isinstance(count, int):
            return f"({time} + INTERVAL '{count} {unit}s')"
        return f"({time} + {count} * INTERVAL '1 {unit}')"

    def days_between(self, end: str, start: str) -> str:
        return self.cast(f"{end} - {start}", INT)

    def keep_dates(self, original: Value, sql: str) -> str:
        """`sql` adds days or months to a time of unknown type: a DATE must stay one."""
        message = "adding an interval to a DATE needs a schema, or CAST(... AS DATE)"
        return self.guard(sql, self.has_type(original.sql, Family.DATE), message)

    def split_days(self, micros: str) -> tuple[str, str]:
        length = self.cast(str(DAY), BIGINT)
        return self.quotient(micros, length), self.remainder(micros, length, Kind.INTEGER)

    # Aggregates

    def value_at_extreme(self, function: str, value: str, key: str, finish: Callable[[str], str]) -> str:
        """min_by or max_by. `finish` adds the call's filter and window."""
        order = "DESC NULLS LAST" if function == "max_by" else "NULLS LAST"
        ranked = finish(f"array_agg(CASE WHEN {key} IS NOT NULL THEN {value} END ORDER BY {key} {order})")
        return f"(({ranked})[1])"

    def variance(self, sql: str, of_population: bool, finish: Callable[[str], str]) -> str:
        return finish(f"{'var_pop' if of_population else 'var_samp'}({sql})")

    def percentile(self, sql: str, fraction: str) -> str:
        return f"percentile_cont({fraction}) WITHIN GROUP (ORDER BY {sql})"
