"""Installed from a wheel or from a git URL, gfc compiles outside the checkout."""

import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
QUERY = """
WITH t(n, v) AS (VALUES (1, 10), (3, 30))
SELECT * FROM t GAP FILL (ORDER BY n BIN WIDTH 1 FILL (v LINEAR)) ORDER BY n
"""


def run(*command, cwd: Path, stdin: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, input=stdin, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path) -> Path:
    """A copy of the working tree, so that changes are tested before they are committed."""
    ignored = shutil.ignore_patterns(
        ".git", ".venv", ".tools", ".*_cache", ".hypothesis", "__pycache__", "dist"
    )
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)


def check_install(requirement: str, source: Path) -> None:
    """Installs into a new environment that borrows this one's dependencies, but not its gfc."""
    home = source.parent
    prefix = home / "environment"
    venv.create(prefix, symlinks=True)
    python, command = prefix / "bin" / "python", prefix / "bin" / "gfc"
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "wheels", requirement, cwd=home)
    (wheel,) = (home / "wheels").glob("gap_fill_compiler-*-py3-none-any.whl")
    run(*pip, "--python", python, "install", "--no-deps", "--no-index", wheel, cwd=home)
    shutil.rmtree(source)
    (packages,) = prefix.glob("lib/*/site-packages")
    # Python reads no .pth file in a folder that is added this way, so the editable install stays unseen.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    location = run(python, "-c", "import gfc; print(gfc.__file__)", cwd=home)
    assert Path(location.strip()).resolve().is_relative_to(packages.resolve())
    assert (packages / "gfc" / "py.typed").exists()
    assert list(packages.glob("gap_fill_compiler-*.dist-info/licenses/LICENSE"))
    for target in "postgres", "duckdb", "spark", "sqlite":
        sql = run(command, "compile", "-", "--target", target, cwd=home, stdin=QUERY)
        assert sql != QUERY and sql.endswith("ORDER BY n\n")
    assert run(python, "-m", "gfc", "compile", "-", "--target", "sqlite", cwd=home, stdin=QUERY) == sql
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(sql).fetchall() == [(1, 10), (2, 20), (3, 30)]


def test_wheel_built_from_the_source_distribution(source):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)
    (wheel,) = (source / "dist").glob("*.whl")
    check_install(str(wheel), source)


def test_git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(*git, "init", cwd=source)
    run(*git, "add", ".", cwd=source)
    run(*git, "commit", "--no-verify", "--message", "Snapshot", cwd=source)
    check_install(f"git+{source.as_uri()}", source)
