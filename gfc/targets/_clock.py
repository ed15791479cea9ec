"""How an engine turns a time column into moments, and back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from gfc.ir import Expression, Grid, Kind, TimeLiteral, Type, Unit
from gfc.sql import Keep, Moment, Number, Truth
from gfc.targets._values import Arm

if TYPE_CHECKING:
    from gfc.lower.scope import Scope

# Finds a zone after the time of day.
HAS_OFFSET = ":[0-9.]+ ?([Zz]|UTC|[+-][0-9])"


class Reading(NamedTuple):
    """An origin or a bound, of any time type or text. `wall` is NULL if it is no time."""

    wall: Number
    nanos: Number = 0
    is_instant: Truth = False  # it has a zone or an offset of its own
    instant: Number = 0


class Clock(ABC):
    """A stamp is a time in the form that the engine sorts and carries most cheaply: by default its tick."""

    stamps_keep_type = False
    is_wordy = False  # its conversions are too long to repeat

    def __init__(self, scope: Scope, like: str, type_: Type | None, grid: Grid, what: str) -> None:
        self.what = what  # the column, as messages call it
        self.scope, self.target, self.like, self.type, self.grid = scope, scope.target, like, type_, grid

    def is_kind(self, kind: Kind) -> Truth:
        return self.type.kind is kind if self.type else self.target.is_kind(self.like, kind)

    @property
    def zoned(self) -> Truth:
        return self.is_kind(Kind.TIMESTAMP_TZ)

    @property
    def is_date(self) -> Truth:
        return self.is_kind(Kind.DATE)

    @property
    def finest(self) -> Number:
        """The column's smallest step below a second, in nanoseconds."""
        if self.type is None:
            return self.finest_of_unknown()
        step: int = 10 ** (9 - (6 if self.type.scale is None else self.type.scale))
        return step

    @property
    def on_seconds(self) -> bool:
        """Whether every bin is known to start on a whole second."""
        bin_width, origin = self.grid.bin_width, self.grid.origin
        if isinstance(origin, Expression) or (isinstance(origin, TimeLiteral) and origin.wall % 10**9):
            return False
        return bin_width.unit is Unit.MONTHS or bin_width.amount % 10**9 == 0

    def finest_of_unknown(self) -> Number:
        return 1

    @property
    def offset_spread(self) -> int:
        """The most by which two offsets of the zone can differ, in ticks."""
        return 26 * 3600 * 10**6

    def comparable(self, time: str) -> str:
        """A cheap value that is in time order, or nearly."""
        return time

    def extent(self, earliest: str, latest: str) -> tuple[Number, Number]:
        """Ticks that enclose all times between two `comparable` values."""
        return self.moment(self.stamp(earliest)).tick, self.moment(self.stamp(latest)).tick

    def is_present(self, time: str) -> str:
        return f"{time} IS NOT NULL"

    def marks(self, time: str) -> dict[str, str]:
        """What to keep of a row's time: first its stamp, as `t`."""
        return {"t": self.stamp(time)}

    def per_gap(self) -> dict[str, Number]:
        """What `value` needs of the marks of a gap's two rows."""
        return {"t": "t"} if self.stamps_keep_type and not self.type else {}

    def value_beside(self, moment: Moment, time: str) -> Arm:
        """`value`, for a row that has the time `time`, which may be NULL."""
        return self.value(moment)

    def value_in_gap(self, moment: Moment, keep: Keep) -> Arm:
        """`value`, where `keep` names what is computed once for each gap."""
        return self.value(moment)

    def order(self, stamp: str) -> list[str]:
        return [stamp]

    def moment(self, stamp: str) -> Moment:
        return Moment(stamp)

    def check_zone_covers(self, tick: Number) -> None:  # noqa: B027
        """Fails where the zone's rules are not known as far as `tick`."""

    @abstractmethod
    def stamp(self, time: str) -> str: ...

    @abstractmethod
    def value(self, moment: Moment) -> Arm:
        """The time at `moment`."""

    @abstractmethod
    def read(self, name: str, sql: str) -> Reading: ...

    @abstractmethod
    def to_wall(self, tick: Number) -> Number:
        """What the clock of the grid's zone, or else the session's, shows at `tick`."""

    @abstractmethod
    def to_instant(self, wall: Number) -> Number:
        """The reverse. A skipped time moves forward, and a repeated one is the later instant."""

    @abstractmethod
    def add_months(self, wall: Number, months: Number) -> Number:
        """Clamps to the end of the month."""


class Counter(Clock):
    """An integer axis."""

    zoned = is_date = False

    def stamp(self, time: str) -> str:
        return self.target.bigint(time)

    def value(self, moment: Moment) -> Arm:
        return Arm(True, str(moment.tick), Kind.INTEGER)

    def read(self, name: str, sql: str) -> Reading:
        return Reading(self.target.whole_number(sql))

    def to_wall(self, tick: Number) -> Number:
        return tick

    def to_instant(self, wall: Number) -> Number:
        return wall

    def add_months(self, wall: Number, months: Number) -> Number:
        raise AssertionError("the front end refuses months on an integer axis")
