"""Spark's `time_bucket` and `GROUP BY ALL`, for targets that lack them or mean something else."""

from __future__ import annotations

from datetime import date, timedelta

from gfc import ir
from gfc.front.follow.follower import Call
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Tokens, key_at, keys, split, word_set
from gfc.front.parse import intervals, items
from gfc.front.parse.clause import refuse_positional
from gfc.front.parse.outline import Select
from gfc.front.resolve import grids, times

_AGGREGATES = word_set(
    "ANY_VALUE ARRAY_AGG AVG BIT_AND BIT_OR BIT_XOR BOOL_AND BOOL_OR CORR COUNT COVAR_POP COVAR_SAMP "
    "EVERY FIRST GROUPING GROUP_CONCAT HISTOGRAM JSON_ARRAYAGG JSON_OBJECTAGG LAST MAX MEDIAN MIN MODE "
    "PERCENTILE STDDEV STDDEV_POP STDDEV_SAMP SUM TOTAL VARIANCE VAR_POP VAR_SAMP XMLAGG"
)
_AGGREGATE_PARTS = ("_AGG", "_GROUP_", "REGR_", "PERCENTILE_")


def is_engines_own(source: Source, call: Call) -> bool:
    """Whether the call is in a form that only the target's own time_bucket has: a zone, an offset, names."""
    if source.syntax.own_bucket_origin is None:
        return False
    arguments = split(call.tokens[1].inner)
    if len(arguments) > 3 or any(key_at(argument, 1) in ("=>", ":=") for argument in arguments):
        return True
    if len(arguments) < 3 or not arguments[2]:
        return False
    third = arguments[2]
    return is_zone(third) or third[0].key == "INTERVAL" or keys(third[1:]) == ["::", "INTERVAL"]


def is_zone(argument: Tokens) -> bool:
    return len(argument) == 1 and argument[0].kind is Is.STRING and argument[0].text[:1].isalpha()


def bucket(source: Source, call: Call, prefix: str, counts_from_1970: bool) -> ir.Bucket:
    word, brackets = call.tokens
    arguments = split(brackets.inner)
    if len(arguments) not in (2, 3) or not all(arguments):
        hint = "Write it like time_bucket(INTERVAL 5 MINUTES, ts)."
        raise source.error(word, "time_bucket takes a width, a time and perhaps an origin", hint)
    refuse_positional(source, brackets.inner, "time_bucket")
    width, time, *origin = arguments
    bin_width = bucket_width(source, width)
    axis = grids.Axis(source, source.brief(time), call.type, bin_width)
    axis.check(time[:1], width)
    if not origin and not counts_from_1970:
        _check_default_origin(source, call, bin_width)
    point = axis.point(origin[0], "the origin", lambda _: False) if origin else None
    is_extreme = keys(time) in (["MIN", "("], ["MAX", "("]) and bool(names.column_parts(time[1].inner))
    return ir.Bucket(
        source.sql(time),
        call.type,
        ir.Grid(bin_width, point),
        prefix,
        is_column=bool(names.column_parts(time)),
        is_grouped=_has_aggregate(time) or has_window(time),
        extreme=(time[0].text, source.sql(time[1].inner)) if is_extreme else None,
    )


def bucket_width(source: Source, tokens: Tokens) -> ir.Length:
    """Unlike BIN WIDTH, `time_bucket` also takes a bare string such as '5 minutes'."""
    is_text = len(tokens) == 1 and tokens[0].kind is Is.STRING
    return grids.length(source, tokens, "the width", intervals.text(source, tokens[0]) if is_text else None)


def own_origin(source: Source, width: ir.Length) -> date | None:
    """The day from which the engine's own `time_bucket` counts, if it has that function."""
    if source.syntax.own_bucket_origin is None:
        return None
    day = times.EPOCH + timedelta(source.syntax.own_bucket_origin)
    return day.replace(day=1) if width.unit is ir.Unit.MONTHS else day


def _check_default_origin(source: Source, call: Call, bin_width: ir.Length) -> None:
    own = own_origin(source, bin_width)
    if own is None or bin_width.unit is ir.Unit.STEPS:
        return
    months = (own.year - 1970) * 12 + own.month - 1
    apart = months if bin_width.unit is ir.Unit.MONTHS else (own - times.EPOCH).days * ir.DAY_NANOS
    if bin_width.factor or apart % bin_width.amount:
        message = "time_bucket needs an origin here, as the engine's own counts from another day"
        hint = (
            "For the grid of GAP FILL and Spark, add a third argument: TIMESTAMP '1970-01-01'.\n"
            f"For the engine's grid, add TIMESTAMP '{own}', and ALIGN TO the same time."
        )
        raise source.error(call.tokens[0], message, hint)


def group_by_all(source: Source, select: Select) -> None:
    """Replaces GROUP BY ALL by the positions of the items that hold no aggregate."""
    section = select.sections.get("GROUP", ())
    if keys([token for token in section if token.kind is not Is.BLOCK][2:]) != ["ALL"]:
        return
    word = next(token for token in section if token.key == "ALL")
    positions = []
    for position, item in enumerate(select.items or (), 1):
        expression = items.without_alias(item)[0]
        is_aggregate = _has_aggregate(expression)
        if (
            items.star(item)
            or (not is_aggregate and items.may_expand(expression))
            or item[0].kind is Is.BLOCK
        ):
            message = "on this target, GROUP BY ALL needs every column of the select list written out"
            raise source.error(item[0], message, "List the columns in GROUP BY.")
        if not is_aggregate and not has_window(expression):
            positions.append(str(position))
    if positions:
        source.replace(word.start, word.end, ", ".join(positions))
    else:
        source.replace(section[0].start, word.end, "")


def has_window(tokens: Tokens) -> bool:
    return any(
        (token.key == "OVER" and key_at(tokens, at - 1) in ("(", "NULLS"))
        or (not token.is_query and has_window(token.inner))
        for at, token in enumerate(tokens)
    )


def _has_aggregate(tokens: Tokens) -> bool:
    """An aggregate that gfc does not know is grouped by, which every engine refuses."""
    for at, token in enumerate(tokens):
        if token.key != "(" or token.is_query:
            continue
        name = tokens[at - 1].text.upper() if at and tokens[at - 1].is_name else ""
        is_named = name in _AGGREGATES or any(part in name for part in _AGGREGATE_PARTS)
        if name in ("MIN", "MAX") and "," in keys(token.inner):  # SQLite's least and greatest
            is_named = False
        is_marked = bool(name) and (
            key_at(token.inner, 0) == "DISTINCT" or key_at(tokens, at + 1) in ("FILTER", "WITHIN")
        )
        if is_named or is_marked or _has_aggregate(token.inner):
            return True
    return False
