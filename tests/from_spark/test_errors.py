"""Refusals point into the user's own text, and say what to write."""

import re
from pathlib import Path

import pytest

import gfc
from gfc.from_spark.functions import AGGREGATES, SCALARS, WINDOW_FUNCTIONS
from tests.from_spark.data import TARGETS

SCHEMA = {"t": {"ts": "timestamp", "v": "double precision", "s": "text"}}
CLAUSE = "GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR"
BY_S = "GAP FILL (PARTITION BY s ORDER BY ts BIN WIDTH INTERVAL 1 HOUR"


def refusal(marked, target="postgres", schema=None):
    """Compiles the text, and checks that the error is at its ^."""
    before = marked.partition("^")[0].split("\n")
    with pytest.raises(gfc.CompileError) as caught:
        gfc.compile(marked.replace("^", ""), target, schema, from_dialect="spark")
    assert (caught.value.line, caught.value.column) == (len(before), len(before[-1]) + 1), (
        caught.value.render()
    )
    return caught.value


def test_a_whole_message():
    error = refusal("SELECT ts,\n  ^last(v, true) OVER (ORDER BY ts)\nFROM t")
    assert error.render("q.sql").splitlines() == [
        "q.sql:2:3: error: IGNORE NULLS cannot be translated from Spark to Postgres",
        "    last(v, true) OVER (ORDER BY ts)",
        "    ^",
        "hint: To carry values into added rows, write FILL (column FFILL) in a GAP FILL clause.",
    ]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("SELECT 1 + ^months_between(ts, ts) FROM t", "months_between()"),
        ("SELECT ^date_trnc('day', ts) FROM t", "Did you mean date_trunc"),
        ("SELECT ^rand()", "from run to run"),
        ("SELECT ^first(v) FROM t", "min_by"),
        ("SELECT ^year(ts, 1) FROM t", "2 arguments"),
        ("SELECT ^date_format(ts, 'yyyy-ww') FROM t", "ww in a time pattern"),
        ("SELECT ^date_trunc(s, ts) FROM t", "string literal"),
        ("SELECT ^extract(EPOCH FROM ts) FROM t", "unix_seconds"),
        ("SELECT * FROM t WHERE ^s RLIKE 'a'", "RLIKE"),
        ("SELECT ^s || v + 1 FROM t", "brackets"),
        ("SELECT CAST(^v AS ARRAY<INT>) FROM t", "this type"),
        ("SELECT TIMESTAMP ^'2025-02-30 10:00:00'", "cannot read"),
        ("SELECT ts + INTERVAL 5 ^MINUTS FROM t", "MINUTES"),
        ("SELECT ts + ^INTERVAL 1 MONTH 2 DAYS FROM t", "mix months"),
        ("SELECT ^vv FROM t", "Did you mean v?"),
        ("SELECT v FROM t TABLESAMPLE (^5 PERCENT)", "TABLESAMPLE"),
        ("SELECT v FROM t LATERAL VIEW ^explode(s) AS e", "LATERAL VIEW"),
        ("SELECT v FROM t SORT BY ^v", "ORDER BY"),
        ("SELECT * FROM ^range(3)", "table function"),
        ("SELECT v FROM t WHERE v = 1 ^2", "near 2"),
        ("SELECT ^'open FROM t", "never closed"),
        ("SELECT * FROM ^{{ ref('t') }}", "template"),
        ("SELECT 1;\n^MERGE INTO t USING t ON true", "MERGE"),
        # Found by the compiler.
        (f"SELECT v / 2,\n  'é\\n' FROM t {CLAUSE}\n  FILL (v FFILL, s ^LINEAR))", "LINEAR"),
        (f"SELECT * FROM t {CLAUSE} MAX GAP ^INTERVAL -1 HOUR)", "positive"),
        (f"SELECT * FROM t {CLAUSE} FILL (^TS FFILL))", "ts"),
        ("SELECT 7 / 2, time_bucket(^INTERVAL 0 HOURS, ts) FROM t", "positive"),
        # Inside the clause.
        (f"SELECT * FROM t {CLAUSE} FILL (v CONSTANT ^bround(1.5)))", "bround()"),
        (f"SELECT * FROM t {CLAUSE} FILL (v CONSTANT 1 + ^v))", "column v"),
        (f"SELECT * FROM t {CLAUSE} FILL (^w FFILL))", "unknown column w"),
        (f"SELECT * FROM t {CLAUSE} FILL (v ^SPLINE))", "fill method"),
        (f"SELECT * FROM t {CLAUSE} AGGREGATE (^v + 1 AS w))", "not an aggregate"),
        (f"SELECT * FROM t {CLAUSE} AGGREGATE (^sum(v) OVER () AS w))", "window function"),
        (f"SELECT * FROM t {CLAUSE} AGGREGATE (sum(^w) AS total))", "unknown column w"),
        (
            f"SELECT * FROM t {CLAUSE} AGGREGATE (sum(v) AS total) FILL (^v FFILL))",
            "not one of the aggregates",
        ),
        (f"SELECT ^v FROM t {CLAUSE} ONE ROW PER BIN)", "unknown column v"),
        (f"SELECT * FROM t {BY_S} FOR EACH ^(SELECT v FROM t) FROM now() TO now())", "no column s"),
        (f"SELECT * FROM t {BY_S} FOR EACH (SELECT s FROM t) FROM ^ts TO now())", "unknown column ts"),
        (f"SELECT * FROM t {CLAUSE} * ^v)", "column v"),
        (f"SELECT * FROM t JOIN t u ON t.s = u.s ^{CLAUSE})", "whole join"),
        (
            "SELECT * FROM (SELECT date_trunc('week', ts) AS w FROM t)"
            " GAP FILL (ORDER BY ^w BIN WIDTH INTERVAL 1 WEEK)",
            "ALIGN TO MONDAY",
        ),
    ],
)
def test_refusals(target, marked, words):
    text = refusal(marked, target, SCHEMA).render()
    assert words in text
    assert not re.search(r"sqlglot|Token|Expecting|exp\.|\x00|\x1b", text)


def test_deep_and_large_input_is_refused():
    assert "nested" in refusal("^SELECT " + "(" * 5000 + "1" + ")" * 5000).message
    with pytest.raises(gfc.CompileError):
        gfc.compile("SELECT " + "NOT " * 5000 + "true", from_dialect="spark")
    with pytest.raises(gfc.CompileError, match="too large"):
        gfc.compile("SELECT " + "round(" * 20 + "v" + ")" * 20 + " FROM t", "duckdb", from_dialect="spark")


def test_long_flat_input_is_translated(duckdb):
    sql = f"SELECT {' + '.join(['1'] * 300)} WHERE {' OR '.join(f'{n} = 1999' for n in range(2000))}"
    assert duckdb.query(gfc.compile(sql, "duckdb", from_dialect="spark")).rows() == [(300,)]


def test_a_long_union_is_translated(duckdb):
    sql = f"SELECT sum(n) FROM ({' UNION ALL '.join(f'SELECT {n} AS n' for n in range(400))})"
    assert duckdb.query(gfc.compile(sql, "duckdb", from_dialect="spark")).rows() == [(79800,)]


def test_nothing_is_translated_for_spark():
    sql = f"SELECT  rand() /* as is */ FROM t {CLAUSE})"
    assert gfc.compile(sql, "spark", from_dialect="spark") == gfc.compile(sql, "spark")


def test_the_docs_list_every_function():
    page = (Path(__file__).parents[2] / "docs" / "from-spark.md").read_text(encoding="utf-8")
    assert {"time_bucket", *SCALARS, *AGGREGATES, *WINDOW_FUNCTIONS} - set(
        re.findall(r"`(\w+)`", page)
    ) == set()
