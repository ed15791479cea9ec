"""gfc leaves a database, a pooled session and a caller's own connection as it found them."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import duckdb
import psycopg
import pyarrow
import pytest
import sqlalchemy
from psycopg.rows import dict_row
from sqlalchemy.orm import Session

import gfc
from gfc.engines.postgres import Postgres
from tests.running.helpers import FILLED, QUERY, printed, save

ROWS = [
    ("a", datetime(2025, 1, 13, 10), 1.5),
    ("a", datetime(2025, 1, 13, 11), 2.0),
    ("a", datetime(2025, 1, 13, 12), 2.5),
    ("b", datetime(2025, 1, 13, 13), 1234.5),
]
SESSION = """SELECT 'setting', name || setting FROM pg_settings WHERE name NOT LIKE 'transaction%'
    UNION ALL SELECT 'table', relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
    UNION ALL SELECT 'prepared', name FROM pg_prepared_statements ORDER BY 1, 2"""


@pytest.fixture
def pooled(postgres_url, monkeypatch):
    """One server session that outlives each of gfc's connections, as it does behind a pool."""
    with psycopg.connect(postgres_url, autocommit=True, prepare_threshold=None) as session:
        monkeypatch.setattr(Postgres, "_connect", lambda _: session)
        yield session


@pytest.mark.parametrize(
    ("words", "script", "status"),
    [
        ("compile", QUERY, 0),
        ("run --table t=t.csv --time-zone Asia/Tokyo", QUERY, 0),
        ("run --table t=t.csv --time-zone Asia/Tokyo --write", f"BEGIN; SELECT 1; COMMIT; {QUERY}", 0),
        ("run --table t=t.csv", f"SET work_mem = '7MB'; COMMIT; {QUERY}", 0),
        ("run --table t=t.csv --write", "SELECT 1 / (v - v) FROM t", 2),
        ("run", "COMMIT; CREATE TABLE run_escaped (n int)", 2),
        ("run", "ROLLBACK; CREATE TABLE run_escaped (n int)", 2),
        ("verify --table t=t.csv", QUERY, 0),
    ],
)
def test_a_pooled_session_is_left_as_it_was(command, tmp_path, postgres_url, pooled, words, script, status):
    save(tmp_path / "q.sql", script)
    before = pooled.execute(SESSION).fetchall()
    assert command(*words.split(), "q.sql", "--db", postgres_url)[0] == status
    assert pooled.info.transaction_status.name == "IDLE"
    assert pooled.execute(SESSION).fetchall() == before
    pooled.execute("CREATE TABLE run_escaped (n int); DROP TABLE run_escaped")


@pytest.fixture(params=["sqlite3", "duckdb", "psycopg", "psycopg2"])
def own(request, tmp_path):
    """A caller's connection, with a table `kept`, and a function that describes its session."""
    if request.param == "sqlite3":
        connection, session = sqlite3.connect(tmp_path / "own.db"), "SELECT name FROM sqlite_temp_master"
    elif request.param == "duckdb":
        connection = duckdb.connect()
        session = "SELECT name || value FROM duckdb_settings() UNION ALL FROM (SHOW TABLES) ORDER BY 1"
    else:
        connection, session = (
            __import__(request.param).connect(request.getfixturevalue("postgres_url")),
            SESSION,
        )

    def ask(sql=session):
        cursor = connection if request.param == "duckdb" else connection.cursor()
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None

    with closing(connection):
        ask("CREATE TEMP TABLE kept (n integer, v integer)")
        connection.commit()
        if request.param == "duckdb":
            connection.begin()
        yield connection, ask


def test_a_callers_transaction_stays_open(own, tables):
    connection, ask = own
    ask("INSERT INTO kept VALUES (0, 0), (2, 4)")
    before = ask()
    filled = gfc.run(
        "SELECT * FROM kept GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) ORDER BY n", db=connection
    )
    assert printed(QUERY, tables, db=connection) == FILLED
    with pytest.raises(gfc.Error) as raised:
        gfc.run("DROP TABLE kept", db=connection)
    assert "write=True" in raised.value.hint
    with pytest.raises(gfc.Error, match="already exists"):
        gfc.run("SELECT * FROM kept", {"kept": tables["t"]}, db=connection)
    assert (ask(), filled.rows()) == (before, [(0, 0), (1, 2), (2, 4)])
    connection.rollback()
    assert ask("SELECT * FROM kept") == []


def test_the_caller_decides_whether_a_write_is_committed(own, tables):
    connection, ask = own
    before = ask()
    connection.rollback()
    if isinstance(connection, duckdb.DuckDBPyConnection):
        connection.begin()
    gfc.run("INSERT INTO kept SELECT count(*), 0 FROM t", tables, db=connection, write=True)
    assert (ask("SELECT n FROM kept"), ask()) == ([(3,)], before)
    connection.rollback()
    assert (ask("SELECT n FROM kept"), ask()) == ([], before)


def test_a_connection_gives_compile_its_schema_and_target(own):
    connection, ask = own
    sql = "SELECT * FROM kept GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) ORDER BY n"
    ask("INSERT INTO kept VALUES (0, 0), (2, 4)")
    assert ask(gfc.compile(sql, schema=connection)) == [(0, 0), (1, 2), (2, 4)]
    with pytest.raises(gfc.CompileError, match="absent"):
        gfc.compile(sql.replace("(v ", "(absent "), schema=connection)
    with pytest.raises(gfc.Error, match="but the target is spark"):
        gfc.compile(sql, "spark", connection)


def test_an_idle_postgres_connection_stays_idle_after_a_failure(postgres_url, tables):
    with psycopg.connect(postgres_url, row_factory=dict_row, options="-c DateStyle=German") as connection:
        assert gfc.run(QUERY, tables, db=connection, time_zone="Asia/Tokyo").rows() == ROWS
        with pytest.raises(gfc.Error, match="division by zero"):
            gfc.run("SELECT 1 / 0", db=connection)
        assert connection.info.transaction_status.name == "IDLE"
        assert connection.execute("SHOW TimeZone").fetchone() == {"TimeZone": "UTC"}


def test_duckdbs_zone_is_put_back_and_refused_where_it_could_not_be():
    connection = duckdb.connect().execute("SET TimeZone = 'Asia/Tokyo'")
    zone = "SELECT current_setting('TimeZone')"
    assert gfc.run(zone, db=connection, time_zone="Europe/Berlin").rows() == [("Europe/Berlin",)]
    assert gfc.run(zone, db=connection).rows() == [("Asia/Tokyo",)]
    connection.begin()
    with pytest.raises(gfc.Error, match="inside a transaction"):
        gfc.run(zone, db=connection, time_zone="Europe/Berlin")


def test_durations_reach_a_callers_duckdb_unchanged():
    table = pyarrow.table({"took": [timedelta(days=40, microseconds=1), timedelta(hours=-1), None]})
    assert gfc.run("SELECT * FROM t", {"t": table}, db=duckdb.connect()).arrow() == table


@pytest.mark.parametrize("driver", ["sqlite", "postgresql+psycopg", "postgresql+psycopg2"])
def test_sqlalchemy(driver, postgres_url, tmp_path, tables):
    url = (
        f"sqlite:///{tmp_path}/own.db"
        if driver == "sqlite"
        else postgres_url.replace("postgresql", driver, 1)
    )
    engine = sqlalchemy.create_engine(url)
    with engine.connect() as connection:
        assert printed(QUERY, tables, db=connection) == FILLED
        gfc.run("CREATE TABLE run_alchemy AS SELECT * FROM t", tables, db=connection, write=True)
        connection.commit()
    assert printed(QUERY.replace(" t ", " run_alchemy "), db=engine) == FILLED
    assert engine.pool.checkedout() == 0
    with engine.begin() as connection:
        gfc.run("DROP TABLE run_alchemy", db=connection, write=True)
    engine.dispose()


def test_a_spark_session_with_its_frames(spark, tables):
    session = spark.session.newSession()
    session.conf.set("spark.sql.session.timeZone", "UTC")
    session.sql("CREATE TEMP VIEW s AS SELECT 'mine' AS owner")
    frame = session.sql("SELECT id * 2 AS n, id * 4 AS v FROM range(2)").cache()
    before = session.sql("SET").collect(), session.sql("SHOW VIEWS").collect()
    sql = """WITH u AS (SELECT * FROM s WHERE '{x}' <> :p)
        SELECT * FROM u GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR))"""
    result = gfc.run(f"{sql} ORDER BY n", {"s": frame}, db=session, params={"p": "${a} \\ '"})
    assert "(the first rows)" in repr(result)
    lazy = result.spark()
    result.close()
    assert list(map(tuple, lazy.collect())) == [(0, 0), (1, 2), (2, 4)]
    assert gfc.run(QUERY, tables, db=session).rows() == ROWS
    with pytest.raises(gfc.Error, match="is in the time zone UTC, and not Asia/Tokyo"):
        gfc.run(QUERY, tables, db=session, time_zone="Asia/Tokyo")
    with pytest.raises(gfc.Error, match="is a Spark DataFrame"):
        gfc.run(sql, {"s": frame})
    with pytest.raises(gfc.CompileError, match="absent"):
        gfc.compile("FROM s GAP FILL (ORDER BY absent BIN WIDTH 1)", schema=session)
    assert (session.sql("SET").collect(), session.sql("SHOW VIEWS").collect()) == before
    assert session.sql("SELECT * FROM s").first() == ("mine",)
    assert frame.storageLevel.useMemory
    frame.unpersist()


def test_sqlalchemy_without_a_database_is_explained(tmp_path):
    for db in (sqlalchemy.create_engine(f"sqlite:///{tmp_path}/no/such.db"), Session()):
        with pytest.raises(gfc.Error, match="SQLAlchemy cannot connect"):
            gfc.run("SELECT 1", db=db)


def test_anything_else_as_a_database_is_explained():
    with pytest.raises(gfc.Error, match="cannot use a value of type Cursor as a database"):
        gfc.run("SELECT 1", db=sqlite3.connect(":memory:").cursor())
    closed = sqlite3.connect(":memory:")
    closed.close()
    with pytest.raises(gfc.Error, match="closed database"):
        gfc.run("SELECT 1", db=closed)
