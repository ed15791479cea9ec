"""Trino's own types and limits, and the DDL that its users and Athena's have."""

import re
import time
from datetime import datetime

import pytest

import gfc
from gfc.engines.base import View

from .bench import on
from .case import Case
from .readings import CLAUSE, READINGS, filled
from .table import Table

HOURLY = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR {})"
TIMES = "2025-01-06 10:00:00", "2025-01-06 12:00:00"
on_trino = on("trino")


def load(bench, type_, first, last):
    bench.load_native({"ts": "timestamp(3)", "v": type_}, list(zip(TIMES, (first, last), strict=True)))


HIVE_DDL = """
CREATE EXTERNAL TABLE `events`(
  `ts` timestamp COMMENT 'when',
  `level` float,
  `tags` map<string,string>,
  `place` struct<string:string,Lat:double,path:array<binary>>,
  `code` char(2))
PARTITIONED BY (
  `site` string)
ROW FORMAT SERDE 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe'
STORED AS INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'
LOCATION 's3://bucket/events'
TBLPROPERTIES ('transient_lastDdlTime'='1700000000')"""
ICEBERG_DDL = """
CREATE TABLE lake.events (
  ts timestamp,
  level float,
  tags map<string, string>,
  place struct<string: string, Lat: double, path: array<binary>>,
  code char(2),
  site string)
PARTITIONED BY (day(`ts`), `code`)
LOCATION 's3://bucket/events'
TBLPROPERTIES ('table_type'='iceberg', 'write_compression'='zstd')"""


@on_trino
@pytest.mark.parametrize(
    ("ddl", "digits"), [(HIVE_DDL, 3), (ICEBERG_DDL, 6), (None, 1)], ids=["Hive", "Iceberg", "Trino"]
)
def test_the_output_of_show_create_table_is_a_schema(bench, ddl, digits):
    create = f"""CREATE TABLE events AS
        SELECT CAST(ts AS timestamp({digits})) AS ts, CAST(level AS real) AS level,
          MAP(ARRAY[VARCHAR 'a'], ARRAY[VARCHAR 'b']) AS tags,
          CAST(ROW('x', 1, ARRAY[X'00']) AS ROW(string varchar, lat double, path array(varbinary))) AS place,
          CAST('ab' AS char(2)) AS code, VARCHAR 'north' AS site
        FROM (VALUES ('{TIMES[0]}', 1), ('{TIMES[1]}', 2)) AS s (ts, level)"""
    sql = """SELECT * FROM events GAP FILL (PARTITION BY site ORDER BY ts BIN WIDTH INTERVAL 1 HOUR
        FILL (level LINEAR, tags FFILL, place BFILL, code CONSTANT 'z')) ORDER BY ts"""
    with bench.running(create, "DROP TABLE events"):
        ddl = ddl or bench.rows("SHOW CREATE TABLE events")[0][0]
        types = bench.engine.query("SELECT * FROM events").types
        result = bench.engine.query(bench.compile(sql, ddl))
        assert result.types == types
        added = datetime(2025, 1, 6, 11), 1.5, {"a": "b"}, ["x", 1, ["AA=="]], "z ", "north"
        assert result.rows()[1:-1] == [added]


@on_trino
def test_a_bare_timestamp_has_three_digits_and_the_query_checks_that(bench):
    bench.load_native({"ts": "timestamp(6)"}, [[f"{TIMES[0]}.000001"]])
    bench.expect_error(HOURLY.format(""), r"not of type TIMESTAMP\(3\)", "CREATE TABLE t (ts timestamp)")


@on_trino
def test_a_bare_varchar_stands_for_any_length_but_not_for_char(bench):
    sql = HOURLY.format("FILL (k CONSTANT 'longer')")
    schema = "CREATE TABLE t (k varchar, ts timestamp(6))"
    bench.load_native({"k": "varchar(4)", "ts": "timestamp(6)"}, [["a", time] for time in TIMES])
    assert sorted(row[0] for row in bench.rows(sql, schema)) == ["a", "a", "longer"]
    bench.load_native({"k": "char(4)", "ts": "timestamp(6)"}, [["a", time] for time in TIMES])
    bench.expect_error(sql, "k is not of type VARCHAR", schema)


@on_trino
@pytest.mark.parametrize("zoned", ["", " with time zone"])
@pytest.mark.parametrize(("digits", "nanos"), [(0, 2 * 10**9), (2, 250 * 10**6), (4, 300_000), (12, 7)])
def test_each_precision_before_1970(bench, digits, nanos, zoned):
    kind = "timestamp" + "tz" * bool(zoned) + "_ns" * (digits > 6)
    step = 10 ** (9 - min(digits, 9))
    table = Table(
        {"ts": kind, "v": "int"}, [{"ts": -3 * nanos + step, "v": 0}, {"ts": nanos + step, "v": 99}]
    )
    bench.load_native({"ts": f"timestamp({digits}){zoned}", "v": "int"}, table.texts())
    clause = f"ORDER BY ts BIN WIDTH INTERVAL {nanos} NANOSECONDS FILL (v LINEAR) BIN_START"
    bench.expect(
        f"SELECT * FROM t GAP FILL ({clause})", filled(table, clause), digits % 4 == 0, any_types=True
    )


@on_trino
def test_digits_past_the_nanosecond_are_refused(bench):
    bench.load_native({"ts": "timestamp(12)"}, [[f"{TIMES[0]}.000000000001"]])
    bench.expect_error(HOURLY.format(""), "past the nanosecond", True)


@on_trino
def test_each_value_keeps_its_own_zone_and_an_added_one_has_the_grids(bench, schema):
    rows = [["2025-01-06 09:00:00 Asia/Tokyo"], ["2025-01-06 18:00:00 -05:00"]]
    bench.load_native({"ts": "timestamp(3) with time zone"}, rows)
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Europe/Berlin'"
    assert bench.rows(f"SELECT CAST(ts AS varchar) FROM t GAP FILL ({clause}) ORDER BY ts", schema) == [
        ("2025-01-06 00:00:00.000 Europe/Berlin",),
        ("2025-01-06 09:00:00.000 Asia/Tokyo",),
        ("2025-01-06 18:00:00.000 -05:00",),
    ]


@on_trino
def test_text_is_never_cut_to_fit(bench):
    load(bench, "varchar(3)", "abc", "de")
    assert (datetime(2025, 1, 6, 11), "xyz") in bench.rows(HOURLY.format("FILL (v CONSTANT (SELECT 'xyz'))"))
    bench.expect_error(HOURLY.format("FILL (v CONSTANT 'abcd')"), "at most 3|does not fit")
    bench.expect_error(HOURLY.format("FILL (v CONSTANT (SELECT 'abcd'))"), "does not fit")
    listed = f"PARTITION BY v FOR EACH (SELECT 'abcd' AS v) FROM '{TIMES[0]}' TO '{TIMES[1]}'"
    sql = f"SELECT * FROM t GAP FILL ({listed.replace('FOR', 'ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FOR')})"
    bench.expect_error(sql, "cannot hold")


@on_trino
@pytest.mark.parametrize("order", ["x", "x DESC", "x NULLS LAST", "x DESC NULLS FIRST"])
def test_nan_is_the_largest_tie_break(bench, order):
    rows = [["10:00", "NaN", 1], ["10:00", 5, 2], ["12:00", "NaN", 3], ["12:00", 5, 4]]
    table = Table.of({"ts": "timestamp", "x": "double", "v": "int"}, rows)
    bench.check(Case(table, f"ORDER BY ts, {order} BIN WIDTH INTERVAL 1 HOUR FILL (v FFILL)"), "schema")


@on_trino
@pytest.mark.parametrize(("unit", "count"), [("DAY", 365_243), ("MONTH", 12_001)])
def test_a_calendar_gap_is_longer_than_a_sequence_may_be(bench, unit, count):
    bench.load(Table.of({"d": "date"}, [["2000-01-01"], ["3000-01-01"]]))
    sql = f"SELECT count(*), count(DISTINCT d) FROM t GAP FILL (ORDER BY d BIN WIDTH INTERVAL 1 {unit})"
    assert bench.rows(sql) == [(count + (unit == "DAY"),) * 2]


@on_trino
def test_a_long_run_of_nulls_takes_linear_time(bench):
    """With IGNORE NULLS, these 300,000 rows would take minutes."""
    create = """CREATE TABLE quiet AS
        SELECT 2 * (1000 * a + b) AS n, CASE a + b WHEN 0 THEN 0 WHEN 1298 THEN 599998 END AS v
        FROM UNNEST(sequence(0, 299)) AS x (a), UNNEST(sequence(0, 999)) AS y (b)"""
    sql = "SELECT count(*) FROM quiet GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) WHERE v = n"
    with bench.running(create, "DROP TABLE quiet"):
        began = time.monotonic()
        assert bench.rows(sql, bench.engine.schema(sql)) == [(299_999 + 2,)]
        assert time.monotonic() - began < 45


def distributed_plan(bench, clause: str, schema: bool) -> str:
    bench.load(READINGS)
    return bench.rows(f"EXPLAIN (TYPE DISTRIBUTED) SELECT * FROM t GAP FILL ({clause})", schema)[0][0]


@on_trino
@pytest.mark.parametrize("options", ["BIN_START", "FROM '2025-01-06' TO '2025-01-07' ONE ROW PER BIN"])
def test_a_view_is_scanned_once_and_shuffled_once(bench, options):
    plan = distributed_plan(bench, f"{CLAUSE} {options}", schema=False)
    assert (plan.count("table = "), len(re.findall(r"Fragment \d+ \[HASH", plan))) == (1, 1)


@on_trino
def test_subqueries_in_every_place_stay_under_the_limit_of_150_stages(bench):
    length, moment = "(SELECT max(n) FROM t) * INTERVAL 1 HOUR", "(SELECT {}(ts) FROM t)"
    clause = f"""PARTITION BY k ORDER BY ts BIN WIDTH {length} ALIGN TO {moment.format("min")}
        FROM {moment.format("min")} TO {moment.format("max")} AGGREGATE (max(v) AS v, min(n) AS n)
        FILL (v LINEAR WITHIN {length}, n CONSTANT (SELECT min(n) FROM t)) MAX GAP {length}"""
    assert distributed_plan(bench, clause, schema=True).count("Fragment ") < 150


@on_trino
@pytest.mark.parametrize(("method", "most"), [("LINEAR", 150), ("CONSTANT 7", 200)])
def test_the_widest_clause_that_gfc_allows_runs(bench, method, most):
    def clause(count):
        return f"ORDER BY n BIN WIDTH 1 FILL ({', '.join(f'v{at} {method}' for at in range(count))})"

    columns = {f"v{at}": "double" for at in range(most + 1)} | {"n": "int"}
    table = Table.of(columns, [[*range(most + 1), 0], [*range(2, most + 3), 2]])
    bench.check(Case(table, clause(most)), "no schema")
    bench.expect_error(f"SELECT * FROM t GAP FILL ({clause(most + 1)})", "at most 200 columns, or 150")


@on_trino
@pytest.mark.parametrize("key_type", ["timestamp(6) with time zone", None])
def test_an_outer_filter_does_not_split_a_series_whose_keys_differ_in_zone(bench, key_type):
    keys = ["2025-01-01 00:00:00 UTC", "2025-01-01 01:00:00 +01:00", "2025-01-01 00:00:00 UTC"]
    bench.load_native({"k": "timestamptz", "n": "int"}, [[key, n] for n, key in enumerate(keys)])
    sql = "SELECT n FROM t GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1) WHERE timezone_hour(k) = 0"
    assert sorted(bench.rows(sql, {"t": {"k": key_type, "n": "integer"}})) == [(0,), (2,)]


@on_trino
def test_an_outer_filter_reaches_the_scan_though_the_keys_type_is_unknown(bench):
    bench.load(READINGS)
    sql = f"EXPLAIN SELECT * FROM t GAP FILL ({CLAUSE}) WHERE abs(k) = 7"
    ((plan,),) = bench.rows(sql, {"t": View(bench.schema["t"] | {"k": None})})
    assert re.search(r"table = .*abs", plan)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("ALIGN TO from_unixtime(random(60))", "cannot use random here"),
        ("TO (SELECT max(ts) FROM t TABLESAMPLE BERNOULLI (1))", "cannot use TABLESAMPLE here"),
        ("TO now() + INTERVAL 1 MICROSECOND", "interval is finer"),
    ],
)
def test_a_value_that_trino_would_change_is_refused(option, message):
    with pytest.raises(gfc.CompileError, match=message):
        gfc.compile(HOURLY.format(option), "trino", "CREATE TABLE t (ts timestamp(6))")


def test_without_a_schema_the_error_names_what_is_needed():
    with pytest.raises(gfc.CompileError, match="types of ts, a and c, and the list of the input's columns"):
        gfc.compile(HOURLY.format("FILL (a LINEAR, b FFILL, c CONSTANT 0)"), "trino")
