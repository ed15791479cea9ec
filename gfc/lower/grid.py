"""Grids: the ways to turn a moment into a bin number, and back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from gfc.ir import DAY_NANOS, Grid, Unit
from gfc.lower.axis import Axis, distance, one_if_less, precedes
from gfc.sql import Moment, Number, Truth, all_of, case, choose, less, minus, negated, plus, times

DAY = DAY_NANOS // 1000
_MEAN_MONTH = 2_629_746 * 10**6
# Counting from 9,000 years before 1970 keeps dividends positive, so that plain division rounds down.
_LONG_AGO = 2**58

# Gives the first and the last tick that a grid will be asked about, if a condition holds.
Extent = Callable[[Truth], tuple[Number, Number]]

# Gives a value a name, and returns what to write for it.
Keep = Callable[[str, Number], Number]


def _in_place(name: str, sql: Number) -> Number:
    return sql


class Place(NamedTuple):
    holding: Number  # the bin that holds a moment
    before: Number  # the last bin that starts strictly before it


class Bins(ABC):
    """Bins numbered in time order. Only differences between their numbers mean anything."""

    is_costly = False  # to place a moment: do it once for each row, and carry the `slot`

    @abstractmethod
    def place(self, moment: Moment) -> Place: ...

    @abstractmethod
    def start(self, number: Number) -> Moment: ...

    def slot(self, moment: Moment, keep: Keep = _in_place) -> Number:
        """A place as one number: the sum of its two."""
        return plus(*self.place(moment))

    def bin_start(self, moment: Moment, keep: Keep) -> Moment:
        return self.start(self.place(moment).holding)

    def exists(self, number: str) -> Truth:
        return True


def unpack(axis: Axis, slot: Number) -> Place:
    return Place(axis.target.shift_right(plus(slot, 1), 1), axis.target.shift_right(slot, 1))


class Steps(Bins):
    """Equal steps on an integer axis."""

    def __init__(self, axis: Axis, origin: Number, bin_width: Number) -> None:
        self.target, self.origin, self.bin_width = axis.target, origin, bin_width

    def place(self, moment: Moment) -> Place:
        offset = moment.tick if self.origin == 0 else self.target.checked(minus(moment.tick, self.origin))
        floor = self.target.floor_div
        return Place(floor(offset, self.bin_width), floor(minus(offset, 1), self.bin_width))

    def start(self, number: Number) -> Moment:
        return Moment(plus(self.origin, times(number, self.bin_width)))


class Nanoseconds(Bins):
    """Equal steps that are no whole number of microseconds. They reach 292 years from the origin."""

    def __init__(self, axis: Axis, origin: Moment, bin_width: Number) -> None:
        self.axis, self.target = axis, axis.target
        self.origin, self.steps = origin, Steps(axis, 0, bin_width)

    def place(self, moment: Moment) -> Place:
        return self.steps.place(Moment(distance(self.axis, self.origin, moment, True)))

    def start(self, number: Number) -> Moment:
        nanos = plus(self.steps.start(number).tick, self.origin.nanos)
        tick = plus(self.origin.tick, self.target.floor_div(nanos, 1000))
        return Moment(tick, self.target.floor_mod(nanos, 1000))


class Elapsed(Bins):
    """Equal steps of elapsed time."""

    def __init__(self, axis: Axis, origin: Moment, bin_width: Number) -> None:
        self.target, self.nanos, self.bin_width = axis.target, origin.nanos, bin_width
        lead = times(self.target.div(_LONG_AGO, bin_width), bin_width)
        self.first = axis.scope.fact("first_start", minus(self.target.mod(origin.tick, bin_width), lead))

    def place(self, moment: Moment) -> Place:
        holding = minus(moment.tick, plus(self.first, one_if_less(moment.nanos, self.nanos)))
        before = minus(moment.tick, minus(plus(self.first, 1), one_if_less(self.nanos, moment.nanos)))
        return Place(self.target.div(holding, self.bin_width), self.target.div(before, self.bin_width))

    def start(self, number: Number) -> Moment:
        return Moment(plus(times(number, self.bin_width), self.first), self.nanos)


class Calendar(Bins):
    """Months, or days in a zone. A bin is found by guessing high from the mean width and stepping back.

    Given the extent of the data, the starts are computed once into a table, so no row pays for the zone.
    """

    is_costly = True

    def __init__(
        self, axis: Axis, grid: Grid, origin: Moment, count: Number, extent: tuple[Number, Number] | None
    ) -> None:
        self.axis, self.target, self.origin = axis, axis.target, origin
        self.has_origin = grid.origin is not None
        self.wall_origin = axis.scope.fact("wall_origin", axis.wall(origin.tick)) if self.has_origin else 0
        amount = grid.bin_width.amount
        self.in_months = grid.bin_width.unit is Unit.MONTHS
        self.whole_days = self.in_months or amount % DAY_NANOS == 0
        self.step = times(amount if self.in_months else amount // 1000, count)
        self.mean = times(self.step, _MEAN_MONTH) if self.in_months else self.step
        self.narrowest = amount * _MEAN_MONTH if self.in_months else max(amount // 1000, DAY)
        # How far a start can lie from its mean place: no zone's offset has moved by more than 26 hours.
        self.drift = 12 * DAY if self.in_months else 26 * DAY // 24
        self.tries = 2 + 2 * self.drift // self.narrowest
        self.tick: Callable[[Number], Number] = self._computed
        self.table_start: Number | None = None
        if extent:
            scope, (first, last) = axis.scope, extent
            last = scope.setting("last_tick", last)
            axis.clock.check_zone_covers(last)
            # From here on, a bin's number is its place in the table.
            skipped = scope.setting("skipped_bins", minus(self._guess(first), self.tries))
            self.table_start = scope.setting(
                "table_start", plus(minus(origin.tick, self.drift), times(skipped, self.mean))
            )
            count = plus(self._guess(last), 1)
            self.tick = self.target.tabulate(scope, count, lambda k: self._computed(plus(k, skipped)))

    def _guess(self, tick: Number) -> Number:
        if self.table_start is None:
            return self._bins_between(minus(self.origin.tick, self.drift), tick)
        return self.target.div(minus(tick, self.table_start), self.mean)

    def _bins_between(self, start: Number, end: Number) -> Number:
        lead = self.target.div(2 * _LONG_AGO, self.mean)
        return minus(self.target.div(plus(end, minus(times(lead, self.mean), start)), self.mean), lead)

    def _computed(self, number: Number) -> Number:
        offset, rest = times(number, self.step), 0 if self.whole_days else "rest"
        if self.in_months:
            wall = self.axis.clock.add_months(self.wall_origin, offset)
        else:
            rest = rest and self.target.mod(offset, DAY)
            offset = minus(offset, rest)
            wall = plus(self.wall_origin, offset)
        # The origin may be the first of two instants that the clock shows alike.
        at_origin = self.has_origin and self.axis.zoned is not False and f"{offset} = 0"
        return plus(choose(at_origin, self.origin.tick, self.axis.instant(wall)), rest)

    def start(self, number: Number) -> Moment:
        return Moment(self.tick(number), self.origin.nanos)

    def _search(self, moment: Moment, guess: Number, tries: int, result: Callable[[Number], Number]) -> str:
        *higher, lowest = (minus(guess, back) for back in range(tries))
        arms = ((negated(precedes(moment, self.start(number))), result(number)) for number in higher)
        return case(*arms, otherwise=result(lowest))

    def slot(self, moment: Moment, keep: Keep = _in_place) -> Number:
        def slot_in(number: Number) -> Number:
            return minus(times(number, 2), choose(precedes(self.start(number), moment), 0, 1))

        return self._search(moment, keep("guess", self._guess(moment.tick)), self.tries, slot_in)

    def place(self, moment: Moment) -> Place:
        return unpack(self.axis, self.slot(moment))

    def bin_start(self, moment: Moment, keep: Keep) -> Moment:
        guess, tries = self._guess(moment.tick), self.tries
        if self.table_start is None and self.whole_days and not self.in_months:
            # Without a table each try costs a zone lookup, and the wall clock gives a closer guess.
            guess = self._bins_between(
                minus(self.wall_origin, self.has_origin * DAY // 8), self.axis.wall(moment.tick)
            )
            tries = 2 + self.has_origin
        return Moment(self._search(moment, keep("guess", guess), tries, self.tick), self.origin.nanos)

    def exists(self, number: str) -> Truth:
        # Where a zone skips a whole day, that day's bin starts with the next one.
        return self.narrowest >= 2 * DAY or less(self.tick(number), self.tick(plus(number, 1)))


class Either(Bins):
    """One of two grids, where only the engine knows which."""

    is_costly = True

    def __init__(self, axis: Axis, condition: Truth, then: Bins, otherwise: Bins) -> None:
        self.axis, self.condition, self.then, self.otherwise = axis, condition, then, otherwise

    def _moment(self, then: Moment, otherwise: Moment) -> Moment:
        return Moment(*(choose(self.condition, *parts) for parts in zip(then, otherwise, strict=True)))

    def slot(self, moment: Moment, keep: Keep = _in_place) -> Number:
        return choose(self.condition, self.then.slot(moment, keep), self.otherwise.slot(moment))

    def place(self, moment: Moment) -> Place:
        return unpack(self.axis, self.slot(moment))

    def start(self, number: Number) -> Moment:
        return self._moment(self.then.start(number), self.otherwise.start(number))

    def bin_start(self, moment: Moment, keep: Keep) -> Moment:
        return self._moment(self.then.bin_start(moment, keep), self.otherwise.bin_start(moment, keep))

    def exists(self, number: str) -> Truth:
        exists = self.then.exists(number)
        return exists if isinstance(exists, bool) else case((self.condition, exists), otherwise="TRUE")


def make_bins(axis: Axis, grid: Grid, extent: Extent | None) -> Bins:
    length = grid.bin_width
    count = axis.amount("bin_width", length)
    origin = axis.point("origin", grid.origin, "the origin")
    if grid.origin is not None:
        axis.check_fits(origin, "the origin")
    if length.unit is Unit.STEPS:
        return Steps(axis, origin.tick, times(length.amount, count))
    if length.unit is Unit.MONTHS:
        return Calendar(axis, grid, origin, count, extent and extent(True))
    axis.check_fits(axis.later(Moment(0), length, count), "the bin width")
    if length.amount % 1000:
        is_long = negated(less(times(length.amount, count), DAY_NANOS))
        axis.scope.check(
            all_of(axis.zoned, is_long), "in a zone, a bin width of a day or more must be whole microseconds"
        )
        return Nanoseconds(axis, origin, times(length.amount, count))
    bin_width = times(length.amount // 1000, count)
    is_long = length.amount >= DAY_NANOS or negated(less(bin_width, DAY))
    by_calendar = all_of(axis.zoned, is_long)
    if by_calendar is False:
        return Elapsed(axis, origin, bin_width)
    calendar = Calendar(axis, grid, origin, count, extent and extent(by_calendar))
    return (
        calendar
        if by_calendar is True
        else Either(axis, by_calendar, calendar, Elapsed(axis, origin, bin_width))
    )
