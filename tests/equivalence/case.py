"""A case is a table and a clause. The files in `cases/` hold them, most with their answers."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from . import model
from .notation import options_of, read_clause
from .table import Table
from .versions import has

FOLDER = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Case:
    table: Table
    clause: str  # what stands between the brackets
    session_zone: str = "UTC"
    name: str = ""
    listed: Table | None = None  # the table s, for FOR EACH
    answer: list[list] | None = None  # the whole result as written down, which holds the model to account
    not_on: tuple[str, ...] = ()
    past_a_limit: str | None = None  # of docs/engines.md: the message that may come in place of the rows

    def expected(self, engine: str = "duckdb") -> Table:
        """The engine decides only the types of aggregates."""
        clause = read_clause(self.clause, self.table.columns, self.session_zone, self.listed, engine)
        appended = {clause.bin_start: self.table.columns[clause.time], clause.is_generated: "boolean"}
        appended.pop(None, None)
        return Table(clause.columns | appended, model.gap_fill(clause, self.table.rows))

    def runs_on(self, engine: str) -> bool:
        return engine not in self.not_on and has(engine, *self.table.columns.values())

    def in_session_zone(self) -> "Case":
        """The same case, with its TIME ZONE as the session's zone."""
        return replace(
            self,
            clause=re.sub(r" TIME ZONE '.*?'", "", self.clause),
            session_zone=options_of(self.clause)["TIME ZONE"].strip("'"),
            name=f"{self.name} (session zone)",
            not_on=(*self.not_on, "sqlite"),
        )

    def __str__(self) -> str:
        listed = f"and s:\n{self.listed}" if self.listed else ""
        return f"GAP FILL ({self.clause})\nsession zone {self.session_zone}, input t:\n{self.table}{listed}"


def load_cases() -> list[Case]:
    entries = []
    for path in sorted(FOLDER.glob("*.json")):
        entries += [(path.stem, entry) for entry in json.loads(path.read_bytes())]
    for path in sorted(FOLDER.glob("*.yaml")):
        # The base loader leaves every scalar as text, so no digit is lost to a float or a datetime.
        entries += [(path.stem, entry) for entry in yaml.load(path.read_bytes(), yaml.BaseLoader)]
    cases = [_case(file, entry) for file, entry in entries]
    return cases + [case.in_session_zone() for case in cases if "TIME ZONE" in case.clause]


def _case(file: str, entry: dict) -> Case:
    def cells(rows):
        return [[None if cell == "null" else cell for cell in row] for row in rows]

    def table(written):
        return Table.of(written["columns"], cells(written["rows"]))

    answer = entry["rows"] + entry["added"] if "added" in entry else entry.get("result")
    clause = re.sub(r"^GAP FILL \((.*)\)$", r"\1", entry["clause"])
    return Case(
        table(entry),
        clause,
        entry.get("session_zone", "Pacific/Chatham" if "TIME ZONE" in clause else "UTC"),
        name=f"{file}: {entry['name']}",
        listed=table(entry["s"]) if "s" in entry else None,
        answer=answer and cells(answer),
        not_on=tuple(entry.get("not_on", ())),
        past_a_limit=entry.get("past_a_limit"),
    )
