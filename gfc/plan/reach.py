"""The range that a clause's result is limited to, and what its bins need of the rows outside it."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Method
from gfc.plan.axis import BOUNDS, Axis
from gfc.plan.clock import Moment
from gfc.plan.ruler import Ruler, Side
from gfc.plan.scope import column_of
from gfc.plan.target import Target
from gfc.sql.nodes import Col, Expr, Given, Raw, all_of, form, named, once, op, walk
from gfc.sql.steps import STAR, Join, Step, star_of, whole

_METHODS = {Side.BEFORE: Method.FFILL, Side.AFTER: Method.BFILL}


class Reach:
    def __init__(self, clause: ir.GapFill, target: Target, axis: Axis) -> None:
        self.clause, self.target, self.axis, self.scope = clause, target, axis, axis.scope
        self.ruler = target.ruler(axis.clock) if axis.is_time else Ruler(axis.clock, target.syntax)
        self.keys = [column_of(key) for key in clause.partition]
        self.source = self.scope.read([axis.time], f"{clause.prefix}i")
        self.time = self.own(axis.time)
        self.edges = {Side.BEFORE: self.scope.fresh("since"), Side.AFTER: self.scope.fresh("until")}

    def bound(self, side: Side, *, in_place: bool = False) -> Moment | None:
        """FROM or TO in microseconds, if no row of the result lies beyond it."""
        clause = self.clause
        point, (name, label) = (clause.start, clause.end)[side > 0], BOUNDS[side > 0]
        varies = clause.for_each and isinstance(point, ir.Expression) and point.may_read_columns
        if point is None or varies or not clause.one_row_per_bin:
            return None
        if in_place and isinstance(point, ir.Expression) and point.is_steady:
            return self.axis.point(name, point, label, form("{}", Raw(point.sql), is_atom=False))
        return self.axis.point(name, point, label)

    def limit_at(self, moment: Moment, side: Side) -> Expr:
        mark = self.ruler.mark_at(moment, side)
        return (
            once(f"limit_{side.word}", mark) if any(isinstance(each, Given) for each in walk(mark)) else mark
        )

    def limits(self) -> dict[Side, Expr]:
        """The marks beyond which no bin is wanted, on the sides where the nearest values can be found."""
        bounds = {side: bound for side in Side if (bound := self.bound(side))}
        limits = {side: self.limit_at(self.axis.clock.in_ticks(at), side) for side, at in bounds.items()}
        # An outer filter is likely to be narrower than a bound.
        comparisons = {Side(1 if each.operator[0] == "<" else -1): each for each in self.clause.time_filter}
        limits |= self.ruler.marks_of(comparisons)
        return {side: limits[side] for side in Side if side in limits and self._is_plainly_carried(side)}

    def fills(self, side: Side) -> list[ir.Fill]:
        """Those that take a value from that side."""
        methods = Method.LINEAR, Method.NEAREST, _METHODS[side]
        return [fill for fill in self.clause.fills if fill.method in methods]

    def _carried(self, side: Side) -> list[ir.Aggregate]:
        filled = {fill.column.sql for fill in self.fills(side)}
        return [each for each in self.clause.aggregates if each.column.sql in filled]

    def _is_plainly_carried(self, side: Side) -> bool:
        """Of any other aggregate, a single row does not show whether its bin has a value."""
        return all(each.function for each in self._carried(side))

    def has_values(self, side: Side) -> list[Expr]:
        """For each column that is carried from that side, a test of whether a row gives it a value."""
        columns = [fill.column for fill in self.fills(side)]
        if self.clause.aggregates:
            columns = [
                each.argument for each in self._carried(side) if each.argument and each.function != "count"
            ]
        return [op("present", self.own(column)) for column in dict.fromkeys(map(column_of, columns))]

    def whole_bin(self, moment: Moment, side: Side) -> Moment:
        """With AGGREGATE, the start of the moment's bin, or of the next one."""
        grid = self.axis.grid
        if not self.clause.aggregates:
            return moment
        return grid.start(named(f"bin_{side.word}", grid.place(moment).holding) + int(side > 0))

    def widened(self, side: Side) -> Expr:
        """The edge of that side, moved out so that its bin is aggregated whole."""
        edge = self.edges[side]
        return self.ruler.mark_at(self.whole_bin(self.ruler.moment(edge, side), side), side)

    def is_kept(self, side: Side, edge: Expr) -> Expr:
        mark = self.ruler.mark(self.time)
        return mark < edge if self.clause.aggregates and side > 0 else ~side.passes(mark, edge)

    def own(self, column: Col) -> Expr:
        """A column of the input row."""
        return of(self.source.alias, column)

    def matches(self, keys: list[Col], alias: str) -> Expr:
        """A NULL key matches nothing: Postgres can neither hash nor look up a test that would let it."""
        return all_of(self.own(key).eq(of(alias, key)) for key in keys)

    def rows(self, where: Expr, *joins: Join) -> Step:
        """Whole input rows."""
        rows = whole(self.source, {STAR: star_of(self.source)}, where)
        rows.joins, rows.is_sealed = list(joins), True
        return rows


def of(alias: str, column: Col) -> Expr:
    return Raw(f"{alias}.{column.sql}")
