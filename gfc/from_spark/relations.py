"""Translates FROM: tables, subqueries and joins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from gfc.from_spark import clause, comparisons, logic
from gfc.from_spark.forms import aliased, brackets, exists, lines
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.scope import Column, Names, Relation, Shape
from gfc.from_spark.script import SITE, name_of, offset_of, only, refuse
from gfc.from_spark.translator import Query, Translator, where
from gfc.from_spark.values import Value
from gfc.front.parse.relations import Found
from gfc.front.resolve.joins import joins_in
from gfc.sql.nodes import NULL, TRUE, Expr, call, form


class Joined(NamedTuple):
    sql: Expr
    scope: Names
    conditions: list[Expr]  # of semi and anti joins, for WHERE


def translate(t: Translator, select: exp.Select, outer: Names | None, source: Query | None = None) -> Joined:
    if source:
        return _subquery(t, source, None, outer)
    if select.args.get("from_"):
        return _joins(t, select.args["from_"].this, select.args.get("joins") or [], outer)
    return Joined(NULL, Names(t.w, outer), [])


def _aliased(t: Translator, sql: Expr, alias: str | None, shape: Shape, outer: Names | None) -> Joined:
    relation = Relation((alias or t.new_alias()).lower(), shape)
    scope = Names(t.w, outer, (relation,))
    scope = replace(scope, star=tuple(scope.column(relation, each) for each in shape.fields))
    name = t.w.name(relation.alias)
    return Joined(sql if sql == name else aliased(sql, name), scope, [])


def _subquery(t: Translator, query: Query, alias: str | None, outer: Names | None) -> Joined:
    return _aliased(t, brackets(query.sql), alias, query.shape, outer)


def _primary(t: Translator, node: exp.Expr, outer: Names | None, left: Names | None = None) -> Joined:
    given = node.args.get("alias")
    alias, names = (name_of(given.this) if given and given.this else None), (given.columns if given else [])
    if isinstance(node, exp.Table):
        only(node, "this", "db", "catalog", "alias", "joins")
        if not isinstance(node.this, exp.Identifier):
            raise Refusal(
                "a table function cannot be translated from Spark", "write VALUES or a recursive CTE"
            )
        if names:
            raise Refusal("renaming a table's columns cannot be translated", "rename them in a subquery")
        sql, own_name, shape = _table(t, node, outer)
        return _aliased(t, sql, alias or own_name, shape, outer)
    if isinstance(node, exp.Lateral):
        t.w.need("LATERAL")
        only(node, "this", "alias")
        query = t.renamed(t.query(node.this, left), names)
        return _aliased(t, call("LATERAL ", query.sql), alias, query.shape, outer)
    if isinstance(node, exp.Subquery) and _is_relation(node.this):
        only(node, "this", "alias", "joins")
        if given:
            joins = node.this.args.pop("joins", None)
            select = exp.Select(expressions=[exp.Star()], from_=exp.From(this=node.this), joins=joins)
            return _subquery(t, t.renamed(t.query(select, outer), names), alias, outer)
        inner = _joins(t, node.this, node.this.args.get("joins") or [], outer)
        if inner.conditions:
            raise Refusal("a SEMI or ANTI join in brackets cannot be translated", "put it in a subquery")
        return inner._replace(sql=brackets(inner.sql)) if len(inner.scope.relations) > 1 else inner
    if not isinstance(node, exp.Subquery | exp.Values):
        raise refuse(node)
    return _subquery(t, t.renamed(t.query(node, outer), names), alias, outer)


def _is_relation(node: exp.Expr) -> bool:
    """Whether brackets hold a table or a join, and not a query."""
    if isinstance(node, exp.Table) or (not isinstance(node, exp.Select) and node.args.get("joins")):
        return True
    return isinstance(node, exp.Subquery) and (bool(node.args.get("alias")) or _is_relation(node.this))


def _filled(t: Translator, site: Found, outer: Names | None) -> tuple[Expr, str, Shape]:
    """A relation with its clause. A join becomes one relation first."""
    select = t.script.parse(site.relation.tokens[0].start, site.clause[0].start, into=exp.Select)
    assert isinstance(select, exp.Select)
    if len(joins_in(site.relation)) < 2:
        sql, scope, _ = translate(t, select, outer)
    else:
        tables, used = clause.check_join(t, site)
        # The engine then refuses a name that two tables have, where SELECT * might take the first.
        tests = (exp.to_column(name, dialect="spark").is_(exp.Null()) for name in used)
        select.set("where", exp.Where(this=exp.or_(exp.true(), *tests)))
        label = site.relation.label
        sql, scope, _ = _subquery(t, t.query(select, outer), label.text if label else None, outer)
        scope = replace(scope, joined=tables)
    sql, shape = clause.translate(t, site, sql, scope)
    return sql, scope.relations[0].alias, shape


def _table(t: Translator, node: exp.Table, outer: Names | None) -> tuple[Expr, str, Shape]:
    if node.name.startswith(SITE):
        return _filled(t, t.script.sites[int(node.name[1:])], outer)
    parts = tuple(name_of(part) for part in node.parts)
    if len(parts) == 1 and parts[0].lower() in t.ctes:
        name, shape = t.ctes[parts[0].lower()]
        return t.w.name(name), parts[0], shape
    t.table_names.add(parts[-1].lower())
    stored, shape = t.catalog.look_up(t.w, parts)
    return t.w.name(*stored), parts[-1], shape


def _joins(t: Translator, first: exp.Expr, joins: Sequence[exp.Join], outer: Names | None) -> Joined:
    with located(offset_of(first)):
        left = _primary(t, first, outer)
    for join in joins:
        with located(offset_of(join.this)):
            only(join, "this", "on", "using", "side", "kind", "method")
            if join.this.args.get("joins"):
                raise Refusal("a join inside another's ON cannot be translated", "write brackets around it")
            left = _join(t, join, left, _primary(t, join.this, outer, left.scope))
    return left


def _join(t: Translator, join: exp.Join, left: Joined, right: Joined) -> Joined:
    w, a, b = t.w, left.scope, right.scope
    if join.method not in ("", "NATURAL") or join.kind not in ("", "INNER", "OUTER", "CROSS", "SEMI", "ANTI"):
        raise refuse(join)
    if left.conditions and join.side in ("RIGHT", "FULL"):
        raise Refusal(
            f"a {join.side} join after a SEMI or ANTI join cannot be translated", "write a subquery"
        )
    if repeated := {each.alias for each in a.relations} & {each.alias for each in b.relations}:
        raise Refusal(f"two relations here are named {min(repeated)}", "give one another alias")
    both = replace(a, relations=a.relations + b.relations, merged=a.merged + b.merged, star=a.star + b.star)
    pairs = _shared_columns(t, join, a, b)
    on = t.condition(join.args["on"], both) if join.args.get("on") else TRUE
    if join.kind in ("SEMI", "ANTI"):
        if pairs:
            raise Refusal(f"a {join.kind} join with USING cannot be translated", "write ON")
        found = exists(lines(form("SELECT 1 FROM {}", right.sql), *where(on)))
        return left._replace(conditions=[*left.conditions, ~found if join.kind == "ANTI" else found])
    word = f"{join.side} JOIN".strip()
    if pairs:
        merged = [
            Column(
                first.name,
                Value(w.name(first.name), logic.common_type([first.value.type, second.value.type])),
            )
            for first, second in pairs
        ]
        names = {each.name.lower() for each in merged}
        others = [
            [each for each in columns if each.name.lower() not in names]
            for columns in (both.merged, both.star)
        ]
        both = replace(both, merged=(*merged, *others[0]), star=(*merged, *others[1]))
        tail = form(f"{word} {{}} USING {{}}", right.sql, brackets(*(each.value.sql for each in merged)))
    elif join.side or join.args.get("on"):
        tail = form(f"{word} {{}} ON {{}}", right.sql, on)
    else:
        tail = form(f"{w.cross_join} {{}}", right.sql)
    return Joined(lines(left.sql, tail), both, left.conditions)


def _shared_columns(t: Translator, join: exp.Join, left: Names, right: Names) -> list[tuple[Column, Column]]:
    names = [name_of(each) for each in join.args.get("using") or []]
    if join.method:
        if left.open_tables or right.open_tables:
            raise Refusal("a NATURAL join needs to know its columns", "give a schema, or write USING")
        names = [
            each.name for each in left.star if any(each.name.lower() == o.name.lower() for o in right.star)
        ]
    left, right = replace(left, outer=None), replace(right, outer=None)
    pairs = [(left.resolve(name), right.resolve(name)) for name in names]
    for first, second in pairs:
        values = [first.value, second.value]
        if comparisons.comparable(t.w, values, ordering=False, joining=True) != [
            value.sql for value in values
        ]:
            raise Refusal(
                f"{t.w.title} would not compare the two columns {first.name} as Spark does", "write ON"
            )
    return pairs
