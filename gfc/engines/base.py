"""The interface that the adapters share."""

from __future__ import annotations

import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from gfc import targets
from gfc.engines.address import hide_passwords
from gfc.engines.column_types import TypeNames, is_nested
from gfc.engines.lent import borrow
from gfc.engines.read_only import refuse_writing
from gfc.errors import Error

Row = tuple[Any, ...]
Params = Sequence[Any] | Mapping[str, Any] | None
Batches = Generator[list[Row], None, None]
Schema = dict[str, dict[str, str]]
_Self = TypeVar("_Self", bound="Engine")

BATCH_ROWS = 2048  # Their values fit in the processor's cache.


class EngineError(Error):
    """An engine refused a connection or a statement. The message is the engine's, without passwords."""


class MissingTable(EngineError):
    """A statement names a table that the engine does not have."""


class View(dict[str, str]):
    """A view's columns. The compiler reads a view only once, since it may be volatile."""

    is_view = True


class Indexed(dict[str, str]):
    """A table's columns, and for each of its b-trees the leading columns that a plain comparison can search.

    Only the last of these may be in descending order.
    """

    def __init__(self, columns: Mapping[str, str], indexes: Sequence[Sequence[str]]) -> None:
        super().__init__(columns)
        self.indexes = indexes


class Select(NamedTuple):
    """A query on a connection to DuckDB, from which all data reaches the engines."""

    connection: Any
    sql: str

    @property
    def types(self) -> dict[str, str]:
        relation = self.connection.sql(self.sql)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def project(self, values: Iterable[str]) -> Select:
        return Select(self.connection, f"SELECT {', '.join(values)} FROM ({self.sql})")

    def write(self, path: Path, options: str = "FORMAT parquet") -> None:
        self.connection.execute(f"COPY ({self.sql}) TO {sql_text(path)} ({options})")


class Table(NamedTuple):
    """Data to load into an engine."""

    rows: Any  # a Select, or a Spark DataFrame
    columns: Mapping[str, str]  # with the engine's own types


class Result:
    """The rows of one statement. Read them once, and before the engine's next statement.

    A zoned time is a datetime in UTC. A datetime cannot hold nanoseconds, so a value of a nanosecond type is
    text with nine digits, `2025-01-06 10:00:00.000000001`, and if it is zoned it ends in `+00:00`.
    """

    arrow: Callable[[], Any] | None = None  # On DuckDB, this gives the rows as an Arrow table instead.
    frame: Any = None  # On a lent SparkSession, this is the lazy DataFrame.

    def __init__(self, columns: list[str], types: list[str], read: Callable[[bool], Batches]) -> None:
        self.columns = columns
        self.types = types  # as the engine spells them; SQLite types values, not columns, so there ""
        self.duckdb_types = [""] * len(types)  # the nearest of DuckDB's, or "" if only the values can tell
        self._read = read  # its argument says whether the caller will keep all the rows anyway

    def batches(self) -> Iterator[list[Row]]:
        """The rows, a few thousand at a time."""
        return self._read(False)

    def rows(self) -> list[Row]:
        return [row for batch in self._read(True) for row in batch]

    def stored(self) -> Result:
        """The same result, read into memory, so that it no longer needs the engine."""
        rows = self.rows()
        return self.read_by(lambda _: in_batches(rows))

    def read_by(self, read: Callable[[bool], Batches]) -> Result:
        """The same columns, with another source of the rows."""
        result = Result(self.columns, self.types, read)
        result.duckdb_types = self.duckdb_types
        return result


class Engine(ABC):
    """A session on one engine. Use it in a `with` block, or call `close`."""

    name: ClassVar[str]
    commits_on_leaving = False  # A visit that writes is one transaction, which an error would undo.
    _has_read_only_mode = True  # If not, gfc itself refuses the statements that could write.
    _name_quote = '"'
    _types: ClassVar[TypeNames]
    _missing_table = r"Table .* does not exist"  # a pattern of the engine's message
    _driver_errors: tuple[type[Exception], ...]

    def __init__(self, db: Any = None, *, write: bool = False) -> None:
        self.target = targets.load(self.name)
        self._db = os.fspath(db) if isinstance(db, str | os.PathLike) else None
        self.is_scratch = db is None  # gfc made this database, and removes it afterwards.
        self.is_lent = db is not None and self._db is None  # `db` is the caller's open connection.
        self._may_write = write or db is None
        self._cleanup = ExitStack()
        self._turn = 0  # It grows with each statement, so that a result can tell that it is stale.
        self._reading: Batches | None = None
        try:
            with self.reporting():
                self._open(self._cleanup.enter_context(borrow(db, write)) if self.is_lent else None)
        except BaseException:
            self.close()
            raise

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._cleanup:
            self._discard_rows()

    @contextmanager
    def visit(self, tables: Mapping[str, Table] | None = None, zone: str | None = None) -> Iterator[None]:
        """Lends the session some tables and a time zone, and leaves it as it was found.

        All work on someone else's database belongs inside a visit, which is what keeps it read-only.
        """
        with self._statement(), ExitStack() as undo:
            self._start_visit(tables or {}, zone, undo)
            undo.callback(self._discard_rows)
            yield

    def check(self, sql: str) -> bool:
        """Refuses a user's statement that a visit cannot allow, and says whether to run any other."""
        if not self._may_write and (self.is_lent or not self._has_read_only_mode):
            refuse_writing(sql, self.name)
        return True

    def execute(self, sql: str, params: Params = None) -> None:
        """Runs a statement for its effect. Parameters are in the driver's own style."""
        with self._statement():
            self._execute(sql, params)

    def query(self, sql: str, params: Params = None) -> Result:
        """Starts one statement. An error in its rows may be raised only when they are read."""
        with self._statement():
            result = self._query(sql, params)
            if re.search(r"\bRETURNING\b", sql, re.IGNORECASE):  # a change must not wait for a reader
                result = result.stored()
        turn = self._turn

        def check() -> None:
            if turn != self._turn:
                raise Error("these rows are gone: read a result once, and before the next statement")

        def read(whole: bool) -> Batches:
            check()
            self._reading = result._read(whole)
            with self.reporting():
                for batch in self._reading:
                    yield batch
                    check()
            self._discard_rows()

        guarded = result.read_by(read)
        guarded.duckdb_types = list(map(self.duckdb_type, result.types))
        guarded.arrow, guarded.frame = result.arrow, result.frame
        return guarded

    def load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        """Makes or replaces a table. Values are Python's, or text that the engine casts to the column's type.

        Names are unquoted. In a database that was given by file or URL, the table is a temporary one.
        """
        with self._statement():
            self._drop(table)
            self._load(table, columns, rows)

    def load_from(self, table: str, select: str, columns: Mapping[str, str] | None = None) -> None:
        """Like `load`, in bulk: the rows of a DuckDB query such as `FROM 'readings.parquet'`.

        `columns` defaults to the query's own names, with this engine's nearest types.
        """
        import duckdb

        with duckdb.connect() as source, self._statement():
            rows = Select(source.execute("SET TimeZone = 'UTC'"), select)
            nearest = {name: self.nearest_type(type_) for name, type_ in rows.types.items()}
            self._drop(table)
            self._copy_in(table, Table(rows, columns or nearest))

    @abstractmethod
    def set_zone(self, name: str) -> None:
        """Sets the session's time zone, by its IANA name."""

    @abstractmethod
    def schema(self, sql: str | None = None) -> Schema:
        """The columns, in order, of each table and view that a bare name reaches.

        Those that `sql` does not mention may be left out.
        """

    def nearest_type(self, duckdb_type: str) -> str:
        return self._types.from_duckdb(duckdb_type)

    def duckdb_type(self, own_type: str) -> str:
        return self._types.to_duckdb(own_type)

    def text_literal(self, text: str) -> str:
        return f"{self.target.spelling.string_mark(text)}'{self.target.spelling.escape(text)}'"

    def float_literal(self, value: float) -> str:
        return f"CAST('{repr(value).replace('inf', 'Infinity')}' AS {self.target.syntax.double_type})"

    def time_literal(self, value: date) -> str:
        zoned = self.target.syntax.timestamp_types[1]
        type_ = "DATE" if not isinstance(value, datetime) else zoned if value.tzinfo else "TIMESTAMP"
        # The type would cut the nanoseconds of a pandas Timestamp, which plain text keeps.
        return f"{'' if getattr(value, 'nanosecond', 0) else type_} '{as_text(value)}'"

    @classmethod
    def quote(cls, name: str) -> str:
        mark = cls._name_quote
        return mark + name.replace(mark, mark * 2) + mark

    @abstractmethod
    def _open(self, lent: Any) -> None:
        """Connects, unless the caller has `lent` a connection."""

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        """Loads the tables and sets the zone, and puts on `undo` what will reverse that."""
        if zone:
            self.set_zone(zone)
        for name, table in tables.items():
            self._copy_in(name, table)

    @abstractmethod
    def _execute(self, sql: str, params: Params = None) -> None: ...

    @abstractmethod
    def _query(self, sql: str, params: Params) -> Result: ...

    @abstractmethod
    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None: ...

    def _copy_in(self, name: str, table: Table) -> None:
        import duckdb

        values = [
            f"{f'to_json(#{n})::VARCHAR' if is_nested(type_) else f'#{n}'} AS c{n}"
            for n, type_ in enumerate(table.rows.types.values(), 1)
        ]
        try:
            self._load_from(name, table.columns, table.rows.project(values))
        except duckdb.Error as error:
            raise EngineError(f"{self.name}: cannot load {name}: {error}") from None

    def _create(self, table: str, columns: Mapping[str, str]) -> None:
        listed = ", ".join(f"{self.quote(name)} {type_}" for name, type_ in columns.items())
        self._execute(f"CREATE {'' if self.is_scratch else 'TEMP '}TABLE {self.quote(table)} ({listed})")

    def _drop(self, table: str) -> None:
        # In someone's database, only ever drop a temporary table.
        self._execute(f"DROP TABLE IF EXISTS {'' if self.is_scratch else 'temp.'}{self.quote(table)}")

    @cached_property
    def folder(self) -> Path:
        """A private folder that goes when the engine closes."""
        folder = tempfile.TemporaryDirectory(prefix="gfc-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(folder))

    def _discard_rows(self) -> None:
        """Ends the last statement's result, whether or not it has been read."""
        self._turn += 1
        reading, self._reading = self._reading, None
        if reading:
            reading.close()

    @contextmanager
    def _statement(self) -> Iterator[None]:
        with self.reporting():
            self._discard_rows()
            yield

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns the driver's errors into an EngineError."""
        try:
            yield
        except self._driver_errors as error:
            explained = self._explain(error)
            message = hide_passwords(explained.message.strip(), self._db or "")
            kind = MissingTable if re.search(self._missing_table, message) else EngineError
            # `from None`, or a traceback would print the driver's own message, password and all.
            raise kind(f"{self.name}: {message}", explained.hint) from None

    def _explain(self, error: Exception) -> Error:
        return Error(str(error))


def in_batches(rows: Iterable[Any], size: int = BATCH_ROWS) -> Batches:
    remaining = iter(rows)
    while batch := list(islice(remaining, size)):
        yield batch


def converted(batches: Iterable[list[Row]], converters: Mapping[int, Callable[[Any], Any]]) -> Batches:
    """Applies a function, by column position, to the values that are not NULL."""
    for batch in batches:
        if not converters:
            yield batch
            continue
        columns: list[Sequence[Any]] = list(zip(*batch, strict=True))
        for position, convert in converters.items():
            columns[position] = [None if value is None else convert(value) for value in columns[position]]
        yield list(zip(*columns, strict=True))


def grouped(rows: Iterable[Row]) -> Schema:
    """A schema from (table, is a view, column, type) rows."""
    schema: Schema = {}
    for table, is_view, column, type_ in rows:
        schema.setdefault(table, View() if is_view else {})[column] = type_
    return schema


def with_indexes(schema: Schema, rows: Iterable[Row]) -> Schema:
    """Adds indexes, from (table, index, column, is descending) rows in order. An unusable column is None."""
    found: dict[str, dict[object, list[str | None]]] = {}
    for table, index, column, is_descending in rows:
        found.setdefault(table, {}).setdefault(index, []).extend([column, None][: 1 + is_descending])
    for table in found.keys() & schema.keys():
        leading = [list(filter(None, takewhile(bool, each))) for each in found[table].values()]
        schema[table] = Indexed(schema[table], leading)
    return schema


def nine_digits(text: str) -> str:
    """Pads an engine's text for a nanosecond time, which drops the fraction's trailing zeros."""
    whole, _, fraction = text.partition(".")
    return f"{whole}.{fraction:0<9}" if text[-1].isdigit() else text


def nanosecond_text(nanos: int, is_zoned: bool = True) -> str:
    seconds, fraction = divmod(int(nanos), 10**9)
    return f"{datetime(1970, 1, 1) + timedelta(seconds=seconds)}.{fraction:09}{'+00:00' * is_zoned}"


def as_text(value: Any) -> str | None:
    """A value as text that an engine can cast back."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


def sql_text(text: str | Path) -> str:
    """A string literal for DuckDB."""
    return "'" + str(text).replace("'", "''") + "'"


def varchar(value: str, type_: str) -> str:
    """DuckDB's SQL for a value as text. Version 1.3 pads a fraction in nanoseconds with NUL characters."""
    return f"replace({value}::VARCHAR, chr(0), '0')" if type_.endswith("_NS") else f"{value}::VARCHAR"
