"""What the steps of one plan share: names, and the checks that run with the query."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from gfc import ir
from gfc.sql.nodes import FALSE, NULL, Col, Expr, Operand, Raw, case, form
from gfc.sql.passes import free_name
from gfc.sql.steps import Ref, Step, Table


class Check(NamedTuple):
    fault: Expr
    message: str


def first_message(checks: Iterable[Check], otherwise: Operand = NULL) -> Expr:
    return case(*((fault, f"gfc: {message}") for fault, message in checks), otherwise=otherwise)


def stale(column: Col) -> str:
    declared = column.type.sql if column.type else ""
    return f"{column.label} is not of type {declared}: update the schema and compile again"


def column_of(column: ir.Column) -> Col:
    return Col(column.sql, column=column)


class Scope:
    def __init__(self, prefix: str, columns: Iterable[ir.Column] = ()) -> None:
        columns = list(columns)
        self.prefix = prefix
        # A template may render to any name, and a lone expression stands among the user's columns.
        self.column_prefix = prefix if not columns or any(column.templated for column in columns) else ""
        self.taken = {column_of(column).key for column in columns}
        self._stems: dict[Col, str] = {}
        self.checks: list[Check] = []
        self.type_checks: list[Check] = []
        self.alias = ""  # qualifies the input's columns, where a misspelt one could mean another
        self.may_fence = False  # a step may be kept from merging with the next
        self.may_nest = True  # a subquery may hold the time
        self.shared: dict[
            Expr, Step
        ] = {}  # steps that a target makes once for several columns, by their source
        self.legend: dict[int, str] = {}  # what the large numbers in the SQL stand for
        self.never_null: set[Col] = set()  # the columns that gfc computes for each added row
        self.aggregates: dict[Col, ir.Aggregate] = {}
        self.input = Step("input", "The rows to fill.", is_whole=True, is_sealed=True)
        self.near = self.input  # the part of it that the result depends on
        self.blanks: dict[Col, Expr] = {}  # for a column, a SELECT of its type that reads no row

    def reserve(self, expressions: Iterable[str]) -> None:
        """Keeps gfc's own columns from taking a name that the user's SQL may mention."""
        self.taken.update(word for sql in expressions for word in re.findall(r"\w+", sql.lower()))

    def read(self, columns: Iterable[Col] = (), alias: str = "") -> Table:
        return Table(Ref(self.input), alias or self.alias, tuple(columns), is_open=True)

    def read_near(self, columns: Iterable[Col] = (), alias: str = "") -> Table:
        return self.read(columns, alias)._replace(sql=Ref(self.near))

    def over_no_rows(self, value: str, alias: str = "", ending: str = "") -> Expr:
        alias = alias or self.alias
        source = Ref(self.input), Raw(alias and f" AS {alias}")
        return form("SELECT {} FROM {}{} WHERE FALSE{}", Raw(value), *source, Raw(ending))

    def probe(self, column: Col) -> Expr:
        """Has the column's type. It is NULL, or the 0 of a count."""
        return form("({})", self.blanks[column])

    def stem(self, column: Col) -> str:
        """What to name things after that belong to this column."""
        is_plain = re.fullmatch("[a-z][a-z0-9_]{0,39}", column.key)
        return self._stems.setdefault(column, column.key if is_plain else f"column{len(self._stems) + 1}")

    def fresh(self, name: str, like: Col | None = None) -> Col:
        """A new column. `like` is the one whose values it holds."""
        column = Col(free_name(self.column_prefix + name, self.taken), column=like.column if like else None)
        self._stems[column] = self.stem(like) if like else name
        if like in self.blanks:
            self.blanks[column] = self.blanks[like]
        return column

    def check(self, fault: Expr, message: str) -> None:
        """Makes the query fail where `fault` holds, which must be the same for every row."""
        if fault != FALSE and (fault, message) not in self.checks:
            self.checks.append(Check(fault, message))

    def check_type(self, fault: Expr, message: str) -> None:
        """The same for a column's type. Later steps might not bind, so the engine should test this first."""
        if fault != FALSE and (fault, message) not in self.type_checks:
            self.type_checks.append(Check(fault, message))
