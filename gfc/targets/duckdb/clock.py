"""DuckDB's dates and timestamps."""

from __future__ import annotations

from gfc import ir
from gfc.plan.clock import HAS_OFFSET, Clock, Moment, PerGap, Reading
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    FALSE,
    TRUE,
    Col,
    Expr,
    Number,
    Raw,
    Text,
    bigint,
    call,
    case,
    cast,
    choose,
    expr,
    fail,
    floor_div,
    form,
    named,
    op,
    text,
)
from gfc.syntax import TIMES
from gfc.targets.duckdb.types import cast_like, is_kind

_EPOCH_DAY = Raw("DATE '1970-01-01'")
_STEPS = "WHEN 'TIMESTAMP_S' THEN 1000000000 WHEN 'TIMESTAMP_MS' THEN 1000000 WHEN 'TIMESTAMP_NS' THEN 1"


class DuckDBClock(Clock):
    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        super().__init__(scope, time, grid)
        self.learn_type(is_kind)
        self.has_nanos = expr(self.type.scale == 9) if self.type else call("typeof", time).eq("TIMESTAMP_NS")
        if not self.type:
            message = f"{time.label} must be a date or a timestamp. For a TIMESTAMPTZ_NS, give a schema"
            scope.check_type(~is_kind(time, *TIMES), message)
        self.counts_nanos = self.has_nanos | self.has_fine_bins
        self.per_micro = choose(self.counts_nanos, 1000, 1)

    def finest(self) -> Expr:
        return super().finest() if self.type else form(f"CASE typeof({{}}) {_STEPS} ELSE 1000 END", self.time)

    def has_time(self) -> Expr:
        if self.has_nanos == TRUE and self.is_zoned == TRUE:  # few functions take a TIMESTAMPTZ_NS
            return super().has_time()
        return choose(call("isinf", self.time), fail("a time is infinite"), super().has_time())

    def bin_start(self, own: Moment, start: Moment) -> Expr:
        return choose(self.has_time(), super().bin_start(own, start))

    def stamp(self) -> Expr:
        time = self.time
        return case(
            (self.counts_days, time - _EPOCH_DAY),
            (self.counts_nanos, call("epoch_ns", time)),
            otherwise=call("epoch_us", time),
        )

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        tick = moment.tick
        if self.counts_days:
            return _EPOCH_DAY + cast(tick, "INT")
        micros = floor_div(tick, 1000) if self.counts_nanos == TRUE else tick
        exact = call("make_timestamp_ns", tick)
        times = [
            (self.has_nanos & self.is_zoned if self.type else FALSE, op("||", text(exact), "+00")),
            (self.has_nanos, exact),
            (self.is_zoned, call("make_timestamptz", micros)),
            (TRUE, call("make_timestamp", micros)),
        ]
        is_native = self.type is not None and self.type.scale == 6
        return case(*((when, time if is_native else cast_like(time, self.time)) for when, time in times))

    def read(self, value: Expr) -> Reading:
        # DuckDB 1.3.0 writes some zeros of a TIMESTAMP_NS as NUL.
        written = named("written", call("replace", text(value), call("chr", 0), "0"))
        digits = call("regexp_extract", written, "[.][0-9]{6}([0-9]+)", 1)
        # A cast would round the digits past the microsecond.
        cut = named("to_micros", call("regexp_replace", written, "([.][0-9]{6})[0-9]+", "\\1"))
        wall, instant = (
            call("epoch_us", form(f"TRY_CAST({{}} AS {name})", cut)) for name in ("TIMESTAMP", "TIMESTAMPTZ")
        )
        return Reading(
            wall,
            cast(call("rpad", digits, 3, "0"), "INT"),
            call("regexp_matches", written, HAS_OFFSET),
            instant,
        )

    def epoch(self) -> Expr:
        self._check_calendar()
        return call(
            "epoch_us",
            cast("1970-01-01", "TIMESTAMPTZ") if self.type else cast_like(Text("1970-01-01"), self.time),
        )

    def _check_calendar(self) -> None:
        is_foreign = call("current_setting", "Calendar").ne("gregorian")
        self.scope.check_type(self.is_zoned & is_foreign, "zoned times need SET Calendar = 'gregorian'")

    def _convert(self, maker: str, micros: Expr, to_type: str) -> Expr:
        self._check_calendar()
        time = call(maker, bigint(micros) if isinstance(micros, Number) else micros)
        return call("epoch_us", call("timezone", self.zone, time) if self.zone else cast(time, to_type))

    def to_wall(self, micros: Expr) -> Expr:
        return self._convert("make_timestamptz", micros, "TIMESTAMP")

    def to_instant(self, wall: Expr) -> Expr:
        return self._convert("make_timestamp", wall, "TIMESTAMPTZ")

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        return call("epoch_us", call("make_timestamp", wall) + call("to_months", cast(months, "INT")))
