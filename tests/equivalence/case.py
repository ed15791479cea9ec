"""A case is a table and a clause. The files in `cases/` hold them, most with their answers."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from . import model
from .notation import options_of, read_clause
from .table import Table

FOLDER = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Case:
    table: Table
    clause: str  # what stands between the brackets
    session_zone: str = "UTC"
    name: str = ""
    added: Table | None = None  # the answer as written down, which holds the model to account
    not_on: tuple[str, ...] = ()
    past_a_limit: bool = False  # of docs/engines.md: the engine may fail, but never give a wrong row

    def read(self) -> model.Clause:
        return read_clause(self.clause, self.table.columns, self.session_zone)

    def expected(self) -> Table:
        clause = self.read()
        appended = {clause.bin_start: self.table.columns[clause.time], clause.is_generated: "boolean"}
        appended.pop(None, None)
        return Table(self.table.columns | appended, model.gap_fill(clause, self.table.rows))

    def runs_on(self, engine: str) -> bool:
        """Postgres has no nanoseconds, DuckDB no zoned ones, and SQLite no session zone."""
        lacks = {"postgres": {"timestamp_ns", "timestamptz_ns"}, "duckdb": {"timestamptz_ns"}}
        return engine not in self.not_on and not lacks.get(engine, set()) & set(self.table.columns.values())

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
        return f"GAP FILL ({self.clause})\nsession zone {self.session_zone}, input:\n{self.table}"


def load_cases() -> list[Case]:
    entries = [("common_faults", entry) for entry in json.loads((FOLDER / "common_faults.json").read_bytes())]
    for path in sorted(FOLDER.glob("*.yaml")):
        # The base loader leaves every scalar as text, so no digit is lost to a float or a datetime.
        entries += [(path.stem, entry) for entry in yaml.load(path.read_bytes(), yaml.BaseLoader)]
    cases = [_case(file, entry) for file, entry in entries]
    return cases + [case.in_session_zone() for case in cases if "TIME ZONE" in case.clause]


def _case(file: str, entry: dict) -> Case:
    def table(rows):
        return Table.of(
            entry["columns"], [[None if cell == "null" else cell for cell in row] for row in rows]
        )

    clause = re.sub(r"^GAP FILL \((.*)\)$", r"\1", entry["clause"])
    return Case(
        table(entry["rows"]),
        clause,
        entry.get("session_zone", "Pacific/Chatham" if "TIME ZONE" in clause else "UTC"),
        name=f"{file}: {entry['name']}",
        added=table(entry["added"]) if "added" in entry else None,
        not_on=tuple(entry.get("not_on", ())),
        past_a_limit="past_a_limit" in entry,
    )
