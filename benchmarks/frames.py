"""Times gfc from a DataFrame to a DataFrame, and the commands from a file to a file.

    python -m benchmarks.frames [frames] [run] [verify]

Each cell is the best of three, as seconds on the clock and, in brackets, CPU seconds.
"""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas
import polars

import gfc
from benchmarks.timing import check_same, heading, report
from benchmarks.workloads import WORKLOADS, Workload, clause
from gfc.engines.duckdb import DuckDB

QUERY = f"SELECT * FROM readings {clause()}"
_BYTECODE = tempfile.TemporaryDirectory()
# What a user of DuckDB alone would run, with the SQL already compiled.
_ALONE = """import duckdb, sys
duckdb.execute(f"CREATE TABLE readings AS FROM '{sys.argv[1]}'; COPY ({sys.argv[2]}) TO '{sys.argv[3]}'")"""


def with_gfc(frame: Any, ending: str = "") -> Any:
    result = gfc.run(QUERY + ending, {"readings": frame})
    return result.df() if isinstance(frame, pandas.DataFrame) else result.pl()


def with_polars(frame: polars.DataFrame) -> polars.DataFrame:
    """As in gfc and in `with_pandas`, only added rows are filled: an input row keeps its NULLs."""
    column, is_added = polars.col, polars.col("is_input").is_null()
    fills = {
        "temperature": column("temperature").interpolate().over("device"),
        "status": column("status").forward_fill().over("device"),
        "alarms": polars.lit(0),
    }
    return (
        frame.with_columns(is_input=True)
        .upsample("ts", every="1m", group_by="device")
        .with_columns(column("device").forward_fill())
        .with_columns(**{name: polars.when(is_added).then(fills[name]).otherwise(name) for name in fills})
        .drop("is_input")
    )


def with_pandas(frame: pandas.DataFrame) -> pandas.DataFrame:
    def fill(series: pandas.DataFrame) -> pandas.DataFrame:
        rows = series.resample("1min").asfreq()
        is_input = rows.pop("is_input").notna()
        return rows.assign(
            temperature=rows["temperature"].where(
                is_input, rows["temperature"].interpolate(limit_area="inside")
            ),
            status=rows["status"].where(is_input, rows["status"].ffill()),
            alarms=rows["alarms"].where(is_input, 0),
        )

    return frame.assign(is_input=1.0).set_index("ts").groupby("device").apply(fill).reset_index()


def _totals(rows: Any) -> tuple[float, ...]:
    """Figures that depend on every filled column, and not on the order of the rows."""
    counts = (rows[name].count() for name in ("ts", "temperature", "status", "note"))
    return (*counts, rows["temperature"].sum(), (rows["status"] == "ok").sum(), rows["alarms"].sum())


def frames() -> None:
    pairs = (("gfc.pl", "polars"), ("gfc.pl, sorted", "polars"), ("gfc.df", "pandas"))
    heading("Workload", "Rows out", *(cell for pair in pairs for cell in (*pair, "Speed-up")))
    for name in ("dense", "sparse", "many"):
        with DuckDB() as engine:
            # pandas takes milliseconds for each series, so `many` has fewer bins than the others.
            WORKLOADS[name].load(engine, 500_000 if name == "many" else None)
            frame = engine.connection.sql("FROM readings").pl().rechunk()  # polars is quickest on one chunk.
        other = frame.to_pandas()
        jobs = {
            "gfc.pl": partial(with_gfc, frame),
            "gfc.pl, sorted": partial(with_gfc, frame, " ORDER BY device, ts"),
            "polars": partial(with_polars, frame),
            "gfc.df": partial(with_gfc, other),
            "pandas": partial(with_pandas, other),
        }
        totals: dict[str, tuple[float, ...]] = {}
        best = _race(jobs, lambda job, rows, totals=totals: totals.update({job: _totals(rows)}))
        for job in jobs:
            check_same(f"{name}: {job}", totals["polars"], totals[job])
        cells = [
            cell
            for own, theirs in pairs
            for cell in (_seconds(best[own]), _seconds(best[theirs]), _ratio(best[theirs], best[own]))
        ]
        report(name, f"{totals['polars'][0]:,}", *cells)


def run() -> None:
    heading("`gfc run -o`, 2M rows of CSV", "gfc", "DuckDB alone", "Ratio")
    with tempfile.TemporaryDirectory() as name:
        data, query, schema = _files(Path(name), 2_500_000)
        compiled = gfc.compile(QUERY, "duckdb", schema)
        for suffix in ("csv", "jsonl", "parquet"):
            own, theirs = (f"{name}/{who}.{suffix}" for who in ("gfc", "duckdb"))
            jobs = {
                "gfc": partial(_python, "-m", "gfc", "run", query, "--table", f"readings={data}", "-o", own),
                "duckdb": partial(_python, "-c", _ALONE, data, compiled, theirs),
            }
            best = _race(jobs)
            with DuckDB() as engine:
                total = "SELECT count(*), count(note), sum(temperature), max(ts::TIMESTAMP) FROM '{}'"
                check_same(suffix, *(engine.query(total.format(path)).rows()[0] for path in (theirs, own)))
            report(
                suffix, _seconds(best["gfc"]), _seconds(best["duckdb"]), _ratio(best["gfc"], best["duckdb"])
            )


def verify() -> None:
    heading("`gfc verify`, DuckDB and SQLite", "Time")
    with tempfile.TemporaryDirectory() as name:
        data, query, _ = _files(Path(name), 1_000_000)
        plain = Path(name, "plain.sql")
        plain.write_text("SELECT * FROM readings")
        for label, path in (("800,000 rows filled to 1M", query), ("the same file, with no clause", plain)):
            job = partial(_python, "-m", "gfc", "verify", path, "--table", f"readings={data}")
            report(label, _seconds(_race({"gfc": job})["gfc"]))


def _files(folder: Path, bins: int) -> tuple[Path, Path, dict[str, dict[str, str]]]:
    data, query = folder / "readings.csv", folder / "query.sql"
    query.write_text(QUERY)
    with DuckDB() as engine:
        Workload(80).load(engine, bins)
        engine.execute(f"COPY readings TO '{data}'")
        return data, query, {"readings": engine.describe(f"FROM '{data}'")}


def _python(*words: object) -> None:
    # An installed package has its bytecode cached, whatever this shell asks for.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE.name}
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL, env=env)


def _race(
    jobs: Mapping[str, Callable[[], Any]], look: Callable[[str, Any], object] = lambda *_: None
) -> dict[str, tuple[float, float]]:
    """Takes turns. Gives each job's best clock time and CPU time, which counts child processes."""
    best = dict.fromkeys(jobs, (math.inf, math.inf))
    for _ in range(3):
        for name, job in jobs.items():
            clock, cpu = time.perf_counter(), sum(os.times()[:4])
            result = job()
            clock, cpu = time.perf_counter() - clock, sum(os.times()[:4]) - cpu
            best[name] = min(best[name][0], clock), min(best[name][1], cpu)
            look(name, result)
    return best


def _seconds(times: tuple[float, float]) -> str:
    return f"{times[0]:.2f} s ({times[1]:.2f})"


def _ratio(above: tuple[float, float], below: tuple[float, float]) -> str:
    return f"{above[0] / below[0]:.2f} ({above[1] / below[1]:.2f})"


if __name__ == "__main__":
    parts = {"frames": frames, "run": run, "verify": verify}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"unknown part {unknown.pop()}: choose from {', '.join(parts)}")
    for part in sys.argv[1:] or parts:
        parts[part]()
