"""Translates one SELECT."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from gfc.from_spark import calls, relations, select_list
from gfc.from_spark.functions import has_aggregate
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.scope import Column, Field, Names, Shape, guess, stored_name
from gfc.from_spark.script import name_of, offset_of, only, refuse
from gfc.from_spark.select_list import NAME_COLUMNS, Item
from gfc.from_spark.translator import Query, Translator, named, where
from gfc.from_spark.writers import Writer
from gfc.sql.nodes import Expr, Number, Raw, all_of, call, form, listed

_PARTS = ("expressions", "from_", "joins", "where", "group", "having", "windows", "distinct", "with_")


def translate(t: Translator, node: exp.Select, outer: Names | None, source: Query | None = None) -> Query:
    """`source` stands in for FROM."""
    only(node, *_PARTS, "order", "limit", "offset")
    if not node.expressions:
        raise Refusal("SELECT needs at least one column")
    w, distinct = t.w, node.args.get("distinct")
    if distinct:
        only(distinct)
    from_sql, scope, conditions = relations.translate(t, node, outer, source)
    scope = replace(
        scope,
        aliases=frozenset(each.alias.lower() for each in node.expressions if each.alias) | w.captured_names,
        windows={name_of(each.this).lower(): each for each in node.args.get("windows") or []},
    )
    if node.args.get("where"):
        conditions.append(t.condition(node.args["where"].this, scope))
    items, scope = select_list.translate(t, node, scope, conditions)
    keys, having = [], all_of([])
    if group := node.args.get("group"):
        keys = _group_keys(t, group, items, scope)
        if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            having = Raw("count(*)") > 0  # Spark has no grand total of no rows
    if node.args.get("having"):
        grouped = (
            {each.name.lower() for each in group.expressions if isinstance(each, exp.Column)}
            if group
            else set()
        )
        own = {key for key in grouped if scope.open_tables and _is_alias(items, key)}
        seen = replace(scope, outputs_first=frozenset(scope.outputs.keys() - (grouped - own)))
        test = t.condition(node.args["having"].this, seen)
        for key in sorted(own & {each.name.lower() for each in node.args["having"].find_all(exp.Column)}):
            is_column = w.declared(guess(w, key, scope.open_tables).type.sources, negate=True)
            test = w.require(
                test, is_column, f"{key} in HAVING is both a column and an alias: rename the alias"
            )
        having &= test
    order = _sort_keys(t, node, items, scope) if node.args.get("order") else []
    limit, offset = (_count(t, node.args.get(key)) for key in ("limit", "offset"))
    shown = (item.star or named(w, item.columns[0].value, item.columns[0].name) for item in items)
    parts = [form("SELECT DISTINCT {}" if distinct else "SELECT {}", listed(shown))]
    parts += [form("FROM {}", from_sql)] if scope.relations else []
    parts += where(all_of(conditions))
    parts += [form("GROUP BY {}", listed(keys))] if keys else []
    parts += where(having, "HAVING")
    parts += [form("ORDER BY {}", listed(order))] if order else []
    shape = Shape(
        tuple(Field(each.name, each.value.type) for item in items for each in item.columns),
        tuple(table for item in items for table in item.hidden.open_tables),
        tuple(count for item in items for count in item.hidden.counts),
    )
    limit = limit or (offset and w.no_limit)
    return Query(tuple(parts), shape, is_plain=not (order or limit), limit=limit, offset=offset)


def _count(t: Translator, part: exp.Expr | None) -> Expr | None:
    """That of LIMIT or OFFSET."""
    if part and not part.expression:
        raise refuse(part)
    if not part or part.expression.name.upper() == "ALL":
        return None
    only(part, "expression")
    with located(offset_of(part)):
        count = t.value(part.expression, Names(t.w))
        if count.kind is not Kind.UNKNOWN and count.whole_literal(part.key.upper()) < 0:
            raise Refusal(f"{part.key.upper()} cannot be negative")
    return count.sql


def _numbered(items: Sequence[Item]) -> list[Column]:
    """The output columns whose positions are known."""
    columns: list[Column] = []
    for item in items:
        if item.hidden.open_tables:
            break
        columns += item.columns
    return columns


def _by_position(t: Translator, node: exp.Expr, items: Sequence[Item]) -> Column | None:
    if not (isinstance(node, exp.Literal) and node.is_number):
        return None
    number, columns = t.value(node, Names(t.w)).literal, _numbered(items)
    if not isinstance(number, int) or not 1 <= number <= len(columns):
        hint = NAME_COLUMNS if any(item.hidden.open_tables for item in items) else None
        raise Refusal(f"cannot find column {number} of the select list", hint, offset_of(node))
    return columns[number - 1]


def _key(w: Writer, column: Column, sql: Expr, items: Sequence[Item]) -> Expr:
    """Refers to an output column where it will do as it is, and else repeats its expression."""
    if sql != column.value.sql or sql == w.name(column.name):
        return sql
    position = next((number for number, each in enumerate(_numbered(items), 1) if each is column), None)
    return Number(position) if position else w.name(column.name)


# GROUP BY and ORDER BY


def _is_alias(items: Sequence[Item], key: str) -> bool:
    """Whether the name is that of an output which is not itself made from a column of that name."""
    return any(
        item.node
        and item.columns[0].name.lower() == key
        and not has_aggregate(item.node)
        and all(each.name.lower() != key for each in item.node.find_all(exp.Column))
        for item in items
    )


def _group_keys(t: Translator, group: exp.Expr, items: Sequence[Item], scope: Names) -> list[Expr]:
    w = t.w
    if group.args.get("all"):
        only(group, "all")
        if any(item.star for item in items):
            raise Refusal(
                "GROUP BY ALL with * cannot be translated", "name the columns", offset_of(group.root())
            )
        plain = [item for item in items if not item.node or _is_groupable(item.node)]
        return [_key(w, item.columns[0], w.groupable(item.columns[0].value), items) for item in plain]

    def key(node: exp.Expr, nested: bool) -> Expr:
        if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets) or (
            nested and isinstance(node, exp.Tuple)
        ):
            w.need("ROLLUP, CUBE or GROUPING SETS", "write a UNION ALL of the groupings")
            word = {"groupingsets": "GROUPING SETS ", "tuple": ""}.get(node.key, f"{node.key.upper()} ")
            if not node.expressions and word:
                raise Refusal(f"WITH {word}cannot be translated from Spark", f"write GROUP BY {word}(...)")
            return call(word, *(key(each, True) for each in node.expressions))
        column = _by_position(t, node, items)
        if column:
            return w.groupable(column.value) if nested else _key(w, column, w.groupable(column.value), items)
        name = node.name.lower()
        if isinstance(node, exp.Column) and not node.table and scope.open_tables and _is_alias(items, name):
            # It is a column if the table has one, and else the alias. Each engine has the same rule.
            output = scope.outputs[name]
            if not any(each.name.lower() == name for each in scope.star):
                return w.groupable(replace(output.value, sql=w.name(output.name)))
        value = t.value(node, scope)
        if value.literal is not None:
            return w.cast(value.sql, value.type)  # a bare number would be a position
        return w.groupable(value)

    only(group, "expressions", "grouping_sets", "rollup", "cube")
    with located(offset_of(group)):
        return [key(each, False) for each in group.iter_expressions()]


def _is_groupable(node: exp.Expr) -> bool:
    return not has_aggregate(node) and not node.find(exp.Window)


def _sort_keys(t: Translator, node: exp.Select, items: Sequence[Item], scope: Names) -> list[Expr]:
    w, keys = t.w, []
    only(node.args["order"], "expressions")
    scope = replace(scope, outputs_first=frozenset(scope.outputs))
    for term in node.args["order"].expressions:
        body, columns = term.this, []
        if isinstance(body, exp.Var) and body.name == "ALL":
            if any(item.hidden.open_tables for item in items):
                raise Refusal("ORDER BY ALL needs to know the columns", NAME_COLUMNS)
            columns = _numbered(items)
        elif column := _by_position(t, body, items):
            columns = [column]
        elif isinstance(body, exp.Column) and not body.table and body.name.lower() in scope.outputs:
            columns = [scope.outputs[body.name.lower()]]
        else:
            value = t.value(body, scope)
            same = (
                each
                for item in items
                if not item.star
                for each in item.columns
                if each.value.sql == value.sql
            )
            columns = [next(same, Column(stored_name(w, body.name), value))]
            if value.literal is not None:
                continue
        for column in columns:
            if column.value.kind is Kind.OTHER:
                raise Refusal("the order of values of this type may not be Spark's", offset=offset_of(body))
            sql = w.sortable(column.value)
            item = next((each for each in items if not each.star and each.columns[0] is column), None)
            if item and node.args.get("distinct") and w.has_types:  # which can sort only by its own columns
                item.columns[0] = column = replace(column, value=replace(column.value, sql=sql))
            keys.append(calls.ordered(_key(w, column, sql, items) if item else sql, term))
    return keys
