import pytest

import gfc
from gfc.ir import Bucket
from tests.front.helpers import expand


@pytest.fixture
def spliced(monkeypatch):
    """Compiles with a stand-in for the lowering, so that a test can show all that the front end writes."""
    monkeypatch.setattr(
        "gfc.compiler.lower",
        lambda node, *_: f"<bucket {node.time}>" if isinstance(node, Bucket) else f"<{node.relation.sql}>",
    )
    return lambda sql, target="postgres", schema=None: gfc.compile(expand(sql), target, schema)
