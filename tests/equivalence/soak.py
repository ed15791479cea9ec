"""Runs many random cases on one engine, and prints each fault with as few rows as show it.

    python -m tests.equivalence.soak --engine duckdb --cases 100000 --seed 1

A case is a small table and a clause. Compiling and planning cost far more than the rows do, so most clauses
take many tables at once, kept apart by one more partition column. `--batch 1` gives each case its own clause.
"""

import argparse
import sys
import time
import traceback
from dataclasses import replace
from itertools import islice
from random import Random

from gfc.engines import ENGINES, connect

from .bench import FORMS, Bench
from .case import Case
from .random_axes import AXES
from .random_cases import Wishes, random_cases
from .shrink import shrunk
from .table import Table
from .versions import has


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--engine", choices=ENGINES, required=True)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--batch", type=int, default=50, help="the most tables under one clause")
    parser.add_argument("--axis", choices=AXES, action="append", help="only these axes")
    parser.add_argument("--form", choices=FORMS, action="append", help="only these forms")
    parser.add_argument("--no-resampling", action="store_true", help="leave out the resampling options")
    parser.add_argument("--show", type=int, default=10, help="shrink and print this many faults")
    parser.add_argument("--draw", type=int, default=0, help="start at this draw, to see a fault again")
    options = parser.parse_args()

    axes = options.axis or [axis for axis, (kinds, _) in AXES.items() if has(options.engine, *kinds)]
    cases = clauses = faults = 0
    with connect(options.engine) as engine:
        bench, began = Bench(engine), time.monotonic()
        while cases < options.cases:
            draw = options.draw + clauses
            random = Random(f"{options.seed} {engine.name} {draw}")
            resampling = random.random() < 0.7 and not options.no_resampling
            wishes = Wishes(resampling, every_option=random.random() < 0.05, size="small")
            form = random.choice(options.form or list(FORMS))
            tables = random_cases(random, random.choice(axes), engine.name, wishes)
            batch = [next(tables)]
            if "PARTITION BY" in batch[0].clause and random.random() < 0.9:
                batch += islice(tables, options.batch - 1)
            cases, clauses = cases + len(batch), clauses + 1
            if fault := _fault(bench, _together(batch), form, shrink=faults < options.show):
                faults += 1
                print(f"--- draw {draw}, {form}\n{fault}" if faults <= options.show else f"--- draw {draw}")
                sys.stdout.flush()
    seconds = time.monotonic() - began
    print(
        f"{options.engine}: {cases} cases under {clauses} clauses in {seconds:.0f} s; {faults} clauses failed"
    )
    return min(faults, 1)


def _together(cases: list[Case]) -> Case:
    def stacked(tables):
        rows = [row | {"batch": number} for number, table in enumerate(tables) for row in table.rows]
        return Table(tables[0].columns | {"batch": "int"}, rows)

    first = cases[0]
    if len(cases) == 1:
        return first
    clause = first.clause.replace(" ORDER BY", ", batch ORDER BY").replace(
        "SELECT ends", "SELECT batch, ends"
    )
    listed = first.listed and stacked([case.listed for case in cases])
    return replace(first, table=stacked([case.table for case in cases]), clause=clause, listed=listed)


def _fault(bench: Bench, case: Case, form: str, shrink: bool) -> str | None:
    try:
        fault = bench.fault_in(case, form)
        return shrunk(bench, case, form, fault) if fault and shrink else fault
    except Exception:  # the compiler crashed, or the engine gave a value that is not of its column's kind
        return f"{traceback.format_exc(-3)}{case}"


if __name__ == "__main__":
    sys.exit(main())
