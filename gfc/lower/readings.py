"""Reads the clause's own columns from the input, and drops rows that no gap can need."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from gfc.ir import GapFill, Kind, Method
from gfc.lower.axis import Axis, precedes
from gfc.lower.grid import Bins, Place, make_bins, unpack
from gfc.lower.scope import Columns, QueryScope
from gfc.sql import NL, Moment, Number, Truth, all_of, case, differs, named, select, union_all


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

    def place(self, moment: Moment, side: str = "") -> Place:
        """The place of a row at `moment`, or with `prev_`, of the row before it."""
        return unpack(self.axis, f"{side}slot") if self.bins.is_costly else self.bins.place(moment)


def read(clause: GapFill, scope: QueryScope) -> Plan:
    target, time = scope.target, clause.time
    axis = Axis(scope, clause.grid, scope.like(time), time.type, time.label)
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
    # Columns that nothing needs are named all the same, so that the engine reports a misspelt one.
    mentioned = [key.column for key in clause.tie_break if not carried]
    mentioned += [fill.column for fill in clause.fills if fill.method in (Method.NULL, Method.CONSTANT)]
    unused = {
        f"unused{n}": f"i.{each.sql}"
        for n, each in enumerate(mentioned, 1)
        if clause.relation.columns is None
    }
    query = scope.on_input(select(named(columns | unused), source, clock.is_present(f"i.{time.sql}")))
    rows = scope.step("readings", query, reuse=target.inline, for_settings=True)
    if clock.stamps_keep_type:
        scope.stand_in(time, "t")

    bounds = _bounds(clause, axis)

    def extent(is_needed: Truth) -> tuple[Number, Number]:
        # Comparing the column itself is quicker, where its values are in time order.
        is_raw = target.syntax.has_time_types
        key = f"i.{time.sql}" if is_raw else clock.order("t")[0]
        ends = select([f"min({key}) AS earliest", f"max({key}) AS latest"], source if is_raw else rows)
        step = scope.step("extent", ends, reuse=target.once, for_settings=True)
        times = (
            str(scope.setting(end, case((is_needed, f"(SELECT {end} FROM {step})"))))
            for end in ("earliest", "latest")
        )
        first, last = (clock.moment(clock.stamp(each) if is_raw else each).tick for each in times)
        if bounds:
            first = case((is_needed, target.least(first, bounds[0].tick)))
            last = case((is_needed, target.greatest(last, bounds[1].tick)))
        return first, last

    bins = make_bins(axis, clause.grid, extent)
    plan = Plan(clause, scope, axis, bins, bounds, [*keys], carried, order, [*marks], rows, [*columns])
    if bins.is_costly:
        scope.passes_filters = False  # the table of starts reads the whole input anyway
        ticks, guesses = Columns(), Columns()
        slot = named({"slot": bins.slot(ticks.moment("", clock.moment("t")), guesses.keep)})
        for role, more in (("counted", named(ticks)), ("guessed", named(guesses)), ("slotted", slot)):
            kept = list(columns) if more is slot else ["*"]
            if more or scope.fence:
                query = select([*kept, *more], plan.rows, True, *scope.fence)
                plan.rows = scope.step(role, query, reuse=target.inline)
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
    """Spares the sort most rows of a dense series, by bit masks that each describe 64 bins.

    A bin is present if a row stands at its start, and full if that row has every carried value. Rows that
    reach a full bin on both sides without passing a missing one border no gap and are nobody's nearest value.
    """
    scope, place = plan.scope, plan.place(plan.axis.clock.moment("t"))
    bits = Columns(holding=place.holding, on_grid=str(differs(*place)))
    placed = scope.extend("placed", plan.rows, bits, reuse=scope.target.inline)
    position = "CAST(holding & 63 AS UBIGINT)"
    bit = f"CAST(1 AS UBIGINT) << {position}"
    has_values = all_of(*(f"{column.name} IS NOT NULL" for column in plan.carried))
    group = {f"block_{key}": key for key in plan.keys} | {"block": "holding >> 6"}
    sums = {"present": f"bit_or({bit})", "filled": f"bit_or({case((has_values, bit), otherwise=0)})"}
    masks = select(named(group | sums), placed, "on_grid", f"GROUP BY {', '.join(group)}")

    def moved_up(mask: str) -> str:
        return f"(({mask} & {2**63 - 1}) << 1)"

    from_below = moved_up(f"(filled | (present & {moved_up('filled')}))")
    from_above = "((filled | (present & (filled >> 1))) >> 1)"
    runs = {"joined": f"present & {moved_up('present')}", "inside": f"present & {from_below} & {from_above}"}
    blocks = select([*group, *named(runs)], scope.step("masks", masks), "bit_count(inside) >= 2")
    same_block = all_of(
        *(f"block_{key} IS NOT DISTINCT FROM {key}" for key in plan.keys), "block = holding >> 6"
    )
    borders = select(
        [*plan.columns, f"coalesce((joined >> {position}) & 1, 0) = 1 AS no_gap"],
        f"{placed}{NL}LEFT JOIN {scope.step('blocks', blocks)} ON {same_block}",
        f"coalesce((inside >> {position}) & 1, 0) = 0",
    )
    plan.rows = scope.step("borders", borders)
    plan.columns.append("no_gap")
    plan.is_thinned = True


def _end_partitions(plan: Plan, readings: str) -> None:
    """Each gap lies before a row, so a row without a time is put last to own the gap up to TO."""
    blank = {"no_gap": "FALSE"}
    end = [name if name in plan.keys else blank.get(name, "NULL") for name in plan.columns]
    rest = f"GROUP BY {', '.join(plan.keys)}"
    ends = (
        select(end, readings, True, rest)
        if plan.keys
        else select(end, "", f"EXISTS (SELECT 1 FROM {readings})")
    )
    plan.rows = plan.scope.step("ended", union_all(select(plan.columns, plan.rows), ends))
