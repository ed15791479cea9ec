"""The columns that a clause gives."""

from __future__ import annotations

from gfc.front.follow import shapes
from gfc.front.follow.shapes import Shape
from gfc.front.lex import names
from gfc.front.lex.source import walk
from gfc.front.parse.clause import Clause
from gfc.ir import Kind, Stored, Type
from gfc.syntax import Syntax

BOOLEAN = Type(Kind.BOOLEAN, "BOOLEAN", is_certain=True)


def of_clause(clause: Clause, input_: Shape, aggregates: Shape, series: Shape, syntax: Syntax) -> Shape:
    """`series` is the subquery in FOR EACH."""
    key_names = [column[-1] for column in clause.partition]
    keys = [input_.named(name, syntax) for name in key_names]
    if clause.for_each:  # a series without rows has only the subquery's keys
        keys = [shapes.merge(key, series.find(key.name, key.identity)) for key in keys]
    time_name = clause.order[0].column[-1]
    time = input_.named(time_name, syntax)
    written = [name for name in (clause.bin_start, clause.is_generated) if name]
    appended = [
        Shape().named(name, syntax)._replace(type=time.type if name is clause.bin_start else BOOLEAN)
        for name in written
    ]
    if clause.one_row_per_bin:
        value_names = [each.name for each in clause.aggregates] or [fill.column[-1] for fill in clause.fills]
        values = [(aggregates if clause.aggregates else input_).named(name, syntax) for name in value_names]
        output = Shape([*keys, time._replace(binned_by=()), *values, *appended], is_complete=True)
        written += [*key_names, time_name, *value_names]
    else:
        merged = {key.identity: key for key in keys if clause.for_each}
        columns = [merged.get(column.identity, column) for column in input_.columns]
        output = input_.derive([*columns, *appended], is_table=False)
    return shapes.opaque([output]) if any(name.templated for name in written) else output


def untyped(clause: Clause, input_: Shape, aggregates: Shape, syntax: Syntax) -> dict[Stored, str]:
    """The columns of dbt models whose types the clause could use but lacks, each with a likely type."""
    fills = [fill for fill in clause.fills if clause.one_row_per_bin or fill.method.key == "LINEAR"]
    written = [clause.order[0].column, *(fill.column for fill in fills if not clause.aggregates)]
    read = [input_.named(name, syntax) for *_, name in written if not name.templated]
    has_interval = any(token.key == "INTERVAL" for token in walk(clause.bin_width))
    time = input_.named(clause.order[0].column[-1], syntax).in_models
    return {
        column.in_models[0]: "TIMESTAMP" if has_interval and column.in_models == time else "BIGINT"
        for column in [*read, *aggregates.columns]
        if len(column.in_models) == 1  # Of several models, only one may have the column.
    }


def for_fills(shape: Shape, clause: Clause, syntax: Syntax) -> Shape:
    """A sum has the scale of its terms, which LINEAR needs, but a constant need not fit their type."""
    linear = {names.identity(fill.column[-1], syntax) for fill in clause.fills if fill.method.key == "LINEAR"}
    return shape.derive(
        column._replace(stored=()) if column.is_sum and column.identity not in linear else column
        for column in shape.columns
    )
