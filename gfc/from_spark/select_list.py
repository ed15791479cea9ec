"""The select list: expressions, their names, and *."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlglot import exp

from gfc.from_spark import comparisons
from gfc.from_spark.forms import brackets
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.scope import Column, Names, Relation, Shape
from gfc.from_spark.script import name_of, offset_of, only
from gfc.from_spark.translator import Translator, computed, count_checks
from gfc.sql.nodes import Expr, form

_OPERATORS = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
NAME_COLUMNS = "give a schema, or name the columns"


@dataclass
class Item:
    """An entry of the select list: an expression, or a * with the columns that it is known to have."""

    columns: list[Column]
    node: exp.Expr | None = None
    star: Expr | None = None
    hidden: Shape = Shape()  # noqa: RUF009


def translate(
    t: Translator, node: exp.Select, scope: Names, conditions: list[Expr]
) -> tuple[list[Item], Names]:
    items: list[Item] = []
    outputs: dict[str, Column] = {}
    scope = replace(scope, outputs=outputs)
    respell = bool(node.args.get("distinct")) and not t.w.has_types
    for each in node.expressions:
        with located(offset_of(each)):
            if isinstance(each, exp.Star) or (isinstance(each, exp.Column) and each.is_star):
                items += _star(t, each, scope, respell, conditions)
                continue
            body = each.this if isinstance(each, exp.Alias) else each
            value = t.value(body, scope)
            if value.kind is Kind.MONTHS:
                raise Refusal("an interval of months can only be added to a time")
            if not isinstance(body, exp.Column):
                value = computed(t.w, value)
            name = name_of(each.args["alias"]) if body is not each else _spark_name(t, each)
        column = Column(name or f"col{len(items) + 1}", replace(value, literal=None))
        outputs.setdefault(column.name.lower(), column)
        items.append(Item([column], body))
    for item in items if respell else []:
        item.columns[0] = replace(
            item.columns[0], value=comparisons.distinguishable(t.w, [item.columns[0].value])[0]
        )
    return items, scope


def _spark_name(t: Translator, node: exp.Expr, inside: bool = False) -> str | None:
    """The name that Spark gives a simple expression."""
    if isinstance(node, exp.Column):
        return name_of(node)
    if isinstance(node, exp.Star):
        return "1"
    if isinstance(node, exp.Literal) and node.is_number:
        return t.script.text[node.meta["start"] : node.meta["end"] + 1]
    if isinstance(node, exp.Paren) or (
        isinstance(node, exp.Cast) and isinstance(node.this, exp.Column) and not inside
    ):
        return _spark_name(t, node.this, inside)
    operator = next((sign for kind, sign in _OPERATORS.items() if isinstance(node, kind)), None)
    if node.depth > 20 or not (operator or isinstance(node, exp.Anonymous)):
        return None
    parts = [_spark_name(t, each, True) for each in node.iter_expressions()]
    names = [part for part in parts if part]
    if len(names) < len(parts):
        return None
    return f"({f' {operator} '.join(names)})" if operator else f"{name_of(node).lower()}({', '.join(names)})"


def _star(t: Translator, node: exp.Expr, scope: Names, spell_out: bool, conditions: list[Expr]) -> list[Item]:
    w, star, sql = t.w, node.this if isinstance(node, exp.Column) else node, form("*")
    only(star, "except_")
    covered, columns, moved = scope.relations, list(scope.star), list(scope.merged)
    if isinstance(node, exp.Column):
        relation = scope.relation(node.table)
        if relation is None:
            raise Refusal(f"unknown table {node.table}")
        covered, sql = (relation,), form("{}.*", w.name(relation.alias))
        moved, columns = _own_columns(scope, relation)
    hidden = Shape(
        open_tables=tuple(table for each in covered for table in each.shape.open_tables),
        counts=tuple(count for each in covered for count in each.shape.counts),
    )
    dropped = [scope.resolve(name_of(each), each.text("table")) for each in star.args.get("except_") or []]
    gone = {(each.name.lower(), each.relation) for each in dropped}
    columns = [each for each in columns if (each.name.lower(), each.relation) not in gone]
    if w.puts_using_first and star is node:
        moved = []
    moved = [each for each in moved if (each.name.lower(), each.relation) not in gone]
    if not (dropped or moved or spell_out):
        return [Item(columns, star=sql, hidden=hidden)]
    if not hidden.open_tables:
        if len({(each.name.lower(), each.relation) for each in columns}) < len(columns):
            raise Refusal("several columns here have the same name", "give each its own with AS")
        conditions.append(count_checks(w, hidden))
        return [Item([each]) for each in columns]
    if not w.has_star_exclude:
        raise Refusal(f"to give Spark's columns here, {w.title} needs to know them", NAME_COLUMNS)
    names = brackets(*(each.value.sql for each in moved + dropped))
    rest = Item(columns[len(moved) :], star=form("{} EXCLUDE {}", sql, names), hidden=hidden)
    return [*(Item([each]) for each in moved), rest]


def _own_columns(scope: Names, relation: Relation) -> tuple[list[Column], list[Column]]:
    """The columns of `relation.*` that USING moves to the front, and all the known ones in order."""
    shape = relation.shape
    names = [each.name for each in scope.merged if shape.open_tables or shape.known(each.name)]
    moved = [scope.resolve(name, relation.alias) for name in names]
    own = [scope.column(relation, each) for each in shape.fields]
    if own[: len(moved)] == moved and not shape.open_tables:
        return [], own
    if moved and len(scope.relations) > 2:
        raise Refusal(
            f"cannot tell the order of {relation.alias}.* after USING", "write ON, or name the columns"
        )
    return moved, moved + [each for each in own if each not in moved]
