"""The tables that gfc knows of, from DDL, a mapping, or the script's own statements."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gfc.errors import CompileError, Error
from gfc.front import names, tokens
from gfc.front.source import Is, Source, Token, Tokens, check_size, key_at, keys, word_set
from gfc.targets._syntax import Syntax

Schema = str | Mapping[str, Mapping[str, str]]

_DEFAULT_SCHEMAS = ("public", "main", "default")
_MODIFIERS = word_set(
    "OR REPLACE GLOBAL LOCAL TEMP TEMPORARY UNLOGGED EXTERNAL FOREIGN VIRTUAL MATERIALIZED RECURSIVE"
)
_AFTER_TYPE = word_set(
    "AS CHECK COMMENT COMPRESSION CONSTRAINT DEFAULT GENERATED HIDDEN NOT NULL OPTIONS PRIMARY REFERENCES "
    "STORAGE UNIQUE USING"
)
_HARMLESS_ALTERS = word_set("ATTACH CLUSTER DETACH DISABLE ENABLE FORCE OWNER REPLICA VALIDATE")
_CONSTRAINTS = ("CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK")


class Table(NamedTuple):
    columns: Mapping[str, str]  # stored name: declared type
    is_complete: bool  # these are all of its columns, in order
    is_view: bool = False
    is_from_script: bool = False


class Catalog:
    def __init__(self, schema: Schema | None, syntax: Syntax) -> None:
        self.syntax = syntax
        self._tables: dict[str, dict[tuple[str, ...], Table]] = {}  # by name, then by qualifiers
        self._changed: set[str] = set()
        if isinstance(schema, str):
            self._read_ddl(schema)
        elif isinstance(schema, Mapping):
            self._read_mapping(schema)
        elif schema is not None:
            raise _not_a_schema(f"it is a {type(schema).__name__}")

    def find(self, name: Tokens) -> Table | None:
        *qualifiers, last = (names.identity(part, self.syntax) for part in name)
        tables = self._tables.get(last, {})
        if tuple(qualifiers) in tables:
            return tables[tuple(qualifiers)]
        matches = [
            table
            for known, table in tables.items()
            if _may_match(known, qualifiers)
            and (known[-1] in _DEFAULT_SCHEMAS or not table.is_from_script or qualifiers if known else True)
            and (known or qualifiers[-1] in _DEFAULT_SCHEMAS)
        ]
        return matches[0] if len(matches) == 1 else None

    def apply(self, source: Source, statement: Tokens, in_script: bool = True) -> None:
        """Follows a statement's effect. What cannot be followed exactly is forgotten."""
        first, second = key_at(statement, 0), key_at(statement, 1)
        changes_path = first == "USE" or (
            first in ("SET", "RESET")
            and not {"SEARCH_PATH", "SCHEMA", "CATALOG"}.isdisjoint(keys(statement[:3]))
        )
        if in_script and (changes_path or (first in ("DROP", "ALTER") and second in ("SCHEMA", "DATABASE"))):
            self._tables.clear()
        elif first in ("ROLLBACK", "ABORT"):
            while self._changed:
                self._tables.pop(self._changed.pop(), None)
        # Spark's SHOW CREATE TABLE ends without a semicolon, so a dump may run several together.
        starts = [at for at, token in enumerate(statement) if token.key in ("CREATE", "ALTER", "DROP")]
        for start, end in zip(starts, [*starts[1:], len(statement)], strict=False):
            at = start + 1
            while key_at(statement, at) in _MODIFIERS:
                at += 1
            if key_at(statement, at) not in ("TABLE", "VIEW"):
                continue
            is_view = statement[at].key == "VIEW" and statement[at - 1].key != "MATERIALIZED"
            at += 1
            is_conditional = key_at(statement, at) == "IF"
            while key_at(statement, at) in ("IF", "NOT", "EXISTS", "ONLY"):
                at += 1
            name, after = names.dotted(statement, at)
            if not name:
                continue
            if statement[start].key != "CREATE":
                self._change(statement[start].key, name, statement[after:])
            elif not (is_conditional and self.find(name)):
                columns, is_complete = ({}, False) if is_view else _columns(source, statement[after:end])
                self._forget(name, is_replaced=not in_script)
                # A statement that a template or a prefix such as EXPLAIN holds may never run.
                if not in_script or (start == 0 and not source.blocks):
                    self._add(name, Table(columns, is_complete, is_view, in_script))

    def _change(self, verb: str, name: Tokens, rest: Tokens) -> None:
        actions = _split_columns(rest)
        if verb == "ALTER" and all(_is_harmless(keys(action)) for action in actions):
            return
        self._forget(name)
        others = (
            actions[1:] if verb == "DROP" else [[*rest[2:]]] if keys(rest[:2]) == ["RENAME", "TO"] else []
        )
        for other in others:
            if parts := names.dotted(other)[0]:
                self._forget(parts)

    def _add(self, name: Tokens | list[str], table: Table) -> None:
        *qualifiers, last = (names.identity(part, self.syntax) for part in name)
        self._tables.setdefault(last, {})[tuple(qualifiers)] = table
        if table.is_from_script:
            self._changed.add(last)

    def _forget(self, name: Tokens, is_replaced: bool = False) -> None:
        *qualifiers, last = (names.identity(part, self.syntax) for part in name)
        tables = self._tables.get(last, {})
        if not is_replaced:
            for known in [known for known in tables if _may_match(known, qualifiers)]:
                del tables[known]

    def _read_mapping(self, schema: Mapping[str, Mapping[str, str]]) -> None:
        for name, columns in schema.items():
            if not isinstance(name, str) or not isinstance(columns, Mapping):
                raise _not_a_schema(f"see its entry {name!r}")
            if not all(
                isinstance(key, str) and isinstance(value, str | None) for key, value in columns.items()
            ):
                raise _not_a_schema(f"see the columns of {name!r}")
            table = Table(columns, bool(columns), getattr(columns, "is_view", False))
            self._add([name], table)
            self._add(name.split("."), table)

    def _read_ddl(self, ddl: str) -> None:
        try:
            check_size(ddl)
            source = Source(ddl, self.syntax)
            statements = tokens.read(source)
            for statement in statements:
                if statement.unmatched:
                    raise tokens.unmatched(source, statement.unmatched)
                self.apply(source, statement.tokens, in_script=False)
            words = {token.key for statement in statements for token in statement.tokens}
            if statements and words.isdisjoint(("CREATE", "SET", "PRAGMA")):
                hint = (
                    "Give the output of pg_dump --schema-only, .schema, EXPORT DATABASE or SHOW CREATE TABLE."
                )
                raise source.error(statements[0].tokens[0], "the schema holds no CREATE TABLE", hint)
        except CompileError as error:
            error.in_schema = True
            raise


def _not_a_schema(reason: str) -> Error:
    hint = 'Pass the text of CREATE TABLE statements, or a mapping such as {"readings": {"ts": "timestamp"}}.'
    error = CompileError(f"the schema is neither DDL nor a mapping of tables to columns: {reason}", hint=hint)
    error.in_schema = True
    return error


def _may_match(known: tuple[str, ...], qualifiers: list[str]) -> bool:
    return all(a == b for a, b in zip(reversed(known), reversed(qualifiers), strict=False))


def _is_harmless(words: list[str]) -> bool:
    """Whether an action of ALTER TABLE leaves its columns as they were."""
    first, second = [*words, "", ""][:2]
    if first == "ALTER":
        action = words[3:] if second == "COLUMN" else words[2:]
        return action[:1] in (["SET"], ["DROP"], ["ADD"]) and "TYPE" not in action
    return first in _HARMLESS_ALTERS or (first in ("ADD", "DROP") and second in (*_CONSTRAINTS, "PARTITION"))


def _split_columns(body: Tokens) -> list[list[Token]]:
    """Splits at commas, but not at those in Spark's `MAP<STRING, INT>`."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for at, token in enumerate(body):
        if token.key == "<" and key_at(body, at - 1) in ("ARRAY", "MAP", "STRUCT"):
            depth += 1
        elif token.key == ">" and depth:
            depth -= 1
        if token.key == "," and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def _columns(source: Source, rest: Tokens) -> tuple[dict[str, str], bool]:
    words = keys(rest)
    if words[:1] != ["("] or rest[0].is_query or words[1:2] == ["AS"]:
        return {}, False
    definitions = _split_columns(rest[0].inner)
    is_complete = "INHERITS" not in words
    if "PARTITIONED" in words and (group := rest[words.index("PARTITIONED") + 2 :][:1]):
        parts = _split_columns(group[0].inner)
        if all(len(part) > 1 and part[1].is_name for part in parts):
            definitions += parts
        else:  # some of Spark's formats move these columns to the end, and some do not
            last = [part[0].text.lower() for part in definitions[-len(parts) :]]
            is_complete &= last == [part[0].text.lower() for part in parts]
    columns = {}
    for definition in definitions:
        first, second = definition[0], key_at(definition, 1)
        if first.key in _CONSTRAINTS or (first.key == "EXCLUDE" and second in ("USING", "(")):
            continue
        if first.key == "LIKE" or first.templated or not (first.is_name or first.kind is Is.STRING):
            is_complete = False
            continue
        columns[names.stored(first, source.syntax)] = _declared_type(source, definition[1:])
    return columns, is_complete and bool(columns)


def _declared_type(source: Source, rest: Tokens) -> str:
    text, depth = "", 0
    for at, token in enumerate(rest):
        depth += {"<": 1, ">": -1}.get(token.key, 0)
        if token.key == "COLLATE" and not source.syntax.has_time_types:
            break
        if token.key in _AFTER_TYPE:
            return "" if depth else text
        # Built from the tokens, so that no comment is copied.
        text += " " * (at > 0 and rest[at - 1].end < token.start) + source.raw([token])
    return "" if "--" in text or "{" in text else text
