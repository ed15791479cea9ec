"""Runs the stages over a script: tokens, scan, parse, follow, resolve, plan, passes, print, splice."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gfc import ir, targets
from gfc.errors import CompileError
from gfc.front.follow.schema import Catalog, Schema
from gfc.front.lex import tokens
from gfc.front.lex.source import Edit, Source, Token, check_size, splice
from gfc.front.parse.relations import Found
from gfc.front.parse.scan import scan
from gfc.front.rewrite import Rewriter
from gfc.plan.bucket import plan_bucket
from gfc.plan.clause import plan_clause
from gfc.plan.target import Target
from gfc.sql.printer import print_expression, print_query

__all__ = ["Edit", "Schema", "splice"]  # These come from the front end, for the callers of `edits`.

_MAY_HAVE_CLAUSE = re.compile(r"gap\s*(?:fill|--|/\*|\{[#%])", re.IGNORECASE)


class Site(NamedTuple):
    """The start and end offsets of a relation, and of its `GAP FILL (...)`."""

    relation: tuple[int, int]
    clause: tuple[int, int]


class Resolved(NamedTuple):
    """A checked clause, and where it stands in the text."""

    site: Site
    clause: ir.GapFill


def _compile(
    source: Source, target: str, schema: Schema | None, template: bool | None, *, only_reads: bool = False
) -> Iterator[Rewriter]:
    """The pipeline. It records the replacements in `source`, and yields after each statement that has any."""
    catalog = Catalog(schema, source.syntax)
    if not _MAY_HAVE_CLAUSE.search(source.text):
        return
    for statement in tokens.read(source, template):  # lex
        if found := scan(source, statement):
            rewriter = Rewriter(source, catalog, statement.tokens, found)  # parse and follow
            for job in rewriter.jobs():  # resolve
                if job.unmet and not only_reads:
                    raise job.unmet
                # A clause's IR may hold the SQL of another clause, or of a time_bucket.
                is_needed = not only_reads or len(found) > 1 or isinstance(job.node, ir.Bucket)
                if is_needed and not job.unmet:
                    job.place(lower(job.node, targets.load(target), job.newline))
            yield rewriter
        catalog.apply(source, statement.tokens)  # a CREATE TABLE tells later statements its columns


def lower(node: ir.GapFill | ir.Bucket, target: Target, newline: str) -> str:
    if isinstance(node, ir.Bucket):
        return print_expression(plan_bucket(node, target), target.spelling, newline)
    query = plan_clause(node, target)
    for tidy in target.passes:
        tidy(query)
    return print_query(query, target.spelling, newline)


def edits(
    text: str, target: str, schema: Schema | None = None, *, template: bool | None = None
) -> list[Edit]:
    """Returns the replacements that compile `text`, sorted and disjoint.

    `template` says whether the text is Jinja; None works that out.
    """
    source = _source(text, target)
    for _ in _compile(source, target, schema, template):
        pass
    return source.edits


def clauses(
    text: str, target: str, schema: Schema | None = None, *, template: bool | None = None
) -> list[Resolved]:
    """Returns each clause as the lowering gets it, in source order. No target needs a schema for this."""
    found = []
    for rewriter in _compile(_source(text, target), target, schema, template, only_reads=True):
        found += [Resolved(_site(site), clause) for site, clause in rewriter.resolved.items()]
    return sorted(found, key=lambda resolved: resolved.site.clause)


def untyped(text: str, target: str, schema: Schema) -> dict[ir.Stored, str]:
    """Returns the columns of dbt models whose types a template's clauses lack, each with a likely type."""
    found: dict[ir.Stored, str] = {}
    for rewriter in _compile(_source(text, target), target, schema, template=True):
        for place in rewriter.follower.places.values():
            found |= place.untyped
    return found


def sites(text: str, target: str, *, template: bool | None = None) -> list[Site]:
    """Finds the clauses, in source order, without compiling them."""
    source = _source(text, target)
    if not _MAY_HAVE_CLAUSE.search(text):
        return []
    found = [site for statement in tokens.read(source, template) for site in scan(source, statement)]
    return sorted(map(_site, found), key=lambda site: site.clause)


def statements(text: str, target: str) -> list[str]:
    """Splits a script at its semicolons. Empty statements, and comments between statements, are left out."""
    return tokens.split_script(_source(text, target))


def statement_tokens(text: str, target: str) -> list[list[Token]]:
    """The tokens of each statement of a script that is no template. A pair of brackets is one token."""
    return [statement.tokens for statement in tokens.read(_source(text, target))]


def check_input(text: str, target: str) -> None:
    """Refuses an unknown target, and a text past the size limit."""
    if target not in targets.NAMES:
        raise CompileError(f"unknown target {target!r}", hint=f"The targets are {', '.join(targets.NAMES)}.")
    check_size(text)


def _source(text: str, target: str) -> Source:
    check_input(text, target)
    return Source(text, targets.load(target).syntax)


def _site(found: Found) -> Site:
    relation, clause = found.relation.tokens, found.clause
    return Site((relation[0].start, relation[-1].end), (clause[0].start, clause[-1].end))
