"""`run`: one query on one engine, with its rows streamed to wherever they go."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import TextIO

from gfc.engines import Engine, Result, Row, check_name, connect, engine_of
from gfc.errors import Error
from gfc.files import StrPath, refuse_overwrite, replacing
from gfc.running import output as outputs
from gfc.running.job import Job, Progress
from gfc.running.reading import Spelling


class Rows:
    """The result of `run`. Read it once. The engine closes at the last row, or with `close`."""

    def __init__(
        self, columns: list[str], types: list[str], batches: Iterator[list[Row]], close: Callable[[], None]
    ) -> None:
        self.columns = columns
        self.types = types
        self._batches = batches
        self.close = weakref.finalize(self, close)

    def __enter__(self) -> Rows:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Row]]:
        """The rows, a few thousand at a time."""
        if not self.close.alive:
            raise Error("these rows are gone: they were read, written or closed")
        with self:
            yield from self._batches

    def rows(self) -> list[Row]:
        return list(self)


def run(
    sql: str,
    tables: Mapping[str, StrPath] | None = None,
    *,
    db: StrPath | None = None,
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

    `tables` gives a data file for each name. The options are those of `gfc run`. With `output` (a path or
    a text stream) or `plot`, the rows go there, and the result holds only their columns and types.
    """
    name, db = choose_engine(engine, db)
    format = outputs.choose_format(output, format)
    written = [path for path in (output, plot) if isinstance(path, str | os.PathLike)]
    if len({os.path.realpath(path) for path in written}) < len(written):
        raise Error("the rows and the plot cannot go to the same file")
    for path in written:
        refuse_overwrite(path, [db, *(tables or {}).values()])
    job = Job(sql, from_dialect, time_zone, progress or (lambda _: None))
    with ExitStack() as stack:
        if isinstance(output, str | os.PathLike):
            output = stack.enter_context(replacing(output))
        if plot is not None:
            from gfc.running.plot_data import PlotData

            picture = PlotData(sql, from_dialect or name, plot)
            picture_path = stack.enter_context(replacing(plot))
        stack.enter_context(job.reading(tables or {}, Spelling(date_order, decimal_mark), name))
        job.progress(f"starting {name}")
        session = stack.enter_context(connect(name, db, write=write))
        statements = job.compile(session)
        if plot is not None and len(statements) > 1 and write and not picture.clause.is_generated:
            raise Error("to plot a script that writes, add IS_GENERATED to the clause and select it")
        with job.explaining():
            last = job.start(session, statements)
            if output is None and plot is None:
                result = session.query(last)
                return Rows(result.columns, result.types, result.batches(), stack.pop_all().close)
            writer = outputs.Writer(output, format, job.time_zone, job.progress)
            if plot is None:
                columns, types = writer.write_query(session, last)
            else:
                result = picture.watch(session.query(last))
                columns, types = result.columns, result.types
                writer.write(result)
                job.progress(f"drawing {plot}")
                picture.draw(
                    picture_path,
                    job.time_zone,
                    lambda text: _again(replace(job, sql=text), session, db, len(statements), stack),
                )
    rows = Rows(columns, types, iter(()), lambda: None)
    rows.close()
    return rows


def _again(job: Job, session: Engine, db: StrPath | None, statements: int, stack: ExitStack) -> Result:
    """Runs a variant of the query. A script may have made tables, so it gets a new session."""
    if statements == 1:
        return session.query(job.compile(session)[-1])
    session.close()
    session = stack.enter_context(connect(session.name, db))
    return session.query(job.start(session, job.compile(session)))


def choose_engine(engine: str | None, db: StrPath | None) -> tuple[str, StrPath | None]:
    """An engine's name and its database. A URL may stand in for the name."""
    if engine is not None and "://" in engine:
        if db is not None:
            raise Error("both --engine and --db name a database", "give the URL once")
        return engine_of(engine), engine
    name = engine or ("duckdb" if db is None else engine_of(db))
    check_name(name)
    return name, db
