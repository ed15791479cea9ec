"""Exact LINEAR in Trino's widest numbers, which are decimals of 38 digits."""

from __future__ import annotations

import re

from gfc.ir import Kind, Type
from gfc.plan.exact import in_wide_numbers
from gfc.plan.target import Line
from gfc.sql.nodes import Expr, Raw, call, cast, named, op, text

_WIDE = "DECIMAL(38, 0)"


def exact(stem: str, line: Line, type_: Type) -> Expr:
    """Counts in the column's last digit, and then puts the point back."""
    scale = type_.scale or 0
    is_narrow = type_.kind is Kind.INTEGER or int(re.findall(r"\d+", type_.sql)[0]) < 19
    low, high = (_in_last_digits(end, scale, is_narrow) for end in (line.before, line.after))
    if is_narrow:  # A value times a span has at most 38 digits.
        total = named(f"{stem}_total", low * (line.span - line.part) + high * line.part)
        whole = _divide(named(f"{stem}_nudged", total + op("sign", total) * (line.span // 2)), line.span)
    else:
        whole = in_wide_numbers(stem, low, high, line, _divide, _divide)
    return whole * Raw(f"DECIMAL '0.{1:0{scale}}'") if scale else whole


def _in_last_digits(value: Expr, scale: int, is_narrow: bool) -> Expr:
    if scale and not is_narrow:  # A product would keep the scale, and overflow.
        return cast(call("replace", text(value), "."), _WIDE)
    return cast(value * Raw(f"DECIMAL '{10**scale}'") if scale else value, _WIDE)


def _divide(left: Expr, right: Expr) -> Expr:
    """Rounds toward zero, where `/` alone would round a decimal to the nearest."""
    return (left - left % right) / right
