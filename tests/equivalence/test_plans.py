"""What the engines plan to do. Speed itself belongs to the benchmark."""

import re

import pytest

from .bench import on
from .table import Table

CLAUSE = "GAP FILL (PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL ({}))"
SORTS = {"postgres": r"Sort Key", "duckdb": r'"WINDOW"', "sqlite": r"FOR ORDER BY", "spark": r"\bSort \["}
SORTS |= {"clickhouse": r"Sorting \(", "trino": r"Window\["}
EXPLAIN = {"duckdb": "EXPLAIN (FORMAT json)", "sqlite": "EXPLAIN QUERY PLAN"}


def load(bench, devices=2):
    columns = {"k": "int", "ts": "timestamp"} | {f"v{at}": "double" for at in range(10)}
    rows = [[k, time, *range(10)] for k in range(devices) for time in ("10:00", "12:00")]
    bench.load(Table.of(columns, rows))


def plan(bench, sql, schema):
    explained = f"{EXPLAIN.get(bench.name, 'EXPLAIN')} {bench.compile(sql, schema)}"
    return "\n".join(str(row[-1]) for row in bench.engine.query(explained).rows())


def test_more_filled_columns_need_no_more_sorts(bench, schema):
    load(bench)

    def sorts(count):
        fills = ", ".join(f"v{at} {('LINEAR', 'FFILL', 'BFILL')[at % 3]}" for at in range(count))
        return len(
            re.findall(SORTS[bench.name], plan(bench, f"SELECT * FROM t {CLAUSE.format(fills)}", schema))
        )

    assert 0 < sorts(10) <= sorts(1)


@on("spark")
def test_spark_never_gathers_a_partitioned_input(bench, schema):
    load(bench)
    planned = plan(bench, f"SELECT * FROM t {CLAUSE.format('v0 LINEAR, v1 FFILL')}", schema)
    assert re.findall(r"Exchange (\w+)", planned) == ["hashpartitioning"]


@on("postgres")
@pytest.mark.parametrize("columns", ["*", "k, ts, v0"])
def test_postgres_can_explain_every_expression(bench, schema, columns):
    load(bench)
    sql = bench.compile(f"SELECT {columns} FROM t {CLAUSE.format('v0 LINEAR')} WHERE k > 0", schema)
    assert any("WindowAgg" in line for (line,) in bench.engine.query(f"EXPLAIN VERBOSE {sql}").rows())


def check_index_is_used(bench, sql, schema):
    planned = plan(bench, sql, schema)
    if bench.name == "postgres":
        assert "by_device" in planned
        assert "Seq Scan on t" not in planned
    else:
        # SQLite also lists scans that never run. Without a schema it reads the input once, and stores it.
        assert len(re.findall(r"SEARCH t USING.* by_device", planned)) >= (2 if schema else 1)


@on("postgres", "sqlite")
def test_an_outer_filter_reaches_the_index(bench, schema):
    load(bench, 2000)
    bench.engine.execute("CREATE INDEX by_device ON t (k, ts)")
    bench.engine.execute("ANALYZE t")
    filled = f"t {CLAUSE.format('v0 LINEAR')}"
    check_index_is_used(bench, f"SELECT * FROM {filled} WHERE k = 7", schema)
    check_index_is_used(bench, f"WITH f AS (SELECT * FROM {filled}) SELECT * FROM f WHERE k = 7", schema)
    if schema:
        check_index_is_used(bench, f"SELECT * FROM (SELECT * FROM {filled}) AS f WHERE k = 3 + 4", schema)


RANGE = "FROM '2025-01-06 10:30' TO '2025-01-06 11:30'"
FILLED = f"SELECT * FROM t {CLAUSE.format('v0 LINEAR, v1 FFILL')}"


@on("postgres", "sqlite")
@pytest.mark.parametrize("options", ["ONE ROW PER BIN", "AGGREGATE (avg(v0) AS v0, max(v1) AS v1)"])
def test_a_narrow_range_probes_only_an_index_that_the_schema_shows(bench, options):
    load(bench, 2000)
    sql = FILLED.replace("FILL (v0", f"{options} {RANGE} FILL (v0")
    assert "RECURSIVE" not in bench.compile(sql, bench.engine.schema())
    bench.engine.execute("CREATE INDEX by_device ON t (k, ts)")
    bench.engine.execute("ANALYZE t")
    planned = plan(bench, sql, bench.engine.schema())
    assert planned.count("by_device") >= 6
    assert not re.search("Seq Scan on t|SCAN gf_i", planned)


@on("duckdb", "spark")
@pytest.mark.parametrize("start", ["'2025-01-06 10:30'", "TIMESTAMP '2025-01-06 11:30' - INTERVAL 1 HOUR"])
def test_within_limits_the_scan_of_a_parquet_file(bench, schema, start, tmp_path):
    bench.load(Table.of({"ts": "timestamp", "v0": "double"}, [["01:00", 1], ["11:00", 2], ["23:00", 3]]))
    write, read = bench.pick(
        duckdb=("COPY t TO '{}' (FORMAT parquet)", "read_parquet('{}')"),
        spark=("INSERT OVERWRITE DIRECTORY '{}' USING parquet SELECT * FROM t", "parquet.`{}`"),
    )
    bench.engine.execute(write.format(tmp_path / "t"))
    time = f"CAST(ts AS {bench.type_of('timestamp')}) AS ts" if schema else "ts"
    sql = f"""SELECT * FROM (SELECT {time}, v0 FROM {read.format(tmp_path / "t")}) GAP FILL (
        ORDER BY ts BIN WIDTH INTERVAL 1 HOUR AGGREGATE (avg(v0) AS v0) FROM {start} TO '2025-01-06 11:30'
        FILL (v0 LINEAR WITHIN INTERVAL 1 HOUR))"""
    pushed = bench.pick(
        duckdb=r'"Filters": [^{}]*09:00:00[^{}]*13:00:00', spark=r"PushedFilters: \[GreaterThanOrEqual\(ts"
    )
    assert re.search(pushed, plan(bench, sql, False))


@on("spark")
def test_spark_shuffles_short_bins_once(bench):
    load(bench)
    sql = FILLED.replace("1 HOUR", "1 MINUTE AGGREGATE (avg(v0) AS v0, max(v1) AS v1)")
    assert re.findall(r"Exchange (\w+)", plan(bench, sql, True)) == ["hashpartitioning"]
