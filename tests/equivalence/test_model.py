"""The model gives the answers that the cases write down, and the comparison can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from .case import Case, load_cases
from .table import Table, difference

ANSWERED = [case for case in load_cases() if case.answer is not None]


@pytest.mark.parametrize("case", ANSWERED, ids=lambda case: case.name)
def test_model_gives_the_written_answer(case):
    expected = case.expected()
    width = len(case.answer[0]) if case.answer else 0  # an answer may leave out the appended columns
    expected = expected.select(*list(expected.columns)[:width])
    missing, extra = difference(expected, Table.of(expected.columns, case.answer))
    assert not missing.rows and not extra.rows, f"{case}only the model:\n{missing}only the answer:\n{extra}"


def test_model_imports_nothing_from_the_compiler():
    check = "import sys, tests.equivalence.case; sys.exit('gfc' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 0.1], [2, 0.3]],
        [[0, 0.1], [1, 0.2], [1, 0.2], [2, 0.3]],
        [[0, 0.1], [1, None], [2, 0.3]],
        [[0, 0.1], [1, "NaN"], [2, 0.3]],
        [[0, 0.1], [1, 0.20000000000001], [2, 0.3]],
        [[0, 0.10000000000000002], [1, 0.2], [2, 0.3]],
    ],
)
def test_a_wrong_row_is_a_difference(rows):
    columns = {"n": "int", "v": "double"}
    case = Case(Table.of(columns, [[0, 0.1], [2, 0.3]]), "ORDER BY n BIN WIDTH 1 FILL (v LINEAR)")
    missing, extra = difference(case.expected(), Table.of(columns, rows))
    assert missing.rows or extra.rows
