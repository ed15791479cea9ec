"""Says where each of the grammar's declared terminals ends.

Each function takes tokens and an index. It returns the index after the terminal, or the same index if
no such terminal starts there.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens, key_at, keys, walk
from gfc.front.parse import units

HEAD = ["PARTITION BY", "ORDER BY", "BIN WIDTH"]
OPTIONS = ["ONE ROW PER BIN", "AGGREGATE", "FOR EACH", "FROM", "TO", "ALIGN TO", "FILL", "MAX GAP"]
OPTIONS += ["TIME ZONE", "BIN_START", "IS_GENERATED"]
_STARTS = {*HEAD, *OPTIONS, "WITHIN", "RANGE BETWEEN"}
_PHRASES = {*_STARTS, "FORWARD FILL", "BACKWARD FILL", "NULLS FIRST", "NULLS LAST"}
_MAY_BE_NAMES = ("AGGREGATE", "BIN_START", "FILL", "IS_GENERATED", "WITHIN")
_BEFORE_ZONE = ("AT", "WITH", "WITHOUT")
_METHODS = ("LINEAR", "FFILL", "BFILL", "NEAREST", "CONSTANT")


def phrase(tokens: Tokens, index: int) -> str:
    """The keyword of several words that starts here, or else the token's own key."""
    longer = (" ".join(keys(tokens[index : index + count])) for count in (4, 2))
    return next((words for words in longer if words in _PHRASES), key_at(tokens, index))


def _column(tokens: Tokens, index: int) -> int:
    parts, end = names.dotted(tokens, index)
    words = phrase(tokens, index)
    return index if not parts or (" " in words and words in _STARTS) else end


def _name(tokens: Tokens, index: int) -> int:
    return min(_column(tokens, index), index + 1)


def _value(tokens: Tokens, index: int) -> int:
    end = index
    while end < len(tokens) and not _ends_value(tokens, end, end == index):
        end = _after_case(tokens, end)
    return end


def _ends_value(tokens: Tokens, index: int, is_first: bool) -> bool:
    words, before, after = phrase(tokens, index), key_at(tokens, index - 1), key_at(tokens, index + 1)
    if words in _MAY_BE_NAMES and (is_first or tokens[index - 1].kind is Is.SYMBOL):
        return (words, after) == ("FILL", "(")
    if words == "TO":
        return _to_unit(tokens, index) == index
    if after in _METHODS and not is_first and tokens[index - 1].ends_operand:
        return tokens[index].is_name and tokens[index].ends_operand  # a missing comma
    if (before, words) == ("DISTINCT", "FROM") or (words == "TIME ZONE" and before in _BEFORE_ZONE):
        return False
    return words in _STARTS or words == ","


def _after_case(tokens: Tokens, index: int) -> int:
    """The index after a whole CASE ... END, or else after one token."""
    depth = 0
    for at in range(index, len(tokens)):
        depth += (tokens[at].key == "CASE") - (tokens[at].key == "END" and tokens[at - 1].ends_operand)
        if depth <= 0:
            return at + 1
    return len(tokens)


def _expression(tokens: Tokens, index: int) -> int:
    return next((at for at in range(index, len(tokens)) if tokens[at].key in (",", "AS")), len(tokens))


def _subquery(tokens: Tokens, index: int) -> int:
    token = tokens[index]
    return index + (token.is_query or (token.key == "(" and any(part.is_jinja for part in token.inner[:1])))


def _number(tokens: Tokens, index: int) -> int:
    return index + (tokens[index].kind is Is.NUMBER and key_at(tokens, index + 1) != "::")


def _operand(tokens: Tokens, index: int) -> int:
    token, is_cast = tokens[index], key_at(tokens, index + 1) == "::"
    if token.kind is Is.WORD:
        is_operand = (
            phrase(tokens, index) not in (*_STARTS, "NULL", "TRUE", "FALSE") and not token.text[0].isdigit()
        )
    elif token.key == "(":
        is_operand = is_cast or token.is_query or not _is_length(token)
    else:
        is_operand = token.kind in (Is.PARAMETER, Is.NAME) or (is_cast and token.kind is not Is.SYMBOL)
    end = _after_case(tokens, index)
    while key_at(tokens, end) in ("(", "[", "::", ".") and token.key != "INTERVAL":
        end += 1 if tokens[end].kind is Is.GROUP else 2
    # The unit of an interval must be known when the clause is compiled.
    words = keys(tokens[index:end]) + (keys(tokens[end - 1].inner[-1:]) if end <= len(tokens) else [])
    return end if is_operand and end <= len(tokens) and "INTERVAL" not in words else index


def _is_length(brackets: Token) -> bool:
    """Whether gfc works out what is in the brackets: they hold an interval, or only plain arithmetic."""
    return _holds_interval(brackets) or all(
        token.kind is Is.NUMBER or token.key in ("+", "-", "*", "/", "(") for token in walk(brackets.inner)
    )


def _holds_interval(brackets: Token) -> bool:
    """An interval in a subquery or among a function's arguments does not count."""
    inner = () if brackets.is_query else brackets.inner
    for at, token in enumerate(inner):
        is_argument = at > 0 and inner[at - 1].is_name and inner[at - 1].key != "CAST"
        if token.key == "INTERVAL" or (token.key == "(" and not is_argument and _holds_interval(token)):
            return True
    return False


def _after_signs(tokens: Tokens, index: int) -> int:
    while key_at(tokens, index) in ("+", "-"):
        index += 1
    return index


def _string(tokens: Tokens, index: int) -> int:
    """A string that holds its own units."""
    if key_at(tokens, index - 1) != "INTERVAL":
        is_cast = keys(tokens[index + 1 : index + 3]) in (["::", "INTERVAL"], ["AS", "INTERVAL"])
        return index + (is_cast and tokens[index].kind is Is.STRING)
    at = _after_signs(tokens, index)
    if at == len(tokens) or tokens[at].kind is not Is.STRING or key_at(tokens, at + 1) in units.UNITS:
        return index
    return index if re.fullmatch(f"{units.NUMBER}|{units.TEMPLATE}", tokens[at].text.strip()) else at + 1


def _count(tokens: Tokens, index: int) -> int:
    at = _after_signs(tokens, index)
    if at == len(tokens) or tokens[at].kind is Is.SYMBOL or phrase(tokens, at) in _STARTS:
        return index
    if key_at(tokens, index - 1) == "INTERVAL":
        return at + 1
    # A later part shows itself by its unit. Without one, a sign is the operator of a sum.
    has_unit = key_at(tokens, at + 1) in units.UNITS or (at == index and _unit(tokens, at + 1) > at + 1)
    is_count = tokens[at].kind in (Is.NUMBER, Is.STRING) or tokens[at].is_jinja
    return at + 1 if is_count and has_unit else index


def _unit(tokens: Tokens, index: int) -> int:
    is_word = index < len(tokens) and tokens[index].kind is Is.WORD
    return index + (is_word and phrase(tokens, index) not in _STARTS)


def _to_unit(tokens: Tokens, index: int) -> int:
    """The end of `'1 02' DAY TO HOUR`. Any other TO starts a bound, which may be a column named `hour`."""
    first, last, fields = key_at(tokens, index - 1), key_at(tokens, index + 1), list(units.FIELDS)
    is_range = first in fields and last in fields[fields.index(first) + 1 :] and tokens[index].key == "TO"
    is_range = is_range and tokens[index - 2].kind is Is.STRING and key_at(tokens, index + 2) != "("
    return index + 2 * is_range


# Where the grammar allows several, the first that matches is taken. Keywords come after these.
ENDS: dict[str, Callable[[Tokens, int], int]] = {
    "COLUMN": _column,
    "NAME": _name,
    "VALUE": _value,
    "EXPRESSION": _expression,
    "SUBQUERY": _subquery,
    "NUMBER": _number,
    "STRING": _string,
    "OPERAND": _operand,
    "COUNT": _count,
    "UNIT": _unit,
    "TO_UNIT": _to_unit,
}
