"""The examples in README.md and docs/ work.

A `sql` block compiles for every target, or for those named after `sql`. A `python` block runs, after the
page's earlier ones. In a `console` block each `$ command` runs, and prints what follows it. `sh` and `text`
blocks are only shown. Each page runs in a folder of its own that holds a copy of examples/.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

import gfc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    arguments: list[str]
    text: str


def blocks_of(page: Path, *languages: str) -> list[Block]:
    text, blocks = page.read_text("utf-8"), []
    for fence in FENCE.finditer(text):
        language, *arguments = fence[2].split() or [""]
        line = text.count("\n", 0, fence.start()) + 1
        if language in languages:
            blocks.append(Block(f"{page.name}:{line}", language, arguments, textwrap.dedent(fence[3])))
    return blocks


def runnable(page: Path):
    """A page whose examples start Spark joins the other tests that do."""
    blocks = blocks_of(page, "python", "console")
    starts_spark = any(
        re.search(r"--engine[ =]spark|engines?=.*spark|pyspark", block.text) for block in blocks
    )
    return pytest.param(blocks, id=page.name, marks=[pytest.mark.spark] * starts_spark)


@pytest.mark.parametrize(
    ("block", "target"),
    [
        pytest.param(block, target, id=f"{block.place}-{target}")
        for page in PAGES
        for block in blocks_of(page, "sql")
        for target in block.arguments or ["postgres", "duckdb", "sqlite", "spark"]
    ],
)
def test_sql_compiles(block, target):
    compiled = gfc.compile(block.text, target)
    assert (compiled != block.text) == bool(re.search(r"GAP\s+FILL\s*\(", block.text, re.IGNORECASE))


@pytest.mark.parametrize("blocks", [runnable(page) for page in PAGES if blocks_of(page, "python", "console")])
def test_commands_and_python_run(blocks, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for block in blocks:
        if block.language == "python":
            exec(compile(block.text, block.place, "exec"), names)
        else:
            check_console(block)


def check_console(block: Block) -> None:
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE)
    assert block.text.startswith("$ "), f"{block.place}: a console block starts with a command"
    for command, shown in steps:
        done = subprocess.run(
            ["bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert trimmed(done.stdout) == trimmed(shown), f"{block.place}: $ {command}"
        assert shown or done.returncode == 0, f"{block.place}: $ {command} failed without a word"


def trimmed(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", FENCE.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_page_of_emitted_sql_is_in_step():
    source, emitted = blocks_of(ROOT / "docs" / "emitted-sql.md", "sql")
    assert gfc.compile(source.text, "postgres") == emitted.text
