"""How each target spells the operations that Spark's functions are built from."""

from gfc.from_spark.writers.base import Family, Writer
from gfc.from_spark.writers.duckdb import DuckDBWriter
from gfc.from_spark.writers.postgres import PostgresWriter
from gfc.from_spark.writers.sqlite import SQLiteWriter

__all__ = ["WRITERS", "Family", "Writer"]

WRITERS: dict[str, type[Writer]] = {
    "postgres": PostgresWriter,
    "duckdb": DuckDBWriter,
    "sqlite": SQLiteWriter,
}
