"""Finds the nearest values with running aggregates.

IGNORE NULLS would need fewer windows, but Trino searches a whole run of NULLs again for each row in it.
"""

from __future__ import annotations

from gfc.plan.masks import thin
from gfc.plan.neighbours import RUNNING, Lookup, Pairs, Search, in_two_passes, pair_up
from gfc.sql.nodes import Col, Expr, call, form
from gfc.sql.steps import Step, over
from gfc.targets.trino.types import has_several_spellings


def find_gaps(search: Search) -> Step:
    # The masks take one more scan, which would repeat all the work of narrowing a range.
    is_whole = search.scope.near is search.scope.input
    if search.place and search.searched and search.filters_keep_series and is_whole:
        thin(search, matches_nulls=False)  # Trino hashes a join only by `=`.
    # Each window would compute such a key anew, and so send the rows through the cluster again.
    computed = {key: search.scope.fresh("lacks_time") for key in search.keys if not isinstance(key, Col)}
    if computed:
        columns = {column: key for key, column in computed.items()}
        search.rows = search.rows.then("keyed", "Sets the rows without a time apart.", columns)
        search.keys = [computed.get(key, key) for key in search.keys]
    search.may_store = False
    gaps = in_two_passes(search, pair_up(search, search.order + search.tie_order, frame=""), _look_further)
    keys = search.shielded_keys(search.window("in_series", search.keys[:1]), has_several_spellings)
    about = "Keeps an outer filter that tells equal keys apart from reaching the input."
    return gaps.then("shielded", about, {key: value for key, value in keys.items() if value != key})


def _look_further(search: Search, pairs: Pairs, rows: Step) -> Step:
    def nearest(lookup: Lookup) -> Expr:
        function = "max" if lookup.is_earlier else "min"
        if lookup.column != lookup.known:  # It is a time, so the rows are in its order.
            return call(function, lookup.if_known(lookup.column))
        return call(f"{function}_by", lookup.column, lookup.if_known(pairs.position))

    for side, order in (("back", pairs.position), ("ahead", form("{} DESC", pairs.position))):
        so_far = search.window("so_far", [order], RUNNING)
        lookups = (each for each in pairs.lookups if each.is_earlier == (side == "back"))
        found = {lookup.result: over(nearest(lookup), so_far) for lookup in lookups}
        rows = rows.then(f"looked_{side}", f"Looks {side} for the nearest row that has a value.", found)
    return rows
