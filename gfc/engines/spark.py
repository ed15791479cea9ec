"""Spark: a local session, or a server through Spark Connect."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from itertools import chain, islice
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException, PySparkValueError
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame

from gfc.engines import base
from gfc.engines.base import Engine, Params, Result, Schema, sql_text
from gfc.engines.column_types import nearest_type
from gfc.engines.spark_session import NANOSECONDS, local_session
from gfc.errors import Error

if TYPE_CHECKING:
    from gfc.engines.duckdb import DuckDB

_INLINE_ROWS = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class Spark(Engine):
    name = "spark"
    _name_quote = "`"
    _driver_errors = (PySparkException, Py4JError)

    def _open(self) -> None:
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)  # it prints each error as JSON
        for name in ("root", "py4j.clientserver"):  # py4j logs a traceback for Ctrl-C
            logging.getLogger(name).addFilter(_is_not_py4j)
        warnings.filterwarnings("ignore", r"PySpark does not yet fully support pandas|\[RETRIES_EXCEEDED")
        self._loads = 0
        self._loaded: set[str] = set()  # views to Spark, but as steady as tables
        if self._db:
            from gfc.engines.spark_connect import remote_session

            self.session = self._cleanup.enter_context(remote_session(self._db))
        else:
            self.session = self._cleanup.enter_context(local_session(self._folder))
            self.set_zone("UTC")
        self.session.conf.set(NANOSECONDS, "true")

    def set_zone(self, name: str) -> None:
        with self._statement():
            self.session.conf.set("spark.sql.session.timeZone", name)

    def schema(self) -> Schema:
        schema: Schema = {}
        views = {name for _, name, *_ in self.query("SHOW VIEWS").rows()} - self._loaded
        for _, name, *_ in self.query("SHOW TABLES").rows():
            try:
                shape = self.query(f"SELECT * FROM {self.quote(name)}")
            except base.EngineError:
                continue  # a broken view, or a table that this user may not read
            schema[name] = (base.View if name in views else dict)(
                zip(shape.columns, shape.types, strict=True)
            )
        return schema

    def _frame(self, sql: str, params: Params) -> DataFrame:
        if not self._may_write:
            from gfc.engines.spark_connect import refuse_writing

            refuse_writing(sql)
        if isinstance(params, Mapping):
            return self.session.sql(sql, {name: self._bound(value) for name, value in params.items()})
        return self.session.sql(sql, [self._bound(value) for value in params] if params else None)

    def _bound(self, value: Any) -> Any:
        if isinstance(value, datetime) and value.tzinfo is None:  # pyspark would assume Python's local zone
            return value.replace(tzinfo=ZoneInfo(str(self.session.conf.get("spark.sql.session.timeZone"))))
        return value

    def _execute(self, sql: str, params: Params = None) -> None:
        self._frame(sql, params)

    def _query(self, sql: str, params: Params) -> Result:
        frame = self._frame(sql, params)
        try:
            fields = [(field.name, field.dataType.simpleString()) for field in frame.schema]
        except PySparkValueError:  # the Python client does not know the nanosecond types
            fields = [(row[0], row[1]) for row in self._frame(f"DESCRIBE QUERY {sql}", params).collect()]
        names = [f"c{position}" for position in range(len(fields))]
        reads = [_reader(name, type_) for name, (_, type_) in zip(names, fields, strict=True)]
        converters = {position: convert for position, (_, convert) in enumerate(reads) if convert}
        if (selected := [read for read, _ in reads]) != names:
            frame = frame.toDF(*names).selectExpr(*selected)

        def read(whole: bool) -> base.Batches:
            rows = frame.collect() if whole else frame.toLocalIterator()
            yield from base.converted(base.in_batches(map(tuple, rows)), converters)

        return Result([name for name, _ in fields], [type_ for _, type_ in fields], read)

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        # Both ways keep the rows in the JVM. A DataFrame made from a list would start Python workers.
        texts = (
            [value.hex() if isinstance(value, bytes) else base.as_text(value) for value in row]
            for row in rows
        )
        first = list(islice(texts, _INLINE_ROWS + 1))
        if len(first) <= _INLINE_ROWS:
            values = ", ".join(
                f"({', '.join(map(_literal, row))})" for row in first or [[None] * len(columns)]
            )
            frame = self.session.sql(f"SELECT * FROM VALUES {values}{'' if first else ' LIMIT 0'}")
        else:
            import pyarrow  # type: ignore[import-untyped]

            arrays = [pyarrow.array(column, "string") for column in zip(*chain(first, texts), strict=True)]
            frame = self.session.createDataFrame(
                pyarrow.table(arrays, names=list(map(str, range(len(arrays)))))
            )
        self._name(frame, table, columns, "unhex({})")

    def _load_from(self, table: str, columns: Mapping[str, str], source: DuckDB, select: str) -> None:
        values: list[str] = []
        for name, type_ in source.describe(select).items():
            nearest = nearest_type(type_, self.name)
            as_text = nearest == "string" or type_.endswith(("HUGEINT", "_NS")) or type_.startswith("U")
            values.append(f"{source.quote(name)}{'::VARCHAR' if as_text else ''} AS c{len(values)}")
        select = f"SELECT {', '.join(values)} FROM ({select})"
        if self._db:  # the server cannot see this machine's files
            frame = self.session.createDataFrame(source.connection.sql(select).to_arrow_table())
        else:
            self._loads += 1
            path = self._folder / f"table-{self._loads}.parquet"
            source.execute(f"COPY ({select}) TO {sql_text(path)}")
            frame = self.session.read.parquet(f"file:{path}")
        self._name(frame, table, columns, "{}")

    def _name(self, frame: DataFrame, table: str, columns: Mapping[str, str], binary: str) -> None:
        names = [f"c{position}" for position in range(len(columns))]
        casts = []
        for name, (column, type_) in zip(names, columns.items(), strict=True):
            value = binary.format(name) if type_.lower() == "binary" else name
            casts.append(f"CAST({value} AS {type_}) AS {self.quote(column)}")
        frame.toDF(*names).selectExpr(*casts).createOrReplaceTempView(self.quote(table))
        self._loaded.add(table.lower())

    def _explain(self, error: Exception) -> Error:
        cause = getattr(error, "java_exception", None)
        while cause is not None and cause.getCause() is not None:
            cause = cause.getCause()
        message = str(error if cause is None else cause.getMessage() or cause)
        return Error(re.split(r";\n|\n+JVM stacktrace|\n== SQL \(|\n\tat ", message)[0])


def _is_not_py4j(record: logging.LogRecord) -> bool:
    return "py4j" not in record.pathname


def _literal(text: str | None) -> str:
    if text is None:
        return "NULL"
    # Spark expands ${name} even inside a string.
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'"


def _reader(column: str, type_: str) -> tuple[str, Callable[[Any], Any] | None]:
    """What to select for a column, and what to do to each of its values."""
    if type_ == "timestamp":  # pyspark would give Python's local time, with no zone
        return f"unix_micros({column})", lambda micros: _EPOCH + timedelta(microseconds=micros)
    if type_.startswith("timestamp_ltz("):
        return f"unix_nanos({column})", _nanosecond_text
    if type_.startswith("timestamp_ntz("):
        return f"string({column})", base.nine_digits
    is_unreadable = re.search(
        r"\btimestamp(\b|_\w+\()|^interval( year| month|$)|^time\([7-9]|^variant", type_
    )
    return (f"string({column})" if is_unreadable else column), None


def _nanosecond_text(nanos: Any) -> str:
    seconds, fraction = divmod(int(nanos), 10**9)
    return (_EPOCH + timedelta(seconds=seconds)).isoformat(" ").replace("+", f".{fraction:09}+")
