"""The result of `run`."""

from __future__ import annotations

import html
import weakref
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import chain
from typing import Any

from gfc.engines import Result, Row
from gfc.engines.base import in_batches
from gfc.engines.duckdb import DuckDB
from gfc.errors import Error
from gfc.running import frames
from gfc.running.staging import stage
from gfc.running.table import cell, counted, table_lines
from gfc.running.values import distinct_names, in_zone

_SHOWN = 10


class Rows:
    """Rows that stream, and so can be read once, until `keep` or a method that needs them all stores them.

    The engine closes at the last row, or with `close`.
    """

    def __init__(self, result: Result, close: Callable[[], object], inputs: frames.InputTypes) -> None:
        self.columns, self.types = result.columns, result.types
        self.close = weakref.finalize(self, close)
        self._result, self._inputs = result, inputs
        self._list: list[Row] | None = None
        self._table: Any = None
        self._is_begun = False  # A second reader would get only the rows that the first has left.

    def __enter__(self) -> Rows:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Row]]:
        """The rows, a few thousand at a time."""
        if self._list is not None:
            yield from in_batches(self._list)
        elif self._table is not None:
            yield from frames.rows_of(self._table, self.types)
        else:
            with self._open():
                yield from self._result.batches()

    def rows(self) -> list[Row]:
        return list(self)

    def keep(self) -> Rows:
        """Stores the rows in memory, so that they can be read again, and closes the engine."""
        if self._list is None and self._table is None:
            with self._open():
                if self._result.arrow and find_spec("pyarrow"):
                    self._table = self._result.arrow()
                else:
                    self._list = self._result.rows()
        return self

    def arrow(self) -> Any:
        """A pyarrow Table."""
        return frames.with_plain_text(self._as_table())

    def _as_table(self) -> Any:
        frames.library("pyarrow")
        if not self.columns:
            raise Error("the last statement gives no rows")
        if self.keep()._table is None:
            with DuckDB() as duckdb:
                stage(duckdb, "result", self._result.duckdb_types, self.batches())
                self._table = duckdb.connection.table("result").to_arrow_table()
        table = self._table.rename_columns(distinct_names(self.columns))
        return frames.like_the_input(table, self.types, self._inputs)

    def df(self) -> Any:
        """A pandas DataFrame."""
        frames.library("pandas")
        return frames.to_pandas(self.arrow())

    def pl(self) -> Any:
        """A polars DataFrame."""
        return frames.to_polars(self._as_table())

    def spark(self) -> Any:
        """The lazy Spark DataFrame, of which no row has been computed."""
        if self._result.frame is None:
            raise Error("only a run on your own SparkSession gives a Spark DataFrame", "give it as db")
        return self._result.frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        if not (self._is_unread or self._list is not None or self._table is not None) or not self.columns:
            return f"<closed rows of ({', '.join(map(cell, self.columns))})>"
        if self._result.frame is not None:
            names = [f"c{position}" for position in range(len(self.columns))]
            texts = self.spark().toDF(*names).limit(_SHOWN).selectExpr(*(f"string({name})" for name in names))
            first, total = texts.collect(), "the first rows"
        elif (kept := self.keep()._list) is not None:
            first, total = kept[:_SHOWN], counted(len(kept), "row")
        else:
            first = next(frames.rows_of(self._table[:_SHOWN], self.types), [])
            total = counted(len(self._table), "row")
        zone = frames.named_zone(self._inputs.given_zone or self._inputs.own_zone or "UTC")
        first = [tuple(in_zone(value, zone) for value in row) for row in first]
        return "\n".join([*next(table_lines(self.columns, iter([first]))), f"({total})"])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @property
    def _is_unread(self) -> bool:
        return self.close.alive and not self._is_begun

    def _open(self) -> Rows:
        if not self._is_unread:
            raise Error("these rows are gone: they were read, written or closed")
        self._is_begun = True
        return self
