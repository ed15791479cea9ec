"""Converts between an engine's types and DuckDB's, since DuckDB reads and writes all the data files."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

ZONED = "TIMESTAMP WITH TIME ZONE"
# Each of DuckDB's rarer types, with a common one that holds its values.
_WIDER = {"UTINYINT": "SMALLINT", "USMALLINT": "INTEGER", "UINTEGER": "BIGINT"}
_WIDER |= {"UBIGINT": "DECIMAL(20,0)", "HUGEINT": "DECIMAL(38,0)"}
_WIDER |= {"TIMESTAMP_S": "TIMESTAMP", "TIMESTAMP_MS": "TIMESTAMP"}
# Most engines share these names with DuckDB.
_COMMON = re.compile(
    r"(tiny|small|big)int|int|integer|float|double( precision)?|boolean|date"
    r"|(decimal|numeric)\(([12]?\d|3[0-8]), ?\d+\)",
    re.IGNORECASE,
)


class TypeNames(NamedTuple):
    """The types that an engine does not name as DuckDB does."""

    own: Mapping[str, str]  # by DuckDB's name; VARCHAR is required
    # By a pattern of the engine's names. The first match counts, and "" keeps the name.
    in_duckdb: Mapping[str, str]

    def from_duckdb(self, type_: str) -> str:
        """A type with no counterpart, such as a list or a UUID, travels as text."""
        type_ = type_ if type_ in self.own else _WIDER.get(type_, type_)
        return self.own.get(type_, type_ if _COMMON.fullmatch(type_) else self.own["VARCHAR"])

    def to_duckdb(self, type_: str) -> str:
        """Empty if only the values can tell."""
        found = (name or type_ for pattern, name in self.in_duckdb.items() if re.fullmatch(pattern, type_))
        return next(found, type_.upper() if _COMMON.fullmatch(type_) else "")


def is_nested(duckdb_type: str) -> bool:
    return duckdb_type.endswith("]") or duckdb_type.startswith(("STRUCT", "MAP"))
