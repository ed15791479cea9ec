"""Compares the rows of two DuckDB tables without order. Their columns are c1, c2 and so on."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

from gfc.engines import Row
from gfc.engines.base import varchar
from gfc.engines.column_types import is_nested
from gfc.engines.duckdb import DuckDB

TOLERANCE = 1e-9
SINGLE_TOLERANCE = 1e-6
SHOWN = 10
_NUMBER = re.compile(r"\w*INT|U?INTEGER|BOOLEAN|DECIMAL\([\d,]+\)|FLOAT|DOUBLE")
_TIME = re.compile(r"DATE|TIMESTAMP[\w ]*")
_PLAIN_TIME = "'____-__-__ __:__:__'"
# Rows are paired among those whose floats fall in the same band. Each round has bands of another
# width (in tolerances) and offset, for the pairs that a band's edge parted. The last has a single band.
_BANDS = ((1000, 0.25), (1000, 0.75), (8, 0.25), (8, 0.75), (1e300, 0.5))


@dataclass(frozen=True)
class Difference:
    """A row that only one of two engines gave, beside the most similar one that only the other gave."""

    left: Row | None
    right: Row | None
    columns: tuple[int, ...]  # the positions where the two differ


class Comparison:
    def __init__(self, duckdb: DuckDB, left: str, right: str, tolerance: float) -> None:
        self._duckdb, self._tables = duckdb, (left, right)
        types = (duckdb.describe(f"FROM {table}").values() for table in self._tables)
        self._types = {f"c{number}": pair for number, pair in enumerate(zip(*types, strict=True), 1)}
        for name, pair in self._types.items():
            # Comparing times as text takes twice as long, and SQLite's usual spelling does not need it.
            if set(pair) == {"TIMESTAMP", "VARCHAR"} and self._is_plain(name, pair.index("VARCHAR")):
                self._types[name] = ("TIMESTAMP", "TIMESTAMP")
        self._tolerances = {
            name: max(tolerance, SINGLE_TOLERANCE) if "FLOAT" in pair else tolerance
            for name, pair in self._types.items()
            if all(map(_NUMBER.fullmatch, pair)) and {"FLOAT", "DOUBLE"} & set(pair)
        }

    def _is_plain(self, column: str, side: int) -> bool:
        is_odd = f"{column} NOT LIKE {_PLAIN_TIME} OR try_cast({column} AS TIMESTAMP) IS NULL"
        odd = f"FROM {self._tables[side]} WHERE {column} IS NOT NULL AND ({is_odd}) LIMIT 1"
        return not self._duckdb.query(odd).rows()

    def differences(self) -> tuple[int, list[Difference]]:
        """How many rows differ, and the first few."""
        left, right = (
            ", ".join(
                f"{_comparable(name, pair[side], pair[1 - side])} AS {name}"
                for name, pair in self._types.items()
            )
            for side in (0, 1)
        )
        left, right = f"{left}, 1 AS side FROM {self._tables[0]}", f"{right}, -1 FROM {self._tables[1]}"
        # These are the rows without an exact twin. `side` is 1 for the left, and -1 for the right.
        self._duckdb.execute(f"""
            CREATE OR REPLACE TEMP TABLE gfc_rest AS
            SELECT * EXCLUDE (surplus), sign(surplus) AS side, unnest(range(abs(surplus))) AS copy
            FROM (
              SELECT * EXCLUDE (side), sum(side)::BIGINT AS surplus
              FROM (SELECT {left} UNION ALL SELECT {right})
              GROUP BY ALL HAVING surplus <> 0)""")
        for width, offset in _BANDS if any(self._tolerances.values()) else ():
            self._drop_close_pairs(width, offset)
        ((count,),) = self._duckdb.query(
            "SELECT greatest(count(*) FILTER (side = 1), count(*) FILTER (side = -1)) FROM gfc_rest"
        ).rows()
        first = (
            f"SELECT {', '.join(self._types)} FROM gfc_rest WHERE side = ? ORDER BY ALL NULLS FIRST LIMIT ?"
        )
        sides = (self._duckdb.query(first, [side, SHOWN * 20]).rows() for side in (1, -1))
        return count, self._side_by_side(*sides)

    def _drop_close_pairs(self, width: float, offset: float) -> None:
        floats = {name: tolerance for name, tolerance in self._tolerances.items() if tolerance}
        # asinh is like a logarithm for large numbers and straight near zero, as the tolerance is.
        group = ", ".join(
            f"if(isfinite({name}), floor(asinh({name}) / {width * floats[name]} + {offset}), {name})"
            if name in floats
            else name
            for name in self._types
        )
        close = " AND ".join(
            f"(min({name}) IS NOT DISTINCT FROM max({name}) OR max({name}) - min({name}) <= "
            f"{tolerance} * greatest(max(abs({name})), 0.001))"
            for name, tolerance in floats.items()
        )
        self._duckdb.execute(f"""
            DELETE FROM gfc_rest WHERE rowid IN (
              SELECT unnest([min(id), max(id)])
              FROM (
                SELECT *, rowid AS id,
                  row_number() OVER (PARTITION BY side, {group} ORDER BY {", ".join(floats)}) AS place
                FROM gfc_rest)
              GROUP BY {group}, place HAVING count(*) = 2 AND {close})""")

    def _side_by_side(self, lefts: list[Row], rights: list[Row]) -> list[Difference]:
        found = []
        for left in lefts[:SHOWN]:
            right = min(rights, key=lambda right: len(self._differing(left, right)), default=None)
            if right is not None:
                rights.remove(right)
            found.append(Difference(left, right, self._differing(left, right) if right else ()))
        return (found + [Difference(None, right, ()) for right in rights])[:SHOWN]

    def _differing(self, left: Row, right: Row) -> tuple[int, ...]:
        values = enumerate(zip(self._types, left, right, strict=True))
        return tuple(n for n, (name, a, b) in values if not _is_close(a, b, self._tolerances.get(name, 0)))


def _is_close(left: Any, right: Any, tolerance: float) -> bool:
    if repr(left) == repr(right) or None in (left, right) or not isinstance(left, float):
        return repr(left) == repr(right)
    return math.isclose(left, right, rel_tol=tolerance, abs_tol=tolerance / 1000)


def _comparable(column: str, type_: str, other: str) -> str:
    """SQL for a value in the form in which it meets a value of the `other` type."""
    if _NUMBER.fullmatch(type_) and _NUMBER.fullmatch(other):
        if {"FLOAT", "DOUBLE"} & {type_, other}:
            return f"{column}::DOUBLE"
        if type_ == other or "DECIMAL" not in type_ + other:
            return column if type_ == other else f"{column}::HUGEINT"
        # No one DECIMAL holds the values of every other.
        text = f"({column}{'::INTEGER' if type_ == 'BOOLEAN' else ''})::VARCHAR"
        return rf"regexp_replace(regexp_replace({text}, '^(-?)\.', '\10.'), '\.0*$|(\.\d*[1-9])0+$', '\1')"
    if type_ == other == "TIMESTAMP":
        return f"{column}::TIMESTAMP"
    if _TIME.fullmatch(type_) or (type_ == "VARCHAR" and _TIME.fullmatch(other)):
        return _utc_text(column, type_)
    if type_ == "VARCHAR" and _NUMBER.fullmatch(other):
        return f"'''' || {column} || ''''"  # Text never equals a number.
    return f"{'to_json' if is_nested(type_) else 'hex' if type_ == 'BLOB' else ''}({column})::VARCHAR"


def _utc_text(column: str, type_: str) -> str:
    """One spelling for a time, whatever its type, or however SQLite's text has it."""
    if type_ in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"):
        return f"if(isfinite({column}), make_timestamp(epoch_us({column}))::VARCHAR, {column}::VARCHAR)"
    text = varchar(column, type_)
    whole = rf"make_timestamp(epoch_us(try_cast(regexp_replace({text}, '\.\d+', '') AS TIMESTAMPTZ)))"
    fraction = rf"regexp_extract({text}, '\.\d*[1-9]')"
    # The first case is the usual one, and much quicker.
    return f"""CASE WHEN {text} LIKE {_PLAIN_TIME} OR {text} LIKE '____-__-__ __:__:__+00:00'
        THEN left({text}, 19) ELSE coalesce({whole} || {fraction}, {text}) END"""
