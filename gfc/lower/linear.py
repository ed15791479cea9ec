"""LINEAR: floats by the usual formula, integers and DECIMALs exactly."""

from __future__ import annotations

from typing import NamedTuple

from gfc.ir import Column, Kind
from gfc.lower.axis import elapsed
from gfc.lower.readings import Plan
from gfc.sql import Moment, Number, all_of, any_of, case, choose, differs, negated
from gfc.targets import Arm


class Linear(NamedTuple):
    per_gap: dict[str, Number]
    per_bin: dict[str, Number]
    arms: list[Arm]


def linear(plan: Plan, name: str, column: Column, time: Moment, has_nanos: bool) -> Linear:
    """Interpolates the carried column `name` at `time`. `has_nanos` says if bin starts can have any."""
    scope, target, clock = plan.scope, plan.scope.target, plan.axis.clock
    before, after = f"{name}_before", f"{name}_after"
    numbers = target.numbers(scope, column, name)
    start, end = clock.moment(f"{name}_from"), clock.moment(f"{name}_to")
    # Nanoseconds overflow after 292 years, so they are the unit only where some are in play.
    scale = choose(any_of(has_nanos, differs(start.nanos, 0), differs(end.nanos, 0)), 1000, 1)
    distance = elapsed(start, end, scale)
    per_gap: dict[str, Number] = {before: before, after: after, f"{name}_span": case(*numbers.faults, otherwise=distance)}

    def kept(suffix: str, sql: Number) -> Number:
        if isinstance(sql, int):
            return sql
        per_gap[f"{name}_{suffix}"] = sql
        return f"{name}_{suffix}"

    span = f"{name}_span"
    part = elapsed(Moment(kept("tick", start.tick), kept("nanos", start.nanos)), time, kept("scale", scale))
    per_bin: dict[str, Number] = {}
    arms = []
    if numbers.is_float is not False:
        low, high = target.double(before), target.double(after)
        fraction = f"({target.double(part)} / {target.double(span)})"
        arms.append(Arm(numbers.is_float, f"{low} + ({high} - {low}) * {fraction}", Kind.FLOAT))
    if numbers.is_float is not True:
        low, high = numbers.unscaled(before), numbers.unscaled(after)
        size = f"(abs({target.double(low)}) + abs({target.double(high)}) + 1) * {target.double(distance)}"
        is_exact = negated(numbers.is_float)
        small_low = kept("low", case((is_exact, case((f"{size} < 2e18", target.bigint(low))))))
        small_high = kept("high", case((is_exact, case((f"{size} < 2e18", target.bigint(high))))))
        wide = target.interpolate_wide(low, high, str(part), span)
        small = all_of(f"{small_low} IS NOT NULL", f"{small_high} IS NOT NULL")
        narrow = target.interpolate(str(small_low), str(small_high), str(part), span)
        per_bin[f"{name}_whole"] = case((small, narrow), (all_of(is_exact, f"{span} IS NOT NULL"), wide))
        arms += numbers.rescaled(f"{name}_whole", str(part), span)
    return Linear(per_gap, per_bin, arms)
