"""Finds each `GAP FILL (...)` and walks left to its relation. The pair becomes one token."""

from __future__ import annotations

from itertools import pairwise

from gfc.errors import CompileError
from gfc.front.lex.source import (
    MAX_BRACKET_DEPTH,
    MAX_CLAUSE_DEPTH,
    Is,
    Source,
    Token,
    Tokens,
    key_at,
    keys,
    walk,
    word_set,
)
from gfc.front.lex.tokens import Statement, unmatched
from gfc.front.parse.relations import JOIN_WORDS, Found, Item, alias_at

_BEFORE_RELATION = frozenset(("FROM", "JOIN", "LATERAL", "USING", "PIVOT", "UNPIVOT", "SUMMARIZE"))
_BOUNDARIES = word_set(", BY FROM HAVING INTO JOIN LATERAL LIMIT ON SELECT SET TABLE UPDATE USING WHERE")
_EXAMPLE = "FROM readings GAP FILL (ORDER BY ts BIN WIDTH INTERVAL 1 HOUR)"


def scan(source: Source, statement: Statement) -> list[Found]:
    """Rewrites the statement's tokens in place, and returns its clauses, inner ones first."""
    lists = [statement.tokens, *(token.inner for token in walk(statement.tokens) if token.inner)]
    if not any(
        _is_clause(source, tokens, at) for tokens in lists for at, t in enumerate(tokens) if t.key == "GAP"
    ):
        return []
    if statement.depth > MAX_BRACKET_DEPTH:
        level: Tokens = statement.tokens
        for _ in range(MAX_BRACKET_DEPTH):
            level = [token for group in level for token in group.inner]
        deepest = next(token for token in level if token.kind is Is.GROUP)
        message = f"brackets are nested more than {MAX_BRACKET_DEPTH} deep"
        raise source.error(deepest, message, "Move the inner parts into CTEs.")
    if statement.unmatched and not source.blocks:  # Jinja's branches may each open the same bracket
        raise unmatched(source, statement.unmatched)
    scanner = _Scanner(source)
    statement.tokens[:] = scanner.fold(statement.tokens, is_top=True)
    return scanner.found


def _is_clause(source: Source, tokens: Tokens, index: int) -> bool:
    if tokens[index].key != "GAP" or key_at(tokens, index + 1) != "FILL":
        return False
    if key_at(tokens, index + 2) != "(":
        ahead = [token.key for token in tokens[index + 2 : index + 60]]
        if ahead[1:2] == ["BY"] and ("BIN", "WIDTH") in pairwise(ahead):
            raise source.error(tokens[index + 2], "expected ( after GAP FILL", f"Write {_EXAMPLE}.")
        return False
    # `FROM gap fill (a, b)` is the table gap, with an alias.
    inner = tokens[index + 2].inner
    is_name_list = len(inner) % 2 == 1 and all(token.key == "," for token in inner[1::2])
    return not (is_name_list and key_at(tokens, index - 1) in ("FROM", "JOIN", ","))


class _Scanner:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.found: list[Found] = []

    def fold(self, tokens: Tokens, is_top: bool = False) -> list[Token]:
        done: list[Token] = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            if token.key == "GAP" and _is_clause(self.source, tokens, index):
                self._fold_site(done, tokens, index, is_top)
                index += 3
                continue
            if token.inner:
                token.inner = self.fold(token.inner)
            done.append(token)
            index += 1
        return done

    def _fold_site(self, done: list[Token], tokens: Tokens, index: int, is_top: bool) -> None:
        source, clause = self.source, tokens[index : index + 3]
        if clause[2].end > len(source.text):
            raise unmatched(source, clause[2])
        # The clause's own words may read `AS gap FILL (...)`, so look only inside its brackets.
        for token in clause[2].inner:
            if token.inner:
                token.inner = self.fold(token.inner)
        start = _relation_start(done, len(done))
        if start == len(done) and done and done[-1].kind is Is.BLOCK:
            raise cut_by_block(source, done[-1].start)
        site = Found(Item(done[start:]), clause)
        alias, after = alias_at(tokens, index + 3)
        if _is_condition(done, start):
            start = self._take_join(site, done, start)
            if _has_condition(tokens, after, []):  # A second condition means nested joins.
                raise ambiguous(source, site)
        site.has_alias = alias is not None and not (alias.is_jinja and self._is_on_new_line(clause[2], alias))
        self._check_place(site, done, start, is_top)
        if site.joins and not _has_condition(tokens, after, site.joins):
            raise ambiguous(source, site, " ".join(site.joins))
        site.start, site.inner = done[start].start, [*done[start:], *clause]
        for block in source.blocks_in(site.start, site.end):
            if block.opened < site.start or block.closed > site.end:
                raise cut_by_block(source, block.start)
        for inner in reversed(self.found):
            if inner.clause[0].start < site.start:
                break
            site.height = max(site.height, inner.height + 1)
        if site.height >= MAX_CLAUSE_DEPTH:
            message = f"GAP FILL is nested more than {MAX_CLAUSE_DEPTH} deep"
            raise source.error(clause[0], message, "Move the inner clauses into CTEs.")
        done[start:] = [site]
        self.found.append(site)

    def _take_join(self, site: Found, done: list[Token], start: int) -> int:
        """Makes the whole join the site's relation, as if it stood in brackets. Returns where it starts."""
        is_empty = start == len(done)
        while _is_condition(done, start) or key_at(done, start - 1) in ("JOIN", "LATERAL"):
            start = _relation_start(done, start - 1)
        if is_empty or "JOIN" not in keys(done[start + 1 :]):
            raise misplaced(self.source, site)
        join = Token(Is.GROUP, done[start].start, done[-1].end, "(", "(", inner=done[start:])
        done[start:] = [join]
        site.relation, site.follows_condition = Item([join]), True
        if join.is_query or key_at(done, start - 1) == ",":
            raise ambiguous(self.source, site)
        return start

    def _is_on_new_line(self, first: Token, second: Token) -> bool:
        """A `{{ }}` on a line of its own is a macro that goes on with the query, not an alias."""
        return self.source.text[first.end : second.start].strip(" \t").startswith(("\n", "\r"))

    def _before(self, done: list[Token], end: int) -> list[Token]:
        """The few tokens before `done[end]`, in the branch of the template that holds it."""
        before: list[Token] = []
        limit = len(self.source.text)
        for index in range(end - 1, -1, -1):
            token = done[index]
            if token.kind is Is.BLOCK:
                block = self.source.blocks_in(token.start, token.end)[0]
                if block.closed > block.end:
                    limit = min(limit, block.opened)
            elif token.start < limit:
                before.insert(0, token)
                if len(before) == 6:
                    break
        return before

    def _check_place(self, site: Found, done: list[Token], start: int, is_top: bool) -> None:
        source, relation, before = self.source, site.relation, self._before(done, start)
        words = [token.key for token in before]
        while words[-1:] == ["LATERAL"]:
            site.joins, words = ["LATERAL"], words[:-1]
        last = words[-1] if words else None
        if last == "," and relation.is_valid:
            raise ambiguous(source, site, "a comma")
        if last is not None and last not in _BEFORE_RELATION and relation.tokens and source.blocks:
            for block in source.blocks_in(before[-1].end, relation.tokens[0].start):
                raise cut_by_block(source, block.start)
        if not relation.is_valid or (last not in _BEFORE_RELATION and (last is not None or is_top)):
            raise misplaced(source, site)
        if last != "JOIN":
            site.joins = []
            return
        while words[-1:] and (words[-1] in JOIN_WORDS or words[-1] == "JOIN"):
            site.joins.insert(0, words.pop())


def ambiguous(source: Source, site: Found, after: str = "a join") -> CompileError:
    tokens = site.relation.tokens
    last = source.brief((site.follows_condition and _last_joined(tokens[0].inner)) or tokens)
    message = f"after {after}, GAP FILL could mean the last table or the whole join"
    hint = (
        f"To fill the last table, write (SELECT * FROM {last} GAP FILL (...)) AS filled.\n"
        f"To fill the join, write (SELECT ... FROM a JOIN {last} ON ...) GAP FILL (...)."
    )
    return source.error(site.clause[0], message, hint)


def misplaced(source: Source, site: Found) -> CompileError:
    hint = f"Write it straight after a table or bracketed subquery in FROM:\n{_EXAMPLE}"
    return source.error(site.clause[0], "GAP FILL must follow a relation", hint)


def cut_by_block(source: Source, offset: int) -> CompileError:
    hint = "Put the whole relation and its clause inside the block, or use {{ }} for the part that varies."
    return source.error(offset, "this Jinja block cuts through GAP FILL or its relation", hint)


def _last_joined(tokens: Tokens) -> Tokens:
    words = keys(tokens)
    start = len(words) - words[::-1].index("JOIN") if "JOIN" in words else 0
    end = next((at for at in range(start, len(words)) if words[at] in ("ON", "USING")), start)
    return tokens[start:end]


def _is_condition(tokens: Tokens, start: int) -> bool:
    """Whether a join's condition starts here. In DELETE and MERGE, a relation follows USING instead."""
    if key_at(tokens, start - 1) != "USING" or key_at(tokens, start) != "(" or tokens[start].is_query:
        return key_at(tokens, start - 1) == "ON"
    names = tokens[start].inner
    return all(token.is_name if at % 2 == 0 else token.key == "," for at, token in enumerate(names))


def _relation_start(tokens: Tokens, index: int) -> int:
    while index and tokens[index - 1].kind is not Is.BLOCK:
        key, earlier = tokens[index - 1].key, key_at(tokens, index - 2)
        if key == "," and earlier == "(":  # Spark's VALUES (1), (2)
            row = index - 2
            while key_at(tokens, row) in ("(", ","):
                row -= 1
            if key_at(tokens, row) == "VALUES":
                return row
        is_rows_from = (key, earlier) == ("FROM", "ROWS") and key_at(tokens, index - 3) in _BEFORE_RELATION
        is_part = (
            is_rows_from
            or earlier in ("AS", "INDEXED", "DISTINCT")
            or (key, key_at(tokens, index)) == ("TABLE", "(")
        )
        if key in _BOUNDARIES and (not is_part or (key, earlier) in (("FROM", "AS"), ("SELECT", "AS"))):
            break
        if key in _BEFORE_RELATION and index == 1:
            break
        index -= 1
    return index


def _has_condition(tokens: Tokens, index: int, joins: list[str]) -> bool:
    """Whether ON or USING comes next, which shows that the join is not finished."""
    if "CROSS" in joins:
        return False
    for at in range(index, len(tokens)):
        if tokens[at].key in ("ON", "USING"):
            return True
        if tokens[at].key in _BOUNDARIES:
            break
    return False
