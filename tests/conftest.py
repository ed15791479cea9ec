"""The four real engines. Each starts when a test first asks for it, and a missing one is a failure.

They are shared by a whole run, so a test that changes a session's time zone must set it back to UTC.
"""

import os
import uuid

import pytest

from gfc.engines import ENGINES, connect


@pytest.fixture(scope="session")
def duckdb():
    with connect("duckdb") as engine:
        yield engine


@pytest.fixture(scope="session")
def sqlite():
    with connect("sqlite") as engine:
        yield engine


@pytest.fixture(scope="session")
def spark():
    with connect("spark") as engine:
        engine.execute("SET spark.sql.ui.explainMode = simple")  # it describes each plan for a UI that is off
        engine.execute("SET spark.sql.shuffle.partitions = 2")
        yield engine


@pytest.fixture(scope="session")
def postgres_url():
    """A database of this worker's own, on a throwaway server or on the one that GFC_TEST_POSTGRES names."""
    name = f"gfc_test_{uuid.uuid4().hex}"
    with connect("postgres", os.environ.get("GFC_TEST_POSTGRES") or None, write=True) as server:
        # The model sorts text by code point, as the C locale does.
        server.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'")
        try:
            server.execute(f"ALTER DATABASE {name} SET TimeZone = 'UTC'")
            address, _, query = server.url.partition("?")
            scheme, _, rest = address.partition("://")
            yield f"{scheme}://{rest.partition('/')[0]}/{name}?{query}".removesuffix("?")
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres(postgres_url):
    """Its `load` makes temporary tables, which other connections to `postgres_url` do not see."""
    with connect("postgres", postgres_url, write=True) as engine:
        yield engine


@pytest.fixture(params=ENGINES)
def engine(request):
    """Each engine in turn. To choose some, parametrize `engine` with `indirect=True`."""
    return request.getfixturevalue(request.param)


def pytest_configure(config):
    config.addinivalue_line("markers", "spark: starts Spark other than through a fixture")
    config.addinivalue_line("markers", "unknown_types: has a type that gfc cannot tell even from a schema")
    config.addinivalue_line("markers", "xdist_group: shares a worker, where pytest-xdist is installed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Lets `-k NAME` find an engine's tests, and gives all of Spark's to one worker."""
    for item in items:
        used = set(ENGINES) & set(item.fixturenames)
        if hasattr(item, "callspec") and "engine" in item.fixturenames:
            used |= {name for name in ENGINES if name == item.callspec.params.get("engine")}
        item.extra_keyword_matches |= used
        if "spark" in used or item.get_closest_marker("spark"):
            item.add_marker(pytest.mark.xdist_group("spark"))
