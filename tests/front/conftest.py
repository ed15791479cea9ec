import pytest

import gfc
from tests.front.helpers import expand


@pytest.fixture
def spliced(monkeypatch):
    """Compiles with a stand-in for the lowering, so that a test can show all that the front end writes."""
    monkeypatch.setattr("gfc.compiler.lower", lambda clause, *_: f"<{clause.relation.sql}>")
    monkeypatch.setattr("gfc.compiler.lower_bucket", lambda call, *_: f"<bucket {call.time}>")
    return lambda sql, target="postgres", schema=None: gfc.compile(expand(sql), target, schema)
