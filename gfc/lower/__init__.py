"""Lowers the IR to SQL. There is one lowering; a target supplies the operations that engines spell apart.

Input rows pass straight through one branch of a UNION ALL. The other branch sorts the clause's own
columns once, keeps the rows that follow a gap, and expands each into its missing bins.
"""

from __future__ import annotations

from gfc.ir import Bucket, Column, GapFill, Method
from gfc.lower.axis import Axis
from gfc.lower.bucket import bin_start_of_input, lower_bucket
from gfc.lower.carry import find_gaps
from gfc.lower.expand import Stages, expand
from gfc.lower.grid import make_bins
from gfc.lower.linear import linear
from gfc.lower.plan import Plan
from gfc.lower.readings import read
from gfc.lower.scope import QueryScope, Scope
from gfc.sql import case, render
from gfc.targets import Arm, Target, Value

__all__ = ["Axis", "Bucket", "Scope", "case", "lower", "lower_bucket", "make_bins"]


def lower(clause: GapFill, target: Target, newline: str = "\n") -> str:
    """Returns a bracketed derived table, without an alias. `newline` is a line end and an indent."""
    scope, relation = QueryScope(target, clause), clause.relation
    plan = read(clause, scope)
    _check_templated_names(clause, scope)
    rows, values = _added_rows(plan)
    appended: list[tuple[Column, str, Value]] = []
    if clause.bin_start:
        appended.append((clause.bin_start, bin_start_of_input(plan), values[0]))
    if clause.is_generated:
        appended.append(
            (clause.is_generated, "FALSE", Value(clause.is_generated, [Arm(True, "TRUE")], is_whole=True))
        )
    result = target.assemble(scope, relation, rows, values, appended)
    return render(scope.finish(relation, result), newline)


def _check_templated_names(clause: GapFill, scope: QueryScope) -> None:
    """The front end cannot tell whether Jinja repeats a column."""
    columns = [clause.time, *clause.partition, *(fill.column for fill in clause.fills)]
    for group in (columns, [column for column in (clause.bin_start, clause.is_generated) if column]):
        for column in filter(lambda each: each.templated, group):
            own, *others = (
                f"lower({scope.target.string(each.label)})"
                for each in (column, *(other for other in group if other is not column))
            )
            scope.check(bool(others) and f"{own} IN ({', '.join(others)})", f"{column.label} is given twice")


def _added_rows(plan: Plan) -> tuple[str, list[Value]]:
    """Returns the step with a row for each missing bin, and its values: the time first."""
    clause, scope, clock = plan.clause, plan.scope, plan.axis.clock
    stages = Stages()
    stages.per_gap.update({name: name for name in (*plan.keys, *clock.per_gap())})
    time = stages.starts.moment("", plan.bins.start("bin"))
    values = [Value(clause.time, [clock.value_in_gap(time, stages.per_gap.keep)])]
    for key, column in zip(plan.keys, clause.partition, strict=True):
        values.append(Value(column, [Arm(True, key)], is_whole=True))
    for number, fill in enumerate(clause.fills, 1):
        name = f"v{number}"
        if fill.method is Method.LINEAR:
            values.append(
                Value(fill.column, linear(plan, name, fill.column, time, stages), like=f"{name}_before")
            )
        elif fill.method in (Method.FFILL, Method.BFILL):
            nearest = f"{name}_before" if fill.method is Method.FFILL else f"{name}_after"
            values.append(Value(fill.column, [Arm(True, str(stages.per_gap.keep(nearest, nearest)))]))
        elif fill.constant:
            arm = Arm(True, scope.target.constant(scope, fill.column, fill.constant, name))
            values.append(Value(fill.column, [arm], is_whole=True, constant=fill.constant))
    stages.per_gap.update(scope.target.per_gap(scope, clause.relation, values))
    return expand(plan, find_gaps(plan), stages), values
