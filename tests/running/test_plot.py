import io
from xml.etree import ElementTree

import pytest

import gfc
from gfc.errors import Error
from tests.running.helpers import EXAMPLES, FILLED, QUERY, save, series

EXAMPLE = (EXAMPLES / "readings.sql").read_text()
READINGS = {"readings": EXAMPLES / "readings.csv"}


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
@pytest.mark.parametrize(
    "sql",
    [
        EXAMPLE,
        EXAMPLE.replace("IS_GENERATED", ""),
        EXAMPLE.replace("*", "device, ts AS at, temperature, battery").replace("device, ts;", "2 DESC"),
        "CREATE TABLE f AS "
        + EXAMPLE.replace("IS_GENERATED", "FROM '2025-01-06 08:00' TO '2025-01-06 10:30'")
        + "SELECT * FROM f",
    ],
    ids=["flagged", "no flag", "renamed", "script"],
)
def test_added_rows_are_marked_and_a_skipped_gap_is_open(drawn, sql, engine):
    boiler, _, freezer, battery = drawn(sql, READINGS, engine=engine).axes
    assert (boiler.get_title("left"), freezer.get_title("left")) == ("device = boiler", "device = freezer")
    assert series(boiler) == (1, [58, 59.5, 65.5, 66, 63, 62.5, 59.5], [61.5, 63.5, 64.5, 61])
    assert series(freezer) == (2, [-18, -17, -14.5, -17.5], [-17.5, -16])
    assert series(battery)[2] == [64, 60]


def test_rows_are_unmarked_where_a_second_run_cannot_tell(drawn):
    sql = """SELECT * FROM (SELECT floor(random() * 1000)::INT AS n, 1 AS v FROM range(20))
        GAP FILL (ORDER BY n BIN WIDTH 10 FILL (v FFILL))"""
    figure = drawn(sql, {})
    assert series(figure.axes[0])[2] == []
    assert "select IS_GENERATED" in figure.legends[0].get_texts()[0].get_text()


def test_a_closed_pipe_still_gets_the_whole_picture(drawn):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    sql = """SELECT * FROM (SELECT range * 30000 AS n, 1 AS v FROM range(2))
        GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v FFILL))"""
    assert len(series(drawn(sql, {}, output=Closed()).axes[0])[2]) == 29_999


def test_only_the_first_partitions_are_drawn(drawn):
    sql = """SELECT * FROM (SELECT 30 - range // 2 AS k, range % 2 * 2 AS n, range AS v FROM range(60))
        GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 1 FILL (v FFILL))"""
    figure = drawn(sql, {})
    assert [axes.get_title("left") for axes in figure.axes] == [f"k = {k}" for k in range(1, 13)]
    assert figure.legends[0].get_title().get_text() == "the first 12 partitions"


def test_files_are_written_and_names_stay_text(command, tmp_path):
    assert command("run", "q.sql", "--table", "t=t.csv", "--plot", "out.png") == (0, FILLED, "")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    name = "$\\oops$ <b>&"
    table = save(tmp_path / "t.csv", f"device,ts,v\n{name},2025-01-06,1\n")
    gfc.run(QUERY.replace("HOUR", "DAY"), {"t": table}, plot=tmp_path / "out.svg")
    assert f"device = {name}" in ElementTree.parse(tmp_path / "out.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM t", "no GAP FILL clause"),
        (QUERY.replace("*", "device, v"), "lacks the time column ts"),
        (QUERY.replace("*", "device, ts"), "no column of numbers"),
        (QUERY + " LIMIT 0", "no rows"),
    ],
)
def test_what_cannot_be_drawn_is_explained(tmp_path, tables, sql, message):
    with pytest.raises(Error, match=message):
        gfc.run(sql, tables, plot=tmp_path / "out.png")
    assert not (tmp_path / "out.png").exists()
