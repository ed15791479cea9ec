from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import jinja2
import pytest

from gfc.cli import main
from gfc.errors import Error

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "dbt"
SETTINGS = "name: shop\nvars:\n  gfc_targets: [duckdb, postgres]\n"
CLAUSE = "GAP FILL (PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v FFILL))"
MODEL = f"select *\nfrom {{{{ ref('readings') }}}} {CLAUSE}\n"
TYPES = """\
models:
  - name: readings
    columns:
      - {name: device, data_type: text}
      - {name: ts, data_type: timestamp}
      - {name: v, data_type: integer}
"""
CHANGED_MODEL = MODEL.replace("1 HOUR", "2 HOURS")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def read(path):
    return Path(path).read_bytes().decode()


class Relation(str):
    schema = None
    identifier = property(str)


def render(template, adapter):
    def raise_compiler_error(message):
        raise Error(message)

    return jinja2.Template(template).render(
        target=SimpleNamespace(type=adapter),
        exceptions=SimpleNamespace(raise_compiler_error=raise_compiler_error),
        ref=Relation,
        var=lambda name, default=1: default,
        config=lambda **_: "",
        is_incremental=lambda: True,
    )


@pytest.fixture
def gfc_dbt(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(["dbt", *map(str, words)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def project(gfc_dbt):
    """Makes the current folder a project with one source, `models/filled.gfsql`."""
    write("dbt_project.yml", SETTINGS)
    write("models/filled.gfsql", MODEL)


@pytest.fixture
def typed(project):
    """Gives the model's columns their types, so that there is nothing to hint at."""
    write("models/types.yml", TYPES)
