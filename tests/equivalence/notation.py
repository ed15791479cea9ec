"""Reads a clause for the model. It knows only the plain spellings that the cases use."""

import re

from . import clock
from .model import Clause, Grid, Months, SortKey
from .table import TIMES, is_zoned, value_of

_OPTION = (
    r"\b(PARTITION BY|ORDER BY|BIN WIDTH|ALIGN TO|TIME ZONE|FROM|TO|FILL(?= \()|MAX GAP"
    r"|BIN_START|IS_GENERATED)\b"
)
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
    _, *parts = re.split(_OPTION, text)
    return {word: rest.strip() for word, rest in zip(parts[::2], parts[1::2], strict=True)}


def read_clause(text: str, columns: dict[str, str], session_zone: str = "UTC") -> Clause:
    options = options_of(text)
    time, *tie_break = _items(options["ORDER BY"])
    kind = columns[time]
    zone = options.get("TIME ZONE", session_zone).strip("'") if is_zoned(kind) else None
    origin = options.get("ALIGN TO", "'1970-01-01'" if kind in TIMES else "0")
    bounds = tuple(_literal(options[word], kind, zone) for word in ("FROM", "TO") if word in options)
    fills = dict(item.split(" ", 1) for item in _items(options.get("FILL", "()")[1:-1]))
    methods = {"FORWARD FILL": "FFILL", "BACKWARD FILL": "BFILL"}

    def appended(word):
        return (options[word].removeprefix("AS ") or word.lower()) if word in options else None

    return Clause(
        time=time,
        grid=Grid(read_length(options["BIN WIDTH"]), _literal(origin, kind, zone), zone),
        partition=tuple(_items(options.get("PARTITION BY", ""))),
        tie_break=tuple(map(_sort_key, tie_break)),
        bounds=bounds or None,
        methods={
            column: methods.get(method, method)
            for column, method in fills.items()
            if not method.startswith(("CONSTANT", "NULL"))
        },
        constants={
            column: _literal(method.removeprefix("CONSTANT "), columns[column], zone or session_zone)
            for column, method in fills.items()
            if method.startswith("CONSTANT")
        },
        max_gap=read_length(options["MAX GAP"]) if "MAX GAP" in options else None,
        bin_start=appended("BIN_START"),
        is_generated=appended("IS_GENERATED"),
    )


def read_length(text: str) -> int | Months:
    if text.isdigit():
        return int(text)
    count, unit = re.fullmatch(r"INTERVAL (\d+) (\w+?)S?", text).groups()
    return Months(int(count) * _MONTHS[unit]) if unit in _MONTHS else int(count) * NANOS[unit]


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item]


def _literal(text: str, kind: str, zone: str | None) -> object:
    quoted = re.fullmatch(r"(?:\w+ )?'(.*)'", text)
    return None if text == "NULL" else value_of(quoted[1] if quoted else text, kind, zone)


def _sort_key(text: str) -> SortKey:
    column, *words = text.split()
    descending = "DESC" in words
    return SortKey(column, descending, nulls_first="FIRST" in words if "NULLS" in words else not descending)
