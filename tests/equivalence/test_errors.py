"""Misuse is refused: by the compiler where it can know, else by the emitted SQL with a `gfc:` message."""

import pytest

import gfc
from gfc.engines import EngineError

from .bench import each, needs_schema, not_on, on
from .table import Table
from .versions import has

TABLE = Table.of(
    {
        "ts": "timestamp",
        "d": "date",
        "n": "int",
        "small": "smallint",
        "money": "decimal(5,2)",
        "x": "double",
        "word": "text",
    },
    [["10:00", "2025-01-06", 1, 1, 1, 1.5, "ten"], ["12:00", "2025-01-09", 4, 4, 4, 4.5, "noon"]],
)
HOURS = "ORDER BY ts BIN WIDTH INTERVAL 1 HOUR"
DAYS = "ORDER BY d BIN WIDTH INTERVAL 1 DAY"
FIRST, LAST, NONE = (
    "(SELECT min(ts) FROM t)",
    "(SELECT max(ts) FROM t)",
    "(SELECT min(CASE WHEN n < 0 THEN ts END) FROM t)",
)

# The clause, and what its message must mention.
MISUSES = {
    "NULL origin": (f"{HOURS} ALIGN TO {NONE}", "NULL"),
    "NULL start": (f"{HOURS} FROM {NONE} TO {LAST}", "NULL"),
    "NULL end": (f"{HOURS} FROM {FIRST} TO {NONE}", "NULL"),
    "impossible bound": (f"{HOURS} FROM {FIRST} TO (SELECT '2025-02-30')", "2025-02-30|not a time"),
    "start after end": (f"{HOURS} FROM {LAST} TO {FIRST}", "after"),
    "start after end, of numbers": ("ORDER BY n BIN WIDTH 1 FROM (SELECT max(n) FROM t) TO 2", "after"),
    "width of part of a day": ("ORDER BY d BIN WIDTH INTERVAL 36 HOURS", "day"),
    "origin of part of a day": (f"{DAYS} ALIGN TO '2025-01-01 06:00:00'", "day"),
    "computed bound of part of a day": (f"{DAYS} FROM {FIRST} TO '2025-02-01'", "day"),
    "text as the time": ("ORDER BY word BIN WIDTH INTERVAL 1 HOUR", "word|ten|noon"),
    "float as the time": ("ORDER BY x BIN WIDTH 1", r"\bx\b|[14]\.5"),
    "interval on numbers": ("ORDER BY n BIN WIDTH INTERVAL 1 SECOND", r"\bn\b"),
    "number on times": ("ORDER BY ts BIN WIDTH 10", r"\bts\b|2025-01-06"),
    "LINEAR on text": (f"{HOURS} FILL (word LINEAR)", "LINEAR"),
    "LINEAR on dates": (f"{HOURS} FILL (d LINEAR)", "LINEAR"),
    "text as a number's CONSTANT": (f"{HOURS} FILL (n CONSTANT 'many')", "CONSTANT"),
    "CONSTANT past a smallint": (f"{HOURS} FILL (small CONSTANT 40000)", "CONSTANT"),
    "CONSTANT past a DECIMAL": (f"{HOURS} FILL (money CONSTANT 1000)", "CONSTANT"),
    "computed CONSTANT past a DECIMAL": (f"{HOURS} FILL (money CONSTANT (SELECT 999 + 1))", "CONSTANT"),
    "appended name taken": (f"{HOURS} IS_GENERATED AS word", "word"),
    "width finer than the column": ("ORDER BY ts BIN WIDTH INTERVAL 1500 NANOSECONDS", "finer|microsecond"),
    "origin finer than the column": (
        f"{HOURS} ALIGN TO '2025-01-01 00:00:00.000000001'",
        "finer|microsecond",
    ),
    "TIME ZONE on a zone-less column": (f"{HOURS} TIME ZONE 'Europe/Berlin'", "zone"),
    "TIME ZONE on dates": (f"{DAYS} TIME ZONE 'Europe/Berlin'", "zone"),
}
# SQLite has no time types, reads integers as Unix seconds, and gives every integer column 64 bits.
ALLOWED_ON_SQLITE = [
    *(name for name in MISUSES if "part of a day" in name or "finer" in name or "ZONE" in name),
    "interval on numbers",
    "CONSTANT past a smallint",
]


# Postgres has no cast that can be tried, so it refuses these in its own words before gfc's SQL can.
POSTGRES_SAYS = {
    "impossible bound": "out of range: .2025-02-30",
    "computed CONSTANT past a DECIMAL": "numeric field overflow",
}
POSTGRES_SAYS_WITHOUT_A_SCHEMA = POSTGRES_SAYS | {
    "CONSTANT past a DECIMAL": "numeric field overflow",
    "text as the time": "function .*text. does not exist",
    "interval on numbers": "type integer",
    "number on times": "cannot cast type timestamp",
    "LINEAR on dates": "cannot cast type date",
}


@each(
    {name: name for name in MISUSES}, sqlite=ALLOWED_ON_SQLITE, clickhouse=["TIME ZONE on a zone-less column"]
)
def test_misuse(bench, example, schema):
    clause, mentions = MISUSES[example]
    sql = f"SELECT * FROM t GAP FILL ({clause})"
    bench.load(TABLE)
    own_words = bench.pick({}, postgres=POSTGRES_SAYS if schema else POSTGRES_SAYS_WITHOUT_A_SCHEMA)
    if bench.name == "clickhouse":  # whose errors cannot show a value
        mentions = "must be a time" if mentions in ("NULL", "2025-02-30|not a time") else mentions
    bench.expect_error(sql, mentions, schema, own_words=own_words.get(example))


@on("postgres")
@pytest.mark.parametrize(
    "misuse", ["width of part of a day", "LINEAR on text", "TIME ZONE on a zone-less column"]
)
def test_misuse_in_a_query_that_names_its_columns(bench, misuse):
    clause, mentions = MISUSES[misuse]
    bench.load(TABLE)
    bench.expect_error(f"SELECT ts, d, word FROM t GAP FILL ({clause})", mentions)


@pytest.mark.parametrize(
    "option", ["PARTITION BY {} " + HOURS, HOURS + " FILL ({} CONSTANT 0)", HOURS + " FILL ({} NULL)"]
)
def test_an_unknown_column_is_never_ignored(bench, option, schema):
    """Without a schema the engine's own message names it. SQLite would take a quoted one for a string."""
    bench.load(TABLE)
    with pytest.raises(
        gfc.CompileError if schema or needs_schema(bench.name) else EngineError, match="wordy"
    ):
        bench.rows(f"SELECT * FROM t GAP FILL ({option.format(bench.engine.quote('wordy'))})", schema)


@pytest.mark.parametrize(
    ("engine", "type_"),
    [
        ("postgres", "timestamp(0)"),
        ("duckdb", "TIMESTAMP_S"),
        ("sqlite", "INTEGER"),
        ("trino", "timestamp(0)"),
    ],
    indirect=["engine"],
)
def test_a_width_finer_than_a_column_of_seconds(bench, type_, schema):
    times = bench.pick(["2025-01-06 10:00:00", "2025-01-06 10:00:02"], sqlite=[1736157600, 1736157602])
    bench.load_native({"ts": type_}, [[time] for time in times])
    sql = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 500 MILLISECONDS)"
    bench.expect_error(sql, "finer|second", schema)


@on(*(name for name in ("spark", "sqlite") if has(name, "timestamptz_ns")))
def test_a_zoned_width_of_days_must_be_whole_microseconds(bench):
    bench.load(Table.of({"ts": "timestamptz_ns"}, [["2025-01-06"], ["2025-01-09"]]))
    clause = "ORDER BY ts BIN WIDTH INTERVAL 1 DAY 1 NANOSECOND TIME ZONE 'Europe/Berlin'"
    bench.expect_error(f"SELECT * FROM t GAP FILL ({clause})", "microsecond")


@not_on("sqlite")
def test_a_bin_start_that_the_column_cannot_hold_is_an_error(bench, schema):
    bench.load(Table.of({"n": "smallint"}, [[-32768], [-32750]]))
    with pytest.raises(EngineError, match=r"(?i)gfc:|range|overflow|cast|safely converted"):
        bench.rows("SELECT * FROM t GAP FILL (ORDER BY n BIN WIDTH 10)", schema)
