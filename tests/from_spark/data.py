"""The tables that the tests query, and how rows from different engines are compared."""

import math
import re
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

TARGETS = ("duckdb", "postgres", "sqlite")
TYPES = {  # Spark, DuckDB, Postgres, SQLite
    "int": ("int", "INTEGER", "integer", "INT"),
    "long": ("bigint", "BIGINT", "bigint", "BIGINT"),
    "double": ("double", "DOUBLE", "double precision", "REAL"),
    "money": ("decimal(8,2)", "DECIMAL(8,2)", "numeric(8,2)", "DECIMAL(8,2)"),
    "text": ("string", "VARCHAR", "text", "TEXT"),
    # A collation that sorts unlike Spark.
    "words": ("string", "VARCHAR", 'text COLLATE "en-x-icu"', "TEXT"),
    "bool": ("boolean", "BOOLEAN", "boolean", "BOOLEAN"),
    "date": ("date", "DATE", "date", "DATE"),
    "wall": ("timestamp_ntz", "TIMESTAMP", "timestamp", "TIMESTAMP"),
    "zoned": ("timestamp", "TIMESTAMPTZ", "timestamptz", "TIMESTAMPTZ"),
}


def _table(columns, text):
    """In the text, - is NULL and ~ is a space."""
    rows = [
        [None if cell.strip() == "-" else cell.strip().replace("~", " ") for cell in line.split("|")]
        for line in text.strip().splitlines()
    ]
    return dict(pair.split(":") for pair in columns.split()), rows


# The times are spelled in several ways, which SQLite keeps. In Berlin, some are near a change of the clocks.
TABLES = {
    "facts": _table(
        "id:int k:words n:int big:long x:double price:money ok:bool d:date ts:wall tz:zoned"
        " s:words digits:text stamp:text",
        (Path(__file__).parent / "facts.txt").read_text(encoding="utf-8"),
    ),
    "readings": _table(
        "device:text ts:wall v:double hits:int cost:money",
        """
a|2025-01-06T10:00:00|1.5|1|1.00
a|2025-01-06T10:07:00|-|2|0.01
a|2025-01-06T10:50:00|4.0|-|2.00
a|2025-01-06T13:05:00|9.25|8|3.35
b|2025-01-06T10:20:00|10.0|3|-
b|2025-01-06T11:20:00|20.0|4|5.55
""",
    ),
    "devices": _table(
        "site:text device:text since:wall",
        """
north|a|2025-01-06T10:07:00
south|c|2025-01-06T11:20:00
""",
    ),
}


def load(engine):
    """Makes the tables, and returns their schema."""
    position = ("spark", *TARGETS).index(engine.name)
    for name, (columns, rows) in TABLES.items():
        if engine.name == "sqlite":
            rows = [[{"true": 1, "false": 0}.get(cell, cell) for cell in row] for row in rows]
        engine.load(name, {column: TYPES[kind][position] for column, kind in columns.items()}, rows)
    return {
        name: {column: TYPES[kind][position].partition(" COLLATE")[0] for column, kind in columns.items()}
        for name, (columns, _) in TABLES.items()
    }


def _instant(value):
    return value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value


def same(expected, got, is_sqlite):
    """Whether an engine's value is Spark's. SQLite has text for times, and floats for decimals."""
    if expected is None or got is None:
        return expected is got
    if isinstance(expected, datetime):
        if is_sqlite:
            whole, _, fraction = got.replace("Z", "+00:00").partition(".")
            digits = fraction.partition("+")[0]
            padded = f"{whole}.{digits:0<6}{fraction[len(digits) :]}" if digits else whole
            return len(got) > 10 and _instant(expected) == _instant(datetime.fromisoformat(padded))
        return isinstance(got, datetime) and expected == got
    if isinstance(expected, date) and is_sqlite:
        return expected.isoformat() == got
    if isinstance(expected, float | Decimal) and isinstance(got, float):
        return math.isclose(expected, got, rel_tol=1e-14)
    if isinstance(expected, float) and not is_sqlite:
        return False
    return expected == got


def same_rows(expected, got, is_sqlite, ordered):
    if len(expected) != len(got):
        return False

    def match(a, b):
        return len(a) == len(b) and all(same(x, y, is_sqlite) for x, y in zip(a, b, strict=True))

    if ordered:
        return all(map(match, expected, got))
    left = list(got)
    for row in expected:
        found = next((other for other in left if match(row, other)), None)
        if found is None:
            return False
        left.remove(found)
    return True


def names_a_time(sql):
    return bool(re.search(r"\b(tz|TIMESTAMP)\b|timestamp|unixtime|date_trunc|date_format|12 HOURS", sql))
