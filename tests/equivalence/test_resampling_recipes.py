"""Each query in docs/recipes.md gives the rows that the page shows."""

import re
from pathlib import Path

import pytest

from .model import inexact
from .table import Table
from .test_resampling import as_grafana_would

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")
RECIPES = re.findall(r"^## (.*)\n(?:(?!## ).*\n)*?```sql\n([^`]*)```\n\n((?:\|.*\n)+)", PAGE, re.MULTILINE)

# The columns of each table, then its rows.
TABLES = {
    "readings": """device int, ts timestamp, temperature double, status text
        7, 2026-01-05 09:59, 20, ok
        7, 2026-01-05 10:04, 21, ok
        7, 2026-01-05 10:06, 22, ok
        7, 2026-01-05 10:21, 25, hot
        7, 2026-01-05 10:26, 26, hot""",
    "devices": "id int \n 7 \n 8",
    "signups": """country text, plan text, ts timestamptz
        DE, free, 2026-03-28 22:59Z
        DE, free, 2026-03-28 23:00Z
        DE, free, 2026-03-29 21:59Z
        DE, free, 2026-03-29 22:00Z
        AT, pro, 2026-03-30 12:00Z""",
    "countries": "country text \n DE \n AT",
    "plans": "plan text \n free \n pro",
    "balances": """customer int, day date, balance decimal(9,2)
        1, 2026-01-01, 100
        1, 2026-01-03, 62.5
        2, 2026-01-04, 10""",
    "customers": "id int, signup date, churn date \n 1, 2026-01-01, 2026-01-04 \n 2, 2026-01-03, NULL",
    "trades": """symbol text, ts timestamp, price double
        ACME, 2026-04-01 09:30, 10
        ACME, 2026-04-01 15:00, 12
        ACME, 2026-04-02 11:00, 13
        ACME, 2026-04-07 10:00, 12.5""",
    "symbols": "symbol text \n ACME",
    "sessions": "opens date, closes date \n 2026-04-01, 2026-04-03 \n 2026-04-06, 2026-04-08",
    "rates": """currency text, day date, rate decimal(6,4)
        USD, 2026-01-30, 1.08
        USD, 2026-02-02, 1.07
        USD, 2026-02-27, 1.09
        USD, 2026-03-30, 1.10
        USD, 2026-03-31, 1.11
        USD, 2026-04-17, 1.12""",
    "meter_readings": """meter int, ts timestamptz, kwh decimal(9,1)
        1, 2026-03-27 18:00Z, 1000
        1, 2026-03-29 06:30Z, 1036.5
        1, 2026-03-31 06:00Z, 1084""",
}


def cells(line: str, between: str) -> list[str | None]:
    return [None if cell.strip() == "NULL" else cell.strip() for cell in line.split(between)]


def table_of(text: str) -> Table:
    heading, *rows = (cells(line, ", ") for line in text.splitlines())
    return Table.of(dict(map(str.split, heading)), rows)


def shown(markdown: str) -> Table:
    heading, _, *rows = (cells(line.strip("|"), "|") for line in markdown.splitlines())
    patterns = {
        "numeric": r"[\d.]+",
        "date": r"[\d-]+",
        "timestamp": r"[\d :-]+",
        "timestamptz": r".*\+\d\d",
        "text": ".*",
    }
    kinds = {
        name: next(
            kind for kind, pattern in patterns.items() if re.fullmatch(pattern, next(filter(None, column)))
        )
        for name, *column in zip(heading, *rows, strict=True)
    }
    table = Table.of(kinds, rows)
    for row in table.rows:
        row |= {name: inexact(value, value) for name, value in row.items() if isinstance(value, float)}
    return table


def test_every_query_on_the_page_shows_its_rows():
    assert len(RECIPES) == PAGE.count("```sql") > 0


@pytest.mark.parametrize(("title", "sql", "rows"), RECIPES, ids=[title for title, *_ in RECIPES])
def test_recipe(bench, title, sql, rows, schema):
    for name in set(re.findall(r"(?:FROM|JOIN) (\w+)", sql)) & set(TABLES):
        bench.load(table_of(TABLES[name]), name)
    pasted = as_grafana_would(
        bench.compile(sql, schema), "2026-01-05T10:00:00Z", "2026-01-05T10:30:00Z", 600_000
    )
    bench.expect_compiled(pasted, shown(rows), any_types=True)
