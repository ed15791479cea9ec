"""`run` and `verify` on ClickHouse: embedded, and over HTTP.

No recent server is packaged, so a small stand-in speaks its HTTP protocol, and hands each statement to the
embedded engine.
"""

import base64
import os
import pty
import re
import signal
import tempfile
import threading
import time
from datetime import date, datetime, timezone
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

import gfc
from gfc.engines import connect
from tests.running.helpers import EXAMPLES, FILLED, QUERY, printed, save, start

pytestmark = pytest.mark.clickhouse
PASSWORD = "se/cret"


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        import chdb

        options = dict(parse_qsl(urlsplit(self.path).query))
        body = self.body()
        if base64.b64decode(self.headers["Authorization"].split()[1]).decode() != f"me:{PASSWORD}":
            return self.answer(403, b"Code: 516. DB::Exception: me: Authentication failed")
        if (key := options.get("session_id")) not in self.server.sessions:
            self.server.sessions[key] = chdb.connect(":memory:")
        session = self.server.sessions[key]
        with tempfile.NamedTemporaryFile() as data:
            sql = options.get("query") or body.decode()
            if "query" in options and body:
                data.write(body)
                data.flush()
                sql = re.sub(r"\sFORMAT", f" FROM INFILE '{data.name}' FORMAT", sql)
            try:
                session.query(f"USE {options.get('database', 'default')}")
                self.answer(200, session.query(sql, "TabSeparated").bytes())
            except RuntimeError as error:
                self.answer(500, str(error).encode())

    def body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        return b"".join(chunks)

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status != 200:
            self.send_header("X-ClickHouse-Exception-Code", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def url(clickhouse):
    """Its database is that of the `clickhouse` fixture."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.sessions = {}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"clickhouse://me:se%2Fcret@127.0.0.1:{server.server_port}/{clickhouse.client.database}"
        server.shutdown()
        for session in server.sessions.values():
            session.close()


@pytest.fixture(params=["embedded", "server"])
def where(request):
    return {"db": request.getfixturevalue("url")} if request.param == "server" else {"engine": "clickhouse"}


def test_a_file_is_filled(where, tables):
    assert printed(QUERY, tables, **where) == FILLED


def test_it_agrees_with_duckdb_on_the_shipped_example(command):
    words = ["--table", f"readings={EXAMPLES / 'readings.csv'}", "--engine", "clickhouse"]
    agreed = "duckdb and clickhouse agree on 17 rows (floats within 1e-09)\n"
    assert command("verify", EXAMPLES / "readings.sql", *words) == (0, agreed, "")


def test_it_agrees_on_every_kind_of_column_and_on_days_in_a_zone(where, tmp_path):
    values = """TIMESTAMPTZ '2025-03-28 23:00Z' + to_hours(95 * range) AS ts,
        range::TINYINT AS a, 1.25 * range AS b, range = 0 AS c, DATE '1900-01-01' AS d,
        TIMESTAMP_NS '2025-01-01 00:00:00.000000001' AS e, uuid() AS f,
        0.1::FLOAT AS g, 18446744073709551615::UBIGINT AS h, 2::HUGEINT ** 3 AS i, TIME '10:00' AS j,
        'a\\b' AS "k.l", [1] AS m, NULL::INT AS n"""
    with connect("duckdb") as duckdb:
        duckdb.execute(f"COPY (SELECT {values} FROM range(2)) TO '{tmp_path / 't.parquet'}'")
    sql = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 DAY FILL (b LINEAR, e FFILL) BIN_START)"
    chosen = {"db": where["db"]} if "db" in where else {"engines": ["clickhouse"]}
    verdict = gfc.verify(sql, {"t": tmp_path / "t.parquet"}, time_zone="Europe/Berlin", **chosen)
    assert (verdict.agree, verdict.counts["clickhouse"]) == (True, 5), str(verdict)


def test_a_frame_comes_back_with_its_types():
    frame = pd.DataFrame(
        {"device": "a", "ts": pd.to_datetime(["2025-01-13 10:00", "2025-01-13 12:00"]), "v": [1, 3]}
    )
    filled = gfc.run(QUERY, {"t": frame}, engine="clickhouse").df()
    assert (list(filled.v), filled.ts.dtype, filled.v.dtype) == ([1, 2, 3], frame.ts.dtype, frame.v.dtype)


def test_times_are_printed_in_the_given_zone_and_single_floats_briefly():
    sql = "SELECT toDateTime(0) AS ts, toNullable(toFloat32(0.1)) AS v"
    shown = printed(sql, {}, engine="clickhouse", time_zone="Asia/Tokyo")
    assert shown == "ts,v\n1970-01-01 09:00:00+09:00,0.1\n"


def test_values_stay_values(where):
    text = "it's \\' -- {x:Int8} %s :other ? é\n\\"
    values = (text, -3, 0.1, date(1900, 1, 6), datetime(2025, 1, 6, 0, 0, 0, 1, timezone.utc), True, None)
    assert gfc.run(f"SELECT {', '.join('?' * len(values))}", params=values, **where).rows() == [values]
    assert gfc.run("SELECT {a:Decimal(3, 2)}", params={"a": "1.5"}, **where).rows() == [(Decimal("1.50"),)]


def test_a_script_makes_its_table_in_a_database_of_its_own():
    script = """CREATE TABLE made (n UInt8, v Int8 NULL) ENGINE = MergeTree ORDER BY n;
        INSERT INTO made VALUES (1, 0), (3, 10);
        SELECT * FROM made GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) ORDER BY n"""
    for _ in range(2):
        assert gfc.run(script, engine="clickhouse").rows() == [(1, 0), (2, 5), (3, 10)]


def test_a_servers_tables_give_the_schema_and_stay_as_they_are(clickhouse, url, command, tmp_path):
    clickhouse.load("t", {"device": "String", "ts": "DateTime64(3, 'UTC')", "v": "Float64"}, [])
    assert command("run", "q.sql", "--db", url) == (0, "device,ts,v\n", "")
    assert command("run", "q.sql", "--db", url, "--table", "t=t.csv") == (0, FILLED, "")
    assert "DateTime64(3, ''UTC'')" in command("compile", "q.sql", "--db", url)[1]
    save(tmp_path / "w.sql", "INSERT INTO t VALUES ('a', '2025-01-01', 1)")
    status, _, err = command("run", "w.sql", "--db", url)
    assert (status, "--write" in err, clickhouse.query("SELECT count(*) FROM t").rows()) == (2, True, [(0,)])
    assert command("run", "w.sql", "--db", url, "--write")[0] == 0
    assert clickhouse.query("SELECT count(*) FROM t").rows() == [(1,)]


def test_a_failure_shows_its_cause_and_no_password(url, closed_port, command):
    for address, cause in [
        (url.replace("se%2Fcret", "hunter2"), "Authentication failed"),
        (f"clickhouse://me:hunter2@127.0.0.1:{closed_port}", "Connection refused"),
        (f"clickhouse://me:hunter2/x@127.0.0.1:{closed_port}", "cannot read the ClickHouse URL"),
        (f"clickhouse://127.0.0.1:{closed_port}?password=hunter2", "takes only the options"),
    ]:
        status, out, err = command("run", "q.sql", "--db", address)
        assert (status, cause in err, "hunter2" in out + err) == (2, True, False), err


def test_an_error_in_the_rows_is_short(where):
    with pytest.raises(gfc.Error, match=r"^clickhouse: too far$"):
        gfc.run("SELECT throwIf(number = 200000, 'too far') FROM numbers(300000)", **where).rows()


def test_ctrl_c_stops_the_embedded_engine_and_leaves_nothing(tmp_path):
    query = save(tmp_path / "q.sql", "SELECT sum(sipHash64(number)) FROM system.numbers")
    (scratch := tmp_path / "scratch").mkdir()
    screen, terminal = pty.openpty()
    options = {"stderr": terminal, "env": os.environ | {"TMPDIR": str(scratch)}}
    with start("run", query, "--engine", "clickhouse", **options) as process:
        os.close(terminal)
        shown = b""
        while b"running on clickhouse" not in shown:
            shown += os.read(screen, 1000)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    os.close(screen)
    assert list(scratch.iterdir()) == []


def test_spark_is_not_translated_to_it():
    with pytest.raises(gfc.CompileError, match="cannot translate from Spark to clickhouse"):
        gfc.compile(QUERY, "clickhouse", from_dialect="spark")
