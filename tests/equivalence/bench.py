"""Loads a table into an engine, runs what gfc compiles, and compares the result with the model's."""

import os
import re
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

import pytest

import gfc
from gfc import targets
from gfc.engines import ENGINES, Engine, EngineError
from gfc.engines.base import View
from gfc.running import parameters

from .aggregates import result_kind
from .case import Case
from .table import INTEGERS, TIMES, Table, difference, text_of, value_of
from .versions import LACKS, OLD_SPARK_SAYS, SPARK

SCALE = int(os.environ.get("GFC_TEST_SCALE", "1"))
SEED = os.environ.get("GFC_TEST_SEED", "0")

# Spelled as each engine reports them.
_ORDER = ("postgres", "duckdb", "spark", "sqlite")
TYPES = {
    "smallint": ("smallint", "SMALLINT", "smallint", "SMALLINT"),
    "int": ("integer", "INTEGER", "int", "INTEGER"),
    "bigint": ("bigint", "BIGINT", "bigint", "BIGINT"),
    "hugeint": (None, "HUGEINT", None, None),
    "numeric": ("numeric", None, None, "NUMERIC"),
    "decimal": ("numeric", "DECIMAL", "decimal", "DECIMAL"),
    "float": ("real", "FLOAT", "float", "FLOAT"),
    "double": ("double precision", "DOUBLE", "double", "REAL"),
    "text": ("text", "VARCHAR", "string", "TEXT"),
    "boolean": ("boolean", "BOOLEAN", "boolean", "BOOLEAN"),
    "date": ("date", "DATE", "date", "DATE"),
    "timestamp": ("timestamp without time zone", "TIMESTAMP", "timestamp_ntz", "TIMESTAMP"),
    "timestamptz": ("timestamp with time zone", "TIMESTAMP WITH TIME ZONE", "timestamp", "TEXT"),
    "timestamp_ns": (None, "TIMESTAMP_NS", "timestamp_ntz(9)", "TEXT"),
    "timestamptz_ns": (None, "TIMESTAMPTZ_NS", "timestamp_ltz(9)", "TEXT"),
}
# Each further engine names only the kinds that it spells otherwise than the model does.
OWN_TYPES = {
    "clickhouse": {
        "integer": "Int32",
        **{"smallint": "Int16", "int": "Int32", "bigint": "Int64", "ubigint": "UInt64", "hugeint": "Int128"},
        **{"float": "Float32", "double": "Float64", "text": "String", "boolean": "Bool", "date": "Date32"},
        # Every time has a zone there. In UTC, the clock reading and the instant are one.
        **{"timestamp": "DateTime64(6, 'UTC')", "timestamp_ns": "DateTime64(9, 'UTC')"},
        **{"timestamptz": "DateTime64(6)", "timestamptz_ns": "DateTime64(9)"},
    },
    "trino": {
        "int": "integer",
        "float": "real",
        "text": "varchar",
        "timestamp": "timestamp(6)",
        "timestamptz": "timestamp(6) with time zone",
        "timestamp_ns": "timestamp(9)",
        "timestamptz_ns": "timestamp(9) with time zone",
    },
}

# Ways to ask for the same rows, which tell the compiler more or less and so compile differently.
FORMS = {
    "schema": "SELECT * FROM t GAP FILL ({clause})",
    "no schema": "SELECT * FROM t GAP FILL ({clause})",
    "filtered, schema": "SELECT * FROM t GAP FILL ({clause}) WHERE 1 = 1",
    "named columns": "SELECT {results} FROM t GAP FILL ({clause})",
    "cte": "WITH c AS (SELECT {inputs} FROM t) SELECT * FROM c GAP FILL ({clause})",
    "subquery": "SELECT * FROM (SELECT * FROM t LIMIT 1000000) AS q GAP FILL ({clause})",
    "subquery, schema": "SELECT * FROM (SELECT * FROM t LIMIT 1000000) AS q GAP FILL ({clause})",
}


needs_zoned_nanoseconds = pytest.mark.skipif(
    "timestamptz_ns" in LACKS["duckdb"], reason="this DuckDB has no TIMESTAMPTZ_NS"
)


def type_of(kind: str, engine: str) -> str:
    if engine == "clickhouse" and kind.startswith("decimal"):
        return kind.capitalize().replace(",", ", ")
    if engine in OWN_TYPES:
        return OWN_TYPES[engine].get(kind, kind)
    name, bracket, digits = kind.partition("(")
    return TYPES[name][_ORDER.index(engine)] + bracket + digits


def needs_schema(engine: str) -> bool:
    return bool(targets.load(engine).syntax.needs)


def on(*engines: str):
    """Runs a test that takes `bench` on these engines only."""
    return pytest.mark.parametrize("engine", engines, indirect=True)


def each(examples: dict[str, object], **lacking: list[str]):
    """Runs a test that takes `bench` and `example`, on each engine but for the examples that it lacks."""
    return pytest.mark.parametrize(
        ("engine", "example"),
        [
            pytest.param(engine, example, id=f"{engine}-{name}")
            for engine in ENGINES
            for name, example in examples.items()
            if name not in lacking.get(engine, ())
        ],
        indirect=["engine"],
    )


def not_on(*engines: str):
    return on(*(name for name in ENGINES if name not in engines))


class Bench:
    def __init__(self, engine: Engine, *, schema_tells_types: bool = True) -> None:
        self.engine = engine
        self.name = engine.name
        self.schema: dict[str, dict[str, str]] = {}  # of the tables loaded so far
        self.schema_tells_types = schema_tells_types
        self.knows_types = True  # whether the last statement was compiled with a schema

    @property
    def temp(self) -> str:
        """What makes a table or view temporary. On the other engines, the tests have their own database."""
        return "" if self.name in OWN_TYPES else "TEMP"

    def marks(self, sql: str) -> str:
        """Spells `:name` as this engine's driver does."""
        style = self.pick(r":\1", postgres=r"%(\1)s", clickhouse=r"%(\1)s", duckdb=r"$\1")
        return re.sub(r"(?<![\w:]):(\w+)", style, sql)

    def time(self, text: str) -> str:
        """A literal to compare a time column with."""
        return self.pick("", trino="TIMESTAMP ") + f"'{text}'"

    def typed(self, expression: str, kind: str) -> str:
        """With a cast, where the target needs the type of an expression that gfc does not follow."""
        if not needs_schema(self.name):
            return expression
        return (
            f"CAST({expression} AS {self.pick('{}', clickhouse='Nullable({})').format(self.type_of(kind))})"
        )

    def with_typed_counts(self, clause: str) -> str:
        kind = result_kind("count", "", self.name)
        return re.sub(r"count\(\*\) \+ \d+", lambda count: self.typed(count[0], kind), clause)

    def pick(self, usual=None, **by_engine):
        return by_engine.get(self.name, usual)

    def type_of(self, kind: str) -> str:
        return type_of(kind, self.name)

    def load(self, table: Table, name: str = "t") -> None:
        rows = table.texts()
        if self.name == "sqlite":  # it casts nothing, and reads the text of a float inexactly
            rows = [
                [_for_sqlite(row[name], kind) for name, kind in table.columns.items()] for row in table.rows
            ]
        self.load_native({column: self.type_of(kind) for column, kind in table.columns.items()}, rows, name)

    def load_native(self, types: dict[str, str], rows: list, name: str = "t") -> None:
        if self.name in OWN_TYPES:
            types = {column: self.type_of(type_) for column, type_ in types.items()}
        if self.name == "clickhouse":
            types = _as_tables_are_on_clickhouse(types, rows)
        self.engine.load(name, types, rows)
        self.schema[name] = types

    def compile(self, sql: str, schema=False) -> str:
        """`schema=True` gives the compiler the true one.

        A target that needs a schema always gets one. In place of none, it is told that each table is a view,
        which it must read only once.
        """
        if not schema and needs_schema(self.name):
            schema = {name: View(columns) for name, columns in self.schema.items()}
        self.knows_types = bool(schema) and self.schema_tells_types
        return gfc.compile(sql, self.name, self.schema if schema is True else schema or None)

    def is_excused(self, error: BaseException) -> bool:
        """Spark 3.5 cannot run the SQL that gfc writes where it does not know the types."""
        is_old = self.name == "spark" and SPARK < (4, 0) and not self.knows_types
        return is_old and isinstance(error, EngineError) and bool(re.search(OLD_SPARK_SAYS, str(error)))

    def rows(self, sql: str, schema=False, params=None) -> list[tuple]:
        return self._query(self.compile(sql, schema), params).rows()

    def _query(self, sql: str, params):
        if self.name == "trino" and isinstance(params, dict):  # Its client has only `?`.
            return self.engine.query(parameters.bind(sql, self.engine, params))
        return self.engine.query(sql, params)

    def table(self, sql: str, columns: dict[str, str], schema=False, params=None) -> Table:
        """For a result that cannot be known beforehand."""
        return _table(columns, self.rows(sql, schema, params))

    @contextmanager
    def zone(self, name: str):
        self.engine.set_zone(name)
        try:
            yield
        finally:
            self.engine.set_zone("UTC")

    @contextmanager
    def running(self, before: str, after: str):
        """Runs one statement now, and the one that undoes it at the end."""
        self.engine.execute(before)
        try:
            yield
        finally:
            self.engine.execute(after)

    def check(self, case: Case, form: str, spelled: str | None = None) -> None:
        """`spelled` is the clause to compile, where it says the same as the case's in other words."""
        __tracebackhide__ = True
        if fault := self.fault_in(case, form, spelled):
            pytest.fail(fault, pytrace=False)

    def fault_in(self, case: Case, form: str, spelled: str | None = None) -> str | None:
        if self.name == "sqlite":
            case = replace(case, session_zone="UTC")
        expected = case.expected(self.name)
        sql = FORMS[form].format(
            clause=self.with_typed_counts(spelled or case.clause),
            inputs=", ".join(case.table.columns),
            results=", ".join(expected.columns),
        )
        self.load(case.table)
        if case.listed:
            self.load(case.listed, "s")
        with self.zone(case.session_zone):
            schema = form == "schema" or form.endswith(", schema")
            fault = self._fault(sql, expected, schema, may_fail=case.past_a_limit)
        return fault and fault + str(case).partition("\n")[2]

    def expect(
        self, sql: str, expected: Table, schema=False, params=None, *, may_fail=None, any_types=False
    ) -> None:
        """`may_fail` is a pattern for the message that may come in place of the rows."""
        __tracebackhide__ = True
        if fault := self._fault(sql, expected, schema, params, may_fail=may_fail, any_types=any_types):
            pytest.fail(fault, pytrace=False)

    def expect_compiled(self, sql: str, expected: Table, *, any_types=False) -> None:
        """For SQL that something else has filled in since it was compiled."""
        __tracebackhide__ = True
        result = self.engine.query(sql)
        if fault := self._compare(
            expected, result.columns, None if any_types else result.types, result.rows()
        ):
            pytest.fail(fault, pytrace=False)

    def expect_error(self, sql: str, pattern: str, schema=False, params=None, *, own_words=None) -> None:
        """The compiler refuses, or else the engine raises gfc's message, or one that `own_words` matches."""
        with pytest.raises((gfc.CompileError, EngineError)) as caught:
            self.rows(sql, schema, params)
        if caught.type is EngineError:
            pattern = f"gfc: .*(?:{pattern})" + f"|{own_words}" * bool(own_words)
        if not self.is_excused(caught.value):
            caught.match(f"(?is){pattern}")

    def _fault(
        self, sql: str, expected: Table, schema, params=None, *, may_fail: str | None, any_types=False
    ) -> str | None:
        try:
            result = self._query(self.compile(sql, schema), params)
            fault = self._compare(
                expected, result.columns, None if any_types else result.types, result.rows()
            )
        except (gfc.CompileError, EngineError) as error:
            is_allowed = self.is_excused(error) or (may_fail and re.search(f"(?is){may_fail}", str(error)))
            fault = None if is_allowed else f"{type(error).__name__}: {str(error)[:1000]}\n"
        return fault and f"{self.name}, {'with' if schema else 'no'} schema: {sql}\n{fault}"

    def _compare(
        self, expected: Table, columns: list[str], types: list[str] | None, rows: list[tuple]
    ) -> str | None:
        kinds = list(expected.columns.values())
        if columns != list(expected.columns):
            return f"expected the columns {list(expected.columns)}\ngot {columns}\n"
        if self.name == "sqlite":
            for row in rows:
                for column, kind, value in zip(columns, kinds, row, strict=True):
                    if value is not None and type(value) not in _sqlite_classes(kind):
                        return f"{column} is {kind}, but holds {value!r} in {row}\n"
        elif types and list(map(_unwrapped, types)) != (wanted := [self.type_of(kind) for kind in kinds]):
            return f"expected the types {wanted}\ngot {types}\n"
        missing, extra = difference(expected, _table(expected.columns, rows))
        if missing.rows or extra.rows:
            return f"expected, but did not get:\n{missing}got, but did not expect:\n{extra}"
        return None


def _table(columns: dict[str, str], rows: list[tuple]) -> Table:
    values = (map(_for_model, row, columns.values()) for row in rows)
    return Table(columns, [dict(zip(columns, row, strict=True)) for row in values])


def _as_tables_are_on_clickhouse(types: dict[str, str], rows: list) -> dict[str, str]:
    """A column is Nullable only if it must be, and some text has a dictionary."""
    declared = {}
    for at, (column, type_) in enumerate(types.items()):
        inner = f"Nullable({type_})" if any(row[at] is None for row in rows) else type_
        declared[column] = f"LowCardinality({inner})" if type_ == "String" and len(rows) % 2 else inner
    return declared


def _unwrapped(type_: str) -> str:
    """Where ClickHouse keeps or adds these wrappers is tested apart."""
    wrapped = re.fullmatch(r"(?:Nullable|LowCardinality)\((.*)\)", type_)
    return _unwrapped(wrapped[1]) if wrapped else type_


def _sqlite_classes(kind: str) -> tuple[type, ...]:
    if kind in (*INTEGERS, "boolean"):
        return (int,)
    if kind in (*TIMES, "text"):
        return (str,)
    return (int, float) if kind.startswith(("decimal", "numeric")) else (float,)


def _for_sqlite(value, kind: str):
    if isinstance(value, Decimal):
        return float(value)
    return text_of(value, kind) if kind in TIMES else value


def _for_model(value, kind: str):
    if value is None:
        return None
    if kind == "text" or (kind in INTEGERS and not isinstance(value, str)):
        return value
    if kind == "boolean":
        return {0: False, 1: True}[value]
    read = value_of(value, kind)
    # Reading gives a DECIMAL its column's scale, which must not hide an engine's failure to round.
    return Decimal(str(value)) if isinstance(read, Decimal) and read != Decimal(str(value)) else read
