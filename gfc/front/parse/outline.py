"""The skeleton of a query: its CTEs, select lists, relations and WHERE. Expressions stay as tokens.

Unlike a full parse, this cannot fail on an engine's rarer syntax or on Jinja, and it keeps every offset.
"""

from __future__ import annotations

from typing import NamedTuple

from gfc.front.lex.source import Is, Token, Tokens, key_at, keys, split, walk
from gfc.front.parse.relations import JOIN_WORDS, Item

MAX_JOINS = 64  # gfc follows nothing through a FROM with more, to keep its time linear
_SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT", "MINUS")
_TERM_STARTS = ("ALL", "DISTINCT", "SELECT", "(", "FROM", "VALUES", "BY", "TABLE")
_SECTIONS = frozenset(("FROM", "WHERE", "HAVING", "LIMIT", "INTO", "RETURNING"))
_SOFT_SECTIONS = frozenset(("OFFSET", "WINDOW", "QUALIFY", "FETCH", "FOR"))  # also fair column names
_SECTIONS_WITH_BY = frozenset(("GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE"))
_FINAL_SECTIONS = {
    ("ON", "CONFLICT"),
    ("USING", "SAMPLE"),
    ("WITH", "NO"),
    ("WITH", "DATA"),
    ("WITH", "CHECK"),
}
_CTE_STARTS = (["AS", "("], ["AS", "MATERIALIZED"], ["AS", "NOT"])


class Cte(NamedTuple):
    name: Token
    renames: list[Token]
    body: Token


class Join(NamedTuple):
    """A relation in FROM, with the words and the condition that join it to those before it."""

    words: list[str]
    item: Item
    condition: Tokens  # from ON or USING


class Select(NamedTuple):
    tokens: Tokens
    sections: dict[str, Tokens]  # by first word, with their keywords; "" holds whatever else there is
    items: list[list[Token]] | None  # None if it has no select list
    joins: list[Join]

    def may_vary(self, section: str) -> bool:
        """Whether Jinja may add to the section, or take from it."""
        # A macro after a relation reads as its alias, but may well be a join.
        has_macro = section == "FROM" and any(j.item.alias and j.item.alias.is_jinja for j in self.joins)
        return has_macro or any(token.kind is Is.BLOCK for token in self.sections.get(section, ()))

    @property
    def where(self) -> Tokens:
        return self.sections.get("WHERE", ())[1:]

    @property
    def is_row_by_row(self) -> bool:
        """Whether it reads one relation, and has no DISTINCT, GROUP BY, LIMIT or other step across rows."""
        return (
            len(self.joins) == 1
            and self.sections.keys() <= {"SELECT", "FROM", "WHERE"}
            and key_at(self.sections.get("SELECT", ()), 1) != "DISTINCT"
        )

    @property
    def counts_columns(self) -> bool:
        """Whether it may refer to its columns by position, as ORDER BY 1 does."""
        sorting = (token for word in _SECTIONS_WITH_BY for token in walk(self.sections.get(word, ())))
        is_distinct_on = keys(self.sections.get("SELECT", ())[1:3]) == ["DISTINCT", "ON"]
        return is_distinct_on or any(token.kind is Is.NUMBER or token.key == "ALL" for token in sorting)


class Query(NamedTuple):
    ctes: list[Cte]
    is_recursive: bool
    terms: list[Select]  # the sides of its set operators
    other: Tokens  # CREATE VIEW v AS, INSERT INTO t and the like
    doubtful: list[Token]  # names that Jinja may define as a CTE twice, only sometimes, or out of place


def query(tokens: Tokens) -> Query:
    ctes: list[Cte] = []
    other: list[Token] = []
    is_recursive, index = False, 0
    while index < len(tokens):
        token = tokens[index]
        if token.key == "WITH":
            recursive = key_at(tokens, index + 1) == "RECURSIVE"
            found, end = _ctes(tokens, index + 1 + recursive)
            if found:
                ctes, index, is_recursive = ctes + found, end, is_recursive or recursive
                continue
        is_from = token.key == "FROM" and key_at(tokens, index - 1) != "DISTINCT"
        if is_from or token.key in ("SELECT", "VALUES") or (token.is_query and not other):
            break
        other.append(token)
        index += 1
    terms = [select(term) for term in _terms(tokens[index:]) if term]
    return Query(ctes, is_recursive, terms, other, _doubtful(tokens, index, ctes))


def _doubtful(tokens: Tokens, body: int, ctes: list[Cte]) -> list[Token]:
    if not any(token.is_jinja for token in tokens):
        return []
    start = ctes[0].name.start if ctes else 0
    has_blocks = any(token.kind is Is.BLOCK and token.start > start for token in tokens[:body])
    certain = set() if has_blocks else {cte.name for cte in ctes}
    words = keys(tokens)
    return [
        token
        for at, token in enumerate(tokens)
        if token.is_name
        and token not in certain
        and (
            words[at + 1 : at + 3] in _CTE_STARTS
            or (words[at + 1 : at + 2] == ["("] and words[at + 2 : at + 4] in _CTE_STARTS)
        )
    ]


def _ctes(tokens: Tokens, index: int) -> tuple[list[Cte], int]:
    ctes: list[Cte] = []
    while True:
        at = _skip_blocks(tokens, index)
        if at >= len(tokens) or not (tokens[at].is_name or tokens[at].kind is Is.STRING):
            return ctes, index
        name, renames, at = tokens[at], [], at + 1
        if key_at(tokens, at) == "(":
            renames, at = [part[0] for part in split(tokens[at].inner) if part], at + 1
        if keys(tokens[at : at + 2]) == ["USING", "KEY"]:
            at += 3
        if key_at(tokens, at) != "AS":
            return ctes, index
        while key_at(tokens, at) in ("AS", "NOT", "MATERIALIZED"):
            at += 1
        if key_at(tokens, at) != "(":
            return ctes, index
        ctes.append(Cte(name, renames, tokens[at]))
        index = _skip_blocks(tokens, at + 1)
        if key_at(tokens, index) != ",":
            return ctes, at + 1
        index += 1


def _skip_blocks(tokens: Tokens, index: int) -> int:
    while index < len(tokens) and tokens[index].kind is Is.BLOCK:
        index += 1
    return index


def _terms(tokens: Tokens) -> list[list[Token]]:
    terms: list[list[Token]] = [[]]
    for at, token in enumerate(tokens):
        follows_star = key_at(tokens, at - 1) == "*"
        starts_term = key_at(tokens, at + 1) in _TERM_STARTS
        if token.key in _SET_OPERATORS and not follows_star and (starts_term or token.key != "MINUS"):
            terms.append([])
        elif token.key == "SELECT" and terms[-1] and terms[-1][0].key == "SELECT":
            terms.append([token])  # another branch of a template, or a stage of a pipe
        elif terms[-1] or token.key not in ("ALL", "DISTINCT"):
            terms[-1].append(token)
    return terms


def select(tokens: Tokens) -> Select:
    sections: dict[str, list[Token]] = {}
    current, is_final = "", False
    for at, token in enumerate(tokens):
        if not is_final and token.key:
            word = _section_at(tokens, at, "FROM" in sections)
            if word is not None:
                is_final = word == "" or word in sections
                current = "" if is_final else word
        sections.setdefault(current, []).append(token)
    # In `FROM t {% if ... %} WHERE ... {% endif %}`, the block holds the filter and adds no relation.
    relations, where = sections.get("FROM", []), sections.get("WHERE", [])
    blocks = [token for token in relations + where if token.kind is Is.BLOCK]
    if relations and where and blocks == [relations[-1], where[-1]]:
        relations.pop()
    items = None
    if head := sections.get("SELECT"):
        skip = (
            4 if keys(head[1:3]) == ["DISTINCT", "ON"] else 2 if key_at(head, 1) in ("DISTINCT", "ALL") else 1
        )
        items = [item for item in split(head[skip:]) if item]
    return Select(tokens, dict(sections), items, joins(sections.get("FROM", [])[1:]))


def _section_at(tokens: Tokens, at: int, has_from: bool) -> str | None:
    key, before, after = tokens[at].key, key_at(tokens, at - 1), key_at(tokens, at + 1)
    if before == "AS":
        return None
    if key == "|>" or key == "RETURNING" or (key, after) in _FINAL_SECTIONS:
        return ""
    if key == "FROM" and (before == "DISTINCT" or (before == "ROWS" and has_from)):
        return None
    if key in _SOFT_SECTIONS:
        return key if (has_from and tokens[at - 1].ends_operand) or before == "ALL" else None
    return (
        key if key == "SELECT" or key in _SECTIONS or (key in _SECTIONS_WITH_BY and after == "BY") else None
    )


def joins(tokens: Tokens) -> list[Join]:
    found: list[Join] = []
    words: list[str] = []
    item: list[Token] = []
    condition: list[Token] = []
    for at, token in enumerate([*tokens, Token(Is.SYMBOL, 0, 0, key=",")]):
        in_values = key_at(item, 0) == "VALUES" and key_at(tokens, at + 1) == "(" and item[-1].key == "("
        if token.key == "JOIN" or (token.key == "," and not in_values):
            next_words = [token.key]
            last = condition or item
            while token.key == "JOIN" and len(last) > 1 and last[-1].key in JOIN_WORDS:
                next_words.insert(0, last.pop().key)
            if item:
                found.append(Join(words, Item(item), condition))
            words, item, condition = next_words, [], []
        elif condition or (item and token.key in ("ON", "USING")):
            condition.append(token)
        else:
            item.append(token)
    return found
