"""Hands GAP FILL and time_bucket to the compiler's plan.

The compiler's resolver checks the user's own tokens and builds the IR. It is given the target's types for
the columns, and in place of each name or expression one token that stands for its translation.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace

from sqlglot import exp

from gfc import compiler, ir
from gfc.from_spark import casts, literals, numbers
from gfc.from_spark.catalog import engine_type
from gfc.from_spark.forms import Aggregated, Name, brackets, substr
from gfc.from_spark.functions import has_aggregate
from gfc.from_spark.kinds import TIMES, VAGUE, Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal, located
from gfc.from_spark.scope import Field, Names, Relation, Shape
from gfc.from_spark.script import Script
from gfc.from_spark.translator import Translator, computed
from gfc.from_spark.values import BOOLEAN, DATE, Type, Value
from gfc.from_spark.writers import Family, Writer
from gfc.front.follow import shapes
from gfc.front.follow.follower import Call
from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens, split, unbracket
from gfc.front.parse.clause import Aggregate, Fill
from gfc.front.parse.intervals import evaluate
from gfc.front.parse.relations import Found
from gfc.front.parse.units import UNITS
from gfc.front.resolve import joins, spellings
from gfc.front.resolve.resolver import Resolver
from gfc.front.resolve.times import WEEKDAYS
from gfc.front.resolve.values import signed_number
from gfc.plan.bucket import plan_bucket
from gfc.sql.nodes import FALSE, TRUE, Expr, Raw, all_of, form, walk

_TIME_WORDS = ("TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "DATE")


class _StandIns:
    """Translates parts of a clause or call. `source` then gives their SQL to the resolver."""

    def __init__(self, t: Translator) -> None:
        self.t, self.source = t, copy(t.script.words)
        self.source.syntax, self.source.edits = t.w.syntax, []

    def put(self, tokens: Tokens, sql: Expr, key: str = "") -> Tokens:
        start, end = tokens[0].start, tokens[-1].end
        self.source.replace(start, end, self.t.w.print(sql))
        return [Token(Is.PARAMETER, start, end, key=key)]

    def value(self, tokens: Tokens, series: Names | None = None) -> Tokens:
        """A literal stays as it is, since it takes the column's type. So does a macro of Grafana's."""
        t, tokens = self.t, unbracket(tokens)
        first, after_type = tokens[0], tokens[tokens[0].key in _TIME_WORDS :]
        is_word = len(tokens) == 1 and first.key in (*WEEKDAYS, "TRUE", "FALSE", "NULL")
        is_string = [token.kind for token in after_type] == [Is.STRING]
        is_macro = len(tokens) == 1 and first.text.startswith(("$_", "${"))
        if is_word or is_string or is_macro or signed_number(tokens) is not None:
            return tokens
        node = t.script.parse(first.start, tokens[-1].end, into=exp.Condition)
        for each in node.walk(prune=lambda each: isinstance(each, exp.Query)):
            if isinstance(each, exp.Column) and not series and each.name.upper() not in UNITS:
                raise Refusal(
                    f"the column {each.name} cannot stand here", "write a constant", each.this.meta["start"]
                )
        with located(first.start):
            return self.put(tokens, t.value(node, series or Names(t.w)).sql)

    def length(self, tokens: Tokens) -> Tokens:
        factor = evaluate(self.source, tokens).factor
        return _swapped(tokens, factor, self.value(factor)) if factor else tokens


def _swapped(tokens: Tokens, old: Tokens, new: Tokens) -> Tokens:
    """The tokens with `new` in place of `old`, at whatever depth that is."""
    if old[0] in tokens:
        at = tokens.index(old[0])
        return [*tokens[:at], *new, *tokens[at + len(old) :]]
    copies = [copy(token) if token.start < old[0].start < token.end else token for token in tokens]
    for token in set(copies) - set(tokens):
        token.inner = _swapped(token.inner, old, new)
    return copies


def _exactly(tokens: Tokens, name: str) -> Token:
    return Token(Is.NAME, tokens[0].start, tokens[-1].end, name)


def _spelled(name: str, fields: Iterable[Field]) -> str:
    return next((each.name for each in fields if each.name.lower() == name.lower()), name)


def check_join(t: Translator, site: Found) -> tuple[frozenset[str], list[str]]:
    """Checks the names in a clause over a join. Returns its tables, and the columns that the clause reads."""
    clause = t.front.clauses[site]
    joined = joins.Joined(t.script.words, t.front.follower, site, joins.joins_in(site.relation))
    filled = [] if clause.aggregates else clause.fills
    for tokens in [
        *clause.partition,
        *(key.column for key in clause.order),
        *(fill.column for fill in filled),
    ]:
        joined.check(tokens)
    for each in clause.aggregates:
        joined.unqualify(each.expression)
    return frozenset(joined.sides), list(joined.used)


def translate(t: Translator, site: Found, sql: Expr, scope: Names) -> tuple[Expr, Shape]:
    """Returns the filled relation and its columns. `scope` holds the input, and `sql` reads it."""
    w, written, place = t.w, t.front.clauses[site], t.front.follower.places[site]
    stand_ins, (relation,) = _StandIns(t), scope.relations
    inputs: dict[str, Field] = {}

    def column(tokens: Tokens) -> Tokens:
        *qualifiers, name = (part.text for part in names.dotted(tokens)[0])
        with located(tokens[0].start):
            found = replace(scope, outer=None).resolve(name, *qualifiers[-1:])
        inputs[found.name] = Field(found.name, found.value.type)
        return [_exactly(tokens, found.name)]

    partition = [column(tokens) for tokens in written.partition]
    order = [key._replace(column=column(key.column)) for key in written.order]
    linear = {fill.column[-1].text.lower() for fill in written.fills if fill.method.key == "LINEAR"}
    aggregates, results, fills, scales_known = [], [], [], all_of([])
    for tokens, name in written.aggregates:
        value = _aggregate(t, tokens, scope)
        checked = _scale_check(w, value.sql, value, name.text) if name.text.lower() in linear else value.sql
        aggregates.append(Aggregate(stand_ins.put(tokens, checked, key="("), _exactly([name], name.text)))
        results.append(Field(name.text, value.type))
    for tokens, method, constant, within in written.fills:
        if aggregates:
            tokens = [*tokens[:-1], _exactly(tokens[-1:], _spelled(tokens[-1].text, results))]
        else:
            tokens = column(tokens)
            results.append(own := inputs[tokens[0].text])
            if method.key == "LINEAR":
                scales_known &= _scale_check(w, TRUE, Value(w.name(own.name), own.type), own.name)
        fills.append(
            Fill(tokens, method, constant and stand_ins.value(constant), within and stand_ins.length(within))
        )
    if scales_known != TRUE:
        sql = form("(SELECT * FROM {}\nWHERE {}) AS {}", sql, scales_known, w.name(relation.alias))
    keys, time = [inputs[tokens[0].text] for tokens in partition], inputs[order[0].column[0].text]
    series = written.for_each and _series(t, stand_ins, written.for_each, keys, scope.outer)
    in_series = Names(w, relations=(Relation(t.new_alias(), series),)) if series else None
    clause = written._replace(
        partition=partition,
        order=order,
        bin_width=stand_ins.length(written.bin_width),
        origin=written.origin and stand_ins.value(written.origin),
        start=written.start and stand_ins.value(written.start, in_series),
        end=written.end and stand_ins.value(written.end, in_series),
        aggregates=aggregates,
        fills=fills,
        max_gap=written.max_gap and stand_ins.length(written.max_gap),
        bin_start=written.bin_start and _exactly([written.bin_start], written.bin_start.text),
        is_generated=written.is_generated and _exactly([written.is_generated], written.is_generated.text),
    )
    place = place._replace(
        input=_for_resolver(w, relation.shape, place.input),
        aggregates=_for_resolver(w, Shape(tuple(results)), shapes.Shape()),
        series=_for_resolver(w, series or Shape(), shapes.Shape()),
    )
    source = ir.Relation(
        w.print(sql),
        is_table=place.input.is_table,
        columns=tuple(each.column(w.syntax) for each in place.input.columns)
        if place.input.is_listed
        else None,
        may_have_more=bool(relation.shape.counts),
        is_correlated=place.is_correlated,
        order_is_seen=place.output.order_is_seen,
        partition_filter=_partition_filter(t, site, scope),
        may_be_filtered=t.front.conditions.may_filter_series(site),
        label=w.name(relation.alias).sql,
        number=t.statement.sites.index(site) + 1,
    )
    node = Resolver(stand_ins.source, site, place, None).resolve(
        clause, source, t.front.prefixes[site.height]
    )
    node = replace(node, fills=tuple(_with_text(t, *pair) for pair in zip(node.fills, fills, strict=True)))

    time_type = _filled(w, time.type, node.grid)
    shape = Shape((*keys, time, *results)) if node.one_row_per_bin else relation.shape
    fields = [replace(each, type=time_type) if each == time else each for each in shape.fields]
    appended = ((node.bin_start, time_type), (node.is_generated, BOOLEAN))
    fields += [Field(each.name, to) for each, to in appended if each]
    return Raw(compiler.lower(node, w.target, "\n  ")), replace(shape, fields=tuple(fields))


def _for_resolver(w: Writer, shape: Shape, followed: shapes.Shape) -> shapes.Shape:
    """The front end has followed the plain copies of stored columns. The others have Spark's types."""
    columns = []
    for each in shape.fields:
        known = followed.find(each.name, each.name.lower())
        type_ = (known.type if known.stored else None) or engine_type(w, each.type)
        columns.append(
            known._replace(name=each.name, identity=names.identity(each.name, w.syntax), type=type_)
        )
    return shapes.Shape(
        columns, is_complete=not shape.open_tables, rest=followed.rest, is_table=followed.is_table
    )


def _aggregate(t: Translator, tokens: Tokens, scope: Names) -> Value:
    node = t.script.parse(tokens[0].start, tokens[-1].end, into=exp.Condition)
    with located(tokens[0].start):
        value = t.value(node, replace(scope, aliases=t.w.captured_names))
        if spellings.has_window(tokens):
            raise Refusal("AGGREGATE cannot hold a window function", "write it outside the clause")
        if not has_aggregate(node):
            raise Refusal(f"{t.script.words.brief(tokens)} is not an aggregate", "write one such as max(v)")
        return computed(t.w, value)


def _series(
    t: Translator, stand_ins: _StandIns, token: Token, keys: list[Field], outer: Names | None
) -> Shape:
    """Translates the subquery of FOR EACH, giving the keys the letter case that they have in the input."""
    query = t.query(t.script.parse(token.start, token.end), outer)
    wanted = [_spelled(each.name, keys) for each in query.shape.fields]
    if wanted != [each.name for each in query.shape.fields] and not query.shape.open_tables:
        query = t.reselect(query, wanted)
    stand_ins.put([token], brackets(query.sql))
    return query.shape


def _partition_filter(t: Translator, site: Found, scope: Names) -> str | None:
    if condition := t.front.filters.of(site):
        t = copy(t)
        t.script = Script(condition)
        with suppress(Refusal):  # it is reported where the user wrote the condition
            return t.w.print(t.condition(t.script.parse(0, len(condition), into=exp.Condition), scope))
    return None


def _with_text(t: Translator, fill: ir.Fill, written: Fill) -> ir.Fill:
    """Respells a constant that is one of Spark's strings."""
    if not (fill.constant and written.constant and fill.constant.kind is ir.Kind.TEXT):
        return fill
    with located(written.constant[-1].start):
        text = literals.string(literals.unquote(t.script.words.raw(written.constant[-1:])))
    return replace(fill, constant=replace(fill.constant, sql=t.w.print(text.sql)))


def _scale_check(w: Writer, sql: Expr, value: Value, name: str) -> Expr:
    """LINEAR rounds by the column's type, which for a computed column only Spark's rules can give."""
    of = value.type
    if of.kind not in VAGUE or not of.altered:
        return sql
    is_decimal = of.if_integers and of.if_integers[0].kind is Kind.DECIMAL
    failing = w.has_lost_scale(value) | (numbers.all_integers(w, of) if is_decimal else FALSE)
    return w.require(sql, failing, f"LINEAR needs the type of {name}: {NEEDS_SCHEMA}")


def _is_on_seconds(grid: ir.Grid) -> bool:
    width, origin = grid.bin_width, grid.origin or ir.TimeLiteral(0)
    is_whole = width.unit is ir.Unit.MONTHS or not width.amount % 10**9
    return is_whole and isinstance(origin, ir.TimeLiteral) and not origin.wall % 10**9


def _filled(w: Writer, time: Type, grid: ir.Grid) -> Type:
    """On SQLite an added time is spelled like its neighbour, so it may have trailing zeros."""
    time = replace(time, whole_seconds=time.whole_seconds and _is_on_seconds(grid))
    if w.has_types or time.as_stored or time.whole_seconds or time.kind not in TIMES - {Kind.DATE}:
        return time
    return replace(
        time, kind=Kind.UNKNOWN if time.kind is Kind.TIME else time.kind, as_stored=True, altered=True
    )


def time_bucket(t: Translator, node: exp.Anonymous, scope: Names) -> Value:
    if len(node.expressions) not in (2, 3) or node.meta["start"] not in t.script.places:
        raise Refusal("time_bucket takes a width, a time and perhaps an origin")
    w, stand_ins, (words, at) = t.w, _StandIns(t), t.script.places[node.meta["start"]]
    time, (width, _, *origins) = (
        casts.time(w, t.value(node.expressions[1], scope)),
        split(words[at + 1].inner),
    )
    tokens = _swapped(words[at : at + 2], width, stand_ins.length(width))
    for origin in origins:
        tokens = _swapped(tokens, origin, stand_ins.value(origin))
    found = Call(tokens, engine_type(w, time.type) if w.has_types else None)
    bucket = spellings.bucket(stand_ins.source, found, t.front.prefixes[0], counts_from_1970=True)
    if bucket.grid.bin_width.unit is ir.Unit.STEPS:
        raise Refusal("the width of time_bucket must be an interval", "write one such as INTERVAL 5 MINUTES")
    # On SQLite the start of a bin is spelled like the time, so the plan gets the one spelling.
    is_whole = _is_on_seconds(bucket.grid)
    sql = time.sql if w.has_types else substr(w.wall(time), 1, 19) if is_whole else w.wall(time)
    is_grouped = any(isinstance(each, Aggregated) for each in walk(sql))
    bucket = replace(
        bucket, time=w.print(sql), is_column=isinstance(sql, Name), is_grouped=is_grouped, extreme=None
    )
    if len(bucket.time) > 500_000:
        raise Refusal("this expression is too large to translate", "compute a part of it in a subquery")
    sql = plan_bucket(bucket, w.target)
    sql = Aggregated(args=(form("{:operand}", sql),)) if is_grouped else sql
    if w.has_types:
        return Value(
            sql, Type(Kind.TIME, sources=time.type.sources) if time.kind is Kind.UNKNOWN else time.type
        )
    if time.kind is Kind.DATE:
        return Value(w.date(sql), DATE)
    is_date = w.declared(time.type.sources if time.kind in VAGUE else (), Family.DATE)
    sql = w.require(sql, is_date, f"time_bucket of a DATE: {NEEDS_SCHEMA}")
    return Value(sql, Type(Kind.NTZ, whole_seconds=is_whole, as_stored=not is_whole, altered=True))
