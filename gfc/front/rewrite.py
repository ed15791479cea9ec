"""Resolves and lowers the clauses of one statement, inner ones first, and records the replacements."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, pairwise

from gfc import ir
from gfc.front.follow import filters
from gfc.front.follow.follower import Call, Follower
from gfc.front.follow.readers import Readers
from gfc.front.follow.schema import Catalog
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, walk
from gfc.front.parse.clause import parse
from gfc.front.parse.relations import Item
from gfc.front.parse.scan import Found, misplaced
from gfc.front.resolve import spellings
from gfc.front.resolve.resolver import Resolver
from gfc.lower import lower, lower_bucket
from gfc.targets import Target

_FILTERS = ("WHERE", "HAVING", "JOIN", "VIEW")


class Rewriter:
    def __init__(
        self, source: Source, target: Target, catalog: Catalog, tokens: Tokens, sites: list[Found]
    ) -> None:
        self.source, self.syntax, self.target = source, source.syntax, target
        self.clauses = {site: parse(source, site) for site in sites}
        self.follower = Follower(source, catalog, self.clauses)
        self.follower.statement(tokens)
        for site in sites:
            if site not in self.follower.places:
                raise misplaced(source, site)
        self.resolved: dict[Found, ir.GapFill] = {}
        self.has_positional = any(token.is_positional for token in walk(tokens))
        self.filter_starts = [
            token.start for token in walk(tokens) if token.key in _FILTERS or token.is_jinja
        ]
        self.readers = Readers(self.follower, tokens)
        self.bare_items = {
            item[0] for select in self.follower.selects for item in select.items or () if len(item) == 2
        }
        known = [column.name for place in self.follower.places.values() for column in place.input.columns]
        prefixes = _free_prefixes(" ".join([source.raw(tokens), *known]))
        self.prefixes = [next(prefixes) for _ in range(1 + max((site.height for site in sites), default=0))]
        self.aliases = (f"{self.prefixes[0]}relation{number}" for number in count(1))

    def rewrite(self, spark_buckets: bool = False) -> None:
        source, follower = self.source, self.follower
        if not self.syntax.has_group_by_all and self.clauses:
            for select in follower.selects:
                spellings.group_by_all(source, select)
        # Whatever holds another ends after it.
        steps: list[tuple[int, Callable[[], None]]] = [
            *((site.clause[2].end, partial(self._clause, site)) for site in self.clauses),
            *((call.tokens[1].end, partial(self._bucket, call, spark_buckets)) for call in follower.calls),
        ]
        steps += [(item.head[-1].end, partial(self._unbracket, item)) for item in follower.bracketed]
        if self.syntax.needs_subquery_alias and self.clauses:
            steps += [
                (brackets.end, partial(self._name_subquery, brackets)) for brackets in follower.unaliased
            ]
        for _, step in sorted(steps, key=lambda step: step[0]):
            step()

    def _name_subquery(self, brackets: Token) -> None:
        self.source.replace(brackets.end - 1, brackets.end, f") AS {next(self.aliases)}")

    def _bucket(self, call: Call, is_sparks: bool) -> None:
        if is_sparks or not spellings.is_engines_own(self.source, call):
            sql = lower_bucket(spellings.bucket(self.source, call, self.prefixes[0], is_sparks), self.target)
            alias = " AS time_bucket" if call.tokens[0] in self.bare_items else ""
            self.source.replace(call.tokens[0].start, call.tokens[1].end, sql + alias)

    def _unbracket(self, item: Item) -> None:
        """`(t GAP FILL (...))` would leave a lone aliased subquery in brackets, which Postgres refuses."""
        assert item.body
        start, end = item.body.start, item.body.end
        if item.alias:
            self.source.replace(start, start + 1, "(SELECT * FROM ")
        else:
            self.source.replace(start, start + 1, " ")
            self.source.replace(end - 1, end, " ")

    def _clause(self, site: Found) -> None:
        source, place = self.source, self.follower.places[site]
        shape, (sql, used) = place.input, self._relation_sql(site.relation)
        relation = ir.Relation(
            sql=sql,
            is_table=shape.is_table,
            columns=tuple(known.column(self.syntax) for known in shape.columns) if shape.is_listed else None,
            order_is_seen=place.output.is_seen,
            partition_filter=self._partition_filter(site),
            may_be_filtered=self._may_be_filtered(site),
            number=len(self.resolved) + 1,
        )
        clause = Resolver(source, site, place).resolve(
            self.clauses[site], relation, self.prefixes[site.height]
        )
        self.resolved[site] = clause
        start, end = site.relation.tokens[0].start, site.clause[2].end
        sql = lower(clause, self.target, self._indent(start))
        if self._needs_lateral(site):
            sql = f"LATERAL {sql}"
        for before, after in pairwise([*site.relation.tokens[used - 1 :], *site.clause]):
            between = source.text[before.end : after.start]
            sql += between.rstrip(" \t") if between.strip() else ""  # a comment
        if not site.has_alias:
            is_touching = source.text[end : end + 1].isalpha() or source.text.startswith("{", end)
            sql += f" AS {self._alias(site)}" + " " * is_touching
        source.replace(start, end, sql)

    def _indent(self, offset: int) -> str:
        """That of the offset's line. A very long line has none."""
        before = self.source.text[max(0, offset - 400) : offset]
        line = before[before.rfind("\n") + 1 :] if "\n" in before or offset <= 400 else ""
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _relation_sql(self, item: Item) -> tuple[str, int]:
        """The relation as the lowering reads it, and how many of its tokens that covers."""
        source, used = self.source, len(item.tokens)
        if item.name and item.name[-1].is_jinja and not item.is_call and item.alias and not item.extras:
            # Under `dbt --empty` a ref() is a subquery with an alias of its own.
            name, alias = source.sql(item.head), source.raw(item.tokens[len(item.head) :])
            return (f"(SELECT * FROM {name}) {alias}", used) if item.renames else (name, len(item.head))
        sql = source.sql(item.tokens)
        if item.is_subquery and not item.alias and self.syntax.needs_subquery_alias:
            body = source.sql(item.head)
            sql = f"{body} AS {next(self.aliases)}{sql[len(body) :]}"
        return sql, used

    def _alias(self, site: Found) -> str:
        """Without an alias of its own, the result takes the relation's."""
        item = site.relation
        while item.alias is None and item.body and item.body.site:
            item = item.body.site.relation
        label = item.label
        if label and (item.alias or (label.is_name and not label.templated)):
            return self.source.raw([label])
        name = self.follower.label(item) if label and label.templated else None
        if label and label.kind is Is.STRING and not label.templated:  # DuckDB names 'data/a.csv' a
            name = re.split(r"[/\\]", label.text)[-1].split(".")[0]
        return names.spell(name, self.syntax) if name else next(self.aliases)

    def _needs_lateral(self, site: Found) -> bool:
        """A function in a join may read the relations before it. A subquery must ask to."""
        if not (site.relation.is_call and site.joins and self.syntax.has_lateral):
            return False
        words = [token for token in walk(site.relation.head[-1].inner) if token.is_name]
        return bool(words) and {"LATERAL", "RIGHT", "FULL"}.isdisjoint(site.joins)

    def _may_be_filtered(self, site: Found) -> bool:
        starts = self.filter_starts
        return bool(starts) and (starts[0] < site.relation.tokens[0].start or starts[-1] > site.clause[2].end)

    def _partition_filter(self, site: Found) -> str | None:
        written = [tokens[-1] for tokens in self.clauses[site].partition if not tokens[-1].templated]
        columns = {
            names.identity(token, self.syntax): names.spell(names.stored(token, self.syntax), self.syntax)
            for token in written
        }
        found = (
            filters.partition_filter(self.source, *reader, self.has_positional)
            for reader in self.readers.of(site, columns)
        )
        return " AND ".join(filter(None, found)) or None


def _free_prefixes(text: str) -> Iterator[str]:
    taken = set(re.findall(r"gf\d*_", text.lower()))
    return (prefix for number in count(1) if (prefix := f"gf{number if number > 1 else ''}_") not in taken)
