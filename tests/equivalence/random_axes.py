"""Random time axes: a type, a width, a zone and a place on the calendar where mistakes are likely."""

from dataclasses import dataclass
from functools import cache
from random import Random

from . import clock
from .clock import DAY, HOUR, MINUTE, SECOND
from .model import Months
from .notation import NANOS
from .table import INTEGERS, is_zoned

# Years whose clock changes all four engines' zone databases agree on.
ZONES = {
    "Europe/Berlin": (1981, 2024),
    "America/New_York": (1974, 2025),
    "America/Sao_Paulo": (2008, 2017),  # changes at midnight
    "America/Havana": (2013, 2023),  # repeats midnight
    "America/St_Johns": (1988, 2009),  # at 00:01, so back into the day before
    "Australia/Lord_Howe": (1987, 2024),  # by half an hour
    "Pacific/Apia": (2011,),  # skipped a day
    "Asia/Kathmandu": (1985,),  # moved by 15 minutes
}

_SHORT = [1000, 7000, SECOND // 4, SECOND, 7 * SECOND, MINUTE, 15 * MINUTE, 50 * MINUTE, HOUR, 5 * HOUR]
_LONG = [DAY, DAY, 2 * DAY, 25 * HOUR, 36 * HOUR, 7 * DAY, DAY + 1000]
_MONTHS = [Months(1), Months(1), Months(2), Months(3), Months(5), Months(12), Months(18)]
AXES = {
    "timestamp": (["timestamp"], _SHORT + _LONG),
    "date": (["date"], [DAY, 2 * DAY, 7 * DAY, 30 * DAY]),
    "zoned hours": (["timestamptz"], [10 * MINUTE, HOUR, 90 * MINUTE, 5 * HOUR, 23 * HOUR]),
    "zoned days": (["timestamptz"], _LONG),
    "months": (["date", "timestamp"], [*_MONTHS, Months(1200)]),
    "zoned months": (["timestamptz"], _MONTHS[:5]),
    "integers": (["smallint", "int", "bigint"], [1, 1, 2, 7, 10]),
    "nanoseconds": (["timestamp_ns"], [1, 3, 250, 1000, SECOND, SECOND + 1, DAY, Months(1)]),
    "zoned nanoseconds": (["timestamptz_ns"], [7, SECOND, DAY, DAY + 1000, Months(1)]),
}


@dataclass(frozen=True)
class Axis:
    kind: str
    width: int | Months
    zone: str | None
    middle: int  # the rows lie around this time

    @property
    def tick(self) -> int:
        """The least difference between two of the column's values."""
        return {"date": DAY, "timestamp": 1000, "timestamptz": 1000}.get(self.kind, 1)

    def length(self, length: int | Months, factor: int | None = None, *, weeks: bool = True) -> str:
        """With a factor, which must divide it, only the engine will know the length."""
        if factor:
            part = Months(length.count // factor) if isinstance(length, Months) else length // factor
            return f"(SELECT {factor}) * {self.length(part, weeks=weeks)}"
        if self.kind in INTEGERS:
            return str(length)
        if isinstance(length, Months):
            count, sizes = length.count, {"YEAR": 12, "QUARTER": 3, "MONTH": 1}
        else:
            count, sizes = length, NANOS
        unit = next(unit for unit, size in sizes.items() if count % size == 0 and (weeks or unit != "WEEK"))
        return f"INTERVAL {count // sizes[unit]} {unit}S"

    def literal(self, random: Random, time: int) -> str:
        if self.kind in INTEGERS:
            return str(time)
        wall = clock.wall_clock(time, self.zone)
        if self.zone and (clock.instant_of(wall, self.zone) != time or random.random() < 0.3):
            return f"TIMESTAMP '{clock.write(time)}+00:00'"
        if wall % DAY == 0 and (self.kind == "date" or random.random() < 0.5):
            return random.choice(["DATE ", ""]) + f"'{clock.write(wall)[:10]}'"
        return random.choice(["TIMESTAMP ", "TIMESTAMP_NTZ ", ""]) + f"'{clock.write(wall)}'"

    def origin(self, random: Random) -> int:
        if self.kind in INTEGERS:
            return random.randint(-1000, 1000)
        wall = clock.wall_clock(self.middle, self.zone)
        if self.zone and random.random() < 0.7:
            # On the same clock reading as the change, so that bins start in the skipped or repeated hour.
            wall += random.choice([-60, -30, -15, 0, 15, 30]) * MINUTE
        else:
            wall += random.randrange(-DAY, DAY, random.choice([self.tick, max(self.tick, HOUR)]))
        if not isinstance(self.width, Months):
            wall += random.choice([0, 1, -2, 14, -140, 210]) * DAY
        elif self.zone and random.random() < 0.6:
            wall = clock.add_months(wall, self.width.count * random.randint(-7, 7))
        else:
            month_end = f"{random.choice([1972, 2000, 2031])}-01-{random.randint(28, 31)}"
            wall = clock.read(month_end) + wall % DAY
        return clock.instant_of(wall, self.zone)


def random_axis(random: Random, name: str, engine: str, *, is_long: bool) -> Axis:
    """`is_long` leaves room for some hundred bins on either side."""
    kinds, widths = AXES[name]
    kind = random.choice(kinds)
    width = random.choice([w for w in widths if not (is_long and isinstance(w, Months) and w.count > 1)])
    if kind in INTEGERS:
        far = {"smallint": 20_000, "int": 2_000_000_000, "bigint": 4 * 10**18}[kind]
        return Axis(kind, width, None, random.choice([0, 0, -500, far, -far]))
    if is_zoned(kind) and random.random() < 0.15:  # a zone that never changes is the same in any year
        zone = random.choice(["UTC", "Etc/GMT-14", "Etc/GMT+5"])
        return Axis(kind, width, zone, _any_day(random, kind, width, 2099 if engine == "sqlite" else 9999))
    if is_zoned(kind):
        zone = random.choice(list(ZONES))
        year = random.choice(ZONES[zone])
        middle = random.choice(clock_changes(zone, year))
        if is_long and isinstance(width, Months):
            zone, middle = "America/New_York", clock.read("2000-06-01")
        return Axis(kind, width, zone, middle)
    days = ["1970-01-01", "1969-07-20", "1900-02-28", "2024-02-29", "2025-03-09", "2038-01-19", "2200-12-31"]
    days += ["1582-10-10"] * (kind != "timestamp_ns")
    middle = clock.read(random.choice(days)) if random.random() < 0.4 else _any_day(random, kind, width, 9999)
    return Axis(kind, width, None, middle)


def _any_day(random: Random, kind: str, width: int | Months, last_year: int) -> int:
    """Often as near to the first or the last year as leaves room for the rows and the origin."""
    first_year, last_year = (1750, min(last_year, 2250)) if kind.endswith("_ns") else (1, last_year)
    room = max(300, 20 * width.count) * 31 if isinstance(width, Months) else 215 + 300 * width // DAY
    low = clock.read(f"{first_year:04}-01-01") // DAY + room
    high = clock.read(f"{last_year}-12-31") // DAY - room
    return random.choice([low, high, *(random.randint(low, high) for _ in range(6))]) * DAY


@cache
def clock_changes(zone: str, year: int) -> list[int]:
    def offset(instant):
        return clock.wall_clock(instant, zone) - instant

    start = clock.read(f"{year}-01-01")
    days = [day for day in range(start, start + 366 * DAY, DAY) if offset(day) != offset(day + DAY)]
    return [next(t for t in range(day, day + DAY + 1, MINUTE) if offset(t) != offset(day)) for day in days]
