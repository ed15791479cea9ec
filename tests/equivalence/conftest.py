import pytest

from .bench import Bench


@pytest.fixture
def bench(engine):
    return Bench(engine)


@pytest.fixture(params=[True, False], ids=["schema", "no schema"])
def schema(request):
    return request.param
