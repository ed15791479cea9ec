"""Evaluates intervals and integer lengths exactly."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple

from gfc.errors import CompileError
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at
from gfc.ir import DAY_NANOS

_SECOND = 10**9
_ZERO = Fraction(0)


class Amount(NamedTuple):
    """An interval, or a plain number if `is_number`. `factor` is Jinja that multiplies it."""

    months: Fraction = _ZERO
    days: Fraction = _ZERO
    nanos: Fraction = _ZERO
    number: Fraction = _ZERO
    is_number: bool = False
    factor: str | None = None

    @property
    def elapsed(self) -> Fraction:
        return self.days * DAY_NANOS + self.nanos

    def times(self, by: Fraction | int) -> Amount:
        months, days, nanos, number = (part * by for part in self[:4])
        return Amount(months, days, nanos, number, self.is_number, self.factor)

    def plus(self, other: Amount) -> Amount:
        months, days, nanos, number = (a + b for a, b in zip(self[:4], other[:4], strict=True))
        return Amount(months, days, nanos, number, self.is_number)


_LONG_UNITS = {
    "NANOSECONDS": (Amount(nanos=Fraction(1)), "NS NSEC NSECS"),
    "MICROSECONDS": (Amount(nanos=Fraction(10**3)), "US USEC USECS"),
    "MILLISECONDS": (Amount(nanos=Fraction(10**6)), "MS MSEC MSECS"),
    "SECONDS": (Amount(nanos=Fraction(_SECOND)), "S SEC SECS"),
    "MINUTES": (Amount(nanos=Fraction(60 * _SECOND)), "M MIN MINS"),
    "HOURS": (Amount(nanos=Fraction(3600 * _SECOND)), "H HR HRS"),
    "DAYS": (Amount(days=Fraction(1)), "D"),
    "WEEKS": (Amount(days=Fraction(7)), "W"),
    "MONTHS": (Amount(months=Fraction(1)), "MON MONS"),
    "QUARTERS": (Amount(months=Fraction(3)), ""),
    "YEARS": (Amount(months=Fraction(12)), "Y YR YRS"),
}
UNITS = {
    spelling: amount
    for plural, (amount, short) in _LONG_UNITS.items()
    for spelling in (plural, plural[:-1], *short.split())
}
# The fields of `'1 02:30' DAY TO MINUTE`, each with the mark before it and the value that it stays under.
_FIELDS = {"YEAR": ("", 0), "MONTH": ("-", 12), "DAY": ("", 0), "HOUR": (" +", 24)}
_FIELDS |= {"MINUTE": (":", 60), "SECOND": (":", 60)}
_NUMBER = r"[-+]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,2}(?!\d))?"
_JINJA = r"\{\{(?:(?!\}\}).)*\}\}"
_HINT = "Write a constant interval such as INTERVAL 15 MINUTES, or a whole number for an integer axis."
_TEMPLATE_HINT = "Template one number and write its unit, as in INTERVAL '{{ var(\"width\") }}' MINUTE."


def number(text: str) -> Fraction | None:
    return Fraction(text) if re.fullmatch(_NUMBER, text.strip(), re.ASCII) else None


def is_unit_range(tokens: Tokens, index: int) -> bool:
    """Whether the TO at `index` is that of `DAY TO MINUTE`."""
    fields = key_at(tokens, index - 1) in _FIELDS and key_at(tokens, index + 1) in _FIELDS
    return fields and key_at(tokens, index + 2) != "("


def evaluate(source: Source, tokens: Tokens) -> Amount:
    """The value of a whole expression of intervals and numbers."""
    reader = Reader(source, tokens)
    amount = reader.sum()
    if reader.index < len(tokens):
        from gfc.front.parse.clause import OPTIONS, suggest

        message = f"unexpected {source.brief(tokens[reader.index : reader.index + 1])} after the length"
        hint = suggest(tokens, reader.index, OPTIONS) or _HINT
        if amount.is_number and tokens[reader.index].key in UNITS:
            hint = f"Write INTERVAL {source.brief(tokens[: reader.index + 1])}."
        raise source.error(tokens[reader.index], message, hint)
    return amount


class Reader:
    def __init__(self, source: Source, tokens: Tokens, index: int = 0) -> None:
        self.source = source
        self.tokens = tokens
        self.index = index

    def sum(self) -> Amount:
        total = self.product()
        while self._key() in ("+", "-"):
            sign = self._take()
            total = self._add(total, self.product().times(-1 if sign.key == "-" else 1), sign)
        return total

    def product(self) -> Amount:
        left = self.atom()
        while self._key() in ("*", "/"):
            operator = self._take()
            right = self.atom()
            if operator.key == "*" and not right.is_number:
                left, right = right, left
            if not right.is_number or (operator.key == "/" and not right.number):
                message = "an interval can only be multiplied or divided by a number other than 0"
                raise self.source.error(operator, message, _HINT)
            if (left.factor and right.factor) or (operator.key == "/" and (left.factor or right.factor)):
                raise self._templated(operator)
            left = left.times(right.number if operator.key == "*" else 1 / right.number)
            left = self._bounded(left._replace(factor=left.factor or right.factor), operator)
        return left

    def atom(self) -> Amount:
        sign = self._sign()
        token = self._take()
        inner = token.inner
        if token.key == "INTERVAL":
            amount = self._interval()
        elif token.kind is Is.STRING and (self._key(), self._key(1)) == ("::", "INTERVAL"):
            self.index += 2
            amount = self.text(token)
        elif token.key == "CAST" and self._key() == "(":
            inner = self._take().inner
            if [part.key for part in inner[1:]] != ["AS", "INTERVAL"] or inner[0].kind is not Is.STRING:
                raise self.source.error(token, "expected a constant interval", _HINT)
            amount = self.text(inner[0])
        elif token.key == "(" and inner and not token.is_query:
            amount = evaluate(self.source, inner)
        elif token.kind is Is.STRING:
            hint = f"Write INTERVAL {self.source.brief([token])}." if number(token.text) is None else _HINT
            raise self.source.error(token, "expected an interval, found a string", hint)
        else:
            amount = self._count(token)
        return amount.times(sign)

    def text(self, token: Token) -> Amount:
        """Reads a string that holds its own units: '1 hour 30 minutes', '1 day 02:00:00' or 'PT15M'."""
        text = token.text.strip().removeprefix("@")
        if token.templated:
            match = re.fullmatch(rf"({_JINJA})\s*([A-Za-z]+)", text, re.DOTALL)
            if not match:
                raise self._templated(token)
            return self._unit(match[2], token)._replace(factor=match[1])
        if iso := re.fullmatch(r"P((?:[\d.]+[YMWD])*)(?:T((?:[\d.]+[HMS])+))?", text):
            text = iso[1].replace("M", "MON") + (iso[2] or "")
        part = re.compile(rf"\s*(?:([-+]?\d+:\d+(:[\d.]+)?)|({_NUMBER})\s*([^\W\d_]+)),?", re.ASCII)
        total, position = Amount(), 0
        while position < len(text) or not position:
            if not (match := part.match(text, position)):
                problem = "has no unit" if number(text) is not None else "cannot be read"
                hint = "Write it like INTERVAL '15 minutes' or INTERVAL '00:15:00'."
                raise self.source.error(token, f"the interval {self.source.brief([token])} {problem}", hint)
            if match[1]:
                total = total.plus(self._fields(token, match[1], "HOUR", "SECOND" if match[2] else "MINUTE"))
            else:
                total = total.plus(self._unit(match[4], token).times(Fraction(match[3])))
            position = match.end()
        return total

    def _interval(self) -> Amount:
        total: Amount | None = None
        while total is None or self._starts_part():
            sign = self._sign()
            token = self._take()
            if (
                token.kind is Is.STRING
                and self._key(1) == "TO"
                and is_unit_range(self.tokens, self.index + 1)
            ):
                self.index += 3
                if token.templated:
                    raise self._templated(token)
                return self._fields(token, token.text.strip(), self._key(-3), self._key(-1)).times(sign)
            is_count = number(token.text) is not None or re.fullmatch(_JINJA, token.text.strip(), re.DOTALL)
            if token.kind is Is.STRING and not is_count and total is None and self._key() not in UNITS:
                return self.text(token).times(sign)
            count = evaluate(self.source, token.inner) if token.inner else self._count(token)
            if self.index == len(self.tokens) or self.tokens[self.index].kind is not Is.WORD:
                if token.templated:
                    raise self._templated(token)
                raise self.source.error(
                    token, "this interval has no unit", "Write it like INTERVAL 15 MINUTES."
                )
            word = self._take()
            if word.templated:
                raise self._templated(word)
            part = self._unit(word.text, word).times(count.number * sign)._replace(factor=count.factor)
            total = part if total is None else self._add(total, part, token)
        return total

    def _starts_part(self) -> bool:
        at = self.index + (self._key() in ("+", "-"))
        if at + 1 >= len(self.tokens) or (at > self.index and self._key(2) not in UNITS):
            return False
        count = self.tokens[at]
        return (count.kind in (Is.NUMBER, Is.STRING) or count.is_jinja) and self.tokens[
            at + 1
        ].kind is Is.WORD

    def _count(self, token: Token) -> Amount:
        if token.templated:
            if not re.fullmatch(_JINJA, token.text.strip(), re.DOTALL):
                raise self._templated(token)
            return Amount(number=Fraction(1), is_number=True, factor=token.text.strip())
        value = number(token.text) if token.kind in (Is.NUMBER, Is.STRING) else None
        if value is None:
            found = self.source.brief([token])
            raise self.source.error(token, f"expected a constant interval or number, found {found}", _HINT)
        return Amount(number=value, is_number=True)

    def _fields(self, token: Token, text: str, first: str, last: str) -> Amount:
        order = list(_FIELDS)
        fields = order[order.index(first) : order.index(last) + 1]
        pattern = r"([-+]?)(\d{1,20})" + "".join(
            _FIELDS[field][0] + (r"(\d{1,2}(?:\.\d{1,20})?)" if field == "SECOND" else r"(\d{1,2})")
            for field in fields[1:]
        )
        match = re.fullmatch(pattern, text, re.ASCII) if len(fields) > 1 and "DAY" not in fields[1:] else None
        values = [Fraction(value) for value in match.groups()[1:]] if match else []
        if not match or any(v >= _FIELDS[f][1] for f, v in zip(fields[1:], values[1:], strict=True)):
            message = f"the interval {self.source.brief([token])} does not read as {first} TO {last}"
            raise self.source.error(token, message, "Write it like INTERVAL '1 02:30' DAY TO MINUTE.")
        total = Amount()
        for field, value in zip(fields, values, strict=True):
            total = total.plus(UNITS[field].times(value))
        return total.times(-1 if match[1] == "-" else 1)

    def _unit(self, word: str, at: Token) -> Amount:
        if word.upper() not in UNITS:
            close = names.nearest(word, _LONG_UNITS)
            hint = f"Did you mean {close[0]}?" if close else f"Write {names.either([*_LONG_UNITS])}."
            raise self.source.error(at, f"unknown unit {word[:60]}", hint)
        return UNITS[word.upper()]

    def _add(self, left: Amount, right: Amount, at: Token) -> Amount:
        if left.factor or right.factor:
            raise self._templated(at)
        if left.is_number != right.is_number:
            raise self.source.error(at, "a plain number cannot be added to an interval", _HINT)
        return self._bounded(left.plus(right), at)

    def _bounded(self, amount: Amount, at: Token) -> Amount:
        if any(max(abs(part.numerator), part.denominator) > 10**200 for part in amount[:4]):
            raise self.source.error(at, "this number is out of range", _HINT)
        return amount

    def _templated(self, at: Token) -> CompileError:
        return self.source.error(at, "only one whole number in a length can be a template", _TEMPLATE_HINT)

    def _sign(self) -> int:
        sign = 1
        while self._key() in ("+", "-"):
            sign *= -1 if self._take().key == "-" else 1
        return sign

    def _key(self, ahead: int = 0) -> str:
        return key_at(self.tokens, self.index + ahead)

    def _take(self) -> Token:
        if self.index == len(self.tokens):
            raise self.source.error(self.tokens[-1], "this interval is not finished", _HINT)
        self.index += 1
        return self.tokens[self.index - 1]
