import random
from datetime import datetime, timezone
from decimal import Decimal

import pytest

import gfc
from gfc.engines.duckdb import DuckDB
from gfc.errors import Error
from gfc.running import comparing
from gfc.running.staging import stage
from tests.running.helpers import EXAMPLES, QUERY, save


def test_the_default_engines_agree(command):
    agreed = "duckdb and sqlite agree on 4 rows (floats within 1e-09)\n"
    assert command("verify", "q.sql", "--table", "t=t.csv") == (0, agreed, "")


def test_all_four_agree_on_the_shipped_example(spark):
    sql, tables = (EXAMPLES / "readings.sql").read_text(), {"readings": EXAMPLES / "readings.csv"}
    verdict = gfc.verify(sql, tables, engines=["duckdb", "sqlite", "postgres", "spark"])
    assert verdict.agree
    assert verdict.counts == {"duckdb": 17, "sqlite": 17, "postgres": 17, "spark": 17}


def test_a_url_gets_temporary_tables(postgres, postgres_url, tables):
    verdict = gfc.verify(QUERY.replace(" t ", " run_url "), {"run_url": tables["t"]}, db=postgres_url)
    assert (verdict.agree, verdict.counts) == (True, {"duckdb": 4, "postgres": 4})
    assert (
        postgres.query("SELECT * FROM pg_tables WHERE tablename = 'run_url' AND schemaname = 'public'").rows()
        == []
    )


def test_a_difference_is_shown_side_by_side(command, tmp_path):
    # DuckDB rounds this cast, and SQLite cuts it.
    save(tmp_path / "q.sql", "SELECT device, CAST(v + 0.25 AS INTEGER) AS n FROM t WHERE v <> 2.5")
    status, out, _ = command("verify", "q.sql", "--table", "t=t.csv")
    assert status == 1
    assert out.splitlines() == [
        "duckdb (2 rows) and sqlite (2 rows) differ in 2 rows, with floats within 1e-09:",
        "duckdb        |  sqlite",
        "device  n     |  device  n     |  differs in",
        "a       2     |  a       1     |  n",
        "b       1235  |  b       1234  |  n",
    ]


def test_nested_values_travel_as_json(tmp_path):
    path = save(tmp_path / "t.jsonl", '{"tags": {"a": [1, 2], "b": "x"}}')
    assert gfc.verify("SELECT * FROM t", {"t": path}).agree


def test_a_query_that_one_engine_cannot_run_is_an_error(tables):
    with pytest.raises(Error, match="sqlite: no such function"):
        gfc.verify("SELECT list_value(v) FROM t", tables)


def differing(left, right):
    with DuckDB() as duckdb:
        for name, rows in (("l", left), ("r", right)):
            types = [
                "TIMESTAMPTZ" if isinstance(value, datetime) else "boolean" * (value is True)
                for value in (rows or left)[0]
            ]
            stage(duckdb, name, types, [rows] if rows else [])
        return comparing.Comparison(duckdb, "l", "r", comparing.TOLERANCE).differences()[0]


@pytest.mark.parametrize(
    ("left", "right", "count"),
    [
        ([(1,), (2,)], [(2,), (1,)], 0),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)], 1),
        ([(1,)], [], 1),
        ([(None,)], [("",)], 1),
        ([(None,)], [(0.0,)], 1),
        ([(1,)], [("1",)], 1),
        ([(True,)], [(1,)], 0),
        ([(0.1 + 0.2,)], [(Decimal("0.3"),)], 0),
        ([(1.0,)], [(1.000001,)], 1),
        ([(1e-17,)], [(0.0,)], 0),
        ([(float("nan"),)], [(float("nan"),)], 0),
        ([(float("inf"),)], [(1e308,)], 1),
        ([(10**18,)], [(10**18 + 1,)], 1),
        ([(Decimal("1.000000000001"),)], [(Decimal("1"),)], 1),
        ([(Decimal("0.50"),), (Decimal("10"),)], [(Decimal("0.500"),), (Decimal("10"),)], 0),
        ([(Decimal("10.0"),)], [(1,)], 1),
        ([(1.0,), (None,)], [(1.0 + 1e-12,), (None,)], 0),
        ([(1.0, 5.0), (1.0 + 1e-12, 4.0)], [(1.0 + 1e-12, 5.0), (1.0, 4.0)], 0),
        ([(datetime(2025, 1, 6, 10, tzinfo=timezone.utc),)], [("2025-01-06T11:00:00.000+01:00",)], 0),
        ([(datetime(2025, 1, 6, 10),)], [("2025-01-06 10:00:00.000000001",)], 1),
        ([("2025-01-06 10:00",)], [("2025-01-06T10:00",)], 1),
    ],
)
def test_only_floats_have_a_tolerance(left, right, count):
    assert differing(left, right) == count


def test_floats_find_their_partners_among_near_ties():
    noise = random.Random(1)
    left = [(n % 2, float(n % 7), n % 11 / 3, n // 77 * 1e-7) for n in range(20_000)]
    right = [(key, *(value * (1 + noise.uniform(-9e-10, 9e-10)) for value in rest)) for key, *rest in left]
    assert differing(left, right) == 0
    assert differing(left, [*right[1:], (1, 1.0, 1.0, -1.0)]) == 1
