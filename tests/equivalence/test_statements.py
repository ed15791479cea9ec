"""The clause works wherever a relation can stand, and the SQL around it keeps its meaning."""

import re

import pytest

from . import clock
from .bench import each, needs_schema, not_on, on
from .readings import CLAUSE, GAP_FILL, READINGS, filled
from .table import Table
from .versions import SPARK

KEYS = Table.of({"id": "int", "label": "text"}, [[1, "one"], [2, "two"], [4, "four"]])
FILLED = filled()
KEYED = FILLED.where(lambda row: row["k"] in (1, 2))
LABELS = {1: "one", 2: "two"}
HALF_HOURS = CLAUSE.replace("1 HOUR", "30 MINUTES")


@pytest.fixture(autouse=True)
def tables(bench):
    bench.load(READINGS)
    bench.load(KEYS, "ids")


def labelled(table: Table) -> Table:
    rows = [row | {"id": row["k"], "label": LABELS[row["k"]]} for row in table.rows]
    return Table(table.columns | KEYS.columns, rows)


POSITIONS = {
    "in a CTE, and over one": (
        f"WITH a AS (SELECT * FROM t), b AS (SELECT * FROM a {GAP_FILL}) SELECT * FROM b",
        FILLED,
    ),
    "over a CTE that renames": (
        f"WITH c(note, k, ts, n, v) AS (SELECT note, k, ts, v, n FROM t) SELECT * FROM c {GAP_FILL}",
        filled(READINGS.renamed({"v": "n", "n": "v"})),
    ),
    "over a CTE that hides a table": (
        f"WITH ids AS (SELECT * FROM t) SELECT * FROM ids {GAP_FILL}",
        FILLED,
    ),
    "beside a recursive CTE": (
        "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2) "
        f"SELECT * FROM t {GAP_FILL} WHERE k IN (SELECT i FROM r)",
        KEYED,
    ),
    "over a union without an alias": (
        f"SELECT * FROM (SELECT * FROM t WHERE k = 1 UNION ALL SELECT * FROM t WHERE k = 2) {GAP_FILL}",
        KEYED,
    ),
    "over a bracketed join": (
        f"SELECT * FROM (t JOIN ids ON t.k = ids.id) {GAP_FILL} AS f",
        filled(labelled(READINGS.where(lambda row: row["k"] in LABELS))),
    ),
    "left of a join, by the table's name": (
        f"SELECT t.*, ids.* FROM t {GAP_FILL} JOIN ids ON t.k = ids.id",
        labelled(KEYED),
    ),
    "right of a join, by the relation's alias": (
        f"SELECT r.*, ids.* FROM ids JOIN t AS r {GAP_FILL} ON r.k = ids.id",
        labelled(KEYED),
    ),
    "before a comma, by the result's alias": (
        f"SELECT * FROM t r {GAP_FILL} f, ids WHERE f.k = ids.id",
        labelled(KEYED),
    ),
    "twice, in a set operation": (
        f"SELECT * FROM t GAP FILL ({HALF_HOURS}) EXCEPT SELECT * FROM t {GAP_FILL}",
        filled(clause=HALF_HOURS).where(lambda row: row not in FILLED.rows),
    ),
    "named columns, in a union by position": (
        f"SELECT n, ts, note FROM t {GAP_FILL} UNION ALL SELECT n, ts, note FROM t",
        Table(FILLED.columns, FILLED.rows + READINGS.rows).select("n", "ts", "note"),
    ),
    "one inside another": (
        f"SELECT * FROM (SELECT * FROM t {GAP_FILL} WHERE k = 1 OR k = 2) GAP FILL ({HALF_HOURS})",
        filled(KEYED, HALF_HOURS),
    ),
    "in a correlated subquery": (
        f"SELECT * FROM ids WHERE EXISTS (SELECT 1 FROM t {GAP_FILL} f WHERE f.k = ids.id AND f.v = 20.5)",
        KEYS.where(lambda row: row["id"] == 1),
    ),
    "in a lateral subquery": (
        f"SELECT f.* FROM ids, LATERAL (SELECT * FROM t {GAP_FILL} WHERE t.k = ids.id) f",
        KEYED,
    ),
    "over a correlated relation": (
        f"SELECT f.* FROM ids, LATERAL (SELECT * FROM (SELECT * FROM t WHERE t.k = ids.id) s {GAP_FILL}) f",
        KEYED,
    ),
    "among comments, in lower case, with CRLF": (
        f"-- gap fill (\r\nselect * /* from ids {GAP_FILL} */ from t -- )\r\n"
        f"gap /* ( */ fill ( -- it's\r\n{CLAUSE.lower()} -- )\r\n) -- end",
        FILLED,
    ),
    "under ORDER BY and LIMIT": (
        f"SELECT * FROM t {GAP_FILL} WHERE k = 1 ORDER BY ts LIMIT 1 OFFSET 1",
        KEYED.where(lambda row: (row["k"], row["ts"]) == (1, clock.read("2025-01-06 11:00"))),
    ),
}


@each(
    POSITIONS,
    **{
        engine: ["in a lateral subquery", "over a correlated relation"] for engine in ("sqlite", "clickhouse")
    },
    trino=["over a correlated relation"],  # It takes no window in a correlated subquery.
    spark=["over a correlated relation", *["beside a recursive CTE"] * (SPARK < (4, 1))],
)
def test_position(bench, example, schema):
    sql, expected = example
    if bench.name == "trino":
        sql = sql.replace("LIMIT 1 OFFSET 1", "OFFSET 1 LIMIT 1")
    bench.expect(sql, expected, schema)


@on("spark")
def test_correlated_relation(bench):
    bench.expect(*POSITIONS["over a correlated relation"])


FILTERS = {
    "key": ("k = 1", lambda row: row["k"] == 1),
    "NULL key": ("f.k IS NULL OR f.k > 1", lambda row: row["k"] != 1),
    "key and value": ("k < 3 AND v > 20.4", lambda row: row["k"] == 1 and row["v"] > 20.4),
    "key or an unfilled column": ("k = 1 OR note IS NULL", lambda row: row["k"] == 1 or not row["note"]),
    "time": (
        "ts > '2025-01-06 10:30:00' AND ts < '2025-01-06 11:30:00'",
        lambda row: row["ts"] == clock.read("2025-01-06 11:00"),
    ),
}


@each(FILTERS)
def test_an_outer_filter_changes_nothing_that_is_filled(bench, example, schema):
    condition, keep = example
    condition = re.sub("'(2025.*?)'", lambda time: bench.time(time[1]), condition)
    bench.expect(f"SELECT * FROM t {GAP_FILL} f WHERE {condition}", FILLED.where(keep), schema)


def test_a_filter_after_an_outer_join_stays_after_it(bench):
    sql = f"SELECT ids.* FROM ids LEFT JOIN t {GAP_FILL} f ON f.k = ids.id WHERE f.k IS NULL"
    bench.expect(sql, KEYS.where(lambda row: row["id"] == 4))


def test_unread_columns_still_order_rows_that_share_a_time(bench):
    rows = [["10:00", 1, 9], ["10:00", 2, 5], ["12:00", 1, 0]]
    table = Table.of({"ts": "timestamp", "a": "int", "b": "int"}, rows)
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (a FFILL, b FFILL)"
    bench.load(table)
    bench.expect(f"SELECT b FROM t GAP FILL ({clause})", filled(table, clause).select("b"))


def test_counts_in_scalar_subqueries(bench):
    added = f"SELECT count(*) FROM t GAP FILL ({CLAUSE} IS_GENERATED) WHERE is_generated"
    rows = bench.rows(f"SELECT (SELECT count(*) FROM t {GAP_FILL}), ({added})")
    assert rows == [(len(FILLED.rows), len(FILLED.rows) - len(READINGS.rows))]


def test_table_function(bench):
    relation, column = bench.pick(
        postgres=("generate_series(0, 4, 2) AS g(n)", "n"),
        duckdb=("range(0, 5, 2) AS g(n)", "n"),
        spark=("range(0, 5, 2)", "id"),
        clickhouse=("numbers(0, 5, 2)", "number"),
        trino=("UNNEST(sequence(0, 4, 2)) AS g(n)", "n"),
        sqlite=("json_each('[0, 2, 4]')", "atom"),
    )
    if needs_schema(bench.name):
        relation = f"(SELECT {bench.typed(column, 'int')} AS {column} FROM {relation})"
    rows = bench.rows(f"SELECT {column} FROM {relation} GAP FILL (ORDER BY {column} BIN WIDTH 1) ORDER BY 1")
    assert rows == [(0,), (1,), (2,), (3,), (4,)]


@not_on("sqlite")
def test_values_with_column_aliases(bench):
    relation = "(VALUES (1, 2), (3, 3)) AS s(n, v)"
    if needs_schema(bench.name):
        relation = f"(SELECT {bench.typed('n', 'int')} AS n, {bench.typed('v', 'int')} AS v FROM {relation})"
    sql = f"SELECT * FROM {relation} GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR))"
    bench.expect(sql, Table.of({"n": "int", "v": "int"}, [[1, 2], [2, 3], [3, 3]]))


@not_on("spark")
def test_qualified_table_name(bench, schema):
    place = bench.pick("main", postgres="pg_temp")
    if needs_schema(bench.name):
        ((place,),) = bench.rows(bench.pick("SELECT current_schema", clickhouse="SELECT currentDatabase()"))
        bench.schema = {f"{place}.t": bench.schema["t"]}
    bench.expect(f"SELECT t.* FROM {place}.t {GAP_FILL}", FILLED, schema)


def test_view_follows_its_table(bench, schema):
    bench.engine.execute(
        bench.compile(f"CREATE {bench.temp} VIEW live AS SELECT * FROM t {GAP_FILL}", schema)
    )
    try:
        if bench.name == "trino":  # whose memory connector cannot delete
            bench.load(READINGS.where(lambda row: row["k"] in (1, 2)))
        elif bench.name != "spark":  # where t is a view too
            delete = bench.pick("DELETE FROM t", clickhouse="ALTER TABLE t DELETE")
            bench.engine.execute(f"{delete} WHERE k IS NULL OR k = 3")
        bench.expect("SELECT * FROM live", bench.pick(KEYED, spark=FILLED))
    finally:
        bench.engine.execute("DROP VIEW live")


def test_create_table_as_and_insert(bench, schema):
    create = (
        f"CREATE TABLE kept {bench.pick('', spark='USING parquet')} AS SELECT * FROM t {GAP_FILL} WHERE k = 1"
    )
    bench.engine.execute(bench.compile(create, schema))
    try:
        bench.engine.execute(
            bench.compile(f"INSERT INTO kept SELECT * FROM t {GAP_FILL} WHERE k = 2", schema)
        )
        bench.expect("SELECT * FROM kept", KEYED)
    finally:
        bench.engine.execute("DROP TABLE kept")


def test_explain(bench):
    plan = str(bench.rows(f"EXPLAIN {bench.pick('', sqlite='QUERY PLAN')} SELECT * FROM t {GAP_FILL}"))
    says = {
        "postgres": "Scan on t",
        "sqlite": "SCAN t",
        "spark": "== Physical Plan ==",
        "clickhouse": "ReadFrom",
    }
    assert bench.pick("Scan", **says) in plan


@not_on("spark", "clickhouse", "trino")  # which run one statement at a time
def test_script_that_makes_its_own_table_and_fills_it_in_place(bench):
    columns = ", ".join(f"{name} {bench.type_of(kind)}" for name, kind in READINGS.columns.items())
    script = f"""
        CREATE TABLE made ({columns}); -- GAP FILL (;
        INSERT INTO made SELECT * FROM t WHERE note <> '; GAP FILL (';
        INSERT INTO made SELECT note, k, ts, v, n FROM made GAP FILL ({CLAUSE} IS_GENERATED AS g) WHERE g;
        DELETE FROM made WHERE k IS NULL
            OR k NOT IN (SELECT k FROM t {GAP_FILL} WHERE note IS NULL AND k > 0);
    """
    try:
        bench.engine.execute(bench.compile(script))
        bench.expect("SELECT * FROM made", KEYED)
    finally:
        bench.engine.execute("DROP TABLE IF EXISTS made")
