"""`.gitattributes`, as real git reads it."""

import subprocess
from pathlib import Path

import pytest

from tests.dbt.conftest import MODEL, read, write

pytestmark = pytest.mark.usefixtures("project")


def marked():
    subprocess.run(["git", "init", "--quiet"], check=True)
    files = [str(path) for path in Path("models").rglob("*sql")]
    command = ["git", "check-attr", "-z", "linguist-generated", "--", *files]
    fields = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\0")
    return sorted(name for name, value in zip(fields[::3], fields[2::3], strict=False) if value == "true")


def test_only_generated_models_are_marked(gfc_dbt):
    write("models/a [b]*é.gfsql", MODEL)
    for name in ("a bé", "plain", "own"):
        write(f"models/{name}.sql", "select 1")
    write("models/own.gfsql", MODEL)
    gfc_dbt()
    assert marked() == ["models/a [b]*é.sql", "models/filled.sql"]


def test_other_lines_stay_as_they_are(gfc_dbt):
    before, after = "*.csv  -text\r\nmodels/mine.sql linguist-generated=true", "*.png binary\r\n"
    write(".gitattributes", before)
    gfc_dbt()
    write(".gitattributes", read(".gitattributes") + after)
    write("models/second.gfsql", MODEL)
    gfc_dbt("models/second.gfsql")
    assert marked() == ["models/filled.sql", "models/second.sql"]
    assert "\n" not in read(".gitattributes").replace("\r\n", "")
    for source in Path("models").glob("*.gfsql"):
        source.unlink()
    gfc_dbt()
    assert read(".gitattributes") == f"{before}\r\n{after}"
