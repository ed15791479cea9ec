"""What the front end writes around the lowering is valid, and means the same, on real engines."""

from datetime import datetime

import pytest

import gfc
from tests.front.helpers import HOURLY, expand

pytestmark = pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres"], indirect=True)


@pytest.fixture
def run(engine):
    rows = [(1, "2026-01-31 00:00:00", 10), (1, "2026-01-31 02:00:00", 30), (2, "2026-01-31 00:00:00", 5)]
    engine.load("front_t", {"k": "integer", "ts": "timestamp", "v": "integer"}, rows)
    return lambda sql: engine.query(gfc.compile(expand(sql), engine.name)).rows()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT front_t.v FROM front_t @G WHERE k = 1",
        "SELECT f.v FROM (front_t @G) f WHERE f.k = 1",
        "SELECT front_t.v FROM (SELECT 1 AS one), (front_t @G) WHERE k = one",
        "SELECT r.v FROM (SELECT 1 AS k) d JOIN front_t r -- readings\n @G ON r.k = d.k",
        "SELECT v FROM (front_t JOIN (SELECT 1 AS k) d USING (k)) @G",
        "SELECT v FROM front_t @G @G WHERE k < 2",
        "SELECT max(v) FROM (SELECT k, time_bucket('1 hour', ts) AS ts, max(v) AS v FROM front_t"
        " GROUP BY ALL) @G WHERE k = 1 GROUP BY ts",
    ],
)
def test_places(run, sql):
    assert sorted(run(sql)) == [(10,), (20,), (30,)]


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("DATE '2026-01-31' + 1", "TIMESTAMP_NTZ '2026-02-01' + INTERVAL 1 HOUR 30 MINUTES", 2),
        ("DATE '2026-02-27'", "DATE '2026-01-31' + INTERVAL 1 MONTH", 24),
        ("current_date - 7", "current_date - 7 + INTERVAL '1 02' DAY TO HOUR", 26),
        ("now() - 3 * INTERVAL 1 HOUR", "now()", 3),
        ("'2026-01-31 03:00'", "(SELECT max(ts) + INTERVAL 5 HOURS FROM front_t)", 4),
    ],
)
def test_one_spelling_of_a_bound_serves_every_target(run, start, end, hours):
    clause = f"GAP FILL (PARTITION BY k {HOURLY} FROM {start} TO {end} IS_GENERATED)"
    assert run(f"SELECT count(*) FROM front_t {clause} WHERE is_generated AND k = 1") == [(hours,)]


@pytest.mark.parametrize(
    ("end", "days"),
    [
        ("(SELECT max(d) FROM front_days) + 1", 3),
        ("(SELECT max(d) + 2 * 2 - 1 FROM front_days)", 5),
        ("(SELECT max(d) + CAST(count(*) FILTER (WHERE n > 0) + 1 AS int) FROM front_days)", 5),
        ("(SELECT max(d) + (CASE WHEN true THEN 1 END + 1) FROM front_days)", 4),
        ("(SELECT max(d + n) FROM front_days)", 6),
        ("coalesce((SELECT max(d) FROM front_days), current_date) + 1 + INTERVAL 2 DAYS", 5),
        ("(SELECT max(d) FROM front_days WHERE n + 1 = 5 AND d >= DATE '2026-02-02' - 1) + 2", 4),
    ],
)
def test_a_number_added_to_a_date_is_days(engine, end, days):
    engine.load("front_days", {"d": "date", "n": "integer"}, [("2026-01-30", 4), ("2026-02-01", 4)])
    sql = f"""SELECT count(*) FROM front_days
        GAP FILL (ORDER BY d BIN WIDTH INTERVAL 1 DAY FROM '2026-01-30' TO {end})"""
    assert engine.query(gfc.compile(sql, engine.name)).rows() == [(days,)]


@pytest.mark.parametrize(
    "relation",
    [
        "SELECT n, v FROM front_d JOIN (SELECT 1 AS k) one USING (k) JOIN front_k USING (k)",
        "SELECT * FROM front_d WHERE n = 0 UNION ALL SELECT * FROM front_e",
    ],
)
def test_a_decimal_from_one_of_several_tables_needs_no_schema(engine, relation):
    columns = {"k": "integer", "n": "integer", "v": "decimal(5,2)"}
    engine.load("front_d", columns, [(1, 0, 20), (1, 2, 21)])
    engine.load("front_e", columns, [(1, 2, 21)])
    engine.load("front_k", {"k": "integer"}, [(1,)])
    sql = f"SELECT v FROM ({relation}) GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) WHERE n = 1"
    assert engine.query(gfc.compile(sql, engine.name)).rows() == [(20.5,)]


def test_awkward_names(engine):
    names = ['a "b"', "order", "größe\\", "Mixed `x`"]
    rows = [(1, datetime(2026, 1, 1, hour), hour, "x") for hour in (0, 2)]
    engine.load(
        "front names", dict(zip(names, ["integer", "timestamp", "integer", "text"], strict=True)), rows
    )
    sql = '''SELECT * FROM "front names" GAP FILL (PARTITION BY "a ""b""" ORDER BY order
        BIN WIDTH INTERVAL 1 HOUR FILL ("größe\\" LINEAR, "Mixed `x`" CONSTANT 'it''s \\')) ORDER BY 3'''
    for schema in (None, engine.schema()):
        result = engine.query(gfc.compile(sql, engine.name, schema))
        assert result.columns == names
        assert [row[2:] for row in result.rows()] == [(0, "x"), (1, "it's \\"), (2, "x")]
