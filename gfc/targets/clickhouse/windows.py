"""Finds the nearest values. ClickHouse's aggregates skip NULLs, but only a frame that looks back is quick."""

from __future__ import annotations

from itertools import takewhile

from gfc.plan.neighbours import EARLIER, RUNNING, Search, is_missing
from gfc.sql.nodes import TRUE, Col, Expr, Op, any_of, call, form, op
from gfc.sql.steps import Step, over

_MOST_KEYS = 20


def _nullable(value: Expr) -> Expr:
    """Without this, a frame that has no row would give 0 or an empty string."""
    return op("nullable", value) if isinstance(value, Col) else value


def _last(value: Expr, window: Expr) -> Expr:
    return over(call("anyLast", _nullable(value)), window)


def _short_order(search: Search) -> list[Expr]:
    """The engine analyses a window again for each function, so a long list of keys would be quadratic."""
    order = search.order + search.tie_order
    last = list(takewhile(lambda key: isinstance(key, Op) and key.name == "nulls first", order[::-1]))[::-1]
    if len(last) <= _MOST_KEYS:
        return order
    packed = search.scope.fresh("tie_order")
    keys = call("tuple", *(part for key in last for part in (~key.args[0].is_null(), key.args[0])))
    search.rows = search.rows.then("packed", "Packs what orders rows that share a time.", {packed: keys})
    return [*order[: -len(last)], packed]


def in_windows(search: Search) -> Step:
    scope, order = search.scope, _short_order(search)
    earlier = search.window("earlier", order, EARLIER)
    ahead = search.window("ahead", order, "ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING")
    later = [lookup for lookup in search.lookups if not lookup.is_earlier]
    position, ends_nulls = scope.fresh("row_no"), scope.fresh("follows_null")

    columns = {new: over(call("lagInFrame", _nullable(old)), earlier) for old, new in search.previous.items()}
    columns |= {
        new: over(call("leadInFrame", _nullable(old)), ahead) for old, new in search.following.items()
    }
    columns |= {each.result: _last(each.value, earlier) for each in search.lookups if each.is_earlier}
    columns[position] = over(call("row_number"), earlier)
    columns[ends_nulls] = over(call("lagInFrame", any_of(is_missing(each.known) for each in later)), earlier)
    rows = search.measure(search.rows.then("pairs", "Gives each row the nearest values before it.", columns))
    if later:
        # The next value is in the gap's own row, or in one that follows a NULL. No other is sorted again.
        backward = search.window("backward", [form("{} DESC", position)], RUNNING)
        found = {lookup.result: _last(lookup.value, backward) for lookup in later}
        is_needed = TRUE if search.is_gap == TRUE else search.is_gap | ends_nulls
        rows = rows.then("looked_ahead", "Gives each gap the nearest values after it.", found, is_needed)
    return search.cut(rows.filtered(search.is_gap))
