"""SQLite's times do not sort as they are stored: they may be text with an offset, or Unix seconds."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import SECOND, Moment
from gfc.plan.ruler import Ruler, Side
from gfc.sql.nodes import (
    FALSE,
    Col,
    Expr,
    Number,
    Raw,
    all_of,
    any_of,
    call,
    case,
    choose,
    floor_div,
    form,
    once,
    op,
)
from gfc.sql.steps import Ref, Step, scalar
from gfc.targets.sqlite.clock import is_class

_IS_ALIKE = Col("is_alike")
_DAY = 86_400
_OFFSET = 15 * 3600  # seconds; no offset that SQLite reads is as long


class SQLiteRuler(Ruler):
    """A mark is a count of seconds, which SQLite may have rounded up. A row without one is always kept."""

    def mark(self, time: Expr) -> Expr:
        return choose(time < "", time, call("unixepoch", time))  # numbers sort before all text

    def mark_at(self, moment: Moment, side: Side) -> Expr:
        return floor_div(self.clock.in_micros(moment).tick, SECOND) + int(side > 0)

    def moment(self, mark: Expr, side: Side) -> Moment:
        return self.clock.in_ticks(Moment((mark + side) * SECOND))

    def marks_of(self, comparisons: dict[Side, ir.Comparison]) -> dict[Side, Expr]:
        """The filter compares text. Numbers sort before all text, so an upper limit alone says nothing."""
        values = {side: Raw(each.value) for side, each in comparisons.items()}
        if Side.BEFORE not in values:
            return {}
        self.clock.scope.legend |= {
            _OFFSET: "the longest offset",
            _OFFSET + _DAY: "a day and the longest offset",
        }
        days = {side: call("substr", value, 1, 10) for side, value in values.items()}
        are_times = all_of(call("date", day, "+0 days").eq(day) for day in days.values())
        are_numbers: Expr = FALSE
        if Side.AFTER in values and self.clock.type and self.clock.type.kind is not Kind.TEXT:
            are_numbers = all_of(is_class(value, "integer") for value in values.values())
        is_in_order = self._is_spelled_alike([*values.values()])
        marks = {}
        for side, value in values.items():
            exact = call("unixepoch", value) + 60 * (side > 0)  # the limit may end with its minutes
            widest = call("unixepoch", days[side]) + (_DAY + _OFFSET if side > 0 else -_OFFSET)
            mark = case((are_numbers, value), (are_times, choose(is_in_order, exact, widest)))
            marks[side] = once(f"limit_{side.word}", mark)
        return marks

    def _is_spelled_alike(self, values: list[Expr]) -> Expr:
        """Whether all times are written as these are, so that they sort in time order."""
        first, *others = (
            op(
                "||",
                "????-??-??",
                call("substr", op("||", each, " "), 11, 1),
                "??:??:??",
                call("substr", each, 20),
            )
            for each in values
        )
        scope = self.clock.scope
        differs = op("NOT GLOB", Raw(f"i.{self.clock.time.sql}"), first)
        is_alike = all_of(map(first.eq, others)) & ~form(
            "EXISTS (SELECT 1 FROM {} AS i WHERE {})", Ref(scope.input), differs
        )
        about = "Finds whether every time is spelled as the filter's are. If not, it shows only their days."
        step = Step("spelling", about, columns={_IS_ALIKE: is_alike}, is_stored=True, is_sealed=True)
        return scalar(step, _IS_ALIKE)

    def is_inside(self, time: Expr, limits: dict[Side, Expr]) -> Expr:
        is_outside = any_of(side.passes(self.mark(time), limit) for side, limit in limits.items())
        return ~call("coalesce", is_outside, FALSE)

    def probe_from(self, time: Expr, limit: Expr, side: Side) -> Expr:
        """Spells the limit like some time of the input. A poor guess makes the search slow, but not wrong."""
        scope = self.clock.scope
        some = form(
            "(SELECT i.{0} FROM {1} AS i WHERE i.{0} IS NOT NULL)", Raw(self.clock.time.sql), Ref(scope.input)
        )
        separator = call("substr", op("||", some, " "), 11, 1)
        written = call("replace", call("datetime", limit, "unixepoch"), " ", separator)
        return side.passes(
            time, once(f"search_{side.word}", choose(is_class(some, "integer"), limit, written))
        )

    def end(self, side: Side) -> Expr:
        return Number(side * 10**17)

    def stretches(self, time: Expr, since: Expr, until: Expr, is_kept: Expr) -> list[Expr]:
        """Numbers have a stretch of the index, and text has a wider one."""
        self.clock.scope.legend[_OFFSET] = "the longest offset"
        first = call("coalesce", call("datetime", since - _OFFSET, "unixepoch"), "")
        last = op("||", call("coalesce", call("date", until + _OFFSET, "unixepoch"), "9999"), "~")
        is_near = call("coalesce", _between(call("unixepoch", time), since, until), True)
        is_number = choose(time < "", time) >= since  # A test of the row alone would scan the table.
        return [_between(time, first, last) & is_near, _between(time, since, until) & is_number]


def _between(value: Expr, low: Expr, high: Expr) -> Expr:
    return form("{} BETWEEN {} AND {}", value, low, high, is_atom=False)
