"""Keeps a session from writing where the engine has no read-only mode that gfc may turn on."""

from __future__ import annotations

import re

from gfc import compiler
from gfc.errors import Error
from gfc.front.lex.source import walk

_READING = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "(", "PIVOT", "UNPIVOT"}
_DESCRIBING = {"EXPLAIN", "DESC", "DESCRIBE", "SHOW", "SUMMARIZE"}
_SESSION_ONLY = re.compile(r"(SET|RESET|USE|DECLARE|CREATE (OR REPLACE )?TEMP(ORARY)?)\b")
# These may stand inside a query, and EXPLAIN ANALYZE runs whatever follows it.
_WRITING = re.compile(
    r"\b(INSERT|REPLACE INTO|MERGE (INTO|WITH)|DELETE FROM|UPDATE .* SET)\b"
    r"|^EXPLAIN.* (CREATE|ALTER|DROP|COPY) "
)
WRITE_HINT = "the database is open read-only; add --write (in Python, write=True) to change it"


def refuse_writing(sql: str, engine: str) -> None:
    """Lets through only the statements that are known to store nothing."""
    for statement in compiler.statement_tokens(sql, engine):
        text = " ".join(token.key or "name" for token in walk(statement))
        first = text.partition(" ")[0]
        if _WRITING.search(text) or not (first in _READING | _DESCRIBING or _SESSION_ONLY.match(text)):
            raise Error(f"{engine}: this {first} statement could change stored data", WRITE_HINT)
