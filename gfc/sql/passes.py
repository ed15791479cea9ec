"""Passes that tidy a query, so that its steps can be planned plainly."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf

from gfc.sql.nodes import NULL, TRUE, Col, Expr, Given, Named, columns_in, find, rewrite
from gfc.sql.steps import Query, Ref, Step, Table, in_order

Pass = Callable[[Query], None]
Layer = dict[Col, Expr]

_NAME_COST, _STEP_COST = 3, 14  # in tokens; a step must also earn a reader's time
_TOO_LONG = 100  # tokens, past which a value is easier to read with a name


def prune(query: Query) -> None:
    """Drops the columns that nothing reads, and tells each step which to give."""
    steps = in_order(query.result)
    offered: dict[Step | Table | None, dict[Col, None]] = {None: {}}
    for step in steps:
        if isinstance(step.source, Table):
            offered[step.source] = dict.fromkeys(step.source.columns)
        sources: Sequence[Step | Table | None] = step.branches
        if not sources and step.passes_on and not step.is_whole:
            sources = [step.source]
        offered[step] = {column: None for source in sources for column in offered[source]}
        offered[step] |= dict.fromkeys(step.columns)

    wanted: dict[Step, set[Col]] = {query.result: set(offered[query.result])}
    for step in filter(wanted.__contains__, reversed(steps)):
        needed = wanted[step] | set(step.group_by)
        step.shown = [column for column in offered[step] if column in needed or step.is_whole]
        step.columns = {column: step.columns[column] for column in step.shown if column in step.columns}
        for branch in step.branches:
            if not branch.is_whole:
                branch.columns |= {column: NULL for column in step.shown if column not in offered[branch]}
                offered[branch] = offered[step]
            wanted[branch] = set(step.shown)
        if isinstance(step.source, Step):
            read = columns_in(*step.expressions()) | {each for each in step.shown if each not in step.columns}
            wanted.setdefault(step.source, set()).update(read)
        for node in find(Ref, *step.expressions()):
            wanted.setdefault(node.step, set()).update(node.step.columns)


def merge_steps(query: Query) -> None:
    """Merges a plain step into its one reader, where that needs no further name."""
    steps = in_order(query.result)
    readers = Counter(each for step in steps for each in step.inputs())
    for step in steps:
        while isinstance(source := step.source, Step) and source.source and source.is_plain:
            if source.columns or source.where != TRUE:
                if readers[source] > 1 or not _absorb(step, source):
                    break
            elif isinstance(source.source, Step):
                readers[source.source] += readers[source] - 1
                readers[source] = 1
            step.source, step.where = source.source, source.where & step.where


def _absorb(step: Step, source: Step) -> bool:
    """Takes over the source's columns, if the step only passes them on."""
    if not source.columns:
        return True
    others = [step.columns[column] for column in step.columns if step.columns[column] != column]
    read = columns_in(*others, *step.expressions()[len(step.columns) :])
    if (
        not (step.columns or step.is_whole)
        or read & set(source.columns)
        or step.makes_rows
        or step.joins
        or not step.passes_on
    ):
        return False
    if not step.is_whole:
        step.columns = source.columns | step.columns
    for column, value in step.columns.items():
        step.columns[column] = source.columns.get(column, value) if value == column else value
    step.comment = step.comment or source.comment
    return True


def name_repeats(query: Query) -> None:
    """Moves the named values that a step repeats to steps of their own before it."""
    spare: dict[object, set[str]] = {}  # the names that a step's `*` may pass on, read or not
    for step in (each for each in in_order(query.result) if not each.is_sealed):
        source = step.source
        inherited = spare.get(source, set())
        own = source.shown if isinstance(source, Step) else source.columns if source else ()
        taken = inherited | {column.key for column in own}
        roots = [root for root in step.expressions() if root.args]
        layers, shorten = name_values(roots, query.column_prefix, taken, longest=_TOO_LONG)
        step.change_expressions(shorten)
        for number, layer in enumerate(layers, 1):
            role = f"{step.role or 'branch'}_parts{number if len(layers) > 1 else ''}"
            step.source = Step(role, "Computes once what a later step would repeat.", step.source, layer)
            if number == 1 and not columns_in(step.where) & {each for other in layers for each in other}:
                step.source.where, step.where = step.where, TRUE
        if step.passes_on and not (step.is_stored or step.branches):
            spare[step] = taken | {column.key for layer in layers for column in layer}


def name_values(
    roots: Sequence[Expr],
    prefix: str,
    taken: Iterable[str] = (),
    longest: float = inf,
    spared: tuple[type[Named], ...] = (),
) -> tuple[list[Layer], Callable[[Expr], Expr]]:
    """Returns the values worth a name, in layers that read only earlier ones, and a way to use the names."""
    mentions: Counter[Expr] = Counter()

    def visit(node: Expr) -> None:
        if isinstance(node, Named):
            mentions[node] += 1
        if Named in node.classes and mentions[node] < 2:
            for arg in node.args:
                visit(arg)

    for root in roots:
        visit(root)

    def without(unnamed: set[Expr]) -> _Naming:
        naming = _Naming(mentions, unnamed, prefix, set(taken), longest, spared)
        for root in roots:
            naming.shorten(root)
        return naming

    best = without(set())
    while True:
        # A layer that saves less than it costs goes, unless what it held would need a layer all the same.
        poor = (saved for saved in best.savings if sum(saved.values()) < _STEP_COST)
        tries = (without(best.unnamed | set(saved)) for saved in poor)
        better = next((each for each in tries if len(each.layers) < len(best.layers)), None)
        if better is None:
            return best.layers, best.shorten
        best = better


@dataclass
class _Naming:
    mentions: Counter[Expr]
    unnamed: set[Expr]
    prefix: str
    taken: set[str]
    longest: float
    spared: tuple[type[Named], ...]
    layers: list[Layer] = field(default_factory=list)
    savings: list[dict[Expr, float]] = field(default_factory=list)  # of each value in each layer
    shortened: dict[Expr, Expr] = field(default_factory=dict)
    depths: dict[Col, int] = field(default_factory=dict)

    def shorten(self, root: Expr) -> Expr:
        return rewrite(root, lambda node: self._place(node) if isinstance(node, Named) else None, Named)

    def _place(self, node: Named) -> Expr:
        if isinstance(node, self.spared):
            return node
        if node not in self.shortened:
            value = self.shortened[node] = self.shorten(node.args[0])
            saved: float = (self.mentions[node] - 1) * (value.size - 1) - _NAME_COST
            if isinstance(node, Given) or value.size > self.longest:
                saved = inf
            if saved > 0 and node not in self.unnamed:
                column = self.shortened[node] = Col(free_name(self.prefix + node.name, self.taken))
                depth = max((self.depths.get(each, -1) + 1 for each in columns_in(value)), default=0)
                if depth == len(self.layers):
                    self.layers.append({})
                    self.savings.append({})
                self.depths[column], self.layers[depth][column], self.savings[depth][node] = (
                    depth,
                    value,
                    saved,
                )
        return self.shortened[node]


def free_name(name: str, taken: set[str]) -> str:
    """`name`, with a number after it if it is taken. It is then taken too."""
    names = (f"{name}{number if number > 1 else ''}" for number in count(1))
    free = next(each for each in names if each.lower() not in taken)
    taken.add(free.lower())
    return free
