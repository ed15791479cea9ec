"""Plans a clause: readings, then their bins, then the values of those, then the output."""

from __future__ import annotations

from gfc import ir
from gfc.plan.checks import check_clause
from gfc.plan.gaps import between_rows
from gfc.plan.output import output
from gfc.plan.ranges import in_ranges
from gfc.plan.readings import Readings
from gfc.plan.target import Target
from gfc.plan.values import values_of
from gfc.sql.steps import Query


def plan_clause(clause: ir.GapFill, target: Target) -> Query:
    readings = Readings(clause, target)
    check_clause(readings)
    bins = in_ranges(readings, clause.for_each) if clause.for_each else between_rows(readings)
    result = output(readings, bins, values_of(readings, bins))
    readings.checked.where &= readings.guard()
    scope = readings.scope
    return Query(
        result,
        scope.prefix,
        scope.column_prefix,
        scope.taken,
        readings.blank(),
        scope.legend,
        clause.relation.is_correlated,
    )
