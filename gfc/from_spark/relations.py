"""Translates FROM: tables, subqueries and joins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from gfc.from_spark import clause, comparisons, logic
from gfc.from_spark.scope import Column, Relation, Scope, Shape
from gfc.from_spark.source import SITE, name_of, offset_of, only, refuse
from gfc.from_spark.translator import Query, Translator
from gfc.from_spark.values import Refusal, Value, located


@dataclass
class Joined:
    sql: str
    scope: Scope
    conditions: list[str] = field(default_factory=list)  # of semi and anti joins, for WHERE


def translate(
    t: Translator, select: exp.Select, outer: Scope | None, source: Query | None = None
) -> tuple[str, Scope, list[str]]:
    if source:
        joined = _aliased(t, source.bracketed, t.new_alias(), source.shape, outer)
    elif select.args.get("from_"):
        joined = _joins(t, select.args["from_"].this, select.args.get("joins") or [], outer)
    else:
        joined = Joined("", Scope(t.w, outer))
    return joined.sql, joined.scope, joined.conditions


def _aliased(t: Translator, sql: str, alias: str, shape: Shape, outer: Scope | None) -> Joined:
    relation = Relation(alias.lower(), shape)
    scope = Scope(t.w, outer, (relation,))
    scope = replace(scope, star=tuple(scope.column(relation, each) for each in shape.fields))
    name = t.w.name(relation.alias)
    return Joined(sql if sql == name else f"{sql} AS {name}", scope)


def _primary(t: Translator, node: exp.Expr, outer: Scope | None, left: Scope | None = None) -> Joined:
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
        return _aliased(t, f"LATERAL {query.bracketed}", alias or t.new_alias(), query.shape, outer)
    if isinstance(node, exp.Subquery) and _is_relation(node.this):
        only(node, "this", "alias", "joins")
        if given:
            query = t.renamed(t.query(everything_in(node.this), outer), names)
            return _aliased(t, query.bracketed, alias or t.new_alias(), query.shape, outer)
        inner = _joins(t, node.this, node.this.args.get("joins") or [], outer)
        if inner.conditions:
            raise Refusal("a SEMI or ANTI join in brackets cannot be translated", "put it in a subquery")
        return replace(inner, sql=f"({inner.sql})") if len(inner.scope.relations) > 1 else inner
    if not isinstance(node, exp.Subquery | exp.Values):
        raise refuse(node)
    query = t.renamed(t.query(node, outer), names)
    return _aliased(t, query.bracketed, alias or t.new_alias(), query.shape, outer)


def _is_relation(node: exp.Expr) -> bool:
    """Whether brackets hold a table or a join, and not a query."""
    if isinstance(node, exp.Table) or (not isinstance(node, exp.Select) and node.args.get("joins")):
        return True
    return isinstance(node, exp.Subquery) and (bool(node.args.get("alias")) or _is_relation(node.this))


def everything_in(relation: exp.Expr) -> exp.Select:
    joins = relation.args.pop("joins", None)
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=relation), joins=joins)


def _table(t: Translator, node: exp.Table, outer: Scope | None) -> tuple[str, str, Shape]:
    if node.name.startswith(SITE):
        site = t.script.sites[int(node.name[1:])]
        span = site.relation.tokens[0].start, site.clause[0].start
        select = t.script.parse(*span, into=exp.Select)
        assert isinstance(select, exp.Select)
        sql, scope, conditions = translate(t, select, outer)
        if conditions or scope.merged:  # only a select list can give these joins Spark's columns
            query = t.query(t.script.parse(*span, into=exp.Select), outer)
            whole = _aliased(t, query.bracketed, t.new_alias(), query.shape, outer)
            sql, scope = whole.sql, whole.scope
        sql, shape = clause.translate(t, site, sql, scope)
        return sql, scope.relations[0].alias if len(scope.relations) == 1 else t.new_alias(), shape
    parts = tuple(name_of(part) for part in node.parts)
    if len(parts) == 1 and parts[0].lower() in t.ctes:
        name, shape = t.ctes[parts[0].lower()]
        return t.w.name(name), parts[0], shape
    t.table_names.add(parts[-1].lower())
    stored, shape = t.catalog.look_up(t.w, parts)
    return t.w.table(stored), parts[-1], shape


def _joins(t: Translator, first: exp.Expr, joins: Sequence[exp.Join], outer: Scope | None) -> Joined:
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
    on = t.condition(join.args["on"], both) if join.args.get("on") else None
    if join.kind in ("SEMI", "ANTI"):
        if pairs:
            raise Refusal(f"a {join.kind} join with USING cannot be translated", "write ON")
        exists = f"EXISTS (SELECT 1 FROM {right.sql}{f' WHERE {on.bare}' if on else ''})"
        return replace(left, conditions=[*left.conditions, f"({'NOT ' * (join.kind == 'ANTI')}{exists})"])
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
        tail = f"{word} {right.sql} USING ({', '.join(each.value.sql for each in merged)})"
    elif join.side or (on and on.sql != "TRUE"):
        tail = f"{word} {right.sql} ON {on.bare if on else 'TRUE'}"
    else:
        tail = f"{w.cross_join} {right.sql}"
    return Joined(f"{left.sql}\n{tail}", both, left.conditions)


def _shared_columns(t: Translator, join: exp.Join, left: Scope, right: Scope) -> list[tuple[Column, Column]]:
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
