"""The tables that gfc knows of, from DDL, a mapping, or the script's own statements."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gfc.errors import CompileError, Error
from gfc.front.follow import ddl, indexes, types
from gfc.front.follow.indexes import Index, Indexes
from gfc.front.follow.shapes import MODEL, Known, Shape
from gfc.front.lex import names, tokens
from gfc.front.lex.source import Is, Source, Token, Tokens, check_size, key_at, keys, walk, word_set
from gfc.ir import Stored
from gfc.syntax import Syntax


class ModelTypes(NamedTuple):
    """The types of some columns of dbt's models and sources. Their names are written as in SQL."""

    by_arguments: Mapping[tuple[str, ...], Mapping[str, str]]  # of ref() or source()


Schema = str | Mapping[str, Mapping[str, str]] | ModelTypes

_DEFAULT_SCHEMAS = ("public", "main", "default")
_MAX_NAMESAKES = 64  # more tables of one name are forgotten together, and not searched
_MODIFIERS = word_set(
    "OR REPLACE GLOBAL LOCAL TEMP TEMPORARY UNLOGGED EXTERNAL FOREIGN VIRTUAL MATERIALIZED RECURSIVE"
)
# Any other statement, such as USE, DO or CALL, may change what every name stands for.
_FOLLOWED = word_set(
    "( ABORT ALTER ANALYZE BEGIN CHECKPOINT COMMENT COMMIT COPY CREATE DELETE DESCRIBE DROP END EXPLAIN FROM "
    "GRANT INSERT INSTALL LOAD MERGE OPTIMIZE PRAGMA REFRESH RELEASE RESET REVOKE ROLLBACK SAVEPOINT SELECT "
    "SET SHOW START TABLE TRUNCATE UPDATE VACUUM VALUES WITH"
)
_WRITES = word_set("ABORT FAIL IGNORE INSERT MERGE REPLACE ROLLBACK")  # INTO after these makes no table
_PATH_SETTINGS = word_set("AUTHORIZATION CATALOG ROLE SCHEMA SEARCH_PATH")


class Table(NamedTuple):
    columns: Mapping[str, str]  # stored name: declared type
    is_complete: bool  # these are all of its columns, in order
    indexes: list[Index]
    is_view: bool = False  # or anything else whose rows may differ on a second read
    is_from_script: bool = False


class Catalog:
    def __init__(self, schema: Schema | None, syntax: Syntax) -> None:
        self.syntax = syntax
        self._tables: dict[str, dict[tuple[str, ...], Table]] = {}  # by name, then by qualifiers
        self._changed: set[str] = set()  # the tables that the script made, which a rollback may undo
        self._temporary: set[str] = set()  # A temporary table hides any other of its name.
        self._indexes = Indexes(syntax)
        self._models = ModelTypes({})
        if isinstance(schema, ModelTypes):
            self._models = schema
        elif isinstance(schema, str):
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
            if _may_match(known, qualifiers) and _is_in_reach(table, known, qualifiers)
        ]
        return matches[0] if len(matches) == 1 else None

    def shape(self, name: Tokens) -> Shape:
        """What is known of the table or view of this name."""
        *qualifiers, last = (names.stored(part, self.syntax) for part in name)
        place = (qualifiers[-1] if qualifiers else None, last)
        table = self.find(name) or Table({}, is_complete=False, indexes=[], is_view=True)
        return Shape(
            [self._known(place, *column) for column in table.columns.items()],
            is_complete=table.is_complete,
            from_schema=table.is_complete and not table.is_from_script,
            rest=() if table.is_complete else (place,),
            is_table=not table.is_view,
            indexes=self._indexes.usable(name[-1], table.indexes),
        )

    def model(self, tag: str) -> Shape:
        """What is known of a relation that Jinja names. It may be a view, and may have any other columns."""
        key, columns = names.model_key(tag), []
        call = f"{'source' if key[1:] else 'ref'}({', '.join(map(repr, key))})"
        for written, declared in self._models.by_arguments.get(key, {}).items():
            kind = Is.NAME if written.startswith('"') else Is.WORD
            name = names.stored(Token(kind, 0, 0, written.strip('"')), self.syntax)
            columns.append(self._known((MODEL, call), name, declared))
        return Shape(columns, rest=((MODEL, call),) if key else ())

    def _known(self, table: tuple[str | None, str], column: str, declared: str | None) -> Known:
        type_ = types.read(declared or "", self.syntax)
        return Known(column, names.identity(column, self.syntax), type_, (Stored(*table, column),))

    def apply(self, source: Source, statement: Tokens, in_script: bool = True) -> None:
        """Follows a statement's effect. What cannot be followed exactly is forgotten."""
        if in_script and _changes_every_name(statement):
            self._tables.clear()
        elif key_at(statement, 0) in ("ROLLBACK", "ABORT"):
            while self._changed:
                self._tables.pop(self._changed.pop(), None)
        # Spark's SHOW CREATE TABLE ends without a semicolon, so a dump may run several together.
        starts = [
            at for at, token in enumerate(statement) if token.key in ("CREATE", "ALTER", "DROP", "INTO")
        ]
        for start, end in zip(starts, [*starts[1:], len(statement)], strict=False):
            verb, at = statement[start].key, start + 1
            while key_at(statement, at) in _MODIFIERS:
                at += 1
            if verb == "INTO" and (not in_script or key_at(statement, start - 1) in _WRITES):
                continue
            if key_at(statement, at) not in ("TABLE", "VIEW") and verb != "INTO":
                continue
            while key_at(statement, at) in ("TABLE", "VIEW", "IF", "NOT", "EXISTS", "ONLY"):
                at += 1
            name, after = names.dotted(statement, at)
            if any(part.templated for part in name):
                self._tables.clear()
            elif name and verb in ("ALTER", "DROP"):
                self._change(verb, name, statement[after:])
            elif name:
                words = keys(statement[start:at])
                # A statement that a template or a prefix such as EXPLAIN holds may never run.
                is_known = not in_script or (self._make_room(name, words) and not start and not source.blocks)
                if is_known and not ("IF" in words and self.find(name)):
                    is_view = "VIEW" in words and "MATERIALIZED" not in words
                    columns, is_complete = ddl.columns(source, statement[after:end])
                    is_view |= "FOREIGN" in words or "VIRTUAL" in words or ddl.may_vary(statement[after:end])
                    self._add(name, Table(columns, is_complete, [], is_view, in_script))
        if self.syntax.has_indexes:
            self._indexes.forget(statement)
            if not source.blocks and (new := indexes.read(statement)) and (table := self.find(new.table)):
                # Only of a table whose DDL it has read does gfc know which names are taken.
                is_whole = table.is_from_script or not in_script
                table.indexes.extend(self._indexes.make(new, in_script, is_whole))

    def _make_room(self, name: Tokens, words: list[str]) -> bool:
        """Forgets the name that these words create. Returns whether it will stand for the new table."""
        self._forget(name)
        last = names.identity(name[-1], self.syntax)
        is_temporary = "TEMP" in words or "TEMPORARY" in words
        if is_temporary:
            self._temporary.add(last)
        return "IF" not in words and (is_temporary or last not in self._temporary)

    def _change(self, verb: str, name: Tokens, rest: Tokens) -> None:
        actions = ddl.split_columns(rest)
        if verb == "ALTER" and all(ddl.is_harmless(keys(action)) for action in actions):
            return
        self._forget(name)
        others = actions if verb == "DROP" else [[*rest[2:]]] if keys(rest[:2]) == ["RENAME", "TO"] else []
        for other in others:
            if parts := names.dotted(other)[0]:
                self._forget(parts)

    def _add(self, name: Tokens | list[str], table: Table) -> None:
        *qualifiers, last = (names.identity(part, self.syntax) for part in name)
        self._tables.setdefault(last, {})[tuple(qualifiers)] = table
        if table.is_from_script:
            self._changed.add(last)

    def _forget(self, name: Tokens) -> None:
        *qualifiers, last = (names.identity(part, self.syntax) for part in name)
        tables = self._tables.get(last, {})
        if len(tables) > _MAX_NAMESAKES:
            tables.clear()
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
            given = self._indexes.nameless(getattr(columns, "indexes", ()))
            table = Table(columns, bool(columns), given, getattr(columns, "is_view", False))
            self._add([name], table)
            self._add(name.split("."), table)

    def _read_ddl(self, text: str) -> None:
        try:
            check_size(text)
            source = Source(text, self.syntax)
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


def _changes_every_name(statement: Tokens) -> bool:
    first, *rest = keys(statement[:3])
    return (
        first not in _FOLLOWED
        or (first in ("SET", "RESET") and not _PATH_SETTINGS.isdisjoint(rest))
        or (first in ("DROP", "ALTER") and rest[:1] in (["SCHEMA"], ["DATABASE"]))
        or any(token.text.lower() in ("set_config", "search_path") for token in walk(statement))
    )


def _not_a_schema(reason: str) -> Error:
    hint = 'Pass the text of CREATE TABLE statements, or a mapping such as {"readings": {"ts": "timestamp"}}.'
    error = CompileError(f"the schema is neither DDL nor a mapping of tables to columns: {reason}", hint=hint)
    error.in_schema = True
    return error


def _is_in_reach(table: Table, known: tuple[str, ...], qualifiers: list[str]) -> bool:
    """Whether a name with no schema can stand for one with a schema, or the other way round."""
    if known and qualifiers:
        return True
    # A dump shows every schema, so a table that only one of them has must be the one that is meant.
    return (known or qualifiers)[-1] in _DEFAULT_SCHEMAS or bool(known and not table.is_from_script)


def _may_match(known: tuple[str, ...], qualifiers: list[str]) -> bool:
    return all(a == b for a, b in zip(reversed(known), reversed(qualifiers), strict=False))
