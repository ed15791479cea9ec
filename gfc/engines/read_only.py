"""Keeps a session from writing where the engine has no read-only mode that gfc may turn on."""

from __future__ import annotations

from gfc import compiler
from gfc.errors import Error

_READING = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "(", "PIVOT", "UNPIVOT"}
_DESCRIBING = {"EXPLAIN", "DESC", "DESCRIBE", "SHOW", "SUMMARIZE"}
_SESSION_ONLY = ("SET", "RESET", "USE", "DECLARE", "CREATE TEMP", "CREATE TEMPORARY")
_WRITING = ("INSERT", "REPLACE INTO", "MERGE INTO", "MERGE WITH", "DELETE FROM", "CREATE", "DROP", "COPY")
WRITE_HINT = "the database is open read-only; add --write (in Python, write=True) to change it"


def refuse_writing(sql: str, engine: str) -> None:
    """Lets through only the statements that are known to store nothing."""
    for statement in compiler.statement_tokens(sql, engine):
        words = [token.key or "name" for token in statement]
        text = f" {' '.join(words)} ".replace(" CREATE OR REPLACE ", " CREATE ")
        if text.startswith(tuple(f" {phrase} " for phrase in _SESSION_ONLY)):
            continue
        writes = any(f" {phrase} " in text for phrase in _WRITING) or {"UPDATE", "SET"} <= set(words)
        if writes or words[0] not in _READING | _DESCRIBING:
            raise Error(f"{engine}: this {words[0]} statement could change stored data", WRITE_HINT)
