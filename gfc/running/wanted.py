"""What a query says of its tables' columns, before any of them is read."""

from __future__ import annotations

from collections.abc import Iterator

from gfc import compiler
from gfc.front.lex.source import Tokens, key_at, split, walk, word_set
from gfc.ir import GapFill, Method, Unit
from gfc.running.reading.csv_header import Wanted

# These words end the list of keys after GROUP BY, PARTITION BY, ON or USING.
_AFTER_KEYS = word_set("SELECT FROM WHERE HAVING ORDER LIMIT JOIN GAP BIN FILL AGGREGATE")


def wanted_by(sql: str, dialect: str, clauses: list[GapFill]) -> Wanted:
    statements = compiler.statement_tokens(sql, dialect)
    lists = [
        *statements,
        *(token.inner for statement in statements for token in walk(statement) if token.inner),
    ]
    words = {
        token.text.lower()
        for tokens in lists
        for at, token in enumerate(tokens)
        if token.is_name and key_at(tokens, at - 1) not in ("FROM", "JOIN")
    }
    types: dict[str, str] = {}
    keys: set[str] = set()
    for clause in clauses:
        types |= {fill.column.name.lower(): "DOUBLE" for fill in clause.fills if fill.method is Method.LINEAR}
        time_type = "TIMESTAMPTZ" if clause.grid.zone else "TIMESTAMP"
        types[clause.time.name.lower()] = "BIGINT" if clause.grid.bin_width.unit is Unit.STEPS else time_type
        keys |= {column.name.lower() for column in clause.partition}
    # A key's source is written before the key, so going backwards follows a chain of names.
    matched = {name for tokens in lists for name in _matched(tokens)} | keys
    for _, name, expression in sorted(
        (found for tokens in lists for found in _aliases(tokens)), reverse=True
    ):
        if name in matched:
            matched |= _names(expression)
        if name in keys and all(token.is_name or token.key == "." for token in expression):
            keys |= _names(expression[-1:])
    return Wanted(words, types, keys - types.keys(), matched - types.keys())


def _matched(tokens: Tokens) -> Iterator[str]:
    """The names that rows are grouped or joined by."""
    is_key = False
    for at, token in enumerate(tokens):
        starts = token.key in ("ON", "USING") or (token.key == "BY" and key_at(tokens, at - 1) != "ORDER")
        is_key = starts or (is_key and token.key not in _AFTER_KEYS)
        if is_key:
            yield from _names([token])


def _aliases(tokens: Tokens) -> Iterator[tuple[int, str, Tokens]]:
    """The position, name and expression of each `expression AS name`."""
    for item in split(tokens):
        start = 0
        for at, token in enumerate(item[:-1]):
            if token.key == "AS" and item[at + 1].is_name:
                yield token.start, item[at + 1].text.lower(), item[start:at]
            elif token.key == "SELECT":
                start = at + 1


def _names(tokens: Tokens) -> set[str]:
    return {token.text.lower() for token in walk(tokens) if token.is_name}
