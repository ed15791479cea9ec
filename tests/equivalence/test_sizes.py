"""Inputs and gaps that are larger than an engine's batches."""

from random import Random

import pytest

from .bench import not_on, on
from .case import Case
from .readings import filled
from .table import Table


def test_one_long_gap_has_each_bin_once(bench, schema):
    last = 250_003
    bench.load(Table.of({"n": "bigint", "v": "bigint"}, [[-7, -21], [last, 3 * last]]))
    sql = """SELECT count(*), count(DISTINCT n), min(n), max(n) FROM t
        GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) WHERE v = 3 * n"""
    assert bench.rows(sql, schema) == [(last + 8, last + 8, -7, last)]


def test_values_cross_thousands_of_nulls(bench, schema):
    rows = [[n, *[n if n in (0, 6000) else None] * 3] for n in range(6001) if n % 1500 != 700]
    table = Table.of({"n": "int", "l": "int", "f": "int", "b": "int"}, rows)
    case = Case(table, "ORDER BY n BIN WIDTH 1 FILL (l LINEAR, f FFILL, b BFILL)")
    bench.check(case, "schema" if schema else "no schema")


@on("duckdb")
@pytest.mark.parametrize("last", [30_000, 100_000])
def test_values_cross_a_run_of_nulls_of_any_length(bench, schema, last):
    types = dict.fromkeys(("k", "n", "l", "f", "b"), "bigint")
    ends = f"if(n IN (0, {last}), n + k, NULL)"
    rows = f"""SELECT k, n, {ends} AS l, {ends} AS f, {ends} AS b
        FROM range(2) a (k), range({last + 1}) b (n) WHERE n % 10 <> 5"""
    bench.engine.load_from("t", rows, types)
    bench.schema["t"] = types
    sql = f"""SELECT k, count(*) FROM t
        GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (l LINEAR, f FFILL, b BFILL))
        WHERE l = n + k AND f = k AND b = {last} + k GROUP BY k ORDER BY k"""
    assert bench.rows(sql, schema) == [(0, last // 10), (1, last // 10)]


@on("spark")
def test_partitions_spread_over_many_tasks(bench, schema):
    rows = [[k, n, k * n * n] for k in range(8) for n in range(-100, 100) if (n + k) % 90 > 1]
    table = Table.of({"k": "int", "n": "int", "v": "int"}, rows)
    clause = "PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (v LINEAR)"
    bench.load(table)
    sql = f"SELECT * FROM (SELECT /*+ REPARTITION(7) */ * FROM t) GAP FILL ({clause})"
    bench.expect(sql, filled(table, clause), schema)


_LITTLE_MEMORY = {
    "clickhouse": (
        "SET max_bytes_before_external_sort = 1, max_bytes_ratio_before_external_sort = 0",
        "SET max_bytes_before_external_sort = DEFAULT, max_bytes_ratio_before_external_sort = DEFAULT",
    ),
    "duckdb": ("SET debug_force_external = true", "RESET debug_force_external"),
    "postgres": ("SET work_mem = '64kB'", "RESET work_mem"),
    "spark": (
        "SET spark.sql.windowExec.buffer.spill.threshold = 10000",
        "RESET spark.sql.windowExec.buffer.spill.threshold",
    ),
    "sqlite": ("PRAGMA cache_size = 10", "PRAGMA cache_size = -2000"),
}


@not_on("trino")  # which spills only where the server is set up to
def test_shuffled_rows_that_spill_to_disk(bench, schema, tmp_path):
    bins, types = 60_001, {name: bench.type_of("bigint") for name in ("k", "n", "v")}
    types["v"] = bench.pick(types["v"], clickhouse="Nullable(Int64)")
    rows = f"""SELECT k, n, if(n % 7 = 1, NULL, 3 * n + k) AS v FROM range(3) a (k), range({bins}) b (n)
        WHERE n % 5 <> 2 ORDER BY hash(k, n)"""
    bench.engine.load_from("t", rows, types)
    bench.schema["t"] = types
    if bench.name == "spark":
        files = "SELECT /*+ REPARTITION(16) */ * FROM t"
        bench.engine.execute(f"INSERT OVERWRITE DIRECTORY '{tmp_path}' USING parquet {files}")
        bench.engine.execute(f"CREATE OR REPLACE TEMP VIEW t AS SELECT * FROM parquet.`{tmp_path}`")
    sql = """SELECT k, count(*), count(DISTINCT n), count(CASE WHEN v = 3 * n + k THEN 1 END) FROM t
        GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) GROUP BY k ORDER BY k"""
    known = sum(n % 7 != 1 or n % 5 == 2 for n in range(bins))
    limit, reset = _LITTLE_MEMORY[bench.name]
    bench.engine.execute(limit)
    try:
        assert bench.rows(sql, schema) == [(k, bins, bins, known) for k in range(3)]
    finally:
        bench.engine.execute(reset)


@pytest.mark.parametrize("method", ["LINEAR", "FFILL", "BFILL", "NEAREST", "CONSTANT 7"])
@not_on("spark", "trino")
def test_many_rows_in_each_bin(bench, schema, method):
    """Many rows lack a value, lie on a bin's start or share a time."""
    random = Random(method)
    rows = [
        [
            k,
            20 * number + random.randrange(20),
            random.choice([None, *range(4)]),
            random.choice([None, *"abc"]),
        ]
        for k in (1, None)
        for number in random.sample(range(-20, 20), 28)
        for _ in range(12)
    ]
    table = Table.of({"k": "int", "n": "int", "v": "int", "s": "text"}, rows)
    clause = f"PARTITION BY k ORDER BY n BIN WIDTH 20 ONE ROW PER BIN FILL (v {method}, s FFILL)"
    for more in ("", " MAX GAP 30 TO 500"):
        bench.check(Case(table, clause + more), "schema" if schema else "no schema")
