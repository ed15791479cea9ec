"""Aggregates and window functions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal

from gfc.from_spark import casts, logic, numbers, times
from gfc.from_spark.forms import Aggregated, brackets
from gfc.from_spark.functions import aggregate, window_function
from gfc.from_spark.kinds import FLOATS, VAGUE, Kind
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import BIGINT, BOOLEAN, DOUBLE, INT, Type, Value, decimal
from gfc.from_spark.writers import Writer
from gfc.sql import nodes
from gfc.sql.nodes import Expr, Operand, Raw, choose, form, listed

_FIRST_HINT = "write min_by(value, time) or max_by(value, time)"
_NULLS_HINT = "to carry values into added rows, write FILL (column FFILL) in a GAP FILL clause"


@dataclass(frozen=True)
class Call:
    """What was written around a function's arguments."""

    w: Writer
    distinct: bool = False
    ignore_nulls: bool = False
    filter: Expr | None = None
    window: Expr | None = None

    def finish(self, sql: Expr) -> Expr:
        if self.filter:
            sql = form("{} FILTER (WHERE {})", sql, self.filter)
        return Aggregated(args=(form("{} OVER {}", sql, brackets(self.window)) if self.window else sql,))

    def of(self, function: str, *operands: Operand) -> Expr:
        if self.ignore_nulls:
            self.w.need("IGNORE NULLS", _NULLS_HINT)
        inside = "DISTINCT " * self.distinct + "{}" + " IGNORE NULLS" * self.ignore_nulls
        return self.finish(nodes.call(function, form(inside, listed(operands))))

    def only_all(self, name: str) -> None:
        if self.distinct:
            raise Refusal(f"{name}(DISTINCT ...) cannot be translated from Spark")


@aggregate("count")
def _count(call: Call, value: Value) -> Value:
    return Value(call.of("count", call.w.groupable(value) if call.distinct else value.sql), BIGINT)


@aggregate("count_if")
def _count_if(call: Call, test: Value) -> Value:
    call.only_all("count_if")
    return Value(call.of("count", choose(casts.condition(call.w, test).sql, 1)), BIGINT)


def _total_type(of: Type) -> Type:
    return decimal(min(of.precision + 10, 38), of.scale) if of.kind is Kind.DECIMAL else BIGINT


@aggregate("sum")
def _sum(call: Call, value: Value) -> Value:
    w = call.w
    if value.kind is Kind.INTERVAL:
        return times.length(w, w.cast(call.of("sum", w.interval_micros(value.sql)), BIGINT), value.type)
    value = casts.number(w, value)
    if value.kind in FLOATS:
        return Value(call.of("sum", casts.double(w, value)), DOUBLE)
    sql, to = call.of("sum", value.sql), numbers.retyped(value.type, _total_type)
    return Value(w.cast(sql, to), to) if to.kind is Kind.INTEGER else numbers.settle(w, sql, to)


@aggregate("avg mean")
def _avg(call: Call, value: Value) -> Value:
    w = call.w
    if value.kind is Kind.INTERVAL:
        mean = call.of("avg", w.cast(w.interval_micros(value.sql), DOUBLE))
        return times.length(w, w.cast(w.round_double(mean, 0), BIGINT), replace(value.type, in_days=False))
    ends = logic.integer_range(value.type)
    if value.kind in FLOATS or ends[0].kind is not Kind.DECIMAL:
        return Value(numbers.not_decimal(w, call.of("avg", casts.double(w, value)), value.type), DOUBLE)
    count = Value(nodes.call("nullif", call.of("count", value.sql), 0), BIGINT)
    results = [decimal(min(end.precision + 4, 38), min(end.scale + 4, 38)) for end in ends]
    return numbers.quotient(w, _sum(call, value), count, results)


@aggregate("min max", named=True)
def _extreme(name: str, call: Call, value: Value) -> Value:
    if value.kind is Kind.BOOLEAN:
        return _all_or_any("bool_and" if name == "min" else "bool_or", call, value)
    if value.kind is Kind.OTHER:
        raise Refusal(f"{name}() of this type cannot be translated from Spark")
    return Value(call.of(name, call.w.sortable(value)), value.type.respelled)


@aggregate("bool_and every bool_or some any", named=True)
def _all_or_any(name: str, call: Call, test: Value) -> Value:
    bit = call.w.cast(casts.condition(call.w, test).sql, INT)
    return Value(call.of("min" if name in ("bool_and", "every") else "max", bit).eq(1), BOOLEAN)


@aggregate("stddev std stddev_samp stddev_pop variance var_samp var_pop", named=True)
def _spread(name: str, call: Call, value: Value) -> Value:
    call.only_all(name)
    if call.window is not None:
        call.w.need("a variance or standard deviation over a window")
    sql = call.w.variance(casts.double(call.w, value), name.endswith("_pop"), call.finish)
    return Value(nodes.call("sqrt", sql) if name.startswith("std") else sql, DOUBLE)


@aggregate("median")
def _median(call: Call, value: Value) -> Value:
    return _percentile(call, value, Value(Raw("0.5"), DOUBLE, 0.5))


@aggregate("percentile")
def _percentile(call: Call, value: Value, fraction: Value) -> Value:
    call.only_all("percentile")
    call.w.need("a percentile")
    if call.window is not None:
        call.w.need("a percentile over a window", "join to a query with GROUP BY")
    if not isinstance(fraction.literal, int | float | Decimal) or not 0 <= fraction.literal <= 1:
        raise Refusal("the fraction must be a literal from 0 to 1 to be translated")
    return Value(call.finish(call.w.percentile(casts.double(call.w, value), fraction.sql)), DOUBLE)


@aggregate("min_by max_by", named=True)
def _extreme_by(name: str, call: Call, value: Value, key: Value) -> Value:
    call.only_all(name)
    call.w.need("min_by or max_by", "number the rows with row_number() in a subquery, and keep the first")
    if call.window is not None:
        raise Refusal(f"{name}() over a window cannot be translated from Spark", "write first_value")
    return Value(call.w.value_at_extreme(name, value.sql, call.w.sortable(key), call.finish), value.type)


@window_function("row_number rank dense_rank percent_rank cume_dist", named=True)
def _rank(name: str, call: Call) -> Value:
    if name in ("percent_rank", "cume_dist"):
        return Value(call.of(name), DOUBLE)
    return Value(call.w.cast(call.of(name), INT), INT)


@window_function("ntile")
def _ntile(call: Call, count: Value) -> Value:
    return Value(call.w.cast(call.of("ntile", count.whole_literal("the number of groups")), INT), INT)


@window_function("lag lead", named=True)
def _neighbour(
    name: str, call: Call, value: Value, distance: Value | None = None, default: Value | None = None
) -> Value:
    steps = distance.whole_literal("the offset") if distance else 1
    if steps < 0:
        name, steps = "lead" if name == "lag" else "lag", -steps
    if default is None or default.kind is Kind.NULL:
        return Value(call.of(name, value.sql, *([steps] if distance else [])), value.type)
    # Spark casts the default to the value's type.
    if value.kind in VAGUE:
        if default.kind not in (Kind.INTEGER, Kind.STRING, Kind.BOOLEAN) and default.type != value.type:
            raise Refusal(
                f"the default of {name}() needs the value's type", "give a schema, or write coalesce"
            )
        return Value(call.of(name, value.sql, steps, default.sql), value.type)
    to = Type(value.kind, value.type.precision, value.type.scale)
    own = call.w.groupable(value) if to.kind is not Kind.STRING else value.sql
    fallback = default.sql if default.kind is Kind.INTERVAL else casts.cast(call.w, default, to).sql
    return Value(call.of(name, own, steps, fallback), value.type if own == value.sql else to)


@window_function("first first_value last last_value", named=True)
def _end_of_frame(name: str, call: Call, value: Value, skip: Value | None = None) -> Value:
    if skip and skip.sql not in (Raw("true"), Raw("false")):
        raise Refusal(f"the second argument of {name}() must be true or false")
    if skip and skip.sql == Raw("true"):
        call = replace(call, ignore_nulls=True)
    return Value(call.of(name.removesuffix("_value") + "_value", value.sql), value.type)


@window_function("nth_value")
def _nth_value(call: Call, value: Value, place: Value) -> Value:
    return Value(call.of("nth_value", value.sql, place.whole_literal("the position")), value.type)


def needs_window(name: str) -> Refusal:
    if name.startswith(("first", "last")):
        return Refusal(f"without OVER, the row that {name}() picks is not defined", _FIRST_HINT)
    return Refusal(f"{name}() needs OVER (...)")
