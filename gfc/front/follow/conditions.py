"""Guesses whether an engine could find a filter on a clause's partition. Only speed depends on the guess."""

from __future__ import annotations

from itertools import pairwise

from gfc.front.follow.follower import Follower
from gfc.front.lex.source import Is, Tokens, walk
from gfc.front.parse import items
from gfc.front.parse.relations import Found

_UNFOLLOWED = ("VIEW", "UPDATE", "DELETE", "MERGE", "NATURAL")
_VALUES = (Is.NUMBER, Is.STRING, Is.PARAMETER)


def _names(tokens: Tokens) -> set[str]:
    """Without the qualifiers."""
    pairs = pairwise([*walk(tokens), None])
    return {
        name.text.lower()
        for name, after in pairs
        if name and name.is_name and not (after and after.key == ".")
    }


class Conditions:
    def __init__(self, follower: Follower, tokens: Tokens) -> None:
        self.clauses = follower.clauses
        self.unfollowed = [
            token.start for token in walk(tokens) if token.key in _UNFOLLOWED or token.is_jinja
        ]
        self.filters: list[tuple[int, set[str]]] = []  # where each begins, and the names in it
        self.links: list[set[str]] = []  # names that a join or an alias may make equal
        for select in follower.selects:
            joins = [join.condition for join in select.joins]
            with_values = (each for each in joins if any(token.kind in _VALUES for token in walk(each)))
            filters = filter(None, [select.where, select.sections.get("HAVING"), *with_values])
            self.filters += [(each[0].start, _names(each)) for each in filters]
            aliased = (item for item in select.items or () if items.without_alias(item)[1])
            self.links += [_names(each) - {"as", "on", "and", "using"} for each in (*joins, *aliased)]

    def may_filter_series(self, site: Found) -> bool:
        keys = {name.text.lower() for *_, name in self.clauses[site].partition}
        linked = keys.union(*(names for names in self.links if names & keys))
        inside = range(site.relation.tokens[0].start, site.clause[2].end)
        starts = [
            *self.unfollowed[:1],
            *self.unfollowed[-1:],
            *(at for at, names in self.filters if names & linked),
        ]
        return any(start not in inside for start in starts)
