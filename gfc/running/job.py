"""What `run` and `verify` share: a query and its tables, ready to start on any engine."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from gfc import compiler, compiling
from gfc.engines import Engine, connect
from gfc.engines.base import MissingTable, Params, Select, Table, View
from gfc.engines.duckdb import DuckDB
from gfc.engines.lent import class_names
from gfc.errors import Error
from gfc.front.resolve.times import zones
from gfc.ir import Grid, TimeLiteral, Unit
from gfc.running import frames, parameters
from gfc.running.reading.columns import Spelling
from gfc.running.reading.files import Data, Reader, share_text_keys
from gfc.running.wanted import wanted_by

Progress = Callable[[str], None]


@dataclass
class Job:
    sql: str
    from_dialect: str | None
    time_zone: str | None
    params: Params
    progress: Progress
    duckdb: DuckDB = field(init=False)  # It holds the tables, whichever engine runs the query.
    data: dict[str, Data] = field(default_factory=dict)
    spark_frames: dict[str, Any] = field(default_factory=dict)
    steady_frames: dict[str, Any] = field(default_factory=dict)  # Arrow tables that nobody can write to
    inputs: frames.InputTypes = field(init=False)

    @contextmanager
    def reading(self, tables: Mapping[str, Any] | None, spelling: Spelling, target: str) -> Iterator[None]:
        """Checks and types the tables, which can then be loaded until the block ends."""
        tables = {} if tables is None else tables
        if not isinstance(self.sql, str):
            raise Error(f"the query must be text, not a value of type {type(self.sql).__name__}")
        if not callable(self.progress):
            raise Error("progress must be a function, which is told each step", "try progress=print")
        if not isinstance(tables, Mapping) or not all(isinstance(name, str) for name in tables):
            raise Error(
                "tables must be a dict with a name for each table", "write it like {'readings': frame}"
            )
        if len({name.lower() for name in tables}) < len(tables):
            raise Error("two tables have names that differ only in letter case")
        self.time_zone = self.time_zone and _zone_name(self.time_zone)
        dialect = self.from_dialect or target
        clauses = [found.clause for found in compiler.clauses(self.sql, dialect)]
        self._values = parameters.by_name(self.params)
        self._parameters = dict(parameters.find(self.sql, dialect))
        for name in self._values.keys() - self._parameters.keys():
            raise Error(f"the query has no parameter {name}", "write it in the query like :name")
        wanted = wanted_by(self.sql, dialect, clauses)
        needs_nanoseconds = any(_is_finer_than_microseconds(clause.grid) for clause in clauses)
        types: list[tuple[str, Any]] = []
        with DuckDB() as self.duckdb:
            self.duckdb.execute("ATTACH ':memory:' AS gfc")  # It keeps gfc's tables apart from a script's.
            for number, (name, given) in enumerate(tables.items()):
                is_file = isinstance(given, str | os.PathLike)
                reader = Reader(
                    self.duckdb, given if is_file else name, f"gfc.main.t{number}", spelling, wanted
                )
                if is_file:
                    self.progress(f"reading {given}")
                    self.data[name] = reader.read()
                elif "pyspark.DataFrame" in class_names(given):
                    self.spark_frames[name] = given
                else:
                    table = frames.to_arrow(name, given)
                    types += zip(table.column_names, table.schema.types, strict=True)
                    table = frames.for_duckdb(name, table, needs_nanoseconds)
                    self.data[name] = reader.read_frame(table)
                    if frames.is_steady(given):
                        self.steady_frames[name] = table
            share_text_keys(list(self.data.values()), wanted)
            times = {clause.time.name.lower() for clause in clauses}
            own_zone = None if self.time_zone else frames.own_zone(types, times)
            self.inputs = frames.InputTypes(
                {name.lower(): type_ for name, type_ in types}, own_zone, self.time_zone
            )
            self.time_zone = _zone_name(frames.named_zone(own_zone)) if own_zone else self.time_zone
            yield

    def connect(self, engine: str, db: object, write: bool = False) -> Engine:
        """A session, which on a scratch DuckDB is the one that already holds the tables."""
        self.progress(f"starting {engine}")
        for name, frame in self.spark_frames.items():
            if frame.sparkSession is not db:
                raise Error(f"the table {name} is a Spark DataFrame", "give its own SparkSession as db")
        is_own = engine == "duckdb" and db is None
        return DuckDB(beside=self.duckdb) if is_own else connect(engine, db, write=write)

    def compile(self, engine: Engine) -> list[str]:
        """The statements to run, compiled against the engine's tables and the given ones."""
        tables = self._tables(engine)
        given = {name.lower() for name in tables}
        with engine.visit():
            stored = {} if engine.is_scratch else engine.schema(self.sql)
        schema = {name: found for name, found in stored.items() if name.lower() not in given}
        with self.explaining():
            compiled = compiling.compile(
                self.sql,
                engine.name,
                schema | {name: table.columns for name, table in tables.items()},
                from_dialect=self.from_dialect,
            )
        statements = compiler.statements(parameters.bind(compiled, engine, self._values), engine.name)
        if not statements:
            raise Error("the query is empty")
        return statements

    @contextmanager
    def started(self, engine: Engine, statements: list[str]) -> Iterator[str]:
        """Loads the tables and runs all but the last statement, which it gives."""
        self.progress(f"loading the tables into {engine.name}")
        with self.explaining(), engine.visit(self._tables(engine), self.time_zone):
            *first, last = [statement for statement in statements if engine.check(statement)] or [""]
            self.progress(f"running on {engine.name}")
            for statement in first:
                engine.execute(statement)
            yield last

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Adds what is known of the tables and parameters to an error that they may have caused."""
        try:
            yield
        except Error as error:
            if isinstance(error, MissingTable):
                given = f" (given: {', '.join(self.data)})" if self.data else ""
                error.hint = (
                    f"give a file for the table with --table NAME=FILE{given}, or a database with --db"
                )
            elif not error.hint and (unbound := [n for n in self._parameters if n not in self._values]):
                error.hint = f"give {unbound[0]} a value with --param {unbound[0]}=VALUE (in Python, params)"
            elif re.search(r"\b(text|varchar|string)\b", error.message, re.IGNORECASE):
                found = (pair for data in self.data.values() for pair in data.notes.items())
                notes = [note for name, note in found if self._says(name)]
                error.hint = "\n".join(notes) or error.hint
            raise

    def _tables(self, engine: Engine) -> dict[str, Table]:
        # A frame of Spark's may be random, as a view may.
        tables = {name: Table(frame, View(frame.dtypes)) for name, frame in self.spark_frames.items()}
        for name, data in self.data.items():
            rows = Select(self.duckdb.connection, data.select)
            columns = {
                self._name(column, engine): engine.nearest_type(type_) for column, type_ in rows.types.items()
            }
            tables[self._name(name, engine)] = Table(rows, columns)
        return tables

    def _says(self, name: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.sql, re.IGNORECASE) is not None

    def _name(self, name: str, engine: Engine) -> str:
        """Where the engine folds bare names, a name is stored as the query will ask for it."""
        if not engine.target.syntax.folds_names:
            return name
        quoted = re.search(f'"({re.escape(name)})"', self.sql, re.IGNORECASE)
        if quoted and not self.from_dialect:
            return quoted[1]
        return name.encode().lower().decode() if self._says(name) else name  # it folds only ASCII


def _is_finer_than_microseconds(grid: Grid) -> bool:
    width = grid.bin_width.amount if grid.bin_width.unit is Unit.NANOS else 0
    origin = grid.origin.wall if isinstance(grid.origin, TimeLiteral) else 0
    return bool(width % 1000 or origin % 1000)


def _zone_name(name: object) -> str:
    if known := zones().get(str(name).lower()):
        return known
    raise Error(f"unknown time zone '{name}'", "give an IANA name, such as Europe/Berlin")
