import re
from zlib import crc32

import pytest

from gfc.engines import EngineError

from .bench import SCALE, SEED, Bench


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


def pytest_collection_modifyitems(config, items):
    """Trino takes long to plan each query, so a test that has two forms runs in one, which the seed picks."""

    def is_left_out(item) -> bool:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if SCALE > 1 or params.get("engine") != "trino" or params.keys().isdisjoint(["schema", "form"]):
            return False
        either = re.sub(r"(no )?schema|@trino", "", item.nodeid)
        return crc32(f"{SEED} {either}".encode()) % 2 == ("no schema" in item.callspec.id)

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]
