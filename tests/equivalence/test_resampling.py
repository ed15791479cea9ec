"""What the random cases do not draw: values that arrive at run time, free expressions, and misuse."""

from dataclasses import replace

import jinja2
import pytest

from gfc.engines import EngineError

from . import clock
from .bench import each, not_on
from .case import Case
from .model import Grid
from .readings import CLAUSE, READINGS, filled
from .table import Table
from .versions import SPARK

ZONED = Table.of({"ts": "timestamptz", "v": "int"}, [["2025-10-24 12:00Z", 0], ["2025-10-28 12:00Z", 960]])


def as_grafana_would(sql: str, start: str, end: str, milliseconds: int, **variables: object) -> str:
    """Grafana replaces text wherever it stands, even inside a string or a comment."""
    macros = {"$__timeFrom()": f"'{start}'", "$__timeTo()": f"'{end}'", "$__interval_ms": milliseconds}
    for macro, value in (macros | {f"${{{name}}}": value for name, value in variables.items()}).items():
        sql = sql.replace(macro, str(value))
    return sql


@pytest.mark.parametrize("shape", ["", "AGGREGATE (max(v) AS v)"], ids=["rows", "aggregate"])
def test_one_compiled_query_takes_any_width(bench, shape, schema):
    """From 24 hours up, a zoned width follows the local calendar. Only the engine sees which it is."""
    clause = (
        "ORDER BY ts BIN WIDTH {} TIME ZONE 'Europe/Berlin' MAX GAP {} "
        f"{shape} FILL (v LINEAR WITHIN {{}}) BIN_START"
    )
    bench.load(ZONED)
    spelled = clause.format(
        ":hours * INTERVAL 1 HOUR", "INTERVAL 1 DAY * :days", "(:days - 1) * INTERVAL 1 DAY"
    )
    for hours, days in bench.pick([(5, 9), (23, 4), (24, 9), (36, 3), (36, 9)], spark=[(5, 9), (24, 9)]):
        lengths = f"INTERVAL {hours} HOURS", f"INTERVAL {days} DAYS", f"INTERVAL {days - 1} DAYS"
        expected = Case(ZONED, clause.format(*lengths)).expected(bench.name)
        sql = bench.marks(f"SELECT * FROM t GAP FILL ({spelled})")
        limit = "Max iterations" if bench.name == "spark" and shape and SPARK < (4, 0) else None
        bench.expect(sql, expected, schema, {"hours": hours, "days": days}, may_fail=limit)


def test_time_bucket_takes_a_run_time_width(bench, schema):
    bench.load(READINGS)
    width = ":minutes * INTERVAL 1 MINUTE"
    sql = f"""SELECT * FROM (
        SELECT k, time_bucket({width}, ts, TIMESTAMP_NTZ '1970-01-01 00:00:00') AS ts, n FROM t)
        GAP FILL (PARTITION BY k ORDER BY ts BIN WIDTH {width} FILL (n FFILL))"""
    grid = Grid(50 * clock.MINUTE, 0)
    rows = [row | {"ts": row["ts"] and grid.floor(row["ts"])} for row in READINGS.rows]
    bucketed = replace(READINGS, rows=rows).select("k", "ts", "n")
    expected = filled(bucketed, "PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 50 MINUTES FILL (n FFILL)")
    bench.expect(bench.marks(sql), expected, schema, {"minutes": 50})


@each({"zero": "0", "negative": "-5", "a fraction": "1.5", "NULL": "max(n) FROM t WHERE n > 99"})
def test_a_run_time_width_must_be_a_positive_whole_number(bench, example, schema):
    bench.load(READINGS)
    sql = f"SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH (SELECT {example}) * INTERVAL 1 HOUR)"
    bench.expect_error(sql, "BIN WIDTH", schema)


@not_on("sqlite")
def test_a_run_time_width_for_dates_must_be_whole_days(bench, schema):
    table = Table.of({"d": "date"}, [["2025-01-01"], ["2025-01-09"]])
    sql = "SELECT * FROM t GAP FILL (ORDER BY d BIN WIDTH (SELECT {}) * INTERVAL 1 HOUR)"
    bench.load(table)
    bench.expect(sql.format(48), filled(table, "ORDER BY d BIN WIDTH INTERVAL 2 DAYS"), schema)
    bench.expect_error(sql.format(36), "day", schema)


def test_grafanas_macros(bench, schema):
    clause = "ORDER BY ts BIN WIDTH {} FROM {} TO {} ONE ROW PER BIN FILL (v FFILL WITHIN {})"
    macros = (
        "$__interval_ms * INTERVAL 1 MILLISECOND",
        "$__timeFrom()",
        "$__timeTo()",
        "${age} * INTERVAL 1 HOUR",
    )
    start, end = "2025-10-24T09:17:03.251Z", "2025-10-25T09:17:03.251Z"
    plain = clause.format("INTERVAL 2 HOURS", f"'{start}'", f"'{end}'", "INTERVAL 6 HOURS")
    bench.load(ZONED)
    compiled = bench.compile(f"SELECT * FROM t GAP FILL ({clause.format(*macros)})", schema)
    bench.expect_compiled(as_grafana_would(compiled, start, end, 7_200_000, age=6), filled(ZONED, plain))


@not_on("sqlite")
def test_a_templated_zone(bench, schema):
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE '{}' FROM '2025-10-23' FILL (v LINEAR)"
    bench.load(ZONED)
    template = jinja2.Template(
        bench.compile(f"SELECT * FROM t GAP FILL ({clause.format('{{ zone }}')})", schema)
    )
    for zone in "Europe/Berlin", "Asia/Kathmandu":
        bench.expect_compiled(template.render(zone=zone), filled(ZONED, clause.format(zone)))
    with pytest.raises(EngineError, match=r"(?i)Mars/Olympus|time ?zone"):
        bench.engine.query(template.render(zone="Mars/Olympus")).rows()


def test_any_aggregate_has_its_own_value_over_no_rows(bench, schema):
    bench.load(Table.of({"n": "int", "v": "int"}, [[1, 5], [2, -7], [25, None], [31, 2]]))
    aggregates = """coalesce(sum(v), -1) AS total, max(r.v) - min(r.v) AS spread, max(n) AS latest,
        count(*) FILTER (WHERE v > 0) AS positive,
        CASE WHEN count(*) = 0 THEN 'none' ELSE 'some' END AS seen"""
    columns = dict.fromkeys(["n", "total", "spread", "latest", "positive"], "int") | {"seen": "text"}
    rows = [
        [0, -2, 12, 2, 1, "some"],
        [10, -1, None, None, 0, "none"],
        [20, -1, None, 25, 0, "some"],
        [30, 2, 0, 31, 1, "some"],
    ]
    sql = f"SELECT * FROM t AS r GAP FILL (ORDER BY n BIN WIDTH 10 AGGREGATE ({aggregates}))"
    bench.expect(sql, Table.of(columns, rows), schema, any_types=True)


RANGES = Table.of(
    {"k": "int", "begins": "timestamp", "ends": "timestamp"},
    [[1, "09:00", "11:00"], [None, "12:00", "15:00"], [5, "09:00", "10:30"]],
)


@each(
    {
        "renamed": "FOR EACH (SELECT ends AS ts, k, begins AS v FROM s) FROM v TO ts",
        "computed": "FOR EACH (SELECT * FROM s) FROM coalesce(begins, ends) TO nullif(ends, begins)",
        "a union": "FOR EACH (SELECT * FROM s UNION ALL SELECT * FROM s WHERE k = 1) FROM begins TO ends",
        "a CTE": "FOR EACH (WITH t AS (SELECT * FROM s) SELECT * FROM t) FROM begins TO ends",
    }
)
def test_bounds_read_the_listed_series_and_not_the_input(bench, example, schema):
    case = Case(READINGS, f"{CLAUSE} FOR EACH (SELECT * FROM s) FROM begins TO ends", listed=RANGES)
    bench.check(case, "schema" if schema else "no schema", f"{CLAUSE} {example}")


@pytest.mark.parametrize("bound", ["begins", "ends"])
def test_a_null_bound_of_a_listed_series_is_an_error(bench, bound, schema):
    bench.load(READINGS)
    bench.load(replace(RANGES, rows=[*RANGES.rows, RANGES.rows[2] | {bound: None}]), "s")
    sql = f"SELECT * FROM t GAP FILL ({CLAUSE} FOR EACH (SELECT * FROM s) FROM begins TO ends)"
    bench.expect_error(sql, bench.pick("NULL", clickhouse="must be a time"), schema)


@each({"rows": "", "by bin": "ONE ROW PER BIN"})
def test_an_outer_filter_also_holds_for_listed_series(bench, example, schema):
    case = Case(READINGS, f"{CLAUSE} {example} FOR EACH (SELECT * FROM s) FROM begins TO ends", listed=RANGES)
    bench.load(READINGS)
    bench.load(RANGES, "s")
    expected = case.expected().where(lambda row: row["k"] in (1, 2))
    bench.expect(f"SELECT * FROM t GAP FILL ({case.clause}) WHERE k IN (1, 2)", expected, schema)
