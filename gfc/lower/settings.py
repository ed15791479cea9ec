"""Values that the engine computes once, such as an origin given by a subquery."""

from __future__ import annotations

from collections.abc import Iterable

from gfc.sql import Number, bracketed, named, select


class Settings:
    """A one-row CTE. Values that build on others come in later layers, each a CTE of its own."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._layers: list[dict[str, Number]] = []
        self._depths: dict[str, int] = {}

    def _reference(self, name: str) -> str:
        return f"(SELECT {name} FROM {self.name})"

    def add(self, name: str, sql: str) -> str:
        """Returns SQL that reads the value."""
        if any(sql == self._reference(known) for known in self._depths):
            return sql
        if name not in self._depths:
            depth = max(
                (at + 1 for known, at in self._depths.items() if self._reference(known) in sql), default=0
            )
            if depth == len(self._layers):
                self._layers.append({})
            self._layers[depth][name] = sql
            self._depths[name] = depth
        return self._reference(name)

    def named_in(self, sql: str) -> dict[str, str]:
        """The values that `sql` reads, each with the subquery that it reads it by."""
        return {name: self._reference(name) for name in self._depths if self._reference(name) in sql}

    def steps(self, probes: Iterable[str], once: str) -> list[str]:
        """`probes` are subqueries that stand for a column's type. They too get names."""
        layers = [named(layer) for layer in self._layers]
        used = [probe for probe in probes if any(probe in column for layer in layers for column in layer)]
        names = {probe: f"{self.name}_type{number}" for number, probe in enumerate(used, 1)}
        for long, short in (names | {self._reference(name): name for name in self._depths}).items():
            layers = [[column.replace(long, short) for column in layer] for layer in layers]
        if names:
            layers.insert(0, [f"{probe} AS {name}" for probe, name in names.items()])
        steps, previous = [], ""
        for number, columns in enumerate(layers, 1):
            name = self.name if number == len(layers) else f"{self.name}{number}"
            steps.append(
                f"{name} AS {once}{bracketed(select(['*', *columns] if previous else columns, previous))}"
            )
            previous = name
        return steps
