"""SQLite, through sqlite-utils."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlite_utils.db import Database, Table

from gfc.engines import base
from gfc.engines.base import BATCH_ROWS, Engine, Params, Result, Schema
from gfc.errors import Error

if TYPE_CHECKING:
    from gfc.engines.duckdb import DuckDB


class _Created(Table):
    """A table that is known to exist. sqlite-utils does not look among the temporary ones."""

    def exists(self) -> bool:
        return True


class SQLite(Engine):
    name = "sqlite"
    _driver_errors = (sqlite3.Error, sqlite3.Warning, OverflowError)

    def _open(self) -> None:
        # An empty name is a private database that moves to disk when it outgrows its cache.
        mode = "rw" if self._may_write else "ro"
        uri = f"{Path(self._db).absolute().as_uri()}?mode={mode}" if self._db else ""
        self.connection = sqlite3.connect(uri, uri=True, isolation_level=None)
        self._cleanup.callback(self.connection.close)
        # Python acts on Ctrl-C only while it runs Python code.
        self.connection.set_progress_handler(lambda: None, 1_000_000)
        self._database = Database(self.connection, execute_plugins=False, recursive_triggers=False)

    def set_zone(self, name: str) -> None:
        if name != "UTC":
            raise Error(
                f"SQLite has no session time zone, so it cannot use {name}",
                f"write TIME ZONE '{name}' in the GAP FILL clause",
            )

    def schema(self) -> Schema:
        temporary = self.query(
            "SELECT name, type FROM sqlite_temp_master WHERE type IN ('table', 'view')"
        ).rows()
        # Unlike table_info, this lists generated columns.
        listing = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        schema: Schema = {}
        with self._statement():
            kinds = dict.fromkeys(self._database.table_names(), "table")
            kinds |= dict.fromkeys(self._database.view_names(), "view") | dict(temporary)
            for name, kind in kinds.items():
                with suppress(sqlite3.OperationalError):  # a broken view
                    columns = {row["name"]: row["type"] for row in self._database.query(listing, [name])}
                    schema[name] = base.View(columns) if kind == "view" else columns
        return schema

    def _execute(self, sql: str, params: Params = None) -> None:
        if params is None and ";" in sql.rstrip("; \n"):
            self.connection.executescript(sql)
        else:
            self._query(sql, params).rows()

    def _query(self, sql: str, params: Params) -> Result:
        cursor = self.connection.execute(sql, () if params is None else params)
        columns = [column[0] for column in cursor.description or ()]

        def read(_: bool) -> base.Batches:
            yield from iter(lambda: cursor.fetchmany(BATCH_ROWS), [])

        return Result(columns, [""] * len(columns), read)

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        self._insert(table, columns, ([_stored(value) for value in row] for row in rows))

    def _load_from(self, table: str, columns: Mapping[str, str], source: DuckDB, select: str) -> None:
        values = [_storable(source.quote(name), type_) for name, type_ in source.describe(select).items()]
        batches = source.query(f"SELECT {', '.join(values)} FROM ({select})").batches()
        self._insert(table, columns, chain.from_iterable(batches))

    def _insert(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        # Table.create knows only four types, and LINEAR follows the declared one, such as DECIMAL(5,2).
        self._create(table, columns)
        with self._database.atomic():
            _Created(self._database, table).insert_all(chain([list(columns)], rows), batch_size=1000)

    def _explain(self, error: Exception) -> Error:
        if str(error) == "interrupted":
            raise KeyboardInterrupt
        refused = "readonly database" in str(error) and not self._may_write
        return Error(str(error), base.WRITE_HINT if refused else None)


def _stored(value: Any) -> Any:
    return base.as_text(value) if isinstance(value, date | time | Decimal) else value


def _storable(column: str, type_: str) -> str:
    """A DuckDB expression for the value as SQLite keeps it: a number, a blob or text."""
    if type_ in ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"):
        return f"{column}::VARCHAR || ':00'"  # SQLite cannot read the offset +00
    is_native = type_.endswith(("INT", "INTEGER")) or type_ in ("BOOLEAN", "FLOAT", "DOUBLE", "BLOB")
    return column if is_native else f"{column}::VARCHAR"
