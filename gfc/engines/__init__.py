"""One small adapter for each engine. A driver is imported only when its engine is asked for."""

from __future__ import annotations

from os import PathLike, fspath

from gfc.engines.address import engine_of, hide_passwords
from gfc.engines.base import Engine, EngineError, Result, Row
from gfc.errors import Error

__all__ = ["ENGINES", "Engine", "EngineError", "Result", "Row", "connect", "engine_of", "hide_passwords"]

ENGINES = ("duckdb", "sqlite", "postgres", "spark")


def connect(engine: str, db: str | PathLike[str] | None = None, *, write: bool = False) -> Engine:
    """Opens `db`, a file or URL that must exist, read-only unless `write`.

    With no `db` it starts an empty scratch engine, in UTC, that is gone once it is closed.
    """
    check_name(engine)
    address = None if db is None else fspath(db)
    if address is not None and (found := engine_of(address)) != engine:
        raise Error(f"{hide_passwords(address)} is a {found} database, but the engine is {engine}")
    try:
        return _adapter(engine)(address, write=write)
    except ImportError as error:
        raise Error(
            f"the {engine} engine needs a Python package that is not installed ({error})",
            f"install gfc's {engine} extra: in its folder, run pip install '.[{engine}]'",
        ) from None


def check_name(engine: str) -> None:
    if engine not in ENGINES:
        raise Error(f"unknown engine '{hide_passwords(engine)}'", f"choose from {', '.join(ENGINES)}")


def _adapter(engine: str) -> type[Engine]:
    if engine == "duckdb":
        from gfc.engines.duckdb import DuckDB

        return DuckDB
    if engine == "sqlite":
        from gfc.engines.sqlite import SQLite

        return SQLite
    if engine == "postgres":
        from gfc.engines.postgres import Postgres

        return Postgres
    from gfc.engines.spark import Spark

    return Spark
