"""ClickHouse's dates and times. Its integers wrap around silently, so nanoseconds are counted in Int128."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import DAY, HAS_OFFSET, SECOND, Clock, Moment, PerGap, Reading
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    ZERO,
    Col,
    Expr,
    Number,
    Text,
    bigint,
    call,
    cast,
    choose,
    fail,
    floor_div,
    floor_mod,
    form,
    named,
    op,
    text,
)
from gfc.targets.clickhouse.types import is_kind

_CYCLE, _CYCLE_MONTHS = 146_097 * DAY, 4800  # The calendar repeats after 400 years.
# The least and the most days or seconds that a type holds. Past them the engine would wrap or clip.
_RANGES = {"Date": (0, 2**16 - 1), "Date32": (-719_528, 2_932_896), "DateTime": (0, 2**32 - 1)}
_YEAR_1900 = -25_567 * DAY
_MOST = 2**63 - 1
_WALL = "^([0-9]{4}-[0-9]{2}-[0-9]{2}(|[ T][0-9:.]+)) *(|[Zz]|UTC|[+-][0-9:]+)$"


def _time_at(micros: Expr, *zone: Expr) -> Expr:
    return call("fromUnixTimestamp64Micro", micros, *zone)


def _micros_of(time: Expr) -> Expr:
    return call("toUnixTimestamp64Micro", time)


class ClickHouseClock(Clock):
    """It sets no `earliest`: a NULL time would hide a year before 1, on which the Python client fails."""

    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        super().__init__(scope, time, grid)
        assert self.type, "the target needs the type of a time"
        self.learn_type(is_kind)
        self.name, self.scale = self.type.sql.partition("(")[0], self.type.scale or 0
        self.own_zone = [Text(self.type.zone)] if self.type.zone else []
        self.counts_nanos = not self.counts_days and (self.scale > 6 or self.has_fine_bins)
        if self.counts_nanos:
            self.per_micro = cast(1000, "Int128")

    def check_zone(self) -> None:
        """A cast to a type without a zone keeps the zone that its value had."""
        if not (self.zone or self.counts_days):
            has_own = call("position", call("toTypeName", self.time), "'") > 0
            is_foreign = has_own & call("timezoneOf", self.time).ne(call("timezone"))
            message = f"{self.time.label} has a zone of its own: name it in the type, or in TIME ZONE"
            self.scope.check_type(is_foreign, message)

    @property
    def unit(self) -> str:
        return "nanoseconds" if self.counts_nanos else super().unit

    def in_ticks(self, micros: Moment) -> Moment:
        if self.counts_nanos:
            return Moment(micros.tick * self.per_micro + micros.rest)
        return super().in_ticks(micros)

    def _number(self, micros: Expr) -> Expr:
        return bigint(micros) if self.counts_nanos or isinstance(micros, Number) else micros

    def stamp(self) -> Expr:
        if self.counts_days:
            return bigint(cast(self.time, "Int32"))
        if self.scale > 6:
            return cast(call("toUnixTimestamp64Nano", self.time), "Int128")
        micros = bigint(self.time) * SECOND if self.name == "DateTime" else _micros_of(self.time)
        return micros * self.per_micro

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        assert self.type
        tick = moment.tick
        if self.counts_days:
            return call("addDays", cast("1970-01-01", self.name), self._held(tick))
        if self.scale > 6:
            time = call("fromUnixTimestamp64Nano", bigint(self._held(tick)), *self.own_zone)
        else:
            micros = self._number(floor_div(tick, 1000) if self.counts_nanos else tick)
            if self.name == "DateTime":
                return call("toDateTime", self._held(micros // SECOND), *self.own_zone)
            time = _time_at(micros, *self.own_zone)
        return time if self.scale in (6, 9) else call("toDateTime64", time, self.scale, *self.own_zone)

    def comparable(self, moment: Moment) -> Expr:
        if self.counts_days:
            return call("addDays", cast("1970-01-01", "Date32"), moment.tick)
        if self.scale > 6:
            nearest = op("greatest", op("least", moment.tick, _MOST), -_MOST)
            return call("fromUnixTimestamp64Nano", bigint(nearest))
        return _time_at(self._number(self.in_micros(moment).tick))

    def _held(self, count: Expr) -> Expr:
        low, high = _RANGES.get(self.name, (-_MOST, _MOST))
        count = named("time_count", count)
        wrong = fail(f"a time is out of the range of {self.time.label}, which is a {self.name}")
        is_outside = form("{:operand} NOT BETWEEN {} AND {}", count, low, high, is_atom=False)
        return choose(is_outside, wrong, count)

    def read(self, value: Expr) -> Reading:
        written = named("written", text(value))

        def parsed(what: Expr) -> Expr:
            return _micros_of(call("parseDateTime64BestEffortOrNull", what, 6, "UTC"))

        wall = named("wall", parsed(call("extract", written, _WALL)))
        nanos = call("toInt64", call("rightPad", call("extract", written, "[.][0-9]{6}([0-9]{1,3})"), 3, "0"))
        is_time = is_kind(value, Kind.TIMESTAMP_TZ)
        # A cast cuts nanoseconds toward 1970, so it is only asked for the zone's offset.
        offset = call("round", wall - _micros_of(call("accurateCastOrNull", value, "DateTime64(6)")), -6)
        instant = choose(is_time, wall - offset, parsed(written))
        return Reading(wall, nanos, is_time | call("match", written, HAS_OFFSET), instant)

    def constant(self, value: Expr) -> Expr:
        """A time in the column's type, or else NULL. CAST would clip it, and has other rules for zones."""
        reading = self.read(value)
        micros = reading.wall
        if not self.counts_days:
            micros = choose(reading.is_instant, reading.instant, self.to_instant(micros))
        moment = Moment(named("micros", micros), reading.nanos if self.counts_nanos else ZERO)
        return self.value(self.in_ticks(moment), named)

    def _offset(self, micros: Expr) -> Expr:
        if self.zone == Text("UTC"):
            return ZERO
        time = _time_at(self._number(micros), self.zone or call("timezone"))
        return call("timezoneOffset", time) * SECOND

    def to_wall(self, micros: Expr) -> Expr:
        return micros + self._offset(micros)

    def to_instant(self, wall: Expr) -> Expr:
        if wall == ZERO and not self.zone:  # No zone skipped or repeated this hour.
            return _micros_of(call("toDateTime64", "1970-01-01", 6, call("timezone")))
        # The next day's offset finds the later instant. If that is before the change, its own offset counts.
        return wall - self._offset(wall - self._offset(wall + DAY))

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        # addMonths stops at the ends of its range of years, and misplaces part of a second before 1970.
        # So it gets a whole second in the 400 years that every version has, and the rest is added apart.
        in_cycle = floor_mod(wall - _YEAR_1900, _CYCLE) + _YEAR_1900 - floor_mod(wall, SECOND)
        months, in_cycle = named("months", months), named("in_cycle", in_cycle)
        self.scope.legend[_CYCLE] = "400 years"
        moved = call("addMonths", _time_at(self._number(in_cycle), Text("UTC")), months % _CYCLE_MONTHS)
        return _micros_of(moved) + months // _CYCLE_MONTHS * _CYCLE + (wall - in_cycle)
