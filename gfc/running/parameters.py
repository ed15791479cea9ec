"""Binds parameters, alike for every engine and kind of statement: as literals in the compiled SQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import Any
from uuid import UUID

from gfc import compiler
from gfc.engines.base import Engine, Params
from gfc.errors import Error
from gfc.front.lex.source import Is, Token, walk


def by_name(params: Params) -> dict[str, Any]:
    """The values of a list are named 1, 2 and so on."""
    if isinstance(params, Mapping):
        return {str(name): value for name, value in params.items()}
    if isinstance(params, str | bytes) or not isinstance(params, Sequence | None):
        raise Error(f"cannot use a value of type {type(params).__name__} as params", "give a dict or a list")
    return {str(number): value for number, value in enumerate(params or (), 1)}


def find(sql: str, engine: str) -> Iterator[tuple[str, Token]]:
    """Each parameter with its name, in whichever style it is written."""
    positions = count(1)
    for statement in compiler.statement_tokens(sql, engine):
        for token in walk(statement):
            if token.kind is Is.PARAMETER:
                name = re.sub(r"(?<=\w)\s*:.*|\s|^%\(|\)s$|[?:@${}']", "", token.text)
                yield str(next(positions)) if token.is_positional else name, token


def bind(sql: str, engine: Engine, values: Mapping[str, Any]) -> str:
    edits = [
        compiler.Edit(token.start, token.end, f" {_typed(token, _literal(name, values[name], engine))} ")
        for name, token in (find(sql, engine.name) if values else ())
        if name in values
    ]
    return compiler.splice(sql, edits)


def _typed(parameter: Token, literal: str) -> str:
    """A parameter written {name:Type} gives its value that type."""
    type_ = parameter.text.startswith("{") and parameter.text[:-1].partition(":")[2]
    return f"CAST({literal} AS {type_})" if type_ else literal


def _from_numpy(value: Any) -> Any:
    """NumPy's own `item` gives an integer for any time or duration in nanoseconds."""
    if value.dtype.name.endswith("[ns]") and (rounded := value.astype(f"{value.dtype.kind}8[us]")) == value:
        value = rounded
    if value.dtype.kind in "mM" and isinstance(value.item(), int):
        return str(value).replace("T", " ") if value.dtype.kind == "M" else value
    return value.item()


def _literal(name: str, value: Any, engine: Engine) -> str:
    if type(value).__module__ == "numpy" and value.ndim == 0:
        value = _from_numpy(value)
    if value is None or (isinstance(value, float | Decimal | datetime) and value != value):
        return "NULL"  # NaN and NaT are missing values, as they are in a table.
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return engine.float_literal(value)
    if isinstance(value, int | Decimal) and Decimal(value).is_finite():
        text = format(Decimal(value), "f")
        return f"({text})" if text.startswith("-") else text
    if isinstance(value, date):
        return engine.time_literal(value)
    if isinstance(value, timedelta) and not engine.target.syntax.shift_time:  # if it has intervals
        seconds = Decimal(value // timedelta(microseconds=1)).scaleb(-6).normalize()
        if interval := engine.target.syntax.interval(format(seconds, "f"), "second"):
            return interval
    text = str.__str__(value) if isinstance(value, str) else str(value)
    if isinstance(value, str | UUID) and "\0" not in text:
        return engine.text_literal(text)
    raise Error(
        f"cannot bind the parameter {name}, a value of type {type(value).__name__}",
        "give None, a boolean, a number, a date, a datetime, or text without NUL characters",
    )
