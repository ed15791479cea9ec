"""What only ClickHouse has: columns without NULL, its own types and DDL, and settings that change its SQL."""

from datetime import date, datetime, timezone
from decimal import Decimal
from fractions import Fraction
from itertools import product

import jinja2
import pytest

import gfc
from gfc.engines import EngineError
from gfc.engines.base import View

from .bench import on
from .case import Case, load_cases
from .model import rounded
from .readings import CLAUSE, GAP_FILL, READINGS, filled
from .table import Table

pytestmark = on("clickhouse")


def make(bench, columns: str, rows: str, table: str = "t", engine: str = "Memory") -> None:
    bench.engine.execute(f"CREATE OR REPLACE TABLE {table} ({columns}) ENGINE = {engine}")
    bench.engine.execute(f"INSERT INTO {table} VALUES {rows}")
    bench.schema = {table: dict(bench.engine.schema()[table])}


def result(bench, sql: str, schema) -> tuple[list[str], list[tuple]]:
    found = bench.engine.query(bench.compile(sql, schema))
    return found.types, found.rows()


def steps(options: str = "", head: str = "") -> str:
    return f"SELECT * FROM t GAP FILL ({head} ORDER BY n BIN WIDTH 1 {options}) ORDER BY n"


# NULL


def test_only_a_column_that_may_gain_a_null_becomes_nullable(bench, schema):
    columns = "k UInt8, n Int32, a Int16, b String, c Float64, d Date, e UInt8"
    make(bench, columns, "(1, 1, 10, 'x', 1, '2025-01-01', 7), (1, 3, 20, 'y', 2, '2025-01-02', 7)")
    options = "FROM 0 TO 3 FILL (a LINEAR, b FFILL, e CONSTANT 0) IS_GENERATED"
    types, rows = result(bench, steps(options, "PARTITION BY k"), schema)
    nullable = [f"Nullable({name})" for name in ("Int16", "String", "Float64", "Date")]
    assert types == ["UInt8", "Int32", *nullable, "UInt8", "Bool"]
    assert rows[::2] == [(1, 0, None, None, None, None, 0, True), (1, 2, 15, "x", None, None, 0, True)]


def test_an_aggregate_of_an_empty_bin_is_null_and_not_zero(bench):
    make(bench, "n Int32, v Int32, s String", "(0, 5, 'x'), (2, 7, 'y')")
    aggregates = "sum(v) AS v, max(v) - min(v) AS spread, argMax(s, v) AS s, round(avg(v)) AS m, uniq(v) AS u"
    assert bench.rows(steps(f"AGGREGATE ({aggregates})"))[:2] == [(0, 5, 0, "x", 5, 1), (1, *[None] * 4, 0)]


@pytest.mark.parametrize(
    ("type_", "value"),
    [("Array(String)", "['a']"), ("Map(String, Int8)", "{'a': 1}"), ("Tuple(a Int8, b Int8)", "(1, 2)")],
)
def test_a_type_without_null_is_an_error_that_says_so(bench, type_, value, schema):
    make(bench, f"n Int32, tags {type_}", f"(1, {value}), (3, {value})")
    for options in "", "FILL (tags FFILL)", "ONE ROW PER BIN FILL (tags BFILL)":
        with pytest.raises(gfc.CompileError, match=r"tags is \w+\(.*\), which cannot be NULL"):
            bench.compile(steps(options), schema)
    untyped = steps().replace("FROM t", "FROM (SELECT n, identity(tags) AS tags FROM t)")
    bench.expect_error(untyped, "the type of tags cannot be NULL", schema)
    assert len(bench.rows(steps(head="PARTITION BY tags"), schema)) == 3


def test_an_array_may_have_a_constant(bench, schema):
    make(bench, "n Int32, tags Array(String)", "(1, ['a']), (3, ['b'])")
    rows = [(1, ["a"]), (2, []), (3, ["b"])]
    assert result(bench, steps("FILL (tags CONSTANT [])"), schema) == (["Int32", "Array(String)"], rows)


def test_very_many_columns_order_rows_that_share_a_time_as_few_do(bench, schema):
    columns = {"n": "int"} | {f"v{at}": "double" for at in range(30)}
    ties = [[n, *[1] * 28, *pair] for n in (0, 2) for pair in product([None, "NaN", -1, 5], repeat=2)]
    fills = ", ".join(f"v{at} {('FFILL', 'BFILL')[at % 2]}" for at in range(30))
    case = Case(Table.of(columns, ties), f"ORDER BY n BIN WIDTH 1 FILL ({fills})")
    bench.check(case, "schema" if schema else "no schema")


# Types

OTHER_TYPES = {
    "LowCardinality(String)": "'a'",
    "LowCardinality(Nullable(String))": "'a'",
    "FixedString(2)": "'ab'",
    "Enum8('a' = 1, 'it\\'s' = 2)": "'a'",
    "UUID": "'00000000-0000-0000-0000-000000000001'",
    "IPv4": "'192.0.2.1'",
    "Bool": "true",
    "Date": "'2025-01-06'",
    "DateTime('Asia/Tokyo')": "'2025-01-06 10:00:00'",
    "DateTime64(2)": "'2025-01-06 10:00:00.25'",
    "UInt64": "18446744073709551615",
    "Decimal(50, 3)": "1.125",
    "SimpleAggregateFunction(max, Int16)": "-7",
}


@pytest.mark.parametrize("method", ["NULL", "FFILL", "BFILL", "CONSTANT {}"])
def test_other_types_are_carried_and_take_constants(bench, method, schema):
    columns = ", ".join(f"c{at} {type_}" for at, type_ in enumerate(OTHER_TYPES))
    values = ", ".join(OTHER_TYPES.values())
    make(bench, f"n Int32, {columns}", f"(1, {values}), (3, {values})")
    fills = ", ".join(f"c{at} {method.format(value)}" for at, value in enumerate(OTHER_TYPES.values()))
    (_, *own), _ = bench.rows("SELECT * FROM t")
    types, rows = result(bench, steps(f"FILL ({fills})"), schema)
    assert rows == [(1, *own), (2, *([None] * len(own) if method == "NULL" else own)), (3, *own)]
    for declared, got in zip(OTHER_TYPES, types[1:], strict=True):
        assert declared in got or any(name in declared and name in got for name in ("String", "Int16"))


@pytest.mark.parametrize(
    ("type_", "low", "high"),
    [
        ("Int8", -128, 127),
        ("UInt8", 255, 0),
        ("UInt64", 2**64 - 1, 1),
        ("UInt64", 2**64 - 1, 2**64 - 4),
        ("Int128", -(2**127), 2**127 - 1),
        ("UInt128", 2**128 - 1, 2**127),
        ("Int256", -(10**70), 10**70 + 1),
        ("Decimal(60, 20)", Decimal(f"-{'9' * 40}.5"), Decimal("1e-20")),
    ],
)
def test_linear_never_wraps_around(bench, type_, low, high):
    make(
        bench,
        f"n Int32, v {type_}",
        f"(0, '{low:f}'), (6, '{high:f}')" if "Dec" in type_ else f"(0, '{low}'), (6, '{high}')",
    )
    line = (Fraction(low) + (Fraction(high) - Fraction(low)) * n / 6 for n in range(7))
    expected = [(n, rounded(value, 20 * ("Dec" in type_))) for n, value in enumerate(line)]
    assert result(bench, steps("FILL (v LINEAR)"), True) == (["Int32", f"Nullable({type_})"], expected)


@pytest.mark.parametrize(
    ("columns", "rows", "clause", "message"),
    [
        ("n UInt64", "(1), (18446744073709551615)", "n BIN WIDTH 1", "must hold integers within"),
        ("n UInt8", "(1), (3)", "n BIN WIDTH 1 FROM -2", "cannot be safely converted"),
        ("n Int8, v Int256", f"(0, '1'), (9, '{5 * 10**76}')", "n BIN WIDTH 1 FILL (v LINEAR)", "too large"),
        ("n Int8, v Int8", "(0, 1), (2, 1)", "n BIN WIDTH 1 FILL (v CONSTANT 300)", "safely converted"),
        (
            "n Int8, v Date",
            "(0, 1), (2, 1)",
            "n BIN WIDTH 1 FILL (v CONSTANT '1960-01-01')",
            "out of the range",
        ),
        ("d Date", "('1970-01-02')", "d BIN WIDTH INTERVAL 1 WEEK ALIGN TO MONDAY", "out of the range of d"),
        ("d Date", "('2149-06-05')", "d BIN WIDTH INTERVAL 1 DAY TO '2149-06-09'", "out of the range of d"),
        ("d DateTime", "(60)", "d BIN WIDTH INTERVAL 1 HOUR FROM '1969-12-31'", "out of the range of d"),
        ("d DateTime", "(4294967295)", "d BIN WIDTH INTERVAL 1 DAY TO '2106-03-01'", "out of the range of d"),
        (
            "d DateTime64(9)",
            "('2262-01-01')",
            "d BIN WIDTH INTERVAL 1 YEAR TO '2264-01-01'",
            "out of the range",
        ),
    ],
)
def test_a_value_that_would_wrap_around_is_an_error(bench, columns, rows, clause, message, schema):
    make(bench, columns, rows)
    with pytest.raises(EngineError, match=message):
        bench.rows(f"SELECT * FROM t GAP FILL (ORDER BY {clause})", schema)


def test_a_range_may_start_where_the_type_does(bench):
    make(bench, "ts DateTime('UTC'), v Int8", "(0, 5)")
    options = "ONE ROW PER BIN FROM '1970-01-01' TO '1970-01-01 02:00' FILL (v FFILL WITHIN INTERVAL 1 DAY)"
    sql = f"SELECT v FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR {options})"
    assert bench.rows(sql, True) == [(5,), (5,)]


ZONED_CASES = [case for case in load_cases() if case.name.startswith("zones") and "session" in case.name]


@pytest.mark.parametrize("type_", ["DateTime('{}')", "DateTime64(3, '{}')", "DateTime64(7, '{}')"])
def test_days_follow_the_columns_own_zone_and_not_the_sessions(bench, type_, schema):
    def fits(row):
        return row["ts"] is None or (row["ts"] > 10**17 and row["ts"] % 10**9 == 0)

    cases = [case for case in ZONED_CASES if all(map(fits, case.table.rows))]
    assert len(cases) > 5
    for case in cases:
        types = {name: f"Nullable({bench.type_of(kind)})" for name, kind in case.table.columns.items()}
        bench.schema["t"] = types | {"ts": f"Nullable({type_.format(case.session_zone)})"}
        bench.engine.load("t", bench.schema["t"], case.table.texts())
        with bench.zone("Pacific/Chatham"):
            sql = f"SELECT * FROM t GAP FILL ({case.clause})"
            bench.expect(sql, case.expected(), schema, any_types=True)
            assert bench.engine.query(bench.compile(sql, schema)).types.count(bench.schema["t"]["ts"]) >= 1


def test_a_zone_that_a_cast_hides_is_an_error(bench):
    make(bench, "ts DateTime('Asia/Tokyo')", "('2025-01-01 00:00:00'), ('2025-01-03 00:00:00')")
    sql = "SELECT * FROM (SELECT CAST(ts AS {}) AS ts FROM t) GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 DAY)"
    bench.expect_error(sql.format("DateTime"), "has a zone of its own")
    assert len(bench.rows(sql.format("DateTime('Asia/Tokyo')"))) == 3


def test_a_constant_in_a_repeated_hour_is_the_later_instant(bench):
    make(bench, "n Int8, v DateTime('Europe/Berlin')", "(0, 0), (2, 0)")
    _, (_, value), _ = bench.rows(steps("FILL (v CONSTANT '2025-10-26 02:30:00')"))
    assert value == datetime(2025, 10, 26, 1, 30, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("end", "count"),
    [
        ("+ INTERVAL 2.5 SECONDS", 5),
        ("+ INTERVAL '{{ 1 + 2 }}' SECOND", 6),
        ("+ INTERVAL '1 day' - INTERVAL '23:59:58'", 4),
    ],
)
def test_intervals_in_a_bound_are_respelled(bench, end, count):
    make(bench, "ts DateTime64(3)", "('2025-01-06 10:00:00')")
    clause = f"ORDER BY ts BIN WIDTH INTERVAL 500 MILLISECONDS TO (SELECT max(ts) FROM t) {end}"
    template = jinja2.Template(bench.compile(f"SELECT count(*) FROM t GAP FILL ({clause})"))
    assert bench.engine.query(template.render()).rows() == [(count,)]


# DDL and the SQL around the clause

RICH = """
    device LowCardinality(String) COMMENT 'it\\'s (a) name' CODEC(ZSTD(3)),
    ts DateTime('UTC') CODEC(DoubleDelta, LZ4),
    day Date MATERIALIZED toDate(ts),
    v Decimal32(2) DEFAULT 0 TTL ts + INTERVAL 60 YEAR,
    twice Float64 ALIAS v * 2,
    raw String EPHEMERAL,
    `index` Nullable(UInt8),
    sample Enum('ok' = 1, 'bad' = -2),
    INDEX by_value v TYPE minmax GRANULARITY 4,
    PROJECTION by_time (SELECT device, ts ORDER BY ts),
    CONSTRAINT positive CHECK v >= 0"""
RICH_ENGINE = "MergeTree PARTITION BY toYYYYMM(ts) ORDER BY (device, ts) SETTINGS index_granularity = 1024"


@pytest.mark.parametrize("relation", ["rich", "rich_view"])
def test_show_create_table_is_a_schema(bench, relation):
    rows = "('a', '2025-01-06 10:00:00', 1, 7, 'ok'), ('a', '2025-01-06 12:00:00', 2, 8, 'bad')"
    make(bench, RICH, rows, "rich", RICH_ENGINE)
    bench.engine.execute("CREATE OR REPLACE VIEW rich_view AS SELECT * FROM rich")
    shown = bench.rows(f"SHOW CREATE TABLE {relation}")[0][0]
    written = (
        f"CREATE TABLE IF NOT EXISTS {relation} ON CLUSTER '{{cluster}}' ({RICH}) ENGINE = {RICH_ENGINE}"
    )
    clause = "PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR, sample FFILL)"
    for schema in shown, written, bench.engine.schema():
        rows = bench.rows(f"SELECT * FROM {relation} GAP FILL ({clause}) ORDER BY ts", schema)
        assert rows[1:-1] == [
            ("a", datetime(2025, 1, 6, 11, tzinfo=timezone.utc), Decimal("1.5"), None, "ok")
        ]


def test_a_table_whose_engine_may_give_other_rows_is_read_once(bench):
    bench.engine.execute("CREATE OR REPLACE TABLE noise (n UInt8, v UInt32) ENGINE = GenerateRandom")
    sql = "SELECT * FROM noise GAP FILL (ORDER BY n BIN WIDTH 1)"
    for schema in bench.rows("SHOW CREATE TABLE noise")[0][0], bench.engine.schema():
        assert bench.compile(sql, schema) == bench.compile(sql, {"noise": View(n="UInt8", v="UInt32")})


@pytest.mark.parametrize(
    "relation", ["t FINAL", "t AS t FINAL", "(SELECT * FROM t FINAL PREWHERE n > 0 WHERE n < 9) AS t"]
)
def test_final_is_part_of_the_relation(bench, relation):
    make(bench, "n Int32, v Int32", "(1, 0), (3, 0)", engine="ReplacingMergeTree ORDER BY n")
    bench.engine.execute("INSERT INTO t VALUES (3, 10)")
    sql = f"SELECT t.v FROM {relation} GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) ORDER BY n"
    assert bench.rows(sql, True) == [(0,), (5,), (10,)]


def test_its_own_comments_and_clauses_are_copied(bench):
    bench.load(READINGS)
    sql = f"""SELECT * // it's GAP FILL (
        FROM t # it's too
        {GAP_FILL} SETTINGS max_threads = 1"""
    bench.expect(sql, filled())


def test_an_outer_filter_on_an_alias_is_not_applied_to_the_column(bench):
    make(bench, "k Int32, d Date", "(1, '2025-01-01'), (1, '2025-01-05')")
    sql = """SELECT k + 1 AS k, d + 30 AS d
        FROM t GAP FILL (PARTITION BY k ORDER BY d BIN WIDTH INTERVAL 1 DAY)
        WHERE k = 2 AND d >= '2025-02-02' AND d < '2025-02-03'"""
    assert bench.rows(sql, True) == [(2, date(2025, 2, 2))]


def test_two_clauses_keep_their_own_computed_bounds(bench):
    """The engine remembers the value of a scalar subquery, and these two are written alike."""
    make(bench, "n Int32", "(1)")
    counts = (f"(SELECT count(*) FROM t GAP FILL (ORDER BY n BIN WIDTH 1 TO (SELECT {n})))" for n in (3, 6))
    assert bench.rows(f"SELECT {', '.join(counts)}", True) == [(2, 5)]


def test_a_view_with_computed_bounds_follows_its_table(bench):
    make(bench, "n Int32", "(1)")
    clause = "ORDER BY n BIN WIDTH (SELECT min(n) FROM t) TO (SELECT 2 * max(n) FROM t)"
    view = bench.compile(f"CREATE VIEW bounded AS SELECT * FROM t GAP FILL ({clause})", True)
    with bench.running(view, "DROP VIEW bounded"):
        bench.engine.execute("INSERT INTO t VALUES (3)")
        assert bench.rows("SELECT n FROM bounded ORDER BY n") == [(n,) for n in range(1, 6)]


# Settings

LISTED = Table.of({"k": "int", "begins": "timestamp"}, [[1, "09:00"], [None, "12:00"], [5, "11:30"]])
RANGE = "FROM '2025-01-06 11:30' TO '2025-01-06 13:30'"
UNDER_SETTINGS = [
    f"{CLAUSE} MAX GAP INTERVAL 3 HOURS BIN_START IS_GENERATED",
    f"{CLAUSE} ONE ROW PER BIN {RANGE}",
    f"{CLAUSE} AGGREGATE (max(v) AS v, min(n) AS n, max(n) AS top, count(*) + 7 AS c) {RANGE}",
    f"{CLAUSE} FOR EACH (SELECT * FROM s) FROM begins TO '2025-01-06 14:00'",
    "PARTITION BY k ORDER BY ts BIN WIDTH (SELECT 1) * INTERVAL 1 MONTH TO '2025-04-01' FILL (n CONSTANT 0)",
]


@pytest.mark.parametrize(
    "setting",
    [
        "join_use_nulls = 1",
        "prefer_column_name_to_alias = 1",
        "cast_keep_nullable = 1",
        "short_circuit_function_evaluation = 'disable'",
        "use_variant_as_common_type = 0",
        "aggregate_functions_null_for_empty = 1",
        "cast_string_to_date_time_mode = 'basic'",
        "date_time_output_format = 'unix_timestamp'",
        "least_greatest_legacy_null_behavior = 1",
        "group_by_use_nulls = 1",
        "max_block_size = 2",
        "min_count_to_compile_expression = 0",
    ],
)
def test_a_setting_changes_no_row(bench, setting):
    with bench.running(f"SET {setting}", f"SET {setting.split()[0]} = DEFAULT"):
        for clause in UNDER_SETTINGS:
            for form in "schema", "no schema":
                bench.check(Case(READINGS, clause, "Asia/Kathmandu", listed=LISTED), form)
