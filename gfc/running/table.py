"""Rows lined up for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from gfc.engines import Row
from gfc.errors import display_width
from gfc.running.values import as_plain


def table_lines(columns: list[str], batches: Iterator[list[Row]]) -> Iterator[list[str]]:
    """The first batch sets the widths, so rows appear as they come. A longer value is never cut."""
    first = next(batches, [])
    cells = [[cell(_rounded(value)) for value in row] for row in first]
    is_number = [
        any(type(row[position]) in (int, float, Decimal) for row in first) for position in range(len(columns))
    ]
    heading = [cell(column) for column in columns]
    widths = column_widths([heading, *cells])
    rule = ["-" * width for width in widths]
    yield [lined_up(row, widths, is_number) for row in (heading, rule, *cells)]
    count = len(first)
    for batch in batches:
        count += len(batch)
        yield [lined_up([cell(_rounded(value)) for value in row], widths, is_number) for row in batch]
    yield [f"({counted(count, 'row')})"]


def cell(value: Any) -> str:
    """A value with its control characters escaped, so that data cannot drive the terminal."""
    text = "NULL" if value is None else as_plain(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(display_width, column)) for column in zip(*rows, strict=True)]


def lined_up(cells: Sequence[str], widths: Sequence[int], to_right: Sequence[bool]) -> str:
    padded = []
    for text, width, is_right in zip(cells, widths, to_right, strict=True):
        padding = " " * (width - display_width(text))
        padded.append(padding + text if is_right else text + padding)
    return "  ".join(padded).rstrip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rounded(value: Any) -> Any:
    return float(f"{value:.15g}") if isinstance(value, float) else value
