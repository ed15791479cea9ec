"""A narrow range of a long history, against filtering the input first, which is wrong at the edges."""

from __future__ import annotations

from datetime import datetime, timedelta

import gfc
from benchmarks.jobs import JOBS
from benchmarks.timing import check_same, first_row, heading, milliseconds, race_sql, report
from benchmarks.workloads import BINS, Workload, clause
from gfc.compiler import Schema
from gfc.engines import Engine

_MONTH = 30 * 24 * 60  # in minutes
_SCAN = (
    "SELECT max(latest) FROM (SELECT max(ts) AS latest, avg(temperature) FROM readings GROUP BY device) AS s"
)


def queries(engine: str, schema: Schema, minutes: int) -> dict[str, tuple[str, str, str]]:
    """For each job: the range as a user writes it, with the input filtered first, and from the whole fill."""
    middle = datetime(2025, 1, 1) + timedelta(minutes=minutes // 2)
    start, end = (f"TIMESTAMP '{middle + timedelta(minutes=each)}'" for each in (0, _MONTH // 100))
    in_range = f"ts >= {start} AND ts < {end}"
    if engine == "sqlite":
        in_range = in_range.replace("TIMESTAMP ", "")
    found = {}
    for name, job in ((name, JOBS[name]) for name in ("headline", "bucket", "resample")):
        whole = f"SELECT * FROM readings {clause(job.options)}"
        first = whole.replace("readings", f"(SELECT * FROM readings WHERE {in_range}) AS readings")
        bounded = f"SELECT * FROM readings {clause(f'{job.options} FROM {start} TO {end}')}"
        narrow = f"{whole} WHERE {in_range}" if name == "headline" else bounded
        narrow, first, whole = (gfc.compile(each, engine, schema) for each in (narrow, first, whole))
        label = "an outer filter" if name == "headline" else f"{name} with bounds"
        found[label] = (
            job.total(narrow),
            job.total(first),
            job.total(f"SELECT * FROM ({whole}) AS w WHERE {in_range}"),
        )
    return found


def _table(engine: Engine, label: str, schema: Schema, minutes: int, *, is_scanned: bool) -> None:
    for name, (narrow, first, whole) in queries(engine.name, schema, minutes).items():
        timed = {"narrow": narrow, "first": first} | ({"scan": _SCAN} if is_scanned else {})
        seconds, rows = race_sql(engine, timed)
        check_same(f"{label}, {name}", first_row(engine, whole), rows["narrow"])
        narrow_time = seconds.pop("narrow")
        scan = milliseconds(seconds["scan"]) if is_scanned else ""
        times = milliseconds(seconds["first"]), scan, milliseconds(narrow_time)
        report(label, name, *times, f"{narrow_time / sum(seconds.values()):.1f}")


def run(engine: Engine) -> None:
    heading(engine.name, "", "filtering first", "an aggregate scan", "gfc", "times their sum")
    schema = Workload(60, _MONTH).load(engine)
    _table(engine, "no index", schema, _MONTH, is_scanned=True)
    if engine.name not in ("postgres", "sqlite"):
        return
    for times in (1, 4):
        Workload(60, _MONTH * times).load(engine, BINS[engine.name] * times)
        engine.execute("CREATE INDEX by_device ON readings (device, ts)")
        engine.execute("ANALYZE readings")
        label = "an index" if times == 1 else f"an index, {times} months"
        _table(engine, label, engine.schema(), _MONTH * times, is_scanned=False)
