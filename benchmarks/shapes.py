"""Other clauses than the headline's, each against the plain clause on the same table."""

from __future__ import annotations

import gfc
from benchmarks.timing import (
    REPEATS,
    check_same,
    consumed,
    first_row,
    heading,
    milliseconds,
    race,
    race_sql,
    report,
)
from benchmarks.workloads import FILL, WORKLOADS, Workload, clause, draw
from gfc.engines import Engine

_TEN = [f"x{number}" for number in range(10)]
_RANGE = "FROM TIMESTAMP '2025-01-01 00:00:00' TO TIMESTAMP '2025-01-01 00:00:00' + INTERVAL 1000 MINUTES"
_AGGREGATE = """(
  SELECT device, time_bucket(INTERVAL 1 MINUTE, ts) AS ts, avg(temperature) AS temperature,
         max(status) AS status, max(alarms) AS alarms, max(note) AS note
  FROM readings GROUP BY 1, 2)"""
_NUMBERS = {"whole": ("INT", draw(8, 100_000)), "money": ("DECIMAL(12,2)", f"{draw(9, 10_000_000)} / 100")}
_SHAPES = {
    "integer LINEAR": consumed(f"readings {clause(FILL.replace('temperature', 'whole'))}", "whole"),
    "DECIMAL LINEAR": consumed(f"readings {clause(FILL.replace('temperature', 'money'))}", "money"),
    "FROM and TO": consumed(f"readings {clause(f'{FILL} {_RANGE}')}"),
    "MAX GAP": consumed(f"readings {clause(f'{FILL} MAX GAP INTERVAL 1 HOUR')}"),
    "BIN_START": consumed(f"readings {clause(f'{FILL} BIN_START')}", "CASE WHEN bin_start = ts THEN 1 END"),
    "an aggregate as the input": consumed(f"{_AGGREGATE} {clause()}"),
    # Only a statement with a clause has its time_bucket translated.
    "that aggregate alone": f"WITH unused AS (SELECT * FROM readings {clause()}) "
    + consumed(f"{_AGGREGATE} AS aggregated"),
}


def _compare(
    engine: Engine,
    label: str,
    plain: str,
    other: str,
    schema: dict[str, dict[str, str]],
    repeats: int = REPEATS,
) -> None:
    """Like is compared with like: both queries have the schema, or neither has."""
    forms = {"schema": schema, "no schema": None}
    queries = {
        (sql, form): gfc.compile(sql, engine.name, known)
        for form, known in forms.items()
        for sql in (plain, other)
    }
    seconds, rows = race_sql(engine, queries, repeats)
    check_same(label, *(rows[other, form] for form in forms))
    report(
        label,
        *(milliseconds(seconds[plain, form]) for form in forms),
        *(f"{seconds[other, form] / seconds[plain, form]:.2f}" for form in forms),
    )


def run(engine: Engine) -> None:
    heading(engine.name, "plain clause", "with no schema", "this clause, times that", "with no schema")
    plain = consumed(f"readings {clause()}")
    schema = Workload(60, bins_per_device=1000, columns=_NUMBERS).load(engine)
    for label, sql in _SHAPES.items():
        _compare(engine, label, plain, sql, schema)

    twice = Workload(60, 1000, "TIMESTAMP '2025-01-01' + to_minutes(bin // 2 * 2)")
    schema |= twice.load(engine, table="tied")
    _compare(engine, "rows that share a time", plain, consumed(f"tied {clause()}"), schema)

    columns = {name: ("DOUBLE PRECISION", f"nullif({draw(10 + n, 50)}, 0)") for n, name in enumerate(_TEN)}
    ten = consumed("readings " + clause(f"FILL ({', '.join(f'{name} LINEAR' for name in _TEN)})"), *_TEN)
    _compare(engine, "ten LINEAR columns", plain, ten, Workload(60, 1000, columns=columns).load(engine))

    schema = Workload(60, 120, "TIMESTAMP '2015-01-01' + to_months(CAST(bin AS INT))").load(
        engine, table="monthly"
    )
    schema |= Workload(60, 120).load(engine)
    _compare(engine, "months", plain, consumed(f"monthly {clause(bin_width='1 MONTH')}"), schema)

    if engine.name == "sqlite":
        spelled = {"ts": ("TEXT", f"strftime({Workload.time}, '%Y-%m-%dT%H:%M:%S+00:00')")}
        schema |= Workload(60, 120, columns=spelled).load(engine, table="spelled")
        _compare(engine, "times with T and an offset", plain, consumed(f"spelled {clause()}"), schema)

    _compare(engine, "a table of 100 rows", plain, plain, Workload(50, 20).load(engine, 200))
    if engine.name == "duckdb":
        _against_polars(engine)


def zones(engine: Engine) -> None:
    heading(
        f"{engine.name}, days", "without a zone", "with no schema", "in a zone, times that", "with no schema"
    )
    midnight = "TIMESTAMP '2015-01-01' + to_days(CAST(bin AS INT))"
    # SQLite has text for both, and how that is spelled is timed apart.
    instant = "TIMESTAMP" if engine.name == "sqlite" else "TIMESTAMPTZ"
    zoned = {"ts": (instant, f"timezone('Europe/Berlin', {midnight})")}
    zoneless = {"ts": ("TIMESTAMP_NTZ", midnight)} if engine.name == "spark" else {}
    in_zone = clause(f"{FILL} TIME ZONE 'Europe/Berlin'", "1 DAY")
    for percent in (95, 60, 10):
        schema = Workload(percent, 3650, midnight, zoneless).load(engine)
        schema |= Workload(percent, 3650, columns=zoned).load(engine, table="zoned")
        plain = consumed(f"readings {clause(bin_width='1 DAY')}")
        _compare(engine, f"{percent}% present", plain, consumed(f"zoned {in_zone}"), schema, repeats=5)


def _against_polars(engine: Engine) -> None:
    import polars as pl

    from gfc.engines.duckdb import DuckDB

    assert isinstance(engine, DuckDB)
    heading("polars", "upsample", "gfc on DuckDB", "ratio")
    # upsample drops rows that are off its grid, so it cannot do jitter.
    for name in ("dense", "sparse", "many"):
        sql = gfc.compile(consumed(f"readings {clause()}"), "duckdb", WORKLOADS[name].load(engine))
        frame = engine.connection.sql("FROM readings").pl()

        def upsample(frame: pl.DataFrame = frame) -> int:
            grid = frame.upsample("ts", every="1m", group_by="device").with_columns(
                pl.col("device").forward_fill()
            )
            filled = grid.with_columns(
                pl.col("temperature").interpolate().over("device"),
                pl.col("status").forward_fill().over("device"),
                pl.col("alarms").fill_null(0),
            )
            return filled.height

        def fill(sql: str = sql) -> int:
            return int(first_row(engine, sql)[0])

        seconds, counts = race({"polars": upsample, "gfc": fill}, 2)
        check_same(name, [counts["polars"]], [counts["gfc"]])
        report(name, *map(milliseconds, seconds.values()), f"{seconds['polars'] / seconds['gfc']:.1f}x")
