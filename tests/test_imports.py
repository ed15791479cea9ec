"""Imports run one way. Those inside a function or under TYPE_CHECKING count too."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "gfc").rglob("*.py")
}


def imported_by(module):
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


def cycle_in(pairs):
    sorter = TopologicalSorter()
    for importer, imported in pairs:
        if importer != imported:
            sorter.add(imported, importer)
    try:
        sorter.prepare()
    except CycleError as error:
        return " imports ".join(error.args[1])
    return None


IMPORTS = [(module, name) for module in FILES for name in imported_by(module) if name in FILES]


def test_a_cycle_is_found():
    assert cycle_in([("a", "b"), ("b", "a")]) == "b imports a imports b"


def test_no_modules_import_each_other():
    assert cycle_in(IMPORTS) is None


@pytest.mark.parametrize("package", sorted(name for name in FILES if FILES[name].name == "__init__.py"))
def test_no_folders_import_each_other(package):
    def part(module):
        return module.removeprefix(package + ".").partition(".")[0]

    inside = [pair for pair in IMPORTS if all(name.startswith(package + ".") for name in pair)]
    assert cycle_in(map(part, pair) for pair in inside) is None
