"""Each engine's nearest type to one of DuckDB's, whose readers read the data files."""

from __future__ import annotations

_ENGINES = ("sqlite", "postgres", "spark")
_TEXT = ("TEXT", "text", "string")
_NEAREST = {
    "BOOLEAN": ("BOOLEAN", "boolean", "boolean"),
    "TINYINT": ("INTEGER", "smallint", "tinyint"),
    "UTINYINT": ("INTEGER", "smallint", "smallint"),
    "SMALLINT": ("INTEGER", "smallint", "smallint"),
    "USMALLINT": ("INTEGER", "integer", "int"),
    "INTEGER": ("INTEGER", "integer", "int"),
    "UINTEGER": ("INTEGER", "bigint", "bigint"),
    "BIGINT": ("INTEGER", "bigint", "bigint"),
    "UBIGINT": ("INTEGER", "numeric(20,0)", "decimal(20,0)"),
    "HUGEINT": ("INTEGER", "numeric(39,0)", "decimal(38,0)"),
    "FLOAT": ("REAL", "real", "float"),
    "DOUBLE": ("REAL", "double precision", "double"),
    "BLOB": ("BLOB", "bytea", "binary"),
    "DATE": ("DATE", "date", "date"),
    "TIME": ("TEXT", "time", "string"),
    "TIMESTAMP_S": ("TIMESTAMP", "timestamp", "timestamp_ntz"),
    "TIMESTAMP_MS": ("TIMESTAMP", "timestamp", "timestamp_ntz"),
    "TIMESTAMP": ("TIMESTAMP", "timestamp", "timestamp_ntz"),
    "TIMESTAMP_NS": ("TIMESTAMP", "timestamp", "timestamp_ntz(9)"),
    "TIMESTAMP WITH TIME ZONE": ("TIMESTAMPTZ", "timestamptz", "timestamp"),
    "TIMESTAMPTZ_NS": ("TIMESTAMPTZ", "timestamptz", "timestamp_ltz(9)"),
}
# For each further engine: the names that it spells otherwise than Spark does.
_UNLIKE_SPARK = {
    "clickhouse": {
        **{"tinyint": "Int8", "smallint": "Int16", "int": "Int32", "bigint": "Int64", "boolean": "Bool"},
        **{"float": "Float32", "double": "Float64", "string": "String", "binary": "String", "date": "Date32"},
        **{"timestamp_ntz": "DateTime64(6, 'UTC')", "timestamp_ntz(9)": "DateTime64(9, 'UTC')"},
        **{"timestamp": "DateTime64(6)", "timestamp_ltz(9)": "DateTime64(9)"},
    },
    "trino": {
        "string": "varchar",
        "int": "integer",
        "float": "real",
        "binary": "varbinary",
        "timestamp_ntz": "timestamp(6)",
        "timestamp_ntz(9)": "timestamp(9)",
        "timestamp": "timestamp(6) with time zone",
        "timestamp_ltz(9)": "timestamp(9) with time zone",
    },
}


def is_nested(duckdb_type: str) -> bool:
    return duckdb_type.endswith("]") or duckdb_type.startswith(("STRUCT", "MAP"))


def nearest_type(duckdb_type: str, engine: str) -> str:
    """A type with no counterpart, such as a list or a UUID, travels as text."""
    type_ = _nearest(duckdb_type, engine)
    return f"Nullable({type_})" if engine == "clickhouse" else type_


def _nearest(duckdb_type: str, engine: str) -> str:
    if engine == "duckdb" or (duckdb_type.startswith("DECIMAL") and duckdb_type.endswith(")")):
        return duckdb_type
    if engine in _UNLIKE_SPARK:
        on_spark = nearest_type(duckdb_type, "spark")
        return _UNLIKE_SPARK[engine].get(on_spark, on_spark)
    return _NEAREST.get(duckdb_type, _TEXT)[_ENGINES.index(engine)]
