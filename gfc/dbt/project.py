"""Finds dbt projects, their settings and their models, as dbt would."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gfc.errors import CompileError, Error
from gfc.files import read_text
from gfc.targets import NAMES

PROJECT_FILE = "dbt_project.yml"
SOURCE, OUTPUT = ".gfsql", ".sql"
# The target that serves each of dbt's adapters, unless a project says otherwise.
ADAPTERS = {name: name for name in NAMES} | {
    "athena": "trino",
    "databricks": "spark",
    "timescaledb": "postgres",
}

_INSTALLED = {"dbt_packages", "dbt_modules", "node_modules", "site-packages"}
_SETTING = "vars:\n  gfc_targets: [duckdb, postgres]"


@dataclass(frozen=True)
class Model:
    """The two files of a model. Either may be missing."""

    source: Path
    output: Path


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.file = root / PROJECT_FILE
        self._settings = load_yaml(self.file)

    def adapters(self) -> dict[str, str]:
        """Returns the target of each adapter, with those that `gfc_adapters` adds."""
        added = self._variable("gfc_adapters") or {}
        if not isinstance(added, dict) or not all(re.fullmatch(r"\w+", str(name)) for name in added):
            hint = "Write it like this:\nvars:\n  gfc_adapters: {alloydb: postgres}"
            raise Error("gfc_adapters must give a target for each adapter's name", hint)
        return ADAPTERS | {
            str(name).lower(): _target(str(target), ADAPTERS) for name, target in added.items()
        }

    def targets(self) -> tuple[str, ...]:
        """Returns the targets that `gfc_targets` names."""
        names = self._variable("gfc_targets")
        if not names:
            misplaced = "gfc_targets" in self._settings
            raise Error(
                "gfc_targets must be under vars" if misplaced else "the project names no targets",
                f"Pass --target, or list the engines that the project runs on:\n{_SETTING}",
            )
        return parse_targets(map(str, names) if isinstance(names, list) else [str(names)], self.adapters())

    def models(self) -> list[Model]:
        """Returns each model that has a source or an output, sorted by path."""
        is_ignored = self._ignore_rules()
        found: dict[str, dict[str, str]] = {}
        for path in self._files(self._paths("model-paths", "models"), (SOURCE, OUTPUT)):
            stem, suffix = os.path.splitext(path)
            found.setdefault(stem, {})[suffix.lower()] = suffix
        models = (
            Model(Path(stem + suffixes.get(SOURCE, SOURCE)), Path(stem + suffixes.get(OUTPUT, OUTPUT)))
            for stem, suffixes in sorted(found.items())
        )
        return [model for model in models if not is_ignored(model.output)]

    def property_files(self) -> list[Path]:
        """Returns the YAML files that may describe models, seeds, snapshots and sources."""
        is_ignored = self._ignore_rules()
        tops = [
            top for kind in ("model", "seed", "snapshot") for top in self._paths(f"{kind}-paths", f"{kind}s")
        ]
        return sorted({path for path in self._files(tops, (".yml", ".yaml")) if not is_ignored(path)})

    def is_model_path(self, path: Path) -> bool:
        return any(path.is_relative_to(top) for top in self._paths("model-paths", "models"))

    def built_folders(self) -> set[Path]:
        """Returns the folders that dbt fills itself."""
        return {*self._paths("packages-install-path", "dbt_packages"), self.root / "target"}

    def _variable(self, name: str) -> Any:
        variables = _mapping(self._settings.get("vars"))
        return _mapping(variables.get(str(self._settings.get("name")))).get(name, variables.get(name))

    def _files(self, tops: list[Path], suffixes: tuple[str, ...]) -> Iterator[Path]:
        built = self.built_folders()
        for folder, children, names in (found for top in tops for found in os.walk(top)):
            children[:] = [name for name in children if Path(folder, name) not in built]
            yield from (
                Path(folder, name)
                for name in names
                if name.lower().endswith(suffixes) and name[0] not in ".#~"
            )

    def _paths(self, key: str, default: str) -> list[Path]:
        value = self._settings.get(key)
        entries = value if isinstance(value, list) else [default if value is None else value]
        if not all(isinstance(entry, str) for entry in entries):
            raise Error(f"{key} must name folders")
        # Real paths, because git lists a file only under its real name.
        return [Path(os.path.realpath(self.root / _render(key, entry))) for entry in entries]

    def _ignore_rules(self) -> Callable[[Path], bool]:
        file = self.root / ".dbtignore"
        if not file.exists():
            return lambda path: False
        from pathspec import GitIgnoreSpec

        try:
            rules = GitIgnoreSpec.from_lines(read_text(file).splitlines())
        except ValueError as error:
            raise Error(f"cannot use {file.name}: {error}") from None
        return lambda path: rules.match_file(os.path.relpath(path, self.root))


def parse_targets(names: Iterable[str], adapters: Mapping[str, str] = ADAPTERS) -> tuple[str, ...]:
    """Returns targets in a fixed order, so that the order they were named in never changes an output."""
    words = {word for name in names for word in name.lower().replace(",", " ").split()}
    return tuple(sorted({_target(word, adapters) for word in sorted(words) or [""]}))


def _target(name: str, adapters: Mapping[str, str]) -> str:
    if name.lower() not in adapters:
        hint = f"The targets are {', '.join(NAMES)}. To serve another adapter, map it to one in gfc_adapters."
        raise Error(f"unknown target {name!r}", hint)
    return name.lower() if name.lower() in NAMES else adapters[name.lower()]


def discover(start: Path) -> tuple[list[Path], list[Path]]:
    """Returns the roots of the projects at or below `start`, else of the one above, and the sources there."""
    roots, sources = _search(start)
    if roots:
        return roots, sources
    for parent in start.parents:
        if (parent / PROJECT_FILE).is_file():
            return [parent], _search(parent, nested=False)[1]
    raise Error(f"no {PROJECT_FILE} in, below or above {start}", "Name the project's folder: gfc dbt PATH")


def _search(top: Path, nested: bool = True) -> tuple[list[Path], list[Path]]:
    roots: list[Path] = []
    sources: list[Path] = []
    skipped: set[Path] = set()
    for name, children, files in os.walk(top):
        folder = Path(name)
        if PROJECT_FILE in files:
            if roots and not nested:
                children.clear()
                continue
            roots.append(folder)
            with suppress(Error):  # reported when the project's turn comes
                skipped |= Project(folder).built_folders()
        sources += [folder / file for file in files if file.lower().endswith(SOURCE) and file[0] not in ".#~"]
        children[:] = sorted(
            child
            for child in children
            if child[0] != "." and child not in _INSTALLED and folder / child not in skipped
        )
    return roots, sources


def load_yaml(file: Path) -> dict[str, Any]:
    text = read_text(file)
    try:
        return _mapping(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.MarkedYAMLError as error:
        offset, problem = error.problem_mark.index if error.problem_mark else 0, error.problem
    except (yaml.YAMLError, ValueError) as error:
        offset, problem = 0, str(error).splitlines()[0]
    mistake = CompileError.at(text, offset, f"this is not valid YAML: {problem}")
    mistake.file_name = os.path.relpath(file)
    raise mistake


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _render(key: str, value: str) -> str:
    """Evaluates `env_var()` in a path, as dbt does."""
    if "{" not in value:
        return value
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    def env_var(var: str, default: str | None = None) -> str:
        found = os.environ.get(var, default)
        if found is None:
            raise Error(f"{key} needs the environment variable {var}", "Set it, or give env_var() a default.")
        return found

    try:
        return SandboxedEnvironment(undefined=StrictUndefined).from_string(value).render(env_var=env_var)
    except (TemplateError, TypeError) as error:
        raise Error(f"cannot work out {key}: {error}", "gfc knows only env_var() there.") from None
