"""`gfc verify`"""

from __future__ import annotations

import argparse

from gfc.cli.run import add_inputs, inputs
from gfc.engines import ENGINES
from gfc.running import verify
from gfc.running.comparing import TOLERANCE

_EXAMPLES = """\
examples:
  gfc verify examples/readings.sql --table readings=examples/readings.csv
  gfc verify query.sql --table readings=readings.csv --engine postgres --engine spark

Exit status: 0 when the engines agree, 1 when they differ, 2 on an error."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_inputs(parser)
    parser.add_argument(
        "--engine",
        action="append",
        default=[],
        metavar="E",
        help=f"{', '.join(ENGINES)}; repeat for several (default: duckdb and sqlite; one alone joins duckdb)",
    )
    parser.add_argument(
        "--db",
        action="append",
        default=[],
        help="use this server or file for its engine, read-only, with temporary tables for the data",
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="T",
        help="the relative difference allowed between floats (default: %(default)g)",
    )


def main(args: argparse.Namespace) -> int:
    with inputs(args) as (options, status):
        verdict = verify(
            **options, engines=args.engine, db=args.db, tolerance=args.tolerance, progress=status
        )
    print(verdict)
    return 0 if verdict.agree else 1
