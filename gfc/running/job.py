"""What `run` and `verify` share: a query and its data files, ready to start on any engine."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import available_timezones

import gfc
from gfc import compiler
from gfc.engines import Engine
from gfc.engines.column_types import nearest_type
from gfc.engines.duckdb import DuckDB
from gfc.errors import Error
from gfc.files import StrPath
from gfc.ir import Method, Unit
from gfc.running.reading import DataFile, Reader, Spelling, Wanted

Progress = Callable[[str], None]
_MISSING_TABLE = re.compile(
    r"no such table|Table with name .* does not exist|relation .* does not exist|TABLE_OR_VIEW"
)


@dataclass
class Job:
    sql: str
    from_dialect: str | None
    time_zone: str | None
    progress: Progress
    files: dict[str, DataFile] = field(default_factory=dict)

    @contextmanager
    def reading(self, tables: Mapping[str, StrPath], spelling: Spelling, target: str) -> Iterator[None]:
        """Checks and types the data files, which can then be loaded until the block ends."""
        self.time_zone = self.time_zone and _zone_name(self.time_zone)
        if len({name.lower() for name in tables}) < len(tables):
            raise Error("two tables have names that differ only in letter case")
        wanted = self._wanted(self.from_dialect or target)
        with tempfile.TemporaryDirectory(prefix="gfc-") as folder:
            for number, (name, path) in enumerate(tables.items()):
                self.progress(f"reading {path}")
                with DuckDB() as duckdb:
                    self.files[name] = Reader(
                        duckdb, path, Path(folder, str(number)), spelling, wanted
                    ).read()
            yield

    def compile(self, engine: Engine) -> list[str]:
        """The statements to run, compiled against the engine's tables and the files."""
        given = {name.lower() for name in self.files}
        schema = {name: columns for name, columns in engine.schema().items() if name.lower() not in given}
        schema |= {self._name(name, engine): self._columns(file, engine) for name, file in self.files.items()}
        with self.explaining():
            compiled = gfc.compile(self.sql, engine.name, schema, from_dialect=self.from_dialect)
        statements = compiler.statements(compiled, engine.name)
        if not statements:
            raise Error("the query is empty")
        return statements

    def start(self, engine: Engine, statements: list[str]) -> str:
        """Loads the files and runs all but the last statement, which it returns."""
        if self.time_zone:
            engine.set_zone(self.time_zone)
        for name, file in self.files.items():
            self.progress(f"loading {name} into {engine.name}")
            table, columns = self._name(name, engine), self._columns(file, engine)
            if isinstance(engine, DuckDB):
                engine.execute(f"CREATE TEMP VIEW {engine.quote(table)} AS {file.select}")
            else:
                engine.load_from(table, file.select, columns)
        self.progress(f"running on {engine.name}")
        for statement in statements[:-1]:
            engine.execute(statement)
        return statements[-1]

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Adds what is known of the files to an error that they may have caused."""
        try:
            yield
        except Error as error:
            if _MISSING_TABLE.search(error.message):
                given = f" (given: {', '.join(self.files)})" if self.files else ""
                error.hint = (
                    f"give a file for the table with --table NAME=FILE{given}, or a database with --db"
                )
            elif re.search(r"\b(text|varchar|string)\b", error.message, re.IGNORECASE):
                notes = [
                    note
                    for file in self.files.values()
                    for name, note in file.notes.items()
                    if self._says(name)
                ]
                error.hint = "\n".join(notes) or error.hint
            raise

    def _says(self, name: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.sql, re.IGNORECASE) is not None

    def _wanted(self, dialect: str) -> Wanted:
        without_values = re.sub(r"'[^']*'|\b(?:from|join)\s+\w+", " ", self.sql.lower())
        words = set(re.findall(r"\w+", without_values))
        words |= {name for _, name in re.findall(r'(["`])(.+?)\1', self.sql.lower())}
        types: dict[str, str] = {}
        for _, clause, _ in compiler.clauses(self.sql, dialect):
            types |= {
                fill.column.name.lower(): "DOUBLE" for fill in clause.fills if fill.method is Method.LINEAR
            }
            time_type = "TIMESTAMPTZ" if clause.grid.zone else "TIMESTAMP"
            types[clause.time.name.lower()] = (
                "BIGINT" if clause.grid.bin_width.unit is Unit.STEPS else time_type
            )
        return Wanted(words, types)

    def _columns(self, file: DataFile, engine: Engine) -> dict[str, str]:
        return {
            self._name(name, engine): nearest_type(type_, engine.name) for name, type_ in file.columns.items()
        }

    def _name(self, name: str, engine: Engine) -> str:
        """Postgres alone minds letter case, so there a name is stored as the query will ask for it."""
        if engine.name != "postgres":
            return name
        quoted = re.search(f'"({re.escape(name)})"', self.sql, re.IGNORECASE)
        if quoted and not self.from_dialect:
            return quoted[1]
        return name.encode().lower().decode() if self._says(name) else name  # it folds only ASCII


def _zone_name(name: str) -> str:
    for known in available_timezones():
        if known.lower() == name.lower():
            return known
    raise Error(f"unknown time zone '{name}'", "give an IANA name, such as Europe/Berlin")
