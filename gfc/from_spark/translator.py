"""What each part of a translation shares. Queries and expressions hold each other, so they meet here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import ErrorLevel, UnsupportedError, exp

from gfc.from_spark.catalog import Catalog
from gfc.from_spark.scope import Scope, Shape
from gfc.from_spark.source import Script
from gfc.from_spark.values import Refusal, Value
from gfc.from_spark.writers import Writer

MARK = "\0"  # surrounds an offset into the user's text, in the translated text


@dataclass(frozen=True)
class Query:
    sql: str
    shape: Shape
    is_plain: bool = False  # can be an operand of UNION as it is

    @property
    def nested(self) -> str:
        return self.sql.replace("\n", "\n  ")

    @property
    def bracketed(self) -> str:
        return f"(\n  {self.nested}\n)"


class Translator(ABC):
    """The state of one statement's translation."""

    def __init__(self, script: Script, catalog: Catalog, w: Writer, positions: dict[int, int]) -> None:
        self.script = script
        self.catalog = catalog
        self.w = w
        self.positions = positions  # the number of each ? by its offset
        self.ctes: dict[str, tuple[str, Shape]] = {}  # the translated name and the columns
        self.table_names: set[str] = set()
        self._aliases = 0

    def mark(self, offset: int) -> str:
        return f"{MARK}{offset}{MARK}"

    def new_alias(self) -> str:
        self._aliases += 1
        return f"gfc_{self._aliases}"

    def generate(self, node: exp.Expr) -> str:
        try:
            return node.sql(self.w.dialect, pretty=True, copy=False, unsupported_level=ErrorLevel.RAISE)
        except UnsupportedError:
            raise Refusal(f"this query cannot be translated from Spark to {self.w.title}") from None

    @abstractmethod
    def value(self, node: exp.Expr, scope: Scope) -> Value: ...

    @abstractmethod
    def condition(self, node: exp.Expr, scope: Scope) -> Value: ...

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope | None = None) -> Query: ...

    @abstractmethod
    def columns(self, query: Query) -> list[Value]: ...

    @abstractmethod
    def reselect(self, query: Query, columns: Sequence[tuple[str, Value]] | None = None) -> Query: ...

    @abstractmethod
    def renamed(self, query: Query, names: Sequence[exp.Expr]) -> Query: ...
