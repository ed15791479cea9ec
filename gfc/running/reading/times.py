"""The ways that dates and times are written, and the SQL that reads them."""

from __future__ import annotations

from gfc.engines.base import sql_text
from gfc.engines.duckdb import HAS_ZONED_NANOSECONDS
from gfc.running.reading.text_column import TextColumn

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_OFFSET = r"(?: ?(?:[Zz]|UTC|GMT|[+-]\d\d(?::?\d\d)?))?"
_CLOCK = rf"(?:(?:[Tt]|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?{_OFFSET})?"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = _ISO_DAY + r"[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_ANY_DAY = rf"^(?:\d+|{_MONTH})[-/. ]+(?:\d+|{_MONTH})[-/., ]+\d+"

# DuckDB casts these as they are.
PLAIN_SHAPES = {
    "iso_time": _ISO_TIME,
    "iso_zoned": _ISO_DAY + r"[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d(?::\d\d)?)",
    "iso_date": _ISO_DAY,
}
SHAPES = {
    **PLAIN_SHAPES,
    "year_first": r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _CLOCK,
    "year_last": r"\d\d?[-/.]\d\d?[-/.]\d{4}" + _CLOCK,
    "short_year": r"(?:\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.)\d\d" + _CLOCK,
    "day_name": rf"\d\d?[- ]{_MONTH}[- ](?:\d\d)?\d\d" + _CLOCK,
    "name_day": rf"{_MONTH}\.? \d\d?,? \d{{4}}" + _CLOCK,
}
_NAMED_FORMATS = {
    "day_name": ["%d %b %y", "%d %B %y", "%d %b %Y", "%d %B %Y"],
    "name_day": ["%b %d %Y", "%B %d %Y"],
}
_HAS_OFFSET = r"regexp_matches(iso, ':.*(Z|[+-]\d\d(:?\d\d)?)$')"
_FACTS = {
    "impossible": "try_cast(iso AS TIMESTAMP) IS NULL",
    "zoned": _HAS_OFFSET,
    "zoneless": f"NOT {_HAS_OFFSET}",
    "timed": "iso LIKE '%:%'",
    "nanoseconds": r"regexp_matches(iso, '\.\d{6}0*[1-9]')",
    "too_fine": r"regexp_matches(iso, '\.\d{9}0*[1-9]')",
}


def as_time(column: TextColumn, date_order: str | None) -> str:
    shapes = column.shapes
    if shapes.keys() <= PLAIN_SHAPES.keys():
        value = column.value
        has = {
            "impossible": None if column.is_guess else column.example("try_cast(v AS TIMESTAMP) IS NULL"),
            "zoned": shapes.get("iso_zoned"),
            "zoneless": shapes.get("iso_time") or shapes.get("iso_date"),
            "timed": shapes.get("iso_time"),
        }
    else:
        iso = _as_iso(column, date_order)
        value = f"list_transform([{column.value}], lambda v: {iso})[1]"
        examples = ", ".join(f"min(v) FILTER ({test})" for test in _FACTS.values())
        found = column.duckdb.query(f"SELECT {examples} FROM (SELECT v, {iso} AS iso FROM {column.values})")
        has = dict(zip(_FACTS, found.rows()[0], strict=True))
    if example := has["impossible"]:
        order = f"it was read in the order {date_order}" if date_order else None
        raise column.error(example, "is not a possible date or time", order)
    if example := has.get("too_fine"):
        raise column.error(example, "is finer than a nanosecond")
    if has["zoned"] and (example := has["zoneless"]):
        problem = f"has no UTC offset, but {has['zoned']!r} has one"
        raise column.error(example, problem, "give all of them an offset, or none")
    if has["zoned"] and (example := has.get("nanoseconds")) and not HAS_ZONED_NANOSECONDS:
        raise column.error(
            example, "has a zone and nanoseconds, which DuckDB 1 would cut", "install DuckDB 2"
        )
    type_ = "TIMESTAMPTZ" if has["zoned"] else "TIMESTAMP" if has["timed"] else "DATE"
    return f"{value}::{type_}{'_NS' if has.get('nanoseconds') else ''}"


def _as_iso(column: TextColumn, date_order: str | None) -> str:
    """SQL that spells `v` as ISO 8601, or gives NULL."""
    formats = [form for shape in column.shapes for form in _NAMED_FORMATS.get(shape, ())]
    written = f"regexp_replace(regexp_extract(v, {sql_text(_ANY_DAY)}), '[-/., ]+', ' ', 'g')"
    day = f"try_strptime({written}, {[*formats, '%Y %m %d']})"
    if column.shapes.keys() & {"year_last", "short_year"}:
        order = {"dmy": "%d %m", "mdy": "%m %d"}[date_order or _date_order(column)]
        ordered = f"try_strptime({written}, ['{order} %y', '{order} %Y'])"
        day = rf"if(regexp_matches(v, '^\d\d?[-/.]\d'), {ordered}, {day})"
    clock = f"upper(regexp_replace(v, {sql_text(_ANY_DAY + '[Tt, ]*')}, ''))"
    hour = rf"try_cast(regexp_extract({clock}, '^\d+') AS INTEGER)"
    hour = rf"""CASE WHEN NOT regexp_matches(v, '(?i)\d ?[AP]M') THEN {hour}
        WHEN {hour} <= 12 THEN {hour} % 12 + if({clock} LIKE '%PM%', 12, 0) END"""
    rest = rf"regexp_replace(regexp_replace({clock}, 'UTC|GMT', 'Z'), '^\d+|[AP]M| ', '', 'g')"
    rest = rf"regexp_replace({rest}, '^(:\d\d)([Z+-])', '\1:00\2')"  # DuckDB 1.3 needs seconds before a zone.
    return f"{day}::DATE::VARCHAR || if(v LIKE '%:%', ' ' || {hour} || replace({rest}, ',', '.'), '')"


def _date_order(column: TextColumn) -> str:
    """The order of day and month, if some value proves it."""
    hint = "add --date-order dmy if the day is first, or --date-order mdy if the month is"
    if example := column.shapes.get("short_year"):
        raise column.error(example, "is ambiguous: the day, the month or the year could be first", hint)
    past_twelve = r"(1[3-9]|[23]\d)[-/.]"
    day_first = column.example(f"regexp_matches(v, '^{past_twelve}')")
    month_first = column.example(rf"regexp_matches(v, '^\d\d?[-/.]{past_twelve}')")
    if day_first and month_first:
        raise column.error(month_first, f"has the month first, but {day_first!r} has the day first")
    if not day_first and not month_first:
        raise column.error(
            column.shapes["year_last"], "is ambiguous: the day or the month could be first", hint
        )
    return "dmy" if day_first else "mdy"
