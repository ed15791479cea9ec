"""Spark's types. `typeof` is folded, and a VARIANT can be read as a type that such an expression names."""

from __future__ import annotations

from gfc.ir import Kind
from gfc.sql.nodes import Col, Expr, call, cast, choose, form, op

_NAMES = {
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp_ntz.*",
    Kind.TIMESTAMP_TZ: "timestamp(|_ltz.*)",
    Kind.INTEGER: "(|tiny|small|big)int",
    Kind.DECIMAL: "decimal.*",
    Kind.FLOAT: "float|double",
    Kind.BOOLEAN: "boolean",
}


def is_kind(like: Expr, *kinds: Kind) -> Expr:
    names = "|".join(_NAMES[kind] for kind in kinds)
    return (
        call("typeof", like).eq(names)
        if names.isalpha()
        else op("RLIKE", call("typeof", like), f"^({names})$")
    )


def cast_like(value: Expr, column: Col, getter: str = "variant_get") -> Expr:
    if column.type:
        return cast(value, column.type.sql)
    return call(getter, cast(value, "VARIANT"), "$", call("typeof", column))


def call_if(condition: Expr, function: Expr, value: Expr) -> Expr:
    """Calls the function of that name, such as a type's own cast, which is far quicker than a VARIANT.

    It stands in a CASE under the same condition. raise_error has no type, so an untaken branch widens none.
    """
    return form("IDENTIFIER({})({})", choose(condition, function, "raise_error"), value)
