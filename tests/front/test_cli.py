"""`gfc compile`, and the file plumbing that every command shares."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import gfc
from gfc import files
from gfc.cli import main
from tests.front.helpers import HOURLY, expand

QUERY = expand("SELECT 'größe', * FROM t @G\n")
TYPO = f"SELECT *\nFROM t GAP FILL ({HOURLY} FILL (vv FFILL))"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("query.sql").write_text(QUERY, encoding="utf-8")
    Path("typo.sql").write_text(TYPO)
    Path("schema.sql").write_text("CREATE TABLE t (k int, ts timestamp, v int);")
    return lambda line: (main(["compile", *line.split()]), *capsys.readouterr())


def test_prints_what_the_library_returns(command):
    assert command("query.sql --target spark") == (0, gfc.compile(QUERY, "spark"), "")


def test_standard_input_in_an_ascii_locale():
    done = subprocess.run(
        [sys.executable, "-m", "gfc", "compile", "-", "--target", "sqlite"],
        input=QUERY.encode("utf-8-sig"),
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, gfc.compile(QUERY, "sqlite"), b"")


def test_an_error_leaves_the_old_output(command):
    Path("out.sql").write_text("old")
    assert command("typo.sql --target duckdb --schema schema.sql -o out.sql") == (
        2,
        "",
        "typo.sql:2:62: error: the input has no column vv\n"
        "  FROM t GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (vv FFILL))\n"
        "                                                               ^\n"
        "hint: Did you mean v? If the table has changed, update the schema.\n",
    )
    assert Path("out.sql").read_text() == "old"


def test_an_error_in_the_schema_names_its_file(command):
    Path("schema.sql").write_text("\nCREATE TABLE t (k int;")
    assert command("query.sql -t duckdb --schema schema.sql")[2].startswith(
        "schema.sql:2:16: error: this bracket"
    )


def test_output_keeps_its_mode_and_its_symlink(command):
    Path("real.sql").touch(mode=0o600)
    Path("out.sql").symlink_to("real.sql")
    assert command("query.sql --target duckdb -o out.sql") == (0, "", "")
    assert Path("real.sql").read_text(encoding="utf-8") == gfc.compile(QUERY, "duckdb")
    assert Path("out.sql").is_symlink()
    assert Path("real.sql").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("output", ["query.sql", "./query.sql", "link.sql", "schema.sql"])
def test_never_writes_over_an_input(command, output):
    Path("link.sql").symlink_to("query.sql")
    before = Path(output).read_bytes()
    status, _, message = command(f"query.sql --target duckdb --schema schema.sql -o {output}")
    assert (status, Path(output).read_bytes()) == (2, before)
    assert message == f"gfc: error: the output {output} is also an input\nhint: Give -o another file name.\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query.sql", "no target was given"),
        ("missing.sql -t spark", "cannot read missing.sql: No such file or directory"),
        (". -t spark", "cannot read .: Is a directory"),
        ("utf16.sql -t spark", "utf16.sql is not UTF-8 text (line 1)"),
        ("query.sql -t spark -o no/out.sql", "cannot write no/out.sql: No such file or directory"),
        ("- -t spark --schema -", "the query and the schema cannot both be standard input"),
    ],
)
def test_other_errors(command, line, message):
    Path("utf16.sql").write_text(QUERY, encoding="utf-16")
    status, out, err = command(line)
    assert (status, out, err.splitlines()[0]) == (2, "", f"gfc: error: {message}")


def test_db_gives_the_schema_and_the_target(command):
    with closing(sqlite3.connect("data.db")) as connection:
        connection.executescript(Path("schema.sql").read_text())
    assert command("query.sql --db data.db")[:2] == (
        0,
        gfc.compile(QUERY, "sqlite", {"t": {"k": "INT", "ts": "timestamp", "v": "INT"}}),
    )
    assert "the input has no column vv" in command("typo.sql --db data.db")[2]
    assert (
        "--db is a sqlite database, but the target is spark" in command("query.sql --db data.db -t spark")[2]
    )


def test_a_usage_error_shows_no_password(capsys):
    with pytest.raises(SystemExit) as caught:
        main(["compile", "query.sql", "--target", "postgresql://me:S3cret@host/db"])
    assert caught.value.code == 2
    assert "s3cret" not in capsys.readouterr().err.lower()


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.startswith("gfc 0.")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "out.csv") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
