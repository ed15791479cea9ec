"""Narrow ranges: cuts each series down to the rows that its bins in the range can depend on.

Those are the rows in the range, and on each side all rows as far as the nearest value of each carried column.
The rest of the plan fills that stretch as if it were the whole series.
"""

from __future__ import annotations

from functools import reduce

from gfc import ir
from gfc.ir import Unit
from gfc.plan.clock import DAY, Moment
from gfc.plan.probes import by_probing
from gfc.plan.reach import Reach, of
from gfc.plan.ruler import Side
from gfc.sql.nodes import TRUE, Col, Expr, Once, Raw, call, choose, form, named, op
from gfc.sql.passes import name_values
from gfc.sql.steps import STAR, Join, Ref, Step, Table, union, whole

# A longer WITHIN, added to a bound, might give a time that the column's type cannot hold.
_LONGEST_WITHIN = {Unit.STEPS: 10**15, Unit.MONTHS: 120, Unit.NANOS: 3660 * ir.DAY_NANOS}


def narrowed(reach: Reach, passes_filters: bool) -> Step:
    """The input, or the part of it that matters."""
    clause = reach.clause
    if _is_fixed(reach):
        return _as_far_as_within(reach)
    is_table = bool(clause.relation.is_table and clause.relation.columns)
    may_read_again = is_table or (reach.scope.input.is_stored and reach.target.can_store)
    has_marks = clause.time.type is not None or not reach.target.syntax.has_time_types
    if not (may_read_again and has_marks and (limits := reach.limits())):
        return reach.scope.input
    if clause.index is not None:
        return by_probing(reach, limits, clause.index)
    # A scan of all series would cost more than it saves, where a later filter picks one by an index.
    return reach.scope.input if passes_filters else _by_scanning(reach, limits)


def _is_fixed(reach: Reach) -> bool:
    """Whether no row can matter that lies further from the range than WITHIN says."""
    clause = reach.clause
    # A far row would else give its series bins, say how long a gap is, or lend a time its spelling.
    if (reach.keys and not clause.for_each) or clause.max_gap or reach.axis.clock.sample(reach.time):
        return False
    lengths = (fill.within for side in Side for fill in reach.fills(side))
    is_short = all(each and not each.factor and each.amount <= _LONGEST_WITHIN[each.unit] for each in lengths)
    # Any other aggregate might take in whole rows, to which a target may add columns.
    return is_short and all(map(reach.bound, Side)) and all(each.function for each in clause.aggregates)


def _at_most(length: ir.Length) -> int:
    """In microseconds, or in steps."""
    if length.unit is Unit.MONTHS:
        return (31 * length.amount + 2) * DAY
    return length.amount if length.unit is Unit.STEPS else -(-length.amount // 1000)


def _as_far_as_within(reach: Reach) -> Step:
    rows = reach.rows(TRUE)
    rows.role, rows.comment = "near", "The rows whose values WITHIN lets reach the range."
    for side in Side:
        # An index takes any value, but an engine skips files only by a constant.
        bound = reach.bound(side, in_place=not reach.target.syntax.has_indexes)
        assert bound
        distance = max((_at_most(fill.within) for fill in reach.fills(side) if fill.within), default=0)
        tick, rest = reach.axis.clock.in_ticks(bound._replace(tick=bound.tick + side * distance))
        moment = reach.whole_bin(Moment(named(f"reach_{side.word}", tick), rest), side)
        limit = reach.limit_at(moment._replace(tick=named(f"edge_{side.word}", moment.tick)), side)
        layers, shorten = name_values([limit], reach.scope.prefix, reach.scope.taken, spared=(Once,))
        reach.scope.taken |= {column.key for layer in layers for column in layer}
        rows.where &= reach.is_kept(side, reach.target.constant_in(rows, layers, shorten(limit)))
    return rows


def _by_scanning(reach: Reach, limits: dict[Side, Expr]) -> Step:
    """Without an index, an aggregate over each side finds the nearest values."""
    branches = [reach.rows(reach.ruler.is_inside(reach.time, limits))]
    for side, limit in limits.items():
        edge, is_outside = reach.edges[side], side.passes(reach.ruler.mark(reach.time), limit)
        edges = _edges(reach, side, is_outside)
        # The furthest of all edges lets the engine skip files and blocks.
        furthest = form("(SELECT {}({}) FROM {})", Raw(side.outmost), Raw(edge.sql), Ref(edges))
        rows = reach.rows(is_outside & reach.is_kept(side, furthest))
        branches.append(_as_far_as_own_edge(reach, side, rows, edges) if reach.keys else rows)
    return union("near", "The rows in the range, and those as far as the nearest values.", *branches)


def _as_far_as_own_edge(reach: Reach, side: Side, rows: Step, edges: Step) -> Step:
    alias = f"{reach.scope.prefix}e"
    join = Join("LEFT JOIN", Table(Ref(edges), alias), reach.matches(reach.keys, alias))
    is_kept = reach.is_kept(side, of(alias, reach.edges[side]))
    if not reach.target.may_loop_over_join:
        rows.joins.append(join)
        rows.where &= call("coalesce", is_kept, TRUE)
        return rows
    rows.role, rows.comment = f"rows_{side.word}", "The rows as far as any series needs them."
    # The condition drops an edge that has no row. It and the OFFSET keep the join from becoming a LEFT one.
    own = reach.rows(call("coalesce", is_kept, ~reach.time.is_null()), join._replace(kind="FULL JOIN"))
    own.source, own.role = reach.source._replace(sql=Ref(rows)), f"near_{side.word}"
    own.ending = Raw("OFFSET 0")
    own.comment = "Those that their own series needs. A FULL JOIN is never run as a nested loop."
    return whole(Table(Ref(own)), {STAR: Raw("*")})


def _edges(reach: Reach, side: Side, is_outside: Expr) -> Step:
    edge, mark = reach.edges[side], reach.ruler.mark(reach.time)
    nearest = call(side.inmost, mark)
    found = [
        call("coalesce", call(side.inmost, choose(test, mark)), nearest) for test in reach.has_values(side)
    ]
    columns: dict[Col, Expr] = {key: reach.own(key) for key in reach.keys}
    columns[edge] = op("nullable", reduce(side.furthest, found or [nearest]))
    about = f"Finds how far {side.word} the range each series has its nearest values."
    step = Step(side.word, about, reach.source._replace(columns=()), columns, is_outside, group_by=reach.keys)
    step.passes_on, step.is_sealed = False, True
    if reach.clause.aggregates:
        columns = {key: key for key in reach.keys} | {edge: reach.widened(side)}
        step = step.then(
            f"bins_{side.word}", "Moves out to the end of that bin, to aggregate it whole.", columns
        )
    step.is_stored = True
    return step
