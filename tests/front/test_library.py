"""The promises of `gfc.compile`: few imports, thread safety, limits, and only one kind of failure."""

import contextlib
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import gfc
from gfc.front.lex.source import MAX_BRACKET_DEPTH, MAX_CHARACTERS, MAX_CLAUSE_DEPTH
from tests.front.helpers import HOURLY, SMALL, TARGETS, WIDE, error_of, expand


def test_compiling_imports_no_driver_and_nothing_slow():
    program = f"""
import sys, gfc
for target in {TARGETS!r}:
    gfc.compile({expand("SELECT '{{1},{2}}' FROM t @G")!r}, target, {SMALL!r})
heavy = {{"duckdb", "sqlite3", "psycopg", "pyspark", "sqlite_utils", "jinja2", "sqlglot", "gfc.engines"}}
print(sorted(heavy & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_threads_get_the_same_sql():
    jobs = [(expand(f"SELECT {n} FROM (FROM t{n} @G) @G"), TARGETS[n % 4]) for n in range(40)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(lambda job: gfc.compile(*job), jobs))
    finally:
        sys.setswitchinterval(interval)
    assert together == [gfc.compile(*job) for job in jobs]


def test_size_limit():
    message = "this text is longer than the limit of 10,000,000 characters"
    assert error_of(" " * (MAX_CHARACTERS + 1)).message == message
    assert error_of("", schema=" " * (MAX_CHARACTERS + 1)).message == message


@pytest.mark.parametrize(("opening", "closing"), [("SELECT * FROM (", ") s"), ("SELECT (", ")"), ("(", ")")])
def test_bracket_limit(opening, closing):
    def nested(depth):
        return opening * depth + "SELECT * FROM t @G" + closing * depth

    assert "GAP FILL (" not in gfc.compile(expand(nested(MAX_BRACKET_DEPTH - 2)))
    assert error_of(nested(5000)).message == "brackets are nested more than 100 deep"


def test_nested_clauses_grow_in_a_line_up_to_their_limit():
    sizes = [
        len(gfc.compile(expand("FROM t" + " @G" * depth), "duckdb").split())
        for depth in (8, MAX_CLAUSE_DEPTH)
    ]
    assert sizes[1] < 4.5 * sizes[0]
    assert (
        error_of("FROM t" + " @G" * (MAX_CLAUSE_DEPTH + 1)).message == "GAP FILL is nested more than 32 deep"
    )


def test_a_long_chain_of_ctes_is_followed():
    chain = ", ".join(f"c{n + 1} AS (SELECT * FROM c{n})" for n in range(1500))
    sql = f"WITH c0 AS (FROM t), {chain} FROM c1500 GAP FILL ({HOURLY} FILL (vv FFILL))"
    assert error_of(sql, schema=SMALL).message == "the input has no column vv"


def test_ctes_that_double_their_columns_do_not_explode():
    chain = ", ".join(f"c{n + 1} AS (SELECT * FROM c{n} a, c{n} b)" for n in range(60))
    assert "GAP FILL (" not in gfc.compile(expand(f"WITH c0 AS (FROM t), {chain} FROM c60 @G"), schema=SMALL)


SCRIPT = """CREATE TABLE u (a int, CONSTRAINT c CHECK (a > 0)) PARTITIONED BY (a); ALTER TABLE u RENAME TO w;
WITH c(k) AS (SELECT DISTINCT ON (k) t.*, v::int x, time_bucket(INTERVAL 5 MINUTES, ts, DATE '2026-01-01') b
FROM t JOIN (VALUES (1), (2)) y USING (k) {% if a %} WHERE {{ b }} {% endif %} GROUP BY k)
SELECT k, max(v) FROM c
LEFT JOIN (t GAP FILL (ORDER BY ts BIN WIDTH 2 * INTERVAL '1 02' DAY TO HOUR)) r GAP FILL (
PARTITION BY r.k ORDER BY z, d DESC NULLS LAST BIN WIDTH INTERVAL 1 HOUR 30 MINUTES TIME ZONE 'UTC'
FROM current_date - 7 TO CAST(:a AS text) + '1 day'::interval FILL (v LINEAR, s CONSTANT 'a')
MAX GAP INTERVAL '{{ n }}' DAY BIN_START AS b) f ON true WHERE f.k BETWEEN 1 AND 2 OR k IN (3) GROUP BY ALL;
SELECT * FROM (SELECT k, v, date_trunc('day', z) AS z FROM t) a JOIN (SELECT 1 AS k) b USING (k) GAP FILL (
PARTITION BY a.k ORDER BY z BIN WIDTH INTERVAL 1 DAY ALIGN TO MONDAY AGGREGATE (count(*) AS n, sum(a.v) AS v)
FOR EACH (SELECT k, d FROM t) FROM d TO time_bucket((:n + 1) * INTERVAL 1 DAY, now(), DATE '2026-01-01')
FILL (v NEAREST WITHIN CASE WHEN :a THEN 1 END * INTERVAL 1 DAY))"""


def mutations(seed, count):
    chance = random.Random(seed)
    words = re.findall(r"\{[{%].*?[%}]\}|'[^']*'|::|\w+|\S", SCRIPT)
    inert = [at for at, word in enumerate(words) if word not in "()"]
    for _ in range(count):
        changed = list(words)
        for _ in range(chance.randint(1, 3)):
            at, length = chance.choice(inert), chance.choice([1, 1, 2, 3])
            new = chance.choice(
                ["", words[chance.choice(inert)], "()", f"{words[at]} {words[chance.choice(inert)]}"]
            )
            changed[at : at + length] = [new, *[""] * (length - 1)]
        yield " ".join(changed), chance.choice(TARGETS), chance.choice([None, WIDE])


def test_damaged_input_compiles_or_raises_compile_error():
    compiled = 0
    for job in mutations(seed=1, count=300):
        with contextlib.suppress(gfc.CompileError):
            compiled += bool(gfc.compile(*job))
    assert 30 < compiled < 270
