"""Turns the lengths and points of a clause into numbers on the axis."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from gfc.ir import DAY_NANOS, Expression, Grid, Kind, Length, Point, TimeLiteral, Type, Unit
from gfc.lower.scope import Scope
from gfc.sql import (
    Moment,
    Number,
    Truth,
    all_of,
    any_of,
    bare,
    choose,
    differs,
    less,
    minus,
    negated,
    plus,
    times,
)

if TYPE_CHECKING:
    from gfc.targets import Clock

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
TIME_KINDS = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)


def carry(tick: Number, nanos: Number, scope: Scope) -> Moment:
    """Moves whole microseconds from `nanos`, which is not negative, to `tick`."""
    return Moment(plus(tick, scope.target.div(nanos, 1000)), scope.target.mod(nanos, 1000))


def precedes(early: Moment, late: Moment) -> Truth:
    return less(early.tick, plus(late.tick, one_if_less(early.nanos, late.nanos)))


def one_if_less(left: Number, right: Number) -> Number:
    """Compares two counts of nanoseconds."""
    return 0 if right == 0 else choose(less(left, right), 1, 0)


class Axis:
    """The axis of one column or expression. `like` is SQL of its type."""

    def __init__(self, scope: Scope, grid: Grid, like: str, type_: Type | None, what: str) -> None:
        self.scope, self.target, self.zone, self.what = scope, scope.target, grid.zone, what
        self.is_time = grid.bin_width.unit is not Unit.STEPS
        self.clock: Clock = self.target.clock(scope, like, type_, grid, what)
        if type_ is None and self.target.syntax.has_time_types:
            kinds = TIME_KINDS if self.is_time else (Kind.INTEGER,)
            needed = "a date or a timestamp" if self.is_time else "an integer, as BIN WIDTH has no unit"
            scope.check_type(negated(self.target.is_kind(like, *kinds)), f"{what} must be {needed}")
        self.zoned: Truth = scope.truth("zoned", self.clock.zoned)
        if grid.zone:
            scope.check(negated(self.zoned), f"TIME ZONE needs a zoned column, and {what} has no zone")
            self.zoned = True

    def amount(self, name: str, length: Length) -> Number:
        """The number of times to take `length.amount`."""
        if length.factor is None:
            return 1
        number = self.scope.setting(f"{name}_given", self.target.whole_number(length.factor))
        message = f"{name.upper().replace('_', ' ')} must be a positive whole number"
        return self.scope.setting(name, choose(f"{number} > 0", number, self.target.fail(message)))

    def instant(self, wall: Number) -> Number:
        """The tick at which the zone's clock shows `wall`."""
        if self.zone and isinstance(wall, int):
            local = (_EPOCH + wall * _MICROSECOND).replace(tzinfo=ZoneInfo(self.zone))
            # The smaller offset gives the later instant, and moves a skipped time forward.
            offset = min(local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
            return wall - offset // _MICROSECOND
        return wall if self.zoned is False else choose(self.zoned, self.clock.to_instant(wall), wall)

    def wall(self, tick: Number) -> Number:
        return tick if self.zoned is False else choose(self.zoned, self.clock.to_wall(tick), tick)

    def point(self, name: str, point: Point | None, label: str) -> Moment:
        if point is None:
            point = TimeLiteral(0) if self.is_time else 0
        if isinstance(point, int):
            return Moment(point)
        if isinstance(point, Expression):
            return self._computed_point(name, point, label)
        wall, nanos = divmod(point.wall, 1000)
        if point.offset is None:
            return Moment(self.scope.fact(name, self.instant(wall)), nanos)
        keeps_offset = any_of(self.zoned, not self.target.syntax.has_time_types)
        return Moment(self.scope.fact(name, choose(keeps_offset, wall - point.offset * 10**6, wall)), nanos)

    def _computed_point(self, name: str, point: Expression, label: str) -> Moment:
        scope = self.scope
        given = str(scope.setting(f"{name}_given", f"({point.sql})"))
        reading = self.clock.read(name, given)
        wall = scope.setting(f"{name}_wall", reading.wall)
        tick = wall
        if self.zoned is not False:
            tick = choose(all_of(self.zoned, reading.is_instant), reading.instant, self.instant(wall))
        message = f"{label} must be {'a time' if self.is_time else 'a whole number'}, not"
        tick = scope.setting(name, choose(f"{wall} IS NULL", self.target.fail(message, given), tick))
        return Moment(tick, scope.setting(f"{name}_nanos", reading.nanos))

    def check_fits(self, moment: Moment, label: str, *, only_days: bool = False) -> None:
        """Fails where the column cannot hold `moment`, a length or a point."""
        if not self.is_time:
            return
        clock, mod = self.clock, self.target.mod
        has_nanos = differs(moment.nanos, 0)
        off_day = any_of(differs(mod(moment.tick, DAY_NANOS // 1000), 0), has_nanos)
        self.scope.check(
            all_of(clock.is_date, off_day), f"{label} has part of a day, and {self.what} is a DATE"
        )
        finer = any_of(differs(mod(moment.tick, 10**6), 0), has_nanos)
        if finer is not False and not only_days:
            nanos = plus(times(mod(moment.tick, 10**6), 1000), moment.nanos)
            too_fine = differs(mod(nanos, self.scope.fact("finest", clock.finest)), 0)
            self.scope.check(too_fine, f"{label} is finer than {self.what} can hold")

    def later(self, moment: Moment, length: Length, count: Number) -> Moment:
        """`moment` plus `count` times `length`."""
        if length.unit is Unit.MONTHS:
            wall = self.clock.add_months(self.wall(moment.tick), times(length.amount, count))
            return Moment(self.instant(wall), moment.nanos)
        ticks, nanos = divmod(length.amount, 1000 if self.is_time else 1)
        tick = plus(moment.tick, times(ticks, count))
        if nanos == 0:
            return Moment(tick, moment.nanos)
        return carry(tick, plus(moment.nanos, times(nanos, count)), self.scope)


def elapsed(start: Moment, end: Moment, scale: Number) -> Number:
    """The distance in ticks times `scale`, which is 1000 wherever a moment has nanoseconds."""
    return plus(times(minus(end.tick, start.tick), scale), minus(end.nanos, start.nanos))


def distance(axis: Axis, start: Moment, end: Moment, has_nanos: Truth) -> Number:
    """`elapsed`, in nanoseconds if there are any. Fails where some engines would overflow silently."""
    too_far = all_of(has_nanos, f"abs({bare(minus(end.tick, start.tick))}) > {2**63 // 1000 - 1}")
    failure = axis.target.fail("two times are over 292 years apart, too far to count in nanoseconds")
    exact = elapsed(start, end, choose(has_nanos, 1000, 1))
    return choose(too_far, failure, exact) if axis.is_time else axis.target.checked(exact)
