import re
import zlib

import pytest

from .bench import SCALE, SEED, Bench


@pytest.fixture
def bench(engine):
    # Adaptive execution plans a query again after each stage, which is most of a small query's time.
    is_hurried = engine.name == "spark" and SCALE == 1
    if is_hurried:
        engine.execute("SET spark.sql.adaptive.enabled = false")
    yield Bench(engine)
    if is_hurried:
        engine.execute("RESET spark.sql.adaptive.enabled")


@pytest.fixture(params=[True, False], ids=["schema", "no schema"])
def schema(request):
    return request.param


def pytest_collection_modifyitems(config, items):
    """Spark needs about a second for each query, so there most tests run with a schema or without, not both.

    GFC_TEST_SEED changes which. With GFC_TEST_SCALE above 1, all run.
    """
    spared = {item: None for item in items if SCALE == 1 and _is_spared(item)}
    config.hook.pytest_deselected(items=list(spared))
    items[:] = [item for item in items if item not in spared]


def _is_spared(item) -> bool:
    params = item.callspec.params if hasattr(item, "callspec") else {}
    if "bench" not in item.fixturenames or params.get("engine") != "spark":
        return False
    if item.get_closest_marker("both_ways") or not {"schema", "form"} & set(params):
        return False
    has_schema = params.get("schema", params.get("form") == "schema")
    test = re.sub("(no )?schema", "", item.name)
    return zlib.crc32(f"{test} {SEED}".encode()) % 2 == has_schema
