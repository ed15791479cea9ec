"""Which text is replaced, and that all the rest is copied byte for byte."""

import pytest

import gfc
from gfc import compiler
from tests.front.helpers import CLAUSE, TARGETS, expand

JOINED = (
    "(SELECT * FROM a JOIN b USING (k) WHERE 1 = 1 /* Only one table may have each name: */"
    " OR ts IS NULL OR k IS NULL OR v IS NULL) AS gf_relation1"
)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "sql",
    [
        "",
        "select  1 ,\t2 -- GAP FILL (ORDER BY ts)\r\n",
        "SELECT 'GAP FILL (x)', \"gap fill (\" /* gap fill ( */ FROM t OFFSET ? LIMIT ?",
        "SELECT gap, fill, width FROM gap fill ORDER BY gap",
        "SELECT * FROM gap fill (a, b)",
        "SELECT time_bucket(INTERVAL 7 DAYS, ts), gap fill FROM (SELECT 1) GROUP BY ALL",
        "this is ((( not SQL 'at all",
    ],
)
def test_text_without_a_clause_is_unchanged(sql, target):
    assert gfc.compile(sql, target) == sql


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT t.v FROM t @G", "SELECT t.v FROM <t> AS t"),
        ('FROM s."My T" @G', 'FROM <s."My T"> AS "My T"'),
        ("FROM t AS r @G WHERE 1", "FROM <t AS r> AS r WHERE 1"),
        ("FROM t r @G AS f(a, b)", "FROM <t r> AS f(a, b)"),
        ("FROM t @G fill", "FROM <t> fill"),
        ("FROM t gap @G", "FROM <t gap> AS gap"),
        ("FROM t /* a */ @G /* b */ f", "FROM <t> /* a */ /* b */ f"),
        ("FROM t -- a\n  @G\nLIMIT ?", "FROM <t> -- a\n AS t\nLIMIT ?"),
        ("FROM(SELECT 1)@GWHERE 1", "FROM<(SELECT 1) AS gf_relation1> AS gf_relation2 WHERE 1"),
        ("FROM (a JOIN b USING (k)) @G f", f"FROM <{JOINED}> f"),
        ("FROM a JOIN b USING (k) @G f, c", f"FROM <{JOINED}> f, c"),
        ("FROM ONLY t TABLESAMPLE SYSTEM (1) @G", "FROM <ONLY t TABLESAMPLE SYSTEM (1)> AS t"),
        ("FROM f(1) WITH ORDINALITY x(a) @G", "FROM <f(1) WITH ORDINALITY x(a)> AS x"),
        ("FROM a LEFT JOIN t @G ON true", "FROM a LEFT JOIN <t> AS t ON true"),
        ("FROM a JOIN LATERAL (SELECT 1) s @G ON true", "FROM a JOIN LATERAL <(SELECT 1) s> AS s ON true"),
        ("FROM a JOIN f(a.x) s @G ON true", "FROM a JOIN LATERAL <f(a.x) s> AS s ON true"),
        ("FROM t @G JOIN b USING (k)", "FROM <t> AS t JOIN b USING (k)"),
        ("FROM t @G @G", "FROM <<t> AS t> AS t"),
        ("FROM (FROM t @G) s @G", "FROM <(FROM <t> AS t) s> AS s"),
        ("FROM a, (t @G) s", "FROM a, (SELECT * FROM <t> AS t) s"),
        ("FROM a, (t @G)", "FROM a,  <t> AS t "),
        ("EXPLAIN SELECT 1 FROM t @G", "EXPLAIN SELECT 1 FROM <t> AS t"),
        ("MERGE INTO x USING t @G s ON 1", "MERGE INTO x USING <t> s ON 1"),
        (
            "UPDATE x SET a = b IS DISTINCT FROM (SELECT 1) FROM t @G f",
            "UPDATE x SET a = b IS DISTINCT FROM (SELECT 1) FROM <t> f",
        ),
        ("DELETE FROM x USING t @G", "DELETE FROM x USING <t> AS t"),
        ("SELECT $$ ' $$, E'\\'' FROM t @G", "SELECT $$ ' $$, E'\\'' FROM <t> AS t"),
        ("\\set a 1\nFROM t @G;\n-- end", "\\set a 1\nFROM <t> AS t;\n-- end"),
        ("SELECT gf_a FROM (SELECT 1) @G", "SELECT gf_a FROM <(SELECT 1) AS gf2_relation1> AS gf2_relation2"),
    ],
)
def test_replacement(spliced, sql, expected):
    assert spliced(sql) == expected


@pytest.mark.parametrize(
    ("target", "sql", "expected"),
    [
        ("duckdb", "FROM 'data/a.csv' @G", "FROM <'data/a.csv'> AS a"),
        ("duckdb", "FROM read_csv('a') @G", "FROM <read_csv('a')> AS read_csv"),
        ("sqlite", "FROM [a b] INDEXED BY i @G", "FROM <[a b] INDEXED BY i> AS [a b]"),
        ("spark", "SELECT 'a\\'' FROM `a b` @G", "SELECT 'a\\'' FROM <`a b`> AS `a b`"),
        (
            "spark",
            "FROM VALUES (1, 2, 3), (4, 5, 6) x(k, ts, v) @G y",
            "FROM <VALUES (1, 2, 3), (4, 5, 6) x(k, ts, v)> y",
        ),
        ("spark", "FROM t VERSION AS OF 3 @G", "FROM <t VERSION AS OF 3> AS t"),
    ],
)
def test_relations_of_one_engine(spliced, target, sql, expected):
    assert spliced(sql, target) == expected


@pytest.mark.parametrize(
    ("select", "group"),
    [
        ("k, avg(v), ts", "GROUP BY 1, 3"),
        ("round(sum(v), 1) AS a, max(k, 2), count(*) OVER ()", "GROUP BY 2"),
        ("(SELECT max(v) FROM u), mine(v) FILTER (WHERE v > 0)", "GROUP BY 1"),
        ("count(*)", ""),
    ],
)
def test_group_by_all(spliced, select, group):
    assert (
        spliced(f"SELECT {select} FROM t @G GROUP BY ALL", "sqlite")
        == f"SELECT {select} FROM <t> AS t {group}"
    )
    assert spliced(f"SELECT {select} FROM t @G GROUP BY ALL", "duckdb").endswith("GROUP BY ALL")


def test_spark_spellings_are_compiled_only_beside_a_clause(spliced):
    other = "SELECT time_bucket('5 min', ts) FROM (SELECT 1) GROUP BY ALL"
    assert spliced(f"{other}; {other} UNION FROM t @G") == (
        f"{other}; SELECT <bucket ts> AS time_bucket FROM (SELECT 1) AS gf_relation1 GROUP BY 1"
        " UNION FROM <t> AS t"
    )


def test_the_engines_own_time_bucket_is_left_alone(spliced):
    calls = "public.time_bucket('7 days', a), time_bucket('1 day', a, 'UTC'), time_bucket(w, a, origin => b)"
    assert spliced(f"SELECT {calls} FROM t @G") == f"SELECT {calls} FROM <t> AS t"


@pytest.mark.parametrize("target", TARGETS)
def test_bom_crlf_and_letter_case_change_nothing(target):
    sql = expand("SELECT *\nFROM t\n@G\n")
    compiled = gfc.compile(sql, target)
    assert gfc.compile("\ufeff" + sql, target) == compiled
    assert gfc.compile(sql.replace("\n", "\r\n"), target) == compiled.replace("\n", "\r\n")
    assert gfc.compile(sql.replace(CLAUSE, CLAUSE.lower()), target) == compiled


def test_sites():
    sql = expand("FROM (FROM t x @G) @G")
    spans = [(sql[slice(*site.relation)], sql[slice(*site.clause)]) for site in compiler.sites(sql, "spark")]
    assert spans == [("t x", CLAUSE), (expand("(FROM t x @G)"), CLAUSE)]


def test_statements():
    trigger = "CREATE TRIGGER a AFTER INSERT ON t BEGIN SELECT CASE WHEN 1 THEN 2 END; SELECT 3; END"
    script = f"BEGIN; SELECT ';' -- ;\n;; {trigger}; COMMIT; -- done"
    assert compiler.statements(script, "sqlite") == ["BEGIN", "SELECT ';'", trigger, "COMMIT"]
