"""What each part of a translation shares. Queries and expressions hold each other, so they meet here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import TokenType, exp

from gfc.from_spark import casts
from gfc.from_spark.catalog import Catalog
from gfc.from_spark.forms import Name, aliased, brackets, exists, lines
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.scope import Field, Names, Shape
from gfc.from_spark.script import Script, Statement, name_of, offset_of
from gfc.from_spark.values import Value
from gfc.from_spark.writers import Writer
from gfc.front.rewrite import Rewriter
from gfc.sql.nodes import NULL, TRUE, Cast, Expr, Raw, all_of, form, listed


@dataclass(frozen=True)
class Query:
    parts: tuple[Expr, ...]  # all but LIMIT and OFFSET
    shape: Shape
    is_plain: bool = False  # can be an operand of UNION as it is
    has_ctes: bool = False
    limit: Expr | None = None
    offset: Expr | None = None

    @property
    def sql(self) -> Expr:
        ends = (("LIMIT {}", self.limit), ("OFFSET {}", self.offset))
        return lines(*self.parts, *(form(words, count) for words, count in ends if count))


def named(w: Writer, value: Value, name: str) -> Expr:
    # DuckDB and SQLite would name a column as it is stored, or even with its quotes.
    is_same = isinstance(value.sql, Name) and value.sql.last == name == name.lower() and w.has_types
    return value.sql if is_same else aliased(value.sql, w.name(name))


def computed(w: Writer, value: Value) -> Value:
    """A value as a new column. A DECIMAL declares its scale, which LINEAR rounds to."""
    is_bare = value.kind is Kind.DECIMAL and not isinstance(value.sql, Cast)
    return Value(w.cast(value.sql, value.type) if is_bare else value.sql, replace(value.type, altered=True))


def count_checks(w: Writer, shape: Shape) -> Expr:
    """True, but fails if a table has gained a column that spelling out * would drop."""
    both = "SELECT {} WHERE FALSE UNION ALL SELECT * FROM {} WHERE FALSE"
    return all_of(
        ~exists(form(both, listed([NULL] * count), w.name(*table))) for table, count in shape.counts
    )


def where(condition: Expr, word: str = "WHERE") -> list[Expr]:
    return [] if condition == TRUE else [form(f"{word} {{}}", condition)]


class Translator(ABC):
    """The state of one statement's translation."""

    def __init__(self, script: Script, statement: Statement, catalog: Catalog, w: Writer) -> None:
        self.script, self.statement, self.catalog, self.w = script, statement, catalog, w
        tokens = script.between(statement.start, statement.end)
        marks = (token.start for token in tokens if token.token_type is TokenType.PLACEHOLDER)
        self.positions = {at: number for number, at in enumerate(marks, 1)}  # of each ? by its offset
        self.ctes: dict[str, tuple[str, Shape]] = {}  # the translated name and the columns
        self.table_names: set[str] = set()
        self._aliases = 0

    @cached_property
    def front(self) -> Rewriter:
        """What the compiler's front end finds out about the statement's clauses."""
        return Rewriter(self.script.words, self.catalog, self.statement.words, self.statement.sites)

    def new_alias(self) -> str:
        self._aliases += 1
        return f"gfc_{self._aliases}"

    def columns(self, query: Query) -> list[Value]:
        return [Value(self.w.name(each.name), each.type) for each in query.shape.fields]

    def reselect(self, query: Query, names: Sequence[str] = (), values: Sequence[Value] = ()) -> Query:
        """Selects all the query's columns, or values made of them, under the same names or others."""
        w, own, columns = self.w, [each.name for each in query.shape.fields], self.columns(query)
        source = form("FROM {} AS {}", brackets(query.sql), w.name(self.new_alias()))
        if not (names or values):
            return Query((Raw("SELECT *"), source), query.shape, is_plain=True)
        if len({name.lower() for name in own}) < len(own):
            raise Refusal("several columns here have the same name", "give each its own with AS")
        pairs = list(zip(values or columns, names or own, strict=True))
        select = form("SELECT {}", listed(named(w, *pair) for pair in pairs))
        shape = Shape(tuple(Field(name, value.type) for value, name in pairs))
        return Query((select, source, *where(count_checks(w, query.shape))), shape, is_plain=True)

    def coerced(self, query: Query, values: Sequence[Value]) -> Query:
        is_same = [value.sql for value in values] == [value.sql for value in self.columns(query)]
        return query if is_same else self.reselect(query, values=values)

    def renamed(self, query: Query, names: Sequence[exp.Expr]) -> Query:
        if names and (query.shape.open_tables or len(names) != len(query.shape.fields)):
            raise Refusal("these names do not match the columns", "name each column in the select list")
        return self.reselect(query, list(map(name_of, names))) if names else query

    def condition(self, node: exp.Expr, scope: Names) -> Expr:
        with located(offset_of(node)):
            return casts.condition(self.w, self.value(node, scope)).sql

    @abstractmethod
    def value(self, node: exp.Expr, scope: Names) -> Value: ...

    @abstractmethod
    def query(self, node: exp.Expr, outer: Names | None = None) -> Query: ...
