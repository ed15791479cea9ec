"""Columns come back in their order and with their types, whatever their names, types and number."""

from decimal import Decimal
from fractions import Fraction

import pytest

from .bench import needs_zoned_nanoseconds, not_on, on
from .case import Case
from .readings import GAP_FILL, READINGS, filled
from .table import Table
from .versions import DUCKDB, SPARK, has

TOO_WIDE = "overflow|out of range|OUT_OF_RANGE|digits|does not match the format"
# A list of columns that no longer fits the table, in gfc's words or in each engine's.
STALE_NAMES = (
    "gfc: |gone|same number of (result )?columns|NUM_COLUMNS_MISMATCH|UNION (types|different|query has)"
)
STALE_NAMES += "|INCOMPATIBLE_COLUMN_TYPE"

ODD_NAMES = [
    {"note": "it's", "k": 'a "b" `c`', "ts": "Time Stamp", "v": "温度\\", "n": "100% ${x}"},
    {"note": "select", "k": "a.b", "ts": "order", "v": "--", "n": "?"},
    {"note": "gf_time", "k": "gf_bin", "ts": "t", "v": "value", "n": "key"},
]


@pytest.mark.parametrize("names", ODD_NAMES, ids=["signs", "syntax", "likely helpers"])
def test_odd_names(bench, names, schema):
    names = names | {"bin_start": "bin 'start'", "is_generated": 'Is "new"?'}
    clause = """PARTITION BY {k} ORDER BY {ts} BIN WIDTH INTERVAL 1 HOUR
        FILL ({v} LINEAR, {n} BFILL) BIN_START AS {bin_start} IS_GENERATED AS {is_generated}"""
    expected = filled(clause=clause.format(**{name: name for name in names})).renamed(names)
    quoted = {name: bench.engine.quote(odd) for name, odd in names.items()}
    # Spark would put a setting in place of ${x}, even in a name, and its views have plain names.
    if bench.name == "spark":
        bench.engine.execute("SET spark.sql.variable.substitute = false")
    try:
        table = bench.pick("my 'odd' \"table\"", spark="gf_input")
        bench.load(READINGS.renamed(names), table)
        sql = f"SELECT * FROM {bench.engine.quote(table)} GAP FILL ({clause.format(**quoted)})"
        bench.expect(sql, expected, schema)
    finally:
        if bench.name == "spark":
            bench.engine.execute("RESET spark.sql.variable.substitute")


def test_the_clauses_words_as_names_in_another_letter_case(bench, schema):
    names = {"k": "gap", "ts": "width", "v": "fill", "n": "linear"}
    if bench.name != "postgres":  # where a quoted name has one case only
        names = {name: word.title() for name, word in names.items()}
    bench.load(READINGS.renamed(names))
    clause = "PARTITION BY GAP ORDER BY WIDTH BIN WIDTH INTERVAL 1 HOUR FILL (FILL LINEAR, LINEAR FFILL)"
    table = bench.pick("T", clickhouse="t")  # Only the clause's names may differ in case there.
    bench.expect(f"SELECT * FROM {table} GAP FILL ({clause})", filled().renamed(names), schema)


def test_odd_strings(bench, schema):
    texts = [
        "it's",
        "back\\slash\\",
        '"; -- ) /* {x}',
        "50% :a ?",
        "температура 🌡",
        "two\n  lines",
        "",
        "null",
    ]
    if bench.name in ("spark", "clickhouse"):
        literals = [text.replace("\\", "\\\\").replace("'", "\\'") for text in texts]
    else:
        literals = [text.replace("'", "''") for text in texts]
    columns = {"n": "int"} | {f"s{at}": "text" for at in range(len(texts))}
    rows = [[n, *["x"] * len(texts)] for n in (1, 3)]
    bench.load(Table.of(columns, rows))
    fills = ", ".join(f"s{at} CONSTANT '{literal}'" for at, literal in enumerate(literals))
    sql = f"SELECT * FROM t GAP FILL (ORDER BY n BIN WIDTH 1 FILL ({fills}))"
    bench.expect(sql, Table.of(columns, [*rows, [2, *texts]]), schema)


@pytest.mark.parametrize("form", ["schema", "no schema"])
def test_more_than_fifty_filled_columns(bench, form, request):
    columns = {f"v{at}": "int" for at in range(70)} | {"ts": "timestamp"}
    methods = ["LINEAR", "FFILL", "BFILL", "CONSTANT 7", "FFILL", "CONSTANT 0", "FFILL", "BFILL"]
    fills = ", ".join(f"v{at} {methods[at % 8]}" for at in range(4, 66))
    table = Table.of(columns, [[*range(70), "10:00"], [*range(0, 700, 10), "12:00"]])
    if bench.name == "spark":
        # Without a schema, its analyser needs a round for each filled column: see docs/engines.md.
        bench.engine.execute("SET spark.sql.analyzer.maxIterations = 200")
        request.addfinalizer(lambda: bench.engine.execute("RESET spark.sql.analyzer.maxIterations"))
    bench.check(Case(table, f"ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL ({fills})"), form)


# A value of each type that the model does not know: those that the engine can sort, then those it cannot.
SORTABLE = {
    "postgres": [
        "'{\"a\": [1, null]}'::jsonb",
        "'\"text\"'::jsonb",
        "ARRAY[[1, NULL], [3, 4]]",
        "'[2:3]={a,b}'::text[]",
        "'00000000-0000-0000-0000-000000000001'::uuid",
        "'\\x00ff'::bytea",
        "'1 month -2 days'::interval",
        "'ab'::char(4)",
        "'ab'::varchar(4)",
        "'10:00:00.5'::time(1)",
        "'[1,5)'::int4range",
        "B'101'::bit(3)",
        "1.500::numeric",
        "'-0'::float8",
    ],
    "duckdb": [
        "[1, NULL]",
        *["[1, 2]::INT[2]"] * (DUCKDB >= (2, 0)),  # before that, a CASE cannot give one
        "{'a': 1, 'b c': 'x'}",
        "'00000000-0000-0000-0000-000000000001'::UUID",
        "'\\x00\\xFF'::BLOB",
        "INTERVAL '1 month -2 days'",
        "'b'::ENUM('a', 'b')",
        "TIME '10:00:00.5'",
        "170141183460469231731687303715884105727::HUGEINT",
        "255::UTINYINT",
    ],
    "spark": ["array(1, NULL)", "named_struct('a', 1, 'b c', 'x')", "X'00FF'", "INTERVAL 36 HOURS", "1Y"],
    "trino": [
        "ARRAY[1, 2]",
        """CAST(ROW(1, 'x') AS ROW(a integer, "b c" varchar(3)))""",
        "UUID '00000000-0000-0000-0000-000000000001'",
        "X'00FF'",
        "INTERVAL '36' HOUR",
        "CAST('ab' AS char(4))",
        "'ab'",
        "TIME '10:00:00.5'",
        "TINYINT '1'",
        "IPADDRESS '10.0.0.1'",
    ],
    "sqlite": ["X'00FF'", "'007'", "1.0", "json_array(1, NULL)"],
}
UNSORTABLE = {
    "postgres": ['\'{"b": 1,  "a": 2}\'::json', "'(1,2)'::point"],
    "duckdb": ['\'{"b": 1,  "a": 2}\'::JSON', "MAP {'a': 1}"],
    "spark": ["map('a', 1)", *["parse_json('{\"a\": 1}')"] * (SPARK >= (4, 0))],
    "sqlite": [],
    "trino": ["MAP(ARRAY['a'], ARRAY[1])", "JSON '{\"a\": 1}'", "ARRAY[MAP(ARRAY[1], ARRAY[1])]"],
}


@not_on("clickhouse")  # Its types gain Nullable, so test_clickhouse.py has this test.
@pytest.mark.parametrize("method", ["unlisted", "FFILL"])
def test_other_types(bench, method, schema):
    """Only a schema can tell the compiler that a filled column has no order."""
    values = SORTABLE[bench.name] + UNSORTABLE[bench.name] * (schema or method == "unlisted")
    names = [f"c{at}" for at in range(len(values))]
    listed = ", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    kind = bench.pick("TABLE", spark="VIEW")
    bench.engine.execute(
        f"CREATE {bench.temp} {kind} mixed AS SELECT {listed}, n FROM (SELECT 1 AS n UNION ALL SELECT 3) s"
    )
    try:
        shape = bench.engine.query("SELECT * FROM mixed")
        types, (row, _) = dict(zip(shape.columns, shape.types, strict=True)), shape.rows()
        bench.schema["mixed"] = types
        fills = "" if method == "unlisted" else f"FILL ({', '.join(f'{name} {method}' for name in names)})"
        sql = f"SELECT * FROM mixed GAP FILL (ORDER BY n BIN WIDTH 1 {fills}) ORDER BY n"
        result = bench.engine.query(bench.compile(sql, schema and {"mixed": types}))
        rows = result.rows()
    finally:
        bench.engine.execute(f"DROP {kind} mixed")
    added = row[:-1] if fills else [None] * len(names)
    assert (result.columns, result.types) == (shape.columns, shape.types)
    assert list(map(repr, rows)) == list(map(repr, [(*row[:-1], 1), (*added, 2), (*row[:-1], 3)]))


@pytest.mark.parametrize(
    ("engine", "time_type", "value_type", "most"),
    [
        ("postgres", "timestamp(0) without time zone", "numeric(3,-2)", 99900),
        ("postgres", "timestamp(3) with time zone", "numeric(60,0)", 10**59),
        ("trino", "timestamp(0)", "tinyint", 127),
        ("trino", "timestamp(3) with time zone", "decimal(18,0)", 10**18 - 1),
        ("trino", "timestamp(12)", "decimal(38,0)", 10**35),
        ("duckdb", "TIMESTAMP_S", "UBIGINT", 2**64 - 1),
        ("duckdb", "TIMESTAMP_MS", "TINYINT", 127),
        ("duckdb", "TIMESTAMP", "HUGEINT", 10**35),
        ("spark", "timestamp_ntz(7)" if has("spark", "timestamp_ns") else "timestamp_ntz", "tinyint", 127),
    ],
    indirect=["engine"],
)
def test_rarer_time_and_number_types(bench, time_type, value_type, most, schema):
    if "-2" in value_type and int(bench.rows("SHOW server_version_num")[0][0]) < 150000:
        value_type = "numeric(5,0)"  # negative scales came in Postgres 15
    step = 100 if "-2" in value_type else 1
    rows = [["2025-01-06 10:00:00", most], ["2025-01-06 12:00:00", most - 3 * step]]
    bench.load_native({"ts": time_type, "v": value_type}, rows)
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR) BIN_START"
    sql = f"SELECT * FROM t GAP FILL ({clause}) ORDER BY ts"
    result = bench.engine.query(bench.compile(sql, schema))
    time, value, start = result.rows()[1]
    assert result.types == [time_type, value_type, time_type]
    assert (str(time)[:19], value, start) == ("2025-01-06 11:00:00", most - step, time)


@on("postgres")
def test_json_null_is_a_value_which_only_a_query_of_unknown_columns_cannot_carry(bench):
    bench.load_native({"n": "int", "doc": "jsonb"}, [[1, "null"], [3, "1"]])
    rest = "FROM t GAP FILL (ORDER BY n BIN WIDTH 1 FILL (doc FFILL)) WHERE doc = 'null'"
    assert len(bench.rows(f"SELECT * {rest}", schema=True)) == 2
    assert len(bench.rows(f"SELECT n, doc {rest}")) == 2
    bench.expect_error(f"SELECT * {rest}", "JSON null")


@on("postgres")
@pytest.mark.parametrize("columns", ["*", "n, v, tiny"])
def test_numeric_without_a_scale_keeps_sixteen_digits(bench, columns, schema):
    bench.load_native({"n": "int", "v": "numeric", "tiny": "numeric"}, [[0, 0, 0], [3, 1, Decimal("1e-30")]])
    sql = (
        f"SELECT {columns} FROM t GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR, tiny LINEAR)) WHERE n = 1"
    )
    ((_, value, tiny),) = bench.rows(sql, schema)
    assert abs(Fraction(value) * 3 - 1) < 2e-16
    assert abs(Fraction(tiny) * 3 * 10**30 - 1) < 2e-16


@not_on("sqlite")
def test_decimal_of_38_digits_is_right_or_refused(bench, schema):
    table = Table.of({"n": "int", "v": "decimal(38,0)"}, [[0, 1 - 10**38], [7, 10**38 - 2]])
    clause = "ORDER BY n BIN WIDTH 1 FILL (v LINEAR)"
    bench.load(table)
    bench.expect(f"SELECT * FROM t GAP FILL ({clause})", filled(table, clause), schema, may_fail=TOO_WIDE)


@needs_zoned_nanoseconds
@on("duckdb")
def test_zoned_nanoseconds_are_right_or_refused(bench, schema):
    table = Table.of({"ts": "timestamptz_ns"}, [["10:00:00Z"], ["10:00:01.000000001Z"]])
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 SECOND BIN_START"
    bench.load(table)
    bench.expect(
        f"SELECT * FROM t GAP FILL ({clause})", filled(table, clause), schema, may_fail="give a schema"
    )


@pytest.mark.parametrize(
    "known",
    [
        ["k", "ts", "v", "n"],
        ["note", "k", "ts", "v"],
        ["note", "n", "ts", "v", "k"],
        ["gone", "k", "ts", "v", "n"],
    ],
    ids=["first column added", "last column added", "two columns swapped", "column renamed"],
)
def test_a_stale_schema_loses_and_moves_no_column(bench, known):
    bench.load(READINGS)
    stale = {"t": {name: bench.type_of(READINGS.columns.get(name, "text")) for name in known}}
    clause = "PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR)"
    expected = filled(clause=clause)
    if set(known) == set(expected.columns):  # either order will do, if each value is under its own name
        shown = bench.engine.query(bench.compile(f"SELECT * FROM t GAP FILL ({clause})", stale)).columns
        expected = expected.select(*(known if shown == known else expected.columns))
    bench.expect(f"SELECT * FROM t GAP FILL ({clause})", expected, stale, may_fail=STALE_NAMES)


# Trino has no such constraints. For ClickHouse's own kinds of column, see test_clickhouse.py.
@not_on("spark", "clickhouse", "trino")
def test_a_table_with_constraints_and_a_generated_column(bench, schema):
    """Added rows are NULL in columns that are NOT NULL or have a default."""
    stored = bench.pick("", postgres="STORED")
    ddl = f"""CREATE TEMP TABLE ruled (n int PRIMARY KEY, a int NOT NULL DEFAULT 5 CHECK (a > 0),
        twice int GENERATED ALWAYS AS (n * 2) {stored})"""
    bench.engine.execute(f"{ddl}; INSERT INTO ruled (n) VALUES (1), (3)")
    try:
        expected = Table.of({"n": "int", "a": "int", "twice": "int"}, [[1, 5, 2], [2, None, 4], [3, 5, 6]])
        sql = "SELECT * FROM ruled GAP FILL (ORDER BY n BIN WIDTH 1 FILL (twice LINEAR))"
        bench.expect(sql, expected, schema and ddl)
    finally:
        bench.engine.execute("DROP TABLE ruled")


@on("postgres")
def test_session_settings_change_nothing(bench, schema):
    """Values that pass through text would lose digits, or swap day and month."""
    rows = [["2025-01-06 10:00", 0.30000000000000004, "2025-02-01"], ["2025-01-06 12:00", 1, None]]
    table = Table.of({"ts": "timestamp", "x": "double", "d": "date"}, rows)
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06' TO '2025-01-07' FILL (x FFILL, d FFILL)"
    bench.load(table)
    sql = bench.compile(f"CREATE TEMP TABLE saved AS SELECT * FROM t GAP FILL ({clause})", schema)
    settings = "SET LOCAL extra_float_digits = 0; SET LOCAL DateStyle = 'SQL, DMY'"
    bench.engine.execute(f"DROP TABLE IF EXISTS saved; {settings}; {sql}")
    bench.expect("SELECT * FROM saved", filled(table, clause))


def test_computed_columns(bench, schema):
    bench.load(READINGS)
    columns = "k + 0 AS k, ts, CAST(v AS double) AS v, n * 3 AS n".replace("double", bench.type_of("double"))
    rows = [row | {"v": float(row["v"]), "n": row["n"] and row["n"] * 3} for row in READINGS.rows]
    computed = Table(READINGS.columns | {"v": "double"}, rows).select("k", "ts", "v", "n")
    bench.expect(
        f"SELECT * FROM (SELECT {columns} FROM t) {GAP_FILL}",
        filled(computed),
        schema,
        any_types=bench.name == "clickhouse",
    )  # whose arithmetic widens
