"""Writes rows as a table, CSV, JSON or Parquet, a batch at a time."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from gfc.engines import Engine, Result, Row
from gfc.engines.base import converted, sql_text
from gfc.engines.column_types import ZONED
from gfc.engines.duckdb import DuckDB
from gfc.errors import Error
from gfc.files import StrPath
from gfc.running import values
from gfc.running.job import Progress
from gfc.running.staging import stage
from gfc.running.table import table_lines

FORMATS = ("table", "csv", "json", "jsonl", "parquet")
_SUFFIXES = {".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def choose_format(output: StrPath | TextIO | None, format: str | None) -> str:
    if format not in (None, *FORMATS):
        raise Error(f"unknown format '{format}'", f"choose from {', '.join(FORMATS)}")
    is_text_stream = hasattr(output, "write") and not isinstance(output, io.RawIOBase | io.BufferedIOBase)
    if not (isinstance(output, str | os.PathLike | None) or is_text_stream):
        raise Error(
            f"cannot write to a value of type {type(output).__name__}", "give a path or a text stream"
        )
    if isinstance(output, str | os.PathLike):
        implied = _SUFFIXES.get(Path(output).suffix.lower())
        if format and implied and format != implied:
            raise Error(f"the format is {format}, but {output} is named as {implied}")
        if chosen := format or implied:
            return chosen
        raise Error(
            f"cannot tell the format of {output}", "end it in .csv, .json or .parquet, or add --format"
        )
    if format == "parquet":
        raise Error("Parquet needs a file", "add -o FILE.parquet")
    return format or ("table" if output is not None and output.isatty() else "csv")


@dataclass
class Writer:
    output: Path | TextIO | None
    format: str
    time_zone: str | None  # that zoned times are shown in; UTC if None
    progress: Progress

    def write_query(self, engine: Engine, sql: str, result: Result) -> None:
        """Writes the rows of `sql`, whose `result` has not been read."""
        if not (
            isinstance(engine, DuckDB)
            and engine.is_select(sql)
            and self._write_in_duckdb(engine, sql, result)
        ):
            self.write(result)

    def write(self, result: Result) -> None:
        batches = self._counted(result.batches())
        if self.output is None or not result.columns:
            if isinstance(self.output, Path):
                raise Error("the last statement gives no rows, so there is nothing to write")
            for _ in batches:
                pass
            return
        if self.format == "parquet":
            with DuckDB() as duckdb:
                stage(duckdb, "result", result.duckdb_types, batches)
                self._write_parquet(duckdb, "result", result.columns)
            return
        fixes: dict[int, Any] = {}
        for position, type_ in enumerate(result.duckdb_types):
            if type_ == "FLOAT":
                fixes[position] = values.shortest_single
            elif self.time_zone and type_ == ZONED:
                fixes[position] = partial(values.in_zone, zone=self.time_zone)
        batches = converted(batches, fixes)
        if self.format == "table":
            self._write_lines([], table_lines(result.columns, batches))
            return
        spell = values.as_csv if self.format == "csv" else values.as_json
        labels, end = self._labels(result.columns)
        template = "".join(label.replace("%", "%%") + "%s" for label in labels) + end
        self._write_lines(
            result.columns, ([template % tuple(map(spell, row)) for row in batch] for batch in batches)
        )

    def _write_in_duckdb(self, engine: DuckDB, sql: str, result: Result) -> bool:
        """Has DuckDB spell the rows, if it can: that is ten times faster than Python."""
        source = f"query({sql_text(sql)})"
        if self.format == "parquet":
            self._write_parquet(engine, source, result.columns)
            return True
        cells = [
            values.duckdb_spelling(f"#{n}", type_, self.format != "csv", bool(self.time_zone))
            for n, type_ in enumerate(result.types, 1)
        ]
        if self.format == "table" or None in cells:
            return False
        labels, end = self._labels(result.columns)
        parts = [f"{sql_text(label)}, {cell}" for label, cell in zip(labels, cells, strict=True)]
        heading = engine.quote(",".join(map(values.as_csv, result.columns)))
        lines = f"SELECT concat({', '.join(parts)}, '{end}') AS {heading} FROM {source}"
        if isinstance(self.output, Path) and self.format != "json":
            options = f"FORMAT csv, HEADER {self.format == 'csv'}, QUOTE '', ESCAPE '', COMPRESSION none"
            engine.execute(f"COPY ({lines}) TO {sql_text(self.output)} ({options})")
        else:
            batches = self._counted(engine.query(lines).batches())
            self._write_lines(result.columns, ([line for (line,) in batch] for batch in batches))
        return True

    def _write_parquet(self, duckdb: DuckDB, source: str, columns: list[str]) -> None:
        named = [f"#{n} AS {duckdb.quote(name)}" for n, name in enumerate(values.distinct_names(columns), 1)]
        duckdb.execute(
            f"COPY (SELECT {', '.join(named)} FROM {source}) TO {sql_text(str(self.output))} (FORMAT parquet)"
        )

    def _labels(self, columns: list[str]) -> tuple[list[str], str]:
        """What stands before each value of a row, and after the last."""
        if self.format == "csv":
            return ["", *[","] * (len(columns) - 1)], ""
        names = map(values.as_json, values.distinct_names(columns))
        return [f"{', ' if position else '{'}{name}: " for position, name in enumerate(names)], "}"

    def _write_lines(self, columns: list[str], batches: Iterator[list[str]]) -> None:
        start, between, end = {
            "csv": (",".join(map(values.as_csv, columns)) + "\n", "\n", "\n"),
            "json": ("[", ",\n ", "]\n"),
        }.get(self.format, ("", "\n", "\n"))
        first = next(batches, [])  # so that a query which fails at once prints nothing
        with ExitStack() as stack:
            file = self.output
            if isinstance(file, Path):
                file = stack.enter_context(file.open("w", encoding="utf-8", newline=""))
            assert file is not None
            file.write(start + between.join(first))
            for batch in batches:
                file.write(between + between.join(batch))
            file.write(end if first or self.format == "json" else "")

    def _counted(self, batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
        count = 0
        for batch in batches:
            count += len(batch)
            self.progress(f"{count:,} rows")
            yield batch
        self.progress(f"{count:,} rows")
