"""Pairs each row with the one before it, and finds the nearest known values on both sides of the pair.

A gap has its `first_bin` and `last_bin`. For a carried column `v1` it has
`v1_before` and `v1_after` as the method needs them, and for LINEAR their times `v1_from` and `v1_to`.
"""

from __future__ import annotations

from collections.abc import Mapping

from gfc.lower.gaps import measure
from gfc.lower.lookups import Lookup, look_up, lookups_of
from gfc.lower.plan import Plan
from gfc.lower.ties import IS_TIE, settle
from gfc.sql import NL, Number, all_of, any_of, named, select, union_all
from gfc.targets import CHUNK

_BOUNDS = ("first_bin", "last_bin")
_LAG = "lag({}) OVER w"


def _pairs(
    plan: Plan, previous: str, neighbours: dict[str, str], windows: str
) -> tuple[str, dict[str, Number]]:
    """Sorts the rows. Returns the step that results, and the columns that describe a gap."""
    marks = {f"prev_{mark}": previous.format(mark) for mark in plan.marks}
    pairs = select(["*", *named(marks | neighbours)], plan.rows, True, f"WINDOW {windows}")
    pairs, gap = measure(plan, plan.scope.step("pairs", pairs))
    return pairs, {key: key for key in plan.keys} | gap


def find_gaps(plan: Plan) -> str:
    """Returns a step with a row for each gap, or for each chunk of a long one."""
    lookups = lookups_of(plan)
    in_one_pass = not lookups or plan.scope.target.skips_nulls_quickly
    return plan.scope.step("gaps", (_in_one_pass if in_one_pass else _in_two_passes)(plan, lookups))


def _in_one_pass(plan: Plan, lookups: list[Lookup]) -> str:
    order, found = plan.window(*plan.order), {each.name: each.skipping_nulls for each in lookups}
    previous, windows = _LAG, f"w AS ({order})"
    if any(each.is_before for each in lookups):
        # Functions that share a frame share a pass over the partition.
        previous = "last({}) OVER earlier"
        windows += f",{NL}  earlier AS ({order} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    pairs, gap = _pairs(plan, previous, found, windows)
    return _gaps(plan, pairs, gap, [*found])


def _in_two_passes(plan: Plan, lookups: list[Lookup]) -> str:
    """Most gaps have their values beside them. Runs of NULL are kept whole, with a value at each end."""
    scope, target, found = plan.scope, plan.scope.target, [each.name for each in lookups]
    neighbours = {f"prev_{column.name}": _LAG.format(column.name) for column in plan.carried}
    # A frame of rows spares the engine a search for peers.
    window = f"w AS ({plan.window(*plan.order)} ROWS UNBOUNDED PRECEDING)"
    pairs, gap = _pairs(plan, _LAG, neighbours | {"n": "row_number() OVER w"}, window)
    lookups = [lookup.of_pair() for lookup in lookups]
    columns: dict[str, Number] = {name: name for name in ("n", *(each.column for each in lookups))}
    columns |= gap | {"lacks_value": _lacks_value(plan)}
    gap = {name: name for name in gap}
    is_needed = "is_gap OR lacks_value"
    if plan.tie_order:
        tied = ["t", "prev_t", *(each.name for each in plan.carried), *neighbours]
        spaced = scope.step("spaced", select(named(columns | {name: name for name in tied}), pairs))
        kept = scope.step("needed", select(["*"], spaced, f"{is_needed} OR {IS_TIE}"), reuse=target.once)
        rows = settle(plan, kept, [*columns], is_needed)
    else:
        needed = select(["*"], scope.step("spaced", select(named(columns), pairs)), target.rarely(is_needed))
        if scope.passes_filters:
            carried = look_up(plan, scope.step("needed", needed), [*gap], lookups)
            return _gaps(plan, carried, gap, found)
        rows = scope.step("needed", needed, reuse=target.once)
    adjacent = [*_beside_bounds(gap), *named({each.name: each.column for each in lookups}), *_BOUNDS]
    is_hard = any_of("lacks_value", target.cuts_gaps and f"last_bin - first_bin >= {CHUNK}")
    hard = scope.step("hard", select(["*"], rows, is_hard), reuse=target.once * target.scans_nulls)
    carried = look_up(plan, hard, [*gap], lookups)
    easy = select(adjacent, rows, target.rarely(f"NOT {is_hard}"))
    return union_all(easy, _gaps(plan, carried, gap, found))


def _beside_bounds(gap: Mapping[str, Number]) -> list[str]:
    return named({name: sql for name, sql in gap.items() if name not in ("is_gap", *_BOUNDS)})


def _gaps(plan: Plan, pairs: str, gap: Mapping[str, Number], found: list[str]) -> str:
    target, columns, is_gap = plan.scope.target, _beside_bounds(gap) + found, str(gap["is_gap"])
    if target.cuts_gaps:
        return target.cut(plan.scope, pairs, columns, is_gap)
    return select([*columns, *_BOUNDS], pairs, target.rarely(is_gap))


def _lacks_value(plan: Plan) -> str:
    own, previous = (
        any_of(*(plan.scope.target.is_null(side + each.name) for each in plan.carried))
        for side in ("", "prev_")
    )
    return str(
        any_of(all_of(not plan.bounds or "t IS NOT NULL", own), all_of("prev_t IS NOT NULL", previous))
    )
