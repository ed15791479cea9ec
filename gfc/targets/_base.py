"""The operations that the lowering asks of an engine. A target overrides only what it spells apart."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from gfc.ir import Column, Grid, Relation, Type, Unit
from gfc.sql import (
    Number,
    Truth,
    bare,
    bracketed,
    select,
    union_all,
)
from gfc.targets._clock import Clock, Counter
from gfc.targets._types import Types
from gfc.targets._values import Lookups, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

# An appended column, its SQL on an input row `i`, and its value on an added row.
Appended = tuple[Column, str, Value]
CHUNK = 2048  # bins that an engine may hold in one array


class Target(Types):
    name: str
    time_clock: type[Clock]
    counter: type[Clock] = Counter

    once = "MATERIALIZED "  # makes a CTE run once
    inline = "NOT MATERIALIZED "  # makes a CTE run where it is read
    by_default = ""  # for a CTE that is read once
    fence = ""  # keeps a step from being merged into the next
    cuts_gaps = True  # `series` builds an array, so a long gap goes through `cut` first
    checks_while_binding = False  # has a `binding_guard`
    skips_nulls_quickly = False  # IGNORE NULLS takes linear time
    scans_nulls = False  # IGNORE NULLS takes quadratic time over a run of NULLs, and arg_max does not
    settles_ties_later = False  # a sort is much quicker without the keys that break ties
    thins_rows = False  # hashing every row costs far less than sorting it

    def clock(self, scope: Scope, like: str, type_: Type | None, grid: Grid, what: str) -> Clock:
        return (self.counter if grid.bin_width.unit is Unit.STEPS else self.time_clock)(
            scope, like, type_, grid, what
        )

    def input(self, query: str, is_table: bool, keys: list[str]) -> str:
        """The body of the input's CTE. Every read of it must give the same rows."""
        return (self.inline if is_table else self.once) + bracketed(query)

    def reading(self, scope: QueryScope, query: str) -> str:
        """Lets a target turn a step's subqueries, on settings or on the table of starts, into joins."""
        return query

    def reaches_index(self, relation: Relation) -> bool:
        """Whether the engine could push an outer filter on the partition down to an index of the input."""
        return False

    def rarely(self, condition: Truth) -> Truth:
        """Tells the planner that few rows pass."""
        return condition

    def cut(self, scope: QueryScope, gaps: str, columns: list[str], is_gap: str) -> str:
        """Selects the rows where `is_gap`, each cut into gaps of at most CHUNK bins."""
        chunks = self.reading(scope, select(["*", f"{self.chunk_starts()} AS chunk"], gaps, is_gap))
        return select([*columns, *self.chunk_bounds("chunk")], bracketed(chunks))

    def chunk_starts(self) -> str:
        """Makes a row for every CHUNK-th bin from `first_bin` to `last_bin`."""
        raise NotImplementedError

    def chunk_bounds(self, first: str) -> list[str]:
        return [f"{first} AS first_bin", f"{self.least(f'{first} + {CHUNK - 1}', 'last_bin')} AS last_bin"]

    @abstractmethod
    def series(self, gaps: str, columns: list[str]) -> str:
        """Selects `columns` and each `bin` from `first_bin` to `last_bin`, which is not before it."""

    @abstractmethod
    def tabulate(
        self, scope: Scope, first: Number, last: Number, function: Callable[[Number], Number]
    ) -> Lookups:
        """Computes `function` once for each number from `first` to `last`."""

    def all_columns(self, scope: QueryScope, taken: list[tuple[Column, str]]) -> str:
        """Selects the input's columns, and fails with its message if one has a name in `taken`."""
        for column, message in taken:
            scope.check(self.has_column(scope, column), message)
        return "*"

    def passed(
        self,
        scope: QueryScope,
        relation: Relation,
        appended: list[Appended],
        columns: str = "",
        source: str = "",
    ) -> str:
        """The branch of the input rows."""
        message = "the input already has a column {}: give the new one another name with AS"
        taken = [
            (column, message.format(column.label)) for column, _, _ in appended if relation.columns is None
        ]
        columns = columns or self.all_columns(scope, taken)
        extra = [f"{sql} AS {column.sql}" for column, sql, _ in appended]
        return select([columns, *extra], source or f"{scope.input} AS i", scope.checked)

    def added(self, scope: QueryScope, rows: str, values: list[tuple[str, Value]]) -> str:
        """Adds the step with the typed values of added rows, under the given names."""
        columns = [
            f"{bare(self.typed(scope, value, value.like or scope.like(value.column)))} AS {name}"
            for name, value in values
        ]
        return scope.step("added", select(columns, rows, scope.checked))

    def added_by_name(
        self, scope: QueryScope, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        named = [(value.column.sql, value) for value in values]
        return self.added(scope, rows, named + [(column.sql, value) for column, _, value in appended])

    def per_gap(self, scope: QueryScope, relation: Relation, values: list[Value]) -> dict[str, str]:
        """Columns that `assemble` wants computed once for each gap."""
        return {}

    @abstractmethod
    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        """The input rows and the added rows together, with the input's columns in the input's order."""

    def assemble_in_order(
        self, scope: QueryScope, relation: Relation, added: str, values: list[Value], appended: list[Appended]
    ) -> str:
        """`assemble`, given the input's columns."""
        columns = relation.columns or ()
        filled = {value.column.name for value in values}
        blanks = [f"a.{c.sql}" if c.name in filled else self.null_like(scope, c) for c in columns]
        extra = [f"a.{column.sql}" for column, _, _ in appended]
        alike = [
            sql if value.column is column else f"i.{value.column.sql}" for column, sql, value in appended
        ]
        return union_all(
            self.passed(scope, relation, appended, ", ".join(f"i.{self.unasked(c)}" for c in columns)),
            select(blanks + extra, f"{added} AS a"),
            # Has no rows, and fails if the input has gained a column that the list lacks.
            select(["i.*", *alike], f"{scope.input} AS i", False),
        )

    def unasked(self, column: Column) -> str:
        """The name of a column that the user may never have written."""
        return column.sql

    def null_like(self, scope: QueryScope, column: Column) -> str:
        return "NULL"
