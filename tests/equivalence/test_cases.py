"""Every case in `cases/`, on every engine that can express it."""

import pytest

from gfc.engines import ENGINES

from .bench import FORMS, SCALE
from .case import load_cases


def forms_for(engine: str) -> list[str]:
    """The property tests take the other forms in turn. With GFC_TEST_SCALE above 1, every case takes all."""
    return list(FORMS)[: None if SCALE > 1 else {"postgres": 4, "sqlite": 3}.get(engine, 2)]


@pytest.mark.parametrize(
    ("engine", "case", "form"),
    [
        pytest.param(engine, case, form, id=f"{engine}-{case.name}-{form}")
        for case in load_cases()
        for engine in ENGINES
        if case.runs_on(engine)
        for form in forms_for(engine)
    ],
    indirect=["engine"],
)
def test_case(bench, case, form):
    bench.check(case, form)
