"""An outer WHERE picks from the filled rows. It must never change them by reaching the input."""

import pytest

from .bench import on
from .versions import SPARK

FILLED = "t GAP FILL (PARTITION BY k ORDER BY ts BIN WIDTH 10 FILL (v LINEAR))"


def load_one_series(bench, type_, usual, other):
    """The series has no gap, but would have one without its middle row, whose key is written otherwise."""
    bench.load_native({"k": type_, "ts": "integer", "v": "integer"}, [])
    bench.engine.execute(f"INSERT INTO t VALUES ({usual}, 0, 0), ({other}, 10, 100), ({usual}, 20, 20)")


def check(bench, schema, condition, expected, params=None):
    for sql in (
        f"SELECT ts, v FROM {FILLED} WHERE {condition}",
        f"WITH f AS (SELECT * FROM {FILLED}) SELECT ts, v FROM f WHERE {condition}",
    ):
        assert sorted(bench.rows(sql, schema, params)) == expected, sql


OUTER_TWO = [(0, 0), (20, 20)]
ALL_THREE = [(0, 0), (10, 100), (20, 20)]


@on("sqlite", "spark")
def test_a_column_named_end_does_not_close_a_case(bench, schema):
    columns = dict.fromkeys(["k", "ts", "v", "end"], "integer")
    bench.load_native(columns, [(1, 0, 0, 5), (2, 0, 0, 5), (2, 20, 20, 5)])
    condition = "CASE WHEN ts < end AND k = 1 AND v < 99 THEN 0 ELSE 1 END = 1"
    rows = bench.rows(f"SELECT k, ts, v FROM {FILLED} WHERE {condition}", schema)
    assert sorted(rows) == [(2, 0, 0), (2, 10, 10), (2, 20, 20)]


@pytest.mark.parametrize(
    ("engine", "name"),
    [("sqlite", "window"), ("sqlite", "offset"), ("spark", "limit"), ("spark", "returning")],
    indirect=["engine"],
)
def test_a_column_named_like_a_section_does_not_end_the_condition(bench, name):
    bench.load_native(dict.fromkeys(["k", "ts", "v", name], "integer"), [(2, 0, 0, 5), (2, 20, 20, 5)])
    rows = bench.rows(f"SELECT ts, v FROM {FILLED} WHERE k = 1 AND {name} > 0 OR v > 0")
    assert sorted(rows) == [(10, 10), (20, 20)]


@on("postgres")
@pytest.mark.parametrize(
    ("condition", "params", "expected"),
    [
        ("k = 'a'", None, ALL_THREE),
        ("k = 'a'::text", None, OUTER_TWO),
        ("k = N'a'", None, OUTER_TWO),
        ("k::text = 'a'", None, OUTER_TWO),
        ("k IN ('a'::varchar)", None, OUTER_TWO),
        ("k = %(key)s::text", {"key": "a"}, OUTER_TWO),
    ],
)
def test_a_citext_key(bench, schema, condition, params, expected):
    bench.engine.execute("CREATE EXTENSION IF NOT EXISTS citext")
    load_one_series(bench, "citext", "'a'", "'A'")
    check(bench, schema, condition, expected, params)


@on("postgres")
def test_a_parameter_of_type_text_on_a_citext_key(bench, schema):
    bench.engine.execute("CREATE EXTENSION IF NOT EXISTS citext")
    load_one_series(bench, "citext", "'a'", "'A'")
    sql = bench.compile(f"SELECT ts, v FROM {FILLED} WHERE k = $1", schema)
    bench.engine.execute(f"PREPARE by_key (text) AS {sql}")
    try:
        assert sorted(bench.engine.query("EXECUTE by_key ('a')").rows()) == OUTER_TWO
    finally:
        bench.engine.execute("DEALLOCATE by_key")


@pytest.mark.parametrize(
    ("engine", "type_", "exactly"),
    [
        ("sqlite", "TEXT COLLATE NOCASE", "k = 'a' COLLATE BINARY"),
        ("sqlite", "TEXT COLLATE NOCASE", "k GLOB 'a'"),
        ("duckdb", "VARCHAR COLLATE NOCASE", "ascii(k) = 97"),
        *[
            ("spark", "STRING COLLATE UTF8_LCASE", "k = 'a' COLLATE UTF8_BINARY"),
            ("spark", "STRING COLLATE UTF8_LCASE", "k::binary = 'a'::binary"),
        ]
        * (SPARK >= (4, 0)),
    ],
    indirect=["engine"],
)
def test_a_key_that_ignores_letter_case(bench, schema, type_, exactly):
    bench.load_native(
        {"k": type_, "ts": "integer", "v": "integer"}, [("a", 0, 0), ("A", 10, 100), ("a", 20, 20)]
    )
    check(bench, schema, "k = 'a'", ALL_THREE)
    check(bench, schema, exactly, OUTER_TWO)


@pytest.mark.parametrize(
    ("engine", "type_", "usual", "other", "exactly"),
    [
        ("postgres", "numeric", "1.0", "1.00", "k::text = '1.0'"),
        ("postgres", "double precision", "0", "'-0'", "k::text = '0'"),
        ("postgres", "interval", "'1 day'", "'24 hours'", "extract(day FROM k) = 1"),
        ("duckdb", "DOUBLE", "0", "'-0'::DOUBLE", "NOT signbit(k)"),
        ("sqlite", "BLOB", "1", "1.0", "typeof(k) = 'integer'"),
    ],
    indirect=["engine"],
)
def test_equal_keys_that_are_written_differently(bench, schema, type_, usual, other, exactly):
    load_one_series(bench, type_, usual, other)
    check(bench, schema, f"k = {usual}", ALL_THREE)
    check(bench, schema, exactly, OUTER_TWO)
