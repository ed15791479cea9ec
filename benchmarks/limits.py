"""How time and memory grow: long gaps, long runs of NULL, more rows, little memory, an outer filter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import gfc
from benchmarks.timing import check_same, consumed, heading, milliseconds, race_sql, report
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
    report(label, *map(milliseconds, seconds.values()), f"{seconds['case'] / seconds['reference']:.2f}")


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
    _compare(engine, "ten times the rows", _filled(engine, "fewer"), _filled(engine, "more"))

    if engine.name in _LITTLE_MEMORY:
        _spill(engine)

    for table, length in (("short_run", 200_000), ("long_run", 2_000_000)):
        only_ends = {"temperature": ("DOUBLE PRECISION", f"if(bin < 9 OR bin > {length - 9}, bin, NULL)")}
        Workload(50, length, columns=only_ends).load(engine, length, table)
    _compare(
        engine,
        "a million NULLs in a row, against 100,000",
        _filled(engine, "short_run"),
        _filled(engine, "long_run"),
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
    for form, known in (("schema", schema), ("no schema", None)):
        reference, outer = (
            gfc.compile(sql, engine.name, known) for sql in (first, f"{filled} WHERE device = 7")
        )
        engine.execute("DROP VIEW IF EXISTS filled")
        engine.execute(gfc.compile(f"CREATE VIEW filled AS {filled}", engine.name, known))
        through_view = "SELECT * FROM filled WHERE device = 7"
        for label, sql in (("an outer filter", outer), ("a filter on a view", through_view)):
            queries = (consumed(f"({each}) AS filled") for each in (reference, sql))
            _compare(engine, f"{label}, against filtering first ({form})", *queries, is_same=True, repeats=3)


def _spill(engine: Engine) -> None:
    roomy, expected = race_sql(engine, {"": _filled(engine, "more")}, 1)
    with _memory(engine, _LITTLE_MEMORY[engine.name]):
        tight, got = race_sql(engine, {"": _filled(engine, "more")}, 1)
    check_same("spilling", expected[""], got[""])
    report(
        "spilling to disk, against not",
        milliseconds(roomy[""]),
        milliseconds(tight[""]),
        f"{tight[''] / roomy['']:.2f}",
    )
