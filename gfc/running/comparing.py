"""Compares two engines' rows without order. Rows wait on disk, so that memory does not grow with them."""

from __future__ import annotations

import heapq
import math
import pickle
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from gfc.engines import Result, Row
from gfc.running.values import SINGLE_FLOATS, as_plain, sort_key, utc_text

TOLERANCE = 1e-9
SINGLE_TOLERANCE = 1e-6
SHOWN = 10
_BUCKET_ROWS = 100_000
_NANOSECOND_TYPE = re.compile(r"TIMESTAMP\w*_NS|timestamp_\w+\(\d\)")


@dataclass(frozen=True)
class Difference:
    """A row that only one of two engines gave, beside the most similar one that only the other gave."""

    left: Row | None
    right: Row | None
    columns: tuple[int, ...]  # the positions where the two differ


class Spool:
    """One engine's result, on disk."""

    def __init__(self, result: Result, path: Path, counted: Callable[[int], None]) -> None:
        self.columns, self.types, self.count, self.path = result.columns, result.types, 0, path
        self.classes: list[set[type]] = [set() for _ in self.columns]
        path.touch()
        for batch in result.batches():
            _append(path, batch)
            for classes, column in zip(self.classes, zip(*batch, strict=True), strict=True):
                classes.update(map(type, column))
            self.count += len(batch)
            counted(self.count)


class Comparison:
    def __init__(self, left: Spool, right: Spool, tolerance: float) -> None:
        self._spools = (left, right)
        self._plain: list[Callable[[Any], Any]] = []
        self._tolerances: dict[int, float] = {}  # by position, for the columns that hold floats
        for position, types in enumerate(zip(left.types, right.types, strict=True)):
            classes = left.classes[position] | right.classes[position]
            is_time = classes & {date, datetime} or any(map(_NANOSECOND_TYPE.fullmatch, types))
            self._plain.append(_instant if is_time else _comparable)
            if float in classes:
                is_single = any(type_ in SINGLE_FLOATS for type_ in types)
                self._tolerances[position] = max(tolerance, SINGLE_TOLERANCE) if is_single else tolerance

    def differences(self) -> tuple[int, list[Difference]]:
        """How many rows differ, and the first few."""
        buckets = max(spool.count for spool in self._spools) // _BUCKET_ROWS + 1
        counts = [0, 0]
        firsts: list[list[Row]] = [[], []]
        for paths in zip(*(self._split(spool, buckets) for spool in self._spools), strict=True):
            left, right = (Counter(row for batch in _batches(path) for row in batch) for path in paths)
            for side, rows in enumerate(self._unmatched(left - right, right - left)):
                counts[side] += len(rows)
                firsts[side] = heapq.nsmallest(SHOWN * 20, firsts[side] + rows, key=sort_key)
        return max(counts), self._side_by_side(*firsts)

    def _split(self, spool: Spool, buckets: int) -> list[Path]:
        """Rows that could match go to the same file."""
        paths = [spool.path.with_suffix(f".{number}") for number in range(buckets)]
        for path in paths:
            path.write_bytes(b"")
        for batch in _batches(spool.path):
            columns = [
                list(map(plain, column))
                for plain, column in zip(self._plain, zip(*batch, strict=True), strict=True)
            ]
            exact = [column for position, column in enumerate(columns) if position not in self._tolerances]
            keys = zip(*exact, strict=True) if exact else [()] * len(batch)
            parts = defaultdict(list)
            for key, row in zip(keys, zip(*columns, strict=True), strict=True):
                parts[hash(key) % buckets].append(row)
            for number, rows in parts.items():
                _append(paths[number], rows)
        return paths

    def _unmatched(self, left: Counter[Row], right: Counter[Row]) -> tuple[list[Row], list[Row]]:
        groups: dict[Row, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
        for side, rows in enumerate((left, right)):
            for row in rows.elements():
                key = tuple(
                    float if n in self._tolerances and _is_number(v) else v for n, v in enumerate(row)
                )
                groups[key][side].append(row)
        unmatched: tuple[list[Row], list[Row]] = ([], [])
        for key, (lefts, rights) in groups.items():
            floats = [position for position, value in enumerate(key) if value is float]
            if floats and lefts and rights:
                lefts, rights = self._pair_off(lefts, rights, floats)
            unmatched[0].extend(lefts)
            unmatched[1].extend(rights)
        return unmatched

    def _pair_off(
        self, lefts: list[Row], rights: list[Row], floats: list[int]
    ) -> tuple[list[Row], list[Row]]:
        """Drops pairs within the tolerance, looking near each row along the column that varies most."""
        axis = max(floats, key=lambda position: len({row[position] for row in rights}))

        def place(row: Row) -> float:
            return float(row[axis])

        # Descending, so that a match is usually at the end of the list, where it is cheap to remove.
        lefts.sort(key=lambda row: (place(row), sort_key(row)), reverse=True)
        rights.sort(key=lambda row: (place(row), sort_key(row)))
        alone = []
        for row in lefts:
            reach = 2 * self._tolerances[axis] * max(1.0, abs(place(row)))
            index = bisect_left(rights, math.nextafter(place(row) + reach, math.inf), key=place) - 1
            while (
                index >= 0
                and place(rights[index]) >= place(row) - reach
                and self._differing(row, rights[index])
            ):
                index -= 1
            if index >= 0 and not self._differing(row, rights[index]):
                del rights[index]
            else:
                alone.append(row)
        return alone, rights

    def _differing(self, left: Row, right: Row) -> tuple[int, ...]:
        pairs = enumerate(zip(left, right, strict=True))
        return tuple(n for n, (a, b) in pairs if a != b and not _is_close(a, b, self._tolerances.get(n, 0)))

    def _side_by_side(self, lefts: list[Row], rights: list[Row]) -> list[Difference]:
        found = []
        for left in lefts[:SHOWN]:
            right = min(rights, key=lambda right: len(self._differing(left, right)), default=None)
            if right is not None:
                rights.remove(right)
            found.append(Difference(left, right, self._differing(left, right) if right else ()))
        return (found + [Difference(None, right, ()) for right in rights])[:SHOWN]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal)


def _is_close(left: Any, right: Any, tolerance: float) -> bool:
    if not (_is_number(left) and _is_number(right) and float in (type(left), type(right))):
        return False
    return math.isclose(left, right, rel_tol=tolerance, abs_tol=tolerance / 1000)


def _comparable(value: Any) -> Any:
    """Python already holds 1, 1.0, Decimal(1) and True equal. NaN must equal itself, and a list must hash."""
    if isinstance(value, float | Decimal):
        return value if math.isfinite(value) else repr(float(value))
    return value if value is None or isinstance(value, str | int) else as_plain(value)


def _instant(value: Any) -> Any:
    return utc_text(value) or _comparable(value)


def _append(path: Path, rows: Iterable[Row]) -> None:
    with path.open("ab") as file:
        pickle.dump(rows, file, pickle.HIGHEST_PROTOCOL)


def _batches(path: Path) -> Iterator[list[Row]]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
