"""The start of a time's bin as one expression: for time_bucket, BIN_START and AGGREGATE."""

from __future__ import annotations

from dataclasses import replace

from gfc import ir
from gfc.plan.axis import Axis
from gfc.plan.clock import Moment
from gfc.plan.grids import Even
from gfc.plan.scope import Scope
from gfc.plan.target import Target
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    Call,
    Col,
    Expr,
    Given,
    Number,
    Once,
    Raw,
    choose,
    in_place,
    named,
    once,
    rewrite,
    walk,
)
from gfc.sql.passes import Layer, name_values


def own_moment(axis: Axis) -> Moment:
    return axis.clock.moment(named("stamp", axis.clock.stamp()))


def own_floor(axis: Axis) -> tuple[Expr, Expr]:
    grid = axis.grid
    if isinstance(grid, Even) and grid.is_earliest and isinstance(grid.bin_width, Number):
        return axis.clock.own_floor(grid.origin, grid.bin_width.value)
    return FALSE, NULL


def _by_counting(axis: Axis) -> Expr:
    own = own_moment(axis)
    return axis.clock.bin_start(own, axis.grid.floor(own))


def bin_start(axis: Axis) -> Expr:
    return choose(*own_floor(axis), in_one_expression(axis, _by_counting(axis)))


def in_one_expression(axis: Axis, value: Expr) -> Expr:
    """For a step that no other can precede: binds what the value would repeat, if that is worth its cost."""
    if not (axis.clock.is_costly or axis.grid.is_costly):
        return value
    layers, shorten = name_values([value], axis.scope.prefix, spared=(Once,))
    return axis.target.bind(layers, shorten(value)) if layers else value


def _without_name(node: Expr) -> Expr | None:
    """Leaves in place what follows from types and literals, which the engine works out as it plans."""
    is_constant = isinstance(node, Once) and not any(isinstance(each, Given) for each in walk(node))
    return in_place(rewrite(node.args[0], _without_name)) if is_constant else None


def plan_bucket(call: ir.Bucket, target: Target) -> Expr:
    if call.extreme and not target.binds_aggregates:
        # Bins are in time order, so the aggregate can stand outside.
        function, column = call.extreme
        inner = replace(call, time=column, is_column=True, is_grouped=False, extreme=None)
        return Call(function, args=(plan_bucket(inner, target),))
    scope = Scope(call.prefix)
    about = ir.Column("", "the time of time_bucket", call.type)
    scope.may_nest = may_bind = target.binds_aggregates or not call.is_grouped
    is_bound = may_bind and not call.is_column
    time = Col(
        call.prefix + "time" if is_bound else call.time if call.is_column else f"({call.time})", column=about
    )
    axis = Axis(scope, target, time, call.grid)
    is_quick, quick = own_floor(axis)
    start = quick if is_quick == TRUE else _by_counting(axis)
    value = choose(once("checks_pass", target.guard(scope.checks, scope.type_checks)), start)
    is_costly = axis.clock.is_costly or axis.grid.is_costly or call.type is None
    layers: list[Layer] = [{time: Raw(call.time)}] if is_bound else []
    if may_bind and (is_costly or any(isinstance(each, Given) for each in walk(value))):
        value = rewrite(value, _without_name)
        more, shorten = name_values([value], call.prefix, [time.key])
        layers, value = layers + more, shorten(value)
    value = target.bind(layers, value) if layers else value
    return choose(is_quick, quick, value) if call.is_column and is_quick != TRUE else value
