"""Spark's literals: numbers, strings and times."""

from __future__ import annotations

import math
import re
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import (
    BIGINT,
    DOUBLE,
    FLOAT,
    INT,
    NTZ,
    SMALLINT,
    STRING,
    TINYINT,
    Type,
    Value,
    decimal,
)
from gfc.from_spark.writers import Writer
from gfc.sql.nodes import Raw, Text

_NUMBER = re.compile(r"(-?(?:\d+\.?\d*|\.\d+)(e[+-]?\d+)?)(bd|[lsydf])?", re.IGNORECASE | re.ASCII)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)|(''|\"\")", re.DOTALL)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_TIME = re.compile(
    r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?"
    r" ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?)?)?)?)?",
    re.ASCII,
)


def integer(number: int) -> Value:
    return Value(Raw(str(number)), INT, number)  # the nodes would fold a Number, even NULL * 0 into 0


def number(w: Writer, text: str) -> Value:
    found = _NUMBER.fullmatch(text)
    if not found:
        raise Refusal(f"cannot read the number {text}")
    digits, exponent, suffix = found[1], found[2], (found[3] or "").lower()
    if suffix in ("d", "f") or (exponent and not suffix):
        if not math.isfinite(real := float(digits)):
            raise Refusal(f"{text} is too large for a DOUBLE")
        if suffix == "f":
            w.need("FLOAT", "write DOUBLE")
            return Value(w.cast(w.double(real), FLOAT), FLOAT)
        return Value(w.double(real), DOUBLE, real)
    exact = Decimal(digits)
    if exact.adjusted() >= 38 or int(exact.as_tuple().exponent) < -38:
        raise Refusal(f"{text} has more than 38 digits")
    if suffix != "bd" and "." not in digits and -(2**63) <= exact < 2**63:
        value = integer(int(exact))
        if not suffix and -(2**31) <= exact < 2**31:
            return value
        to = {"s": SMALLINT, "y": TINYINT}.get(suffix, BIGINT)
        return Value(w.cast(value.sql, to), to, value.literal)
    plain = f"{exact:f}"
    scale = len(plain.partition(".")[2])
    to = decimal(max(len(Decimal(plain).as_tuple().digits), scale), scale)
    return Value(Raw(plain), to, exact)


def unquote(source: str) -> str:
    """The text of one quoted string, by Spark's rules for backslashes."""
    if "${" in source:
        raise Refusal("Spark would substitute a variable in this string", "render it first")
    if source[0] in "rR":
        return source[2:-1]

    def replace(found: re.Match[str]) -> str:
        if found[2]:
            return source[0] if found[2][0] == source[0] else found[2]
        code = found[1]
        if len(code) == 1:
            return _ESCAPED.get(code, code)
        return chr(int(code[1:], 16) if code[0] in "uU" else int(code, 8))

    try:
        return _ESCAPE.sub(replace, source[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise Refusal("this string has an escape that is not a character") from None


def string(text: str) -> Value:
    if "\0" in text:
        raise Refusal("a string with a NUL character cannot be translated")
    return Value(Text(text), STRING, text)


def read_time(text: str) -> datetime | None:
    found = _TIME.fullmatch(text.strip())
    if not found:
        return None
    year, month, day = (int(field or 1) for field in found.groups()[:3])
    hour, minute, second = (int(field or 0) for field in found.groups()[3:6])
    if (found[7] or "")[6:].strip("0"):
        raise Refusal("a time with digits past the microsecond cannot be translated")
    micros = int((found[7] or "")[:6].ljust(6, "0"))
    offset = found[8] and re.sub(r"[A-Z]+", "+00", found[8]).replace(":", "").ljust(5, "0")
    try:
        zone = datetime.strptime(offset, "%z").tzinfo if offset else None
        return datetime(year, month, day, hour, minute, second, micros, zone)
    except ValueError:
        return None


def time(w: Writer, text: str, to: Type) -> Value:
    moment = read_time(text)
    if moment is None:
        raise Refusal(
            f"cannot read {text!r} as a {to.kind.value}", "write it as in '2026-01-31 23:59:00+01:00'"
        )
    if to.kind is Kind.DATE:
        moment = datetime(moment.year, moment.month, moment.day)
        return Value(w.time_literal(moment.date().isoformat(), to), to, moment)
    offset = ""
    if to.kind is Kind.ZONED and moment.tzinfo:
        moment, offset = moment.astimezone(timezone.utc), "+00:00"
    wall = moment.replace(tzinfo=None)
    spelled = wall.isoformat(" ").rstrip("0") if wall.microsecond else wall.isoformat(" ")
    if to.kind is Kind.ZONED and w.has_types and not offset and is_repeated_somewhere(wall):
        return Value(w.instant(w.time_literal(spelled, NTZ)), to)
    return Value(w.time_literal(spelled + offset, to), to, moment)


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]


@lru_cache(maxsize=1024)
def is_repeated_somewhere(wall: datetime) -> bool:
    """Whether the clock shows this time twice in any zone. Other literals need no care."""
    again = wall.replace(fold=1)
    return any(
        (zone.utcoffset(wall) or timedelta()) > (zone.utcoffset(again) or timedelta()) for zone in _zones()
    )
