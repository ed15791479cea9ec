"""Compiles a query whose SQL is Spark's, for another engine.

sqlglot parses the query and lays out the result. Each expression is translated by a rule that gives Spark's
value, and whatever has no rule is refused. The ordinary compiler then compiles GAP FILL and time_bucket.
"""

from __future__ import annotations

import re
from bisect import bisect_right

from sqlglot import TokenType

from gfc import compiler
from gfc.errors import CompileError
from gfc.from_spark import statements
from gfc.from_spark.catalog import Catalog
from gfc.from_spark.queries import QueryTranslator
from gfc.from_spark.source import Script
from gfc.from_spark.translator import MARK
from gfc.from_spark.values import Refusal, located
from gfc.from_spark.writers import WRITERS

__all__ = ["compile_from_spark"]


def compile_from_spark(sql: str, target: str, schema: compiler.Schema | None = None) -> str:
    """Returns SQL for `target` that gives the rows which `sql` gives on Spark."""
    compiler.check_input(sql, target)
    if target == "spark":
        return compiler.splice(sql, compiler.edits(sql, target, schema))
    if target not in WRITERS:
        raise CompileError(f"cannot translate from Spark to {target}")
    try:
        marked = _translate(sql, target, schema)
    except Refusal as refusal:
        hint = refusal.hint and refusal.hint[0].upper() + refusal.hint[1:] + "." * (refusal.hint[-1] != "?")
        raise CompileError.at(sql, refusal.offset or 0, refusal.message, hint) from None
    return _compile(sql, marked, target, schema)


def _translate(sql: str, target: str, schema: compiler.Schema | None) -> str:
    script, catalog = Script(sql), Catalog(schema, WRITERS[target]())
    translated = []
    for start, end in script.spans:
        marks = [
            token.start for token in script.between(start, end) if token.token_type is TokenType.PLACEHOLDER
        ]
        t = QueryTranslator(
            script, catalog, WRITERS[target](), {at: number for number, at in enumerate(marks, 1)}
        )
        with located(start):
            try:
                translated.append(t.mark(start) + statements.translate(t, start, end))
            except RecursionError:
                raise Refusal(
                    "this statement is nested too deeply", "move the inner parts into CTEs"
                ) from None
    is_closed = len(translated) > 1 or (translated and sql[script.spans[0][1] :].lstrip().startswith(";"))
    return ";\n\n".join(translated) + ";" * bool(is_closed) + "\n" * bool(translated)


def _compile(sql: str, marked: str, target: str, schema: compiler.Schema | None) -> str:
    """Compiles the translated text, and moves an error to the user's own word."""
    pieces = marked.split(MARK)
    text, starts, length = "".join(pieces[::2]), [], 0
    for piece in pieces[:-1:2]:
        length += len(piece)
        starts.append(length)
    try:
        return compiler.splice(text, compiler.edits(text, target, schema, template=False, spark_buckets=True))
    except CompileError as error:
        if error.in_schema:
            raise
        lines = [0, *(found.end() for found in re.finditer("\n", text))]
        mark = bisect_right(starts, lines[error.line - 1] + error.column - 1) - 1
        raise CompileError.at(sql, int(pieces[2 * mark + 1]), error.message, error.hint) from None
