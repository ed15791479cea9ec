"""Reads time literals and zone names."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from functools import cache

from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, keys, word_set
from gfc.ir import DAY_NANOS, TimeLiteral

EPOCH = date(1970, 1, 1)
# The first of each from 1970 on.
WEEKDAYS = {
    name: TimeLiteral(days * DAY_NANOS)
    for days, name in enumerate(
        ["THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY"]
    )
}
_ISO = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:(?:T|\s+)(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?)?"
    r"\s*(?:(Z|UTC|GMT)|([-+])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?|([A-Z]+/[\w/+-]+))?)?",
    re.ASCII | re.IGNORECASE,
)
_TYPE_WORDS = word_set(
    "DATE DATETIME TIMESTAMP TIMESTAMPTZ TIMESTAMP_LTZ TIMESTAMP_MS TIMESTAMP_NS TIMESTAMP_NTZ TIMESTAMP_S"
)
_ZONE_WORDS = (["WITH", "TIME", "ZONE"], ["WITHOUT", "TIME", "ZONE"])


def type_length(tokens: Tokens, index: int = 0) -> int:
    """How many tokens from `index` spell a time type."""
    if key_at(tokens, index) not in _TYPE_WORDS:
        return 0
    has_digits = key_at(tokens, index + 1) == "(" and [t.kind for t in tokens[index + 1].inner] == [Is.NUMBER]
    end = index + 1 + has_digits
    return end - index + (3 if keys(tokens[end : end + 3]) in _ZONE_WORDS else 0)


def typed_string(tokens: Tokens) -> tuple[str, Token] | None:
    """For `DATE '...'`, `'...'::date` or `CAST('...' AS DATE)`: the type's first word and the string."""
    if keys(tokens) == ["CAST", "("] and key_at(tokens[1].inner, 1) == "AS":
        string, declared = tokens[1].inner[0], tokens[1].inner[2:]
    elif key_at(tokens, 1) == "::":
        string, declared = tokens[0], tokens[2:]
    else:
        string, declared = tokens[-1], tokens[:-1]
    is_typed = string.kind is Is.STRING and declared and type_length(declared) == len(declared)
    return (declared[0].key, string) if is_typed else None


def looks_iso(string: Token) -> bool:
    return _ISO.fullmatch(string.text.strip()) is not None


def literal(source: Source, string: Token, type_word: str = "") -> TimeLiteral:
    shown = source.brief([string])
    match = _ISO.fullmatch(string.text.strip())
    if not match:
        hint = "Write it year first, like '2026-01-31' or '2026-01-31 14:30:00'."
        raise source.error(string, f"{shown} is not a date or time that gfc can read", hint)
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    fraction, utc, sign, hours, minutes, seconds, zone = match.groups("")[6:]
    try:
        reading = datetime(year, month, day, hour, minute, second)
    except ValueError:
        hint = "Check the month, the day and the time of day."
        raise source.error(string, f"{shown} is not a possible date or time", hint) from None
    if fraction[9:].strip("0"):
        raise source.error(string, f"{shown} is finer than a nanosecond", "Keep at most nine digits.")
    elapsed = reading - datetime(1970, 1, 1)
    wall = elapsed // timedelta(seconds=1) * 10**9 + int(fraction[:9].ljust(9, "0"))
    if type_word == "DATE" and wall % DAY_NANOS:
        raise source.error(string, f"the DATE {shown} has a time of day", f"Write TIMESTAMP {shown}.")
    offset = 0 if utc else None
    if sign:
        offset = int(sign + "1") * (int(hours) * 3600 + int(minutes or 0) * 60 + int(seconds or 0))
        if abs(offset) > 18 * 3600 or max(int(minutes or 0), int(seconds or 0)) > 59:
            raise source.error(string, f"{shown} has an impossible offset", "Write one like +01:00, or Z.")
    if zone:
        from zoneinfo import ZoneInfo

        rules = ZoneInfo(zone_name(source, string, zone))
        # The smaller offset gives the later instant, in a skipped hour and in a repeated one.
        offsets = (rules.utcoffset(reading.replace(fold=fold)) or timedelta() for fold in (0, 1))
        offset = min(offsets) // timedelta(seconds=1)
    return TimeLiteral(wall, offset)


def spell(time: TimeLiteral) -> str:
    """The literal as ISO text, as short as it can be."""
    days, nanos = divmod(time.wall, DAY_NANOS)
    text = (EPOCH + timedelta(days)).isoformat()
    if nanos or time.offset is not None:
        text += f" {_clock(nanos // 10**9)}" + f".{nanos % 10**9:09}".rstrip("0").rstrip(".")
    if time.offset is not None:
        text += "+-"[time.offset < 0] + _clock(abs(time.offset)).removesuffix(":00")
    return text


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def plus_months(time: TimeLiteral, months: int) -> TimeLiteral:
    """Clamps to the end of a shorter month."""
    from calendar import monthrange

    days, nanos = divmod(time.wall, DAY_NANOS)
    day = EPOCH + timedelta(days)
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    moved = date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
    return TimeLiteral((moved - EPOCH).days * DAY_NANOS + nanos, time.offset)


@cache
def zones() -> dict[str, str]:
    """Each IANA name, by its spelling in lower case."""
    from pkgutil import get_data

    listed = (get_data("tzdata", "zones") or b"").decode("ascii").split()
    return {name.lower(): name for name in listed if name != "Factory"}


def zone_name(source: Source, at: Token, name: str) -> str:
    """The IANA name in its proper letter case."""
    if name.lower() in zones():
        return zones()[name.lower()]
    city = "/" + name.lower().replace(" ", "_")
    close = [zone for key, zone in zones().items() if key.endswith(city)] or names.nearest(
        name, zones().values(), cutoff=0.75
    )
    hint = f"Did you mean '{close[0]}'?" if close else "Write an IANA name such as 'Europe/Berlin' or 'UTC'."
    raise source.error(at, f"unknown time zone '{name[:60]}'", hint)
