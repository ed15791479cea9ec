"""Respells the times and intervals in a clause's expressions, so that one spelling serves every target."""

from __future__ import annotations

from fractions import Fraction
from itertools import pairwise

from gfc.errors import CompileError
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, keys, unbracket, walk, word_set
from gfc.front.parse import intervals, items
from gfc.front.parse.units import Amount
from gfc.front.resolve import times
from gfc.ir import DAY_NANOS, TimeLiteral

_JOINS_OPERAND = word_set("+ - * / % || :: COLLATE FILTER IN OVER")


def respell(
    source: Source, tokens: Tokens, may_be_date: bool, in_query: bool = False, *, is_point: bool = False
) -> None:
    """Records the replacements in `source`."""
    for token in tokens:
        if token.inner and not token.is_site and not source.is_replaced(token):
            respell(source, token.inner, may_be_date, in_query or token.is_query, is_point=is_point)
    for before, after in pairwise(tokens):
        if before.key == "-" and after.is_jinja:  # a negative value would start a comment
            source.replace(before.start, before.end, "- ")
    index = 0
    while index < len(tokens):
        if source.syntax.has_time_types:
            index = _respell_typed(source, tokens, index, in_query)
        else:
            index = _respell_as_text(source, tokens, index, may_be_date, in_query, is_point)


def _respell_typed(source: Source, tokens: Tokens, index: int, in_query: bool) -> int:
    token, end = tokens[index], index + times.type_length(tokens, index)
    if (
        token.key in ("TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ")
        and end == index + 1
        and _is_string(tokens, end)
    ):
        has_offset = times.looks_iso(tokens[end]) and times.literal(source, tokens[end]).offset is not None
        # A subquery compares it with its own columns, so there TIMESTAMP is the engine's.
        if not (in_query and token.key == "TIMESTAMP"):
            is_zoned = has_offset or token.key == "TIMESTAMP_LTZ"
            source.replace(token.start, token.end, source.syntax.timestamp_types[is_zoned])
    elif found := interval_at(source, tokens, index, in_query):
        amount, end = found
        source.replace(token.start, tokens[end - 1].end, _spell(source, token, amount))
    elif not source.syntax.adds_days and _counts_days(tokens, index):
        source.replace(token.start, token.end, _spell(source, token, Amount(days=Fraction(token.text))))
    return max(end, index + 1)


def _counts_days(tokens: Tokens, index: int) -> bool:
    """Whether a whole number stands here that moves current_date or a DATE literal."""
    before = keys(tokens[max(index - 3, 0) : index])
    is_date = before[-2:-1] == ["CURRENT_DATE"] or (
        before[-3:-2] == ["DATE"] and _is_string(tokens, index - 2)
    )
    is_term = before[-1:] in (["+"], ["-"]) and key_at(tokens, index + 1) not in ("*", "/", "%")
    return is_date and is_term and tokens[index].kind is Is.NUMBER and tokens[index].text.isdigit()


def interval_at(source: Source, tokens: Tokens, index: int, in_query: bool) -> tuple[Amount, int] | None:
    is_cast = tokens[index].kind is Is.STRING and keys(tokens[index + 1 : index + 3]) == ["::", "INTERVAL"]
    is_literal = tokens[index].key == "INTERVAL" and key_at(tokens, index - 1) not in ("::", "AS")
    if not (is_cast or is_literal):
        return None
    try:
        return intervals.leading(source, "factor", tokens, index)
    except CompileError:
        count = tokens[index + is_literal : index + 2][:1]
        if in_query or not count or count[0].templated or count[0].kind not in (Is.NUMBER, Is.STRING):
            return None  # the engine's own, such as INTERVAL (:n) DAY
        raise


def _spell(source: Source, place: Token, amount: Amount) -> str:
    months = int(amount.months)
    days = amount.days + (amount.months - months) * 30
    seconds = (days - int(days)) * 86_400 + amount.nanos / 10**9
    parts: list[tuple[Fraction | int, str]] = [(months, "month"), (int(days), "day"), (seconds, "second")]
    terms = []
    for count, unit in [part for part in parts if part[0]] or [(0, "day")]:
        if not (term := source.syntax.interval(_decimal(count), unit)):
            raise source.error(
                place, "this interval is finer than the target's own can be", "Write a coarser one."
            )
        terms.append(term)
    if amount.factor:
        return source.syntax.multiplied.format(factor=source.sql(amount.factor), interval=terms[0])
    return terms[0] if len(terms) == 1 else f"({' + '.join(terms)})"


def _decimal(value: Fraction | int) -> str:
    whole, nanos = divmod(abs(round(value * 10**9)), 10**9)
    return "-" * (value < 0) + f"{whole}.{nanos:09}".rstrip("0").rstrip(".")


def _is_string(tokens: Tokens, index: int) -> bool:
    return index < len(tokens) and tokens[index].kind is Is.STRING


def _respell_as_text(
    source: Source, tokens: Tokens, index: int, may_be_date: bool, in_query: bool, is_point: bool
) -> int:
    """Where times are text, `current_date - 7` would silently be a number: read an operand and its shifts."""
    end = _operand_end(tokens, index)
    operand = tokens[index:end]
    if key_at(tokens, end) in ("+", "-") and interval_at(source, tokens, index, in_query):
        raise source.error(tokens[index], "an interval cannot come first here", "Write time + INTERVAL ....")
    typed = times.typed_string(operand)
    is_now = keys(operand) == ["NOW", "("] and not operand[1].inner
    is_now = is_now or keys(operand) == ["CURRENT_TIMESTAMP"]
    # Without the Z, a bound would be read as a time in the clause's zone.
    now = "(current_timestamp || 'Z')" if is_point else "current_timestamp"
    sql = source.raw([typed[1]]) if typed else now if is_now else source.sql(operand)
    string = typed[1] if typed else operand[0] if _is_string(operand, 0) else None
    known = times.literal(source, string) if string and times.looks_iso(string) else None
    is_date = (typed and typed[0] == "DATE") or _is_date(operand)
    if may_be_date and not (is_date or typed or known or is_now) and _starts_sum(tokens, index):
        sql, end = _plus_days(source, tokens, sql, end)
    while key_at(tokens, end) in ("+", "-") and end + 1 < len(tokens):
        shift = _shift(source, tokens, end, bool(is_date), in_query)
        if shift is None:
            break
        amount, stop = shift
        if known and not amount.factor:
            try:
                moved = times.plus_months(known, int(amount.months))
                known = TimeLiteral(moved.wall + round(amount.elapsed), known.offset)
                sql = f"'{times.spell(known)}'"
            except (ValueError, OverflowError):
                raise source.error(
                    tokens[end], "this time is out of range", "Years run from 1 to 9999."
                ) from None
        elif amount.months or not source.syntax.shift_time:
            hint = "Use the engine's own date(x, '-1 month'), or write the interval in days."
            raise source.error(tokens[end + 1], "this target cannot add this interval to an expression", hint)
        else:
            count = _decimal(amount.elapsed / 10**9)
            seconds = f"' || (({source.sql(amount.factor)}) * {count}) || '" if amount.factor else count
            sql, known = (
                source.syntax.shift_time(sql, seconds, not (amount.factor or amount.elapsed % 10**9)),
                None,
            )
        is_date, end = is_date and not amount.elapsed % DAY_NANOS, stop
        if is_date and in_query:  # where it may be compared, as text, with a column of dates
            sql = f"date({sql})"
    if not in_query:
        _refuse_number(source, tokens, index, end, bool(known or typed or is_now or is_date))
    if typed or is_now or end > index + len(operand):
        source.replace(tokens[index].start, tokens[end - 1].end, sql)
    return end


def _starts_sum(tokens: Tokens, index: int) -> bool:
    """Whether a whole operand, other than a number, starts here and is not part of other arithmetic."""
    is_joined = index > 0 and (tokens[index - 1].ends_operand or tokens[index - 1].key in _JOINS_OPERAND)
    return not is_joined and tokens[index].ends_operand and tokens[index].kind is not Is.NUMBER


def _plus_days(source: Source, tokens: Tokens, sql: str, start: int) -> tuple[str, int]:
    """Adds the numbers that follow `sql`, as days if it turns out to be a date. Also gives their end."""
    end = index = start
    while key_at(tokens, index) in ("+", "-", "*", "/", "%") and index + 1 < len(tokens):
        sign, first = tokens[index].key, tokens[index + 1]
        is_constant = first.kind in (Is.NUMBER, Is.PARAMETER) or first.is_jinja
        # Anything else after a minus may be a second date.
        if (
            (index == start and sign not in "+-")
            or (sign == "-" and not is_constant)
            or not first.ends_operand
        ):
            break
        if any(token.key == "INTERVAL" for token in walk([first])) or times.type_length(tokens, index + 1):
            break
        index = _operand_end(tokens, index + 1)
        if key_at(tokens, index) not in _JOINS_OPERAND - {"+", "-"}:
            end = index
    if end == start:
        return sql, end
    days = source.sql(tokens[start:end])
    shifted = f"date({sql}, (0 {days}) || ' days')"
    return f"CASE WHEN {sql} LIKE '____-__-__' THEN {shifted} ELSE {sql} {days} END", end


def _refuse_number(source: Source, tokens: Tokens, start: int, end: int, is_time: bool) -> None:
    """Arithmetic and casts read the text '2026-01-31' as the number 2026."""
    first = tokens[start]
    if is_time and (key_at(tokens, end) in ("+", "-") or key_at(tokens, start - 1) in ("+", "-")):
        message = "this target can only add an interval to a time, or a number of days to a date"
        raise source.error(first, message, "Write the time first, as in now() - INTERVAL 7 DAYS.")
    cast = items.cast_type(tokens[start : start + 2]) if first.key == "CAST" else None
    if cast and times.type_length(cast) and not is_time:
        message = "on this target, a cast to a time type gives a number"
        raise source.error(first, message, "Write date(x) or datetime(x), or leave the cast out.")


def _is_date(operand: Tokens) -> bool:
    operand = unbracket(operand)
    return key_at(operand, 0) == "CURRENT_DATE" or (key_at(operand, 0) == "DATE" and len(operand) > 1)


def _operand_end(tokens: Tokens, index: int) -> int:
    length = times.type_length(tokens, index)
    if length and _is_string(tokens, index + length):
        return index + length + 1
    if _is_string(tokens, index) and key_at(tokens, index + 1) == "::":
        return index + 2 + times.type_length(tokens, index + 2)
    if not tokens[index].ends_operand:
        return index + 1
    name, end = names.dotted(tokens, index)
    return end + (key_at(tokens, end) == "(") if name else index + 1


def _shift(
    source: Source, tokens: Tokens, sign: int, is_date: bool, in_query: bool
) -> tuple[Amount, int] | None:
    """Reads the interval, or the days, that the + or - at `sign` adds."""
    end = sign + 1
    while end < len(tokens) and (tokens[end].kind is Is.NUMBER or tokens[end].key == "*"):
        end += 1
    has_interval = end < len(tokens) and interval_at(source, unbracket(tokens[end : end + 1]), 0, True)
    has_interval = has_interval or (end < len(tokens) and interval_at(source, tokens, end, in_query))
    if not (has_interval or is_date):
        return None
    try:
        amount, end = intervals.leading(source, "term", tokens, sign + 1)
    except CompileError:
        if has_interval:
            raise
        if in_query:
            return None
        hint = "Write a number of days, or use the engine's own date(x, '-' || n || ' days')."
        raise source.error(tokens[sign + 1], "this target cannot add an expression to a date", hint) from None
    amount = amount.times(-1 if tokens[sign].key == "-" else 1)
    return (Amount(days=amount.number, factor=amount.factor) if amount.is_number else amount), end
