"""ClickHouse, through its own client: embedded in this process by chdb, or a server over HTTP."""

from __future__ import annotations

import json
import logging
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import clickhouse_connect
from clickhouse_connect.driver.exceptions import ClickHouseError

from gfc import compiler
from gfc.engines import base
from gfc.engines.base import Engine, Params, Result, Schema, Select, Table
from gfc.engines.read_only import refuse_writing
from gfc.errors import Error

_URL_FORM = "write it like clickhouse://USER@HOST:8123/DATABASE, with %40 for @ and %2F for / in a password"
_QUERIES, _REPORTS = ("SELECT", "WITH", "FROM", "("), ("EXPLAIN", "SHOW", "DESC", "DESCRIBE", "EXISTS")
# The client would cut nanoseconds, and give times in its own choice of zone.
_READ_AS = {"DateTime": "int", "DateTime64": "int", "FixedString": "string"}
_TIME = re.compile(r"DateTime(?:64\((\d)(, 'UTC')?)?")
_EPOCH = datetime(1970, 1, 1)


class ClickHouse(Engine):
    name = "clickhouse"
    _driver_errors = (
        ClickHouseError,
        ValueError,
        OverflowError,
    )  # The last two are for a time in the year 0.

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

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        if zone:
            self.set_zone(zone)
        for name, table in tables.items():
            self._copy_in(name, table)

    def check(self, sql: str) -> bool:
        if not self._may_write:  # A user whose profile is read-only could not even ask for such a session.
            refuse_writing(sql, self.name)
        return True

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
    try:
        parts = urlsplit(url)
        port, query = parts.port, dict(parse_qsl(parts.query))
    except ValueError:
        raise Error("cannot read the ClickHouse URL", _URL_FORM) from None
    if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
        raise Error("cannot read the ClickHouse URL", _URL_FORM)
    if query.keys() - {"secure", "ca_cert"} or query.get("secure", "true") not in ("true", "false"):
        raise Error("a ClickHouse URL takes only the options secure=true and ca_cert=FILE")
    return {
        "host": f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname,
        "port": port,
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
    # ClickHouse has no time without a zone, and a DateTime64 in UTC stands in for that.
    return partial(_time, int(time[1] or 0), None if time[2] else timezone.utc) if time else None


def _time(scale: int, zone: timezone | None, count: int) -> datetime | str:
    if scale <= 6:
        return (_EPOCH + timedelta(microseconds=count * 10 ** (6 - scale))).replace(tzinfo=zone)
    seconds, nanos = divmod(count * 10 ** (9 - scale), 10**9)
    return f"{_EPOCH + timedelta(seconds=seconds)}.{nanos:09}{'+00:00' * bool(zone)}"
