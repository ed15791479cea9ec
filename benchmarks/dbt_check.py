"""Times `gfc dbt --check` on a large project against one cold `gfc compile`. The goal is under 5x."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = 1000
GAP_FILL_EVERY = 20
REPEATS = 5

_SETTINGS = "name: large\nvars:\n  gfc_targets: [duckdb, postgres, spark]\n"
_INPUT = """\
{{{{ config(materialized='table', tags=['t{number}']) }}}}

with source as (
    select
        device_id,
        ts,
{columns}
        status
    from {{{{ ref('model_{parent}') }}}}
    {{% if target.name == 'dev' %}}where ts > '{{{{ var("start") }}}}'{{% endif %}}
)

select * from source"""
_CLAUSE = """ GAP FILL (
    PARTITION BY device_id
    ORDER BY ts
    BIN WIDTH INTERVAL {number} MINUTES
    FILL (value_0 LINEAR, status FFILL, value_1 CONSTANT 0)
    IS_GENERATED
)"""


def make_project(root: Path, models: int = MODELS) -> None:
    """Writes models that all differ, so that no cache can answer for one with another."""
    (root / "dbt_project.yml").write_text(_SETTINGS)
    for number in range(1, models + 1):
        columns = "\n".join(f"        coalesce(raw_{number}_{n}, 0) as value_{n}," for n in range(12))
        text = _INPUT.format(number=number, parent=number // 2, columns=columns)
        path = root / "models" / f"area_{number // 25}" / f"model_{number}.sql"
        if number % GAP_FILL_EVERY == 0:
            path, text = path.with_suffix(".gfsql"), text + _CLAUSE.format(number=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")


def measure() -> dict[str, float]:
    """Returns the best seconds of each command, each run in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        make_project(root)
        (root / "query.sql").write_text("select * from readings" + _CLAUSE.format(number=15))
        _seconds(root, "dbt")
        runs = [
            (_seconds(root, "dbt", "--check"), _seconds(root, "compile", "query.sql", "--target", "postgres"))
            for _ in range(REPEATS)
        ]
    check, cold_compile = map(min, zip(*runs, strict=True))
    return {"dbt_check": check, "cold_compile": cold_compile}


def _seconds(folder: Path, *words: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "gfc", *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    check, cold_compile = measure().values()
    print(f"gfc dbt --check {check:.3f} s, gfc compile {cold_compile:.3f} s: {check / cold_compile:.1f}x")
