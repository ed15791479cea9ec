"""Reads the columns of CREATE TABLE, in any of the targets' dialects, with each type as it was written."""

from __future__ import annotations

from itertools import pairwise

from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, keys, walk, word_set

_AFTER_TYPE = word_set(
    "AS CHECK COMMENT COMPRESSION CONSTRAINT DEFAULT GENERATED HIDDEN NOT NULL OPTIONS PRIMARY REFERENCES "
    "STORAGE UNIQUE USING"
)
# These are good names for a struct's fields, so they end a type only outside one.
_AFTER_WHOLE_TYPE = word_set("CODEC SETTINGS STATISTICS TTL")
_HARMLESS_ALTERS = word_set("ATTACH CLUSTER DETACH DISABLE ENABLE FORCE OWNER REPLICA VALIDATE")
_CONSTRAINTS = ("CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK")


def is_harmless(words: list[str]) -> bool:
    """Whether an action of ALTER TABLE leaves its columns as they were."""
    first, second = [*words, "", ""][:2]
    if first == "ALTER":
        action = words[3:] if second == "COLUMN" else words[2:]
        return action[:1] in (["SET"], ["DROP"], ["ADD"]) and "TYPE" not in action
    return first in _HARMLESS_ALTERS or (first in ("ADD", "DROP") and second in (*_CONSTRAINTS, "PARTITION"))


def split_columns(body: Tokens) -> list[list[Token]]:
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


def columns(source: Source, rest: Tokens) -> tuple[dict[str, str], bool]:
    """Reads what follows a new table's name. Returns its columns' types, and whether that is all of them."""
    while key_at(rest, 0) in ("ON", "TO", "UUID"):  # ClickHouse's cluster, and a materialised view's table
        rest = rest[max(names.dotted(rest, 1 + (key_at(rest, 0) == "ON"))[1], 1) :]
    words = keys(rest)
    if words[:1] != ["("] or rest[0].is_query:
        return {}, False
    definitions = split_columns(rest[0].inner)
    if words[1:2] == ["AS"] and not all(_declared_type(source, each[1:]) for each in definitions):
        return {}, False  # A list of names alone may be shorter than the query's.
    is_complete = "INHERITS" not in words
    # Athena's DDL does not show that an Iceberg table has microseconds. Partitions move none of its columns.
    texts = (token.text.lower() for token in walk(rest) if token.kind is Is.STRING)
    is_iceberg = ("table_type", "iceberg") in pairwise(texts)
    if not is_iceberg and "PARTITIONED" in words and (group := rest[words.index("PARTITIONED") + 2 :][:1]):
        parts = split_columns(group[0].inner)
        if all(len(part) > 1 and part[1].is_name for part in parts):
            definitions += parts
        else:  # some of Spark's formats move these columns to the end, and some do not
            last = [part[0].text.lower() for part in definitions[-len(parts) :]]
            is_complete &= last == [part[0].text.lower() for part in parts]
    found = {}
    for definition in definitions:
        first = definition[0]
        if _is_constraint(keys(definition[:3])) or _is_left_out_of_star(source, definition):
            continue
        if first.key == "LIKE" or first.templated or not (first.is_name or first.kind is Is.STRING):
            is_complete = False
            continue
        declared = _declared_type(source, definition[1:])
        is_bare = is_iceberg and declared.lower() == "timestamp"
        found[names.stored(first, source.syntax)] = "timestamp(6)" if is_bare else declared
    return found, is_complete and bool(found)


def may_vary(rest: Tokens) -> bool:
    """Whether the table has an ENGINE that may give other rows on a second read, as a queue or a URL does."""
    words = keys(rest)
    engine = [word for word in words[words.index("ENGINE") + 1 :] if word != "="] if "ENGINE" in words else []
    return bool(engine) and not engine[0].endswith(("MERGETREE", "MEMORY"))


def _is_left_out_of_star(source: Source, definition: Tokens) -> bool:
    """An index or a projection among the columns, or a column that only its name selects."""
    words = keys(definition)
    if words[0] == "INDEX" and "TYPE" in words[3:]:
        return True
    if words[0] == "PROJECTION" and any(token.is_query or token.key == "INDEX" for token in definition):
        return True
    kind = next((word for word in words[1:] if word in ("DEFAULT", *source.syntax.hidden_columns)), "DEFAULT")
    return kind != "DEFAULT"


def _is_constraint(words: list[str]) -> bool:
    """Spark also takes these words as column names."""
    first, second, third = [*words, "", ""][:3]
    if first == "CONSTRAINT":
        return third in (*_CONSTRAINTS, "EXCLUDE", "NOT", "ASSUME")
    return first in (*_CONSTRAINTS, "EXCLUDE", "NOT") and second in ("KEY", "(", "USING", "NULLS", "NULL")


def _declared_type(source: Source, rest: Tokens) -> str:
    text, depth = "", 0
    for at, token in enumerate(rest):
        depth += {"<": 1, ">": -1}.get(token.key, 0)
        if token.key == "COLLATE" and not source.syntax.has_time_types:
            break
        if token.key in _AFTER_TYPE or (token.key in _AFTER_WHOLE_TYPE and not depth):
            return "" if depth else text
        # Built from the tokens, so that no comment is copied.
        text += " " * (at > 0 and rest[at - 1].end < token.start) + source.raw([token])
    return text
