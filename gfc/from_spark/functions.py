"""The table of functions that gfc translates. Any other is refused by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache, partial
from typing import TypeVar

from sqlglot import exp

from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import Value

CALL = "\0"  # starts the name of a call
Handler = Callable[..., Value]
_H = TypeVar("_H", bound=Handler)

SCALARS: dict[str, Handler] = {}  # called with the writer, then the arguments
AGGREGATES: dict[str, Handler] = {}  # called with a Call, then the arguments
WINDOW_FUNCTIONS: dict[str, Handler] = {}  # as aggregates, but they need OVER

_HINTS = {
    "rand random randn uuid monotonically_increasing_id": "its result differs from run to run",
    "approx_count_distinct": "write count(DISTINCT ...)",
    "approx_percentile percentile_approx": "write percentile(...)",
    "any_value mode": "Spark's choice of row is not defined: write min, max, min_by or max_by",
    "window session_window": "write time_bucket(width, time)",
    "explode sequence posexplode": "to add missing times, write GAP FILL",
    "rlike regexp regexp_like regexp_extract regexp_replace split": "each engine has its own regular"
    " expressions: write LIKE, replace, instr or substring",
}


def register(table: dict[str, Handler], names: str, *, named: bool = False) -> Callable[[_H], _H]:
    """With `named`, the handler's first argument is the name that was called."""

    def add(handler: _H) -> _H:
        table.update({name: partial(handler, name) if named else handler for name in names.split()})
        return handler

    return add


scalar = partial(register, SCALARS)
aggregate = partial(register, AGGREGATES)
window_function = partial(register, WINDOW_FUNCTIONS)
_signature = cache(inspect.signature)


def has_aggregate(node: exp.Expr) -> bool:
    return any(
        isinstance(each, exp.Anonymous)
        and each.name.removeprefix(CALL).lower() in AGGREGATES
        and not (isinstance(each.parent, exp.Window) and each.arg_key == "this")
        for each in node.walk(prune=lambda each: isinstance(each, exp.Query))
    )


def apply(name: str, handler: Handler, context: object, arguments: Sequence[Value]) -> Value:
    try:
        _signature(handler).bind(context, *arguments)
    except TypeError:
        count = f"{len(arguments)} argument{'s' * (len(arguments) != 1)}"
        raise Refusal(f"{name}() with {count} cannot be translated from Spark") from None
    return handler(context, *arguments)


def not_translated(name: str) -> Refusal:
    hint = next((hint for names, hint in _HINTS.items() if name in names.split()), None)
    near = get_close_matches(name, ["time_bucket", *SCALARS, *AGGREGATES, *WINDOW_FUNCTIONS], cutoff=0.75)
    if hint is None and near:
        hint = f"did you mean {' or '.join(near)}?"
    return Refusal(
        f"the function {name}() cannot be translated from Spark",
        hint
        or "rewrite it with the functions in docs/from-spark.md, or write the query in the target's own SQL",
    )
