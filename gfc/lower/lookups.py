"""Finds the nearest known value of each carried column, across any number of NULLs."""

from __future__ import annotations

from typing import NamedTuple

from gfc.ir import Method
from gfc.lower.plan import Plan
from gfc.sql import NL, Truth, case, named, select, union_all
from gfc.targets import Target

_LONG_RUN_BITS = 15


class Lookup(NamedTuple):
    name: str
    column: str  # what to fetch ...
    where_known: str  # ... from the nearest row in which this is not NULL
    is_before: bool
    target: Target

    @property
    def value(self) -> str:
        return self.column if self.column == self.where_known else self.if_known(self.column)

    @property
    def skipping_nulls(self) -> str:
        if self.is_before:
            return f"last({self.value}) IGNORE NULLS OVER earlier"
        return f"coalesce({self.value}, lead({self.value}) IGNORE NULLS OVER w)"

    def if_known(self, sql: str) -> str:
        return case((self.target.is_null(self.where_known, holds=False), sql))

    def of_pair(self) -> Lookup:
        """The same lookup among pairs, each of which also holds the row before it."""
        if not self.is_before:
            return self
        return self._replace(column=f"prev_{self.column}", where_known=f"prev_{self.where_known}")


def lookups_of(plan: Plan) -> list[Lookup]:
    lookups, target = [], plan.scope.target
    for name, method in plan.carried:
        if method is not Method.BFILL:
            lookups.append(Lookup(f"{name}_before", name, name, True, target))
        if method is not Method.FFILL:
            lookups.append(Lookup(f"{name}_after", name, name, False, target))
        if method is Method.LINEAR:
            lookups += [
                Lookup(f"{name}_from", "t", name, True, target),
                Lookup(f"{name}_to", "t", name, False, target),
            ]
    return lookups


def look_up(plan: Plan, rows: str, kept: list[str], lookups: list[Lookup]) -> str:
    """`rows` are pairs, numbered by `n`. Returns a step with their columns `kept`, and the lookups."""
    find = _by_scanning if plan.scope.target.scans_nulls else _by_distance
    return plan.scope.step("carried", find(plan, rows, kept, lookups))


def _by_scanning(plan: Plan, rows: str, kept: list[str], lookups: list[Lookup]) -> str:
    """IGNORE NULLS is the quicker way, until a run is long. Both ways give the same rows."""
    up, length = plan.window("n ASC"), 2**_LONG_RUN_BITS
    frames = (
        f"WINDOW earlier AS ({up} ROWS UNBOUNDED PRECEDING),{NL}"
        f"  later AS ({up} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"
    )
    counts = ", ".join(dict.fromkeys(f"count({each.where_known})" for each in lookups))
    block = ", ".join([*plan.keys, f"n >> {_LONG_RUN_BITS}"])
    all_null = f"GROUP BY {block} HAVING count(*) - least({counts}) = {length}"
    long_runs = plan.scope.step("long_runs", select(["1"], rows, f"n >= {length}", all_null))

    def branch(condition: Truth, before: str, after: str) -> str:
        columns = {each.name: (before if each.is_before else after).format(each.value) for each in lookups}
        return select([*kept, *named(columns)], rows, condition, frames)

    is_long = f"EXISTS (SELECT 1 FROM {long_runs})"
    return union_all(
        branch(
            f"NOT {is_long}",
            "last_value({} IGNORE NULLS) OVER earlier",
            "first_value({} IGNORE NULLS) OVER later",
        ),
        branch(is_long, "arg_max({}, n) OVER earlier", "arg_min({}, n) OVER later"),
    )


def _by_distance(plan: Plan, rows: str, kept: list[str], lookups: list[Lookup]) -> str:
    # A running maximum of the row number says how far off the nearest value is, for all columns in one sort.
    # Frames that end at UNBOUNDED FOLLOWING are quadratic, so later values are found in descending order.
    order = up = plan.window("n ASC")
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
