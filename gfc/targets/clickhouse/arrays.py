"""Finds the nearest values of AGGREGATE's groups in arrays, which takes half as long as two windows do.

An array must fit in memory. So input rows, of which a series may have far more, keep the windows.
"""

from __future__ import annotations

from gfc.plan.neighbours import Search
from gfc.sql.nodes import NULL, Col, Expr, Op, call, form, listed, op
from gfc.sql.steps import Join, Query, Step, Table, in_order

_ELEMENT = "an element of"


def in_arrays(search: Search) -> Step:
    scope, keys = search.scope, {key: key for key in search.keys if isinstance(key, Col)}
    own = [*dict.fromkeys([search.stamp, *search.previous, *scope.aggregates])]
    rows = scope.fresh("rows_in_order")
    zipped = call("arrayZip", *(_collected(column, search) for column in own))
    in_time_order = call("arraySort", form("row -> row.1"), zipped)
    about = "Puts each series in an array. groupArray would skip a NULL, so it is never given one."
    series = search.rows.then("series", about, keys | {rows: in_time_order})
    series.group_by, series.passes_on = [*keys], False

    split = series.then("arrays", "Gives each column an array of its own.")
    arrays: dict[Expr, Col] = {column: scope.fresh(f"each_{scope.stem(column)}") for column in own}
    parts = {column: call("tupleElement", rows, n) for n, column in enumerate(own, 1)}
    split.columns = {arrays[column]: part for column, part in parts.items()}
    for lookup in search.lookups:
        if lookup.value not in arrays:
            arrays[lookup.value] = stamps = scope.fresh(f"each_{scope.stem(lookup.known)}_at")
            if_known = form("(at, value) -> if(value IS NULL, NULL, at)")
            split.columns[stamps] = call("arrayMap", if_known, parts[lookup.column], parts[lookup.known])

    found: dict[Col, Expr] = {column: arrays[column] for column in own}
    found |= {new: _before(arrays[old]) for old, new in search.previous.items()}
    found |= {new: _after(arrays[old]) for old, new in search.following.items()}
    for lookup in search.lookups:
        function = "arrayFill" if lookup.is_earlier else "arrayReverseFill"
        filled = call(function, form("x -> x IS NOT NULL"), arrays[lookup.value])
        found[lookup.result] = _before(filled) if lookup.is_earlier else filled
    pairs = split.then("pairs", "Makes rows again, each with the nearest values on both sides.", keys)
    pairs.columns |= {column: op(_ELEMENT, array) for column, array in found.items()}
    pairs.passes_on = False
    return search.cut(search.measure(pairs).filtered(search.is_gap))


def _collected(column: Col, search: Search) -> Expr:
    """groupArray skips a NULL, unless it is in a tuple. Collecting the NULLs apart is quicker."""
    if column in search.searched:
        parts = call("groupArray", call("assumeNotNull", column)), call("groupArray", column.is_null())
        return form("arrayMap((value, is_null) -> if(is_null, NULL, value),\n{}, {})", *parts)
    aggregate = search.scope.aggregates.get(column)
    if aggregate and aggregate.function != "count":
        return call("tupleElement", call("groupArray", call("tuple", column)), 1)
    return call("groupArray", column)


def _before(array: Expr) -> Expr:
    return call("arrayPopBack", call("arrayPushFront", array, NULL))


def _after(array: Expr) -> Expr:
    return call("arrayPopFront", call("arrayPushBack", array, NULL))


def join_arrays(query: Query) -> None:
    """Writes the ARRAY JOIN, once `prune` has dropped the elements that nothing reads."""
    for step in in_order(query.result):
        arrays = {
            column: value.args[0]
            for column, value in step.columns.items()
            if isinstance(value, Op) and value.name == _ELEMENT
        }
        if arrays:
            items = listed(form("{} AS {}", array, column) for column, array in arrays.items())
            step.joins.append(Join("ARRAY JOIN", Table(items)))
            step.columns |= {column: column for column in arrays}
