"""Each way to write the parts of a clause, and the IR that it gives."""

import pytest

from gfc.ir import Expression, Length, Method, TimeLiteral, Unit
from tests.front.helpers import HOURLY, TARGETS, options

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
    assert clause.bounds == (expected, expected)
    assert clause.grid.origin == expected


def test_integer_axis():
    clause = options("ORDER BY n BIN WIDTH 10 ALIGN TO -3 FROM -20 TO 40")
    assert (clause.grid.origin, clause.bounds) == (-3, (-20, 40))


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
