"""`gfc.compile`. It imports each stage only when it is needed, so that `import gfc` is quick."""

from __future__ import annotations

from typing import Any

from gfc.errors import CompileError, Error


def compile(
    sql: str,
    target: str | None = None,
    schema: Any = None,
    *,
    from_dialect: str | None = None,
) -> str:
    """Returns `sql` with each GAP FILL clause replaced by plain SQL for `target`.

    `target` is "postgres" (the default), "duckdb", "sqlite", "spark", "clickhouse" or "trino".
    `schema`, which only the last two need, is DDL as text, `{table: {column: type}}`, or an open connection,
    whose engine is then the target. With `from_dialect="spark"`, the SQL around the clauses is Spark's, and
    is translated too. Raises CompileError for any mistake in the input.
    """
    from gfc import compiler

    if not isinstance(sql, str):
        raise Error(f"the query must be text, not a value of type {type(sql).__name__}")
    sql = sql.removeprefix("\ufeff")
    if any(hasattr(schema, name) for name in ("cursor", "connection", "raw_connection", "sql")):
        from gfc.engines import read_schema

        target, schema = read_schema(schema, target, sql)
    target = "postgres" if target is None else target
    if from_dialect is None:
        return compiler.splice(sql, compiler.edits(sql, target, schema))
    if from_dialect != "spark":
        raise CompileError(f"cannot translate from {from_dialect!r}", hint="Only spark can be translated.")
    from gfc.from_spark import compile_from_spark

    compiler.check_input(sql, target)
    return compile_from_spark(sql, target, schema)
