"""Gives the clauses of one statement as IR, inner ones first, and puts their SQL in their place."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice, pairwise
from typing import NamedTuple

from gfc import ir
from gfc.errors import CompileError
from gfc.front.follow.conditions import Conditions
from gfc.front.follow.filters import Filters
from gfc.front.follow.follower import Call, Follower
from gfc.front.follow.schema import Catalog
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, indent_at, split, walk
from gfc.front.parse.clause import parse
from gfc.front.parse.relations import Found, Item
from gfc.front.parse.scan import misplaced
from gfc.front.resolve import needs, portable, spellings
from gfc.front.resolve.joins import Joined, joins_in
from gfc.front.resolve.resolver import Resolver

_TRIM_MARK = re.compile(r"(?<=\{[#%])-|-(?=[#%]\})")
_STARTS_TRIMMED = re.compile(r"\s*\{[{%#]-")
# dbt has its own way to stop with a message. Elsewhere, a missing key shows the message.
_ONE_COLUMN = (
    "{%% set gf_name %%}%s{%% endset %%}"
    """{%% if "," in (gf_name | replace("`", '"')).split('"')[::2] | join or gf_name.startswith("['") %%}"""
    "{{ (exceptions.raise_compiler_error if exceptions is defined else {}.pop)"
    '("gfc: a template in GAP FILL must render one column, not the list " ~ gf_name) }}{%% endif %%}'
)


class Job(NamedTuple):
    """A clause or a call of `time_bucket` that waits for its SQL."""

    node: ir.GapFill | ir.Bucket
    newline: str  # the line end and the indent that each further line of the SQL starts with
    place: Callable[[str], None]
    unmet: CompileError | None  # what the target needs of a schema, and lacks


class Rewriter:
    def __init__(self, source: Source, catalog: Catalog, tokens: Tokens, sites: list[Found]) -> None:
        self.source, self.syntax = source, source.syntax
        self.clauses = {site: parse(source, site) for site in sites}
        self.follower = Follower(source, catalog, self.clauses)
        self.follower.statement(tokens)
        for site in sites:
            if site not in self.follower.places:
                raise misplaced(source, site)
        self.resolved: dict[Found, ir.GapFill] = {}
        self.conditions = Conditions(self.follower, tokens)
        self.filters = Filters(self.follower, tokens)
        # A call without an alias is two tokens, and must keep its name when it is replaced.
        self.bare_items = {
            item[0] for select in self.follower.selects for item in select.items or () if len(item) == 2
        }
        # This tells, for each token in an origin, a bound or a constant, whether it is in a subquery.
        self.in_values = {
            token: in_query
            for clause in self.clauses.values()
            for value in clause.values
            for token, in_query in _nested(value)
        }
        known = [column.name for place in self.follower.places.values() for column in place.input.columns]
        prefixes = _free_prefixes(" ".join([source.raw(tokens), *known]))
        self.prefixes = [next(prefixes) for _ in range(1 + max((site.height for site in sites), default=0))]
        self.aliases = (f"{self.prefixes[0]}relation{number}" for number in count(1))

    def jobs(self) -> Iterator[Job]:
        """Place each job's SQL before asking for the next, whose relation or values may hold it."""
        source, follower = self.source, self.follower
        if not self.syntax.has_group_by_all and self.clauses:
            for select in follower.selects:
                spellings.group_by_all(source, select)
        # Sorted by where they end, inner parts come before the parts that hold them.
        steps: list[tuple[int, Callable[[], Job | None]]] = [
            *((site.clause[2].end, partial(self._clause, site)) for site in self.clauses),
            *((call.tokens[1].end, partial(self._bucket, call)) for call in follower.calls),
        ]
        steps += [(item.head[-1].end, partial(self._unbracket, item)) for item in follower.bracketed]
        if self.syntax.needs_subquery_alias and self.clauses:
            steps += [
                (brackets.end, partial(self._name_subquery, brackets)) for brackets in follower.unaliased
            ]
        for _, step in sorted(steps, key=lambda step: step[0]):
            if job := step():
                yield job

    def _name_subquery(self, brackets: Token) -> None:
        self.source.replace(
            brackets.end - 1, brackets.end, f") AS {next(self.aliases)}{self._separator(brackets.end)}"
        )

    def _bucket(self, call: Call) -> Job | None:
        source, (word, brackets) = self.source, call.tokens
        if spellings.is_engines_own(source, call):
            return None
        width, *others = split(brackets.inner)
        if others and word in self.in_values:
            portable.respell(source, others[0], self.in_values[word])
        bucket = spellings.bucket(source, call, self.prefixes[0], self._is_width_of_clause(width))
        alias = f" AS time_bucket{self._separator(brackets.end)}" if word in self.bare_items else ""
        newline, unmet = self._newline(word), needs.unmet_in_bucket(source, word, bucket)
        return Job(bucket, newline, lambda sql: source.replace(word.start, brackets.end, sql + alias), unmet)

    def _is_width_of_clause(self, width: Tokens) -> bool:
        """Whether a clause on the default grid has this run-time width, so that the call means that grid."""
        widths = (clause.bin_width for clause in self.clauses.values() if not clause.origin)
        words = [token.key or token.text for token in walk(width)]
        is_run_time = any(
            token.kind is Is.PARAMETER or token.templated or token.is_query for token in walk(width)
        )
        return is_run_time and any(
            [each.key or each.text for each in walk(other)] == words for other in widths
        )

    def _unbracket(self, item: Item) -> None:
        """`(t GAP FILL (...))` would leave a lone aliased subquery in brackets, which Postgres refuses."""
        assert item.body
        start, end = item.body.start, item.body.end
        if item.alias:
            self.source.replace(start, start + 1, "(SELECT * FROM ")
        else:
            self.source.replace(start, start + 1, " ")
            self.source.replace(end - 1, end, " ")

    def _clause(self, site: Found) -> Job:
        source, place = self.source, self.follower.places[site]
        shape, label, (sql, used) = place.input, self._label(site), self._relation_sql(site)
        relation = ir.Relation(
            sql=sql,
            is_table=shape.is_table,
            columns=tuple(known.column(self.syntax) for known in shape.columns) if shape.is_listed else None,
            may_have_more=shape.from_schema,
            is_correlated=place.is_correlated,
            order_is_seen=place.output.order_is_seen,
            partition_filter=self.filters.of(site),
            may_be_filtered=self.conditions.may_filter_series(site),
            label=label,
            number=len(self.resolved) + 1,
        )
        joined = self._joined(site)
        resolver = Resolver(source, site, place, joined)
        clause = resolver.resolve(self.clauses[site], relation, self.prefixes[site.height])
        clause = replace(clause, time_filter=self.filters.on_time(site), index=self._index(site, clause))
        if joined:
            checked = f"{joined.checked(sql)} AS {label or next(self.aliases)}"
            clause = replace(clause, relation=replace(relation, sql=checked))
        self.resolved[site] = clause
        unmet = needs.unmet_in_clause(source, site.relation.tokens, clause)
        return Job(clause, self._newline(site.relation.tokens[0]), partial(self._place, site, used), unmet)

    def _index(self, site: Found, clause: ir.GapFill) -> tuple[ir.Column, ...] | None:
        """The partition columns, in the order of an index that has them and then the time."""
        shape, columns = self.follower.places[site].input, (*clause.partition, clause.time)
        stored = [names.identity(each.stored.column, self.syntax) for each in columns if each.stored]
        # A filter is part of each lookup. Unless it fixes the first keys, each series may cost a scan.
        limited = (key and key.stored for key in self.filters.fixed_keys(site))
        fixed = {names.identity(each[0].column, self.syntax) if each else None for each in limited}
        if (
            shape.is_table
            and len(set(stored)) == len(columns)
            and not (shape.is_filtered and clause.partition)
        ):
            keys = dict(zip(stored, clause.partition, strict=False))
            for index in (each for each in shape.indexes if {*each[: len(fixed)]} == fixed):
                if {*index[: len(keys)]} == keys.keys() and index[len(keys) :][:1] == (stored[-1],):
                    return tuple(keys[name] for name in index[: len(keys)])
        return None

    def _joined(self, site: Found) -> Joined | None:
        if len(joins := joins_in(site.relation)) < 2:
            return None
        joined = Joined(self.source, self.follower, site, joins)
        for select, *_ in islice(self.filters.readers.of(site, {}), 1):
            joined.check_outside(select.tokens, select.joins)
        return joined

    def _place(self, site: Found, used: int, sql: str) -> None:
        source, clause = self.source, self.clauses[site]
        start, end = site.relation.tokens[0].start, site.clause[2].end
        columns = [
            *clause.partition,
            *(key.column for key in clause.order),
            *(f.column for f in clause.fills),
        ]
        checks = "".join(_ONE_COLUMN % name.text for *_, name in columns if name.is_jinja)
        sql = checks + "LATERAL " * self._needs_lateral(site) + sql
        for before, after in pairwise([*site.relation.tokens[used - 1 :], *site.clause]):
            between = source.text[before.end : after.start]
            sql += _TRIM_MARK.sub("", between).rstrip(" \t") if between.strip() else ""  # a comment
        if not site.has_alias:
            sql += f" AS {self._label(site) or next(self.aliases)}{self._separator(end)}"
        source.replace(start, end, sql)

    def _separator(self, offset: int) -> str:
        """What keeps an alias that ends here apart from the next word. Jinja's `{%-` would trim a space."""
        text = self.source.text
        if _STARTS_TRIMMED.match(text, offset):
            return " /**/"
        return " " if text[offset : offset + 1].isalpha() or text.startswith("{", offset) else ""

    def _newline(self, token: Token) -> str:
        return self.source.line_end + indent_at(self.source.text, token.start)

    def _relation_sql(self, site: Found) -> tuple[str, int]:
        """The relation as the lowering reads it, and how many of its tokens that covers."""
        source, item, used = self.source, site.relation, len(site.relation.tokens)
        if site.follows_condition:
            return source.sql(item.tokens), used
        if item.body and len(joins_in(item)) > 1 and not item.extras:
            return source.sql(item.body.inner), used  # an alias would hide which names are ambiguous
        if item.name and item.name[-1].is_jinja and not item.is_call and item.alias and not item.extras:
            # Under `dbt --empty` a ref() is a subquery with an alias of its own.
            name, alias = source.sql(item.head), source.raw(item.tokens[len(item.head) :])
            return (f"(SELECT * FROM {name}) {alias}", used) if item.renames else (name, len(item.head))
        if item.is_subquery and not item.alias and self.syntax.needs_subquery_alias:
            rest = f" {source.sql(item.extras)}" if item.extras else ""
            return f"{source.sql(item.head)} AS {next(self.aliases)}{rest}", used
        return source.sql(item.tokens), used

    def _label(self, site: Found) -> str | None:
        """The name that qualifies the relation's columns. A result without an alias takes it too."""
        item = site.relation
        while item.alias is None and item.site:
            item = item.site.relation
        label = item.label
        if label and (item.alias or (label.is_name and not label.templated)):
            return self.source.raw([label])
        name = self.follower.label(item) if label and label.templated else None
        if label and label.kind is Is.STRING and not label.templated:  # DuckDB names 'data/a.csv' a
            name = re.split(r"[/\\]", label.text)[-1].split(".")[0]
        return names.spell(name, self.syntax) if name else None

    def _needs_lateral(self, site: Found) -> bool:
        """A function in a join may read the relations before it. A subquery must ask to."""
        if not (site.relation.is_call and site.joins and self.syntax.has_lateral):
            return False
        words = [token for token in walk(site.relation.head[-1].inner) if token.is_name]
        return bool(words) and {"LATERAL", "RIGHT", "FULL"}.isdisjoint(site.joins)


def _nested(tokens: Tokens, in_query: bool = False) -> Iterator[tuple[Token, bool]]:
    """The tokens at every depth outside other clauses, and whether each is in a subquery."""
    for token in tokens:
        yield token, in_query
        yield from () if token.is_site else _nested(token.inner, in_query or token.is_query)


def _free_prefixes(text: str) -> Iterator[str]:
    taken = set(re.findall(r"gf\d*_", text.lower()))
    return (prefix for number in count(1) if (prefix := f"gf{number if number > 1 else ''}_") not in taken)
