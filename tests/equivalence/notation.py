"""Reads a clause for the model. It knows only the plain spellings that the cases use."""

import re

from . import clock
from .aggregates import Aggregate, result_kind
from .model import Clause, Fill, Grid, Months, Range, Row, SortKey
from .table import TIMES, Table, is_zoned, value_of

_OPTION = re.compile(
    r"\b(PARTITION BY|ORDER BY|BIN WIDTH|ALIGN TO|TIME ZONE|FROM|TO|FILL(?= \()|MAX GAP"
    r"|BIN_START|IS_GENERATED|ONE ROW PER BIN|AGGREGATE|FOR EACH)\b"
)
WEEKDAYS = ["THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY"]  # from 1970-01-01
_MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
NANOS = {
    "WEEK": 7 * clock.DAY,
    "DAY": clock.DAY,
    "HOUR": clock.HOUR,
    "MINUTE": clock.MINUTE,
    "SECOND": clock.SECOND,
    "MILLISECOND": 10**6,
    "MICROSECOND": 10**3,
    "NANOSECOND": 1,
}


def options_of(text: str) -> dict[str, str]:
    words = list(_OPTION.finditer(_outside_brackets(text)))
    ends = [word.start() for word in words[1:]] + [len(text)]
    return {word[0]: text[word.end() : end].strip() for word, end in zip(words, ends, strict=True)}


def read_clause(
    text: str,
    columns: dict[str, str],
    session_zone: str = "UTC",
    listed: Table | None = None,
    engine: str = "duckdb",
) -> Clause:
    """`listed` is the table that FOR EACH reads. The engine decides only the types of aggregates."""
    options = options_of(text)
    time, *tie_break = _items(options["ORDER BY"])
    partition = tuple(_items(options.get("PARTITION BY", "")))
    kind = columns[time]
    zone = options.get("TIME ZONE", session_zone).strip("'") if is_zoned(kind) else None
    origin = options.get("ALIGN TO", "'1970-01-01'" if kind in TIMES else "0")
    if origin in WEEKDAYS:
        origin = f"'1970-01-0{WEEKDAYS.index(origin) + 1}'"
    fills = dict(item.split(" ", 1) for item in _items(options.get("FILL", "()")[1:-1]))
    aggregates = dict(
        _aggregate(item, columns, engine) for item in _items(options.get("AGGREGATE", "")[1:-1])
    )
    if aggregates or "ONE ROW PER BIN" in options:
        values = {name: aggregate.kind for name, aggregate in aggregates.items()}
        values = values or {name: columns[name] for name in fills}
        columns = {name: columns[name] for name in (*partition, time)} | values

    def bounds(row):
        texts = options.get("FROM"), options.get("TO")
        return Range(*(row[text] if text in row else text and _literal(text, kind, zone) for text in texts))

    def appended(word):
        return (options[word].removeprefix("AS ") or word.lower()) if word in options else None

    each = _selected(options["FOR EACH"], listed) if "FOR EACH" in options else None
    return Clause(
        time=time,
        grid=Grid(read_length(options["BIN WIDTH"]), _literal(origin, kind, zone), zone),
        columns=columns,
        partition=partition,
        tie_break=tuple(map(_sort_key, tie_break)),
        bounds=bounds({}) if each is None else Range(),
        for_each=each and [(row, bounds(row)) for row in each],
        one_row_per_bin="ONE ROW PER BIN" in options,
        aggregates=aggregates,
        fills={name: _fill(method, columns[name], zone or session_zone) for name, method in fills.items()},
        max_gap=read_length(options["MAX GAP"]) if "MAX GAP" in options else None,
        bin_start=appended("BIN_START"),
        is_generated=appended("IS_GENERATED"),
    )


def read_length(text: str) -> int | Months:
    """`(SELECT 3) * ...` stands for any factor that is known only at run time."""
    factor, count, unit = re.fullmatch(
        r"(?:\(SELECT (\d+)\) \* )?(?:INTERVAL )?(\d+)(?: (\w+?)S?)?", text
    ).groups()
    count = int(count) * int(factor or 1)
    return Months(count * _MONTHS[unit]) if unit in _MONTHS else count * (NANOS[unit] if unit else 1)


def _fill(text: str, kind: str, zone: str) -> Fill:
    if text.startswith(("CONSTANT", "NULL")):
        return Fill("CONSTANT", _literal(text.removeprefix("CONSTANT "), kind, zone))
    method, _, within = text.partition(" WITHIN ")
    method = {"FORWARD FILL": "FFILL", "BACKWARD FILL": "BFILL"}.get(method, method)
    return Fill(method, within=read_length(within) if within else None)


def _aggregate(text: str, columns: dict[str, str], engine: str) -> tuple[str, Aggregate]:
    match = re.fullmatch(r"(\w+)\((DISTINCT )?(?:\*|(\w+))\)(?: \+ (\d+))? AS (\w+)", text)
    function, distinct, column, plus, name = match.groups()
    kind = result_kind(function, columns.get(column, ""), engine)
    return name, Aggregate(function, column, kind, bool(distinct), int(plus or 0))


def _selected(subquery: str, table: Table) -> list[Row]:
    items = _items(re.fullmatch(r"\(SELECT (.*) FROM s\)", subquery)[1])
    if items == ["*"]:
        return table.rows
    return [{item.split()[-1]: row[item.split()[0]] for item in items} for row in table.rows]


def _outside_brackets(text: str) -> str:
    """The text with blanks between its brackets."""
    return re.sub(r"\((?:[^()]|\([^()]*\))*\)", lambda inner: f"({' ' * (len(inner[0]) - 2)})", text)


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item]


def _literal(text: str, kind: str, zone: str | None) -> object:
    quoted = re.fullmatch(r"(?:\w+ )?'(.*)'", text)
    return None if text == "NULL" else value_of(quoted[1] if quoted else text, kind, zone)


def _sort_key(text: str) -> SortKey:
    column, *words = text.split()
    descending = "DESC" in words
    return SortKey(column, descending, nulls_first="FIRST" in words if "NULLS" in words else not descending)
