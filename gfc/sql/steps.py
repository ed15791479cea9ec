"""A query as a graph of steps. Each is one SELECT, and is printed as a CTE named for its role."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gfc.sql.nodes import TRUE, Col, Expr, Raw, Window, find, form, listed, op

STAR = Col("*")  # the key of a select item that stands for many columns, and so has no name


class Table(NamedTuple):
    """A source that the passes do not look into. Steps may read its `columns`."""

    sql: Expr
    alias: str = ""  # with one, its columns are always qualified
    columns: tuple[Col, ...] = ()
    is_open: bool = False  # it has other columns too, whose names are unknown


class Join(NamedTuple):
    """The step reads a joined table's columns by `Raw` names, which the table's alias qualifies."""

    kind: str
    table: Table
    condition: Expr | None = None


@dataclass(eq=False)
class Step:
    """Adds `columns` to those of its source, or replaces those of the same name."""

    role: str = ""  # without one, the step is printed in place
    comment: str = ""
    source: Step | Table | None = None
    columns: dict[Col, Expr] = field(default_factory=dict)
    where: Expr = TRUE
    joins: list[Join] = field(default_factory=list)
    group_by: list[Col] = field(default_factory=list)  # of its own columns
    ending: Expr | None = None  # any clause after these
    branches: list[Step] = field(default_factory=list)  # makes it a union of these, and nothing else
    union: str = "UNION ALL"
    is_whole: bool = False  # it gives just its own columns, in order, whether or not they are read
    passes_on: bool = True  # False if it aggregates
    is_stored: bool = False  # it runs once, however many steps read it
    is_fenced: bool = False  # later steps may not be merged into it, which would compute its values again
    is_sealed: bool = False  # it reads columns that only its source has, so no step may come between
    makes_rows: bool = False  # one of its columns is a series
    wrapper: str = ""  # SQL around its `{}`, in which it and its `inner` steps are a query of their own
    inner: list[Step] = field(default_factory=list)
    shown: list[Col] = field(default_factory=list)  # the columns that later steps read; `prune` sets it

    def then(self, role: str, comment: str, columns: Mapping[Col, Expr] = {}, where: Expr = TRUE) -> Step:
        return Step(role, comment, self, dict(columns), where)

    def filtered(self, where: Expr) -> Step:
        """The passes merge this into the step that reads it."""
        return Step("kept", "Keeps the rows that the next step needs.", self, where=where)

    def branch(self, columns: Mapping[Col, Expr] = {}, where: Expr = TRUE) -> Step:
        return self.then("", "", columns, where)

    def expressions(self) -> list[Expr]:
        tables = [self.source, *(join.table for join in self.joins)]
        others = [*(join.condition for join in self.joins), self.ending]
        return [
            *self.columns.values(),
            self.where,
            *(table.sql for table in tables if isinstance(table, Table)),
            *filter(None, others),
        ]

    def change_expressions(self, change: Callable[[Expr], Expr]) -> None:
        self.columns = {column: change(value) for column, value in self.columns.items()}
        self.where, self.ending = change(self.where), self.ending and change(self.ending)
        self.joins = [
            Join(kind, table._replace(sql=change(table.sql)), condition and change(condition))
            for kind, table, condition in self.joins
        ]

    def inputs(self) -> Iterator[Step]:
        """The steps that it reads, each as often as it does."""
        if isinstance(self.source, Step):
            yield self.source
        yield from self.branches
        yield from (node.step for node in find(Ref, *self.expressions()))

    @property
    def has_window(self) -> bool:
        return any(Window in value.classes for value in self.columns.values())

    @property
    def is_plain(self) -> bool:
        """Whether it only filters and computes, so that an engine merges it into the next step."""
        if self.joins or self.ending or self.branches or self.is_whole or not self.passes_on:
            return False
        return not (self.is_stored or self.is_fenced or self.makes_rows or self.has_window)


@dataclass(frozen=True, eq=False)
class Ref(Expr):
    """The name of a step, all of whose own columns are kept."""

    step: Step


def whole(
    source: Step | Table | None,
    items: Mapping[Col, Expr],
    where: Expr = TRUE,
    role: str = "",
    comment: str = "",
) -> Step:
    return Step(role, comment, source, dict(items), where, is_whole=True)


def union(role: str, comment: str, *branches: Step) -> Step:
    """Pairs columns by name, with NULL where a branch lacks one. Whole branches are paired by position."""
    return Step(role, comment, branches=list(branches))


def star_of(table: Table) -> Expr:
    """Its columns, without those of a step that a pass may join to it."""
    return form("{}.*", Raw(table.alias) if table.alias else table.sql)


def scalar(step: Step, column: Col) -> Expr:
    """Reads a step that has one row."""
    return form("(SELECT {} FROM {})", Raw(column.sql), Ref(step))


def window(name: str, keys: Iterable[Expr], order: Iterable[Expr], frame: str = "") -> Expr:
    partition = listed(keys)
    template = "PARTITION BY {0} " * bool(partition.args) + "ORDER BY {1}" + f"\n{frame}" * bool(frame)
    return Window(name, args=(form(template, partition, listed(order)),))


def over(function: Expr, window: Expr) -> Expr:
    return form("{} OVER {}", function, window)


def ascending(key: Expr, *, may_be_null: bool = False) -> Expr:
    """A sort key, with NULL first."""
    return op("nulls first" if may_be_null else "ascending", key)


def in_order(result: Step) -> list[Step]:
    """Every step that `result` needs, each after those that it reads."""
    ordered: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in ordered:
            for each in step.inputs():
                visit(each)
            ordered[step] = None

    visit(result)
    return list(ordered)


@dataclass
class Query:
    result: Step
    prefix: str  # of the CTEs' names
    column_prefix: str  # of the names that passes make
    taken: set[str]  # names that those must not be
    blank: Step | Table  # one row, whose columns have the types of those in a `Once`
    legend: dict[int, str]  # what the large numbers stand for
    is_correlated: bool  # its input reads an outer query
