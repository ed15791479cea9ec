"""Whole error messages. The cases are in errors.txt."""

import pickle
from pathlib import Path

import pytest

import gfc
from tests.front.helpers import WIDE, error_of


def cases():
    line = 1
    for case in Path(__file__).with_name("errors.txt").read_text(encoding="utf-8").split("\n\n"):
        if not case.startswith("#"):
            yield pytest.param(*case.rstrip("\n").split("\n", 4), id=f"errors.txt:{line}")
        line += case.count("\n") + 2


@pytest.mark.parametrize(("target", "sql", "caret", "message", "hint"), list(cases()))
def test_message(target, sql, caret, message, hint):
    error = error_of(sql, target, WIDE)
    assert (error.line, error.column, error.message, error.hint) == (1, len(caret), message, hint)


def test_the_caret_allows_for_bom_crlf_tabs_and_wide_letters():
    error = error_of("\ufeffSELECT 1;\r\n\tFROM 温度 GAP FILL (ORDER BY ts BIN WIDTH 0)\r\n")
    assert error.render("a.sql").splitlines()[:3] == [
        "a.sql:2:42: error: BIN WIDTH must be positive",
        "   FROM 温度 GAP FILL (ORDER BY ts BIN WIDTH 0)",
        "                                             ^",
    ]


def test_a_long_line_is_cut_around_the_place():
    _, line, caret, _ = (
        error_of(f"{'1, ' * 9000} FROM t GAP FILL (ORDER BY ts BIN WIDTH 0) {'x ' * 9000}")
        .render()
        .split("\n")
    )
    assert len(line) < 200
    assert line[caret.index("^")] == "0"


def test_an_error_crosses_a_process_boundary():
    error = error_of("\nFROM t GAP FILL ()")
    assert pickle.loads(pickle.dumps(error)).render() == error.render()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "oracle"}, "unknown target 'oracle'"),
        ({"from_dialect": "hive"}, "cannot translate from 'hive'"),
        ({"schema": "schema.sql"}, "the schema holds no CREATE TABLE"),
        (
            {"schema": Path("a")},
            "the schema is neither DDL nor a mapping of tables to columns: it is a PosixPath",
        ),
        (
            {"schema": {"ts": "date"}},
            "the schema is neither DDL nor a mapping of tables to columns: see its entry 'ts'",
        ),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(gfc.CompileError) as caught:
        gfc.compile("SELECT 1", **arguments)
    assert caught.value.message == message
