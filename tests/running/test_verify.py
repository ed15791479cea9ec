from datetime import datetime, timezone
from decimal import Decimal

import pytest

import gfc
from gfc.engines import Result
from gfc.errors import Error
from gfc.running import comparing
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


def differing(tmp_path, left, right, type_=""):
    spools = []
    for name, rows in (("left", left), ("right", right)):
        width = len(left[0])
        result = Result(["c"] * width, [type_] * width, lambda _, rows=rows: iter([rows] if rows else []))
        spools.append(comparing.Spool(result, tmp_path / name, lambda _: None))
    return comparing.Comparison(*spools, comparing.TOLERANCE).differences()[0]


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
        ([(1.0, 5.0), (1.0 + 1e-12, 4.0)], [(1.0 + 1e-12, 5.0), (1.0, 4.0)], 0),
        ([(datetime(2025, 1, 6, 10, tzinfo=timezone.utc),)], [("2025-01-06T11:00:00.000+01:00",)], 0),
        ([(datetime(2025, 1, 6, 10),)], [("2025-01-06 10:00:00.000000001",)], 1),
        ([("2025-01-06 10:00",)], [("2025-01-06T10:00",)], 1),
    ],
)
def test_only_floats_have_a_tolerance(tmp_path, left, right, count):
    assert differing(tmp_path, left, right) == count


def test_large_results_are_compared_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(comparing, "_BUCKET_ROWS", 100)
    left = [(n % 50, n / 3) for n in range(2000)]
    right = [(key, value * (1 + 1e-12)) for key, value in reversed(left)]
    assert differing(tmp_path, left, right) == 0
    assert differing(tmp_path, left, [*right[1:], (49, -1.0)]) == 1
