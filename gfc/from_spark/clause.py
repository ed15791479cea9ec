"""Respells GAP FILL and time_bucket for the compiler: the target's names, strings and expressions."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from sqlglot import exp

from gfc.from_spark import casts, literals, numbers
from gfc.from_spark.functions import scalar
from gfc.from_spark.scope import Field, Relation, Scope, Shape
from gfc.from_spark.translator import Translator
from gfc.from_spark.values import (
    BOOLEAN,
    DATE,
    NEEDS_SCHEMA,
    SECOND,
    TIMES,
    VAGUE,
    Kind,
    Refusal,
    Type,
    Value,
    located,
)
from gfc.from_spark.writers import Writer
from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens
from gfc.front.parse.clause import parse
from gfc.front.parse.intervals import evaluate
from gfc.front.parse.relations import Found

_TIME_WORDS = ("TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "DATE")


def translate(t: Translator, site: Found, sql: str, relation: Relation) -> tuple[str, Shape]:
    """Returns the relation with its clause, and the result's columns."""
    w, clause = t.w, parse(t.script.words, site)
    scope = Scope(w, relations=(relation,))
    scope = replace(scope, star=tuple(scope.column(relation, each) for each in relation.shape.fields))
    changes: dict[int, tuple[int, str]] = {}  # by start: the end, and the new text

    def column(tokens: Tokens) -> Field:
        *qualifiers, name = (part.text for part in names.dotted(tokens)[0])
        with located(tokens[0].start):
            found = scope.resolve(name, *qualifiers[-1:])
        changes[tokens[0].start] = tokens[-1].end, w.name(found.name)
        return Field(found.name, found.value.type)

    time, *_ = [column(key.column) for key in clause.order]
    for tokens in clause.partition:
        column(tokens)
    filled = [(column(fill.column), fill.method.key) for fill in clause.fills]
    tests = [_scale_check(w, each) for each, method in filled if method == "LINEAR"]
    if tests := [test for test in tests if test != "TRUE"]:
        sql = f"(SELECT * FROM {sql} WHERE {' AND '.join(tests)}) AS {w.name(relation.alias)}"
    for tokens in clause.values:
        changes[tokens[0].start] = tokens[-1].end, _value(t, tokens)
    is_whole = not clause.origin and not evaluate(t.script.words, clause.bin_width).elapsed % 10**9
    time_type = _filled(w, replace(time.type, whole_seconds=time.type.whole_seconds and is_whole))
    fields = [replace(each, type=time_type) if each == time else each for each in relation.shape.fields]
    for token, to in ((clause.bin_start, time_type), (clause.is_generated, BOOLEAN)):
        if token:
            fields.append(Field(token.text, to))
            if t.script.words.raw([token]).upper() not in ("BIN_START", "IS_GENERATED"):
                changes[token.start] = token.end, w.name(token.text)
    return f"{sql} {_spell(t, site.clause, changes)}", replace(relation.shape, fields=tuple(fields))


def _scale_check(w: Writer, column: Field) -> str:
    """LINEAR rounds by the column's type, which for a computed column only Spark's rules can give."""
    of, test = column.type, "TRUE"
    if of.kind not in VAGUE or not of.altered:
        return test
    message = f"LINEAR needs the type of {column.name}: {NEEDS_SCHEMA}"
    if of.if_integers and of.if_integers[0].kind is Kind.DECIMAL:
        test = w.require(test, numbers.all_integers(w, of), message)
    failing = w.has_lost_scale(Value(w.name(column.name), of))
    return w.require(test, failing, message) if failing else test


def _filled(w: Writer, time: Type) -> Type:
    """On SQLite an added time is spelled like its neighbour, so it may have trailing zeros."""
    if w.has_types or time.as_stored or time.whole_seconds or time.kind not in TIMES - {Kind.DATE}:
        return time
    return replace(
        time, kind=Kind.UNKNOWN if time.kind is Kind.TIME else time.kind, as_stored=True, altered=True
    )


def _spell(t: Translator, tokens: Tokens, changes: dict[int, tuple[int, str]]) -> str:
    sql, done = "", 0
    for token in tokens:
        if token.start < done:
            continue
        done, text = changes.get(token.start) or (token.end, _token(t, token, changes))
        joined = not sql or token.key == "," or (token.start and t.script.text[token.start - 1].isalnum())
        sql += " " * (not joined) + t.mark(token.start) + text
    return sql


def _token(t: Translator, token: Token, changes: dict[int, tuple[int, str]]) -> str:
    if token.kind is Is.GROUP:
        return f"({_spell(t, token.inner, changes)})"
    if token.kind is Is.STRING:
        with located(token.start):
            return literals.string(t.w, literals.unquote(t.script.words.raw([token]))).sql
    return t.script.words.raw([token])


def _value(t: Translator, tokens: Tokens) -> str:
    if len(tokens) == 2 and tokens[0].key in _TIME_WORDS and tokens[1].kind is Is.STRING:
        return f"{tokens[0].key} {_token(t, tokens[1], {})}"  # it takes the time column's type
    node = t.script.parse(tokens[0].start, tokens[-1].end, into=exp.Condition)
    for each in node.walk(prune=lambda each: isinstance(each, exp.Query)):
        if isinstance(each, exp.Column):
            raise Refusal(
                f"the column {each.name} cannot stand here", "write a constant", each.this.meta["start"]
            )
    with located(tokens[0].start):
        value = t.value(node, Scope(t.w))
    return value.bare if value.literal is not None else value.sql


@scalar("time_bucket")
def _time_bucket(w: Writer, width: Value, time: Value, origin: Value | None = None) -> Value:
    if width.kind not in (Kind.INTERVAL, Kind.MONTHS) or not isinstance(width.literal, int):
        raise Refusal(
            "the width of time_bucket must be a constant interval", "write one such as INTERVAL 5 MINUTES"
        )
    time = casts.time(w, time)
    operands = [
        f"INTERVAL '{width.literal} {'months' if width.kind is Kind.MONTHS else 'microseconds'}'",
        time.sql,
    ]
    if origin and isinstance(origin.literal, datetime):
        operands.append(f"TIMESTAMP '{origin.literal.isoformat(' ')}'")
    elif origin:
        operands.append(origin.sql)
    if w.has_types:
        to = Type(Kind.TIME, sources=time.type.sources) if time.kind is Kind.UNKNOWN else time.type
        return Value(f"time_bucket({', '.join(operands)})", to)
    # The start of a bin is spelled like the time, so give the compiler the one spelling.
    is_whole = (width.kind is Kind.MONTHS or width.literal % SECOND == 0) and (
        origin is None or (isinstance(origin.literal, datetime) and not origin.literal.microsecond)
    )
    operands[1] = f"substr({w.wall(time)}, 1, 19)" if is_whole else w.wall(time)
    call = f"time_bucket({', '.join([operands[0], 'gfc_time', *operands[2:]])})"
    sql = f"(SELECT {call} FROM (SELECT {operands[1]} AS gfc_time))"
    if time.kind is Kind.DATE:
        return Value(w.date(sql), DATE)
    return Value(sql, Type(Kind.NTZ, whole_seconds=is_whole, as_stored=not is_whole, altered=True))
