"""Finds the separator and the header of a CSV file, below any title lines.

DuckDB's own detection is not used: it skips rows that do not fit its guess, and so can lose data.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass

from gfc.errors import Error

SEPARATORS = "\t;|,"  # rarest inside a value first, which settles a tie
HEAD_LINES = 200
_DATUM = re.compile(r"[-+]?\.?\d[-+\d.,:/ eETZ]*")
_TIME = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d:\d\d")


@dataclass(frozen=True)
class Wanted:
    """What the query says of the files' columns. Names are in lower case."""

    words: Set[str]
    types: Mapping[str, str]  # the likely type of each column that a clause orders by or interpolates
    keys: Set[str]  # the columns that name a series
    matched: Set[str]  # the keys, the columns that they are made from, and any in GROUP BY or a join


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]  # one for each field of a row; "" where the header has none
    last_line: int
    is_padded: bool  # spaces around its names show that those around values are layout too


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    last_line: int

    @property
    def has_data(self) -> bool:
        return any(_DATUM.fullmatch(cell) for cell in self.cells)


def find_header(file_name: str, lines: Sequence[str], wanted: Wanted) -> Header:
    """`lines` start the file. The query's words tell a header from a title of the same width."""
    tables = {separator: _records(lines, separator) for separator in SEPARATORS}

    def mentions(record: _Record) -> int:
        return sum(cell.lower() in wanted.words for cell in record.cells)

    def fit(separator: str) -> tuple[int, int, int]:
        width, count = _usual_width(tables[separator])
        # With a wrong separator a line is one field, and one that is not a column's name.
        return max(map(mentions, tables[separator]), default=0), count if width > 1 else 0, width

    separator = max(SEPARATORS, key=fit)
    records = tables[separator]
    width, _ = _usual_width(records)
    # Some tools end each row of data, but not the header, with a separator.
    ends_empty = not any(record.cells[-1] for record in records if len(record.cells) == width)
    widths = (width, width - 1) if ends_empty else (width,)
    full = [r for r in records if len(r.cells) in widths and sum(map(bool, r.cells)) * 2 > width]
    first_data = min((record.last_line for record in full if record.has_data), default=0)

    def could_follow_a_title(record: _Record) -> bool:
        """Taking a row of data for the header would lose the rows above it."""
        if record.has_data or not mentions(record):
            return False
        return record.last_line < first_data or any(cell.lower() in wanted.types for cell in record.cells)

    candidates = [*full[:1], *filter(could_follow_a_title, records)]
    header = max(candidates, key=lambda record: (mentions(record), -record.last_line), default=None)
    if header is None:
        raise Error(f"{file_name} has no header line", "its first line must name the columns")
    if not mentions(header) and (
        any(_TIME.search(cell) and _DATUM.fullmatch(cell) for cell in header.cells)
        or all(_DATUM.fullmatch(cell) for cell in header.cells)
    ):
        raise Error(
            f"{file_name}:{header.last_line}: expected a header, but the line holds data",
            f"add a line above it that names its {width} columns",
        )
    for record in records[: records.index(header)]:
        is_row = len(record.cells) > 1 and all(record.cells) and (record.has_data or header.has_data)
        if is_row and not mentions(header):
            raise Error(
                f"{file_name}:{record.last_line}: the line has {len(record.cells)} fields, "
                f"but most have {width}"
            )
    line = lines[header.last_line - 1]
    is_padded = f" {separator}" in line or f"{separator} " in line
    return Header(separator, header.cells + [""] * (width - len(header.cells)), header.last_line, is_padded)


def _records(lines: Sequence[str], separator: str) -> list[_Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[_Record] = []
    with suppress(csv.Error):  # a huge field ends the look; DuckDB reports whatever is really wrong
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                records.append(_Record(cells, reader.line_num))
    return records


def _usual_width(records: Sequence[_Record]) -> tuple[int, int]:
    """The commonest number of fields among the rows of data, and how many rows have it."""
    counts = Counter(len(record.cells) for record in records)
    data = Counter(len(record.cells) for record in records if record.has_data)
    width = max(counts, key=lambda width: (data[width], counts[width], width), default=0)
    return width, counts[width]
