"""Parameters, expressions in the clause, and inputs that differ each time they are read."""

from collections import Counter
from dataclasses import replace

import pytest

from . import clock
from .bench import each, needs_schema, not_on, on
from .case import Case
from .readings import CLAUSE, GAP_FILL, READINGS, filled
from .table import Table, difference
from .versions import lacking


def test_positional_parameters_keep_their_count_and_order(bench, schema):
    bench.load(READINGS)
    sql = f"""SELECT nullif(note, ?) AS note, ts, v
        FROM (SELECT * FROM t WHERE note <> ?) s {GAP_FILL} WHERE k = ?"""
    rows = filled(READINGS.where(lambda row: row["note"] != "b")).where(lambda row: row["k"] == 1)
    rows = Table(rows.columns, [row | {"note": None} if row["note"] == "a" else row for row in rows.rows])
    sql = sql.replace("?", bench.pick("?", postgres="%s", clickhouse="%s"))
    bench.expect(sql, rows.select("note", "ts", "v"), schema, ["a", "b", 1])


@pytest.mark.parametrize(
    ("engine", "style"),
    [
        ("postgres", "${number}"),
        ("postgres", "%({name})s"),
        ("duckdb", "${number}"),
        ("duckdb", "${name}"),
        ("sqlite", "?{number}"),
        ("sqlite", ":{name}"),
        ("spark", ":{name}"),
        ("trino", ":{name}"),
        ("clickhouse", "%({name})s"),
        ("clickhouse", "{{{name}:String}}"),
    ],
    indirect=["engine"],
)
def test_parameters_inside_the_clause(bench, style, schema):
    values = {
        "origin": "2025-01-06 00:30:00",
        "low": "2025-01-06 09:00:00",
        "high": "2025-01-06 12:30:00",
        "text": "none",
        "number": 7,
    }
    clause = (
        "PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR ALIGN TO {} FROM {} TO {} "
        "FILL (v LINEAR, note CONSTANT {}, n CONSTANT {}) BIN_START"
    )
    marks = [style.format(number=number, name=name) for number, name in enumerate(values, 1)]
    expected = filled(clause=clause.format(*map(repr, values.values())))
    bench.load(READINGS)
    params = values if "name" in style else list(values.values())
    bench.expect(f"SELECT * FROM t GAP FILL ({clause.format(*marks)})", expected, schema, params)


AXES = {
    "timestamp": ("timestamp", "INTERVAL 1 HOUR", ["08:30", "10:00", "13:30"]),
    "date": ("date", "INTERVAL 2 DAYS", ["1969-12-27", "1970-01-01", "1970-01-08"]),
    "months": ("timestamp", "INTERVAL 1 MONTH", ["2023-12-31 06:00", "2024-02-10", "2024-05-01"]),
    "session zone": ("timestamptz", "INTERVAL 1 DAY", ["2025-03-28 01:30Z", "2025-03-29", "2025-04-02"]),
    "named zone": (
        "timestamptz",
        "INTERVAL 1 DAY TIME ZONE 'America/New_York'",
        ["2025-10-31 05:30Z", "2025-11-02 05:45Z", "2025-11-05"],
    ),
    "integers": ("bigint", "10", [-27, 4, 33]),
    "nanoseconds": (
        "timestamp_ns",
        "INTERVAL 3 NANOSECONDS",
        ["10:00:00.000000001", "10:00:00.000000005", "10:00:00.000000011"],
    ),
}


@each(AXES, **lacking("timestamp_ns", "nanoseconds"))
def test_scalar_subqueries_as_origin_bounds_and_constant(bench, example, schema):
    kind, width, times = example
    marks = Table.of({"ts": kind, "v": "int"}, [[time, 5] for time in times])
    low, _, high = (text if kind == "bigint" else f"'{text}'" for text, _ in marks.texts())
    clause = (
        "ORDER BY ts BIN WIDTH " + width + " ALIGN TO {0} FROM {0} TO {1} FILL (v CONSTANT {2}) BIN_START"
    )
    bench.load(marks, "marks")
    bench.check(
        Case(replace(marks, rows=marks.rows[1:2]), clause.format(low, high, 15), "Europe/Berlin"),
        "schema" if schema else "no schema",
        clause.format(*(f"(SELECT {value} FROM marks)" for value in ("min(ts)", "max(ts)", "sum(v)"))),
    )


def test_the_last_seven_days(bench, schema):
    week_ago, today = bench.pick(
        ("current_date - 7", "current_date"), sqlite=("date('now', '-7 days')", "date()")
    )
    bench.load(Table.of({"ts": "date"}, [["2000-01-01"]]))
    clause = f"ORDER BY ts BIN WIDTH INTERVAL 1 DAY FROM {week_ago} TO {today}"
    sql = f"SELECT ts, {today} AS today FROM t GAP FILL ({clause}) WHERE ts > {bench.time('2000-01-01')}"
    got = bench.table(sql, {"ts": "date", "today": "date"}, schema)
    assert sorted((row["today"] - row["ts"]) / clock.DAY for row in got.rows) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_the_last_three_hours(bench, kind):
    low, now = bench.pick(
        ("now() - INTERVAL '3' HOUR", "now()"), sqlite=("datetime('now', '-3 hours')", "datetime()")
    )
    bench.load(Table.of({"ts": kind}, [["2000-01-01"]]))
    clause = f"ORDER BY ts BIN WIDTH INTERVAL 1 HOUR ALIGN TO {now} FROM {low} TO {now}"
    sql = f"SELECT ts, {now} AS now FROM t GAP FILL ({clause}) WHERE ts > {bench.time('2001-01-01')}"
    got = bench.table(sql, {"ts": kind, "now": "timestamptz"})
    assert sorted((row["now"] - row["ts"]) / clock.HOUR for row in got.rows) == [1, 2, 3]


def uniform(bench) -> str:
    return bench.pick(
        "random()", clickhouse="randCanonical()", sqlite="(random() / 18446744073709551616.0 + 0.5)"
    )


@not_on("trino")  # which refuses them: see test_trino.py
def test_a_random_origin_and_constant_are_drawn_once(bench, schema):
    rows = [[k, n, None] for k in range(20) for n in (-1, 3_000_000)]
    bench.load(Table.of({"k": "int", "n": "bigint", "v": "double"}, rows))
    clause = f"""PARTITION BY k ORDER BY n BIN WIDTH 1000000 ALIGN TO CAST({uniform(bench)} * 1e6 AS bigint)
        FILL (v CONSTANT {uniform(bench)}) BIN_START IS_GENERATED"""
    rows = bench.rows(f"SELECT * FROM t GAP FILL ({clause})", schema)
    added = Counter((n, v) for _, n, v, _, is_generated in rows if is_generated)
    assert set(added.values()) == {20}
    assert len({v for _, v in added} - {None}) == 1
    assert len({start % 1_000_000 for *_, start, _ in rows}) == 1


@on("postgres")
def test_each_expression_is_evaluated_exactly_once(bench, schema):
    bench.load(Table.of({"k": "int", "n": "bigint", "v": "int"}, [[k, 3, 1] for k in range(5)]))
    bench.engine.execute("DROP SEQUENCE IF EXISTS calls; CREATE TEMP SEQUENCE calls")
    zero = "nextval('calls') * 0"
    clause = f"""PARTITION BY k ORDER BY n BIN WIDTH 1 ALIGN TO {zero} FROM {zero} TO {zero} + 9
        FILL (v CONSTANT {zero}) MAX GAP 20 BIN_START"""
    assert len(bench.rows(f"SELECT * FROM t GAP FILL ({clause})", schema)) == 45
    assert bench.rows("SELECT currval('calls')") == [(4,)]


SAMPLE = "SELECT k, n, {random} AS v FROM t WHERE {random} < 0.5"
VOLATILE = {
    "subquery": f"SELECT * FROM ({SAMPLE}) s",
    "CTE": f"WITH c AS ({SAMPLE}) SELECT * FROM c",
    "LIMIT": "SELECT * FROM (SELECT * FROM t ORDER BY {random} LIMIT 100) s",
    "view": "SELECT * FROM sampled",
    "selection from a view": "SELECT * FROM (SELECT k, n, v FROM sampled WHERE k >= 0) s",
}


@pytest.mark.unknown_types
@each(VOLATILE)
def test_added_rows_agree_with_the_volatile_rows_returned(bench, example, schema):
    columns = {"k": "int", "n": "int", "v": "double"}
    clause = "PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (v FFILL) IS_GENERATED"
    bench.load(Table.of(columns, [[k, n, n] for k in range(4) for n in range(50)]))
    view = f"CREATE {bench.temp} VIEW sampled AS {SAMPLE.format(random=uniform(bench))}"
    table = ", ".join(f"{name} {type_}" for name, type_ in bench.schema["t"].items())
    bench.engine.execute(view)
    try:
        sql = f"{example.format(random=uniform(bench))} GAP FILL ({clause})"
        schema = schema and (
            bench.engine.schema() if needs_schema(bench.name) else f"CREATE TABLE t ({table}); {view}"
        )
        bench.schema["sampled"] = bench.schema["t"]
        got = bench.table(sql, columns | {"is_generated": "boolean"}, schema)
    finally:
        bench.engine.execute("DROP VIEW sampled")
    returned = got.where(lambda row: not row["is_generated"]).select(*columns)
    missing, extra = difference(filled(returned, clause), got)
    assert 30 < len(returned.rows) < len(got.rows)
    assert not missing.rows and not extra.rows, f"expected, but did not get:\n{missing}got:\n{extra}"


@pytest.mark.parametrize(
    "width",
    [
        "INTERVAL '90' MINUTE",
        "INTERVAL '1 hour 30 minutes'",
        "INTERVAL 1 HOUR 30 MINUTES",
        "INTERVAL '0 01:30' DAY TO MINUTE",
        "INTERVAL '01:30:00'",
        "'90 min'::interval",
        "INTERVAL 1 HOUR + 2 * INTERVAL 15 MINUTES",
    ],
)
@on("postgres", "duckdb", "sqlite")  # the front end reads these, so Spark's time is better spent
def test_interval_spellings(bench, width):
    case = Case(READINGS, CLAUSE.replace("1 HOUR", "90 MINUTES"))
    bench.check(case, "no schema", CLAUSE.replace("INTERVAL 1 HOUR", width))
