"""Each resampling option through `run`, `verify` and `--plot`. The rows were worked out on paper."""

import pytest

import gfc
from tests.running.helpers import save, series

READINGS = "k,ts,v\na,2025-01-06 10:00,0.0\na,2025-01-06 10:30,3.0\na,2025-01-06 14:00,10.0\n"
HOURLY = "BIN WIDTH INTERVAL 1 HOUR"
# The options, the result's (hour, value) rows, and the values that the plot marks as input and as added.
CASES = {
    "one row per bin": (
        f"{HOURLY} ONE ROW PER BIN FILL (v LINEAR)",
        [(10, 0), (11, 4), (12, 6), (13, 8), (14, 10)],
        ([0, 10], [4, 6, 8]),
    ),
    "aggregate": (
        f"{HOURLY} AGGREGATE (count(*) AS v)",
        [(10, 2), (11, 0), (12, 0), (13, 0), (14, 1)],
        ([2, 1], [0, 0, 0]),
    ),
    "within": (
        f"{HOURLY} FILL (v FFILL WITHIN INTERVAL 90 MINUTE)",
        [(10, 0), (10, 3), (11, 3), (12, 3), (13, None), (14, 10)],
        ([0, 3, 10], [3, 3]),
    ),
    "nearest": (
        f"{HOURLY} FILL (v NEAREST)",
        [(10, 0), (10, 3), (11, 3), (12, 3), (13, 10), (14, 10)],
        ([0, 3, 10], [3, 3, 10]),
    ),
    "from alone": (
        f"{HOURLY} ONE ROW PER BIN FROM '2025-01-06 13:00' FILL (v FFILL)",
        [(13, 3), (14, 10)],
        ([10], [3]),
    ),
    "to alone": (
        f"{HOURLY} ONE ROW PER BIN TO :end FILL (v FFILL)",
        [(10, 0), (11, 3)],
        ([0], [3]),
    ),
    "for each": (
        f"{HOURLY} ONE ROW PER BIN FOR EACH (SELECT * FROM s) FROM opens TO closes FILL (v FFILL)",
        [(13, 3), (14, 10), (15, 10)],
        ([10], [3, 10]),
    ),
    "a width at run time": (
        "BIN WIDTH :minutes * INTERVAL 1 MINUTE ONE ROW PER BIN FILL (v LINEAR)",
        [(10, 0), (12, 6), (14, 10)],
        ([0, 10], [6]),
    ),
}


@pytest.fixture(params=CASES)
def case(request, tmp_path):
    """The query, the tables, the parameters, the rows and the marks."""
    options, rows, marks = CASES[request.param]
    tables = {
        "t": save(tmp_path / "r.csv", READINGS),
        "s": save(tmp_path / "s.csv", "k,opens,closes\na,2025-01-06 13:00,2025-01-06 16:00\n"),
    }
    params = {
        name: value
        for name, value in (("minutes", 120), ("end", "2025-01-06 12:00"))
        if f":{name}" in options
    }
    return (
        f"SELECT * FROM t GAP FILL (PARTITION BY k ORDER BY ts {options}) ORDER BY ts",
        tables,
        params,
        rows,
        marks,
    )


def test_run(case):
    sql, tables, params, rows, _ = case
    assert [(ts.hour, v) for _, ts, v in gfc.run(sql, tables, params=params)] == rows


def test_verify(case, command, tmp_path, postgres_url):
    sql, _, params, rows, _ = case
    words = f"--table t=r.csv --table s=s.csv --engine duckdb --engine sqlite --db {postgres_url}".split()
    words += [f"--param={name}={value}" for name, value in params.items()]
    status, out, err = command("verify", save(tmp_path / "q.sql", sql), *words)
    assert (status, err) == (0, "")
    assert out.startswith(f"duckdb, sqlite and postgres agree on {len(rows)} rows")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_plot(case, drawn, engine):
    sql, tables, params, rows, marks = case
    pieces, inputs, added = series(drawn(sql, tables, params=params, engine=engine).axes[0])
    assert (inputs, [value for value in added if value == value]) == marks
    assert pieces == 1 + sum(value is None for _, value in rows)
