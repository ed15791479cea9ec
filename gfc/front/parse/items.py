"""Recognises the few kinds of expression whose name, type or cost is certain."""

from __future__ import annotations

from itertools import pairwise

from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens, key_at, keys, walk, word_set
from gfc.front.parse.outline import Select

# A last word that ends an expression, and so is not an alias without AS.
_ENDINGS = names.VALUE_WORDS | word_set(
    "ARRAY DAY DAYS END HOUR HOURS ISNULL LOCAL MICROSECOND MICROSECONDS MILLISECOND MILLISECONDS MINUTE "
    "MINUTES MONTH MONTHS NANOSECOND NANOSECONDS NORMALIZED NOTNULL NULLS PRECISION QUARTER QUARTERS "
    "SECOND SECONDS UNKNOWN VARYING WEEK WEEKS YEAR YEARS ZONE"
)
_GENERATORS = word_set(
    "EXPLODE EXPLODE_OUTER INLINE INLINE_OUTER JSON_TUPLE POSEXPLODE POSEXPLODE_OUTER STACK"
)
_AFTER_CAST = word_set(
    "AND AT BETWEEN COLLATE GLOB ILIKE IN IS ISNULL LIKE NOT NOTNULL OR OVERLAPS RLIKE SIMILAR"
)
PLAIN_AGGREGATES = ("COUNT", "SUM", "AVG", "MIN", "MAX")
_NOT_CALLS = frozenset(("AND", "OR", "NOT", "IN", "BETWEEN", "CAST"))


def without_alias(item: Tokens) -> tuple[Tokens, Token | None]:
    """Splits an item of a select list into its expression and its alias."""
    last = item[-1]
    if len(item) > 2 and item[-2].key == "AS" and (last.is_name or last.kind is Is.STRING):
        return item[:-2], last
    if len(item) > 2 and item[1].key == ":" and item[0].is_name and item[2].start > item[1].end:
        return item[2:], item[0]
    if len(item) > 1 and last.is_name and not last.templated:
        expression = item[:-1]
        is_call = expression[-1].key == "(" and key_at(expression, 0) != "INTERVAL"
        is_column = bool(names.column_parts(expression)) and expression[-1].ends_operand
        if last.key in _ENDINGS:
            may_be_name = last.key not in names.VALUE_WORDS and last.key not in ("END", "ISNULL", "NOTNULL")
            is_alias = may_be_name and (is_column or (is_call and len(expression) == 2))
        else:
            is_alias = expression[-1].ends_operand and (
                is_column or len(expression) > 1 or not item[0].is_name
            )
        is_unit = "INTERVAL" in keys(expression[-2:]) and expression[-1].kind is not Is.WORD
        if is_alias and not is_unit:
            return expression, last
    return item, None


def star(item: Tokens) -> tuple[list[Token], bool] | None:
    """For `*` or `t.*`: its qualifier, and whether nothing such as EXCLUDE follows it."""
    qualifier, at = names.dotted(item)
    at += bool(qualifier)
    if key_at(item, at) != "*" or (qualifier and item[at - 1].key != "."):
        return None
    return qualifier, at + 1 == len(item)


def cast_type(expression: Tokens) -> Tokens | None:
    """The type that the whole expression is cast to."""
    words = keys(expression)
    if words in (["CAST", "("], ["TRY_CAST", "("]):
        inner = keys(expression[1].inner)
        return expression[1].inner[inner.index("AS") + 1 :] or None if inner.count("AS") == 1 else None
    if "::" not in words:
        return None
    at = words.index("::")
    name, end = names.dotted(expression)
    is_operand = at == 1 or (name and (end == at or (end + 1 == at and words[end] == "(")))
    last = len(words) - words[::-1].index("::")
    is_type = all(token.kind is Is.WORD or token.key in ("(", "[", "::") for token in expression[at:])
    return (
        expression[last:]
        if is_operand and is_type and words[last:] and _AFTER_CAST.isdisjoint(words[at:])
        else None
    )


def is_bucket(tokens: Tokens, index: int) -> bool:
    """Whether a call of `time_bucket` starts here. A qualified name is the engine's own function."""
    return tokens[index].key == "TIME_BUCKET" and key_at(tokens, index + 1) == "("


def aggregate_call(expression: Tokens) -> tuple[str, Tokens] | None:
    """The function and its argument, if the whole expression is one count, sum, avg, min or max."""
    words = keys(expression)
    if words[1:2] != ["("] or words[0] not in PLAIN_AGGREGATES:
        return None
    rest = words[4:] if words[2:4] == ["FILTER", "("] else words[2:]
    if rest and (rest[0] != "OVER" or len(rest) != 2):
        return None
    argument = expression[1].inner
    return words[0], argument[key_at(argument, 0) in ("DISTINCT", "ALL") :]


def may_expand(expression: Tokens) -> bool:
    """Whether one item may give several columns."""
    if any(token.is_jinja for token in expression) or keys(expression[-2:]) in ([".", "*"], ["AS", "("]):
        return True
    return any(token.key in ("COLUMNS", "UNNEST", "UNPACK") for token in walk(expression))


def is_generator(expression: Tokens) -> bool:
    return key_at(expression, 1) == "(" and expression[0].key in _GENERATORS


def is_plain(select: Select) -> bool:
    """Whether it only picks columns and rows of one relation, cheaply and the same way each time."""
    return (
        select.is_row_by_row
        and all(
            (star(item) or ([], False))[1] or names.column_parts(without_alias(item)[0])
            for item in select.items or ()
        )
        and _is_repeatable(select.where)
    )


def _is_repeatable(condition: Tokens) -> bool:
    for token in walk(condition):
        is_clock = token.key.startswith("CURRENT_TIME") or token.key == "CURRENT_DATE"
        if is_clock or token.is_query or token.is_jinja or token.is_positional:
            return False
    pairs = pairwise(walk(condition))
    return all(name.key in _NOT_CALLS for name, after in pairs if name.is_name and after.key == "(")
