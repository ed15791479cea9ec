"""The functions of strings."""

from __future__ import annotations

import re

from gfc.from_spark import casts, literals
from gfc.from_spark.forms import joined, substr
from gfc.from_spark.functions import scalar
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import BOOLEAN, INT, STRING, Value
from gfc.from_spark.writers import Writer
from gfc.sql.nodes import Expr, Number, Text, call, choose, op


@scalar("concat")
def concat(w: Writer, first: Value, *rest: Value) -> Value:
    # The engines' own concat skips a NULL, where Spark's gives NULL.
    parts = [casts.cast(w, value, STRING).sql for value in (first, *rest)]
    return Value(joined(*parts), STRING)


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
        pattern = literals.string(text.lower() if ignore_case else text)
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
    return Value(w.cast(call("length", casts.string(w, value)), INT), INT)


@scalar("trim ltrim rtrim", named=True)
def trim(name: str, w: Writer, first: Value, second: Value | None = None) -> Value:
    # DuckDB's default takes every kind of space. The characters come first in Spark.
    characters = casts.string(w, first) if second else Text(" ")
    return Value(call(name, casts.string(w, second or first), characters), STRING)


@scalar("btrim")
def _btrim(w: Writer, value: Value, characters: Value | None = None) -> Value:
    return trim("trim", w, characters, value) if characters else trim("trim", w, value)


def _whole(w: Writer, value: Value) -> Expr:
    return Number(value.literal) if isinstance(value.literal, int) else casts.whole(w, value)


def _at_least(number: Expr, least: int) -> Expr:
    return choose(number < least, least, number)


@scalar("substring substr")
def substring(w: Writer, value: Value, start: Value, length: Value | None = None) -> Value:
    text, at = casts.string(w, value), _whole(w, start)
    # A negative start counts from the end, and what lies before the text uses up length.
    first = choose(at < 0, call("length", text) + at + 1, _at_least(at, 1))
    clamped = _at_least(first, 1)
    span = [_at_least(_whole(w, length) + (first - clamped), 0)] if length else []
    return Value(substr(text, clamped, *span), STRING)


@scalar("left")
def _left(w: Writer, value: Value, length: Value) -> Value:
    return substring(w, value, literals.integer(1), length)


@scalar("right")
def _right(w: Writer, value: Value, length: Value) -> Value:
    text = casts.string(w, value)
    return Value(
        substr(text, _at_least(call("length", text) + 1 - _at_least(_whole(w, length), 0), 1)), STRING
    )


@scalar("replace")
def _replace(w: Writer, value: Value, old: Value, new: Value | None = None) -> Value:
    operands = (casts.string(w, each) for each in (value, old, new or literals.string("")))
    return Value(call("replace", *operands), STRING)


@scalar("instr")
def instr(w: Writer, value: Value, part: Value) -> Value:
    return Value(w.cast(call(w.position, casts.string(w, value), casts.string(w, part)), INT), INT)


@scalar("locate position")
def _locate(w: Writer, part: Value, value: Value) -> Value:
    return instr(w, value, part)


@scalar("contains startswith", named=True)
def _contains(name: str, w: Writer, value: Value, part: Value) -> Value:
    return Value(op(">=" if name == "contains" else "=", instr(w, value, part).sql, 1), BOOLEAN)


@scalar("endswith")
def _ends_with(w: Writer, value: Value, part: Value) -> Value:
    return Value(_right(w, value, _length(w, part)).sql.eq(casts.string(w, part)), BOOLEAN)


@scalar("repeat")
def _repeat(w: Writer, value: Value, count: Value) -> Value:
    return Value(w.repeat(casts.string(w, value), _at_least(_whole(w, count), 0)), STRING)


@scalar("lpad rpad", named=True)
def _pad(name: str, w: Writer, value: Value, length: Value, filler: Value | None = None) -> Value:
    text, size = casts.string(w, value), _at_least(_whole(w, length), 0)
    repeated = w.repeat(casts.string(w, filler) if filler else Text(" "), size)
    padding = substr(repeated, 1, _at_least(size - call("length", text), 0))
    return Value(substr(joined(padding, text) if name == "lpad" else joined(text, padding), 1, size), STRING)


@scalar("split_part")
def _split_part(w: Writer, value: Value, separator: Value, place: Value) -> Value:
    mark, index = separator.text_literal("the separator"), place.whole_literal("the part's number")
    if not mark or not index:
        raise Refusal("split_part needs a separator that is not empty, and a part other than 0")
    text = casts.string(w, value)
    return Value(choose(~text.is_null(), w.split_part(text, separator.sql, index)), STRING)
