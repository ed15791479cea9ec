"""ONE ROW PER BIN and AGGREGATE agree with pandas on real measurements.

The data are the hourly temperatures of 2010 in Seattle and San Francisco, from NOAA (public domain), as the
vega_datasets package ships them. Most rows are dropped and some values blanked, to make gaps.
"""

import pandas
import pytest
from vega_datasets import local_data

from .table import Table

ZONE = "America/Los_Angeles"


@pytest.fixture(scope="module")
def temperatures() -> pandas.DataFrame:
    cities = [local_data(f"{city}-temps").assign(city=city) for city in ("seattle", "sf")]
    frame = pandas.concat(cities, ignore_index=True).rename(columns={"date": "ts", "temp": "v"})
    frame = frame.sample(frac=0.15, random_state=1).astype({"ts": "datetime64[ns]"})
    frame.loc[frame.sample(frac=0.1, random_state=2).index, "v"] = None
    outage = (frame.city == "sf") & frame.ts.between("2010-05-20", "2010-07-03")
    return frame[~outage][["city", "ts", "v"]].sort_values("ts")


def load(bench, frame: pandas.DataFrame, kind: str) -> None:
    rows = [[city, str(ts), None if v != v else v] for city, ts, v in frame.itertuples(index=False)]
    bench.load(Table.of({"city": "text", "ts": kind, "v": "double"}, rows))


def check(bench, sql: str, schema: bool, kind: str, cities: dict[str, pandas.DataFrame]) -> None:
    expected = pandas.concat(cities, names=["city", "ts"]).astype(float).reset_index()
    expected["ts"] = [time.value for time in expected.ts]
    kinds = dict.fromkeys(expected.columns, "double") | {"city": "text", "ts": kind}
    got = pandas.DataFrame(bench.table(sql, kinds, schema).rows).sort_values(
        ["city", "ts"], ignore_index=True
    )
    pandas.testing.assert_frame_equal(got.astype(expected.dtypes), expected, rtol=1e-12, atol=0)
    assert list(got.ts) == list(expected.ts)


@pytest.mark.parametrize(
    ("width", "rule"),
    [
        ("7 HOURS", {"rule": "7h", "origin": "epoch"}),
        (f"1 DAY TIME ZONE '{ZONE}'", {"rule": "D"}),
        ("1 WEEK ALIGN TO MONDAY", {"rule": "W-MON", "closed": "left", "label": "left"}),
        (f"1 MONTH TIME ZONE '{ZONE}'", {"rule": "MS"}),
    ],
    ids=["hours", "local days", "weeks", "local months"],
)
def test_aggregate(bench, temperatures, width, rule, schema):
    kind = "timestamptz" if "ZONE" in width else "timestamp"
    load(bench, temperatures, kind)
    cities = {}
    for city, rows in temperatures.groupby("city"):
        series = rows.set_index("ts").v
        bins = (series.tz_localize("UTC").tz_convert(ZONE) if "ZONE" in width else series).resample(**rule)
        cities[city] = pandas.DataFrame(
            {
                "samples": bins.size(),
                "known": bins.count(),
                "total": bins.sum(min_count=1),
                "mean": bins.mean().interpolate("time", limit_area="inside"),
                "low": bins.min().ffill(),
                "high": bins.max().bfill(),
            }
        )
    sql = f"""SELECT * FROM t GAP FILL (PARTITION BY city ORDER BY ts BIN WIDTH INTERVAL {width}
        AGGREGATE (count(*) AS samples, count(v) AS known, sum(v) AS total,
            avg(v) AS mean, min(v) AS low, max(v) AS high)
        FILL (mean LINEAR, low FFILL, high BFILL))"""
    check(bench, sql, schema, kind, cities)


def test_one_row_per_bin(bench, temperatures, schema):
    load(bench, temperatures, "timestamp")
    cities = {}
    for city, rows in temperatures.groupby("city"):
        grid = pandas.date_range(rows.ts.min().floor("150min"), rows.ts.max(), freq="150min", unit="ns")
        series = rows.set_index("ts").v
        line = series.reindex(series.index.union(grid)).interpolate("time", limit_area="inside")
        cities[city] = pandas.DataFrame({"line": line[grid]})
        for direction in "backward", "forward", "nearest":
            found = pandas.merge_asof(
                grid.to_frame(name="ts"),
                rows.dropna(),
                on="ts",
                direction=direction,
                tolerance=pandas.Timedelta("6h"),
            )
            cities[city][direction] = found.v.to_numpy()
    within = "WITHIN INTERVAL 6 HOURS"
    sql = f"""SELECT * FROM (SELECT city, ts, v AS a, v AS b, v AS c, v AS d FROM t) GAP FILL (
        PARTITION BY city ORDER BY ts BIN WIDTH INTERVAL 150 MINUTES ONE ROW PER BIN
        FILL (a LINEAR, b FFILL {within}, c BFILL {within}, d NEAREST {within}))"""
    check(bench, sql, schema, "timestamp", cities)
