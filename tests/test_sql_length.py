"""The emitted SQL stays short enough to review. Comments and line breaks are free."""

import re
from statistics import geometric_mean

import pytest
import sqlglot

import gfc
from gfc import targets
from gfc.engines.base import View

DOUBLE = "double precision"
SCHEMA = {
    "sales": {"store": "int", "day": "date", "total": "int"},
    "readings": {"device": "text", "ts": "timestamp", "temperature": DOUBLE, "battery": "int"},
    "metrics": {"device_id": "int", "ts": "timestamp", "value": DOUBLE},
    "t": {"k": "int", "ts": "timestamp", **dict.fromkeys("abcde", DOUBLE)},
}
QUERIES = [
    """SELECT * FROM sales GAP FILL (
         PARTITION BY store ORDER BY day BIN WIDTH INTERVAL 1 DAY FILL (total CONSTANT 0))""",
    """SELECT * FROM readings GAP FILL (
         PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 15 MINUTES
         FILL (temperature LINEAR, battery FFILL) MAX GAP INTERVAL 1 HOUR)""",
    """SELECT * FROM (
         SELECT device_id, time_bucket(INTERVAL 5 MINUTES, ts) AS bucket, avg(value) AS avg_value
         FROM metrics GROUP BY ALL
       ) GAP FILL (
         PARTITION BY device_id ORDER BY bucket BIN WIDTH INTERVAL 5 MINUTES FILL (avg_value LINEAR))""",
    """SELECT * FROM t GAP FILL (
         PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 MINUTE
         FILL (a LINEAR, b LINEAR, c LINEAR, d LINEAR, e LINEAR))""",
]
BUDGETS = {"postgres": 890, "duckdb": 1080, "sqlite": 1890, "spark": 790}
BUDGETS |= {"clickhouse": 620, "trino": 680}


@pytest.mark.parametrize(("target", "budget"), BUDGETS.items())
def test_the_mean_number_of_tokens_is_within_the_budget(target, budget):
    views = {name: View(columns) for name, columns in SCHEMA.items()}  # for a target that needs a schema
    schemas = SCHEMA, views if targets.load(target).syntax.needs else None
    compiled = (gfc.compile(query, target, schema) for query in QUERIES for schema in schemas)
    assert geometric_mean(len(sqlglot.tokenize(sql, read=target)) for sql in compiled) <= budget


@pytest.mark.parametrize("target", ["postgres", "duckdb", "sqlite", "trino"])
def test_a_bounds_numbers_are_explained(target):
    bounds = "FROM '2025-01-06' TO '2025-01-07 06:30' ONE ROW PER BIN"
    sql = f"SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR {bounds})"
    comments = set(re.findall(r"\d /\* (.*?) \*/", gfc.compile(sql, target, {"t": {"ts": "timestamp"}})))
    assert {"2025-01-06", "the first bin within the bounds", "the last bin within the bounds"} <= comments
