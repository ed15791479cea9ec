"""The names that an expression can see. Spark's ignore letter case, quoted or not."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from gfc.from_spark.refusals import Refusal
from gfc.from_spark.values import UNKNOWN, Origin, Type, Value
from gfc.from_spark.writers import Writer

TableName = tuple[str, ...]


@dataclass(frozen=True)
class Field:
    name: str  # as the target spells it
    type: Type


@dataclass(frozen=True)
class Shape:
    """What is known of a relation's columns."""

    fields: tuple[Field, ...] = ()
    open_tables: tuple[TableName, ...] = ()  # it also has these tables' columns, whatever they are
    # Tables that it takes all columns from, and how many the schema says they have.
    counts: tuple[tuple[TableName, int], ...] = ()

    def known(self, name: str) -> list[Field]:
        return [each for each in self.fields if each.name.lower() == name.lower()]


@dataclass(frozen=True)
class Relation:
    alias: str  # in lower case
    shape: Shape


@dataclass(frozen=True)
class Column:
    name: str
    value: Value
    relation: Relation | None = None


def stored_name(w: Writer, name: str) -> str:
    """The likely spelling of a name that no schema gives."""
    return name.lower() if w.syntax.folds_names and re.fullmatch(r"\w+", name, re.ASCII) else name


def guess(w: Writer, name: str, tables: Iterable[TableName]) -> Field:
    name = stored_name(w, name)
    sources = frozenset(Origin(table, name) for table in tables)
    return Field(name, replace(UNKNOWN, sources=sources, as_stored=not w.has_types))


def unknown_column(name: str, known: Iterable[str]) -> Refusal:
    near = get_close_matches(name.lower(), {each.lower() for each in known})
    return Refusal(f"unknown column {name}", f"did you mean {' or '.join(near)}?" if near else None)


@dataclass(frozen=True)
class Names:
    w: Writer
    outer: Names | None = None
    relations: tuple[Relation, ...] = ()
    merged: tuple[Column, ...] = ()  # by USING, in the order that * gives them
    star: tuple[Column, ...] = ()  # the known columns, in the order that * gives them
    aliases: frozenset[str] = frozenset()  # of the select list: an engine may read a bare name as one
    outputs: Mapping[str, Column] = field(default_factory=dict)  # the select list so far, by name
    outputs_first: frozenset[str] = frozenset()  # names for which the select list hides a column
    joined: frozenset[str] = frozenset()  # tables that the one relation is made of, which may qualify it
    windows: Mapping[str, object] = field(default_factory=dict)

    @property
    def open_tables(self) -> tuple[TableName, ...]:
        return tuple(table for relation in self.relations for table in relation.shape.open_tables)

    def column(self, relation: Relation, of: Field, qualified: bool = True) -> Column:
        sql = self.w.name(*[relation.alias] * qualified, of.name)
        return Column(of.name, Value(sql, of.type), relation)

    def relation(self, alias: str) -> Relation | None:
        return next((each for each in self.relations if alias.lower() in {each.alias, *self.joined}), None)

    def resolve(self, name: str, qualifier: str = "") -> Column:
        scope: Names | None = self
        while scope:
            found = scope._qualified(name, qualifier) if qualifier else scope._bare(name, scope is not self)
            if found:
                return found
            scope = scope.outer
        if qualifier:
            raise Refusal(f"unknown table {qualifier}", "the fields of a STRUCT cannot be translated")
        raise unknown_column(name, [each.name for each in self.star])

    def _qualified(self, name: str, qualifier: str) -> Column | None:
        relation = self.relation(qualifier)
        if relation is None:
            return None
        shape = relation.shape
        if not shape.known(name) and not shape.open_tables:
            raise unknown_column(name, [each.name for each in shape.fields])
        if len(shape.known(name)) > 1:
            raise Refusal(f"{qualifier} has several columns named {name}")
        return self.column(relation, (shape.known(name) or [guess(self.w, name, shape.open_tables)])[0])

    def _bare(self, name: str, from_inside: bool) -> Column | None:
        key = name.lower()
        if key in self.outputs_first and not from_inside:
            return self.outputs[key]
        if merged := next((each for each in self.merged if each.name.lower() == key), None):
            return merged
        qualified = from_inside or key in self.aliases
        known = [(relation, each) for relation in self.relations for each in relation.shape.known(name)]
        if len(known) > 1:
            raise Refusal(f"the column {name} is ambiguous", f"write it as {known[0][0].alias}.{name}")
        if known:
            return self.column(*known[0], qualified)
        open_relations = [relation for relation in self.relations if relation.shape.open_tables]
        if open_relations:
            likely = guess(self.w, name, self.open_tables)
            if len(open_relations) == 1:
                return self.column(open_relations[0], likely, qualified)
            return Column(likely.name, Value(self.w.name(likely.name), likely.type))
        return None if from_inside else self.outputs.get(key)
