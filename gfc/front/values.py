"""Reads the values in a clause: origins, bounds and constants."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction

import sqlglot
from sqlglot import exp

from gfc.front import intervals, names, portable, times, types
from gfc.front.parse import OPTIONS, suggest
from gfc.front.scan import cut_by_block
from gfc.front.source import Edit, Is, Source, Token, Tokens, key_at, keys, splice, unbracket, walk
from gfc.ir import DAY_NANOS, Expression, Kind, Type

# Whether a dotted name may be a column of an outer query, and not of the input.
IsOuter = Callable[[list[str]], bool]

_BOOLEAN_TEXTS = ("true", "false", "t", "f", "yes", "no", "y", "n", "1", "0")
_FLOAT_TEXTS = ("nan", "inf", "infinity")
_TIME_KINDS = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)


def signed_number(tokens: Tokens) -> Fraction | None:
    is_signed = key_at(tokens, 0) in ("+", "-")
    if len(tokens) != 1 + is_signed or tokens[-1].kind is not Is.NUMBER:
        return None
    return intervals.number("".join(token.text for token in tokens))


def expression(source: Source, tokens: Tokens, is_outer: IsOuter) -> Expression:
    """Checks that the tokens are one expression without input columns."""
    for token in tokens:
        if token.kind is Is.BLOCK:
            raise cut_by_block(source, token.start)
    if len(tokens) > 1 or tokens[0].kind not in (Is.PARAMETER, Is.STRING, Is.NUMBER):
        _check(source, tokens, is_outer)
    portable.respell(source, tokens)
    return Expression(source.sql(tokens))


def _check(source: Source, tokens: Tokens, is_outer: IsOuter) -> None:
    for at, token in enumerate(tokens[1:], 1):
        hint = token.kind is Is.WORD and tokens[at - 1].kind is not Is.SYMBOL and suggest(tokens, at, OPTIONS)
        if hint and token.key not in ("TIME", "AT", "ZONE") and tokens[at - 1].ends_operand:
            raise source.error(token, f"unexpected {source.brief([token])} after the value", hint)
    text = splice(source.text, _stand_ins(source, tokens), tokens[0].start, tokens[-1].end)
    try:
        tree = sqlglot.parse_one(text, dialect=source.syntax.dialect, into=exp.Condition)
    except RecursionError:
        return
    except Exception:  # on odd input sqlglot also raises IndexError and the like
        if any(token.is_jinja for token in walk(tokens)):
            return
        hint = "Write a literal, or one expression without input columns."
        raise source.error(tokens[0], f"{source.brief(tokens)} does not read as one value", hint) from None
    for column in tree.find_all(exp.Column):
        parts = [part.name for part in column.parts]
        is_word = parts[0].upper() in names.VALUE_WORDS or (
            isinstance(column.parent, exp.Func) and _is_unit(parts)
        )
        if not is_word and not is_outer(parts):
            token = next((token for token in walk(tokens) if token.text == parts[0]), tokens[0])
            hint = "Put text in single quotes. To read a table, write a subquery: (SELECT min(ts) FROM t)."
            raise source.error(token, f"this value cannot read the column {'.'.join(parts)}", hint)


def _is_unit(parts: list[str]) -> bool:
    """Spark writes `timestampadd(HOUR, ...)`."""
    return len(parts) == 1 and parts[0].upper() in intervals.UNITS


def _stand_ins(source: Source, tokens: Tokens) -> list[Edit]:
    """Replaces what sqlglot need not, or cannot, read."""
    edits, index = [], 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        length = times.type_length(tokens, index)
        if token.is_query:
            edits.append(Edit(token.start, token.end, "(SELECT 1)"))
        elif token.inner:
            edits += _stand_ins(source, token.inner)
        elif length and tokens[index + length :][:1] and tokens[index + length].kind is Is.STRING:
            end = index + length + 1
            edits.append(Edit(token.start, tokens[end - 1].end, "''"))
        elif found := portable.interval_at(source, tokens, index, False):
            end = found[1]
            edits.append(Edit(token.start, tokens[end - 1].end, "1"))
        elif token.templated or token.kind is Is.PARAMETER:
            edits.append(Edit(token.start, token.end, "''" if token.kind is Is.STRING else "(1)"))
        index = end
    return edits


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
        return expression(source, tokens, is_outer)
    if type_ and tokens[0].key != "NULL" and not tokens[0].templated:
        problem = _misfit(source, tokens[0], number, type_)
        if problem:
            message = f"CONSTANT {source.brief(tokens)} does not fit {column}, which is {type_.sql}"
            raise source.error(tokens[0], message, problem)
    return Expression("".join(source.raw([token]) for token in tokens), is_literal=True)


def _misfit(source: Source, token: Token, number: Fraction | None, type_: Type) -> str | None:
    """Says what to write instead, if the literal does not fit the type."""
    is_string, kind, sizes = token.kind is Is.STRING, type_.kind, types.sizes(type_.sql)
    is_strict = source.syntax.has_time_types
    if is_string:
        number = intervals.number(token.text)
    if kind is Kind.FLOAT or kind is Kind.DECIMAL or kind is Kind.INTEGER:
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
    if kind in _TIME_KINDS and is_strict:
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
        low, high = (
            (0, 2**bits - 1) if is_strict and name[0] == "U" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        )
        return (
            None
            if number % 1 == 0 and low <= number <= high
            else f"Write a whole number from {low} to {high}."
        )
    if type_.kind is Kind.DECIMAL and sizes:
        scale = type_.scale or 0
        if abs(number) * Fraction(10) ** scale + Fraction(1, 2) >= 10 ** sizes[0]:
            return f"Write a number with at most {sizes[0] - scale} digits before the point."
    if name in ("REAL", "FLOAT4") and is_strict and abs(number) >= 2**128:
        return "Write a number below 3.4e38."
    return None
