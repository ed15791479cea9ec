"""The branches of a generated model, and the warning about incremental filters."""

import pytest

import gfc
from gfc.dbt import sync
from gfc.errors import Error
from gfc.targets import NAMES as ALL_NAMES
from gfc.targets import load
from tests.dbt.conftest import CLAUSE, MODEL, read, render, write

pytestmark = pytest.mark.usefixtures("project")
NAMES = [name for name in ALL_NAMES if not load(name).syntax.needs]  # those that take a model without types
REF = "{{ ref('readings') }}"
NEW_ROWS = "{% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}"
NEW_DEVICES = "device in (select device from log where batch > (select max(batch) from {{ this }}))"


def generate(text, targets=NAMES):
    write("models/filled.gfsql", text)
    report = sync(targets=targets)
    assert report.errors == []
    return read("models/filled.sql"), [warning for _, warning in report.warnings]


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        "{%- set n = 1 -%}\n" + MODEL,
        f"select ts from (select device, time_bucket(INTERVAL 1 HOUR, t) as ts, max(v) as v from {REF} "
        f"group by all) {CLAUSE} where device in (select d from (select 1 as d)) group by all",
        f"{{% for t in 'ab' %}}select * from {{{{ ref(t) -}}}} {CLAUSE} x union all {{% endfor %}}select 1",
        f"select * from (select * from {REF} {CLAUSE} -- inner\n) {CLAUSE}",
        f"{{% set query %}}select * from a {CLAUSE}{{% endset %}}{{{{ query }}}}",
        f"{{% raw %}}select '{{{{' from (select * from t where s <> '{{%') {CLAUSE}{{% endraw %}}",
        f"select * from {REF} " + CLAUSE.replace("1 HOUR", "'{{ var(\"w\", 2) }}' HOUR"),
    ],
    ids=["plain", "stripping", "spark spellings", "loop", "nested", "set", "raw", "width"],
)
def test_each_adapter_gets_its_targets_sql(text):
    output, _ = generate(text)
    for adapter, target in [
        *zip(NAMES, NAMES, strict=True),
        ("databricks", "spark"),
        ("timescaledb", "postgres"),
    ]:
        linters_off, _, sql = render(output, adapter).partition("-- fmt: off\n")
        assert linters_off == "-- noqa: disable=all\n"
        assert sql.lstrip("\n") == render(gfc.compile(text, target), adapter)


@pytest.mark.parametrize("targets", [["postgres"], ["postgres", "spark"]])
def test_another_adapter_is_refused(targets):
    output, _ = generate(MODEL, targets)
    with pytest.raises(Error, match=r"^gfc: duckdb is not in gfc_targets$"):
        render(output, "duckdb")


def test_a_project_maps_an_adapter_to_a_target():
    write("dbt_project.yml", "vars: {gfc_targets: [alloydb], gfc_adapters: {alloydb: postgres}}")
    output, _ = generate(MODEL, None)
    assert render(output, "alloydb") == render(output, "postgres")
    assert "GAP FILL" not in render(output, "alloydb")


def test_jinja_outside_the_clause_is_copied_once():
    before = (
        '{{-  config( alias = "é}}" )\t-}}  \r\n{#- t GAP FILL (it\'s) -#}\n{% raw %}-- {{ {% endraw %}\n'
        "with t as (select {% for c in cs -%} {{c}}, {%- endfor %} 1 from {{ ref('a') }})\r\nselect * from "
    )
    after = "\n{% if x -%} where '{{ var('a') }}' = '{{ \"{{\" }}'{%+ endif %}   \n\n"
    output, _ = generate(f"{before}t {CLAUSE}{after}".replace("\r\n", "\n", 1))
    body = output.split("\n", 3)[3]
    assert body.startswith(before.replace("\r\n", "\n", 1) + "{% if target.type == 'duckdb' -%}\n")
    assert body.endswith("{%- endif %}" + after)
    assert body.count("config(") == body.count("endfor") == body.count("var('a')") == 1


def test_a_source_without_a_clause_is_copied():
    assert generate("select {{ 1 }}")[0].endswith(" #}\nselect {{ 1 }}")


def test_an_error_of_one_target_names_it():
    write("models/filled.gfsql", MODEL.replace("1 HOUR", "5 NANOSECONDS"))
    [(_, error)] = sync().errors
    assert "postgres" in error.message.lower()


@pytest.mark.parametrize(
    "text",
    [
        f"select * from (select * from {REF}\n{NEW_ROWS}) {CLAUSE}",
        f"with a as (select * from {REF}\n{NEW_ROWS}), B (x) as materialized (select * from A) "
        f"select * from b {CLAUSE}",
        f"{{% set later = is_incremental() %}} select * from (select * from {REF}\n"
        f"{{% if later %}} where ts > now() {{% endif %}}) {CLAUSE}",
        f"select * from (select * from {REF}\n"
        f"{{% if is_incremental() %}} where {NEW_DEVICES} and ts > now() {{% endif %}}) {CLAUSE}",
        f"select * from (select * from {REF}\n"
        f"{{% if is_incremental() %}} where v in (select 1) {{% endif %}}) {CLAUSE}",
        f"{{% if is_incremental() %}} select * from (select * from {REF} where ts >\n"
        f"(select max(ts) from {{{{ this }}}})) {CLAUSE} {{% endif %}}",
        f"{{{{ config(\nincremental_strategy='microbatch') }}}} {MODEL}",
    ],
    ids=["subquery", "ctes", "flag", "more than partitions", "other column", "own branch", "microbatch"],
)
def test_a_filter_on_the_input_is_warned_of(text):
    [warning] = generate(text, ["duckdb"])[1]
    assert warning.line == 2
    assert warning.message.endswith("cuts the input of GAP FILL, so gaps between batches are not filled")


@pytest.mark.parametrize(
    "text",
    [
        MODEL + NEW_ROWS,
        f"with other as (select * from t {NEW_ROWS}) {MODEL} join other using (ts)",
        f"select * from (select * from t {{% if is_incremental() %}} where t.{NEW_DEVICES} {{% endif %}}) "
        + CLAUSE,
        f"with fresh as (select device from t {NEW_ROWS}) "
        f"select * from (select * from t where device in (select * from fresh)) {CLAUSE}",
        f"select * from (select * from t {{# is_incremental() #}}) {CLAUSE}",
    ],
    ids=["after", "other cte", "whole partitions", "partitions from a cte", "comment"],
)
def test_other_filters_are_not(text):
    assert generate(text, ["duckdb"])[1] == []


def test_a_warning_does_not_fail_the_command(gfc_dbt):
    write("models/filled.gfsql", f"select * from (select * from {REF}\n{NEW_ROWS}) {CLAUSE}")
    outcome = gfc_dbt()
    assert outcome.status == 0
    assert "\nmodels/filled.gfsql:2:1: warning: this incremental filter cuts the input" in outcome.err
