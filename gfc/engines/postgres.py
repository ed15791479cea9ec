"""Postgres, through psycopg. A lent connection may be psycopg2's."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import timezone
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from psycopg.types.string import TextLoader

from gfc import compiler
from gfc.engines import base
from gfc.engines.base import BATCH_ROWS, Engine, Params, Result, Schema, Select, Table, sql_text
from gfc.engines.column_types import ZONED, TypeNames
from gfc.engines.postgres_server import throwaway_server
from gfc.engines.read_only import WRITE_HINT
from gfc.errors import Error

_TYPES = {"TINYINT": "smallint", "HUGEINT": "numeric(39,0)", "FLOAT": "real", "DOUBLE": "double precision"}
_TYPES |= {"VARCHAR": "text", "BLOB": "bytea", "TIME": "time", "TIMESTAMP": "timestamp"}
_TYPES |= {"TIMESTAMP_NS": "timestamp", ZONED: "timestamptz", "TIMESTAMPTZ_NS": "timestamptz"}
_IN_DUCKDB = {"real": "FLOAT", "uuid": "UUID"}
_IN_DUCKDB |= {r"timestamp\S* without time zone": "TIMESTAMP", r"timestamp\S* with time zone": ZONED}
# With other settings, the driver could not read a time, or would get a rounded float.
_SETTINGS = {"DateStyle": "ISO", "extra_float_digits": "3"}
# A child table may lack its parent's index, and a row policy may keep a query from using one.
# An option of 0 is ASC and 3 is DESC, each with its default place for NULLs.
_INDEXES = """
    SELECT t.relname, i.indexrelid,
      CASE WHEN o.opcdefault AND i.indcollation[n] = a.attcollation AND i.indoption[n] IN (0, 3)
        THEN a.attname END,
      i.indoption[n] = 3
    FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid
      CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS n
      JOIN pg_opclass o ON o.oid = i.indclass[n] JOIN pg_am m ON m.oid = o.opcmethod
      LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = i.indkey[n]
    WHERE m.amname = 'btree' AND i.indisvalid AND i.indpred IS NULL AND t.relkind IN ('r', 'm')
      AND NOT (t.relhassubclass OR t.relrowsecurity) AND t.relnamespace <> 'pg_catalog'::regnamespace
      AND pg_table_is_visible(t.oid)
    ORDER BY i.indexrelid, n"""


class Postgres(Engine):
    name = "postgres"
    commits_on_leaving = True
    _types = TypeNames(_TYPES, _IN_DUCKDB)
    _missing_table = r"relation .* does not exist"
    _driver_errors = (psycopg.Error,)
    url: str

    def _open(self, lent: Any) -> None:
        self._is_psycopg2 = lent is not None and not isinstance(lent, psycopg.Connection)
        self._driver_errors = (sys.modules["psycopg2"].Error if self._is_psycopg2 else psycopg.Error,)
        self._type_names: dict[tuple[int, int], str] = {}
        self.connection = lent or self._connect()

    def _connect(self) -> Any:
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
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        self._cleanup.callback(connection.close)
        return connection

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        # Behind a pool, the next transaction may be another client's, so nothing may outlive this one.
        if not self.is_scratch:
            undo.enter_context(self._transaction(is_loading=bool(tables)))
        settings = _SETTINGS | ({"TimeZone": zone} if zone else {})
        before = {name: self._value("SELECT current_setting(%s)", [name]) for name in settings}
        self._set(settings)
        for name, table in tables.items():
            self._copy_in(name, table)
        if not self._may_write:
            self._execute("SET TRANSACTION READ ONLY")

        @undo.push
        def tidy(failure: object, *_: object) -> None:
            """Does what a rollback would have done for gfc's own changes, where the user's are kept."""
            if self._may_write and not self.is_scratch and not failure:
                self._set(before)
                for name in tables:
                    self._drop(name)

    @contextmanager
    def _transaction(self, is_loading: bool) -> Iterator[None]:
        """Keeps the block's changes only if it may write and succeeds. Never commits for the caller."""
        is_new = self.connection.info.transaction_status == TransactionStatus.IDLE
        if is_ours := is_new and self.connection.autocommit:
            # Even a temporary table cannot be made in a read-only transaction.
            self._execute(
                "BEGIN READ WRITE" if is_loading else "BEGIN" if self._may_write else "BEGIN READ ONLY"
            )
        self._execute("SAVEPOINT gfc")
        is_kept = False
        try:
            yield
            is_kept = self._may_write
        finally:
            if self.connection.closed:
                pass
            elif is_ours:
                self._execute("COMMIT" if is_kept else "ROLLBACK")
            elif is_new and not is_kept:
                self.connection.rollback()
            else:
                self._execute("RELEASE gfc" if is_kept else "ROLLBACK TO gfc; RELEASE gfc")

    def check(self, sql: str) -> bool:
        """A script is one transaction already, so its own BEGIN and COMMIT are left out."""
        words = [token.key for token in compiler.statement_tokens(sql, self.name)[0][:3]]
        if self.is_scratch:
            return True
        if (
            words[0] == "ABORT"
            or words[:2] == ["PREPARE", "TRANSACTION"]
            or (words[0] == "ROLLBACK" and "TO" not in words)
        ):
            raise Error(
                f"gfc runs a script as one transaction, which {words[0]} would end", "use a SAVEPOINT"
            )
        return words[0] not in ("BEGIN", "START", "COMMIT", "END")

    def _set(self, settings: Mapping[str, str]) -> None:
        for name, value in settings.items():
            self._execute("SELECT set_config(%s, %s, %s)", [name, value, not self.is_scratch])

    def set_zone(self, name: str) -> None:
        self.execute("SELECT set_config('TimeZone', %s, false)", [name])

    def schema(self, sql: str | None = None) -> Schema:
        found = self.query("""
            SELECT c.relname, c.relkind IN ('v', 'f'), a.attname, format_type(a.atttypid, a.atttypmod)
            FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
            WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(c.oid)
              AND c.relnamespace <> 'pg_catalog'::regnamespace AND a.attnum > 0 AND NOT a.attisdropped
            ORDER BY c.relname, a.attnum""")
        return base.with_indexes(base.grouped(found.rows()), self.query(_INDEXES).rows())

    def _cursor(self, sql: str = "", params: Params = None) -> Any:
        """One that gives tuples, whatever the connection's own cursors give."""
        if self._is_psycopg2:
            return self.connection.cursor(cursor_factory=sys.modules["psycopg2.extensions"].cursor)
        is_numbered = isinstance(params, Sequence) and re.search(r"\$1\b", sql)
        cursor = (psycopg.RawCursor if is_numbered else psycopg.Cursor)(
            self.connection, row_factory=tuple_row
        )
        cursor.adapters.register_loader("interval", TextLoader)  # a timedelta has no months
        return cursor

    def _execute(self, sql: str, params: Params = None) -> Any:
        cursor = self._cursor(sql, params)
        cursor.execute(sql, params, **({} if self._is_psycopg2 else {"prepare": False}))
        return cursor

    def _value(self, sql: str, params: Params) -> Any:
        return self._execute(sql, params).fetchone()[0]

    def _query(self, sql: str, params: Params) -> Result:
        fields = self._describe(sql) if params is None and not self.is_lent else None
        if fields:
            # A server-side cursor would stream too, but it changes the plan and never runs in parallel.
            size = BATCH_ROWS if psycopg.capabilities.has_stream_chunked() else 1
            rows = self._cursor().stream(sql, size=size)
        else:
            cursor = self._execute(sql, params)
            rows = (row for row in (cursor if cursor.description else ()))
            if self._is_psycopg2:
                fields = [(column.name, column.type_code, -1) for column in cursor.description or ()]
            else:
                fields = _fields(cursor.pgresult, self.connection.info.encoding)
        types = [self._type_name(oid, modifier) for _, oid, modifier in fields]
        zoned = [n for n, type_ in enumerate(types) if self.duckdb_type(type_) == ZONED]
        converters = dict.fromkeys(zoned, lambda value: value.astimezone(timezone.utc))

        def read(_: bool) -> base.Batches:
            with closing(rows):  # An unfinished stream holds the connection.
                yield from base.converted(base.in_batches(rows), converters)

        return Result([name for name, _, _ in fields], types, read)

    def _describe(self, sql: str) -> list[tuple[str, int, int]]:
        """A statement's columns, which a stream does not tell if there are no rows."""
        prepared = self.connection.pgconn.prepare(b"", sql.encode())
        if prepared.status != psycopg.pq.ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(prepared)
        return _fields(self.connection.pgconn.describe_prepared(b""), "utf-8")

    def _type_name(self, oid: int, modifier: int) -> str:
        if (oid, modifier) not in self._type_names:
            lookup = "SELECT format_type(%s::oid, nullif(%s::int, -1))"
            self._type_names[oid, modifier] = self._value(lookup, [oid, modifier])
        return self._type_names[oid, modifier]

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        self._create(table, columns)
        with self._cursor().copy(f"COPY {self.quote(table)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None:
        values = [_copyable(name, *found) for name, found in zip(columns, rows.types.items(), strict=True)]
        path = self.folder / "rows.csv"
        rows.project(values).write(path, "FORMAT csv, HEADER false")
        self._create(table, columns)
        statement = f"COPY {self.quote(table)} FROM STDIN (FORMAT csv, ENCODING 'utf8')"
        with path.open("rb") as file:
            if self._is_psycopg2:
                self._cursor().copy_expert(statement, file)
            else:
                with self._cursor().copy(statement) as copy:
                    while block := file.read(1 << 20):
                        copy.write(block)
        self._execute(f"ANALYZE {self.quote(table)}")

    def _drop(self, table: str) -> None:
        self._execute(
            f"DROP TABLE IF EXISTS {'' if self.is_scratch else 'pg_temp.'}{self.quote(table)} CASCADE"
        )

    def _explain(self, error: Any) -> Error:
        is_read_only = error.diag.sqlstate == psycopg.errors.ReadOnlySqlTransaction.sqlstate
        hint = WRITE_HINT if is_read_only and not self._may_write else error.diag.message_hint
        return Error(error.diag.message_primary or str(error), hint)


def _fields(shape: Any, encoding: str) -> list[tuple[str, int, int]]:
    """The name, type and type modifier of each column of one of libpq's results."""
    return [(shape.fname(n).decode(encoding), shape.ftype(n), shape.fmod(n)) for n in range(shape.nfields)]


def _copyable(name: str, column: str, type_: str) -> str:
    """A DuckDB expression for the value as COPY reads it."""
    if type_ == "BLOB":
        return f"'\\x' || hex({column})"
    if type_ in ("TIMESTAMP_NS", "TIMESTAMPTZ_NS"):
        refusal = sql_text(f"Postgres keeps only microseconds, and column {name} has the time ")
        return f"if(epoch_ns({column}) % 1000 <> 0, error({refusal} || {column}), {column})"
    return column
