"""Passes that place the values which are computed once, such as an origin given by a subquery."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial

from gfc.sql.nodes import Col, Expr, Given, Once, Op, Raw, all_of, form, named, once, rewrite, walk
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
        if isinstance(node, Once) and isinstance(value := node.args[0], Op) and value.name == "AND":
            return all_of(rewrite(once(node.name, part), in_place) for part in value.args)
        return None

    for step in in_order(query.result):
        step.change_expressions(partial(rewrite, change=in_place, kind=Once))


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
        step.change_expressions(partial(rewrite, change=gather, kind=Once))
    prune(query)


def read_by_subquery(query: Query) -> None:
    def read(node: Expr) -> Expr | None:
        return scalar(node.step, Col(node.name)) if isinstance(node, Setting) else None

    for step in in_order(query.result):
        step.change_expressions(partial(rewrite, change=read, kind=Setting))


def read_by_join(query: Query) -> None:
    """For an engine that would plan each subquery as a join of its own. A run of steps shares one join."""
    steps = in_order(query.result)
    readers = Counter(each for step in steps for each in step.inputs())
    joiners: set[Step] = set()

    def joiner(step: Step) -> Step:
        """The step that joins for this one: the first of its run, so that no sort carries the values."""
        source = step.source
        if step in joiners or step.is_sealed:
            return step
        is_in_run = (
            isinstance(source, Step) and readers[source] < 2 and (source.is_plain or source.makes_rows)
        )
        if isinstance(source, Step) and (source in joiners or (is_in_run and not source.is_sealed)):
            return joiner(source)
        step.source = Step("with_settings", "Puts what is computed once beside each row.", source)
        joiners.add(step.source)
        return step.source

    def read(step: Step, node: Expr) -> Expr | None:
        if not isinstance(node, Setting):
            return None
        joins, value = joiner(step), form("{}.{}", Ref(node.step), Raw(node.name))
        join = Join("CROSS JOIN", Table(Ref(node.step), "", (*node.step.columns,)))
        if join not in joins.joins:
            joins.joins.append(join)
        if joins is step:
            return value
        joins.columns[Col(node.name)] = value
        return Col(node.name)

    for step in steps:
        step.change_expressions(partial(rewrite, change=partial(read, step)))
    prune(query)
