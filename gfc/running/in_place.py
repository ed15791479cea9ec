"""Runs `SELECT * FROM frame GAP FILL (...)` without copying the frame, whose rows it returns unchanged.

DuckDB gives only the added rows, and the result shares the memory of the others.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from gfc import compiler, ir, targets
from gfc.engines import Engine, Result
from gfc.engines.duckdb import SCANS_FRAMES
from gfc.running.frames import is_text, library, rows_of
from gfc.running.job import Job

_WHOLE_FRAME = ["SELECT", "*", "FROM", "GAP", "FILL", "("]


def fill_in_place(job: Job, session: Engine) -> Result | None:
    """None for any other query, and for a frame that DuckDB would change."""
    if job.from_dialect or job.params or not (SCANS_FRAMES and job.steady_frames and len(job.data) == 1):
        return None
    ((name, frame),) = job.steady_frames.items()
    data = job.data[name]
    with job.explaining():
        clause = _lone_clause(job.sql, name, data.columns)
    if not clause or clause.one_row_per_bin or clause.bin_start or clause.is_generated:
        return None
    own = _as_read(frame, job.duckdb.connection.sql(f"{data.select} LIMIT 0").to_arrow_table())
    if own is None:
        return None
    with job.started(session, [_added_rows(clause)]) as query:
        if "string_view" in map(str, own.schema.types):  # pyarrow's own cast to that type can crash it.
            session.execute("SET arrow_output_version = '1.4'; SET produce_arrow_string_view = true")
        added = session.query(query)
        assert added.arrow
        table = _appended(own, added.arrow())
    types = list(data.columns.values())
    result = Result(list(data.columns), types, lambda _: rows_of(table, types))
    result.arrow = lambda: table
    return result


def _lone_clause(sql: str, table: str, columns: dict[str, str]) -> ir.GapFill | None:
    match compiler.statement_tokens(sql, "duckdb"):
        case [[select, star, from_, name, *rest]] if name.text.lower() == table.lower():
            if [token.key for token in (select, star, from_, *rest)] == _WHOLE_FRAME:
                found = compiler.clauses(sql, "duckdb", {table: columns})
                return found[0].clause if len(found) == 1 else None
    return None


def _added_rows(clause: ir.GapFill) -> str:
    """Their other columns are NULL."""
    flag = f"{clause.prefix}is_added"
    rows = compiler.lower(replace(clause, is_generated=ir.Column(flag, flag)), targets.load("duckdb"), "\n")
    columns = [*clause.partition, clause.time, *(fill.column for fill in clause.fills)]
    return f"SELECT {', '.join(column.sql for column in columns)} FROM {rows} WHERE {flag}"


def _as_read(frame: Any, read: Any) -> Any:
    """The frame's values as a query sees them, if they have the types of the empty table `read`."""
    pyarrow, compute = library("pyarrow"), library("pyarrow.compute")
    columns = {}
    for name, column, type_ in zip(read.column_names, frame.columns, read.schema.types, strict=True):
        if pyarrow.types.is_timestamp(column.type) and column.type.unit == type_.unit:
            column = column.cast(type_)  # This changes only the zone's name.
        if pyarrow.types.is_nested(type_):  # DuckDB gives the parts its own names, zones and types of text.
            return None
        if column.type != type_ and not (is_text(column.type) and is_text(type_)):
            return None
        if pyarrow.types.is_floating(type_) and compute.any(is_nan := compute.is_nan(column)).as_py():
            column = compute.if_else(is_nan, None, column)
        columns[name] = column
    return pyarrow.table(columns)


def _appended(own: Any, added: Any) -> Any:
    pyarrow = library("pyarrow")
    typed = added.cast(pyarrow.schema(map(own.field, added.column_names)))
    return pyarrow.concat_tables([own, typed], promote_options="default")
