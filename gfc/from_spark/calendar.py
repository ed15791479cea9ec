"""Taking times apart, truncating them, and counting them from 1970."""

from __future__ import annotations

from gfc.from_spark import casts, numbers
from gfc.from_spark.functions import scalar
from gfc.from_spark.kinds import Kind
from gfc.from_spark.literals import integer
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import BIGINT, DATE, INT, NTZ, ZONED, Type, Value, decimal
from gfc.from_spark.writers import Family, Writer
from gfc.plan.clock import SECOND
from gfc.sql.nodes import Expr, choose, floor_div

_SPELLINGS = {
    "year": "year y years yr yrs",
    "quarter": "quarter qtr",
    "month": "month mon mons months",
    "weekofyear": "week w weeks",
    "day": "day d days",
    "dayofweek": "dayofweek dow",
    "isodow": "dayofweek_iso dow_iso",
    "dayofyear": "doy",
    "hour": "hour h hours hr hrs",
    "minute": "minute m min mins minutes",
    "second": "second s sec seconds secs",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_DATE_UNITS = {"yyyy": "year", "yy": "year", "mon": "month", "mm": "month"}
_DATE_UNITS.update({unit: unit for unit in ("year", "quarter", "month", "week")})
_TIME_UNITS = {**_DATE_UNITS, "dd": "day", **{unit: unit for unit in ("day", "hour", "minute", "second")}}
_EPOCH_UNITS = {"seconds": SECOND, "millis": 1000, "micros": 1}


def field(w: Writer, name: str, wall: Expr) -> Expr:
    if name == "quarter":
        return (w.part("month", wall) + 2) // 3
    if name == "dayofweek":  # Sunday is 1
        return w.part("dow", wall) + 1
    if name in ("weekday", "isodow"):  # Monday is 0, or 1
        return (w.part("dow", wall) + 6) % 7 + int(name == "isodow")
    if name == "second":
        return w.cast(w.format_time(wall, [(True, "ss")]), INT)
    return w.part({"dayofmonth": "day", "dayofyear": "doy", "weekofyear": "week"}.get(name, name), wall)


def micros_into(w: Writer, unit: str, wall: Expr) -> Expr:
    return w.micros(wall) - w.micros(w.truncate_time(unit, wall))


@scalar(
    "year quarter month weekofyear day dayofmonth dayofweek weekday dayofyear hour minute second", named=True
)
def _part(name: str, w: Writer, value: Value) -> Value:
    # Of a string, the date's fields are those written, whatever its offset.
    value = casts.time(w, value, ZONED if name in ("hour", "minute", "second") else DATE)
    return Value(field(w, name, w.wall(value)), INT)


@scalar("extract date_part datepart")
def _extract(w: Writer, unit: Value, value: Value) -> Value:
    text = unit.text_literal("the field")
    if text.lower() not in _FIELDS:
        hint = (
            "write unix_seconds(time)" if text.lower() == "epoch" else f"write one of {', '.join(_SPELLINGS)}"
        )
        raise Refusal(f"the field {text.upper()} cannot be translated from Spark", hint)
    if _FIELDS[text.lower()] != "second":
        return _part(_FIELDS[text.lower()], w, value)
    micros = Value(micros_into(w, "minute", casts.wall(w, value)), BIGINT)
    return numbers.quotient(w, micros, integer(SECOND), [decimal(8, 6)])


def _unit(unit: Value, known: dict[str, str]) -> str:
    text = unit.text_literal("the unit")
    if text.lower() not in known:
        choices = ", ".join(dict.fromkeys(known.values()))
        raise Refusal(f"truncating to {text!r} cannot be translated from Spark", f"write one of {choices}")
    return known[text.lower()]


@scalar("date_trunc")
def _date_trunc(w: Writer, unit: Value, value: Value) -> Value:
    name, to = _unit(unit, _TIME_UNITS), Type(Kind.ZONED, whole_seconds=True)
    value = casts.time(w, value)
    sql = w.instant(w.truncate_time(name, w.wall(value)))
    if w.has_types and name in ("hour", "minute", "second") and value.kind not in (Kind.NTZ, Kind.DATE):
        # In a repeated hour a zoned time keeps its offset.
        is_zoned = value.kind is Kind.ZONED or w.has_type(value.sql, Family.ZONED)
        sql = choose(is_zoned, w.truncate_instant(name, w.cast(value.sql, ZONED)), sql)
    return Value(sql, to)


@scalar("trunc")
def _trunc(w: Writer, value: Value, unit: Value) -> Value:
    return Value(w.date(w.truncate_time(_unit(unit, _DATE_UNITS), w.wall(casts.time(w, value, DATE)))), DATE)


@scalar("current_timestamp now")
def _now(w: Writer) -> Value:
    return Value(w.now(), ZONED)


@scalar("localtimestamp current_date curdate", named=True)
def _local_now(name: str, w: Writer) -> Value:
    return casts.cast(w, _now(w), NTZ if name == "localtimestamp" else DATE)


@scalar("unix_seconds unix_millis unix_micros", named=True)
def _since_epoch(name: str, w: Writer, value: Value) -> Value:
    unit, micros = _EPOCH_UNITS[name.partition("_")[2]], w.micros(casts.instant(w, value))
    return Value(floor_div(micros, unit), BIGINT)


def unix_timestamp(w: Writer, value: Value) -> Value:
    value = casts.time(w, value)
    if value.kind is Kind.NTZ:  # Spark counts it as if in UTC
        micros = w.micros(w.wall(value))
    elif value.kind in (Kind.UNKNOWN, Kind.TIME) and w.has_types:
        midnight = w.micros(w.cast(w.wall(value), ZONED))
        micros = choose(w.has_type(value.sql, Family.DATE), midnight, w.micros(value.sql))
    else:
        micros = w.micros(casts.instant(w, value))
    return Value(micros // SECOND, BIGINT)


@scalar("timestamp_seconds timestamp_millis timestamp_micros", named=True)
def _from_epoch(name: str, w: Writer, value: Value) -> Value:
    unit, value = _EPOCH_UNITS[name.partition("_")[2]], casts.number(w, value)
    if unit == SECOND:
        return casts.cast(w, value, ZONED)
    return Value(w.from_micros(casts.cast(w, value, BIGINT).sql * unit), ZONED)


@scalar("unix_date")
def _unix_date(w: Writer, value: Value) -> Value:
    return Value(w.days_between(casts.day(w, value), w.time_literal("1970-01-01", DATE)), INT)


@scalar("make_date")
def _make_date(w: Writer, year: Value, month: Value, day: Value) -> Value:
    return Value(w.make_date(*(casts.whole(w, value) for value in (year, month, day))), DATE)
