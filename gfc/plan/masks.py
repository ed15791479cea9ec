"""Spares the sort most rows of a dense series, for an engine whose hashing is far cheaper than its sorting.

The target spells these operations on 64 bits: `bit`, `bit_or`, `bit_count`, `bits down`, `&` and `|`.
"""

from __future__ import annotations

from collections.abc import Mapping

from gfc.plan.neighbours import Search, is_missing
from gfc.sql.nodes import TRUE, Col, Expr, Raw, all_of, call, choose, op
from gfc.sql.steps import Join, Ref, Step, Table


def joined(step: Step, alias: str, matches: Mapping[Col, Expr], keys: list[Expr]) -> Join:
    """Among `keys`, NULL matches NULL."""

    def match(column: Col, value: Expr) -> Expr:
        return op("IS NOT DISTINCT FROM" if column in keys else "=", Raw(f"{alias}.{column.sql}"), value)

    return Join(
        "LEFT JOIN",
        Table(Ref(step), alias, (*step.columns,)),
        all_of(match(*each) for each in matches.items()),
    )


def thin(search: Search, is_worthwhile: Expr = TRUE, *, matches_nulls: bool = True) -> None:
    """Drops most rows of a dense series, by bit masks that each describe 64 bins.

    A bin is present if a row stands at its start, and full if that row has every value. Rows that reach a
    full bin on both sides without passing a missing one border no gap, and are nobody's nearest value.
    Without `matches_nulls`, a series with a NULL key keeps all its rows.
    """
    assert search.place
    holding, is_on_start = search.place
    scope, keys = search.scope, {key: key for key in search.keys if isinstance(key, Col)}
    own, bit, block, present, full, inner, no_gap = map(
        scope.fresh, ("own_bin", "own_bit", "block", "present", "has_values", "inner_bins", "no_gap")
    )
    rows = search.rows.then("numbered", "Finds the bin of each row.", {own: holding})
    about = "Gives each bin a bit in a block of 64."
    rows = rows.then("bits", about, {block: op(">>", own, 6), bit: op("bit", op("&", own, 63))})
    has_values = all_of(~is_missing(each) for each in search.searched)
    sums = {present: op("bit_or", bit), full: op("bit_or", choose(has_values, bit, 0))}
    about = "Marks the bins that have a row on their start, and those whose row has all values."
    masks = rows.then("masks", about, keys | {block: block} | sums, is_on_start(own) & is_worthwhile)
    masks.group_by, masks.passes_on = [*keys, block], False

    def down(mask: Expr, places: int) -> Expr:
        return op("bits down", mask, places) if places else mask

    ends = [
        op("|", down(full, near), op("&", down(present, near), down(full, far)))
        for near, far in ((1, 0), (3, 4))
    ]
    about = "Marks, two bits lower, the bins that lie safely inside a run without gaps."
    blocks = masks.then(
        "blocks", about, keys | {block: block, present: present, inner: op("&", down(present, 2), *ends)}
    )
    blocks = blocks.then(
        "runs", "Keeps the blocks that have such bins.", {each: each for each in blocks.columns}, inner > 0
    )
    both = op("|", bit, down(bit, 1))
    marks = [Raw(f"m.{mask.sql}") for mask in (present, inner)]
    is_joined = call("coalesce", op("bit_count", op("&", marks[0], both)).eq(2), False)
    search.rows = rows.then(
        "borders", "Drops those rows, and notes where they leave no real gap.", {no_gap: is_joined}
    )
    search.rows.joins.append(joined(blocks, "m", keys | {block: block}, search.keys * matches_nulls))
    search.rows.where = call("coalesce", op("&", marks[1], down(bit, 2)), 0).eq(0)
    assert search.first_bin
    first = search.measures[search.first_bin]
    after_own = op("at least", first, choose(no_gap, own + 1))
    search.measures[search.first_bin] = after_own if search.reads_own else choose(~no_gap, first)
