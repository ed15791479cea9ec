"""ClickHouse, through its own client: embedded in this process by chdb, or a server over HTTP."""

from __future__ import annotations

import json
import logging
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from datetime import date, datetime, timedelta, timezone
from functools import partial
from typing import Any
from urllib.parse import unquote

import clickhouse_connect
from clickhouse_connect.driver.exceptions import ClickHouseError

from gfc import compiler
from gfc.engines import base
from gfc.engines.address import split_url
from gfc.engines.base import Engine, Params, Result, Schema, Select
from gfc.engines.column_types import ZONED, TypeNames
from gfc.errors import Error

_QUERIES, _REPORTS = ("SELECT", "WITH", "FROM", "("), ("EXPLAIN", "SHOW", "DESC", "DESCRIBE", "EXISTS")
# The client would cut nanoseconds, and give times in its own choice of zone.
_READ_AS = {"DateTime": "int", "DateTime64": "int", "FixedString": "string"}
_TIME = re.compile(r"DateTime(?:64\((\d)(, 'UTC')?)?")
_EPOCH = datetime(1970, 1, 1)
_TYPES = {"TINYINT": "Int8", "SMALLINT": "Int16", "INTEGER": "Int32", "BIGINT": "Int64", "BOOLEAN": "Bool"}
_TYPES |= {"FLOAT": "Float32", "DOUBLE": "Float64", "DATE": "Date32", "VARCHAR": "String"}
# ClickHouse has no time without a zone, and a DateTime64 in UTC stands in for that.
_TYPES |= {"TIMESTAMP": "DateTime64(6, 'UTC')", "TIMESTAMP_NS": "DateTime64(9, 'UTC')"}
_TYPES |= {ZONED: "DateTime64(6)", "TIMESTAMPTZ_NS": "DateTime64(9)"}
_IN_DUCKDB = {"U?Int(8|16)|Int32": "INTEGER", "UInt32|Int64": "BIGINT", "UInt64": "UBIGINT", "UUID": "UUID"}
_IN_DUCKDB |= {"Int128": "HUGEINT", "Float32": "FLOAT", "Float64": "DOUBLE", "Bool": "BOOLEAN"}
_IN_DUCKDB |= {r"DateTime64\([0-6], 'UTC'\)": "TIMESTAMP", r"DateTime64\([7-9], 'UTC'\)": "TIMESTAMP_NS"}
_IN_DUCKDB |= {r"DateTime64\([7-9].*": "TIMESTAMPTZ_NS", "DateTime.*": ZONED, "Date32": "DATE"}


class ClickHouse(Engine):
    name = "clickhouse"
    _has_read_only_mode = False  # A user whose profile is read-only could not even ask for such a session.
    _types = TypeNames(_TYPES, _IN_DUCKDB)
    _missing_table = r"Unknown table|Table .* does not exist"
    _driver_errors = (ClickHouseError, ValueError, OverflowError)  # The last two are for the year 0.

    def _open(self, lent: Any) -> None:
        logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)  # It would log each error too.
        self._stream = self._cleanup.enter_context(ExitStack())
        if self._db:
            self.client = clickhouse_connect.get_client(**_options(self._db))
            self._cleanup.callback(self.client.close)
            return
        import chdb  # noqa: F401 (The client would report its absence in words of its own.)

        self.client = clickhouse_connect.get_client(interface="chdb")
        self._cleanup.callback(self.client.close)
        # All sessions in a process share one engine, so each gets a database of its own.
        database = f"gfc_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {database}")
        self._cleanup.callback(self._execute, f"DROP DATABASE {database} SYNC")
        self.client.database = database
        self.set_zone("UTC")

    def set_zone(self, name: str) -> None:
        self.execute("SET session_timezone = %s", [name])

    def schema(self, sql: str | None = None) -> Schema:
        # A temporary table, which has no database, hides a stored one. `*` leaves out the computed columns.
        found = self.query("""
            SELECT c.database, table, NOT endsWith(engine, 'MergeTree') AND engine <> 'Memory', c.name, type
            FROM system.columns AS c JOIN system.tables AS t ON t.database = c.database AND t.name = table
            WHERE c.database IN ('', currentDatabase()) AND t.database IN ('', currentDatabase())
              AND default_kind IN ('', 'DEFAULT')
            ORDER BY position""").rows()
        stored, temporary = ([row[1:] for row in found if bool(row[0]) is each] for each in (True, False))
        return base.grouped(stored) | base.grouped(temporary)

    def nearest_type(self, duckdb_type: str) -> str:
        return f"Nullable({super().nearest_type(duckdb_type)})"

    def duckdb_type(self, own_type: str) -> str:
        wrapped = re.fullmatch(r"(?:Nullable|LowCardinality)\((.*)\)", own_type)
        return self.duckdb_type(wrapped[1]) if wrapped else super().duckdb_type(own_type)

    def time_literal(self, value: date) -> str:
        """ClickHouse's own literals stop at seconds, and at 1970."""
        if not isinstance(value, datetime):
            return f"toDate32('{value}')"
        text, digits = f"'{base.as_text(value)}'", 9 if getattr(value, "nanosecond", 0) else 6
        return f"parseDateTime64BestEffort({text}, {digits})" if value.tzinfo else text

    @classmethod
    def quote(cls, name: str) -> str:
        return super().quote(name.replace("\\", "\\\\"))

    def _execute(self, sql: str, params: Params = None) -> None:
        self._interruptibly(partial(self.client.command, sql, params))

    def _interruptibly(self, work: Callable[[], Any]) -> Any:
        """The embedded engine does not hear Ctrl-C, so it works in a thread while this one listens."""
        if not self.is_scratch:
            return work()
        with ThreadPoolExecutor(1) as pool:
            task = pool.submit(work)
            try:
                return task.result()
            finally:
                if not task.done():
                    with closing(clickhouse_connect.get_client(interface="chdb")) as other:
                        while wait([task], 0.1).not_done:
                            other.command("KILL QUERY WHERE current_database = %s", [self.client.database])

    def _query(self, sql: str, params: Params) -> Result:
        first = compiler.statement_tokens(sql, self.name)[0][0].key
        if first in _REPORTS:  # The embedded engine cannot stream these.
            return self._report(sql, params)
        if first not in _QUERIES:
            self._execute(sql, params)
            return Result([], [], lambda _: base.in_batches([]))
        start = partial(self.client.query_column_block_stream, sql, params, query_formats=_READ_AS)
        blocks = self._stream.enter_context(self._interruptibly(start))
        columns, types = blocks.source.column_names, [type_.name for type_ in blocks.source.column_types]
        if not columns:  # A result without rows comes without a heading.
            self._stream.close()
            described = self._report(f"DESCRIBE ({sql}\n)", params).rows()
            names, types = ([row[at] for row in described] for at in (0, 1))
            return Result(names, types, lambda _: base.in_batches([]))
        converters = {position: read for position, type_ in enumerate(types) if (read := _reader(type_))}
        fetched = iter(partial(self._interruptibly, partial(next, blocks, None)), None)
        rows = (row for block in fetched for row in zip(*block, strict=True))
        return Result(list(columns), types, lambda _: base.converted(base.in_batches(rows), converters))

    def _report(self, sql: str, params: Params) -> Result:
        lines = self.client.raw_query(sql, params, fmt="JSONCompactEachRowWithNamesAndTypes").splitlines()
        names, types, *rows = map(json.loads, lines)
        return Result(names, types, lambda _: base.in_batches(map(tuple, rows)))

    def _discard_rows(self) -> None:
        super()._discard_rows()
        with suppress(AttributeError):  # if the session never opened
            self._stream.close()

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        self._create(table, columns, "Memory")
        for batch in base.in_batches(rows):
            lines = ("\t".join(map(_cell, row)) + "\n" for row in batch)
            self._insert(table, "".join(lines).encode(), "TabSeparated")

    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None:
        self._create(table, columns, "MergeTree ORDER BY tuple()" if self.is_scratch else "Memory")
        values = []
        for (source, type_), (name, wanted) in zip(rows.types.items(), columns.items(), strict=True):
            is_text = type_.endswith("HUGEINT") or (wanted == "Nullable(String)" and type_ != "BLOB")
            values.append(f"{base.varchar(source, type_) if is_text else source} AS {Engine.quote(name)}")
        rows.project(values).write(path := self.folder / "table.parquet")
        with path.open("rb") as file:
            self._insert(table, file, "Parquet")

    def _insert(self, table: str, data: Any, format: str) -> None:
        self.client.raw_insert(self.quote(table), insert_block=data, fmt=format)

    def _create(self, table: str, columns: Mapping[str, str], engine: str = "Memory") -> None:
        listed = ", ".join(f"{self.quote(name)} {type_}" for name, type_ in columns.items())
        self._execute(f"CREATE {self._kind} {self.quote(table)} ({listed}) ENGINE = {engine}")

    def _drop(self, table: str) -> None:
        self._execute(f"DROP {self._kind} IF EXISTS {self.quote(table)} SYNC")

    @property
    def _kind(self) -> str:
        return "TABLE" if self.is_scratch else "TEMPORARY TABLE"

    def _explain(self, error: Exception) -> Error:
        message = str(error).rpartition("DB::Exception: ")[2]
        # The rest repeats the whole query, or the engine's own form of an expression.
        return Error(re.split(r"[:.,] [wW]hile (?:executing|processing)|[:.,]? [iI]n scope ", message)[0])


def _options(url: str) -> dict[str, Any]:
    """The client's arguments. It speaks HTTP, or HTTPS if the URL says `secure=true` or has such a port."""
    parts, place, query = split_url(url, "ClickHouse", "clickhouse://USER@HOST:8123/DATABASE")
    if query.keys() - {"secure", "ca_cert"} or query.get("secure", "true") not in ("true", "false"):
        raise Error("a ClickHouse URL takes only the options secure=true and ca_cert=FILE")
    return {
        **place,
        "username": unquote(parts.username or "default"),
        "password": unquote(parts.password or ""),
        "database": unquote(parts.path[1:]) or None,
        "send_receive_timeout": 24 * 3600,  # A sort sends nothing until it is done.
        **query,
    }


def _cell(value: Any) -> str:
    text = base.as_text(value)
    return "\\N" if text is None else re.sub(r"[\\\t\n]", r"\\\g<0>", text)


def _reader(type_: str) -> Callable[[Any], Any] | None:
    """What turns a count of seconds, or of their parts, into a time."""
    name = re.sub(r"^(?:Nullable\(|LowCardinality\(|SimpleAggregateFunction\(\w+, )*", "", type_)
    if name.startswith("Array(") and (read := _reader(name.removeprefix("Array("))):
        return lambda values: [None if value is None else read(value) for value in values]
    time = _TIME.match(name)
    return partial(_time, int(time[1] or 0), None if time[2] else timezone.utc) if time else None


def _time(scale: int, zone: timezone | None, count: int) -> datetime | str:
    if scale <= 6:
        return (_EPOCH + timedelta(microseconds=count * 10 ** (6 - scale))).replace(tzinfo=zone)
    return base.nanosecond_text(count * 10 ** (9 - scale), bool(zone))
