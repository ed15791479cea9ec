"""Turns the lengths and points of a clause into numbers on its axis, and chooses the grid."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from gfc import ir
from gfc.ir import Kind, Length, Unit
from gfc.plan.clock import DAY, SECOND, Clock, Moment, PerGap, Reading, one_if_less
from gfc.plan.grids import MEAN_MONTH, Calendar, Even, Grid
from gfc.plan.scope import Check, Scope, stale
from gfc.plan.target import Target
from gfc.sql.nodes import (
    FALSE,
    TRUE,
    ZERO,
    Col,
    Expr,
    Given,
    Number,
    bigint,
    call,
    choose,
    expr,
    fail,
    form,
    given,
    named,
    once,
    op,
)

_EPOCH = datetime(1970, 1, 1)
BOUNDS = ("range_start", "FROM"), ("range_end", "TO")  # as the SQL names them, and as messages do
_LARGEST = 9_200_000_000_000_000_000  # on an integer axis; it leaves room to step a bin further
_LONGEST = {Unit.STEPS: 2**63 - 1, Unit.MONTHS: 120_000, Unit.NANOS: 3_660_000 * ir.DAY_NANOS}


class _Counter(Clock):
    """An integer axis. Some engines overflow without an error, so its limits are checked here."""

    unit = "steps"

    def __init__(self, scope: Scope, time: Col, grid: ir.Grid, target: Target, bin_width: Expr) -> None:
        super().__init__(scope, time, grid)
        self.target, self.limit = target, op("least", Number(2**63 - 1) - bin_width - bin_width, _LARGEST)

    def _is_in_range(self, number: Expr) -> Expr:
        return form("{:operand} BETWEEN {} AND {}", number, ZERO - self.limit, self.limit, is_atom=False)

    def stamp(self) -> Expr:
        is_integer = self.target.syntax.has_time_types or self.target.is_kind(self.time, Kind.INTEGER)
        message = f"BIN WIDTH has no unit, so {self.time.label} must hold integers within 9.2e18 of zero, not"
        wrong = choose(~self.time.is_null(), fail(message, self.time))
        return choose(self._is_in_range(bigint(self.time)) & is_integer, bigint(self.time), wrong)

    def difference(self, later: Expr, earlier: Expr) -> Expr:
        too_far = call("abs", later // 2 - earlier // 2) >= 2**62 - 1
        return choose(too_far, fail("two numbers are too far apart to count in 64 bits"), later - earlier)

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        return self.target.cast_like(moment.tick, self.time, Kind.INTEGER)

    def comparable(self, moment: Moment) -> Expr:
        return moment.tick

    def read(self, value: Expr) -> Reading:
        number = named("number", self.target.whole_number(value))
        return Reading(choose(self._is_in_range(number), number))


class Axis:
    def __init__(self, scope: Scope, target: Target, time: Col, grid: ir.Grid) -> None:
        if time.type and time.type.zone and not (grid.zone or grid.zone_template):
            grid = replace(grid, zone=time.type.zone)
        self.scope, self.target, self.time, self.zone = scope, target, time, grid.zone
        self.is_time = grid.bin_width.unit is not Unit.STEPS
        if self.is_time:
            scope.legend |= {DAY: "a day", MEAN_MONTH: "a mean month"}
        self.bin_width = self.size(grid.bin_width, "BIN WIDTH")
        if time.type:
            check_type(scope, target, time)
        elif target.syntax.has_time_types and not self.is_time:
            message = f"{time.label} must be an integer, as BIN WIDTH has no unit"
            scope.check_type(~target.is_kind(time, Kind.INTEGER), message)
        self.clock = (
            target.clock(scope, time, grid)
            if self.is_time
            else _Counter(scope, time, grid, target, self.bin_width.tick)
        )
        self.is_zoned = self.clock.is_zoned
        if self.clock.zone:
            scope.check(~self.is_zoned, f"TIME ZONE needs a zoned column, and {time.label} has no zone")
            self.is_zoned = self.clock.is_zoned = TRUE
        self.grid = self._grid(grid)

    def size(self, length: Length, label: str) -> Moment:
        """In microseconds and nanoseconds, or in months or steps."""
        count: Expr = Number(1)
        if length.factor:
            name = label.lower().replace(" ", "_")
            number = named(f"{name}_number", self.target.whole_number(given(f"{name}_given", length.factor)))
            most = min(_LONGEST[length.unit], 2**63 - 1 if length.amount % 1000 else 2**80) // length.amount
            is_valid = (number > 0) & (number <= most)
            count = once(name, choose(is_valid, number, fail(f"{label} must be a positive whole number")))
        if length.unit is not Unit.NANOS:
            return Moment(count * length.amount)
        micros, nanos = divmod(length.amount, 1000)
        if micros > SECOND and not length.factor:
            self.scope.legend |= {micros: str(length).lower(), micros - 1: "rounds down"}
        return Moment(count * micros + count * nanos // 1000, count * nanos % 1000)

    def instant(self, wall: Expr) -> Expr:
        """The microsecond at which the zone's clock shows `wall`."""
        if self.zone and isinstance(wall, Number):
            local = (_EPOCH + timedelta(microseconds=wall.value)).replace(tzinfo=ZoneInfo(self.zone))
            # The smaller offset gives the later instant, and moves a skipped time forward.
            offset = min(local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
            return wall - offset // timedelta(microseconds=1)
        return wall if self.is_zoned == FALSE else choose(self.is_zoned, self.clock.to_instant(wall), wall)

    def wall(self, micros: Expr) -> Expr:
        return micros if self.is_zoned == FALSE else choose(self.is_zoned, self.clock.to_wall(micros), micros)

    def point(self, name: str, point: ir.Point | None, label: str, own: Expr | None = None) -> Moment:
        """An origin or a bound, in microseconds. `own` stands for a value that is not to be computed once."""
        if isinstance(point, ir.Expression):
            value = own or given(f"{name}_given", point.sql)
            keep: Callable[[str, Expr], Expr] = named if own else once
            reading = self.clock.read(value)
            wall = named(f"{name}_wall", reading.wall)
            micros = choose(self.is_zoned & reading.is_instant, reading.instant, self.instant(wall))
            wrong = fail(f"{label} must be {'a time' if self.is_time else 'a whole number'}, not", value)
            # A copy of the expression is not checked again: an engine folds nothing that may raise an error.
            checked = choose(wall.is_null() & isinstance(value, Col | Given), wrong, micros)
            return Moment(keep(name, checked), keep(f"{name}_nanos", reading.nanos))
        if not isinstance(point, ir.TimeLiteral):
            return Moment(once(name, self.instant(Number(point or 0))))
        wall, nanos = map(Number, divmod(point.wall, 1000))
        keeps_offset = self.is_zoned | (not self.target.syntax.has_time_types)
        micros = self.instant(wall)
        if point.offset is not None:
            micros = choose(keeps_offset, wall - point.offset * SECOND, wall)
        with suppress(OverflowError):  # An interval may have moved it past the years that Python has.
            written = str(_EPOCH + timedelta(microseconds=wall.value)).removesuffix(" 00:00:00")
            for count in (wall, micros, micros // 1000, micros // SECOND):
                self.explain(count, written)
        return Moment(once(name, micros), nanos)

    def explain(self, count: Expr | None, meaning: str) -> None:
        """Says in the SQL what a count from 1970 stands for. A small one might be any other number too."""
        if self.is_time and isinstance(count, Number) and abs(count.value) > 10_000:
            self.scope.legend.setdefault(count.value, meaning)

    def part_of_day(self, micros: Moment, label: str) -> Check:
        fault = self.clock.is_date & ((micros.tick % DAY).ne(0) | micros.rest.ne(0))
        return Check(fault, f"{label} has part of a day, and {self.time.label} is a DATE")

    def _check_fits(self, micros: Moment, label: str) -> None:
        """Fails where the column cannot hold a length or a point."""
        check = self.scope.check_type if isinstance(micros.tick, Number) else self.scope.check
        check(*self.part_of_day(micros, label))
        if self.is_time and not self.clock.on_seconds:
            too_fine = ((micros.tick % SECOND * 1000 + micros.rest) % self.clock.finest()).ne(0)
            self.scope.check(too_fine, f"{label} is finer than {self.time.label} can hold")

    def _grid(self, grid: ir.Grid) -> Grid:
        clock, size, in_months = self.clock, self.bin_width, grid.bin_width.unit is Unit.MONTHS
        origin = self.point("origin", grid.origin, "the origin")
        if grid.origin is not None:
            self._check_fits(as_written(grid.origin, origin), "the origin")
        elif self.is_zoned != FALSE and not clock.zone:
            origin = Moment(once("origin", clock.epoch()))
        if in_months:
            return Calendar(clock, self.is_zoned, origin, size.tick, grid)
        self._check_fits(size, "the bin width")
        is_local = self.is_zoned & (expr(grid.bin_width.amount >= ir.DAY_NANOS) | (size.tick >= DAY))
        if self.zone == "UTC":  # All its days are equally long.
            is_local = FALSE
        if clock.has_fine_bins:
            self.scope.check(is_local, "in a zone, a bin width of a day or more must be whole microseconds")
        elif is_local != FALSE:
            return Calendar(clock, once("is_local", is_local), origin, size.tick, grid)
        elif grid.origin is not None or isinstance(origin.tick, Number):
            if size.tick == Number(1):  # every origin gives the same grid, but a bad one is still an error
                self.scope.check(origin.tick.is_null(), "the origin is NULL")
            # Any bin's start will do as the origin, and a near one keeps the numbers small.
            origin = origin._replace(tick=origin.tick % size.tick)
        start, rest = clock.in_ticks(origin)
        # An origin that is finer than the column has failed a check.
        near = Moment(once("origin", start), rest if clock.has_rests else ZERO)
        return self._even(near, clock.in_ticks(size).tick)

    def _even(self, origin: Moment, bin_width: Expr) -> Even:
        """Where the engine's times have a beginning, counts the bins from before that."""
        earliest = self.clock.earliest and self.clock.in_ticks(Moment(Number(-self.clock.earliest))).tick
        if not (isinstance(earliest, Number) and isinstance(bin_width, Number)) or self.clock.has_fine_bins:
            return Even(origin, once("bin_width", bin_width))
        lead = (earliest.value // bin_width.value + 3) * bin_width.value
        tick = origin.tick - lead
        self.scope.legend[-tick.value if isinstance(tick, Number) else lead] = "keeps the count above zero"
        return Even(origin._replace(tick=tick), bin_width, is_earliest=True)

    def limit(self, length: Length | None, label: str) -> Callable[[Moment, Moment], Expr]:
        """Returns a test of whether two moments, in order, are at most `length` apart."""
        if length is None:
            return lambda start, end: TRUE
        clock, size = self.clock, self.size(length, label)

        def in_months(start: Moment, end: Moment) -> Expr:
            micros, nanos = clock.in_micros(start)
            wall = named("limit_wall", clock.add_months(named("start_wall", self.wall(micros)), size.tick))
            end = clock.in_micros(end)
            if self.is_zoned != FALSE:  # the zone's rules need not reach much further than the times do
                wall = named("near_wall", op("least", wall, end.tick + 2 * DAY))
            return ~Moment(self.instant(wall), nanos).precedes(end)

        def elapsed(start: Moment, end: Moment) -> Expr:
            ticks, rest = clock.in_ticks(size)
            if rest != ZERO:
                ticks, rest = ticks + (start.rest + rest) // 1000, (start.rest + rest) % 1000
            else:
                rest = start.rest
            apart = clock.difference(end.tick, start.tick)
            return apart + one_if_less(rest, end.rest) <= ticks

        return in_months if length.unit is Unit.MONTHS else elapsed


def as_written(point: ir.Point, micros: Moment) -> Moment:
    """A literal's clock reading. A zone moves it by whole seconds, so it shows what digits the point has."""
    return Moment(*map(Number, divmod(point.wall, 1000))) if isinstance(point, ir.TimeLiteral) else micros


def check_type(scope: Scope, target: Target, column: Col) -> None:
    """A schema may be stale, so the query checks each of its types that it relies on."""
    if column.type and not column.type.is_certain:
        scope.check_type(target.has_other_type(column, column.type), stale(column))
