"""How an engine turns a time column into numbers, and back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from gfc import ir
from gfc.ir import Kind, Unit
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    FALSE,
    NULL,
    ZERO,
    Col,
    Expr,
    Number,
    Raw,
    Text,
    bigint,
    choose,
    expr,
    floor_div,
    floor_mod,
    op,
)

SECOND = 10**6
DAY = 86_400 * SECOND
HAS_OFFSET = "[0-9]:[0-9.]+ *([Zz]|UTC|[+-][0-9])"  # finds a zone after the time of day

# Gives a value a column that is computed once for each gap, and not for each of its bins.
PerGap = Callable[[str, Expr], Expr]


class Moment(NamedTuple):
    """A place on the axis: a count of ticks from 1970, and the thousandths of a tick past that."""

    tick: Expr
    rest: Expr = ZERO

    def precedes(self, other: Moment) -> Expr:
        return self.tick < other.tick + one_if_less(self.rest, other.rest)

    def equals(self, other: Moment) -> Expr:
        return self.tick.eq(other.tick) & self.rest.eq(other.rest)


def one_if_less(rest: Expr, other: Expr) -> Expr:
    return ZERO if other == ZERO else op("if", rest < other, 1)


def either(condition: Expr, then: Moment, otherwise: Moment) -> Moment:
    return Moment(*(choose(condition, *parts) for parts in zip(then, otherwise, strict=True)))


class Reading(NamedTuple):
    """An origin or a bound of any type, in microseconds. `wall` is NULL if it is no time."""

    wall: Expr
    nanos: Expr = ZERO
    is_instant: Expr = FALSE  # it has a zone or an offset of its own
    instant: Expr = NULL


class Clock(ABC):
    """A tick is a microsecond, or a nanosecond where the column has those, or a day for a known DATE.

    A stamp is a row's time in the form that is sorted and carried: its tick, unless it has a rest too.
    """

    is_zoned: Expr = FALSE
    is_date: Expr = FALSE
    per_micro: Expr = Number(1)  # ticks in a microsecond
    counts_days = False
    has_rests = False  # a row's time may lie between two ticks
    is_costly = False  # to stamp a time
    earliest: int | None = None  # a microsecond days before any time, yet far from the limit of 64 bits

    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        self.scope, self.time, self.type = scope, time, time.type
        self.zone = Raw(grid.zone_template) if grid.zone_template else Text(grid.zone) if grid.zone else None
        bin_width, origin = grid.bin_width, grid.origin
        self.has_fine_bins = bin_width.unit is Unit.NANOS and bin_width.amount % 1000 != 0
        self.on_seconds = (  # every bin is known to start on a whole second
            (bin_width.unit is Unit.MONTHS or bin_width.amount % 10**9 == 0)
            and not isinstance(origin, ir.Expression)
            and not (isinstance(origin, ir.TimeLiteral) and origin.wall % 10**9)
        )

    def learn_type(self, is_kind: Callable[..., Expr]) -> None:
        """Sets what follows from the column's type: now if it is known, and else when the query runs."""
        if self.type:
            self.counts_days = self.type.kind is Kind.DATE
            self.is_zoned, self.is_date = expr(self.type.kind is Kind.TIMESTAMP_TZ), expr(self.counts_days)
        else:
            self.is_zoned, self.is_date = is_kind(self.time, Kind.TIMESTAMP_TZ), is_kind(self.time, Kind.DATE)

    @property
    def unit(self) -> str:
        """What a tick is, for a comment."""
        if self.counts_days:
            return "days"
        if isinstance(self.per_micro, Number):
            return "microseconds" if self.per_micro.value == 1 else "nanoseconds"
        return "microseconds (nanoseconds if the column has them)"

    def in_ticks(self, micros: Moment) -> Moment:
        if self.counts_days:
            return Moment(micros.tick // DAY)
        if self.per_micro == Number(1):
            return micros
        finer = micros.rest * self.per_micro
        return Moment(micros.tick * self.per_micro + finer // 1000, finer % 1000)

    def in_micros(self, moment: Moment) -> Moment:
        if self.counts_days:
            return Moment(moment.tick * DAY)
        if self.per_micro == Number(1):
            return moment
        return Moment(
            floor_div(moment.tick, self.per_micro), floor_mod(moment.tick, self.per_micro) + moment.rest
        )

    def finest(self) -> Expr:
        """The column's smallest step below a second, in nanoseconds."""
        return Number(10 ** (9 - (6 if self.type is None or self.type.scale is None else self.type.scale)))

    def has_time(self) -> Expr:
        return ~self.time.is_null()

    def difference(self, later: Expr, earlier: Expr) -> Expr:
        return later - earlier

    def moment(self, stamp: Expr) -> Moment:
        return Moment(stamp)

    def stamp_of(self, moment: Moment) -> Expr:
        return moment.tick

    def sort_keys(self, stamp: Expr) -> list[Expr]:
        return [stamp]

    def sample(self, time: Expr) -> Expr | None:
        """Where times have several spellings: what `value` needs to know of a row's time."""
        return None

    def bin_start(self, own: Moment, start: Moment) -> Expr:
        """`value(start)`, on a row whose time column is at hand and lies at `own`."""
        return self.value(start, lambda _, value: value)

    def own_floor(self, origin: Moment, bin_width: int) -> tuple[Expr, Expr]:
        """A condition on a row's time, and a quick way to the start of its bin where that holds.

        The bins are even, and `origin` is at most three of them before `earliest`.
        """
        return FALSE, NULL

    def comparable(self, moment: Moment) -> Expr:
        """A time to compare the column with. Where that cannot hold the moment, one next to it will do."""
        return self.value(moment._replace(tick=bigint(moment.tick)), lambda _, value: value)

    @abstractmethod
    def stamp(self) -> Expr:
        """Of the time column. Only a target that cannot store asks this of a NULL."""

    @abstractmethod
    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        """The time at `moment`, in the column's type."""

    @abstractmethod
    def read(self, value: Expr) -> Reading: ...

    def epoch(self) -> Expr:
        """The microsecond at which 1970 began: in the session's zone, if the column is zoned."""
        return choose(self.is_zoned, self.to_instant(ZERO), 0)

    def to_wall(self, micros: Expr) -> Expr:
        """What the clock of the grid's zone, or else the session's, shows at that instant."""
        raise NotImplementedError

    def to_instant(self, wall: Expr) -> Expr:
        """The reverse. A skipped time moves forward, and a repeated one is the later instant."""
        raise NotImplementedError

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        """Stops at the end of the month."""
        raise NotImplementedError
