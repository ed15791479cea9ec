"""Checks widths, origins and bounds against the time column, for GAP FILL and `time_bucket` alike."""

from __future__ import annotations

import re
from dataclasses import replace

from gfc.front.follow import constants
from gfc.front.lex.source import Is, Source, Token, Tokens, keys, unbracket, walk
from gfc.front.parse import intervals
from gfc.front.parse.grammar import suggest
from gfc.front.parse.units import TEMPLATE, Amount
from gfc.front.resolve import times, values
from gfc.ir import DAY_NANOS, Kind, Length, Point, TimeLiteral, Type, Unit
from gfc.syntax import TIMES

_MAX_STEPS = 2**63 - 1
_MAX_YEARS = 10_000
_STEP_NAMES = {0: "second", 3: "millisecond", 6: "microsecond", 9: "nanosecond"}


def length(
    source: Source,
    tokens: Tokens,
    what: str,
    amount: Amount | None = None,
    is_outer: values.IsOuter = lambda _: False,
) -> Length:
    amount = amount or intervals.evaluate(source, tokens)
    if amount.is_number:
        unit, count, limit, smallest = Unit.STEPS, amount.number, _MAX_STEPS, "number"
    elif not amount.months:
        unit, count, limit = Unit.NANOS, amount.elapsed, _MAX_YEARS * 366 * DAY_NANOS
        smallest = "number of nanoseconds"
    elif not amount.days and not amount.nanos:
        unit, count, limit, smallest = Unit.MONTHS, amount.months, _MAX_YEARS * 12, "number of months"
    else:
        hint = "Months differ in length. Write only months, quarters and years, or none of them."
        raise source.error(tokens[0], f"{what} mixes months with days or smaller units", hint)
    if count <= 0:
        raise source.error(tokens[0], f"{what} must be positive", "Write a length greater than zero.")
    if count > limit:
        most = f"{_MAX_STEPS}" if unit is Unit.STEPS else f"{_MAX_YEARS:,} years"
        raise source.error(tokens[0], f"{what} is too large", f"Write at most {most}.")
    if count % 1:
        hint = (
            "For a time axis, write an interval." if amount.is_number else "Round it, or use a smaller unit."
        )
        raise source.error(tokens[0], f"{what} must be a whole {smallest}", hint)
    if unit is Unit.NANOS and count % 1000 and not source.syntax.has_nanoseconds:
        message = f"{what} is finer than a microsecond, which this target cannot store"
        raise source.error(
            tokens[0], message, "Write whole microseconds, or fill an integer column of nanoseconds."
        )
    return Length(unit, int(count), _factor(source, amount.factor, is_outer) if amount.factor else None)


def _factor(source: Source, tokens: Tokens, is_outer: values.IsOuter) -> str:
    if len(tokens) == 1 and tokens[0].text == "$__interval":
        message = "$__interval is text such as 5m, which is not a length in SQL"
        raise source.error(tokens[0], message, "Write $__interval_ms * INTERVAL 1 MILLISECOND.")
    sql = values.expression(source, tokens, is_outer).sql
    # In quotes, whatever a template renders is checked as a number, and never read as SQL.
    return f"'{sql}'" if len(tokens) == 1 and tokens[0].is_jinja else sql


def _is_template(token: Token) -> bool:
    return token.templated or re.search(TEMPLATE, token.text) is not None


class Axis:
    """The time column of one clause or call. `name` is how messages refer to it."""

    def __init__(self, source: Source, name: str, type_: Type | None, bin_width: Length) -> None:
        self.source = source
        self.name = name
        self.type = type_
        self.kind = type_.kind if type_ else None
        self.bin_width = bin_width
        self.is_integer = bin_width.unit is Unit.STEPS

    def check(self, column: Tokens, width: Tokens) -> None:
        source, bin_width = self.source, self.bin_width
        if self.type and source.syntax.has_time_types:
            described = f"{self.name} is {self.type.sql}"
            if self.kind is Kind.INTEGER and not self.is_integer:
                hint = "Write a whole number, as in BIN WIDTH 60, or make it a timestamp in a subquery."
                raise source.error(width[0], f"{described}, so its width cannot be an interval", hint)
            if self.kind in TIMES and self.is_integer:
                count, is_known = source.brief(width), bin_width.factor is None
                example = f"INTERVAL {count} MINUTES" if is_known else f"({count}) * INTERVAL 1 SECOND"
                hint = f"Write an interval, such as {example}."
                raise source.error(width[0], f"{described}, so its width needs a unit", hint)
            if self.kind not in (*TIMES, Kind.INTEGER):
                hint = "Cast it to a timestamp, a date or an integer in a subquery."
                raise source.error(column[-1], f"{described}, so it cannot be the time column", hint)
        if bin_width.unit is Unit.NANOS and not bin_width.factor:
            self._check_step(width, bin_width.amount, "the width")

    def distance(self, tokens: Tokens, option: str, is_outer: values.IsOuter) -> Length:
        """The length of MAX GAP or WITHIN."""
        gap = length(self.source, tokens, option, is_outer=is_outer)
        if (gap.unit is Unit.STEPS) != self.is_integer:
            wanted, example = (
                ("a whole number", "10") if self.is_integer else ("an interval", "INTERVAL 1 HOUR")
            )
            message = f"{option} must be {wanted}, like the width"
            raise self.source.error(tokens[0], message, f"Write it like {option} {example}.")
        return gap

    @property
    def may_be_zoned(self) -> bool:
        is_known = self.type and self.source.syntax.has_time_types
        return not self.is_integer and (self.kind is Kind.TIMESTAMP_TZ or not is_known)

    def zone_text(self, tokens: Tokens) -> str:
        """The zone's IANA name, or else its template in quotes."""
        source, token = self.source, tokens[0]
        if len(tokens) > 1 or not (token.kind is Is.STRING or token.is_jinja):
            message = "TIME ZONE takes one name or template in single quotes, not an expression"
            raise source.error(token, message, "Write it like TIME ZONE 'Europe/Berlin'.")
        if not _is_template(token):
            return times.zone_name(source, token, token.text)
        if not source.syntax.has_time_types:
            hint = (
                "Write the name itself. The engine knows no zones, so gfc puts the zone's rules in the SQL."
            )
            raise source.error(token, "on this target, TIME ZONE cannot be a template", hint)
        if token.is_jinja:
            raise source.error(token, "a templated zone needs quotes", f"Write '{source.brief(tokens)}'.")
        return source.raw(tokens)

    def zone(self, tokens: Tokens) -> tuple[str | None, str | None]:
        """The zone's name and its template, one of which is None."""
        source, token, text = self.source, tokens[0], self.zone_text(tokens)
        if self.is_integer:
            raise source.error(token, "an integer axis has no time zone", "Remove TIME ZONE.")
        if self.type and not self.may_be_zoned:
            message = f"{self.name} is {self.type.sql}, which has no time zone"
            raise source.error(
                token, message, "Remove TIME ZONE, or convert the column to a zoned one in a subquery."
            )
        return (None, text) if _is_template(token) else (text, None)

    def origin(self, tokens: Tokens, is_outer: values.IsOuter) -> Point:
        word = tokens[0]
        if len(tokens) > 1 or word.key not in times.WEEKDAYS:
            is_stray = len(tokens) == 1 and word.kind is Is.WORD and not is_outer([word.text])
            if is_stray and (hint := suggest(tokens, 0, list(times.WEEKDAYS))):
                raise self.source.error(word, f"{word.text} is not a weekday", hint)
            return self.point(tokens, "the origin", is_outer)
        if self.is_integer:
            raise self.source.error(word, "an integer axis has no weekdays", "Write a whole number.")
        return times.WEEKDAYS[word.key]

    def point(self, tokens: Tokens, what: str, is_outer: values.IsOuter) -> Point:
        """An origin or a bound."""
        source, tokens = self.source, unbracket(tokens)
        if keys(tokens) == ["NULL"] or keys(tokens[:2]) == ["NULL", "::"]:
            raise source.error(tokens[0], f"{what} cannot be NULL", "Write a value, or leave the option out.")
        type_word, string = times.typed_string(tokens) or ("", tokens[0])
        number = values.signed_number(tokens)
        is_string = string.kind is Is.STRING and (len(tokens) == 1 or bool(type_word))
        if is_string and _is_template(string):
            return values.literal(source, [string])
        if self.is_integer and (is_string or number is not None):
            if number is None or number % 1 or abs(number) > _MAX_STEPS + (number < 0):
                message = f"{what} must be a whole number that fits a BIGINT, as the width is a number"
                raise source.error(
                    tokens[0], message, "Write one such as 100, or make the width an interval."
                )
            return int(number)
        if (
            number is not None
            and not source.syntax.has_time_types
            and not number % 1
            and abs(number) < 10**11
        ):
            return TimeLiteral(int(number) * 10**9, 0)  # Unix seconds, as the column may hold
        if number is not None or keys(tokens) in (["TRUE"], ["FALSE"]):
            raise source.error(tokens[0], f"{what} must be a time", "Write one such as '2026-01-31'.")
        is_cast = (is_string and "::" in keys(tokens)) or tokens[0].key == "CAST"
        if is_string and (times.looks_iso(string) or not is_cast or not source.syntax.has_time_types):
            time = times.literal(source, string, type_word)
            self._check_step(tokens, time.wall, what)
            return time
        point = values.expression(source, tokens, is_outer, not self.is_integer, is_point=True)
        is_constant = constants.is_constant(tokens)
        may_vary = constants.may_move(tokens, source.syntax) or any(token.templated for token in walk(tokens))
        return replace(point, may_read_columns=not is_constant, is_steady=is_constant and not may_vary)

    def bounds(
        self, start: Tokens | None, end: Tokens | None, is_outer: values.IsOuter
    ) -> tuple[Point | None, Point | None]:
        first = self.point(start, "the start", is_outer) if start else None
        last = self.point(end, "the end", is_outer) if end else None
        is_reversed = isinstance(first, int) and isinstance(last, int) and first > last
        if isinstance(first, TimeLiteral) and isinstance(last, TimeLiteral):
            is_comparable = (first.offset is None) == (last.offset is None)
            apart = last.wall - first.wall - ((last.offset or 0) - (first.offset or 0)) * 10**9
            is_reversed = apart < (0 if is_comparable else -2 * DAY_NANOS)
        if start and is_reversed:
            raise self.source.error(
                start[0], "the range starts after its end", "Write FROM the earlier TO the later."
            )
        return first, last

    def _check_step(self, tokens: Tokens, nanos: int, what: str) -> None:
        source = self.source
        if self.kind is Kind.DATE and nanos % DAY_NANOS:
            hint = "Write whole days, or cast the column to a timestamp in a subquery."
            raise source.error(tokens[0], f"{what} has part of a day, but {self.name} is a DATE", hint)
        if self.type and self.kind in TIMES and self.type.scale is not None:
            digits, holder = self.type.scale, f"{self.name}, which is {self.type.sql}"
        else:
            digits, holder = 9 if source.syntax.has_nanoseconds else 6, "this target can store"
        if nanos % 10 ** (9 - digits):
            raise source.error(
                tokens[0], f"{what} is finer than {holder}", f"Write whole {_STEP_NAMES[digits]}s."
            )
