"""Jinja is copied, never rendered."""

import pytest
from jinja2 import Template

from gfc import compiler
from gfc.ir import Expression, Length, Unit
from tests.front.helpers import HOURLY, clause_of, error_of, expand, options


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("FROM {{ ref('a') }} @G", "FROM <{{ ref('a') }}> AS a"),
        ("FROM {{ source('s', \"Raw\") }} @G", 'FROM <{{ source(\'s\', "Raw") }}> AS "Raw"'),
        ("FROM ({{ spine() }}) @G f", "FROM <({{ spine() }}) AS gf_relation1> f"),
        ("FROM {{ ref('a') }} AS s @G", "FROM <{{ ref('a') }}> AS s"),
        ("FROM {{ ref('a') }} s(k) @G", "FROM <(SELECT * FROM {{ ref('a') }}) s(k)> AS s"),
        (
            "FROM {{ this }} {# why #} @G\n{{ more() }}",
            "FROM <{{ this }}> {# why #} AS gf_relation1\n{{ more() }}",
        ),
        (
            "{%- set a = \"it's (\" -%}\r\n FROM t @G {#- ' -#}\r\n",
            "{%- set a = \"it's (\" -%}\r\n FROM <t> AS t /**/ {#- ' -#}\r\n",
        ),
        ("{# FROM t GAP FILL ( #} {{ 'GAP FILL (' }}", "{# FROM t GAP FILL ( #} {{ 'GAP FILL (' }}"),
        (
            "FROM (FROM t {% if a %}WHERE b{% endif %}) s @G",
            "FROM <(FROM t {% if a %}WHERE b{% endif %}) s> AS s",
        ),
        (
            "FROM {% if a %}t @G{% else %}u @G{% endif %}",
            "FROM {% if a %}<t> AS t {% else %}<u> AS u {% endif %}",
        ),
        (
            "SELECT {% if a %}f({% else %}g({% endif %}1) FROM t @G",
            "SELECT {% if a %}f({% else %}g({% endif %}1) FROM <t> AS t",
        ),
    ],
)
def test_jinja_survives(spliced, sql, expected):
    assert spliced(sql) == expected


@pytest.mark.parametrize(
    "literal",
    ["'{{1,2},{3,4}}'", "'{{a,b},{c,d}}'", "'{{ 1, 2 }, { 3, 4 }}'", "'{%'", "'{#'", """'{"a":{"b":1}}'"""],
)
def test_plain_sql_that_looks_like_jinja(spliced, literal):
    assert spliced(f"SELECT {literal} FROM t @G WHERE '%}}'") == f"SELECT {literal} FROM <t> AS t WHERE '%}}'"


@pytest.mark.parametrize(
    ("written", "unit", "amount"),
    [
        ("INTERVAL '@' MINUTE", Unit.NANOS, 60 * 10**9),
        ("INTERVAL '@ seconds'", Unit.NANOS, 10**9),
        ("2 * INTERVAL @ YEARS", Unit.MONTHS, 24),
        ("@", Unit.STEPS, 1),
    ],
)
def test_templated_lengths(written, unit, amount):
    tag = "{{ var('w', 5) }}"
    assert options(f"ORDER BY ts BIN WIDTH {written.replace('@', tag)}").grid.bin_width == Length(
        unit, amount, f"'{tag}'"
    )


def test_templated_values_and_names():
    clause = options(
        f"PARTITION BY {{{{ key }}}} {HOURLY} FROM TIMESTAMP '{{{{ var('a') }}}}' TO {{{{ b }}}}"
        " FILL (v_{{ n }} CONSTANT -{{ c }})"
    )
    assert (clause.start, clause.end) == (
        Expression("'{{ var('a') }}'", is_literal=True),
        Expression("{{ b }}"),
    )
    assert [(c.sql, c.templated) for c in (*clause.partition, clause.fills[0].column)] == [
        ("{{ key }}", True),
        ("v_{{ n }}", True),
    ]
    assert clause.fills[0].constant == Expression("- {{ c }}")


@pytest.mark.parametrize(
    ("select", "names"),
    [
        ("k, ts, v FROM {{ ref('a') }} {% if x %} WHERE 1 {% endif %}", "k ts v"),
        ("k, ts, sum({{ column }}) AS v FROM t", "k ts v"),
        ("k, ts, v, {{ more }} FROM t", ""),
        ("k, ts, v {% if x %}, w {% endif %} FROM t", ""),
    ],
)
def test_columns_that_jinja_cannot_change(select, names):
    relation = clause_of(f"{{% set x = 1 %}} WITH a AS (SELECT {select}) FROM a @G").relation
    assert " ".join(column.name for column in relation.columns or ()) == names
    assert not relation.is_table


def test_a_cte_with_two_definitions_is_not_followed():
    sql = "WITH {% if x %} a AS (SELECT 1 p) {% else %} a AS (SELECT 1 k, 2 ts, 3 v) {% endif %} FROM a @G"
    relation = clause_of(sql).relation
    assert (relation.columns, relation.is_table) == (None, False)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM {% if a %} t {% else %} u ^{% endif %} @G",
        "FROM t ^{% if a %} @G {% endif %}",
        "FROM (SELECT ^{% if a %} 1) @G {% endif %}",
        f"FROM t GAP FILL ({HOURLY} ^{{% if a %}} BIN_START {{% endif %}})",
        f"FROM t GAP FILL ({HOURLY} FILL (^{{% for c in cs %}} {{{{ c }}}} FFILL {{% endfor %}}))",
    ],
)
def test_a_block_may_not_cut_the_clause(sql):
    error = error_of(sql.replace("^", ""))
    assert (error.column, error.message) == (
        sql.index("^") + 1,
        "this Jinja block cuts through GAP FILL or its relation",
    )


def test_template_false_reads_braces_as_sql():
    sql = expand("SELECT '{{' FROM t @G WHERE '}}'")
    assert len(compiler.sites(sql, "postgres", template=False)) == 1


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres"], indirect=True)
def test_a_rendered_template_runs(engine):
    engine.load("front_rendered", {"n": "integer", "v": "integer", "w": "integer"}, [(0, 0, 1), (4, 8, 1)])
    sql = """SELECT n, v, w FROM {{ ref('front_rendered') }} r GAP FILL (ORDER BY {{ axis }}
        BIN WIDTH {{ width }} FROM {{ start }} TO 4
        FILL ({{ column }} LINEAR, w CONSTANT {{ width }})) ORDER BY r.n"""
    compiled = compiler.splice(sql, compiler.edits(sql, engine.name, template=True))
    rendered = Template(compiled).render(ref=str, axis="n", width=2, start=-2, column="v")
    assert engine.query(rendered).rows() == [(-2, None, 2), (0, 0, 1), (2, 4, 2), (4, 8, 1)]
