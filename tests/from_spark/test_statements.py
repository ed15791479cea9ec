"""Scripts, parameters, schemas, and failures at run time."""

import pytest

import gfc
from gfc import compiler
from gfc.engines import EngineError
from tests.from_spark.data import TARGETS

pytestmark = pytest.mark.parametrize("target", TARGETS)


def run(engine, sql, schema=None, params=None):
    *others, last = compiler.statements(
        gfc.compile(sql, engine.name, schema, from_dialect="spark"), engine.name
    )
    for statement in others:
        engine.execute(statement)
    return engine.query(last, params).rows()


def test_a_script_keeps_the_types_of_what_it_creates(targets, target):
    script = """\ufeff-- sales\r
    DROP VIEW IF EXISTS Halves;\r
    DROP TABLE IF EXISTS Sales;\r
    CREATE TEMPORARY TABLE Sales (Day DATE NOT NULL, Units INT, Price DECIMAL(5, 2)) USING parquet;
    INSERT INTO sales VALUES (DATE '2025-01-01', 2.8, 1), (DATE '2025-01-04', 9, 2.005);
    CREATE TEMPORARY VIEW Halves AS SELECT day, units / 2 AS Half, price FROM SALES;
    SELECT half, CAST(price / 3 AS STRING)
    FROM halves GAP FILL (ORDER BY DAY BIN WIDTH INTERVAL 1 DAY FILL (price LINEAR)) ORDER BY day;
    """
    rows = run(targets[target][0], script)
    assert rows == [(1.0, "0.333333"), (None, "0.446667"), (None, "0.556667"), (4.5, "0.670000")]


def test_explain(targets, target):
    assert run(targets[target][0], "EXPLAIN SELECT n div 2 FROM facts")


@pytest.mark.parametrize(
    ("marks", "params"),
    [((":low", ":top"), {"low": 2, "top": 3}), (("?", "?"), [2, 3])],
    ids=["named", "positional"],
)
def test_parameters_keep_their_values_where_they_are_repeated(targets, target, marks, params):
    sql = "SELECT round(id / CAST({} AS DOUBLE)) FROM facts WHERE id <= {} AND s LIKE '%l%' ORDER BY id"
    assert run(targets[target][0], sql.format(*marks), params=params) == [(1.0,), (1.0,)]


def test_a_schema_gives_the_letter_case_of_names(targets, target):
    engine = targets[target][0]
    engine.load("Mixed", {"SensorId": "integer"}, [[3]])
    ddl = 'CREATE TABLE "Mixed" ("SensorId" integer);'
    assert run(engine, "SELECT sensorid / 2 FROM mixed WHERE `SENSORID` > 0", ddl) == [(1.5,)]


def test_a_stale_schema_drops_no_column(targets, target):
    engine, stale = targets[target][0], {"devices": {"site": "text", "device": "text"}}
    assert len(run(engine, "SELECT * FROM devices", stale)[0]) == 3
    with pytest.raises(EngineError):
        run(engine, "SELECT * EXCEPT (site) FROM devices", stale)


def test_a_mistyped_column_is_not_read_as_a_string(targets, target):
    with pytest.raises(EngineError, match="sight"):
        run(targets[target][0], "SELECT `sight` FROM devices")


@pytest.mark.parametrize("has_schema", [True, False])
@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("id / n", "division by zero"),
        ("id % n", "division by zero"),
        ("CAST(s AS INT)", "cannot be cast"),
        ("CAST(s AS DOUBLE)", "cannot be cast"),
        ("CAST(s AS DATE)", "not (an ISO 8601|a) time"),
        ("to_date(stamp, 'dd.MM.yyyy')", "does not match"),
        ("(SELECT n FROM facts)", "(?i)more than one row"),
        ("CAST(x * 1e10 AS STRING)", "with an exponent"),
    ],
)
def test_no_value_stands_in_for_an_error(targets, target, has_schema, expression, message):
    engine, schema = targets[target]
    with pytest.raises(EngineError, match=message):
        run(engine, f"SELECT {expression} FROM facts", schema if has_schema else None)


def test_a_filter_protects_a_division(targets, target):
    sql = "SELECT id FROM facts WHERE n <> 0 AND id / n > 2.4"
    assert run(targets[target][0], sql) == [(5,)]


def test_a_decimal_average_asks_for_a_schema(targets, target):
    with pytest.raises(EngineError, match=r"gfc: arithmetic on a DECIMAL.* schema"):
        run(targets[target][0], "SELECT avg(price) FROM facts")


def test_a_width_may_be_a_parameter(targets, target):
    sql = """
    SELECT minute(b), n FROM (
      SELECT time_bucket(:minutes * INTERVAL 1 MINUTE, ts) AS b, count(*) AS n FROM readings
      WHERE device = 'a' AND hour(ts) = 10 GROUP BY 1)
    GAP FILL (ORDER BY b BIN WIDTH :minutes * INTERVAL 1 MINUTE FILL (n CONSTANT 0)) ORDER BY b"""
    assert run(targets[target][0], sql, params={"minutes": 20}) == [(0, 2), (20, 0), (40, 1)]


def test_grafanas_macros_pass_through(targets, target):
    sql = """
    SELECT hour(ts), n FROM readings GAP FILL (ORDER BY ts BIN WIDTH $__interval_ms * INTERVAL 1 MILLISECOND
      AGGREGATE (count(*) AS n) FROM $__timeFrom() TO '${end}') ORDER BY ts"""
    translated = gfc.compile(sql, target, from_dialect="spark")
    values = {
        "$__interval_ms": "3600000",
        "$__timeFrom()": "'2025-01-06 11:00'",
        "${end}": "2025-01-06 14:00",
    }
    for macro, value in values.items():
        translated = translated.replace(macro, value)
    assert targets[target][0].query(translated).rows() == [(11, 1), (12, 0), (13, 1)]


def test_a_filter_on_the_partition_reaches_the_input(targets, target):
    engine, schema = targets[target]
    sql = """SELECT count(*) FROM readings GAP FILL (
      PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 1 HOUR ONE ROW PER BIN)
    WHERE Device IN ("b", 'it\\'s')"""
    assert gfc.compile(sql, target, schema, from_dialect="spark").count("IN ('b', 'it''s')") == 2
    assert run(engine, sql, schema) == [(2,)]


@pytest.mark.parametrize("expression", ["coalesce(d, ts)", "time_bucket(INTERVAL 1 DAY, d)"])
def test_a_date_has_the_type_that_spark_gives_it(targets, target, expression):
    engine, schema = targets[target]
    sql = f"SELECT CAST({expression} AS STRING) FROM facts WHERE id = 1"
    assert run(engine, sql, schema) == [("2024-01-31" + " 00:00:00" * ("ts" in expression),)]
    if target == "sqlite":
        with pytest.raises(EngineError, match="give a schema"):
            run(engine, sql)
