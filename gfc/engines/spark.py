"""Spark: a local session, a server through Spark Connect, or the caller's own session."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from itertools import chain, islice
from typing import Any
from zoneinfo import ZoneInfo

import pyspark
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException, PySparkValueError
from pyspark.sql import DataFrame, SparkSession

from gfc import compiler
from gfc.engines import base
from gfc.engines.base import Engine, Params, Result, Schema, Select, Table
from gfc.engines.column_types import ZONED, TypeNames
from gfc.engines.spark_session import NANOSECONDS, local_session
from gfc.errors import Error

_TIMES = {"TIMESTAMP": "timestamp_ntz", "TIMESTAMP_NS": "timestamp_ntz(9)"}
_TIMES |= {ZONED: "timestamp", "TIMESTAMPTZ_NS": "timestamp_ltz(9)"}
_IN_DUCKDB = {own.replace("(9)", r"\(\d\)"): name for name, own in _TIMES.items()}
_UNREADABLE = re.compile(r"\btimestamp(\b|_\w+\()|^interval( year| month|$)|^time\([7-9]|^variant")
_INLINE_ROWS = 500
_QUERY_STARTS = ("SELECT", "WITH", "(")
_ZONE = "spark.sql.session.timeZone"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class Spark(Engine):
    name = "spark"
    _has_read_only_mode = False
    _name_quote = "`"
    _types = TypeNames({"VARCHAR": "string", "BLOB": "binary", **_TIMES}, _IN_DUCKDB)
    _missing_table = "TABLE_OR_VIEW"
    _driver_errors = (PySparkException, Py4JError)

    def _open(self, lent: Any) -> None:
        self._loads = 0
        self._loaded: set[str] = set()  # Spark calls these views, but their rows do not change.
        self._frames: dict[str, DataFrame] = {}  # the tables of a visit to a lent session
        if lent:
            self.session: SparkSession = lent
            return
        if not pyspark.__version__.startswith("3."):
            from pyspark.logger import PySparkLogger

            for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
                PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)  # it prints each error as JSON
        for name in ("root", "py4j.clientserver"):  # py4j logs a traceback for Ctrl-C
            logging.getLogger(name).addFilter(_is_not_py4j)
        warnings.filterwarnings("ignore", r"PySpark does not yet fully support pandas|\[RETRIES_EXCEEDED")
        if self._db:
            from gfc.engines.spark_connect import remote_session

            self.session = self._cleanup.enter_context(remote_session(self._db))
        else:
            self.session = self._cleanup.enter_context(local_session(self.folder))
            self.set_zone("UTC")
        self.session.conf.set(NANOSECONDS, "true")

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        if zone and not self.is_lent:
            self.set_zone(zone)
        own = str(self.session.conf.get(_ZONE)) if zone and self.is_lent else None
        if zone and own and zone.removeprefix("Etc/") != own.removeprefix("Etc/"):
            # A lazy result may be computed after gfc has put the setting back.
            raise Error(
                f"the SparkSession is in the time zone {own}, and not {zone}",
                f"set its {_ZONE} yourself, or give time_zone='{own}'",
            )
        for name, table in tables.items():
            if hasattr(table.rows, "sparkSession"):
                # pyspark makes and drops a view of the frame, which without the filter would uncache it.
                self._frames[name] = table.rows.where("true")
            else:
                self._copy_in(name, table)

    def check(self, sql: str) -> bool:
        super().check(sql)
        if self._frames and compiler.statement_tokens(sql, self.name)[0][0].key not in _QUERY_STARTS:
            raise Error("on your own SparkSession, only a query can read the given tables", "make them views")
        return True

    def set_zone(self, name: str) -> None:
        with self._statement():
            self.session.conf.set(_ZONE, name)

    def schema(self, sql: str | None = None) -> Schema:
        schema: Schema = {}
        views = {name for _, name, *_ in self.query("SHOW VIEWS").rows()} - self._loaded
        for _, name, *_ in self.query("SHOW TABLES").rows():
            if sql is not None and name.lower() not in sql.lower():
                continue
            try:
                shape = self.query(f"SELECT * FROM {self.quote(name)}")
            except base.EngineError:
                continue  # a broken view, or a table that this user may not read
            columns = dict(zip(shape.columns, shape.types, strict=True))
            schema[name] = base.View(columns) if name in views else columns
        return schema

    def _frame(self, sql: str, params: Params) -> DataFrame:
        if self._frames:
            # Named queries, unlike views, neither stay in the session nor replace any of its own.
            def escaped(text: str) -> str:
                return text.replace("{", "{{").replace("}", "}}")

            named = [
                f"{escaped(self.quote(name))} AS (SELECT * FROM {{t{n}}})"
                for n, name in enumerate(self._frames)
            ]
            frames: dict[str, Any] = {f"t{n}": frame for n, frame in enumerate(self._frames.values())}
            return self.session.sql(f"WITH {', '.join(named)} ({escaped(sql)}\n)", **frames)
        if isinstance(params, Mapping):
            return self.session.sql(sql, {name: self._bound(value) for name, value in params.items()})
        return self.session.sql(sql, [self._bound(value) for value in params] if params else None)

    def _bound(self, value: Any) -> Any:
        if isinstance(value, datetime) and value.tzinfo is None:  # pyspark would assume Python's local zone
            return value.replace(tzinfo=ZoneInfo(str(self.session.conf.get(_ZONE))))
        return value

    def _execute(self, sql: str, params: Params = None) -> None:
        self._frame(sql, params)

    def _query(self, sql: str, params: Params) -> Result:
        frame = whole_frame = self._frame(sql, params)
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

        result = Result([name for name, _ in fields], [type_ for _, type_ in fields], read)
        result.frame = whole_frame if self.is_lent else None
        return result

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        # Both ways keep the rows in the JVM. A DataFrame made from a list would start Python workers.
        texts = (
            [value.hex() if isinstance(value, bytes) else base.as_text(value) for value in row]
            for row in rows
        )
        first = list(islice(texts, _INLINE_ROWS + 1))
        if len(first) <= _INLINE_ROWS:
            values = ", ".join(
                f"({', '.join('NULL' if text is None else self.text_literal(text) for text in row)})"
                for row in first or [[None] * len(columns)]
            )
            frame = self.session.sql(f"SELECT * FROM VALUES {values}{'' if first else ' LIMIT 0'}")
        else:
            import pyarrow  # type: ignore[import-untyped]

            arrays = [pyarrow.array(column, "string") for column in zip(*chain(first, texts), strict=True)]
            frame = self._from_arrow(pyarrow.table(arrays, names=[f"c{n}" for n in range(len(arrays))]))
        self._register(frame, table, columns, "unhex({})")

    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None:
        values = []
        for name, type_ in rows.types.items():
            as_text = self.nearest_type(type_) == "string" or re.search("^U|HUGEINT$|_NS$", type_)
            values.append(f"{base.varchar(name, type_)} AS {name}" if as_text else name)
        rows = rows.project(values)
        if self.is_scratch:
            self._loads += 1
            rows.write(path := self.folder / f"table-{self._loads}.parquet")
            frame = self.session.read.parquet(f"file:{path}")
        else:  # The server cannot see this machine's files.
            frame = self._from_arrow(rows.connection.sql(rows.sql).to_arrow_table())
        self._register(frame, table, columns, "{}")

    def _from_arrow(self, table: Any) -> DataFrame:
        if not pyspark.__version__.startswith("3."):
            return self.session.createDataFrame(table)
        # Spark 3.5 takes no Arrow, and would read a time without a zone as local. Text is exact.
        columns = [column.cast("string").to_pylist() for column in table.columns]
        schema = ", ".join(f"{name} string" for name in table.column_names)
        return self.session.createDataFrame(list(zip(*columns, strict=True)), schema)

    def _drop(self, table: str) -> None:
        """A view is replaced as it is made."""

    def _register(self, frame: DataFrame, table: str, columns: Mapping[str, str], binary: str) -> None:
        names = [f"c{position}" for position in range(len(columns))]
        casts = []
        for name, (column, type_) in zip(names, columns.items(), strict=True):
            value = binary.format(name) if type_.lower() == "binary" else name
            casts.append(f"CAST({value} AS {type_}) AS {self.quote(column)}")
        frame = frame.toDF(*names).selectExpr(*casts)
        if self.is_lent:
            self._frames[table] = frame
        else:
            frame.createOrReplaceTempView(self.quote(table))
            self._loaded.add(table.lower())

    def _explain(self, error: Exception) -> Error:
        cause = getattr(error, "java_exception", None)
        while cause is not None and cause.getCause() is not None:
            cause = cause.getCause()
        message = str(error if cause is None else cause.getMessage() or cause)
        return Error(re.split(r";\n|\n+JVM stacktrace|\n== SQL \(|\n\tat ", message)[0])


def _is_not_py4j(record: logging.LogRecord) -> bool:
    return "py4j" not in record.pathname


def _reader(column: str, type_: str) -> tuple[str, Callable[[Any], Any] | None]:
    """What to select for a column, and what to do to each of its values."""
    if type_ == "timestamp":  # pyspark would give Python's local time, with no zone
        return f"unix_micros({column})", lambda micros: _EPOCH + timedelta(microseconds=micros)
    if type_.startswith("timestamp_ltz("):
        return f"unix_nanos({column})", base.nanosecond_text
    if type_.startswith("timestamp_ntz("):
        return f"string({column})", base.nine_digits
    return (f"string({column})" if _UNREADABLE.search(type_) else column), None
