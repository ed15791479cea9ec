"""What the front end needs to know of an engine's SQL."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import NamedTuple

from gfc.ir import Kind, Type


class Quoting(Flag):
    """What an engine reads besides 'strings', "names", `names` and plain comments."""

    NESTED_COMMENTS = auto()
    DOLLAR_STRINGS = auto()  # $tag$...$tag$, and E'...' with backslash escapes
    BACKSLASH_STRINGS = auto()  # '...' and "..." both, with backslash escapes unless written r'...'
    BRACKET_NAMES = auto()
    BACKSLASH_ESCAPES = auto()  # in 'strings', "names" and `names` alike
    TYPED_PARAMETERS = auto()  # {name:Type}
    MORE_COMMENTS = auto()  # `# ` and `//` start one too


class Needs(Flag):
    """What a target must be told, by a schema or by the statement, as its engine cannot supply it."""

    NOTHING = 0
    TIME_TYPE = auto()  # also in time_bucket
    LINEAR_TYPES = auto()
    CONSTANT_TYPES = auto()
    LISTED_KEY_TYPES = auto()  # of the partition's columns, with FOR EACH
    COLUMN_LIST = auto()  # of an input whose own rows are returned


class AggregateRule(NamedTuple):
    """The type that some aggregate functions give."""

    functions: str  # in upper case, between spaces
    takes: tuple[Kind | str, ...]  # kinds or names of the argument's type; if empty, any argument
    gives: str = ""  # if empty, the argument's own type
    more_digits: tuple[int, int] = (0, 0)  # added to that DECIMAL's precision and scale, up to 38


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
TIMES = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)


@dataclass(frozen=True)
class Syntax:
    dialect: str  # sqlglot's name for it
    aggregates: tuple[AggregateRule, ...]  # the first that applies counts; with none, the type is unknown
    needs: Needs = Needs.NOTHING
    # Reads a declared type whose name is the engine's own. If it gives None, the common names are tried.
    own_type: Callable[[str], Type | None] = lambda declared: None
    name_quote: str = '"'
    quoting: Quoting = Quoting.NESTED_COMMENTS | Quoting.DOLLAR_STRINGS
    folds_names: bool = False  # bare names become lower case, and quoted ones keep their case
    has_group_by_all: bool = False
    needs_subquery_alias: bool = False
    read_as: tuple[tuple[str, str], ...] = ()  # its own keywords, each with a common one that works alike
    hidden_columns: tuple[str, ...] = ()  # the words in DDL that keep a column out of `*`
    has_lateral: bool = True
    keeps_using_in_place: bool = False  # `*` is known to leave a column of USING where its first table has it
    computes_names: bool = False  # a macro or a string may read a CTE that the statement does not name
    aliases_hide: bool = False  # in WHERE, an alias of the select list comes before a column of its name
    has_fixed_clock: bool = False  # now() is the same throughout a statement
    between_has_one_type: bool = False  # BETWEEN casts its three operands to a common type
    has_indexes: bool = False  # its tables have b-trees
    grafana_range: tuple[str, ...] = ()  # Grafana's macros for the two ends of $__timeFilter
    # How many columns a clause can fill within the engine's own limit, and how many with LINEAR or NEAREST.
    most_fills: tuple[int, int] = (1000, 1000)
    has_nanoseconds: bool = True
    has_time_types: bool = True  # False where times are text or numbers, whatever is declared
    own_bucket_origin: int | None = None  # days from 1970 to the origin of its own time_bucket
    timestamp_types: tuple[str, str] = ("TIMESTAMP", "TIMESTAMPTZ")  # without a zone, and with one
    text_type: str = "TEXT"
    double_type: str = "DOUBLE PRECISION"
    bare_decimal: tuple[int, int] | None = None  # the precision and scale that DECIMAL alone has
    # Where the engine computes a clause's value again for each reader: what would then give another result.
    unrepeatable: tuple[str, ...] = ()
    adds_days: bool = True  # `current_date - 7` is a date
    # The literal for a number of months, days or seconds, or None if the engine's intervals cannot hold it.
    interval: Callable[[str, str], str | None] = lambda count, unit: f"INTERVAL '{count} {unit}s'"
    multiplied: str = "(({factor}) * {interval})"
    # Where there are no intervals: the SQL of a time moved by some seconds, which may be known to be whole.
    shift_time: Callable[[str, str, bool], str] | None = None

    def quote(self, name: str) -> str:
        mark = self.name_quote
        if Quoting.BACKSLASH_ESCAPES in self.quoting:
            name = name.replace("\\", "\\\\")
        return mark + name.replace(mark, mark * 2) + mark
