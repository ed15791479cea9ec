"""Collects the steps, run-time settings and run-time checks of one lowering."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gfc.ir import Column, Source
from gfc.sql import NL, Moment, Number, all_of, Truth, bracketed, named, select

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


class Scope:
    """The scope of a lone expression: with no CTE to put things in, it spells them out in place."""

    def __init__(self, target: Target, prefix: str) -> None:
        self.target = target
        self.prefix = prefix
        self.checks: list[tuple[str, str]] = []
        self.type_checks: list[tuple[str, str]] = []

    def setting(self, name: str, sql: Number) -> Number:
        """Returns SQL for a value that the engine computes once."""
        return sql

    def fact(self, name: str, sql: Number) -> Number:
        """Like `setting`, for a value that may follow from the column types alone."""
        return sql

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

    def __init__(self, target: Target, prefix: str) -> None:
        super().__init__(target, prefix)
        self.input = prefix + "input"
        self._settings = prefix + "settings"
        self._steps: list[str] = []
        self._settings_after = 0
        self._later: list[str] = []  # names of the steps that follow the settings
        self._probes: dict[str, Column] = {}
        self._layers: list[dict[str, Number]] = [{}]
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

    def _reference(self, name: str) -> str:
        return f"(SELECT {name} FROM {self._settings})"

    def setting(self, name: str, sql: Number) -> Number:
        if isinstance(sql, int) or any(sql == self._reference(n) for layer in self._layers for n in layer):
            return sql
        if any(step in sql for step in self._later):
            return f"(SELECT {sql})"
        name = self.prefix + name
        if not any(name in layer for layer in self._layers):
            needs = (i + 1 for i, layer in enumerate(self._layers) for n in layer if self._reference(n) in sql)
            depth = max(needs, default=0)
            if depth == len(self._layers):
                self._layers.append({})
            self._layers[depth][name] = sql
        return self._reference(name)

    def _is_folded(self, sql: str) -> bool:
        return self.target.folds_types and self.prefix not in self.on_input(sql)

    def fact(self, name: str, sql: Number) -> Number:
        return sql if isinstance(sql, int) or self._is_folded(sql) else self.setting(name, sql)

    def step(self, role: str, query: str, *, reuse: str = "", for_settings: bool = False) -> str:
        """Adds a CTE and returns its name."""
        name = self.prefix + role
        if self._stand_in and not for_settings:
            query = query.replace(*self._stand_in)
        step = f"{name} AS {reuse}{bracketed(query)}"
        if for_settings:
            self._steps.insert(self._settings_after, step)
            self._settings_after += 1
        else:
            self._steps.append(step)
            self._later.append(f"FROM {name} ")
        return name

    def extend(self, role: str, rows: str, columns: Columns, *, reuse: str = "") -> str:
        """Adds columns to the step `rows`, if there are any."""
        return self.step(role, select(["*", *named(columns)], rows), reuse=reuse) if columns else rows

    @property
    def checked(self) -> Truth:
        """A condition that makes the engine run the checks that stand with the settings."""
        return any(not self._is_folded(fault) for fault, _ in self.checks) is False or self._reference("TRUE")

    def finish(self, relation: str, source: Source, row_filter: Truth, result: str) -> str:
        rows = select(["*"], relation, row_filter)
        folded = self.guard([check for check in self.checks if self._is_folded(check[0])])
        if isinstance(folded, str):
            rows = select(["*"], f"{bracketed(rows)} AS i", self.on_input(folded))
        steps = [f"{self.input} AS {self.target.input(rows, source)}", *self._steps]
        steps[1 + self._settings_after : 1 + self._settings_after] = self._settings_steps()
        return bracketed(f"WITH {f',{NL}'.join(steps)}{NL}{result}")

    def _settings_steps(self) -> list[str]:
        guard = self.target.guard([check for check in self.checks if not self._is_folded(check[0])])
        layers = [layer for layer in self._layers if layer]
        if not layers and guard is True:
            return []
        texts = [NL.join(named(layer)) for layer in layers] + [str(guard)]
        used = [probe for probe in self._probes if any(probe in text for text in texts)]
        names = {probe: f"{self.prefix}type{number}" for number, probe in enumerate(used, 1)}
        names |= {self._reference(name): name for layer in layers for name in layer}

        def local(sql: Number) -> str:
            text = str(sql)
            for reference, name in names.items():
                text = text.replace(reference, name)
            return text

        selections = [[f"{probe} AS {names[probe]}" for probe in used]] if used else []
        selections += [[local(column) for column in named(layer)] for layer in layers]
        if guard is not True:
            selections.append([])
        steps, previous = [], ""
        for number, columns in enumerate(selections, 1):
            is_last = number == len(selections)
            name = self._settings if is_last else f"{self.prefix}given{number}"
            where = local(guard) if is_last and guard is not True else True
            query = select(["*", *columns] if previous else columns or ["1"], previous, where)
            steps.append(f"{name} AS {self.target.once}{bracketed(query)}")
            previous = name
        return steps
