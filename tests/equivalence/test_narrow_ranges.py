"""A narrow range, by bounds or by an outer filter, gives exactly the rows that the whole fill has there.

GFC_TEST_SCALE and GFC_TEST_SEED work as in `test_properties.py`.
"""

import operator
import re
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from random import Random

import pytest

from gfc import compiler
from gfc.engines import EngineError

from . import clock
from .bench import SCALE, SEED, Bench, on
from .case import Case
from .clock import DAY, HOUR, MINUTE, SECOND
from .random_axes import AXES
from .random_cases import SHAPES, SPANS, Wishes, random_cases
from .shrink import shrunk
from .table import INTEGERS, Table, text_of
from .test_properties import draws

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
READERS = [
    "SELECT * FROM {} WHERE {}",
    "SELECT * FROM (SELECT * FROM {}) AS f WHERE {}",
    "WITH f AS (SELECT * FROM {}) SELECT * FROM f WHERE {}",
]
# gfc takes no filter past a LIMIT, so here the engine itself picks from the whole fill.
WHOLE = "SELECT * FROM (SELECT * FROM {} LIMIT 1000000) AS f WHERE {}"


def schema_for(bench, clause: str, knowledge: str):
    """`knowledge` is "none", "types", or the direction of the time in an index that is made here."""
    if knowledge in ("none", "types") or bench.name not in ("postgres", "sqlite"):
        return knowledge != "none"
    keys = re.findall(r"\bk\d?\b", clause.partition("ORDER BY")[0])
    bench.engine.execute(f"CREATE INDEX t_by_time ON t ({', '.join([*keys[::-1], 'ts'])} {knowledge})")
    schema = bench.engine.schema()
    (found,) = compiler.clauses(f"SELECT * FROM t GAP FILL ({clause})", bench.name, schema)
    assert found.clause.index is not None
    return schema


def differs_from_whole(bench, clause: str, condition: str, schema, params=None, reader=READERS[0]):
    """For a comparison that only the engine can make. Other tests hold the whole fill to the model."""
    filled = f"t GAP FILL ({clause})"
    whole = Counter(map(repr, bench.rows(WHOLE.format(filled, condition), bool(schema), params)))
    sql = reader.format(filled, condition)
    try:
        narrow = Counter(map(repr, bench.rows(sql, schema, params)))
    except EngineError as error:
        return f"{sql}\nEngineError: {error}\n"
    missing, extra = list(whole - narrow), list(narrow - whole)
    return f"{sql}\n{params=}\n{missing=}\n{extra=}\n" if missing or extra else None


@dataclass
class Narrowed:
    """Stands in for a bench, and runs each case under one outer filter."""

    bench: Bench
    limits: list[tuple[str, int]]
    as_parameters: bool
    reader: str

    @property
    def name(self) -> str:
        return self.bench.name

    def fault_in(self, case: Case, knowledge: str) -> str | None:
        bench = self.bench
        if self.name == "sqlite":
            case = replace(case, session_zone="UTC")
        bench.load(case.table)
        if case.listed:
            bench.load(case.listed, "s")
        schema = schema_for(bench, case.clause, knowledge)
        condition, params = self._condition(case.table.columns["ts"])
        with bench.zone(case.session_zone):
            if self.name == "sqlite" and self.limits:  # it compares the times as they are spelled
                fault = differs_from_whole(bench, case.clause, condition, schema, params, self.reader)
            else:
                sql = self.reader.format(f"t GAP FILL ({bench.with_typed_counts(case.clause)})", condition)
                expected = case.expected(self.name).where(self._keeps)
                fault = bench._fault(sql, expected, schema, params, may_fail=None)
        return fault and f"{fault}{knowledge=}, {params=}, {str(case).partition(chr(10))[2]}"

    def _keeps(self, row) -> bool:
        return all(row["ts"] is not None and OPERATORS[sign](row["ts"], at) for sign, at in self.limits)

    def _condition(self, kind: str) -> tuple[str, dict | None]:
        bench, parts, params = self.bench, [], {}
        for name, (sign, at) in zip("ab", self.limits, strict=False):
            value = at if kind in INTEGERS else f"'{text_of(at, kind)}'"
            if self.as_parameters:
                params[name] = at if kind in INTEGERS else text_of(at, kind)
                value = bench.marks(f":{name}")
            if kind not in INTEGERS and self.name != "sqlite":
                value = f"CAST({value} AS {bench.type_of(kind)})"
            parts.append(f"ts {sign} {value}")
        return " AND ".join(parts) or "1 = 1", params or None


def random_limits(random: Random, case: Case, engine: str) -> list[tuple[str, int]]:
    """Each lies on a row or a bin, or one tick beside it, and there are few rows between the two."""
    kind = case.table.columns["ts"]
    tick = {"date": DAY, "timestamp": 1000, "timestamptz": 1000}.get(kind, 1)
    times = sorted({row["ts"] for row in case.table.rows + case.expected(engine).rows} - {None}) or [0]
    first = random.randrange(len(times))
    last = min(first + random.choice([0, 1, 3, 8]), len(times) - 1)
    low, high = (times[at] + random.choice([0, 0, -tick, tick]) for at in (first, last))
    lower, upper = (random.choice([">", ">="]), low), (random.choice(["<", "<="]), high)
    return random.choice([[lower, upper]] * 4 + [[lower], [upper], [("=", times[first])]])


@draws(6, on_spark=1)
def test_random_ranges(bench, axis, number):
    turn = number + list(AXES).index(axis)
    is_filtered = turn % 3 > 0
    random = Random(f"{SEED} {bench.name} {axis} {number}")
    wishes = Wishes(
        resampling=True,
        shape=random.choice(SHAPES if is_filtered else SHAPES[1:]),
        span=random.choice(["own", "own", *SPANS] if is_filtered else ["FROM TO", *SPANS[1:]]),
        narrow=not is_filtered or random.random() < 0.2,
    )
    case = next(random_cases(random, axis, bench.name, wishes))
    limits = random_limits(random, case, bench.name) if is_filtered else []
    narrowed = Narrowed(bench, limits, random.random() < 0.3, random.choice(READERS[:1] * 3 + READERS))
    knowledge = ["ASC", "types", "DESC", "types", "none"][turn % 5]
    if fault := narrowed.fault_in(case, knowledge):
        pytest.fail(shrunk(narrowed, case, knowledge, fault), pytrace=False)


HEAD = "PARTITION BY k ORDER BY ts BIN WIDTH"
FILL = "FILL (v LINEAR, w FFILL)"
SHAPE_OPTIONS = ["", "ONE ROW PER BIN", "AGGREGATE (max(v) AS v, min(w) AS w)"]
KNOWLEDGE = pytest.mark.parametrize("knowledge", ["ASC", "types"])


def history(random: Random, kind: str, middle: int, step: int) -> Table:
    """Series that cross the middle, end before it and start after it. `w` has very few values."""
    spans = {1: (-40, 40), 2: (-40, -20), 3: (20, 40), None: (-12, 12)}
    rows = [
        {
            "k": key,
            "ts": middle + random.randint(*span) * step,
            "v": random.choice([None, random.randint(0, 999), random.randint(0, 999)]),
            "w": random.randint(0, 999) if random.random() < 0.15 else None,
        }
        for key, span in spans.items()
        for _ in range(14)
    ]
    return Table({"k": "int", "ts": kind, "v": "int", "w": "int"}, rows)


SPRING = clock.read("2025-03-30 02:30")  # Berlin's clocks skip this reading.
OTHER_TYPES = [
    ("bigint", 0, 3, "10", "ts BETWEEN -10.5 AND 19.5"),
    ("date", SPRING - SPRING % DAY, DAY, "2 DAYS", "ts > TIMESTAMP '2025-03-27 12:00' AND ts < '2025-04-02'"),
    ("timestamp", SPRING, HOUR, "5 HOURS", "ts BETWEEN DATE '2025-03-30' AND DATE '2025-03-30' + 1"),
    ("timestamptz", SPRING, HOUR, "1 DAY", "ts >= '2025-03-30' AND ts <= TIMESTAMP '2025-03-31 00:00'"),
    # As instants in Berlin, 02:20 passes, 03:05 does not, and 03:20 passes again.
    ("timestamp", SPRING, 5 * MINUTE, "10 MINUTES", "ts >= TIMESTAMPTZ '2025-03-30 01:15:00Z'"),
    ("timestamp", SPRING, 5 * MINUTE, "10 MINUTES", "ts <= TIMESTAMPTZ '2025-03-30 01:15:00Z'"),
    (
        "timestamp",
        SPRING + DAY,
        5 * MINUTE,
        "10 MINUTES",
        "ts BETWEEN '2025-03-31 02:00:00+03' AND TIMESTAMPTZ '2025-03-31 01:15:00Z'",
    ),
    ("timestamp", SPRING, HOUR, "5 HOURS", "ts > '-infinity' AND ts < TIMESTAMP 'infinity'"),
    ("timestamp", SPRING, HOUR, "5 HOURS", "ts > '2025-03-31' AND ts < '2025-03-29'"),
]


@on("postgres", "duckdb")
@pytest.mark.parametrize("number", range(len(OTHER_TYPES)))
def test_a_limit_of_another_type_than_the_time(bench, number):
    kind, middle, step, width, condition = OTHER_TYPES[number]
    width = width if kind in INTEGERS else f"INTERVAL {width}"
    for turn, knowledge in enumerate(["ASC", "types"] * SCALE):
        bench.load(history(Random(f"{SEED} {number} {turn}"), kind, middle, step))
        clause = f"{HEAD} {width} {SHAPE_OPTIONS[(number + turn) % 3]} {FILL}"
        with bench.zone("Europe/Berlin"):
            assert not differs_from_whole(bench, clause, condition, schema_for(bench, clause, knowledge))


@on("duckdb")
@pytest.mark.parametrize("text_end", "ab")
def test_one_parameter_of_between_gives_the_other_its_type(bench, text_end):
    bench.load(history(Random(SEED), "timestamp", SPRING, HOUR))
    params = {"a": "2025-03-30 09:00:00+12:00", "b": "2025-03-30 01:00:00-11:00"}
    params = {end: text if end == text_end else datetime.fromisoformat(text) for end, text in params.items()}
    clause = f"{HEAD} INTERVAL 1 HOUR {FILL}"
    assert not differs_from_whole(bench, clause, "ts BETWEEN $a AND $b", True, params)


@on("postgres")
@pytest.mark.parametrize("shape", SHAPE_OPTIONS)
def test_a_low_estimate_does_not_compare_each_row_with_each_series(bench, shape):
    bench.load(history(Random(SEED), "timestamp", SPRING, HOUR))
    relation = "(SELECT * FROM t WHERE k + 0 = k AND v + 0 = v) AS f"  # Postgres expects one row of it.
    sql = f"SELECT * FROM {relation} GAP FILL ({HEAD} INTERVAL 1 HOUR {shape} {FILL}) WHERE {IN_RANGE}"
    plan = "\n".join(line for (line,) in bench.engine.query(f"EXPLAIN {bench.compile(sql, True)}").rows())
    assert len(re.findall(r"(?:Hash|Merge) Cond: .*gf_e\w*\.k", plan)) == 2


@on("postgres")
def test_several_keys_do_not_raise_the_estimate_to_where_jit_starts(bench):
    bench.load_native({"k1": "INT", "k2": "INT", "k3": "INT", "ts": "TIMESTAMP", "v": "INT"}, [])
    clause = "PARTITION BY k1, k2, k3 ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v FFILL)"
    sql = f"SELECT * FROM t GAP FILL ({clause}) WHERE {IN_RANGE}"
    (top,), *_ = bench.engine.query(f"EXPLAIN {bench.compile(sql, schema_for(bench, clause, 'ASC'))}").rows()
    assert float(re.search(r"cost=\S+\.\.(\S+)", top)[1]) < 100_000


@on("duckdb")
def test_a_limit_in_nanoseconds(bench):
    bench.load(history(Random(SEED), "timestamp_ns", SPRING, 3))
    low, high = (f"TIMESTAMP_NS '{clock.write(SPRING + nanos)}'" for nanos in (-20, 20))
    clause = f"{HEAD} INTERVAL 2 NANOSECONDS {FILL}"
    assert not differs_from_whole(bench, clause, f"ts BETWEEN {low} AND {high}", schema=True)


@on("postgres", "duckdb", "sqlite")
def test_a_limit_that_is_null_keeps_no_row(bench):
    bench.load(history(Random(SEED), "timestamp", SPRING, HOUR))
    limit = bench.pick("$a", postgres="%(a)s")
    sql = f"SELECT * FROM t GAP FILL ({HEAD} INTERVAL 1 HOUR {FILL}) WHERE ts > {limit}"
    assert bench.rows(sql, schema_for(bench, HEAD + " INTERVAL 1 HOUR", "ASC"), {"a": None}) == []


@pytest.mark.parametrize("turn", range(3 * SCALE))
def test_within_alone_says_what_is_read(bench, turn):
    """That is so without a partition or with FOR EACH, if every column that is carried has WITHIN."""
    random = Random(f"{SEED} {turn}")
    kind, step, unit = [
        ("timestamptz", 5 * HOUR, "DAY"),
        ("date", 9 * DAY, "MONTH"),
        ("timestamp", HOUR, "HOUR"),
    ][turn % 3]
    table = history(random, kind, SPRING - SPRING % DAY, step)
    width, near, far = (f"INTERVAL {random.randint(1, most)} {unit}" for most in (2, 2, 5))
    low, high = (
        text_of(SPRING - SPRING % DAY + side * random.randint(0, 8) * step, kind) for side in (-1, 1)
    )
    clause = (
        f"ORDER BY ts BIN WIDTH {width} {random.choice(SHAPE_OPTIONS[1:])} FROM '{low}' TO '{high}' "
        f"FILL (v LINEAR WITHIN {far}, w {random.choice(['FFILL', 'BFILL', 'NEAREST'])} WITHIN {near})"
    )
    clause += " TIME ZONE 'Europe/Berlin'" * (kind == "timestamptz")
    listed = Table.of({"k": "int"}, [[1], [3], [4], [None]]) if turn % 2 else None
    clause = f"PARTITION BY k {clause} FOR EACH (SELECT k FROM s)" if listed else clause
    bench.check(Case(table, clause, listed=listed), "no schema" if turn % 4 == 2 else "schema")


def with_offset(at: int, hours: int) -> str:
    return f"{clock.write(at + hours * HOUR)}{hours:+03}:00"


SPELLINGS = {
    "plain": [clock.write],
    "with T": [lambda at: clock.write(at).replace(" ", "T") + "Z"],
    "one offset": [lambda at: with_offset(at, 11)],
    "offsets": [lambda at, hours=hours: with_offset(at, hours) for hours in (-12, -5, 0, 2, 14)],
    "seconds": [lambda at: at // SECOND],
}
SPELLINGS["mixed"] = [
    *(each for group in SPELLINGS.values() for each in group),
    lambda at: clock.write(at)[:16],
]


@on("sqlite")
@KNOWLEDGE
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("turn", range(SCALE))
def test_the_ways_that_sqlite_holds_a_time(bench, spelling, knowledge, turn):
    random = Random(f"{SEED} {spelling} {knowledge} {turn}")
    middle, ways = clock.read("2025-01-06"), SPELLINGS[spelling]
    table = history(random, "timestamp", middle, random.choice([HOUR // 2, 3 * HOUR]))
    # Rows that tie are spelled alike, since either may lend an added row its spelling.
    spelled = {row["ts"]: random.choice(ways)(row["ts"]) for row in table.rows}
    rows = [(row["k"], spelled[row["ts"]], row["v"], row["w"]) for row in table.rows]
    declared = "INTEGER" if spelling == "seconds" else "TIMESTAMP"
    bench.load_native({"k": "INTEGER", "ts": declared, "v": "INTEGER", "w": "INTEGER"}, rows)
    schema = schema_for(bench, f"{HEAD} INTERVAL 1 HOUR", knowledge)
    as_text = "iif(typeof(ts) = 'integer', datetime(ts, 'unixepoch'), ts) AS ts"
    for shape in SHAPE_OPTIONS:
        clause = f"{HEAD} INTERVAL 2 HOURS {shape} {FILL}"
        low, high = sorted(middle + random.randint(-8, 8) * HOUR for _ in "ab")
        bounded = f"{clause} FROM '{clock.write(low)}' TO '{clock.write(high)}'"
        sql = f"SELECT k, {as_text}, v, w FROM t GAP FILL ({bounded})"
        bench.expect(sql, Case(table, bounded).expected("sqlite"), schema)
        params = {"a": random.choice(ways)(low), "b": random.choice(ways)(high)}
        condition = random.choice(["ts >= :a AND ts < :b", "ts BETWEEN :a AND :b", "ts > :a"])
        assert not differs_from_whole(bench, clause, condition, schema, params)


@on("sqlite")
@KNOWLEDGE
def test_a_time_with_a_fraction_of_a_unix_second_is_not_passed_over(bench, knowledge):
    bench.load_native({"k": "INTEGER", "ts": "TIMESTAMP"}, [(1, 0), (1, 3600.5), (1, 7200)])
    clause = f"{HEAD} INTERVAL 1 HOUR AGGREGATE (count(*) AS n) FROM '1970-01-01' TO '1970-01-02'"
    with pytest.raises(EngineError, match="whole Unix seconds"):
        bench.rows(f"SELECT * FROM t GAP FILL ({clause})", schema_for(bench, clause, knowledge))


@on("sqlite")
@pytest.mark.parametrize("names", [("since", "until"), ("own_bin", "last_bin")])
def test_bounds_from_an_outer_query_may_have_any_names(bench, names):
    bench.load(history(Random(SEED), "timestamp", SPRING, HOUR))
    clause = f"{HEAD} INTERVAL 1 HOUR {SHAPE_OPTIONS[2]} {FILL} FROM {{0}} TO {{1}}"
    outer = "(SELECT '2025-03-30' AS {0}, '2025-03-31' AS {1}) AS s"
    sql = f"SELECT (SELECT count(*) || ' ' || sum(v) FROM t GAP FILL ({clause})) FROM {outer}"
    assert bench.rows(sql.format(*names), True) == bench.rows(sql.format("a", "b"), True)


@on("sqlite")
@KNOWLEDGE
def test_the_clock_of_sqlite_goes_on_while_rows_are_read(bench, knowledge):
    """The engine may work out 'now' again for the added rows, after a slow reader has had the first row."""
    now = clock.of_datetime(datetime.now(timezone.utc)) // SECOND * SECOND
    rows = [(1, clock.write(now + step * SECOND // 50), step, step) for step in range(-99, 2000, 2)]
    bench.load_native({"k": "INTEGER", "ts": "TEXT", "v": "INTEGER", "w": "INTEGER"}, rows)
    clause = f"{HEAD} INTERVAL 20 MILLISECONDS {FILL}"
    condition = "ts >= strftime('%Y-%m-%d %H:%M:%f', 'now', '-1 second')"
    schema = schema_for(bench, clause, knowledge)
    cursor = bench.engine.connection.execute(
        bench.compile(f"SELECT v, w FROM t GAP FILL ({clause}) WHERE {condition}", schema)
    )
    found = [cursor.fetchone()]
    time.sleep(0.15)
    found += cursor.fetchall()
    last_limit = (clock.of_datetime(datetime.now(timezone.utc)) - SECOND - now) * 50 // SECOND + 2
    right = [(step, step - 1 + step % 2) for step in range(-99, 2000)]
    assert {row for row in right if row[0] > last_limit} <= set(found) <= set(right)


HOURS = "BIN WIDTH INTERVAL 2 HOURS"
IN_RANGE = "ts >= '2025-03-29 21:00:00' AND ts < '2025-03-30 08:00:00'"
STATEMENTS = [
    f"SELECT * FROM {{t GAP FILL (PARTITION BY k ORDER BY ts {HOURS} {FILL} BIN_START IS_GENERATED)}}"
    f" WHERE k = 1 AND {IN_RANGE}",
    f'SELECT * FROM {{(SELECT k AS "Key", ts, v AS since, w AS until FROM t WHERE v > 50) AS f GAP FILL'
    f' (PARTITION BY "Key" ORDER BY ts {HOURS} FILL (since NEAREST, until BFILL))}} WHERE {IN_RANGE}',
    f"SELECT * FROM {{t AS f GAP FILL (PARTITION BY k ORDER BY ts {HOURS} AGGREGATE (sum(f.v) AS v,"
    f" max(v) - min(v) AS spread, count(*) AS n) FILL (v FFILL, spread BFILL, n LINEAR))}} WHERE {IN_RANGE}",
    f"SELECT s.k, f.ts, f.v FROM (SELECT DISTINCT k FROM t) AS s LEFT JOIN"
    f" {{t AS f GAP FILL (PARTITION BY k ORDER BY ts {HOURS} {FILL})}} ON f.k = s.k WHERE {IN_RANGE}",
    f"SELECT s.k, (SELECT sum(v) FROM {{(SELECT * FROM t WHERE k = s.k) AS f GAP FILL (PARTITION BY k"
    f" ORDER BY ts {HOURS} {FILL})}} WHERE {IN_RANGE}) FROM (SELECT DISTINCT k FROM t) AS s",
    f"SELECT since, (SELECT sum(v) FROM {{(SELECT * FROM t WHERE k = since) AS f GAP FILL (PARTITION BY k"
    f" ORDER BY ts {HOURS} {FILL})}} WHERE {IN_RANGE}) FROM (SELECT DISTINCT k AS since FROM t) AS s",
    f"SELECT ts, v FROM {{t GAP FILL (PARTITION BY k ORDER BY ts {HOURS} ONE ROW PER BIN {FILL})"
    f" GAP FILL (PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR {FILL})}} WHERE {IN_RANGE}",
]


@on("postgres", "duckdb", "sqlite")
@pytest.mark.parametrize("number", range(len(STATEMENTS)))
def test_the_statement_around_a_narrow_range(bench, number):
    """The braces hold the filled relation."""
    before, filled, after = re.split("[{}]", STATEMENTS[number])
    bench.load(history(Random(f"{SEED} {number}"), "timestamp", SPRING, HOUR))
    whole = Counter(bench.rows(f"{before}(SELECT * FROM {filled} LIMIT 1000000) AS f{after}", schema=True))
    assert whole
    for knowledge in "types", "ASC":
        schema = schema_for(bench, f"{HEAD} INTERVAL 1 HOUR", knowledge)
        assert Counter(bench.rows(before + filled + after, schema)) == whole
