"""Runs the benchmark, and prints its figures as Markdown tables."""

from __future__ import annotations

import argparse
import os

from benchmarks import compiler, jobs, limits, ranges, shapes
from gfc import targets
from gfc.engines import ENGINES, connect

_SUITES = {name: job.run for name, job in jobs.JOBS.items()}
_SUITES |= {"ranges": ranges.run, "shapes": shapes.run, "zones": shapes.zones, "limits": limits.run}
_WITHOUT_A_SCHEMA = ("shapes", "zones", "limits")  # These also compile without one.
_SETTINGS = {
    "duckdb": "SET asof_loop_join_threshold = 0",  # without it, the ASOF baseline runs for hours
    "spark": "SET spark.sql.shuffle.partitions = 200",  # Spark's default, which the adapter lowers
    "postgres": "SET work_mem = '256MB'",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", action="append", choices=[*_SUITES, "compiler"], help="default: all")
    parser.add_argument("--engine", action="append", choices=ENGINES, help="default: all")
    arguments = parser.parse_args()
    suites = arguments.suite or [*_SUITES, "compiler"]
    for suite in suites:
        if suite == "compiler":
            compiler.run()
            continue
        os.environ["SPARK_DRIVER_MEMORY"] = "1g" if suite == "limits" else "3g"
        for name in arguments.engine or ENGINES:
            if suite in _WITHOUT_A_SCHEMA and targets.load(name).syntax.needs:
                continue
            with connect(name) as engine:
                if name in _SETTINGS:
                    engine.execute(_SETTINGS[name])
                _SUITES[suite](engine)


main()
