import os
import signal
import subprocess
import sys
import time
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from gfc.engines import EngineError, connect, engine_of, hide_passwords
from gfc.engines.duckdb import HAS_ZONED_NANOSECONDS
from gfc.errors import Error

TEXT = "it's \\ ${x} %s é"


def types_for(engine, **duckdb_types):
    return {name: engine.nearest_type(type_) for name, type_ in duckdb_types.items()}


@pytest.fixture
def python_in_tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark", "trino"], indirect=True)
def test_values_come_back_as_loaded(engine, python_in_tokyo):
    columns = types_for(
        engine, z="TIMESTAMP WITH TIME ZONE", t="TIMESTAMP", d="DATE", n="DECIMAL(5,2)", s="VARCHAR"
    )
    repeated_hour = datetime(2024, 10, 27, 1, 30, tzinfo=timezone.utc)
    row = (repeated_hour, datetime(2024, 3, 31, 2, 30), date(1969, 1, 1), Decimal("1.50"), TEXT)
    engine.set_zone("Europe/Berlin")
    try:
        engine.load("run values", columns, [row, (None,) * 5])
        result = engine.query(f"SELECT * FROM {engine.quote('run values')} ORDER BY d NULLS LAST")
        assert (result.columns, result.rows()) == (list(columns), [row, (None,) * 5])
    finally:
        engine.set_zone("UTC")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "spark", "trino"], indirect=True)
def test_nanoseconds_survive_a_bulk_load(engine):
    late = "2025-01-06 10:00:00.000000001"
    engine.load_from("run_nanos", f"SELECT '{late}'::TIMESTAMP_NS AS t, '' AS s")
    assert engine.query("SELECT * FROM run_nanos").rows() == [(late, "")]
    if HAS_ZONED_NANOSECONDS:
        engine.load_from("run_nanos", f"SELECT '{late}Z'::TIMESTAMPTZ_NS AS z")
        assert engine.query("SELECT * FROM run_nanos").rows() == [(late + "+00:00",)]


def test_postgres_refuses_nanoseconds(postgres):
    with pytest.raises(EngineError, match="only microseconds, and column t has the time 2025"):
        postgres.load_from("run_nanos", "SELECT '2025-01-06 10:00:00.000000001'::TIMESTAMP_NS AS t")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres", "trino"], indirect=True)
def test_a_result_streams_and_never_ends_early_in_silence(engine):
    engine.load_from("run_many", "SELECT range AS n FROM range(5000)")
    assert [len(batch) for batch in engine.query("SELECT * FROM run_many").batches()] == [2048, 2048, 904]
    unfinished = engine.query("SELECT * FROM run_many").batches()
    next(unfinished)
    empty = engine.query("SELECT n FROM run_many WHERE n < 0")
    assert (empty.columns, empty.rows()) == (["n"], [])
    with pytest.raises(Error, match="these rows are gone"):
        next(unfinished)
    assert list(engine.schema()["run_many"]) == ["n"]


def test_the_schema_tells_views_from_tables(engine):
    engine.load("run_table", {"n": "int"}, [])
    engine.execute(f"CREATE {'TEMPORARY' * (engine.name != 'trino')} VIEW run_view AS SELECT 1 AS n")
    schema = engine.schema()
    engine.execute("DROP VIEW run_view")
    assert [hasattr(schema[name], "is_view") for name in ("run_table", "run_view")] == [False, True]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_throwaway_server_goes_with_its_owner(ending):
    code = "from gfc.engines import connect\nwith connect('postgres') as e: print(e.url, flush=True); input()"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as owner:
        folder = Path(parse_qs(urlsplit(owner.stdout.readline()).query)["host"][0])
        assert folder.stat().st_mode & 0o077 == 0
        assert folder.stat().st_uid != 0
        server = int((folder / "data/postmaster.pid").read_text().split()[0])
        owner.send_signal(ending)
        owner.wait()
    deadline = time.monotonic() + 30
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not folder.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(server, 0)


def test_a_missing_driver_or_server_says_what_to_install(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(Error) as raised:
        connect("postgres")
    assert "apt install postgresql" in raised.value.hint
    monkeypatch.delitem(sys.modules, "gfc.engines.postgres")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(Error) as raised:
        connect("postgres")
    assert "pip install '.[postgres]'" in raised.value.hint


def test_urls_name_their_engine():
    addresses = ["postgres://h/db", "postgresql:///db", "host=h dbname=db", "sc://h:15002"]
    assert list(map(engine_of, addresses)) == ["postgres", "postgres", "postgres", "spark"]


@pytest.mark.parametrize(
    "pattern",
    [
        "postgresql://me:{}@h:5432/db",
        "postgresql://:{}@h",
        "postgresql+psycopg://me@corp:{}@h/db",
        "postgres:/me:{}@h",
        "me:{}@h/db",
        "postgresql://h/db?password={}&sslmode=require",
        "host=h password={} user=me",
        "sc://h/;token={};use_ssl=true",
    ],
)
def test_passwords_are_hidden_however_they_are_written(pattern):
    for password in ["secret", "se/c#r?e t", "/secret"]:
        assert hide_passwords(pattern.format(password)) == pattern.format("***")
