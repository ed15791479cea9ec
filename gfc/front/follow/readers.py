"""Finds the selects that a filled relation's rows reach unchanged, through plain subqueries and CTEs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from gfc.front.follow.follower import Follower
from gfc.front.follow.shapes import Known
from gfc.front.lex import names
from gfc.front.lex.source import Is, Token, Tokens, walk
from gfc.front.parse import items
from gfc.front.parse.outline import MAX_JOINS, Join, Select
from gfc.front.parse.relations import Found

_Reader = tuple[Select, Join]


class Readers:
    def __init__(self, follower: Follower, tokens: Tokens) -> None:
        self.syntax = follower.syntax
        self._of_site: dict[Found, _Reader] = {}
        self._of_query: dict[tuple[Token, Token], _Reader] = {}  # by its first and last token
        by_name: dict[str, _Reader] = {}
        for select in follower.selects:
            for join in select.joins if len(select.joins) <= MAX_JOINS else ():
                item = join.item
                if item.site:
                    self._of_site[item.site] = select, join
                elif item.body and item.is_subquery:
                    self._add(item.body, (select, join))
                elif len(item.name) == 1 and not item.is_call:
                    by_name[self._identity(item.name[0])] = select, join
        is_countable = follower.named_queries and not self.syntax.computes_names
        mentions = self._mentions(tokens) if is_countable else Counter()
        for cte in follower.named_queries:
            name = self._identity(cte.name)
            if name in by_name and mentions[name.lower()] == 2 and not cte.renames:
                self._add(cte.body, by_name[name])

    def _add(self, brackets: Token, reader: _Reader) -> None:
        if brackets.inner:
            self._of_query[brackets.inner[0], brackets.inner[-1]] = reader

    def _identity(self, name: Token) -> str:
        return names.identity(name, self.syntax)

    @staticmethod
    def _mentions(tokens: Tokens) -> Counter[str]:
        """How often each name stands other than as a qualifier. Some engines take a string for a name."""
        every = list(walk(tokens))
        has_escapes = any((one.key, two.key) == ("U", "&") for one, two in pairwise(every))
        if has_escapes or any(token.templated or token.is_jinja for token in every):
            return Counter()
        return Counter(
            token.text.lower()
            for token, after in pairwise([*every, None])
            if token and (token.is_name or token.kind is Is.STRING) and not (after and after.key == ".")
        )

    def of(
        self, site: Found, columns: Mapping[str, Known]
    ) -> Iterator[tuple[Select, Join, Mapping[str, Known]]]:
        """Gives each reader, innermost first, with those of `columns` (by identity) that it can still see."""
        reader, visited = self._of_site.get(site), set()
        while reader and reader[0].tokens[0] not in visited:
            select, join = reader
            yield select, join, columns
            visited.add(select.tokens[0])
            columns = self._passed_on(select, join, columns)
            reader = self._of_query.get((select.tokens[0], select.tokens[-1])) if columns else None

    def _passed_on(self, select: Select, join: Join, columns: Mapping[str, Known]) -> Mapping[str, Known]:
        """Nothing, unless the select only picks rows and columns, one row at a time."""
        has_jinja = any(token.is_jinja for token in select.tokens)
        if has_jinja or join.item.extras or join.item.renames or not select.is_row_by_row:
            return {}
        label = join.item.label and self._identity(join.item.label)
        passed: set[str] = set(columns) if select.items is None else set()
        for item in select.items or ():
            star = items.star(item)
            parts = [self._identity(part) for part in (star[0] if star else names.column_parts(item))]
            if star and star[1] and parts in ([], [label]):
                passed |= set(columns)
            elif not star and parts and parts[:-1] in ([], [label]):
                passed.add(parts[-1])
            else:
                return {}
        return {identity: key for identity, key in columns.items() if identity in passed}
