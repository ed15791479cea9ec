"""A grid turns a moment into a bin number, and back. That is all that differs between axes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from gfc import ir
from gfc.plan.clock import DAY, Clock, Moment, one_if_less
from gfc.sql.nodes import FALSE, TRUE, ZERO, Expr, choose, floor_div, floor_mod, named, once, op

MEAN_MONTH = 2_629_746 * 10**6  # microseconds, over the calendar's cycle of 400 years


class Place(NamedTuple):
    holding: Expr  # the bin that holds a moment
    before: Expr  # the last bin that starts strictly before it

    @classmethod
    def at(cls, slot: Expr) -> Place:
        """A slot is a place as one number: the sum of its two."""
        return cls(op(">>", slot + 1, 1), op(">>", slot, 1))


class Grid(ABC):
    """Bins numbered in time order."""

    is_costly = True  # to place a moment, so each row does it once and keeps the slot

    @abstractmethod
    def start(self, number: Expr) -> Moment: ...

    @abstractmethod
    def place(self, moment: Moment) -> Place: ...

    def floor(self, moment: Moment) -> Moment:
        """The start of the bin that holds the moment."""
        return self.start(named("bin", self.place(moment).holding))

    def exists(self, number: Expr, start: Moment) -> Expr:
        return TRUE


class Even(Grid):
    """Bins of one length, in ticks."""

    is_costly = False

    def __init__(self, origin: Moment, bin_width: Expr, *, is_earliest: bool = False) -> None:
        self.origin, self.bin_width = origin, bin_width
        self.is_earliest = is_earliest  # no time lies before the origin, so a plain division rounds down

    def _divided(self, offset: Expr) -> Expr:
        return offset // self.bin_width if self.is_earliest else floor_div(offset, self.bin_width)

    def place(self, moment: Moment) -> Place:
        offset, rest = moment.tick - self.origin.tick, self.origin.rest
        holding = named("from_origin", offset - one_if_less(moment.rest, rest))
        before = named("just_before", offset - 1 + one_if_less(rest, moment.rest))
        return Place(self._divided(holding), self._divided(before))

    def floor(self, moment: Moment) -> Moment:
        is_early = one_if_less(moment.rest, self.origin.rest)
        offset = moment.tick - self.origin.tick - is_early
        past_start = offset % self.bin_width if self.is_earliest else floor_mod(offset, self.bin_width)
        return Moment(named("bin_tick", moment.tick - (past_start + is_early)), self.origin.rest)

    def start(self, number: Expr) -> Moment:
        return Moment(named("start_tick", number * self.bin_width + self.origin.tick), self.origin.rest)


def _is_steady(zone: str) -> bool:
    """Whether its offsets all lie within a few hours, as they do unless it has moved across the date line."""
    offsets = {
        datetime(year, 1, 1, tzinfo=ZoneInfo(zone)).utcoffset() or timedelta() for year in range(1800, 2101)
    }
    return max(offsets) - min(offsets) < timedelta(hours=6)


class Calendar(Grid):
    """Months, or days in a zone. A moment is compared with the start of the one bin that may be in doubt.

    `origin` and a `step` that is not in months are in microseconds. Where the engine finds `is_local` false,
    the steps are in elapsed time after all.
    """

    def __init__(self, clock: Clock, is_local: Expr, origin: Moment, step: Expr, grid: ir.Grid) -> None:
        self.clock, self.is_local, self.origin, self.step = clock, is_local, origin, step
        self.in_months = grid.bin_width.unit is ir.Unit.MONTHS
        self.in_whole_days = self.in_months or step % DAY == ZERO
        # No start is then half a bin from its mean place, and no day is skipped.
        self.is_regular = self.in_months or (grid.zone is not None and _is_steady(grid.zone))
        self.wall_origin = once("wall_origin", self._wall(origin.tick))
        if grid.origin is None:
            self.wall_origin = (
                ZERO if self.in_whole_days else once("wall_origin", choose(is_local, 0, origin.tick))
            )
        # An origin with an offset may be the first of two instants that the clock shows alike.
        is_reading = grid.origin is None or (
            isinstance(grid.origin, ir.TimeLiteral) and grid.origin.offset is None
        )
        self.origin_may_repeat = not is_reading and is_local != FALSE

    def _wall(self, micros: Expr) -> Expr:
        return micros if self.is_local == FALSE else choose(self.is_local, self.clock.to_wall(micros), micros)

    def start(self, number: Expr) -> Moment:
        offset = named("bin_offset", number * self.step)
        hours = ZERO if self.in_whole_days else offset % DAY
        if self.in_months:
            wall = named("wall_start", self.clock.add_months(self.wall_origin, offset))
        else:
            wall = named("wall_start", offset - hours + self.wall_origin)
        instant = wall if self.is_local == FALSE else choose(self.is_local, self.clock.to_instant(wall), wall)
        micros = choose((offset - hours).eq(0) & self.origin_may_repeat, self.origin.tick, instant) + hours
        tick, rest = self.clock.in_ticks(Moment(micros, self.origin.rest))
        return Moment(named("bin_tick", tick), rest if self.clock.has_rests else ZERO)

    def place(self, moment: Moment) -> Place:
        return Place.at(named("slot", self.slot(moment)))

    def slot(self, moment: Moment) -> Expr:
        def side(number: Expr) -> Expr:
            """-1, 0 or 1, as the moment lies before, on or after the bin's start."""
            start = self.start(number)
            ahead, finer = moment.tick - start.tick, moment.rest - start.rest
            return op("sign", ahead if finer == ZERO else ahead * 1000 + finer)

        micros = self._micros(moment)
        if self.is_regular:  # only the nearest start can be in doubt
            mean = self.step * (MEAN_MONTH if self.in_months else 1)
            guess = named("guess", floor_div(named("nudged", micros - self.origin.tick + mean // 2), mean))
            return guess * 2 - 1 + side(guess)
        guess = named(
            "guess", floor_div(named("wall_offset", self._wall(micros) - self.wall_origin), self.step)
        )
        slot = guess * 2 - 1 + side(guess)
        return slot if self.in_whole_days and not self.origin_may_repeat else slot + 1 + side(guess + 1)

    def _micros(self, moment: Moment) -> Expr:
        """Near enough for a guess."""
        return named(
            "micros", moment.tick * DAY if self.clock.counts_days else moment.tick // self.clock.per_micro
        )

    def exists(self, number: Expr, start: Moment) -> Expr:
        """Where a zone skips a whole day, the bin of that day would start with the next one."""
        may_be_skipped = FALSE if self.is_regular else self.is_local & self.step.eq(DAY)
        if may_be_skipped == FALSE:
            return TRUE
        return ~may_be_skipped | (
            self.clock.to_wall(self._micros(start)) < (number + 1) * DAY + self.wall_origin
        )
