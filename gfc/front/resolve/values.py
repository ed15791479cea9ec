"""Reads the values in a clause: origins, bounds and constants."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

from gfc.front.follow import types
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, keys, unbracket, walk
from gfc.front.parse import intervals
from gfc.front.parse.scan import cut_by_block
from gfc.front.resolve import times
from gfc.ir import DAY_NANOS, Expression, Kind, Type
from gfc.syntax import NUMBERS, TIMES

# Whether a dotted name may be a column of an outer query, and not of the input.
IsOuter = Callable[[list[str]], bool]

_BOOLEAN_TEXTS = ("true", "false", "t", "f", "yes", "no", "y", "n", "1", "0")
_FLOAT_TEXTS = ("nan", "inf", "infinity")


def signed_number(tokens: Tokens) -> Fraction | None:
    is_signed = key_at(tokens, 0) in ("+", "-")
    if len(tokens) != 1 + is_signed or tokens[-1].kind is not Is.NUMBER:
        return None
    return intervals.number("".join(token.text for token in tokens))


def expression(
    source: Source, tokens: Tokens, is_outer: IsOuter, may_be_date: bool = False, *, is_point: bool = False
) -> Expression:
    """A value that is not a literal."""
    for token in tokens:
        if token.kind is Is.BLOCK:
            raise cut_by_block(source, token.start)
    for token, after in pairwise(walk(tokens)):
        if token.key in source.syntax.unrepeatable and (after.key == "(" or token.key == "TABLESAMPLE"):
            message = f"this target computes a value more than once, so it cannot use {token.text} here"
            raise source.error(token, message, "Store the value in a table, and read it with a subquery.")
    if len(tokens) > 1 or not (tokens[0].kind is Is.PARAMETER or tokens[0].is_jinja):
        # Only here does a compile pay for importing sqlglot.
        from gfc.front.resolve import expressions, portable

        expressions.check(source, tokens, is_outer)
        portable.respell(source, tokens, may_be_date, is_point=is_point)
    return Expression(source.sql(tokens))


def constant(
    source: Source, tokens: Tokens, column: str, type_: Type | None, is_outer: IsOuter
) -> Expression:
    tokens = unbracket(tokens)
    typed = times.typed_string(tokens)
    if typed and (typed[1].templated or times.looks_iso(typed[1])):
        tokens = [typed[1]]
        if not typed[1].templated:
            times.literal(source, typed[1], typed[0])
    number = signed_number(tokens)
    is_word = keys(tokens) in (["TRUE"], ["FALSE"], ["NULL"])
    if not (number is not None or is_word or (len(tokens) == 1 and tokens[0].kind is Is.STRING)):
        return expression(source, tokens, is_outer, type_ is None or type_.kind not in NUMBERS)
    if type_ and tokens[0].key != "NULL" and not tokens[0].templated:
        problem = _misfit(source, tokens[0], number, type_)
        if problem:
            message = f"CONSTANT {source.brief(tokens)} does not fit {column}, which is {type_.sql}"
            raise source.error(tokens[0], message, problem)
    return literal(source, tokens)


def literal(source: Source, tokens: Tokens) -> Expression:
    """A string, a number with or without a sign, a boolean or NULL."""
    last, kind = tokens[-1], None
    if last.kind is Is.NUMBER:
        kind = Kind.INTEGER if last.text.isdigit() else Kind.DECIMAL
    elif not last.templated and last.key != "NULL":
        kind = Kind.TEXT if last.kind is Is.STRING else Kind.BOOLEAN
    return Expression("".join(source.raw([token]) for token in tokens), is_literal=True, kind=kind)


def _misfit(source: Source, token: Token, number: Fraction | None, type_: Type) -> str | None:
    """Says what to write instead, if the literal does not fit the type."""
    is_string, kind, sizes = token.kind is Is.STRING, type_.kind, types.sizes(type_.sql)
    is_strict = source.syntax.has_time_types
    if is_string:
        number = intervals.number(token.text)
    if kind in NUMBERS:
        if number is None:
            is_special = (
                is_string and kind is not Kind.INTEGER and token.text.lower().strip(" +-") in _FLOAT_TEXTS
            )
            return None if is_special else "Write a number."
        return _out_of_range(number, type_, sizes, is_strict)
    if kind is Kind.BOOLEAN:
        is_truth = token.key in ("TRUE", "FALSE") or number in (0, 1) or token.text.lower() in _BOOLEAN_TEXTS
        return None if is_truth else "Write TRUE or FALSE."
    if kind is Kind.TEXT and sizes and is_strict and len(token.text.rstrip(" ")) > sizes[0]:
        return f"Write at most {sizes[0]} characters."
    if kind in TIMES and is_strict:
        if not is_string:
            return "Write a time, such as '2026-01-31'."
        if re.fullmatch(r"-?infinity|epoch", token.text, re.IGNORECASE):
            return None
        step = DAY_NANOS if kind is Kind.DATE else 10 ** (9 - (6 if type_.scale is None else type_.scale))
        return "Write a time no finer than the column." if times.literal(source, token).wall % step else None
    return None


def _out_of_range(number: Fraction, type_: Type, sizes: list[int], is_strict: bool) -> str | None:
    name = type_.sql.upper()
    if type_.kind is Kind.INTEGER:
        bits = types.INTEGER_BITS.get(name, 64) if is_strict else 64
        low = 0 if is_strict and name[0] == "U" else -(2 ** (bits - 1))
        high = low + 2**bits - 1
        if number % 1 or not low <= number <= high:
            return f"Write a whole number from {low} to {high}."
    if type_.kind is Kind.DECIMAL and sizes:
        scale = type_.scale or 0
        if abs(number) * Fraction(10) ** scale + Fraction(1, 2) >= 10 ** sizes[0]:
            return f"Write a number with at most {sizes[0] - scale} digits before the point."
    if name in ("REAL", "FLOAT4") and is_strict and abs(number) >= 2**128:
        return "Write a number below 3.4e38."
    return None
