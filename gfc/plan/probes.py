"""Reads a narrow range through an index on the partition and the time. Without one this is quadratic."""

from __future__ import annotations

from functools import reduce

from gfc import ir
from gfc.plan.reach import Reach, of
from gfc.plan.ruler import Side
from gfc.plan.scope import column_of
from gfc.sql.nodes import TRUE, Col, Expr, Raw, call, form, listed, op
from gfc.sql.steps import STAR, Join, Ref, Step, Table, union, whole

_SKIP = (
    "(WITH RECURSIVE {0} ({1}) AS (\nSELECT {2}{3}\nUNION ALL\nSELECT {4} FROM {0} AS {5} WHERE {6})"
    "\nSELECT * FROM {0})"
)


def by_probing(reach: Reach, limits: dict[Side, Expr], index: tuple[ir.Column, ...]) -> Step:
    keys, alias = [column_of(key) for key in index], f"{reach.scope.prefix}s"
    series: Table | None = None
    without_key = []
    for count, key in enumerate(keys):
        series = Table(Ref(_values_of(reach, key, keys[:count], series, alias)), alias)
        lacks_key = op("missing", of(alias, key)) & op("missing", reach.own(key))
        without_key.append(_fetched(reach, series, keys[:count], lacks_key))

    found = {side: _nearest(reach, reach.matches(keys, alias), side, limit) for side, limit in limits.items()}
    columns = {key: of(alias, key) for key in keys}
    about = "Finds how far from the range each series has its nearest values."
    step = Step("reach", about, series, columns, is_stored=True, is_sealed=True)
    if reach.clause.aggregates:
        step.columns |= {reach.edges[side]: mark for side, mark in found.items()}
        about = "Moves out to the ends of those bins, to aggregate them whole."
        step = Step("reach_bins", about, step, {key: key for key in keys}, is_stored=True)
        found = {side: reach.widened(side) for side in found}
    for side, edge in reach.edges.items():
        end = reach.ruler.end(side)
        step.columns[edge] = call("coalesce", found[side], end) if side in found else end

    since, until = (of(alias, edge) for edge in reach.edges.values())
    is_kept = reach.is_kept(Side.BEFORE, since) & reach.is_kept(Side.AFTER, until)
    stretches = reach.ruler.stretches(reach.time, since, until, is_kept)
    near = (_fetched(reach, Table(Ref(step), alias), keys, each) for each in stretches)
    about = "The rows as far as the nearest values." + " A series with a NULL key is read whole." * bool(keys)
    rows = union("near", about, *near, *without_key)
    # If a test of the row alone reaches a lookup, SQLite first reads the whole table into a Bloom filter.
    rows.is_fenced = reach.scope.may_fence and not reach.ruler.syntax.has_lateral
    return rows


def _fetched(reach: Reach, series: Table, keys: list[Col], where: Expr) -> Step:
    """Looks up the rows of one series at a time."""
    source, in_series = reach.source, reach.matches(keys, series.alias)
    where = in_series & where
    if reach.ruler.syntax.has_lateral:  # Postgres would rather scan and hash the table
        lookup = "LATERAL (SELECT * FROM {} AS {}\nWHERE {}\nOFFSET 0)"
        source = source._replace(sql=form(lookup, source.sql, Raw(source.alias), where))
        where = in_series  # it lets a later filter on a key reach the list of series
    rows = reach.rows(where, Join("CROSS JOIN", source))
    rows.source = series  # SQLite reads the tables of a CROSS JOIN in the order given
    return rows


def _first(reach: Reach, value: Expr, where: Expr, order: Expr) -> Expr:
    template = "(SELECT {} FROM {} AS {}\nWHERE {}\nORDER BY {} LIMIT 1)"
    return form(template, value, reach.source.sql, Raw(reach.source.alias), where, order)


def _values_of(reach: Reach, key: Col, earlier: list[Col], series: Table | None, alias: str) -> Step:
    """The values that a key has together with each of `series`, which lists those of the earlier keys."""
    own, last, in_series = reach.own(key), of(alias, key), reach.matches(earlier, alias)
    first, further = (
        listed([*(of(alias, each) for each in earlier), _first(reach, own, in_series & test, own)])
        for test in (op("present", own), own > last)
    )
    names = listed(Raw(each.sql) for each in (*earlier, key))
    source = form(" FROM {} AS {}", series.sql, Raw(alias)) if series else Raw("")
    skip = form(
        _SKIP,
        Raw(f"{reach.scope.prefix}skip"),
        names,
        first,
        source,
        further,
        Raw(alias),
        op("present", last),
    )
    about = "Lists a key's values by skipping through the index. A NULL ends the list."
    step = whole(Table(skip, alias), {STAR: Raw("*")}, reach.target.seems_rare(last), "series", about)
    step.is_stored = step.is_sealed = True
    return step


def _nearest(reach: Reach, in_series: Expr, side: Side, limit: Expr) -> Expr:
    """NULL if the search finds nothing, and then all of that side is read."""
    time, mark = reach.time, reach.ruler.mark(reach.time)
    is_outside = in_series & reach.ruler.probe_from(time, limit, side) & side.passes(mark, limit)
    order = form("{} DESC", time) if side < 0 else time
    found = (_first(reach, mark, is_outside & test, order) for test in reach.has_values(side) or [TRUE])
    return reduce(side.furthest, found)
