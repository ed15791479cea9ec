"""What the steps of one lowering share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from gfc.ir import GapFill, Method
from gfc.lower.axis import Axis
from gfc.lower.bins import Bins, Place, unpack
from gfc.lower.scope import QueryScope
from gfc.sql import Moment


class Carried(NamedTuple):
    """A column whose added values come from its neighbours."""

    name: str
    method: Method


@dataclass
class Plan:
    """Between steps, `t` is a row's time as the clock stamps it."""

    clause: GapFill
    scope: QueryScope
    axis: Axis
    bins: Bins
    bounds: tuple[Moment, Moment] | None
    keys: list[str]
    carried: list[Carried]
    order: list[str]  # of the large sort
    tie_order: list[str]  # what it leaves to `ties.settle`
    marks: list[str]  # `t`, and the other columns that describe a row's time
    rows: str  # the last step so far
    columns: list[str]  # of that step
    is_thinned: bool = False

    def window(self, *order: str) -> str:
        partition = f"PARTITION BY {', '.join(self.keys)} " if self.keys else ""
        return f"{partition}ORDER BY {', '.join(order)}"

    def place(self, moment: Moment, side: str = "") -> Place:
        """The place of a row at `moment`, or with `prev_`, of the row before it."""
        return unpack(self.axis, f"{side}slot") if self.bins.is_costly else self.bins.place(moment)
