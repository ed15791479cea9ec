"""Finds the outer conditions that keep or drop whole partitions, so that they can reach an index.

A comparison is copied to the input only if it has one answer for all the keys that PARTITION BY takes as
equal, such as 'a' and 'A' under a collation. That holds for a literal, which takes the key's own type.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

from gfc.front.follow import types
from gfc.front.follow.follower import Follower
from gfc.front.follow.readers import Readers
from gfc.front.follow.shapes import Known
from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens, key_at, keys, split, unbracket, walk
from gfc.front.parse.outline import Join, Select
from gfc.front.parse.relations import Found
from gfc.ir import Type
from gfc.syntax import NUMBERS, TIMES

_COMPARISONS = ("=", "==", "<>", "!=", "<", "<=", ">", ">=")


class Filters:
    def __init__(self, follower: Follower, tokens: Tokens) -> None:
        self.follower = follower
        self.readers = Readers(follower, tokens)
        # SQLite numbers a `?` after the parameters before it, so none may be copied then.
        self.copies_parameters = not any(token.is_positional for token in walk(tokens))

    def of(self, site: Found) -> str | None:
        """The conditions to apply to the clause's input, with unqualified names."""
        source, clause = self.follower.source, self.follower.clauses[site]
        if clause.for_each:  # its keys may have another type than the input's, and so compare otherwise
            return None
        shape, syntax = self.follower.places[site].input, source.syntax
        written = [tokens[-1] for tokens in clause.partition if not tokens[-1].templated]
        found = [shape.named(name, syntax) for name in written]
        conditions = [
            condition
            for select, join, columns in self.readers.of(site, {key.identity: key for key in found})
            if _filters_each_row(select, join)
            for condition in _Finder(self, select, join, columns).conjuncts(select.where)
        ]
        return " AND ".join(conditions) or None


def _filters_each_row(select: Select, join: Join) -> bool:
    """Whether WHERE sees the rows of `join` under their own names, and none of them affects another."""
    return not (
        # ASOF and POSITIONAL joins pick other partners when rows are taken away.
        any(other.item.extras or {"ASOF", "POSITIONAL"} & {*other.words} for other in select.joins)
        or join.item.renames
        or "SAMPLE" in keys(select.sections.get("", ()))
        # The right side of these has no columns in WHERE, so a name there is another relation's.
        or {"SEMI", "ANTI"} & {*join.words}
        or any(token.is_jinja for token in select.tokens)
    )


def _is_clear(condition: Tokens) -> bool:
    """Whether each AND and OR outside brackets is surely an operator of the whole condition."""
    words = keys(condition)
    # Where an operand is due, a keyword is a column's name. That also shows a condition that was cut short.
    ends = [before for before, after in pairwise(condition) if after.key in ("AND", "OR")]
    return (
        bool(condition)
        and all(token.ends_operand for token in [*ends, condition[-1]])
        and "CASE" not in words  # its END may be a column's name too
        and ("-", ">") not in pairwise(words)  # DuckDB's arrow takes in all that follows it
    )


def _split_at_and(tokens: Tokens) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    betweens = 0
    for token in tokens:
        if token.key == "AND" and not betweens:
            parts.append([])
        else:
            betweens += {"BETWEEN": 1, "AND": -1}.get(token.key, 0)
            parts[-1].append(token)
    return parts


def _is_never_text(type_: Type | None) -> bool:
    return type_ is not None and (type_.kind in NUMBERS + TIMES or type_.sql.upper() == "UUID")


class _Finder:
    """Every comparison here rejects NULL, so it is safe on either side of an outer join too."""

    def __init__(self, filters: Filters, select: Select, join: Join, columns: Mapping[str, Known]) -> None:
        self.source, self.syntax = filters.follower.source, filters.follower.syntax
        self.columns = columns
        self.copies_parameters = filters.copies_parameters
        self.label = join.item.label and names.identity(join.item.label, self.syntax)
        self.shares_names = any(
            "NATURAL" in other.words or key_at(other.condition, 0) == "USING" for other in select.joins
        )

    def conjuncts(self, tokens: Tokens) -> list[str]:
        tokens = unbracket(tokens)
        if not _is_clear(tokens):
            return []
        if len(choices := split(tokens, "OR")) > 1:
            found = [" AND ".join(self.conjuncts(choice)) for choice in choices]
            return [f"({' OR '.join(found)})"] if all(found) else []
        if len(parts := _split_at_and(tokens)) > 1:
            return [conjunct for part in parts for conjunct in self.conjuncts(part)]
        comparison = self._comparison(tokens)
        return [comparison] if comparison else []

    def _comparison(self, tokens: Tokens) -> str | None:
        _, end = names.dotted(tokens)
        rest = tokens[end:]
        words = keys(rest)
        if key := self._key(tokens[:end]):
            values: list[Tokens] = []
            if words[:1] and words[0] in _COMPARISONS:
                values = [rest[1:]]
            elif words == ["IN", "("]:
                values = [*split(rest[1].inner)]
            elif words[:1] == ["BETWEEN"] and words.count("AND") == 1:
                values = [*split(rest[1:], "AND")]
            if values and all(self._is_safe(value, key) for value in values):
                return f"{names.spell(key.name, self.syntax)} {self.source.raw(rest)}"
        for at, token in enumerate(tokens[:3]):
            key = self._key(tokens[at + 1 :]) if token.key in _COMPARISONS else None
            if key and self._is_safe(tokens[:at], key):
                return f"{self.source.raw(tokens[: at + 1])} {names.spell(key.name, self.syntax)}"
        return None

    def _key(self, tokens: Tokens) -> Known | None:
        parts = [names.identity(part, self.syntax) for part in names.column_parts(tokens)]
        is_ours = parts[:-1] == [self.label] or (len(parts) == 1 and not self.shares_names)
        return self.columns.get(parts[-1]) if is_ours else None

    def _is_safe(self, value: Tokens, key: Known) -> bool:
        """Whether the value is a constant that cannot bring a text type or a collation of its own."""
        if key_at(value, 0) in ("-", "+", "DATE", "TIMESTAMP", "UUID"):
            value = value[1:]
        if keys(value[1:2]) == ["::"] and len(value) == 3:
            value = value[:1] if _is_never_text(types.read(value[2].key, self.syntax)) else ()
        if len(value) != 1:
            return False
        token = value[0]
        if token.kind is Is.PARAMETER:
            # A driver may send it as text, which Postgres compares with a citext key by letter case.
            is_untyped = not self.syntax.has_time_types
            return self.copies_parameters and (is_untyped or _is_never_text(key.type))
        if token.kind is Is.STRING:
            return self.source.text[token.start] not in "bBnNxX"  # these prefixes give it a type
        return token.kind is Is.NUMBER or token.key in ("TRUE", "FALSE")
