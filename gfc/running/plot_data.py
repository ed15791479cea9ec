"""Collects what `--plot` draws from the rows as they stream past."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from decimal import Decimal
from importlib.util import find_spec
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from gfc import compiler
from gfc.engines import Result, Row
from gfc.engines.base import Batches
from gfc.errors import Error
from gfc.files import StrPath
from gfc.front.lex.source import key_at, split
from gfc.ir import DAY_NANOS, Column, Length, Unit
from gfc.running.table import cell

MAX_PARTITIONS = 12
MAX_COLUMNS = 4
MAX_POINTS = 1_000_000
_FLAG = "gfc_is_generated"
Run = Callable[[str], AbstractContextManager[Result]]  # It runs another query on the same data.
_HOUR_NANOS = 3600 * 10**9
_TIME = re.compile(r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?)(?:\.(\d+))?(?:Z|([+-])(\d\d):?(\d\d)?)?")


class PlotData:
    """The result's rows for the partitions that sort first, by the names in the query's last clause."""

    def __init__(self, sql: str, dialect: str, path: StrPath) -> None:
        if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in (".png", ".svg"):
            raise Error(f"cannot draw {path}", "end its name in .png or .svg")
        if not find_spec("matplotlib"):
            raise Error(
                "--plot needs matplotlib",
                "install gfc's plot extra: in its folder, run pip install '.[plot]'",
            )
        self._clauses = compiler.clauses(sql, dialect)
        if not self._clauses:
            raise Error("the query has no GAP FILL clause, so there is nothing to plot")
        self.clause, self._sql, self._dialect = self._clauses[-1].clause, sql, dialect
        self._rows: dict[Row, list[Row]] = {}
        self._has_more = False

    def watch(self, result: Result) -> Batches:
        """The result's rows, which fill this object as they are read."""
        self._columns = result.columns
        time = self._find(self.clause.time)
        if time is None:
            raise Error(f"cannot plot: the result lacks the time column {self.clause.time.name}", "select it")
        self._time = time
        self._keys = [found for name in self.clause.partition if (found := self._find(name)) is not None]

        def read() -> Batches:
            for batch in result.batches():
                self._keep(batch)
                yield batch

        return read()

    def draw(self, path: Path, time_zone: str | None, run: Run, may_run_again: bool) -> None:
        from gfc.running.plot import Panel, draw

        flag = self._find(self.clause.is_generated) if self.clause.is_generated else None
        generated = self._generated(run) if flag is None and may_run_again else None
        is_marked = flag is not None or generated is not None
        width, max_gap = (
            _evaluated(length, run) for length in (self.clause.grid.bin_width, self.clause.max_gap)
        )
        drawn = self._drawn(flag)
        panels = []
        for key in sorted(self._rows, key=_sort_key):
            timed = sorted(
                ((self._tick(row[self._time]), row) for row in self._rows[key]), key=lambda pair: pair[0]
            )
            times, rows = [tick for tick, _ in timed], [row for _, row in timed]
            added = [
                (key, tick) in (generated or ()) if flag is None else bool(row[flag]) for tick, row in timed
            ]
            if len(self._keys) < len(self.clause.partition) and any(added) and len(set(times)) < len(times):
                names = ", ".join(column.name for column in self.clause.partition)
                raise Error(
                    f"cannot plot: the result mixes partitions without saying which ({names})", "select them"
                )
            gaps = [
                n > 0
                and _is_open(times[n] - times[n - 1], width, None if added[n - 1] or added[n] else max_gap)
                for n in range(len(times))
            ]
            values = [[_number(row[position]) for row in rows] for position in drawn]
            title = ", ".join(
                f"{cell(self._columns[n])} = {cell(value)}" for n, value in zip(self._keys, key, strict=True)
            )
            panels.append(Panel(title, times, values, added, gaps))
        sample = next(iter(self._rows.values()))[0][self._time]
        is_zoned = getattr(sample, "tzinfo", None) or re.search(r":.*(Z|[+-]\d\d:?\d\d)$", str(sample))
        draw(
            path,
            panels,
            [cell(self._columns[position]) for position in drawn],
            cell(self._columns[self._time]),
            is_time=self.clause.grid.bin_width.unit is not Unit.STEPS,
            zone=(self.clause.grid.zone or time_zone or "UTC") if is_zoned else None,
            note=f"the first {MAX_PARTITIONS} partitions" if self._has_more else None,
            is_marked=is_marked,
        )

    def _find(self, column: Column) -> int | None:
        """A column of the result by its name, or by the name that `name AS other` gives it."""
        name = column.name
        renamed = re.findall(
            rf'\b{re.escape(name)}["`]?\s+AS\s+(\w+|"[^"]+"|`[^`]+`)', self._sql, re.IGNORECASE
        )
        lowered = list(map(str.lower, self._columns))
        for candidate in (name, *(other.strip('"`') for other in renamed)):
            if candidate.lower() in lowered:
                return lowered.index(candidate.lower())
        return None

    def _key(self, row: Row) -> Row:
        return tuple(
            row[n] if row[n] is None or isinstance(row[n], int | Decimal) else cell(row[n])
            for n in self._keys
        )

    def _keep(self, batch: list[Row]) -> None:
        last = self._last_key()
        for row in batch:
            if row[self._time] is None:
                continue
            key = self._key(row)
            if key in self._rows:
                self._rows[key].append(row)
            elif last is None or _sort_key(key) < _sort_key(last):
                self._rows[key] = [row]
                if last is not None:
                    del self._rows[last]
                    self._has_more = True
                last = self._last_key()
            else:
                self._has_more = True
        if sum(map(len, self._rows.values())) > MAX_POINTS:
            raise Error(
                f"cannot plot more than {MAX_POINTS:,} rows", "select fewer with WHERE, or use wider bins"
            )

    def _last_key(self) -> Row | None:
        return max(self._rows, key=_sort_key) if len(self._rows) == MAX_PARTITIONS else None

    def _generated(self, run: Run) -> set[tuple[Row, int]] | None:
        """Which rows were added, from a second run that selects IS_GENERATED. None if it gives other rows."""
        flag = self.clause.is_generated
        end = self._clauses[-1].site.clause[1] - 1
        edits = [] if flag else [compiler.Edit(end, end, f" IS_GENERATED AS {_FLAG}")]
        tokens = compiler.statement_tokens(self._sql, self._dialect)[-1]
        keys = [token.key for token in tokens]
        if "SELECT" in keys and "FROM" in keys[keys.index("SELECT") :]:
            at = keys.index("FROM", keys.index("SELECT"))
            if all(key_at(item, len(item) - 1) != "*" for item in split(tokens[:at])):
                edits.append(
                    compiler.Edit(tokens[at].start, tokens[at].start, f", {flag.sql if flag else _FLAG} ")
                )
        with suppress(Error, ValueError), run(compiler.splice(self._sql, sorted(edits))) as result:
            position = [name.lower() for name in result.columns].index(flag.name.lower() if flag else _FLAG)
            found: dict[tuple[Row, int], bool] = {}
            for flagged in chain.from_iterable(result.batches()):
                row = flagged[:position] + flagged[position + 1 :]
                if row[self._time] is not None and (key := self._key(row)) in self._rows:
                    found[key, self._tick(row[self._time])] = flagged[position]
            if found.keys() == {
                (key, self._tick(row[self._time])) for key, rows in self._rows.items() for row in rows
            }:
                return {point for point, is_generated in found.items() if is_generated}
        return None

    def _drawn(self, flag: int | None) -> list[int]:
        """The filled columns that hold numbers, or failing that any others that do."""
        if not self._rows:
            raise Error("cannot plot: the result has no rows with a time")
        numeric = [
            position
            for position in range(len(self._columns))
            if position not in (self._time, flag, *self._keys)
            and any(
                isinstance(row[position], int | float | Decimal)
                for rows in self._rows.values()
                for row in rows
            )
        ]
        found = (self._find(listed.column) for listed in self.clause.aggregates or self.clause.fills)
        filled = [position for position in found if position is not None and position in numeric]
        if not numeric:
            raise Error(
                "cannot plot: the result has no column of numbers", "select one that the clause fills"
            )
        return (filled or numeric)[:MAX_COLUMNS]

    def _tick(self, time: Any) -> int:
        """Nanoseconds from 1970 in UTC, or the value itself on an integer axis."""
        if isinstance(time, int):  # SQLite's times may be Unix seconds
            return time if self.clause.grid.bin_width.unit is Unit.STEPS else time * 10**9
        with suppress(ValueError):
            if match := _TIME.fullmatch(str(time)):
                clock, fraction, sign, hours, minutes = match.groups("0")
                seconds = int(datetime.fromisoformat(clock).replace(tzinfo=timezone.utc).timestamp())
                offset = int(sign + hours) * 3600 + int(sign + minutes) * 60
                return (seconds - offset) * 10**9 + int(fraction.ljust(9, "0"))
        raise Error(f"cannot plot: {cell(time)} in {self._columns[self._time]} is not a time")


def _sort_key(key: Row) -> list[tuple[int, Any]]:
    """Orders partitions: NULL first, then numbers, then text."""
    return [(0, 0) if value is None else (2 if isinstance(value, str) else 1, value) for value in key]


def _evaluated(length: Length | None, run: Run) -> Length | None:
    """A length without its run-time factor. None if that cannot be worked out apart from the query."""
    if length is None or length.factor is None:
        return length
    with suppress(Error), run(f"SELECT {length.factor}") as result:
        return replace(length, amount=length.amount * int(Decimal(str(result.rows()[0][0]))), factor=None)
    return None


def _is_open(distance: int, width: Length | None, max_gap: Length | None) -> bool:
    """Whether rows are missing between two neighbours."""
    is_skipped = max_gap is not None and distance > _longest(max_gap, 0)
    return is_skipped or (width is not None and distance > _longest(width, 2 * _HOUR_NANOS))


def _longest(length: Length, clock_change: int) -> int:
    if length.unit is Unit.MONTHS:
        return length.amount * 31 * DAY_NANOS + clock_change
    return length.amount + (clock_change if length.unit is Unit.NANOS and length.amount >= DAY_NANOS else 0)


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float | Decimal) else float("nan")
