"""What a plan asks of an engine. A target implements these operations, and overrides only what it must."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock, PerGap
from gfc.plan.neighbours import Search, by_distance, in_two_passes, pair_up
from gfc.plan.ruler import Ruler
from gfc.plan.scope import Check, Scope, column_of, first_message
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    Col,
    Expr,
    Raw,
    call,
    cast,
    choose,
    double,
    expr,
    form,
    given,
    listed,
    named,
    noted,
    once,
    op,
    text,
)
from gfc.sql.passes import Layer, Pass, merge_steps, name_repeats, prune
from gfc.sql.printer import Spelling
from gfc.sql.settings import fold_settings, gather_settings, read_by_join, read_by_subquery
from gfc.sql.steps import STAR, Ref, Step, Table, star_of, union, whole
from gfc.syntax import NUMBERS, Syntax


class Line(NamedTuple):
    """Asks for the value `part / span` of the way from `before` to `after`, which may be NULL."""

    before: Col
    after: Col
    part: Expr
    span: Expr
    per_gap: PerGap

    @property
    def is_double(self) -> bool:
        return self.before.type is not None and self.before.type.sql.upper().startswith(("DOUBLE", "FLOAT64"))

    def as_float(self) -> Expr:
        high = self.after if self.is_double else double(self.after)
        return self.before + (high - self.before) * op("ratio", self.part, self.span)


@dataclass
class Result:
    """The added rows, and how they relate to the input's."""

    scope: Scope
    relation: ir.Relation
    bins: Step
    values: dict[Col, Expr]  # over `bins`: the partition's, the time, and the filled columns
    per_gap: PerGap
    per_bin: set[Col]  # the columns of `bins` that differ within a gap
    on_input: dict[Col, Expr]  # the appended columns of an input row
    on_added: dict[Col, Expr]  # those of an added row, from its `values`
    input: Table
    is_wanted: Expr  # of an input row; the statement drops the others

    def input_rows(self, columns: dict[Col, Expr] | None = None, source: Table | None = None) -> Step:
        """With all of their own columns, unless others are given."""
        star = star_of(self.input) if self.on_input and not source else Raw("*")
        rows = whole(source or self.input, (columns or {STAR: star}) | self.on_input, self.is_wanted)
        rows.is_sealed = True
        return rows


UNITED = "The input rows, and the added ones."
# For an engine that works out `typeof` as it plans, and makes a join of each subquery.
JOINING_PASSES = (prune, fold_settings, gather_settings, read_by_join, name_repeats, merge_steps, prune)


class Target(ABC):
    name: str
    syntax: Syntax
    spelling: Spelling
    passes: tuple[Pass, ...] = (prune, gather_settings, read_by_subquery, name_repeats, merge_steps, prune)
    longest_series: int | None = 2048  # where `series` builds an array, longer gaps are cut into chunks
    caps_series = False  # a longer series is an error, so even days are cut, into no more chunks than that
    can_store = True  # a CTE runs once if it is asked to; else input rows are carried through the windows
    may_loop_over_join = False  # if it expects few rows, it compares each of one side with each of the other
    binds_aggregates = False  # `bind` makes no subquery, so its values may hold an aggregate or a window
    type_names: ClassVar[Mapping[str, str]] = {}  # what `typeof` calls the common types

    # Types

    @abstractmethod
    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        """Tests the type of `like` when the query runs."""

    def has_other_type(self, column: Col, type_: ir.Type) -> Expr:
        name = self.type_names.get(type_.sql.upper())
        return call("typeof", column).ne(name or call("typeof", cast(NULL, type_.sql)))

    def refuses_null(self, column: Col) -> Expr:
        """Tests, when the query runs, whether the column's type has no NULL."""
        return FALSE

    def guard(self, checks: list[Check], type_checks: Sequence[Check] = ()) -> Expr:
        """A condition that raises the message of the first fault that holds, and else is true."""
        return op("fail", first_message([*type_checks, *checks])).is_null() if checks or type_checks else TRUE

    @abstractmethod
    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        """Gives a value of that kind the column's type. One that does not fit is an error, or NULL."""

    def key_like(self, scope: Scope, key: Col) -> Expr:
        """A key that FOR EACH lists, in the type of the input's. By default a UNION finds a common one."""
        return key

    def whole_number(self, value: Expr) -> Expr:
        """A number or text as a BIGINT, or NULL if it is no whole number."""
        exact = named("exact", form("TRY_CAST({} AS DECIMAL(38, 9))", text(value)))
        number = form("TRY_CAST({} AS BIGINT)", exact)
        return choose(number.eq(exact), number)

    @abstractmethod
    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock: ...

    def ruler(self, clock: Clock) -> Ruler:
        return Ruler(clock, self.syntax)

    # Values

    @abstractmethod
    def linear(self, scope: Scope, line: Line) -> Expr:
        """In the column's type. Integers and decimals are exact, and rounded half away from zero."""

    def constant(self, scope: Scope, column: Col, constant: ir.Expression) -> Expr:
        if constant.kind and column.type:  # the front end has checked that it fits
            return cast(Raw(constant.sql), column.type.sql)
        stem = scope.stem(column)
        value = Raw(constant.sql) if constant.is_literal else given(f"{stem}_given", constant.sql)
        if constant.sql not in ("0", "NULL"):
            is_truth = constant.kind is Kind.BOOLEAN if constant.kind else self.is_kind(value, Kind.BOOLEAN)
            is_number = constant.kind in NUMBERS and constant.sql != "1"
            has_fraction = constant.kind is not Kind.INTEGER and self.whole_number(value).is_null()
            misfit = self.cast_like(value, column, Kind.OTHER, or_null=True).is_null()
            # The cast would take these, as it rounds a number and turns truth into one and back.
            wrongs = {NUMBERS: is_truth, (Kind.BOOLEAN,): is_number, (Kind.INTEGER,): has_fraction}
            for kinds, is_wrong in wrongs.items():
                is_such = expr(column.type.kind in kinds) if column.type else self.is_kind(column, *kinds)
                misfit |= is_such & is_wrong
            is_given = TRUE if constant.kind else ~value.is_null()
            scope.check(is_given & misfit, f"the CONSTANT does not fit the column {column.label}")
        # A value that does not fit must leave it to the check to say so.
        return once(f"{stem}_constant", self.cast_like(value, column, Kind.OTHER, or_null=not constant.kind))

    def bind(self, layers: list[Layer], body: Expr) -> Expr:
        """One expression that computes the values of each layer once, and then `body`."""
        steps, source = [], list[Expr]()
        for layer in layers:
            name = Raw(f"{next(iter(layer)).sql}_row")
            items = [Raw("*")] * len(source) + [
                form("{} AS {}", value, Raw(col.sql)) for col, value in layer.items()
            ]
            # LIMIT keeps the engine from copying a value to each place that names it.
            select = "{} AS (SELECT {}" + " FROM {}" * len(source) + " LIMIT 1)"
            steps.append(form(select, name, listed(items), *source))
            source = [name]
        return form("(WITH {}\nSELECT {}\nFROM {})", listed(steps), body, *source)

    def constant_in(self, rows: Step, layers: list[Layer], body: Expr) -> Expr:
        """Like `bind`, for the WHERE of `rows`, in a form that the engine works out before it reads a row."""
        return self.bind(layers, body) if layers else body

    # Rows

    @abstractmethod
    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        """Gives `step` a row for each number from `first` to `last`, which is not before it.

        A target that cannot store also keeps a row whose `first` is NULL, with NULL as its number.
        """

    def seems_rare(self, column: Expr) -> Expr:
        """A condition that always holds, for a planner that would otherwise expect too many rows."""
        return TRUE

    def for_grouping(self, rows: Table, clause: ir.GapFill) -> Table:
        """The rows that AGGREGATE groups by series and bin, before a window takes each series."""
        return rows

    def find_gaps(self, search: Search) -> Step:
        return in_two_passes(search, pair_up(search, search.order + search.tie_order), by_distance)

    def added_rows(self, scope: Scope, bins: Step, values: dict[Col, Expr]) -> Step:
        """A step with these columns, each in its own type."""
        return bins.then("added", "Gives each new row its time and values.", values)

    def check_names(self, scope: Scope, appended: list[Col]) -> None:
        """Makes the query fail if the input, whose columns are unknown, has one of these names."""
        # The name means the input's column, which is NULL, if there is one. Else it means the outer one.
        inner = "SELECT {0} FROM (SELECT * FROM {1} WHERE FALSE) AS i RIGHT JOIN (SELECT 1) AS one ON TRUE"
        outer = f"(SELECT ({inner}) IS NULL\nFROM (SELECT 1 AS {{0}}) AS o)"
        for column in appended:
            scope.check(form(outer, Raw(column.sql), Ref(scope.input)), name_is_taken(column))

    def whole_row(self, star: Expr) -> Expr:
        """An input row of unknown columns as one value, for a target that cannot store."""
        raise NotImplementedError

    def unpack_rows(
        self, scope: Scope, rows: Step, row: Col, changed: list[Col], appended: list[Col]
    ) -> Step:
        """Selects the fields of that value, with the columns `changed` in place of those of the same name."""
        raise NotImplementedError

    def unite(self, result: Result) -> Step:
        """The input rows and the added ones, with the input's columns in the input's order."""
        assert result.relation.columns is not None, "a target must unite rows of unknown columns itself"
        columns = [column_of(column) for column in result.relation.columns]
        added = self.added_rows(result.scope, result.bins, result.values)
        values: dict[Col, Expr] = {each: each if each in result.values else NULL for each in columns}
        branches = [
            result.input_rows({each: each for each in columns}),
            whole(added, values | result.on_added),
        ]
        return union("", UNITED, *branches, *stale_list_guard(result.relation, result.input, result.on_added))


def stale_list_guard(relation: ir.Relation, source: Table, appended: dict[Col, Expr]) -> list[Step]:
    """A last branch without rows. It fails if the table has gained a column that the schema lacks."""
    star = noted(Raw("*"), "fails if the table has a column that the schema lacks")
    return [whole(source, {STAR: star} | appended, FALSE)] if relation.may_have_more else []


def name_is_taken(column: Col) -> str:
    return f"the input already has a column {column.label}: give the new one another name with AS"
