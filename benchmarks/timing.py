"""Runs queries side by side."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from gfc.engines import Engine

REPEATS = 3
COLUMNS = ("device", "temperature", "length(status)", "alarms", "length(note)")
_Key = TypeVar("_Key")


def consumed(relation: str, *more: str, columns: Iterable[str] = COLUMNS) -> str:
    """A query that needs every value of every row."""
    totals = ", ".join(f"count({each}), sum({each})" for each in [*columns, *more])
    return f"SELECT count(*), count(ts), max(ts), {totals} FROM {relation}"


def race(
    jobs: Mapping[_Key, Callable[[], Any]], repeats: int = REPEATS
) -> tuple[dict[_Key, float], dict[_Key, Any]]:
    """Takes turns. Returns each job's best time in seconds, and its result. The first round warms up."""
    best, results = dict.fromkeys(jobs, math.inf), {}
    for _ in range(repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            results[name] = job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best, results


def first_row(engine: Engine, sql: str) -> tuple[Any, ...]:
    if engine.name == "trino":  # `query` would first send the statement once more, to learn its types.
        return tuple(engine.connection.cursor().execute(sql).fetchall()[0])
    return engine.query(sql).rows()[0]


def race_sql(
    engine: Engine, queries: Mapping[_Key, str], repeats: int = REPEATS
) -> tuple[dict[_Key, float], dict[_Key, Any]]:
    if engine.name in ("spark", "trino") and repeats > 1:
        repeats *= 2  # the JVM is slow to warm up
    return race({name: partial(first_row, engine, sql) for name, sql in queries.items()}, repeats)


def check_same(label: str, expected: Iterable[Any], got: Iterable[Any]) -> None:
    for left, right in zip(expected, got, strict=True):
        if not (math.isclose(left, right, rel_tol=1e-9) if isinstance(left, float) else left == right):
            raise SystemExit(f"{label} differs:\n  expected {expected}\n  got      {got}")


def report(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def report_ratio(label: str, reference: float, own: float) -> None:
    report(label, milliseconds(reference), milliseconds(own), f"{own / reference:.2f}")


def heading(*cells: str) -> None:
    print()
    report(*cells)
    report(*["---"] * len(cells))


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{int(seconds < 0.01)}f} ms"
