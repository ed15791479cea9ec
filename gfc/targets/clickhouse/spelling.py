"""How ClickHouse writes what the nodes leave open."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gfc.ir import Kind
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    ZERO,
    Call,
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

_CHOOSING = ("coalesce", "least", "greatest")


def holds(condition: Expr) -> Expr:
    """False where the condition is NULL, which throwIf would pass on."""
    is_test = isinstance(condition, Op) and condition.name in ("IS NULL", "IS NOT NULL")
    return condition if is_test or condition == TRUE else call("ifNull", condition, FALSE)


def _throw_if(condition: Expr, message: Expr) -> Expr:
    """Its text must be a constant, so it cannot show the value."""
    if isinstance(message, Op) and isinstance(words := message.args[0], Text):
        message = Text(words.value.removesuffix(", not "))
    return call("throwIf", condition, message)


def _instead(node: Expr) -> Expr | None:
    if isinstance(node, Case) and any(map(_is_failure, node.results)):
        node = _with_failures_first(node)
        return _instead(node) or node
    if isinstance(node, Case) and any(map(_is_unsigned, node.results)):
        return node.map_results(_signed)
    if isinstance(node, Call | Op) and node.name in _CHOOSING and any(map(_is_unsigned, node.args)):
        return call(node.name, *map(_signed, node.args))
    return None


def _is_unsigned(value: Expr) -> bool:
    """Such a literal is a UInt64, which has no common type with Int64."""
    return isinstance(value, Number) and value.value >= 2**32


def _signed(value: Expr) -> Expr:
    return bigint(value) if _is_unsigned(value) else value


def _is_failure(value: Expr) -> bool:
    return isinstance(value, Op) and value.name == "fail"


def _with_failures_first(node: Case) -> Expr:
    """The engine may run a branch that is not taken, so each failure takes its whole condition along."""
    arms, failures, is_reached = [], [], expr(True)
    for when, then in [*node.arms, (TRUE, node.args[-1])]:
        if _is_failure(then):
            failures.append((_throw_if(is_reached & holds(when), then.args[0]), ZERO))
        else:
            arms.append((when, then))
            is_reached &= ~holds(when)
    return case(*failures, *arms[:-1], otherwise=arms[-1][1] if arms else NULL)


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
        "if": lambda condition, number: call("if", condition, number, 0),
        "mod": partial(call, "modulo"),
        ">>": partial(call, "bitShiftRight"),
        "nullable": partial(call, "toNullable"),
        "ratio": Expr.__truediv__,
        "fail": partial(_throw_if, TRUE),
        "nulls first": _with_nan_largest("ASC NULLS FIRST"),
        "ASC NULLS FIRST": _with_nan_largest("ASC NULLS FIRST"),
        "DESC NULLS LAST": _with_nan_largest("DESC NULLS LAST"),
        # Else the maximum of no rows would be 0, or an empty string.
        "of no rows": partial(form, "({}\nSETTINGS aggregate_functions_null_for_empty = 1)"),
    },
    instead=_instead,
    cast=spell_cast,
    escape=lambda text: text.replace("\\", "\\\\").replace("'", "''"),
    stored="",
    repeated="",
)
