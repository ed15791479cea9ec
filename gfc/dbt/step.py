"""Compares each output with its source, and brings it into step."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from gfc.compiler import sites
from gfc.dbt import attributes, header
from gfc.dbt.branches import Settings, compile_model, type_hint
from gfc.dbt.incremental import find_partial_inputs
from gfc.dbt.index import Index
from gfc.dbt.project import PROJECT_FILE, Model, Project, discover, parse_targets
from gfc.dbt.properties import read_types
from gfc.errors import CompileError, Error
from gfc.files import StrPath, read_text, replacing


class State(Enum):
    """Why an output is out of step."""

    MISSING = "missing"
    STALE = "stale"
    ORPHANED = "orphaned"
    EDITED = "edited by hand"
    HAND_WRITTEN = "written by hand"


@dataclass(frozen=True)
class Change:
    path: Path
    state: State
    old: str | None  # None: there is no such file
    new: str | None  # None: there should be none

    @property
    def needs_force(self) -> bool:
        """Whether it would lose something that a person wrote."""
        return self.state in (State.EDITED, State.HAND_WRITTEN)


@dataclass
class Report:
    """What a run did or, with `check`, would do."""

    sources: int = 0
    changes: list[Change] = field(default_factory=list)
    errors: list[tuple[Path, Error]] = field(default_factory=list)
    warnings: list[tuple[Path, Error]] = field(default_factory=list)
    hints: list[tuple[Path, str]] = field(default_factory=list)  # for each model that changes
    marked: list[Path] = field(default_factory=list)  # the .gitattributes files that were written
    unstaged: list[Path] = field(default_factory=list)  # with `hook`: what the commit still lacks


def sync(
    path: StrPath = ".",
    targets: Iterable[str] | None = None,
    *,
    check: bool = False,
    force: bool = False,
    hook: bool = False,
) -> Report:
    """Writes the outputs of every dbt project at, below or above `path`, or of the one model that it names.

    A fault in one file is collected in the report, and the other files are still handled.
    """
    start = Path(os.path.realpath(path) if os.path.isdir(path) else os.path.abspath(path))
    if not start.exists():
        raise Error(f"{path} does not exist")
    if isinstance(targets, str):
        targets = [targets]
    run = _Run(parse_targets(targets) if targets else None, check, force, Index() if hook else None)
    if start.is_dir():
        run.folder(start)
    elif start.name == PROJECT_FILE:
        run.folder(start.parent.resolve())
    else:
        run.file(start.parent.resolve() / start.name)
    return run.report


@dataclass
class _Run:
    targets: tuple[str, ...] | None
    check: bool
    force: bool
    index: Index | None
    report: Report = field(default_factory=Report)

    def folder(self, start: Path) -> None:
        roots, sources = discover(start)
        if self.index:
            tracked = self.index.tracked
            roots = [root for root in roots if any(path.is_relative_to(root) for path in tracked)]
            sources = [source for source in sources if source in tracked]
        for root in roots:
            with self._collecting(root / PROJECT_FILE):
                project = Project(root)
                sources = [source for source in sources if not project.is_model_path(source)]
                models = [model for model in project.models() if self._is_seen(model)]
                self._project(project, models)
        stray = Error("this file is not compiled, because it is outside model-paths")
        self.report.warnings += [
            (source, stray)
            for source in sources
            if not self.report.errors and any(map(source.is_relative_to, roots))
        ]

    def file(self, path: Path) -> None:
        for root in discover(path.parent)[0]:
            with self._collecting(root / PROJECT_FILE):
                project = Project(root)
                if models := [model for model in project.models() if path in (model.source, model.output)]:
                    return self._project(project, models)
        if not self.report.errors:
            raise Error(f"{path.name} is not a model", "Name a folder, or a file under model-paths.")

    def _is_seen(self, model: Model) -> bool:
        return self.index is None or not self.index.tracked.isdisjoint((model.source, model.output))

    def _project(self, project: Project, models: list[Model]) -> None:
        on_disk = {model for model in models if os.path.lexists(model.source)}
        compiled = {model for model in on_disk if self.index is None or model.source in self.index.tracked}
        settings = self._settings(project) if compiled else None
        self.report.sources += len(compiled)
        for model in models:
            with self._collecting(model.source if model in compiled else model.output):
                if settings and model in compiled:
                    self._with_source(model, settings)
                elif model not in on_disk:
                    self._without_source(model)
                elif model.output.exists() and header.is_generated(read_text(model.output)):
                    self.report.unstaged.append(model.source)  # the commit would hold only the output
        if not self.check:
            with self._collecting(project.root / attributes.FILE):
                self._mark(project)

    def _settings(self, project: Project) -> Settings:
        files = [
            file for file in project.property_files() if self.index is None or file in self.index.tracked
        ]
        return Settings(self.targets or project.targets(), project.adapters(), read_types(files))

    def _mark(self, project: Project) -> None:
        paired = (model for model in project.models() if model.source.exists() and model.output.is_file())
        outputs = [model.output for model in paired if header.is_generated(read_text(model.output))]
        if attributes.mark(project.root, outputs):
            self.report.marked.append(project.root / attributes.FILE)
            if self.index:
                self.report.unstaged.append(project.root / attributes.FILE)

    def _with_source(self, model: Model, settings: Settings) -> None:
        text = read_text(model.source)
        if (conflict := header.find_conflict(text)) is not None:
            raise CompileError.at(text, conflict, "this file has a merge conflict", "Resolve it here first.")
        newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        new = header.stamp(compile_model(text, settings, newline), newline)
        self.report.warnings += [
            (model.source, found) for found in find_partial_inputs(text, settings.targets[0])
        ]
        with self._collecting(model.output):
            if model.output.exists() and model.output.samefile(model.source):
                raise Error(f"this is a link to {model.source.name}", "Remove the link.")
            old = read_text(model.output) if model.output.exists() else None
            if state := _compare(old, new):
                self._apply(Change(model.output, state, old, new))
                if hint := type_hint(text, settings):
                    self.report.hints.append((model.source, hint))
            if self.index and (state or not _is_staged(model, self.index)):
                self.report.unstaged.append(model.output)

    def _without_source(self, model: Model) -> None:
        text = read_text(model.output)
        if header.is_generated(text):
            state = State.ORPHANED if header.is_untouched(text) else State.EDITED
            self._apply(Change(model.output, state, text, None))
            if self.index:
                self.report.unstaged.append(model.output)
        elif (offset := _find_clause(text)) is not None:
            hint = f"Rename it to {model.source.name}, and gfc will write {model.output.name}."
            raise CompileError.at(
                text, offset, "dbt would send this GAP FILL to the warehouse as it is", hint
            )

    def _apply(self, change: Change) -> None:
        if not self.check:
            if change.needs_force and not self.force:
                raise _refusal(change)
            if change.new is None:
                change.path.unlink()
            else:
                with replacing(change.path) as temporary:
                    temporary.write_bytes(change.new.encode())
        self.report.changes.append(change)

    @contextmanager
    def _collecting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.report.errors.append((path, error))
        except OSError as error:
            self.report.errors.append((path, Error(error.strerror or str(error))))


def _compare(old: str | None, new: str) -> State | None:
    if old is None:
        return State.MISSING
    if old == new or header.normalise(old) == header.normalise(new):
        return None
    if not header.is_generated(old):
        return State.HAND_WRITTEN
    # After a merge, the body can be right under the other side's hash.
    is_right = header.body_of(old) == header.body_of(new)
    if is_right or header.is_untouched(old) or header.find_conflict(old) is not None:
        return State.STALE
    return State.EDITED


def _is_staged(model: Model, index: Index) -> bool:
    # If both files have unstaged changes, the hook judges their staged forms at the commit.
    is_behind = model.output in index.unstaged and model.source not in index.unstaged
    return model.output in index.tracked and not is_behind


def _refusal(change: Change) -> Error:
    source = change.path.with_suffix(".gfsql").name
    if change.new is None:
        return Error(
            f"this file was {change.state.value} and {source} is gone, so it was not deleted",
            "To keep it as an ordinary model, remove its header. To delete it, pass --force.",
        )
    return Error(
        f"this file was {change.state.value}, so it was not overwritten",
        f"`gfc dbt --check` shows the difference. Move what you need into {source}, then pass --force.",
    )


def _find_clause(text: str) -> int | None:
    """Returns the offset of a clause in a plain model."""
    try:
        return min((site.clause[0] for site in sites(text, "duckdb", template=True)), default=None)
    except CompileError:  # a misplaced clause, or SQL that is not gfc's to judge
        words = re.search(r"\bgap\s+fill\s*\(\s*(?:partition|order)\b", text, re.IGNORECASE)
        return words.start() if words else None
