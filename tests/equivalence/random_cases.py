"""Random cases: an axis, columns of many types, a clause with any of its options, and awkward rows."""

import math
import re
from decimal import Decimal
from random import Random

from .case import Case
from .clock import DAY, HOUR
from .model import Grid, Months
from .notation import read_clause
from .random_axes import Axis, random_axis
from .table import INTEGERS, TIMES, Table, text_of, value_of

_NUMBERS = [*INTEGERS, "double", "float", "decimal(5,2)", "decimal(12,4)", "decimal(9,0)"]
_WIDE = ["decimal(18,6)", "decimal(26,3)", "decimal(36,10)"]  # SQLite keeps only 15 digits
_OTHERS = ["text", "text", "boolean", "date", "timestamp"]
_TEXTS = ["", "a", "A", "a ", "b", "null", "10", "9", "it's", 'say "x"', "back\\slash", "50%", "é", "温度"]


def random_case(random: Random, axis_name: str, engine: str, *, is_dense: bool, every_option: bool) -> Case:
    return _Maker(random, random_axis(random, axis_name, is_long=is_dense), engine, every_option).case(
        is_dense
    )


class _Maker:
    def __init__(self, random: Random, axis: Axis, engine: str, every_option: bool) -> None:
        self.random, self.axis, self.engine, self.every_option = random, axis, engine, every_option

    def wants(self, chance: float = 0.5) -> bool:
        return self.every_option or self.random.random() < chance

    def case(self, is_dense: bool) -> Case:
        random, axis = self.random, self.axis
        keys = {f"k{n}": random.choice(["int", "text", "date"]) for n in range(random.randint(1, 2))}
        keys = keys if self.wants(0.8) else {}
        values, fills = self.fills()
        order = ["ts"]
        if self.wants(0.3):
            values["seen"] = random.choice(["int", "text", "timestamp"])
            for column in random.sample(sorted(values), random.randint(1, min(2, len(values)))):
                order.append(column + random.choice(["", " DESC", " ASC NULLS LAST", " DESC NULLS FIRST"]))
        columns = [*keys.items(), ("ts", axis.kind), *values.items()]
        columns = dict(random.sample(columns, len(columns)))

        head = f"PARTITION BY {', '.join(keys)} " * bool(keys)
        head += f"ORDER BY {', '.join(order)} BIN WIDTH {axis.length(axis.width)} "
        options, session_zone = [], random.choice(["UTC", "America/Los_Angeles", "Asia/Kathmandu"])
        if axis.zone and (self.engine == "sqlite" or self.wants()):
            options.append(f"TIME ZONE '{axis.zone}'")
        elif axis.zone:
            session_zone = axis.zone
        if self.wants():
            options.append(f"ALIGN TO {axis.literal(random, axis.origin(random))}")
        grid = read_clause(head + " ".join(options), columns, session_zone).grid
        middle, reach = grid.number(axis.middle), 200 if is_dense else 7
        if self.wants():
            bounds = sorted(
                self.time(grid, middle + side * random.randint(-2, reach + 3)) for side in (-1, 1)
            )
            options.append("FROM {} TO {}".format(*(axis.literal(random, time) for time in bounds)))
        if self.wants(0.4):
            options.append(f"MAX GAP {axis.length(self.max_gap())}")
        options += [f"FILL ({', '.join(fills)})"] * bool(fills)
        options += [random.choice(["BIN_START", "BIN_START AS bucket"])] * self.wants(0.4)
        options += [random.choice(["IS_GENERATED", "IS_GENERATED AS added"])] * self.wants(0.4)

        rows = []
        series = self.dense_series if is_dense else self.sparse_series
        for key in self.keys(keys, 2 if is_dense else 10):
            rows += [row | key for row in series(grid, range(middle - reach, middle + reach), values)]
        clause = head + " ".join(random.sample(options, len(options)))
        return Case(Table(columns, random.sample(rows, len(rows))), clause.strip(), session_zone)

    def fills(self) -> tuple[dict[str, str], list[str]]:
        random = self.random
        numbers = _NUMBERS + _WIDE * (self.engine != "sqlite")
        methods = ["LINEAR", "LINEAR", "FFILL", "BFILL", "CONSTANT", "NULL", None]
        methods = random.sample(methods, len(methods) if self.every_option else random.randint(0, 5))
        columns, fills = {}, []
        for number, method in enumerate(methods):
            kind = columns[f"v{number}"] = random.choice(numbers + _OTHERS * (method != "LINEAR"))
            if method == "CONSTANT":
                text = text_of(self.value(kind, finite=True), kind) if kind != "text" else "n/a"
                method += f" '{text}'" if kind in (*TIMES, "text") else f" {text}"
            if method:
                fills.append(f"v{number} {method}")
        return columns, fills

    def max_gap(self) -> int | Months:
        random, width, count = self.random, self.axis.width, self.random.randint(1, 5)
        if isinstance(width, Months):
            return random.choice([Months(count * width.count), Months(count), count * width.count * 30 * DAY])
        if width >= 7 * DAY and random.random() < 0.4:
            return Months(random.randint(1, 2))
        tick = min(self.axis.tick, HOUR)
        return random.choice([count * width, random.randrange(tick, 5 * width, tick)])

    def keys(self, columns: dict[str, str], count: int) -> list[dict]:
        drawn = [tuple(self.cell(kind, 0.2) for kind in columns.values()) for _ in range(count)]
        return [dict(zip(columns, key, strict=True)) for key in dict.fromkeys(drawn)]

    def time(self, grid: Grid, number: int) -> int:
        """On a bin's start, a tick beside it, or anywhere in the bin."""
        start, tick = grid.start(number), self.axis.tick
        ticks = (grid.start(number + 1) - start) // tick
        return start + tick * self.random.choice(
            [0, 0, 0, 0, 1, -1, ticks // 2, self.random.randint(0, ticks)]
        )

    def sparse_series(self, grid: Grid, bins: range, columns: dict[str, str]) -> list[dict]:
        random = self.random
        times = [self.time(grid, random.choice(bins)) for _ in range(random.choice([1, 2, 3, 5, 8, 14]))]
        if self.axis.zone:  # inside the repeated hour, and on either side of the change
            times += [self.axis.middle + n * HOUR // 4 for n in range(-5, 6) if random.random() < 0.1]
            times = [time for time in times if grid.number(time) in bins] or times[:1]
        times += random.choices(times, k=random.choice([0, 0, 1, 4])) + [None] * (random.random() < 0.2)
        nulls = {column: random.choice([0, 0.2, 0.7]) for column in columns}
        return [
            {"ts": time} | {c: self.cell(kind, nulls[c]) for c, kind in columns.items()} for time in times
        ]

    def dense_series(self, grid: Grid, bins: range, columns: dict[str, str]) -> list[dict]:
        """Every bin has its row but for a few flaws, often at the edge of a block of 64 bins."""
        random = self.random

        def row(time):
            return {"ts": time} | {column: self.cell(kind, 0) for column, kind in columns.items()}

        def somewhere():
            at = random.choice(bins)
            return random.choice([at, at // 64 * 64 + random.randint(-2, 1)])

        held = {number: [row(grid.start(number))] for number in bins[random.randint(0, 70) :]}
        for _ in range(random.randint(1, 4)):
            start = somewhere()
            end = start + random.choice([1, 1, 1, 2, 3, 64, 65])
            for number in range(start, end):
                held.pop(number, None)
            # Ties and off-grid rows beside the gap, which also make a block's count look full.
            for number in start - 1, start, end, somewhere():
                if random.random() < 0.35:
                    held.setdefault(number, []).append(row(self.time(grid, number)))
            # The nearest value may lie beyond whole blocks of NULLs.
            for column in columns:
                reach = random.choice([0, 0, 0, 1, 2, 63, 64, 65, 140])
                for number in random.choice([range(start - reach, start), range(end, end + reach)]):
                    for blanked in held.get(number, ()):
                        blanked[column] = None
        return [row for rows in held.values() for row in rows] + [row(None)] * (random.random() < 0.3)

    def cell(self, kind: str, null_chance: float):
        return None if self.random.random() < null_chance else self.value(kind)

    def value(self, kind: str, finite: bool = False):
        random = self.random
        if kind in INTEGERS:
            most = 2 ** {"smallint": 15, "int": 31, "bigint": 63}[kind] - 1
            small = random.randint(-5, 5)
            return random.choice([small, small, small, random.randint(-most, most), most, -most - 1])
        if match := re.fullmatch(r"decimal\((\d+),(\d+)\)", kind):
            most, one = 10 ** int(match[1]) - 1, 10 ** int(match[2])
            small = random.randint(-5, 5)
            units = random.choice([small, small * one, random.randint(-most, most), most, -most])
            return Decimal(f"{units}e-{match[2]}")
        if kind in ("double", "float"):
            if not finite and self.engine != "sqlite" and random.random() < 0.04:
                return random.choice([math.nan, math.inf, -math.inf])
            usual = [random.randint(-3, 3), random.randint(-800, 800) / 8]
            return value_of(
                random.choice(usual if finite else [*usual, 0.1, random.uniform(-1e6, 1e6)]), kind
            )
        if kind in TIMES:
            return random.randint(-9, 9) * (1000 * DAY if kind == "date" else 1000 * DAY + 1000)
        return random.choice(_TEXTS if kind == "text" else [True, False])
