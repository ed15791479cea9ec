"""Finds the outer conditions that can spare a clause work: those on its partition columns, and on its time.

A comparison of a key is copied to the input only if it has one answer for all the keys that PARTITION BY
takes as equal, such as 'a' and 'A' under a collation. That holds for a literal, which takes the key's type.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from gfc.front.follow import constants, types
from gfc.front.follow.follower import Follower
from gfc.front.follow.readers import Readers
from gfc.front.follow.shapes import Known
from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens, key_at, keys, split, unbracket, walk
from gfc.front.parse import items
from gfc.front.parse.outline import Join, Select
from gfc.front.parse.relations import Found
from gfc.ir import Comparison, Kind, Type
from gfc.syntax import NUMBERS, TIMES

_COMPARISONS = ("=", "==", "<>", "!=", "<", "<=", ">", ">=")
_LIMITS = {"<": ["<"], "<=": ["<="], ">": [">"], ">=": [">="], "=": [">=", "<="], "==": [">=", "<="]}
_FEW_VALUES = 20
_MIRRORED = str.maketrans("<>", "><")
_LOCAL_TIME = r"\d+-\d+-\d+[ T\d:.]*"


class Filters:
    def __init__(self, follower: Follower, tokens: Tokens) -> None:
        self.follower = follower
        self.readers = Readers(follower, tokens)
        # SQLite numbers a `?` after the parameters before it, so none may be copied then.
        self.copies_parameters = not any(token.is_positional for token in walk(tokens))

    def of(self, site: Found) -> str | None:
        """The conditions to apply to the clause's input, with unqualified names."""
        clause = self.follower.clauses[site]
        if clause.for_each:  # its keys may have another type than the input's, and so compare otherwise
            return None
        finders = self._finders(site, clause.partition)
        return " AND ".join(each for finder, where in finders for each in finder.on_keys(where)) or None

    def fixed_keys(self, site: Found) -> list[Known | None]:
        """For each of those conditions, the key that it limits to a few values, or None if it does not."""
        clause = self.follower.clauses[site]
        finders = () if clause.for_each else self._finders(site, clause.partition)
        parts = ((finder, part) for finder, where in finders for part in _conjuncts(where))
        return [finder.fixed_key(part) for finder, part in parts if any(finder.on_keys(part))]

    def on_time(self, site: Found) -> tuple[Comparison, ...]:
        """The limits that the statement puts on the time of every row of the clause's result."""
        finders = self._finders(site, [self.follower.clauses[site].order[0].column])
        return tuple(each for finder, where in finders for each in finder.on_time(where))

    def _finders(self, site: Found, written: Sequence[Tokens]) -> Iterator[tuple[_Finder, Tokens]]:
        """One for each WHERE that sees some of these columns before anything else reads the rows."""
        shape, syntax = self.follower.places[site].input, self.follower.syntax
        found = [shape.named(name, syntax) for *_, name in written if not name.templated]
        for select, join, columns in self.readers.of(site, {key.identity: key for key in found}):
            if select.where and _filters_each_row(select, join):
                yield _Finder(self, select, join, columns), select.where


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
    ends = [at for at in range(len(words)) if words[at + 1 : at + 2] in (["AND"], ["OR"], [])]
    return (
        bool(condition)
        and all(condition[at].ends_operand or key_at(condition, at - 1) == "::" for at in ends)
        and "CASE" not in words  # its END may be a column's name too
        and ("-", ">") not in pairwise(words)  # DuckDB's arrow takes in all that follows it
    )


def _conjuncts(condition: Tokens) -> Iterator[Tokens]:
    """The parts that must each be true for the whole condition to be. Unclear ones are left out."""
    condition = unbracket(condition)
    if not _is_clear(condition):
        return
    parts = [] if "OR" in keys(condition) else _split_at_and(condition)
    if len(parts) > 1:
        for part in parts:
            yield from _conjuncts(part)
    else:
        yield condition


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
        aliases = [items.without_alias(item)[1] for item in select.items or ()]
        hiding = {names.identity(each, self.syntax) for each in aliases if each and self.syntax.aliases_hide}
        self.columns = {identity: known for identity, known in columns.items() if identity not in hiding}
        self.copies_parameters = filters.copies_parameters
        self.label = join.item.label and names.identity(join.item.label, self.syntax)
        self.shares_names = any(
            "NATURAL" in other.words or key_at(other.condition, 0) == "USING" for other in select.joins
        )

    def on_time(self, condition: Tokens) -> Iterator[Comparison]:
        for part in _conjuncts(condition):
            if len(part) == 2 and part[0].text == "$__timeFilter" and self._key(part[1].inner):
                yield from map(Comparison, (">=", "<="), self.syntax.grafana_range)
            limits = self._limits(part)
            if not all(constants.is_constant(value) for _, value in limits):
                continue
            if type_ := self._shared_type(part, limits):
                if all(self._can_repeat(*limit) for limit in limits):
                    low, high = (self.source.raw(value) for _, value in limits)
                    yield Comparison(">=", f"coalesce(CAST(NULL AS {type_.sql}), {low}, {high})")
                    yield Comparison("<=", f"coalesce(CAST(NULL AS {type_.sql}), {high}, {low})")
                continue
            for operator, value in limits:
                if self._can_repeat(operator, value):
                    sql = self.source.raw(value)
                    yield Comparison(
                        operator, sql if len(value) == 1 else f"({sql})", self._may_be_zoned(value)
                    )

    def _may_be_zoned(self, value: Tokens) -> bool:
        is_literal = keys(value[:-1]) in ([], ["DATE"], [self.syntax.timestamp_types[0]])
        return not (is_literal and value[-1].kind is Is.STRING and re.fullmatch(_LOCAL_TIME, value[-1].text))

    def _limits(self, tokens: Tokens) -> list[tuple[str, Tokens]]:
        """The operators and values that the time is compared with, if each value turns out to be whole."""
        at = next((at for at, token in enumerate(tokens) if token.key in (*_LIMITS, "BETWEEN")), 0)
        left, word, right = tokens[:at], tokens[at].key, tokens[at + 1 :]
        if word == "BETWEEN":
            ends = split(right, "AND")
            return [(">=", ends[0]), ("<=", ends[1])] if len(ends) == 2 and self._key(left) else []
        # Postgres's `ts <@range` holds no parameter.
        if not at or self.source.text.startswith("<@", tokens[at].start):
            return []
        if self._key(left):
            return [(operator, right) for operator in _LIMITS[word]]
        return [(each.translate(_MIRRORED), left) for each in _LIMITS[word]] if self._key(right) else []

    def _shared_type(self, condition: Tokens, limits: list[tuple[str, Tokens]]) -> Type | None:
        """The time's type, if one end of BETWEEN may give it a zone, and so make the other's offset count."""
        words = keys(condition)
        if not (self.syntax.between_has_one_type and "BETWEEN" in words):
            return None
        time = self._key(condition[: words.index("BETWEEN")])
        if not (time and time.type and time.type.kind in (Kind.DATE, Kind.TIMESTAMP)):
            return None
        return time.type if any(self._may_be_zoned(value) for _, value in limits) else None

    def _can_repeat(self, operator: str, value: Tokens) -> bool:
        if any(t.templated or (t.kind is Is.PARAMETER and not self.copies_parameters) for t in walk(value)):
            return False
        # SQLite reads the clause's input first, so a lower limit from its clock only keeps more rows there.
        is_early = operator[0] == ">" and not self.syntax.has_time_types
        return is_early or not constants.may_move(value, self.syntax)

    def on_keys(self, condition: Tokens) -> Iterator[str]:
        for part in _conjuncts(condition):
            if len(choices := split(part, "OR")) > 1:
                found = [" AND ".join(self.on_keys(choice)) for choice in choices]
                if all(found):
                    yield f"({' OR '.join(found)})"
            elif comparison := self._comparison(part):
                yield comparison

    def fixed_key(self, tokens: Tokens) -> Known | None:
        words = keys(tokens)
        if words[-2:] == ["IN", "("]:
            return self._key(tokens[:-2]) if len(split(tokens[-1].inner)) <= _FEW_VALUES else None
        at = next((at for at, word in enumerate(words) if word in ("=", "==")), None)
        return None if at is None or "OR" in words else self._key(tokens[:at]) or self._key(tokens[at + 1 :])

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
        return self.columns.get(parts[-1]) if parts and is_ours else None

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
