"""Arithmetic on dates, timestamps and intervals."""

from __future__ import annotations

from dataclasses import replace

from gfc.from_spark import casts, numbers
from gfc.from_spark.functions import scalar
from gfc.from_spark.kinds import TIMES, Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.values import BIGINT, DATE, DOUBLE, INT, INTERVAL, NTZ, TINYINT, ZONED, Type, Value
from gfc.from_spark.writers import Family, Writer
from gfc.plan.clock import DAY, SECOND
from gfc.sql.nodes import ZERO, Expr, Number, Op, bigint, choose

LENGTHS = frozenset({Kind.INTERVAL, Kind.MONTHS})
MONTHS = Type(Kind.MONTHS)
ELAPSED_UNITS = {"microsecond": 1, "millisecond": 1000, "second": SECOND, "minute": 60 * SECOND}
ELAPSED_UNITS["hour"] = 3600 * SECOND
DAY_UNITS = {"day": 1, "dayofyear": 1, "week": 7}
MONTH_UNITS = {"month": 1, "quarter": 3, "year": 12}


def length(w: Writer, size: Expr, of: Type) -> Value:
    """An interval of so many microseconds or months."""
    literal = size.value if isinstance(size, Number) else None
    return Value(w.interval(size) if of.kind is Kind.INTERVAL else size, of, literal)


def amount(w: Writer, value: Value) -> Expr:
    if isinstance(value.literal, int):
        return Number(value.literal)
    return w.interval_micros(value.sql) if value.kind is Kind.INTERVAL else value.sql


def negate(w: Writer, value: Value) -> Value:
    return length(w, amount(w, value) * -1, value.type) if value.kind in LENGTHS else numbers.negate(w, value)


def add(w: Writer, operator: str, left: Value, right: Value) -> Value:
    """+ or -, on whatever the operands are."""
    kinds = {left.kind, right.kind}
    if operator == "+" and right.kind not in LENGTHS and (left.kind in LENGTHS or right.kind in TIMES):
        left, right = right, left
    if right.kind in LENGTHS:
        step = negate(w, right) if operator == "-" else right
        if left.kind is not step.kind:
            return shift(w, left, step)
        total = amount(w, left) + amount(w, step)
        return length(w, total, replace(left.type, in_days=step.type.in_days and left.type.in_days))
    if left.kind in (Kind.DATE, Kind.TIME) and right.kind is Kind.INTEGER:
        return _add_days("date_add" if operator == "+" else "date_sub", w, left, right)
    if kinds & TIMES or (
        operator == "-" and all(v.kind is Kind.STRING and v.type.as_stored for v in (left, right))
    ):
        if operator == "+" or (left.kind in (Kind.DATE, Kind.TIME) and right.kind is Kind.UNKNOWN):
            hint = NEEDS_SCHEMA if Kind.UNKNOWN in kinds else "add an interval, or write date_add(date, days)"
            raise Refusal(f"cannot translate {left.kind.value} {operator} {right.kind.value}", hint)
        in_days = kinds == {Kind.DATE} or (False if kinds & {Kind.NTZ, Kind.ZONED} else None)
        return length(w, _clock_micros(w, left, right), replace(INTERVAL, in_days=in_days))
    if w.has_types and Kind.UNKNOWN in kinds and kinds <= {Kind.UNKNOWN, Kind.INTEGER}:
        return _add_unknown(w, operator, left, right)
    return numbers.arithmetic(w, operator, left, right)


def _add_unknown(w: Writer, operator: str, left: Value, right: Value) -> Value:
    """The operands may be numbers or times, and the engine's own operator suits most of both."""
    to = Type(Kind.UNKNOWN, sources=left.type.sources | right.type.sources, if_integers=(TINYINT, BIGINT))
    if left.kind is not right.kind or operator == "+":
        a, b = (casts.number(w, value) for value in (left, right))
        return Value(Op(operator, args=(a.sql, b.sql)), to)
    differs = w.declared(to.sources, Family.DATE, Family.ZONED, Family.NANOS, Family.REAL)
    return Value(
        w.require(Op("-", args=(left.sql, right.sql)), differs, f"this subtraction: {NEEDS_SCHEMA}"), to
    )


def _clock_micros(w: Writer, end: Value, start: Value) -> Expr:
    """Spark subtracts the clock readings, so a change of the clocks does not count."""
    return w.micros(casts.wall(w, end)) - w.micros(casts.wall(w, start))


def scale(w: Writer, operator: str, left: Value, right: Value) -> Value:
    """* or /, where an operand is an interval."""
    if operator == "*" and right.kind in LENGTHS:
        left, right = right, left
    if left.kind not in LENGTHS or right.kind in LENGTHS:
        raise Refusal(f"cannot translate {left.kind.value} {operator} {right.kind.value}")
    own = amount(w, left)
    to, factor = replace(left.type, in_days=False), casts.number(w, right)
    if operator == "*" and isinstance(own, Number) and isinstance(factor.literal, int):
        return length(w, own * factor.literal, to)
    size = Value(bigint(own), BIGINT)
    if operator == "*" and factor.kind is Kind.INTEGER:
        return length(w, size.sql * factor.sql, to)
    size = casts.cast(w, size, DOUBLE)
    product = numbers.divide(w, size, factor) if operator == "/" else numbers.arithmetic(w, "*", size, factor)
    return length(w, w.cast(w.round_double(product.sql, 0), BIGINT), to)


def shift(w: Writer, time: Value, step: Value, calendar_days: bool = True) -> Value:
    """Adds an interval. Its whole days step on the calendar, however they are spelled."""
    if time.kind is Kind.STRING and not time.type.as_stored:
        raise Refusal("cannot translate a STRING plus an interval", "write TIMESTAMP '...' or CAST it")
    time, size = casts.time(w, time), amount(w, step)
    if time.type.scale > 0:
        raise Refusal(f"{w.title} would cut this sum to microseconds", "CAST the time to TIMESTAMP_NTZ")
    keeps_date = step.kind is Kind.MONTHS or step.type.in_days
    if keeps_date is None and time.kind not in (Kind.NTZ, Kind.ZONED):
        raise Refusal("cannot tell whether this sum is a DATE", NEEDS_SCHEMA)
    if time.kind is Kind.DATE and not keeps_date:
        time = casts.cast(w, time, ZONED)
    zoneless = time.kind in (Kind.DATE, Kind.NTZ) or not w.has_types
    vague = time.kind in (Kind.UNKNOWN, Kind.TIME)
    sql = w.wall(time) if zoneless else time.sql
    if vague and w.has_types:
        unsafe = [Family.NANOS] if keeps_date else [Family.NANOS, Family.DATE]
        sql = w.unless_type(sql, unsafe, f"adding this interval to this type: {NEEDS_SCHEMA}")
    if step.kind is Kind.MONTHS:
        sql = _step(w, sql, size, "month", zoneless)
    elif zoneless or not calendar_days:
        sql = w.add_elapsed(sql, size)
    else:
        days, rest = size // DAY, size % DAY
        sql = sql if days == ZERO else _step(w, sql, days, "day", zoneless)
        sql = sql if rest == ZERO else w.add_elapsed(sql, rest)
    if vague and (keeps_date or w.has_types):
        return Value(
            w.keep_dates(time, sql) if keeps_date else sql, Type(Kind.TIME, sources=time.type.sources)
        )
    if time.kind is Kind.DATE:
        return Value(w.date(sql), DATE)
    return Value(sql, ZONED if time.kind is Kind.ZONED else NTZ)


def _step(w: Writer, time: Expr, count: Expr, unit: str, zoneless: bool) -> Expr:
    moved = w.add_calendar(time, count, unit)
    if zoneless:
        return moved
    # Landing in a repeated hour, Spark keeps the offset that it started with.
    before, after = w.cast(time, NTZ), w.add_calendar(w.cast(time, NTZ), count, unit)
    elapsed = count * DAY if unit == "day" else w.micros(after) - w.micros(before)
    # In two steps, since DuckDB 1.3 takes a sum with 24 hours and one with a day for the same expression.
    same_offset = w.add_elapsed(w.add_elapsed(time, elapsed - SECOND), Number(SECOND))
    return choose(w.cast(same_offset, NTZ).eq(after), same_offset, moved)


def _count(w: Writer, value: Value, factor: int) -> Expr:
    if isinstance(value.literal, int):
        return Number(value.literal * factor)
    return casts.cast(w, casts.number(w, value), BIGINT).sql * factor


@scalar("date_add dateadd date_sub add_months", named=True)
def _add_days(name: str, w: Writer, date: Value, count: Value) -> Value:
    midnight = w.wall(Value(casts.day(w, date), DATE))
    steps = _count(w, count, -1 if name == "date_sub" else 1)
    return Value(w.date(w.add_calendar(midnight, steps, "month" if name == "add_months" else "day")), DATE)


@scalar("last_day")
def _last_day(w: Writer, date: Value) -> Value:
    first = w.truncate_time("month", w.wall(Value(casts.day(w, date), DATE)))
    return Value(w.date(w.add_calendar(w.add_calendar(first, Number(1), "month"), Number(-1), "day")), DATE)


@scalar("datediff date_diff")
def _days_between(w: Writer, end: Value, start: Value) -> Value:
    return Value(w.days_between(casts.day(w, end), casts.day(w, start)), INT)


def _unit(unit: Value) -> str:
    name = unit.text_literal("the unit")
    if name not in {*ELAPSED_UNITS, *DAY_UNITS, *MONTH_UNITS}:
        raise Refusal(f"{name.upper()} is not a unit of time", "write one such as SECOND, HOUR, DAY or MONTH")
    return name


@scalar("timestampadd")
def _timestamp_add(w: Writer, unit: Value, count: Value, time: Value) -> Value:
    name, time = _unit(unit), casts.time(w, time)
    if time.kind is Kind.DATE:
        time = casts.cast(w, time, ZONED)
    elif time.kind in (Kind.UNKNOWN, Kind.TIME) and not w.has_types:
        time = Value(w.wall(time), NTZ)
    if name in MONTH_UNITS:
        if time.kind in (Kind.UNKNOWN, Kind.TIME):
            time = Value(
                w.unless_type(time.sql, [Family.DATE], f"timestampadd of a DATE: {NEEDS_SCHEMA}"), time.type
            )
        return shift(w, time, length(w, _count(w, count, MONTH_UNITS[name]), MONTHS))
    size = ELAPSED_UNITS.get(name) or DAY_UNITS[name] * DAY
    return shift(w, time, length(w, _count(w, count, size), INTERVAL), calendar_days=name in DAY_UNITS)


@scalar("timestampdiff")
def _timestamp_diff(w: Writer, unit: Value, start: Value, end: Value) -> Value:
    name = _unit(unit)
    start, end = (Value(casts.local_wall(w, value), NTZ) for value in (start, end))
    if name not in MONTH_UNITS:
        size = ELAPSED_UNITS.get(name) or DAY_UNITS[name] * DAY
        return Value(_clock_micros(w, end, start) // size, BIGINT)

    first = w.truncate_time("day", casts.wall(w, start))
    last = w.add_calendar(first, _clock_micros(w, end, start) // DAY, "day")
    # With every month 32 days long, whole months are a plain quotient.
    a, b = (
        w.part("year", day) * 384 + w.part("month", day) * 32 + w.part("day", day) for day in (first, last)
    )
    return Value(bigint((b - a) // (32 * MONTH_UNITS[name])), BIGINT)
