"""The types that gfc gives to computed columns are the ones that the real engines give."""

import pytest

import gfc
from gfc.ir import Kind
from tests.front.helpers import SMALL, TARGETS, clause_of

NUMBERS = [
    "smallint",
    "integer",
    "bigint",
    "real",
    "decimal(6,2)",
    "decimal(38,36)",
    "decimal(30)",
    "decimal",
]
OTHERS = ["date", "timestamp", "varchar(3)"]
OWN_NUMBERS = {
    "postgres": ["double precision", "float(10)", "int4", "int8"],
    "duckdb": ["double", "tinyint", "ubigint", "hugeint", "uhugeint"],
    "spark": ["double", "tinyint", "float"],
}
OWN_OTHERS = {
    "postgres": ["timestamptz", "timestamp(3)", "timestamptz(0)", "text"],
    "duckdb": ["timestamptz", "timestamp_ns", "timestamp_s", "boolean"],
    "spark": ["timestamp_ntz", "string", "char(2)", "boolean"],
}


@pytest.mark.parametrize("engine", list(OWN_NUMBERS), indirect=True)
def test_aggregates_have_the_engines_types(engine):
    numbers = NUMBERS + OWN_NUMBERS[engine.name]
    declared = {f"c{at}": type_ for at, type_ in enumerate(numbers + OTHERS + OWN_OTHERS[engine.name])}
    engine.load("front_types", declared, [])
    calls = [
        f"{function}({column})"
        for column, type_ in declared.items()
        for function in ["count", "min", "max"] + ["sum", "avg"] * (type_ in numbers)
    ]
    query = f"SELECT {', '.join(f'{call} AS a{at}' for at, call in enumerate(calls))} FROM front_types"
    sql = f"FROM ({query}) GAP FILL (ORDER BY a0 BIN WIDTH 1)"
    columns = clause_of(sql, engine.name, {"front_types": declared}).relation.columns
    casts = ", ".join(f"CAST(NULL AS {column.type.sql}) AS {column.sql}" for column in columns)
    followed, real = (
        dict(zip(calls, engine.query(q).types, strict=True)) for q in (f"SELECT {casts}", query)
    )
    assert followed == real


@pytest.mark.parametrize(
    ("expression", "type_", "is_certain"),
    [
        ("v", "numeric(5,2)", False),
        ("max(v)", "NUMERIC", False),
        ("sum(DISTINCT k) FILTER (WHERE k > 0) OVER w", "BIGINT", False),
        ("count(a + b)", "BIGINT", True),
        ("v::real", "real", True),
        ("avg(CAST(a AS real))", "DOUBLE PRECISION", True),
        ("sum(v) / 2", None, None),
        ("sum(v * 2)", None, None),
        ("count(*) OVER () / 2.0", None, None),
        ("mine.max(v)", None, None),
    ],
)
def test_what_is_certain(expression, type_, is_certain):
    found = clause_of(f"FROM (SELECT k, ts, {expression} AS v FROM t) @G", schema=SMALL).fills[0].column.type
    assert (found and found.sql, found and found.is_certain) == (type_, is_certain)


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE u (k int, ts timestamp, v int); FROM u @G",
        "FROM (SELECT k, ts, v::numeric(5,2) AS v FROM t UNION ALL SELECT * FROM t) @G",
    ],
)
def test_a_declared_type_is_never_certain(sql):
    assert not clause_of(sql, schema=SMALL).fills[0].column.type.is_certain


@pytest.mark.parametrize("target", TARGETS)
def test_bucketed_averages_have_types(target):
    sql = """FROM (SELECT k, time_bucket(INTERVAL 1 HOUR, ts) AS ts, avg(v) AS v FROM t GROUP BY ALL) @G"""
    schema = {"t": {"k": "int", "ts": "timestamptz", "v": "real"}}
    key, time, value = (column.type for column in clause_of(sql, target, schema).relation.columns)
    assert (key.kind, value.kind) == (Kind.INTEGER, Kind.FLOAT)
    assert time.kind in (Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)


@pytest.mark.parametrize("has_schema", [True, False])
@pytest.mark.parametrize(
    ("declared", "function", "method", "expected"),
    [
        ("decimal(6,2)", "max", "LINEAR", 20.5),
        ("decimal(6,2)", "min", "LINEAR", 20.5),
        ("decimal(6,2)", "sum", "LINEAR", 20.5),
        ("decimal(6,2)", "avg", "LINEAR", 20.5),
        ("decimal(6,2)", "sum", "CONSTANT 123456", 123456),
        ("integer", "sum", "LINEAR", 21),
        ("boolean", "sum", "LINEAR", 21),
        ("text", "sum", "CONSTANT 0", 0),
        ("text", "count", "CONSTANT 0", 0),
    ],
)
def test_sqlite_follows_a_declared_type(sqlite, has_schema, declared, function, method, expected):
    columns = {"n": "integer", "v": declared}
    sqlite.load("front_whole", columns, [(0, 20), (20, 21)])
    sql = f"""SELECT v FROM (SELECT n, {function}(v) AS v FROM front_whole GROUP BY n)
        GAP FILL (ORDER BY n BIN WIDTH 10 FILL (v {method})) WHERE n = 10"""
    schema = {"front_whole": columns} if has_schema else None
    assert sqlite.query(gfc.compile(sql, "sqlite", schema)).rows() == [(expected,)]


@pytest.mark.parametrize(
    ("time", "is_column", "is_grouped"),
    [
        ('t."over"', True, False),
        ("CASE WHEN k <> 'over' AND s = 'max(ts)' THEN ts END", False, False),
        ("coalesce(ts, (SELECT max(ts) FROM t))", False, False),
        ("max(ts, other)", False, False),
        ("date(max(ts))", False, True),
        ("(lag(ts) OVER w)", False, True),
    ],
)
def test_the_time_of_a_bucket_is_judged_by_its_tokens(monkeypatch, time, is_column, is_grouped):
    nodes = []
    monkeypatch.setattr("gfc.compiler.lower", lambda node, *_: nodes.append(node) or "NULL")
    clause_of(f"SELECT time_bucket(INTERVAL 1 MONTH, {time}) FROM t @G", "sqlite")
    assert (nodes[0].is_column, nodes[0].is_grouped) == (is_column, is_grouped)
