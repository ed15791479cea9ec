"""A small table whose filled rows were worked out on paper, and ways to call the command."""

import io
import math
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import gfc

EXAMPLES = Path(__file__).parents[2] / "examples"
QUERY = """SELECT * FROM t GAP FILL (
  PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR)
) ORDER BY device, ts"""
CLEAN = """\
device,ts,v
a,2025-01-13 10:00:00,1.5
a,2025-01-13 12:00:00,2.5
b,2025-01-13 13:00:00,1234.5
"""
FILLED = """\
device,ts,v
a,2025-01-13 10:00:00,1.5
a,2025-01-13 11:00:00,2.0
a,2025-01-13 12:00:00,2.5
b,2025-01-13 13:00:00,1234.5
"""


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def printed(sql, tables=None, **options):
    output = io.StringIO()
    gfc.run(sql, tables, output=output, **options)
    return output.getvalue()


@contextmanager
def start(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([sys.executable, "-m", "gfc", *map(str, words)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def series(axes):
    """The pieces of the line, the input values and the added values."""
    line, inputs, added = (list(line.get_ydata()) for line in axes.lines)
    return 1 + sum(map(math.isnan, line)), inputs, added
