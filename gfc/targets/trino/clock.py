"""Trino's times. Its date arithmetic stops at milliseconds, so finer digits are added apart."""

from __future__ import annotations

from collections.abc import Callable

from gfc import ir
from gfc.plan.clock import Clock, Moment, PerGap, Reading
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    TRUE,
    ZERO,
    Col,
    Expr,
    Named,
    Number,
    Op,
    Raw,
    bigint,
    call,
    cast,
    choose,
    fail,
    floor_mod,
    named,
)
from gfc.targets.trino.types import is_kind, time_text, try_cast

_FIRST_DAY = Raw("DATE '1970-01-01'")
_WALL_EPOCH, _EPOCH = Raw("TIMESTAMP '1970-01-01'"), Raw("TIMESTAMP '1970-01-01 UTC'")
_MILLISECOND = Raw("INTERVAL '0.001' SECOND")  # date_add takes only 32 bits
_DAY = Raw("INTERVAL '24' HOUR")
_INSTANT = "TIMESTAMP(12) WITH TIME ZONE"  # A cast to fewer digits would round.


def _millis(epoch: Expr, time: Expr) -> Expr:
    """Rounded down."""
    return call("date_diff", "millisecond", epoch, time)


def _is_whole_millis(micros: Expr) -> bool:
    """Whether its form shows that it is a multiple of 1000."""
    if isinstance(micros, Op) and micros.name in ("+", "-", "mod", "least", "*"):
        return (any if micros.name == "*" else all)(map(_is_whole_millis, micros.args))
    if isinstance(micros, Named):
        return _is_whole_millis(micros.args[0])
    return isinstance(micros, Number) and micros.value % 1000 == 0


def _moved(micros: Expr, start: Expr, change: Callable[[Expr], Expr], end: Expr) -> Expr:
    """Applies a function of timestamps to a count from `start`, and counts the result from `end`."""
    micros = named("micros", micros)
    rest = ZERO if _is_whole_millis(micros) else named("past_milli", floor_mod(micros, 1000))
    time = start if micros == ZERO else named("time", start + _MILLISECOND * ((micros - rest) // 1000))
    return _millis(end, change(time)) * 1000 + rest


class TrinoClock(Clock):
    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        super().__init__(scope, time, grid)
        assert time.type, "the front end asks for it"
        self.learn_type(is_kind)
        self.type_name, self.digits = time.type.sql, time.type.scale or 0
        self.per_milli = 10**6 if self.digits > 6 or self.has_fine_bins else 1000
        self.per_micro = Number(self.per_milli // 1000)

    def _grid_zone(self) -> Expr:
        return self.zone or call("current_timezone")

    def stamp(self) -> Expr:
        time = self.time
        if self.counts_days:
            return call("date_diff", "day", _FIRST_DAY, time)
        is_zoned = self.is_zoned == TRUE
        millis = named("millis", _millis(_EPOCH if is_zoned else _WALL_EPOCH, time))
        if self.digits <= 3:
            return millis * self.per_milli
        # Within a millisecond of 1970, a double holds every digit of a time.
        near_1970 = time - _MILLISECOND * millis
        if not is_zoned:  # With the cast, a stale schema gets as far as its check.
            near_1970 = call("with_timezone", cast(near_1970, self.type_name), "UTC")
        seconds = call("to_unixtime", near_1970)
        stamp = millis * self.per_milli + bigint(seconds * (self.per_milli * 1000))
        in_nanos = self.type_name.replace("(10)", "(9)").replace("(11)", "(9)").replace("(12)", "(9)")
        is_finer = in_nanos != self.type_name and cast(time, in_nanos).ne(time)
        return choose(is_finer, fail(f"{time.label} has digits past the nanosecond:", time), stamp)

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        return self._time(moment.tick, in_millis=self.on_seconds or self.digits <= 3)

    def comparable(self, moment: Moment) -> Expr:
        return self._time(moment.tick, in_millis=self.digits <= 3)

    def _time(self, tick: Expr, *, in_millis: bool) -> Expr:
        is_zoned = self.is_zoned == TRUE
        if self.counts_days:
            return call("date_add", "day", tick, _FIRST_DAY)
        if in_millis:
            time = (_EPOCH if is_zoned else _WALL_EPOCH) + _MILLISECOND * (tick // self.per_milli)
        else:
            fraction = call("from_unixtime_nanos", tick % self.per_milli * (10**6 // self.per_milli))
            time = fraction + _MILLISECOND * (tick // self.per_milli)
            time = time if is_zoned else call("at_timezone", time, "UTC")
        return cast(call("at_timezone", time, self._grid_zone()) if is_zoned else time, self.type_name)

    def read(self, value: Expr) -> Reading:
        written = named("written", time_text(value))
        # The text of a zoned value would not tell the two instants of a repeated hour apart.
        instant = call("coalesce", try_cast(value, _INSTANT), try_cast(written, _INSTANT))
        digits = call("regexp_extract", written, "[.][0-9]{3}([0-9]+)", 1)
        nanos = named("past_milli", bigint(call("rpad", call("coalesce", digits, ""), 6, "0")))
        return Reading(
            _millis(_WALL_EPOCH, try_cast(written, "TIMESTAMP(12)")) * 1000 + nanos // 1000,
            nanos % 1000,
            call("regexp_like", written, "[0-9]:[0-9.]+ *[A-Za-z+-]"),
            _millis(_EPOCH, instant) * 1000 + nanos // 1000,
        )

    def to_wall(self, micros: Expr) -> Expr:
        def on_the_clock(instant: Expr) -> Expr:
            return cast(call("at_timezone", instant, self._grid_zone()), "TIMESTAMP(3)")

        return _moved(micros, _EPOCH, on_the_clock, _WALL_EPOCH)

    def to_instant(self, wall: Expr) -> Expr:
        def in_zone(time: Expr) -> Expr:
            """West of Greenwich, with_timezone takes the earlier of two instants."""
            own = call("with_timezone", time, self._grid_zone())
            if wall == ZERO and not self.zone:  # No zone repeated this hour.
                return own
            # The next day's offset gives the later one.
            later = named("later", call("with_timezone", time + _DAY, self._grid_zone()) - _DAY)
            return choose(cast(later, "TIMESTAMP(3)").eq(time), later, own)

        return _moved(wall, _WALL_EPOCH, in_zone, _EPOCH)

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        return _moved(wall, _WALL_EPOCH, lambda time: call("date_add", "month", months, time), _WALL_EPOCH)
