"""`verify`: the same query and data on several engines."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from gfc.engines import Engine, connect, engine_of
from gfc.engines.base import WRITE_HINT
from gfc.errors import CompileError, Error
from gfc.files import StrPath
from gfc.running.comparing import TOLERANCE, Comparison, Difference, Spool
from gfc.running.execution import choose_engine
from gfc.running.job import Job, Progress
from gfc.running.reading import Spelling
from gfc.running.table import cell, column_widths, counted, lined_up

DEFAULT_ENGINES = ("duckdb", "sqlite")


@dataclass
class Verdict:
    """The result of `verify`: true if the engines agree. Each is compared with the first."""

    columns: dict[str, list[str]]  # by engine, like the rest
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
    tables: Mapping[str, StrPath] | None = None,
    *,
    engines: Sequence[str] = (),
    db: StrPath | Sequence[StrPath] = (),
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
    job = Job(sql, from_dialect, time_zone or "UTC", progress or (lambda _: None))
    with ExitStack() as stack:
        stack.enter_context(job.reading(tables or {}, Spelling(date_order, decimal_mark), next(iter(chosen))))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gfc-")))
        # A missing engine or a mistake in the query shows before any long work.
        ready: list[tuple[Engine, list[str]]] = []
        for name, address in chosen.items():
            job.progress(f"starting {name}")
            engine = stack.enter_context(connect(name, address))
            ready.append((engine, _compile(job, engine, is_first=not ready)))
        spools = {engine.name: _spool(job, engine, statements, folder) for engine, statements in ready}
        columns = {name: spool.columns for name, spool in spools.items()}
        verdict = Verdict(columns, {name: spool.count for name, spool in spools.items()}, tolerance)
        (_, first), *others = spools.items()
        for name, other in others:
            job.progress(f"comparing {name}")
            if len(first.columns) != len(other.columns):
                verdict.differing[name], verdict.differences[name] = max(first.count, other.count), []
            elif (found := Comparison(first, other, tolerance).differences())[0]:
                verdict.differing[name], verdict.differences[name] = found
        return verdict


def _choose(engines: Sequence[str], db: StrPath | Sequence[StrPath]) -> dict[str, StrPath | None]:
    engines = [engines] if isinstance(engines, str) else engines
    addresses = db if isinstance(db, Sequence) and not isinstance(db, str) else [db]
    chosen: dict[str, StrPath | None] = {}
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


def _spool(job: Job, engine: Engine, statements: list[str], folder: Path) -> Spool:
    try:
        with job.explaining(), engine:
            result = engine.query(job.start(engine, statements))
            if not result.columns:
                raise Error("the last statement gives no rows, so there is nothing to compare")
            return Spool(
                result, folder / engine.name, lambda count: job.progress(f"{engine.name}: {count:,} rows")
            )
    except Error as error:
        if error.hint == WRITE_HINT:
            error.hint = "verify never changes a database; leave out --db to use a scratch one"
        raise
