"""In ClickHouse an alias hides the column of that name throughout its select, unless a setting says not.

These passes leave no name that could mean either.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from gfc.sql.nodes import Col, Expr, Raw, form, rewrite
from gfc.sql.passes import free_name
from gfc.sql.steps import Query, Ref, Step, Table, in_order


def name_aggregates_later(query: Query) -> None:
    """The user's aggregates cannot be qualified, so they get their own names only in a further step."""
    for step in in_order(query.result):
        own = [
            column for column, value in step.columns.items() if isinstance(value, Raw) and not step.passes_on
        ]
        if own:
            names = {column: Col(free_name(f"{query.prefix}aggregate", query.taken)) for column in own}
            groups = replace(
                step, columns={names.get(each, each): value for each, value in step.columns.items()}
            )
            # The steps that read this one hold on to the object, so it becomes the one that renames.
            renamed = groups.then("named", "Gives the aggregates their names.", names)
            vars(step).update(vars(renamed))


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
