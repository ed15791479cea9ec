"""The `gfc` command. Only the chosen command's module is imported."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gfc.errors import CompileError, Error

COMMANDS = {
    "run": "run a query on files or a database, and show the rows",
    "compile": "print a query as plain SQL for one engine",
    "verify": "check that a query gives the same rows on several engines",
    "dbt": "keep a dbt project's .sql models in step with their .gfsql sources",
}

_EXAMPLES = """\
examples:
  gfc run query.sql --table readings=readings.csv
  gfc compile query.sql --target postgres

Exit status: 0 on success, 1 when a check finds a difference, 2 on an error."""


class _Parser(argparse.ArgumentParser):
    words: Sequence[str] = ()

    def error(self, message: str) -> NoReturn:
        """argparse repeats what it was given, and that may be a URL with a password."""
        from gfc.engines.address import hide_passwords

        for word in self.words:
            message = hide_passwords(message, word)
        super().error(message)


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # By default Python looks for cycles many times in each batch of rows.
    atexit.register(gc.freeze)  # It would look for them in all modules once more, just before it exits.
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return 130


def _dispatch(words: list[str]) -> int:
    parser = _Parser(
        prog="gfc",
        description="Compiles `relation GAP FILL (...)` to plain SQL.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.words = words
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.words = words
        if words[:1] == [name]:
            import_module(f"gfc.cli.{name}").configure(command)
    args = parser.parse_args(words)
    if args.version:
        from importlib.metadata import version

        print("gfc", version("gap-fill-compiler"))
        return 0
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    return _run(args)


def _run(args: argparse.Namespace) -> int:
    try:
        status: int = import_module(f"gfc.cli.{args.command}").main(args)
        sys.stdout.flush()
        return status
    except CompileError as error:
        # A command names its query `file` and its DDL `schema`.
        name = getattr(args, "schema" if error.in_schema else "file", None)
        if name and not error.file_name:
            error.file_name = "<stdin>" if name == "-" else str(name)
        print(error.render(), file=sys.stderr)
    except Error as error:
        print(error.render("gfc"), file=sys.stderr)
    except BrokenPipeError:
        # The reader has all it wants. Python flushes again at exit, so give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(Error(error.strerror or str(error)).render(error.filename or "gfc"), file=sys.stderr)
    return 2
