"""`time_bucket` beside a clause, the proposal's examples, and the grid against Spark's own function."""

from collections import defaultdict
from statistics import fmean

import pytest

from . import clock
from .bench import each, not_on
from .model import Grid
from .notation import read_length
from .random_axes import clock_changes
from .readings import filled
from .table import Table, is_zoned
from .versions import SPARK, lacking

SENSORS = Table.of(
    {"device_id": "text", "ts": "timestamp", "temperature": "double", "status": "text", "alarm_count": "int"},
    [
        ["a", "2025-12-31 23:40", 19.0, "cold", 1],
        ["a", "2026-01-01 00:30", 20.0, "ok", 0],
        ["a", "2026-01-01 01:22", None, None, 2],
        ["a", "2026-01-01 03:00", 23.5, "warm", 0],
        ["b", "2026-01-01 23:07", 5.0, "ok", 3],
    ],
)


@each(
    {
        "three methods": "PARTITION BY device_id ORDER BY ts BIN WIDTH INTERVAL 15 MINUTES "
        "FILL (temperature LINEAR, status FFILL, alarm_count CONSTANT 0) IS_GENERATED AS is_gen",
        "one range for all": "PARTITION BY device_id ORDER BY ts BIN WIDTH INTERVAL 15 MINUTES "
        "FROM TIMESTAMP '2026-01-01 00:00:00' TO TIMESTAMP '2026-01-02 00:00:00' "
        "FILL (temperature FFILL) MAX GAP INTERVAL 1 HOUR BIN_START AS bucket_ts",
    }
)
def test_the_proposals_first_examples(bench, example):
    bench.load(SENSORS, "sensor_readings")
    bench.expect(f"SELECT * FROM sensor_readings GAP FILL ({example})", filled(SENSORS, example))


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_the_proposals_example_that_aggregates_first(bench, kind, schema):
    rows = [
        [1, "10:01", 1],
        [1, "10:04:59", 2],
        [1, "10:15", 6],
        [2, "10:07", 1],
        [2, "10:19", 2],
        [2, None, 9],
    ]
    metrics = Table.of({"device_id": "int", "ts": kind, "value": "double"}, rows)
    grid, groups = Grid(5 * clock.MINUTE, 0), defaultdict(list)
    for row in metrics.rows:
        groups[row["device_id"], row["ts"] and grid.floor(row["ts"])].append(row["value"])
    averages = Table(
        {"device_id": "int", "bucket": kind, "avg_value": "double"},
        [
            {"device_id": k, "bucket": bucket, "avg_value": fmean(some)}
            for (k, bucket), some in groups.items()
        ],
    )
    clause = "PARTITION BY device_id ORDER BY bucket BIN WIDTH INTERVAL 5 MINUTES FILL (avg_value LINEAR)"
    sql = f"""SELECT * FROM (
        SELECT device_id, time_bucket(INTERVAL 5 MINUTES, ts) AS bucket, avg(value) AS avg_value
        FROM metrics GROUP BY ALL
    ) GAP FILL ({clause})"""
    bench.load(metrics, "metrics")
    bench.expect(sql, filled(averages, clause), schema)


def around(*days: str) -> list[int]:
    offsets = [0, -1000, 1000, 12 * clock.HOUR, 27 * clock.HOUR]
    return [clock.read(day) + offset for day in days for offset in offsets]


def around_changes(zone: str, year: int) -> list[int]:
    steps = [*range(-8, 9), *range(-200, 201, 23)]
    return [
        t + step * 15 * clock.MINUTE - early
        for t in clock_changes(zone, year)
        for step in steps
        for early in (0, 1000)
    ]


MONTH_ENDS = around(
    "1969-12-31", "1970-01-01", "1900-02-28", "2023-02-28", "2024-02-29", "2024-04-30", "2031-01-31"
)
PLAIN = [
    ("1 MONTH", None),
    ("1 QUARTER", None),
    ("1 YEAR", "2024-02-29"),
    ("1 MONTH", "2024-01-31 12:00:00"),
    ("5 MONTHS", "1999-08-30"),
    ("7 DAYS", "2024-01-01"),
]


def zoned(winter: str) -> list[tuple[str, str | None]]:
    """From an origin in standard time, Spark too takes the later instant of a repeated hour."""
    widths = ["5 HOURS", "1 DAY", "25 HOURS", "36 HOURS", "7 DAYS", "1 MONTH"]
    return [("1 HOUR", None), ("24 HOURS", None), ("1 MONTH", None), *((width, winter) for width in widths)]


# A column's kind, the session's zone, the times, and each call's width and origin.
GRIDS = {
    "zone-less": ("timestamp", "America/Denver", MONTH_ENDS, PLAIN),
    "Berlin": (
        "timestamptz",
        "Europe/Berlin",
        around_changes("Europe/Berlin", 2024),
        zoned("2025-01-27 02:30:00"),
    ),
    "Sao Paulo": (
        "timestamptz",
        "America/Sao_Paulo",
        around_changes("America/Sao_Paulo", 2017),
        zoned("2017-06-15 00:00:00"),
    ),
    "Havana": (
        "timestamptz",
        "America/Havana",
        around_changes("America/Havana", 2023),
        zoned("2023-01-05 00:30:00"),
    ),
    "Lord Howe": (
        "timestamptz",
        "Australia/Lord_Howe",
        around_changes("Australia/Lord_Howe", 2024),
        zoned("2024-07-07 01:45:00"),
    ),
    "Apia": (
        "timestamptz",
        "Pacific/Apia",
        around_changes("Pacific/Apia", 2011),
        zoned("2011-07-30 12:00:00"),
    ),
    "Kathmandu": (
        "timestamptz",
        "Asia/Kathmandu",
        around_changes("Asia/Kathmandu", 1985),
        zoned("1990-01-01 00:05:00"),
    ),
}


def bucket_query(bench, kind: str, zone: str, times: list[int], calls: list) -> tuple[str, Table]:
    """Loads the times, and gives a query that buckets them with the model's answer."""
    keyword = "TIMESTAMP_NTZ" if kind == "timestamp" else "TIMESTAMP"
    grid_zone = zone if is_zoned(kind) else None
    selected, grids = ["ts"], {}
    for number, (width, origin) in enumerate(calls):
        spelled = "3 MONTHS" if width == "1 QUARTER" else width  # Spark's intervals have no quarters
        arguments = f"INTERVAL {spelled}, ts" + (f", {keyword} '{origin}'" if origin else "")
        selected.append(f"time_bucket({arguments}) AS b{number}")
        start = clock.read(origin or "1970-01-01", grid_zone)
        grids[f"b{number}"] = Grid(read_length(f"INTERVAL {width}"), start, grid_zone)
    rows = [{"ts": time} | {name: grid.floor(time) for name, grid in grids.items()} for time in times]
    expected = Table(dict.fromkeys(rows[0], kind), rows)
    bench.load(expected.select("ts"))
    return f"SELECT {', '.join(selected)} FROM t", expected


@pytest.mark.skipif(SPARK < (4, 2), reason="this Spark has no time_bucket")
@pytest.mark.parametrize("engine", ["spark"], indirect=True)
@pytest.mark.parametrize("name", GRIDS)
def test_the_models_grid_is_that_of_sparks_own_time_bucket(bench, name):
    sql, expected = bucket_query(bench, *GRIDS[name])
    assert bench.compile(sql) == sql
    with bench.zone(GRIDS[name][1]):
        bench.expect(sql, expected)


# A clause anywhere in the statement makes time_bucket gfc's.
WITH_A_CLAUSE = """
    WHERE EXISTS (SELECT 1 FROM (SELECT CAST(1 AS int) AS n) s GAP FILL (ORDER BY n BIN WIDTH 1))"""


@each(GRIDS, sqlite=list(GRIDS)[1:], spark=list(GRIDS)[2:])
def test_gfcs_time_bucket_has_that_grid(bench, example, schema):
    sql, expected = bucket_query(bench, *example)
    with bench.zone(bench.pick(example[1], sqlite="UTC")):
        bench.expect(sql + WITH_A_CLAUSE, expected, schema)


@each(
    {
        "date": (
            "date",
            [clock.read(day) for day in ("1969-12-31", "2024-02-28", "2024-02-29")],
            PLAIN[:3] + PLAIN[4:],
        ),
        "nanoseconds": (
            "timestamp_ns",
            [-1, 0, 251, 10**18 + 1],
            [("250 NANOSECONDS", "1970-01-01 00:00:00.000000001"), ("1 MONTH", None)],
        ),
    },
    **lacking("timestamp_ns", "nanoseconds"),
)
def test_time_bucket_on_dates_and_nanoseconds(bench, example, schema):
    kind, times, calls = example
    sql, expected = bucket_query(bench, kind, "UTC", times, calls)
    bench.expect(sql + WITH_A_CLAUSE, expected, schema)


@not_on("sqlite")
def test_a_repeated_start_is_the_later_instant_whatever_the_origins_offset(bench):
    """Spark's own time_bucket differs: it keeps the origin's offset, here summer time."""
    time = clock.read("2025-10-26 12:00+01")
    sql, expected = bucket_query(
        bench, "timestamptz", "Europe/Berlin", [time], [("1 DAY", "2025-07-01 02:30:00")]
    )
    assert expected.rows[0]["b0"] == clock.read("2025-10-26 02:30+01")
    with bench.zone("Europe/Berlin"):
        bench.expect(sql + WITH_A_CLAUSE, expected)
        if bench.name == "spark" and SPARK >= (4, 2):
            bench.expect(sql, Table.of(expected.columns, [["2025-10-26 12:00+01", "2025-10-26 02:30+02"]]))
