"""Passes that place the values which are computed once, such as an origin given by a subquery."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from gfc.sql.nodes import Col, Expr, Given, Once, Raw, form, named, rewrite, walk
from gfc.sql.passes import free_name, prune
from gfc.sql.steps import Join, Query, Ref, Step, Table, in_order, scalar


@dataclass(frozen=True, eq=False)
class Setting(Ref):
    """A column of the one-row step that holds those values."""

    name: str
    size = 6


def fold_settings(query: Query) -> None:
    """For an engine that works out a test of a column's type as it plans: leaves such values in place."""

    def in_place(node: Expr) -> Expr | None:
        if isinstance(node, Once) and not any(isinstance(each, Given | Ref) for each in walk(node)):
            return named(node.name, rewrite(node.args[0], in_place))
        return None

    for step in in_order(query.result):
        step.change_expressions(partial(rewrite, change=in_place))


def gather_settings(query: Query) -> None:
    """Moves each `Once` to a step with one row. The user's own get a step that has no column in reach."""
    givens = Step("given", "Evaluates the expressions in the clause, each once.", is_stored=True)
    settings = Step("settings", "Computes what is the same for every row.", is_stored=True)
    found: dict[Expr, Expr] = {}
    taken = set(query.taken)

    def inside(node: Expr) -> Expr | None:
        if isinstance(node, Col) and node.column:
            settings.source = query.blank
            return Col(node.column.sql)
        return gather(node) if isinstance(node, Given) else None

    def gather(node: Expr) -> Expr | None:
        if isinstance(node, Once) and node not in found:
            name = free_name(query.column_prefix + node.name, taken)
            step, value = (
                (givens, node.args[0]) if isinstance(node, Given) else (settings, rewrite(node, inside))
            )
            step.columns[Col(name)], found[node] = value, Setting(step, name)
        return found.get(node)

    for step in in_order(query.result):
        step.change_expressions(partial(rewrite, change=gather))
    prune(query)


def read_by_subquery(query: Query) -> None:
    def read(node: Expr) -> Expr | None:
        return scalar(node.step, Col(node.name)) if isinstance(node, Setting) else None

    for step in in_order(query.result):
        step.change_expressions(partial(rewrite, change=read))


def read_by_join(query: Query) -> None:
    """For an engine that would plan each subquery as a join of its own."""

    def read(node: Expr) -> Expr | None:
        return form("{}.{}", Ref(node.step), Raw(node.name)) if isinstance(node, Setting) else None

    for step in in_order(query.result):
        settings = dict.fromkeys(node.step for node in walk(*step.expressions()) if isinstance(node, Setting))
        step.change_expressions(partial(rewrite, change=read))
        step.joins[:0] = [Join("CROSS JOIN", Table(Ref(each), "", (*each.columns,))) for each in settings]
