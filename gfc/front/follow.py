"""Follows columns through a statement's CTEs, subqueries and joins, to each clause and `time_bucket`."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import NamedTuple

from gfc.front import items, names, outline, shapes, types
from gfc.front.outline import Join, Select
from gfc.front.parse import Clause
from gfc.front.relations import Item
from gfc.front.scan import Found
from gfc.front.schema import Catalog
from gfc.front.shapes import Known, Shape
from gfc.front.source import Is, Source, Token, Tokens, key_at, keys, split, unbracket, walk, word_set
from gfc.ir import Kind, Stored, Type
from gfc.ir import Source as Rereading


class Scope:
    """The CTEs and relations that a name can refer to."""

    def __init__(self, parent: Scope | None = None) -> None:
        self.ctes: ChainMap[str, Shape] = parent.ctes.new_child() if parent else ChainMap()
        self.labels: ChainMap[str, Shape] = parent.labels.new_child() if parent else ChainMap()
        self.has_relations: bool = bool(parent and parent.has_relations)
        self.row = Shape()  # what `*` gives here


class Place(NamedTuple):
    """Where a clause stands."""

    input: Shape
    output: Shape
    scope: Scope
    is_correlated: bool  # an outer query's columns are in reach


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
        self.hidden: set[str] = set()  # names that may be CTEs which the outline could not place

    def statement(self, tokens: Tokens) -> None:
        self.query(tokens, Scope()).see()

    def query(self, tokens: Tokens, outer: Scope) -> Shape:
        query, scope = outline.query(tokens), Scope(outer)
        # Engines differ on whether a CTE sees itself and later ones, so nothing is assumed of those.
        early = {self._identity(cte.name): Shape() for cte in query.ctes}
        scope.ctes.update(early)
        if self.source.blocks or any(token.is_jinja for token in query.other):
            self._hide_stray_ctes(tokens, query)
        for cte in query.ctes:
            name = self._identity(cte.name)
            inner = Scope(scope)
            if not query.is_recursive and "UNION" not in keys(cte.body.inner):
                inner.ctes[name] = outer.ctes.get(name) or self._table([cte.name])
            shape = self._renamed(self.query(cte.body.inner, inner), cte.renames)
            if name in self.hidden or cte.name.templated or early[name].is_seen:
                shape.see()
            early[name].exposes.append(shape)
            scope.ctes[name] = early[name] if name in self.hidden else shape
        self._visit(query.other, scope)
        terms = [self._select(term, scope) for term in query.terms]
        if (
            not terms
            or query.other
            or (len(terms) > 1 and any(key_at(t.tokens, 0) == "BY" for t in query.terms))
        ):
            return _opaque(terms)
        return terms[0] if len(terms) == 1 else shapes.stacked(terms)

    def _hide_stray_ctes(self, tokens: Tokens, query: outline.Query) -> None:
        """Jinja may define a CTE twice, only sometimes, or where the outline does not look for one."""
        placed = {cte.name for cte in query.ctes}
        has_blocks = any(token.kind is Is.BLOCK for token in tokens)
        for at, token in enumerate(tokens):
            if (
                token.is_name
                and key_at(tokens, at + 1) in ("AS", "(")
                and (has_blocks or token not in placed)
            ):
                self.hidden.add(self._identity(token))

    def _select(self, select: Select, outer: Scope) -> Shape:
        self.selects.append(select)
        scope, sections = Scope(outer), select.sections
        if select.tokens[0].is_query:
            inner = self.query(select.tokens[0].inner, outer)
            self._visit(select.tokens[1:], scope)
            return inner if len(select.tokens) == 1 else _seen(inner).derive(source=Rereading.QUERY)
        scope.row = self._joins(select.joins, scope)
        for word, tokens in sections.items():
            if word == "SELECT":  # its stars are followed below
                self._visit(tokens[: 4 if key_at(tokens, 2) == "ON" else 0], scope)
            elif word != "FROM":
                self._visit(tokens, scope)
        if keys(select.tokens[:2]) == ["VALUES", "("]:
            return Shape([Known("", "")] * len(split(select.tokens[1].inner)), is_complete=True)
        parts = [scope.row] if select.items is None else [self._item(item, scope) for item in select.items]
        shape = shapes.side_by_side(parts) if parts else Shape()
        if "" in sections or any(token.kind is Is.BLOCK for token in select.tokens) or _has_macro(select):
            return _opaque([shape, scope.row])
        sorting = [sections.get(word, ()) for word in ("GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE")]
        has_ordinal = any(
            token.kind is Is.NUMBER or token.key == "ALL" for part in sorting for token in walk(part)
        )
        if has_ordinal or keys(sections.get("SELECT", ())[1:3]) == ["DISTINCT", "ON"]:
            shape.see()
        shape.source = scope.row.source if self._is_plain(select) else Rereading.QUERY
        return shape

    def _is_plain(self, select: Select) -> bool:
        return (
            len(select.joins) == 1
            and select.sections.keys() <= {"SELECT", "FROM", "WHERE"}
            and key_at(select.sections.get("SELECT", ()), 1) != "DISTINCT"
            and all(
                (items.star(item) or ([], False))[1] or names.column_parts(items.without_alias(item)[0])
                for item in select.items or ()
            )
            and items.is_repeatable(select.sections.get("WHERE", ()))
        )

    def _joins(self, joins: list[Join], scope: Scope) -> Shape:
        parts, shared, is_natural = [], set(), False
        for join in joins:
            shape = self._relation(join.item, scope)
            if join.item.body and join.item.body.is_query and not join.item.alias and not join.item.extras:
                self.unaliased.append(join.item.body)
            scope.has_relations = True
            if join.item.label:
                scope.labels[self._identity(join.item.label)] = shape
            elif join.item.name or (join.item.body and join.item.body.site):
                shape.see()
            if join.item.label and join.item.label.templated and not join.item.alias:
                scope.labels[self._identity(self.label(join.item) or "")] = shape
            if "SEMI" not in join.words and "ANTI" not in join.words:
                parts.append(shape)
            is_natural |= "NATURAL" in join.words
            if keys(join.condition[:2]) == ["USING", "("]:
                shared |= {self._identity(token) for token in join.condition[1].inner if token.is_name}
        scope.row = row = shapes.side_by_side(parts) if parts else Shape()
        if shared or is_natural:
            # A shared column takes a type that suits both sides, and engines place it differently.
            is_sure = all(part.is_complete for part in parts)
            columns = {column.identity: row.find(column.name, column.identity) for column in row.columns}
            for identity in shared if not is_natural else list(columns):
                if not is_sure:
                    columns[identity] = Known(row.find(identity, identity).name, identity)
            scope.row = row = row.derive(columns.values())
            row.is_ordered = False
        for join in joins:
            self._visit(join.condition, scope)
        return row

    def label(self, item: Item) -> str | None:
        """The stored name that qualifies the relation's columns, if it can be known."""
        label = item.label
        if label is None or not label.templated:
            return names.stored(label, self.syntax) if label else None
        return names.of_model(label.text)

    def _relation(self, item: Item, scope: Scope) -> Shape:
        body = item.body
        if body and body.site:
            shape = self._site(body.site, scope)
        elif body and body.is_query:
            shape = self.query(body.inner, scope)
        elif body:
            inner = Scope(scope)
            shape = self._joins(outline.joins(body.inner), inner).derive(source=Rereading.QUERY)
            scope.labels.update(inner.labels.maps[0])
        elif item.is_call or not item.name:
            self._visit(item.head, scope)
            shape = Shape()
        else:
            cte = scope.ctes.get(self._identity(item.name[0])) if len(item.name) == 1 else None
            shape = cte or self._table(item.name)
            if item.name[-1].templated and not names.of_model(item.name[-1].text):
                for each in scope.ctes.values():  # it may name any of them
                    each.see()
        self._visit(item.extras, scope)
        if not item.keeps_columns:
            return _opaque([shape])
        return self._renamed(shape.derive(source=Rereading.QUERY) if item.extras else shape, item.renames)

    def _table(self, name: Tokens) -> Shape:
        parts = [names.stored(part, self.syntax) for part in name]
        if any(part.templated for part in name):
            is_model = len(name) > 1 or name[0].kind is not Is.WORD or names.is_relation_tag(name[0].text)
            return Shape(source=Rereading.NAME if is_model else Rereading.QUERY)
        if len(name) == 1 and self._identity(name[0]) in self.hidden:
            return Shape()
        place = (parts[-2] if len(parts) > 1 else None, parts[-1])
        table = self.catalog.find(name)
        if table is None:
            return Shape(rest=place, source=Rereading.NAME)
        shape = Shape(
            (
                Known(
                    column,
                    self._identity(column),
                    types.read(declared or "", self.syntax),
                    Stored(*place, column),
                )
                for column, declared in table.columns.items()
            ),
            is_complete=table.is_complete,
            rest=None if table.is_complete else place,
            source=Rereading.NAME if table.is_view else Rereading.TABLE,
        )
        shape.from_schema = not table.is_from_script
        return shape

    def _site(self, site: Found, scope: Scope) -> Shape:
        clause, is_correlated = self.clauses[site], scope.has_relations
        inner = Scope(scope)
        shape = self._relation(site.relation, inner)
        if any(token.is_positional for token in walk(site.relation.tokens)):
            shape = shape.derive(source=Rereading.QUERY)
        if shape.is_listed:
            shape.see()  # the lowering may pair its `*` with a list
        self._visit(site.clause[2].inner, inner)
        time = clause.order[0].column[-1]
        time_column = shape.find(names.stored(time, self.syntax), self._identity(time))
        appended = [
            (clause.bin_start, time_column.type),
            (clause.is_generated, Type(Kind.BOOLEAN, "BOOLEAN")),
        ]
        columns = [self._known(name)._replace(type=type_) for name, type_ in appended if name]
        output = shape.derive([*shape.columns, *columns], Rereading.QUERY)
        if any(name and name.templated for name, _ in appended):
            output = _opaque([output])
        self.places[site] = Place(shape, output, inner, is_correlated)
        return output

    def _item(self, item: Tokens, scope: Scope) -> Shape:
        if found := items.star(item):
            qualifier, is_bare = found
            shape = scope.labels.get(self._identity(qualifier[-1])) if qualifier else scope.row
            if shape is not None and is_bare:
                return shape
            self._visit(item, scope)
            return _opaque([shape or scope.row])
        expression, alias = items.without_alias(item)
        self._visit(expression, scope)
        if items.may_expand(expression) or (alias and alias.templated):
            return Shape()
        column = self._expression(expression, scope)
        if alias:
            column = column._replace(name=names.stored(alias, self.syntax), identity=self._identity(alias))
        elif keys(expression) == ["TIME_BUCKET", "("]:
            column = column._replace(name="time_bucket", identity="time_bucket")
        elif not names.column_parts(expression):
            if key_at(expression, 1) == "(" and expression[0].key in _GENERATORS:
                return Shape()
            column = column._replace(name="", identity="")
        return Shape([column], is_complete=True)

    def _expression(self, tokens: Tokens, scope: Scope) -> Known:
        tokens = unbracket(tokens)
        if parts := names.column_parts(tokens):
            shape = scope.row if len(parts) == 1 else scope.labels.get(self._identity(parts[-2]), Shape())
            return shape.find(names.stored(parts[-1], self.syntax), self._identity(parts[-1]))
        if declared := items.cast_type(tokens):
            is_plain = not any(token.templated for token in walk(declared)) and "--" not in self.source.raw(
                declared
            )
            return Known("", "", types.read(self.source.raw(declared), self.syntax) if is_plain else None)
        if len(tokens) == 2 and items.is_bucket(tokens, 0):
            return Known("", "", self._bucket_type(tokens[1], scope))
        return Known("", "")

    def _bucket_type(self, brackets: Token, scope: Scope) -> Type | None:
        arguments = split(brackets.inner)
        return self._expression(arguments[1], scope).type if len(arguments) > 1 else None

    def _visit(self, tokens: Tokens, scope: Scope) -> None:
        """Looks through expressions for subqueries, time_bucket, and whatever reads a whole row."""
        for at, token in enumerate(tokens):
            after = key_at(tokens, at + 1)
            if token.site:
                self._site(token.site, scope).see()
            elif token.is_query:
                self.query(token.inner, scope).see()
            elif token.inner:
                if key_at(tokens, at - 1) != "COUNT" or keys(token.inner) != ["*"]:
                    self._visit(token.inner, scope)
            elif items.is_bucket(tokens, at):
                self.calls.append(Call(tokens[at : at + 2], self._bucket_type(tokens[at + 1], scope)))
            elif token.is_jinja or token.key in ("COLUMNS", "#"):
                for shape in [scope.row, *scope.labels.values(), *scope.ctes.values()]:
                    shape.see()
            elif token.key == "*" and (at == 0 or not tokens[at - 1].ends_operand):
                scope.row.see()
            elif token.is_name and (after != "." or key_at(tokens, at + 2) == "*"):
                identity = self._identity(token)
                for named in (scope.labels.get(identity), scope.ctes.get(identity)):
                    if named:
                        named.see()

    def _renamed(self, shape: Shape, renames: list[Token]) -> Shape:
        if any(name.templated for name in renames):
            return _opaque([shape])
        return shapes.renamed(shape, [self._known(name) for name in renames]) if renames else shape

    def _known(self, name: Token) -> Known:
        return Known(names.stored(name, self.syntax), self._identity(name))

    def _identity(self, name: Token | str) -> str:
        return names.identity(name, self.syntax)


_GENERATORS = word_set(
    "EXPLODE EXPLODE_OUTER INLINE INLINE_OUTER JSON_TUPLE POSEXPLODE POSEXPLODE_OUTER STACK"
)


def _seen(shape: Shape) -> Shape:
    shape.see()
    return shape


def _opaque(read: list[Shape]) -> Shape:
    """The result of something that gfc does not follow, and that may do anything with what it reads."""
    for shape in read:
        shape.see()
    return Shape()


def _has_macro(select: Select) -> bool:
    """Whether a `{{ }}` stands where it could add a join, a LIMIT or a UNION."""
    return any(join.item.alias and join.item.alias.is_jinja for join in select.joins)
