"""The example project, and a few models more, built by real dbt on each engine.

Each engine goes through one story, because every dbt command costs seconds.
"""

import random
import shutil
from collections import Counter
from contextlib import nullcontext
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from gfc.dbt import sync
from gfc.engines import connect
from tests.dbt.conftest import EXAMPLE, write

MODELS = {
    # Jinja in each place where the clause takes it.
    "templated": """\
{%- set key, time, value, skip = 'device', 'ts', 'temperature', 45 -%}
{{ config(materialized='table') }}
select f.device, f.ts, f.temperature, f.status, f.batch, f.added
from {{ ref('readings') }} GAP FILL (
    PARTITION BY {{ key }}
    ORDER BY {{ time }}
    BIN WIDTH INTERVAL {{ var('bin_minutes') * 2 }} MINUTES {# a comment #}
    ALIGN TO TIMESTAMP '2026-01-05 00:{{ var("bin_minutes") }}:00'
    FROM '{{ var("from", "2026-01-05 09:30:00") }}'
    TO {{ dbt.safe_cast("'2026-01-05 11:30:00'", 'timestamp') }}
    FILL ({{ value }} LINEAR, status CONSTANT '{{ var("label", "none") }}', batch CONSTANT {{ 3 + 4 }})
    MAX GAP INTERVAL '{{ skip }}' MINUTE
    IS_GENERATED AS {{ var('flag', 'added') }}
) f
""",
    # Under --empty, Postgres gives a ref() an alias of its own.
    "direct": """\
{{ config(materialized='table') }}
select * from {{ ref('readings') }} as r GAP FILL (PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 1 HOUR)
where r.device = 'boiler' and r.ts <> timestamp '2026-01-05 10:45:00'
""",
    "sampled": """\
{{ config(materialized='table') }}
select * from {{ ref('stg_readings') }} GAP FILL (
    PARTITION BY device ORDER BY ts BIN WIDTH {{ 4 }} * INTERVAL 15 MINUTES ONE ROW PER BIN
    TO '{{ var("to", "2026-01-05 12:00:00") }}'
    FILL (temperature LINEAR, status NEAREST WITHIN INTERVAL {{ var('bin_minutes') }} MINUTES)
)
""",
    "grouped": """\
{{ config(materialized='table') }}
select * from {{ ref('readings') }} GAP FILL (
    PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 1 HOUR
    AGGREGATE (count(*) AS n, max({{ 'temperature' }}) AS highest) FILL (highest FFILL)
    FOR EACH (select device from {{ ref('readings') }} union select 'pump' from {{ ref('readings') }})
    FROM '2026-01-05 10:00' TO '{{ var("to", "2026-01-05 12:00:00") }}'
)
""",
    "negative": """\
{{ config(materialized='table') }}
select * from {{ ref('readings') }} GAP FILL (ORDER BY ts BIN WIDTH INTERVAL '{{ var("w", -5) }}' MINUTE)
""",
}

# Time, temperature, status, batch. Added rows have no batch.
FILLED = {
    "boiler": "10:00 60.0 on 1, 10:15 61.0 on -, 10:30 62.0 on -, 10:45 63.0 idle 1",
    "fridge": "10:15 4.0 on 1, 10:30 4.3 on -, 10:45 4.5 on 1, 11:00 4.0 on -, 11:15 3.5 on -, "
    "11:30 3.0 on -, 11:45 2.5 on -, 12:00 2.0 idle 1",
}
# One reading is late, one leaves a gap between the batches, and one is from a new device.
SECOND_BATCH = [("boiler", "10:30", 66.0), ("boiler", "11:30", 60.0), ("pump", "09:00", 1.0)]
REFILLED = {
    **FILLED,
    "boiler": "10:00 60.0 on 1, 10:15 63.0 on -, 10:30 66.0 new 2, 10:45 63.0 idle 1, "
    "11:00 62.0 idle -, 11:15 61.0 idle -, 11:30 60.0 new 2",
    "pump": "09:00 1.0 new 2",
}
RECENT = "select device, ts, temperature, batch from sensors.recent"
HISTORY = "select device, ts, temperature, batch from sensors.history"


def expected(devices, shape):
    rows = [(device, *row.split()) for device, text in devices.items() for row in text.split(",")]
    return Counter(shape.format(*row, batch_is_null=row[-1] == "-") for row in rows)


def spell(value):
    if isinstance(value, datetime):
        assert value.date().isoformat() == "2026-01-05"
        return f"{value:%H:%M}"
    if isinstance(value, Decimal):
        return f"{value:.1f}" if value == round(value, 1) else str(value)
    return "-" if value is None else str(value)


def failures(nodes):
    return {name: node.message for name, node in nodes.items() if node.status not in ("success", "pass")}


class Story:
    def __init__(self, root, target, engine):
        self.root, self.target, self.engine = root, target, engine

    def dbt(self, *words):
        """Returns the result of each node, by name."""
        from dbt.cli.main import dbtRunner

        places = ["--project-dir", str(self.root), "--profiles-dir", str(self.root)]
        quiet = ["--no-send-anonymous-usage-stats", "--no-version-check", "--no-write-json", "--quiet"]
        result = dbtRunner().invoke([*words, "--target", self.target, *places, *quiet])
        assert result.exception is None
        return {node.node.name: node for node in result.result}

    def succeed(self, *words):
        nodes = self.dbt(*words, "--exclude", "negative")
        assert nodes
        assert failures(nodes) == {}
        return nodes

    def rows(self, query):
        with self.engine() as engine:
            return Counter(" ".join(map(spell, row)) for row in engine.query(query).rows())


@pytest.fixture(params=["duckdb", "postgres", pytest.param("spark", marks=pytest.mark.spark)])
def story(request, tmp_path, monkeypatch):
    root = shutil.copytree(EXAMPLE, tmp_path / "sensors", ignore=shutil.ignore_patterns("*.duckdb", "target"))
    monkeypatch.chdir(root)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    for name, text in MODELS.items():
        write(f"models/{name}.gfsql", text)
    report = sync()
    assert (report.errors, report.warnings) == ([], [])

    if request.param == "duckdb":
        yield Story(root, "duckdb", lambda: connect("duckdb", "dev.duckdb", write=True))
        from dbt.adapters.duckdb import DuckDBConnectionManager

        DuckDBConnectionManager.close_all_connections()  # or the next story would get this database
        return
    engine = request.getfixturevalue(request.param)
    if request.param == "postgres":
        from psycopg.conninfo import conninfo_to_dict

        for key, value in conninfo_to_dict(request.getfixturevalue("postgres_url")).items():
            monkeypatch.setenv("PGDATABASE" if key == "dbname" else f"PG{key.upper()}", str(value))
    yield Story(root, request.param, lambda: nullcontext(engine))
    engine.execute("DROP SCHEMA IF EXISTS sensors CASCADE")
    if request.param == "spark":  # dbt turned it off in the session that all tests share
        engine.execute("SET spark.sql.ansi.enabled = true")


def test_the_project_builds(story):
    if story.target == "spark":  # each statement costs seconds there, so it gets the shorter story
        story.succeed(
            "build", "--select", "readings", "filled", "hourly", "history", "direct", "sampled", "grouped"
        )
        check_first_build(story)
        check_second_batch(story)
        return
    nodes = story.dbt("build")
    assert list(failures(nodes)) == ["negative"], failures(nodes)
    assert "gfc: BIN WIDTH must be a positive whole number" in nodes["negative"].message
    assert nodes["a_gap_gets_a_row"].status == "pass"
    assert nodes["filled"].node.depends_on.nodes == ["model.sensors.stg_readings"]
    check_first_build(story)
    check_templates(story)
    check_second_batch(story)
    check_full_refresh(story)
    check_empty(story)


@pytest.mark.parametrize("story", ["duckdb", "postgres"], indirect=True)
def test_refilling_a_recent_range_equals_a_full_refresh(story):
    story.succeed("build", "--select", "readings", "recent")
    draw = random.Random(0)
    # Times before, among and after the seed's, on the grid and off it. None is drawn twice.
    minutes = draw.sample([minute for minute in range(0, 600, 5) if minute not in (240, 255, 285, 360)], 24)
    for batch in range(2, 8):
        rows = [
            f"('{draw.choice(['boiler', 'fridge', 'pump'])}',"
            f" timestamp '{datetime(2026, 1, 5, 6) + timedelta(minutes=minutes.pop())}',"
            f" {draw.choice(['null', draw.randrange(99), draw.randrange(99)])}, 'on', {batch})"
            for _ in range(4)
        ]
        with story.engine() as engine:
            engine.execute(f"INSERT INTO sensors.readings VALUES {', '.join(rows)}")
        story.succeed("run", "--select", "recent")
    incremental = story.rows(RECENT)
    story.succeed("run", "--select", "recent", "--full-refresh")
    assert story.rows(RECENT) == incremental
    assert incremental.total() > 100

    with story.engine() as engine:  # a reading at the end leaves the older rows alone
        engine.execute("UPDATE sensors.recent SET batch = 0 WHERE ts < timestamp '2026-01-05 10:00:00'")
        engine.execute("INSERT INTO sensors.readings VALUES ('fridge', '2026-01-05 17:00:00', 1, 'on', 8)")
    story.succeed("run", "--select", "recent")
    assert story.rows("select batch from sensors.recent where ts < '2026-01-05 10:00:00'").keys() == {"0"}
    assert story.rows("select max(ts) from sensors.recent") == {"17:00": 1}


def check_first_build(story):
    assert story.rows("select * from sensors.filled") == expected(FILLED, "{} {} {} {} {} {batch_is_null}")
    assert story.rows("select * from sensors.hourly") == expected(
        {"boiler": "09:00 0, 10:00 2, 11:00 0, 12:00 0", "fridge": "09:00 0, 10:00 2, 11:00 0, 12:00 1"},
        "{} {} {}",
    )
    assert story.rows("select * from sensors.direct") == {"boiler 10:00 60.0 on 1": 1}
    assert story.rows("select * from sensors.sampled") == expected(
        {"boiler": "10:00 60.0 on, 11:00 - idle", "fridge": "10:00 - on, 11:00 4.0 on"}, "{} {} {} {}"
    )
    assert story.rows("select * from sensors.grouped") == expected(
        {
            "boiler": "10:00 2 63.0, 11:00 0 63.0",
            "fridge": "10:00 2 4.5, 11:00 0 4.5",
            "pump": "10:00 0 -, 11:00 0 -",
        },
        "{} {} {} {}",
    )


def check_templates(story):
    # Bins start at :15 and :45. The fridge's gap after 10:45 is too long.
    assert story.rows("select * from sensors.templated where added") == expected(
        {"boiler": "09:45 -, 10:15 61.0, 11:15 -", "fridge": "09:45 -"}, "{} {} {} none 7 True"
    )


def check_second_batch(story):
    with story.engine() as engine:
        engine.execute("ALTER TABLE sensors.readings ADD COLUMN site varchar(9)")
        values = (
            f"('{d}', timestamp '2026-01-05 {t}:00', {v}, 'new', 2, 'roof')" for d, t, v in SECOND_BATCH
        )
        engine.execute(f"INSERT INTO sensors.readings VALUES {', '.join(values)}")
    nodes = story.succeed("run", "--select", "direct", "history", "recent")
    assert "max(batch)" in nodes["history"].node.compiled_code
    assert story.rows(HISTORY) == expected(REFILLED, "{0} {1} {2} {4}")
    assert story.rows(RECENT) == story.rows(HISTORY)
    # The new column comes through, though nothing was generated again.
    assert story.rows("select * from sensors.direct") == expected(
        {"boiler": "10:00 60.0 on 1 -, 10:30 66.0 new 2 roof, 11:00 - - - -, 11:30 60.0 new 2 roof"},
        "{} {} {} {} {} {}",
    )


def check_full_refresh(story):
    incremental = story.rows(HISTORY)
    nodes = story.succeed("run", "--select", "history", "--full-refresh")
    assert "max(batch)" not in nodes["history"].node.compiled_code
    assert story.rows(HISTORY) == incremental


def check_empty(story):
    for model in story.succeed("run", "--empty", "--full-refresh"):
        assert story.rows(f"select count(*) from sensors.{model}") == {"0": 1}
