"""Seeded random cases on every axis. GFC_TEST_SCALE=10 runs ten times as many; GFC_TEST_SEED draws others."""

from dataclasses import replace
from random import Random

import pytest

from gfc.engines import ENGINES

from .bench import FORMS, SCALE, SEED, Bench
from .case import Case
from .random_axes import AXES
from .random_cases import random_case
from .table import Table

LACKS = {("postgres", "nanoseconds"), ("postgres", "zoned nanoseconds"), ("duckdb", "zoned nanoseconds")}


def draws(count: int, on_spark: int):
    return pytest.mark.parametrize(
        ("engine", "axis", "number"),
        [
            (engine, axis, number)
            for engine in ENGINES
            for axis in AXES
            if (engine, axis) not in LACKS
            for number in range(SCALE * (on_spark if engine == "spark" else count))
        ],
        indirect=["engine"],
    )


@draws(12, on_spark=2)
def test_sparse_series(bench, axis, number):
    check_random_case(bench, axis, number, is_dense=False)


@draws(6, on_spark=1)
def test_dense_series(bench, axis, number):
    check_random_case(bench, axis, number, is_dense=True)


def check_random_case(bench: Bench, axis: str, number: int, is_dense: bool) -> None:
    random = Random(f"{SEED} {bench.name} {axis} {number} {is_dense}")
    # The first two draws have every option, and the first two forms are with a schema and without.
    case = random_case(random, axis, bench.name, is_dense=is_dense, every_option=number < 2 and not is_dense)
    form = list(FORMS)[(number + is_dense * list(AXES).index(axis)) % len(FORMS)]
    if fault := bench.fault_in(case, form):
        pytest.fail(shrink(bench, case, form) or fault, pytrace=False)


def shrink(bench: Bench, case: Case, form: str) -> str | None:
    """The fault with the fewest input rows that a few more tries find."""
    rows = sorted(case.table.rows, key=lambda row: (str(row.get("k0")), str(row.get("k1")), row["ts"] or 0))
    fault, size, at = None, len(rows) // 2, 0
    for _ in range(8 if bench.name == "spark" else 40):
        if at >= len(rows):
            size, at = size // 2, 0
        if not size:
            break
        fewer = rows[:at] + rows[at + size :]
        if found := bench.fault_in(replace(case, table=Table(case.table.columns, fewer)), form):
            rows, fault = fewer, found
        else:
            at += size
    return fault
