"""Finds the type of a column that an expression computes: a copy, a cast, an aggregate or a `time_bucket`."""

from __future__ import annotations

from dataclasses import replace

from gfc.front.follow import types
from gfc.front.follow.shapes import UNKNOWN, Known, Namespace, Shape
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Tokens, keys, split, unbracket, walk
from gfc.front.parse import items
from gfc.ir import Kind
from gfc.syntax import Syntax


def column(source: Source, tokens: Tokens, namespace: Namespace) -> Known:
    """What is known of an expression in a select list or in AGGREGATE. Only a plain copy has a name."""
    syntax, tokens = source.syntax, unbracket(tokens)
    if parts := names.column_parts(tokens):
        label = names.identity(parts[-2], syntax) if len(parts) > 1 else None
        shape = namespace.row if label is None else namespace.labels.get(label, Shape())
        return shape.named(parts[-1], syntax)
    if written := items.cast_type(tokens):
        has_jinja = any(token.templated for token in walk(written))
        type_ = None if has_jinja else types.read(source.raw(written), syntax)
        operand = tokens[1].inner if tokens[0].key.endswith("CAST") else tokens
        ends = [at for at, token in enumerate(operand) if token.key in ("AS", "::")]
        binned = column(source, operand[: ends[0]], namespace).binned_by if ends and ends[0] else ()
        return Known("", "", type_ and replace(type_, is_certain=True), binned_by=binned)
    if len(tokens) == 2 and items.is_bucket(tokens, 0):
        time = bucketed(source, tokens, namespace)
        return Known("", "", time.type, time.in_models, binned_by=tokens)
    if keys(tokens) in (["DATE_TRUNC", "("], ["DATETRUNC", "("], ["TRUNC", "("]):
        return Known("", "", binned_by=tokens)
    if keys(tokens) in (["COALESCE", "("], ["IFNULL", "("]) and not syntax.has_time_types:
        # SQLite's values do not show a DECIMAL's scale, and a number in place of NULL must not hide it.
        first, *others = split(tokens[1].inner) or [[]]
        if first and all([token.kind for token in other] == [Is.NUMBER] for other in others):
            known = column(source, first, namespace)
            if not known.type or known.type.kind is Kind.DECIMAL:
                return Known("", "", known.type, known.stored, is_sum=known.is_sum)
    if call := items.aggregate_call(tokens):
        return _aggregate(call[0], column(source, call[1], namespace), syntax)
    return UNKNOWN


def bucketed(source: Source, call: Tokens, namespace: Namespace) -> Known:
    """The time in a call of `time_bucket`, whose type the result has."""
    arguments = split(call[1].inner)
    time = column(source, arguments[1], namespace) if len(arguments) > 1 else UNKNOWN
    if time.type and len(arguments) > 2:  # it may be the engine's own function, which keeps only some types
        return time._replace(type=replace(time.type, is_certain=False))
    return time


def _aggregate(function: str, argument: Known, syntax: Syntax) -> Known:
    given, type_ = argument.type, None
    for rule in (rule for rule in syntax.aggregates if function in rule.functions.split()):
        if not rule.takes:
            fixed = types.read(rule.gives, syntax)
            return Known("", "", fixed and replace(fixed, is_certain=True))
        if given and (given.kind in rule.takes or given.sql.upper().partition("(")[0].strip() in rule.takes):
            type_ = types.read(rule.gives, syntax) if rule.gives else types.widened(given, *rule.more_digits)
            type_ = type_ and replace(type_, is_certain=given.is_certain)
            break
    # SQLite's values do not show a DECIMAL's scale, so the result keeps the place that declares it.
    stored = argument.in_models if syntax.has_time_types or (given and not type_) else argument.stored
    return Known("", "", type_, stored, is_sum=argument.is_sum or function == "SUM")
