"""Checks, with sqlglot, that a value is one expression and reads no input column."""

from __future__ import annotations

from collections.abc import Callable

import sqlglot
from sqlglot import exp

from gfc.front.lex import names
from gfc.front.lex.source import Edit, Is, Source, Tokens, splice, walk
from gfc.front.parse.grammar import suggest
from gfc.front.parse.terminals import OPTIONS
from gfc.front.parse.units import UNITS
from gfc.front.resolve import portable, times


def check(source: Source, tokens: Tokens, is_outer: Callable[[list[str]], bool]) -> None:
    for at, token in enumerate(tokens[1:], 1):
        hint = token.kind is Is.WORD and tokens[at - 1].kind is not Is.SYMBOL and suggest(tokens, at, OPTIONS)
        if hint and token.key not in ("TIME", "AT", "ZONE") and tokens[at - 1].ends_operand:
            raise source.error(token, f"unexpected {source.brief([token])} after the value", hint)
    text = splice(source.text, _stand_ins(source, tokens), tokens[0].start, tokens[-1].end)
    try:
        tree = sqlglot.parse_one(text, dialect=source.syntax.dialect, into=exp.Condition)
    except RecursionError:
        return
    except Exception:  # on odd input sqlglot also raises IndexError and the like
        if any(token.is_jinja for token in walk(tokens)):
            return
        hint = "Write a literal, or one expression without input columns."
        raise source.error(tokens[0], f"{source.brief(tokens)} does not read as one value", hint) from None
    # With two arguments, SQLite's min and max are no aggregates.
    if not tree.find(exp.Window) and any(not each.expressions for each in tree.find_all(exp.Min, exp.Max)):
        hint = "Aggregate in a subquery: (SELECT min(ts) FROM t), or that of FOR EACH."
        raise source.error(tokens[0], "this value cannot be an aggregate", hint)
    for column in tree.find_all(exp.Column):
        parts = [part.name for part in column.parts]
        # Spark writes `timestampadd(HOUR, ...)`.
        is_unit = isinstance(column.parent, exp.Func) and len(parts) == 1 and parts[0].upper() in UNITS
        if not (is_unit or parts[0].upper() in names.VALUE_WORDS or is_outer(parts)):
            token = next((token for token in walk(tokens) if token.text == parts[0]), tokens[0])
            hint = "Put text in single quotes. To read a table, write a subquery: (SELECT min(ts) FROM t)."
            raise source.error(token, f"this value cannot read the column {'.'.join(parts)}", hint)


def _stand_ins(source: Source, tokens: Tokens) -> list[Edit]:
    """Replaces what sqlglot need not, or cannot, read."""
    edits, index = [], 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        length = times.type_length(tokens, index)
        if token.is_query:
            edits.append(Edit(token.start, token.end, "(SELECT 1)"))
        elif token.inner:
            edits += _stand_ins(source, token.inner)
        elif length and tokens[index + length :][:1] and tokens[index + length].kind is Is.STRING:
            end = index + length + 1
            edits.append(Edit(token.start, tokens[end - 1].end, "''"))
        elif found := portable.interval_at(source, tokens, index, False):
            end = found[1]
            edits.append(Edit(token.start, tokens[end - 1].end, "1"))
        elif token.templated or token.kind is Is.PARAMETER:
            edits.append(Edit(token.start, token.end, "''" if token.kind is Is.STRING else "(1)"))
        index = end
    return edits
