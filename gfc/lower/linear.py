"""LINEAR: floats by the usual formula, integers and DECIMALs exactly."""

from __future__ import annotations

from gfc.ir import Column, Kind
from gfc.lower.axis import distance, elapsed
from gfc.lower.expand import Stages
from gfc.lower.plan import Plan
from gfc.sql import (
    Moment,
    Number,
    Truth,
    all_of,
    any_of,
    case,
    choose,
    differs,
    minus,
    negated,
    plus,
    product,
    times,
)
from gfc.targets import Arm, Ends

_SECOND = 10**6


def linear(plan: Plan, name: str, column: Column, time: Moment, stages: Stages) -> list[Arm]:
    """Interpolates the carried column `name` at `time`."""
    target, clock, per_gap = plan.scope.target, plan.axis.clock, stages.per_gap
    numbers, span = target.numbers(plan.scope, column, name), f"{name}_span"
    before, after = (str(per_gap.keep(end, end)) for end in (f"{name}_before", f"{name}_after"))
    start, end = (stages.ends.moment(f"{at}_", clock.moment(at)) for at in (f"{name}_from", f"{name}_to"))
    # Nanoseconds overflow after 292 years, so they are the unit only where some are in play.
    has_nanos = any_of(time.nanos != 0, differs(start.nanos, 0), differs(end.nanos, 0))
    scale = choose(has_nanos, 1000, 1)
    per_gap[span] = case(*numbers.faults, otherwise=distance(plan.axis, start, end, has_nanos))
    kept = Moment(per_gap.keep(f"{name}_tick", start.tick), per_gap.keep(f"{name}_nanos", start.nanos))
    part = elapsed(kept, time, per_gap.keep(f"{name}_scale", scale))
    is_float = numbers.is_float
    if is_float is not True:
        per_gap[span], part = stages.spans.keep(span, per_gap[span]), stages.parts.keep(f"{name}_part", part)
    if isinstance(is_float, str) and not target.folds_types:
        is_float = str(per_gap.keep(f"{name}_is_float", stages.ends.keep(f"{name}_is_float", is_float)))
    low, high = target.double(before), target.double(after)
    rise = times(minus(high, low), product(target.double(part), "/", target.double(span)))
    as_float = Arm(is_float, str(plus(low, rise)), Kind.FLOAT)
    if is_float is True:
        return [as_float]

    first, last = (
        stages.spans.shorten(f"{name}_{side}", case((negated(is_float), numbers.unscaled(value))))
        for side, value in (("first", before), ("last", after))
    )
    unit: Number = 1
    if plan.axis.is_time and clock.on_seconds:
        on_seconds = (f"{target.mod(moment.tick, _SECOND)} = 0" for moment in (start, end))
        unit = stages.spans.keep(f"{name}_unit", choose(all_of(*on_seconds, negated(has_nanos)), _SECOND, 1))
    whole = _exact(plan, name, Ends(first, last, span), part, unit, negated(is_float), stages)
    return [as_float, *numbers.rescaled(str(stages.wholes.keep(f"{name}_whole", whole)), str(part), span)]


def _exact(
    plan: Plan, name: str, ends: Ends, part: Number, unit: Number, is_exact: Truth, stages: Stages
) -> str:
    """Counted in seconds where they can be, most gaps are weighed in 64 bits: several times quicker."""
    target, per_gap = plan.scope.target, stages.per_gap
    low, high, span = target.bigint(ends.low), target.bigint(ends.high), target.div(ends.span, unit)
    size = f"(abs({target.double(ends.low)}) + abs({target.double(ends.high)}) + 1) * {span}"
    fits = all_of(is_exact, f"{size} < 2e18")
    base = per_gap.keep(f"{name}_base", case((fits, times(times(2, low), span))))
    rise = per_gap.keep(f"{name}_rise", case((fits, times(2, minus(high, low)))))
    steps = target.div(part, per_gap.keep(f"{name}_unit", unit))
    halves = target.div(plus(base, times(rise, steps)), span)
    narrow = minus(halves, target.div(halves, 2))  # which rounds half away from zero
    ends = Ends(per_gap.keep(f"{name}_first", ends.low), per_gap.keep(f"{name}_last", ends.high), ends.span)
    is_wide = f"{ends.low} IS NOT NULL AND {ends.high} IS NOT NULL"

    def keep(role: str, sql: Number) -> Number:
        return stages.parts.keep(f"{name}_{role}", case((f"{base} IS NULL", sql)))

    return case((f"{base} IS NOT NULL", narrow), (is_wide, target.interpolate_wide(ends, part, keep)))
