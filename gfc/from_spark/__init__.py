"""Compiles a query whose SQL is Spark's, for another engine.

sqlglot parses the query. Each expression is translated to the compiler's nodes by a rule that gives Spark's
value, and whatever has no rule is refused. GAP FILL and time_bucket go to the compiler's plan as IR.
"""

from __future__ import annotations

from gfc import compiler
from gfc.errors import CompileError
from gfc.from_spark import statements
from gfc.from_spark.catalog import Catalog
from gfc.from_spark.queries import QueryTranslator
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.script import Script
from gfc.from_spark.writers import WRITERS

__all__ = ["compile_from_spark"]


def compile_from_spark(sql: str, target: str, schema: compiler.Schema | None = None) -> str:
    """Returns SQL for `target` that gives the rows which `sql` gives on Spark."""
    if target == "spark":
        return compiler.splice(sql, compiler.edits(sql, target, schema))
    if target not in WRITERS:
        how = (
            f"Spark's SQL can be translated to {', '.join(sorted(WRITERS))}. For this target, write the SQL "
            "around the clause in its own dialect, and leave out --from."
        )
        raise CompileError(f"cannot translate from Spark to {target}", hint=how)
    try:
        return _translate(sql, target, schema)
    except Refusal as refusal:
        hint = refusal.hint and refusal.hint[0].upper() + refusal.hint[1:] + "." * (refusal.hint[-1] != "?")
        raise CompileError.at(sql, refusal.offset or 0, refusal.message, hint) from None


def _translate(sql: str, target: str, schema: compiler.Schema | None) -> str:
    script, catalog = Script(sql), Catalog(schema, WRITERS[target]())
    translated = []
    for statement in script.statements:
        t = QueryTranslator(script, statement, catalog, WRITERS[target]())
        with located(statement.start):
            try:
                translated.append(t.w.print(statements.translate(t, statement.start, statement.end), "\n"))
            except RecursionError:
                raise Refusal(
                    "this statement is nested too deeply", "move the inner parts into CTEs"
                ) from None
    is_closed = len(translated) > 1 or (translated and sql[statement.end :].lstrip().startswith(";"))
    return ";\n\n".join(translated) + ";" * bool(is_closed) + "\n" * bool(translated)
