"""Spark Connect, against a server inside the tests' own Spark."""

import socket

import pytest
from pyspark.sql.connect.session import SparkSession

import gfc
from gfc.engines import EngineError
from gfc.engines.read_only import refuse_writing
from tests.running.helpers import FILLED, QUERY, save, start


@pytest.fixture
def url(spark):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    context = spark.session.sparkContext._jsc.sc()
    context.conf().set("spark.connect.grpc.binding.address", "127.0.0.1")
    context.conf().set("spark.connect.grpc.binding.port", str(port))
    service = spark.session._jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(context)
    yield f"sc://127.0.0.1:{port}"
    service.stop(getattr(service, "stop$default$1")(), getattr(service, "stop$default$2")())


def test_a_file_is_sent_to_the_server(spark, url, tmp_path, tables):
    words = [
        "run",
        save(tmp_path / "q.sql", QUERY),
        "--table",
        f"t={tables['t']}",
        "--engine",
        "spark",
        "--db",
        url,
    ]
    with start(*words) as process:
        assert process.communicate() == (FILLED, "")


def test_the_callers_own_session_gives_a_lazy_frame(url):
    session = SparkSession(url)
    try:
        sql = "SELECT * FROM t GAP FILL (ORDER BY id BIN WIDTH 1) ORDER BY id"
        lazy = gfc.run(sql, {"t": session.range(0, 3, 2)}, db=session).spark()
        assert (lazy.collect(), session.catalog.listTables()) == ([(0,), (1,), (2,)], [])
    finally:
        session.stop()


def test_a_server_that_is_down_is_reported_without_the_token(closed_port):
    with pytest.raises(EngineError, match=r"cannot connect to sc://127.0.0.1:\d+/;token=\*\*\*"):
        gfc.run("SELECT 1", db=f"sc://127.0.0.1:{closed_port}/;token=hunter2")


def test_only_reading_statements_are_sent_by_default():
    for sql in [
        "/* a */ (SELECT 'INSERT INTO')",
        "FROM t |> SET v = 1 |> DROP w",
        "CREATE OR REPLACE TEMP VIEW v AS SELECT 1",
    ]:
        refuse_writing(sql, "spark")
    for sql in [
        "DROP TABLE t",
        "EXPLAIN ANALYZE DROP TABLE t",
        "WITH a AS (DELETE FROM t) TABLE a",
        "WITH a AS (SELECT 1) INSERT INTO t TABLE a",
        "FROM a INSERT t SELECT *",
    ]:
        with pytest.raises(gfc.Error, match="could change stored data"):
            refuse_writing(sql, "spark")
