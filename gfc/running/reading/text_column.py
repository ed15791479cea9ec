"""A column of text, with the shapes that its values were found to have."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gfc.engines import Engine
from gfc.errors import Error


@dataclass(frozen=True)
class TextColumn:
    name: str
    value: str  # SQL for the trimmed text, or NULL where a value is missing
    shapes: dict[str, str]  # an example of each, commonest first
    duckdb: Engine
    source: str
    place: Callable[[str], str]  # the file and line of a value
    is_guess: bool  # The shapes are those of the first rows, and any failure is looked into afterwards.

    @property
    def values(self) -> str:
        """A relation with the values that are present, as `v`."""
        return f"(FROM (SELECT {self.value} AS v FROM {self.source}) WHERE v IS NOT NULL)"

    def example(self, test: str) -> str | None:
        """The first value `v` that passes a test in SQL."""
        found = self.duckdb.query(f"FROM {self.values} WHERE {test} LIMIT 1").rows()
        return found[0][0] if found else None

    def error(self, value: str, problem: str, hint: str | None = None) -> Error:
        return Error(f"{self.place(value)}: {value!r} in column {self.name} {problem}", hint)
