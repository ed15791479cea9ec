"""Calls of functions, with their filters and windows."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from gfc.from_spark import calendar, casts, clause, formats, functions  # noqa: F401
from gfc.from_spark.aggregates import Call, needs_window
from gfc.from_spark.forms import lines
from gfc.from_spark.functions import AGGREGATES, SCALARS, WINDOW_FUNCTIONS
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.scope import Names
from gfc.from_spark.script import name_of, only, refuse
from gfc.from_spark.translator import Translator
from gfc.from_spark.values import INT, STRING, Value
from gfc.plan.clock import DAY
from gfc.sql.nodes import NULL, Expr, Number, Raw, form, listed

_WITH_UNIT = {
    ("extract", 2): "extract",
    **dict.fromkeys([("timestampadd", 3), ("dateadd", 3), ("date_add", 3)], "timestampadd"),
    **dict.fromkeys([("timestampdiff", 3), ("datediff", 3), ("date_diff", 3)], "timestampdiff"),
}
_SKIP_NULLS = {"lag", "lead", "first", "first_value", "last", "last_value", "nth_value"}


def translate(t: Translator, node: exp.Expr, scope: Names) -> Value:
    call = Call(t.w)
    inner = replace(scope, outputs_first=frozenset())
    while not isinstance(node, exp.Anonymous):
        if isinstance(node, exp.Window) and call.window is None:
            call = replace(call, window=_window(t, node, scope))
        elif isinstance(node, exp.Filter) and call.window is None:
            call = replace(call, filter=t.condition(node.expression.this, inner))
        elif isinstance(node, exp.Filter):
            raise Refusal("FILTER with OVER cannot be translated from Spark", "write CASE in the argument")
        elif isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
            call = replace(call, ignore_nulls=isinstance(node, exp.IgnoreNulls))
        else:
            raise refuse(node)
        node = node.this
    name, arguments = name_of(node).lower(), list(node.expressions)
    if len(arguments) == 1 and isinstance(arguments[0], exp.IgnoreNulls):
        call, arguments = replace(call, ignore_nulls=True), [arguments[0].this]
    if arguments and isinstance(arguments[0], exp.Distinct):
        call, arguments = replace(call, distinct=True), arguments[0].expressions + arguments[1:]
    is_scalar = name in SCALARS or name == "time_bucket"
    if not is_scalar and name not in AGGREGATES and name not in WINDOW_FUNCTIONS:
        raise functions.not_translated(name)
    misplaced = call != Call(t.w) if is_scalar else call.ignore_nulls and name not in _SKIP_NULLS
    if misplaced or (call.distinct and (call.window is not None or name in WINDOW_FUNCTIONS)):
        raise Refusal(f"{name}() cannot take this DISTINCT, IGNORE NULLS, FILTER or OVER")
    if is_scalar:
        return _scalar(t, name, node, scope) if name in SCALARS else clause.time_bucket(t, node, scope)
    if name in WINDOW_FUNCTIONS and call.window is None:
        raise needs_window(name)
    if name == "count" and [type(each) for each in arguments] == [exp.Star]:
        only(arguments[0])
        values = [Value(Raw("*"), INT)]
    else:
        values = [t.value(each, inner if call.window is None else scope) for each in arguments]
    return functions.apply(name, AGGREGATES.get(name) or WINDOW_FUNCTIONS[name], call, values)


def _scalar(t: Translator, name: str, node: exp.Anonymous, scope: Names) -> Value:
    arguments, values = node.expressions, []
    if (name, len(arguments)) in _WITH_UNIT:
        name = _WITH_UNIT[name, len(arguments)]
        arguments, values = arguments[1:], [Value(NULL, STRING, arguments[0].name.lower())]
    return functions.apply(name, SCALARS[name], t.w, values + [t.value(each, scope) for each in arguments])


def ordered(sql: Expr, node: exp.Expr) -> Expr:
    """A sort key. sqlglot has filled in where Spark puts NULLs."""
    only(node, "this", "desc", "nulls_first")
    direction, end = (
        "DESC" if node.args.get("desc") else "ASC",
        "FIRST" if node.args["nulls_first"] else "LAST",
    )
    return form(f"{{}} {direction} NULLS {end}", sql)


def _window(t: Translator, node: exp.Expr, scope: Names) -> Expr:
    for _ in range(len(scope.windows) + 1):
        if not node.args.get("alias"):
            break
        named = scope.windows.get(node.args["alias"].name.lower())
        if not isinstance(named, exp.Window) or any(map(node.args.get, ["partition_by", "order", "spec"])):
            raise Refusal(f"cannot find the window {node.args['alias'].name}", "define it whole in WINDOW")
        node = named
    w, parts = t.w, []
    if keys := node.args.get("partition_by"):
        parts.append(form("PARTITION BY {}", listed(w.groupable(t.value(key, scope)) for key in keys)))
    order = node.args["order"].expressions if node.args.get("order") else []
    values = [t.value(each.this, scope) for each in order]
    sort_keys, frame = [w.sortable(value) for value in values], []
    if spec := node.args.get("spec"):
        only(spec, "kind", "start", "start_side", "end", "end_side")
        kind, ends = spec.text("kind").upper(), []
        if kind not in ("ROWS", "RANGE"):
            raise refuse(spec)
        for key in ("start", "end"):
            bound, side = spec.args.get(key) or "CURRENT ROW", spec.text(f"{key}_side").upper()
            if isinstance(bound, exp.Expr):
                distance = t.value(bound, scope)
                if kind == "ROWS":
                    bound = Number(distance.whole_literal("the number of rows"))
                elif len(values) != 1:
                    raise Refusal("a RANGE with a distance needs one ORDER BY key")
                else:
                    sort_keys[0], bound = _range(t, values[0], distance)
            ends.append(form(f"{{}} {side}".strip(), Raw(bound) if isinstance(bound, str) else bound))
        frame = [form(f"{kind} BETWEEN {{}} AND {{}}", *ends)]
    if order:
        parts.append(form("ORDER BY {}", listed(map(ordered, sort_keys, order))))
    return lines(*parts, *frame)


def _range(t: Translator, key: Value, distance: Value) -> tuple[Expr, Expr]:
    """The sort key and the distance of a RANGE frame."""
    w = t.w
    if distance.literal is None or distance.kind is Kind.MONTHS:
        raise Refusal("the distance of a RANGE must be a number, or an interval of days or less")
    if key.kind is Kind.DATE and distance.kind is Kind.INTEGER:
        return SCALARS["unix_date"](w, key).sql, distance.sql
    if distance.kind is not Kind.INTERVAL:
        if distance.kind is not Kind.INTEGER and key.kind not in (Kind.DOUBLE, Kind.DECIMAL):
            raise Refusal("a RANGE with a fraction needs a DOUBLE or DECIMAL key", NEEDS_SCHEMA)
        return casts.number(w, key).sql, distance.sql
    micros = distance.literal
    assert isinstance(micros, int)
    if not w.has_types:
        return w.micros(casts.wall(w, key)), Number(micros)
    # Whole days step on the calendar.
    return casts.time(w, key).sql, form("INTERVAL {}", f"{micros // DAY} days {micros % DAY} microseconds")
