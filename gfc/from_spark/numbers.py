"""Arithmetic and the functions of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from gfc.from_spark import casts
from gfc.from_spark.comparisons import compare
from gfc.from_spark.forms import phrase
from gfc.from_spark.functions import scalar
from gfc.from_spark.kinds import EXACT, FLOATS, Kind
from gfc.from_spark.literals import integer
from gfc.from_spark.logic import case, integer_range
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.values import BIGINT, DOUBLE, FLOAT, Type, Value, decimal
from gfc.from_spark.writers import Family, Writer
from gfc.sql.nodes import Expr, Op, Raw, all_of, call, choose, op


def _exact_result(operator: str, a: Type, b: Type) -> Type:
    """Spark's type for an operation on integers and decimals."""
    if a.kind is b.kind is Kind.INTEGER:
        return DOUBLE if operator == "/" else Type(Kind.INTEGER, max(a.precision, b.precision))
    wholes, scale = (a.precision - a.scale, b.precision - b.scale), max(a.scale, b.scale)
    if operator == "*":
        return decimal(a.precision + b.precision + 1, a.scale + b.scale)
    if operator == "/":
        scale = max(6, a.scale + b.precision + 1)
        return decimal(wholes[0] + b.scale + scale, scale)
    return decimal((min(wholes) if operator == "%" else max(wholes) + 1) + scale, scale)


def _results(operator: str, left: Value, right: Value) -> list[Type]:
    """The result's type for the narrowest to the widest integer sources: all one, if the types are known."""

    def beside(value: Value, own: Type, other: Type) -> Type:
        # Beside a DECIMAL, an integer literal has only the digits that it needs.
        if other.kind is Kind.DECIMAL and value.kind is Kind.INTEGER and value.literal is not None:
            return decimal(len(str(value.literal).lstrip("-")), 0)
        return own

    return [
        _exact_result(operator, beside(left, a, b), beside(right, b, a))
        for a in integer_range(left.type)
        for b in integer_range(right.type)
    ]


def _vague(results: list[Type], *operands: Value) -> Type:
    return Type(
        Kind.NUMBER,
        sources=frozenset(source for value in operands for source in value.type.sources),
        if_integers=(results[0], results[-1]),
        in_floats=any(value.type.in_floats for value in operands),
    )


def all_integers(w: Writer, of: Type) -> Expr:
    return ~w.declared(of.sources, Family.INTEGER, negate=True)


def settle(w: Writer, sql: Expr, to: Type) -> Value:
    """Gives a result its type. Where doubles stand in for decimals, that removes their error."""
    if to.kind is Kind.DECIMAL:
        return Value(w.cast(sql, to), to, rough=sql if to.precision < 38 and not w.has_types else None)
    scale = integer_range(to)[0].scale if to.kind is Kind.NUMBER else 0
    if scale and (to.in_floats or not w.has_types):
        rounded = w.round_exact(sql, scale) if w.has_types else call("round", sql, scale)
        return Value(choose(all_integers(w, to), rounded, sql), to, rough=sql)
    return Value(sql, to)


def _divisor(w: Writer, left: Value, right: Value) -> Value:
    """Spark fails on a division by zero, where an engine may give NULL or infinity."""
    if right.literal or w.fails_on_zero:
        return right
    failing = right.sql.eq(0) & ~left.sql.is_null()
    return Value(w.guard(right.sql, failing, "division by zero"), right.type)


def arithmetic(w: Writer, operator: str, left: Value, right: Value) -> Value:
    """One of + - * and %."""
    left, right = casts.number(w, left), casts.number(w, right)
    kinds = {left.kind, right.kind}
    results = [] if kinds & FLOATS else _results(operator, left, right)
    if operator == "%":
        right = _divisor(w, left, right)
    a, b = (value.sql if operator == "%" else value.rough or value.sql for value in (left, right))
    if kinds == {Kind.FLOAT}:
        to = FLOAT
    elif not results:
        a, b, to = casts.double(w, left), casts.double(w, right), DOUBLE
    elif kinds <= EXACT:
        to = results[0]
        if (
            to.kind is Kind.INTEGER
            and max(left.type.precision, 5) < to.precision
            and right.literal is not None
        ):
            a = w.cast(a, to)  # DuckDB would narrow the literal
        elif to.kind is Kind.DECIMAL and to.precision > 18 and w.has_types:
            a = w.cast(a, decimal(38, left.type.scale))  # or DuckDB overflows at 18 digits
    else:
        to = _vague(results, left, right)
    if operator != "%":
        is_chain = isinstance(a, Op) and a.name == operator  # kept flat, so that a long sum has no depth
        sql: Expr = Op(operator, args=(*(a.args if is_chain else [a]), b))
        may_round = operator == "*" and kinds == {Kind.NUMBER}  # Spark rounds a product of over 38 digits
        return settle(w, not_decimal(w, sql, to) if may_round else sql, to)
    if to.kind in FLOATS:
        w.need("the remainder of a DOUBLE", "CAST the operands to DECIMAL")
    if results and results[0].scale and (not w.has_types or to.in_floats):
        if to.kind is Kind.NUMBER:
            raise Refusal("the remainder of a fraction needs to know its type", NEEDS_SCHEMA)
        unit = Raw(f"1e{to.scale}")
        return settle(w, call("mod", call("round", a * unit), call("round", b * unit)) / unit, to)
    return settle(w, w.remainder(a, b, to.kind), to)


def quotient(w: Writer, left: Value, right: Value, results: list[Type]) -> Value:
    """Divides. `results` are Spark's types for the quotient, as `_results` gives them."""
    a, b, to = integer_range(left.type)[0], integer_range(right.type)[0], results[0]
    sql = op("ratio", casts.double(w, left), casts.double(w, right))
    exact = w.divide_exactly(left.sql, a.scale, right.sql, b.scale, to.scale)
    if {left.kind, right.kind} <= EXACT:
        return Value(sql, to) if to.kind is Kind.DOUBLE else settle(w, exact, to)
    vague = replace(_vague(results, left, right), in_floats=True)
    if to.kind is Kind.DOUBLE:
        return Value(not_decimal(w, sql, vague), DOUBLE)
    if len({each.scale for each in results}) == 1:
        sql = choose(all_integers(w, vague), w.cast(exact, DOUBLE), sql)
    else:
        message = "Spark rounds this quotient by the width of its integers: give a schema, or CAST to DOUBLE"
        sql = w.require(sql, all_integers(w, vague), message)
    return Value(not_decimal(w, sql, vague), vague)


def not_decimal(w: Writer, sql: Expr, of: Type) -> Expr:
    message = f"arithmetic on a DECIMAL: {NEEDS_SCHEMA}"
    return w.require(sql, w.declared(of.sources, Family.DECIMAL), message)


def divide(w: Writer, left: Value, right: Value) -> Value:
    left, right = casts.number(w, left), casts.number(w, right)
    divisor = _divisor(w, left, right)
    if {left.kind, right.kind} & FLOATS:
        return Value(op("ratio", casts.double(w, left), casts.double(w, divisor)), DOUBLE)
    return quotient(w, left, divisor, _results("/", left, right))


@scalar("try_divide")
def _try_divide(w: Writer, left: Value, right: Value) -> Value:
    return case(w, [(compare(w, "<>", right, integer(0)), divide(w, left, right))], None)


@scalar("div")
def divide_whole(w: Writer, left: Value, right: Value) -> Value:
    left, right = casts.number(w, left), casts.number(w, right)
    if {left.kind, right.kind} & FLOATS or any(integer_range(v.type)[0].scale for v in (left, right)):
        raise Refusal("div is translated only for whole numbers", "write CAST(a / b AS BIGINT)")
    a, b = (casts.cast(w, value, BIGINT).sql for value in (left, _divisor(w, left, right)))
    sources = left.type.sources | right.type.sources
    return Value(not_decimal(w, a // b, Type(Kind.NUMBER, sources=sources)), BIGINT)


@scalar("mod")
def _mod(w: Writer, left: Value, right: Value) -> Value:
    return arithmetic(w, "%", left, right)


@scalar("pmod")
def _pmod(w: Writer, left: Value, right: Value) -> Value:
    rest = arithmetic(w, "%", left, right)
    again = arithmetic(w, "%", arithmetic(w, "+", rest, right), right)
    return Value(choose(rest.sql < 0, again.sql, rest.sql), rest.type)


@scalar("negative")
def negate(w: Writer, value: Value) -> Value:
    value = casts.number(w, value)
    return Value(phrase("-{:operand}", value.sql), value.type)


@scalar("abs")
def _abs(w: Writer, value: Value) -> Value:
    if value.kind is Kind.INTERVAL:
        return Value(w.interval(call("abs", w.interval_micros(value.sql))), value.type)
    value = casts.number(w, value)
    return Value(call("abs", value.sql), value.type)


def _rounded_type(of: Type, digits: int) -> Type:
    if of.kind is not Kind.DECIMAL:
        return of
    whole, scale = of.precision - of.scale + 1, max(0, min(of.scale, digits))
    return Type(Kind.DECIMAL, min(max(whole + scale, 1 - digits), 38), scale)


def retyped(of: Type, change: Callable[[Type], Type]) -> Type:
    """Applies Spark's rule for an exact type, also to what a vague number may turn out to be."""
    if of.if_integers:
        return replace(of, if_integers=(change(of.if_integers[0]), change(of.if_integers[1])))
    return change(of)


@scalar("round")
def _round(w: Writer, value: Value, places: Value | None = None) -> Value:
    digits = places.whole_literal("the number of digits") if places else 0
    if not -18 <= digits <= 18:
        raise Refusal("round is translated for -18 to 18 digits")
    value = casts.number(w, value)
    to = retyped(value.type, lambda each: _rounded_type(each, digits))
    if value.kind is Kind.NUMBER:
        return Value(w.round_unknown(value.sql, digits), to)
    if value.kind in FLOATS:
        sql = w.round_double(casts.double(w, value), digits)
        return Value(w.cast(sql, FLOAT) if value.kind is Kind.FLOAT else sql, to)
    if digits >= value.type.scale:
        return Value(w.cast(value.sql, to), to)
    return Value(w.cast(w.round_exact(value.rough or value.sql, digits, value.type.scale), to), to)


@scalar("floor ceil ceiling", named=True)
def _floor(name: str, w: Writer, value: Value) -> Value:
    value = casts.number(w, value)
    to = retyped(value.type, lambda each: _rounded_type(each, 0) if each.kind is Kind.DECIMAL else BIGINT)
    if value.kind is Kind.INTEGER:
        return casts.cast(w, value, BIGINT)
    sql = w.to_whole(name, value.sql)
    if to.kind is Kind.NUMBER:
        # From a double it is a BIGINT, and from integers and decimal literals a DECIMAL.
        return Value(w.cast(sql, BIGINT), BIGINT if integer_range(to)[0].kind is Kind.INTEGER else to)
    return Value(w.cast(sql, to), to)


@scalar("exp sin cos tan atan sinh cosh tanh degrees radians sign signum", named=True)
def _total_function(name: str, w: Writer, value: Value) -> Value:
    sql = call(name.removesuffix("um"), casts.double(w, value))
    return Value(w.cast(sql, DOUBLE) if name.startswith("sign") else sql, DOUBLE)


def _never_nan(w: Writer, name: str, *operands: Value) -> Value:
    sqls = [casts.double(w, value) for value in operands]
    sql = call(name, *sqls)
    if not w.has_types:
        failing = sql.is_null() & all_of(~each.is_null() for each in sqls)
        sql = w.guard(sql, failing, f"{name}() gives NaN here, which SQLite does not have")
    return Value(sql, DOUBLE)


@scalar("sqrt asin acos", named=True)
def _partial_function(name: str, w: Writer, value: Value) -> Value:
    return _never_nan(w, name, value)


@scalar("pow power atan2", named=True)
def _power(name: str, w: Writer, left: Value, right: Value) -> Value:
    return _never_nan(w, name, left, right)


@scalar("ln log10 log2", named=True)
def _logarithm(name: str, w: Writer, value: Value) -> Value:
    sql = casts.double(w, value)
    result = call("ln", sql) / w.double(math.log(2)) if name == "log2" else call(name, sql)
    if name == "log10" and not w.has_types:  # SQLite's log10 of 1000 is just under 3
        nearest = call("round", result)
        result = choose(call("pow", 10, nearest).eq(sql), nearest, result)
    return Value(choose(sql > 0, result), DOUBLE)


@scalar("log")
def _log(w: Writer, first: Value, second: Value | None = None) -> Value:
    natural = _logarithm("ln", w, first)
    return divide(w, _logarithm("ln", w, second), natural) if second else natural


@scalar("pi e", named=True)
def _constant(name: str, w: Writer) -> Value:
    return Value(w.double(math.pi if name == "pi" else math.e), DOUBLE)
