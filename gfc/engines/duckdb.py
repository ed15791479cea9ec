"""DuckDB, in this process."""

from __future__ import annotations

import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from gfc.engines import base
from gfc.engines.base import BATCH_ROWS, Engine, Params, Result, Row, Schema, sql_text
from gfc.errors import Error

# The driver would cut these: nanoseconds to microseconds, and a month to 30 days.
_LOSSY = re.compile(r"\b(?:TIME\w*_NS|INTERVAL)\b")


class DuckDB(Engine):
    name = "duckdb"
    _driver_errors = (duckdb.Error, RuntimeError)

    def _open(self) -> None:
        spill = self._folder  # by default DuckDB spills into the working folder
        path = str(Path(self._db).absolute()) if self._db else ":memory:"
        self.connection = duckdb.connect(path, read_only=not self._may_write)
        self._cleanup.callback(self.connection.close)
        self._cleanup.callback(self.connection.interrupt)  # or closing waits for an unread query
        if not self._db:
            self._execute(f"SET temp_directory = {sql_text(spill)}")
        self._execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")

    def set_zone(self, name: str) -> None:
        self.execute(f"SET TimeZone = {sql_text(name)}")

    def schema(self) -> Schema:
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
        return {name: type_ for name, type_, *_ in self.query(f"DESCRIBE {select}").rows()}

    def shape(self, sql: str) -> tuple[list[str], list[str]] | None:
        """The columns and types of a statement that only selects, without running it."""
        with self._statement():
            if not self._is_select(sql):
                return None
            relation = self.connection.sql(sql)
            return relation.columns, [str(type_) for type_ in relation.types]

    def _execute(self, sql: str, params: Params = None) -> None:
        with self._interruptible():
            self.connection.execute(sql, params)

    def _query(self, sql: str, params: Params) -> Result:
        with self._interruptible():
            relation = self.connection.sql(sql, params=params)
        is_select = self._is_select(sql)
        if relation is None or (not is_select and relation.columns in (["Count"], ["Success"])):
            return Result([], [], lambda _: base.in_batches([]))
        columns, types = relation.columns, [str(type_) for type_ in relation.types]
        reads = [_reader(f"#{number}", type_) for number, type_ in enumerate(types, 1)]
        converters = {position: convert for position, (_, convert) in enumerate(reads) if convert}
        selected = ", ".join(read for read, _ in reads)
        is_plain = all(read.startswith("#") for read, _ in reads)
        batches: Iterable[list[Row]]
        if params is None and is_select:
            # A relation would hold the whole result in memory.
            self._execute(sql if is_plain else f"SELECT {selected} FROM query({sql_text(sql)})")
            batches = iter(self._fetch, [])
        else:
            batches = base.in_batches((relation if is_plain else relation.project(selected)).iter_rows())
        return Result(columns, types, lambda _: base.converted(batches, converters))

    def _fetch(self) -> list[Row]:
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

    def _is_select(self, sql: str) -> bool:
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

    def load_from(self, table: str, select: str, columns: Mapping[str, str] | None = None) -> None:
        with self._statement():
            self._load_from(table, columns or self.describe(select), self, select)

    def _load_from(self, table: str, columns: Mapping[str, str], source: DuckDB, select: str) -> None:
        self._create(table, columns)
        self._execute(f"INSERT INTO {self.quote(table)} {select}")

    def _explain(self, error: Exception) -> Error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt
        refused = "read-only mode" in str(error) and not self._may_write
        # An excerpt of gfc's own wrapping around the statement would only mislead.
        message = re.sub(r"\s+LINE 1: .*(?:#\d|query\().*\n.*", "", str(error))
        return Error(message, base.WRITE_HINT if refused else None)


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
        return f"CAST({column} AS VARCHAR)", base.nine_digits
    return (f"CAST({column} AS VARCHAR)" if _LOSSY.search(type_) else column), None


def _in_utc(value: datetime | str) -> datetime | str:
    # Outside the years 1 to 9999 the driver gives text.
    return value + "+00:00" if isinstance(value, str) else value.replace(tzinfo=timezone.utc)
