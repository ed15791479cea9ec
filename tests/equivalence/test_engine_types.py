"""Types, and rules of comparing, that only one engine has."""

from datetime import datetime
from decimal import Decimal

import pytest

from .bench import needs_zoned_nanoseconds, not_on, on

HOURLY = "t GAP FILL (PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR {})"


def load(bench, type_, first, last, name="v"):
    rows = [[1, "2025-01-01 00:00:00", first], [1, "2025-01-01 02:00:00", last]]
    bench.load_native({"k": "integer", "ts": "timestamp", name: type_}, rows)


@on("sqlite")
@pytest.mark.parametrize(
    ("type_", "fill", "condition"),
    [("REAL", "LINEAR", "v > '0'"), ("TEXT", "FFILL", "v = 5"), ("INTEGER", "CONSTANT 5", "v IN ('5')")],
)
def test_added_rows_compare_with_their_columns_affinity(bench, schema, type_, fill, condition):
    load(bench, type_, 5, 5)
    filled = HOURLY.format(f"FILL (v {fill})")
    assert bench.rows(f"SELECT count(*) FROM {filled} WHERE {condition}", schema) == [(3,)]
    assert bench.rows(f"SELECT sum({condition}) FROM {filled}", schema) == [(3,)]


@on("sqlite")
def test_time_bucket_of_an_aggregate(bench, schema):
    load(bench, "REAL", 1, 3)
    sql = f"SELECT time_bucket(INTERVAL 1 MONTH, max(ts)) FROM {HOURLY.format('')}"
    assert bench.rows(sql, schema) == [("2025-01-01 00:00:00",)]


@pytest.fixture
def own_types(bench):
    bench.engine.execute("CREATE TYPE pair AS (x int, y text)")
    bench.engine.execute("CREATE DOMAIN positive AS numeric(5,2) CHECK (VALUE > 1)")
    yield
    bench.engine.execute("DROP TYPE pair, positive CASCADE")


@on("postgres")
@pytest.mark.usefixtures("own_types")
@pytest.mark.parametrize("columns", ["*", "k, ts, v"])
@pytest.mark.parametrize(
    ("type_", "fill", "ends", "expected"),
    [("pair", "FFILL", ("(1,)", None), "(1,)"), ("positive", "LINEAR", ("2", "2.05"), Decimal("2.03"))],
)
def test_composites_and_domains(bench, schema, columns, type_, fill, ends, expected):
    load(bench, type_, *ends)
    rows = bench.rows(f"SELECT {columns} FROM {HOURLY.format(f'FILL (v {fill})')} ORDER BY ts", schema)
    assert rows[1] == (1, datetime(2025, 1, 1, 1), expected)


@on("postgres")
@pytest.mark.parametrize("name", ["s", "cpu%"])
def test_a_column_that_the_query_does_not_name(bench, schema, name):
    load(bench, "integer", 1, 3, name)
    sql = f"SELECT * FROM {HOURLY.format('BIN_START')} WHERE ts = %s"
    hour = datetime(2025, 1, 1, 1)
    assert bench.rows(sql, schema, [hour]) == [(1, hour, None, hour)]


@needs_zoned_nanoseconds
@on("duckdb")
def test_zoned_nanoseconds_need_a_schema(bench):
    times = [["2025-01-01 00:00:00.000000001+00"], ["2025-01-01 01:00:00.000000001+00"]]
    bench.load_native({"ts": "TIMESTAMPTZ_NS"}, times)
    sql = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR) ORDER BY ts"
    with bench.zone("Asia/Tokyo"):
        assert [ts[11:] for (ts,) in bench.rows(sql, True)] == [
            f"0{hour}:00:00.00000000{nanos}+00:00" for hour in (0, 1) for nanos in (0, 1)
        ]
    bench.expect_error(sql, "give a schema")


@on("sqlite")
def test_a_number_added_to_a_text_time_is_refused(bench, schema):
    load(bench, "REAL", 1, 3)
    sql = f"SELECT * FROM {HOURLY.format('ALIGN TO (SELECT max(ts) FROM t) + 1')}"
    bench.expect_error(sql, "looks like a year", schema)


@on("duckdb")
@pytest.mark.parametrize(
    ("type_", "low", "high"),
    [
        ("VARCHAR COLLATE NOCASE", "a", "B"),
        ("ENUM ('z', 'a')", "z", "a"),
        ("INTEGER[]", [2], [10]),
        ("STRUCT(x INTEGER)", {"x": 2}, {"x": 10}),
    ],
)
@pytest.mark.parametrize("fill", ["FFILL", "BFILL"])
def test_ties_follow_the_order_of_their_columns_type(bench, schema, type_, low, high, fill):
    load(bench, type_, None, None)
    for hour, values in enumerate([(low, high), (), (high, low), (), (low, high)]):
        for value in values:
            bench.engine.execute("INSERT INTO t VALUES (1, ?, ?)", [datetime(2025, 1, 1, hour), value])
    sql = f"SELECT v FROM {HOURLY.format(f'FILL (v {fill}) IS_GENERATED')} WHERE is_generated"
    assert bench.rows(sql, schema) == [(high if fill == "FFILL" else low,)] * 2


@on("postgres")
def test_named_columns_of_one_clause_over_another(bench):
    load(bench, "integer", 0, 4)
    halves = HOURLY.format("FILL (v LINEAR)").replace("1 HOUR", "30 MINUTES")
    sql = f"WITH t AS (SELECT * FROM {HOURLY.format('FILL (v LINEAR)')}) SELECT v FROM {halves} ORDER BY ts"
    assert bench.rows(sql) == [(0,), (1,), (2,), (3,), (4,)]


@on("duckdb")
def test_a_bin_of_thousands_of_years(bench):
    sql = """SELECT CAST(ts AS TEXT) FROM (SELECT TIMESTAMP '1960-01-01' AS ts)
        GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 3400000 DAYS) WHERE ts <> '1960-01-01'"""
    assert bench.rows(sql) == bench.engine.query("SELECT (DATE 'epoch' - INTERVAL 3400000 DAYS)::TEXT").rows()


@not_on("trino")  # which has no NATURAL JOIN
def test_a_filled_cte_joins_itself_naturally(bench, schema):
    load(bench, "integer", 0, 4)
    sql = f"WITH c AS (SELECT * FROM {HOURLY.format('FILL (v LINEAR)')}) SELECT v FROM c NATURAL JOIN c AS d"
    assert sorted(bench.rows(sql, schema)) == [(0,), (2,), (4,)]


@on("duckdb")
def test_a_filter_leaves_alone_a_cte_that_a_string_reads(bench, schema):
    load(bench, "integer", 0, 4)
    sql = f"""WITH c AS (SELECT * FROM {HOURLY.format("")})
        SELECT ts FROM c WHERE k = 2 UNION ALL SELECT ts FROM query('FROM c')"""
    assert len(bench.rows(sql, schema)) == 3


@on("duckdb")
def test_the_sessions_default_order_changes_nothing(bench, schema):
    load(bench, "integer", 0, None)
    bench.engine.execute("INSERT INTO t VALUES (1, '2025-01-01 00:00:00', 2), (1, '2025-01-01 04:00:00', 6)")
    bench.engine.execute("SET default_order = 'desc'")
    try:
        rows = bench.rows(f"SELECT v FROM {HOURLY.format('FILL (v LINEAR)')} WHERE hour(ts) % 2 = 1", schema)
    finally:
        bench.engine.execute("RESET default_order")
    assert sorted(rows) == [(3,), (5,)]


@on("duckdb")
def test_times_ten_thousand_years_ago(bench, schema):
    load(bench, "integer", 0, 4)
    bench.engine.execute("UPDATE t SET ts = ts - INTERVAL 10000 YEARS")
    sql = f"SELECT hour(ts), v FROM {HOURLY.format('FILL (v LINEAR)')} ORDER BY ts"
    assert bench.rows(sql, schema) == [(0, 0), (1, 2), (2, 4)]
