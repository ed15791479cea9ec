"""Seeded random cases on every axis. GFC_TEST_SCALE=10 runs ten times as many; GFC_TEST_SEED draws others.

`-k "not resampling"` leaves out the tests that draw the resampling options. For more cases, see `soak`.
"""

from itertools import product
from random import Random

import pytest

from gfc.engines import ENGINES

from .bench import FORMS, SCALE, SEED, Bench
from .random_axes import AXES
from .random_cases import SHAPES, SPANS, Wishes, random_cases
from .shrink import shrunk
from .versions import has

COMBINATIONS = list(product(SHAPES, SPANS))


def draws(count: int, on_spark: int):
    return pytest.mark.parametrize(
        ("engine", "axis", "number"),
        [
            (engine, axis, number)
            for engine in ENGINES
            for axis, (kinds, _) in AXES.items()
            if has(engine, *kinds)
            for number in range(SCALE * (on_spark if engine in ("spark", "trino") else count))
        ],
        indirect=["engine"],
    )


@draws(12, on_spark=2)
def test_sparse_series(bench, axis, number):
    # The first two draws have every option, and the first two forms are with a schema and without.
    check(bench, axis, number, Wishes(every_option=number < 2))


@draws(6, on_spark=1)
def test_dense_series(bench, axis, number):
    check(bench, axis, number + list(AXES).index(axis), Wishes(size="dense"))


@draws(len(COMBINATIONS), on_spark=2)
def test_resampling_with_every_option(bench, axis, number):
    """Each shape with each span, on each axis. On Spark and Trino, the axes share the combinations out."""
    number += 2 * list(AXES).index(axis)
    shape, span = COMBINATIONS[number % len(COMBINATIONS)]
    check(bench, axis, number, Wishes(resampling=True, every_option=True, shape=shape, span=span))


@draws(14, on_spark=1)
def test_resampling_with_some_options(bench, axis, number):
    wishes = Wishes(resampling=True, size="dense" if number % 5 == 4 else "sparse")
    check(bench, axis, number + list(AXES).index(axis), wishes)


@draws(3, on_spark=0)
def test_resampling_of_dense_series(bench, axis, number):
    """These are long enough for the steps that drop rows before the sort."""
    shape, span = COMBINATIONS[(5 * number + list(AXES).index(axis)) % len(COMBINATIONS)]
    check(bench, axis, number, Wishes(resampling=True, size="dense", shape=shape, span=span))


def check(bench: Bench, axis: str, number: int, wishes: Wishes) -> None:
    random = Random(f"{SEED} {bench.name} {axis} {number} {wishes}")
    case = next(random_cases(random, axis, bench.name, wishes))
    form = list(FORMS)[number % len(FORMS)]
    if fault := bench.fault_in(case, form):
        pytest.fail(shrunk(bench, case, form, fault), pytrace=False)
