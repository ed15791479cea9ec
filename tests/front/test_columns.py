"""What the front end tells the lowering about a relation. It may know too little, never too much."""

import pytest

from gfc.ir import Kind, Stored
from tests.front.helpers import HOURLY, SMALL, WIDE, clause_of, options

DECIMAL = "numeric(5,2)"


@pytest.mark.parametrize(
    ("sql", "names", "type_"),
    [
        ("FROM t @G", "k ts v", DECIMAL),
        ("FROM public.t @G", "k ts v", DECIMAL),
        ("FROM archive.t @G", None, None),
        ("FROM (SELECT v, x.ts, 1 k FROM t x) @G", "v ts k", DECIMAL),
        ("FROM (SELECT k, ts, avg(v) AS v FROM t) @G", "k ts v", "NUMERIC"),
        ("FROM (SELECT k, ts, v + 1 v FROM t) @G", "k ts v", None),
        ("FROM (SELECT k, ts, avg(v)::bigint v FROM u) @G", "k ts v", "bigint"),
        ("FROM (SELECT k, ts, 1.5 + v::bigint AS v FROM u) @G", "k ts v", None),
        ("FROM (SELECT k, ts, CAST(v AS real) AS v FROM u) @G", "k ts v", "real"),
        ("FROM (SELECT k, ts, v, v IS NULL FROM t) @G", None, DECIMAL),
        ("FROM (SELECT k, ts, v, ts + INTERVAL '1' DAY FROM t) @G", None, DECIMAL),
        ("FROM (SELECT k, ts, v, date(ts) day FROM t) @G", "k ts v day", DECIMAL),
        ("FROM (SELECT t.*, u.a FROM t JOIN u ON true) @G", "k ts v a", DECIMAL),
        ("FROM (SELECT * FROM t JOIN u ON true) @G", None, DECIMAL),
        ("FROM (SELECT * FROM t JOIN u USING (v)) @G", None, None),
        ("FROM (SELECT * FROM t a JOIN t b USING (k, ts, v)) @G", None, DECIMAL),
        ("FROM (SELECT * REPLACE (1 AS v) FROM t) @G", None, None),
        ("FROM (SELECT * FROM t UNION ALL SELECT * FROM t) @G", "k ts v", DECIMAL),
        ("FROM (SELECT * FROM t UNION ALL SELECT 1, now(), 1e0) @G", "k ts v", None),
        ("FROM (SELECT * FROM t UNION ALL BY NAME SELECT 1 AS a) @G", None, None),
        ("FROM (SELECT v, ts, 1, 2 AS b FROM t) x(v, ts, k) @G", "v ts k b", DECIMAL),
        ("FROM (VALUES (1, now(), 2)) x(k, ts, v) @G", "k ts v", None),
        ("FROM u x(k, ts, v) @G", None, None),
        ("WITH a AS (FROM t), b(k, v, ts) AS (SELECT k, v, ts FROM a) FROM b @G", "k v ts", DECIMAL),
        ("WITH t AS (SELECT k, ts, 1 AS v FROM t) FROM t @G", "k ts v", None),
        ("WITH t AS (SELECT 1) FROM public.t @G", "k ts v", DECIMAL),
        ("WITH RECURSIVE t AS (SELECT 1 k, now() ts, 1 v UNION SELECT * FROM t) FROM t @G", "k ts v", None),
        ("SELECT (WITH t AS (SELECT 1) SELECT 1) FROM t @G", "k ts v", DECIMAL),
        ("FROM t GAP FILL (ORDER BY k BIN WIDTH 1 BIN_START) @G", "k ts v bin_start", DECIMAL),
    ],
)
def test_columns_are_followed(sql, names, type_):
    clause = clause_of(sql, schema=SMALL)
    columns, found = clause.relation.columns, clause.fills[0].column.type
    assert (columns and " ".join(column.name for column in columns)) == names
    assert (found and found.sql) == type_


def test_time_bucket_keeps_the_type():
    clause = clause_of("FROM (SELECT k, time_bucket('1 hour', ts) ts, v FROM t) @G", schema=SMALL)
    assert clause.time.type.sql == "TIMESTAMP"


@pytest.mark.parametrize(
    ("sql", "stored"),
    [
        ("FROM aux.r @G", Stored("aux", "r", "v")),
        ("WITH a AS (SELECT k, ts, x AS v FROM r) FROM (SELECT * FROM a) @G @G", Stored(None, "r", "x")),
        ("FROM (SELECT d.k, r.ts, r.v FROM d JOIN r ON 1) @G", Stored(None, "r", "v")),
        ("FROM (SELECT k, ts, v * 1 AS v FROM r) @G", None),
        ("FROM (SELECT k, ts, v FROM r UNION SELECT 1, 2, 3) @G", None),
        ("FROM r x(k, ts, v) @G", None),
    ],
)
def test_stored_columns_need_no_schema(sql, stored):
    assert clause_of(sql, "sqlite").fills[0].column.stored == stored


@pytest.mark.parametrize(
    ("sql", "is_table"),
    [
        ("FROM t @G", True),
        ("FROM u @G", False),
        ("WITH a AS (SELECT k, ts, v FROM t WHERE k IN (1, 2) AND (v > $1)) FROM a @G", True),
        ("CREATE VIEW t AS SELECT random(); FROM t @G", False),
        ("WITH t AS (FROM t LIMIT 5) FROM t @G", False),
        ("FROM (FROM t FETCH FIRST 5 ROWS ONLY) @G", False),
        ("FROM (FROM t WHERE (random() < 0.5)) @G", False),
        ("FROM (FROM t WHERE k IN (SELECT 1)) @G", False),
        ("FROM (FROM t WHERE k = ?) @G", False),
        ("FROM (FROM t WHERE k = %s) @G", False),
        ("FROM (FROM t WHERE doc ? 'a') @G", True),
        ("FROM (SELECT DISTINCT ON (k) * FROM t) @G", False),
        ("FROM (FROM t USING SAMPLE 5) @G", False),
        ("FROM t TABLESAMPLE SYSTEM (5) @G", False),
        ("FROM (FROM t, u) @G", False),
        ("FROM f() @G", False),
    ],
)
def test_what_may_be_read_twice(sql, is_table):
    assert clause_of(sql, schema=SMALL).relation.is_table is is_table


@pytest.mark.parametrize(
    ("sql", "is_seen"),
    [
        ("SELECT k, count(*), t.v * 2 FROM t @G", False),
        ("WITH a AS (SELECT * FROM t @G) SELECT a.k FROM a ORDER BY 1", False),
        ("SELECT k FROM (SELECT x.* FROM (SELECT * FROM t @G) x)", False),
        ("SELECT u.* FROM u JOIN t @G ON true", False),
        ("SELECT * FROM t @G", True),
        ("FROM t @G", True),
        ("SELECT t.* FROM t @G", True),
        ("SELECT to_json(f) FROM t @G f", True),
        ("SELECT (SELECT row(t.*)) FROM t @G", True),
        ("SELECT a FROM t @G f(a)", True),
        ("SELECT k FROM (SELECT * FROM t @G ORDER BY 1 LIMIT 3) s", True),
        ("SELECT k FROM (SELECT * FROM t @G UNION SELECT 1, 2, 3) s", True),
        ("WITH a AS (SELECT * FROM t @G) SELECT k FROM a UNION TABLE a", True),
        ("WITH a(x) AS (SELECT * FROM t @G) SELECT x FROM a", True),
        ("WITH RECURSIVE b AS (FROM a), a AS (FROM t @G) FROM b", True),
        ("SELECT 1 WHERE (1, 2, 3) IN (SELECT * FROM t @G)", True),
        ("UPDATE u SET a = 1 FROM t @G RETURNING *", True),
        ("SELECT {{ columns }} FROM t @G", True),
        ("SELECT k, count(*) FROM t @G GROUP BY k", False),
        ("SELECT k FROM (SELECT * FROM t @G GROUP BY k, ts, v) s", True),
        ("WITH a AS (SELECT * FROM t @G) SELECT k FROM a NATURAL JOIN a b", True),
        ("SELECT f.to_jsonb FROM t @G f", True),
    ],
)
def test_whether_the_order_of_columns_is_seen(sql, is_seen):
    assert clause_of(sql).relation.order_is_seen is is_seen


@pytest.mark.parametrize(
    ("rest", "pushed"),
    [
        ("WHERE k = 7 AND v > 1 AND ts > '2026-01-01'", "k = 7"),
        ("f WHERE (f.k IN (1, 2)) AND 0 < k ORDER BY 1", "k IN (1, 2) AND 0 < k"),
        ("WHERE v BETWEEN 1 AND 2 AND k BETWEEN -3 AND 4", "k BETWEEN -3 AND 4"),
        ("WHERE k = '1'::bigint AND k < DATE '2026-01-01'", "k = '1'::bigint AND k < DATE '2026-01-01'"),
        ("WHERE k = 1 AND (CASE WHEN a THEN b END)", "k = 1"),
        ("WHERE k = $1", None),
        ("WHERE k = 'a'::text", None),
        ("WHERE k = N'a'", None),
        ("WHERE k = 1 AND limit > 0 OR b", None),
        ("WHERE v BETWEEN and AND k = 1", None),
        ("WHERE doc -> 'a' AND k = 1", None),
        ("WHERE k = 1 AND v = 2 OR k = 3", "(k = 1 OR k = 3)"),
        ("FULL JOIN u ON true WHERE t.k = 1 AND u.k = 2", "k = 1"),
        ("WHERE k = 1 OR v = 2", None),
        ("WHERE NOT k = 1", None),
        ("WHERE k IS NULL", None),
        ("WHERE k = v", None),
        ("WHERE k = ?", None),
        ("WHERE k = 1 IS NOT TRUE", None),
        ("WHERE v BETWEEN 1 AND k = 1", None),
        ("WHERE CASE WHEN a AND k = 1 AND b THEN c END", None),
        ("WHERE k = 1 AND a = offset OR b", None),
        ("WHERE k = 1 AND {{ more }}", None),
        ("f(v, k) WHERE k = 1", None),
        ("FULL JOIN u USING (k) WHERE k = 1", None),
        ("POSITIONAL JOIN u WHERE t.k = 1", None),
        ("ON CONFLICT (k) DO UPDATE SET v = 1 WHERE k = 1", None),
    ],
)
def test_partition_filter(rest, pushed):
    assert clause_of(f"SELECT * FROM t @G {rest}").relation.partition_filter == pushed


def test_a_parameter_is_pushed_where_it_cannot_change_how_the_key_compares():
    sql = "SELECT * FROM t @G WHERE k = $1"
    assert clause_of(sql, "sqlite").relation.partition_filter == "k = $1"
    assert clause_of(sql, schema=SMALL).relation.partition_filter == "k = $1"
    assert clause_of(sql, schema={"t": {**SMALL["t"], "k": "text"}}).relation.partition_filter is None


@pytest.mark.parametrize(
    ("sql", "pushed"),
    [
        ("SELECT * FROM (SELECT * FROM t @G) f WHERE f.k = 1", "k = 1"),
        ("SELECT * FROM (SELECT t.k, v FROM t @G WHERE k > 0) f WHERE k = 1", "k > 0 AND k = 1"),
        ("WITH f AS (SELECT * FROM t @G) SELECT f.v FROM f JOIN u ON true WHERE f.k = 1", "k = 1"),
        ("WITH f AS (SELECT * FROM t @G), g AS (SELECT k FROM f) SELECT * FROM g WHERE k = 1", "k = 1"),
        ("WITH f AS (SELECT * FROM t @G) SELECT * FROM f WHERE k = 1 UNION ALL SELECT * FROM F", None),
        ("WITH f AS (SELECT * FROM t @G) SELECT * FROM f WHERE k = 1 AND v IN f", None),
        ("WITH f AS (SELECT * FROM t @G) SELECT (SELECT 1 FROM 'f') FROM f WHERE k = 1", None),
        ("WITH f AS (SELECT * FROM t @G) SELECT ({{ total() }}) FROM f WHERE k = 1", None),
        (r'WITH f AS (SELECT * FROM t @G) SELECT (SELECT 1 FROM U&"\0066") FROM f WHERE k = 1', None),
        ("WITH f (v, k) AS (SELECT * FROM t @G) SELECT * FROM f WHERE k = 1", None),
        ("SELECT * FROM (SELECT * FROM t @G) f (v, k) WHERE k = 1", None),
        ("SELECT * FROM (SELECT * FROM t @G LIMIT 5) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT * FROM t @G EXCEPT SELECT * FROM u) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT v AS k FROM t @G) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT v k FROM t @G) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT v.k FROM t @G) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT * REPLACE (v AS k) FROM t @G) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT k, sum(v) OVER () FROM t @G) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT DISTINCT ON (v) k FROM t @G) f WHERE k = 1", None),
        ("SELECT * FROM (SELECT v FROM t @G) f, u WHERE k = 1", None),
        ("SELECT * FROM (SELECT u.* FROM t @G, u) f WHERE k = 1", None),
        ("SELECT * FROM u ANTI JOIN t @G ON true WHERE k = 1", None),
    ],
)
def test_a_partition_filter_passes_through_plain_selects(sql, pushed):
    assert clause_of(sql).relation.partition_filter == pushed


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("'1'", Kind.TEXT),
        ("true", Kind.BOOLEAN),
        ("-1", Kind.INTEGER),
        ("1.0", Kind.DECIMAL),
        ("1e3", Kind.DECIMAL),
        ("NULL", None),
        ("'{{ a }}'", None),
        ("1 + 1", None),
    ],
)
def test_the_kind_of_a_literal(written, kind):
    assert options(f"{HOURLY} FILL (v CONSTANT {written})").fills[0].constant.kind is kind


@pytest.mark.parametrize(
    ("option", "columns"),
    [
        ("ONE ROW PER BIN", "k int, ts TIMESTAMP"),
        (
            "ONE ROW PER BIN FILL (s FFILL, v LINEAR) IS_GENERATED AS d BIN_START",
            f"k int, ts TIMESTAMP, s varchar(3), v {DECIMAL}, bin_start TIMESTAMP, d BOOLEAN",
        ),
        (
            "AGGREGATE (count(*) AS n, max(t.d) AS v, sum(v) + 1 AS w) FILL (w FFILL)",
            "k int, ts TIMESTAMP, n BIGINT, v date, w None",
        ),
        ("AGGREGATE (min(time_bucket('1 hour', z)) AS z)", "k int, ts TIMESTAMP, z TIMESTAMPTZ"),
        ("ONE ROW PER BIN FOR EACH (SELECT k::bigint AS k, ts FROM t) FROM ts TO ts", "k None, ts TIMESTAMP"),
    ],
)
def test_the_columns_of_a_resampled_relation(option, columns):
    sql = f"FROM t GAP FILL (PARTITION BY k {HOURLY} {option}) GAP FILL ({HOURLY})"
    found = clause_of(sql, schema=WIDE).relation.columns
    assert ", ".join(f"{column.name} {column.type and column.type.sql}" for column in found) == columns


def test_a_resampled_relation_is_listed_without_a_schema():
    sql = f"FROM u GAP FILL (PARTITION BY k {HOURLY} AGGREGATE (count(*) AS v)) @G"
    assert [column.name for column in clause_of(sql).relation.columns] == ["k", "ts", "v"]
    assert clause_of(sql.replace("BY k", "BY {{ key }}")).relation.columns is None


def test_an_aggregate_has_a_type_and_on_sqlite_a_place():
    body = f"{HOURLY} AGGREGATE (max(v) AS a) FILL (a LINEAR)"
    assert options(body, "duckdb", SMALL).fills[0].column.type.sql == DECIMAL
    assert options(body, "sqlite").fills[0].column.stored == Stored(None, "t", "v")


def test_no_filter_is_pushed_past_for_each():
    sql = f"SELECT * FROM t GAP FILL (PARTITION BY k {HOURLY} FOR EACH (FROM u) FROM a TO b) WHERE k = 1"
    assert clause_of(sql).relation.partition_filter is None
