"""Reads the clause's own columns from the input, and drops rows that no gap can need."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from gfc.ir import GapFill, Kind, Method
from gfc.lower.axis import Axis, precedes
from gfc.lower.grid import Bins, Place, make_bins, unpack
from gfc.lower.scope import QueryScope
from gfc.sql import Moment, Number, all_of, named, select, union_all


class Carried(NamedTuple):
    """A column whose added values come from its neighbours."""

    name: str
    method: Method


@dataclass
class Plan:
    """What the steps of one lowering share. Between steps, `t` is a row's time as the clock stamps it."""

    clause: GapFill
    scope: QueryScope
    axis: Axis
    bins: Bins
    bounds: tuple[Moment, Moment] | None
    keys: list[str]
    carried: list[Carried]
    order: list[str]
    marks: list[str]  # `t`, and the other columns that describe a row's time
    rows: str  # the last step so far
    columns: list[str]  # of that step
    is_thinned: bool = False

    def window(self, *order: str) -> str:
        partition = f"PARTITION BY {', '.join(self.keys)} " if self.keys else ""
        return f"{partition}ORDER BY {', '.join(order)}"

    def place(self, side: str = "") -> Place:
        """The place of a row, or with `prev_`, of the row before it."""
        if self.bins.is_costly:
            return unpack(self.axis, f"{side}slot")
        return self.bins.place(self.axis.clock.moment(f"{side}t"))


def read(clause: GapFill, scope: QueryScope) -> Plan:
    target, time = scope.target, clause.time
    axis = Axis(scope, clause.grid, scope.like(time), time.type, time.name)
    clock, source = axis.clock, f"{scope.input} AS i"
    keys = {f"key{n}": f"i.{column.sql}" for n, column in enumerate(clause.partition, 1)}
    marks = clock.marks(f"i.{time.sql}")
    values, carried, order, default_order = {}, [], clock.order("t"), []
    if clause.bounds:
        order = [f"{key} NULLS LAST" for key in order]
    for n, key in enumerate(clause.tie_break, 1):
        values[f"tie{n}"] = f"i.{key.column.sql}"
        order.append(f"tie{n}{' DESC' * key.descending} NULLS {'FIRST' if key.nulls_first else 'LAST'}")
    for n, fill in enumerate(clause.fills, 1):
        if fill.method in (Method.LINEAR, Method.FFILL, Method.BFILL):
            values[f"v{n}"] = f"i.{fill.column.sql}"
            carried.append(Carried(f"v{n}", fill.method))
            if not (fill.column.type and fill.column.type.kind is Kind.UNORDERED):
                default_order.append(f"v{n} NULLS FIRST")
    if not carried:
        values, order = {}, order[: len(clock.order("t"))]
    order += [*default_order, *list(marks)[1:]]
    columns = keys | marks | values
    query = scope.on_input(select(named(columns), source, clock.is_present(f"i.{time.sql}")))
    rows = scope.step("readings", query, reuse=target.inline, for_settings=True)
    if clock.stamps_keep_type:
        scope.stand_in(time, "t")

    bounds = _bounds(clause, axis)

    def extent() -> tuple[Number, Number]:
        first, last = clock.extent(rows)
        if bounds:
            first, last = target.least(first, bounds[0].tick), target.greatest(last, bounds[1].tick)
        return first, last

    bins = make_bins(axis, clause.grid, extent)
    plan = Plan(clause, scope, axis, bins, bounds, [*keys], carried, order, [*marks], rows, [*columns])
    if bins.is_costly:
        slot = named({"slot": bins.slot(clock.moment("t"))})
        plan.rows = scope.step("placed", select(["*", *slot], rows), reuse=target.inline)
        plan.marks.append("slot")
        plan.columns.append("slot")
    if target.thins_rows:
        _thin(plan)
    if bounds:
        _end_partitions(plan, rows)
    return plan


def _bounds(clause: GapFill, axis: Axis) -> tuple[Moment, Moment] | None:
    if clause.bounds is None:
        return None
    start = axis.point("range_start", clause.bounds[0], "FROM")
    end = axis.point("range_end", clause.bounds[1], "TO")
    axis.scope.check(precedes(end, start), "FROM is after TO")
    axis.check_fits(start, "FROM", only_days=True)
    axis.check_fits(end, "TO", only_days=True)
    return start, end


def _thin(plan: Plan) -> None:
    """Spares the sort most rows of a dense series.

    A bin is full if a row stands at its start with every carried value. One bit mask describes 64 bins.
    Rows in a full bin between two full bins border no gap and are nobody's nearest value.
    """
    scope, place = plan.scope, plan.place()
    block, bit = scope.target.shift_right(place.holding, 6), f"CAST({place.holding} & 63 AS UBIGINT)"
    is_full = all_of(f"{place.holding} <> {place.before}", *(f"{c.name} IS NOT NULL" for c in plan.carried))
    group = {f"block_{key}": key for key in plan.keys} | {"block": block}
    masks = scope.step(
        "masks",
        select(
            named(group | {"full_bins": f"bit_or(CAST(1 AS UBIGINT) << {bit})"}),
            plan.rows,
            is_full,
            f"GROUP BY {', '.join(group)}",
            "HAVING bit_count(full_bins) > 32",
        ),
    )
    joined = all_of(*(f"block_{key} IS NOT DISTINCT FROM {key}" for key in plan.keys), f"block = {block}")
    follows_full = f"(full_bins & ((full_bins & {2**63 - 1}) << 1)) >> {bit}"
    inside = f"(({follows_full}) & (full_bins >> 1 >> {bit}) & 1) = 1"
    plan.rows = scope.step(
        "borders",
        select(
            [*plan.columns, f"coalesce((({follows_full}) & 1) = 1, FALSE) AS no_gap"],
            f"{plan.rows} LEFT JOIN {masks} ON {joined}",
            f"NOT coalesce({inside}, FALSE)",
        ),
    )
    plan.columns.append("no_gap")
    plan.is_thinned = True


def _end_partitions(plan: Plan, readings: str) -> None:
    """Each gap lies before a row, so a row without a time is put last to own the gap up to TO."""
    blank = {"no_gap": "FALSE"}
    end = [name if name in plan.keys else blank.get(name, "NULL") for name in plan.columns]
    rest = f"GROUP BY {', '.join(plan.keys)}"
    ends = select(end, readings, True, rest) if plan.keys else select(end, "", f"EXISTS (SELECT 1 FROM {readings})")
    plan.rows = plan.scope.step("ended", union_all(select(plan.columns, plan.rows), ends))
