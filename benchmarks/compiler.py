"""gfc itself, against sqlglot, which it cannot do without."""

from __future__ import annotations

import logging
import subprocess
import sys
from functools import partial

import sqlglot

import gfc
from benchmarks import dbt_check
from benchmarks.timing import heading, race, report_ratio
from benchmarks.workloads import clause
from gfc.targets import NAMES, load

_QUERY = f"SELECT * FROM readings {clause()}"
_SCHEMA = "CREATE TABLE readings (device INT, ts TIMESTAMP, temperature DOUBLE, status STRING, alarms INT)"


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], input=_QUERY, text=True, check=True, capture_output=True)


def run() -> None:
    logging.getLogger("sqlglot").setLevel(
        logging.ERROR
    )  # it warns of the JSON paths that raise SQLite's errors
    heading("the compiler", "reference", "gfc", "ratio")
    names = [name for name in NAMES if not load(name).syntax.needs]
    for target in names:
        command = partial(_python, "-m", "gfc", "compile", "-", "--target", target)
        seconds, _ = race({"sqlglot": partial(_python, "-c", "import sqlglot"), "gfc": command}, 15)
        report_ratio(f"cold `gfc compile` for {target}, against `import sqlglot`", *seconds.values())
    for target in names:
        # sqlglot cannot read what Spark needs without a schema.
        compile_ = partial(gfc.compile, _QUERY, target, _SCHEMA if target == "spark" else None)
        transpile = partial(sqlglot.transpile, compile_(), target, target)
        seconds, _ = race({"sqlglot": transpile, "gfc": compile_}, 30)
        report_ratio(f"a warm clause for {target}, against transpiling its output", *seconds.values())
    check, cold = dbt_check.measure().values()
    report_ratio("`gfc dbt --check` of 1,000 models, against a cold `gfc compile`", cold, check)
