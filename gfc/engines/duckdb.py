"""DuckDB, in this process."""

from __future__ import annotations

import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from gfc.engines import base
from gfc.engines.base import BATCH_ROWS, Engine, Params, Result, Schema, Select, Table, sql_text
from gfc.engines.column_types import TypeNames
from gfc.engines.read_only import WRITE_HINT
from gfc.errors import Error

# DuckDB 1 leaves the filters on an Arrow table to pyarrow, which cannot apply them to every type.
SCANS_FRAMES = HAS_ZONED_NANOSECONDS = not duckdb.__version__.startswith("1.")
# The driver would cut these: nanoseconds to microseconds, and a month to 30 days.
_LOSSY = re.compile(r"\b(?:TIME\w*_NS|INTERVAL)\b")


class DuckDB(Engine):
    name = "duckdb"
    _types = TypeNames({}, {r"HUGEINT|UUID|TIMESTAMP[A-Z_ ]*": ""})
    _driver_errors = (duckdb.Error, RuntimeError)

    def __init__(self, db: Any = None, *, write: bool = False, beside: DuckDB | None = None) -> None:
        """With `beside`, this is another session of that scratch engine, and can read its tables in place."""
        self._beside = beside
        self._frames: dict[str, Any] = {}
        super().__init__(db, write=write)

    def _open(self, lent: Any) -> None:
        self.connection: duckdb.DuckDBPyConnection = lent
        if lent:
            return
        if self._beside:
            self.connection = self._beside.connection.cursor()
            for name, frame in self._beside._frames.items():
                self.connection.register(name, frame)
        elif self._db:
            self.connection = duckdb.connect(str(Path(self._db).absolute()), read_only=not self._may_write)
        else:  # By default DuckDB spills into the working folder.
            self.connection = duckdb.connect(config={"temp_directory": str(self.folder)})
        self._cleanup.callback(self.connection.close)
        self._cleanup.callback(self.connection.interrupt)  # or closing waits for an unread query
        self._execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        self._execute("SET python_enable_replacements = false")  # Or gfc's variables would pass for tables.

    def register(self, frame: Any) -> str:
        """Gives an Arrow table a name, by which this session and later ones beside it read it in place."""
        name = f"gfc_frame{len(self._frames)}"
        with self._statement():
            self.connection.register(name, self._frames.setdefault(name, frame))
        return name

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        for name, table in tables.items():
            # Left to DuckDB, this error would abort the caller's transaction.
            taken = f"database_name = 'temp' AND lower(table_name) = lower({sql_text(name)})"
            if self.is_lent and self._value(f"EXISTS (FROM duckdb_columns() WHERE {taken})"):
                raise Error(f"a temporary table named {name} already exists", "give the table another name")
            select = table.rows.sql
            if not self._beside:
                # A file is the one way between two databases that needs no other library.
                path = self.folder / f"{self._turn}.parquet"
                table.rows.project(  # Parquet's intervals stop at milliseconds, and cannot be negative.
                    f"#{n}::VARCHAR" if "INTERVAL" in type_ else f"#{n}"
                    for n, type_ in enumerate(table.columns.values(), 1)
                ).write(path)
                casts = [
                    f"#{n}::{type_} AS {self.quote(c)}"
                    for n, (c, type_) in enumerate(table.columns.items(), 1)
                ]
                select = f"SELECT {', '.join(casts)} FROM {sql_text(path)}"
            self.execute(f"CREATE TEMP VIEW {self.quote(name)} AS {select}")
            undo.callback(self._undo, f"DROP VIEW IF EXISTS temp.main.{self.quote(name)}")
        if zone and zone != (before := self._value("current_setting('TimeZone')")):
            if self._value("txid_current()") == self._value("txid_current()"):
                # If the query failed, the transaction would refuse the SET that restores the zone.
                raise Error(
                    f"the connection is inside a transaction, in the time zone {before} and not {zone}",
                    f"set its TimeZone yourself, or give time_zone='{before}'",
                )
            self.set_zone(zone)
            undo.callback(self._undo, f"SET TimeZone = {sql_text(before)}")

    def _undo(self, sql: str) -> None:
        if not self.is_scratch:
            with suppress(duckdb.TransactionException):  # The rollback that must follow undoes it too.
                self._execute(sql)

    def _value(self, expression: str) -> Any:
        return self.connection.execute(f"SELECT {expression}").fetchall()[0][0]

    def nearest_type(self, duckdb_type: str) -> str:
        return duckdb_type

    def set_zone(self, name: str) -> None:
        self.execute(f"SET TimeZone = {sql_text(name)}")

    def schema(self, sql: str | None = None) -> Schema:
        # A temporary table hides a stored one of the same name.
        found = self.query("""
            SELECT table_name, table_oid IN (SELECT view_oid FROM duckdb_views()), column_name, data_type
            FROM duckdb_columns()
            WHERE NOT internal AND (database_name = 'temp'
                OR (database_name = current_database() AND schema_name = current_schema()))
            QUALIFY rank() OVER (PARTITION BY lower(table_name) ORDER BY database_name <> 'temp') = 1
            ORDER BY table_name, column_index""")
        return base.grouped(found.rows())

    def describe(self, select: str) -> dict[str, str]:
        """The names and types of a query's columns, without running it."""
        with self._statement():
            return Select(self.connection, select).types

    def _execute(self, sql: str, params: Params = None) -> None:
        with self._interruptible():
            self.connection.execute(sql, params)

    def _query(self, sql: str, params: Params) -> Result:
        with self._interruptible():
            relation = self.connection.sql(sql, params=params)
        if relation is None or (relation.columns in (["Count"], ["Success"]) and not self.is_select(sql)):
            return Result([], [], lambda _: base.in_batches([]))
        types = [str(type_) for type_ in relation.types]
        reads = [_reader(f"#{number}", type_) for number, type_ in enumerate(types, 1)]
        converters = {position: convert for position, (_, convert) in enumerate(reads) if convert}
        selected = ", ".join(read for read, _ in reads)
        is_plain = all(read.startswith("#") for read, _ in reads)

        def read(_: bool) -> base.Batches:
            if params is None and self.is_select(sql):  # A relation would hold all the rows in memory.
                self._execute(sql if is_plain else f"SELECT {selected} FROM query({sql_text(sql)})")
                yield from base.converted(iter(self._fetch, []), converters)
            else:
                rows = (relation if is_plain else relation.project(selected)).fetchall()
                yield from base.converted(base.in_batches(rows), converters)

        def arrow() -> Any:
            with self._statement(), self._interruptible():
                return relation.to_arrow_table()

        result = Result(relation.columns, types, read)
        result.arrow = arrow
        return result

    def _fetch(self) -> list[base.Row]:
        with self._interruptible():
            return self.connection.fetchmany(BATCH_ROWS)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """After Ctrl-C the driver waits for its threads, but does not tell them to stop."""
        with ExitStack() as stack:
            is_main = threading.current_thread() is threading.main_thread()
            for number in (signal.SIGINT, signal.SIGTERM) if is_main else ():
                if callable(handler := signal.getsignal(number)):
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, partial(self._interrupt, handler))
            yield

    def _interrupt(self, handler: Callable[..., Any], *arguments: Any) -> None:
        self.connection.interrupt()
        handler(*arguments)

    def is_select(self, sql: str) -> bool:
        kinds = [statement.type for statement in self.connection.extract_statements(sql)]
        return kinds == [duckdb.StatementType.SELECT]

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        self._create(table, columns)
        for batch in base.in_batches(rows):
            # One list for each column: a statement for each row is hundreds of times slower.
            lists = [
                [value if isinstance(value, list | dict | bytes) else base.as_text(value) for value in column]
                for column in zip(*batch, strict=True)
            ]
            self._execute(f"INSERT INTO {self.quote(table)} SELECT {'unnest(?), ' * len(lists)}", lists)

    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None:
        self._create(table, columns)
        self._execute(f"INSERT INTO {self.quote(table)} {rows.sql}")

    def _explain(self, error: Exception) -> Error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt
        refused = "read-only mode" in str(error) and not self._may_write
        # An excerpt of gfc's own wrapping around the statement would only mislead.
        message = re.sub(r"\s+LINE 1: .*(?:#\d|query\().*\n.*", "", str(error))
        return Error(message, WRITE_HINT if refused else None)


def _reader(column: str, type_: str) -> tuple[str, Callable[[Any], Any] | None]:
    """What to select for a column, and what to do to each of its values."""
    if type_ == "TIMESTAMP WITH TIME ZONE":
        # Only the slow cast keeps an infinity.
        return f"if(isfinite({column}), make_timestamp(epoch_us({column})), {column}::TIMESTAMP)", _in_utc
    if type_ == "TIMESTAMPTZ_NS":
        return (
            f"make_timestamp_ns(epoch_ns({column}))::VARCHAR",
            lambda text: base.nine_digits(text) + "+00:00",
        )
    if type_ in ("TIMESTAMP_NS", "TIME_NS"):
        return base.varchar(column, type_), base.nine_digits
    return (f"CAST({column} AS VARCHAR)" if _LOSSY.search(type_) else column), None


def _in_utc(value: datetime | str) -> datetime | str:
    # Outside the years 1 to 9999 the driver gives text.
    return value + "+00:00" if isinstance(value, str) else value.replace(tzinfo=timezone.utc)
