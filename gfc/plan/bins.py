"""What the steps that make a row for each bin hand to those that give it values."""

from __future__ import annotations

from dataclasses import dataclass, field

from gfc.ir import DAY_NANOS, Kind, Method, SortKey, Unit
from gfc.plan.clock import Moment, PerGap
from gfc.plan.neighbours import Search, Sides
from gfc.plan.readings import Readings
from gfc.plan.scope import column_of
from gfc.sql.nodes import FALSE, TRUE, Col, Expr, choose, fail, op
from gfc.sql.steps import Step, ascending

_MOST_BINS, _MOST_DAYS = 10**9, 3_660_000


@dataclass
class Bins:
    """Each bin belongs to an input row: the next one, or else the last of its series."""

    rows: Step
    number: Expr
    at: Moment
    per_gap: PerGap
    per_bin: set[Col]  # the columns that differ within a gap
    sides: dict[Col, Sides]
    first_tied: dict[Col, Col] = field(default_factory=dict)
    has_row: Expr = FALSE  # some input row has the bin's time
    is_at_own: Expr = FALSE  # the row that it belongs to has
    is_past_own: Expr = FALSE
    groups: Step | None = None  # those that are returned as they are, and so have no row here
    is_added: Expr = TRUE  # false on an input row that is carried along


def search_in(readings: Readings, rows: Step, *marks: Expr, may_lack_time: bool = False) -> Search:
    """Sorts `rows` by time, then by `marks`, then as the clause orders rows that share a time."""
    clause, stamp = readings.clause, readings.stamp
    keys: list[Expr] = [*readings.keys, *[stamp.is_null()] * readings.carries_rows]
    by_time = [stamp] if readings.counts_bins else readings.clock.sort_keys(stamp)
    order = [ascending(key, may_be_null=may_lack_time) for key in (*by_time, *marks)]
    tied = [fill.column for fill in clause.fills if fill.method.reads_neighbours]
    tied += [fill.column for fill in clause.fills if clause.one_row_per_bin and fill.column not in tied]
    if clause.aggregates:
        tied = []
    sortable = (column for column in tied if not (column.type and column.type.kind is Kind.UNORDERED))
    ties = [ascending(column_of(column), may_be_null=True) for column in sortable]
    if clause.tie_break and tied:  # whoever orders ties expects them, and then one sort is the cheapest
        order, ties = [*order, *map(_sort_key, clause.tie_break), *ties], []
    may_store = not readings.passes_filters
    return Search(
        readings.scope, rows, keys, stamp, order, ties, may_store, readings.source, clause.filters_keep_series
    )


def _sort_key(key: SortKey) -> Expr:
    direction, nulls = "DESC" if key.descending else "ASC", "FIRST" if key.nulls_first else "LAST"
    return op(f"{direction} NULLS {nulls}", column_of(key.column))


def ask_for_values(readings: Readings, search: Search) -> tuple[dict[Col, Sides], dict[Col, Col]]:
    """Adds to the search what the fill methods need. The passes drop whatever is not read in the end."""
    clause, sides, first_tied = readings.clause, {}, {}
    methods = {column_of(each.column): Method.NULL for each in clause.aggregates}
    methods |= {column_of(fill.column): fill.method for fill in clause.fills}
    for column, method in methods.items():
        if not (method.reads_neighbours or readings.looks_at_time):
            continue
        after = method in (Method.LINEAR, Method.NEAREST, Method.BFILL)
        sides[column] = search.look_around(column, before=method is not Method.BFILL, after=after)
        if method is Method.LINEAR:
            search.numbers.add(column)
        if method is Method.BFILL and readings.looks_at_time:
            first_tied[column] = search.first_tied(column)
    return sides, first_tied


class Series:
    """Makes a row for each number from `first` to `last`, of which there are at most `most`."""

    def __init__(self, readings: Readings, first: Expr, last: Expr, most: int | None = None) -> None:
        self.readings, self.first, self.last = readings, first, last
        self.chunk, self.number = readings.scope.fresh("chunk"), readings.scope.fresh("bin")
        length, target = readings.clause.grid.bin_width, readings.target
        if length.unit is Unit.MONTHS or (length.unit is Unit.NANOS and length.amount >= DAY_NANOS):
            # Ten thousand years of days still make a small array, where the engine allows it.
            most = min(most or _MOST_DAYS, _MOST_DAYS) if target.caps_series else 0
        self.stride = target.longest_series
        allowed = self.stride**2 if self.stride and target.caps_series else _MOST_BINS
        if most is not None and self.stride and most < self.stride:
            self.stride = None
        self.is_long = last >= first + self.stride if self.stride else FALSE
        count = "a billion" if allowed == _MOST_BINS else f"{allowed:,}"
        message = f"a gap would gain over {count} rows: is the BIN WIDTH of {length} meant to be that small"
        is_huge = last >= first + allowed if most is None or most > allowed else FALSE
        self.checked_last = choose(is_huge, fail(message), last)

    def cut(self, rows: Step) -> Step:
        if not self.stride:
            return rows
        about = f"Cuts a long gap into chunks of {self.stride} bins, so that no array grows large."
        step = rows.then("chunks", about)
        return self._expand(step, self.chunk, self.first, self.checked_last, self.stride)

    def expand(self, rows: Step) -> Step:
        """`rows` have been through `cut`."""
        step = rows.then("bins", "Makes a row for each bin.")
        if not self.stride:
            return self._expand(step, self.number, self.first, self.checked_last, 1)
        last = op("least", self.chunk + (self.stride - 1), self.last)
        return self._expand(step, self.number, self.chunk, last, 1)

    def _expand(self, step: Step, column: Col, first: Expr, last: Expr, stride: int) -> Step:
        step.columns[column], step.makes_rows = self.readings.target.series(step, first, last, stride), True
        return step

    def with_starts(self, rows: Step, number: Expr) -> tuple[Step, Moment]:
        """Gives the rows of `expand` their bins' starts."""
        readings = self.readings
        start = readings.grid.start(number)
        if not readings.grid.is_costly:
            return rows, start
        tick = readings.scope.fresh("bin_tick")
        rows = readings.fence(rows.then("starts", "Finds where each bin starts.", {tick: start.tick}))
        return rows, start._replace(tick=tick)
