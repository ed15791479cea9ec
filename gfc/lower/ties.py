"""Orders rows that share a time after the large sort, which is much quicker on keys of a fixed size."""

from __future__ import annotations

from gfc.ir import Method
from gfc.lower.plan import Plan
from gfc.sql import NL, all_of, bracketed, case, named, select, union_all

IS_TIE = "t = prev_t"


def settle(plan: Plan, pairs: str, columns: list[str], is_needed: str) -> str:
    """Gives a pair the values that it would have had, if tied rows had been sorted in order.

    `pairs` holds every pair of tied rows. The gap before a tie sees its first value, the next its last.
    """
    scope, names = plan.scope, [each.name for each in plan.carried]
    sides = (
        select([*plan.keys, "t", *(side + name for name in names)], pairs, IS_TIE) for side in ("", "prev_")
    )
    order = f"ORDER BY {', '.join(plan.tie_order)}"
    ends, settled, times = {}, {name: name for name in columns}, {}
    for name, method in plan.carried:
        for end, side, unused_by in (("first", "", Method.FFILL), ("last", "prev_", Method.BFILL)):
            if method is not unused_by:
                ends[f"{name}_{end}"] = f"{end}({name} {order}) FILTER (WHERE {name} IS NOT NULL)"
                own = f"p.{side}{name}"
                settled[side + name] = case(
                    (f"{side}tie.tied_t IS NULL", own), otherwise=f"{side}tie.{name}_{end}"
                )
                times[f"{side}tie"] = f"{side}t"
    group = {f"tied_{key}": key for key in plan.keys} | {"tied_t": "t"}
    # HAVING drops nothing, but the planner then expects fewer ties than pairs, and hashes the ties.
    grouping = f"GROUP BY {', '.join(group)} HAVING count(*) > 1"
    ties = select(named(group | ends), bracketed(union_all(*sides)), True, grouping)
    step, source = scope.step("ties", ties, reuse=scope.target.once), f"{pairs} AS p"
    for alias, time in times.items():
        same_keys = (f"{alias}.tied_{key} IS NOT DISTINCT FROM {key}" for key in plan.keys)
        source += f"{NL}LEFT JOIN {step} AS {alias} ON {all_of(*same_keys, f'{alias}.tied_t = {time}')}"
    return scope.step("settled", select(named(settled), source, is_needed), reuse=scope.target.inline)
