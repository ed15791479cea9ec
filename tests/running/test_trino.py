"""`run` and `verify` on Trino: a throwaway server, and one that a URL names."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from urllib.parse import urlsplit

import pytest

import gfc
from gfc.engines import connect
from gfc.engines.trino_server import throwaway_server
from gfc.errors import Error
from tests.running.helpers import FILLED, QUERY, printed

pytestmark = pytest.mark.trino


def test_a_throwaway_server_listens_on_loopback_only_and_goes_after_the_run(command, monkeypatch, tmp_path):
    ports = []

    @contextmanager
    def watched():
        with throwaway_server() as url:
            ports.append(urlsplit(url).port)
            with pytest.raises(OSError):  # A server on every address would answer on this one too.
                socket.create_connection(("127.0.0.2", ports[0]), timeout=5)
            yield url

    monkeypatch.setattr("gfc.engines.trino.throwaway_server", watched)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    words = "run", "q.sql", "--table", "t=t.csv", "--engine", "trino", "--format", "csv"
    assert command(*words)[:2] == (0, FILLED)
    assert not list(tmp_path.glob("gfc-*"))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", ports[0]))


def wait_until(condition) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_new_server_can_read_a_table_at_once():
    with connect("trino") as engine:
        assert engine.schema() == {}
        engine.execute("CREATE TABLE t AS SELECT 7 AS n")
        assert engine.query("SELECT n FROM t").rows() == [(7,)]


def test_a_throwaway_server_goes_with_its_killed_owner(tmp_path):
    def is_running() -> bool:
        return str(tmp_path) in subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True)

    code = "from gfc.engines import connect; connect('trino')"
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}) as owner:
        try:
            wait_until(is_running)
        finally:
            owner.kill()
    wait_until(lambda: not is_running() and not list(tmp_path.iterdir()))


def test_a_missing_server_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("TRINO_HOME", str(tmp_path))
    with pytest.raises(Error, match="holds no Trino server") as raised:
        connect("trino")
    assert "conda-forge trino-server" in raised.value.hint


def test_given_tables_travel_with_the_query_and_leave_nothing(trino, trino_url, tables, command):
    trino.load("t", {"own": "integer"}, [[1]])
    assert command("run", "q.sql", "--table", "t=t.csv", "--db", trino_url, "--format", "csv")[:2] == (
        0,
        FILLED,
    )
    assert (
        printed(f"-- first\nWITH u AS ({QUERY}) SELECT count(*) AS n FROM u", tables, db=trino_url)
        == "n\n4\n"
    )
    assert trino.query("SELECT * FROM t").rows() == [(1,)]


def test_a_servers_own_table_needs_no_schema_and_is_only_changed_on_request(trino, trino_url):
    trino.load("stored", {"n": "integer", "v": "real"}, [[1, 1], [3, 2]])
    added = "SELECT * FROM stored GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) WHERE n = 2"
    with pytest.raises(Error, match="could change stored data"):
        gfc.run(f"INSERT INTO stored {added}", db=trino_url)
    gfc.run(f"INSERT INTO stored {added}", db=trino_url, write=True)
    assert printed("SELECT * FROM stored ORDER BY n", db=trino_url) == "n,v\n1,1.0\n2,1.5\n3,2.0\n"


def test_a_url_without_a_schema_serves_a_qualified_table(trino, trino_url):
    trino.load("stored", {"n": "integer"}, [[1], [3]])
    parts = urlsplit(trino_url)
    table = f"{parts.path.strip('/').replace('/', '.')}.stored"
    sql = f"SELECT * FROM {table} GAP FILL (ORDER BY n BIN WIDTH 1) ORDER BY n"
    assert printed(sql, db=parts._replace(path="").geturl()) == "n\n1\n2\n3\n"


def test_verify_agrees_across_a_repeated_hour(trino_url, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "ts,d,x,v\n2025-11-02 03:00Z,2025-01-01,inf,1\n2025-11-02 09:00Z,2025-01-02,0.1,7\n"
    )
    sql = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR, d FFILL, x FFILL))"
    verdict = gfc.verify(sql, {"t": path}, db=trino_url, time_zone="America/New_York")
    assert verdict and verdict.counts == {"duckdb": 7, "trino": 7}


def test_many_zoned_rows_keep_their_order(trino):
    sql = """SELECT from_unixtime(1000 * a + b, 'Europe/Berlin') AS ts
        FROM UNNEST(sequence(0, 49)) AS x (a), UNNEST(sequence(0, 999)) AS y (b) ORDER BY ts DESC"""
    assert [ts.timestamp() for (ts,) in trino.query(sql).rows()] == list(range(49_999, -1, -1))


def test_parameters_have_trinos_own_literals(trino_url):
    params = {
        "at": datetime(2025, 1, 6, tzinfo=timezone.utc),
        "by": timedelta(seconds=90.5),
        "x": float("inf"),
    }
    rows = list(gfc.run("SELECT :at + :by, :x, :s", db=trino_url, params=params | {"s": "it's \\"}))
    assert rows == [(params["at"] + params["by"], params["x"], "it's \\")]


def test_a_missing_table_says_how_to_give_one(trino_url):
    with pytest.raises(Error, match="does not exist") as raised:
        gfc.run("SELECT * FROM absent", db=trino_url)
    assert "--table" in raised.value.hint


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("trino://me:hunter2@127.0.0.1:{}/memory/default", "cannot reach 127.0.0.1"),
        ("trino://me:hunter2/x@127.0.0.1:{}/memory", "cannot read the Trino URL"),
        ("trino://me@127.0.0.1:{}/memory?password=hunter2", "takes only the options"),
    ],
)
def test_a_password_is_never_shown(command, closed_port, url, message):
    status, output, errors = command("run", "q.sql", "--db", url.format(closed_port))
    assert status != 0 and message in errors
    assert "hunter2" not in output + errors
