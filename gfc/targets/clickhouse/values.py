"""LINEAR and CONSTANT. ClickHouse's casts wrap, clip and cut without a word, so few of them will do."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind
from gfc.plan.exact import fits_64_bits, in_64_bits
from gfc.plan.scope import Scope
from gfc.plan.target import Line
from gfc.sql.nodes import TRUE, Col, Expr, Raw, call, cast, choose, double, fail, named, text
from gfc.syntax import TIMES
from gfc.targets.clickhouse import types
from gfc.targets.clickhouse.clock import ClickHouseClock


def linear(scope: Scope, line: Line) -> Expr:
    type_, stem = line.before.type, scope.stem(line.before)
    assert type_, "the target needs the type of a LINEAR column"
    span = double(line.span)
    if type_.kind is Kind.FLOAT:
        value = line._replace(part=double(line.part), span=span).as_float()
        return value if line.is_double else cast(value, type_.sql)
    is_decimal, bits = type_.kind is Kind.DECIMAL, types.bits(type_)
    low, high = (
        named(f"{stem}_{side}", call(f"reinterpretAsInt{bits}", end) if is_decimal else end)
        for side, end in (("low", line.before), ("high", line.after))
    )
    # Rounding a whole number of tenths takes halves away from zero.
    wide_low, wide_high = cast(low, "Int256"), cast(high, "Int256")
    tenths = (wide_low * (line.span - line.part) + wide_high * line.part) * 10 // line.span
    wide = call("round", tenths, -1) // 10
    if bits == 256:
        is_huge = (call("abs", double(low)) + call("abs", double(high))) * span > Raw("1e75")
        wide = choose(is_huge, fail(f"{line.before.label} is too large for exact LINEAR"), wide)
    fits = line.per_gap(f"{stem}_fits", fits_64_bits(low, high, span))
    quick, name = (
        in_64_bits(stem, low, high, line.part, line.span, TRUE),
        f"Int{bits}" if is_decimal else type_.sql,
    )
    units = choose(fits, cast(quick, name), cast(wide, name))
    return call("reinterpret", units, type_.sql) if is_decimal else units


def exact_cast(scope: Scope, value: Expr, column: Col) -> Expr:
    """The value in the column's type, or NULL if it does not fit."""
    type_ = column.type
    assert type_, "the target needs this column's type"
    if type_.kind in TIMES:
        clock = ClickHouseClock(scope, column, ir.Grid(ir.Length(ir.Unit.MONTHS, 1), zone=type_.zone))
        return clock.constant(value)
    if type_.kind is Kind.DECIMAL:
        scale = type_.scale or 0
        finer = call("accurateCastOrNull", text(value), f"Decimal(76, {min(scale + 1, 76)})")
        rounded = named("rounded", call("round", finer, scale))
        whole_digits = int(type_.sql[len("Decimal(") :].partition(",")[0]) - scale
        fits = call("abs", rounded) < cast(f"1e{whole_digits}", "Decimal(76, 0)")
        return types.nullable(choose(fits, rounded), type_.sql)
    if type_.kind is Kind.FLOAT:
        return cast(call("toFloat64OrNull", text(value)), type_.sql)
    if type_.kind is Kind.INTEGER:
        return whole_number(value, type_.sql)
    return call("accurateCastOrNull" if type_.can_be_null else "CAST", value, type_.sql)


def whole_number(value: Expr, name: str = "Int64") -> Expr:
    """A number or text, which may end in a point and zeros, as a number of that type. Else NULL."""
    return call("accurateCastOrNull", call("replaceRegexpOne", text(value), "[.]0*$", ""), name)
