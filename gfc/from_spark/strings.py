"""The functions of strings."""

from __future__ import annotations

import re

from gfc.from_spark import casts, literals
from gfc.from_spark.functions import scalar
from gfc.from_spark.values import BOOLEAN, INT, STRING, Refusal, Value
from gfc.from_spark.writers import Writer


@scalar("concat")
def concat(w: Writer, first: Value, *rest: Value) -> Value:
    # The engines' own concat skips a NULL, where Spark's gives NULL.
    parts = [casts.cast(w, value, STRING).sql for value in (first, *rest)]
    return Value(f"({' || '.join(parts)})" if rest else parts[0], STRING)


@scalar("concat_ws")
def _concat_ws(w: Writer, separator: Value, first: Value, *rest: Value) -> Value:
    parts = [casts.cast(w, value, STRING).sql for value in (first, *rest)]
    return Value(w.join_strings(casts.string(w, separator), parts), STRING)


@scalar("upper ucase lower lcase", named=True)
def _change_case(name: str, w: Writer, value: Value) -> Value:
    return Value(w.change_case("upper" if name[0] == "u" else "lower", casts.string(w, value)), STRING)


def like(w: Writer, value: Value, pattern: Value, escape: str = "\\", ignore_case: bool = False) -> Value:
    if isinstance(pattern.literal, str):
        # Respelled with the backslash as its escape.
        mark = re.escape(escape)
        if not re.fullmatch(f"(?:{mark}[%_{mark}]|[^{mark}])*", pattern.literal):
            raise Refusal(f"in a LIKE pattern, {escape} must come before %, _ or {escape}")
        text = re.sub(
            rf"{mark}(.)|\\",
            lambda m: "\\" * (m[0][-1] in "%_\\") + m[0][-1],
            pattern.literal,
            flags=re.DOTALL,
        )
        pattern = literals.string(w, text.lower() if ignore_case else text)
    elif escape != "\\":
        raise Refusal("with ESCAPE, a LIKE pattern must be a string literal to be translated")
    else:
        pattern = (
            _change_case("lower", w, pattern) if ignore_case else Value(casts.string(w, pattern), STRING)
        )
    subject = _change_case("lower", w, value).sql if ignore_case else casts.string(w, value)
    return Value(w.like(subject, pattern), BOOLEAN)


@scalar("length len char_length character_length")
def _length(w: Writer, value: Value) -> Value:
    return Value(w.cast(f"length({casts.string(w, value)})", INT), INT)


@scalar("trim ltrim rtrim", named=True)
def trim(name: str, w: Writer, first: Value, second: Value | None = None) -> Value:
    # DuckDB's default takes every kind of space. The characters come first in Spark.
    characters = casts.string(w, first) if second else "' '"
    return Value(f"{name}({casts.string(w, second or first)}, {characters})", STRING)


@scalar("btrim")
def _btrim(w: Writer, value: Value, characters: Value | None = None) -> Value:
    return trim("trim", w, characters, value) if characters else trim("trim", w, value)


def _at_least(w: Writer, value: Value, least: int) -> str:
    if isinstance(value.literal, int):
        return str(max(value.literal, least))
    sql = casts.whole(w, value)
    return f"CASE WHEN {sql} < {least} THEN {least} ELSE {sql} END"


@scalar("substring substr")
def substring(w: Writer, value: Value, start: Value, length: Value | None = None) -> Value:
    text = casts.string(w, value)
    if isinstance(start.literal, int) and start.literal >= 0:
        rest = f", {_at_least(w, length, 0)}" if length else ""
        return Value(f"substr({text}, {max(start.literal, 1)}{rest})", STRING)
    # A negative start counts from the end, and what lies before the text uses up length.
    at = casts.whole(w, start)
    first = f"CASE WHEN {at} < 0 THEN length({text}) + {at} + 1 WHEN {at} = 0 THEN 1 ELSE {at} END"
    clamped = _at_least(w, Value(first, INT), 1)
    if length:
        clamped += ", " + _at_least(w, Value(f"({first} + {casts.whole(w, length)} - {clamped})", INT), 0)
    return Value(f"substr({text}, {clamped})", STRING)


@scalar("left")
def _left(w: Writer, value: Value, length: Value) -> Value:
    return substring(w, value, literals.integer(1), length)


@scalar("right")
def _right(w: Writer, value: Value, length: Value) -> Value:
    text = casts.string(w, value)
    start = Value(f"(length({text}) + 1 - {_at_least(w, length, 0)})", INT)
    return Value(f"substr({text}, {_at_least(w, start, 1)})", STRING)


@scalar("replace")
def _replace(w: Writer, value: Value, old: Value, new: Value | None = None) -> Value:
    operands = (casts.string(w, each) for each in (value, old, new or literals.string(w, "")))
    return Value(f"replace({', '.join(operands)})", STRING)


@scalar("instr")
def instr(w: Writer, value: Value, part: Value) -> Value:
    return Value(w.cast(f"{w.position}({casts.string(w, value)}, {casts.string(w, part)})", INT), INT)


@scalar("locate position")
def _locate(w: Writer, part: Value, value: Value) -> Value:
    return instr(w, value, part)


@scalar("contains startswith", named=True)
def _contains(name: str, w: Writer, value: Value, part: Value) -> Value:
    return Value(f"({instr(w, value, part).sql} {'> 0' if name == 'contains' else '= 1'})", BOOLEAN)


@scalar("endswith")
def _ends_with(w: Writer, value: Value, part: Value) -> Value:
    return Value(f"({_right(w, value, _length(w, part)).sql} = {casts.string(w, part)})", BOOLEAN)


@scalar("repeat")
def _repeat(w: Writer, value: Value, count: Value) -> Value:
    return Value(w.repeat(casts.string(w, value), _at_least(w, count, 0)), STRING)


@scalar("lpad rpad", named=True)
def _pad(name: str, w: Writer, value: Value, length: Value, filler: Value | None = None) -> Value:
    text, size = casts.string(w, value), _at_least(w, length, 0)
    missing = _at_least(w, Value(f"({size} - length({text}))", INT), 0)
    repeated = w.repeat(casts.string(w, filler) if filler else "' '", size)
    padding = f"substr({repeated}, 1, {missing})"
    padded = f"{padding} || {text}" if name == "lpad" else f"{text} || {padding}"
    return Value(f"substr({padded}, 1, {size})", STRING)


@scalar("split_part")
def _split_part(w: Writer, value: Value, separator: Value, place: Value) -> Value:
    mark, index = separator.text_literal("the separator"), place.whole_literal("the part's number")
    if not mark or not index:
        raise Refusal("split_part needs a separator that is not empty, and a part other than 0")
    text = casts.string(w, value)
    return Value(f"CASE WHEN {text} IS NOT NULL THEN {w.split_part(text, separator.sql, index)} END", STRING)
