"""One small adapter for each engine. A driver is imported only when its engine is asked for."""

from __future__ import annotations

from importlib import import_module
from os import PathLike

from gfc.engines.address import engine_of, hide_passwords
from gfc.engines.base import Engine, EngineError, Result, Row, Schema
from gfc.engines.registry import REGISTRY
from gfc.errors import Error

__all__ = ["ENGINES", "Engine", "EngineError", "Result", "Row", "connect", "engine_of", "hide_passwords"]

ENGINES = tuple(REGISTRY)


def connect(engine: str, db: object = None, *, write: bool = False) -> Engine:
    """Opens `db`, a file or URL that must exist, or borrows it if it is an open connection.

    With no `db` it starts an empty scratch engine, in UTC, that is gone once it is closed.
    """
    check_name(engine)
    if db is not None and (found := engine_of(db)) != engine:
        given = hide_passwords(str(db)) if isinstance(db, str | PathLike) else "db"
        raise Error(f"{given} is a {found} database, but the engine is {engine}")
    try:
        adapter: type[Engine] = getattr(import_module(f"gfc.engines.{engine}"), REGISTRY[engine].adapter)
        return adapter(db, write=write)
    except ImportError as error:
        raise Error(
            f"the {engine} engine needs a Python package that is not installed ({error})",
            f"install gfc's {engine} extra: in its folder, run pip install '.[{engine}]'",
        ) from None


def read_schema(db: object, target: str | None, sql: str) -> tuple[str, Schema]:
    """The engine of a database, which must be `target` if there is one, and the tables for `sql`."""
    name = engine_of(db)
    if target not in (None, name):
        hint = f"Its types are not those of {target}. Leave out the target, or give the schema as DDL."
        given = "--db" if isinstance(db, str) else "the schema's connection"
        raise Error(f"{given} is a {name} database, but the target is {target}", hint)
    with connect(name, db) as engine, engine.visit():
        return name, engine.schema(sql)


def check_name(engine: str) -> None:
    if engine not in ENGINES:
        raise Error(f"unknown engine '{hide_passwords(engine)}'", f"choose from {', '.join(ENGINES)}")
