"""Grids whose bins differ in length."""

from __future__ import annotations

from collections.abc import Callable

from gfc.ir import DAY_NANOS, Grid, Unit
from gfc.lower.axis import Axis, one_if_less, precedes
from gfc.lower.bins import DAY, LONG_AGO, Bins, Place, unpack
from gfc.sql import (
    Keep,
    Moment,
    Number,
    Truth,
    any_of,
    bare,
    case,
    choose,
    in_place,
    less,
    minus,
    negated,
    plus,
    times,
)

_MEAN_MONTH = 2_629_746 * 10**6


class Calendar(Bins):
    """Months, or days in a zone. A bin is guessed from the mean width, and then sought around the guess.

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
        # How far a start can lie from its mean place, and so how many bins a guess can be off.
        drift = 12 * DAY if self.in_months else axis.clock.offset_spread
        self.reach = (2 * drift + self.narrowest) // (2 * self.narrowest)
        self.is_regular: Truth = self.reach == 0  # each start is the nearest to its mean place
        self.tick: Callable[[Number], Number] = self._computed
        self.has_table = extent is not None
        if extent:
            self._tabulate(*extent)

    def _tabulate(self, earliest: Number, latest: Number) -> None:
        scope = self.axis.scope
        self.axis.clock.check_zone_covers(latest)
        first = scope.setting("table_from", minus(self._guess(earliest), self.reach + 2))
        last = scope.setting("table_to", plus(self._guess(latest), self.reach + 2))
        table = self.target.tabulate(scope, first, last, self._computed)
        self.tick = table.at
        if self.reach:
            is_regular = table.every(lambda k, start: f"{bare(self._guess(start))} = {bare(k)}")
            self.is_regular = scope.truth("is_regular", is_regular)

    def _guess(self, tick: Number) -> Number:
        """The bin whose mean place is the nearest."""
        return self._bins_between(minus(self.origin.tick, self.target.div(self.mean, 2)), tick)

    def _bins_between(self, start: Number, end: Number) -> Number:
        lead = self.target.div(2 * LONG_AGO, self.mean)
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

    def _search(self, moment: Moment, guess: Number, tries: range, result: Callable[[Number], Number]) -> str:
        *higher, lowest = (plus(guess, step) for step in reversed(tries))
        arms = ((negated(precedes(moment, self.start(number))), result(number)) for number in higher)
        return case(*arms, otherwise=result(lowest))

    @property
    def _tries(self) -> range:
        return range(-self.reach - 1, self.reach + 1)

    def slot(self, moment: Moment, keep: Keep = in_place) -> Number:
        def slot_in(number: Number) -> Number:
            return minus(times(number, 2), choose(precedes(self.start(number), moment), 0, 1))

        guess = keep("guess", self._guess(moment.tick))
        ahead = minus(moment.tick, self.tick(guess))
        nudge = minus(
            one_if_less(self.origin.nanos, moment.nanos), one_if_less(moment.nanos, self.origin.nanos)
        )
        side = self.target.sign(ahead if nudge == 0 else plus(times(ahead, 2), nudge))
        nearest = plus(minus(times(guess, 2), 1), side)
        return choose(self.is_regular, nearest, self._search(moment, guess, self._tries, slot_in))

    def place(self, moment: Moment) -> Place:
        return unpack(self.axis, self.slot(moment))

    def bin_start(self, moment: Moment, keep: Keep) -> Moment:
        guess, tries = self._guess(moment.tick), self._tries
        if not self.has_table and self.whole_days and self.reach:
            # Without a table each try costs a zone lookup, and the wall clock gives a closer guess.
            guess = self._bins_between(
                minus(self.wall_origin, self.has_origin * DAY // 8), self.axis.wall(moment.tick)
            )
            tries = range(-1 - self.has_origin, 1)
        return Moment(self._search(moment, keep("guess", guess), tries, self.tick), self.origin.nanos)

    def exists(self, number: str) -> Truth:
        # Where a zone skips a whole day, that day's bin starts with the next one.
        is_apart = less(self.tick(number), self.tick(plus(number, 1)))
        return self.narrowest >= 2 * DAY or any_of(self.is_regular, is_apart)


class Either(Bins):
    """One of two grids, where only the engine knows which."""

    is_costly = True

    def __init__(self, axis: Axis, condition: Truth, then: Bins, otherwise: Bins) -> None:
        self.axis, self.condition, self.then, self.otherwise = axis, condition, then, otherwise

    def _moment(self, then: Moment, otherwise: Moment) -> Moment:
        return Moment(*(choose(self.condition, *parts) for parts in zip(then, otherwise, strict=True)))

    def slot(self, moment: Moment, keep: Keep = in_place) -> Number:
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
