"""Types from `data_type` in a project's YAML, and the hint about those that are missing."""

import re
from pathlib import Path

import pytest

import gfc
from gfc import compiler
from gfc.dbt import sync
from gfc.dbt.project import Project
from gfc.dbt.properties import read_types
from gfc.engines import EngineError
from gfc.targets import NAMES, load
from tests.dbt.conftest import CLAUSE, MODEL, TYPES, read, render, write

pytestmark = pytest.mark.usefixtures("project")
PROPERTIES = """\
sources:
  - name: raw
    tables:
      - name: readings
        columns: [{name: V, data_type: real}, {name: ts, data_type: timestamptz}, {name: x, data_type: int}]
      - name: quoted
        columns: [{name: V, quote: true, data_type: real}, {name: ts}, odd]
models:
  - {name: readings, columns: [{name: v, data_type: "numeric(5,2)"}]}
  - {name: no_digits, columns: [{name: v, data_type: numeric}]}
  - {name: versioned, columns: [{name: v, data_type: int}], versions: [{v: 1}]}
  - {name: templated, columns: [{name: v, data_type: "{{ var('t') }}"}]}
"""


@pytest.mark.parametrize(
    ("relation", "type_"),
    [
        ("{{ ref('readings') }}", "numeric(5,2)"),
        ('{{-ref( "readings" )-}} r', "numeric(5,2)"),
        ("{{ source('raw', 'readings') }}", "real"),
        ("(select device, ts, avg(v) as v from {{ source('raw', 'readings') }})", "DOUBLE PRECISION"),
        ("(select device, ts, cast(x as bigint) as v from {{ ref('other') }})", "bigint"),
        ("(select * from {{ ref('readings') }} {% if a %} where b {% endif %})", "numeric(5,2)"),
        (
            "(select * from {{ ref('readings') }} {% if a %} where b {% else %} natural join c {% endif %})",
            None,
        ),
        ("{{ source('raw', 'quoted') }}", None),
        ("{{ ref('raw', 'readings') }}", None),
        ("{{ ref('readings', v=2) }}", None),
        ("{{ ref('readings' ~ suffix) }}", None),
        ("{{ ref('no_digits') }}", None),
        ("{{ ref('versioned') }}", None),
        ("{{ ref('templated') }}", None),
    ],
)
def test_a_type_is_taken_but_never_the_list_of_columns(tmp_path, relation, type_):
    write("models/deep/properties.yaml", PROPERTIES)
    types = read_types(Project(tmp_path).property_files())
    [resolved] = compiler.clauses(f"select * from {relation} {CLAUSE}", "postgres", types)
    column, found = resolved.clause.fills[0].column, resolved.clause.relation
    assert (column.type and column.type.sql) == type_
    assert not found.is_table
    assert found.columns is None or relation.startswith("(select")


@pytest.mark.parametrize(
    ("model", "lacking"),
    [
        (MODEL, "ts in ref('readings')"),
        (
            MODEL.replace("ref('readings')", "source('raw', 'quoted')"),
            "ts in source('raw', 'quoted')",
        ),
        (
            "select * from (select id as device, time_bucket(INTERVAL 1 HOUR, at_) as ts, max(x) as v"
            " from {{ ref('other') }} group by all) " + CLAUSE.replace("FFILL", "LINEAR"),
            "at_, x in ref('other')",
        ),
        (
            "select * from {{ ref('other') }} GAP FILL"
            " (ORDER BY n BIN WIDTH 5 AGGREGATE (count(a) AS n_a, sum(b) AS b))",
            "n, b in ref('other')",
        ),
    ],
)
def test_the_hint_names_the_missing_types(gfc_dbt, model, lacking):
    write("models/properties.yml", PROPERTIES)
    write("models/filled.gfsql", model)
    hint = f"models/filled.gfsql: hint: the SQL would be shorter with a data_type for {lacking}"
    assert gfc_dbt().err.splitlines()[-1] == hint
    assert gfc_dbt().err == "1 model is up to date\n"


@pytest.mark.parametrize(
    ("target", "columns", "is_shorter"),
    [("postgres", "*", False), ("postgres", "device, ts, v", True), ("duckdb", "*", True)],
)
def test_the_hint_is_given_only_where_types_shorten_the_model(gfc_dbt, target, columns, is_shorter):
    write("models/filled.gfsql", MODEL.replace("*", columns))
    assert ("hint:" in gfc_dbt("--target", target).err) is is_shorter
    untyped = read("models/filled.sql")
    write("models/types.yml", TYPES)
    gfc_dbt("--target", target)
    assert (len(read("models/filled.sql")) < len(untyped)) is is_shorter


def test_types_shorten_a_model(gfc_dbt):
    gfc_dbt()
    untyped = read("models/filled.sql")
    write("models/types.yml", TYPES)
    assert gfc_dbt("--check").status == 1
    assert gfc_dbt().err == "wrote models/filled.sql\n"
    assert len(read("models/filled.sql")) < len(untyped)


@pytest.mark.parametrize("target", NAMES)
@pytest.mark.parametrize("option", ["ONE ROW PER BIN", "AGGREGATE (max(v) AS v, count(*) AS n)"])
def test_a_typed_resampling_gets_the_same_sql_as_with_a_schema(tmp_path, target, option):
    write("models/types.yml", TYPES)
    model = MODEL.replace("FILL (v", f"{option} FILL (v")
    types = read_types(Project(tmp_path).property_files())
    schema = {"readings": {"device": "text", "ts": "timestamp", "v": "integer", "other": "date"}}
    with_schema = gfc.compile(model.replace("{{ ref('readings') }}", "readings"), target, schema)
    assert render(gfc.compile(model, target, types), target).strip() == with_schema.strip()


def test_a_wrong_data_type_gives_right_rows_or_an_error(engine):
    write("models/types.yml", TYPES.replace("readings", "dbt_stale"))
    model = MODEL.replace("readings", "dbt_stale").replace("FFILL", "LINEAR")
    if load(engine.name).syntax.needs:  # The YAML never gives the list of columns.
        model = re.sub(r"\{\{ ref.*?\}\}", r"(select device, ts, v from \g<0>)", model)
    write("models/filled.gfsql", model)
    assert sync(targets=engine.name).errors == []
    rows = [("a", "2026-01-05 10:00:00", 20), ("a", "2026-01-05 12:00:00", 21)]
    text = {"spark": "string", "trino": "varchar"}.get(engine.name, "text")
    engine.load("dbt_stale", {"device": text, "ts": "timestamp", "v": "decimal(6,2)"}, rows)
    sql = render(read("models/filled.sql"), engine.name)
    try:
        outcome = sorted(row[2] for row in engine.query(sql).rows())
    except EngineError as error:
        outcome = str(error)
    assert outcome == [20, 20.5, 21] or re.search(r"gfc: .*\bv\b", str(outcome))


@pytest.mark.parametrize(("adapter", "target"), [("clickhouse",) * 2, ("trino",) * 2, ("athena", "trino")])
def test_an_adapter_whose_target_needs_types_is_told_so_and_then_served(gfc_dbt, adapter, target):
    model = re.sub(r"\{\{ ref.*?\}\}", r"(select device, ts, v from \g<0>)", MODEL)
    write("models/filled.gfsql", model)
    assert re.search(r"(?s)needs the type of ts.*data_type", gfc_dbt("--target", adapter).err)
    write("models/types.yml", TYPES)
    assert gfc_dbt("--target", adapter).status == 0
    expected = gfc.compile(model, target, read_types(Project(Path.cwd()).property_files()))
    assert render(read("models/filled.sql"), adapter).endswith(render(expected, adapter))


def test_sqlite_looks_up_a_type_that_the_yaml_lacks(sqlite):
    write("models/filled.gfsql", MODEL.replace("readings", "dbt_whole").replace("FFILL", "LINEAR"))
    assert sync(targets="sqlite").errors == []
    rows = [("a", "2026-01-05 10:00:00", 20), ("a", "2026-01-05 12:00:00", 21)]
    sqlite.load("dbt_whole", {"device": "text", "ts": "timestamp", "v": "decimal(6,2)"}, rows)
    filled = sqlite.query(render(read("models/filled.sql"), "sqlite")).rows()
    assert sorted(row[2] for row in filled) == [20, 20.5, 21]


def test_bad_yaml_names_its_file(gfc_dbt):
    write("models/types.yml", "data_type: a: b\n")
    outcome = gfc_dbt()
    assert outcome.status == 2
    assert outcome.err.startswith("models/types.yml:1:13: error: this is not valid YAML")
