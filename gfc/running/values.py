"""How values are spelled in CSV, in JSON and on a terminal, whichever engine gave them."""

from __future__ import annotations

import json
import math
import re
import struct
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

_NEEDS_QUOTES = re.compile(r'^$|[",\r\n]')
_json_string = json.JSONEncoder(ensure_ascii=False).encode


def as_plain(value: Any) -> str:
    return _PLAIN.get(type(value), _other)(value)


def as_csv(value: Any) -> str:
    """NULL is an empty field, and empty text is a pair of quotes."""
    if value is None:
        return ""
    text = as_plain(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def as_json(value: Any) -> str:
    """Numbers keep all their digits. JSON has no NaN or infinity, so those are strings."""
    if value is None:
        return "null"
    if isinstance(value, int) or (isinstance(value, float | Decimal) and math.isfinite(value)):
        return as_plain(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json_string(as_plain(key))}:{as_json(value[key])}" for key in value) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(as_json, value)) + "]"
    return _json_string(as_plain(value))


def shortest_single(value: float) -> float:
    """The 4-byte float 0.1 reaches Python as 0.10000000149011612."""
    for digits in range(6, 10):
        short = float(f"{value:.{digits}g}")
        if abs(short) < 3.4e38 and struct.pack("f", short) == struct.pack("f", value):
            return short
    return value


def in_zone(value: Any, zone: str) -> Any:
    return value.astimezone(ZoneInfo(zone)) if isinstance(value, datetime) and value.tzinfo else value


def distinct_names(columns: list[str]) -> list[str]:
    """JSON, Parquet and DataFrames would lose one of two columns with the same name."""
    names: dict[str, str] = {}
    taken = {column.lower() for column in columns}
    for column in columns:
        name, copies = column, 0
        while name.lower() in names or (copies and name.lower() in taken):
            copies += 1
            name = f"{column}_{copies}"
        names[name.lower()] = name
    return list(names.values())


def _time(value: datetime) -> str:
    text = value.isoformat(" ")
    return text[:26].rstrip("0") + text[26:] if value.microsecond else text


def _other(value: Any) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if hasattr(value, "asDict"):  # a Spark struct
        return as_json(value.asDict())
    return as_json(value) if isinstance(value, dict | list | tuple) else str(value)


_PLAIN: dict[type, Callable[[Any], str]] = {
    str: str,
    int: str,
    float: repr,
    bool: lambda value: "true" if value else "false",
    Decimal: lambda value: format(value, "f"),
    datetime: _time,
}


def duckdb_spelling(column: str, type_: str, is_json: bool, is_local: bool) -> str | None:
    """SQL that gives what `as_csv` or `as_json` would, many times faster. None if the type is a rare one."""
    text = f"CAST({column} AS VARCHAR)"
    quoted = f"""'"' || {text} || '"'"""
    if re.fullmatch(r"U?[A-Z]*INT|U?INTEGER|BOOLEAN|DECIMAL\((\d+),(?!\1\))\d+\)", type_):
        pass
    elif type_ in ("DOUBLE", "FLOAT"):
        text = f"if(isnan({column}), 'nan', {text})"
        text = f"""if(isfinite({column}), {text}, '"' || {text} || '"')""" if is_json else text
    elif type_ in ("DATE", "TIMESTAMP"):
        text = quoted if is_json else text
    elif type_ == "TIMESTAMP WITH TIME ZONE":
        in_utc = f"if(isfinite({column}), make_timestamp(epoch_us({column})) || '+00:00', {text})"
        text = rf"regexp_replace({text}, '[+-]\d\d$', '\0:00')" if is_local else in_utc
        text = f"""'"' || {text} || '"'""" if is_json else text
    elif type_ == "VARCHAR" and is_json:
        text = f"to_json({column})::VARCHAR"
    elif type_ == "VARCHAR":
        escaped = f"""'"' || replace({column}, '"', '""') || '"'"""
        marks = " OR ".join(f"contains({column}, chr({ord(mark)}))" for mark in '",\r\n')
        text = f"if({column} = '' OR {marks}, {escaped}, {column})"
    else:
        return None
    return f"coalesce({text}, 'null')" if is_json else text  # In CSV, concat leaves a NULL empty.
