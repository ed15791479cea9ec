"""Pairs each row with the one before it, and finds the nearest known values on both sides of the pair.

The result has a row for each pair with a gap, maybe among others. For a carried column `v1` it has
`v1_before` and `v1_after` as the method needs them, and for LINEAR their times `v1_from` and `v1_to`.
"""

from __future__ import annotations

from typing import NamedTuple

from gfc.ir import Method, Source
from gfc.lower.gaps import measure
from gfc.lower.readings import Plan
from gfc.sql import all_of, any_of, case, named, select, union_all


class Lookup(NamedTuple):
    name: str
    column: str  # what to fetch ...
    where_known: str  # ... from the nearest row in which this is not NULL
    is_before: bool

    @property
    def value(self) -> str:
        return self.column if self.column == self.where_known else self.if_known(self.column)

    def if_known(self, sql: str) -> str:
        return case((f"{self.where_known} IS NOT NULL", sql))

    def of_pair(self) -> Lookup:
        """The same lookup among pairs, each of which also holds the row before it."""
        if not self.is_before:
            return self
        return self._replace(column=f"prev_{self.column}", where_known=f"prev_{self.where_known}")


def _lookups(plan: Plan) -> list[Lookup]:
    lookups = []
    for name, method in plan.carried:
        if method is not Method.BFILL:
            lookups.append(Lookup(f"{name}_before", name, name, True))
        if method is not Method.FFILL:
            lookups.append(Lookup(f"{name}_after", name, name, False))
        if method is Method.LINEAR:
            lookups += [Lookup(f"{name}_from", "t", name, True), Lookup(f"{name}_to", "t", name, False)]
    return lookups


def find_gaps(plan: Plan) -> str:
    """Returns a step that has the pairs with a gap, among others: `is_gap` tells."""
    scope, target, lookups = plan.scope, plan.scope.target, _lookups(plan)
    in_one_pass = not lookups or target.skips_nulls_quickly
    neighbours = {f"prev_{mark}": f"lag({mark}) OVER w" for mark in plan.marks}
    if in_one_pass:
        for lookup in lookups:
            nearest = f"{'lag' if lookup.is_before else 'lead'}({lookup.value}) IGNORE NULLS OVER w"
            neighbours[lookup.name] = nearest if lookup.is_before else f"coalesce({lookup.value}, {nearest})"
    else:
        neighbours |= {f"prev_{column.name}": f"lag({column.name}) OVER w" for column in plan.carried}
        neighbours["n"] = "row_number() OVER w"
    window = f"WINDOW w AS ({plan.window(*plan.order)})"
    pairs = scope.step("pairs", select(["*", *named(neighbours)], plan.rows, True, window))
    pairs, gap = measure(plan, pairs)
    kept = [*plan.keys, *gap]
    if in_one_pass:
        return scope.step(
            "spaced", select([*plan.keys, *named(gap), *(each.name for each in lookups)], pairs)
        )

    # Most gaps have their values right beside them. Runs of NULL are kept whole, with a value at each end.
    lookups = [lookup.of_pair() for lookup in lookups]
    columns = {name: name for name in (*plan.keys, "n", *(each.column for each in lookups))}
    spaced = scope.step("spaced", select(named(columns | gap | {"lacks_value": _lacks_value(plan)}), pairs))
    needed = select(["*"], spaced, "is_gap OR lacks_value")
    # An engine does not push an outer filter on the partition into a CTE that it stores.
    if target.has_indexes and plan.keys and plan.clause.relation.source is not Source.QUERY:
        return scope.step("carried", _look_up(plan, scope.step("needed", needed), kept, lookups))
    rows = scope.step("needed", needed, reuse=target.once)
    adjacent = select([*kept, *named({each.name: each.column for each in lookups})], rows, "NOT lacks_value")
    distant = _look_up(plan, scope.step("lacking", select(["*"], rows, "lacks_value")), kept, lookups)
    return scope.step("carried", union_all(adjacent, distant))


def _lacks_value(plan: Plan) -> str:
    own, previous = (
        any_of(*(f"{side}{each.name} IS NULL" for each in plan.carried)) for side in ("", "prev_")
    )
    return str(
        any_of(all_of(not plan.bounds or "t IS NOT NULL", own), all_of("prev_t IS NOT NULL", previous))
    )


def _look_up(plan: Plan, rows: str, kept: list[str], lookups: list[Lookup]) -> str:
    target, up = plan.scope.target, plan.window("n")
    if target.has_arg_max:
        columns = {
            each.name: f"arg_max({each.value}, n) OVER earlier"
            if each.is_before
            else f"arg_min({each.value}, n) OVER later"
            for each in lookups
        }
        frames = f"earlier AS ({up} ROWS UNBOUNDED PRECEDING), later AS ({up} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"
        return select([*kept, *named(columns)], rows, True, f"WINDOW {frames}")

    # A running maximum of the row number says how far off the nearest value is, for all columns in one sort.
    # Frames that end at UNBOUNDED FOLLOWING are quadratic, so later values are found in descending order.
    order = up
    for is_before, role in ((True, "looked_back"), (False, "looked_ahead")):
        distances = {
            f"{each.where_known}_distance": (
                f"n - max({each.if_known('n')}) OVER w"
                if is_before
                else f"min({each.if_known('n')}) OVER w - n"
            )
            for each in lookups
            if each.is_before is is_before
        }
        if distances:
            order = up if is_before else plan.window("n DESC")
            window = f"WINDOW w AS ({order} ROWS UNBOUNDED PRECEDING)"
            rows = plan.scope.step(role, select(["*", *named(distances)], rows, True, window))
    columns = {}
    for each in lookups:
        function = "lag" if each.is_before == (order == up) else "lead"
        columns[each.name] = f"{function}({each.column}, CAST({each.where_known}_distance AS INTEGER)) OVER w"
    return select([*kept, *named(columns)], rows, True, f"WINDOW w AS ({order})")
