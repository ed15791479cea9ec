"""The values of added rows, before they take their columns' types."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gfc.ir import Column, Expression, Kind
from gfc.sql import Number, Truth


class Arm(NamedTuple):
    """One way to compute a value. The first arm whose condition holds counts."""

    when: Truth
    sql: str
    kind: Kind | None = None  # of `sql`; None if it has the column's type already


class Value(NamedTuple):
    column: Column
    arms: list[Arm]
    is_whole: bool = False  # it has passed no function, so it still has its column's length or scale
    constant: Expression | None = None
    like: str | None = None  # a column beside it that has the same type


class Lookups(NamedTuple):
    """A table of numbers."""

    at: Callable[[Number], Number]
    # Whether a test of a place and its entry is known to hold throughout. False only costs time.
    every: Callable[[Callable[[Number, str], str]], Truth] = lambda _: False


class Ends(NamedTuple):
    """The values on both sides of a gap, as whole numbers, and the distance between them."""

    low: Number
    high: Number
    span: Number


class Numbers(NamedTuple):
    """How to compute with a LINEAR column. Exact arithmetic counts in units of its last digit."""

    is_float: Truth
    unscaled: Callable[[str], str]
    # From that count, and the two distances that weigh it.
    rescaled: Callable[[str, str, str], list[Arm]]
    faults: tuple[tuple[Truth, str], ...] = ()  # tests of a gap's two values, and the errors to raise
