"""What a grid is, and the grids whose bins have one length."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from gfc.ir import DAY_NANOS
from gfc.lower.axis import Axis, distance, one_if_less
from gfc.sql import (
    Keep,
    Moment,
    Number,
    Truth,
    in_place,
    minus,
    plus,
    times,
)

DAY = DAY_NANOS // 1000
# Counting from 9,000 years before 1970 keeps dividends positive, so that plain division rounds down.
LONG_AGO = 2**58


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

    def slot(self, moment: Moment, keep: Keep = in_place) -> Number:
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
        lead = times(plus(self.target.div(LONG_AGO, bin_width), 2), bin_width)
        self.first = axis.scope.fact("first_start", minus(self.target.mod(origin.tick, bin_width), lead))

    def place(self, moment: Moment) -> Place:
        holding = minus(moment.tick, plus(self.first, one_if_less(moment.nanos, self.nanos)))
        before = minus(moment.tick, minus(plus(self.first, 1), one_if_less(self.nanos, moment.nanos)))
        return Place(self.target.div(holding, self.bin_width), self.target.div(before, self.bin_width))

    def start(self, number: Number) -> Moment:
        return Moment(plus(times(number, self.bin_width), self.first), self.nanos)
