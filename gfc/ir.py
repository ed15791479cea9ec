"""The checked form of a clause: what the front end gives to the lowering.

Every `sql` field is text in the target's dialect, ready to copy. It may span lines and hold Jinja.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

VERBATIM = "\ud801"  # no text can hold it
DAY_NANOS = 86_400 * 10**9
_NANOS = {"day": DAY_NANOS, "hour": 3600 * 10**9, "minute": 60 * 10**9, "second": 10**9}
_NANOS |= {"millisecond": 10**6, "microsecond": 1000, "nanosecond": 1}


class Kind(Enum):
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIMESTAMP_TZ = auto()
    TEXT = auto()
    BOOLEAN = auto()
    UNORDERED = auto()  # json, map: the engine cannot sort it
    OTHER = auto()


@dataclass(frozen=True)
class Type:
    kind: Kind
    sql: str  # valid in CAST(x AS ...); on SQLite, the declared type
    # Digits after the point, of a DECIMAL or of a timestamp's seconds. None for a bare `numeric`.
    scale: int | None = None
    # True if the statement says so, as a cast does. A schema may be stale, so the SQL checks its types.
    is_certain: bool = field(default=False, compare=False)
    zone: str | None = None  # of a timestamp type that names one, which then replaces the session's
    can_be_null: bool = True  # False if the engine has no NULL of this type

    @property
    def has_one_spelling(self) -> bool:
        """Whether equal values are always identical, unlike 1.0 and 1.00, 0 and -0, or citext's a and A."""
        if self.kind in (Kind.TEXT, Kind.OTHER):
            return self.sql.upper().startswith(("TEXT", "STRING", "VARCHAR", "CHARACTER VARYING", "UUID"))
        return self.scale is not None if self.kind is Kind.DECIMAL else self.kind is not Kind.FLOAT


@dataclass(frozen=True)
class Stored:
    """The table or view column that an input column is a plain copy of. Names are unquoted."""

    database: str | None
    table: str
    column: str


@dataclass(frozen=True)
class Column:
    sql: str  # one identifier, quoted if it must be
    name: str  # as the engine stores it: unquoted, and folded where the engine folds
    type: Type | None = None  # None: only the engine will know
    stored: Stored | None = None
    templated: bool = False  # `name` is Jinja, not yet folded
    also_stored: tuple[Stored, ...] = ()  # other columns that it may be a copy of

    @property
    def label(self) -> str:
        """The name, for use in a string. Jinja is marked, so that it is not escaped."""
        return VERBATIM + self.name + VERBATIM if self.templated else self.name


@dataclass(frozen=True)
class Relation:
    sql: str  # `SELECT * FROM {sql}` is valid, and gives the input
    is_table: bool  # a known table, or a plain selection from one: a second read gives the same rows
    columns: tuple[Column, ...] | None = None  # all of them in order, if known
    may_have_more: bool = True  # that list is a schema's, which may be stale
    is_correlated: bool = False  # a name that it lacks could mean a column of an outer query
    order_is_seen: bool = True  # False if nothing outside depends on the whole list of columns
    # Outer conditions that read only partition columns, unqualified: safe to apply to the input too.
    partition_filter: str | None = None
    may_be_filtered: bool = True  # False if it is in no view or model, and no condition names its partition
    label: str | None = None  # the name that qualifies its columns in AGGREGATE, quoted if it must be
    number: int = 1  # of its clause in the statement


class Unit(Enum):
    NANOS = auto()
    MONTHS = auto()
    STEPS = auto()  # an integer axis


@dataclass(frozen=True)
class Length:
    """A bin width or MAX GAP: `amount` units, times `factor` if there is one."""

    unit: Unit
    amount: int  # positive
    # SQL that should give a positive whole number, or its text. The engine evaluates it once, and checks it.
    factor: str | None = None

    def __str__(self) -> str:
        sizes = _NANOS if self.unit is Unit.NANOS else {"month" if self.unit is Unit.MONTHS else "": 1}
        name, size = next(item for item in sizes.items() if self.amount % item[1] == 0)
        count = self.amount // size
        return (
            f"{'a multiple of ' * bool(self.factor)}{count} {name}{'s' * (count > 1 and bool(name))}".strip()
        )


@dataclass(frozen=True)
class TimeLiteral:
    wall: int  # nanoseconds from 1970-01-01 00:00 to the clock reading as written
    offset: int | None = None  # seconds east of UTC, if written


@dataclass(frozen=True)
class Expression:
    """A value without input columns, which the engine evaluates once."""

    sql: str
    is_literal: bool = False  # a string, number, boolean or NULL: safe to repeat, and untyped
    # Of a literal without Jinja: TEXT, BOOLEAN, INTEGER, or DECIMAL for any other number.
    kind: Kind | None = field(default=None, compare=False)
    may_read_columns: bool = field(default=False, compare=False)  # of FOR EACH's subquery
    is_steady: bool = field(default=False, compare=False)  # a bound that is the same wherever it is written


# An origin or a bound. An int goes with Unit.STEPS.
Point = TimeLiteral | int | Expression


class Method(Enum):
    LINEAR = auto()
    FFILL = auto()
    BFILL = auto()
    NEAREST = auto()
    CONSTANT = auto()
    NULL = auto()

    @property
    def reads_neighbours(self) -> bool:
        return self not in (Method.CONSTANT, Method.NULL)


@dataclass(frozen=True)
class Fill:
    column: Column
    method: Method
    constant: Expression | None = None
    within: Length | None = None


@dataclass(frozen=True)
class Aggregate:
    column: Column  # of the result
    sql: str  # reads the input's columns without a qualifier, or with `Relation.label`
    # Where `sql` is only count(*), or count, sum, avg, min or max of a column: the function, in lower case.
    function: str | None = None
    argument: Column | None = None


@dataclass(frozen=True)
class SortKey:
    column: Column
    descending: bool = False
    nulls_first: bool = True


@dataclass(frozen=True)
class Comparison:
    """`time operator value`, a condition that the statement puts on every row of a clause's result."""

    operator: str  # <, <=, > or >=
    value: str  # an operand that is the same wherever and however often it is written
    may_be_zoned: bool = field(default=True, compare=False)  # False for a literal without a zone


@dataclass(frozen=True)
class Grid:
    bin_width: Length
    origin: Point | None = None
    zone: str | None = None  # an IANA name, checked and in its proper letter case
    zone_template: str | None = None  # or else a quoted string with Jinja in it
    in_unaligned_weeks: bool = False  # spelled in weeks, with no origin: the bins start on Thursdays


@dataclass(frozen=True)
class GapFill:
    relation: Relation
    time: Column
    grid: Grid
    partition: tuple[Column, ...] = ()
    tie_break: tuple[SortKey, ...] = ()  # as written after the time column; empty for the default
    start: Point | None = None
    end: Point | None = None
    for_each: str | None = None  # a bracketed subquery; `start` and `end` may read its columns, unqualified
    one_row_per_bin: bool = False  # also true where there are aggregates
    aggregates: tuple[Aggregate, ...] = ()  # with these, each of `fills` has the column of one of them
    fills: tuple[Fill, ...] = ()
    max_gap: Length | None = None
    bin_start: Column | None = None
    is_generated: Column | None = None
    prefix: str = "gf_"  # no name in the statement starts with it, so helpers cannot capture one
    time_filter: tuple[Comparison, ...] = ()
    # If the input is a table with an index on the partition columns and then the time: those, in its order.
    index: tuple[Column, ...] | None = None

    @property
    def may_gain_nulls(self) -> list[Column]:
        """The columns, as far as they are known, in which an added row may hold NULL."""
        filled = [fill.column for fill in self.fills]
        made = [each.column for each in self.aggregates if each.function] if self.one_row_per_bin else []
        copied = () if self.one_row_per_bin else self.relation.columns or ()
        never = [self.time, *self.partition, *(fill.column for fill in self.fills if fill.constant)]
        names = {column.name for column in never}
        return [each for each in dict.fromkeys([*filled, *made, *copied]) if each.name not in names]

    @property
    def filters_keep_series(self) -> bool:
        """Whether the engine may apply any outer condition on the partition columns to the input.

        Postgres, SQLite and Spark do so unless something blocks it, even where it tells equal keys apart.
        """
        return all(column.type and column.type.has_one_spelling for column in self.partition)


@dataclass(frozen=True)
class Bucket:
    """A call of `time_bucket`."""

    time: str  # an expression; the lowering may repeat it
    type: Type | None
    grid: Grid
    prefix: str = "gf_"
    is_column: bool = False  # `time` is only a column's name
    is_grouped: bool = False  # `time` has an aggregate or a window function, so no subquery may hold it
    extreme: tuple[str, str] | None = None  # where `time` is only min or max of a column: those two
