"""Computes values once inside one expression, by passing them from each lambda to the next.

The lambdas stand side by side, since Trino analyses a nested one again for each that is around it.
"""

from __future__ import annotations

from gfc.sql.nodes import Col, Expr, call, columns_in, form, listed, noted, rewrite
from gfc.sql.passes import Layer


def in_a_chain(layers: list[Layer], body: Expr) -> Expr:
    # A lambda may hold no subquery or aggregate, so the user's own expressions go before the first.
    first = {column: value for layer in layers for column, value in layer.items() if not columns_in(value)}
    rests = ({column: value for column, value in layer.items() if column not in first} for layer in layers)
    stages = [stage for stage in (first, *rests) if stage]

    array: Expr | None = None
    held: list[Col] = []  # what the one element of the array holds
    for number, stage in enumerate(stages):
        later = columns_in(body, *(value for each in stages[number + 1 :] for value in each.values()))
        kept = [column for column in (*held, *stage) if column in later]
        values = [stage.get(column, column) for column in kept]
        element = form("ROW({})", listed(values)) if kept[1:] else values[0]
        array, held = _mapped(array, held, element) if array else form("ARRAY[{}]", element), kept
    assert array
    return form("{}[1]", _mapped(array, held, body))


def _mapped(array: Expr, held: list[Col], value: Expr) -> Expr:
    if not held[1:]:
        return call("transform", array, form("{} ->\n{}", held[0], value))
    row = Col(f"{held[-1].sql}_row")
    fields: dict[Expr, Expr] = {
        column: noted(form("{}[{}]", row, number), column.sql) for number, column in enumerate(held, 1)
    }
    return call("transform", array, form("{} ->\n{}", row, rewrite(value, fields.get)))
