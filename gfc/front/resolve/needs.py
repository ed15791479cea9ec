"""Says what a target that needs a schema still lacks, and how to give it."""

from __future__ import annotations

from gfc import ir
from gfc.errors import CompileError
from gfc.front.lex.source import Source, Token, Tokens
from gfc.ir import Method
from gfc.syntax import Needs

_BY_SCHEMA = "Give the table's DDL with --schema (in Python, schema=)"


def unmet_in_clause(source: Source, relation: Tokens, clause: ir.GapFill) -> CompileError | None:
    needs = source.syntax.needs
    methods = {Method.LINEAR: Needs.LINEAR_TYPES, Method.CONSTANT: Needs.CONSTANT_TYPES}
    wanted = [clause.time] * (Needs.TIME_TYPE in needs)
    wanted += [fill.column for fill in clause.fills if methods.get(fill.method, Needs(0)) & needs]
    wanted += clause.partition if clause.for_each and Needs.LISTED_KEY_TYPES in needs else ()
    # The type of `avg(v)` follows from that of v, so v is the one to ask for.
    arguments = {each.column: each.argument for each in clause.aggregates if each.argument}
    untyped = [
        arguments[column] if column in arguments and not arguments[column].type else column
        for column in wanted
        if not column.type
    ]
    lacks_list = Needs.COLUMN_LIST in needs and not clause.one_row_per_bin and not clause.relation.columns
    names = list(dict.fromkeys(column.sql for column in untyped))
    return _unmet(source, relation[0], names, lacks_list=lacks_list)


def unmet_in_bucket(source: Source, word: Token, bucket: ir.Bucket) -> CompileError | None:
    is_untyped = Needs.TIME_TYPE in source.syntax.needs and not bucket.type
    return _unmet(source, word, [bucket.time if bucket.is_column else "this time"] * is_untyped)


def _unmet(source: Source, place: Token, untyped: list[str], lacks_list: bool = False) -> CompileError | None:
    lacking, hints = [], []
    is_model = "{{" in source.text  # The ref() may be in a CTE, far from the place.
    if untyped:
        *others, last = untyped
        lacking.append(f"the types of {', '.join(others)} and {last}" if others else f"the type of {last}")
        way = "In dbt, give each column a data_type in the YAML" if is_model else _BY_SCHEMA
        hints.append(f"{way}, or write CAST(column AS type) where the column is selected or computed.")
    if lacks_list:
        lacking.append("the list of the input's columns")
        way = "Select" if is_model else "Without a schema, select" if untyped else f"{_BY_SCHEMA}, or select"
        hints.append(f"{way} the input's columns by name in a subquery, with no * and no name twice.")
    if not lacking:
        return None
    return source.error(place, f"this target needs {', and '.join(lacking)}", "\n".join(hints))
