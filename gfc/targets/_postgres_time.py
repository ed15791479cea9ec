"""Postgres's dates and timestamps."""

from __future__ import annotations

from gfc.ir import DAY_NANOS, Kind, Unit
from gfc.sql import Moment, Number, any_of, case, choose
from gfc.targets._clock import HAS_OFFSET, Clock, Reading
from gfc.targets._postgres_types import field, parsed_record, typed_as
from gfc.targets._values import Arm


def _tick(time: str) -> str:
    return f"CAST(extract(epoch FROM {time}) * 1000000 AS BIGINT)"


class PostgresClock(Clock):
    def finest_of_unknown(self) -> Number:
        ones = field(parsed_record("'2000-01-01 00:00:00.111111'", self.like), self.like)
        return f"CAST(10 ^ (9 - length(rtrim(to_char({ones}, 'US'), '0'))) AS BIGINT)"

    def stamp(self, time: str) -> str:
        # A float holds microseconds exactly in these years, and is much quicker than extract's numeric.
        quick = f"date_part('epoch', {time}) * 1000000"
        # Postgres rejects another type before it runs anything, and quotes this line.
        note = "" if self.type else "/* gfc: needs a date or a timestamp */ "
        return case(
            (f"{time} BETWEEN {note}'1900-01-01' AND '2100-01-01'", f"CAST({note}{quick} AS BIGINT)"),
            otherwise=_tick(time),
        )

    def _time(self, epoch: str, tick: Number, *, on_seconds: bool) -> str:
        # An interval is multiplied as a float, which is exact for whole seconds.
        if on_seconds or (isinstance(tick, int) and tick % 10**6 == 0):
            return epoch if tick == 0 else f"({epoch} + {tick} * INTERVAL '1 microsecond')"
        seconds, micros = self.target.div(tick, 10**6), self.target.mod(tick, 10**6)
        return f"({epoch} + {seconds} * INTERVAL '1 second' + {micros} * INTERVAL '1 microsecond')"

    def value(self, moment: Moment) -> Arm:
        bin_width = self.grid.bin_width
        if self.type:
            epoch = "TIMESTAMPTZ 'epoch'" if self.zoned else "TIMESTAMP 'epoch'"
            return Arm(True, self._time(epoch, moment.tick, on_seconds=self.on_seconds), Kind.TIMESTAMP)
        epoch = typed_as(self.like, "epoch")
        if bin_width.unit is Unit.NANOS and bin_width.amount % DAY_NANOS and not bin_width.factor:
            return Arm(True, self._time(epoch, moment.tick, on_seconds=self.on_seconds), Kind.TIMESTAMP)
        # Adding an interval would turn a date into a timestamp. '1' as a difference is a day or a second.
        div, mod, day = self.target.div, self.target.mod, DAY_NANOS // 1000
        unit = typed_as(f"{self.like} - {self.like}", "1")
        per_day = self.scope.fact("units_per_day", choose(self.is_date, 1, 86400))
        terms = [
            f"{unit} * CAST({div(moment.tick, day)} AS INTEGER) * {per_day}",
            f"{unit} * CAST({div(mod(moment.tick, day), 10**6)} AS INTEGER)",
        ]
        if not self.on_seconds:
            terms.append(f"{unit} * CAST({mod(moment.tick, 10**6)} AS INTEGER) / 1000000")
        return Arm(True, f"({epoch} + {' + '.join(terms)})", Kind.TIMESTAMP)

    def read(self, name: str, sql: str) -> Reading:
        is_instant = any_of(
            self.target.is_kind(sql, Kind.TIMESTAMP_TZ), f"CAST({sql} AS TEXT) ~ '{HAS_OFFSET}'"
        )
        return Reading(
            _tick(f"CAST({sql} AS TIMESTAMP)"), 0, is_instant, _tick(f"CAST({sql} AS TIMESTAMPTZ)")
        )

    def _convert(self, tick: Number, from_type: str, to_type: str) -> str:
        time, zone = self._time(f"{from_type} 'epoch'", tick, on_seconds=False), self.grid.zone
        if zone is None:
            return _tick(f"CAST({time} AS {to_type})")
        # Without the colon, a name such as CET is taken for an abbreviation with a fixed offset.
        return _tick(f"{time} AT TIME ZONE {self.target.string(zone if '/' in zone else f':{zone}')}")

    def to_wall(self, tick: Number) -> Number:
        return self._convert(tick, "TIMESTAMPTZ", "TIMESTAMP")

    def to_instant(self, wall: Number) -> Number:
        instant = self._convert(wall, "TIMESTAMP", "TIMESTAMPTZ")
        return f"(SELECT {instant})" if isinstance(wall, int) else instant  # once, not for each row

    def add_months(self, wall: Number, months: Number) -> Number:
        start = self._time("TIMESTAMP 'epoch'", wall, on_seconds=False)
        return _tick(f"{start} + {months} * INTERVAL '1 month'")
