"""The aggregates that the model knows. They are the target's own SQL, so their types are the engine's."""

import re
from dataclasses import dataclass
from fractions import Fraction

from .model import Row, inexact, rank, rounded
from .table import INTEGERS

_ENGINES = ("postgres", "duckdb", "spark", "sqlite")
# `numeric` has no set scale: it is Postgres's bare type, or whatever number SQLite comes to.
_KINDS = {
    ("sum", "smallint"): ("bigint", "hugeint", "bigint", "bigint"),
    ("sum", "int"): ("bigint", "hugeint", "bigint", "bigint"),
    ("sum", "bigint"): ("numeric", "hugeint", "bigint", "bigint"),
    ("sum", "decimal"): ("numeric", "decimal(38,{scale})", "decimal({sum_digits},{scale})", "numeric"),
    ("sum", "float"): ("float", "double", "double", "double"),
    ("sum", "double"): ("double",) * 4,
    **{("avg", kind): ("numeric", "double", "double", "double") for kind in INTEGERS},
    ("avg", "decimal"): ("numeric", "double", "decimal({avg_digits},{avg_scale})", "double"),
    ("avg", "float"): ("double",) * 4,
    ("avg", "double"): ("double",) * 4,
}


def result_kind(function: str, kind: str, engine: str) -> str:
    if function == "count":
        return "ubigint" if engine == "clickhouse" else "bigint"
    if engine == "clickhouse" and function in ("sum", "avg"):
        exact = "bigint" if kind in INTEGERS else re.sub(r"\(\d+", "(38", kind)
        return "double" if function == "avg" or kind == "float" else exact
    name, *digits = re.findall(r"\w+", kind)
    if function in ("min", "max"):
        return "numeric" if (name, engine) == ("decimal", "postgres") else kind
    if engine == "trino":
        of_decimals = f"decimal(38,{digits[1]})" if digits and function == "sum" else kind
        return {"sum": "bigint", "avg": "double"}[function] if name in INTEGERS else of_decimals
    precision, scale = map(int, digits or (0, 0))
    return _KINDS[function, name][_ENGINES.index(engine)].format(
        scale=scale,
        sum_digits=min(precision + 10, 38),
        avg_digits=min(precision + 4, 38),
        avg_scale=scale + 4,
    )


@dataclass(frozen=True)
class Aggregate:
    function: str  # count, sum, avg, min or max
    column: str | None  # None in count(*)
    kind: str  # of the result
    distinct: bool = False
    plus: int = 0  # added to a count, so that its value over no rows is neither 0 nor NULL

    def __call__(self, rows: list[Row]) -> object:
        values = [row[self.column] for row in rows if row[self.column] is not None] if self.column else rows
        if self.distinct:
            values = list({rank(value): value for value in values}.values())
        if self.function == "count":
            return len(values) + self.plus
        if not values:
            return None
        if self.function in ("min", "max"):
            value = {"min": min, "max": max}[self.function](values, key=rank)
            return inexact(float(value), float(value)) if self.kind == "numeric" else value
        exact = sum(map(Fraction, values)) / (len(values) if self.function == "avg" else 1)
        if self.kind in ("numeric", "double", "float"):
            return inexact(float(exact), sum(abs(float(value)) for value in values))
        return int(exact) if self.kind in INTEGERS else rounded(exact, int(re.findall(r"\d+", self.kind)[1]))
