"""A session on a Spark Connect server."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession as RemoteSession
from sqlglot import Dialect, TokenType
from sqlglot.errors import TokenError

from gfc.engines.address import hide_passwords
from gfc.engines.base import WRITE_HINT, EngineError

_READING = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "(", "EXPLAIN", "DESC", "DESCRIBE", "SHOW"}
_SESSION_ONLY = {"SET", "RESET", "USE", "DECLARE"}
_WRITING = {"INSERT", "MERGE INTO", "MERGE WITH", "DELETE FROM"}


@contextmanager
def remote_session(url: str) -> Iterator[SparkSession]:
    try:
        session = RemoteSession(url)
    except ValueError as error:
        raise EngineError(f"spark: cannot read the URL: {hide_passwords(str(error), url)}") from None
    try:
        patient = session.client.get_retry_policies()
        # By default a mistyped address is tried again for ten minutes.
        session.client.set_retry_policies([DefaultPolicy(max_retries=2)])
        try:
            session.conf.get("spark.sql.session.timeZone")
        except PySparkException as error:
            details = re.search(r'details = "(.*)"', str(error))
            reason = hide_passwords(details[1] if details else str(error), url)
            raise EngineError(f"spark: cannot connect to {hide_passwords(url)}: {reason}") from None
        session.client.set_retry_policies(patient)
        yield cast(SparkSession, session)
    finally:
        session.client.set_retry_policies([])
        with suppress(PySparkException):
            session.stop()


def refuse_writing(sql: str) -> None:
    """Spark has no read-only session, so only statements that are known to store nothing are sent."""
    try:
        tokens = Dialect.get_or_raise("spark").tokenize(sql)
    except TokenError:
        raise EngineError("spark: the statement has an unclosed string or comment") from None
    words, depth = [], 0
    for token in tokens:
        if depth == 0:
            is_quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)
            words.append("name" if is_quoted else token.text.upper())
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
    text = f" {' '.join(words)} ".replace(" CREATE OR REPLACE ", " CREATE ")
    if not words or words[0] in _SESSION_ONLY or text.startswith((" CREATE TEMP ", " CREATE TEMPORARY ")):
        return
    writes = any(f" {phrase} " in text for phrase in _WRITING) or (" UPDATE " in text and " SET " in text)
    if writes or words[0] not in _READING:
        raise EngineError(f"spark: this {words[0]} statement could change stored data", WRITE_HINT)
