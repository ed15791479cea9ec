"""DuckDB's types. `typeof` is worked out while a query is bound, so a test of a type costs nothing."""

from __future__ import annotations

from gfc.ir import Kind
from gfc.sql.nodes import Col, Expr, call, cast, op

_NAMES = {
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP(|_S|_MS|_NS)",
    Kind.TIMESTAMP_TZ: "TIMESTAMP WITH TIME ZONE",
    Kind.INTEGER: "U*(|TINY|SMALL|BIG|HUGE)INT(|EGER)",
    Kind.DECIMAL: "DECIMAL.*[)]",
    Kind.FLOAT: "FLOAT|DOUBLE",
    Kind.BOOLEAN: "BOOLEAN",
}


def is_kind(like: Expr, *kinds: Kind) -> Expr:
    names = "|".join(_NAMES[kind] for kind in kinds)
    is_pattern = "|" in names or "." in names
    return op("~", call("typeof", like), f"^({names})$") if is_pattern else call("typeof", like).eq(names)


def cast_like(value: Expr, column: Col) -> Expr:
    return cast(value, column.type.sql) if column.type else call("cast_to_type", value, column)
