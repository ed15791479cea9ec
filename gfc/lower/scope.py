"""Collects the steps, run-time settings and run-time checks of one lowering."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from gfc.ir import Column, GapFill, Relation
from gfc.lower.settings import Settings
from gfc.sql import NL, Moment, Number, Select, Truth, all_of, bare, bracketed, named, select, with_joins

if TYPE_CHECKING:
    from gfc.targets import Target


class Columns(dict[str, Number]):
    """Values that a step computes, so that later steps need not spell them out again."""

    def keep(self, name: str, sql: Number) -> Number:
        if isinstance(sql, int):
            return sql
        self[name] = sql
        return name

    def shorten(self, name: str, sql: Number) -> Number:
        return self.keep(name, sql) if len(str(sql)) > 24 else sql

    def moment(self, name: str, moment: Moment) -> Moment:
        return Moment(self.shorten(f"{name}tick", moment.tick), self.shorten(f"{name}nanos", moment.nanos))


class Scope(ABC):
    """Where a lowering puts the values that it computes once, and its checks."""

    def __init__(self, target: Target, prefix: str) -> None:
        self.target = target
        self.prefix = prefix
        self.checks: list[tuple[str, str]] = []
        self.type_checks: list[tuple[str, str]] = []

    @abstractmethod
    def setting(self, name: str, sql: Number) -> Number:
        """Returns SQL for a value that the engine computes once."""

    @abstractmethod
    def fact(self, name: str, sql: Number) -> Number:
        """Like `setting`, for a value that may follow from the column types alone."""

    def truth(self, name: str, condition: Truth) -> Truth:
        return condition if isinstance(condition, bool) else str(self.fact(name, condition))

    def check(self, fault: Truth, message: str) -> None:
        """Makes the query fail where `fault` holds."""
        if fault is not False:
            self.checks.append(("TRUE" if fault is True else fault, message))

    def check_type(self, fault: Truth, message: str) -> None:
        """The same for a fault that could keep later SQL from binding."""
        if self.target.checks_while_binding and isinstance(fault, str):
            self.type_checks.append((fault, message))
        else:
            self.check(fault, message)

    def guard(self, checks: list[tuple[str, str]]) -> Truth:
        """A condition that holds, unless a check makes it fail."""
        return all_of(self.target.binding_guard(self.type_checks), self.target.guard(checks))


class QueryScope(Scope):
    """The scope of a clause: a chain of CTEs that starts at the input."""

    def __init__(self, target: Target, clause: GapFill) -> None:
        super().__init__(target, clause.prefix)
        self.input = self.prefix + "input"
        relation, self._keys = clause.relation, [column.sql for column in clause.partition]
        is_open = bool(clause.partition) and relation.may_be_filtered and relation.partition_filter is None
        # An outer condition on the partition may yet reach an index, unless a stored CTE blocks it.
        self.passes_filters = is_open and clause.filters_keep_series and target.reaches_index(relation)
        self._settings: dict[str, Settings] = {}
        self._early: list[str] = []  # the steps that settings may read
        self._steps: list[str] = []
        self._later: list[str] = []  # names of the steps that follow the settings
        self._probes: dict[str, Column] = {}
        self._stand_in: tuple[str, str] | None = None

    def like(self, column: Column) -> str:
        """Returns SQL that has the type of an input column, and no value that matters."""
        probe = f"(SELECT i.{column.sql} FROM {self.input} AS i WHERE FALSE)"
        self._probes[probe] = column
        return probe

    def stand_in(self, column: Column, name: str) -> None:
        """Says that later steps have a column `name` of the type of `column`: shorter than a subquery."""
        self._stand_in = (self.like(column), name)

    def on_input(self, sql: str) -> str:
        """Shortens SQL that is read with an input row `i` in scope."""
        for probe, column in self._probes.items():
            sql = sql.replace(probe, f"i.{column.sql}")
        return sql

    def setting(self, name: str, sql: Number) -> Number:
        if isinstance(sql, int):
            return sql
        if any(step in sql for step in self._later):
            return f"(SELECT {sql})"
        # Each column has settings of its own: SQLite copies a whole CTE for each mention of it.
        column = re.match("v[0-9]+", name)
        group = f"{self.prefix}{column[0]}_settings" if column else f"{self.prefix}settings"
        return self._settings.setdefault(group, Settings(group)).add(self.prefix + name, bare(sql))

    def _is_folded(self, sql: str) -> bool:
        return self.target.folds_types and self.prefix not in self.on_input(sql)

    def fact(self, name: str, sql: Number) -> Number:
        return sql if isinstance(sql, int) or self._is_folded(sql) else self.setting(name, sql)

    def step(self, role: str, query: str, *, reuse: str = "", for_settings: bool = False) -> str:
        """Adds a CTE and returns its name."""
        name = self.prefix + role
        query = self.target.reading(self, query)
        if self._stand_in and not for_settings:
            query = query.replace(*self._stand_in)
        step = f"{name} AS {reuse or self.target.by_default}{bracketed(query)}"
        if for_settings:
            self._early.append(step)
        else:
            self._steps.append(step)
            self._later.append(f"FROM {name} ")
        return name

    def joined(self, query: str) -> str:
        """Reads settings through one join in place of a subquery for each mention."""
        if not isinstance(query, Select):
            return query
        source, joins = query.source, []
        for group in self._settings.values():
            # A later step may read them again, with these still among its columns.
            aliases = {name: f"{name}_{len(self._steps)}" for name in group.named_in(query)}
            for name, reference in group.named_in(query).items():
                query = query.replace(reference, aliases[name])
            if aliases:
                joins.append(
                    bracketed(select(named({alias: name for name, alias in aliases.items()}), group.name))
                )
        if joins and not source:
            source = joins.pop(0)
            query += f"{NL}FROM {source}"
        return with_joins(query, source, [f"CROSS JOIN {join}" for join in joins])

    @property
    def fence(self) -> list[str]:
        """Ends a step whose values the engine would else compute again wherever they are named."""
        return [self.target.fence] if self.target.fence and not self.passes_filters else []

    def extend(self, role: str, rows: str, columns: Columns, *, reuse: str = "") -> str:
        """Adds columns to the step `rows`, if there are any."""
        return self.step(role, select(["*", *named(columns)], rows), reuse=reuse) if columns else rows

    def _checks(self, *, folded: bool) -> list[tuple[str, str]]:
        return [check for check in self.checks if self._is_folded(check[0]) is folded]

    @property
    def checked(self) -> Truth:
        """A condition that makes the engine run the checks that it cannot fold away."""
        return not self._checks(folded=False) or f"(SELECT passed FROM {self.prefix}checks)"

    def finish(self, relation: Relation, result: str) -> str:
        """Returns the derived table."""
        target, rows = self.target, select(["*"], relation.sql, relation.partition_filter or True)
        if isinstance(folded := self.guard(self._checks(folded=True)), str):
            rows = select(["*"], f"{bracketed(rows)} AS i", self.on_input(folded))
        steps = [f"{self.input} AS {target.input(rows, relation.is_table, self._keys)}", *self._early]
        steps += [
            step for group in self._settings.values() for step in group.steps(self._probes, target.once)
        ]
        if isinstance(guard := target.guard(self._checks(folded=False)), str):
            passed = self.target.reading(self, select([f"{guard} AS passed"]))
            steps.append(f"{self.prefix}checks AS {target.once}{bracketed(passed)}")
        return bracketed(f"WITH {f',{NL}'.join(steps + self._steps)}{NL}{result}")
