"""Printing and reading times by Spark's patterns."""

from __future__ import annotations

import re
from itertools import groupby

from gfc.from_spark import calendar, casts, literals
from gfc.from_spark.forms import joined, lines, substr
from gfc.from_spark.functions import SCALARS, scalar
from gfc.from_spark.kinds import TIMES, Kind
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import BIGINT, DATE, NTZ, STRING, ZONED, Type, Value
from gfc.from_spark.writers import Writer
from gfc.sql import nodes
from gfc.sql.nodes import Expr, Number, Operand, form

_DEFAULT = "yyyy-MM-dd HH:mm:ss"
_PIECE = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|[\[\]{}#']|.", re.DOTALL)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
_UNPADDED = {
    "M": "month",
    "d": "day",
    "H": "hour",
    "m": "minute",
    "s": "second",
    "D": "dayofyear",
    "Q": "quarter",
}
_ISO = {"yyyy": "1970", "MM": "01", "dd": "01", "HH": "00", "mm": "00", "ss": "00"}


def _pieces(pattern: str) -> list[tuple[bool, str]]:
    """Splits a pattern into (True, letters) and (False, plain text)."""
    return [
        (False, found[1].replace("''", "'") or "'")
        if found[1] is not None
        else (bool(found[2]) or found[0] in "[]{}#'", found[0])
        for found in _PIECE.finditer(pattern)
    ]


def _unknown(letters: str, known: str) -> Refusal:
    return Refusal(f"{letters} in a time pattern cannot be translated from Spark", f"these can: {known}")


def _computed(w: Writer, letters: str, wall: Expr) -> Expr:
    def padded(number: Expr, width: int) -> Expr:
        return substr(nodes.text(number + Number(10**width)), 2)

    if letters in _UNPADDED:
        return w.cast(calendar.field(w, _UNPADDED[letters], wall), STRING)
    if letters in ("MMM", "MMMM", "E", "EE", "EEE", "EEEE"):
        field, names = ("month", _MONTHS) if letters[0] == "M" else ("dayofweek", _DAYS)
        cut = None if len(letters) == 4 else 3
        whens = (form("WHEN {} THEN {}", number, name[:cut]) for number, name in enumerate(names.split(), 1))
        return form("CASE {}\n{} END", calendar.field(w, field, wall), lines(*whens))
    hour = calendar.field(w, "hour", wall)
    if letters in ("h", "hh"):
        on_dial = (hour + 11) % 12 + 1
        return padded(on_dial, 2) if letters == "hh" else w.cast(on_dial, STRING)
    if letters == "a":
        return form("CASE {} WHEN 0 THEN 'AM' WHEN 1 THEN 'PM' END", hour // 12)
    if letters == "yy":
        return substr(w.format_time(wall, [(True, "yyyy")]), 3)
    if letters == "DDD":
        return padded(calendar.field(w, "dayofyear", wall), 3)
    if letters in "SSSSSS":
        return substr(padded(calendar.micros_into(w, "second", wall), 6), 1, len(letters))
    raise _unknown(letters, "yyyy yy Q M MM MMM MMMM d dd D DDD E EEEE H HH h hh a m mm s ss S to SSSSSS")


@scalar("date_format")
def _date_format(w: Writer, value: Value, pattern: Value) -> Value:
    wall, parts = casts.local_wall(w, value), []
    pieces = _pieces(pattern.text_literal("the pattern"))
    if not pieces:
        raise Refusal("the time pattern is empty")
    for is_native, run in groupby(pieces, lambda piece: not piece[0] or piece[1] in _ISO):
        if is_native:
            parts.append(w.format_time(wall, list(run)))
        else:
            parts += [_computed(w, letters, wall) for _, letters in run]
    return Value(joined(*parts), STRING)


@scalar("dayname monthname", named=True)
def _name_of(name: str, w: Writer, value: Value) -> Value:
    return Value(
        _computed(w, "E" if name == "dayname" else "MMM", w.wall(casts.time(w, value, DATE))), STRING
    )


@scalar("from_unixtime")
def _from_unixtime(w: Writer, seconds: Value, pattern: Value | None = None) -> Value:
    moment = casts.cast(w, casts.cast(w, casts.number(w, seconds), BIGINT), ZONED)
    return _date_format(w, moment, pattern or literals.string(_DEFAULT))


def _parse(w: Writer, value: Value, pattern: str, to: Type) -> Value:
    """Moves fields of fixed width into the order of ISO 8601."""
    is_stored = value.type.as_stored and value.kind not in TIMES
    text, fields, shape, at = value.sql if is_stored else casts.cast(w, value, STRING).sql, {}, "", 1
    for is_code, letters in _pieces(pattern):
        if not is_code:
            shape += re.sub(r"[%_\\]", r"\\\g<0>", letters)
        elif letters in _ISO or letters in "SSSSSS":
            fields[letters if letters in _ISO else "S"] = substr(text, at, len(letters))
            shape += "_" * len(letters)
        else:
            raise _unknown(letters, "yyyy MM dd HH mm ss S to SSSSSS")
        at += len(letters)
    iso: list[Operand] = []
    for (code, default), mark in zip(_ISO.items(), "-- ::.", strict=True):
        iso += [fields.get(code, default), mark]
    sql = joined(*iso, fields["S"]) if "S" in fields else joined(*iso[:-1])
    failing = ~w.like(text, Value(w.pattern(shape), STRING, shape))
    return casts.cast(w, Value(w.guard(sql, failing, "a time does not match its pattern"), STRING), to)


@scalar("to_date to_timestamp to_timestamp_ltz to_timestamp_ntz", named=True)
def _to_time(name: str, w: Writer, value: Value, pattern: Value | None = None) -> Value:
    to = {"to_date": DATE, "to_timestamp_ntz": NTZ}.get(name, ZONED)
    if pattern is None or value.kind in TIMES:
        return casts.cast(w, value, to)
    return _parse(w, value, pattern.text_literal("the pattern"), to)


@scalar("unix_timestamp to_unix_timestamp")
def _unix_timestamp(w: Writer, value: Value | None = None, pattern: Value | None = None) -> Value:
    if value is None:
        value = SCALARS["now"](w)
    elif pattern and value.kind is Kind.UNKNOWN:
        value = _to_time("to_timestamp", w, value, pattern)
    elif value.kind is Kind.STRING and (pattern or not value.type.as_stored):
        value = _to_time("to_timestamp", w, value, pattern or literals.string(_DEFAULT))
    return calendar.unix_timestamp(w, value)
