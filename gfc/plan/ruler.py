"""Compares the input's times as they are stored, so that an index or a file's statistics can do it."""

from __future__ import annotations

from enum import IntEnum

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock, Moment
from gfc.sql.nodes import NULL, TRUE, Expr, Number, Raw, all_of, call, cast, op, rewrite
from gfc.syntax import Syntax


class Side(IntEnum):
    BEFORE = -1
    AFTER = 1

    def passes(self, time: Expr, limit: Expr) -> Expr:
        """Whether the time lies further out than the limit."""
        return time < limit if self < 0 else time > limit

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def inmost(self) -> str:
        """The aggregate that finds the time nearest to the range."""
        return "max" if self < 0 else "min"

    @property
    def outmost(self) -> str:
        return Side(-self).inmost

    def furthest(self, left: Expr, right: Expr) -> Expr:
        return op("least" if self < 0 else "greatest", left, right)


class Ruler:
    """A mark is a time in the form that is cheapest to compare. By default it is the time itself."""

    def __init__(self, clock: Clock, syntax: Syntax) -> None:
        self.clock, self.syntax = clock, syntax

    def mark(self, time: Expr) -> Expr:
        return time

    def mark_at(self, moment: Moment, side: Side) -> Expr:
        """Only times that lie beyond the moment pass this mark."""
        return self.clock.comparable(moment)

    def moment(self, mark: Expr, side: Side) -> Moment:
        """No time with this mark lies further out."""
        stamp = rewrite(self.clock.stamp(), lambda node: mark if node == self.clock.time else None)
        return self.clock.moment(stamp)

    def marks_of(self, comparisons: dict[Side, ir.Comparison]) -> dict[Side, Expr]:
        """Marks that no time passes for which the comparisons hold."""
        is_local = self.clock.type is not None and self.clock.type.kind is Kind.TIMESTAMP
        return {
            side: self._on_any_clock(Raw(each.value), side)
            if is_local and each.may_be_zoned
            else Raw(each.value)
            for side, each in comparisons.items()
        }

    def _on_any_clock(self, value: Expr, side: Side) -> Expr:
        """Near a change of the clocks, local times do not compare with an instant in their own order.

        So this reads the instant by the offsets of both the day before and the day after.
        """
        local, day = self.syntax.timestamp_types[0], Raw("INTERVAL '23' HOUR")
        time = call("coalesce", value, cast(NULL, local))
        mark = side.furthest(cast(time - day, local) + day, cast(time + day, local) - day)
        if self.clock.type and (self.clock.type.scale or 0) > 6:  # the casts have cut its nanoseconds
            return op("-" if side < 0 else "+", mark, Raw("INTERVAL '1' SECOND"))
        return mark

    def is_inside(self, time: Expr, limits: dict[Side, Expr]) -> Expr:
        return all_of(~side.passes(time, limit) for side, limit in limits.items())

    # For an engine with indexes

    def probe_from(self, time: Expr, limit: Expr, side: Side) -> Expr:
        """A further condition, which tells the index where to begin a search for a time past the limit."""
        return TRUE

    def end(self, side: Side) -> Expr:
        """A mark that no time passes."""
        type_ = self.clock.type
        if type_ and type_.kind is not Kind.INTEGER:
            return cast("-infinity" if side < 0 else "infinity", type_.sql)
        return Number(side * (2**63 - 1))

    def stretches(self, time: Expr, since: Expr, until: Expr, is_kept: Expr) -> list[Expr]:
        """Conditions that the index serves. Just one holds for a time that `is_kept` between the marks."""
        return [is_kept]
