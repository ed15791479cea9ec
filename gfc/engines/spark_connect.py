"""A session on a Spark Connect server."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as RemoteSession

from gfc.engines.address import hide_passwords
from gfc.engines.base import EngineError


@contextmanager
def remote_session(url: str) -> Iterator[SparkSession]:
    try:
        session = RemoteSession(url)
    except ValueError as error:
        raise EngineError(f"spark: cannot read the URL: {hide_passwords(str(error), url)}") from None
    try:
        restore = _limit_retries(session.client, 2)  # By default a mistyped address is tried for ten minutes.
        try:
            session.conf.get("spark.sql.session.timeZone")
        except PySparkException as error:
            details = re.search(r'details = "(.*)"', str(error))
            reason = hide_passwords(details[1] if details else str(error), url)
            raise EngineError(f"spark: cannot connect to {hide_passwords(url)}: {reason}") from None
        restore()
        yield cast(SparkSession, session)
    finally:
        _limit_retries(session.client, 0)
        with suppress(PySparkException):
            session.stop()


def _limit_retries(client: Any, count: int) -> Callable[[], object]:
    """Returns a function that lifts the limit."""
    if hasattr(client, "_retry_policy"):  # Spark 3.5
        before = dict(client._retry_policy)
        client._retry_policy["max_retries"] = count
        return lambda: client._retry_policy.update(before)
    from pyspark.sql.connect.client.retries import DefaultPolicy

    before = client.get_retry_policies()
    client.set_retry_policies([DefaultPolicy(max_retries=count)])
    return lambda: client.set_retry_policies(before)
