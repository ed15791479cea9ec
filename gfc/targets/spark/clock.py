"""Spark's dates and timestamps."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import DAY, HAS_OFFSET, Clock, Moment, PerGap, Reading
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    ZERO,
    Col,
    Expr,
    Raw,
    Text,
    bigint,
    call,
    case,
    cast,
    choose,
    expr,
    floor_div,
    form,
    named,
    op,
    text,
)
from gfc.syntax import TIMES
from gfc.targets.spark.types import call_if, cast_like, is_kind

_EPOCH = Raw("TIMESTAMP_NTZ '1970-01-01'")
_STEPS = "WHEN '9)' THEN 1 WHEN '8)' THEN 10 WHEN '7)' THEN 100 ELSE 1000"


def _wall_time(micros: Expr) -> Expr:
    # Before Spark 4, timestampadd takes only an INT.
    return _EPOCH if micros == ZERO else _EPOCH + Raw("INTERVAL 1 MICROSECOND") * micros


def _wall_micros(time: Expr) -> Expr:
    return call("timestampdiff", Raw("MICROSECOND"), _EPOCH, time)


def _nanos_in(written: Expr) -> Expr:
    return cast(call("rpad", call("regexp_extract", written, "[.][0-9]{6}([0-9]+)"), 3, "0"), "INT")


class SparkClock(Clock):
    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        super().__init__(scope, time, grid)
        self.learn_type(is_kind)
        self.has_nanos = (
            expr((self.type.scale or 0) > 6) if self.type else op("RLIKE", call("typeof", time), "[789]")
        )
        if not self.type:
            scope.check_type(~is_kind(time, *TIMES), f"{time.label} must be a date or a timestamp")
        self._is_local = op("RLIKE", call("typeof", time), "^date|ntz$")
        counts_nanos = self.has_nanos | self.has_fine_bins
        self.per_micro = choose(counts_nanos, 1000, 1)
        # Without ANSI mode a number and a string add up to a double, and an overflow wraps around.
        may_wrap = counts_nanos & Raw("typeof(1 + '1')").eq("double")
        scope.check_type(may_wrap, "nanoseconds need spark.sql.ansi.enabled")

    def finest(self) -> Expr:
        return super().finest() if self.type else form(f"CASE right(typeof({{}}), 2) {_STEPS} END", self.time)

    def stamp(self) -> Expr:
        time = self.time
        if self.counts_days:
            return call("unix_date", time)
        if self.type:
            micros = choose(self.is_zoned, call("unix_micros", time), _wall_micros(time))
            return choose(self.has_nanos, bigint(call("unix_nanos", time)), micros * self.per_micro)
        # Only the versions that have nanosecond types know the function for them.
        own = form(
            "IDENTIFIER({})({})",
            case((self.has_nanos, "unix_nanos"), (self._is_local, "string"), otherwise="unix_micros"),
            time,
        )
        stamp = choose(self._is_local, _wall_micros(cast(time, "TIMESTAMP_NTZ")), bigint(own))
        return stamp * choose(~self.has_nanos & self.has_fine_bins, 1000, 1)

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        tick, time = moment.tick, self.time
        if self.counts_days:
            return call("date_from_unix_date", cast(tick, "INT"))
        micros = floor_div(tick, 1000) if self.has_fine_bins else tick
        zoned, local = call("timestamp_micros", micros), _wall_time(micros)
        if not self.type:
            type_name = call("typeof", time)
            zoned = call_if(type_name.eq("timestamp"), Text("timestamp_micros"), micros)
            local = call_if(self._is_local, call("replace", type_name, "timestamp_", "to_timestamp_"), local)
        nanos = call("pmod", tick, 10**9)
        written = op("||", _wall_time((tick - nanos) // 1000), ".", call("lpad", nanos, 9, "0"), "Z")
        return case((self.has_nanos, cast_like(written, time)), (self.is_zoned, zoned), otherwise=local)

    def read(self, value: Expr) -> Reading:
        written = text(value)
        is_instant = is_kind(value, Kind.TIMESTAMP_TZ) | op("RLIKE", written, HAS_OFFSET)
        instant = call("unix_micros", form("try_cast({} AS TIMESTAMP_LTZ)", value))
        return Reading(
            _wall_micros(form("try_cast({} AS TIMESTAMP_NTZ)", written)),
            _nanos_in(written),
            is_instant,
            instant,
        )

    def _shift(self, function: str, micros: Expr) -> Expr:
        zone = self.zone or call("current_timezone")
        return call("unix_micros", call(function, call("timestamp_micros", micros), zone))

    def to_wall(self, micros: Expr) -> Expr:
        return self._shift("from_utc_timestamp", micros)

    def to_instant(self, wall: Expr) -> Expr:
        if wall == ZERO and not self.zone:  # no zone repeated this hour
            return call("unix_micros", cast("1970", "TIMESTAMP_LTZ"))
        earlier = self._shift("to_utc_timestamp", wall)
        # Spark takes the earlier of two instants. The next day's offset gives the later one.
        later = named("later", self._shift("to_utc_timestamp", wall + DAY) - DAY)
        return choose(self.to_wall(later).eq(wall), later, earlier)

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        return _wall_micros(call("timestampadd", Raw("MONTH"), cast(months, "INT"), _wall_time(wall)))
