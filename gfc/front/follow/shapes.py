"""What is known for certain of a relation's columns."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple, TypeVar

from gfc.front.lex import names
from gfc.front.lex.source import Token, Tokens
from gfc.ir import VERBATIM, Column, Stored, Type
from gfc.syntax import Syntax

_MAX_COLUMNS = 2_000  # CTEs that each join the last to itself would double the list every time
_MAX_PLACES = 64
MODEL = "{{ }}"  # in place of a database's name: the table is a call of dbt's ref() or source()
_T = TypeVar("_T")


class Known(NamedTuple):
    """What is known of one column."""

    name: str  # as stored; empty if only the engine can name it
    identity: str  # the name in the form in which the engine compares it
    type: Type | None = None
    stored: tuple[Stored, ...] = ()  # the table columns that it copies, of which some may not exist
    is_sum: bool = False  # it is a sum of those columns, and not a copy
    binned_by: Tokens = ()  # the call of time_bucket or date_trunc that computes it

    @property
    def in_models(self) -> tuple[Stored, ...]:
        """The columns of dbt models and sources that would give it a type."""
        return () if self.type else tuple(place for place in self.stored if place.database == MODEL)

    def column(self, syntax: Syntax) -> Column:
        places = tuple(map(_as_rendered, self.stored))
        first = places[0] if places else None
        return Column(names.spell(self.name, syntax), self.name, self.type, first, also_stored=places[1:])


def _as_rendered(place: Stored) -> Stored:
    """Only dbt knows a model's real name. An ephemeral one has no schema, and SQLite then finds no table."""
    if place.database != MODEL:
        return place
    database, table = (
        f"{VERBATIM}{{{{ {place.table}.{part} }}}}{VERBATIM}" for part in ("schema or 'main'", "identifier")
    )
    return Stored(database, table, place.column)


UNKNOWN = Known("", "")


@dataclass(eq=False)
class Shape:
    """The columns of a relation, as far as they are known."""

    columns: Sequence[Known] = ()
    is_complete: bool = False  # the list has every column
    is_ordered: bool = True  # the list is in the engine's order
    from_schema: bool = False  # the list comes from a schema, which may be stale
    rest: tuple[tuple[str | None, str], ...] = ()  # any other column is a copy from such a (database, table)
    is_table: bool = False  # a second read gives the same rows, cheaply
    indexes: Sequence[tuple[str, ...]] = ()  # of that table: the identities of their leading columns
    is_filtered: bool = False  # a WHERE picks some of that table's rows
    exposes: list[Shape] = field(default_factory=list)  # their order of columns shows in this one's

    def __post_init__(self) -> None:
        if len(self.columns) > _MAX_COLUMNS:
            self.columns, self.is_complete, self.rest = (), False, ()
        self.order_is_seen = False  # something depends on the whole list of its columns, or their order
        self._by_name: dict[str, Known] = {}
        for column in self.columns:
            first = self._by_name.get(column.identity)
            self._by_name[column.identity] = merge(first, column) if first else column

    @property
    def is_named(self) -> bool:
        """Whether the name of every column is known."""
        return self.is_complete and "" not in self._by_name

    @property
    def is_listed(self) -> bool:
        """Whether the columns can be selected by name, in order, in place of `*`."""
        return self.is_named and self.is_ordered and len(self._by_name) == len(self.columns) > 0

    def has(self, identity: str) -> bool:
        return identity in self._by_name

    def find(self, name: str, identity: str) -> Known:
        if identity in self._by_name:
            return self._by_name[identity]
        return Known(name, identity, stored=tuple(Stored(*table, name) for table in self.rest))

    def named(self, name: Token, syntax: Syntax) -> Known:
        return self.find(names.stored(name, syntax), names.identity(name, syntax))

    def derive(self, columns: Iterable[Known] | None = None, *, is_table: bool = True) -> Shape:
        """A shape that shows the same relation, perhaps with these columns, or no longer as a table."""
        shown = self.columns if columns is None else list(columns)
        return replace(self, columns=shown, is_table=is_table and self.is_table, exposes=[self])

    def mark_order_seen(self) -> None:
        """Notes that something depends on the whole list of columns."""
        pending = [self]
        while pending:
            shape = pending.pop()
            if not shape.order_is_seen:
                shape.order_is_seen = True
                pending += shape.exposes


class Namespace:
    """The CTEs and relations that a name can refer to."""

    def __init__(self, parent: Namespace | None = None) -> None:
        self.ctes: ChainMap[str, Shape] = parent.ctes.new_child() if parent else ChainMap()
        self.labels: ChainMap[str, Shape] = parent.labels.new_child() if parent else ChainMap()
        self.has_relations: bool = bool(parent and parent.has_relations)
        self.row = Shape()  # what `*` gives here


def merge(first: Known, second: Known) -> Known:
    """A column whose values may come from either."""
    type_ = None
    if first.type and second.type and _spelling(first.type) == _spelling(second.type):
        type_ = replace(first.type, is_certain=first.type.is_certain and second.type.is_certain)
    stored = _all_of([first.stored, second.stored])
    return first._replace(type=type_, stored=stored, is_sum=first.is_sum or second.is_sum)


def _all_of(choices: list[tuple[_T, ...]]) -> tuple[_T, ...]:
    """Every place that a value may be copied from, or none if it may also be computed."""
    places = tuple(dict.fromkeys(place for choice in choices for place in choice))
    return places if all(choices) and len(places) <= _MAX_PLACES else ()


def _spelling(type_: Type) -> str:
    return "".join(type_.sql.split()).upper()


def side_by_side(shapes: list[Shape]) -> Shape:
    """The columns of a join, or of a select list's parts."""
    if len(shapes) == 1:
        return shapes[0].derive()
    unknown = [shape for shape in shapes if not shape.is_complete]
    return Shape(
        [column for shape in shapes for column in shape.columns],
        is_complete=not unknown,
        is_ordered=all(shape.is_ordered for shape in shapes),
        from_schema=any(shape.from_schema for shape in shapes),
        rest=_all_of([shape.rest for shape in unknown]),
        exposes=shapes,
    )


def stacked(shapes: list[Shape]) -> Shape:
    """The columns of a set operation, which pairs them by position."""
    first = shapes[0]
    for shape in shapes:
        shape.mark_order_seen()
    columns = first.columns
    for shape in shapes[1:]:
        if all(s.is_complete and s.is_ordered for s in (first, shape)) and len(columns) == len(shape.columns):
            columns = [merge(a, b) for a, b in zip(columns, shape.columns, strict=True)]
        else:
            columns = [Known(column.name, column.identity) for column in columns]
    result = first.derive(columns, is_table=False)
    result.rest = _all_of([() if shape.columns else shape.rest for shape in shapes])
    return result


def sharing(row: Shape, sides: list[Shape], shared: set[str] | None, is_in_place: bool) -> Shape:
    """A join by USING (`shared`) or NATURAL (None). Engines place the shared columns differently."""
    columns = {column.identity: row.find(column.name, column.identity) for column in row.columns}
    for identity in list(columns) if shared is None else sorted(shared):
        name = row.find(identity, identity).name
        copies = [side.find(name, identity) for side in sides if side.has(identity) or not side.is_complete]
        if copies:
            columns[identity] = reduce(merge, copies)
    result = row.derive(columns.values())
    others = [column.identity for column in row.columns if column.identity not in (shared or ())]
    result.is_ordered &= is_in_place and len(others) == len(set(others))
    return result


def opaque(read: list[Shape]) -> Shape:
    """The result of something that gfc does not follow, and that may do anything with what it reads."""
    for shape in read:
        shape.mark_order_seen()
    return Shape()


def renamed(shape: Shape, new: list[Known]) -> Shape:
    """The shape under an alias's column list, which may be shorter than the relation."""
    shape.mark_order_seen()
    if not (shape.is_complete and shape.is_ordered):
        return Shape(new, is_table=shape.is_table)
    columns = [
        old._replace(name=to.name, identity=to.identity) for old, to in zip(shape.columns, new, strict=False)
    ]
    return shape.derive([*columns, *shape.columns[len(new) :]])
