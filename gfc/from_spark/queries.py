"""Translates a query: its CTEs and set operations, down to each SELECT."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from gfc.from_spark import comparisons, expressions, logic, selects
from gfc.from_spark.forms import brackets
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.scope import Field, Names, Shape
from gfc.from_spark.script import name_of, offset_of, only, refuse
from gfc.from_spark.translator import Query, Translator, computed, named
from gfc.from_spark.values import Value
from gfc.sql.nodes import Expr, Raw, form, listed

_MODIFIERS = ("order", "limit", "offset")


def _continues(node: exp.Expr) -> bool:
    """Whether the left operand has the same operator. Such a chain reads from the left on every engine."""
    return type(node.this) is type(node) and not any(map(node.this.args.get, ("with_", *_MODIFIERS)))


class QueryTranslator(Translator):
    def value(self, node: exp.Expr, scope: Names) -> Value:
        return expressions.translate(self, node, scope)

    def query(self, node: exp.Expr, outer: Names | None = None) -> Query:
        visible, self.ctes = self.ctes, dict(self.ctes)
        with located(offset_of(node)):
            head = self._with(node.args["with_"], outer) if node.args.get("with_") else None
            query = self._body(node, outer)
        self.ctes = visible
        if head is None:
            return query
        query = self.reselect(query) if query.has_ctes else query
        return replace(query, parts=(head, *query.parts), is_plain=False, has_ctes=True)

    def _body(self, node: exp.Expr, outer: Names | None) -> Query:
        if isinstance(node, exp.Select) and node.args.get("qualify"):
            return self._qualified(node, outer)
        if isinstance(node, exp.Select):
            return selects.translate(self, node, outer)
        if isinstance(node, exp.Values):
            only(node, "expressions", "alias", *_MODIFIERS)
            query = self._values(node, outer)
        elif isinstance(node, exp.Subquery):
            only(node, "this", "with_", "alias", "joins", *_MODIFIERS)
            query = self.query(node.this, outer)
        elif isinstance(node, exp.SetOperation):
            chain = [node]
            while _continues(chain[-1]):  # a long chain needs no deep recursion
                chain.append(chain[-1].this)
            query = self.query(chain[-1].this, outer)
            for link in reversed(chain):
                only(link, "this", "expression", "distinct", "with_", *_MODIFIERS)
                with located(offset_of(link.expression)):
                    query = self._combine(link, query, self.query(link.expression, outer))
        else:
            raise refuse(node)
        if not any(map(node.args.get, _MODIFIERS)):
            return query
        around = exp.Select(expressions=[exp.Star()], **{key: node.args.get(key) for key in _MODIFIERS})
        return selects.translate(self, around, outer, query)

    def _qualified(self, node: exp.Select, outer: Names | None) -> Query:
        """QUALIFY becomes one more column, and a filter outside."""
        keep = exp.to_identifier("gfc_keep")
        later = {key: node.args.pop(key, None) for key in ("distinct", *_MODIFIERS)}
        node.append("expressions", exp.Alias(this=node.args.pop("qualify").this, alias=keep))
        around = exp.Select(
            expressions=[exp.Star(except_=[exp.Column(this=keep.copy())])],
            where=exp.Where(this=exp.Column(this=keep.copy())),
            **later,
        )
        return selects.translate(self, around, outer, selects.translate(self, node, outer))

    def _with(self, node: exp.With, outer: Names | None) -> Expr:
        only(node, "expressions", "recursive")
        parts = []
        for cte in node.expressions:
            only(cte, "this", "alias")
            key, names = name_of(cte.args["alias"].this).lower(), cte.args["alias"].columns
            if node.recursive and any(
                name_of(each.this).lower() == key for each in cte.this.find_all(exp.Table)
            ):
                name, query = key, self._recursive(key, names, cte.this, outer)
            else:
                with located(offset_of(cte.args["alias"])):
                    query = self.renamed(self.query(cte.this, outer), names)
                # To SQLite a CTE hides a table of its name even in itself, and in the CTEs before it.
                name = f"{key}_{self.new_alias()}" if key in self.table_names else key
            self.ctes[key] = name, query.shape
            parts.append(form("{} AS {}", self.w.name(name), brackets(query.sql)))
        return form("WITH RECURSIVE {}" if node.recursive else "WITH {}", listed(parts))

    def _recursive(self, name: str, names: Sequence[exp.Expr], node: exp.Expr, outer: Names | None) -> Query:
        if not isinstance(node, exp.Union) or node.args.get("distinct"):
            raise Refusal("a recursive CTE must be a UNION ALL", offset=offset_of(node))
        only(node, "this", "expression")
        first = self.renamed(self.query(node.this, outer), names)
        first = first if first.is_plain else self.reselect(first)
        fields = tuple(replace(each, type=replace(each.type, altered=True)) for each in first.shape.fields)
        self.ctes[name] = name, replace(first.shape, fields=fields)
        step = self.query(node.expression, outer)
        if [(f.type.kind, f.type.scale) for f in fields] != [
            (f.type.kind, f.type.scale) for f in step.shape.fields
        ]:
            message = "both parts of a recursive CTE must have the same known types"
            raise Refusal(message, "CAST the columns", offset_of(node.expression))
        if any(
            new.type.as_stored > old.type.as_stored
            for old, new in zip(fields, step.shape.fields, strict=True)
        ):
            raise Refusal("a recursive CTE mixes stored and computed times", "CAST the stored ones")
        return Query((*first.parts, Raw("UNION ALL"), step.sql), self.ctes[name][1])

    def _values(self, node: exp.Values, outer: Names | None) -> Query:
        scope = Names(self.w, outer)
        rows = [[self.value(each, scope) for each in row.expressions] for row in node.expressions]
        if len(set(map(len, rows))) > 1:
            raise Refusal("the rows of VALUES differ in length")
        columns = [logic.unify(self.w, column) for column in zip(*rows, strict=True)]
        body = listed(brackets(*row) for row in zip(*(sqls for sqls, _ in columns), strict=True))
        fields = tuple(Field(f"col{number}", to) for number, (_, to) in enumerate(columns, 1))
        w, names = self.w, [self.w.name(each.name) for each in fields]
        items = (named(w, computed(w, Value(w.name(each.name), each.type)), each.name) for each in fields)
        table = w.name(self.new_alias())
        head = form("WITH {} {} AS {}", table, brackets(*names), brackets(form("VALUES {}", body)))
        return Query((head, form("SELECT {} FROM {}", listed(items), table)), Shape(fields), has_ctes=True)

    def _combine(self, node: exp.SetOperation, left: Query, right: Query) -> Query:
        distinct = bool(node.args.get("distinct"))
        if not distinct and not isinstance(node, exp.Union):
            self.w.need("INTERSECT ALL or EXCEPT ALL")
        a, b = left.shape, right.shape
        if a.open_tables or b.open_tables:
            alike = [each.type for each in a.fields] == [each.type for each in b.fields]
            if not (alike and a.open_tables and b.open_tables) or (distinct and not self.w.has_types):
                raise Refusal(f"{node.key.upper()} needs to know its columns", "give a schema, or name them")
            shape = Shape(a.fields, a.open_tables + b.open_tables, a.counts + b.counts)
        elif len(a.fields) != len(b.fields):
            raise Refusal(f"the sides of {node.key.upper()} have {len(a.fields)} and {len(b.fields)} columns")
        else:
            pairs = []
            for pair in zip(self.columns(left), self.columns(right), strict=True):
                sqls, to = logic.unify(self.w, pair)
                values = [Value(logic.mixes_text(self.w, pair, sqls[0]), to), Value(sqls[1], to)]
                pairs.append(comparisons.distinguishable(self.w, values) if distinct else values)
            left, right = (
                self.coerced(side, [pair[i] for pair in pairs]) for i, side in enumerate([left, right])
            )
            fields = tuple(Field(each.name, pair[0].type) for each, pair in zip(a.fields, pairs, strict=True))
            shape = Shape(fields, counts=a.counts + b.counts)
        left = left if left.is_plain or _continues(node) else self.reselect(left)
        right = right if right.is_plain else self.reselect(right)
        return Query((*left.parts, Raw(node.key.upper() + " ALL" * (not distinct)), *right.parts), shape)
