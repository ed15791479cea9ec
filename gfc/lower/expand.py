"""Makes a row for each missing bin of each gap."""

from __future__ import annotations

from gfc.lower.plan import Plan
from gfc.lower.scope import Columns
from gfc.sql import named, select


class Stages:
    """What is computed on the way, in order. Each stage may use the names of those before it."""

    def __init__(self) -> None:
        self.ends = Columns()  # once for each gap
        self.spans = Columns()
        self.per_gap = Columns()  # all that is left of a gap in its bins
        self.starts = Columns()  # once for each bin
        self.parts = Columns()
        self.wholes = Columns()


def expand(plan: Plan, gaps: str, stages: Stages) -> str:
    """Returns a step with the columns of `stages`, from `per_gap` on."""
    scope, target = plan.scope, plan.scope.target
    rows = scope.extend("ends", gaps, stages.ends)
    if stages.spans:
        rows = scope.step("spans", select(["*", *named(stages.spans)], rows, True, *scope.fence))
    if any(name != sql for name, sql in stages.per_gap.items()):
        rows = scope.step(
            "slopes", select([*named(stages.per_gap), "first_bin", "last_bin"], rows, True, *scope.fence)
        )
    rows = scope.step("bins", target.series(rows, [*stages.per_gap]))
    exists = plan.bins.exists("bin")
    if stages.starts or exists is not True:
        rows = scope.step("missing", select(["*", *named(stages.starts)], rows, exists))
    return scope.extend("rounded", scope.extend("weighed", rows, stages.parts), stages.wholes)
