"""Evaluates intervals and integer lengths exactly."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import reduce

from gfc.errors import CompileError
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, keys
from gfc.front.parse import grammar
from gfc.front.parse.grammar import LENGTH_HINT, Node
from gfc.front.parse.units import FIELDS, NUMBER, PLURALS, TEMPLATE, UNITS, Amount

_TEXT_PART = rf"\s*(?:([-+]?\d+:\d+(:[\d.]+)?)|({NUMBER})\s*([^\W\d_]+)),?"


def number(text: str) -> Fraction | None:
    return Fraction(text) if re.fullmatch(NUMBER, text.strip()) else None


def evaluate(source: Source, tokens: Tokens) -> Amount:
    """The value of a whole expression of intervals and numbers."""
    return _value(source, grammar.whole(source, "length", tokens, tokens[-1].end))


def leading(source: Source, rule: str, tokens: Tokens, index: int) -> tuple[Amount, int]:
    """The constant or templated "factor" or "term" that starts at `index`, and the index after it."""
    end = max(grammar.extent(source, rule, tokens, index), index + 1)
    amount = _value(source, grammar.whole(source, rule, tokens[index:end], tokens[end - 1].end))
    if amount.factor and not (len(amount.factor) == 1 and amount.factor[0].templated):
        message = f"expected a constant interval or number, found {source.brief(amount.factor)}"
        raise source.error(amount.factor[0], message, "Write one such as INTERVAL 15 MINUTES.")
    return amount, end


def _value(source: Source, node: Node) -> Amount:
    tokens, children = node.tokens, node.children
    if node.name in ("length", "term"):
        total = _value(source, children[0])
        for operator, right in zip(children[1::2], children[2::2], strict=True):
            combined = _combine(source, total, operator.tokens[0], _value(source, right))
            total = combined or _unknown(node.level[node.start : right.end])
        return total
    if node.name == "factor":
        return _value(source, children[-1]).times(_sign(tokens[: len(children) - 1]))
    if node.name == "brackets":
        return _value(source, children[1])
    if node.name == "parts":
        pairs = zip(children[1::2], children[2::2], strict=True)
        parts = [_part(source, count.tokens, unit.tokens[0]) for count, unit in pairs]
        return reduce(lambda left, right: _add(source, left, right, tokens[0]), parts)
    if node.name == "fields":
        *_, string, first, _, last = tokens
        return _fields(source, string, string.text.strip(), first.key, last.key).times(_sign(tokens))
    if node.name == "text":
        signed = node.all("STRING")[0].tokens
        return text(source, signed[-1]).times(_sign(signed))
    return _unknown(tokens) if node.name == "OPERAND" else _count(source, tokens[0])


def _unknown(tokens: Tokens) -> Amount:
    return Amount(number=Fraction(1), is_number=True, factor=tokens)


def _sign(tokens: Tokens) -> int:
    return -1 if keys(tokens).count("-") % 2 else 1


def _combine(source: Source, left: Amount, operator: Token, right: Amount) -> Amount | None:
    """Returns None for arithmetic on numbers that the engine must do."""
    key = operator.key
    if left.is_number and right.is_number:
        is_scaled = key == "*" and not (left.factor and right.factor)
        if key in ("%", "DIV") or ((left.factor or right.factor) and not is_scaled):
            return None
    if key in ("+", "-"):
        return _add(source, left, right.times(_sign([operator])), operator)
    if key == "*" and not right.is_number:
        left, right = right, left
    if key not in ("*", "/") or not right.is_number or (key == "/" and not right.number):
        message = "an interval can only be multiplied or divided by a number other than 0"
        raise source.error(operator, message, LENGTH_HINT)
    if right.factor and (left.factor or key == "/"):
        raise _not_a_multiple(source, operator)
    product = left.times(right.number if key == "*" else 1 / right.number)
    return _bounded(source, product._replace(factor=left.factor or right.factor), operator)


def _add(source: Source, left: Amount, right: Amount, at: Token) -> Amount:
    if left.is_number != right.is_number:
        raise source.error(at, "a plain number cannot be added to an interval", LENGTH_HINT)
    if left.factor or right.factor:
        raise _not_a_multiple(source, at)
    return _bounded(source, left.plus(right), at)


def _bounded(source: Source, amount: Amount, at: Token) -> Amount:
    if any(max(abs(part.numerator), part.denominator) > 10**200 for part in amount[:4]):
        raise source.error(at, "this number is out of range", LENGTH_HINT)
    return amount


def _part(source: Source, signed: Tokens, unit: Token) -> Amount:
    """Reads `15 MINUTES`."""
    if unit.templated:
        raise _templated(source, unit)
    last = signed[-1]
    count = _count(source, last) if last.kind in (Is.STRING, Is.NUMBER) else evaluate(source, [last])
    if not count.is_number:
        raise source.error(last, "expected a number before the unit", "Write it like INTERVAL 15 MINUTES.")
    return _unit(source, unit.text, unit).times(count.number * _sign(signed))._replace(factor=count.factor)


def _count(source: Source, token: Token) -> Amount:
    if re.fullmatch(TEMPLATE, token.text.strip()):
        return _unknown([_tag(source, token, token.text.strip())])
    if token.templated:
        raise _templated(source, token)
    if (value := number(token.text)) is None:
        raise source.error(token, f"expected a number, found {source.brief([token])}", LENGTH_HINT)
    return Amount(number=value, is_number=True)


def _tag(source: Source, string: Token, written: str) -> Token:
    """A token for a template that stands inside a string."""
    start = source.text.find(written, string.start, string.end)
    if start < 0:
        raise _templated(source, string)
    kind = Is.WORD if string.templated else Is.PARAMETER
    return Token(kind, start, start + len(written), written, templated=string.templated)


def text(source: Source, token: Token) -> Amount:
    """Reads a string that holds its own units: '1 hour 30 minutes', '1 day 02:00:00' or 'PT15M'."""
    written = token.text.strip().removeprefix("@")
    if match := re.fullmatch(rf"({TEMPLATE})\s*\b([A-Za-z]+)", written):
        return _unit(source, match[2], token)._replace(factor=[_tag(source, token, match[1])])
    if token.templated:
        raise _templated(source, token)
    if iso := re.fullmatch(r"P((?:[\d.]+[YMWD])*)(?:T((?:[\d.]+[HMS])+))?", written):
        written = iso[1].replace("M", "MON") + (iso[2] or "")
    total, position = Amount(in_weeks=True), 0
    while position < len(written) or not position:
        if not (match := re.compile(_TEXT_PART, re.ASCII).match(written, position)):
            problem = "has no unit" if number(written) is not None else "cannot be read"
            hint = "Write it like INTERVAL '15 minutes' or INTERVAL '00:15:00'."
            raise source.error(token, f"the interval {source.brief([token])} {problem}", hint)
        if match[1]:
            total = total.plus(_fields(source, token, match[1], "HOUR", "SECOND" if match[2] else "MINUTE"))
        else:
            total = total.plus(_unit(source, match[4], token).times(Fraction(match[3])))
        position = match.end()
    return total


def _fields(source: Source, token: Token, written: str, first: str, last: str) -> Amount:
    if token.templated:
        raise _templated(source, token)
    order = list(FIELDS)
    fields = order[order.index(first) : order.index(last) + 1]
    pattern = r"([-+]?)(\d{1,20})" + "".join(
        FIELDS[field][0] + (r"(\d{1,2}(?:\.\d{1,20})?)" if field == "SECOND" else r"(\d{1,2})")
        for field in fields[1:]
    )
    match = re.fullmatch(pattern, written, re.ASCII) if "DAY" not in fields[1:] else None
    values = [Fraction(value) for value in match.groups()[1:]] if match else []
    if not match or any(v >= FIELDS[f][1] for f, v in zip(fields[1:], values[1:], strict=True)):
        message = f"the interval {source.brief([token])} does not read as {first} TO {last}"
        raise source.error(token, message, "Write it like INTERVAL '1 02:30' DAY TO MINUTE.")
    parts = (UNITS[field].times(value) for field, value in zip(fields, values, strict=True))
    return reduce(Amount.plus, parts).times(-1 if match[1] == "-" else 1)


def _unit(source: Source, word: str, at: Token) -> Amount:
    if word.upper() not in UNITS:
        close = names.nearest(word, PLURALS)
        hint = f"Did you mean {close[0]}?" if close else f"Write {names.either([*PLURALS])}."
        raise source.error(at, f"unknown unit {word[:60]}", hint)
    return UNITS[word.upper()]


def _templated(source: Source, at: Token) -> CompileError:
    hint = "Template one number and write its unit, as in INTERVAL '{{ var(\"width\") }}' MINUTE."
    return source.error(at, "only one whole number in a length can be a template", hint)


def _not_a_multiple(source: Source, at: Token) -> CompileError:
    message = "a length that is known only at run time must be one number times a constant interval"
    return source.error(at, message, "Write it like (:hours * 60 + :minutes) * INTERVAL 1 MINUTE.")
