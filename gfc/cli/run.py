"""`gfc run`, and the options that it shares with `gfc verify`."""

from __future__ import annotations

import argparse
import io
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from gfc.engines import ENGINES, hide_passwords
from gfc.engines.registry import SCHEMES
from gfc.errors import Error
from gfc.files import read_text, refuse_overwrite
from gfc.running import run
from gfc.running.output import FORMATS
from gfc.running.progress import StatusLine
from gfc.running.reading.columns import DATE_ORDERS, DECIMAL_MARKS

_EXAMPLES = """\
examples:
  gfc run examples/readings.sql --table readings=examples/readings.csv
  gfc run query.sql --table readings=readings.parquet -o filled.parquet --plot filled.png
  gfc run query.sql --db postgresql://me@localhost/plant --format json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_inputs(parser)
    parser.add_argument("--db", help=f"a SQLite or DuckDB file, or a URL: {'://, '.join(SCHEMES)}://")
    parser.add_argument(
        "--engine", metavar="E", help=f"{', '.join(ENGINES)} (default: that of --db, or duckdb)"
    )
    parser.add_argument("--write", action="store_true", help="let the query change the database")
    parser.add_argument("--format", choices=FORMATS, help="default: a table on a terminal, else csv")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="write to a .csv, .json, .jsonl or .parquet file"
    )
    parser.add_argument(
        "--plot", metavar="PICTURE", help="also draw the filled columns, to a .png or .svg file"
    )


def main(args: argparse.Namespace) -> int:
    for path in filter(None, (args.output, args.plot)):
        refuse_overwrite(path, [args.file])
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    output = sys.stdout if args.output in (None, "-") else args.output
    with inputs(args) as (options, status):

        def progress(text: str) -> None:
            status(text)
            if text.endswith(" rows") and output is sys.stdout and sys.stdout.isatty():
                status.stop()  # the rows are about to take its place

        more = {name: getattr(args, name) for name in ("db", "engine", "write", "format", "plot")}
        run(**options, **more, output=output, progress=progress)
    return 0


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the query or script; - for standard input")
    parser.add_argument(
        "--table",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="a CSV, TSV, JSON Lines or Parquet file to read as the table NAME; repeat for several",
    )
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a value for the parameter :NAME, as a number if it looks like one; repeat for several",
    )
    parser.add_argument(
        "--from",
        dest="from_dialect",
        choices=["spark"],
        help="the SQL around the clause is Spark's: translate it",
    )
    parser.add_argument("--time-zone", metavar="ZONE", help="the session's time zone, such as Europe/Berlin")
    parser.add_argument(
        "--date-order", choices=DATE_ORDERS, help="how to read a date like 01/02/2025 in a file"
    )
    parser.add_argument(
        "--decimal-mark",
        choices=DECIMAL_MARKS,
        metavar="{.|,}",
        help="how to read a number like 1,234 in a file",
    )


@contextmanager
def inputs(args: argparse.Namespace) -> Iterator[tuple[dict[str, Any], StatusLine]]:
    """The library's arguments for the shared options, and a status line."""
    if "://" in args.file:
        raise Error(f"expected a query file, not {hide_passwords(args.file)}", "give a URL with --db")
    options = {
        name: getattr(args, name) for name in ("from_dialect", "time_zone", "date_order", "decimal_mark")
    }
    options |= {"tables": _tables(args.table), "params": _params(args.param), "sql": read_text(args.file)}
    # Stopped from outside, gfc removes its scratch files just as it does after Ctrl-C.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with StatusLine(sys.stderr) as status:
            yield options, status
    finally:
        signal.signal(signal.SIGTERM, before)


def _params(given: list[str]) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise Error(f"--param {text} needs a name and a value", "write it like --param start=2025-01-06")
        if name in params:
            raise Error(f"the parameter {name} is given twice")
        if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", value):
            params[name] = Decimal(value)
        else:
            params[name] = value[1:-1] if re.fullmatch("'.*'", value, re.DOTALL) else value
    return params


def _tables(given: list[str]) -> dict[str, Path]:
    tables: dict[str, Path] = {}
    for text in given:
        name, _, path = text.partition("=")
        if "://" in text:
            raise Error(
                f"--table takes a local file, not {hide_passwords(text)}", "give a database with --db"
            )
        if not name or not path:
            raise Error(
                f"--table {text} needs a name and a file", "write it like --table readings=readings.csv"
            )
        if name in tables:
            raise Error(f"the table {name} is given twice")
        tables[name] = Path(path).expanduser()  # a shell does not expand ~ after the =
    return tables
