"""What is known of each engine before its driver is imported."""

from __future__ import annotations

from typing import NamedTuple


class Entry(NamedTuple):
    adapter: str  # the class, in the module that has the engine's name
    schemes: tuple[str, ...] = ()  # of its servers' URLs
    connections: tuple[str, ...] = ()  # the classes of open connections that it can borrow


REGISTRY = {
    "duckdb": Entry("DuckDB", connections=("duckdb.DuckDBPyConnection",)),
    "sqlite": Entry("SQLite", connections=("sqlite3.Connection",)),
    "postgres": Entry("Postgres", ("postgres", "postgresql"), ("psycopg.Connection", "psycopg2.connection")),
    "spark": Entry("Spark", ("sc",), ("pyspark.SparkSession",)),
    "clickhouse": Entry("ClickHouse", ("clickhouse",)),
    "trino": Entry("Trino", ("trino",)),
}
SCHEMES = {scheme: name for name, entry in REGISTRY.items() for scheme in entry.schemes}
