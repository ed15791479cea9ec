"""Says which bins are missing between a row and the one before it."""

from __future__ import annotations

from gfc.lower.axis import precedes
from gfc.lower.plan import Plan
from gfc.lower.scope import Columns
from gfc.sql import Moment, Number, Truth, all_of, bare, choose, negated, plus


def measure(plan: Plan, pairs: str) -> tuple[str, dict[str, Number]]:
    """Returns a step, and over it the columns that describe a gap: `is_gap`, `first_bin` and `last_bin`."""
    scope, target, clock = plan.scope, plan.scope.target, plan.axis.clock
    ticks, ends = Columns(), Columns()
    start, end = ticks.moment("prev_", clock.moment("prev_t")), ticks.moment("", clock.moment("t"))
    place, after_previous = plan.place(end), bare(plus(plan.place(start, "prev_").holding, 1))
    if plan.bounds:
        low, high = (plan.bins.place(bound).before for bound in plan.bounds)
        ends["first_bin"] = target.greatest(after_previous, scope.fact("from_bin", plus(low, 1)))
        ends["last_bin"] = target.least(place.before, scope.fact("to_bin", high))
    else:
        ends["first_bin"] = f"coalesce({after_previous}, {bare(place.holding)})"
        ends["last_bin"] = place.before
    is_gap = all_of(
        "first_bin <= last_bin", not plan.is_thinned or "NOT no_gap", _is_short_enough(plan, start, end)
    )
    gap: dict[str, Number] = {"is_gap": str(is_gap), "first_bin": "first_bin", "last_bin": "last_bin"}
    return scope.extend("bounded", scope.extend("timed", pairs, ticks), ends), gap | clock.per_gap()


def _is_short_enough(plan: Plan, start: Moment, end: Moment) -> Truth:
    max_gap, axis = plan.clause.max_gap, plan.axis
    if max_gap is None:
        return True
    if plan.bounds:
        start, end = _or_else(start, plan.bounds[0]), _or_else(end, plan.bounds[1])
    else:
        start = _or_else(start, plan.bins.start("first_bin"))
    return negated(precedes(axis.later(start, max_gap, axis.amount("max_gap", max_gap)), end))


def _or_else(moment: Moment, edge: Moment) -> Moment:
    nanos = choose(f"{moment.tick} IS NULL", edge.nanos, moment.nanos)
    return Moment(f"coalesce({moment.tick}, {bare(edge.tick)})", nanos)
