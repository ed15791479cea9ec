"""Copies any engine's rows into a DuckDB table, from which they are written, compared or made a frame."""

from __future__ import annotations

import json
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
    """Makes a table with the columns c1, c2 and so on. An empty type is taken from the values."""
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
            name, type_ = f"c{number}", type_ or found.type
            is_number = found.classes <= {int, float} and type_ in ("BIGINT", "DOUBLE")
            lists[name] = f"{type_}[]" if is_number else "VARCHAR[]"
            value = f"unhex(unnest({name}))" if type_ == "BLOB" else f"unnest({name})::{type_}"
            selected.append(f"{value} AS {name}")
        options = f"columns = {lists}, format = 'nd', maximum_object_size = {max(longest, 1 << 20)}"
        source = f"read_json({sql_text(path)}, {options})"
        duckdb.execute(f"CREATE TABLE {table} AS SELECT {', '.join(selected)} FROM {source}")
