"""The few shapes of SQL that a translation needs beyond the compiler's own nodes."""

from __future__ import annotations

from dataclasses import dataclass

from gfc.sql.nodes import Col, Expr, Form, Lines, Operand, call, form, op


@dataclass(frozen=True, eq=False)
class Name(Col):
    """A name, with or without a qualifier."""

    last: str


@dataclass(frozen=True, eq=False)
class Aggregated(Form):
    """Marks an aggregate or a window function, which cannot be moved into a subquery."""

    template: str = "{}"


def phrase(template: str, *args: Operand) -> Expr:
    """Syntax that needs brackets beside an operator."""
    return form(template, *args, is_atom=False)


def brackets(*items: Operand) -> Expr:
    return call("", *items)


def lines(*parts: Expr) -> Expr:
    return Lines(args=parts)


def aliased(value: Expr, name: Name) -> Expr:
    return form("{} AS {}", value, name)


def exists(query: Expr) -> Expr:
    return call("EXISTS ", query)


def joined(first: Operand, *rest: Operand) -> Expr:
    """Strings, end to end."""
    return op("||", first, *rest) if rest else form("{:operand}", first)


def substr(text: Expr, *span: Operand) -> Expr:
    return call("substr", text, *span)
