"""In ClickHouse an alias hides the column of that name throughout its select, unless a setting says not.

These passes leave no name that could mean either.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from gfc.sql.nodes import Col, Expr, Raw, form, rewrite
from gfc.sql.passes import free_name
from gfc.sql.steps import Query, Ref, Step, Table, in_order

ELEMENT = Raw("the element of an ARRAY JOIN")


def name_later(query: Query) -> None:
    """The user's own SQL cannot be qualified, so a step with some leaves the user's names to the next."""
    for step in (each for each in in_order(query.result) if each.is_sealed and not each.is_whole):
        computed = {each: value for each, value in step.columns.items() if each not in step.group_by}
        own = [column for column, value in computed.items() if column.column and value != column]
        if own and any(isinstance(value, Raw) for value in computed.values()):
            names = {column: Col(free_name(f"{query.prefix}value", query.taken)) for column in own}
            first = replace(
                step, columns={names.get(each, each): value for each, value in step.columns.items()}
            )
            # The steps that read this one hold on to the object, so it becomes the one that renames.
            vars(step).update(vars(first.then("named", "Gives those values their names.", names)))


def name_elements(query: Query) -> None:
    """Gives each ARRAY JOIN an alias that no column has."""
    for step in (each for each in in_order(query.result) if each.makes_rows):
        name = Raw(free_name(f"{query.prefix}step", query.taken))
        step.joins = [join._replace(table=join.table._replace(alias=name.sql)) for join in step.joins]
        names: dict[Expr, Expr] = {ELEMENT: name}
        step.change_expressions(partial(rewrite, change=names.get))


def qualify_hidden(query: Query) -> None:
    """Runs last, since the other passes do not see a column once it is qualified."""

    def qualified(step: Step, table: Expr, node: Expr) -> Expr | None:
        is_hidden = isinstance(node, Col) and step.columns.get(node, node) != node
        return form("{}.{}", table, node) if is_hidden else None

    for step in in_order(query.result):
        source = step.source
        if isinstance(source, Step) or (isinstance(source, Table) and not source.alias):
            table = Ref(source) if isinstance(source, Step) else source.sql
            step.change_expressions(partial(rewrite, change=partial(qualified, replace(step), table)))
