import hashlib
import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import time
from datetime import datetime

import duckdb
import pytest

import gfc
from gfc.engines import connect
from gfc.errors import Error
from tests.running.helpers import EXAMPLES, FILLED, QUERY, printed, save, start

ENDLESS = {
    "duckdb": "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 9",
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n",
}


def test_the_shipped_example(command):
    status, out, err = command(
        "run", EXAMPLES / "readings.sql", "--table", f"readings={EXAMPLES}/readings.csv"
    )
    assert (status, err) == (0, "")
    assert "boiler,2025-01-06 08:45:00,63.5,97,true\n" in out
    assert "freezer,2025-01-06 09:00:00" not in out


def test_the_library_gives_rows_once(tables):
    result = gfc.run(QUERY, tables)
    assert result.columns == ["device", "ts", "v"]
    assert result.rows()[1] == ("a", datetime(2025, 1, 13, 11), 2.0)
    with pytest.raises(Error, match="these rows are gone"):
        result.rows()


@pytest.mark.parametrize("name", ["sqlite", "postgres", pytest.param("spark", marks=pytest.mark.spark)])
def test_other_engines_print_the_same(request, tables, name):
    if name == "spark":
        request.getfixturevalue("spark")  # a run shares the Spark that its process has
    assert printed(QUERY, tables, engine=name) == FILLED


def test_a_script_gives_its_last_result(tables):
    assert printed(f"CREATE TABLE f AS {QUERY};\nSELECT count(*) AS n FROM f; -- done", tables) == "n\n4\n"


def test_spark_sql_is_translated(tables):
    assert printed("SELECT CAST(v AS INT) AS `n` FROM t LIMIT 1", tables, from_dialect="spark") == "n\n1\n"


def test_a_time_zone_sets_the_days_and_the_spelling(tmp_path):
    path = save(tmp_path / "t.csv", "ts\n2025-03-29T23:00:00Z\n2025-03-31T22:00:00Z\n")
    sql = "SELECT * FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 DAY) ORDER BY ts"
    days = ["2025-03-30 00:00:00+01:00", "2025-03-31 00:00:00+02:00", "2025-04-01 00:00:00+02:00"]
    assert printed(sql, {"t": path}, time_zone="Europe/Berlin").splitlines() == ["ts", *days]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_duckdb_and_python_spell_values_alike(format):
    values = """i, -1.50::DECIMAL(5,2) AS n, x, x::FLOAT AS single, i = 1 AS b, s, DATE '2025-01-06' AS d,
        TIMESTAMP '2025-01-06 10:00:00.250' AS t, TIMESTAMPTZ '2025-01-06 10:00:10+01' AS "z %s",
        NULL::DATE AS t
        FROM (VALUES (1, 0.1, ''), (2, 'nan'::DOUBLE, 'a,"b"'), (3, 1e16, e'é\\n'),
            (4, '-inf', NULL)) AS v(i, x, s)"""
    quick = printed(f"SELECT 'x' AS k, {values}", format=format)
    assert quick == printed(
        f"SELECT 'x'::ENUM('x') AS k, {values}", format=format
    )  # a rare type goes by Python
    if format == "json":
        row = json.loads(quick)[1]
        assert (row["x"], row["s"], row["t"], row["t_1"]) == ("nan", 'a,"b"', "2025-01-06 10:00:00.25", None)
    else:
        assert (
            'x,1,-1.50,0.1,0.1,true,"",2025-01-06,2025-01-06 10:00:00.25,2025-01-06 09:00:10+00:00,\n'
            in quick
        )


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "sql",
    [
        """SELECT 'a,"b"' AS "c,""d", '' AS e, e'#\\n' AS e, TIMESTAMPTZ '2025-01-06 10:00:00Z' AS z""",
        "SELECT NULL::INT AS n FROM range(2)",
        "SELECT 1 AS n WHERE false",
    ],
)
def test_a_file_holds_what_is_printed(tmp_path, sql, format):
    gfc.run(sql, output=tmp_path / "out", format=format, time_zone="Asia/Kolkata")
    assert (tmp_path / "out").read_text() == printed(sql, format=format, time_zone="Asia/Kolkata")


def test_json_is_an_array_even_if_empty_or_long():
    for count in (0, 20_001):
        found = json.loads(printed(f"SELECT range AS n FROM range({count})", format="json"))
        assert found == [{"n": n} for n in range(count)]


def test_a_table_lines_up_and_escapes_control_characters():
    sql = "SELECT * FROM (VALUES ('日本', 1), (chr(27), NULL)) AS v(name, n)"
    assert printed(sql, format="table") == "name     n\n----  ----\n日本     1\n\\x1b  NULL\n(2 rows)\n"


@pytest.mark.parametrize("name", ["duckdb", "sqlite", "postgres"])
def test_parquet_keeps_types(tmp_path, tables, postgres_url, name):
    sql = QUERY.replace("*", "*, '' AS blank, CAST(NULL AS TEXT) AS absent, 7 AS n", 1)
    gfc.run(
        sql,
        tables,
        engine=name,
        db=postgres_url if name == "postgres" else None,
        output=tmp_path / "o.parquet",
    )
    time = "2025-01-13 11:00:00" if name == "sqlite" else datetime(2025, 1, 13, 11)
    assert duckdb.connect().execute(f"FROM '{tmp_path}/o.parquet'").fetchall()[1] == (
        "a",
        time,
        2.0,
        "",
        None,
        7,
    )


def test_a_failure_leaves_the_old_output(command, tmp_path):
    assert command("run", "q.sql", "--table", "t=t.csv", "-o", "out.csv") == (0, "", "")
    save(tmp_path / "q.sql", "SELECT if(range < 500000, range, error('late')) FROM range(600000)")
    status, _, err = command("run", "q.sql", "-o", "out.csv")
    assert (status, "late" in err) == (2, True)
    assert (tmp_path / "out.csv").read_text() == FILLED
    assert sorted(os.listdir(tmp_path)) == ["out.csv", "q.sql", "t.csv"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--table t=t.csv -o t.csv", "is also an input"),
        ("--table t=t.csv -o q.sql --format csv", "is also an input"),
        ("--table t=t.csv -o out.xlsx", "cannot tell the format"),
        ("--table t=t.csv --plot out.gif", ".png or .svg"),
        ("--table t=t.csv --time-zone Mars/Base", "unknown time zone"),
        ("--table t=t.csv --engine oracle", "unknown engine"),
        ("--table t=missing.csv", "cannot read missing.csv"),
        ("--table t.csv", "needs a name and a file"),
        ("--table other=t.csv", "--table NAME=FILE (given: other)"),
        ("--db typo.db", "cannot open the database typo.db"),
        ("--db typo.duckdb --engine duckdb --write", "cannot open the database"),
        ("--db t.csv", "is not a SQLite or DuckDB database"),
    ],
)
def test_a_mistake_is_explained_and_makes_no_file(command, tmp_path, words, message):
    status, out, err = command("run", "q.sql", *words.split())
    assert (status, out) == (2, "")
    assert message in err
    assert sorted(os.listdir(tmp_path)) == ["q.sql", "t.csv"]


@pytest.mark.parametrize("name", ["sqlite", "duckdb"])
def test_a_database_file_changes_only_on_request(tmp_path, tables, name):
    path = tmp_path / "plant #1?.db"
    path.touch() if name == "sqlite" else duckdb.connect(path).close()
    gfc.run("CREATE TABLE stored AS SELECT * FROM t", tables, db=path, write=True).close()
    before = hashlib.sha256(path.read_bytes()).digest()
    assert printed(QUERY.replace(" t ", " stored "), db=path) == FILLED
    assert (
        printed("SELECT count(*) AS n FROM stored", {"stored": save(tmp_path / "s.csv", "a\n1\n")}, db=path)
        == "n\n1\n"
    )
    with pytest.raises(gfc.CompileError, match="tz"):  # so the schema was read
        gfc.run(QUERY.replace(" t ", " stored ").replace("BY ts BIN", "BY tz BIN"), db=path)
    with pytest.raises(Error) as raised:
        gfc.run("DELETE FROM stored", db=path)
    assert "--write" in raised.value.hint
    assert hashlib.sha256(path.read_bytes()).digest() == before
    with connect(name, path) as engine:
        assert list(engine.schema()) == ["stored"]


def test_a_postgres_database_changes_only_on_request(postgres, postgres_url, tables):
    postgres.execute("CREATE TABLE run_kept AS SELECT 1 AS n")
    assert printed(QUERY.replace(" t ", " run_kept "), {"run_kept": tables["t"]}, db=postgres_url) == FILLED
    with pytest.raises(Error) as raised:
        gfc.run("WITH gone AS (DELETE FROM run_kept RETURNING *) SELECT * FROM gone", db=postgres_url).rows()
    assert "--write" in raised.value.hint
    assert postgres.query("SELECT * FROM run_kept").rows() == [(1,)]
    gfc.run("DELETE FROM run_kept RETURNING *", db=postgres_url, write=True).close()
    assert postgres.query("SELECT * FROM run_kept").rows() == []
    gfc.run("DROP TABLE run_kept", db=postgres_url, write=True).close()
    assert "run_kept" not in postgres.schema()


@pytest.mark.parametrize(
    "words",
    [
        "q.sql --db postgresql://me:hunter2@127.0.0.1:{}/db",
        "q.sql --db postgresql://me:hunter2%zz@127.0.0.1:{}/db",
        "q.sql --db postgresql://me:x/hunter2@127.0.0.1:{}/db",
        "q.sql --db postgresq://me:hunter2@127.0.0.1:{}/db",
        "q.sql --db postgresql://me:hunter2@127.0.0.1:{}/db --engine sqlite",
        "q.sql --engine postgresql://me:hunter2@127.0.0.1:{}/db",
        "q.sql --table t=postgresql://me:hunter2@127.0.0.1:{}/db",
        "postgresql://me:hunter2@127.0.0.1:{}/db",
    ],
)
def test_no_message_shows_a_password(command, closed_port, words):
    status, out, err = command("run", *words.format(closed_port).split())
    assert status == 2
    assert "hunter2" not in out + err


def test_a_closed_pipe_ends_cleanly(tmp_path):
    with start("run", save(tmp_path / "q.sql", "SELECT range AS n FROM range(100000000000)")) as process:
        assert process.stdout.readline() == "n\n"  # long before the last row could exist
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_closed_pipe_does_not_undo_a_script(tmp_path, postgres, postgres_url):
    script = "CREATE TABLE run_piped AS SELECT generate_series(1, 200000) AS n; TABLE run_piped"
    with start("run", save(tmp_path / "q.sql", script), "--db", postgres_url, "--write") as process:
        assert process.stdout.readline() == "n\n"
        process.stdout.close()
        assert process.wait(60) == 0
    assert postgres.query("SELECT count(*) FROM run_piped").rows() == [(200000,)]
    postgres.execute("DROP TABLE run_piped")


@pytest.mark.parametrize("driver", [duckdb, sqlite3])
def test_a_statement_that_returns_rows_runs_once(driver):
    connection = driver.connect(":memory:")
    script = "CREATE TABLE t (n integer); INSERT INTO t VALUES (1) RETURNING n"
    assert printed(script, db=connection, write=True) == "n\n1\n"
    assert gfc.run("INSERT INTO t VALUES (2) RETURNING n", db=connection, write=True).rows() == [(2,)]
    assert connection.execute("SELECT * FROM t").fetchall() == [(1,), (2,)]


@pytest.mark.parametrize("name", ENDLESS)
def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(tmp_path, name):
    query, scratch = save(tmp_path / "q.sql", ENDLESS[name]), tmp_path / "scratch"
    scratch.mkdir()
    screen, terminal = pty.openpty()
    words = ["run", query, "--engine", name, "-o", tmp_path / "out.csv"]
    with start(*words, stderr=terminal, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        os.close(terminal)
        shown = b""
        while f"running on {name}".encode() not in shown:
            shown += os.read(screen, 1000)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(screen)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["q.sql", "scratch"]


def test_a_terminal_gets_a_table(tmp_path):
    screen, terminal = pty.openpty()
    with start("run", save(tmp_path / "q.sql", "SELECT 1 AS n"), stdout=terminal) as process:
        assert process.wait() == 0
    assert os.read(screen, 1000).decode().splitlines() == ["n", "-", "1", "(1 row)"]
    os.close(screen), os.close(terminal)


def test_memory_does_not_grow_with_the_rows():
    code = """import gfc, os, resource
for count in (300_000, 3_000_000):
    gfc.run(f"SELECT range AS n, 'row ' || range FROM range({count})", output=open(os.devnull, "w"))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""
    few, many = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert many < few * 1.25
