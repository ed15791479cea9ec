"""`gfc dbt`"""

from __future__ import annotations

import argparse
import difflib
import os
import shlex
import sys

from gfc.dbt import Change, Report, sync
from gfc.dbt.header import normalise
from gfc.targets import NAMES

_EXAMPLES = """\
examples:
  gfc dbt && dbt build
  gfc dbt --check
  gfc dbt analytics/ --target duckdb --target postgres

Exit status: 0 on success, 1 when --check or --hook finds a difference, 2 on an error."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument(
        "path",
        nargs="?",
        default=".",
        metavar="PATH",
        help="a folder in or above a dbt project, or one model (default: the current folder)",
    )
    parser.add_argument(
        "-t",
        "--target",
        action="append",
        metavar="T",
        help=f"{', '.join(NAMES)}; repeat for several (default: gfc_targets under vars in dbt_project.yml)",
    )
    parser.add_argument("--check", action="store_true", help="write nothing, and show what is out of step")
    parser.add_argument(
        "--force", action="store_true", help="also overwrite or delete .sql files written or edited by hand"
    )
    parser.add_argument(
        "--hook",
        action="store_true",
        help="read only files that git tracks, and exit 1 until every output is staged",
    )


def main(args: argparse.Namespace) -> int:
    report = sync(args.path, args.target, check=args.check, force=args.force, hook=args.hook)
    if args.check:
        sys.stdout.writelines(map(_diff, report.changes))
        sys.stdout.flush()
    for message in _messages(report, args.check):
        print(message, file=sys.stderr)
    if report.errors:
        return 2
    return 1 if report.unstaged or (args.check and report.changes) else 0


def _messages(report: Report, check: bool) -> list[str]:
    messages = [_describe(change, check) for change in report.changes]
    messages += [f"updated {os.path.relpath(path)}" for path in report.marked]
    messages += [f"{os.path.relpath(path)}: hint: {hint}" for path, hint in report.hints]
    for path, warning in report.warnings:
        messages.append(warning.render(os.path.relpath(path)).replace(": error: ", ": warning: ", 1))
    messages += [error.render(os.path.relpath(path)) for path, error in report.errors]
    if check and report.changes:
        messages.append("Run `gfc dbt`, and commit the result.")
    elif report.unstaged:
        command = shlex.join(["git", "add", *map(os.path.relpath, report.unstaged)])
        messages.append(f"Stage what the commit lacks, then commit again:\n  {command}")
    elif not report.changes and not report.errors:
        count = {0: "no .gfsql models found", 1: "1 model is up to date"}
        messages.append(count.get(report.sources, f"{report.sources} models are up to date"))
    return messages


def _describe(change: Change, check: bool) -> str:
    name = os.path.relpath(change.path)
    if not check:
        return f"deleted {name}, an orphan: its source is gone" if change.new is None else f"wrote {name}"
    if change.needs_force:
        return f"{name} was {change.state.value}: only --force will change it"
    return f"{name} is {change.state.value}"


def _diff(change: Change) -> str:
    name = os.path.relpath(change.path)
    old, new = ([] if text is None else normalise(text).split("\n")[:-1] for text in (change.old, change.new))
    names = ("/dev/null" if change.old is None else name, "/dev/null" if change.new is None else name)
    return "".join(line + "\n" for line in difflib.unified_diff(old, new, *names, lineterm=""))
