"""Copies any engine's rows into a DuckDB table, from which they are written, compared or made a frame."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from gfc.engines import Row
from gfc.engines.base import sql_text
from gfc.engines.duckdb import DuckDB
from gfc.running.values import as_plain

# Postgres and Spark spell types in lower case, DuckDB in capitals.
_TYPES = {
    r"(?i:(tiny|small|big|huge)int|int|integer|real|float|double|double precision|boolean|date|uuid)": None,
    r"(?i:decimal|numeric)\(([12]?\d|3[0-8]), ?\d+\)|TIMESTAMP[A-Z_ ]*": None,
    r"timestamp(\(\d\))? without time zone|timestamp_ntz": "TIMESTAMP",
    r"timestamp(\([0-6]\))? with time zone|timestamp": "TIMESTAMPTZ",
    r"timestamp_ntz\(\d\)": "TIMESTAMP_NS",
    r"timestamp_ltz\(\d\)": "TIMESTAMPTZ_NS",
    r"timestamp\([0-6]\)": "TIMESTAMP",
    r"timestamp\(\d+\)": "TIMESTAMP_NS",
    r"timestamp\(\d+\) with time zone": "TIMESTAMPTZ_NS",
    # These are ClickHouse's, where a DateTime64 in UTC stands for one without a zone.
    r"DateTime64\([0-6], 'UTC'\)": "TIMESTAMP",
    r"DateTime64\([7-9], 'UTC'\)": "TIMESTAMP_NS",
    r"DateTime64\([7-9].*": "TIMESTAMPTZ_NS",
    r"DateTime.*": "TIMESTAMPTZ",
    **{"Date32": "DATE", "Bool": "BOOLEAN", "Float32": "FLOAT", "Float64": "DOUBLE", "Int32": "INTEGER"},
    **{"U?Int(8|16)": "INTEGER", "UInt32|Int64": "BIGINT", "UInt64": "UBIGINT", "Int128": "HUGEINT"},
}
_NULL = type(None)


@dataclass
class _ValueKinds:
    """The values of a column that has no fixed type, as on SQLite."""

    classes: set[type] = field(default_factory=set)
    whole_digits: int = 0
    scale: int = 0

    def add(self, values: Sequence[Any], classes: set[type]) -> None:
        self.classes |= classes - {_NULL}
        for value in values if Decimal in classes else ():
            if isinstance(value, Decimal) and value.is_finite():
                self.whole_digits = max(self.whole_digits, value.adjusted() + 1)
                self.scale = max(self.scale, -int(value.as_tuple().exponent))
            elif value is not None:
                self.classes.add(float)

    @property
    def type(self) -> str:
        if self.classes == {Decimal} and self.whole_digits + self.scale <= 38:
            return f"DECIMAL(38,{self.scale})"
        if self.classes == {int}:
            return "BIGINT"
        if float in self.classes and self.classes <= {int, float, Decimal}:
            return "DOUBLE"
        return "BLOB" if self.classes and self.classes <= {bytes, bytearray, memoryview} else "VARCHAR"


def stage(duckdb: DuckDB, table: str, types: Sequence[str], batches: Iterable[list[Row]]) -> None:
    """Makes a table with the columns c1, c2 and so on. `types` are the other engine's."""
    seen = [_ValueKinds() for _ in types]
    longest = 0
    with tempfile.TemporaryDirectory(prefix="gfc-") as folder:
        # JSON is the quickest form that Python writes and that tells NULL from empty text.
        path = Path(folder, "batches.jsonl")
        with path.open("w") as file:
            for batch in batches:
                columns = {}
                values: Sequence[Any]
                for number, values in enumerate(zip(*batch, strict=True), 1):
                    classes = set(map(type, values))
                    seen[number - 1].add(values, classes)
                    if not classes <= {_NULL, bool, int, float, str}:
                        values = [None if value is None else as_plain(value) for value in values]
                    columns[f"c{number}"] = values
                line = json.dumps(columns, separators=(",", ":"), check_circular=False) + "\n"
                longest = max(longest, file.write(line))
        lists, selected = {}, []
        for number, (type_, found) in enumerate(zip(types, seen, strict=True), 1):
            name, type_ = f"c{number}", _duckdb_type(type_) or found.type
            is_number = found.classes <= {int, float} and type_ in ("BIGINT", "DOUBLE")
            lists[name] = f"{type_}[]" if is_number else "VARCHAR[]"
            value = f"unhex(unnest({name}))" if type_ == "BLOB" else f"unnest({name})::{type_}"
            selected.append(f"{value} AS {name}")
        options = f"columns = {lists}, format = 'nd', maximum_object_size = {max(longest, 1 << 20)}"
        source = f"read_json({sql_text(path)}, {options})"
        duckdb.execute(f"CREATE TABLE {table} AS SELECT {', '.join(selected)} FROM {source}")


def _duckdb_type(type_: str) -> str | None:
    while wrapped := re.fullmatch(r"(?:Nullable|LowCardinality)\((.*)\)", type_):
        type_ = wrapped[1]
    return next((name or type_ for pattern, name in _TYPES.items() if re.fullmatch(pattern, type_)), None)
