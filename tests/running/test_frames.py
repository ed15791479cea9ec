"""DataFrames and Arrow streams, in and out."""

import io
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest
from pandas.testing import assert_frame_equal

import gfc
from tests.running.helpers import QUERY

NAN = float("nan")
DAILY = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 DAY FILL (v LINEAR)) ORDER BY ts"


def readings(hours=(10, 11, 13), v=(1.0, NAN, 4.0)):
    times = pandas.to_datetime([f"2025-01-13 {hour}:00" for hour in hours]).as_unit("ns")
    return pandas.DataFrame({"device": pandas.Categorical(["a"] * len(hours)), "ts": times, "v": v})


def stream(frame):
    """It can be read only once, and holds NaN where pandas would have given NULL."""
    table = pyarrow.table(frame).set_column(2, "v", pyarrow.array(frame["v"].to_numpy()))
    return pyarrow.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(2)))


KINDS = {
    "pandas": lambda frame: frame,
    "indexed": lambda frame: frame.set_index(["device", "ts"]),
    "polars": lambda frame: polars.from_pandas(frame, nan_to_null=False),
    "stream": stream,
}


@pytest.mark.parametrize("name", ["duckdb", "sqlite", "postgres"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_goes_in_and_comes_out(kind, name, postgres_url):
    db = postgres_url if name == "postgres" else None
    found = gfc.run(QUERY, {"t": KINDS[kind](readings())}, engine=name, db=db).df()
    expected = readings((10, 11, 12, 13), (1.0, NAN, 3.0, 4.0))
    assert found.pop("device").tolist() == ["a"] * 4
    assert_frame_equal(found, expected.drop(columns="device"))


@pytest.mark.parametrize("db", [lambda: None, duckdb.connect], ids=["scratch", "lent"])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "+02:00", "+05:30", "UTC"])
def test_a_columns_zone_sets_the_days_and_stays(zone, db):
    days = pandas.date_range("2025-03-29", periods=4, freq="D", tz=zone, unit="ns")
    frame = pandas.DataFrame({"ts": days, "v": 1.0})
    found = gfc.run(DAILY, {"t": frame.iloc[[0, 3]]}, db=db())
    assert found.arrow().schema.field("ts").type == pyarrow.timestamp("ns", zone)
    assert list(map(str, found.df()["ts"])) == list(map(str, days))
    assert list(map(str, found.pl()["ts"])) == list(map(str, days))


def test_a_given_zone_sets_the_days_instead():
    frame = pandas.DataFrame({"ts": pandas.to_datetime(["2025-01-01", "2025-01-03"], utc=True), "v": 1.0})
    found = gfc.run(DAILY, {"t": frame}, time_zone="Asia/Tokyo").df()["ts"]
    assert "2025-01-02 00:00:00+09:00" in map(str, found)


def test_other_columns_keep_their_own_zones():
    days = pandas.date_range("2025-01-01", periods=2, tz="Europe/Berlin", unit="ms")
    frame = pandas.DataFrame({"ts": days, "v": 1.0, "sent": days.tz_convert("Asia/Tokyo")})
    result = gfc.run(DAILY, {"t": frame})
    assert_frame_equal(result.df(), frame)
    assert "2025-01-01 00:00:00+01:00" in repr(result)
    with pytest.raises(gfc.Error, match="times in Asia/Tokyo and Europe/Berlin"):
        gfc.run(
            DAILY.replace(" t ", " (SELECT sent AS moment, v FROM t) ").replace("ts", "moment"), {"t": frame}
        )


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_nanoseconds_are_kept(zone):
    times = pandas.date_range("2025-01-01", periods=3, freq="250ns", tz=zone)
    frame = pandas.DataFrame({"ts": times, "v": [0.0, 1.0, 2.0]})
    sql, tables = DAILY.replace("1 DAY", "250 NANOSECOND"), {"t": frame.iloc[[0, 2]]}
    if zone and duckdb.__version__.startswith("1."):
        with pytest.raises(gfc.Error, match="zoned times in nanoseconds"):
            gfc.run(sql, tables)
    else:
        assert_frame_equal(gfc.run(sql, tables).df(), frame)


def test_a_far_time_may_stand_beside_nanoseconds():
    frame = pyarrow.table(
        {"ts": pyarrow.array([0, 2], "timestamp[ns]"), "v": [0, 2], "end": [datetime.max] * 2}
    )
    found = gfc.run(DAILY.replace("DAY", "NANOSECOND"), {"t": frame})
    assert [row[1:] for row in found] == [(0, datetime.max), (1, None), (2, datetime.max)]


DAYS = pandas.to_datetime(["2025-01-01", "2025-01-03"])


@pytest.mark.parametrize(
    ("index", "time"),
    [
        (DAYS, "index"),
        (DAYS.date, "index"),
        (DAYS.to_period("D"), "index"),
        (pandas.CategoricalIndex(DAYS.tz_localize("Asia/Tokyo"), name="day"), "day"),
        (pandas.MultiIndex.from_arrays([[7, 8], DAYS]), "level_1"),
        (pandas.MultiIndex.from_arrays([[1, 3], DAYS], names=["v", "day"]), "day"),
    ],
    ids=["times", "dates", "periods", "categorical", "unnamed level", "repeated column"],
)
def test_times_in_an_index_are_a_column(index, time):
    frame = pandas.DataFrame({"v": [1, 3]}, index=index)
    found = gfc.run(DAILY.replace("ts", time), {"t": frame}).df()
    assert (list(found), list(found[time].dt.day), list(found["v"])) == ([time, "v"], [1, 2, 3], [1, 2, 3])


@pytest.mark.parametrize("name", ["duckdb", "sqlite"])
def test_a_new_value_under_an_old_name_keeps_its_own_type(name):
    frame = pandas.DataFrame({"ts": DAYS, "ok": True, "up": [True, False], "on_": True, "v": NAN})
    sql = "SELECT count(*) ts, count(ok) ok, avg(CAST(up AS INT)) up, max(on_) on_, max(v) v FROM t"
    found = gfc.run(sql, {"t": frame}, engine=name).arrow()
    assert repr(list(found.to_pylist()[0].values())) == "[2, 2, 0.5, True, None]"
    assert found["v"].type == pyarrow.float64()


@pytest.mark.parametrize("name", ["duckdb", "sqlite"])
def test_rows_that_are_being_read_do_not_make_a_short_frame(name):
    sql = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 2100) SELECT n FROM c"
    result = gfc.run(sql, engine=name)
    rows = iter(result)
    next(rows)
    repr(result)
    with pytest.raises(gfc.Error, match="these rows are gone"):
        result.df()
    assert len(list(rows)) == 2099


@pytest.mark.parametrize("form", ["df", "pl"])
def test_a_type_that_a_library_lacks_is_explained(form):
    with pytest.raises(gfc.Error, match="cannot hold this result"):
        getattr(gfc.run("SELECT union_value(a := 1)"), form)()


def test_a_result_has_every_form_and_shows_its_first_rows(tables):
    result = gfc.run(QUERY.replace("*", "*, '<b>' AS tag", 1), tables)
    assert "&lt;b&gt;" in result._repr_html_()
    assert repr(result).splitlines()[3:] == [
        "a       2025-01-13 11:00:00     2.0  <b>",
        "a       2025-01-13 12:00:00     2.5  <b>",
        "b       2025-01-13 13:00:00  1234.5  <b>",
        "(4 rows)",
    ]
    rows = result.rows()
    assert rows[1] == ("a", datetime(2025, 1, 13, 11), 2.0, "<b>")
    assert result.pl().rows() == polars.DataFrame(result).rows() == rows
    assert pyarrow.table(result) == result.arrow()
    assert gfc.run("SELECT count(*) FROM r", {"r": result}).rows() == [(4,)]


def test_values_keep_their_types():
    big = 2**53 + 1
    frame = polars.DataFrame(
        {"n": [0, 2], "id": [big, big], "on": [True, False], "price": [Decimal("1.50")] * 2}
    )
    result = gfc.run(
        "SELECT *, sum(n) OVER () AS n FROM t GAP FILL (ORDER BY n BIN WIDTH 1) ORDER BY 1", {"t": frame}
    )
    assert list(map(str, result.df().dtypes)) == ["int64", "Int64", "boolean", "object", "int64"]
    assert result.df()["id"].tolist() == [big, pandas.NA, big]
    assert repr(result.rows()[0]) == repr((0, big, True, Decimal("1.50"), 3))


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_can_be_filtered_and_joined(kind):
    frame = readings().assign(
        ts=lambda rows: rows["ts"].dt.tz_localize("Europe/Berlin"), note=["x", None, "y"]
    )
    sql = """SELECT t.v FROM t JOIN t AS other USING (ts)
        WHERE t.device IN ('a', 'c') AND t.note > 'w' AND t.ts >= '2025-01-13 13:00' AND other.v > 0"""
    assert gfc.run(sql, {"t": KINDS[kind](frame)}).rows() == [(4.0,)]


@pytest.mark.parametrize("name", ["duckdb", "sqlite"])
def test_two_frames_and_a_column_with_no_type(name):
    tables = {"t": readings().assign(blank=None), "u": polars.DataFrame({"v": [4.0, 1.0], "n": [1, 2]})}
    sql = QUERY.replace("FILL (v LINEAR)", "FILL (v LINEAR, blank FFILL)")
    found = gfc.run(f"SELECT n, blank FROM ({sql}) f JOIN u USING (v) ORDER BY n", tables, engine=name)
    assert found.rows() == [(1, None), (2, None)]


def test_an_empty_frame_needs_no_types():
    found = gfc.run(DAILY, {"t": pandas.DataFrame(columns=["ts", "v"])})
    assert (found.types, found.rows()) == (["TIMESTAMP", "DOUBLE"], [])


def test_a_frames_own_values_may_be_parameters():
    frame = readings()
    times = frame["ts"].to_numpy()
    later = gfc.run("SELECT v FROM t WHERE ts >= ?", {"t": frame}, params=[times[2]], engine="sqlite")
    assert later.rows() == [(4.0,)]
    found = gfc.run("SELECT ?, ?", params=[times[1] - times[0], numpy.datetime64("NaT", "ns")])
    assert found.pl().rows() == [(timedelta(hours=1), None)]


def test_times_may_be_text_and_durations_stay_durations():
    frame = pandas.DataFrame({"TS": ["2025-01-01", "2025-01-03"], "V": pandas.to_timedelta([25, 2], "h")})
    result = gfc.run(DAILY.replace("LINEAR", "FFILL"), {"t": frame})
    assert result.pl().to_dicts()[1] == {"TS": date(2025, 1, 2), "V": timedelta(hours=25)}
    assert gfc.run("SELECT INTERVAL 1 MONTH").pl().rows() == [("1 month",)]


def test_no_row_passes_through_python_on_duckdb(monkeypatch):
    monkeypatch.setattr("gfc.running.rows.stage", None)
    monkeypatch.setattr("gfc.running.rows.Rows.batches", None)
    assert gfc.run(QUERY, {"t": readings()}).pl().height == 4


def test_frames_can_be_verified():
    assert gfc.verify(QUERY, {"t": stream(readings())}).counts == {"duckdb": 4, "sqlite": 4}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"t": [(1, 2)]}, "cannot use a value of type list as the table t"),
        ({"t": None}, "cannot use a value of type NoneType as the table t"),
        ({"t": pandas.Series([1])}, "table t"),
        ({"t": pandas.DataFrame({"a": [1, "x"]})}, "cannot read the table t: .* column a"),
        ({"t": pandas.DataFrame({"a": [1], "A": [1]})}, "columns with distinct names"),
        ({"t": pandas.DataFrame()}, "columns with distinct names"),
        ({"t": polars.DataFrame({"a": [object()]})}, "t.a holds Python objects"),
        ({"t": pandas.DataFrame({"a": pandas.to_timedelta([1], "ns")})}, "t.a has durations in nanoseconds"),
        (readings(), "tables must be a dict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_explained(tables, message):
    with pytest.raises(gfc.Error, match=message):
        gfc.run(QUERY, tables)


def test_a_stream_of_bytes_is_no_output():
    with pytest.raises(gfc.Error, match="cannot write to a value of type BytesIO"):
        gfc.run("SELECT 1", output=io.BytesIO())


def test_progress_must_be_a_function():
    with pytest.raises(gfc.Error, match="progress must be a function"):
        gfc.run("SELECT 1", progress=True)


def test_the_libraries_are_optional(monkeypatch, tables):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(gfc.Error, match="needs the Python package polars"):
        gfc.run(QUERY, tables).pl()


def of_many_types():
    times = [datetime(2025, 1, 13, hour) for hour in (10, 11, 14)]
    return polars.DataFrame(
        {
            "Note": ["a text that is too long to be inlined", None, ""],
            "Device": ["a"] * 3,
            "ts": polars.Series(times, dtype=polars.Datetime("ns")).dt.replace_time_zone("Asia/Kolkata"),
            "v": polars.Series([1.0, NAN, 5.0], dtype=polars.Float32),
            "n": polars.Series([1, 2, None], dtype=polars.UInt8),
            "price": [Decimal("1.50"), None, Decimal("2.25")],
            "state": ["on", "off", None],
            "day": [date(2025, 1, 13)] * 3,
        }
    )


WHOLE = """SELECT * FROM T GAP FILL (
  PARTITION BY device ORDER BY TS BIN WIDTH INTERVAL 1 HOUR
  FILL (V LINEAR, n CONSTANT 7, price LINEAR, state FFILL) {}
)"""


@pytest.mark.parametrize(
    "options", ["", "FROM '2025-01-13 12:00' TO '2025-01-13 16:00'", "ONE ROW PER BIN", "IS_GENERATED"]
)
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.clear(),
        lambda frame: frame.to_arrow(),
        lambda frame: frame.cast({"state": polars.Categorical}),
        lambda frame: frame.with_columns(polars.col("ts").dt.to_string("%F %R")),
        lambda frame: frame.to_arrow().append_column("tags", [[[1], None, []]]),
        lambda frame: frame.with_columns(took=timedelta(hours=1), tags=[1, 2], nothing=None),
    ],
    ids=["polars", "empty", "arrow", "categorical", "text times", "lists", "other types"],
)
def test_a_whole_frame_gives_what_a_filtered_one_does(change, options):
    """Only the first query lets the frame's rows pass by DuckDB."""
    tables, sql = {"t": change(of_many_types())}, WHOLE.format(options)
    found, expected = (gfc.run(each, tables) for each in (sql, sql + " WHERE TRUE"))
    assert (found.columns, found.types) == (expected.columns, expected.types)
    assert sorted(map(repr, found)) == sorted(map(repr, expected))
    assert str(found.arrow().schema) == str(expected.arrow().schema)
    assert found.arrow().sort_by("ts") == expected.arrow().sort_by("ts")
    assert found.pl().sort("ts").equals(expected.pl().sort("ts"))
    assert_frame_equal(*(each.df().sort_values("ts", ignore_index=True) for each in (found, expected)))


def test_a_whole_frame_is_not_copied():
    table = of_many_types().to_arrow()
    found = gfc.run(WHOLE.format(""), {"t": table}).arrow()
    assert found["n"].to_pylist() == [1, 2, None, 7, 7]
    assert found["n"].chunk(0).buffers()[1].address == table["n"].chunk(0).buffers()[1].address


def test_a_quoted_star_is_not_the_whole_frame():
    assert gfc.run(WHOLE.format("").replace("*", "'*'"), {"t": of_many_types()}).rows() == [("*",)] * 5


@pytest.mark.parametrize("kind", [lambda frame: frame, pyarrow.RecordBatchReader.from_stream])
def test_a_later_change_to_a_pandas_frame_does_not_reach_the_result(kind):
    frame = readings(v=(1.0, 2.0, 4.0)).drop(columns="device")
    found = gfc.run(DAILY.removesuffix(" ORDER BY ts"), {"t": kind(frame)})
    frame.loc[0, "v"] = 9.0
    assert found.pl()["v"].drop_nulls().to_list() == [1.0, 2.0, 4.0]


def test_a_mistake_in_the_clause_of_a_whole_frame_has_its_position():
    with pytest.raises(gfc.CompileError, match="wrong") as raised:
        gfc.run(WHOLE.format("").replace("state", "wrong"), {"t": of_many_types()})
    assert raised.value.line == 3


@pytest.mark.parametrize("first", [date(2025, 1, 1), datetime(2025, 1, 1, tzinfo=timezone.utc)])
def test_a_column_of_objects_cannot_mix_kinds_of_time(first):
    frame = pandas.DataFrame({"ts": pandas.Series([first, None, datetime(2025, 1, 3, 5)], dtype=object)})
    with pytest.raises(gfc.Error, match="ts mixes times"):
        gfc.run("SELECT * FROM t", {"t": frame})


def test_an_origin_may_use_the_nanoseconds_that_a_frame_does_not():
    sql = "SELECT ts FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR ALIGN TO '{}') ORDER BY ts"
    found = gfc.run(sql.format("2025-01-01 00:00:00.000000005"), {"t": readings()}).df()
    assert pandas.Timestamp("2025-01-13 12:00:00.000000005") in found["ts"].tolist()
