import pytest

import gfc
from gfc import compiler

TARGETS = ["postgres", "duckdb", "sqlite", "spark"]
HOURLY = "ORDER BY ts BIN WIDTH INTERVAL 1 HOUR"
# Written as @G in the tests' queries.
CLAUSE = f"GAP FILL (PARTITION BY k {HOURLY} FILL (v LINEAR))"
SMALL = {"t": {"k": "int", "ts": "timestamp", "v": "numeric(5,2)"}}
WIDE = {"t": {**SMALL["t"], "d": "date", "s": "varchar(3)", "z": "timestamptz", "ms": "timestamp(3)"}}


def expand(sql):
    return sql.replace("@G", CLAUSE)


def clause_of(sql, target="postgres", schema=None):
    """The IR of the statement's last clause."""
    return compiler.clauses(expand(sql), target, schema)[-1].clause


def options(body, target="postgres", schema=None):
    return clause_of(f"SELECT * FROM t GAP FILL ({body})", target, schema)


def error_of(sql, target="postgres", schema=None):
    with pytest.raises(gfc.CompileError) as caught:
        gfc.compile(expand(sql), target, schema)
    return caught.value
