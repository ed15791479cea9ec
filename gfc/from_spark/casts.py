"""Spark's casts, written and implied."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from gfc.from_spark import literals
from gfc.from_spark.forms import brackets, phrase
from gfc.from_spark.functions import scalar
from gfc.from_spark.kinds import EXACT, NUMBERS, TIMES, Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.values import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    NTZ,
    SMALLINT,
    STRING,
    TINYINT,
    ZONED,
    Type,
    Value,
    mismatch,
)
from gfc.from_spark.writers import Family, Writer
from gfc.plan.clock import DAY, SECOND
from gfc.sql import nodes
from gfc.sql.nodes import NULL, Expr, Raw, bigint, call, choose, floor_div, op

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
TRUTH_WORDS = ("t", "true", "y", "yes", "1", "f", "false", "n", "no", "0")
_BITS = {3: 7, 5: 15, 10: 31, 20: 63}


@scalar(" ".join(NAMED_TYPES), named=True)
def _cast_function(name: str, w: Writer, value: Value) -> Value:
    return cast(w, value, NAMED_TYPES[name])


def cast(w: Writer, value: Value, to: Type) -> Value:
    if to.kind is Kind.FLOAT:
        w.need("FLOAT", "write DOUBLE")
    if value.kind is Kind.NULL:
        return Value(w.cast(NULL, to), to)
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
        sql = choose(
            phrase("{:operand} BETWEEN {} AND {}", w.cast(value.sql, DOUBLE), -limit, limit - 1), sql
        )
    return Value(choose(w.is_number(value.sql, to.kind is Kind.INTEGER), sql), to)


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


def double(w: Writer, value: Value) -> Expr:
    if value.kind is Kind.UNKNOWN and w.has_types:
        return w.cast(value.sql, DOUBLE)
    return cast(w, value if value.kind is Kind.STRING else number(w, value), DOUBLE).sql


def whole(w: Writer, value: Value) -> Expr:
    """A count or a position."""
    return (
        value.sql
        if value.kind is Kind.INTEGER and value.type.precision == 10
        else cast(w, number(w, value), INT).sql
    )


def string(w: Writer, value: Value) -> Expr:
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


def wall(w: Writer, value: Value) -> Expr:
    return w.wall(time(w, value))


def local_wall(w: Writer, value: Value) -> Expr:
    """The clock reading after Spark's cast to TIMESTAMP, which moves a skipped time forward."""
    value = time(w, value)
    return w.wall(value) if value.kind is Kind.ZONED else w.cast(w.cast(w.wall(value), ZONED), NTZ)


def day(w: Writer, value: Value) -> Expr:
    return cast(w, time(w, value, DATE), DATE).sql


def instant(w: Writer, value: Value) -> Expr:
    value = time(w, value)
    if value.kind is Kind.ZONED and w.has_types:
        return value.sql
    local = w.instant(w.wall(value))
    if value.kind in (Kind.DATE, Kind.NTZ) or not w.has_types:
        return local
    return choose(w.has_type(value.sql, Family.ZONED), w.cast(value.sql, ZONED), local)


# By the type cast to


def _to_time(w: Writer, value: Value, to: Type) -> Expr:
    if value.kind is Kind.STRING:
        return w.read_time(value.sql, to)
    if value.kind in NUMBERS and to.kind is Kind.ZONED:
        seconds = bigint(value.sql) if value.kind is Kind.INTEGER else value.sql
        return w.from_micros(bigint(w.to_whole("trunc", seconds * SECOND)))
    if value.kind is Kind.UNKNOWN and w.has_types:
        return _unknown_to_time(w, value, to)
    if value.kind not in TIMES | {Kind.UNKNOWN}:
        raise _refuse(value, to)
    if to.kind is Kind.ZONED:
        return instant(w, value)
    if to.kind is Kind.DATE:
        return w.groupable(value) if value.kind is Kind.DATE else w.date(w.wall(value))
    return w.wall(value)


def _unknown_to_time(w: Writer, value: Value, to: Type) -> Expr:
    sql = value.sql
    branches = [(w.has_type(sql, Family.TEXT), w.read_time(w.cast(sql, STRING), to))]
    if to.kind is not Kind.ZONED:
        return nodes.case(*branches, otherwise=w.cast(sql, to))
    branches.append((w.has_type(sql, Family.INTEGER), w.from_micros(w.unknown_as(sql, BIGINT) * SECOND)))
    return nodes.case(*branches, otherwise=_unknown_instant(w, sql))


def _unknown_instant(w: Writer, sql: Expr) -> Expr:
    return choose(w.has_type(sql, Family.ZONED), w.unknown_as(sql, ZONED), w.instant(w.unknown_as(sql, NTZ)))


def _to_number(w: Writer, value: Value, to: Type) -> Expr:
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
        return w.cast(w.interval_micros(sql) // (DAY if value.type.in_days else SECOND), to)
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


def _parse_number(w: Writer, text: Expr, to: Type) -> Expr:
    sql = text
    if to.kind is Kind.DECIMAL and not w.has_types:
        sql = w.round_double(w.cast(text, DOUBLE), to.scale)
    failing = ~w.is_number(text, to.kind is Kind.INTEGER)
    return w.guard(w.cast(sql, to), failing, f"a string cannot be cast to {to.kind.value}")


def _count_seconds(w: Writer, moment: Expr, to: Type) -> Expr:
    if to.kind is Kind.INTEGER:
        return w.cast(floor_div(w.micros(moment), SECOND), to)
    return _to_number(w, Value(w.cast(w.micros(moment), DOUBLE) / SECOND, DOUBLE), to)


def _unknown_to_number(w: Writer, value: Value, to: Type) -> Expr:
    sql, text = value.sql, w.cast(value.sql, STRING)
    branches = []
    if w.has_types:
        # Spark has no such cast for a DATE, and reading one as a number fails below.
        branches += [
            (w.has_type(sql, *_TIME_FAMILIES[1:]), _count_seconds(w, _unknown_instant(w, sql), to)),
            (w.has_type(sql, Family.BOOLEAN), _to_number(w, Value(text.eq("true"), BOOLEAN), to)),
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
    return nodes.case(*branches, otherwise=plain)


def _to_boolean(w: Writer, value: Value) -> Expr:
    if value.kind in NUMBERS:
        return value.sql.ne(0)
    if value.kind not in (Kind.STRING, Kind.UNKNOWN):
        raise _refuse(value, BOOLEAN)
    word = call("lower", call("trim", w.cast(value.sql, STRING)))
    failing = op("NOT IN", word, brackets(*TRUTH_WORDS))
    sql = w.guard(op("IN", word, brackets(*TRUTH_WORDS[:5])), failing, "a string cannot be cast to BOOLEAN")
    if value.kind is Kind.STRING:
        return sql
    is_number = w.has_type(value.sql, Family.INTEGER, Family.DECIMAL, Family.REAL, Family.DOUBLE)
    return choose(is_number, w.unknown_as(value.sql, DOUBLE).ne(0), sql)


def _to_string(w: Writer, value: Value) -> Expr:
    kind, sql = value.kind, value.sql
    if kind is Kind.STRING:
        return sql
    if kind is Kind.BOOLEAN:
        return nodes.case((sql, "true"), (~sql, "false"))
    if kind is Kind.INTEGER:
        return w.cast(sql, STRING)
    if kind is Kind.DECIMAL:
        return w.decimal_text(sql, value.type)
    if kind is Kind.DOUBLE:
        return _double_text(w, sql)
    if kind is Kind.DATE:
        return w.cast(w.groupable(value), STRING)
    if kind in (Kind.NTZ, Kind.ZONED):
        return w.cast(sql if value.type.scale > 0 else w.wall(value), STRING)
    integers = value.type.if_integers
    if kind not in (Kind.UNKNOWN, Kind.NUMBER, Kind.TIME) or (integers and integers[0].kind is Kind.DECIMAL):
        raise _refuse(value, STRING)
    text = w.cast(w.groupable(value), STRING)
    is_double = w.has_type(sql, Family.DOUBLE)
    if kind is Kind.NUMBER and not w.has_types:  # coalesce(x, 0) may give an integer
        is_double |= w.declared(value.type.sources, Family.DOUBLE)
    branches = [(is_double, _double_text(w, w.unknown_as(sql, DOUBLE)))]
    message = f"printing this type of value: {NEEDS_SCHEMA}"
    if w.has_types:
        zoned = w.cast(w.cast(w.unknown_as(sql, ZONED), NTZ), STRING)
        branches.append((w.has_type(sql, Family.ZONED), zoned))
        alike = w.has_type(sql, Family.TEXT, Family.INTEGER, Family.DECIMAL, Family.BOOLEAN, *_TIME_FAMILIES)
        text = w.guard(text, ~alike, message)
    else:
        w.require(text, w.declared(value.type.sources, Family.BOOLEAN, Family.DECIMAL), message)
    return nodes.case(*branches, otherwise=text)


def _double_text(w: Writer, sql: Expr) -> Expr:
    scientific = sql.ne(0) & ((call("abs", sql) < Raw("0.001")) | (call("abs", sql) >= 10**7))
    message = "Spark prints this DOUBLE with an exponent: CAST it to DECIMAL first"
    return w.guard(w.double_text(sql), scientific, message)
