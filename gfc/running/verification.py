"""`verify`: the same query and data on several engines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from gfc.engines import Engine, engine_of
from gfc.engines.base import Params, sql_text
from gfc.engines.duckdb import DuckDB
from gfc.engines.read_only import WRITE_HINT
from gfc.errors import CompileError, Error
from gfc.running.comparing import TOLERANCE, Comparison, Difference
from gfc.running.execution import choose_engine
from gfc.running.job import Job, Progress
from gfc.running.reading.columns import Spelling
from gfc.running.staging import stage
from gfc.running.table import cell, column_widths, counted, lined_up

DEFAULT_ENGINES = ("duckdb", "sqlite")


@dataclass
class Verdict:
    """The result of `verify`: true if the engines agree. Each is compared with the first."""

    columns: dict[str, list[str]]  # This and the other mappings are by the engine's name.
    counts: dict[str, int]
    tolerance: float
    differing: dict[str, int] = field(default_factory=dict)  # how many rows, for the engines that disagree
    differences: dict[str, list[Difference]] = field(default_factory=dict)  # the first few

    @property
    def agree(self) -> bool:
        return not self.differing

    def __bool__(self) -> bool:
        return self.agree

    def __str__(self) -> str:
        first, *others = self.counts
        if self.agree:
            names = f"{', '.join([first, *others[:-1]])} and {others[-1]}"
            return f"{names} agree on {counted(self.counts[first], 'row')} (floats within {self.tolerance:g})"
        return "\n\n".join(self._report(first, other) for other in others)

    def _report(self, first: str, other: str) -> str:
        if other not in self.differing:
            return f"{first} and {other} agree on {counted(self.counts[first], 'row')}"
        if len(self.columns[first]) != len(self.columns[other]):
            listed = [f"  {name}: {', '.join(map(cell, self.columns[name]))}" for name in (first, other)]
            return "\n".join([f"{first} and {other} give different columns:", *listed])
        names = list(map(cell, self.columns[first]))
        blank = [""] * (len(names) - 1)
        rows = [[first, *blank, "|", other, *blank, "", ""], [*names, "|", *names, "|", "differs in"]]
        for found in self.differences[other]:
            left, right = (
                ["(no row)", *blank] if row is None else list(map(cell, row))
                for row in (found.left, found.right)
            )
            rows.append([*left, "|", *right, "|", ", ".join(names[position] for position in found.columns)])
        widths = column_widths(rows)
        heading = (
            " and ".join(f"{name} ({counted(self.counts[name], 'row')})" for name in (first, other))
            + f" differ in {counted(self.differing[other], 'row')}, with floats within {self.tolerance:g}:"
        )
        return "\n".join([heading, *(lined_up(row, widths, [False] * len(row)) for row in rows)])


def verify(
    sql: str,
    tables: Mapping[str, Any] | None = None,
    *,
    engines: Sequence[str] = (),
    db: object = (),
    params: Params = None,
    from_dialect: str | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    decimal_mark: str | None = None,
    tolerance: float = TOLERANCE,
    progress: Progress | None = None,
) -> Verdict:
    """Runs a query on each engine, over the same files, and compares the rows without order.

    The options are those of `gfc verify`. A failure to run is an `Error`, not a difference.
    """
    if not 0 <= tolerance < 0.5:
        raise Error(f"the tolerance must be at least 0 and under 0.5, not {tolerance}")
    chosen = _choose(engines, db)
    job = Job(sql, from_dialect, time_zone, params, progress or (lambda _: None))
    with ExitStack() as stack:
        stack.enter_context(job.reading(tables, Spelling(date_order, decimal_mark), next(iter(chosen))))
        job.time_zone = job.time_zone or "UTC"
        # A missing engine or a mistake in the query shows before any long work.
        ready: list[tuple[Engine, list[str]]] = []
        for name, address in chosen.items():
            engine = stack.enter_context(job.connect(name, address))
            ready.append((engine, _compile(job, engine, is_first=not ready)))
        columns = {engine.name: _store(job, engine, statements) for engine, statements in ready}
        counts = {
            name: job.duckdb.query(f"SELECT count(*) FROM gfc.main.{name}").rows()[0][0] for name in chosen
        }
        verdict = Verdict(columns, counts, tolerance)
        first, *others = chosen
        for name in others:
            job.progress(f"comparing {name}")
            found: tuple[int, list[Difference]] = max(counts[first], counts[name]), []
            if is_alike := len(columns[first]) == len(columns[name]):
                found = Comparison(
                    job.duckdb, f"gfc.main.{first}", f"gfc.main.{name}", tolerance
                ).differences()
            if found[0] or not is_alike:
                verdict.differing[name], verdict.differences[name] = found
        return verdict


def _choose(engines: Sequence[str], db: object) -> dict[str, object]:
    engines = [engines] if isinstance(engines, str) else engines
    addresses = db if isinstance(db, list | tuple) else [] if db is None else [db]
    chosen: dict[str, object] = {}
    for name, address in [
        *(choose_engine(name, None) for name in engines),
        *((engine_of(a), a) for a in addresses),
    ]:
        if chosen.get(name) and address and chosen[name] != address:
            raise Error(f"two {name} databases are given", "give at most one for each engine")
        chosen[name] = address or chosen.get(name)
    for name in reversed(DEFAULT_ENGINES) if not chosen else DEFAULT_ENGINES:
        if len(chosen) < 2:
            chosen = {name: None} | chosen
    return chosen


def _compile(job: Job, engine: Engine, is_first: bool) -> list[str]:
    try:
        return job.compile(engine)
    except CompileError as error:
        if not is_first:
            error.message = f"for {engine.name}: {error.message}"
        raise


def _store(job: Job, engine: Engine, statements: list[str]) -> list[str]:
    """Runs the query into a DuckDB table that is named after the engine, and gives its columns' names."""
    table = f"gfc.main.{engine.name}"
    try:
        with engine, job.started(engine, statements) as last:
            result = engine.query(last)
            if not result.columns:
                raise Error("the last statement gives no rows, so there is nothing to compare")
            if isinstance(engine, DuckDB) and engine.is_scratch and engine.is_select(last):
                named = ", ".join(f"#{n} AS c{n}" for n, _ in enumerate(result.columns, 1))
                engine.execute(f"CREATE TABLE {table} AS SELECT {named} FROM query({sql_text(last)})")
            else:
                stage(job.duckdb, table, result.duckdb_types, result.batches())
            return result.columns
    except Error as error:
        if error.hint == WRITE_HINT:
            error.hint = "verify never changes a database; leave out --db to use a scratch one"
        raise
