"""Reads b-tree indexes from DDL. A plan that counts on a missing one is very slow, so doubt means none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gfc.front.lex import names
from gfc.front.lex.source import Token, Tokens, key_at, keys, split
from gfc.syntax import Syntax

# The identities of the leading columns that a plain comparison can search. Dropping the index empties it.
Index = list[str]

_ASCENDING = ((), ("ASC",), ("NULLS", "LAST"), ("ASC", "NULLS", "LAST"))
_DESCENDING = (("DESC",), ("DESC", "NULLS", "FIRST"))
_BEFORE_NAME = ("CONCURRENTLY", "IF", "NOT", "EXISTS", "ONLY")
_TABLE_KINDS = ("GLOBAL", "LOCAL", "TEMP", "TEMPORARY", "UNLOGGED", "FOREIGN")


class New(NamedTuple):
    """The indexes that one statement makes."""

    table: Tokens
    columns: list[Tokens]  # of each index, as written
    name: Token | None  # for a table's constraints, the table's own
    may_exist: bool = False  # with IF NOT EXISTS, another index of that name would stay


def read(statement: Tokens) -> New | None:
    verb, kind, name, rest = _heading(statement)
    may_exist = "NOT" in keys(statement[: len(statement) - len(rest)])
    if (verb, kind, key_at(rest, 0)) == ("CREATE", "INDEX", "ON"):
        table, at = names.dotted(rest, 1 + (key_at(rest, 1) == "ONLY"))
        at += 2 * (keys(rest[at : at + 2]) == ["USING", "BTREE"])
        columns = [rest[at].inner] if key_at(rest, at) == "(" and "WHERE" not in keys(rest) else []
        # SQLite takes the table's database from the name of the index.
        return New([*name[:-1], *table], columns, name[-1] if name else None, may_exist) if table else None
    if kind == "TABLE" and name:
        if verb == "CREATE":
            definitions = split(rest[0].inner) if key_at(rest, 0) == "(" and not rest[0].is_query else []
            return New(name, _constraints(definitions), name[-1], may_exist)
        if verb == "ALTER":
            added = [action[1:] for action in split(rest) if key_at(action, 0) == "ADD"]
            return New(name, _constraints(added), name[-1])
    return None


def _heading(statement: Tokens) -> tuple[str, str, list[Token], Tokens]:
    """Splits `CREATE UNIQUE INDEX IF NOT EXISTS a.b ...` into CREATE, INDEX, the name and the rest."""
    at = 1
    while key_at(statement, at) in ("UNIQUE", *_TABLE_KINDS):
        at += 1
    kind, at = key_at(statement, at), at + 1
    while key_at(statement, at) in _BEFORE_NAME:
        at += 1
    name, end = ([], at) if key_at(statement, at) == "ON" else names.dotted(statement, at)
    return key_at(statement, 0), kind, name, statement[end:]


def _constraints(definitions: Sequence[Tokens]) -> list[Tokens]:
    """The columns of each PRIMARY KEY and UNIQUE among a table's columns and constraints."""
    found: list[Tokens] = []
    for definition in definitions:
        definition = definition[2:] if key_at(definition, 0) == "CONSTRAINT" else definition
        words = keys(definition)
        if key_at(definition, 0) not in ("PRIMARY", "UNIQUE"):
            found += [definition[:1]] * ("PRIMARY" in words or "UNIQUE" in words)
        elif "(" in words and "USING" not in words[: words.index("(")]:
            columns = definition[words.index("(")].inner
            found += [columns] * ("OVERLAPS" not in keys(columns))  # That one is no b-tree.
    return found


class Indexes:
    """Keeps each index under the name by which a later statement can take it away."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self._named: dict[str, list[Index]] = {}  # Those whose names are unknown are under "".
        self._from_script: list[Index] = []
        # Tables with children, which may lack the index, or with row policies, which may keep it from use.
        self._doubtful: set[str] = set()

    def usable(self, table: Token, indexes: list[Index]) -> list[tuple[str, ...]]:
        return [] if self._identity(table) in self._doubtful else [tuple(each) for each in indexes if each]

    def nameless(self, given: Iterable[Iterable[str]]) -> list[Index]:
        """Takes the indexes that an engine has listed."""
        made = [[self._identity(column) for column in columns] for columns in given]
        self._named.setdefault("", []).extend(made)
        return made

    def make(self, new: New, in_script: bool, knows_names: bool) -> list[Index]:
        name = self._identity(new.name or "")
        if new.may_exist and (name in self._named or not knows_names):
            return []
        made = [self._leading(columns) for columns in new.columns]
        self._named.setdefault(name, []).extend(made)
        self._from_script += made if in_script else []
        return made

    def _leading(self, columns: Tokens) -> Index:
        found = []
        for column in split(columns):
            order = tuple(keys(column[1:]))
            if not names.column_parts(column[:1]) or order not in _ASCENDING + _DESCENDING:
                break
            found.append(self._identity(column[0]))
            if order in _DESCENDING:  # Mixed directions cannot be searched with one comparison of rows.
                break
        return found

    def forget(self, statement: Tokens) -> None:
        """Takes away every index that the statement may drop, or make useless."""
        for at, token in enumerate(statement):
            if token.key in ("CREATE", "ALTER", "DROP") and (not at or statement[at - 1].is_jinja):
                self._forget(*_heading(statement[at:]))
        if key_at(statement, 0) in ("ROLLBACK", "ABORT"):
            _empty(self._from_script)

    def _forget(self, verb: str, kind: str, name: list[Token], rest: Tokens) -> None:
        pairs = set(pairwise(keys(rest)))
        if kind == "INDEX" and verb != "CREATE":
            for each in [name, *(names.dotted(other)[0] for other in split(rest)[1:])]:
                self._drop(each)
        elif kind == "TABLE" and name:
            if ("DROP", "CONSTRAINT") in pairs:
                self._drop(name)
            if pairs & {("PARTITION", "BY"), ("LEVEL", "SECURITY")} or key_at(rest, 0) == "ATTACH":
                self._doubtful.add(self._identity(name[-1]))
            for at, token in enumerate(rest):
                if token.key in ("INHERIT", "INHERITS"):
                    parents = rest[at + 1].inner if key_at(rest, at + 1) == "(" else rest[at + 1 : at + 6]
                    self._doubtful.update(self._identity(each) for each in parents if each.is_name)

    def _drop(self, name: Tokens) -> None:
        is_known = name and not name[-1].templated
        for each in ["", self._identity(name[-1])] if is_known else list(self._named):
            _empty(self._named.pop(each, []))

    def _identity(self, name: Token | str) -> str:
        return names.identity(name, self.syntax)


def _empty(indexes: list[Index]) -> None:
    while indexes:
        indexes.pop().clear()
