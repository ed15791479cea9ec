"""Inputs, schemas and sessions that could make a query give wrong rows without a word."""

import re
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from random import Random

import pytest
import sqlalchemy

import gfc
from gfc.engines import ENGINES, EngineError
from gfc.engines.base import View

from . import clock
from .aggregates import result_kind
from .bench import FORMS, each, needs_schema, not_on, on, type_of
from .case import Case
from .model import inexact
from .random_axes import AXES
from .random_cases import Wishes, random_cases
from .readings import CLAUSE, READINGS, filled
from .table import Table, difference
from .versions import has


def form_of(schema: bool) -> str:
    return "schema" if schema else "no schema"


# An input that differs each time it is read

NUMBERS = {"k": "int", "n": "int", "v": "double"}
NUMBERED = "PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (v FFILL) IS_GENERATED"


def check_rows_agree(bench, relation: str, schema, columns=NUMBERS, clause=NUMBERED) -> None:
    """The added rows must be those that the model adds to the input rows which came back."""
    sql = f"SELECT * FROM {relation} GAP FILL ({clause})"
    schema = schema or (needs_schema(bench.name) and bench.engine.schema())
    got = bench.table(sql, columns | {"is_generated": "boolean"}, schema)
    returned = got.where(lambda row: not row["is_generated"]).select(*columns)
    missing, extra = difference(filled(returned, clause), got)
    assert 20 < len(returned.rows) < len(got.rows)
    assert not missing.rows and not extra.rows, f"expected, but did not get:\n{missing}got:\n{extra}"


def sampled_view(bench, name: str = "sampled"):
    sample = bench.pick(
        postgres="TABLESAMPLE BERNOULLI (50)",
        duckdb="TABLESAMPLE 50 PERCENT (bernoulli)",
        spark="TABLESAMPLE (50 PERCENT)",
        sqlite="WHERE random() > 0",
        trino="TABLESAMPLE BERNOULLI (50)",
        clickhouse="WHERE randCanonical() < 0.5",
    )
    return bench.running(f"CREATE {bench.temp} VIEW {name} AS SELECT * FROM t {sample}", f"DROP VIEW {name}")


@pytest.mark.parametrize(
    "relation",
    ["sampled", "(SELECT k, n, v FROM sampled WHERE k >= 0) s", "(SELECT * FROM sampled) s"],
    ids=["view", "selection", "star"],
)
def test_a_sampled_view_is_read_once(bench, relation, schema):
    bench.load(Table.of(NUMBERS, [[k, n, n] for k in range(4) for n in range(50)]))
    with sampled_view(bench):
        check_rows_agree(bench, relation, schema and bench.engine.schema())


@not_on("spark")
@pytest.mark.parametrize(
    "options",
    [
        "1 MONTH",
        "1 DAY TIME ZONE 'Europe/Berlin'",
        "1 DAY FROM '2020-01-01' TO '2020-06-01' MAX GAP INTERVAL 70 DAYS",
    ],
)
def test_a_sampled_view_is_read_once_on_a_calendar(bench, options, schema):
    columns = {"k": "int", "ts": "timestamptz", "v": "int"}
    bench.load(Table.of(columns, [[k, f"2020-{n:02}-01", n] for k in range(12) for n in range(1, 13)]))
    clause = f"PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL {options} FILL (v LINEAR) IS_GENERATED"
    with sampled_view(bench):
        check_rows_agree(bench, "sampled", schema and bench.engine.schema(), columns, clause)


@on("postgres")
def test_a_view_with_a_limit_is_read_once(bench):
    """A scan of a large table starts where the last one stopped."""
    create = """CREATE UNLOGGED TABLE large AS
        SELECT 1 AS k, 2 * n AS n, n::float8 AS v, repeat('x', 900) AS pad
        FROM generate_series(1, 50000) n;
        CREATE VIEW limited AS SELECT k, n, v FROM large LIMIT 5000"""
    with bench.running(create, "DROP TABLE large CASCADE"):
        for schema in False, bench.engine.schema():
            check_rows_agree(bench, "limited", schema)


@on("postgres")
@pytest.mark.parametrize(
    "options",
    [
        "",
        "FROM 0 TO 20 BIN_START",
        "ONE ROW PER BIN",
        "AGGREGATE (max(v) AS v)",
        "FOR EACH (SELECT 1 AS k) FROM 0 TO 9",
    ],
    ids=["plain", "bounds", "resampling by bin", "resampling an aggregate", "resampling listed series"],
)
def test_a_view_that_looks_steady_is_run_exactly_once(bench, options, schema):
    create = """CREATE SEQUENCE reads;
        CREATE FUNCTION counted() RETURNS TABLE (k int, n int, v int) STABLE LANGUAGE plpgsql
          AS $$ BEGIN PERFORM nextval('reads'); RETURN QUERY VALUES (1, 1, 1), (1, 5, 5); END $$;
        CREATE VIEW steady AS SELECT * FROM counted()"""
    with bench.running(create, "DROP FUNCTION counted CASCADE; DROP SEQUENCE reads"):
        sql = (
            f"SELECT * FROM steady GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (v LINEAR) {options})"
        )
        assert len(bench.rows(sql, schema and bench.engine.schema())) >= 5
        assert bench.rows("SELECT currval('reads')") == [(1,)]


@on("spark")
def test_a_random_input_over_a_cached_table_is_read_once(bench, schema):
    """An adaptive plan runs such an input again for each of its readers."""
    bench.load(Table.of(NUMBERS, [[k, 5 * n, n] for k in range(4) for n in range(9)]), "cached")
    noise = "CAST(reflect('java.lang.Math', 'random') AS DOUBLE)"  # rand() would repeat its seed
    rows = f"SELECT k, CAST(n + {noise} * 4 AS INT) AS n, {noise} AS v FROM cached"
    with bench.running("CACHE TABLE cached", "UNCACHE TABLE cached"):
        check_rows_agree(bench, f"({rows})", schema)
        with bench.running(f"CREATE TEMP VIEW noisy AS {rows}", "DROP VIEW noisy"):
            check_rows_agree(bench, "noisy", schema and bench.engine.schema())


# A schema that is out of date

NAMES_A_TYPE = (
    r"gfc: |\btypes?\b|DATATYPE_MISMATCH|CONSTANT"
    r"|(int|integer) out of range|(function|operator) .*does not exist|Cannot cast"
)
TIMES = {"date": ["2025-03-28", "2025-03-31"], "int": [0, 30], "decimal(6,2)": ["0.5", "30.5"]}
TIMES["timestamp"] = TIMES["timestamptz"] = ["2025-03-28 06:00:00.5", "2025-03-31 18:00"]
TIMES["timestamp_ns"] = ["2025-03-28 00:00:00.000000001", "2025-03-31 00:00:00.000000001"]
TIMES["bigint"] = [2**40, 2**40 + 30]

# The column, the kind that the schema gives it, its true kind, its values, and how v is filled.
STALE = {
    "LINEAR, now a decimal": ("v", "int", "decimal(6,2)", [0, 1], "LINEAR"),
    "LINEAR, now a double": ("v", "int", "double", [0, 1], "LINEAR"),
    "LINEAR, now wider": ("v", "smallint", "bigint", [-(2**62), 2**62 + 1], "LINEAR"),
    "LINEAR, now an integer": ("v", "decimal(6,2)", "int", [0, 1], "LINEAR"),
    "LINEAR, no longer a float": ("v", "double", "bigint", [2**60, 2**60 + 4], "LINEAR"),
    "LINEAR, more places": ("v", "decimal(6,2)", "decimal(8,4)", [0, 1], "LINEAR"),
    "LINEAR, fewer places": ("v", "decimal(6,2)", "decimal(6,1)", [0, 1], "LINEAR"),
    "LINEAR, a longer float": ("v", "float", "double", [0.1, 1.1], "LINEAR"),
    "FFILL, now a decimal": ("v", "int", "decimal(6,2)", ["0.25", "1.75"], "FFILL"),
    "FFILL, now text": ("v", "int", "text", ["007", "1.50"], "FFILL"),
    "BFILL, now a timestamp": ("v", "date", "timestamp", ["10:00", "11:00"], "BFILL"),
    "CONSTANT, more places": ("v", "decimal(6,1)", "decimal(6,2)", [0, 1], "CONSTANT 0.25"),
    "CONSTANT, a longer float": ("v", "float", "double", [0, 1], "CONSTANT 0.1"),
    "CONSTANT, now text": ("v", "int", "text", ["a", "b"], "CONSTANT '007'"),
    "CONSTANT, now a timestamp": (
        "v",
        "date",
        "timestamp",
        ["10:00", "11:00"],
        "CONSTANT '2025-01-01 12:00:00'",
    ),
    "unfilled, now text": ("v", "int", "text", ["007", "1.50"], None),
    "key, now a decimal": ("k", "int", "decimal(6,2)", ["1.25", "1.25"], "LINEAR"),
    "key, now text": ("k", "int", "text", ["01", "01"], "LINEAR"),
    "key, now a timestamp": ("k", "date", "timestamp", ["10:00", "10:00"], "LINEAR"),
    **{
        f"time, from {said} to {kind}": ("ts", said, kind, TIMES[kind], "LINEAR")
        for said, kind in [
            ("date", "timestamp"),
            ("date", "timestamptz"),
            ("timestamp", "date"),
            ("timestamp", "timestamptz"),
            ("timestamptz", "timestamp"),
            ("timestamp", "timestamp_ns"),
            ("int", "bigint"),
        ]
    },
}
LACKING = {engine: [name for name in STALE if not has(engine, STALE[name][2])] for engine in ENGINES}
NOT_WORTH_A_SLOW_ENGINE = [name for name in STALE if not re.search("now a decimal|to timestamp$", name)]


def stale_case(bench, example: tuple) -> tuple[Case, dict]:
    column, said, kind, values, method = example
    columns = {"k": "int", "ts": "int", "v": "int"} | {column: kind}
    cells = {"k": [1, 1], "ts": [0, 30], "v": [0, 100]} | {column: values}
    width = "INTERVAL 1 DAY" if column == "ts" and said != "int" else "10"
    clause = f"PARTITION BY k ORDER BY ts BIN WIDTH {width}" + f" FILL (v {method})" * bool(method)
    case = Case(Table.of(columns, list(zip(*cells.values(), strict=True))), clause)
    bench.load(case.table)
    schema = {"t": bench.schema["t"] | {column: bench.type_of(said)}}
    return replace(case, session_zone=bench.pick("Europe/Berlin", sqlite="UTC")), schema


def check_stale(bench, sql: str, case: Case, schema: dict) -> None:
    with bench.zone(case.session_zone):
        bench.expect(sql, case.expected(bench.name), schema, may_fail=NAMES_A_TYPE, any_types=True)


@each(STALE, **LACKING)
def test_a_stale_type(bench, example):
    case, schema = stale_case(bench, example)
    check_stale(bench, f"SELECT * FROM t GAP FILL ({case.clause})", case, schema)


@each(STALE, **LACKING | dict.fromkeys(["spark", "trino"], NOT_WORTH_A_SLOW_ENGINE))
def test_a_stale_type_under_an_aggregate(bench, example):
    case, schema = stale_case(bench, example)
    if result_kind("max", case.table.columns["v"], bench.name) == "numeric":
        rows = [row | {"v": inexact(float(row["v"]), 1)} for row in case.table.rows]
        case = replace(case, table=Table(case.table.columns | {"v": "numeric"}, rows))
    sql = f"SELECT * FROM (SELECT k, ts, max(v) AS v FROM t GROUP BY k, ts) s GAP FILL ({case.clause})"
    check_stale(bench, sql, case, schema)


@each(STALE, **LACKING | dict.fromkeys(["spark", "trino"], NOT_WORTH_A_SLOW_ENGINE))
@pytest.mark.parametrize("shape", ["ONE ROW PER BIN", "AGGREGATE (max(v) AS v)"])
def test_a_stale_type_in_resampling(bench, example, shape):
    case, schema = stale_case(bench, example)
    case = replace(case, clause=f"{case.clause} {shape}")
    check_stale(bench, f"SELECT * FROM t GAP FILL ({case.clause})", case, schema)


@each(
    {
        "a decimal time": ("ts", "int", "decimal(6,2)", TIMES["decimal(6,2)"], "LINEAR"),
        "a date as a number": ("ts", "int", "date", TIMES["date"], "LINEAR"),
        "LINEAR on text": ("v", "int", "text", ["0", "100"], "LINEAR"),
        "a CONSTANT that no longer fits": ("v", "decimal(9,2)", "decimal(5,2)", [0, 1], "CONSTANT 12345"),
    }
)
def test_a_stale_type_hides_no_misuse(bench, example):
    case, schema = stale_case(bench, example)
    sql = f"SELECT * FROM t GAP FILL ({case.clause})"
    bench.expect_error(sql, "", schema, own_words=f"{NAMES_A_TYPE}|numeric field overflow")


@pytest.mark.parametrize(
    ("engine", "before"),
    [
        *((name, "CREATE TEMP TABLE IF NOT EXISTS held (k int, ts int, v int)") for name in ENGINES[:3]),
        ("postgres", "DROP TABLE held; SELECT * INTO TEMP held FROM t"),
    ],
    indirect=["engine"],
)
def test_a_script_whose_table_is_not_the_one_that_it_seems(bench, before):
    case, schema = stale_case(bench, STALE["LINEAR, now a decimal"])
    script = f"{before}; CREATE TEMP TABLE saved AS SELECT * FROM held GAP FILL ({case.clause})"
    undo = "DROP TABLE IF EXISTS held; DROP TABLE IF EXISTS saved"
    create = "CREATE TEMP TABLE held (k int, ts int, v decimal(6,2)); INSERT INTO held SELECT * FROM t"
    with bench.running(f"{undo}; {create}", undo):
        try:
            bench.engine.execute(bench.compile(script, {"held": schema["t"]}))
        except EngineError as error:
            assert re.search(f"(?i){NAMES_A_TYPE}", str(error))
        else:
            bench.expect("SELECT * FROM saved", case.expected(), any_types=True)


# Columns that are named like something in the emitted SQL

LISTED = Table.of(
    {"k": "int", "begins": "timestamp", "ends": "timestamp"}, [[1, "09:00", "14:00"], [5, "09:00", "11:00"]]
)
NAMED = {
    "hours": f"{CLAUSE} MAX GAP INTERVAL 3 HOURS BIN_START IS_GENERATED",
    "months": CLAUSE.replace("HOUR", "MONTH").replace("FFILL", "CONSTANT 0")
    + " FROM '2024-12-01' TO '2025-03-01'",
    "resampling by bin": f"{CLAUSE} ONE ROW PER BIN",
    "resampling an aggregate": f"{CLAUSE} AGGREGATE (count(*) AS v, max(n) AS n)",
    "resampling listed series": f"{CLAUSE} FOR EACH (SELECT * FROM s) FROM begins TO ends",
}
_NAME = r"""--.*|'[^']*'|"((?:[^"]|"")+)"|`([^`]+)`|\b([^\W\d]\w*)"""


def names_in(bench, clause: str, schema: bool, before: str = "") -> list[str]:
    """The emitted SQL's words and quoted names that follow `before`, less the tables' own columns."""
    bench.load(READINGS)
    bench.load(LISTED, "s")
    sql = bench.compile(f"SELECT * FROM t GAP FILL ({clause})", schema)
    found = [
        match[match.lastindex].replace('""', '"').lower()
        for match in re.finditer(_NAME, sql)
        if match.lastindex and sql[: match.start()].endswith(before)
    ]
    # SQLite renames a column called true or false in any subquery.
    taken = {*READINGS.columns, *LISTED.columns, "bin_start", "is_generated", "true", "false"}
    taken.add("gf_filled rows")  # the one name that gives an error on Spark
    return [name for name in dict.fromkeys(["gf_1", "gf_row", *found]) if name not in taken]


@each(NAMED)
def test_unlisted_columns_named_like_the_emitted_sql(bench, example, schema):
    names = names_in(bench, example, schema)

    def widened(table):
        rows = [row | {name: at for at, name in enumerate(names)} for row in table.rows]
        return Table(table.columns | dict.fromkeys(names, "int"), rows)

    bench.check(Case(widened(READINGS), example, listed=widened(LISTED)), form_of(schema))


@each(NAMED, spark=list(NAMED)[1:], trino=list(NAMED)[1:])
def test_listed_columns_named_like_the_emitted_sql(bench, example, schema):
    names = names_in(bench, example, schema, before="AS ")
    names += [f"gf_{number}" for number in range(101, 104)]
    expected = Case(READINGS, example, listed=LISTED).expected(bench.name)
    for at in range(0, len(names) - 3, bench.pick(3, spark=len(names) // 2)):
        renamed = dict(zip(["k", "ts", "v", "n"], names[at:], strict=False))
        quoted = {name: bench.engine.quote(new) for name, new in renamed.items()}
        clause = re.sub(r"\w+", lambda word, quoted=quoted: quoted.get(word[0], word[0]), example)
        bench.load(READINGS.renamed(renamed))
        bench.load(LISTED.renamed(renamed), "s")
        bench.expect(f"SELECT * FROM t GAP FILL ({clause})", expected.renamed(renamed), schema)


# Times far from 1970, whose counts overflow a narrow integer

YEARS = [1, 1582, 1842, 1901, 1969, 2025, 2038, 2263, 5000, 9999]


@each(
    {
        f"{kind} by {unit}": (kind, unit, step)
        for kind, unit, step in [
            ("timestamp", "MICROSECOND", 1000),
            ("timestamp", "SECOND", clock.SECOND),
            ("timestamp", "DAY", clock.DAY),
            ("timestamptz", "MILLISECOND", 10**6),
            ("timestamptz", "MINUTE", clock.MINUTE),
            ("date", "DAY", clock.DAY),
        ]
    }
)
def test_fixed_widths_in_any_year(bench, example, schema):
    kind, unit, step = example
    rows = [
        {"k": year, "ts": clock.read(f"{year:04}-06-01") + n * step, "v": n * n}
        for year in YEARS
        for n in (1, 3, 8)
    ]
    clause = f"PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 {unit} FILL (v LINEAR) BIN_START"
    bench.check(Case(Table({"k": "int", "ts": kind, "v": "int"}, rows), clause), form_of(schema))


FAR = {
    f"{kind} by {unit} from {year}": (kind, unit, year)
    for kind in ("date", "timestamp", "timestamptz")
    for unit in ("YEAR", "MONTH")
    for year in (2030, 2, 1840, 2100, 9994)
}


@each(
    FAR,
    spark=[name for name in FAR if not re.search("date by YEAR from 2030|stamp by MONTH from 9994", name)],
)
def test_calendar_widths_and_bounds_in_any_year(bench, example, schema):
    kind, unit, year = example
    table = Table.of({"ts": kind, "v": "int"}, [[f"{year + 1:04}-03-05", 0], [f"{year + 3:04}-01-01", 1000]])
    bounds = f"FROM '{year:04}-01-01' TO '{year + 4:04}-01-25'"
    bench.check(
        Case(table, f"ORDER BY ts BIN WIDTH INTERVAL 1 {unit} {bounds} FILL (v LINEAR)"), form_of(schema)
    )


# Weekly rows that would get a second grid, on Thursdays

MONDAYS = [[1, "2025-03-17"], [1, "2025-04-07"], [2, "2025-03-24"], [2, None]]
WEEK = "PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 WEEK"


def weekly(kind: str, rows: list, clause: str) -> Case:
    """Zoned times are local ones, on either side of a clock change."""
    zone = "Europe/Berlin" if kind == "timestamptz" else None
    table = Table({"k": "int", "ts": kind}, [{"k": k, "ts": ts and clock.read(ts, zone)} for k, ts in rows])
    return Case(table, clause + f" TIME ZONE '{zone}'" * bool(zone))


@each(
    {
        "Mondays": ("date", MONDAYS, WEEK),
        "Sundays before 1970": ("timestamp", [[1, "1969-12-07"], [1, "1969-12-28"]], WEEK),
        "local Mondays": ("timestamptz", MONDAYS, WEEK),
        "one in each series": ("date", MONDAYS[1:3], WEEK),
        "every other Monday": ("timestamp", MONDAYS, WEEK.replace("1 WEEK", "2 WEEKS")),
    }
)
def test_weekly_rows_off_the_default_grid_are_refused(bench, example, schema):
    case = weekly(*example)
    bench.load(case.table)
    bench.expect_error(f"SELECT * FROM t GAP FILL ({case.clause})", "ALIGN TO", schema)


WEEKLY = {
    "Thursdays": ("date", [[1, "2025-03-20"], [1, "2025-04-10"]], WEEK),
    "local Thursdays": ("timestamptz", [[1, "2025-03-20"], [1, "2025-04-10"]], WEEK),
    "one time": ("date", MONDAYS[2:], WEEK),
    "no rows": ("date", [], WEEK),
    "a Tuesday in another series": ("date", [*MONDAYS, [3, "2025-03-18"]], WEEK),
    "one past midnight": ("timestamp", [*MONDAYS, [1, "2025-03-24 00:00:01"]], WEEK),
    "spelled in days": ("date", MONDAYS, WEEK.replace("1 WEEK", "7 DAYS")),
    "aligned to Mondays": ("timestamptz", MONDAYS, f"{WEEK} ALIGN TO MONDAY"),
    "aligned to Thursdays": ("date", MONDAYS, f"{WEEK} ALIGN TO THURSDAY"),
}


@each(WEEKLY, spark=list(WEEKLY)[5:])
def test_other_weekly_rows_are_filled(bench, example, schema):
    bench.check(weekly(*example), form_of(schema))


# Session settings


@on("duckdb")
@pytest.mark.parametrize("calendar", ["buddhist", "japanese", "hebrew", "islamic"])
@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
@pytest.mark.parametrize("width", ["INTERVAL 12 HOURS", "INTERVAL 1 DAY", "INTERVAL 1 MONTH"])
def test_duckdbs_calendar_changes_nothing(bench, calendar, kind, width, schema):
    table = Table.of({"ts": kind, "v": "int"}, [["2024-01-30", 0], ["2024-04-02", 1000]])
    width = width.replace("12 HOURS", "3 DAYS") if kind == "date" else width
    bench.load(table)
    for options in "", "ALIGN TO '2024-01-31' FROM '2024-01-01' TO '2024-05-01'", "TIME ZONE 'Asia/Tokyo'":
        if kind == "timestamptz" or "ZONE" not in options:
            case = Case(table, f"ORDER BY ts BIN WIDTH {width} FILL (v LINEAR) {options}", "Europe/Berlin")
            with (
                bench.zone("Europe/Berlin"),
                bench.running(f"SET Calendar = '{calendar}'", "SET Calendar = 'gregorian'"),
            ):
                bench.expect(
                    f"SELECT * FROM t GAP FILL ({case.clause})",
                    case.expected(),
                    schema,
                    may_fail="gfc: .*calendar",
                )


@on("postgres")
@pytest.mark.parametrize(
    "value",
    [
        "tstzrange('2025-02-01 10:00Z', '2025-03-04 10:00Z')",
        "ARRAY[timestamptz '2025-02-01 10:00Z']",
        "timestamptz '2025-02-01 10:00Z'",
        "daterange('2025-02-01', '2025-03-04')",
        "ARRAY[0.1::float8 + 0.2::float8]",
        "ARRAY[1.2345678::float4]",
        "0.1::float8 + 0.2::float8",
        "interval '-1 day +2 hours'",
        "ARRAY[NULL, 'NULL']",
    ],
)
@pytest.mark.parametrize(
    "setting",
    [
        "DateStyle = 'SQL, DMY'",
        "DateStyle = German",
        "extra_float_digits = -3",
        "IntervalStyle = sql_standard",
        "array_nulls = off",
    ],
)
def test_postgres_carries_any_value_under_any_output_style(bench, value, setting, schema):
    """India's IST reads back as Israel's. The result is stored, so that only gfc's SQL meets the setting."""
    create = f"""CREATE TEMP TABLE held AS
        SELECT {value} AS k, n, {value} AS f, {value} AS u FROM (VALUES (1), (3)) s (n)"""
    sql = """CREATE TEMP TABLE saved AS
        SELECT * FROM held GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (f FFILL))"""
    with bench.running(f"DROP TABLE IF EXISTS held, saved; {create}", "DROP TABLE IF EXISTS held, saved"):
        sql = bench.compile(sql, schema and bench.engine.schema())
        try:
            bench.engine.execute(f"SET LOCAL TimeZone = 'Asia/Kolkata'; SET LOCAL {setting}; {sql}")
        except EngineError as error:
            assert not schema and re.search(f"gfc: .*{setting.split()[0]}", str(error))
        else:
            rows = bench.rows(f"SELECT n, k = {value}, f = {value}, u = {value} FROM saved ORDER BY n")
            assert rows == [(1, True, True, True), (2, True, True, None), (3, True, True, True)]


# A CONSTANT of another kind than its column


@each(
    {
        f"{constant} as {kind}": (kind, constant)
        for kind, constant in [
            ("int", "true"),
            ("bigint", "FALSE"),
            ("decimal(5,2)", "true"),
            ("double", "false"),
            ("int", "(true)"),
        ]
    }
)
def test_a_truth_value_is_no_number(bench, example, schema):
    kind, constant = example
    bench.load(Table.of({"n": "int", "v": kind}, [[1, 5], [3, 5]]))
    sql = f"SELECT * FROM t GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v CONSTANT {constant}))"
    bench.expect_error(sql, "CONSTANT", schema, own_words=bench.pick(postgres="boolean|invalid input syntax"))


@on("postgres", "duckdb")  # SQLite has no truth values or dates of its own
@pytest.mark.parametrize("constant", ["true", "1", "1.5", "'1'", "'true'", "'2025-01-06'"])
@pytest.mark.parametrize("kind", ["int", "decimal(5,2)", "double", "boolean", "text", "date"])
def test_a_constant_means_the_same_with_a_schema_and_without(bench, kind, constant):
    bench.load(Table.of({"n": "int", "v": kind}, [[1, None], [3, None]]))
    sql = f"SELECT * FROM t GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v CONSTANT {constant})) ORDER BY n"

    def outcome(schema):
        try:
            return bench.rows(sql, schema)
        except (gfc.CompileError, EngineError) as error:
            assert re.search("CONSTANT|not a date or time|invalid input syntax|cannot cast", str(error))
            return "refused"

    assert outcome(True) == outcome(False)


# A width that is far too fine


@contextmanager
def deadline(bench, seconds: int):
    """Stops a query that would run until the disk is full."""

    def stop():
        if bench.name == "spark":
            bench.engine.session.sparkContext.cancelAllJobs()
        elif bench.name == "trino":
            bench.engine._cursor.cancel()
        else:
            getattr(bench.engine.connection, bench.pick("interrupt", postgres="cancel"))()

    timer, began = threading.Timer(seconds, stop), time.monotonic()
    timer.start()
    try:
        yield
    except KeyboardInterrupt:
        if time.monotonic() < began + seconds:
            raise
        pytest.fail(f"the query still ran after {seconds} seconds")
    finally:
        timer.cancel()


YEAR_APART = Table.of({"ts": "timestamp", "n": "bigint"}, [["2025-01-01", 0], ["2026-01-01", 10**9 + 1000]])
MILLISECONDS = "ORDER BY ts BIN WIDTH INTERVAL 1 MILLISECOND"


@each(
    {
        "between rows": MILLISECONDS,
        "just past the limit": "ORDER BY n BIN WIDTH 1",
        "from a bound": f"{MILLISECONDS} FROM '2024-01-01' TO '2024-12-01'",
        "under a long MAX GAP": f"{MILLISECONDS} MAX GAP INTERVAL 2 YEARS",
        "resampling at run time": "ORDER BY ts BIN WIDTH (SELECT 1) * INTERVAL 1 MILLISECOND ONE ROW PER BIN",
        "resampling an aggregate": f"{MILLISECONDS} AGGREGATE (count(*) AS n)",
    }
)
def test_a_gap_of_over_a_billion_rows_fails_at_once(bench, example, schema):
    bench.load(YEAR_APART)
    with deadline(bench, bench.pick(5, spark=30)):
        bench.expect_error(f"SELECT count(*) FROM t GAP FILL ({example})", "BIN WIDTH|MILLISECOND", schema)


@each({"MAX GAP": "MAX GAP INTERVAL 1 HOUR", "bounds": "FROM '2025-06-01' TO '2025-06-01 00:00:00.005'"})
def test_a_long_gap_that_gains_few_rows_is_fine(bench, example, schema):
    bench.check(Case(YEAR_APART, f"{MILLISECONDS} {example} FILL (n LINEAR)"), form_of(schema))


# Signs that a driver would take for a parameter


@pytest.mark.parametrize("target", ENGINES)
@pytest.mark.parametrize("resampling", [False, True], ids=["plain", "resampling"])
def test_the_emitted_sql_has_no_parameter_marks_of_its_own(target, resampling):
    for number, axis in enumerate(3 * [axis for axis, (kinds, _) in AXES.items() if has(target, *kinds)]):
        wishes = Wishes(resampling, every_option=number % 2 == 0, size="small")
        case = next(random_cases(Random(number), axis, target, wishes))
        sql = FORMS["schema"].format(clause=case.clause.replace("count(*) + 7", "count(*)"))
        if "date" in axis or "months" in axis:
            sql = sql.replace("*", "*, time_bucket(INTERVAL 1 MONTH, ts) AS m", 1)
        types = {name: type_of(kind, target) for name, kind in case.table.columns.items()}
        for schema in {"t": types}, {"t": View(types)} if needs_schema(target) else None:
            marks = re.findall(r".*(?:(?<![:\w]):\w|[%?]|\$\d).*", gfc.compile(sql, target, schema))
            assert not marks, case.clause


@on("postgres")
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_sqlalchemy_binds_only_the_users_parameters(bench, postgres_url, zone, schema):
    rows = (
        "(VALUES (timestamptz '2025-01-06 00:00 {0}', 0), (timestamptz '2025-01-08 00:00 {0}', 4)) s (ts, v)"
    )
    clause = f"ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE '{zone}' FROM :low TO :high FILL (v LINEAR)"
    sql = bench.compile(
        f"SELECT * FROM held GAP FILL ({clause}) ORDER BY ts",
        schema and "CREATE TABLE held (ts timestamptz, v int)",
    )
    url = postgres_url.replace("postgresql:", "postgresql+psycopg:", 1)
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        connection.execute(sqlalchemy.text(f"CREATE TEMP TABLE held AS SELECT * FROM {rows.format(zone)}"))
        result = connection.execute(sqlalchemy.text(sql), {"low": "2025-01-05", "high": "2025-01-09"})
        assert [row.v for row in result] == [None, 0, 2, 4]


# Very many filled columns


@not_on("spark", "trino")  # They take long to plan these. test_trino.py has the widest that gfc allows.
@pytest.mark.parametrize(
    ("method", "count"),
    [
        ("LINEAR", 150),
        ("LINEAR", 200),
        ("FFILL", 130),
        ("FFILL", 450),
        ("CONSTANT 7", 130),
        ("CONSTANT 7", 450),
    ],
)
def test_very_many_filled_columns_work_or_meet_a_stated_limit(bench, method, count, schema):
    columns = {f"v{at}": "int" for at in range(count)} | {"ts": "timestamp"}
    table = Table.of(columns, [[*range(count), "10:00"], [*range(0, 4 * count, 4), "12:00"]])
    clause = (
        f"ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL ({', '.join(f'v{at} {method}' for at in range(count))})"
    )
    bench.load(table)
    try:
        bench.compile(f"SELECT * FROM t GAP FILL ({clause})", schema)
    except gfc.CompileError as error:
        assert re.search(r"\d+ .*columns", str(error))
    else:
        # A current SQLite stops sooner than gfc does, as docs/engines.md says.
        limit = "subqueries nested too deep" if bench.name == "sqlite" and method != "FFILL" else None
        bench.expect(f"SELECT * FROM t GAP FILL ({clause})", filled(table, clause), schema, may_fail=limit)
