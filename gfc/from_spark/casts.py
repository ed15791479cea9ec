"""Spark's casts, written and implied."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from gfc.from_spark import literals
from gfc.from_spark.functions import scalar
from gfc.from_spark.values import (
    BIGINT,
    BOOLEAN,
    DATE,
    DAY,
    DOUBLE,
    EXACT,
    FLOAT,
    INT,
    NEEDS_SCHEMA,
    NTZ,
    NUMBERS,
    SECOND,
    SMALLINT,
    STRING,
    TIMES,
    TINYINT,
    ZONED,
    Kind,
    Refusal,
    Type,
    Value,
    mismatch,
)
from gfc.from_spark.writers import Family, Writer

NAMED_TYPES = {
    "boolean": BOOLEAN,
    "tinyint": TINYINT,
    "smallint": SMALLINT,
    "int": INT,
    "bigint": BIGINT,
    "float": FLOAT,
    "double": DOUBLE,
    "string": STRING,
    "date": DATE,
    "timestamp": ZONED,
}
_TIME_FAMILIES = (Family.DATE, Family.NTZ, Family.NANOS, Family.ZONED)
_FLOAT_FAMILIES = (Family.REAL, Family.DOUBLE)
TRUTH_WORDS = ("t", "true", "y", "yes", "1", "f", "false", "n", "no", "0")
_BITS = {3: 7, 5: 15, 10: 31, 20: 63}


@scalar(" ".join(NAMED_TYPES), named=True)
def _cast_function(name: str, w: Writer, value: Value) -> Value:
    return cast(w, value, NAMED_TYPES[name])


def cast(w: Writer, value: Value, to: Type) -> Value:
    if to.kind is Kind.FLOAT:
        w.need("FLOAT", "write DOUBLE")
    if value.kind is Kind.NULL:
        return Value(w.cast("NULL", to), to)
    if replace(value.type, whole_seconds=False, altered=False) == to:
        return value
    if isinstance(value.literal, str) and to.kind in TIMES:
        return literals.time(w, value.literal, to)
    if to.kind in TIMES:
        return Value(_to_time(w, value, to), to)
    converters = {Kind.STRING: _to_string, Kind.BOOLEAN: _to_boolean}
    sql = converters[to.kind](w, value) if to.kind in converters else _to_number(w, value, to)
    return Value(sql, to)


def try_cast(w: Writer, value: Value, to: Type) -> Value:
    if to.kind is Kind.STRING or (to.kind is Kind.DOUBLE and value.kind in NUMBERS):
        return cast(w, value, to)
    if value.kind is not Kind.STRING or to.kind not in (Kind.INTEGER, Kind.DOUBLE):
        raise Refusal(
            "try_cast is translated only from STRING to an integer or DOUBLE",
            "test the value with CASE, then CAST it" if value.kind is not Kind.UNKNOWN else NEEDS_SCHEMA,
        )
    sql = w.cast(value.sql, to)
    if to.kind is Kind.INTEGER:
        limit = 2 ** _BITS[to.precision]
        sql = f"CASE WHEN {w.cast(value.sql, DOUBLE)} BETWEEN -{limit} AND {limit - 1} THEN {sql} END"
    return Value(f"CASE WHEN {w.is_number(value.sql, to.kind is Kind.INTEGER)} THEN {sql} END", to)


def _refuse(value: Value, to: Type) -> Refusal:
    hint = NEEDS_SCHEMA if value.kind in (Kind.NUMBER, Kind.TIME) else None
    return Refusal(f"a cast of {value.kind.value} to {to.kind.value} cannot be translated from Spark", hint)


# Operands


def number(w: Writer, value: Value) -> Value:
    """An operand of arithmetic."""
    if value.kind is Kind.NULL:
        return cast(w, value, INT)
    if value.kind is Kind.UNKNOWN:
        if not value.type.sources:
            raise Refusal("cannot tell which type of number this is", "CAST it, as in CAST(:limit AS DOUBLE)")
        to = Type(Kind.NUMBER, sources=value.type.sources, if_integers=(TINYINT, BIGINT))
        is_sum = value.type.if_integers is not None  # its operands have been through here
        return Value(value.sql if is_sum else w.unknown_number(value), to)
    if value.kind not in NUMBERS:
        raise mismatch(value, "a number")
    return value


def double(w: Writer, value: Value) -> str:
    if value.kind is Kind.UNKNOWN and w.has_types:
        return w.cast(value.sql, DOUBLE)
    return cast(w, value if value.kind is Kind.STRING else number(w, value), DOUBLE).sql


def whole(w: Writer, value: Value) -> str:
    """A count or a position."""
    return (
        value.sql
        if value.kind is Kind.INTEGER and value.type.precision == 10
        else cast(w, number(w, value), INT).sql
    )


def string(w: Writer, value: Value) -> str:
    """An operand of a string function. A typed engine itself refuses a column that is not text."""
    return value.sql if value.kind is Kind.UNKNOWN and w.has_types else cast(w, value, STRING).sql


def condition(w: Writer, value: Value) -> Value:
    if value.kind not in (Kind.BOOLEAN, Kind.UNKNOWN, Kind.NULL):
        raise mismatch(value, "a condition")
    return cast(w, value, BOOLEAN) if value.kind is Kind.NULL else value


def time(w: Writer, value: Value, text_as: Type = ZONED) -> Value:
    """An operand of a date or time function."""
    if value.kind in (Kind.STRING, Kind.NULL):
        if value.type.as_stored:  # SQLite's TEXT, which is how it keeps times
            return Value(value.sql, replace(value.type, kind=Kind.UNKNOWN))
        return cast(w, value, text_as)
    if value.kind not in TIMES and value.kind is not Kind.UNKNOWN:
        raise mismatch(value, "a time")
    return value


def wall(w: Writer, value: Value) -> str:
    return w.wall(time(w, value))


def local_wall(w: Writer, value: Value) -> str:
    """The clock reading after Spark's cast to TIMESTAMP, which moves a skipped time forward."""
    value = time(w, value)
    return w.wall(value) if value.kind is Kind.ZONED else w.cast(w.cast(w.wall(value), ZONED), NTZ)


def day(w: Writer, value: Value) -> str:
    return cast(w, time(w, value, DATE), DATE).sql


def instant(w: Writer, value: Value) -> str:
    value = time(w, value)
    if value.kind is Kind.ZONED or not w.has_types:
        return w.wall(value) if not w.has_types else value.sql
    local = w.instant(w.wall(value))
    if value.kind in (Kind.DATE, Kind.NTZ):
        return local
    return f"CASE WHEN {w.has_type(value.sql, Family.ZONED)} THEN {w.cast(value.sql, ZONED)} ELSE {local} END"


def floor_divide(w: Writer, micros: str, unit: int) -> str:
    # A multiple of every unit, which makes any time since year 1 positive.
    shift = 719_528 * DAY
    return f"({w.quotient(f'({micros} + {shift})', str(unit))} - {shift // unit})"


# By the type cast to


def _to_time(w: Writer, value: Value, to: Type) -> str:
    if value.kind is Kind.STRING:
        return w.read_time(value.sql, to)
    if value.kind in NUMBERS and to.kind is Kind.ZONED:
        return w.from_micros(w.cast(w.to_whole("trunc", f"({_to_wide(w, value)} * {SECOND})"), BIGINT))
    if value.kind is Kind.UNKNOWN:
        return _unknown_to_time(w, value, to)
    if value.kind not in TIMES:
        raise _refuse(value, to)
    if to.kind is Kind.ZONED:
        return instant(w, value)
    if to.kind is Kind.DATE:
        return w.groupable(value) if value.kind is Kind.DATE else w.date(w.wall(value))
    return w.wall(value)


def _to_wide(w: Writer, value: Value) -> str:
    return w.cast(value.sql, BIGINT) if value.kind is Kind.INTEGER else value.sql


def _unknown_to_time(w: Writer, value: Value, to: Type) -> str:
    if not w.has_types:
        return w.date(w.wall(value)) if to.kind is Kind.DATE else w.wall(value)
    sql = value.sql
    branches = [(w.has_type(sql, Family.TEXT), w.read_time(w.cast(sql, STRING), to))]
    if to.kind is not Kind.ZONED:
        return _choose(branches, w.cast(sql, to))
    branches.append(
        (w.has_type(sql, Family.INTEGER), w.from_micros(f"({w.unknown_as(sql, BIGINT)} * {SECOND})"))
    )
    return _choose(branches, _unknown_instant(w, sql))


def _unknown_instant(w: Writer, sql: str) -> str:
    return _choose(
        [(w.has_type(sql, Family.ZONED), w.unknown_as(sql, ZONED))], w.instant(w.unknown_as(sql, NTZ))
    )


def _to_number(w: Writer, value: Value, to: Type) -> str:
    kind, sql = value.kind, value.sql
    if to.kind is Kind.DOUBLE and kind in EXACT and isinstance(value.literal, int | Decimal):
        return literals.number(w, f"{value.literal}D").sql
    if kind is Kind.BOOLEAN:
        return w.cast(w.cast(sql, INT), to)
    if kind is Kind.STRING and not (value.type.as_stored and to.kind is not Kind.DECIMAL):
        return _parse_number(w, sql, to)
    if kind in (Kind.UNKNOWN, Kind.STRING):
        return _unknown_to_number(w, value, to)
    if kind in (Kind.ZONED, Kind.NTZ, Kind.TIME):
        return _count_seconds(w, instant(w, value), to)
    if kind is Kind.INTERVAL and to.kind is Kind.INTEGER and value.type.in_days is not None:
        if value.literal is not None:  # it would count the literal's last unit
            raise _refuse(value, to)
        return w.cast(w.quotient(w.interval_micros(sql), str(DAY if value.type.in_days else SECOND)), to)
    if kind not in NUMBERS:
        raise _refuse(value, to)
    if to.kind is Kind.INTEGER and kind is not Kind.INTEGER:
        sql = w.to_whole("trunc", sql)
    elif to.kind is Kind.DECIMAL and kind is Kind.NUMBER:
        sql = w.round_unknown(sql, to.scale)
    elif to.kind is Kind.DECIMAL and (kind not in EXACT or value.type.scale > to.scale):
        sql = (
            w.round_exact(sql, to.scale, value.type.scale)
            if kind in EXACT
            else w.round_double(w.cast(sql, DOUBLE), to.scale)
        )
    return w.cast(sql, to)


def _parse_number(w: Writer, text: str, to: Type) -> str:
    sql = text
    if to.kind is Kind.DECIMAL and not w.has_types:
        sql = w.round_double(w.cast(text, DOUBLE), to.scale)
    failing = f"NOT {w.is_number(text, to.kind is Kind.INTEGER)}"
    return w.guard(w.cast(sql, to), failing, f"a string cannot be cast to {to.kind.value}")


def _count_seconds(w: Writer, moment: str, to: Type) -> str:
    if to.kind is Kind.INTEGER:
        return w.cast(floor_divide(w, w.micros(moment), SECOND), to)
    return _to_number(w, Value(f"({w.cast(w.micros(moment), DOUBLE)} / {SECOND})", DOUBLE), to)


def _unknown_to_number(w: Writer, value: Value, to: Type) -> str:
    sql, text = value.sql, w.cast(value.sql, STRING)
    branches = []
    if w.has_types:
        # Spark has no such cast for a DATE, and reading one as a number fails below.
        branches += [
            (w.has_type(sql, *_TIME_FAMILIES[1:]), _count_seconds(w, _unknown_instant(w, sql), to)),
            (w.has_type(sql, Family.BOOLEAN), _to_number(w, Value(f"({text} = 'true')", BOOLEAN), to)),
        ]
        if to.kind is Kind.INTEGER:
            plain = w.cast(w.unknown_whole(sql), to)
        elif to.kind is Kind.DECIMAL:
            plain = w.cast(text, to)
        else:  # a real's text is not its value
            branches.append((w.has_type(sql, Family.REAL), w.cast(w.unknown_as(sql, FLOAT), to)))
            plain = w.unknown_as(sql, to)
    else:
        branches.append((w.has_type(sql, Family.NTZ), _count_seconds(w, wall(w, value), to)))
        plain = _to_number(w, Value(sql, Type(Kind.NUMBER)), to)
    branches.append((w.has_type(sql, Family.TEXT), _parse_number(w, text, to)))
    return _choose(branches, plain)


def _choose(branches: list[tuple[str, str]], otherwise: str) -> str:
    return f"CASE {' '.join(f'WHEN {test} THEN {sql}' for test, sql in branches)} ELSE {otherwise} END"


def _to_boolean(w: Writer, value: Value) -> str:
    if value.kind in NUMBERS:
        return f"({value.sql} <> 0)"
    if value.kind not in (Kind.STRING, Kind.UNKNOWN):
        raise _refuse(value, BOOLEAN)
    word = f"lower(trim({w.cast(value.sql, STRING)}))"
    true, false = (", ".join(map(w.string, words)) for words in (TRUTH_WORDS[:5], TRUTH_WORDS[5:]))
    failing = f"{word} NOT IN ({true}, {false})"
    sql = w.guard(f"({word} IN ({true}))", failing, "a string cannot be cast to BOOLEAN")
    if value.kind is Kind.STRING:
        return sql
    is_number = w.has_type(value.sql, Family.INTEGER, Family.DECIMAL, *_FLOAT_FAMILIES)
    return _choose([(is_number, f"({w.unknown_as(value.sql, DOUBLE)} <> 0)")], sql)


def _to_string(w: Writer, value: Value) -> str:
    kind, sql = value.kind, value.sql
    if kind is Kind.STRING:
        return sql
    if kind is Kind.BOOLEAN:
        return f"CASE WHEN {sql} THEN 'true' WHEN NOT {sql} THEN 'false' END"
    if kind is Kind.INTEGER:
        return w.cast(sql, STRING)
    if kind is Kind.DECIMAL:
        return w.decimal_text(sql, value.type)
    if kind is Kind.DOUBLE:
        return _double_text(w, sql)
    if kind is Kind.DATE:
        return w.cast(w.groupable(value), STRING)
    if kind in (Kind.NTZ, Kind.ZONED):
        return w.time_text(sql if value.type.scale == 9 and w.has_types else w.wall(value))
    integers = value.type.if_integers
    if kind not in (Kind.UNKNOWN, Kind.NUMBER, Kind.TIME) or (integers and integers[0].kind is Kind.DECIMAL):
        raise _refuse(value, STRING)
    text = w.cast(w.groupable(value), STRING)
    is_double = w.has_type(sql, Family.DOUBLE)
    if kind is Kind.NUMBER and not w.has_types:  # coalesce(x, 0) may give an integer
        is_double += f" OR {w.declared(value.type.sources, Family.DOUBLE)}"
    branches = [(is_double, _double_text(w, w.unknown_as(sql, DOUBLE)))]
    message = f"printing this type of value: {NEEDS_SCHEMA}"
    if w.has_types:
        zoned = w.time_text(w.wall(Value(w.unknown_as(sql, ZONED), ZONED)))
        branches.append((w.has_type(sql, Family.ZONED), zoned))
        alike = w.has_type(sql, Family.TEXT, Family.INTEGER, Family.DECIMAL, Family.BOOLEAN, *_TIME_FAMILIES)
        text = w.guard(text, f"NOT {alike}", message)
    elif value.type.sources:
        w.require("", w.declared(value.type.sources, Family.BOOLEAN, Family.DECIMAL), message)
    return _choose(branches, text)


def _double_text(w: Writer, sql: str) -> str:
    scientific = f"{sql} <> 0 AND (abs({sql}) < 0.001 OR abs({sql}) >= 1e7)"
    message = "Spark prints this DOUBLE with an exponent: CAST it to DECIMAL first"
    return w.guard(w.double_text(sql), scientific, message)
