"""Schemas: what each engine's own tool dumps, mappings, and a script's own statements."""

import subprocess

import pytest

from gfc.engines import connect
from gfc.engines.postgres_server import find_programs
from gfc.ir import Kind
from tests.front.helpers import SMALL, clause_of


def columns(ddl, target, table="t"):
    return clause_of(f"FROM {table} @G", target, ddl).relation.columns


def assert_describes(engine, ddl, table):
    """The dump gives the engine's own names, and each type casts to the column's own type."""
    found = columns(ddl, engine.name, table)
    real = engine.query(f"SELECT * FROM {table}")
    assert [column.name for column in found] == real.columns
    typed = [(column, type_) for column, type_ in zip(found, real.types, strict=True) if column.type]
    casts = ", ".join(f"CAST(NULL AS {column.type.sql}) AS {column.sql}" for column, _ in typed)
    assert engine.query(f"SELECT {casts}").types == [type_ for _, type_ in typed]
    return {column.name: column.type and (column.type.kind, column.type.scale) for column in found}


def test_pg_dump(postgres, postgres_url):
    postgres.execute("""
        CREATE SCHEMA dumped;
        CREATE DOMAIN dumped.score AS int;
        CREATE TABLE dumped.t (
            k serial PRIMARY KEY, ts timestamptz(3) NOT NULL DEFAULT now(), v numeric(5,2) CHECK (v > 0),
            "Odd, name" varchar(9), n numeric, f float8, tags text[], doc json, bin jsonb, s dumped.score,
            id bigint GENERATED ALWAYS AS IDENTITY, local timestamp, UNIQUE (ts, v));
        COMMENT ON TABLE dumped.t IS 'it''s; CREATE TABLE t (';
        CREATE VIEW dumped.seen AS SELECT * FROM dumped.t;
        CREATE TABLE dumped.child (more int) INHERITS (dumped.t);
        CREATE FUNCTION dumped.f() RETURNS void LANGUAGE sql AS $$ DROP TABLE dumped.t $$;
        INSERT INTO dumped.t ("Odd, name") VALUES ('it''s (')""")
    try:
        for option in ("--schema-only", "--clean"):
            command = [find_programs() / "pg_dump", option, "--schema=dumped", postgres_url]
            ddl = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            kinds = assert_describes(postgres, ddl, "dumped.t")
            assert kinds["ts"] == (Kind.TIMESTAMP_TZ, 3)
            assert (kinds["v"], kinds["n"]) == ((Kind.DECIMAL, 2), (Kind.DECIMAL, None))
            assert (kinds["doc"][0], kinds["bin"][0], kinds["s"]) == (Kind.UNORDERED, Kind.OTHER, None)
            assert clause_of("FROM t @G", schema=ddl).relation.is_table
            assert not clause_of("FROM seen @G", schema=ddl).relation.is_table
            assert columns(ddl, "postgres", "child") is None
    finally:
        postgres.execute("DROP SCHEMA dumped CASCADE")


def test_duckdb_export(tmp_path):
    with connect("duckdb") as engine:
        engine.execute("""
            CREATE TYPE mood AS ENUM ('a', 'b');
            CREATE TABLE t (k UBIGINT PRIMARY KEY, ts TIMESTAMP_NS DEFAULT now(), v DECIMAL, "a b" HUGEINT,
                m mood, z TIMESTAMPTZ, r STRUCT(map INT, "b c" TEXT)[], kv MAP(INT, INT), f FLOAT,
                s TIMESTAMP_S, g AS (k + 1), CHECK (k > 0))""")
        engine.execute(f"EXPORT DATABASE '{tmp_path}'")
        kinds = assert_describes(engine, (tmp_path / "schema.sql").read_text(), "t")
    assert (kinds["ts"], kinds["v"], kinds["s"]) == (
        (Kind.TIMESTAMP, 9),
        (Kind.DECIMAL, 3),
        (Kind.TIMESTAMP, 0),
    )
    assert (kinds["r"][0], kinds["kv"][0]) == (Kind.OTHER, Kind.UNORDERED)


def test_spark_show_create_table(spark):
    spark.execute("""
        CREATE TABLE front_dumped (k INT COMMENT 'it\\'s, (', ts TIMESTAMP, v DECIMAL, `a b` TIMESTAMP_NTZ,
            kv MAP<STRING, ARRAY<INT>>, r STRUCT<a: INT, b: STRING>, check DOUBLE, day DATE)
        USING parquet PARTITIONED BY (day)""")
    try:
        [(ddl,)] = spark.query("SHOW CREATE TABLE front_dumped").rows()
        kinds = assert_describes(spark, f"CREATE TABLE other (a INT)\nUSING parquet\n{ddl}", "front_dumped")
    finally:
        spark.execute("DROP TABLE front_dumped")
    assert (kinds["ts"], kinds["a b"]) == ((Kind.TIMESTAMP_TZ, 6), (Kind.TIMESTAMP, 6))
    assert (kinds["kv"][0], kinds["r"][0], kinds["v"]) == (Kind.UNORDERED, Kind.OTHER, (Kind.DECIMAL, 0))


def test_sqlite_schema():
    ddl = """
        CREATE TABLE IF NOT EXISTS "t" (k INTEGER PRIMARY KEY AUTOINCREMENT, [ts] TEXT COLLATE NOCASE, -- it's
            `v` DECIMAL(5, 2) NOT NULL, bare, n NUMERIC, 'big' UNSIGNED BIG INT,
            FOREIGN KEY (k) REFERENCES u);
        CREATE TABLE sqlite_sequence(name,seq);
        CREATE VIRTUAL TABLE words USING fts5(a)
        /* words(a) */;
        CREATE TRIGGER x AFTER INSERT ON t BEGIN DELETE FROM u; END;"""
    assert [(c.name, c.type and (c.type.kind, c.type.scale)) for c in columns(ddl, "sqlite", "T")] == [
        ("k", (Kind.INTEGER, None)),
        ("ts", (Kind.TEXT, None)),
        ("v", (Kind.DECIMAL, 2)),
        ("bare", None),
        ("n", (Kind.DECIMAL, None)),
        ("big", (Kind.INTEGER, None)),
    ]


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("CREATE TEMP TABLE t (v int, ts timestamp, k int)", "v ts k"),
        ("INSERT INTO t SELECT * FROM u; ANALYZE t; SET work_mem = '1GB'", "k ts v"),
        ("CREATE TABLE IF NOT EXISTS t (other int)", ""),
        ("CREATE TEMP TABLE IF NOT EXISTS t (v numeric, ts timestamp, k int)", ""),
        ("SELECT * INTO TEMP t FROM u", ""),
        ("WITH a AS (FROM u) SELECT * INTO TEMPORARY TABLE t FROM a", ""),
        ("CREATE TEMP VIEW t AS FROM u; CREATE TABLE t (v int, ts timestamp, k int)", ""),
        ("CACHE TABLE t AS SELECT * FROM u", ""),
        ("DO $$ BEGIN ALTER TABLE t ALTER v TYPE int; END $$", ""),
        ("SELECT pg_catalog.set_config('search_path', 'archive', false)", ""),
        ("CREATE TEMP TABLE {{ name }} (a int)", ""),
        ("ALTER TABLE t ADD PRIMARY KEY (k), OWNER TO me", "k ts v"),
        ("ALTER TABLE t ADD COLUMN w int", ""),
        ("ALTER TABLE ONLY t ALTER v SET DATA TYPE text", ""),
        ("ALTER TABLE u RENAME TO t", ""),
        ("DROP TABLE IF EXISTS u, public.t", ""),
        ("CREATE OR REPLACE TABLE t AS SELECT 1", ""),
        ("CREATE TABLE t (LIKE u, w int)", ""),
        ("SET search_path = archive", ""),
        ("BEGIN; CREATE TEMP TABLE t (a int); ROLLBACK", ""),
        ("DROP TABLE t; CREATE TABLE archive.t (a int)", ""),
    ],
)
def test_the_script_changes_the_schema(script, names):
    found = clause_of(f"{script}; FROM t @G", schema=SMALL).relation.columns or ()
    assert " ".join(column.name for column in found) == names


def test_a_later_statement_does_not_count():
    assert clause_of("FROM t @G; CREATE TABLE t (a int)").relation.columns is None


def test_a_name_in_two_schemas_is_not_guessed():
    ddl = "CREATE TABLE a.t (k int, ts timestamp, v int); CREATE TABLE b.t (x int)"
    assert columns(ddl, "postgres") is None
    assert len(columns(ddl, "postgres", "a.t")) == 3


def test_spark_may_move_partition_columns():
    table = "CREATE TABLE t (k INT, ts TIMESTAMP, v INT)"
    assert columns(f"{table} USING parquet PARTITIONED BY (k)", "spark") is None
    assert [c.name for c in columns(f"{table} PARTITIONED BY (p STRING)", "spark")] == ["k", "ts", "v", "p"]


def test_a_mapping_may_hold_constraints_and_unknown_types():
    schema = {"t": {"k": "serial NOT NULL", "ts": "", "v": "my_domain", "w": "time); DROP TABLE t; --"}}
    assert columns({"t": {**schema["t"], "v": "numeric(3,-2)"}}, "postgres")[2].type.scale == -2
    assert [column.type and column.type.sql for column in columns(schema, "postgres")] == [
        "INTEGER",
        *[None] * 3,
    ]
