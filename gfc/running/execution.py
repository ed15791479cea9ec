"""`run`: one query on one engine, with its rows streamed to wherever they go."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from functools import partial
from typing import Any, TextIO

from gfc.engines import Result, check_name, connect, engine_of
from gfc.engines.base import Params
from gfc.errors import Error
from gfc.files import StrPath, refuse_overwrite, replacing
from gfc.running import output as outputs
from gfc.running.in_place import fill_in_place
from gfc.running.job import Job, Progress
from gfc.running.reading.columns import Spelling
from gfc.running.rows import Rows


def run(
    sql: str,
    tables: Mapping[str, Any] | None = None,
    *,
    db: object = None,
    params: Params = None,
    engine: str | None = None,
    write: bool = False,
    from_dialect: str | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    decimal_mark: str | None = None,
    output: StrPath | TextIO | None = None,
    format: str | None = None,
    plot: StrPath | None = None,
    progress: Progress | None = None,
) -> Rows:
    """Compiles a query or script and runs it. The result is the last statement's.

    `tables` gives a data file, a DataFrame or an Arrow stream for each name. `db` is a file, a URL or an
    open connection. The other options are those of `gfc run`. With `output` (a path or a text stream) or
    `plot`, the rows go there, and the result holds only their columns and types.
    """
    name, db = choose_engine(engine, db)
    format = outputs.choose_format(output, format)
    written = [path for path in (output, plot) if isinstance(path, str | os.PathLike)]
    if len({os.path.realpath(path) for path in written}) < len(written):
        raise Error("the rows and the plot cannot go to the same file")
    job = Job(sql, from_dialect, time_zone, params, progress or (lambda _: None))
    with ExitStack() as stack:
        for path in written:
            refuse_overwrite(path, [db, *(tables.values() if isinstance(tables, Mapping) else ())])
        if isinstance(output, str | os.PathLike):
            output = stack.enter_context(replacing(output))
        if plot is not None:
            from gfc.running.plot_data import PlotData

            picture = PlotData(sql, from_dialect or name, plot)
            picture_path = stack.enter_context(replacing(plot))
        stack.enter_context(job.reading(tables, Spelling(date_order, decimal_mark), name))
        with ExitStack() as visit:
            session = visit.enter_context(job.connect(name, db, write))
            is_kept = output is None and plot is None
            if is_kept and (name, db) == ("duckdb", None) and (filled := fill_in_place(job, session)):
                return Rows(filled, lambda: None, job.inputs).keep()
            last = visit.enter_context(job.started(session, job.compile(session)))
            result = session.query(last)
            if is_kept:
                # The caller's connection is free again when `run` returns, and what is written is final.
                if write or (result.frame is None and (session.is_lent or job.inputs.types)):
                    return Rows(result, lambda: None, job.inputs).keep()
                stack.push(visit.pop_all())
                return Rows(result, stack.pop_all().close, job.inputs)
            if write and session.commits_on_leaving:  # A reader that stops early must not undo the changes.
                result = result.stored()
                visit.close()
            writer = outputs.Writer(output, format, job.time_zone, job.progress)
            if plot is None:
                writer.write_query(session, last, result)
            else:
                batches = picture.watch(result)
                with suppress(BrokenPipeError):  # The picture is still wanted, and needs the other rows.
                    writer.write(result.read_by(lambda _: batches))
                for _ in batches:
                    pass
        if plot is not None:
            job.progress(f"drawing {plot}")
            picture.draw(picture_path, job.time_zone, partial(_again, job, name, db), may_run_again=not write)
    rows = Rows(result, lambda: None, job.inputs)
    rows.close()
    return rows


@contextmanager
def _again(job: Job, name: str, db: object, sql: str) -> Iterator[Result]:
    """Runs a variant of the query in a new session, since a script may have made tables in the old one."""
    job = copy(job)
    job.sql = sql
    with connect(name, db) as session, job.started(session, job.compile(session)) as last:
        yield session.query(last)


def choose_engine(engine: str | None, db: object) -> tuple[str, object]:
    """An engine's name and its database. A URL may stand in for the name."""
    if not isinstance(engine, str | None):
        raise Error(
            f"an engine is a name, not a value of type {type(engine).__name__}", "give a connection as db"
        )
    if engine is not None and "://" in engine:
        if db is not None:
            raise Error("both --engine and --db name a database", "give the URL once")
        return engine_of(engine), engine
    name = engine or ("duckdb" if db is None else engine_of(db))
    check_name(name)
    return name, db
