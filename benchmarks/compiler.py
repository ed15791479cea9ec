"""gfc itself, against sqlglot, which it cannot do without."""

from __future__ import annotations

import subprocess
import sys
from functools import partial

import sqlglot

import gfc
from benchmarks import dbt_check
from benchmarks.timing import heading, milliseconds, race, report
from benchmarks.workloads import clause
from gfc.targets import NAMES

_QUERY = f"SELECT * FROM readings {clause()}"


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], input=_QUERY, text=True, check=True, capture_output=True)


def _report(label: str, reference: float, own: float) -> None:
    report(label, milliseconds(reference), milliseconds(own), f"{own / reference:.2f}")


def run() -> None:
    heading("the compiler", "reference", "gfc", "ratio")
    for target in NAMES:
        command = partial(_python, "-m", "gfc", "compile", "-", "--target", target)
        seconds, _ = race({"sqlglot": partial(_python, "-c", "import sqlglot"), "gfc": command}, 15)
        _report(f"cold `gfc compile` for {target}, against `import sqlglot`", *seconds.values())
    for target in NAMES:
        transpile = partial(sqlglot.transpile, gfc.compile(_QUERY, target), target, target)
        seconds, _ = race({"sqlglot": transpile, "gfc": partial(gfc.compile, _QUERY, target)}, 30)
        _report(f"a warm clause for {target}, against transpiling its output", *seconds.values())
    check, cold = dbt_check.measure().values()
    _report("`gfc dbt --check` of 1,000 models, against a cold `gfc compile`", cold, check)
