"""LINEAR: floats by the usual formula, integers and DECIMALs exactly."""

from __future__ import annotations

from gfc.ir import Column, Kind
from gfc.lower.axis import elapsed
from gfc.lower.expand import Stages
from gfc.lower.readings import Plan
from gfc.sql import Moment, any_of, case, choose, differs, minus, negated, plus, product, times
from gfc.targets import Arm, Ends


def linear(plan: Plan, name: str, column: Column, time: Moment, stages: Stages) -> list[Arm]:
    """Interpolates the carried column `name` at `time`."""
    target, clock, per_gap = plan.scope.target, plan.axis.clock, stages.per_gap
    numbers = target.numbers(plan.scope, column, name)
    before, after = (str(per_gap.keep(end, end)) for end in (f"{name}_before", f"{name}_after"))
    start, end = (stages.ends.moment(f"{at}_", clock.moment(at)) for at in (f"{name}_from", f"{name}_to"))
    # Nanoseconds overflow after 292 years, so they are the unit only where some are in play.
    scale = choose(any_of(time.nanos != 0, differs(start.nanos, 0), differs(end.nanos, 0)), 1000, 1)
    distance = case(*numbers.faults, otherwise=target.checked(elapsed(start, end, scale)))
    span = f"{name}_span"
    start = Moment(per_gap.keep(f"{name}_tick", start.tick), per_gap.keep(f"{name}_nanos", start.nanos))
    part = elapsed(start, time, per_gap.keep(f"{name}_scale", scale))
    per_gap[span] = distance
    if numbers.is_float is not True:
        per_gap[span], part = stages.spans.keep(span, distance), stages.parts.keep(f"{name}_part", part)
    low, high = target.double(before), target.double(after)
    rise = times(minus(high, low), product(target.double(part), "/", target.double(span)))
    if numbers.is_float is True:
        return [Arm(True, str(plus(low, rise)), Kind.FLOAT)]

    is_float = numbers.is_float
    if is_float and not target.folds_types:
        is_float = str(per_gap.keep(f"{name}_is_float", stages.ends.keep(f"{name}_is_float", is_float)))
    arms = [Arm(is_float, str(plus(low, rise)), Kind.FLOAT)]
    is_exact = negated(is_float)
    first, last = (
        stages.spans.shorten(f"{name}_{side}", case((is_exact, numbers.unscaled(value))))
        for side, value in (("first", before), ("last", after))
    )
    # Most gaps can be weighed in 64 bits, which is several times quicker.
    fits = f"(abs({target.double(first)}) + abs({target.double(last)}) + 1) * {span} < 2e18"
    base = per_gap.keep(f"{name}_base", case((fits, f"2 * {target.bigint(first)} * {span}")))
    slope = per_gap.keep(
        f"{name}_rise", case((fits, f"2 * ({target.bigint(last)} - {target.bigint(first)})"))
    )
    is_wide = per_gap.keep(f"{name}_is_wide", negated(fits))
    narrow = target.halved(target.div(plus(base, times(slope, part)), span))
    wide = target.interpolate_wide(name, Ends(first, last, span, negated(fits)), part, per_gap)
    whole = stages.wholes.keep(f"{name}_whole", case((str(is_wide), wide), otherwise=narrow))
    return arms + numbers.rescaled(str(whole), str(part), span)
