"""Postgres, through psycopg."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import timezone
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq.abc import PGresult
from psycopg.types.string import TextLoader

from gfc.engines import base
from gfc.engines.base import BATCH_ROWS, Engine, Params, Result, Schema, sql_text
from gfc.engines.postgres_server import throwaway_server
from gfc.errors import Error

if TYPE_CHECKING:
    from gfc.engines.duckdb import DuckDB


class Postgres(Engine):
    name = "postgres"
    _driver_errors = (psycopg.Error,)
    url: str

    def _open(self) -> None:
        if re.match(r"\w+://[^:/@]*:[^?]*[@/][^?]*@", self._db or ""):
            # The driver would look up a part of the password as the name of a host.
            raise Error(
                "the password in the URL has an @ or a /", "write @ as %40 and / as %2F, or set PGPASSWORD"
            )
        self.url = self._db or self._cleanup.enter_context(throwaway_server())
        options: dict[str, Any] = {
            "connect_timeout": 10,
            **conninfo_to_dict(self.url),
            "client_encoding": "utf8",
        }
        if not self._db:
            # The PG* variables describe some other server.
            options |= {"hostaddr": "", "options": "", "sslmode": "disable"}
        self.connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        self._cleanup.callback(self.connection.close)
        self.connection.adapters.register_loader("interval", TextLoader)  # a timedelta has no months
        self._type_names: dict[tuple[int, int], str] = {}
        self._execute("SET DateStyle = ISO; SET extra_float_digits = 3")
        if not self._db:
            self.set_zone("UTC")
        if not self._may_write:
            self._execute("SET default_transaction_read_only = on")

    def set_zone(self, name: str) -> None:
        self.execute("SELECT set_config('TimeZone', %s, false)", [name])

    def schema(self) -> Schema:
        found = self.query("""
            SELECT c.relname, c.relkind IN ('v', 'f'), a.attname, format_type(a.atttypid, a.atttypmod)
            FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
            WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(c.oid)
              AND c.relnamespace <> 'pg_catalog'::regnamespace AND a.attnum > 0 AND NOT a.attisdropped
            ORDER BY c.relname, a.attnum""")
        return base.grouped(found.rows())

    def _cursor(self, sql: str, params: Params) -> psycopg.Cursor[Any]:
        is_numbered = isinstance(params, Sequence) and re.search(r"\$1\b", sql)
        return psycopg.RawCursor(self.connection) if is_numbered else self.connection.cursor()

    def _execute(self, sql: str, params: Params = None) -> None:
        self._cursor(sql, params).execute(sql.encode(), params)

    def _query(self, sql: str, params: Params) -> Result:
        cursor = self._cursor(sql, params)
        shape = self._describe(sql) if params is None else None
        if shape and shape.nfields:
            # A server-side cursor would stream too, but it changes the plan and never runs in parallel.
            rows = cursor.stream(
                sql.encode(), size=BATCH_ROWS if psycopg.capabilities.has_stream_chunked() else 1
            )
        else:
            shape = cursor.execute(sql.encode(), params).pgresult
            rows = (row for row in (cursor if cursor.description else ()))
        assert shape is not None
        fields = range(shape.nfields)
        types = [self._type_name(shape.ftype(field), shape.fmod(field)) for field in fields]
        zoned = [field for field in fields if re.fullmatch(r"timestamp\S* with time zone", types[field])]
        converters = dict.fromkeys(zoned, lambda value: value.astimezone(timezone.utc))

        def read(_: bool) -> base.Batches:
            with closing(rows):  # type: ignore[type-var]  # an unfinished stream holds the connection
                yield from base.converted(base.in_batches(rows), converters)

        return Result([(shape.fname(field) or b"").decode() for field in fields], types, read)

    def _describe(self, sql: str) -> PGresult | None:
        """A statement's columns, which a stream does not tell if there are no rows."""
        prepared = self.connection.pgconn.prepare(b"", sql.encode())
        if prepared.status != psycopg.pq.ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(prepared)
        return self.connection.pgconn.describe_prepared(b"")

    def _type_name(self, *type_: int) -> str:
        oid, modifier = type_
        if (oid, modifier) not in self._type_names:
            lookup = "SELECT format_type(%s::oid, nullif(%s::int, -1))"
            self._type_names[oid, modifier] = self.connection.execute(lookup, type_).fetchall()[0][0]
        return self._type_names[oid, modifier]

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        with self._copying(table, columns, "text") as copy:
            for row in rows:
                copy.write_row(row)

    def _load_from(self, table: str, columns: Mapping[str, str], source: DuckDB, select: str) -> None:
        values = [_copyable(source, name, type_) for name, type_ in source.describe(select).items()]
        path = source._folder / "rows.csv"
        source.execute(
            f"COPY (SELECT {', '.join(values)} FROM ({select})) TO {sql_text(path)} (HEADER false)"
        )
        with self._copying(table, columns, "csv") as copy, path.open("rb") as file:
            while block := file.read(1 << 20):
                copy.write(block)
        self._execute(f"ANALYZE {self.quote(table)}")

    @contextmanager
    def _copying(self, table: str, columns: Mapping[str, str], format_: str) -> Iterator[psycopg.Copy]:
        with self.connection.transaction():
            self._execute("SET TRANSACTION READ WRITE")  # even a temporary table needs it
            self._create(table, columns, "pg_temp")
            statement = f"COPY {self.quote(table)} FROM STDIN (FORMAT {format_})"
            with self.connection.cursor().copy(statement.encode()) as copy:
                yield copy

    def _drop(self, table: str) -> None:
        self._execute(f"DROP TABLE IF EXISTS {table} CASCADE")

    def _explain(self, error: Exception) -> Error:
        assert isinstance(error, psycopg.Error)
        refused = isinstance(error, psycopg.errors.ReadOnlySqlTransaction) and not self._may_write
        hint = base.WRITE_HINT if refused else error.diag.message_hint
        return Error(error.diag.message_primary or str(error), hint)


def _copyable(source: DuckDB, name: str, type_: str) -> str:
    """A DuckDB expression for the value as COPY reads it."""
    column = source.quote(name)
    if type_ == "BLOB":
        return f"'\\x' || hex({column})"
    if type_ in ("TIMESTAMP_NS", "TIMESTAMPTZ_NS"):
        refusal = sql_text(f"Postgres keeps only microseconds, and column {name} has the time ")
        return f"if(epoch_ns({column}) % 1000 <> 0, error({refusal} || {column}), {column})"
    return column
