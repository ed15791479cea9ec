"""Comparisons: the forms in which two values are equal, or in order, as they are in Spark."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from gfc.from_spark import casts, literals
from gfc.from_spark.functions import scalar
from gfc.from_spark.kinds import EXACT, NUMBERS, TIMES, VAGUE, Kind
from gfc.from_spark.logic import mixes_text, unify
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.values import BOOLEAN, DATE, NTZ, ZONED, Type, Value
from gfc.from_spark.writers import Family, Writer
from gfc.sql.nodes import NULL, Expr, Op, Raw, Text, choose

_TEXT_OR_TIME = {Kind.UNKNOWN, Kind.TIME, Kind.STRING}
_NUMBER = re.compile(r" *[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *", re.ASCII)


def is_copy(of: Type) -> bool:
    return of.as_stored and not of.altered and bool(of.sources)


def distinguishable(w: Writer, values: Sequence[Value]) -> list[Value]:
    """The values, for DISTINCT or a set operation to tell apart as Spark would."""
    if w.has_types:
        return list(values)
    if all(is_copy(value.type) and value.kind not in TIMES for value in values):
        w.require_one_spelling([value.type for value in values])
        return list(values)
    return [Value(w.groupable(value), value.type.respelled) for value in values]


def comparable(w: Writer, values: Sequence[Value], ordering: bool, joining: bool = False) -> list[Expr]:
    """The operands, in forms that compare as in Spark. `joining`: they are columns of two relations."""
    kinds = {value.kind for value in values} - {Kind.NULL}
    types = [value.type for value in values]
    if Kind.OTHER in kinds:
        if ordering:
            raise Refusal("the order of values of this type may not be Spark's")
        return [value.sql for value in values]
    stored = not w.has_types and all(map(is_copy, types))
    if joining and stored and not ordering and (len(kinds) == 1 or kinds <= _TEXT_OR_TIME):
        w.require_one_spelling(types)
        return [value.sql for value in values]
    if kinds <= _TEXT_OR_TIME:
        return _texts_or_times(w, values, ordering)
    # SQLite compares an integer with a double exactly, where Spark rounds the integer first.
    rounds = not w.has_types and any(_may_be_huge(value) for value in values)
    if Kind.UNKNOWN in kinds and kinds <= NUMBERS | {Kind.UNKNOWN} and not rounds:
        unknown = next(value for value in values if value.kind is Kind.UNKNOWN)
        return [
            value.sql if value.kind is Kind.UNKNOWN else w.beside_number(unknown, value) for value in values
        ]
    if kinds <= EXACT | {Kind.NUMBER} or (kinds <= {Kind.INTEGER, Kind.DOUBLE} and not rounds):
        return [value.sql for value in values]
    if w.has_types and kinds <= TIMES | {Kind.UNKNOWN} and _zones_are_literal(values):
        return [value.sql for value in values]  # the column stays bare, for its index
    sqls, to = unify(w, values)
    if to.kind in TIMES and not w.has_types and (to.as_stored or to.kind is Kind.TIME):
        return [casts.wall(w, value) for value in values]
    return sqls


def _may_be_huge(value: Value) -> bool:
    return value.kind is Kind.DOUBLE and not (isinstance(value.literal, float) and abs(value.literal) < 2**53)


def _zones_are_literal(values: Sequence[Value]) -> bool:
    zoned = [value.literal for value in values if value.kind is Kind.ZONED]
    return all(isinstance(moment, datetime) and moment.tzinfo is None for moment in zoned)


def _texts_or_times(w: Writer, values: Sequence[Value], ordering: bool) -> list[Expr]:
    """The operands are strings, or of types that only the engine knows."""
    texts = [value.literal for value in values if isinstance(value.literal, str)]
    vague = next((each for each in values if each.kind in VAGUE or each.type.as_stored), None)
    moments = {text: moment for text in texts if vague and (moment := literals.read_time(text))}
    has_date = any(text.count("-") >= 2 for text in moments)
    if vague and not w.has_types:
        if has_date or not texts:
            mixes_text(w, [value for value in values if value.literal is None], NULL)
        return [_stored_operand(w, value, vague, has_date, bool(texts)) for value in values]
    sqls = [_cast_by_engine(w, value, texts, moments) if value is vague else value.sql for value in values]
    if ordering and not has_date:  # a collation on one operand is enough
        sqls[0] = w.sortable(replace(values[0], sql=sqls[0]))
    return sqls


def _cast_by_engine(w: Writer, vague: Value, texts: Sequence[str], moments: Mapping[str, datetime]) -> Expr:
    """The engine casts a string to the other operand's type. Fails where Spark's cast would differ."""
    sql, message = vague.sql, f"comparing with this string: {NEEDS_SCHEMA}"
    if any("." in text and _NUMBER.fullmatch(text) for text in texts):
        sql = w.unless_type(sql, [Family.DECIMAL, Family.REAL], message)
    for text, moment in moments.items():
        wall = literals.time(w, text, NTZ).sql
        if moment.utcoffset():  # beside a time without a zone Spark ignores it, and DuckDB 1.3 does not
            is_moved = w.cast(Text(text), NTZ).ne(wall)
            sql = w.guard(sql, w.has_type(vague.sql, Family.NTZ, Family.NANOS) & is_moved, message)
        elif moment.tzinfo is None and literals.is_repeated_somewhere(moment):
            is_repeated = w.instant(wall).ne(w.cast(wall, ZONED))
            sql = w.guard(sql, w.has_type(vague.sql, Family.ZONED) & is_repeated, message)
    return sql


def _stored_operand(w: Writer, value: Value, vague: Value, has_date: bool, has_text: bool) -> Expr:
    """SQLite compares a string as it is, where Spark would cast it to the other operand's type."""
    text, sources = value.literal, vague.type.sources if vague.kind is Kind.UNKNOWN else ()
    if not isinstance(text, str):
        return value.sql if has_text and not has_date else w.comparable(value, has_date)
    moment = literals.read_time(text)
    if moment and text.count("-") >= 2:
        if moment.utcoffset():
            hint = "write TIMESTAMP '...', since Spark ignores a string's offset beside a TIMESTAMP_NTZ"
            raise Refusal("cannot tell whether this string's offset counts", hint)
        as_time, as_date = literals.time(w, text, NTZ), literals.time(w, text, DATE)
        if as_time.literal == as_date.literal:
            return as_time.sql
        # Beside a DATE, Spark reads only the literal's date.
        return choose(w.has_type(vague.sql, Family.DATE), w.wall(as_date), as_time.sql)
    is_number = _NUMBER.fullmatch(text)
    if sources and (moment or (text.lower() in casts.TRUTH_WORDS and not is_number)):
        families = [Family.DATE, Family.NTZ] if moment else [Family.BOOLEAN]
        w.require(NULL, w.declared(sources, *families), f"comparing with this string: {NEEDS_SCHEMA}")
    if sources and is_number:
        numeric = w.declared(sources, Family.INTEGER, Family.DECIMAL, Family.DOUBLE)
        return choose(numeric, Raw(text.strip()), value.sql)
    return value.sql


def compare(w: Writer, operator: str, left: Value, right: Value, joining: bool = False) -> Value:
    first, second = comparable(w, [left, right], operator not in ("=", "<>", "<=>"), joining)
    return Value(Op("IS NOT DISTINCT FROM" if operator == "<=>" else operator, args=(first, second)), BOOLEAN)


@scalar("nullif")
def _nullif(w: Writer, value: Value, other: Value) -> Value:
    return Value(choose(compare(w, "=", value, other).sql, NULL, value.sql), value.type)
