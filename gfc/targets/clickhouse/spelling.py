"""How ClickHouse writes what the nodes leave open."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gfc.ir import Kind
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    Case,
    Col,
    Expr,
    Number,
    Op,
    Text,
    bigint,
    call,
    case,
    expr,
    form,
    listed,
)
from gfc.sql.printer import Spelling
from gfc.targets.clickhouse.types import spell_cast


def holds(condition: Expr) -> Expr:
    """False where the condition is NULL, which throwIf would pass on."""
    is_test = isinstance(condition, Op) and condition.name in ("IS NULL", "IS NOT NULL")
    return condition if is_test or condition == TRUE else call("ifNull", condition, FALSE)


def _throw_if(condition: Expr, message: Expr) -> Expr:
    """Its text must be a constant, so it cannot show the value."""
    if isinstance(message, Op) and isinstance(words := message.args[0], Text):
        message = Text(words.value.removesuffix(", not "))
    return call("throwIf", condition, message)


def _case(node: Expr) -> Expr | None:
    if not isinstance(node, Case):
        return None
    if any(_is_failure(result) for result in node.results):
        return _with_failures_apart(node)
    numbers = [result.value for result in node.results if isinstance(result, Number)]
    is_literal = all(isinstance(result, Number) or result == NULL for result in node.results)
    if is_literal and numbers and min(numbers) >= 0 and max(numbers) >= 2**32:
        return node.map_results(bigint)  # It would be a UInt64, which has no common type with Int64.
    return None


def _is_failure(value: Expr) -> bool:
    return isinstance(value, Op) and value.name == "fail"


def _with_failures_apart(node: Case) -> Expr:
    """The engine may run a branch that is not taken, so each failure takes its condition along. It adds 0."""
    arms, failures, is_reached = [], [], expr(True)
    for when, then in [*node.arms, (TRUE, node.args[-1])]:
        if _is_failure(then):
            failures.append(_throw_if(is_reached & holds(when), then.args[0]))
        else:
            arms.append((when, then))
            is_reached &= ~holds(when)
    return sum(failures, case(*arms[:-1], otherwise=arms[-1][1] if arms else NULL))


def _with_nan_largest(direction: str) -> Callable[[Expr], Expr]:
    """A sort key for an order in which NULL is the least value. ClickHouse would put NaN beside it."""

    def key(value: Expr) -> Expr:
        if not (isinstance(value, Col) and value.column) or (
            value.type and value.type.kind is not Kind.FLOAT
        ):
            return form(f"{{}} {direction}", value)
        if direction.startswith("ASC"):
            return listed([~value.is_null(), value])
        return listed([value.is_null(), form("{} DESC NULLS FIRST", value)])

    return key


SPELLING = Spelling(
    types={Kind.INTEGER: "Int64", Kind.FLOAT: "Float64", Kind.TEXT: "String"},
    operations={
        "div": partial(call, "intDiv"),
        "mod": partial(call, "modulo"),
        ">>": partial(call, "bitShiftRight"),
        "ratio": Expr.__truediv__,
        "fail": partial(_throw_if, TRUE),
        "nulls first": _with_nan_largest("ASC NULLS FIRST"),
        "ASC NULLS FIRST": _with_nan_largest("ASC NULLS FIRST"),
        "DESC NULLS LAST": _with_nan_largest("DESC NULLS LAST"),
        # Else the maximum of no rows would be 0, or an empty string.
        "of no rows": partial(form, "({}\nSETTINGS aggregate_functions_null_for_empty = 1)"),
    },
    instead=_case,
    cast=spell_cast,
    escape=lambda text: text.replace("\\", "\\\\").replace("'", "''"),
    stored="",
    repeated="",
)
