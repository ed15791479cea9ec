"""Files as people save them give the rows of a clean one, or an error that names the cause."""

import gzip
import re
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pytest

import gfc
from gfc.engines.duckdb import HAS_ZONED_NANOSECONDS
from gfc.errors import Error
from tests.running.helpers import CLEAN, FILLED, QUERY, printed, save

JSON_LINES = """\
{"device": "a", "ts": "2025-01-13T10:00:00", "v": 1.5}

{"ts": "2025-01-13T12:00:00", "v": 2.5, "device": "a"}
{"device": "b", "ts": "2025-01-13T13:00:00", "v": 1234.5}
"""
SAME = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "capitals": CLEAN.replace("device,ts,v", "DEVICE,TS,V"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("1.5\n", "1.5\n\n,,\n  \n") + ",,\n\n",
    "a title": "Readings for January\n\n" + CLEAN,
    "settings above the header": "site,north,1\nexported,2025-02-01,UTC\n" + CLEAN,
    "a padded title": "Readings,,\nExported,2025-02-01,\n,,\n" + CLEAN,
    "a title as wide as the header": "Readings, north site, draft\n" + CLEAN,
    "a separator after each row": CLEAN.replace("5\n", "5,\n"),
    "day first": CLEAN.replace("2025-01-13", "13.01.2025"),
    "month first, with PM": CLEAN.replace("2025-01-13", "1/13/2025")
    .replace("13:00:00", "1:00 PM")
    .replace("12:00:00", "12:00 pm"),
    "month names": CLEAN.replace("2025-01-13", "13-Jan-2025", 1).replace("2025-01-13", "January 13 2025"),
    "JSON Lines": "\ufeff" + JSON_LINES.replace("\n", "\r\n"),
    "a JSON array": "[" + ",".join(filter(None, JSON_LINES.splitlines())) + "]",
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_rows_as_a_clean_file(tmp_path, name):
    assert printed(QUERY, {"t": save(tmp_path / "t.txt", SAME[name])}) == FILLED


def test_parquet_and_gzip_under_names_that_look_like_patterns(tmp_path, tables):
    duckdb.connect().execute(f"COPY (FROM '{tables['t']}') TO '{tmp_path}/plain.parquet'")
    parquet = (tmp_path / "plain.parquet").rename(tmp_path / "it's [1]*.parquet")
    assert printed(QUERY, {"t": parquet}) == FILLED
    assert printed(QUERY, {"t": save(tmp_path / "t.csv.gz", gzip.compress(CLEAN.encode()))}) == FILLED


def test_times_with_an_offset_are_instants(tmp_path):
    text = (
        CLEAN.replace(" 10:00:00", "T10:00:00Z")
        .replace(" 12:00:00", "T14:00+02:00")
        .replace(":00:00,", ":00 UTC,")
    )
    assert printed(QUERY, {"t": save(tmp_path / "t.csv", text)}) == FILLED.replace(":00,", ":00+00:00,")


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["007", "8"], {}, ["007", "8"]),
        (["1", "NA", "2"], {}, [1, None, 2]),
        (["1.5", "NaN", "nan", "-nan", "<NA>"], {}, [1.5, None, None, None, None]),
        (["1.5"] * 3000 + ["NaN"], {}, [1.5] * 3000 + [None]),
        (["NaN", "Nan Hai"], {}, ["NaN", "Nan Hai"]),
        (["1"] * 3000 + ["007"], {}, ["1"] * 3000 + ["007"]),
        (["1.5"] * 3000 + ["1_0"], {}, ["1.5"] * 3000 + ["1_0"]),
        (
            ["2025-01-06"] * 3000 + ["2025-01-06 10:00"],
            {},
            [datetime(2025, 1, 6)] * 3000 + [datetime(2025, 1, 6, 10)],
        ),
        (["\u22121.5", "2"], {}, [-1.5, 2.0]),
        (["NA", "EU"], {}, ["NA", "EU"]),
        (["10.100.200.100", "1.100.100.100"], {}, ["10.100.200.100", "1.100.100.100"]),
        (["9007199254740993", "1"], {}, [9007199254740993, 1]),
        (["99999999999999999999"], {}, [Decimal("99999999999999999999")]),
        (["1"] * 30_000 + ["1.5"], {}, [1.0] * 30_000 + [1.5]),
        (["1.234"], {}, [1.234]),
        (["1.234"], {"decimal_mark": ","}, [1234]),
        (['"1,234"'], {"decimal_mark": ","}, [1.234]),
        (['"1,234"'], {"decimal_mark": "."}, [1234]),
        (["TRUE", "false"], {}, [True, False]),
        (["01/02/2025"], {"date_order": "dmy"}, [date(2025, 2, 1)]),
        (["01/02/25 12:30 AM"], {"date_order": "mdy"}, [datetime(2025, 1, 2, 0, 30)]),
        (["2025-01-06", "2025-01-06 10:00"], {}, [datetime(2025, 1, 6), datetime(2025, 1, 6, 10)]),
        (["2025-01-06 10:00:00 -0130"], {}, [datetime(2025, 1, 6, 11, 30, tzinfo=timezone.utc)]),
        (["2025-01-06T10:00:00.000000001"], {}, ["2025-01-06 10:00:00.000000001"]),
    ],
    ids=lambda value: str(value[-1]) if isinstance(value, list) else "",
)
def test_types_come_from_every_value(tmp_path, values, options, expected):
    path = save(tmp_path / "t.csv", "".join(f"{value},x\n" for value in ["c", *values]))
    found = [value for (value,) in gfc.run("SELECT c FROM t", {"t": path}, **options)]
    assert (found, type(found[0])) == (expected, type(expected[0]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("2025-01-13", "01/02/2025"),
            "t.csv:2: '01/02/2025 10:00:00' in column ts is ambiguous",
        ),
        (
            CLEAN.replace("2025-01-13", "13/01/2025", 1).replace("2025-01-13", "01/13/2025"),
            "has the month first, but",
        ),
        (
            CLEAN.replace("01-13 12", "02-30 12"),
            "t.csv:3: '2025-02-30 12:00:00' in column ts is not a possible",
        ),
        (CLEAN.replace("12:00:00", "12:00:00Z"), "has no UTC offset, but '2025-01-13 12:00:00Z' has one"),
        ("device;ts;v\na;2025-01-13;1,234\n", "t.csv:2: '1,234' in column v is ambiguous"),
        (CLEAN.replace("2.5", "broken"), "t.csv:3: column v is read as text, since 'broken' is not a number"),
        (CLEAN.replace("2025-01-13 12:00:00", "noon"), "t.csv:3: column ts is read as text, since 'noon'"),
        ("title\n" + CLEAN.replace("2.5", "2,5"), "t.csv:4: the row has more fields than the header"),
        (CLEAN + "3 rows\n", "t.csv:5: the row has fewer fields than the header: '3 rows'"),
        (CLEAN.replace("b,", '"b,'), "t.csv:4: a quote is not closed"),
        (CLEAN.replace("device,", "TS,"), "t.csv:1: two columns are named ts"),
        (CLEAN.partition("\n")[2], "t.csv:1: expected a header, but the line holds data"),
        ("", "t.csv is empty"),
        (CLEAN.encode("utf-16"), "t.csv is not UTF-8 text"),
        (JSON_LINES + "{oops}\n", "Malformed JSON"),
        (JSON_LINES.replace('"v": 2.5', '"V": 2.5'), "the keys V and v differ only in letter case"),
        (b"PAR1 and nothing else", "cannot read"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_doubtful_file_is_refused(tmp_path, content, message):
    with pytest.raises(Error) as raised:
        printed(QUERY, {"t": save(tmp_path / "t.csv", content)})
    assert re.search(re.escape(message), raised.value.render())


def test_zoned_nanoseconds_are_never_cut(tmp_path):
    tables = {"t": save(tmp_path / "t.csv", "c,d\n2025-01-06T10:00:00.000000001Z,x\n")}
    if HAS_ZONED_NANOSECONDS:
        assert gfc.run("SELECT c FROM t", tables).rows() == [("2025-01-06 10:00:00.000000001+00:00",)]
    else:
        with pytest.raises(Error, match="which DuckDB 1 would cut"):
            gfc.run("SELECT c FROM t", tables)


SERIES = "GAP FILL (PARTITION BY k ORDER BY n BIN WIDTH 10 FILL (v LINEAR))"


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
@pytest.mark.parametrize(
    "relation", ["t", "(SELECT id AS k, n, v FROM t)", "(SELECT coalesce(id, id) AS k, n, v FROM t)"]
)
@pytest.mark.parametrize(
    "keys",
    [
        ("1.1", "1.10"),
        ("+4915", "4915"),
        ("1", "1.0"),
        ("1e3", "1000"),
        ("-0", "0"),
        ("0.1", "0.10000000000000001"),
    ],
)
def test_keys_that_are_equal_only_as_numbers_stay_apart(tmp_path, keys, relation, engine):
    path = save(
        tmp_path / "t.csv", f"{'k' if relation == 't' else 'id'},n,v\n{keys[0]},0,0\n{keys[1]},20,20\n"
    )
    rows = gfc.run(f"SELECT * FROM {relation} {SERIES} ORDER BY n", {"t": path}, engine=engine).rows()
    assert rows == [(keys[0], 0, 0), (keys[1], 20, 20)]


@pytest.mark.parametrize(
    ("key", "expected"), [("1.10", "1.10"), ("+4915", "+4915"), ("12", 12), ("2.5", 2.5), ("2.0", 2.0)]
)
def test_a_key_is_a_number_only_if_that_keeps_its_spelling(tmp_path, key, expected):
    path = save(tmp_path / "t.csv", f"k,n,v\n{key},0,1.50\n{key},10,+2\n")
    assert gfc.run(f"FROM t {SERIES} ORDER BY n", {"t": path}).rows() == [
        (expected, 0, 1.5),
        (expected, 10, 2),
    ]


def test_a_late_key_and_a_key_in_another_file_stay_apart_too(tmp_path):
    many = "".join(f"4915,{n * 10},1\n" for n in range(3000))
    path = save(tmp_path / "t.csv", f"k,n,v\n{many}+4915,90000,1\n")
    assert gfc.run(f"SELECT count(*) FROM t {SERIES}", {"t": path}).rows() == [(3001,)]
    tables = {"t": save(path, "k,n,v\n1.10,0,0\n"), "s": save(tmp_path / "s.csv", "k,name\n1.1,old\n")}
    assert gfc.run(f"SELECT * FROM t {SERIES} JOIN s USING (k)", tables).rows() == []


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_nan_is_a_missing_value(tmp_path, suffix, engine):
    rows = "FROM (VALUES (1, 0, 0.5::DOUBLE), (1, 10, 'nan'), (1, 30, 3.5)) AS t (k, n, v)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{tmp_path}/t.{suffix}'")
    found = gfc.run(f"SELECT v FROM t {SERIES} ORDER BY n", {"t": tmp_path / f"t.{suffix}"}, engine=engine)
    assert found.rows() == [(0.5,), (None,), (2.5,), (3.5,)]


def test_a_row_of_data_is_never_taken_for_the_header(tmp_path):
    text = "day,kind,n\n2025-01-01,a,1\n,select,\n2025-01-02,b,2\n"
    assert printed("select * from t", {"t": save(tmp_path / "t.csv", text)}) == text
    assert (
        printed("select * from t", {"t": save(tmp_path / "t.csv", "k,n\na,1,\nb,2,\n")}) == "k,n\na,1\nb,2\n"
    )
    with pytest.raises(Error, match="the line has 3 fields, but most have 2"):
        printed("select * from t", {"t": save(tmp_path / "t.csv", "k,n,note\na,1\nb,2\n")})


def test_a_file_with_only_a_header_gives_no_rows(tmp_path):
    assert printed(QUERY, {"t": save(tmp_path / "t.csv", "device,ts,v\n")}) == "device,ts,v\n"


def test_letter_case_does_not_matter_on_postgres(tmp_path, postgres_url):
    path = save(tmp_path / "t.csv", CLEAN.replace("device,ts,v", "Device,TS,Temp C"))
    found = printed(QUERY.replace("(v ", '("Temp C" '), {"T": path}, db=postgres_url)
    assert found == FILLED.replace(",v", ",Temp C")
