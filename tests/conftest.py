"""The real engines. Each starts when a test first asks for it, and a missing one is a failure.

They are shared by a whole run, so a test that changes a session's time zone must set it back to UTC.
"""

import os
import uuid
from urllib.parse import urlsplit

import pytest

from gfc.engines import ENGINES, connect

ONLY_WITH_ALL = ("clickhouse", "trino")  # Their tests are deselected unless pytest is given --all.
SLOW_TO_START = ("spark", "trino")


@pytest.fixture(scope="session")
def clickhouse():
    with connect("clickhouse") as engine:
        yield engine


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


@pytest.fixture(scope="session")
def trino_url():
    """A schema of this run's own, on a throwaway server or on the one that GFC_TEST_TRINO names."""
    name = f"gfc_test_{uuid.uuid4().hex}"
    with connect("trino", os.environ.get("GFC_TEST_TRINO") or None, write=True) as server:
        server.execute(f"CREATE SCHEMA {name}")
        try:
            parts = urlsplit(server.url)
            yield parts._replace(path=f"/{server.connection.catalog}/{name}").geturl()
        finally:
            server.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(scope="session")
def trino(trino_url):
    with connect("trino", trino_url, write=True) as engine:
        engine.is_scratch = True  # The schema is the tests' own, so `load` may make real tables there.
        yield engine


@pytest.fixture(params=ENGINES)
def engine(request):
    """Each engine in turn. To choose some, parametrize `engine` with `indirect=True`."""
    return request.getfixturevalue(request.param)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help=f"also test on {' and '.join(ONLY_WITH_ALL)}")


def pytest_configure(config):
    for name in {*ENGINES, *ONLY_WITH_ALL}:
        config.addinivalue_line("markers", f"{name}: needs this engine; one that is a fixture marks itself")
    config.addinivalue_line("markers", "unknown_types: has a type that gfc cannot tell even from a schema")
    config.addinivalue_line("markers", "xdist_group: shares a worker, where pytest-xdist is installed")


def engines_of(item) -> set[str]:
    names = {name.removesuffix("_url") for name in item.fixturenames}
    names |= {marker.name for marker in item.iter_markers()}
    if hasattr(item, "callspec") and "engine" in item.fixturenames:
        names.add(item.callspec.params.get("engine"))
    return names & {*ENGINES, *ONLY_WITH_ALL}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks each test with its engines, for -m and -k, and has only one worker start a slow engine."""
    kept, left_out = [], []
    for item in items:
        used = engines_of(item)
        for name in used:
            item.add_marker(name)
        if slow := [name for name in SLOW_TO_START if name in used]:
            item.add_marker(pytest.mark.xdist_group(slow[-1]))
        (kept if config.getoption("--all") or used.isdisjoint(ONLY_WITH_ALL) else left_out).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept
