"""`gfc compile`: a query in, plain SQL out."""

from __future__ import annotations

import argparse
import sys

import gfc
from gfc import files, targets
from gfc.errors import Error

_EXAMPLES = """\
examples:
  gfc compile query.sql --target postgres
  gfc compile query.sql --target spark --schema tables.sql -o filled.sql
  gfc compile - --db sensors.sqlite < query.sql"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("file", metavar="FILE", help="the SQL to compile, or - for standard input")
    parser.add_argument("-t", "--target", choices=targets.NAMES, help="the engine that will run it")
    known = parser.add_mutually_exclusive_group()
    known.add_argument(
        "--schema", metavar="FILE.sql", help="DDL of the tables, for earlier errors and tighter SQL"
    )
    known.add_argument(
        "--db", help="read the schema, and the target, from a SQLite or DuckDB file or a server's URL"
    )
    parser.add_argument(
        "--from",
        dest="from_dialect",
        choices=["spark"],
        help="translate the SQL around the clause from Spark's",
    )
    parser.add_argument("-o", "--output", metavar="OUT", help="write to this file, not to standard output")


def main(args: argparse.Namespace) -> int:
    if not (args.target or args.db):
        raise Error("no target was given", f"Add --target with one of {', '.join(targets.NAMES)}.")
    if args.file == args.schema == "-":
        raise Error("the query and the schema cannot both be standard input", "Put one of them in a file.")
    output = None if args.output == "-" else args.output
    if output:
        files.refuse_overwrite(output, [args.file, args.schema, args.db])
    sql = files.read_text(args.file)
    schema: object
    if args.db:
        from gfc.engines import read_schema

        target, schema = read_schema(args.db, args.target, sql)
    else:
        target, schema = args.target, files.read_text(args.schema) if args.schema else None
    compiled = gfc.compile(sql, target, schema, from_dialect=args.from_dialect)
    if output:
        with files.replacing(output) as temporary:
            temporary.write_bytes(compiled.encode())
    else:
        sys.stdout.buffer.write(compiled.encode())
    return 0
