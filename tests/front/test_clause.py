"""Each way to write the parts of a clause, and the IR that it gives."""

import pytest

from gfc import compiler
from gfc.ir import Expression, Kind, Length, Method, TimeLiteral, Unit
from tests.front.helpers import CLAUSE, HOURLY, SMALL, TARGETS, clause_of, options

SECOND = 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND


@pytest.mark.parametrize(
    ("written", "unit", "amount"),
    [
        ("INTERVAL 15 MINUTES", Unit.NANOS, 15 * MINUTE),
        ("interval '15' minute", Unit.NANOS, 15 * MINUTE),
        ("INTERVAL '1 hour 30 minutes'", Unit.NANOS, 90 * MINUTE),
        ("INTERVAL 1 HOUR 30 MINUTES", Unit.NANOS, 90 * MINUTE),
        ("INTERVAL 1 HOUR -30 MINUTES", Unit.NANOS, 30 * MINUTE),
        ("INTERVAL '1 02:30' DAY TO MINUTE", Unit.NANOS, DAY + 150 * MINUTE),
        ("INTERVAL '2:03.5' MINUTE TO SECOND", Unit.NANOS, 123_500_000_000),
        ("INTERVAL '00:15:00'", Unit.NANOS, 15 * MINUTE),
        ("INTERVAL '1 day 02:00'", Unit.NANOS, 26 * HOUR),
        ("INTERVAL 'P1DT15M'", Unit.NANOS, DAY + 15 * MINUTE),
        ("'15 min'::interval", Unit.NANOS, 15 * MINUTE),
        ("CAST('2 weeks' AS INTERVAL)", Unit.NANOS, 14 * DAY),
        ("INTERVAL 0.1 SECOND", Unit.NANOS, SECOND // 10),
        ("2 * INTERVAL 1 HOUR - INTERVAL 5 MINUTES", Unit.NANOS, 115 * MINUTE),
        ("(INTERVAL 1 HOUR + INTERVAL 1 DAY) / 5 * 2", Unit.NANOS, 10 * HOUR),
        ("INTERVAL 2 QUARTERS", Unit.MONTHS, 6),
        ("INTERVAL '1-6' YEAR TO MONTH", Unit.MONTHS, 18),
        ("60 * 1000", Unit.STEPS, 60_000),
    ],
)
@pytest.mark.parametrize("target", TARGETS)
def test_lengths(written, unit, amount, target):
    clause = options(f"ORDER BY ts BIN WIDTH {written} MAX GAP {written} BIN_START", target)
    assert clause.grid.bin_width == clause.max_gap == Length(unit, amount)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("'1970-01-02'", TimeLiteral(DAY)),
        ("DATE '1969-12-31'", TimeLiteral(-DAY)),
        ("TIMESTAMP '1970-01-01 01:30'", TimeLiteral(90 * MINUTE)),
        ("TIMESTAMP_NTZ '1970-01-01T00:00:01.25'", TimeLiteral(1_250_000_000)),
        ("TIMESTAMP WITH TIME ZONE '1970-01-01 00:00:00-05:30'", TimeLiteral(0, -19_800)),
        ("('1970-01-01T00:00Z')", TimeLiteral(0, 0)),
        ("'1970-01-01 00:00 Asia/Tokyo'", TimeLiteral(0, 9 * 3600)),
        ("'1970-1-2'::timestamp", TimeLiteral(DAY)),
        ("CAST('1970-01-02' AS DATE)", TimeLiteral(DAY)),
        (":start", Expression(":start")),
        ("(SELECT min(ts) FROM t)", Expression("(SELECT min(ts) FROM t)")),
    ],
)
@pytest.mark.parametrize("target", TARGETS)
def test_points(written, expected, target):
    clause = options(f"{HOURLY} FROM {written} TO {written} ALIGN TO {written}", target)
    assert (clause.start, clause.end) == (expected, expected)
    assert clause.grid.origin == expected


def test_integer_axis():
    clause = options("ORDER BY n BIN WIDTH 10 ALIGN TO -3 FROM -20 TO 40")
    assert (clause.grid.origin, clause.start, clause.end) == (-3, -20, 40)


def test_methods_and_constants():
    fills = options(
        f"{HOURLY} FILL (a LINEAR, b FORWARD FILL, c BACKWARD FILL, d NULL, e CONSTANT - 1.5,"
        " f CONSTANT 'it''s', g CONSTANT DATE '2026-01-31', h CONSTANT NULL, i CONSTANT abs(-1))"
    ).fills
    assert [fill.method for fill in fills[:4]] == [Method.LINEAR, Method.FFILL, Method.BFILL, Method.NULL]
    literals = [Expression(sql, is_literal=True) for sql in ("-1.5", "'it''s'", "'2026-01-31'", "NULL")]
    assert [fill.constant for fill in fills[4:]] == [*literals, Expression("abs(-1)")]


def test_tie_break_columns_sort_null_as_the_smallest():
    keys = options(
        "ORDER BY ts ASC, a, b DESC, c NULLS LAST, d DESC NULLS FIRST BIN WIDTH 1 FILL (a FFILL)"
    ).tie_break
    assert [(key.column.name, key.descending, key.nulls_first) for key in keys] == [
        ("a", False, True),
        ("b", True, False),
        ("c", False, False),
        ("d", True, True),
    ]


def test_a_zone_gets_its_proper_letter_case():
    assert options(f"{HOURLY} TIME ZONE 'europe/BERLIN'").grid.zone == "Europe/Berlin"


@pytest.mark.parametrize("target", TARGETS)
def test_no_word_is_reserved(target):
    clause = options(
        "PARTITION BY gap, partition, max ORDER BY width BIN WIDTH 1"
        " FILL (fill FORWARD FILL, linear LINEAR, bin NULL) BIN_START AS align IS_GENERATED",
        target,
    )
    columns = [*clause.partition, clause.time, *(fill.column for fill in clause.fills), clause.bin_start]
    assert " ".join(column.name for column in columns) == "gap partition max width fill linear bin align"
    assert clause.is_generated.sql == "is_generated"


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("postgres", ["mixed", '"Mixed2"', '"a ""b"', '"order"', '"größe"', '"c`d"']),
        ("spark", ["Mixed", "Mixed2", '`a "b`', "`order`", "`größe`", "`c``d`"]),
    ],
)
def test_names_are_quoted_for_the_target(target, expected):
    clause = options(f'PARTITION BY t.Mixed, "Mixed2", `a "b`, order, größe, `c``d` {HOURLY}', target)
    assert [column.sql for column in clause.partition] == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (":seconds * INTERVAL 1 SECOND", Length(Unit.NANOS, SECOND, ":seconds")),
        ("INTERVAL 5 MINUTES * $1 / 2", Length(Unit.NANOS, 150 * SECOND, "$1")),
        ("INTERVAL (:n + 1) MONTH", Length(Unit.MONTHS, 1, "(:n + 1)")),
        ("2 * :n % 5 * INTERVAL 1 HOUR", Length(Unit.NANOS, HOUR, "2 * :n % 5")),
        ("(abs(:n) * INTERVAL 1 DAY)", Length(Unit.NANOS, DAY, "abs(:n)")),
        ("CAST(:n AS int) * INTERVAL 1 DAY", Length(Unit.NANOS, DAY, "CAST(:n AS int)")),
        (
            "CASE WHEN :a THEN 1 + 1 END * INTERVAL 1 DAY",
            Length(Unit.NANOS, DAY, "CASE WHEN :a THEN 1 + 1 END"),
        ),
        ("$__interval_ms * INTERVAL 1 MILLISECOND", Length(Unit.NANOS, 10**6, "$__interval_ms")),
        ("INTERVAL '${step} seconds'", Length(Unit.NANOS, SECOND, "${step}")),
        ("(SELECT max(n) FROM u)", Length(Unit.STEPS, 1, "(SELECT max(n) FROM u)")),
        ("60 * :n", Length(Unit.STEPS, 60, ":n")),
        (":n / 2 + 1", Length(Unit.STEPS, 1, ":n / 2 + 1")),
    ],
)
@pytest.mark.parametrize("target", TARGETS)
def test_lengths_known_at_run_time(written, expected, target):
    clause = options(
        f"ORDER BY ts BIN WIDTH {written} MAX GAP {written} FILL (v FFILL WITHIN {written})", target
    )
    assert clause.grid.bin_width == clause.max_gap == clause.fills[0].within == expected


@pytest.mark.parametrize("target", TARGETS)
def test_grafana_macros_pass_through(target):
    clause = options(
        f"{HOURLY} FROM $__timeFrom() TO coalesce(${{end}}, $__timeTo()) ALIGN TO '${{day}}'", target
    )
    values = [clause.start.sql, clause.end.sql, clause.grid.origin.sql]
    assert values == ["$__timeFrom()", "coalesce(${end}, $__timeTo())", "'${day}'"]


@pytest.mark.parametrize(
    ("written", "start", "end"), [("FROM 1", 1, None), ("TO 2", None, 2), ("TO 2 BIN_START FROM 1", 1, 2)]
)
def test_either_bound_may_stand_alone(written, start, end):
    clause = options(f"ORDER BY n BIN WIDTH 1 {written}")
    assert (clause.start, clause.end) == (start, end)


def test_aggregates():
    clause = options(
        f"{HOURLY} AGGREGATE (count(*) AS k, MAX(t.v) AS v, sum(DISTINCT v) AS s, min(v + 1) AS m)"
        " FILL (v NEAREST) BIN_START AS d",
        schema=SMALL,
    )
    found = [(a.column.name, a.sql, a.function, a.argument and a.argument.name) for a in clause.aggregates]
    assert found == [
        ("k", "count(*)", "count", None),
        ("v", "MAX(t.v)", "max", "v"),
        ("s", "sum(DISTINCT v)", None, None),
        ("m", "min(v + 1)", None, None),
    ]
    assert clause.aggregates[1].argument.type.kind is Kind.DECIMAL
    assert (clause.fills[0].column, clause.fills[0].method) == (clause.aggregates[1].column, Method.NEAREST)
    assert (clause.one_row_per_bin, clause.relation.label) == (True, "t")


def test_aggregates_over_a_join_lose_their_qualifiers():
    sql = (
        f"FROM t JOIN (SELECT 1 AS k, 2 AS w) u USING (k) GAP FILL ({HOURLY} AGGREGATE (sum(t.v * u.w) AS v))"
    )
    assert clause_of(sql, schema=SMALL).aggregates[0].sql == "sum(v * w)"


def test_one_row_per_bin_frees_the_names_of_other_columns():
    assert options(f"{HOURLY} ONE ROW PER BIN BIN_START AS k", schema=SMALL).bin_start.name == "k"


@pytest.mark.parametrize("target", TARGETS)
def test_the_bounds_of_for_each_read_its_columns(target):
    series = "(SELECT k, a AS bin_start, b AS hour FROM u)"
    clause = options(f"PARTITION BY k {HOURLY} FOR EACH {series} FROM bin_start TO hour BIN_START", target)
    assert (clause.for_each, clause.start.sql, clause.end.sql) == (series, "bin_start", "hour")
    clause = options(f'{HOURLY} FOR EACH (SELECT * FROM u) FROM "a" TO coalesce(b, current_date)', target)
    assert (clause.start.sql, clause.end.sql) == ("a", "coalesce(b, current_date)")
    empty = options("ORDER BY n BIN WIDTH 1 FOR EACH (SELECT 1) FROM 2 TO 1")
    assert (empty.start, empty.end) == (2, 1)


def test_clauses_and_buckets_inside_a_clause_are_compiled(spliced):
    sql = (
        f"FROM u GAP FILL ({HOURLY} AGGREGATE (max(time_bucket('1 day', a)) AS a)"
        f" FOR EACH (SELECT time_bucket('1 day', ts) AS b FROM t {CLAUSE}) FROM b TO b)"
    )
    (_, outer, *_), _ = compiler.clauses(sql, "postgres")
    assert outer.aggregates[0].sql == "max(<bucket a>)"
    assert outer.for_each == "(SELECT <bucket ts> AS b FROM <t> AS t)"


def test_the_words_of_resampling_are_not_reserved():
    clause = options(
        "PARTITION BY one, row, per, each ORDER BY monday BIN WIDTH 1"
        " AGGREGATE (sum(within) AS within, max(aggregate) AS nearest, min(for) AS aggregate)"
        " FILL (within NEAREST WITHIN 2, nearest FFILL, aggregate CONSTANT 0)"
    )
    columns = [*clause.partition, clause.time, *(fill.column for fill in clause.fills)]
    assert " ".join(column.name for column in columns) == "one row per each monday within nearest aggregate"


@pytest.mark.parametrize(
    ("written", "days", "is_unaligned"),
    [
        ("INTERVAL 1 WEEK", None, True),
        (":n * INTERVAL '2 weeks'", None, True),
        ("INTERVAL 7 DAYS", None, False),
        ("INTERVAL 1 WEEK 1 DAY", None, False),
        ("INTERVAL 1 WEEK ALIGN TO monday", 4, False),
        ("INTERVAL 1 WEEK ALIGN TO THURSDAY", 0, False),
        ("INTERVAL 1 WEEK ALIGN TO SUNDAY", 3, False),
    ],
)
def test_weeks(written, days, is_unaligned):
    grid = options(f"ORDER BY ts BIN WIDTH {written}").grid
    assert grid.origin == (None if days is None else TimeLiteral(days * DAY))
    assert grid.in_unaligned_weeks == is_unaligned


def test_a_templated_zone():
    grid = options(f"{HOURLY} TIME ZONE '{{{{ var('zone') }}}}'").grid
    assert (grid.zone, grid.zone_template) == (None, "'{{ var('zone') }}'")
