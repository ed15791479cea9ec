"""Drops rows that no gap can need, before they are sorted."""

from __future__ import annotations

from gfc.lower.plan import Plan
from gfc.lower.scope import Columns
from gfc.sql import NL, Truth, all_of, bracketed, case, differs, named, select


def thin(plan: Plan) -> None:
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
    masks = select(
        named(group | sums), placed, all_of("on_grid", _has_long_series(plan)), f"GROUP BY {', '.join(group)}"
    )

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


def _has_long_series(plan: Plan) -> Truth:
    """Masks for short series cost more than they save. No row depends on them, so a guess will do."""
    keys = ", ".join(f"i.{column.sql}" for column in plan.clause.partition)
    is_long = f"count(*) >= 32 * approx_count_distinct(hash({keys}))"
    return not keys or bracketed(select([is_long], f"{plan.scope.input} AS i"))
