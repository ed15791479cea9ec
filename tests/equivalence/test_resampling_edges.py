"""Lists, bounds and aggregates whose types or spellings differ from the input's."""

import pytest

import gfc

from .bench import not_on, on
from .readings import filled
from .table import Table

HOURS = "ORDER BY ts BIN WIDTH INTERVAL 1 HOUR"


def tens(options: str) -> str:
    return f"SELECT * FROM t GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 10 {options})"


def load_keys(bench, key_type: str, keys=("1", "1")) -> None:
    rows = [[key, 20 * at, 20 * at] for at, key in enumerate(keys)]
    bench.load_native({"k": key_type, "n": "int", "v": "int"}, rows)


@not_on("spark")
@pytest.mark.parametrize(("key_type", "listed", "key"), [("text", "1", "1"), ("int", "'1'", 1)])
def test_a_listed_key_takes_the_inputs_type(bench, key_type, listed, key, schema):
    load_keys(bench, key_type)
    sql = tens(f"FOR EACH (SELECT {listed} AS k) FROM 0 TO 30 AGGREGATE (count(*) AS c)")
    assert sorted(bench.rows(sql, schema)) == [(key, 0, 1), (key, 10, 0), (key, 20, 1)]


@on("postgres", "duckdb")
def test_a_listed_key_that_does_not_fit_is_an_error(bench, schema):
    load_keys(bench, "int")
    sql = tens("FOR EACH (SELECT 1.5 AS k) FROM 0 TO 30")
    bench.expect_error(sql, "cannot hold", schema, own_words="invalid input syntax")


@on("postgres", "duckdb")
def test_a_listed_key_may_be_of_an_enum(bench, schema):
    create = """CREATE TYPE mood AS ENUM ('a', 'b');
        CREATE TABLE moods (k mood, n int); INSERT INTO moods VALUES ('a', 10)"""
    with bench.running(create, "DROP TABLE moods; DROP TYPE mood"):
        sql = tens("FOR EACH (SELECT 'a' AS k) FROM 0 TO 20").replace("FROM t", "FROM moods")
        assert sorted(bench.rows(sql, schema and bench.engine.schema())) == [("a", 0), ("a", 10)]


@on("sqlite")
@pytest.mark.parametrize("shape", ["", "ONE ROW PER BIN"])
def test_a_listed_key_compares_as_the_inputs_does(bench, shape, schema):
    load_keys(bench, "int")
    sql = tens(f"FOR EACH (SELECT 1 AS k) FROM 0 TO 30 {shape}") + " WHERE k = '1'"
    assert sorted(row[1] for row in bench.rows(sql, schema)) == [0, 10, 20]


@on("postgres")
@pytest.mark.parametrize("series", ["PARTITION BY k FOR EACH (SELECT 1 AS k)", ""])
def test_a_domain_is_carried(bench, series, schema):
    partition, each, listed = series.partition("FOR EACH")
    create = """CREATE DOMAIN positive AS int CHECK (value > 0);
        CREATE TABLE kept (k int, n int, v positive); INSERT INTO kept VALUES (1, 0, 5)"""
    clause = f"{partition} ORDER BY n BIN WIDTH 10 {each}{listed} FROM 0 TO 20 ONE ROW PER BIN FILL (v FFILL)"
    with bench.running(create, "DROP TABLE kept; DROP DOMAIN positive"):
        rows = bench.rows(f"SELECT n, v FROM kept GAP FILL ({clause})", schema and bench.engine.schema())
        assert sorted(rows) == [(0, 5), (10, 5)]


@pytest.mark.unknown_types
@pytest.mark.parametrize(
    ("formula", "values"), [("100 * count(v) / count(*)", [100, 100, 100]), ("sum(v) * k", [0, 10, 20])]
)
def test_a_filled_formula_is_not_computed_over_no_rows(bench, formula, values, schema):
    bench.load(Table.of({"k": "int", "n": "int", "v": "int"}, [[1, 0, 0], [1, 20, 20]]))
    rows = bench.rows(tens(f"AGGREGATE ({bench.typed(formula, 'int')} AS r) FILL (r LINEAR)"), schema)
    assert [row[2] for row in sorted(rows)] == values


@not_on("spark", "clickhouse", "trino")  # They take no window in a correlated subquery.
def test_an_aggregate_may_read_an_outer_table_called_i(bench, schema):
    load_keys(bench, "int")
    inner = (
        "(SELECT * FROM t WHERE t.k = i.k) GAP FILL (ORDER BY n BIN WIDTH 10 AGGREGATE (sum(v + i.v) AS z))"
    )
    sql = f"SELECT (SELECT sum(z) FROM {inner}) FROM (SELECT 1 AS k, 1000 AS v) AS i"
    assert bench.rows(sql, schema) == [(2020,)]


def test_a_bound_cannot_be_an_aggregate_of_the_list():
    with pytest.raises(gfc.CompileError, match="cannot be an aggregate"):
        gfc.compile(tens("FOR EACH (SELECT k, a, b FROM s) FROM min(a) TO max(b)"), "sqlite")


@on("sqlite")
@pytest.mark.parametrize(
    "time", ["2024-01-01 00:00:00+00:00", "2024-01-01T00:00:00+00", "2024-01-01 00:00Z", 1704067200]
)
@pytest.mark.parametrize("later", ["3 HOURS", "10799500 MILLISECONDS"])
def test_a_shifted_bound_keeps_its_zone(bench, time, later):
    if time == "2024-01-01T00:00:00+00" and "MILLI" in later:
        time += ":00"  # SQLite's own functions, which a part of a second needs, do not read the short form
    bench.load_native({"ts": "blob"}, [[time]])
    for end in f"(SELECT max(ts) FROM t) + INTERVAL {later}", f"(SELECT max(ts) + INTERVAL {later} FROM t)":
        sql = f"SELECT count(*) FROM t GAP FILL ({HOURS} TIME ZONE 'Europe/Berlin' TO {end} ONE ROW PER BIN)"
        assert bench.rows(sql) == [(3,)]


@on("sqlite")
def test_a_shifted_bound_keeps_its_digits(bench):
    bench.load_native({"ts": "text"}, [["2024-01-01 00:00:00.000400"]])
    sql = f"SELECT count(*) FROM t GAP FILL ({HOURS} TO (SELECT max(ts) FROM t) + INTERVAL 1 HOUR)"
    assert bench.rows(sql) == [(3,)]


@on("sqlite")
@pytest.mark.parametrize("now", ["now()", "current_timestamp"])
def test_now_is_an_instant_in_any_zone(bench, now):
    bench.load_native({"ts": "text"}, [])
    clause = f"{HOURS} TIME ZONE 'Asia/Tokyo' FROM {now} - INTERVAL 2 HOURS TO {now} ONE ROW PER BIN"
    ((age,),) = bench.rows(f"SELECT unixepoch() - unixepoch(max(ts)) FROM t GAP FILL ({clause})")
    assert 0 <= age <= 3600


def test_a_row_without_a_time_has_no_bin_start(bench, schema):
    table = Table.of({"ts": "timestamp"}, [["10:00"], [None]])
    bench.load(table)
    bench.expect(f"SELECT * FROM t GAP FILL ({HOURS} BIN_START)", filled(table, f"{HOURS} BIN_START"), schema)


@on("duckdb")
def test_linear_ignores_integer_division(bench, schema):
    bench.load(Table.of({"k": "int", "n": "int", "v": "double"}, [[1, 0, 0], [1, 20, 20]]))
    with bench.running("SET integer_division = true", "RESET integer_division"):
        assert sorted(row[2] for row in bench.rows(tens("FILL (v LINEAR)"), schema)) == [0, 10, 20]


@on("duckdb")
@pytest.mark.parametrize("value", ["INTERVAL 1 SECOND", "[1]", "{'a': 1}"])
def test_a_type_with_int_in_its_name_is_no_integer(bench, value):
    rows = f"(SELECT {value} AS v, * FROM (FROM range(0, 21, 20) AS r (n)))"
    sql = f"SELECT count(v) FROM {rows} GAP FILL (ORDER BY n BIN WIDTH 10 FILL (v CONSTANT {value}))"
    assert bench.rows(sql) == [(3,)]


@on("sqlite")
def test_a_decimal_keeps_its_scale_through_coalesce(bench, schema):
    bench.load(Table.of({"k": "int", "n": "int", "v": "decimal(6,2)"}, [[1, 0, 20], [1, 20, 21]]))
    rows = bench.rows(tens("AGGREGATE (coalesce(sum(v), 0) AS v) FILL (v LINEAR)"), schema)
    assert sorted(row[2] for row in rows) == [20, 20.5, 21]


def test_a_bin_start_may_lie_a_century_back(bench, schema):
    table = Table.of({"ts": "timestamp"}, [["2069-12-31 23:59:59.999999"]])
    clause = "ORDER BY ts BIN WIDTH INTERVAL 100 YEARS BIN_START"
    bench.load(table)
    bench.expect(f"SELECT * FROM t GAP FILL ({clause})", filled(table, clause), schema)


@pytest.mark.parametrize("sign", [1, -1])
def test_linear_is_exact_just_short_of_the_largest_bigint(bench, sign, schema):
    rows = [["10:00", sign * 3804257129696160400], ["11:40:00.000001", sign * (2**63 - 1)]]
    table = Table.of({"ts": "timestamp", "v": "bigint"}, rows)
    clause = "ORDER BY ts BIN WIDTH INTERVAL 50 MINUTES ALIGN TO '2025-01-06 10:00:00' FILL (v LINEAR)"
    bench.load(table)
    bench.expect(f"SELECT * FROM t GAP FILL ({clause})", filled(table, clause), schema)
