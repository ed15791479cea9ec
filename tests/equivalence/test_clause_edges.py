"""Joins, Jinja's trim marks, time_bucket inside a clause, and times that were binned before it."""

import re

import pytest
from jinja2 import Template

import gfc
from gfc.engines import ENGINES

from .bench import needs_schema, not_on

STEPS = "GAP FILL (PARTITION BY id ORDER BY n BIN WIDTH 10 FILL ({} FFILL))"


@pytest.fixture
def joined(bench):
    bench.load_native({"id": "integer", "n": "integer", "v": "integer"}, [(1, 0, 0), (1, 20, 20)], "edge_a")
    bench.load_native({"id": "integer", "v": "integer"}, [(1, 500)], "edge_b")
    bench.load_native({"id": "integer", "w": "integer"}, [(1, 7), (2, 8)], "edge_c")
    bench.load_native({"owner": "integer", "x": "integer"}, [(1, 9)], "edge_d")
    return bench


@pytest.mark.parametrize(
    "join",
    [
        "edge_a JOIN edge_c USING (id)",
        "(edge_a JOIN edge_c USING (id)) j",
        "edge_a a LEFT JOIN edge_c USING (id) -- why\n JOIN edge_d d ON d.owner = a.id AND x > 0",
    ],
)
@pytest.mark.unknown_types
def test_the_clause_fills_a_whole_join(joined, schema, join):
    if joined.name == "trino":  # gfc does not work out the order that USING gives its columns there.
        joined.expect_error(f"SELECT * FROM {join} {STEPS.format('w')}", "list of the input's columns")
        join = "edge_a JOIN (SELECT id AS other, w FROM edge_c) c ON id = other"
    rows = joined.rows(f"SELECT n, v, w FROM {join} {STEPS.format('w')} ORDER BY n", schema)
    assert rows == [(0, 0, 7), (10, None, 7), (20, 20, 7)]


def test_a_qualified_column_that_only_one_table_has(joined):
    clause = "GAP FILL (PARTITION BY a.id ORDER BY a.n BIN WIDTH 10 FILL (d.x FFILL))"
    sql = f"SELECT f.n, x FROM edge_a a JOIN edge_d d ON a.id = d.owner {clause} f ORDER BY n"
    assert joined.rows(sql, True) == [(0, 9), (10, 9), (20, 9)]


def test_a_column_of_two_tables_is_refused_with_a_subquery_that_works(joined, schema):
    join = "edge_a a JOIN edge_b b USING (id)"
    with pytest.raises(gfc.CompileError) as caught:
        joined.compile(f"SELECT * FROM ({join}) {STEPS.format('b.v')}", schema)
    subquery = f"(SELECT b.v AS v, ... FROM {join})"
    assert subquery in caught.value.hint
    sql = f"SELECT n, v FROM {subquery.replace('...', 'id, n')} {STEPS.format('v')} ORDER BY n"
    assert joined.rows(sql, schema) == [(0, 500), (10, 500), (20, 500)]


@pytest.mark.parametrize("join", ["edge_a JOIN edge_b USING (id)", "(edge_a JOIN edge_b USING (id)) j"])
def test_without_a_schema_the_engine_refuses_a_name_of_two_tables(joined, join):
    """Where the target needs a schema, the compiler refuses it."""
    joined.expect_error(
        f"SELECT n FROM {join} {STEPS.format('v')}",
        "ambiguous|several columns|whole join",
        own_words="ambiguous",
    )


@not_on(*filter(needs_schema, ENGINES))  # A template for a column hides its type.
def test_trim_marks_change_nothing(joined):
    sql = """SELECT * FROM {{- table -}} {#- why -#} GAP FILL (PARTITION BY {{- key -}} ORDER BY {{- time -}}
        BIN WIDTH {{- width -}} FROM {{- start -}} TO {{- 20 }} + {{ 1 -}} FILL ({{- value }} FFILL)
        IS_GENERATED AS {{- flag -}})
        {%- if true -%} ORDER BY n {% endif %}"""
    names = {"table": "edge_a", "key": "id", "time": "n", "value": "v", "flag": "added"}
    result = joined.engine.query(Template(joined.compile(sql)).render(width=10, start=-10, **names))
    assert [(*row[:3], bool(row[3])) for row in result.rows()] == [
        (1, -10, None, True),
        (1, 0, 0, False),
        (1, 10, 0, True),
        (1, 20, 20, False),
    ]


@pytest.mark.parametrize("keys", ["a, b", '"a", "b"', ["a"]])
def test_a_template_may_not_render_a_list_of_columns(keys):
    template = Template(gfc.compile("FROM t GAP FILL (PARTITION BY {{ keys }} ORDER BY n BIN WIDTH 1)"))
    assert '"a, b"' in template.render(keys='"a, b"')
    with pytest.raises(KeyError, match="gfc: a template in GAP FILL must render one column, not the list"):
        template.render(keys=keys)


@pytest.fixture
def timed(bench):
    rows = [("2026-01-05 01:00:00", "2026-01-05 01:00:00"), ("2026-01-19 02:00:00", None)]
    kind = bench.type_of("timestamp")
    bench.load_native({"ts": kind, "seen": kind}, rows, "edge_t")
    return bench


def hour(time):
    return f"time_bucket(INTERVAL 1 HOUR, <{time}>)"


def with_types(bench, sql):
    """Casts each <time>, where the target needs its type."""
    return re.sub("<(.*?)>", lambda time: bench.typed(time[1], "timestamp"), sql)


@pytest.mark.parametrize(
    ("options", "added"),
    [
        (f"FROM {hour('now() - INTERVAL 3 HOURS')} TO {hour('now()')}", 3),
        (f"FROM {hour('now()')} TO {hour('now()')} + INTERVAL 2 HOURS", 2),
        (f"FROM '2026-01-19' TO (SELECT max({hour('ts + INTERVAL 150 MINUTES')}) FROM edge_t)", 3),
        (f"""FROM '2026-01-05' TO '2026-01-05 03:00' ALIGN TO {hour("TIMESTAMP '2026-01-01 00:30'")}""", 2),
    ],
)
@pytest.mark.unknown_types
def test_time_bucket_in_a_bound_or_an_origin(timed, schema, options, added):
    clause = f"GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR {with_types(timed, options)} IS_GENERATED)"
    assert timed.rows(f"SELECT count(*) FROM edge_t {clause} WHERE is_generated", schema) == [(added,)]


@pytest.mark.unknown_types
def test_time_bucket_in_a_constant(timed, schema):
    fill = f"""FILL (seen CONSTANT {hour("TIMESTAMP '2026-01-05 01:40:00'")})"""
    clause = f"GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 DAY {with_types(timed, fill)})"
    sql = f"SELECT count(*) FROM edge_t {clause} WHERE seen = (SELECT min(ts) FROM edge_t)"
    assert timed.rows(sql, schema) == [(16,)]


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"], indirect=True)
def test_weeks_from_date_trunc_need_their_weekday(timed, schema):
    sql = """WITH weeks AS (SELECT CAST(date_trunc('week', ts) AS DATE) AS week FROM edge_t)
        SELECT * FROM (SELECT week AS w FROM weeks)
        GAP FILL (ORDER BY w BIN WIDTH INTERVAL 1 WEEK {}) ORDER BY w"""
    with pytest.raises(gfc.CompileError) as caught:
        timed.compile(sql.format(""), schema)
    assert caught.value.hint == "Write ALIGN TO MONDAY in the clause."
    assert [week.day for (week,) in timed.rows(sql.format("ALIGN TO MONDAY"), schema)] == [5, 12, 19]


@pytest.mark.parametrize(
    ("time", "grid"),
    [
        ("date_trunc('week', ts)", "INTERVAL 7 DAYS ALIGN TO '2026-01-05'"),
        ("date_trunc('week', ts)", "INTERVAL 1 DAY"),
        ("date_trunc('year', ts)", "INTERVAL 12 MONTHS ALIGN TO '2026-01-01'"),
        ("date_trunc('day', ts, 'europe/berlin')", "INTERVAL 1 DAY TIME ZONE 'Europe/Berlin'"),
        ("date_trunc(unit, ts)", "INTERVAL 1 WEEK"),
        ("time_bucket(INTERVAL 5 MINUTES, ts)", "INTERVAL 5 MINUTES TIME ZONE 'Asia/Kathmandu'"),
        ("time_bucket(INTERVAL 5 HOURS, ts, :origin)", "INTERVAL 5 HOURS ALIGN TO :origin"),
        ("time_bucket(:n * INTERVAL 1 SECOND, ts)", ":n * INTERVAL 1 SECOND"),
    ],
)
def test_one_grid_is_accepted(time, grid):
    sql = f"SELECT * FROM (SELECT {time} AS b FROM t) GAP FILL (ORDER BY b BIN WIDTH {grid})"
    assert "GAP FILL (" not in gfc.compile(sql)
