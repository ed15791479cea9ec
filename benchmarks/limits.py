"""How time and memory grow: long gaps, long runs of NULL, more rows, little memory, an outer filter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import gfc
from benchmarks.timing import check_same, consumed, first_row, heading, race, race_sql, report_ratio
from benchmarks.workloads import BINS, FILL, Workload, clause
from gfc.engines import Engine

# Spark's heap is fixed when it starts: see __main__.
_MEMORY = {
    "duckdb": ("SET memory_limit = '{}MB'", "RESET memory_limit"),
    "postgres": ("SET work_mem = '{}MB'", "SET work_mem = '256MB'"),
    "sqlite": ("PRAGMA soft_heap_limit = {}000000", "PRAGMA soft_heap_limit = 0"),
}
_LITTLE_MEMORY = {"duckdb": 200, "postgres": 4, "sqlite": 4}


@contextmanager
def _memory(engine: Engine, megabytes: int) -> Iterator[None]:
    if engine.name not in _MEMORY:
        yield
        return
    limit, reset = _MEMORY[engine.name]
    engine.execute(limit.format(megabytes))
    yield
    engine.execute(reset)


def _filled(engine: Engine, table: str, options: str = FILL) -> str:
    return gfc.compile(consumed(f"{table} {clause(options)}"), engine.name)


def _compare(
    engine: Engine, label: str, reference: str, sql: str, *, is_same: bool = False, repeats: int = 1
) -> None:
    seconds, rows = race_sql(engine, {"reference": reference, "case": sql}, repeats)
    if is_same:
        check_same(label, rows["reference"], rows["case"])
    report_ratio(label, *seconds.values())


def _two_rows(engine: Engine, table: str, minutes: int) -> None:
    Workload(100, 2, f"TIMESTAMP '2025-01-01' + to_minutes(bin * {minutes})").load(engine, 2, table)


def run(engine: Engine) -> None:
    heading(engine.name, "reference", "this case", "ratio")
    _two_rows(engine, "near", 100)
    _two_rows(engine, "far", 10**9)
    skipping = (_filled(engine, table, f"{FILL} MAX GAP INTERVAL 1 HOUR") for table in ("near", "far"))
    _compare(engine, "a billion skipped bins, against 100", *skipping, repeats=5)

    bins = BINS[engine.name]
    Workload(60).load(engine, bins // 5, "fewer")
    Workload(60).load(engine, bins * 2, "more")
    _compare(engine, "ten times the rows", _filled(engine, "fewer"), _filled(engine, "more"), repeats=2)

    _spill(engine)

    for table, length in (("short_run", 200_000), ("long_run", 2_000_000)):
        only_ends = {"temperature": ("DOUBLE PRECISION", f"if(bin < 9 OR bin > {length - 9}, bin, NULL)")}
        Workload(50, length, columns=only_ends).load(engine, length, table)
    _compare(
        engine,
        "a million NULLs in a row, against 100,000",
        _filled(engine, "short_run"),
        _filled(engine, "long_run"),
        repeats=2,
    )

    _two_rows(engine, "near", 2_000_000)
    _two_rows(engine, "far", 20_000_000)
    with _memory(engine, 1000):
        _compare(
            engine, "one gap of 20M bins in 1 GB, against 2M", _filled(engine, "near"), _filled(engine, "far")
        )

    if engine.name in ("postgres", "sqlite"):
        _outer_filter(engine)


def _outer_filter(engine: Engine) -> None:
    schema = Workload(60, 1000).load(engine, 1_000_000)
    engine.execute("CREATE INDEX by_device ON readings (device, ts)")
    engine.execute("ANALYZE readings")
    first = f"SELECT * FROM (SELECT * FROM readings WHERE device = 7) {clause()}"
    filled = f"SELECT * FROM readings {clause()}"
    cases = {
        "an outer filter": f"{filled} WHERE device = 7",
        "a filter on a CTE": f"WITH c AS ({filled}) SELECT * FROM c WHERE device = 7",
        "a filter on a view": "SELECT * FROM filled WHERE device = 7",
    }
    for form, known in (("schema", schema), ("no schema", None)):
        engine.execute("DROP VIEW IF EXISTS filled")
        engine.execute(gfc.compile(f"CREATE VIEW filled AS {filled}", engine.name, known))
        for label, sql in cases.items():
            queries = (consumed(f"({gfc.compile(each, engine.name, known)}) AS f") for each in (first, sql))
            _compare(engine, f"{label}, against filtering first ({form})", *queries, is_same=True, repeats=5)


def _spill(engine: Engine) -> None:
    sql = _filled(engine, "more")
    if engine.name == "spark":
        # A task in its fixed heap can hold a 50th of these rows, but not a half.
        Workload(60).load(engine, 30_000_000, "more")
        roomy, tight = _spark_tasks(engine, 50, spills=False), _spark_tasks(engine, 2, spills=True)
    else:
        roomy, tight = _memory(engine, 1000), _memory(engine, _LITTLE_MEMORY[engine.name])

    def within(limit: AbstractContextManager[None]) -> tuple[Any, ...]:
        with limit:
            return first_row(engine, sql)

    seconds, rows = race({"roomy": partial(within, roomy), "tight": partial(within, tight)}, 1)
    check_same("spilling", *rows.values())
    report_ratio("spilling to disk, against not", *seconds.values())


@contextmanager
def _spark_tasks(engine: Engine, count: int, *, spills: bool) -> Iterator[None]:
    from gfc.engines.spark import Spark

    assert isinstance(engine, Spark)
    context, setting = engine.session.sparkContext, "spark.sql.shuffle.partitions"
    tracker, usual = context.statusTracker(), engine.session.conf.get(setting)
    context.setJobGroup(f"{count} tasks", "")
    engine.execute(f"SET {setting} = {count}")
    engine.execute("SET spark.sql.adaptive.coalescePartitions.enabled = false")
    yield
    engine.execute("RESET spark.sql.adaptive.coalescePartitions.enabled")
    engine.execute(f"SET {setting} = {usual}")
    jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(f"{count} tasks")))
    stages = (context._jsc.sc().statusStore().lastStageAttempt(each) for job in jobs for each in job.stageIds)
    check_same("whether Spark spilled", [spills], [any(stage.diskBytesSpilled() for stage in stages)])
