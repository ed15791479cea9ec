"""Checks the names in a clause over a join.

The lowering reads the join through `SELECT *`, where a column has only its own name. So each column that
the clause uses must be the only one of that name.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from gfc.errors import CompileError
from gfc.front.follow.follower import Follower
from gfc.front.follow.shapes import Shape
from gfc.front.lex import names
from gfc.front.lex.source import Source, Token, Tokens, key_at, keys, walk
from gfc.front.parse import outline
from gfc.front.parse.outline import Join
from gfc.front.parse.relations import Found, Item
from gfc.front.parse.scan import ambiguous


def joins_in(item: Item) -> list[Join]:
    """The relations of a bracketed join at every depth, each after the brackets that hold it."""
    if item.body is None or item.site or item.is_subquery or item.renames:
        return []
    return [each for join in outline.joins(item.body.inner) for each in (join, *joins_in(join.item))]


def qualified(tokens: Tokens) -> Iterator[Tokens]:
    """Each `a.b` or `a.*` at any depth, except in a subquery that may give the name `a` to its own table."""
    for at, token in enumerate(tokens):
        if token.is_query:
            every = list(walk(token.inner))
            own = {each.text.lower() for at, each in enumerate(every) if key_at(every, at + 1) != "."}
            yield from (name for name in qualified(token.inner) if name[0].text.lower() not in own)
        elif token.inner and not token.is_site:
            yield from qualified(token.inner)
        elif token.is_name and key_at(tokens, at + 1) == "." and key_at(tokens, at - 1) != ".":
            is_column = at + 2 < len(tokens) and key_at(tokens, at + 3) != "("
            yield from [tokens[at : at + 3]] * is_column


class Joined:
    """The tables of the join that a clause fills."""

    def __init__(self, source: Source, follower: Follower, site: Found, joins: list[Join]) -> None:
        self.source, self.site, self.joins = source, site, joins
        labels = follower.places[site].scope.labels.maps[0]
        self.sides: dict[str, Shape] = {}
        self.merges: Counter[str] = Counter()  # how many USING lists name each column
        for number, join in enumerate(joins):
            if not joins_in(join.item) and {"SEMI", "ANTI"}.isdisjoint(join.words):
                label = self._identity(follower.label(join.item) or f"#{number}")
                self.sides[label] = labels.get(label, Shape())
            if keys(join.condition[:2]) == ["USING", "("]:
                self.merges.update(self._identity(name) for name in join.condition[1].inner if name.is_name)
        # A condition shows which columns a table has, even without a schema.
        shown = {(label, column.identity) for label, side in self.sides.items() for column in side.columns}
        for name in (name for join in joins for name in qualified(join.condition)):
            shown.add((self._identity(name[0]), self._identity(name[2])))
        self.copies = Counter(name for label, name in shown if name and label in self.sides)
        self.used: dict[str, None] = {}  # the columns that the clause reads, as SQL
        self.is_natural = any("NATURAL" in join.words for join in joins)
        if site.follows_condition and any(map(self._is_repeated, self.copies)):
            raise ambiguous(source, site)

    def check(self, column: Tokens) -> None:
        """Refuses a column unless its name alone means the same."""
        last, syntax = column[-1], self.source.syntax
        name = self._identity(last)
        self.used[
            self.source.raw([last]) if last.templated else names.spell(names.stored(last, syntax), syntax)
        ] = None
        if self._is_repeated(name):
            raise self._refusal(column, f"this join has several columns named {column[-1].text}")
        label = self._identity(column[-3]) if len(column) > 2 else ""
        if label not in self.sides:
            return
        side = self.sides[label]
        if side.is_named and not side.has(name) and not column[-1].templated:
            raise self._refusal(column, f"{column[-3].text} has no column {column[-1].text}")
        holders = [each for each, side in self.sides.items() if side.has(name) or not side.is_named]
        # USING makes one column of two. That is either table's, unless an outer join pads one with NULL.
        padding = {"RIGHT", "FULL"} | ({"LEFT"} if label != next(iter(self.sides)) else set())
        is_padded = any(padding.intersection(join.words) for join in self.joins)
        if column[-1].templated or len(holders) > 1 + (0 if is_padded else self.merges[name]):
            message = f"another table of this join may also have a column {column[-1].text}"
            raise self._refusal(column, message)

    def unqualify(self, aggregate: Tokens) -> None:
        """Checks the columns that an aggregate visibly reads, and takes the tables' names off them."""
        for name in qualified(aggregate):
            if self._identity(name[0]) in self.sides:
                self.check(name)
                self.source.replace(name[0].start, name[1].end, "")
        for level in [token.inner for token in walk(aggregate) if token.inner and not token.is_query]:
            for at, token in enumerate(level):
                is_alone = {key_at(level, at - 1), key_at(level, at + 1)}.isdisjoint((".", "("))
                is_argument = names.column_parts(level[key_at(level, 0) == "DISTINCT" :]) == [token]
                if is_argument or (token.is_name and is_alone and self.copies[self._identity(token)]):
                    self.check([token])

    def checked(self, sql: str) -> str:
        """The join as a query that fails on an ambiguous name, where `SELECT *` might take the first."""
        tests = "".join(f" OR {column} IS NULL" for column in self.used)
        return f"(SELECT * FROM {sql} WHERE 1 = 1 /* Only one table may have each name: */{tests})"

    def check_outside(self, tokens: Tokens, others: list[Join]) -> None:
        """Refuses `a.ts` in the rest of the query, as the result is one relation. `others` are beside it."""
        hidden = self.sides.keys() - {self._identity(join.item.label or "") for join in others}
        for name in qualified(tokens):
            if self._identity(name[0]) in hidden:
                message = f"{name[0].text} is part of the join that GAP FILL fills, so it is not a table here"
                hint = f"Write {self.source.brief(name[2:])} alone, or give the result an alias."
                raise self.source.error(name[0], message, hint)

    def _is_repeated(self, name: str) -> bool:
        return self.copies[name] > 1 + self.merges[name] and not self.is_natural

    def _refusal(self, column: Tokens, message: str) -> CompileError:
        source, body = self.source, self.site.relation.body
        assert body
        name = source.brief(column[-1:])
        written = source.brief(column) if len(column) > 1 else f"{next(iter(self.sides))}.{name}"
        subquery = f"(SELECT {written} AS {name}, ... FROM {source.brief(body.inner)})"
        return source.error(
            column[0], message, f"Choose the columns in a subquery: {subquery} GAP FILL (...)."
        )

    def _identity(self, name: Token | str) -> str:
        return names.identity(name, self.source.syntax)
