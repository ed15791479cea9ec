"""Recognises the expressions that read no column and call nothing volatile, so that they can be repeated."""

from __future__ import annotations

import re
from itertools import pairwise

from gfc.front.lex.source import Is, Token, Tokens, split, walk, word_set
from gfc.front.parse.units import UNITS
from gfc.syntax import Syntax

_CLOCK_WORDS = ("CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP")
_CLOCK_CALLS = ("NOW", "TODAY", "STATEMENT_TIMESTAMP", "TRANSACTION_TIMESTAMP")
_CLOCK_TEXTS = ("now", "today", "tomorrow", "yesterday", "subsec", "subsecond")
# On SQLite, these read the clock if they are given no time, or a parameter that holds 'now'.
_TEXT_TIMES = ("DATE", "DATETIME", "STRFTIME", "UNIXEPOCH")
_PURE_CALLS = word_set(
    "CAST COALESCE DATE_ADD DATE_SUB DATE_TRUNC MAKE_DATE MAKE_TIMESTAMP TIMESTAMP_MILLIS TIMESTAMP_SECONDS "
    "TO_DATE TO_TIMESTAMP"
)

# The patterns are over one level of tokens, each followed by a space. Only keywords are in upper case.
_VALUE_KINDS = {Is.NUMBER: "number", Is.STRING: "string", Is.PARAMETER: "parameter"}
_ATOM = "(?:number|string|parameter|brackets) "
_TYPE = (
    r"(?:DATE|DATETIME|TIMESTAMP(?:TZ|_[A-Z]{1,3})?|INTERVAL|BIGINT|INT(?:EGER|\d)?|TEXT) "
    "(?:brackets )?(?:WITH(?:OUT)? TIME ZONE )?"
)
_UNIT = f"(?:{'|'.join(UNITS)}) "
_OPERAND = (
    f"{_ATOM}|{_TYPE}string |INTERVAL (?:(?:[-+] )?{_ATOM}{_UNIT})+(?:TO {_UNIT})?"
    f"|(?:{'|'.join(_CLOCK_WORDS)}) (?:brackets )?"
    f"|(?:{'|'.join([*_CLOCK_CALLS, *_TEXT_TIMES, *_PURE_CALLS])}) brackets "
)
_TERM = f"(?:[-+] )*(?:{_OPERAND})(?::: {_TYPE}|AT TIME ZONE {_ATOM})*"
_VALUE = rf"{_TERM}(?:(?:[-+*/]|\|\|) {_TERM})*(?:AS {_TYPE})?"


def is_constant(tokens: Tokens) -> bool:
    """Whether it is surely one value made of literals, parameters and the clock.

    All its operators bind more tightly than a comparison does.
    """
    arguments = (part for token in walk(tokens) if token.inner for part in split(token.inner))
    return all(re.fullmatch(_VALUE, "".join(map(_written, part))) for part in (tokens, *arguments))


def _written(token: Token) -> str:
    if (
        token.kind is Is.PARAMETER and not token.text
    ):  # It stands in for SQL that was translated from Spark's.
        return "unknown "
    return ("brackets" if token.key == "(" else _VALUE_KINDS.get(token.kind, token.key)) + " "


def may_move(constant: Tokens, syntax: Syntax) -> bool:
    """Whether it may read a clock that goes on while the statement runs."""
    every = list(walk(constant))
    # Even where now() stands still, an engine may work out the text 'now' at each place that has it.
    if any(token.kind is Is.STRING and token.text.strip().lower() in _CLOCK_TEXTS for token in every):
        return True
    return not syntax.has_fixed_clock and (
        any(token.key in _CLOCK_WORDS + _CLOCK_CALLS for token in every)
        or any(_may_be_now(name, after) for name, after in pairwise(every) if name.key in _TEXT_TIMES)
    )


def _may_be_now(function: Token, brackets: Token) -> bool:
    time = split(brackets.inner)[function.key == "STRFTIME" :][:1]
    return brackets.key == "(" and not (time and time[0] and time[0][0].kind in (Is.STRING, Is.NUMBER))
