"""LINEAR on whole numbers, which a DECIMAL is when counted in its last digit. Halves round away from 0."""

from __future__ import annotations

from collections.abc import Callable

from gfc.plan.target import Line
from gfc.sql.nodes import Expr, Raw, bigint, call, choose, double, named, op

Divide = Callable[[Expr, Expr], Expr]


def exactly(stem: str, low: Expr, high: Expr, line: Line, divide: Divide) -> Expr:
    """`low` and `high` have a type of 38 digits, which `divide` divides, rounding toward zero."""
    if line.before.type is None:
        return in_wide_numbers(stem, low, high, line, divide)
    # Where the column is known to be exact, a quicker way for the usual sizes earns its lines.
    low, high = line.per_gap(f"{stem}_low", low), line.per_gap(f"{stem}_high", high)
    fits = named(f"{stem}_fits", fits_64_bits(low, high, line.span))
    wide = in_wide_numbers(stem, low, choose(~fits, high), line._replace(per_gap=named), divide)
    return call("coalesce", in_64_bits(stem, low, high, line.part, line.span, fits), wide)


def in_wide_numbers(
    stem: str, low: Expr, high: Expr, line: Line, divide: Divide, divide_small: Divide = Expr.__floordiv__
) -> Expr:
    """The slope is split into a whole number and a rest, so that no product exceeds the span squared.

    `divide_small` is for wide numbers whose quotient fits 64 bits.
    """
    low, span = named(f"{stem}_low", low), line.span
    rise = named(f"{stem}_rise", high - low)
    over = named(f"{stem}_over", rise % span * line.part)
    whole = named(f"{stem}_whole", low + divide(rise, span) * line.part + divide_small(over, span))
    return rounded(whole, named(f"{stem}_rest", over % span), span, divide_small)


def rounded(whole: Expr, rest: Expr, span: Expr, divide: Divide = Expr.__floordiv__) -> Expr:
    """`whole + rest / span`, where the rest is less than the span and has either sign.

    Twice the rest reaches the span at a half. Where the signs differ it is first made 1 smaller, as that half
    points toward zero.
    """
    return whole + divide(rest * 2 + (op("sign", whole) - op("sign", rest)) // 2, span)


def fits_64_bits(low: Expr, high: Expr, span: Expr) -> Expr:
    return (call("abs", double(low)) + call("abs", double(high)) + 1) * span < Raw("2e18")


def in_64_bits(stem: str, low: Expr, high: Expr, part: Expr, span: Expr, fits: Expr) -> Expr:
    """Several times quicker than wide numbers. It is NULL unless `fits`."""
    low, high = bigint(low), bigint(high)
    halves = named(f"{stem}_halves", choose(fits, (low * span + (high - low) * part) * 2 // span))
    return halves - halves // 2
