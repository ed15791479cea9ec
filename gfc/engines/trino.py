"""Trino, through its own client: a throwaway server, or the one that a URL names."""

from __future__ import annotations

import json
import logging
import re
import time
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

import requests
import trino

from gfc import compiler
from gfc.engines import base
from gfc.engines.address import split_url
from gfc.engines.base import Engine, Params, Result, Schema, Select, Table, sql_text
from gfc.engines.column_types import ZONED, TypeNames
from gfc.engines.trino_server import throwaway_server
from gfc.errors import Error
from gfc.front.lex import names
from gfc.front.lex.source import walk

_READY_SECONDS = 60
_URL_FORM = "trino://USER@HOST:8080/CATALOG/SCHEMA"
_TYPES = {"FLOAT": "real", "VARCHAR": "varchar", "BLOB": "varbinary"}
_TYPES |= {"TIMESTAMP": "timestamp(6)", "TIMESTAMP_NS": "timestamp(9)"}
_TYPES |= {ZONED: "timestamp(6) with time zone", "TIMESTAMPTZ_NS": "timestamp(9) with time zone"}
_IN_DUCKDB = {r"timestamp\([0-6]\)": "TIMESTAMP", r"timestamp\(\d+\)": "TIMESTAMP_NS", "real": "FLOAT"}
_IN_DUCKDB |= {r"timestamp\([0-6]\) with.*": ZONED, "timestamp.* with.*": "TIMESTAMPTZ_NS", "uuid": "UUID"}
_ROWS_AT_ONCE = 100_000
_IS_QUERY = re.compile(r"(?is)(\s|--[^\n]*\n|/\*((?!\*/).)*\*/)*(\(|(SELECT|WITH|VALUES|TABLE)\b)")


class Trino(Engine):
    name = "trino"
    _has_read_only_mode = False  # Only some connectors have read-only transactions.
    _types = TypeNames(_TYPES, _IN_DUCKDB)
    _driver_errors = (trino.exceptions.Error, trino.exceptions.HttpError, requests.RequestException)
    url: str

    def _open(self, lent: Any) -> None:
        logging.getLogger("trino").setLevel(logging.CRITICAL)  # It would log each retry.
        self.url = self._db or self._cleanup.enter_context(throwaway_server())
        self.connection = trino.dbapi.connect(
            **_options(self.url),
            source="gfc",
            timezone="UTC",
            session_properties={"skip_redundant_sort": "false"},  # It keeps an ORDER BY inside `_in_utc`.
            legacy_prepared_statements=False,
        )
        self._cleanup.callback(self.connection.close)
        # Trino has no temporary tables, so on someone's server the given ones travel with each query.
        self._named_queries: dict[str, str] = {}
        self._cursor: Any = None
        if self.is_scratch:
            self.connection._http_session.trust_env = False  # No proxy stands before the loopback address.
            self._wait_for_tables()

    def _wait_for_tables(self) -> None:
        """For its first seconds, a new server finds no node that can read a table."""
        self._execute("CREATE TABLE gfc_probe AS SELECT 1 AS n")
        deadline = time.monotonic() + _READY_SECONDS
        while True:
            try:
                self._execute("SELECT n FROM gfc_probe")
                return self._drop("gfc_probe")
            except trino.exceptions.TrinoQueryError as error:
                if error.error_name != "NO_NODES_AVAILABLE" or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _start_visit(self, tables: Mapping[str, Table], zone: str | None, undo: ExitStack) -> None:
        super()._start_visit(tables, zone, undo)
        undo.callback(self._named_queries.clear)

    def set_zone(self, name: str) -> None:
        # SET TIME ZONE would cost a round trip, and only sets what the client sends with each statement.
        self.connection._client_session.properties["time_zone_id"] = name

    def schema(self, sql: str | None = None) -> Schema:
        """Tables that `sql` qualifies are there too, as most queries on Trino name their catalog."""
        places: dict[tuple[str, ...], str] = {(): self.query("SELECT current_schema").rows()[0][0]}
        places |= {place: place[-1] for place in _qualifiers(sql or "")}
        schema: Schema = {}
        for place, own in places.items():
            with suppress(base.EngineError):  # The query itself will report a name that is wrong.
                schema |= self._tables_in(place, own, sql) if own else {}
        return schema

    def _tables_in(self, place: tuple[str, ...], own: str, sql: str | None) -> Schema:
        listing = ".".join(map(self.quote, [*place[:-1], "information_schema", "tables"]))
        tables = f"SELECT table_name, table_type FROM {listing} WHERE table_schema = {sql_text(own)}"
        schema: Schema = {}
        for name, kind in self.query(tables).rows():
            if sql is None or name in sql.lower():
                with suppress(base.EngineError):  # a broken view, or a table that this user may not read
                    described = self.query(f"DESCRIBE {'.'.join(map(self.quote, [*place, name]))}").rows()
                    columns = {row[0]: row[1] for row in described}
                    schema[".".join([*place, name])] = columns if kind == "BASE TABLE" else base.View(columns)
        return schema

    def time_literal(self, value: date) -> str:
        """A literal takes its digits and its zone from the text."""
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{base.as_text(value)}'"

    def _execute(self, sql: str, params: Params = None) -> None:
        self._start(self._with_tables(sql), params).fetchall()

    def _start(self, sql: str, params: Params) -> Any:
        self._cursor = self.connection.cursor(legacy_primitive_types=True)
        return self._cursor.execute(sql, params)

    def _query(self, sql: str, params: Params) -> Result:
        sql, fields = self._with_tables(sql), None
        if _IS_QUERY.match(sql):
            fields = self._start(f"SELECT * FROM ({sql}\n) LIMIT 0", params).description
            sql = _in_utc(sql, [field.type_code for field in fields])
        cursor = self._start(sql, params)
        fields = fields or cursor.description or ()
        types = [re.sub(r"(?<=\d), ", ",", field.type_code) for field in fields]
        converters = {at: reader for at, type_ in enumerate(types) if (reader := _reader(type_))}

        def read(_: bool) -> base.Batches:
            yield from base.converted(base.in_batches(map(tuple, cursor)), converters)

        return Result([field.name for field in fields], types, read)

    def _discard_rows(self) -> None:
        super()._discard_rows()
        cursor, self._cursor = getattr(self, "_cursor", None), None
        if cursor:
            with suppress(*self._driver_errors):
                cursor.cancel()  # The server would keep an unread result for minutes.

    def _with_tables(self, sql: str) -> str:
        if not self._named_queries:
            return sql
        first, *rest = compiler.statement_tokens(sql, self.name)[0]
        if first.key not in ("SELECT", "WITH", "("):
            raise Error("on a Trino server, only a query can read the given tables", "leave out --db")
        named = ", ".join(f"{self.quote(name)} AS ({rows})" for name, rows in self._named_queries.items())
        if first.key != "WITH":
            return f"WITH {named} {sql}"
        end = rest[0].end if rest and rest[0].key == "RECURSIVE" else first.end
        return f"{sql[:end]} {named}, {sql[end:]}"

    def _load(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
        self._store(table, columns, (list(map(_as_text, row)) for row in rows))

    def _load_from(self, table: str, columns: Mapping[str, str], rows: Select) -> None:
        texts = rows.project(_text_in_duckdb(*column) for column in rows.types.items())
        found = rows.connection.execute(texts.sql)
        self._store(table, columns, iter(found.fetchone, None), in_session_zone=True)

    def _store(
        self, table: str, columns: Mapping[str, str], texts: Iterable[Any], *, in_session_zone: bool = False
    ) -> None:
        """The rows travel as one JSON string, since Trino plans a long VALUES list very slowly."""
        values = []
        for number, (name, type_) in enumerate(columns.items(), 1):
            value = f"from_hex(r[{number}])" if type_ == "varbinary" else f"CAST(r[{number}] AS {type_})"
            if in_session_zone and type_.endswith("zone"):  # Functions such as date_trunc use a value's own.
                value = f"at_timezone({value}, current_timezone())"
            values.append(f"{value} AS {self.quote(name)}")

        def select(batch: list[Any]) -> str:
            written = sql_text(json.dumps(batch, separators=(",", ":")))
            rows = f"CAST(json_parse({written}) AS array(array(varchar)))"
            return f"SELECT {', '.join(values)} FROM UNNEST({rows}) AS given (r)"

        if not self.is_scratch:
            self._named_queries[table] = select(list(texts))
            return
        batches: Iterator[list[Any]] = base.in_batches(texts, _ROWS_AT_ONCE)
        self._execute(f"CREATE TABLE {self.quote(table)} AS {select(next(batches, []))}")
        for batch in batches:
            self._execute(f"INSERT INTO {self.quote(table)} {select(batch)}")

    def _drop(self, table: str) -> None:
        if self.is_scratch:
            super()._drop(table)

    def _explain(self, error: Exception) -> Error:
        if getattr(error, "error_name", None) == "QUERY_TEXT_TOO_LARGE" and self._named_queries:
            return Error(
                "the given tables are too large to send with a query", "store them, or leave out --db"
            )
        if isinstance(error, trino.exceptions.TrinoConnectionError):
            return Error(f"cannot reach {self.connection.host} on port {self.connection.port}: {error}")
        return Error(str(getattr(error, "message", error)))


def _options(url: str) -> dict[str, Any]:
    """The client's arguments. A password is only ever sent over HTTPS."""
    parts, place, query = split_url(url, "Trino", _URL_FORM)
    path = [unquote(name) for name in parts.path.split("/") if name]
    if len(path) > 2:
        raise Error("cannot read the Trino URL", f"write it like {_URL_FORM}")
    if query.keys() - {"http_scheme", "verify"} or query.get("http_scheme", "https") not in ("http", "https"):
        raise Error("a Trino URL takes only the options http_scheme=https and verify=CERTIFICATE_FILE")
    user, password = unquote(parts.username or "gfc"), unquote(parts.password or "")
    return {
        **place,
        "user": user,
        "auth": trino.auth.BasicAuthentication(user, password) if password else None,
        "http_scheme": "https" if password else query.get("http_scheme"),
        "verify": query.get("verify", True),
        "request_timeout": (10, 300),  # seconds to connect, and to answer; a running query is polled
        **dict(zip(("catalog", "schema"), path, strict=False)),
    }


def _qualifiers(sql: str) -> Iterator[tuple[str, ...]]:
    """The schema, or the catalog and the schema, of each name after FROM or JOIN that has them."""
    for statement in compiler.statement_tokens(sql, "trino"):
        tokens = list(walk(statement))
        for at in (at for at, token in enumerate(tokens) if token.key in ("FROM", "JOIN")):
            if parts := names.dotted(tokens, at + 1)[0][:-1]:
                yield tuple(part.text.lower() for part in parts)


def _in_utc(sql: str, types: list[str]) -> str:
    """Trino sends a zoned value as its clock reading and its zone's name, which a repeated hour shares."""
    columns = [f"c{number}" for number, _ in enumerate(types)]
    values = [
        f"at_timezone({name}, 'UTC')" if re.fullmatch(r"timestamp.* with time zone", type_) else name
        for name, type_ in zip(columns, types, strict=True)
    ]
    wrapped = f"SELECT {', '.join(values)} FROM ({sql}\n) AS result ({', '.join(columns)})"
    return sql if values == columns else wrapped


def _as_text(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.hex()
    return json.dumps(value) if isinstance(value, float) else base.as_text(value)


def _text_in_duckdb(column: str, type_: str) -> str:
    if type_ == "BLOB":
        return f"hex({column})"
    if type_ in ("FLOAT", "DOUBLE"):
        return f"if(isnan({column}), 'NaN', replace({column}::VARCHAR, 'inf', 'Infinity'))"
    return base.varchar(column, type_)


def _reader(type_: str) -> Callable[[Any], Any] | None:
    """What turns the protocol's JSON into Python's value. The client would round times to microseconds."""
    name = re.sub(r"\(.*\)", "", type_)
    is_fine = bool(re.match(r"timestamp\(([7-9]|1\d)\)", type_))
    readers: dict[str, Callable[[Any], Any]] = {
        "real": float,
        "double": float,
        "decimal": Decimal,
        "varbinary": b64decode,
        "date": _or_text(date.fromisoformat),
        "timestamp": _fine_time if is_fine else _or_text(_wall_time),
        "timestamp with time zone": _or_text(_fine_instant if is_fine else _instant),
    }
    return readers.get(name)


def _or_text(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Python's years run only from 1 to 9999."""

    def tried(text: str) -> Any:
        try:
            return read(text)
        except (ValueError, OverflowError):
            return text

    return tried


def _wall_time(text: str) -> datetime:
    return datetime.fromisoformat(f"{text[:19]}.{text[20:26]:0<6}")


def _instant(text: str) -> datetime:
    return _wall_time(text.removesuffix(" UTC")).replace(tzinfo=timezone.utc)


def _fine_time(text: str) -> str:
    """With nine digits, or more if the value has them."""
    return base.nine_digits(re.sub(r"(?<=\d{9})0+$", "", text))


def _fine_instant(text: str) -> str:
    return _fine_time(text.removesuffix(" UTC")) + "+00:00"
