"""Translates an expression, node by node. A node with no rule here is refused."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from gfc.from_spark import calls, casts, comparisons, literals, logic, numbers, strings, times
from gfc.from_spark.forms import brackets, exists, phrase
from gfc.from_spark.functions import SCALARS, has_aggregate
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal
from gfc.from_spark.scope import Names
from gfc.from_spark.script import name_of, offset_of, only, refuse
from gfc.from_spark.translator import Translator
from gfc.from_spark.values import BOOLEAN, NTZ, STRING, ZONED, Type, Value, decimal
from gfc.sql.nodes import NULL, Expr, Number, Raw, call, form, op

_MAX_TOKENS = 150_000  # of one expression's SQL, in which exact rules repeat their operands

Rule = Callable[["Translator", Any, Names], Value]
_RULES: dict[type[exp.Expr], tuple[Rule, tuple[str, ...]]] = {}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.IntDiv: "div"}
_TYPES = {name.upper(): each for name, each in casts.NAMED_TYPES.items()}
_TYPES.update(TEXT=STRING, TIMESTAMPTZ=ZONED, TIMESTAMPLTZ=ZONED, TIMESTAMPNTZ=NTZ)


def translate(t: Translator, node: exp.Expr, scope: Names) -> Value:
    if type(node) not in _RULES:
        raise refuse(node)
    rule, parts = _RULES[type(node)]
    try:
        only(node, "this", *parts)
        value = rule(t, node, scope)
        if value.sql.size > _MAX_TOKENS:
            raise Refusal("this expression is too large to translate", "compute a part of it in a subquery")
    except Refusal as refusal:
        if refusal.offset is None:
            refusal.offset = offset_of(node)
        raise
    return value


def _rule(*nodes: type[exp.Expr], parts: str = "expression") -> Callable[[Rule], Rule]:
    def add(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(nodes, (rule, tuple(parts.split()))))
        return rule

    return add


def _operands(t: Translator, node: exp.Expr, scope: Names) -> tuple[Value, Value]:
    return translate(t, node.this, scope), translate(t, node.expression, scope)


def read_type(node: exp.Expr) -> Type:
    sizes = [each.this.meta.get("start") for each in node.expressions if isinstance(each, exp.DataTypeParam)]
    name = node.this.name if isinstance(node, exp.DataType) else ""
    if name == "DECIMAL" and all(each.name.isdigit() for each in node.expressions):
        precision, scale, *_ = [*(int(each.name) for each in node.expressions), 0, 0] if sizes else (10, 0)
        if scale <= precision <= 38:
            return decimal(precision, scale)
    if name not in _TYPES or node.expressions:
        known = "BOOLEAN, the integers, DECIMAL, FLOAT, DOUBLE, STRING, DATE, TIMESTAMP and TIMESTAMP_NTZ"
        raise Refusal("this type cannot be translated from Spark", f"these can: {known}")
    return _TYPES[name]


# Leaves


def _literal_text(t: Translator, node: exp.Expr) -> str:
    return t.script.text[node.meta["start"] : node.meta["end"] + 1]


@_rule(exp.Literal, parts="is_string")
def _literal(t: Translator, node: exp.Literal, scope: Names) -> Value:
    if "start" not in node.meta:
        raise refuse(node)
    if node.meta["start"] in t.script.intervals:
        size, of = t.script.intervals[node.meta["start"]]
        return times.length(t.w, Number(size), of)
    if not node.is_string:
        return literals.number(t.w, _literal_text(t, node))
    if _literal_text(t, node) == "?":
        return Value(t.w.parameter(t.positions[node.meta["start"]]), Type(Kind.UNKNOWN))
    return literals.string(node.name)


@_rule(exp.Null, exp.Boolean)
def _keyword(t: Translator, node: exp.Expr, scope: Names) -> Value:
    # In lower case it is not the nodes' own TRUE, which would fold away a condition and any aggregate in it.
    return (
        Value(NULL, Type(Kind.NULL))
        if isinstance(node, exp.Null)
        else Value(Raw(str(node.this).lower()), BOOLEAN)
    )


@_rule(exp.Placeholder)
def _parameter(t: Translator, node: exp.Placeholder, scope: Names) -> Value:
    if not node.name.isidentifier():
        raise refuse(node)
    return Value(t.w.parameter(node.name), Type(Kind.UNKNOWN))


@_rule(exp.Column, parts="table db catalog")
def _column(t: Translator, node: exp.Column, scope: Names) -> Value:
    if not isinstance(node.this, exp.Identifier):
        raise refuse(node)
    return scope.resolve(name_of(node), node.table).value


@_rule(exp.CurrentDate, exp.CurrentTimestamp)
def _clock(t: Translator, node: exp.Expr, scope: Names) -> Value:
    return SCALARS["now" if isinstance(node, exp.CurrentTimestamp) else "current_date"](t.w)


# Operators


@_rule(exp.Paren)
def _paren(t: Translator, node: exp.Paren, scope: Names) -> Value:
    return translate(t, node.this, scope)


@_rule(exp.Neg)
def _negate(t: Translator, node: exp.Neg, scope: Names) -> Value:
    if isinstance(node.this, exp.Literal) and not node.this.is_string:
        return literals.number(t.w, "-" + _literal_text(t, node.this))
    return times.negate(t.w, translate(t, node.this, scope))


@_rule(*_ARITHMETIC, parts="expression safe typed")
def _arithmetic(t: Translator, node: exp.Binary, scope: Names) -> Value:
    chain: list[exp.Expr] = []
    first: exp.Expr = node
    while type(first) in _ARITHMETIC:  # a long sum needs no deep recursion
        chain.append(first)
        first = first.this
    left = translate(t, first, scope)
    for link in reversed(chain):
        operator, right = _ARITHMETIC[type(link)], translate(t, link.expression, scope)  # type: ignore[index]
        if operator in "+-":
            left = times.add(t.w, operator, left, right)
        elif operator in "*/" and {left.kind, right.kind} & times.LENGTHS:
            left = times.scale(t.w, operator, left, right)
        elif operator in "*%":
            left = numbers.arithmetic(t.w, operator, left, right)
        else:
            left = (numbers.divide if operator == "/" else numbers.divide_whole)(t.w, left, right)
        if left.sql.size > _MAX_TOKENS:
            break
    return left


@_rule(exp.DPipe, parts="expression safe")
def _concat(t: Translator, node: exp.DPipe, scope: Names) -> Value:
    parts = list(node.flatten(unnest=False))
    if any(isinstance(part, exp.Add | exp.Sub) for part in parts[1:]):
        raise Refusal("Spark applies || before a + or - that follows it", "write brackets")
    return strings.concat(t.w, *(translate(t, part, scope) for part in parts))


@_rule(exp.And, exp.Or)
def _connect(t: Translator, node: exp.Connector, scope: Names) -> Value:
    return Value(
        op(node.key.upper(), *(t.condition(part, scope) for part in node.flatten(unnest=False))), BOOLEAN
    )


def _not(value: Value) -> Value:
    return Value(~value.sql, BOOLEAN)


@_rule(exp.Not)
def _negation(t: Translator, node: exp.Not, scope: Names) -> Value:
    return Value(~t.condition(node.this, scope), BOOLEAN)


def _joins(scope: Names, *nodes: exp.Expr) -> bool:
    """Whether the nodes are columns that may belong to different relations."""
    if not all(isinstance(node, exp.Column) for node in nodes):
        return False
    first, second = (scope.resolve(name_of(node), node.text("table")).relation for node in nodes)
    return first is None or first is not second


@_rule(*_COMPARISONS, exp.NullSafeEQ, exp.NullSafeNEQ)
def _compare(t: Translator, node: exp.Binary, scope: Names) -> Value:
    operator = _COMPARISONS.get(type(node), "<=>")
    left, right = _operands(t, node, scope)
    result = comparisons.compare(t.w, operator, left, right, _joins(scope, node.this, node.expression))
    return _not(result) if isinstance(node, exp.NullSafeNEQ) else result


@_rule(exp.Is)
def _is(t: Translator, node: exp.Is, scope: Names) -> Value:
    if isinstance(node.expression, exp.Null):
        return SCALARS["isnull"](t.w, translate(t, node.this, scope))
    if not isinstance(node.expression, exp.Boolean):
        raise refuse(node)
    return Value(op(f"IS {node.expression.this}".upper(), t.condition(node.this, scope)), BOOLEAN)


@_rule(exp.Between, parts="low high")
def _between(t: Translator, node: exp.Between, scope: Names) -> Value:
    value, low, high = (translate(t, node.args[key], scope) for key in ("this", "low", "high"))
    (first, start), (second, end) = (
        comparisons.comparable(t.w, [value, each], ordering=True) for each in (low, high)
    )
    between = phrase("{:operand} BETWEEN {:operand} AND {:operand}", first, start, end)
    return Value(between if first == second else (first >= start) & (second <= end), BOOLEAN)


@_rule(exp.In, parts="expressions query")
def _in(t: Translator, node: exp.In, scope: Names) -> Value:
    value = translate(t, node.this, scope)
    if not node.args.get("query"):
        if not node.expressions:
            raise Refusal("IN needs at least one value")
        items = [translate(t, each, scope) for each in node.expressions]
        first, *rest = comparisons.comparable(t.w, [value, *items], ordering=False)
        return Value(op("IN", first, brackets(*rest)), BOOLEAN)
    sql, column = _single_column(t, node.args["query"], scope)
    first, second = comparisons.comparable(t.w, [value, column], ordering=False, joining=True)
    if second != column.sql:
        sql = form("SELECT {} FROM {} AS gfc_list", second, brackets(sql))
    return Value(op("IN", first, brackets(sql)), BOOLEAN)


@_rule(exp.Like, exp.ILike, exp.Escape, parts="expression negate")
def _like(t: Translator, node: exp.Expr, scope: Names) -> Value:
    escape = "\\"
    if isinstance(node, exp.Escape):
        escape, node = translate(t, node.expression, scope).text_literal("ESCAPE"), node.this
        if len(escape) != 1:
            raise Refusal("ESCAPE takes one character")
    if not isinstance(node, exp.Like | exp.ILike):
        raise refuse(node)
    result = strings.like(t.w, *_operands(t, node, scope), escape, isinstance(node, exp.ILike))
    return _not(result) if node.args.get("negate") else result


@_rule(exp.Case, parts="ifs default")
def _case(t: Translator, node: exp.Case, scope: Names) -> Value:
    subject = node.this and translate(t, node.this, scope)
    branches = []
    for branch in node.args["ifs"]:
        test = translate(t, branch.this, scope)
        test = comparisons.compare(t.w, "=", subject, test) if subject else test
        branches.append((test, translate(t, branch.args["true"], scope)))
    default = node.args.get("default")
    return logic.case(t.w, branches, translate(t, default, scope) if default else None)


@_rule(exp.Cast, exp.TryCast, parts="to safe")
def _cast(t: Translator, node: exp.Cast, scope: Names) -> Value:
    value, to = translate(t, node.this, scope), read_type(node.args["to"])
    if _is_parameter(t, node.this) and to.kind in (Kind.DOUBLE, Kind.STRING, Kind.INTEGER):
        whole = t.w.unknown_whole(value.sql) if to.kind is Kind.INTEGER else value.sql
        return Value(t.w.cast(whole, to), to)  # this declares the parameter's type
    return (casts.try_cast if node.args.get("safe") else casts.cast)(t.w, value, to)


def _is_parameter(t: Translator, node: exp.Expr) -> bool:
    return isinstance(node, exp.Placeholder) or node.meta.get("start") in t.positions


@_rule(exp.Trim, parts="expression position")
def _trim(t: Translator, node: exp.Trim, scope: Names) -> Value:
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(str(node.args.get("position")).upper(), "trim")
    operands = [translate(t, each, scope) for each in (node.expression, node.this) if each]
    return strings.trim(name, t.w, *operands)


@_rule(exp.Anonymous, parts="expressions")
@_rule(exp.Filter, exp.IgnoreNulls, exp.RespectNulls)
@_rule(exp.Window, parts="partition_by order spec alias over")
def _call(t: Translator, node: exp.Expr, scope: Names) -> Value:
    return calls.translate(t, node, scope)


# Subqueries


def _single_column(t: Translator, node: exp.Expr, scope: Names) -> tuple[Expr, Value]:
    query = t.query(node, replace(scope, outputs={}, outputs_first=frozenset()))
    fields = query.shape.fields
    if len(fields) != 1 or query.shape.open_tables:
        raise Refusal("this subquery must name one column")
    return query.sql, Value(t.w.name(fields[0].name), fields[0].type)


@_rule(exp.Subquery)
def _scalar_subquery(t: Translator, node: exp.Subquery, scope: Names) -> Value:
    sql, column = _single_column(t, node, scope)
    inner = node.unnest()
    is_total = not inner.args.get("group") and any(map(has_aggregate, inner.expressions))
    if not t.w.has_types and not is_total:  # SQLite would take the first of several rows
        one = t.w.guard(
            call("min", column.sql), Raw("count(*)") > 1, "a scalar subquery has more than one row"
        )
        sql = form("SELECT {} FROM {}", one, brackets(sql))
    return Value(brackets(sql), column.type)


@_rule(exp.Exists)
def _exists(t: Translator, node: exp.Exists, scope: Names) -> Value:
    return Value(exists(t.query(node.this, scope).sql), BOOLEAN)
