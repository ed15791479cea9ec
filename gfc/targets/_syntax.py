"""What the front end needs to know of an engine's SQL."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Syntax:
    dialect: str  # sqlglot's name for it
    name_quote: str = '"'
    folds_names: bool = False  # bare names become lower case, and quoted ones keep their case
    has_group_by_all: bool = False
    needs_subquery_alias: bool = False
    has_lateral: bool = True
    has_nanoseconds: bool = True
    has_time_types: bool = True  # False where times are text or numbers, whatever is declared
    own_bucket_origin: int | None = None  # days from 1970 to the origin of its own time_bucket
    timestamp_types: tuple[str, str] = ("TIMESTAMP", "TIMESTAMPTZ")  # without a zone, and with one
    bare_decimal: tuple[int, int] | None = None  # the precision and scale that DECIMAL alone has
    shift_time: str | None = None  # where there are no intervals: `{time}` moved by `{seconds}`

    def quote(self, name: str) -> str:
        mark = self.name_quote
        return mark + name.replace(mark, mark * 2) + mark
