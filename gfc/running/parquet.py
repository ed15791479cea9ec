"""Writes any engine's rows as Parquet, through DuckDB's writer."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from gfc.engines import Row
from gfc.engines.base import sql_text
from gfc.engines.duckdb import DuckDB
from gfc.running.values import as_csv

# Postgres and Spark spell types in lower case, DuckDB in capitals.
_TYPES = {
    r"(?i:(tiny|small|big)int|int|integer|real|float|double|double precision|boolean|date|uuid)": None,
    r"(?i:decimal|numeric)\(([12]?\d|3[0-8]),\d+\)|TIMESTAMP[A-Z_ ]*": None,
    r"timestamp(\(\d\))? without time zone|timestamp_ntz": "TIMESTAMP",
    r"timestamp(\(\d\))? with time zone|timestamp": "TIMESTAMPTZ",
    r"timestamp_ntz\(\d\)": "TIMESTAMP_NS",
    r"timestamp_ltz\(\d\)": "TIMESTAMPTZ_NS",
}


@dataclass
class _Seen:
    """The values of a column that has no fixed type, as on SQLite."""

    classes: set[type] = field(default_factory=set)
    whole_digits: int = 0
    scale: int = 0

    def add(self, values: Iterable[Any]) -> None:
        for value in values:
            if isinstance(value, Decimal) and value.is_finite():
                self.whole_digits = max(self.whole_digits, value.adjusted() + 1)
                self.scale = max(self.scale, -int(value.as_tuple().exponent))
            elif isinstance(value, Decimal):
                value = float(value)
            if value is not None:
                self.classes.add(type(value))

    @property
    def type(self) -> str:
        if self.classes == {Decimal} and self.whole_digits + self.scale <= 38:
            return f"DECIMAL(38,{self.scale})"
        if self.classes == {int}:
            return "BIGINT"
        if float in self.classes and self.classes <= {int, float, Decimal}:
            return "DOUBLE"
        return "BLOB" if self.classes in ({bytes}, {bytearray}) else "VARCHAR"


def copy(duckdb: DuckDB, select: str, path: Path) -> None:
    duckdb.execute(f"COPY ({select}) TO {sql_text(path)} (FORMAT parquet)")


def write(path: Path, columns: list[str], types: list[str], batches: Iterable[list[Row]]) -> None:
    known = [_duckdb_type(type_) for type_ in types]
    seen = {position: _Seen() for position, type_ in enumerate(known) if type_ is None}
    with tempfile.TemporaryDirectory(prefix="gfc-") as folder, DuckDB() as duckdb:
        spool = Path(folder, "rows.csv")
        with spool.open("w", encoding="utf-8", newline="") as file:
            for batch in batches:
                # The first field keeps a row of one NULL from being a blank line.
                file.writelines("0," + ",".join(map(as_csv, row)) + "\n" for row in batch)
                for position, column in seen.items():
                    column.add(row[position] for row in batch)
        selected = []
        for position, name in enumerate(columns):
            type_, text = known[position] or seen[position].type, f"#{position + 2}"
            value = f"unhex({text})" if type_ == "BLOB" else f"CAST({text} AS {type_})"
            selected.append(f"{value} AS {duckdb.quote(name)}")
        fields = {f"f{number}": "VARCHAR" for number in range(len(columns) + 1)}
        source = (
            f"read_csv({sql_text(spool)}, auto_detect = false, header = false, columns = {fields}, "
            """quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false)"""
        )
        copy(duckdb, f"SELECT {', '.join(selected)} FROM {source}", path)


def _duckdb_type(type_: str) -> str | None:
    return next((name or type_ for pattern, name in _TYPES.items() if re.fullmatch(pattern, type_)), None)
