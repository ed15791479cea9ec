"""Compiles `relation GAP FILL (...)` to plain SQL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gfc.errors import CompileError, Error

if TYPE_CHECKING:
    from gfc.running import run, verify

__all__ = ["CompileError", "Error", "compile", "run", "verify"]


def compile(
    sql: str,
    target: str = "postgres",
    schema: str | Mapping[str, Mapping[str, str]] | None = None,
    *,
    from_dialect: str | None = None,
) -> str:
    """Returns `sql` with each GAP FILL clause replaced by plain SQL for `target`.

    `target` is "postgres", "duckdb", "sqlite" or "spark". `schema` is optional: the text of DDL, or
    `{table: {column: type}}`. With `from_dialect="spark"`, the SQL around the clauses is Spark's, and is
    translated too. Raises CompileError for any mistake in the input.
    """
    from gfc import compiler

    sql = sql.removeprefix("\ufeff")
    if from_dialect is None:
        return compiler.splice(sql, compiler.edits(sql, target, schema))
    if from_dialect != "spark":
        raise CompileError(f"cannot translate from {from_dialect!r}", hint="Only spark can be translated.")
    from gfc.from_spark import compile_from_spark

    compiler.check_input(sql, target)
    return compile_from_spark(sql, target, schema)


def __getattr__(name: str) -> Any:
    if name not in ("run", "verify"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gfc import running

    return getattr(running, name)
