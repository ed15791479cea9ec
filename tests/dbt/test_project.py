"""Finding projects, models and targets."""

from pathlib import Path

import pytest

from tests.dbt.conftest import MODEL, SETTINGS, read, write


def outputs():
    return sorted(path.as_posix() for path in Path().rglob("*.sql"))


def make_project(root, settings=SETTINGS):
    write(f"{root}/dbt_project.yml", settings)
    write(f"{root}/models/filled.gfsql", MODEL)


def test_projects_below_are_found_but_not_installed_ones(gfc_dbt):
    make_project("data/shop", SETTINGS + "packages-install-path: vendor\n")
    for root in ["other", "other/integration", "other/dbt_packages/a", "data/shop/vendor/a", ".venv/a"]:
        make_project(root)
    write("no_sources/dbt_project.yml", "name: needs_no_targets\n")
    assert gfc_dbt().status == 0
    assert outputs() == [f"{root}/models/filled.sql" for root in ["data/shop", "other/integration", "other"]]


@pytest.mark.parametrize("path", ["shop", "shop/dbt_project.yml", "shop/macros/deep"])
def test_a_path_in_the_project_finds_it(gfc_dbt, path):
    make_project("shop")
    make_project("other")
    Path("shop/macros/deep").mkdir(parents=True)
    assert gfc_dbt(path).status == 0
    assert outputs() == ["shop/models/filled.sql"]


def test_model_paths_and_dbtignore_are_honoured(gfc_dbt, monkeypatch):
    monkeypatch.setenv("MARTS", "marts")
    paths = """model-paths: [./sql/, sql/target, "{{ env_var('MARTS') }}", ../common, absent]\n"""
    make_project("shop", SETTINGS + paths)
    write("shop/.dbtignore", "drafts/\r\n*.gfsql\r\n")
    for name in ["sql/target/a.b", "marts/é x", "../common/c", "marts/drafts/d", "marts/.#lock"]:
        write(f"shop/{name}.gfsql", MODEL)
    write("shop/marts/UPPER.GFSQL", MODEL)
    outcome = gfc_dbt("shop")
    assert outcome.status == 0
    assert outputs() == [
        "common/c.sql",
        "shop/marts/UPPER.sql",
        "shop/marts/é x.sql",
        "shop/sql/target/a.b.sql",
    ]
    assert outcome.err.splitlines()[-1:] == [
        "shop/models/filled.gfsql: warning: this file is not compiled, because it is outside model-paths"
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("vars: {gfc_targets: [Databricks, DuckDB, spark]}", []),
        ("vars: {gfc_targets: 'spark, duckdb'}", []),
        ("name: shop\nvars: {gfc_targets: [sqlite], shop: {gfc_targets: [duckdb, spark]}}", []),
        ("\ufeffvars:\r\n  gfc_targets:\r\n    - spark\r\n    - duckdb\r\n", []),
        (SETTINGS, ["--target", "spark", "--target", "duckdb"]),
        ("", ["--target", "spark,duckdb"]),
    ],
)
def test_ways_to_name_the_same_targets(gfc_dbt, settings, words):
    make_project("plain", "vars: {gfc_targets: [duckdb, spark]}")
    make_project("other", settings)
    assert (gfc_dbt("plain").status, gfc_dbt("other", *words).status) == (0, 0)
    assert read("other/models/filled.sql") == read("plain/models/filled.sql")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("name: shop", ": error: the project names no targets\nhint: Pass --target, or list"),
        ("gfc_targets: [duckdb]", ": error: gfc_targets must be under vars\n"),
        (
            "vars: {gfc_targets: [snowflake]}",
            ": error: unknown target 'snowflake'\nhint: The targets are ",
        ),
        ("vars: {gfc_targets: [duckdb], gfc_adapters: [a]}", ": error: gfc_adapters must give a target"),
        ("""vars: {gfc_targets: [duckdb], gfc_adapters: {"a' }}": duckdb}}""", ": error: gfc_adapters must"),
        ("vars: {gfc_targets: [duckdb], gfc_adapters: {a: b}}", ": error: unknown target 'b'"),
        ("name: é\nvars: a: b\n", ":2:8: error: this is not valid YAML: "),
        ("model-paths: [[a]]", ": error: model-paths must name folders\n"),
        ("""model-paths: ["{{ env_var('GFC_UNSET') }}"]""", ": error: model-paths needs the environment"),
        ("""model-paths: ["{{ var('x') }}"]""", ": error: cannot work out model-paths: "),
    ],
)
def test_bad_settings_name_the_cause(gfc_dbt, settings, message):
    make_project(".", settings)
    outcome = gfc_dbt()
    assert outcome.status == 2
    assert outcome.err.startswith("dbt_project.yml" + message)
    assert outputs() == []


def test_bad_paths_name_the_cause(gfc_dbt, tmp_path):
    assert gfc_dbt().err.startswith(
        f"gfc: error: no dbt_project.yml in, below or above {tmp_path.resolve()}\n"
    )
    assert gfc_dbt("absent").err == "gfc: error: absent does not exist\n"
    make_project(".")
    outcome = gfc_dbt(write("notes.txt", ""))
    assert (outcome.status, outcome.err.splitlines()[0]) == (2, "gfc: error: notes.txt is not a model")
