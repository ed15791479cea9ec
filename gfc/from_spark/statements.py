"""Translates a statement: a query, or one that makes, fills or drops a table or view."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from gfc.from_spark import casts
from gfc.from_spark.expressions import read_type
from gfc.from_spark.forms import brackets, lines
from gfc.from_spark.kinds import TIMES, Kind
from gfc.from_spark.queries import QueryTranslator
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.scope import Field, Shape, stored_name, unknown_column
from gfc.from_spark.script import name_of, only, refuse
from gfc.from_spark.translator import Query
from gfc.from_spark.values import Value
from gfc.sql import nodes
from gfc.sql.nodes import Expr, Raw, form

_KNOWN = "a query, CREATE TABLE, CREATE VIEW, INSERT INTO, DROP or EXPLAIN"
_FIRST_WORDS = ("SELECT", "WITH", "VALUES", "FROM", "(", "CREATE", "INSERT", "DROP")
_FORMATS = (exp.FileFormatProperty, exp.SchemaCommentProperty)  # they change no row


def translate(t: QueryTranslator, start: int, end: int) -> Expr:
    first, *rest = t.script.between(start, end)
    word = t.script.written(first).upper()
    if word == "EXPLAIN" and rest:
        return form("EXPLAIN {}", translate(t, rest[0].start, end))
    if word not in _FIRST_WORDS:
        raise Refusal(
            f"a statement that starts with {word[:40]} cannot be translated", f"write {_KNOWN}", start
        )
    if word in ("CREATE", "DROP") and not {"TABLE", "VIEW"} & {token.text.upper() for token in rest[:5]}:
        raise Refusal(f"{word} is translated only for a table or view", offset=start)
    node = t.script.parse(start, end)
    if isinstance(node, exp.Create):
        return _create(t, node)
    if isinstance(node, exp.Insert):
        return _insert(t, node)
    if isinstance(node, exp.Drop):
        only(node, "tables", "this", "kind", "exists")
        name = _name(t, node.find(exp.Table))
        t.catalog.define(name, None)
        return form(f"DROP {node.kind} {'IF EXISTS ' * bool(node.args.get('exists'))}{{}}", t.w.name(*name))
    return _checked(t, t.query(node))


def _checked(t: QueryTranslator, query: Query) -> Expr:
    if any(each.type.kind is Kind.INTERVAL for each in query.shape.fields):
        t.w.need("an interval in the result", "CAST it to BIGINT, or write timestampdiff")
    # SQLite evaluates LIMIT once, before any row, and even if there is none.
    tests = [(failing, t.w.fail(message)) for failing, message in t.w.checks.items()]
    return (
        replace(query, limit=nodes.case(*tests, otherwise=query.limit or t.w.no_limit)) if tests else query
    ).sql


def _name(t: QueryTranslator, table: exp.Expr | None) -> tuple[str, ...]:
    if not isinstance(table, exp.Table):
        raise Refusal("expected the name of a table")
    only(table, "this", "db", "catalog")
    return t.catalog.look_up(t.w, tuple(map(name_of, table.parts)))[0]


def _target(t: QueryTranslator, node: exp.Expr) -> tuple[tuple[str, ...], list[exp.Expr]]:
    has_columns = isinstance(node.this, exp.Schema)
    return _name(
        t, node.this.this if has_columns else node.this
    ), node.this.expressions if has_columns else []


def _create(t: QueryTranslator, node: exp.Create) -> Expr:
    only(node, "this", "kind", "expression", "replace", "exists", "properties")
    w, (name, given) = t.w, _target(t, node)
    properties = node.args["properties"].expressions if node.args.get("properties") else []
    for each in properties:
        if not isinstance(each, (exp.TemporaryProperty, *_FORMATS)):
            raise Refusal("this option of a table or view cannot be translated from Spark", "leave it out")
    temporary = any(isinstance(each, exp.TemporaryProperty) for each in properties)
    condition = "IF NOT EXISTS " * bool(node.args.get("exists"))
    head = f"{'TEMPORARY ' * temporary}{node.kind} {condition}"
    if node.args.get("replace"):
        w.need(f"CREATE OR REPLACE {node.kind}", f"write DROP {node.kind} IF EXISTS before a plain CREATE")
        head = f"OR REPLACE {head}"
    if node.expression:
        query = t.renamed(
            t.query(node.expression),
            [each.this if isinstance(each, exp.ColumnDef) else each for each in given],
        )
        shape, body = query.shape, lines(Raw("AS"), _checked(t, query))
    else:
        columns = [_column(t, each) for each in given]
        shape, body = Shape(tuple(each for each, _ in columns)), brackets(*(sql for _, sql in columns))
    if not node.args.get("exists"):  # else an older table may stay
        t.catalog.define(name, shape, is_table=node.kind == "TABLE")
    return form(f"CREATE {head}{{}} {{}}", w.name(*name), body)


def _column(t: QueryTranslator, node: exp.Expr) -> tuple[Field, Expr]:
    if not isinstance(node, exp.ColumnDef) or not node.kind:
        raise refuse(node)
    rules = [each.kind for each in node.constraints if not isinstance(each.kind, exp.CommentColumnConstraint)]
    with located(node.this.meta.get("start")):
        if not all(
            isinstance(each, exp.NotNullColumnConstraint) and not any(each.args.values()) for each in rules
        ):
            raise Refusal("only NOT NULL and COMMENT are translated on a column")
        name, to = stored_name(t.w, name_of(node.this)), read_type(node.kind)
        if to.kind is Kind.FLOAT:
            t.w.need("FLOAT", "write DOUBLE")
    return Field(name, to), form(f"{{}} {t.w.type_name(to)}{' NOT NULL' * bool(rules)}", t.w.name(name))


def _insert(t: QueryTranslator, node: exp.Insert) -> Expr:
    only(node, "this", "expression")
    w, (name, given) = t.w, _target(t, node)
    shape, query = t.catalog.look_up(w, name)[1], t.query(node.expression)
    if shape.open_tables or query.shape.open_tables:
        raise Refusal("INSERT needs to know its columns, to cast values as Spark does", "give a schema")
    for each in given:
        if not shape.known(name_of(each)):
            raise unknown_column(name_of(each), [field.name for field in shape.fields])
    fields = [shape.known(name_of(each))[0] for each in given] or list(shape.fields)
    if len(fields) != len(query.shape.fields):
        raise Refusal(f"INSERT has {len(query.shape.fields)} values for {len(fields)} columns")
    values = [_assigned(t, value, each) for value, each in zip(t.columns(query), fields, strict=True)]
    head = form("INSERT INTO {} {}", w.name(*name), brackets(*(w.name(each.name) for each in fields)))
    return lines(head, _checked(t, t.coerced(query, values)))


def _assigned(t: QueryTranslator, value: Value, to: Field) -> Value:
    is_alike = value.kind is to.type.kind and (value.kind in TIMES or value.kind is Kind.INTEGER)
    if is_alike or to.type.kind in (Kind.OTHER, Kind.INTERVAL):
        return replace(value, sql=t.w.groupable(value))
    return casts.cast(t.w, value, replace(to.type, as_stored=False, sources=frozenset()))
