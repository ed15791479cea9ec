"""The first steps: reads the input, checks it, and gives each row or group its stamp."""

from __future__ import annotations

from collections.abc import Callable

from gfc import ir
from gfc.ir import Kind, Method, Unit
from gfc.plan.axis import Axis, as_written, check_type
from gfc.plan.bucket import in_one_expression, own_moment
from gfc.plan.clock import DAY, Moment, PerGap
from gfc.plan.grids import Calendar, Even, Place
from gfc.plan.neighbours import Search, is_missing
from gfc.plan.scope import Check, Scope, column_of
from gfc.plan.target import Target
from gfc.sql.nodes import TRUE, ZERO, Col, Expr, Raw, any_of, call, floor_mod, form, named, once
from gfc.sql.steps import STAR, Ref, Step, Table, ascending, over, scalar, star_of, window

_FROM_NEIGHBOURS = (Method.LINEAR, Method.FFILL, Method.BFILL, Method.NEAREST)


class Readings:
    """The rows that a clause fills between. `rows` has their keys, `stamp` and values."""

    def __init__(self, clause: ir.GapFill, target: Target) -> None:
        self.clause, self.target, relation = clause, target, clause.relation
        self.is_plain = not clause.one_row_per_bin
        # An input that is not known to be a table may differ on a second read.
        self.carries_rows = self.is_plain and not relation.is_table and not target.can_store
        own = [*clause.partition, clause.time]
        if not clause.aggregates:
            own += [*(key.column for key in clause.tie_break), *(fill.column for fill in clause.fills)]
        if self.is_plain:
            own += relation.columns or ()
        made = [clause.bin_start, clause.is_generated, *(each.column for each in clause.aggregates)]
        self.scope = scope = Scope(clause.prefix, [*own, *filter(None, made)])
        scope.alias = "i" * relation.is_correlated
        self.keys, self.time = [column_of(key) for key in clause.partition], column_of(clause.time)
        self.columns = list(dict.fromkeys(map(column_of, own)))
        for column in self.columns:
            scope.add_blank(column)
        self.passes_filters = self._passes_filters()
        scope.may_fence = bool(target.spelling.fence) and not self.passes_filters
        self._read_input()

        self.axis = Axis(scope, target, self.time, clause.grid)
        self.clock, self.grid = self.axis.clock, self.axis.grid
        self.zero: Expr = ZERO  # the tick that stamps count from
        if isinstance(self.grid, Even) and self.grid.origin.tick.args and not self.clock.has_rests:
            # Later steps then need not mention an origin that only the engine knows.
            self.zero, self.grid = self.grid.origin.tick, Even(Moment(ZERO), self.grid.bin_width)
        self.stamp = scope.fresh(f"{scope.stem(self.time)}_tick")
        self.moment = self.clock.moment(self.stamp)
        self.row = scope.fresh("input_row")  # all of an input row, where its columns are unknown
        self.checked = Step("checked", "Fails if a check does.", scope.read(self.columns))
        self.rows, self.place = self._groups() if clause.aggregates else self._rows()
        self._check_columns()

    def _passes_filters(self) -> bool:
        """Whether to leave an outer filter on the partition a way to an index, which stored steps would block."""
        relation = self.clause.relation
        if not (self.target.has_indexes and relation.is_table and relation.may_be_filtered):
            return False
        return bool(self.keys) and self.clause.filters_keep_series and relation.partition_filter is None

    def _read_input(self) -> None:
        clause, step = self.clause, self.scope.input
        step.source, step.columns = Table(Raw(clause.relation.sql)), {STAR: Raw("*")}
        if condition := clause.relation.partition_filter:
            step.where = Raw(condition)
        has_readers = self.is_plain or bool(clause.for_each) or clause.grid.in_unaligned_weeks
        step.is_stored = has_readers and not clause.relation.is_table

    def blank(self) -> Step:
        """One row with a value of each column's type."""
        scope, about = self.scope, "A row without values, which shows the types of the columns."
        if self.clause.aggregates:
            return Step("blank", about, columns={column: scope.probe(column) for column in scope.blanks})
        source = Table(
            form("(SELECT 1) AS one LEFT JOIN {} ON FALSE", Ref(scope.input)), columns=(*self.columns,)
        )
        return Step("blank", about, source, {column: column for column in self.columns}, passes_on=False)

    def fence(self, step: Step) -> Step:
        step.is_fenced = self.scope.may_fence
        return step

    def _rows(self) -> tuple[Step, Place]:
        rows, clock = self.checked, self.clock
        if not self.carries_rows:
            rows = rows.filtered(self.clock.has_time())
        elif self.clause.relation.columns is None:
            packed = {self.row: self.target.whole_row(star_of(self.scope.read()))}
            rows.source = Step("rows", "Packs each input row into one value.", rows.source, packed)
        start = "the origin" if self.zero != ZERO else "1970" if self.axis.is_time else "zero"
        rows = rows.then("readings", f"Counts each time in {clock.unit} from {start}.")
        rows.columns[self.stamp] = clock.stamp() - self.zero
        if sample := clock.sample(self.time):
            rows.columns[self.time] = sample
        if clock.is_costly:
            self.fence(rows)
        if not isinstance(self.grid, Calendar):
            return rows, self.grid.place(self.moment)
        slot = self.scope.fresh("slot")
        about = "Places each time: its slot is twice the number of its bin, less 1 if it is on the start."
        return self.fence(rows.then("placed", about, {slot: self.grid.slot(self.moment)})), Place.at(slot)

    def _groups(self) -> tuple[Step, Place]:
        scope, clock, alias = self.scope, self.clock, self.clause.relation.label or ""
        number = scope.fresh("own_bin")
        groups = Step(
            "groups", f"Aggregates each bin. Times count in {clock.unit}.", scope.read(self.columns, alias)
        )
        groups.where, groups.passes_on, groups.is_sealed = self.guard() & self.clock.has_time(), False, True
        holding = in_one_expression(self.axis, self.axis.grid.place(own_moment(self.axis)).holding)
        groups.columns = {key: key for key in self.keys}
        groups.columns[number] = holding
        groups.group_by = list(groups.columns)
        earliest = call("min", self.time)  # it stands for the column's type, or its spelling
        groups.columns[self.time] = clock.sample(earliest) or earliest
        for aggregate in self.clause.aggregates:
            groups.columns[column_of(aggregate.column)] = Raw(aggregate.sql)
            scope.add_blank(column_of(aggregate.column), aggregate.sql, alias)
            scope.aggregates.add(column_of(aggregate.column))
        self.checked.source = groups
        stamp = clock.stamp_of(self.grid.start(number))
        rows = self.checked.then("readings", "Gives each group the start of its bin.", {self.stamp: stamp})
        return (self.fence(rows) if self.grid.is_costly else rows), Place(number, number - 1)

    def _check_columns(self) -> None:
        clause, scope = self.clause, self.scope
        relied_on = list(self.keys) if self.passes_filters else []
        for fill in clause.fills:
            if fill.method in (Method.LINEAR, Method.CONSTANT) or not _is_sortable(fill.column):
                relied_on.append(column_of(fill.column))
        for column in relied_on:
            check_type(scope, self.target, column)
        if clause.grid.in_unaligned_weeks:
            self._check_weeks()
        # The front end cannot tell whether Jinja repeats a column.
        columns = [clause.time, *clause.partition, *(fill.column for fill in clause.fills)]
        for group in (columns, [column for column in (clause.bin_start, clause.is_generated) if column]):
            for templated in (each for each in group if each.templated):
                others = (call("lower", other.label) for other in group if other is not templated)
                is_twice = any_of(call("lower", templated.label).eq(other) for other in others)
                scope.check(is_twice, f"{templated.label} is given twice")
        if clause.relation.columns is None and self.is_plain:
            # Mentions the columns that no step may read, so that the engine reports a misspelt one.
            unused = [Method.NULL, *[Method.CONSTANT] * (not self.carries_rows)]
            unread = [fill.column for fill in clause.fills if fill.method in unused]
            unread += [key.column for key in clause.tie_break if not self._tied_columns()]
            if unread:
                self.checked.where &= call("coalesce", TRUE, *(column_of(each).is_null() for each in unread))

    def _check_weeks(self) -> None:
        """Times cut to weeks that begin on another day would all lie off the grid."""
        scope = self.scope
        is_off = scope.fresh("is_off_grid")
        micros = self.clock.in_micros(self.clock.moment(self.stamp)).tick
        in_week = floor_mod(self.axis.wall(micros), 7 * DAY)
        offset = scope.fresh("in_week")
        times = Step(
            "times",
            "Reads the times again, for a check.",
            scope.read([self.time]),
            {self.stamp: self.clock.stamp()},
        )
        times = times.then("weekdays", "Counts each time from the Thursday before it.", {offset: in_week})
        first, last = call("min", offset), call("max", offset)
        fault = (
            first.eq(last)
            & (first > 0)
            & (first % DAY).eq(0)
            & call("min", self.stamp).ne(call("max", self.stamp))
        )
        weeks = times.then(
            "weeks", "Finds whether all times are midnights of one other weekday.", {is_off: fault}
        )
        weeks.passes_on = False
        message = "bins of weeks start on Thursdays, and all times are on another weekday: add ALIGN TO MONDAY or their day"
        self.checked.where &= self.target.guard([Check(scalar(weeks, is_off), message)])

    def guard(self) -> Expr:
        """A condition that runs the checks made since the last call."""
        types, others = self.scope.type_checks, self.scope.checks
        self.scope.type_checks, self.scope.checks = [], []
        return once("checks_pass", self.target.guard(others, types))

    def _tied_columns(self) -> list[ir.Column]:
        """The columns that order rows which share a time, after those in ORDER BY."""
        fills = self.clause.fills
        carried = [fill.column for fill in fills if fill.method in _FROM_NEIGHBOURS]
        others = [fill.column for fill in fills if fill.method not in _FROM_NEIGHBOURS]
        return [] if self.clause.aggregates else carried + others * self.clause.one_row_per_bin

    def search(self, rows: Step, *marks: Expr, may_lack_time: bool = False) -> Search:
        """Sorts `rows` by time, then by `marks`, then as the clause orders ties."""
        keys: list[Expr] = [*self.keys, *[self.stamp.is_null()] * self.carries_rows]
        order = [
            ascending(key, may_be_null=may_lack_time) for key in (*self.clock.sort_keys(self.stamp), *marks)
        ]
        tied = self._tied_columns()
        ties = [
            form(
                "{} "
                + f"{'DESC' if key.descending else 'ASC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}",
                column_of(key.column),
            )
            for key in (self.clause.tie_break if tied else ())
        ]
        ties += [ascending(column_of(column), may_be_null=True) for column in tied if _is_sortable(column)]
        if self.clause.tie_break:  # whoever orders ties expects them, and then one sort is the cheapest
            order, ties = order + ties, []
        return Search(self.scope, rows, keys, self.stamp, order, ties, not self.passes_filters)

    def first_tied(self, search: Search, column: Col) -> Col:
        """The first value among the rows that share a row's time."""
        first = self.scope.fresh(f"{self.scope.stem(column)}_first", column)
        order = [ascending(is_missing(column)), *search.order, *search.tie_order]
        value = over(call("first_value", column), window("tied", [*search.keys, self.stamp], order))
        search.rows = search.rows.then("first_tied", "Finds the first value at each time.", {first: value})
        return first

    def time_at(self, moment: Moment, per_gap: PerGap) -> Expr:
        return self.clock.value(moment._replace(tick=named("bin_tick", moment.tick + self.zero)), per_gap)

    def limit(self, length: ir.Length | None, label: str) -> Callable[[Moment, Moment], Expr]:
        """Returns a test of whether two moments, in order, are at most `length` apart."""
        is_within = self.axis.limit(length, label)
        zero = self.zero if length and length.unit is Unit.MONTHS else ZERO
        return lambda *moments: is_within(*(each._replace(tick=each.tick + zero) for each in moments))

    def bound(self, point: ir.Point, name: str, label: str, column: Col | None = None) -> tuple[Moment, Expr]:
        """A bound in ticks, and whether the time column cannot hold it."""
        micros = self.axis.point(name, point, label, column)
        tick, rest = self.clock.in_ticks(micros)
        return Moment(tick - self.zero, rest), self.axis.has_part_of_day(as_written(point, micros))


def _is_sortable(column: ir.Column) -> bool:
    return column.type is None or column.type.kind is not Kind.UNORDERED
