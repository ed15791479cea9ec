"""Postgres's dates and timestamps."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import DAY, HAS_OFFSET, SECOND, Clock, Moment, PerGap, Reading
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    FALSE,
    TRUE,
    ZERO,
    Col,
    Expr,
    Number,
    Raw,
    Text,
    bigint,
    call,
    cast,
    choose,
    form,
    named,
    noted,
    once,
    op,
    text,
)
from gfc.targets.postgres.types import Untyped, is_kind, is_type, parsed, record

_EPOCH_DAY = Raw("DATE 'epoch'")
_FIRST_DAY = -2_440_580  # a week after the first that a timestamp can hold
_MICROSECOND = Raw("INTERVAL '1 microsecond'")


def _micros(time: Expr) -> Expr:
    # Postgres 13, whose EXTRACT rounds, has no function of this name.
    return bigint(call("pg_catalog.extract", "epoch", time) * SECOND)


def _time(epoch: Expr, micros: Expr, *, on_seconds: bool = False) -> Expr:
    """An interval is multiplied as a float, which is exact for whole seconds."""
    if on_seconds or micros % SECOND == ZERO:
        return epoch + micros * _MICROSECOND
    micros = named("micros", micros)
    return epoch + micros // SECOND * Raw("INTERVAL '1 second'") + micros % SECOND * _MICROSECOND


def _like(value: Expr, literal: str) -> Expr:
    """The literal, read as the type of `value`."""
    return form("CASE WHEN FALSE THEN {} ELSE {} END", value, literal)


class PostgresClock(Clock):
    earliest: int = -2_500_000 * DAY

    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        super().__init__(scope, time, grid)
        self.learn_type(is_kind)  # `stamp` binds to no other type than a date or a timestamp
        self.is_under_a_day = (
            grid.bin_width.amount % ir.DAY_NANOS
            and grid.bin_width.unit is ir.Unit.NANOS
            and not grid.bin_width.factor
        )

    def finest(self) -> Expr:
        if self.type and (self.type.is_certain or self.counts_days):
            return super().finest()
        # The check of a schema's types does not see a timestamp's digits.
        ones = text(call("to_jsonb", parsed(Text("2000-01-01 00:00:00.111111"), self.time)))
        digits = call("length", call("coalesce", call("substring", ones, "[.](1+)"), ""))
        return bigint(form("10 ^ {:operand}", Number(9) - digits, is_atom=False))

    def stamp(self) -> Expr:
        if self.counts_days:
            return self.time - _EPOCH_DAY
        # A float holds microseconds exactly in these years, and is much quicker than extract's numeric.
        is_recent = form("{} BETWEEN '1900-01-01' AND '2100-01-01'", self.time, is_atom=False)
        return choose(is_recent, bigint(call("date_part", "epoch", self.time) * SECOND), _micros(self.time))

    def _typed(self, time: Expr) -> Expr:
        return cast(time, self.type.sql) if self.type and self.type.scale not in (6, None) else time

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        if self.counts_days:
            return _EPOCH_DAY + cast(moment.tick, "INT")
        if self.type:
            return self._typed(_time(self._epoch(), moment.tick, on_seconds=self.on_seconds))
        epoch = once("epoch", call("coalesce", self.time, "epoch"))
        time = named("bin_time", _time(epoch, moment.tick, on_seconds=self.on_seconds))
        # A domain is not named so, and takes the slow way.
        is_timestamp = once("is_timestamp", op("~", text(call("pg_typeof", self.time)), "^timestamp with"))
        is_date = FALSE if self.is_under_a_day else once("is_date", is_type(self.time, "date"))
        quick = [(is_timestamp, time), (is_date, cast(time, "DATE"))]
        return Untyped(args=(time, record(self.time, time, quick)))

    def comparable(self, moment: Moment) -> Expr:
        time = self.value(moment, lambda _, value: value)
        return time.document if isinstance(time, Untyped) else time

    def own_floor(self, origin: Moment, bin_width: int) -> tuple[Expr, Expr]:
        if self.counts_days or bin_width > 366 * DAY:
            return super().own_floor(origin, bin_width)
        # Before 14.12 and 15.7, date_bin is a bin off for a start before its origin. So that is in 4713 BC.
        lead = (_FIRST_DAY * DAY - self.earliest) // bin_width * bin_width + 6 * bin_width
        epoch = self._epoch() if self.type else _like(self.time, "epoch")
        first = noted(
            _time(epoch, origin.tick + lead, on_seconds=self.on_seconds), "a bin starts here, in 4713 BC"
        )
        return TRUE, self._typed(call("date_bin", _MICROSECOND * bin_width, self.time, first))

    def _epoch(self) -> Expr:
        return Raw(f"{'TIMESTAMPTZ' if self.is_zoned == TRUE else 'TIMESTAMP'} 'epoch'")

    def bin_start(self, own: Moment, start: Moment) -> Expr:
        if self.counts_days:
            return super().bin_start(own, start)
        back = named("since_start", own.tick - start.tick)
        if self.is_under_a_day or self.type:
            return self._typed(
                self.time - back * _MICROSECOND if self.is_under_a_day else super().bin_start(own, start)
            )
        # An interval would turn a date into a timestamp. As a difference of times, '1' is a day or a second.
        unit = _like(self.time - self.time, "1")
        days, seconds, micros = (
            cast(each, "INT") for each in (back // DAY, back % DAY // SECOND, back % SECOND)
        )
        return (
            self.time
            - unit * days * choose(self.is_date, 1, 86_400)
            - unit * seconds
            - unit * micros // SECOND
        )

    def read(self, value: Expr) -> Reading:
        is_instant = is_kind(value, Kind.TIMESTAMP_TZ) | op("~", text(value), HAS_OFFSET)
        return Reading(
            _micros(cast(value, "TIMESTAMP")), ZERO, is_instant, _micros(cast(value, "TIMESTAMPTZ"))
        )

    def epoch(self) -> Expr:
        return _micros(cast("1970-01-01", "TIMESTAMPTZ") if self.type else _like(self.time, "1970-01-01"))

    def _convert(self, micros: Expr, from_type: str, to_type: str) -> Expr:
        time, zone = _time(Raw(f"{from_type} 'epoch'"), micros), self.zone
        if zone is None:
            return _micros(cast(time, to_type))
        # Without the colon, a name such as CET is taken for an abbreviation with a fixed offset.
        is_plain = isinstance(zone, Text) and "/" in zone.value
        return _micros(call("timezone", zone if is_plain else op("||", ":", zone), time))

    def to_wall(self, micros: Expr) -> Expr:
        if self.zone is None:
            time = call("to_timestamp", call("floor", micros / Raw("1e6")))
            return micros + bigint(call("date_part", "timezone", time)) * SECOND
        return self._convert(micros, "TIMESTAMPTZ", "TIMESTAMP")

    def to_instant(self, wall: Expr) -> Expr:
        return self._convert(wall, "TIMESTAMP", "TIMESTAMPTZ")

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        return _micros(_time(Raw("TIMESTAMP 'epoch'"), wall) + months * Raw("INTERVAL '1 month'"))
