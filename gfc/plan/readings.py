"""The first steps: reads the input, checks it, and gives each row or group its stamp."""

from __future__ import annotations

from collections.abc import Callable

from gfc import ir
from gfc.ir import Unit
from gfc.plan.axis import Axis, as_written
from gfc.plan.bucket import in_one_expression, own_floor, own_moment
from gfc.plan.clock import Moment, PerGap
from gfc.plan.grids import Calendar, Even, Grid, Place
from gfc.plan.narrow import narrowed
from gfc.plan.reach import Reach
from gfc.plan.scope import Check, Scope, column_of
from gfc.plan.target import Target
from gfc.sql.nodes import TRUE, ZERO, Col, Expr, Raw, call, form, in_place, named, once
from gfc.sql.steps import STAR, Ref, Step, Table, star_of


def _scope_of(clause: ir.GapFill) -> tuple[Scope, list[Col]]:
    """The names that are taken, and the input's columns that the plan reads."""
    relation, own = clause.relation, [*clause.partition, clause.time]
    if not clause.aggregates:
        own += [*(key.column for key in clause.tie_break), *(fill.column for fill in clause.fills)]
    if not clause.one_row_per_bin:
        own += relation.columns or ()
    made = [clause.bin_start, clause.is_generated, *(each.column for each in clause.aggregates)]
    scope = Scope(clause.prefix, [*own, *filter(None, made)])
    scope.alias = f"{clause.prefix}i" * relation.is_correlated
    scope.reserve(each.sql for each in clause.aggregates)
    # SQLite looks up a name from an outer query wherever a step is read, so no column may hide one.
    scope.reserve([relation.sql] * relation.is_correlated)
    points = clause.start, clause.end, clause.grid.origin
    scope.reserve(each.sql for each in points if isinstance(each, ir.Expression))
    scope.never_null = {column_of(each) for each in (clause.time, clause.is_generated) if each}
    columns = list(dict.fromkeys(map(column_of, own)))
    for column in columns:
        scope.blanks[column] = scope.over_no_rows(f"{scope.alias}." * bool(scope.alias) + column.sql)
    return scope, columns


class Readings:
    """The rows that a clause fills between. `rows` has their keys, `stamp` and values."""

    def __init__(self, clause: ir.GapFill, target: Target) -> None:
        self.clause, self.target, relation = clause, target, clause.relation
        self.is_plain = not clause.one_row_per_bin  # the input's rows are returned too
        # Whether the value at a bin's own time may be in another row than the one that the bin belongs to.
        self.looks_at_time = clause.one_row_per_bin and (not clause.aggregates or bool(clause.for_each))
        # An input that is not known to be a table may differ on a second read.
        is_known = relation.is_table and relation.columns is not None
        self.carries_rows = self.is_plain and not is_known and not target.can_store
        self.keys, self.time = [column_of(key) for key in clause.partition], column_of(clause.time)
        self.scope, self.columns = _scope_of(clause)
        scope = self.scope
        self.passes_filters = self._passes_filters()
        scope.may_fence = bool(target.spelling.fence) and not self.passes_filters
        self._read_input()

        self.axis = Axis(scope, target, self.time, clause.grid)
        self.clock = self.axis.clock
        self.zero, self.grid = self._from_origin()  # `zero` is the tick that stamps count from
        # A group's stamp is the number of its bin, where that is cheap to turn into a time.
        self.counts_bins = bool(clause.aggregates) and not self.grid.is_costly
        self.stamp = scope.fresh("own_bin" if self.counts_bins else f"{scope.stem(self.time)}_tick")
        self.moment = self.moment_of(self.stamp)
        # A group that has all its values is returned as it is. That reads the groups twice.
        may_store = target.can_store and not self.passes_filters
        self.returns_groups = bool(clause.aggregates) and may_store and not clause.for_each
        self.row = scope.fresh("input_row")  # all of an input row, where its columns are unknown
        scope.near = narrowed(Reach(clause, target, self.axis), self.passes_filters)
        self.source = scope.near
        self.checked = Step("checked", "Fails if a check does.", scope.read_near(self.columns))
        self.rows, self.place = self._groups() if clause.aggregates else self._rows()

    def _from_origin(self) -> tuple[Expr, Grid]:
        """If stamps count from the origin, later steps need not mention one that is long to write."""
        grid = self.axis.grid
        if (
            isinstance(grid, Even)
            and not self.clock.has_rests
            and (grid.origin.tick.args or grid.is_earliest)
        ):
            return grid.origin.tick, Even(Moment(ZERO), grid.bin_width, is_earliest=grid.is_earliest)
        return ZERO, grid

    def _passes_filters(self) -> bool:
        """Whether to let an outer filter on the partition reach an index. A stored step would block it."""
        relation = self.clause.relation
        if not (self.target.syntax.has_indexes and relation.is_table and relation.may_be_filtered):
            return False
        return bool(self.keys) and self.clause.filters_keep_series and relation.partition_filter is None

    def _read_input(self) -> None:
        clause, step = self.clause, self.scope.input
        step.source, step.columns = Table(Raw(clause.relation.sql)), {STAR: Raw("*")}
        if condition := clause.relation.partition_filter:
            step.where = Raw(condition)
        has_readers = self.is_plain or bool(clause.for_each) or clause.grid.in_unaligned_weeks
        step.is_stored = has_readers and not clause.relation.is_table

    def blank(self) -> Step | Table:
        """One row with a value of each column's type."""
        scope = self.scope
        if self.clause.aggregates:
            about = "A row without values, which shows the types of the columns."
            return Step("blank", about, columns={column: scope.probe(column) for column in scope.blanks})
        no_row = form("(SELECT 1) AS one LEFT JOIN {} ON FALSE", Ref(scope.input))
        return Table(no_row, columns=(*self.columns,), is_open=True)

    def fence(self, step: Step) -> Step:
        step.is_fenced = self.scope.may_fence
        return step

    def _rows(self) -> tuple[Step, Place]:
        rows, clock = self.checked, self.clock
        if not self.carries_rows:
            rows = rows.filtered(self.clock.has_time())
        elif self.clause.relation.columns is None:
            packed = {self.row: self.target.whole_row(star_of(self.scope.read()))}
            about = "Packs each input row into one value."
            rows.source = Step("rows", about, rows.source, packed, is_sealed=True)
        start = "a bin's start" if self.zero != ZERO else "1970" if self.axis.is_time else "zero"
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
        scope, clock, clause = self.scope, self.clock, self.clause
        alias = clause.relation.label or ""
        number = self.stamp if self.counts_bins else scope.fresh("own_bin")
        source = self.target.for_grouping(scope.read_near(self.columns, alias), clause)
        groups = Step("groups", "Aggregates each bin.", source, passes_on=False, is_sealed=True)
        groups.where = self.guard() & clock.has_time()
        holding = self.axis.grid.place(own_moment(self.axis)).holding
        is_quick, start = own_floor(self.axis)
        groups.columns = {key: key for key in self.keys}
        groups.columns |= (
            {self.time: start} if is_quick == TRUE else {number: in_one_expression(self.axis, holding)}
        )
        groups.group_by = list(groups.columns)
        earliest = call("min", self.time)  # it stands for the column's type, or its spelling
        groups.columns.setdefault(self.time, clock.sample(earliest) or earliest)
        keys = ", ".join(key.sql for key in self.keys)
        for aggregate in clause.aggregates:
            groups.columns[column_of(aggregate.column)] = Raw(aggregate.sql)
            # Over no rows a formula could fail, as by dividing by a count, so it is not left to run.
            ending = "" if aggregate.function else f" GROUP BY {keys}" if keys else " HAVING FALSE"
            scope.blanks[column_of(aggregate.column)] = scope.over_no_rows(aggregate.sql, alias, ending)
            scope.aggregates[column_of(aggregate.column)] = aggregate
        if is_quick == TRUE:
            groups = groups.then("numbered", "Numbers the bins.", {number: holding})
        elif not self.counts_bins:
            about = f"Counts the start of each bin in {clock.unit}."
            groups = self.fence(
                groups.then("readings", about, {self.stamp: clock.stamp_of(self.grid.start(number))})
            )
        if self.returns_groups:
            groups.is_stored = True
            # A subquery that names the groups themselves would keep all their columns, read or not.
            self.source = groups.then("keys", "The series of each group.", {key: key for key in self.keys})
        self.checked.source = groups
        return self.checked, Place(number, number - 1)

    def moment_of(self, stamp: Expr) -> Moment:
        if not self.counts_bins:
            return self.clock.moment(stamp)
        start = self.grid.start(stamp)
        return start._replace(tick=in_place(start.tick))

    def guard(self) -> Expr:
        """A condition that runs the checks made since the last call."""
        types, others = self.scope.type_checks, self.scope.checks
        self.scope.type_checks, self.scope.checks = [], []
        return once("checks_pass", self.target.guard(others, types))

    def time_at(self, moment: Moment, per_gap: PerGap) -> Expr:
        return self.clock.value(moment._replace(tick=named("bin_tick", moment.tick + self.zero)), per_gap)

    def limit(self, length: ir.Length | None, label: str) -> Callable[[Moment, Moment], Expr]:
        """Returns a test of whether two moments, in order, are at most `length` apart."""
        is_within = self.axis.limit(length, label)
        zero = self.zero if length and length.unit is Unit.MONTHS else ZERO
        return lambda *moments: is_within(*(each._replace(tick=each.tick + zero) for each in moments))

    def bound(
        self, point: ir.Point, name: str, label: str, column: Col | None = None
    ) -> tuple[Moment, Check]:
        """A bound in ticks, and the check that the time column can hold it."""
        micros = self.axis.point(name, point, label, column)
        tick, rest = self.clock.in_ticks(micros)
        return Moment(tick - self.zero, rest), self.axis.part_of_day(as_written(point, micros), label)
