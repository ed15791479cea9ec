"""SQLite has no time types, and a column's declared type is only a wish."""

import re

import pytest

from . import clock
from .bench import on
from .case import Case
from .table import Table

pytestmark = on("sqlite")


def added(bench, values: list, clause: str, schema, columns: str = "ts") -> list:
    """Each value is a time, or a time and a number. A column without a type keeps them as given."""
    bench.load_native(
        {"ts": "", "v": "INTEGER"}, [row if isinstance(row, list) else [row, 0] for row in values]
    )
    sql = f"SELECT {columns} FROM t GAP FILL (ORDER BY ts BIN WIDTH {clause} IS_GENERATED) WHERE is_generated"
    return sorted(row if "," in columns else row[0] for row in bench.rows(sql, schema))


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-01-0{} 00:00",
        "2025-01-0{}T00:00",
        "2025-01-0{} 00:00:00",
        "2025-01-0{}T00:00:00Z",
        "2025-01-0{}T00:00Z",
        "2025-01-0{} 00:00:00.0",
        "2025-01-0{}T00:00:00.000Z",
        "2025-01-0{} 00:00:00.000000+00:00",
        "2025-01-0{} 00:00:00.000000000",
        "2025-01-0{}T05:45:00+05:45",
        "2025-01-0{} 20:30-03:30",
        "2025-01-0{} 20:30:00.00-03:30",
        "2025-01-0{}T02:00:00+0200",
        "2025-01-0{} 02:00:00 +02:00",
        "2025-01-0{}",
    ],
)
def test_an_added_time_is_spelled_like_its_neighbour(bench, spelling, schema):
    first, middle, last = (spelling.format(day) for day in (5, 6, 7))
    assert added(bench, [first, last], "INTERVAL 1 DAY BIN_START", schema, "ts, bin_start") == [
        (middle, middle)
    ]


def test_each_partition_and_each_bin_start_keeps_its_own_spelling(bench, schema):
    rows = [[1, "2025-01-06T10:07:00Z"], [2, "2025-01-06 10:07"], [3, 1736158020]]
    bench.load_native({"k": "INTEGER", "ts": ""}, rows)
    clause = "PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR BIN_START"
    sql = f"SELECT * FROM t GAP FILL ({clause}) ORDER BY k, ts"
    starts = ["2025-01-06T10:00:00Z", "2025-01-06 10:00", 1736157600]
    expected = [(k, time, start) for (k, ts), start in zip(rows, starts, strict=True) for time in (start, ts)]
    assert bench.rows(sql, schema) == expected


@pytest.mark.parametrize(
    ("times", "width", "pattern"),
    [
        (["2025-01-06", "2025-01-07"], "12 HOURS", r"2025-01-06 12:00(:00)?"),
        (["2025-01-06T10:00Z", "2025-01-06T10:01Z"], "30 SECONDS", r"2025-01-06T10:00:30Z"),
        (["2025-01-06 10:00:00", "2025-01-06 10:00:01"], "500 MILLISECONDS", r"2025-01-06 10:00:00\.50*"),
        (["2025-01-06 10:00:00.000", "2025-01-06 10:00:00.001"], "500 MICROSECONDS", r".* 10:00:00\.00050*"),
    ],
)
def test_an_added_time_gains_the_digits_that_it_needs(bench, times, width, pattern, schema):
    (time,) = added(bench, times, f"INTERVAL {width}", schema)
    assert re.fullmatch(pattern, time)


def test_unix_seconds(bench, schema):
    assert added(bench, [-7199, 3600], "INTERVAL 1 HOUR", schema) == [-7200, -3600, 0]
    berlin = "INTERVAL 1 MONTH TIME ZONE 'Europe/Berlin' FROM '2025-03-01' TO '2025-05-01'"
    assert added(bench, [1736157600], berlin, schema) == [1740783600, 1743458400]


def test_mixed_spellings_sort_and_tie_by_their_instants(bench, schema):
    rows = [
        ["2025-01-06T15:00+05:00", 4],
        ["2025-01-06 10:00:00.000", 8],
        [1736157600, 6],
        ["2025-01-06 04:00-08:00", 20],
        ["2025-01-06T12:00:00Z", 10],
    ]
    ((time, value),) = added(bench, rows, "INTERVAL 1 HOUR FILL (v LINEAR)", schema, "ts, v")
    assert (clock.read(time), value) == (clock.read("2025-01-06 11:00"), 9)


def test_a_fraction_is_never_rounded_up(bench, schema):
    times = ["2025-01-06 23:59:59.9996", "2025-01-07 00:00:01.0000"]
    assert added(bench, times, "INTERVAL 1 SECOND", schema) == [
        "2025-01-06 23:59:59.0000",
        "2025-01-07 00:00:00.0000",
    ]


@pytest.mark.parametrize(
    "value",
    [
        "yesterday",
        "now",
        "",
        "10:00",
        "06/01/2025",
        "2025-1-6",
        "2025-02-30",
        "2025-13-01 10:00",
        "2025-01-06 25:00",
        "2025-01-06 10:00:00 PM",
        "2025-01-06 10:00:00.1x",
        "2460682.5",
        2460682.5,
        1736157600000,
        -1736157600000,
    ],
)
@pytest.mark.parametrize("company", [0, 300], ids=["alone", "in a dense series"])
def test_anything_else_is_an_error_that_shows_the_value(bench, value, company):
    start = clock.read("2025-01-01")
    times = [clock.write(start + hour * clock.HOUR) for hour in range(company)]
    bench.load_native({"ts": ""}, [[time] for time in [*times[:100], value, *times[100:]]])
    sql = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR MAX GAP INTERVAL 1 DAY)"
    bench.expect_error(sql, re.escape(str(value)))


def test_a_zone_covers_every_year_before_2100(bench):
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Europe/Berlin' MAX GAP INTERVAL 2 DAYS"
    rows = [["0500-07-01 12:00Z"], ["1916-04-30 12:00Z"], ["1916-05-02 11:00Z"], ["2099-07-01 12:00Z"]]
    rows += [["2099-07-02 12:00Z"]]
    bench.check(Case(Table.of({"ts": "timestamptz"}, rows), clause), "no schema")
    bench.load_native({"ts": "TEXT"}, [["2101-07-01 12:00:00Z"]])
    bench.expect_error(f"SELECT * FROM t GAP FILL ({clause})", "2100|2099")


LINEAR = "GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) WHERE n = 1"


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("INTEGER", 20),
        ("unsigned big int", 20),
        ("DECIMAL(5,0)", 20),
        ("DECIMAL(5)", 20),
        ("DECIMAL(5,2)", 20.33),
        ("numeric (6, 1)", 20.3),
        ("NUMERIC", 20 + 1 / 3),
        ("REAL", 20 + 1 / 3),
        ("DOUBLE PRECISION", 20 + 1 / 3),
    ],
)
@pytest.mark.parametrize(
    "query",
    [
        "SELECT v FROM (SELECT n, w AS v FROM t)",
        "WITH c(n, v) AS (SELECT x.n, x.w FROM t AS x WHERE n >= 0) SELECT v FROM c",
        "SELECT v FROM (SELECT a.n, b.w AS v FROM t a JOIN t b USING (n))",
        "SELECT v FROM renamed",
    ],
    ids=["subquery", "CTE", "join", "view"],
)
def test_linear_follows_the_declared_type(bench, declared, expected, query, schema):
    bench.load_native({"n": "INTEGER", "w": declared}, [[0, 20], [3, 21]])
    bench.engine.execute("CREATE TEMP VIEW renamed AS SELECT n, w AS v FROM t")
    try:
        assert bench.rows(f"{query} {LINEAR}", schema) == [(pytest.approx(expected, rel=1e-15),)]
    finally:
        bench.engine.execute("DROP VIEW renamed")


@pytest.mark.parametrize(
    ("computed", "expected"), [("w + 0", 21), ("w * 1.0", 20.5), ("w + n / 2 * 0.5", 20.75)]
)
def test_the_stored_class_decides_for_a_computed_column(bench, computed, expected, schema):
    bench.load_native({"n": "INTEGER", "w": "DECIMAL(5,2)"}, [[0, 20], [2, 21]])
    assert bench.rows(f"SELECT v FROM (SELECT n, {computed} AS v FROM t) {LINEAR}", schema) == [(expected,)]


def test_keys_are_equal_by_their_collation(bench):
    bench.load_native({"k": "TEXT COLLATE NOCASE", "n": "INTEGER"}, [["a", 1], ["A", 3]])
    sql = "SELECT lower(k), n FROM t GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1) ORDER BY n"
    assert bench.rows(sql) == [("a", 1), ("a", 2), ("a", 3)]
