"""SQLite, in this process."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from gfc.engines import base
from gfc.engines.base import BATCH_ROWS, Engine, Params, Result, Schema, Select, Table
from gfc.engines.column_types import ZONED, TypeNames
from gfc.engines.read_only import WRITE_HINT
from gfc.errors import Error

_TYPES = dict.fromkeys(("TINYINT", "SMALLINT", "BIGINT", "UBIGINT", "HUGEINT"), "INTEGER")
_TYPES |= {"FLOAT": "REAL", "DOUBLE": "REAL", "VARCHAR": "TEXT", "BLOB": "BLOB", "TIMESTAMP": "TIMESTAMP"}
_TYPES |= {"TIMESTAMP_NS": "TIMESTAMP", ZONED: "TIMESTAMPTZ", "TIMESTAMPTZ_NS": "TIMESTAMPTZ"}
_MAX_VARIABLES = 999  # in one statement, on every build of SQLite
# No pragma tells a column's own collation, so an index counts only if its DDL asks for none.
# A primary key without an index of its own is the rowid. A virtual table has no root page.
_INDEXES = """
    WITH objects AS (
      SELECT * FROM sqlite_temp_master UNION ALL SELECT * FROM sqlite_master
      WHERE tbl_name COLLATE NOCASE NOT IN (SELECT name FROM sqlite_temp_master)
    ), tables AS MATERIALIZED (SELECT * FROM objects WHERE type = 'table' AND rootpage > 0)
    SELECT owner, name, "column", is_descending FROM (
      SELECT t.name AS owner, i.name, c.name AS "column", c."desc" AS is_descending, c.seqno
      FROM tables t JOIN pragma_index_list(t.name) i JOIN pragma_index_xinfo(i.name) c
        LEFT JOIN objects o ON o.name = i.name AND o.type = 'index'
      WHERE c.key AND NOT i.partial AND instr(upper(coalesce(o.sql, t.sql)), 'COLLATE') = 0
      UNION ALL
      SELECT t.name, NULL, c.name, 0, 0 FROM tables t JOIN pragma_table_info(t.name) c
      WHERE c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')
    ) ORDER BY seqno"""


class SQLite(Engine):
    name = "sqlite"
    _types = TypeNames(_TYPES, {})
    _missing_table = "no such table"
    _driver_errors = (sqlite3.Error, sqlite3.Warning, OverflowError)

    def _open(self, lent: Any) -> None:
        # An empty name is a private database that moves to disk when it outgrows its cache.
        mode = "rw" if self._may_write else "ro"
        uri = f"{Path(self._db).absolute().as_uri()}?mode={mode}" if self._db else ""
        self.connection: sqlite3.Connection = lent or sqlite3.connect(uri, uri=True, isolation_level=None)
        if lent:
            for name, plain in (("row_factory", None), ("text_factory", str)):
                self._cleanup.callback(setattr, lent, name, getattr(lent, name))
                setattr(lent, name, plain)
        else:
            self._cleanup.callback(self.connection.close)
            # Python acts on Ctrl-C only while it runs Python code.
            self.connection.set_progress_handler(lambda: None, 1_000_000)

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        self.set_zone(zone or "UTC")
        is_outside = self.connection.isolation_level is not None and not self.connection.in_transaction
        if self._may_write and is_outside:
            self._execute("BEGIN")  # The caller commits, and a rollback must not bring the tables back.
        for name, table in tables.items():
            self._copy_in(name, table)
            if self.is_lent:
                undo.callback(self._drop, name)

    def set_zone(self, name: str) -> None:
        if name != "UTC":
            raise Error(
                f"SQLite has no session time zone, so it cannot use {name}",
                f"write TIME ZONE '{name}' in the GAP FILL clause, and make the session's zone UTC",
            )

    def schema(self, sql: str | None = None) -> Schema:
        from sqlite_utils.db import Database  # It imports pandas, which takes longer than a small query.

        # Given the connection at once, the library would refuse one with Python 3.12's `autocommit`.
        database = Database(memory=True, execute_plugins=False)
        database.close()
        database.conn = self.connection
        temporary = self.query(
            "SELECT name, type FROM sqlite_temp_master WHERE type IN ('table', 'view')"
        ).rows()
        # Unlike table_info, this lists generated columns.
        listing = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        schema: Schema = {}
        with self._statement():
            kinds = dict.fromkeys(database.table_names(), "table")
            kinds |= dict.fromkeys(database.view_names(), "view") | dict(temporary)
            for name, kind in kinds.items():
                with suppress(sqlite3.OperationalError):  # a broken view
                    columns = {row["name"]: row["type"] for row in database.query(listing, [name])}
                    schema[name] = base.View(columns) if kind == "view" else columns
        return base.with_indexes(schema, self.query(_INDEXES).rows())

    def float_literal(self, value: float) -> str:
        return f"({value!r})".replace("inf", "9e999")

    def time_literal(self, value: date) -> str:
        return f"'{base.as_text(value)}'"

    def _execute(self, sql: str, params: Params = None) -> None:
        if params is None and not self.is_lent and ";" in sql.rstrip("; \n"):
            self.connection.executescript(sql)
        else:
            self._query(sql, params).rows()

    def _query(self, sql: str, params: Params) -> Result:
        cursor = self.connection.execute(sql, () if params is None else params)
        columns = [column[0] for column in cursor.description or ()]

        def read(_: bool) -> base.Batches:
            with closing(cursor):
                yield from iter(lambda: cursor.fetchmany(BATCH_ROWS), [])

        return Result(columns, [""] * len(columns), read)

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        self._insert(table, columns, ([_stored(value) for value in row] for row in rows))

    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None:
        found = rows.connection.execute(rows.project(_storable(*column) for column in rows.types.items()).sql)
        self._insert(table, columns, chain.from_iterable(iter(lambda: found.fetchmany(BATCH_ROWS), [])))

    def _insert(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        # sqlite-utils' insert_all looks at each value in Python, which takes several times as long.
        marks = f"({', '.join('?' * len(columns))})"
        with self._savepoint():
            self._create(table, columns)
            for batch in base.in_batches(rows, max(1, _MAX_VARIABLES // len(columns))):
                insert = f"INSERT INTO {self.quote(table)} VALUES {', '.join([marks] * len(batch))}"
                self.connection.execute(insert, list(chain.from_iterable(batch)))

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        """Keeps all of the block's changes or none, without ending a transaction of the caller's."""
        self._execute("SAVEPOINT gfc")
        try:
            yield
        except BaseException:
            if self.connection.in_transaction:  # Some errors have rolled it all back already.
                self._execute("ROLLBACK TO gfc")
            raise
        finally:
            if self.connection.in_transaction:
                self._execute("RELEASE gfc")

    def _explain(self, error: Exception) -> Error:
        if str(error) == "interrupted":
            raise KeyboardInterrupt
        refused = "readonly database" in str(error) and not self._may_write
        return Error(str(error), WRITE_HINT if refused else None)


def _stored(value: Any) -> Any:
    return base.as_text(value) if isinstance(value, date | time | Decimal) else value


def _storable(column: str, type_: str) -> str:
    """A DuckDB expression for the value as SQLite keeps it: a number, a blob or text."""
    if type_ == "TIMESTAMP WITH TIME ZONE":
        return f"if(isfinite({column}), make_timestamp(epoch_us({column})) || '+00:00', {column}::VARCHAR)"
    if type_ == "TIMESTAMPTZ_NS":
        return f"make_timestamp_ns(epoch_ns({column})) || '+00:00'"
    is_native = type_.endswith(("INT", "INTEGER")) or type_ in ("BOOLEAN", "FLOAT", "DOUBLE", "BLOB")
    return column if is_native else base.varchar(column, type_)
