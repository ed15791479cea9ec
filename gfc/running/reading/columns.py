"""Works out the type of each text column from all its values, and the SQL that converts it.

DuckDB's own detection is not used: it samples, picks an order for day and month, and cuts nanoseconds.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from functools import partial

from gfc.engines import Engine
from gfc.engines.base import sql_text
from gfc.errors import Error
from gfc.running.reading import numbers, times
from gfc.running.reading.csv_header import Wanted
from gfc.running.reading.text_column import TextColumn

DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = (".", ",")

_FIRST_ROWS = 2000
_MISSING = r"(?i:na|n/a|#n/a|<na>|[+-]?nan|nat|null|none|\\n|-)"
_SHAPES = {
    **times.PLAIN_SHAPES,
    **numbers.SHAPES,
    **times.SHAPES,
    "boolean": "(?i:true|false)",
    "missing": _MISSING,
}
# A value that passes such a test, and then its cast, has the shape. That takes half the time of a pattern.
_QUICK_TESTS = {
    "point": "{0} >= '1' AND {0} < ':' AND NOT contains({0}, '_')",
    "integer": "try_cast({0} AS BIGINT)::VARCHAR = {0}",
    "iso_time": "{0} LIKE '____-__-__ __:__:__'",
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
    check: str | None = None  # SQL that is true for a row which a guessed reading fits


@dataclass(frozen=True)
class TextSource:
    """A DuckDB relation with columns of text."""

    duckdb: Engine
    source: str
    columns: Mapping[str, str]  # by name, the SQL that gives the text
    place: Callable[[str], str]
    strings: Set[str]  # the columns where the file itself says that "12" is no number
    has_semicolons: bool  # Semicolons between fields suggest that the decimal mark is a comma.
    wanted: Wanted

    def readings(self, spelling: Spelling, is_guess: bool) -> dict[str, Reading]:
        """A guess looks at the shapes of only the first rows, and leaves the rest to each reading's check."""
        # Character 8722 is the typographer's minus sign.
        values = {
            name: f"nullif(replace(trim({text}), chr(8722), '-'), '')" for name, text in self.columns.items()
        }
        shapes = self._shapes(values, f"(FROM {self.source} LIMIT {_FIRST_ROWS})")
        # Most values are like the first ones, and one test tells so. A column with any text stays text.
        checks = {}
        for name, found in shapes.items():
            if "text" not in found:
                known = [*found, "integer", "point_or_thousands"] if "point" in found else found
                pattern = sql_text("|".join(_SHAPES[shape] for shape in known))
                checks[name] = f"regexp_full_match({self.columns[name]}, {pattern}) IS NOT false"
                if is_guess and (shape := next(filter(found.get, _QUICK_TESTS), None)):
                    checks[name] = (
                        f"if({_QUICK_TESTS[shape].format(self.columns[name])}, true, {checks[name]})"
                    )
        if not is_guess:
            others = {name: f"if({check}, NULL, {values[name]})" for name, check in checks.items()}
            for name, found in self._shapes(others, self.source).items():
                shapes[name] |= {shape: found[shape] for shape in found if shape not in shapes[name]}
        columns = []
        for name, value in (self.columns if is_guess else values).items():
            if missing := shapes[name].pop("missing", None):
                value = f"if(regexp_full_match({value}, {sql_text(_MISSING)}), NULL, {value})"
            if missing and not shapes[name] and missing.lower().endswith("nan"):
                shapes[name]["float"] = missing
            columns.append(
                TextColumn(name, value, shapes[name], self.duckdb, self.source, self.place, is_guess)
            )
        marks = numbers.marks_of(column for column in columns if column.name not in self.strings)
        marks = marks or (set(DECIMAL_MARKS) if self.has_semicolons else set())
        readings = {column.name: self._reading(column, spelling, marks) for column in columns}
        return {
            name: replace(readings[name], check=checks.get(name) if is_guess else None) for name in readings
        }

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
            return self._number(column, spelling, marks)
        for kind, family in (("time", times.SHAPES), ("number", numbers.SHAPES)):
            odd = [example for shape, example in shapes.items() if shape not in family]
            if 0 < len(odd) < len(shapes):
                why = f"column {column.name} is read as text, since {odd[0]!r} is not a {kind}"
                return Reading(text, note=f"{self.place(odd[0])}: {why}")
        return Reading(text)

    def _number(self, column: TextColumn, spelling: Spelling, marks: Set[str]) -> Reading:
        """Keys such as 1.10 and +4915 are names. As numbers they would change, or merge with others."""
        name, changed = column.name.lower(), None
        as_number = partial(numbers.as_number, given_mark=spelling.decimal_mark, likely_marks=marks)
        if name in self.wanted.matched and column.shapes.keys() != {"integer"}:
            if name in self.wanted.keys:
                changed = column.example(f"NOT regexp_full_match(v, {sql_text(numbers.SHORTEST)})")
            if not changed:
                pairs = f"SELECT DISTINCT {column.value} AS v, {as_number(column)} AS n FROM {self.source}"
                merged = f"SELECT max(v) FROM ({pairs}) GROUP BY n HAVING count(v) > 1"
                changed = next((value for (value,) in self.duckdb.query(f"{merged} LIMIT 1").rows()), None)
        if changed:
            why = f"column {column.name} is read as text, since as a number the key {changed!r} would change"
            return Reading(self.columns[column.name], note=f"{self.place(changed)}: {why}")
        return Reading(as_number(column))
