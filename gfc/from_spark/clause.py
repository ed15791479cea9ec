"""Respells GAP FILL and time_bucket for the compiler: the target's names, strings and expressions."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from sqlglot import exp

from gfc.from_spark import casts, literals, numbers, select_list
from gfc.from_spark.functions import has_aggregate, scalar
from gfc.from_spark.scope import Field, Relation, Scope, Shape
from gfc.from_spark.translator import Query, Translator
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
from gfc.front.parse.units import UNITS
from gfc.front.resolve.times import WEEKDAYS

_TIME_WORDS = ("TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "DATE")


def translate(t: Translator, site: Found, sql: str, scope: Scope) -> tuple[str, Shape]:
    """Returns the relation with its clause, and the result's columns. `scope` holds the relation."""
    w, words, clause = t.w, t.script.words, parse(t.script.words, site)
    changes: dict[int, tuple[int, str]] = {}  # by start: the end, and the new text

    def change(tokens: Tokens, text: str) -> None:
        changes[tokens[0].start] = tokens[-1].end, text

    def column(tokens: Tokens) -> Field:
        *qualifiers, name = (part.text for part in names.dotted(tokens)[0])
        with located(tokens[0].start):
            found = replace(scope, outer=None).resolve(name, *qualifiers[-1:])
        change(tokens, found.value.sql if len(scope.relations) > 1 else w.name(found.name))
        return Field(found.name, found.value.type)

    time, *_ = [column(key.column) for key in clause.order]
    partition = [column(tokens) for tokens in clause.partition]
    linear = {fill.column[-1].text.lower() for fill in clause.fills if fill.method.key == "LINEAR"}
    results = []
    for tokens, name in clause.aggregates:
        value = _aggregate(t, tokens, scope)
        change(
            tokens,
            _scale_check(w, value.bare, value, name.text) if name.text.lower() in linear else value.bare,
        )
        change([name], w.name(name.text))
        results.append(Field(name.text, value.type))
    for fill in clause.fills:
        if clause.aggregates:
            written = fill.column[-1].text
            change(
                fill.column[-1:],
                w.name(next((f.name for f in results if f.name.lower() == written.lower()), written)),
            )
            continue
        results.append(each := column(fill.column))
        value = Value(w.name(each.name), each.type)
        if fill.method.key == "LINEAR" and (test := _scale_check(w, "TRUE", value, each.name)) != "TRUE":
            if len(scope.relations) > 1:
                raise Refusal(f"LINEAR needs the type of {each.name}", NEEDS_SCHEMA, fill.method.start)
            sql = f"(SELECT * FROM {sql} WHERE {test}) AS {w.name(scope.relations[0].alias)}"
    series = None
    if clause.for_each:
        query = _series(t, clause.for_each, partition, scope.outer)
        change([clause.for_each], query.bracketed)
        series = Scope(w, relations=(Relation(t.new_alias(), query.shape),))
    for tokens in clause.values:
        change(tokens, _value(t, tokens, series if tokens in (clause.start, clause.end) else None))
    for length in filter(None, [clause.bin_width, clause.max_gap, *(fill.within for fill in clause.fills)]):
        if factor := evaluate(words, length).factor:
            change(factor, f"({_value(t, factor)})")
    is_whole = not clause.origin and not evaluate(words, clause.bin_width).elapsed % 10**9
    time_type = _filled(w, replace(time.type, whole_seconds=time.type.whole_seconds and is_whole))
    shape = Shape((*partition, time, *results)) if clause.one_row_per_bin else scope.shape
    fields = [replace(each, type=time_type) if each == time else each for each in shape.fields]
    for token, to in ((clause.bin_start, time_type), (clause.is_generated, BOOLEAN)):
        if token:
            fields.append(Field(token.text, to))
            if words.raw([token]).upper() not in ("BIN_START", "IS_GENERATED"):
                change([token], w.name(token.text))
    return f"{sql} {_spell(t, site.clause, changes)}", replace(shape, fields=tuple(fields))


def _aggregate(t: Translator, tokens: Tokens, scope: Scope) -> Value:
    node = t.script.parse(tokens[0].start, tokens[-1].end, into=exp.Condition)
    with located(tokens[0].start):
        value = t.value(node, replace(scope, aliases=t.w.captured_names))
        if not has_aggregate(node) and not node.find(exp.Window):
            raise Refusal(f"{t.script.words.brief(tokens)} is not an aggregate", "write one such as max(...)")
        return select_list.computed(t.w, value)


def _series(t: Translator, brackets: Token, partition: list[Field], outer: Scope | None) -> Query:
    """The subquery of FOR EACH, with the partition's names in the same letter case as the input's."""
    query = t.query(t.script.parse(brackets.start, brackets.end), outer)
    spellings = {each.name.lower(): each.name for each in partition}
    own = [each.name for each in query.shape.fields]
    wanted = [spellings.get(name.lower(), name) for name in own]
    if wanted == own or query.shape.open_tables:
        return query
    return t.reselect(query, list(zip(wanted, t.columns(query), strict=True)))


def _scale_check(w: Writer, sql: str, value: Value, name: str) -> str:
    """LINEAR rounds by the column's type, which for a computed column only Spark's rules can give."""
    of = value.type
    if of.kind not in VAGUE or not of.altered:
        return sql
    message = f"LINEAR needs the type of {name}: {NEEDS_SCHEMA}"
    if of.if_integers and of.if_integers[0].kind is Kind.DECIMAL:
        sql = w.require(sql, numbers.all_integers(w, of), message)
    failing = w.has_lost_scale(value)
    return w.require(sql, failing, message) if failing else sql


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


def _value(t: Translator, tokens: Tokens, series: Scope | None = None) -> str:
    if len(tokens) == 2 and tokens[0].key in _TIME_WORDS and tokens[1].kind is Is.STRING:
        return f"{tokens[0].key} {_token(t, tokens[1], {})}"  # it takes the time column's type
    if len(tokens) == 1 and (
        tokens[0].key in WEEKDAYS or t.script.words.raw(tokens).startswith(("$_", "${"))
    ):
        return t.script.words.raw(tokens)  # a weekday, or one of Grafana's macros
    node = t.script.parse(tokens[0].start, tokens[-1].end, into=exp.Condition)
    for each in node.walk(prune=lambda each: isinstance(each, exp.Query)):
        if isinstance(each, exp.Column) and not series and each.name.upper() not in UNITS:
            raise Refusal(
                f"the column {each.name} cannot stand here", "write a constant", each.this.meta["start"]
            )
    with located(tokens[0].start):
        value = t.value(node, series or Scope(t.w))
    return value.bare if value.literal is not None else value.sql


@scalar("time_bucket")
def _time_bucket(w: Writer, width: Value, time: Value, origin: Value | None = None) -> Value:
    if width.kind not in (Kind.INTERVAL, Kind.MONTHS) or not isinstance(width.literal, int):
        hint = "write one such as INTERVAL 5 MINUTES or :seconds * INTERVAL 1 SECOND"
        raise Refusal("the width of time_bucket must be a constant interval, or a multiple of one", hint)
    time = casts.time(w, time)
    operands = [
        (f"({width.factor}) * " if width.factor else "")
        + f"INTERVAL '{width.literal} {'months' if width.kind is Kind.MONTHS else 'microseconds'}'",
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
