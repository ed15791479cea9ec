"""Finds the missing bins between the rows of each pair, and makes a row for each."""

from __future__ import annotations

from gfc.lower.axis import precedes
from gfc.lower.carry import may_have_gap
from gfc.lower.readings import Plan
from gfc.sql import Moment, Number, Truth, all_of, choose, named, negated, plus, select


def expand(plan: Plan, pairs: str, per_gap: dict[str, Number]) -> str:
    """Returns a step with the columns of `per_gap` and the number `bin` of each missing bin."""
    scope, target, place = plan.scope, plan.scope.target, plan.place()
    after_previous = plus(plan.place("prev_").holding, 1)
    if plan.bounds:
        start, end = (plan.bins.place(bound).before for bound in plan.bounds)
        first_bin, last_bin = scope.fact("from_bin", plus(start, 1)), scope.fact("to_bin", end)
        first, last = target.greatest(after_previous, first_bin), target.least(place.before, last_bin)
    else:
        first, last = f"coalesce({after_previous}, {place.holding})", place.before
    wanted = target.rarely(all_of(may_have_gap(plan), _is_short_enough(plan)))
    gaps = scope.step("gaps", select(named(per_gap | {"first_bin": first, "last_bin": last}), pairs, wanted))
    return target.series(scope, gaps, [*per_gap])


def _is_short_enough(plan: Plan) -> Truth:
    max_gap, axis = plan.clause.max_gap, plan.axis
    if max_gap is None:
        return True
    start, end = axis.clock.moment("prev_t"), axis.clock.moment("t")
    if plan.bounds:
        start, end = _or_else(start, plan.bounds[0]), _or_else(end, plan.bounds[1])
    else:
        start = _or_else(start, plan.bins.start(plan.place().holding))
    return negated(precedes(axis.later(start, max_gap, axis.amount("max_gap", max_gap)), end))


def _or_else(moment: Moment, edge: Moment) -> Moment:
    return Moment(f"coalesce({moment.tick}, {edge.tick})", choose(f"{moment.tick} IS NULL", edge.nanos, moment.nanos))
