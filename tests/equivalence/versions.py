"""What the installed version of each engine has. The suite runs on every version that gfc supports."""

import re
from importlib.metadata import PackageNotFoundError, version


def _installed(package: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, re.findall(r"\d+", version(package))[:2]))
    except PackageNotFoundError:  # its tests will fail, and say so
        return (999,)


DUCKDB, SPARK = _installed("duckdb"), _installed("pyspark")
_NANOSECONDS = {"timestamp_ns", "timestamptz_ns"}
LACKS = {
    "clickhouse": set(),
    "postgres": _NANOSECONDS,
    "duckdb": {"timestamptz_ns"} if DUCKDB < (2, 0) else set(),
    "spark": _NANOSECONDS if SPARK < (4, 3) else set(),
    "sqlite": set(),
    "trino": set(),
}
# Spark 3.5 must give the right rows where gfc knows the types. Elsewhere it may say this instead.
OLD_SPARK_SAYS = "PARSE_SYNTAX_ERROR|UNRESOLVED_ROUTINE|UNSUPPORTED_DATATYPE"


def lacking(kind: str, *examples: str) -> dict[str, tuple[str, ...]]:
    """Arguments for `each`, which leave these examples out on the engines without this kind."""
    return {engine: examples for engine in LACKS if kind in LACKS[engine]}


def has(engine: str, *kinds: str) -> bool:
    """Whether gfc takes all these kinds there, with or without a schema."""
    return not (LACKS[engine] | ({"timestamptz_ns"} if engine == "duckdb" else set())) & set(kinds)
