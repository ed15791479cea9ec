"""The operations that the lowering asks of an engine. A target overrides only what it spells apart."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from gfc.ir import VERBATIM, Column, Expression, Grid, Kind, Relation, Source, Type, Unit
from gfc.sql import (
    NL,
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
    product,
    select,
    times,
    union_all,
)
from gfc.targets._clock import Clock, Counter
from gfc.targets._syntax import Syntax
from gfc.targets._values import Arm, Ends, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

# An appended column, its SQL on an input row `i`, and its value on an added row.
Appended = tuple[Column, str, Value]
CHUNK = 2048  # bins that an engine may hold in one array
NUMERIC_KINDS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)


class Target(ABC):
    name: str
    syntax: Syntax
    time_clock: type[Clock]
    counter: type[Clock] = Counter

    once = "MATERIALIZED "  # makes a CTE run once
    inline = "NOT MATERIALIZED "  # makes a CTE run where it is read
    by_default = ""  # for a CTE that is read once
    fence = ""  # ends a step whose values would else be computed again for each row that they are joined to
    cuts_gaps = True  # `series` builds an array, so a long gap goes through `cut` first
    has_indexes = False
    folds_types = False  # a test of a column's type costs nothing at run time
    checks_while_binding = False  # has a `binding_guard`
    joins_settings = False  # planning a scalar subquery is slow
    binds_by_lambda = False
    skips_nulls_quickly = False  # lag and lead take IGNORE NULLS, in linear time
    has_arg_max = False
    thins_rows = False  # hashing every row costs far less than sorting it

    # Numbers and text

    def string(self, text: str) -> str:
        parts = text.split(VERBATIM)
        parts[::2] = map(self.escaped, parts[::2])
        return f"'{''.join(parts)}'"

    def escaped(self, text: str) -> str:
        return text.replace("'", "''")

    def message(self, message: str, shown: str | None) -> str:
        if shown is None:
            return self.string(f"gfc: {message}")
        return (
            f"{self.string(f'gfc: {message} ')} || coalesce(CAST({shown} AS {self.syntax.text_type}), 'NULL')"
        )

    @abstractmethod
    def fail(self, message: str, shown: str | None = None) -> str:
        """SQL, usable as an integer, that raises `gfc: message`, followed by the value of `shown`."""

    def guard(self, checks: list[tuple[str, str]]) -> Truth:
        """A condition that raises the message of the first fault that holds, and else is true."""
        return (
            not checks
            or case(*((fault, self.fail(message)) for fault, message in checks), otherwise=1) + " = 1"
        )

    def binding_guard(self, checks: list[tuple[str, str]]) -> Truth:
        """The same for faults of type, raised before the rest of the query is bound."""
        return self.guard(checks)

    def bigint(self, sql: Number) -> str:
        return f"CAST({bare(sql)} AS BIGINT)"

    def double(self, sql: Number) -> str:
        return f"CAST({bare(sql)} AS {self.syntax.double_type})"

    @abstractmethod
    def whole_number(self, sql: str) -> str:
        """A number or text as a BIGINT, or NULL if it is not a whole number."""

    def checked(self, sql: Number) -> Number:
        """Fails if integer arithmetic has overflowed."""
        return sql

    def quotient(self, left: Number, right: Number) -> str:
        return product(left, "/", right)

    def remainder(self, left: Number, right: Number) -> str:
        return product(left, "%", right)

    def div(self, left: Number, right: Number) -> Number:
        """Rounds toward zero."""
        if isinstance(left, int) and isinstance(right, int):
            return abs(left) // right * (1 if left >= 0 else -1)
        return left if right == 1 else self.quotient(left, right)

    def mod(self, left: Number, right: Number) -> Number:
        """Has the sign of `left`."""
        if isinstance(left, int) and isinstance(right, int):
            return abs(left) % right * (1 if left >= 0 else -1)
        return 0 if right == 1 or left == 0 else self.remainder(left, right)

    def floor_div(self, left: Number, right: Number) -> Number:
        if isinstance(left, int) and isinstance(right, int):
            return left // right
        if right == 1:
            return left
        return minus(self.div(left, right), choose(less(self.mod(left, right), 0), 1, 0))

    def floor_mod(self, left: Number, right: Number) -> Number:
        return self.mod(plus(self.mod(left, right), right), right)

    def shift_right(self, sql: Number, bits: int) -> Number:
        return sql >> bits if isinstance(sql, int) else f"({sql} >> {bits})"

    def least(self, maybe_null: Number, other: Number) -> Number:
        return f"least({maybe_null}, {other})"

    def greatest(self, maybe_null: Number, other: Number) -> Number:
        return f"greatest({maybe_null}, {other})"

    def can_bind(self, sql: str) -> bool:
        """False if `sql` means something else inside `bound`, like a window function in a subquery."""
        return self.binds_by_lambda or not re.search(r"\bover\b", sql, re.IGNORECASE)

    def bound(self, values: dict[str, str], body: str) -> str:
        """One expression that computes each of `values` once, in order, and then `body`."""
        steps, previous = [], ""
        for name, sql in values.items():
            # LIMIT keeps the engine from copying a value to each place that names it.
            step = select(["*"] * bool(previous) + [f"{sql} AS {name}"], previous, True, "LIMIT 1")
            previous = f"{name}_row"
            steps.append(f"{previous} AS {bracketed(step)}")
        return bracketed(f"WITH {f',{NL}'.join(steps)}{NL}{select([body], previous)}")

    # Types

    def clock(self, scope: Scope, like: str, type_: Type | None, grid: Grid, what: str) -> Clock:
        return (self.counter if grid.bin_width.unit is Unit.STEPS else self.time_clock)(
            scope, like, type_, grid, what
        )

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
        if constant.is_literal and column.type and "{" not in constant.sql:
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
        return self.cast_checked(scope, given, column) if constant.is_literal and self.folds_types else value

    def cast_checked(self, scope: QueryScope, sql: str, column: Column) -> str:
        return self.typed(scope, Value(column, [Arm(True, sql, Kind.OTHER)]), scope.like(column))

    # LINEAR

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
        scale = type_.scale or 0
        last_digit = f"0.{'1':0>{scale}}" if scale else "1"
        return Numbers(
            False,
            lambda value: self.unscaled(value, scale),
            lambda whole, *_: [Arm(True, f"CAST({whole} AS DECIMAL(38, 0)) * {last_digit}", Kind.DECIMAL)],
        )

    def wide(self, sql: Number) -> str:
        """Casts to a type that holds whole numbers of 38 digits."""
        raise NotImplementedError

    def unscaled(self, decimal: str, scale: int) -> str:
        """The digits of a DECIMAL, as a wide whole number."""
        raise NotImplementedError

    def wide_div(self, left: Number, right: Number) -> str:
        """Divides wide numbers whose quotient fits a BIGINT."""
        return self.quotient(left, right)

    def wide_quotient(self, left: Number, right: Number) -> str:
        """Divides wide numbers without a remainder."""
        return self.wide_div(left, right)

    def interpolate_wide(self, ends: Ends, part: Number) -> Number:
        """The point `part / span` of the way between two whole numbers, rounded half away from zero.

        The slope is split into a whole number and a rest, so that no product exceeds the span squared.
        """
        span, rise = self.wide(ends.span), minus(self.wide(ends.high), ends.low)
        rest = self.floor_mod(rise, span)
        under = plus(ends.low, times(self.wide_quotient(minus(rise, rest), span), part))
        over = times(rest, part)
        nudge = choose(less(plus(under, self.wide_div(over, span)), 0), 1, 0)
        return plus(under, self.wide_div(minus(plus(times(2, over), span), nudge), times(2, span)))

    # Rows

    def input(self, query: str, source: Source) -> str:
        """The body of the input's CTE. Every read of it must give the same rows."""
        return (self.inline if source is Source.TABLE else self.once) + bracketed(query)

    def rarely(self, condition: Truth) -> Truth:
        """Tells the planner that few rows pass."""
        return condition

    def cut(self, gaps: str, columns: list[str]) -> str:
        """Selects the rows where `is_gap`, each cut into gaps of at most CHUNK bins."""
        raise NotImplementedError

    def chunk_bounds(self, first: str) -> list[str]:
        return [f"{first} AS first_bin", f"{self.least(f'{first} + {CHUNK - 1}', 'last_bin')} AS last_bin"]

    @abstractmethod
    def series(self, gaps: str, columns: list[str]) -> str:
        """Selects `columns` and each `bin` from `first_bin` to `last_bin`, which is not before it."""

    @abstractmethod
    def tabulate(
        self, scope: Scope, count: Number, function: Callable[[Number], Number]
    ) -> Callable[[Number], Number]:
        """Computes `function` once for 1 to `count`, and returns a cheap way to look it up."""

    def all_columns(self, scope: QueryScope, taken: list[tuple[Column, str]]) -> str:
        """Selects the input's columns, and fails with its message if one has a name in `taken`."""
        for column, message in taken:
            scope.check(self.has_column(scope, column), message)
        return "*"

    def passed(
        self,
        scope: QueryScope,
        relation: Relation,
        appended: list[Appended],
        columns: str = "",
        source: str = "",
    ) -> str:
        """The branch of the input rows."""
        message = "the input already has a column {}: give the new one another name with AS"
        taken = [
            (column, message.format(column.label)) for column, _, _ in appended if relation.columns is None
        ]
        columns = columns or self.all_columns(scope, taken)
        extra = [f"{sql} AS {column.sql}" for column, sql, _ in appended]
        return scope.joined(select([columns, *extra], source or f"{scope.input} AS i", scope.checked))

    def added(self, scope: QueryScope, rows: str, values: list[tuple[str, Value]]) -> str:
        """Adds the step with the typed values of added rows, under the given names."""
        columns = [
            f"{bare(self.typed(scope, value, value.like or scope.like(value.column)))} AS {name}"
            for name, value in values
        ]
        return scope.step("added", select(columns, rows, scope.checked))

    def added_by_name(
        self, scope: QueryScope, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        named = [(value.column.sql, value) for value in values]
        return self.added(scope, rows, named + [(column.sql, value) for column, _, value in appended])

    def per_gap(self, scope: QueryScope, relation: Relation, values: list[Value]) -> dict[str, str]:
        """Columns that `assemble` wants computed once for each gap."""
        return {}

    @abstractmethod
    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        """The input rows and the added rows together, with the input's columns in the input's order."""

    def assemble_in_order(
        self, scope: QueryScope, relation: Relation, added: str, values: list[Value], appended: list[Appended]
    ) -> str:
        """`assemble`, given the input's columns."""
        columns = relation.columns or ()
        filled = {value.column.name for value in values}
        blanks = [f"a.{c.sql}" if c.name in filled else self.null_like(scope, c) for c in columns]
        extra = [f"a.{column.sql}" for column, _, _ in appended]
        return union_all(
            self.passed(scope, relation, appended, ", ".join(f"i.{column.sql}" for column in columns)),
            select(blanks + extra, f"{added} AS a"),
            # Has no rows, and fails if the input has gained a column that the list lacks.
            select(["i.*", *extra], f"{scope.input} AS i" + f", {added} AS a" * bool(extra), False),
        )

    def joined_to_blank(self, scope: QueryScope, added: str, values: list[Value]) -> str:
        """The branch of the added rows, with NULL in the input's other columns."""
        names = ", ".join(value.column.sql for value in values)
        return select(
            ["*"], f"(SELECT * FROM {scope.input} WHERE FALSE) AS e RIGHT JOIN {added} USING ({names})"
        )

    def null_like(self, scope: QueryScope, column: Column) -> str:
        return "NULL"
