"""Typed rows in the model's terms, and how two sets of them differ."""

import re
import struct
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from . import clock
from .model import Inexact, Row

TIMES = ("date", "timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns")
INTEGERS = ("smallint", "int", "bigint", "ubigint", "hugeint")
FLOATS = ("float", "double", "numeric")  # see `aggregates` for the last


def is_zoned(kind: str) -> bool:
    return kind.startswith("timestamptz")


def value_of(text: object, kind: str, zone: str | None = None) -> object:
    """The value that `text` spells in a column of this kind."""
    if text is None:
        return None
    if kind in TIMES and isinstance(text, datetime):
        return clock.of_datetime(text, zone if is_zoned(kind) else None)
    text = str(text)
    if kind in TIMES:
        return clock.read(text, zone if is_zoned(kind) else None)
    if kind in INTEGERS:
        return int(text)
    if kind in ("double", "numeric"):
        return float(text)
    if kind == "float":
        return struct.unpack("f", struct.pack("f", float(text)))[0]
    if kind == "boolean":
        return {"true": True, "false": False}[text.lower()]
    if match := re.fullmatch(r"decimal\(\d+,(\d+)\)", kind):
        return Decimal(format(Decimal(text), f".{match[1]}f"))
    return text


def text_of(value: object, kind: str) -> str | None:
    if value is None:
        return None
    if kind == "date":
        return clock.write(value).removesuffix(" 00:00:00")
    if kind in TIMES:
        return clock.write(value) + "Z" * is_zoned(kind)
    if isinstance(value, float):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    if isinstance(value, Decimal):
        return format(value, "f")
    return str(value).lower() if kind == "boolean" else str(value)


@dataclass(frozen=True)
class Table:
    columns: dict[str, str]  # name: kind, which `bench.TYPES` turns into each engine's type
    rows: list[Row]

    @classmethod
    def of(cls, columns: dict[str, str], rows: list) -> "Table":
        """From rows of text. A time without a date is on 2025-01-06."""

        def cell(text, kind):
            if kind in TIMES and text and re.match(r"\d\d:", text):
                text = f"2025-01-06 {text}"
            return value_of(text, kind)

        cells = ([cell(*pair) for pair in zip(row, columns.values(), strict=True)] for row in rows)
        return cls(columns, [dict(zip(columns, row, strict=True)) for row in cells])

    def where(self, keep) -> "Table":
        return Table(self.columns, [row for row in self.rows if keep(row)])

    def select(self, *names: str) -> "Table":
        rows = [{name: row[name] for name in names} for row in self.rows]
        return Table({name: self.columns[name] for name in names}, rows)

    def renamed(self, names: dict[str, str]) -> "Table":
        def rename(row):
            return {names.get(name, name): value for name, value in row.items()}

        return Table(rename(self.columns), [rename(row) for row in self.rows])

    def texts(self) -> list[tuple[str | None, ...]]:
        return [tuple(text_of(row[name], kind) for name, kind in self.columns.items()) for row in self.rows]

    def __str__(self) -> str:
        lines = [" | ".join("NULL" if cell is None else cell for cell in row) for row in self.texts()]
        if len(lines) > 30:
            lines[30:] = [f"... {len(lines)} rows in all"]
        heading = " | ".join(f"{name} {kind}" for name, kind in self.columns.items())
        return "".join(f"    {line}\n" for line in [heading, *lines])


def difference(expected: Table, got: Table) -> tuple[Table, Table]:
    """The rows that only `expected` has, and those that only `got` has. Order does not count."""
    floats = {name: kind for name, kind in got.columns.items() if kind in FLOATS}
    exact = [name for name in got.columns if name not in floats]
    waiting, extra = defaultdict(list), []
    # A row with no tolerance is matched first, so that one with some cannot take its partner.
    for row in sorted(expected.rows, key=lambda row: sum(isinstance(row[name], Inexact) for name in floats)):
        waiting[tuple(row[name] for name in exact)].append(row)
    for row in got.rows:
        alike = waiting[tuple(row[name] for name in exact)]
        match = next((at for at, wanted in enumerate(alike) if _close(wanted, row, floats)), None)
        if match is None:
            extra.append(row)
        else:
            del alike[match]
    missing = [row for alike in waiting.values() for row in alike]
    return tuple(Table(got.columns, sorted(rows, key=_in_order(got.columns))) for rows in (missing, extra))


def _in_order(columns: dict[str, str]):
    return lambda row: [str(text_of(row[name], kind)) for name, kind in columns.items()]


def _close(expected: Row, got: Row, columns: dict[str, str]) -> bool:
    """Only a computed float has any tolerance: a few units in its last place."""
    for name, kind in columns.items():
        wanted, value = expected[name], got[name]
        if isinstance(wanted, Inexact) and isinstance(value, float):
            if not abs(value - wanted) <= wanted.size * (2**-22 if kind == "float" else 2**-49):
                return False
        elif value != wanted and (value == value or wanted == wanted):  # NaN matches NaN
            return False
    return True
