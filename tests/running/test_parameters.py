from datetime import date, datetime, timezone
from decimal import Decimal

import pytest

import gfc
from tests.running.helpers import FILLED, QUERY, printed, save

TEXT = "it's \\' -- ${x} {{ y }} %s :other ? $1; é\n"


@pytest.fixture(params=["duckdb", "sqlite", "postgres", pytest.param("spark", marks=pytest.mark.spark)])
def where(request):
    if request.param == "spark":
        request.getfixturevalue("spark")  # a run shares the Spark that its process has
    return (
        {"db": request.getfixturevalue("postgres_url")}
        if request.param == "postgres"
        else {"engine": request.param}
    )


def test_values_stay_values(where):
    params = {"text": TEXT, "n": -3, "x": 0.1, "none": None}
    sql = "SELECT :text, 1-:n, :x, coalesce(:none, 7), ':n' -- :x"
    assert gfc.run(sql, params=params, **where).rows() == [(TEXT, 4, 0.1, 7, ":n")]


@pytest.mark.parametrize("start", [datetime(2025, 1, 13, 10), "2025-01-13 10:00"])
def test_bounds_may_be_parameters(where, tables, start):
    sql = QUERY.replace("FILL (v", "FROM :start TO :end FILL (v").replace(
        ") ORDER", ") WHERE device = :k ORDER"
    )
    params = {"start": start, "end": "2025-01-13 12:00", "k": "a"}
    assert printed(sql, tables, params=params, **where) == FILLED.partition("b,")[0]


@pytest.mark.parametrize(
    ("sql", "params"),
    [("SELECT ?, ?", [1, 2]), ("SELECT $2, $1", (2, 1)), ("SELECT %(a)s, $b", {"a": 1, "b": 2})],
)
def test_every_style_is_bound(sql, params):
    assert gfc.run(sql, params=params).rows() == [(1, 2)]
    assert gfc.verify(sql, params=params).agree


def test_types_are_kept():
    values = (
        date(2025, 1, 6),
        datetime(2025, 1, 6, tzinfo=timezone.utc),
        Decimal("1.50"),
        True,
        float("-inf"),
    )
    assert repr(gfc.run("SELECT ?, ?, ?, ?, ?", params=values).rows()) == repr([values])


def test_the_command_tells_numbers_from_text(command, tmp_path):
    save(tmp_path / "q.sql", "SELECT :a + 1 AS a, :b AS b, typeof(:c) AS c, :d AS d")
    words = ["--param", "a=2", "--param", "b=007", "--param", "c='12'", "--param", "d=x=y"]
    assert command("run", "q.sql", *words) == (0, "a,b,c,d\n3,007,VARCHAR,x=y\n", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "--param a=VALUE"),
        ("--param a", "needs a name and a value"),
        ("--param a=1 --param b=1", "no parameter b"),
    ],
)
def test_a_mistake_is_explained(command, tmp_path, words, message):
    save(tmp_path / "q.sql", "SELECT :a")
    status, _, err = command("run", "q.sql", *words.split())
    assert (status, message in err) == (2, True)


def test_a_value_of_another_type_is_refused():
    with pytest.raises(gfc.Error, match="cannot bind the parameter a, a value of type dict"):
        gfc.run("SELECT :a", params={"a": {}})


def test_an_integer_may_be_too_large_for_a_float():
    assert gfc.run("SELECT :n > 0", engine="sqlite", params={"n": 10**400}).rows() == [(1,)]
