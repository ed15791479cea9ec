"""The select list: expressions, their names, and *."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlglot import exp

from gfc.from_spark import comparisons
from gfc.from_spark.scope import Column, Relation, Scope, Shape
from gfc.from_spark.source import name_of, offset_of, only
from gfc.from_spark.translator import Translator
from gfc.from_spark.values import Kind, Refusal, Value, located
from gfc.from_spark.writers import Writer

_OPERATORS = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
NAME_COLUMNS = "give a schema, or name the columns"


@dataclass
class Item:
    """An entry of the select list: an expression, or a * with the columns that it is known to have."""

    columns: list[Column]
    node: exp.Expr | None = None
    star: str | None = None
    hidden: Shape = Shape()  # noqa: RUF009


def named(w: Writer, value: Value, name: str) -> str:
    quoted = w.name(name)
    is_column = value.sql == quoted or (value.sql.endswith(f".{quoted}") and value.sql[0] == quoted[0])
    # DuckDB and SQLite would name it as it is stored, or even with its quotes.
    return value.sql if is_column and w.has_types and name == name.lower() else f"{value.bare} AS {quoted}"


def computed(w: Writer, value: Value) -> Value:
    """A value as a new column. A DECIMAL declares its scale, which LINEAR rounds to."""
    is_declared = (
        value.sql.startswith("CAST(") and value.sql.endswith(f" AS {w.type_name(value.type)})")
        if value.kind is Kind.DECIMAL
        else True
    )
    return Value(
        value.sql if is_declared else w.cast(value.sql, value.type), replace(value.type, altered=True)
    )


def count_checks(w: Writer, shape: Shape) -> list[str]:
    """Conditions that are true, but fail if a table has gained a column that spelling out * would drop."""
    return [
        f"NOT EXISTS (SELECT {', '.join(['NULL'] * count)} WHERE FALSE"
        f" UNION ALL SELECT * FROM {w.table(table)} WHERE FALSE)"
        for table, count in dict.fromkeys(shape.counts)
    ]


def translate(
    t: Translator, node: exp.Select, scope: Scope, conditions: list[str]
) -> tuple[list[Item], Scope]:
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


def _star(t: Translator, node: exp.Expr, scope: Scope, spell_out: bool, conditions: list[str]) -> list[Item]:
    w, star, sql = t.w, node.this if isinstance(node, exp.Column) else node, "*"
    only(star, "except_")
    covered, columns, moved = scope.relations, list(scope.star), list(scope.merged)
    if isinstance(node, exp.Column):
        relation = scope.relation(node.table)
        if relation is None:
            raise Refusal(f"unknown table {node.table}")
        covered, sql = (relation,), f"{w.name(relation.alias)}.*"
        moved, columns = _own_columns(scope, relation)
    hidden = Shape(
        open_tables=tuple(table for each in covered for table in each.shape.open_tables),
        counts=tuple(count for each in covered for count in each.shape.counts),
    )
    dropped = [scope.resolve(name_of(each), each.text("table")) for each in star.args.get("except_") or []]
    gone = {(each.name.lower(), each.relation) for each in dropped}
    columns = [each for each in columns if (each.name.lower(), each.relation) not in gone]
    if w.puts_using_first and sql == "*":
        moved = []
    moved = [each for each in moved if (each.name.lower(), each.relation) not in gone]
    if not (dropped or moved or spell_out):
        return [Item(columns, star=sql, hidden=hidden)]
    if not hidden.open_tables:
        if len({each.value.sql.lower() for each in columns}) < len(columns):
            raise Refusal("several columns here have the same name", "give each its own with AS")
        conditions += count_checks(w, hidden)
        return [Item([each]) for each in columns]
    if not w.has_star_exclude:
        raise Refusal(f"to give Spark's columns here, {w.title} needs to know them", NAME_COLUMNS)
    names = ", ".join(each.value.sql for each in moved + dropped)
    rest = Item(columns[len(moved) :], star=f"{sql} EXCLUDE ({names})", hidden=hidden)
    return [*(Item([each]) for each in moved), rest]


def _own_columns(scope: Scope, relation: Relation) -> tuple[list[Column], list[Column]]:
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
