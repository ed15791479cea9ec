"""Random cases: an axis, columns of many types, a clause with any of its options, and awkward rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from random import Random

from .aggregates import result_kind
from .case import Case
from .clock import DAY, HOUR
from .model import Grid, Months
from .notation import WEEKDAYS, read_clause
from .random_axes import Axis, random_axis
from .table import INTEGERS, TIMES, Table, text_of, value_of

_NUMBERS = ["smallint", "int", "bigint", "double", "float", "decimal(5,2)", "decimal(12,4)", "decimal(9,0)"]
_WIDE = ["decimal(18,6)", "decimal(26,3)", "decimal(36,10)"]  # SQLite keeps only 15 digits
_OTHERS = ["text", "text", "boolean", "date", "timestamp"]
_TEXTS = ["", "a", "A", "a ", "b", "null", "10", "9", "it's", 'say "x"', "back\\slash", "50%", "é", "温度"]
SHAPES = ("rows", "ONE ROW PER BIN", "AGGREGATE")
SPANS = ("own", "FROM TO", "FROM", "TO", "FOR EACH")


@dataclass(frozen=True)
class Wishes:
    resampling: bool = (
        False  # allows the shapes and spans past the first, WITHIN, NEAREST and run-time lengths
    )
    every_option: bool = False  # of those that can stand together
    shape: str | None = None
    span: str | None = None
    size: str = "sparse"  # or "dense", or "small"
    narrow: bool = False  # bounds that leave most rows outside


def random_cases(random: Random, axis: str, engine: str, wishes: Wishes) -> Iterator[Case]:
    """One clause, over as many tables as the caller takes."""
    drawn = random_axis(random, axis, engine, is_long=wishes.size == "dense")
    maker = _Maker(random, drawn, engine, wishes)
    while True:
        yield maker.case()


class _Maker:
    def __init__(self, random: Random, axis: Axis, engine: str, wishes: Wishes) -> None:
        self.random, self.axis, self.engine, self.wishes = random, axis, engine, wishes
        self.shape = wishes.shape or random.choice(SHAPES if wishes.resampling else SHAPES[:1])
        usual = SPANS[wishes.every_option : None if wishes.resampling else 2]
        self.span = wishes.span or random.choice(usual)
        self.reach = {"dense": 200, "sparse": 7, "small": 4}[wishes.size]
        self.summed: set[str] = set()  # columns whose values are small, so that no sum overflows or rounds
        keys = {f"k{n}": random.choice(["int", "text", "date"]) for n in range(random.randint(1, 2))}
        self.key_columns = keys if self.wants(0.8) else {}
        self.values: dict[str, str] = {}
        self.session_zone = random.choice(["UTC", "America/Los_Angeles", "Asia/Kathmandu"])

        options = self.aggregates() if self.shape == "AGGREGATE" else self.fills()
        head = f"PARTITION BY {', '.join(keys)} " * bool(self.key_columns) + f"ORDER BY {self.order()} "
        columns = [*self.key_columns.items(), ("ts", axis.kind), *self.values.items()]
        self.columns = dict(random.sample(columns, len(columns)))
        width, *others = self.grid_options()
        self.grid = read_clause(" ".join([head, width, *others]), self.columns, self.session_zone).grid
        self.middle = self.grid.number(axis.middle)
        options += others + self.bounds()
        options += ["ONE ROW PER BIN"] * (self.shape == "ONE ROW PER BIN")
        if self.wants(0.4):
            options.append(f"MAX GAP {self.length(self.limit())}")
        options += [random.choice(["BIN_START", "BIN_START AS bucket"])] * self.wants(0.4)
        options += [random.choice(["IS_GENERATED", "IS_GENERATED AS added"])] * self.wants(0.4)
        self.clause = head + " ".join([width, *random.sample(options, len(options))])

    def wants(self, chance: float = 0.5) -> bool:
        return self.wishes.every_option or self.random.random() < chance

    def case(self) -> Case:
        random, rows = self.random, []
        series = self.dense_series if self.wishes.size == "dense" else self.sparse_series
        keys = self.keys(self.key_columns, 10 if self.wishes.size == "sparse" else 2)
        bins = range(self.middle - self.reach, self.middle + self.reach)
        for key in keys:
            if not self.wishes.resampling or random.random() > 0.12:  # or else a series without rows
                rows += [row | key for row in series(self.grid, bins, self.values)]
        table = Table(self.columns, random.sample(rows, len(rows)))
        listed = self.listed(keys) if self.span == "FOR EACH" else None
        return Case(table, self.clause, self.session_zone, listed=listed)

    def order(self) -> str:
        random, order = self.random, ["ts"]
        if self.shape != "AGGREGATE" and self.wants(0.3):  # groups never share a time
            self.values["seen"] = random.choice(["int", "text", "timestamp"])
            for column in random.sample(sorted(self.values), random.randint(1, min(2, len(self.values)))):
                order.append(column + random.choice(["", " DESC", " ASC NULLS LAST", " DESC NULLS FIRST"]))
        return ", ".join(order)

    def grid_options(self) -> list[str]:
        random, axis, options = self.random, self.axis, []
        if axis.zone and (self.engine == "sqlite" or self.wants()):
            options.append(f"TIME ZONE '{axis.zone}'")
        elif axis.zone:
            self.session_zone = axis.zone
        is_aligned = self.wants()
        if is_aligned and self.wishes.resampling and axis.width == 7 * DAY and random.random() < 0.5:
            options.append(f"ALIGN TO {random.choice(WEEKDAYS)}")
        elif is_aligned:
            options.append(f"ALIGN TO {axis.literal(random, axis.origin(random))}")
        # A width in weeks without an origin is open to refusal.
        return [f"BIN WIDTH {self.length(axis.width, weeks=is_aligned)}", *options]

    def length(self, length: int | Months, *, weeks: bool = True) -> str:
        factor = None
        if self.wishes.resampling and self.random.random() < (0.5 if self.wishes.every_option else 0.2):
            tick = 1000 if self.axis.zone else self.axis.tick  # zoned days must be whole microseconds
            count = length.count if isinstance(length, Months) else length // math.gcd(length, tick)
            factor = self.random.choice([n for n in (1, 2, 3, 5, 7, 24, 60, 1000) if count % n == 0])
        return self.axis.length(length, factor, weeks=weeks)

    def any_range(self) -> list[int]:
        most = 2 if self.wishes.narrow else self.reach + 3
        bins = (self.middle + side * self.random.randint(-2, most) for side in (-1, 1))
        return sorted(self.time(self.grid, number) for number in bins)

    def bounds(self) -> list[str]:
        random = self.random
        start, end = (self.axis.literal(random, time) for time in self.any_range())
        if self.span == "FOR EACH":
            start, end = random.choice(
                [("begins", "ends")] * 4 + [(start, "ends"), ("begins", end), (start, end)]
            )
            columns = random.choice(["*", ", ".join(["ends", *self.key_columns, "begins"])])
            return [f"FOR EACH (SELECT {columns} FROM s)", f"FROM {start} TO {end}"]
        spelled = {"FROM TO": f"FROM {start} TO {end}", "FROM": f"FROM {start}", "TO": f"TO {end}"}
        return [spelled[self.span]] if self.span in spelled else []

    def listed(self, keys: list[dict]) -> Table:
        """Some series are not listed. Others have ranges that overlap, touch, repeat or run backwards."""
        random, rows = self.random, []
        for key in keys:
            ranges = [self.any_range() for _ in range(random.choice([0, 1, 1, 1, 2, 3]))]
            for start, end in list(ranges):
                odd = [[start, end], [end, start], [start, start], [end, self.any_range()[1]]]
                ranges += random.sample(odd, random.choice([0, 0, 0, 1, 2]))
            rows += [key | {"begins": start, "ends": end} for start, end in ranges]
        columns = self.key_columns | dict.fromkeys(["begins", "ends"], self.axis.kind)
        return Table(columns, random.sample(rows, len(rows)))

    def methods(self) -> list[str | None]:
        methods = ["LINEAR", "LINEAR", "FFILL", "BFILL", "CONSTANT", "NULL", None]
        methods += ["NEAREST", "NEAREST"] * self.wishes.resampling
        most = 3 if self.wishes.size == "small" else 5
        return self.random.sample(
            methods, len(methods) if self.wishes.every_option else self.random.randint(0, most)
        )

    def kinds(self, method: str | None) -> list[str]:
        return _NUMBERS + _WIDE * (self.engine != "sqlite") + _OTHERS * (method != "LINEAR")

    def fill(self, column: str, kind: str, method: str) -> str:
        if method == "CONSTANT":
            kind = {"hugeint": "bigint", "numeric": "smallint"}.get(kind, kind)
            text = {"text": "n/a", "ubigint": "7"}.get(kind) or text_of(self.value(kind, finite=True), kind)
            method += f" '{text}'" if kind in (*TIMES, "text") else f" {text}"
        elif method != "NULL" and self.wishes.resampling and self.random.random() < 0.5:
            method += f" WITHIN {self.length(self.limit())}"
        return f"{column} {method}"

    def fills(self) -> list[str]:
        fills = []
        for number, method in enumerate(self.methods()):
            kind = self.values[f"v{number}"] = self.random.choice(self.kinds(method))
            if method:
                fills.append(self.fill(f"v{number}", kind, method))
        # Listed in another order than the table's, which shows in a result of one row per bin.
        return [f"FILL ({', '.join(self.random.sample(fills, len(fills)))})"] * bool(fills)

    def aggregates(self) -> list[str]:
        random, aggregates, fills = self.random, [], []
        for number, method in enumerate([*self.methods(), None]):
            column, function = f"v{number}", random.choice(["count", "sum", "avg", "min", "max"])
            kinds = [kind for kind in self.kinds(method) if kind != "boolean"]  # Postgres has no max of those
            if function in ("sum", "avg"):
                self.summed.add(column)
                kinds = _NUMBERS
            self.values[column] = random.choice(kinds)
            call = f"{function}({column})"
            if function == "count":
                call = random.choice([call, "count(*)", "count(*) + 7", f"count(DISTINCT {column})"])
            name = random.choice([column, f"a{number}"])
            aggregates.append(f"{call} AS {name}")
            kind = result_kind(function, self.values[column], self.engine)
            if (method, kind, self.engine) == ("LINEAR", "numeric", "sqlite"):
                method = "FFILL"  # the scale of such a sum is not settled
            if method:
                fills.append(self.fill(name, kind, method))
        fills = random.sample(fills, len(fills))
        return [f"AGGREGATE ({', '.join(aggregates)})"] + [f"FILL ({', '.join(fills)})"] * bool(fills)

    def limit(self) -> int | Months:
        """A length for MAX GAP or WITHIN."""
        random, width, count = self.random, self.axis.width, self.random.randint(1, 5)
        if isinstance(width, Months):
            return random.choice([Months(count * width.count), Months(count), count * width.count * 30 * DAY])
        if width >= 7 * DAY and random.random() < 0.4:
            return Months(random.randint(1, 2))
        tick = min(self.axis.tick, HOUR)
        return random.choice([count * width, random.randrange(tick, 5 * width, tick)])

    def keys(self, columns: dict[str, str], count: int) -> list[dict]:
        drawn = [tuple(self.cell(column, 0.2) for column in columns) for _ in range(count)]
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
        counts = [1, 2, 3, 4] if self.wishes.size == "small" else [1, 2, 3, 5, 8, 14]
        times = [self.time(grid, random.choice(bins)) for _ in range(random.choice(counts))]
        if self.axis.zone:  # inside the repeated hour, and on either side of the change
            times += [self.axis.middle + n * HOUR // 4 for n in range(-5, 6) if random.random() < 0.1]
            times = [time for time in times if grid.number(time) in bins] or times[:1]
        times += random.choices(times, k=random.choice([0, 0, 1, 4])) + [None] * (random.random() < 0.2)
        nulls = {column: random.choice([0, 0.2, 0.7]) for column in columns}
        return [
            {"ts": time} | {column: self.cell(column, nulls[column]) for column in columns} for time in times
        ]

    def dense_series(self, grid: Grid, bins: range, columns: dict[str, str]) -> list[dict]:
        """Every bin has its row but for a few flaws, often at the edge of a block of 64 bins."""
        random = self.random

        def row(time):
            return {"ts": time} | {column: self.cell(column, 0) for column in columns}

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

    def cell(self, column: str, null_chance: float):
        kind = self.columns[column]
        if self.random.random() < null_chance:
            return None
        if column in self.summed:
            whole = self.random.randint(-99, 99)
            return whole if kind in INTEGERS else value_of(whole / 4, kind)
        return self.value(kind)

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
            # SQLite has no NaN, and the max of ClickHouse and Trino passes over it.
            max_skips_nan = self.engine in ("clickhouse", "trino") and self.shape == "AGGREGATE"
            lacks_nan = self.engine == "sqlite" or max_skips_nan
            if not (finite or lacks_nan) and random.random() < 0.04:
                return random.choice([math.nan, math.inf, -math.inf])
            usual = [random.randint(-3, 3), random.randint(-800, 800) / 8]
            return value_of(
                random.choice(usual if finite else [*usual, 0.1, random.uniform(-1e6, 1e6)]), kind
            )
        if kind in TIMES:
            return random.randint(-9, 9) * (1000 * DAY if kind == "date" else 1000 * DAY + 1000)
        return random.choice(_TEXTS if kind == "text" else [True, False])
