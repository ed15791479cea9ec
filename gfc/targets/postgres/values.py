"""LINEAR and CONSTANT on Postgres."""

from __future__ import annotations

import re

from gfc import ir
from gfc.ir import Kind
from gfc.plan.scope import Scope
from gfc.plan.target import Line
from gfc.sql.nodes import (
    TRUE,
    Col,
    Expr,
    Raw,
    bigint,
    call,
    case,
    cast,
    choose,
    double,
    given,
    named,
    once,
    op,
    text,
)
from gfc.syntax import NUMBERS
from gfc.targets.postgres.types import Untyped, from_catalog, is_kind, is_type, parsed, record

# Else floats are rounded when they become text, or a zone is written as letters that may mean another.
_STYLES = (call("current_setting", name) for name in ("extra_float_digits", "array_nulls", "DateStyle"))
TEXT_IS_EXACT = once("text_is_exact", op("~", call("concat", *_STYLES), "^[123]onISO"))
ALL_DIGITS = f"9.{'9' * 16}EEEE"


def whole_number(value: Expr) -> Expr:
    return choose(op("~", text(value), "^ *[+-]{0,1}[0-9]+([.]0*|) *$"), bigint(cast(text(value), "NUMERIC")))


def linear(scope: Scope, line: Line) -> Expr:
    column, type_, stem = line.before, line.before.type, scope.stem(line.before)
    if type_ and type_.kind is Kind.FLOAT:
        return line.as_float() if line.is_double else cast(line.as_float(), type_.sql)
    low, high = cast(line.before, "NUMERIC"), cast(line.after, "NUMERIC")
    # A quotient keeps its dividend's places. With twenty more than the column, it rounds as the exact one.
    exact = low + (high - low) * line.part * Raw("1.00000000000000000000") / line.span
    if type_:
        return cast(exact, type_.sql)
    start = double(line.before)  # a cast binds to text too, so that the check of the type can speak
    exact, as_float = (
        named(f"{stem}_exact", exact),
        named(f"{stem}_float", start + (double(line.after) - start) * op("ratio", line.part, line.span)),
    )
    is_float = is_kind(column, Kind.FLOAT)
    written = case(
        (is_kind(column, Kind.INTEGER), text(call("round", exact))),
        (~is_float, text(exact)),
        (TEXT_IS_EXACT, text(as_float)),
        otherwise=call("to_char", as_float, ALL_DIGITS),
    )
    quick = [(is_type(column, "float8"), as_float), (is_type(column, "int"), cast(exact, "INT"))]
    return Untyped(args=(written, record(column, written, quick)))


def constant(scope: Scope, column: Col, constant: ir.Expression) -> Expr:
    kind, stem = constant.kind, scope.stem(column)
    value = Raw(constant.sql) if constant.is_literal else given(f"{stem}_given", constant.sql)
    if constant.sql == "NULL":
        return Raw("NULL")
    # The check of a schema's types does not see a length, so a column with one takes the long way.
    if kind and column.type and column.type.kind is not Kind.UNORDERED and "(" not in column.type.sql:
        return cast(value, column.type.sql)
    # Not a cast, which would cut a long string. Postgres has its own message for what is not tested here.
    document: Expr = value
    if constant.sql != "0":
        number = named(f"{stem}_number", whole_number(value))
        bits = from_catalog(Raw("typlen") * 8 - 1, column)
        is_number = op("~*", text(value), "^ *[+-]{0,1}([0-9.]+(e[+-]{0,1}[0-9]+|)|nan|inf|infinity) *$")
        document = once(
            f"{stem}_document",
            case(
                (
                    is_kind(column, Kind.INTEGER),
                    choose(op("IN", op(">>", number, bits), Raw("(0, -1)")), call("to_jsonb", number)),
                ),
                (kind not in NUMBERS and is_kind(column, *NUMBERS) & ~is_number, Raw("NULL")),
                (is_kind(column, Kind.UNORDERED), cast(call("nullif", call("concat", value), ""), "JSONB")),
                otherwise=call("to_jsonb", text(value)),
            ),
        )
        is_given = TRUE if kind else ~value.is_null()
        scope.check(is_given & document.is_null(), f"the CONSTANT does not fit the column {column.label}")
    is_plain = re.fullmatch(r"[-+]?[0-9.]+|TRUE|FALSE|'[A-Z_ -]*'", constant.sql, re.IGNORECASE)
    return Untyped(
        may_be_json=not is_plain, args=(document, once(f"{stem}_constant", parsed(document, column)))
    )
