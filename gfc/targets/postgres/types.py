"""Postgres cannot cast to the type of a column. A value takes such a type by way of a record, or of JSON."""

from __future__ import annotations

from dataclasses import dataclass

from gfc.ir import Kind
from gfc.sql.nodes import NULL, Col, Expr, Form, Once, call, case, cast, form, named, once, op, text

_NAMES = {
    Kind.DATE: ["date"],
    Kind.TIMESTAMP: ["timestamp without time zone"],
    Kind.TIMESTAMP_TZ: ["timestamp with time zone"],
    Kind.INTEGER: ["smallint", "integer", "bigint"],
    Kind.DECIMAL: ["numeric"],
    Kind.FLOAT: ["real", "double precision"],
    Kind.BOOLEAN: ["boolean"],
    Kind.UNORDERED: ["json", "jsonb"],
}


@dataclass(frozen=True, eq=False)
class Untyped(Form):
    """A value for a column of unknown type, in two forms: for `jsonb_build_object`, and as a record."""

    template: str = "{0:operand}"  # where no column is at hand, as in time_bucket
    may_be_json: bool = False

    @property
    def document(self) -> Expr:
        return self.args[0]

    @property
    def record(self) -> Expr:
        return self.args[1]


def name_of(like: Expr) -> str:
    name = like.column.name if isinstance(like, Col) and like.column else ""
    return name.lower() if name.isidentifier() and name.isascii() and len(name) < 40 else "value"


def is_kind(like: Expr, *kinds: Kind) -> Expr:
    # coalesce turns a domain into its base type.
    type_name = named(f"{name_of(like)}_type", text(call("pg_typeof", call("coalesce", like, NULL))))
    names = [name for kind in kinds for name in _NAMES[kind]]
    test = type_name.eq(names[0]) if len(names) == 1 else op("~", type_name, f"^({'|'.join(names)})$")
    is_per_row = isinstance(like, Col) and like.column is None
    return test if is_per_row else once(f"{name_of(like)}_is_{kinds[0].name.lower()}", test)


def is_type(like: Expr, name: str) -> Expr:
    return call("pg_typeof", like).eq(cast(name, "regtype"))


def from_catalog(value: Expr, like: Expr) -> Expr:
    """Computes a value from the row that pg_type has for the type of `like`."""
    return form(
        "(SELECT {}\nFROM pg_typeof(coalesce({}, NULL)) AS t (oid) JOIN pg_type USING (oid))", value, like
    )


def blank(column: Col) -> Expr:
    """Has the column's type, with its length or scale."""
    return Once(f"{name_of(column)}_blank", args=(column,))


def parsed(document: Expr, like: Expr) -> Expr:
    """A record whose one field is the document, read as the type of `like`."""
    return call("jsonb_populate_record", call("ROW", like), call("jsonb_build_object", "f1", document))


def record(column: Col, document: Expr, quick: list[tuple[Expr, Expr]]) -> Expr:
    """`quick` gives the value for some types, which then need no detour through text."""
    return case(
        *((when, call("ROW", value)) for when, value in quick), otherwise=parsed(document, blank(column))
    )


def field(record: Expr, like: Expr) -> Expr:
    """The one field of a record. A UNION takes its row type from its first branch, which is never run."""
    typed = "SELECT CAST(r.* AS RECORD) AS r FROM (SELECT {} AS f1) AS r WHERE FALSE"
    return form(f"(SELECT (r).f1\nFROM ({typed}\nUNION ALL SELECT {{}}) AS u)", like, record)
