"""gfc against SQL written by hand: a grid, a join and windows."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

import gfc
from benchmarks.timing import COLUMNS, check_same, consumed, heading, milliseconds, race_sql, report
from benchmarks.workloads import FILL, WORKLOADS, clause
from gfc.engines import Engine

_BASELINES = Path(__file__).parent / "baselines"
# The first extrapolates where a series starts or ends without a value, and the second carries a NULL forward.
_ONLY_COUNTED = ("duckdb-fill", "clickhouse-fill")
_TWO_FILLS = "FILL (temperature LINEAR, status FFILL)"
_AGGREGATES = "avg(temperature) AS temperature, max(status) AS status, count(*) AS n"
_GROUPED = f"""(
  SELECT device, time_bucket(INTERVAL 1 MINUTE, ts) AS ts, {_AGGREGATES} FROM readings GROUP BY 1, 2
) {clause("FILL (temperature LINEAR, status FFILL, n CONSTANT 0)")}"""


@dataclass(frozen=True)
class Job:
    folder: str  # of its baselines
    options: str
    workloads: tuple[str, ...]
    columns: tuple[str, ...] = COLUMNS  # what to add up
    # Other ways to write the job. They leave a NULL reading as it is, so only their rows are counted.
    others: dict[str, str] = field(default_factory=dict)

    def baselines(self, engine: str) -> dict[str, str]:
        paths = sorted((_BASELINES / self.folder).glob(f"{engine}*.sql"))
        return {path.stem: self.total(path.read_text()) for path in paths}

    def total(self, query: str) -> str:
        return consumed(f"({query}) AS filled", columns=self.columns)

    def forms(self, engine: str, schema: dict[str, dict[str, str]]) -> dict[str, str]:
        relation = f"readings {clause(self.options)}"
        # Compiled apart from the outer query, which would tell the compiler that it names its columns.
        star = f"SELECT * FROM {relation}"
        forms = {"schema": gfc.compile(star, engine, schema)}
        if engine in ("postgres", "sqlite"):  # a later filter may then reach an index
            view = gfc.compile(f"CREATE VIEW v AS {star}", engine, schema)
            forms["schema, as a view"] = view.removeprefix("CREATE VIEW v AS ")
        if engine not in ("clickhouse", "trino"):
            forms["no schema"] = gfc.compile(star, engine)
        for name, other in self.others.items():
            forms[name] = gfc.compile(f"SELECT * FROM {other}", engine, schema)
        forms = {name: self.total(sql) for name, sql in forms.items()}
        if engine == "postgres" and self.options == FILL:
            forms["no schema, named columns"] = gfc.compile(consumed(relation), engine)
        return forms

    def run(self, engine: Engine) -> None:
        baselines = self.baselines(engine.name)
        ratios: dict[str, list[float]] = {}
        for name in self.workloads if baselines else ():
            forms = self.forms(engine.name, WORKLOADS[name].load(engine))
            if not ratios:
                heading(f"{engine.name} {self.folder}", "baseline", *forms)
            seconds, rows = race_sql(engine, baselines | forms)
            fastest = min(seconds[baseline] for baseline in baselines)
            for form in forms:
                for baseline in baselines:
                    width = 1 if baseline in _ONLY_COUNTED or form in self.others else None
                    check_same(f"{name}, {form}, from {baseline}", rows[baseline][:width], rows[form][:width])
                ratios.setdefault(form, []).append(fastest / seconds[form])
            report(name, milliseconds(fastest), *(f"{each[-1]:.2f}x" for each in ratios.values()))
        report("geometric mean", "", *(f"{geometric_mean(each):.2f}x" for each in ratios.values()))


JOBS = {
    "headline": Job("", FILL, ("dense", "sparse", "many", "jitter")),
    "forward": Job("forward", "FILL (temperature FFILL, status FFILL)", ("dense", "sparse", "many")),
    "bucket": Job(
        "bucket",
        f"AGGREGATE ({_AGGREGATES}) {_TWO_FILLS}",
        ("dense", "sparse", "many", "crowded"),
        (*COLUMNS[:3], "n"),
        {"schema, GROUP BY in a subquery": _GROUPED},
    ),
    "resample": Job(
        "resample", f"ONE ROW PER BIN {_TWO_FILLS}", ("jitter", "sparse", "many", "crowded"), COLUMNS[:3]
    ),
}
