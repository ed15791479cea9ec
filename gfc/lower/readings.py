"""Reads the clause's own columns from the input."""

from __future__ import annotations

from gfc.ir import GapFill, Kind, Method
from gfc.lower.axis import Axis, precedes
from gfc.lower.grid import make_bins
from gfc.lower.plan import Carried, Plan
from gfc.lower.scope import Columns, QueryScope
from gfc.lower.thin import thin
from gfc.sql import Moment, Number, Truth, case, named, select, union_all


def read(clause: GapFill, scope: QueryScope) -> Plan:
    target, time = scope.target, clause.time
    axis = Axis(scope, clause.grid, scope.like(time), time.type, time.label)
    clock, source = axis.clock, f"{scope.input} AS i"
    keys = {f"key{n}": f"i.{column.sql}" for n, column in enumerate(clause.partition, 1)}
    marks = clock.marks(f"i.{time.sql}")
    values, carried, order, default_order = {}, [], clock.order("t"), []
    # DuckDB has a setting that reverses a key without a direction.
    order = [f"{key} ASC{' NULLS LAST' * bool(clause.bounds)}" for key in order]
    for n, key in enumerate(clause.tie_break, 1):
        values[f"tie{n}"] = f"i.{key.column.sql}"
        direction = "DESC" if key.descending else "ASC"
        order.append(f"tie{n} {direction} NULLS {'FIRST' if key.nulls_first else 'LAST'}")
    for n, fill in enumerate(clause.fills, 1):
        if fill.method in (Method.LINEAR, Method.FFILL, Method.BFILL):
            values[f"v{n}"] = f"i.{fill.column.sql}"
            carried.append(Carried(f"v{n}", fill.method))
            if not (fill.column.type and fill.column.type.kind is Kind.UNORDERED):
                default_order.append(f"v{n} ASC NULLS FIRST")
    if not carried:
        values, order = {}, order[: len(clock.order("t"))]
    # Whoever gives a tie order expects ties, and then they are cheaper to sort at once.
    tie_order = default_order if target.settles_ties_later and not clause.tie_break else []
    order += [*(key for key in default_order if key not in tie_order), *list(marks)[1:]]
    columns = keys | marks | values
    # Columns that nothing needs are named all the same, so that the engine reports a misspelt one.
    mentioned = [key.column for key in clause.tie_break if not carried]
    mentioned += [fill.column for fill in clause.fills if fill.method in (Method.NULL, Method.CONSTANT)]
    unused = {
        f"unused{n}": f"i.{each.sql}"
        for n, each in enumerate(mentioned, 1)
        if clause.relation.columns is None
    }
    is_present = target.rarely(clock.is_present(f"i.{time.sql}"))
    # Else the window parses a time for each mention. With bounds, their UNION stands in the way.
    fence = scope.fence if clock.is_wordy and not clause.bounds else []
    query = scope.on_input(select(named(columns | unused), source, is_present, *fence))
    rows = scope.step("readings", query, reuse=target.inline, for_settings=True)
    if clock.stamps_keep_type:
        scope.stand_in(time, "t")

    bounds = _bounds(clause, axis)

    def extent(is_needed: Truth) -> tuple[Number, Number]:
        key = clock.comparable(f"i.{time.sql}")
        ends = dict(zip(("earliest", "latest"), clock.extent(f"min({key})", f"max({key})"), strict=True))
        query = select(named(ends), source).replace(clock.like, f"min({key})")
        step = scope.step("extent", query, reuse=target.once, for_settings=True)
        first: Number
        last: Number
        first, last = (case((is_needed, f"(SELECT {end} FROM {step})")) for end in ends)
        if bounds:
            first = case((is_needed, target.least(first, bounds[0].tick)))
            last = case((is_needed, target.greatest(last, bounds[1].tick)))
        return first, last

    bins = make_bins(axis, clause.grid, extent)
    plan = Plan(
        clause, scope, axis, bins, bounds, [*keys], carried, order, tie_order, [*marks], rows, [*columns]
    )
    if bins.is_costly:
        scope.passes_filters = False  # the table of starts reads the whole input anyway
        ticks, guesses = Columns(), Columns()
        slot = named({"slot": bins.slot(ticks.moment("", clock.moment("t")), guesses.keep)})
        for role, more in (("counted", named(ticks)), ("guessed", named(guesses)), ("slotted", slot)):
            kept = list(columns) if more is slot else ["*"]
            if more or (scope.fence and role == "counted"):
                query = select([*kept, *more], plan.rows, True, *scope.fence)
                plan.rows = scope.step(role, query, reuse=target.inline)
        plan.marks.append("slot")
        plan.columns.append("slot")
    if target.thins_rows:
        thin(plan)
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
