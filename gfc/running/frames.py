"""DataFrames and Arrow streams, on their way into DuckDB and back. pyarrow carries them."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from gfc.engines.base import Batches
from gfc.engines.duckdb import HAS_ZONED_NANOSECONDS, DuckDB
from gfc.engines.lent import class_names
from gfc.errors import Error
from gfc.running.values import distinct_names

ACCEPTED = (
    "give a file's path, a pandas or polars DataFrame, anything with the Arrow stream interface, "
    "or a Spark DataFrame with its session as db"
)
_CAST_HINT = "cast the column in the query, or use .arrow()"
_THREAD_ROWS = 122_880  # DuckDB gives each batch to one thread.


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise Error(f"this needs the Python package {name}", f"run pip install {name}") from None


def is_pandas(frame: Any) -> bool:
    return "pandas.DataFrame" in class_names(frame)


def is_steady(frame: Any) -> bool:
    """Whether it never writes to its memory, which a result may then share."""
    return bool(class_names(frame) & {"polars.DataFrame", "pyarrow.Table", "pyarrow.RecordBatch"})


def to_arrow(name: str, frame: Any) -> Any:
    """An Arrow table, which unlike a stream can be read twice."""
    if not (is_pandas(frame) or hasattr(frame, "__arrow_c_stream__")):
        raise Error(f"cannot use a value of type {type(frame).__name__} as the table {name}", ACCEPTED)
    if "polars.DataFrame" in class_names(frame):  # It would export the objects' addresses as bytes.
        for column in (column for column, type_ in frame.schema.items() if type_.is_object()):
            raise Error(f"{name}.{column} holds Python objects", "drop the column, or make it text")
    pyarrow = library("pyarrow")
    try:
        table = _from_pandas(frame) if is_pandas(frame) else pyarrow.table(frame)
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise Error(f"cannot read the table {name}: {'; '.join(map(str, error.args))}", ACCEPTED) from None
    if len({column.lower() for column in table.column_names}) < max(table.num_columns, 1):
        raise Error(f"the table {name} needs columns with distinct names, and has {table.column_names}")
    for position, field in enumerate(table.schema):
        if pyarrow.types.is_dictionary(field.type) and pyarrow.types.is_temporal(field.type.value_type):
            table = table.set_column(position, field.name, table[position].cast(field.type.value_type))
    return table


def _from_pandas(frame: Any) -> Any:
    """A level of the index is data if it has a name or holds times, unless a column has that name."""
    levels = []
    for level, name in enumerate(frame.index.names):
        if name is None:
            values = frame.index.get_level_values(level)
            if values.inferred_type.startswith(("date", "period", "timedelta")):
                levels.append(level)
        elif name not in frame.columns:
            levels.append(level)
    frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
    for name, type_ in frame.dtypes.items():
        if type_.name.startswith("period"):  # Arrow would hold a count of periods since 1970.
            frame[name] = frame[name].dt.start_time
        elif type_.name == "category" and type_.categories.dtype.kind == "M":
            frame[name] = frame[name].astype(type_.categories.dtype)  # An older pyarrow would drop the zone.
    table = library("pyarrow").Table.from_pandas(frame, preserve_index=False)
    for field, type_ in zip(table.schema, frame.dtypes, strict=True):
        if type_.name == "object" and str(field.type).startswith(("date", "timestamp")):
            # pyarrow would take each value for one of the first value's kind.
            times = frame[field.name].dropna()
            if len({each.tzinfo is None if isinstance(each, datetime) else None for each in times}) > 1:
                raise ValueError(f"{field.name} mixes times with a zone, times without one, or dates")
    return table


def for_duckdb(name: str, table: Any, keeps_nanoseconds: bool) -> Any:
    """The table with its times in microseconds, which every engine has, wherever that loses nothing."""
    pyarrow = library("pyarrow")
    for position, field in enumerate(table.schema):
        column, type_ = table[position], field.type
        if pyarrow.types.is_float16(type_):
            column = column.cast("float32")
        elif type_ == pyarrow.duration("ns"):
            try:
                column = column.cast("duration[us]")
            except pyarrow.ArrowInvalid:
                raise Error(
                    f"{name}.{field.name} has durations in nanoseconds, which DuckDB would cut",
                    "round them to microseconds, or make them integers",
                ) from None
        elif pyarrow.types.is_timestamp(type_):
            with suppress(pyarrow.ArrowInvalid):  # A value would change.
                column = column.cast(pyarrow.timestamp("ns" if keeps_nanoseconds else "us", type_.tz))
            if column.type.unit == "ns" and type_.tz and not HAS_ZONED_NANOSECONDS:
                raise Error(
                    f"{name}.{field.name} has zoned times in nanoseconds, which DuckDB 1 would cut",
                    "round them to microseconds, or install DuckDB 2",
                )
        table = table.set_column(position, field.name, column)
    return table.from_batches(table.to_batches(_THREAD_ROWS), table.schema)


def rows_of(table: Any, types: Sequence[str]) -> Batches:
    """Gives the values that DuckDB would have, for a table of its `types`."""
    casts = (f"#{n}" + f"::{type_}" * (type_ in ("HUGEINT", "UUID")) for n, type_ in enumerate(types, 1))
    with DuckDB() as duckdb:
        duckdb.connection.register("result", table.rename_columns(distinct_names(table.column_names)))
        yield from duckdb.query(f"SELECT {', '.join(casts)} FROM result").batches()


def own_zone(types: Sequence[tuple[str, Any]], times: Set[str]) -> str | None:
    """The zone of the columns that the clauses order by. If they were renamed, that of any time column."""
    chosen = [type_ for name, type_ in types if name.lower() in times] or [type_ for _, type_ in types]
    found = {type_.tz for type_ in chosen if getattr(type_, "tz", None)}
    if len(found) > 1 and times:
        raise Error(f"the tables have times in {' and '.join(sorted(found))}", "choose one with time_zone")
    return found.pop() if len(found) == 1 else None


def named_zone(zone: str) -> str:
    """Arrow's zone may be an offset, which engines read in different ways. This finds a name for it."""
    if not (match := re.fullmatch(r"([+-])(\d\d):?(\d\d)", zone)):
        return zone
    offset = int(match[1] + "1") * timedelta(hours=int(match[2]), minutes=int(match[3]))
    days = [datetime(year, month, 1) for year in range(1950, 2040) for month in (1, 7)]
    for name in ["UTC", *sorted(available_timezones(), key=lambda name: (not name.startswith("Etc/"), name))]:
        if all(ZoneInfo(name).utcoffset(day) == offset for day in days):
            return name
    raise Error(f"no time zone always has the offset {zone}", "give an IANA name as time_zone")


@dataclass
class InputTypes:
    """What a result's columns take over from the frames that went in."""

    types: dict[str, Any]  # Arrow's, by column name in lower case
    own_zone: str | None  # the zone of the time column
    given_zone: str | None  # the caller's time_zone, which overrides each column's own


def like_the_input(table: Any, types: list[str], inputs: InputTypes) -> Any:
    """Gives a result's times the unit and zone that they came with. `types` are the engine's."""
    pyarrow = library("pyarrow")
    for position, field in enumerate(table.schema):
        column, before = table[position], inputs.types.get(field.name.lower(), pyarrow.null())
        with suppress(pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):  # A value would change.
            if not types[position] and _stands_for(column, before):
                column = column.cast(before)
            if types[position] == "HUGEINT":  # This is what DuckDB's sum of integers gives.
                column = column.cast("int64")
            elif pyarrow.types.is_interval(column.type):
                column = _duration(table.select([position]))
                column = column.cast(before) if pyarrow.types.is_duration(before) else column
            elif pyarrow.types.is_timestamp(column.type):
                zone = inputs.given_zone or getattr(before, "tz", None) or inputs.own_zone or column.type.tz
                column = column.cast(pyarrow.timestamp(column.type.unit, column.type.tz and zone))
                if pyarrow.types.is_timestamp(before):
                    column = column.cast(pyarrow.timestamp(before.unit, column.type.tz))
        table = table.set_column(position, field.name, column)
    return table


def _stands_for(column: Any, before: Any) -> bool:
    """Whether it is how SQLite holds the type `before`. A count or a sum may have taken the column's name."""
    types = library("pyarrow").types
    if column.null_count == len(column):
        return bool(types.is_primitive(before))
    if types.is_boolean(before) and types.is_integer(column.type):
        return set(column.unique().to_pylist()) <= {0, 1, None}
    return is_text(column.type) and bool(types.is_temporal(before))


def with_plain_text(table: Any) -> Any:
    """Gives text the one of Arrow's three types for it that every library can read."""
    pyarrow = library("pyarrow")
    for position, field in enumerate(table.schema):
        if is_text(field.type):
            with suppress(pyarrow.ArrowInvalid):  # It is too large for that type.
                table = table.set_column(position, field.name, table[position].cast(pyarrow.string()))
    return table


def is_text(type_: Any) -> bool:
    return str(type_) in ("string", "large_string", "string_view")


def _duration(intervals: Any) -> Any:
    """A column of intervals in a type that pandas and polars have: durations, or text if any has months."""
    with DuckDB() as duckdb:
        forms = "datepart('year', #1) <> 0 OR datepart('month', #1) <> 0, epoch_us(#1), #1::VARCHAR"
        has_months, micros, text = duckdb.connection.from_arrow(intervals).project(forms).to_arrow_table()
    return text if library("pyarrow.compute").any(has_months).as_py() else micros.cast("duration[us]")


def to_polars(table: Any) -> Any:
    """polars knows a zone only by its name."""
    polars, pyarrow = library("polars"), library("pyarrow")
    for position, field in enumerate(table.schema):
        if zone := getattr(field.type, "tz", None):
            named = pyarrow.timestamp(field.type.unit, named_zone(zone))
            table = table.set_column(position, field.name, table[position].cast(named))
    try:
        return polars.from_arrow(table, rechunk=False)
    except polars.exceptions.PolarsError as error:
        raise Error(f"polars cannot hold this result: {error}", _CAST_HINT) from None


def to_pandas(table: Any) -> Any:
    """Integers and booleans with NULLs get pandas' nullable types, and do not turn into floats or objects."""
    pandas, pyarrow = library("pandas"), library("pyarrow")
    types = pyarrow.types
    try:
        frame = table.to_pandas(date_as_object=False)
    except pyarrow.ArrowException as error:
        raise Error(f"pandas cannot hold this result: {error}", _CAST_HINT) from None
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and (types.is_integer(column.type) or types.is_boolean(column.type)):
            nullable = str(column.type).replace("int", "Int").replace("u", "U").replace("bool", "boolean")
            frame[name] = pandas.api.types.pandas_dtype(nullable).__from_arrow__(column)
    return frame
