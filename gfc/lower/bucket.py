"""The start of a time's bin as one expression: for time_bucket, and for BIN_START on input rows."""

from __future__ import annotations

import re
from dataclasses import replace

from gfc.ir import DAY_NANOS, Bucket, Column, Expression, Kind, Unit
from gfc.lower.axis import Axis
from gfc.lower.bins import Bins
from gfc.lower.grid import make_bins
from gfc.lower.plan import Plan
from gfc.lower.scope import Scope
from gfc.sql import Moment, Number, bare, case, render
from gfc.targets import Arm, Target, Value

_EXTREME = re.compile(r"(min|max)\s*[(]([^(),]+)[)]", re.IGNORECASE)


class _Bindings(Scope):
    """The scope of a lone expression. It has no CTE, so its values are bound to names, or else repeated."""

    def __init__(self, target: Target, prefix: str, *, binds: bool) -> None:
        super().__init__(target, prefix)
        self.binds = binds
        self.values: dict[str, str] = {}

    def setting(self, name: str, sql: Number) -> Number:
        if not self.binds or isinstance(sql, int) or sql in self.values:
            return sql
        self.values[self.prefix + name] = bare(sql)
        return self.prefix + name

    def fact(self, name: str, sql: Number) -> Number:
        return sql if self.target.folds_types and "origin_given" not in str(sql) else self.setting(name, sql)

    def around(self, body: str) -> str:
        return self.target.bound(self.values, body) if self.values else body


def _bin_start(axis: Axis, bins: Bins, time: str, bindings: _Bindings) -> Arm:
    def kept(name: str, moment: Moment) -> Moment:
        return Moment(bindings.setting(name, moment.tick), bindings.setting(f"{name}_nanos", moment.nanos))

    stamp = axis.clock.stamp(time)
    moment = axis.clock.moment(stamp if stamp == time else str(bindings.setting("stamp", stamp)))
    start = bins.bin_start(kept("tick", moment), bindings.setting)
    return axis.clock.value_beside(kept("start", start), time)


def bin_start_of_input(plan: Plan) -> str:
    scope, target, column = plan.scope, plan.scope.target, plan.clause.time
    # Where names are bound by a lambda, it could not read the table of starts.
    binds = plan.axis.clock.is_wordy or (plan.bins.is_costly and not target.binds_by_lambda)
    bindings, time = _Bindings(target, scope.prefix, binds=binds), f"i.{column.sql}"
    start = _bin_start(plan.axis, plan.bins, time, bindings)
    if bindings.values:
        start = start._replace(sql=bindings.around(start.sql))
    return scope.on_input(target.typed(scope, Value(column, [start]), time))


def _is_simple(call: Bucket) -> bool:
    """Whether the bin follows from one division, so that nothing is repeated."""
    bin_width = call.grid.bin_width
    if bin_width.unit is Unit.MONTHS or bin_width.factor or isinstance(call.grid.origin, Expression):
        return False
    return bin_width.amount < DAY_NANOS or (call.type is not None and call.type.kind is not Kind.TIMESTAMP_TZ)


def lower_bucket(call: Bucket, target: Target, newline: str = "\n") -> str:
    """Returns one expression for the start of the bin."""
    if not target.can_bind(call.time) and (extreme := _EXTREME.fullmatch(call.time)):
        # Bins are in time order, so the aggregate can stand outside, and the column be bound.
        return f"{extreme[1]}({lower_bucket(replace(call, time=extreme[2]), target, newline)})"
    binds = (target.time_clock.is_wordy or not _is_simple(call)) and target.can_bind(call.time)
    scope, origin = _Bindings(target, call.prefix, binds=binds), call.grid.origin
    if isinstance(origin, Expression):
        scope.setting("origin_given", origin.sql)  # outermost, as a lambda may hold no subquery
    time = str(scope.setting("time", call.time if call.time.isidentifier() else f"({call.time})"))
    axis = Axis(scope, call.grid, time, call.type, "the time of time_bucket")
    start = _bin_start(axis, make_bins(axis, call.grid, None), time, scope)
    typed = target.bucket(scope, Value(Column("", "", call.type), [start]), time)
    return render(scope.around(case((scope.guard(scope.checks), typed))), newline + "  ")
