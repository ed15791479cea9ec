"""gfc against SQL written by hand: a grid, a join and windows."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean

import gfc
from benchmarks.timing import check_same, consumed, heading, milliseconds, race_sql, report
from benchmarks.workloads import WORKLOADS, clause
from gfc.engines import Engine

_BASELINES = Path(__file__).parent / "baselines"
_ONLY_COUNTED = "duckdb-fill"  # it extrapolates where a series starts or ends without a value


def run(engine: Engine) -> None:
    paths = sorted(_BASELINES.glob(f"{engine.name}*.sql"))
    baselines = {path.stem: consumed(f"({path.read_text()}) AS filled") for path in paths}
    # Keeps the outer query from telling the compiler that it names its columns.
    star = consumed("({}) AS filled"), f"SELECT * FROM readings {clause()}"
    forms = ["schema", "no schema"] + ["no schema, named columns"] * (engine.name == "postgres")
    ratios: dict[str, list[float]] = {form: [] for form in forms}
    heading(engine.name, "baseline", *forms)
    for name, workload in WORKLOADS.items():
        schema = workload.load(engine)
        queries = {
            "schema": star[0].format(gfc.compile(star[1], engine.name, schema)),
            "no schema": star[0].format(gfc.compile(star[1], engine.name)),
            "no schema, named columns": gfc.compile(consumed(f"readings {clause()}"), engine.name),
        }
        seconds, rows = race_sql(engine, baselines | {form: queries[form] for form in forms}, 5)
        fastest = min(seconds[baseline] for baseline in baselines)
        for form in forms:
            for baseline in baselines:
                width = 1 if baseline == _ONLY_COUNTED else None
                check_same(f"{name}, {form}, from {baseline}", rows[baseline][:width], rows[form][:width])
            ratios[form].append(fastest / seconds[form])
        report(name, milliseconds(fastest), *(f"{ratios[form][-1]:.2f}x" for form in forms))
    report("geometric mean", "", *(f"{geometric_mean(ratios[form]):.2f}x" for form in forms))
