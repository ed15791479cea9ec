import pytest

from tests.from_spark import data


@pytest.fixture(scope="package")
def targets(duckdb, postgres, sqlite):
    """Each target with the tables loaded, and their schema."""
    return {engine.name: (engine, data.load(engine)) for engine in (duckdb, postgres, sqlite)}
