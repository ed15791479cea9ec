import pytest

from gfc.engines import EngineError

from .bench import Bench


@pytest.fixture
def bench(engine, request):
    return Bench(engine, schema_tells_types=not request.node.get_closest_marker("unknown_types"))


@pytest.fixture(params=[True, False], ids=["schema", "no schema"])
def schema(request):
    return request.param


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """On Spark 3.5, a statement of unknown types passes with the right rows, or with a named error."""
    try:
        return (yield)
    except EngineError as error:
        if "bench" not in item.funcargs or not item.funcargs["bench"].is_excused(error):
            raise
