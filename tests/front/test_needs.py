"""What the compiler says when a target needs a schema and lacks one."""

from dataclasses import replace

import pytest

import gfc
from gfc import compiler, targets
from gfc.syntax import Needs
from tests.front.helpers import CLAUSE, HOURLY, SMALL, error_of, expand

LIST = "the list of the input's columns"


@pytest.fixture(autouse=True)
def _duckdb_needs_everything(monkeypatch):
    target = targets.load("duckdb")
    monkeypatch.setattr(target, "syntax", replace(target.syntax, needs=~Needs.NOTHING))


@pytest.mark.parametrize(
    ("sql", "lacking"),
    [
        ("SELECT * FROM t @G", f"the types of ts and v, and {LIST}"),
        ("SELECT * FROM (SELECT k, ts, v::INT AS v FROM t) @G", "the type of ts"),
        ("SELECT * FROM (SELECT *, a::TIMESTAMP AS ts, b::INT AS v FROM t) @G", LIST),
        (
            f"FROM t GAP FILL ({HOURLY} ONE ROW PER BIN FILL (a FFILL, b CONSTANT 1, c LINEAR))",
            "the types of ts, b and c",
        ),
        (f"FROM t GAP FILL ({HOURLY} AGGREGATE (avg(v) AS a) FILL (a LINEAR))", "the types of ts and v"),
        ("SELECT * FROM (SELECT time_bucket(INTERVAL 1 HOUR, a) AS ts FROM t) @G", "the type of a"),
    ],
)
def test_the_error_names_what_is_lacking(sql, lacking):
    assert error_of(sql, "duckdb").message == f"this target needs {lacking}"


def test_the_hint_suits_the_place():
    assert "--schema" in error_of("SELECT * FROM t @G", "duckdb").hint
    assert "data_type" in error_of("SELECT * FROM {{ ref('t') }} @G", "duckdb").hint
    assert (
        "data_type" in error_of("WITH c AS (SELECT * FROM {{ ref('t') }}) SELECT * FROM c @G", "duckdb").hint
    )


def test_a_schema_or_casts_are_enough():
    assert "GAP FILL" not in gfc.compile(f"SELECT * FROM t {CLAUSE}", "duckdb", SMALL)
    cast = "SELECT * FROM (SELECT k, ts::TIMESTAMP AS ts, v::INT AS v FROM t) @G"
    assert "GAP FILL" not in gfc.compile(expand(cast), "duckdb")


def test_clauses_can_be_read_without_a_schema():
    assert len(compiler.clauses(expand("SELECT * FROM (SELECT * FROM t @G) @G"), "duckdb")) == 2
