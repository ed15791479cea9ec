"""Follows columns through a statement's CTEs, subqueries and joins, to each clause and `time_bucket`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from gfc.front.follow import computed, outputs, shapes
from gfc.front.follow.schema import Catalog
from gfc.front.follow.shapes import UNKNOWN, Known, Namespace, Shape
from gfc.front.lex import names
from gfc.front.lex.source import Source, Token, Tokens, key_at, keys, split, walk
from gfc.front.parse import items, outline
from gfc.front.parse.clause import Clause
from gfc.front.parse.outline import Cte, Join, Select
from gfc.front.parse.relations import Found, Item
from gfc.ir import Stored, Type


class Place(NamedTuple):
    """Where a clause stands."""

    input: Shape
    output: Shape
    scope: Namespace
    is_correlated: bool  # an outer query's columns are in reach
    series: Shape  # of the subquery in FOR EACH
    aggregates: Shape
    untyped: dict[Stored, str]  # the columns of dbt models that lack a type, each with a likely one


class Call(NamedTuple):
    """A call of `time_bucket`."""

    tokens: Tokens
    type: Type | None


class Follower:
    def __init__(self, source: Source, catalog: Catalog, clauses: Mapping[Found, Clause]) -> None:
        self.source, self.syntax, self.catalog, self.clauses = source, source.syntax, catalog, clauses
        self.places: dict[Found, Place] = {}
        self.selects: list[Select] = []
        self.calls: list[Call] = []
        self.unaliased: list[Token] = []  # subqueries in FROM
        self.doubtful_ctes: set[str] = set()  # names that Jinja may or may not define as CTEs
        self.bracketed: list[Item] = []  # filled relations alone in brackets
        self.ctes: list[Shape] = []
        self.named_queries: list[Cte] = []
        self.read_whole: set[Namespace] = set()  # where Jinja or COLUMNS(...) may read any column
        self.has_macro = False  # Jinja may read any CTE

    def statement(self, tokens: Tokens) -> None:
        self.query(tokens, Namespace()).mark_order_seen()
        shapes.opaque(self.ctes if self.has_macro else [])
        for scope in self.read_whole:
            shapes.opaque([scope.row, *scope.labels.values()])

    def query(self, tokens: Tokens, outer: Namespace) -> Shape:
        query, scope = outline.query(tokens), Namespace(outer)
        # Engines differ on whether a CTE sees itself and later ones, so nothing is assumed of those.
        early = {self._identity(cte.name): Shape() for cte in query.ctes}
        scope.ctes.update(early)
        self.doubtful_ctes.update(map(self._identity, query.doubtful))
        for cte in query.ctes:
            name = self._identity(cte.name)
            inner = Namespace(scope)
            if not query.is_recursive and "UNION" not in keys(cte.body.inner):
                inner.ctes[name] = outer.ctes.get(name) or self._table([cte.name])
            shape = self._renamed(self.query(cte.body.inner, inner), cte.renames)
            shape.indexes = ()  # An engine stores a CTE that is read twice, and that copy has no index.
            if name in self.doubtful_ctes or cte.name.templated or early[name].order_is_seen:
                shape.mark_order_seen()
            early[name].exposes.append(shape)
            scope.ctes[name] = early[name] if name in self.doubtful_ctes else shape
            self.ctes.append(shape)
            self.named_queries.append(cte)
        self._visit(query.other, scope)
        terms = [self._select(term, scope) for term in query.terms]
        is_by_name = any(term.tokens[0].key == "BY" for term in query.terms)
        if not terms or query.other or is_by_name:
            return shapes.opaque(terms)
        return terms[0] if len(terms) == 1 else shapes.stacked(terms)

    def _select(self, select: Select, outer: Namespace) -> Shape:
        self.selects.append(select)
        scope, sections = Namespace(outer), select.sections
        if select.tokens[0].is_query:
            inner = self.query(select.tokens[0].inner, outer)
            self._visit(select.tokens[1:], scope)
            return inner if len(select.tokens) == 1 else shapes.opaque([inner])
        scope.row = self._joins(select.joins, scope)
        if select.may_vary("FROM"):
            scope.row = shapes.opaque([scope.row])
        for word, tokens in sections.items():
            if word == "SELECT":  # only DISTINCT ON: the items are followed below
                self._visit(tokens[: 4 if key_at(tokens, 2) == "ON" else 0], scope)
            elif word != "FROM":
                self._visit(tokens, scope)
        if keys(select.tokens[:2]) == ["VALUES", "("]:
            return Shape([UNKNOWN] * len(split(select.tokens[1].inner)), is_complete=True)
        parts = [scope.row] if select.items is None else [self._item(item, scope) for item in select.items]
        shape = shapes.side_by_side(parts) if parts else Shape()
        if "" in sections or select.may_vary("SELECT"):
            return shapes.opaque([shape, scope.row])
        if select.counts_columns or "GROUP" in sections:  # GROUP BY must list all that `*` gives.
            shape.mark_order_seen()
        shape.is_table = scope.row.is_table and items.is_plain(select)
        shape.indexes, shape.is_filtered = scope.row.indexes, scope.row.is_filtered or bool(select.where)
        return shape

    def _joins(self, joins: list[Join], scope: Namespace) -> Shape:
        sides, shared = [], set()
        for join in joins:
            item = join.item
            shape = self._relation(item, scope)
            if item.body and item.is_subquery and not item.alias and not item.extras:
                self.unaliased.append(item.body)
            scope.has_relations = True
            if item.label:
                scope.labels[self._identity(self.label(item) or item.label)] = shape
            if "SEMI" not in join.words and "ANTI" not in join.words:
                sides.append(shape)
            if keys(join.condition[:2]) == ["USING", "("]:
                shared |= {self._identity(token) for token in join.condition[1].inner if token.is_name}
        scope.row = shapes.side_by_side(sides) if sides else Shape()
        is_natural = any("NATURAL" in join.words for join in joins)
        if len(joins) > outline.MAX_JOINS:
            scope.row = shapes.opaque([scope.row])
        elif shared or is_natural:
            is_in_place = self.syntax.keeps_using_in_place
            scope.row = shapes.sharing(scope.row, sides, None if is_natural else shared, is_in_place)
        if is_natural:
            scope.row.mark_order_seen()
        for join in joins:
            self._visit(join.condition, scope)
        return scope.row

    def label(self, item: Item) -> str | None:
        """The stored name that qualifies the relation's columns, if it can be known."""
        label = item.label
        if label is None or not label.templated:
            return names.stored(label, self.syntax) if label else None
        return names.of_model(label.text)

    def _relation(self, item: Item, scope: Namespace) -> Shape:
        body = item.body
        if item.site:
            shape = self._site(item.site, scope)
        elif body and item.is_subquery:
            shape = self.query(body.inner, scope)
        elif body:
            inner, joins = Namespace(scope), outline.joins(body.inner)
            shape = self._joins(joins, inner).derive(is_table=False)
            if len(joins) == 1 and joins[0].item.site:
                self.bracketed.append(item)
            scope.labels.update(inner.labels.maps[0])
        elif item.is_call or not item.name:
            self._visit(item.head, scope)
            shape = Shape()
        else:
            cte = scope.ctes.get(self._identity(item.name[0])) if len(item.name) == 1 else None
            shape = cte or self._table(item.name)
            self.has_macro |= item.name[0].templated and not names.is_relation_tag(item.name[0].text)
        self._visit(item.extras, scope)
        if not item.keeps_columns:
            return shapes.opaque([shape])
        return self._renamed(shape.derive(is_table=False) if item.extras else shape, item.renames)

    def _table(self, name: Tokens) -> Shape:
        if len(name) == 1 and name[0].is_jinja:
            return self.catalog.model(name[0].text)
        is_hidden = len(name) == 1 and self._identity(name[0]) in self.doubtful_ctes
        if is_hidden or any(part.templated for part in name):
            return Shape()
        return self.catalog.shape(name)

    def _site(self, site: Found, scope: Namespace) -> Shape:
        clause, is_correlated = self.clauses[site], scope.has_relations
        inner = Namespace(scope)
        shape = self._relation(site.relation, inner)
        if any(token.is_positional for token in walk(site.relation.tokens)):
            shape = shape.derive(is_table=False)
        if shape.is_listed:
            shape.mark_order_seen()  # the lowering may pair its `*` with a list
        # FOR EACH and AGGREGATE are followed below, as each has names of its own.
        firsts = {each.expression[0] for each in clause.aggregates}
        rest = [token for token in site.clause[2].inner if firsts.isdisjoint(token.inner[:1])]
        self._visit([token for token in rest if token is not clause.for_each], inner)
        series = self.query(clause.for_each.inner, inner) if clause.for_each else Shape()
        series.mark_order_seen()
        aggregates = self._aggregates(site, shape, inner)
        filled = outputs.for_fills(shape, clause, self.syntax)
        grouped = outputs.for_fills(aggregates, clause, self.syntax)
        output = outputs.of_clause(clause, shape, aggregates, series, self.syntax)
        untyped = outputs.untyped(clause, shape, aggregates, self.syntax)
        self.places[site] = Place(filled, output, inner, is_correlated, series, grouped, untyped)
        return output

    def _aggregates(self, site: Found, shape: Shape, outer: Namespace) -> Shape:
        scope, columns = Namespace(outer), []
        scope.row, scope.has_relations = shape, True
        if label := site.relation.label:
            scope.labels[self._identity(self.label(site.relation) or label)] = shape
        for expression, name in self.clauses[site].aggregates:
            self._visit(expression, scope)
            column = computed.column(self.source, expression, scope)
            columns.append(self._named(column, name))
        return Shape(columns, is_complete=True)

    def _item(self, item: Tokens, scope: Namespace) -> Shape:
        if found := items.star(item):
            qualifier, is_bare = found
            shape = scope.labels.get(self._identity(qualifier[-1])) if qualifier else scope.row
            if shape is not None and is_bare:
                return shape
            self._visit(item, scope)
            return shapes.opaque([shape or scope.row])
        expression, alias = items.without_alias(item)
        self._visit(expression, scope)
        if items.may_expand(expression) or (alias and alias.templated):
            return Shape()
        column = computed.column(self.source, expression, scope)
        if alias:
            column = self._named(column, alias)
        elif keys(expression) == ["TIME_BUCKET", "("]:
            column = column._replace(name="time_bucket", identity="time_bucket")
        elif not names.column_parts(expression):
            if items.is_generator(expression):
                return Shape()
            column = column._replace(name="", identity="")
        return Shape([column], is_complete=True)

    def _visit(self, tokens: Tokens, scope: Namespace) -> None:
        """Looks through expressions for subqueries, time_bucket, and whatever reads a whole row."""
        for at, token in enumerate(tokens):
            after = key_at(tokens, at + 1)
            if isinstance(token, Found):
                self._site(token, scope).mark_order_seen()
            elif token.is_query:
                self.query(token.inner, scope).mark_order_seen()
            elif token.inner:
                if key_at(tokens, at - 1) != "COUNT" or keys(token.inner) != ["*"]:
                    self._visit(token.inner, scope)
            elif items.is_bucket(tokens, at):
                call = tokens[at : at + 2]
                self.calls.append(Call(call, computed.bucketed(self.source, call, scope).type))
            elif token.is_jinja or token.key in ("COLUMNS", "#"):
                self.has_macro |= token.templated and not re.match(r"\{\{-?\s*config\b", token.text)
                self.read_whole.add(scope)
            elif token.key == "*" and (at == 0 or not tokens[at - 1].ends_operand):
                scope.row.mark_order_seen()
            elif token.is_name and (after != "." or _takes_whole_row(tokens[at + 2 : at + 3])):
                identity = self._identity(token)
                for named in (scope.labels.get(identity), scope.ctes.get(identity)):
                    if named:
                        named.mark_order_seen()

    def _renamed(self, shape: Shape, renames: list[Token]) -> Shape:
        if any(name.templated for name in renames):
            return shapes.opaque([shape])
        return shapes.renamed(shape, [self._named(UNKNOWN, name) for name in renames]) if renames else shape

    def _named(self, column: Known, name: Token) -> Known:
        return column._replace(name=names.stored(name, self.syntax), identity=self._identity(name))

    def _identity(self, name: Token | str) -> str:
        return names.identity(name, self.syntax)


def _takes_whole_row(field: Tokens) -> bool:
    """Postgres reads `t.f` as `f(t)`."""
    return any(token.key == "*" or token.text.lower().endswith(("to_json", "to_jsonb")) for token in field)
