"""Each case gives real Spark's rows on the three other engines, with and without a schema."""

import re
from pathlib import Path

import pytest

import gfc
from tests.from_spark import data

PLACEHOLDER = re.compile(r"(?<![:\w]):\w|[%?]")
BATCH = 45  # expressions in one Spark query


@pytest.fixture(scope="module")
def reference(spark):
    data.load(spark)
    # Generating code takes Spark longer than these few rows do.
    settings = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
    before = {key: spark.session.conf.get(key) for key in settings}
    for key, value in settings.items():
        spark.session.conf.set(key, value)
    yield spark
    for key, value in before.items():
        spark.session.conf.set(key, value)


def read_cases(name):
    """Yields the SQL of each line, and where it may be refused."""
    for line in (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            sql, _, marks = line.partition("  -- ")
            yield sql, marks.split()


def _lowered(names):
    return [name.lower() for name in names]


def faults(targets, sql, marks, expected, columns=None):
    found = []
    for name, (engine, schema) in targets.items():
        for given, labels in ((schema, {name}), (None, {name, "bare", f"{name}.bare"})):
            where = f"{name}{'' if given else ' without a schema'}: {sql}"
            try:
                translated = gfc.compile(sql, name, given, from_dialect="spark")
                if added := set(PLACEHOLDER.findall(translated)) - set(
                    PLACEHOLDER.findall(sql.replace(" % ", ""))
                ):
                    found.append(f"{where}\n  a driver would take {added} for a parameter")
                result = engine.query(translated)
                rows = result.rows()
            except gfc.Error as error:
                if labels.isdisjoint(marks):
                    found.append(f"{where}\n  {error}")
                continue
            is_ordered = "ORDER BY" in sql.rpartition(")")[2]
            names = _lowered if "GAP FILL" in sql else list  # Spark keeps the clause's letter case
            if not data.same_rows(expected, rows, name == "sqlite", is_ordered):
                found.append(f"{where}\n  Spark: {expected}\n  got:   {rows}")
            elif columns and names(result.columns) != names(columns):
                found.append(f"{where}\n  Spark: {columns}\n  got:   {result.columns}")
    return found


def check_expressions(reference, targets, form, cases):
    found = []
    for start in range(0, len(cases), BATCH):
        batch = cases[start : start + BATCH]
        rows = reference.query(form.format(", ".join(sql for sql, _ in batch))).rows()
        for position, (sql, marks) in enumerate(batch, 1):
            found += faults(targets, form.format(sql), marks, [(row[0], row[position]) for row in rows])
    assert not found, "\n".join(found)


def test_expressions(reference, targets):
    check_expressions(reference, targets, "SELECT id, {} FROM facts", list(read_cases("expressions")))


def test_aggregates(reference, targets):
    check_expressions(
        reference, targets, "SELECT k, {} FROM facts GROUP BY k", list(read_cases("aggregates"))
    )


def test_times_where_the_clocks_change(reference, targets):
    zoned = {name: target for name, target in targets.items() if name != "sqlite"}
    cases = [case for case in read_cases("expressions") if data.names_a_time(case[0])]
    engines = [reference, *(engine for engine, _ in zoned.values())]
    try:
        for engine in engines:
            engine.set_zone("Europe/Berlin")
        check_expressions(reference, zoned, "SELECT id, {} FROM facts", cases)
    finally:
        for engine in engines:
            engine.set_zone("UTC")


@pytest.mark.parametrize("name", ["queries", "clauses"])
def test_queries(reference, targets, name):
    found = []
    for sql, marks in read_cases(name):
        result = reference.query(gfc.compile(sql, "spark", from_dialect="spark"))
        found += faults(targets, sql, marks, result.rows(), result.columns)
    assert not found, "\n".join(found)
