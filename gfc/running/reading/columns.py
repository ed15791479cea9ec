"""Works out the type of each text column from all its values, and the SQL that converts it.

DuckDB's own detection is not used: it samples, picks an order for day and month, and cuts nanoseconds.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from gfc.engines import Engine
from gfc.engines.base import sql_text
from gfc.errors import Error
from gfc.running.reading import numbers, times
from gfc.running.reading.text_column import TextColumn

DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = (".", ",")

_FIRST_ROWS = 2000
_MISSING = r"(?i:na|n/a|#n/a|null|none|\\n|-)"
_SHAPES = {
    **times.PLAIN_SHAPES,
    **numbers.SHAPES,
    **times.SHAPES,
    "boolean": "(?i:true|false)",
    "missing": _MISSING,
}


@dataclass(frozen=True)
class Spelling:
    """What the user has said about how the files are written."""

    date_order: str | None = None
    decimal_mark: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise Error(f"unknown date order '{self.date_order}'", "choose dmy or mdy")
        if self.decimal_mark not in (None, *DECIMAL_MARKS):
            raise Error(f"unknown decimal mark '{self.decimal_mark}'", "choose . or ,")


@dataclass(frozen=True)
class Reading:
    sql: str
    is_empty: bool = False  # any type would fit
    note: str | None = None  # why a column that is partly numbers or times is text


@dataclass(frozen=True)
class TextSource:
    """A DuckDB relation with columns of text."""

    duckdb: Engine
    source: str
    columns: Mapping[str, str]  # by name, the SQL that gives the text
    place: Callable[[str], str]
    strings: Set[str]  # the columns where the file itself says that "12" is no number
    has_semicolons: bool  # which go with decimal commas

    def readings(self, spelling: Spelling) -> dict[str, Reading]:
        found = self._survey()
        marks = numbers.marks_of(column for column in found if column.name not in self.strings)
        marks = marks or (set(DECIMAL_MARKS) if self.has_semicolons else set())
        return {column.name: self._reading(column, spelling, marks) for column in found}

    def _survey(self) -> list[TextColumn]:
        """Finds an example of each shape in each column."""
        values = {name: f"nullif(trim({text}), '')" for name, text in self.columns.items()}
        shapes = self._shapes(values, f"(FROM {self.source} LIMIT {_FIRST_ROWS})")
        # Most values are like the first ones, and one test tells so. A column with any text stays text.
        others = {}
        for name, found in shapes.items():
            if "text" not in found:
                known = sql_text("|".join(_SHAPES[shape] for shape in found))
                others[name] = f"if(regexp_full_match({self.columns[name]}, {known}), NULL, {values[name]})"
        for name, found in self._shapes(others, self.source).items():
            for shape, example in found.items():
                shapes[name].setdefault(shape, example)
        columns = []
        for name, value in values.items():
            if shapes[name].pop("missing", None):
                value = f"if(regexp_full_match({value}, {sql_text(_MISSING)}), NULL, {value})"
            columns.append(TextColumn(name, value, shapes[name], self.duckdb, self.source, self.place))
        return columns

    def _shapes(self, values: Mapping[str, str], source: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {name: {} for name in values}
        if not values:
            return found
        tests = " ".join(f"WHEN regexp_full_match(v, {sql_text(p)}) THEN '{s}'" for s, p in _SHAPES.items())
        named = ", ".join(f'{value} AS "{number}"' for number, value in enumerate(values.values()))
        rows = self.duckdb.query(f"""
            SELECT number::INTEGER, CASE {tests} ELSE 'text' END AS shape, min(v)
            FROM (SELECT {named} FROM {source}) UNPIVOT (v FOR number IN (COLUMNS(*)))
            GROUP BY ALL ORDER BY count(*) DESC, shape""").rows()
        names = list(values)
        for number, shape, example in rows:
            found[names[number]][shape] = example
        return found

    def _reading(self, column: TextColumn, spelling: Spelling, marks: Set[str]) -> Reading:
        text, shapes = self.columns[column.name], column.shapes
        if not shapes:
            return Reading(text, is_empty=True)
        if shapes.keys() <= times.SHAPES.keys():
            return Reading(times.as_time(column, spelling.date_order))
        if column.name not in self.strings and shapes.keys() == {"boolean"}:
            return Reading(f"{column.value}::BOOLEAN")
        if column.name not in self.strings and numbers.are_numbers(shapes.keys()):
            return Reading(numbers.as_number(column, spelling.decimal_mark, marks))
        for kind, family in (("time", times.SHAPES), ("number", numbers.SHAPES)):
            odd = [example for shape, example in shapes.items() if shape not in family]
            if 0 < len(odd) < len(shapes):
                why = f"column {column.name} is read as text, since {odd[0]!r} is not a {kind}"
                return Reading(text, note=f"{self.place(odd[0])}: {why}")
        return Reading(text)
