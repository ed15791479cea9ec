"""How values take the types of columns that are perhaps known only to the engine."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gfc.ir import Column, Expression, Kind, Type
from gfc.sql import (
    Keep,
    Number,
    Truth,
    all_of,
    any_of,
    bare,
    bracketed,
    case,
    choose,
    less,
    minus,
    plus,
    select,
    times,
)
from gfc.targets._scalars import Scalars
from gfc.targets._values import Arm, Ends, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

NUMERIC_KINDS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)


class Types(Scalars):
    """An engine whose values carry their own types overrides `typed`, `constant` and `numbers` alone."""

    folds_types = False  # a test of a column's type costs nothing at run time

    def is_kind(self, like: str, *kinds: Kind) -> Truth:
        """Tests the type of `like` at run time."""
        raise NotImplementedError

    def cast_like(self, scope: Scope, arm: Arm, like: str) -> str:
        """Casts to the type of `like`."""
        raise NotImplementedError

    def typed(self, scope: Scope, value: Value, like: str) -> str:
        """A value in its column's type."""

        def cast(arm: Arm) -> str:
            if arm.kind is None:
                return arm.sql
            if value.column.type:
                return f"CAST({bare(arm.sql)} AS {value.column.type.sql})"
            return self.cast_like(scope, arm, like)

        return case(*((arm.when, cast(arm)) for arm in value.arms))

    def bucket(self, scope: Scope, value: Value, like: str) -> str:
        """`typed` for time_bucket, whose time may be an aggregate, so that no subquery can hold it."""
        return self.typed(scope, value, like)

    def has_column(self, scope: QueryScope, column: Column) -> Truth:
        """Tests at run time whether the input has a column of that name."""
        # The name means the input's column, which is NULL, if there is one; else the outer one.
        blank = f"(SELECT * FROM {scope.input} WHERE FALSE) AS i RIGHT JOIN (SELECT 1) AS one ON TRUE"
        inner = f"SELECT {column.sql} FROM {blank}"
        return bracketed(select([f"({inner}) IS NULL"], f"(SELECT 1 AS {column.sql}) AS o"))

    def try_cast_like(self, scope: QueryScope, sql: str, column: Column) -> str:
        """Casts to the column's type, or gives NULL."""
        raise NotImplementedError

    def constant(self, scope: QueryScope, column: Column, constant: Expression, name: str) -> str:
        """CONSTANT in its column's type."""
        if (
            constant.is_literal
            and column.type
            and column.type.kind is not Kind.UNORDERED
            and "{" not in constant.sql
        ):
            return f"CAST({constant.sql} AS {column.type.sql})"
        given = (
            constant.sql if constant.is_literal else str(scope.setting(f"{name}_given", f"({constant.sql})"))
        )
        value = str(scope.fact(name, self.try_cast_like(scope, given, column)))
        is_integer = (
            column.type.kind is Kind.INTEGER
            if column.type
            else self.is_kind(scope.like(column), Kind.INTEGER)
        )
        has_fraction = not given.isdigit() and all_of(is_integer, f"{self.whole_number(given)} IS NULL")
        misfit = all_of(given.isdigit() or f"{given} IS NOT NULL", any_of(f"{value} IS NULL", has_fraction))
        scope.check(misfit, f"the CONSTANT does not fit the column {column.label}")
        if constant.is_literal and self.folds_types:
            return self.typed(scope, Value(column, [Arm(True, given, Kind.OTHER)]), scope.like(column))
        return value

    def numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        """How to compute with a LINEAR column, carried as `NAME_before` and `NAME_after`."""
        if column.type is None:
            scope.check_type(
                f"NOT ({self.is_kind(scope.like(column), *NUMERIC_KINDS)})",
                f"LINEAR needs a numeric column, and {column.label} is not one",
            )
            return self.unknown_numbers(scope, column, name)
        kind = column.type.kind
        if kind is Kind.DECIMAL:
            return self.decimal_numbers(column.type, name)
        return Numbers(kind is Kind.FLOAT, str, lambda whole, *_: [Arm(True, whole, Kind.INTEGER)])

    def unknown_numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        raise NotImplementedError

    def decimal_numbers(self, type_: Type, name: str) -> Numbers:
        raise NotImplementedError

    def wide(self, sql: Number) -> str:
        """Casts to a type that holds whole numbers of 38 digits."""
        raise NotImplementedError

    def wide_div(self, left: Number, right: Number) -> str:
        """Divides wide numbers whose quotient fits a BIGINT."""
        return self.quotient(left, right)

    def wide_quotient(self, left: Number, right: Number) -> str:
        """Divides any wide numbers, rounding toward zero."""
        return self.wide_div(left, right)

    def interpolate_wide(self, ends: Ends, part: Number, keep: Keep) -> Number:
        """The point `part / span` of the way between two whole numbers, rounded half away from zero.

        The slope is split into a whole number and a rest, so that no product exceeds the span squared.
        """
        span, rise = self.wide(ends.span), minus(self.wide(ends.high), ends.low)
        slope = minus(self.wide_quotient(rise, span), choose(less(self.mod(rise, span), 0), 1, 0))
        under = plus(ends.low, times(keep("slope", slope), part))
        over = times(keep("rest", self.floor_mod(rise, span)), part)
        nudge = choose(less(plus(under, self.wide_div(over, span)), 0), 1, 0)
        return plus(under, self.wide_div(minus(plus(times(2, over), span), nudge), times(2, span)))
