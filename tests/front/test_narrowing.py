"""What the front end tells the plan about a narrow range: outer limits on the time, and indexes."""

import sqlite3

import pytest

from gfc import compiler
from gfc.engines import read_schema
from tests.front.helpers import HOURLY, clause_of, expand, options


def limits(sql, target="postgres"):
    return " AND ".join(f"{each.operator} {each.value}" for each in clause_of(sql, target).time_filter)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("k = 1 AND ts > '2026-01-01' AND (v > 0 AND 5 >= t.ts)", "> '2026-01-01' AND <= 5"),
        ("ts BETWEEN $1 AND :b", ">= $1 AND <= :b"),
        ("%(at)s = ts", "<= %(at)s AND >= %(at)s"),
        ("$__timeFilter(ts)", ">= $__timeFrom() AND <= $__timeTo()"),
        ("ts >= $__timeFrom() AND $__timeFilter(v)", ">= $__timeFrom()"),
        ("ts > 1 AND (ts < 5 OR v > 0)", "> 1"),
        ("ts > 1 OR v > 0", ""),
        ("ts > 1 AND v > 0 OR b", ""),
        ("NOT ts > 1", ""),
        ("ts <> 1", ""),
        ("ts > 1 IS NOT TRUE", ""),
        ("ts > 1 = b", ""),
        ("ts <=> 1", ""),
        ("ts <@period", ""),
        ("ts + 1 > 5", ""),
        ("u.ts > 5", ""),
        ("ts NOT BETWEEN 1 AND 2", ""),
        ("ts BETWEEN SYMMETRIC 2 AND 1", ""),
        ("ts BETWEEN 1 AND 2 IS FALSE", ""),
        ("v BETWEEN 1 AND ts > 2", ""),
        ("ts > ?", ""),
        ("ts > :a AND v > ?", ""),
    ],
)
def test_conditions(condition, expected):
    assert limits(f"SELECT * FROM t @G WHERE {condition}") == expected


@pytest.mark.parametrize(
    "value",
    [
        "-5",
        "TIMESTAMP WITH TIME ZONE '2026-01-01 10:00+01'",
        "'2026-01-01'::timestamp(3) AT TIME ZONE 'UTC'",
        "CAST(:a AS date) + 1",
        "now() - INTERVAL '6 hours'",
        "current_timestamp - $1 * INTERVAL 1 DAY 2 HOURS",
        "date_trunc('day', now()) - '1 day'::interval",
        "current_date - 7",
    ],
)
def test_values_that_can_be_repeated(value):
    assert limits(f"SELECT * FROM t @G WHERE ts < {value}") == f"< ({value})"


@pytest.mark.parametrize(
    "value",
    [
        "v",
        "date",
        "interval - 1",
        "now() - v",
        "date_trunc('day', v)",
        "clock_timestamp()",
        "mine.now()",
        "now() - random() * INTERVAL '1 day'",
        "(SELECT max(ts) FROM u)",
        "ALL ('{1,2}')",
        "'a' COLLATE nocase",
        "TIMESTAMP 'now'",
        "'{{ start }}'",
        "time_bucket('1 hour', now())",
    ],
)
def test_values_that_cannot(value):
    assert limits(f"SELECT * FROM t @G WHERE ts > {value}") == ""


@pytest.mark.parametrize("now", ["datetime('now', '-6 hours')", "unixepoch() - 60", "date(:day)"])
def test_the_clock_of_sqlite_is_only_a_lower_limit(now):
    assert limits(f"SELECT * FROM t @G WHERE ts BETWEEN {now} AND {now}", "sqlite") == f">= ({now})"
    assert limits("SELECT * FROM t @G WHERE ts < date('2026-01-31')", "sqlite") == "< (date('2026-01-31'))"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM (SELECT ts, v FROM t @G WHERE ts > 1) f WHERE f.ts < 5", "> 1 AND < 5"),
        ("WITH f AS (SELECT * FROM t @G) SELECT sum(v) OVER () FROM f WHERE ts > 1", "> 1"),
        ("SELECT * FROM u LEFT JOIN t @G ON true WHERE t.ts > 1", "> 1"),
        (f"SELECT * FROM t GAP FILL ({HOURLY} FOR EACH (FROM u) FROM a TO b) WHERE ts > 1", "> 1"),
        ("SELECT * FROM t @G LEFT JOIN u ON t.ts > 1", ""),
        ("SELECT * FROM (SELECT * FROM t WHERE ts > 1) @G", ""),
        ("SELECT * FROM (SELECT ts, lag(v) OVER (ORDER BY ts) FROM t @G) f WHERE ts > 1", ""),
        ("SELECT * FROM (SELECT * FROM t @G LIMIT 5) f WHERE ts > 1", ""),
        ("SELECT * FROM u ASOF JOIN t @G ON u.ts >= t.ts WHERE t.ts > 1", ""),
        ("WITH f AS (SELECT * FROM t @G) SELECT (SELECT max(v) FROM f) FROM f WHERE ts > 1", ""),
    ],
)
def test_readers(sql, expected):
    assert limits(sql) == expected


def test_only_the_last_of_two_clauses_is_narrowed():
    found = compiler.clauses(expand("SELECT * FROM t @G @G WHERE ts > 1"), "postgres")
    assert [len(each.clause.time_filter) for each in found] == [0, 1]


@pytest.mark.parametrize(
    ("bound", "may_read"),
    [
        ("first", True),
        ('"first"', True),
        ("first - 1", True),
        ("{{ a }}", True),
        ("(SELECT 1)", True),
        (":a", False),
        ("now() - INTERVAL 1 DAY", False),
        ("'{{ a }}'", False),
    ],
)
def test_whether_a_bound_may_read_the_columns_of_for_each(bound, may_read):
    assert options(f"{HOURLY} FOR EACH (FROM u) FROM {bound} TO :b").start.may_read_columns == may_read


TABLE = "CREATE TABLE t (a int, b text, ts timestamp, v int)"
FILLED = f"GAP FILL (PARTITION BY a, b {HOURLY})"


def index_of(schema, target="postgres", sql=f"SELECT * FROM t {FILLED}"):
    index = clause_of(sql, target, schema).index
    return None if index is None else " ".join(column.name for column in index)


def made(definition):
    return f"{TABLE}; CREATE INDEX i ON t {definition}"


BOTH = [
    (TABLE, None),
    (made("(b, a, ts)"), "b a"),
    (made('(A ASC, "b", ts DESC, (v + 1))'), "a b"),
    (f"{TABLE}; CREATE UNIQUE INDEX IF NOT EXISTS i ON t (a, b, ts)", "a b"),
    (TABLE[:-1] + ", PRIMARY KEY (b, a, ts))", "b a"),
    (TABLE[:-1].replace("TABLE", "TABLE IF NOT EXISTS") + ", CONSTRAINT c UNIQUE (a, b, ts, v))", "a b"),
    (made("(a, ts, b)"), None),
    (made("(a, b, v, ts)"), None),
    (made("(a, b)"), None),
    (made("(a, b DESC, ts)"), None),
    (made("(a, lower(b), ts)"), None),
    (made("(a, b, ts) WHERE v > 0"), None),
    (made("(a, b, ts) WHERE v > 0; CREATE INDEX IF NOT EXISTS i ON t (a, b, ts)"), None),
    (made("(a, b, ts); DROP INDEX IF EXISTS i"), None),
    (made("(a, b, ts); CREATE INDEX j ON t (v); DROP INDEX j"), "a b"),
    (made(f"(a, b, ts); DROP TABLE t; {TABLE}"), None),
    (made("(a, b, ts); ALTER TABLE t RENAME TO u; CREATE VIEW t AS SELECT * FROM u"), None),
]
POSTGRES = [
    (f"{TABLE}; CREATE INDEX ON t USING btree (a, b, ts DESC NULLS FIRST) INCLUDE (v)", "a b"),
    (f"{TABLE}; ALTER TABLE ONLY t ADD CONSTRAINT c PRIMARY KEY (a, b, ts)", "a b"),
    (f"{TABLE}; ALTER TABLE t ADD CONSTRAINT c UNIQUE (a, b, ts); ALTER TABLE t DROP CONSTRAINT c", None),
    (made("(a, b) INCLUDE (ts)"), None),
    (made("USING brin (a, b, ts)"), None),
    (made('(a, b COLLATE "POSIX", ts)'), None),
    (made("(a, b text_pattern_ops, ts)"), None),
    (made("(a, b, ts NULLS FIRST)"), None),
    (made("(a, b, ts DESC NULLS LAST)"), None),
    (made("(a, b, ts); ALTER INDEX i RENAME TO j; DROP INDEX j"), None),
    (f"{TABLE}; CREATE INDEX ON t (a, b, ts); DROP INDEX t_a_b_ts_idx", None),
    (made("(a, b, ts); CREATE TABLE child () INHERITS (t)"), None),
    (made("(a, b, ts); ALTER TABLE t ENABLE ROW LEVEL SECURITY"), None),
    (f"{TABLE} PARTITION BY RANGE (ts); CREATE INDEX i ON ONLY t (a, b, ts)", None),
]
SQLITE = [
    (TABLE[:-1] + ", PRIMARY KEY (a, b, ts)) WITHOUT ROWID", "a b"),
    (f"{TABLE}; CREATE INDEX main.i ON t ([a], `b`, ts)", "a b"),
    (made("(a, b COLLATE NOCASE, ts)"), None),
    (made(f"(a, b, ts); {TABLE.replace('TABLE', 'TEMP TABLE')}"), None),
]


@pytest.mark.parametrize(("ddl", "expected"), BOTH + SQLITE)
def test_indexes_on_sqlite(ddl, expected):
    connection = sqlite3.connect(":memory:")
    connection.executescript(ddl)
    assert index_of(read_schema(connection, None, "")[1], "sqlite") == expected
    connection.close()
    assert index_of(ddl, "sqlite") == expected


@pytest.mark.parametrize(("ddl", "expected"), BOTH + POSTGRES)
def test_indexes_on_postgres(postgres, ddl, expected):
    postgres.execute("BEGIN; CREATE SCHEMA indexes; SET LOCAL search_path = indexes")
    try:
        postgres.execute(f"DROP TABLE IF EXISTS t; {ddl}")
        assert index_of(postgres.schema()) == expected
    finally:
        postgres.execute("ROLLBACK")
    assert index_of(ddl) == expected


@pytest.mark.parametrize("column", ["ts INTEGER PRIMARY KEY", "ts TEXT NOT NULL UNIQUE"])
def test_an_index_on_the_time_alone(column):
    ddl, sql = f"CREATE TABLE t ({column}, v REAL)", f"SELECT * FROM t GAP FILL ({HOURLY})"
    connection = sqlite3.connect(":memory:")
    connection.execute(ddl)
    assert index_of(read_schema(connection, None, "")[1], "sqlite", sql) == index_of(ddl, "sqlite", sql) == ""
    connection.close()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT * FROM (SELECT a AS b, b AS a, ts FROM t) {FILLED}", "b a"),
        (f"SELECT * FROM (SELECT * FROM (SELECT * FROM t WHERE v > 0) AS r) {FILLED}", None),
        (f"SELECT * FROM (SELECT * FROM t WHERE v > 0) AS r (b, a) {FILLED}", None),
        (f"SELECT * FROM t {FILLED} WHERE a = 1 AND v > 0", "a b"),
        (f"SELECT * FROM t {FILLED} WHERE 1 = b AND a IN (1, 2)", "a b"),
        (f"SELECT * FROM t {FILLED} WHERE b = 1", None),
        (f"SELECT * FROM t {FILLED} WHERE a > 1", None),
        (f"SELECT * FROM t {FILLED} WHERE a = 1 OR a > 5", None),
        (f"SELECT * FROM t {FILLED} WHERE a IN {tuple(range(21))}", None),
        (f"SELECT * FROM public.t AS r (b, a) {FILLED}", "b a"),
        (f"SELECT * FROM (SELECT a, a AS b, ts FROM t) {FILLED}", None),
        (f"SELECT * FROM (SELECT a + 1 AS a, b, ts FROM t) {FILLED}", None),
        (f"SELECT * FROM (SELECT * FROM t LIMIT 5) {FILLED}", None),
        (f"SELECT * FROM (SELECT t.* FROM t, u) {FILLED}", None),
        (f"SELECT * FROM other.t {FILLED}", None),
        (f"WITH c AS (SELECT * FROM t) SELECT * FROM c {FILLED}", None),
        (f"DROP INDEX public.i; SELECT * FROM t {FILLED}", None),
        (f"DROP INDEX i; CREATE INDEX j ON t (b, a, ts); SELECT * FROM t {FILLED}", "b a"),
        (f"DROP INDEX i; BEGIN; CREATE INDEX j ON t (b, a, ts); ROLLBACK; SELECT * FROM t {FILLED}", None),
    ],
)
def test_an_index_is_followed_through_the_script(sql, expected):
    assert index_of(made("(a, b, ts)"), sql=sql) == expected
