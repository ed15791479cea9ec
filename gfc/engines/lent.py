"""Connections that the caller opened and lends to gfc. They are told apart without importing any driver."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from gfc.engines.registry import REGISTRY
from gfc.errors import Error


def class_names(value: object) -> set[str]:
    """The package and name of a value's class and of its bases, such as `pandas.DataFrame`."""
    return {f"{cls.__module__.partition('.')[0].lstrip('_')}.{cls.__name__}" for cls in type(value).__mro__}


def engine_of_connection(connection: object) -> str:
    with borrow(connection) as own:
        for name, entry in REGISTRY.items():
            if class_names(own).intersection(entry.connections):
                return name
    raise Error(
        f"cannot use a value of type {type(own).__name__} as a database",
        "give a file, a URL, a SparkSession, or an open sqlite3, DuckDB, psycopg or SQLAlchemy connection",
    )


@contextmanager
def borrow(connection: Any, write: bool = False) -> Iterator[Any]:
    """The driver's own connection, which SQLAlchemy wraps."""
    names = class_names(connection)
    if "sqlalchemy.Engine" in names:
        if write:
            raise Error("an Engine's pool would undo the changes", "give a connection from engine.begin()")
        with closing(_connected(connection.raw_connection)) as pooled:
            yield pooled.driver_connection
    elif names & {"sqlalchemy.Connection", "sqlalchemy.Session"}:
        connection = _connected(connection.connection) if "sqlalchemy.Session" in names else connection
        if connection.closed:
            raise Error("the SQLAlchemy connection is closed")
        if write and not connection.in_transaction():
            connection.begin()  # Otherwise the caller's commit() would do nothing.
        yield connection.connection.driver_connection
    else:
        yield connection


def _connected(connect: Callable[[], Any]) -> Any:
    try:
        return connect()
    except Exception as error:  # Each driver has errors of its own.
        raise Error(f"SQLAlchemy cannot connect: {error}") from None
