"""A clause as written: each part is its tokens, which know their place in the source."""

from __future__ import annotations

from typing import Any, NamedTuple

from gfc.front.lex.source import Is, Source, Token, Tokens, walk
from gfc.front.parse import grammar
from gfc.front.parse.grammar import Node
from gfc.front.parse.relations import Found


class SortKey(NamedTuple):
    column: Tokens
    direction: Token | None
    nulls: Token | None  # the word FIRST or LAST


class Fill(NamedTuple):
    column: Tokens
    method: Token  # its first word
    constant: Tokens | None
    within: Tokens | None


class Aggregate(NamedTuple):
    expression: Tokens
    name: Token


class Clause(NamedTuple):
    partition: list[Tokens]
    order: list[SortKey]
    bin_width: Tokens
    origin: Tokens | None
    start: Tokens | None
    end: Tokens | None
    for_each: Token | None  # the subquery's brackets
    one_row_per_bin: bool  # also true where there are aggregates
    aggregates: list[Aggregate]
    fills: list[Fill]
    max_gap: Tokens | None
    zone: Tokens | None
    bin_start: Token | None  # its name; without AS, the default one at the keyword's place
    is_generated: Token | None

    @property
    def values(self) -> list[Tokens]:
        """The origin, bounds and constants that it has."""
        written = [self.origin, self.start, self.end, *(fill.constant for fill in self.fills)]
        return [tokens for tokens in written if tokens]


def parse(source: Source, site: Found) -> Clause:
    body = site.clause[2]
    refuse_positional(source, body.inner, "GAP FILL")
    parts: dict[str, Node] = {}
    for node in filter(None, grammar.whole(source, "clause", body.inner, body.end - 1).children):
        keyword = node.children[0].name
        if node.name in parts:
            lists = keyword in ("FILL", "AGGREGATE")
            hint = f"List all the columns in one {keyword} (...)." if lists else "Remove one of them."
            raise source.error(node.tokens[0], f"{keyword} is given twice", hint)
        parts[node.name] = node
        if {"one_row_per_bin", "aggregates"} <= parts.keys():
            hint = "Remove ONE ROW PER BIN to aggregate each bin's rows, or AGGREGATE to read the series."
            raise source.error(node.tokens[0], "ONE ROW PER BIN and AGGREGATE cannot both be given", hint)

    def value(rule: str) -> Any:
        return parts[rule].children[1].tokens if rule in parts else None

    def items(rule: str, item: str) -> list[Node]:
        return parts[rule].all(item) if rule in parts else []

    def appended(rule: str) -> Token | None:
        if rule not in parts:
            return None
        keyword, *named = parts[rule].tokens
        return named[-1] if named else Token(Is.WORD, keyword.start, keyword.end, rule)

    return Clause(
        partition=[column.tokens for column in items("partition", "COLUMN")],
        order=[_sort_key(*key.children) for key in items("order", "sort_key")],
        bin_width=value("bin_width"),
        origin=value("origin"),
        start=value("start"),
        end=value("end"),
        for_each=value("for_each")[0] if "for_each" in parts else None,
        one_row_per_bin="one_row_per_bin" in parts or "aggregates" in parts,
        aggregates=[
            Aggregate(each.tokens[:-2], each.tokens[-1]) for each in items("aggregates", "aggregate")
        ],
        fills=[_fill(*fill.children) for fill in items("fills", "fill")],
        max_gap=value("max_gap"),
        zone=value("zone"),
        bin_start=appended("bin_start"),
        is_generated=appended("is_generated"),
    )


def _sort_key(column: Node, direction: Node | None, nulls: Node | None) -> SortKey:
    return SortKey(
        column.tokens, direction.tokens[0] if direction else None, nulls.tokens[1] if nulls else None
    )


def _fill(column: Node, method: Node, _: Node | None, within: Node | None) -> Fill:
    constant = method.tokens[1:] if method.all("VALUE") else None
    return Fill(column.tokens, method.tokens[0], constant, within.tokens if within else None)


def refuse_positional(source: Source, tokens: Tokens, place: str) -> None:
    for token in walk(tokens):
        if token.is_positional:
            named = "%(start)s" if token.text == "%s" else ":start or $1"
            hint = f"Its place in the SQL moves. Use a named or numbered parameter, such as {named}."
            raise source.error(token, f"a positional {token.text} cannot stand inside {place}", hint)
