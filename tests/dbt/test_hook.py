"""The hook, with real git. One test installs it with real pre-commit and makes real commits."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dbt.conftest import CHANGED_MODEL, MODEL, ROOT, SETTINGS, read, write

SOURCE, OUTPUT = "shop/models/filled.gfsql", "shop/models/filled.sql"


def run(*words, check=True):
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert not (check and result.returncode), result.stdout
    return result


def git(*words):
    return run("git", *words).stdout


@pytest.fixture
def repository(tmp_path, monkeypatch, gfc_dbt):
    """Makes the current folder a repository, with a dbt project in a subfolder and nothing staged."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    settings = write(tmp_path / "gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git("init", "--initial-branch=main", "work")
    monkeypatch.chdir("work")
    write("shop/dbt_project.yml", SETTINGS)
    write(SOURCE, MODEL)


def publish(folder):
    """Commits this checkout, as it is now, to a repository that pre-commit can clone."""
    shutil.copytree(ROOT / "gfc", folder / "gfc", ignore=shutil.ignore_patterns("__pycache__"))
    for name in [
        ".pre-commit-hooks.yaml",
        "LICENSE",
        "README.md",
        "grammar.lark",
        "pyproject.toml",
        "targets",
    ]:
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    for words in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        git("-C", folder, *words)
    return folder.as_uri(), git("-C", folder, "rev-parse", "HEAD").strip()


def refused(*words):
    """Tries a commit that must fail, and returns what the hook said."""
    result = run("git", "commit", "-m", "Change", *words, check=False)
    assert result.returncode == 1, result.stdout
    return result.stdout


def commit(*words):
    assert "Passed" in git("commit", "-m", "Change", *words)


@pytest.mark.usefixtures("repository")
def test_real_commits(tmp_path, monkeypatch, gfc_dbt):
    url, revision = publish(tmp_path / "gfc")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PIP_NO_COMPILE", "0")  # pip reads this as "compile: false"; it saves seconds
    write(
        ".pre-commit-config.yaml", f"repos:\n- repo: {url}\n  rev: '{revision}'\n  hooks:\n  - id: gfc-dbt\n"
    )
    run(sys.executable, "-m", "pre_commit", "install", "--install-hooks")
    assert not list((tmp_path / "pre-commit").glob("*/py_env*/bin/dbt"))

    # A new output is untracked, which pre-commit alone would let pass.
    git("add", ".")
    assert f"wrote {OUTPUT}" in refused()
    assert f"git add {OUTPUT}" in refused()
    git("add", OUTPUT)
    write("shop/models/draft.gfsql", "select * from t GAP FILL (unfinished")
    commit()

    # The commit gets the output of the staged source, not of later edits.
    write(SOURCE, CHANGED_MODEL)
    git("add", SOURCE)
    write(SOURCE, CHANGED_MODEL + "where unstaged\n")
    refused()
    git("add", OUTPUT)
    commit()
    assert "unstaged" not in git("show", f"HEAD:{OUTPUT}")
    assert "unstaged" in read(SOURCE)

    # In a linked work tree, `commit -a` gives the hook its own GIT_DIR and index.
    git("worktree", "add", "../linked")
    monkeypatch.chdir("../linked")
    write("shop/dbt_project.yml", SETTINGS.replace("postgres", "spark"))
    assert f"wrote {OUTPUT}" in refused("-a")
    commit("-a")
    assert gfc_dbt("--check").status == 0

    git("rm", SOURCE)
    assert f"deleted {OUTPUT}" in refused()
    git("add", OUTPUT)
    commit()
    assert git("ls-tree", "-r", "--name-only", "HEAD", "shop") == "shop/dbt_project.yml\n"


@pytest.mark.usefixtures("repository")
def test_the_hook_fails_until_both_files_are_staged(gfc_dbt):
    assert (gfc_dbt("--hook").status, Path(OUTPUT).exists()) == (0, False)
    gfc_dbt()
    git("add", OUTPUT)
    outcome = gfc_dbt("--hook")
    assert (outcome.status, outcome.err.splitlines()[-1]) == (1, f"  git add {SOURCE}")
    git("add", SOURCE)
    assert gfc_dbt("--hook").status == 0

    write(SOURCE, CHANGED_MODEL)
    gfc_dbt()
    git("add", SOURCE)
    assert gfc_dbt("--hook").status == 1
    git("add", OUTPUT)
    assert gfc_dbt("--hook").status == 0


@pytest.mark.usefixtures("repository")
def test_the_hook_spares_an_edited_output_and_untracked_files(gfc_dbt):
    gfc_dbt()
    edited = read(OUTPUT) + "where mine\n"
    write(OUTPUT, edited)
    git("add", ".")
    write("shop/models/draft.sql", MODEL)
    write("shop/draft.gfsql", MODEL)
    write("scratch/dbt_project.yml", "not: valid: yaml")
    outcome = gfc_dbt("--hook")
    assert (outcome.status, read(OUTPUT)) == (2, edited)
    assert len(outcome.err.splitlines()) == 2


@pytest.mark.usefixtures("repository")
def test_the_hook_follows_a_linked_model_folder(gfc_dbt):
    Path("shop/models").rename("common")
    Path("shop/models").symlink_to("../common")
    git("add", ".")
    outcome = gfc_dbt("--hook")
    assert (outcome.status, outcome.err.splitlines()[-1]) == (1, "  git add common/filled.sql")


@pytest.mark.usefixtures("project")
def test_the_hook_outside_git(gfc_dbt, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "absent"))
    outcome = gfc_dbt("--hook")
    assert outcome.status == 2
    assert outcome.err.startswith("gfc: error: --hook cannot read git's index: ")
