"""Compiles a model for each target, and merges the results into one template."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gfc.compiler import Edit, edits, splice, untyped
from gfc.errors import CompileError
from gfc.front.follow.schema import ModelTypes
from gfc.front.lex.names import model_key
from gfc.front.lex.source import Source, indent_at
from gfc.front.lex.templates import mask
from gfc.targets import load

# Also with one target: an engine can accept another's SQL and return other rows.
_REFUSAL = "{{ exceptions.raise_compiler_error('gfc: ' ~ target.type ~ ' is not in gfc_targets') }}"
_RAW = re.compile(r"\{%[-+]?\s*raw\b")


class Settings(NamedTuple):
    """What a project's models are compiled with."""

    targets: Sequence[str]
    adapters: Mapping[str, str]  # the target of each
    types: ModelTypes


def compile_model(text: str, settings: Settings, newline: str = "\n") -> str:
    """Returns `text` with each rewritten span as a choice on `target.type`, and the rest as it is."""
    by_target = _compile_each(text, settings)
    raw_spans = _raw_spans(text, settings.targets[0])
    merged = []
    for start, end, inside in _spans(by_target):
        is_raw = any(opened <= start < closed for opened, closed in raw_spans)
        adapters: dict[str, list[str]] = {}
        for target in settings.targets:
            sql = splice(text, inside.get(target, []), start, end)
            names = adapters.setdefault("{% raw %}" + sql + "{% endraw %}" if is_raw else sql, [])
            names += [name for name, served_by in settings.adapters.items() if served_by == target]
        choice = re.sub(r"\r?\n", newline, _choice(adapters, indent_at(text, start)))
        merged.append(Edit(start, end, "{% endraw %}" + choice + "{% raw %}" if is_raw else choice))
    return splice(text, merged)


def type_hint(text: str, settings: Settings) -> str | None:
    """Names the columns that lack a type, if the model comes out shorter when they get likely ones.

    It does not always: the SQL must check each type, and a target may gain less than that costs.
    """
    types = dict(settings.types.by_arguments)
    lacking: dict[str, list[str]] = {}
    for place, likely in untyped(text, settings.targets[0], settings.types).items():
        key = model_key("{{ " + place.table + " }}")
        types[key] = {**types.get(key, {}), place.column: likely}
        lacking.setdefault(place.table, []).append(place.column)
    typed = settings._replace(types=ModelTypes(types))
    with suppress(CompileError):  # The model may show that a likely type is wrong.
        if lacking and len(compile_model(text, typed)) < len(compile_model(text, settings)):
            listed = "; ".join(f"{', '.join(columns)} in {model}" for model, columns in lacking.items())
            return f"the SQL would be shorter with a data_type for {listed}"
    return None


def _compile_each(text: str, settings: Settings) -> dict[str, list[Edit]]:
    by_target, failures = {}, {}
    for target in settings.targets:
        try:
            by_target[target] = edits(text, target, settings.types, template=True)
        except CompileError as error:
            failures[target] = error
    for target, failure in failures.items():
        if by_target and target not in failure.message.lower():
            failure.message += f" (for {target})"
        raise failure
    return by_target


def _spans(by_target: dict[str, list[Edit]]) -> Iterator[tuple[int, int, dict[str, list[Edit]]]]:
    """Yields each stretch of text that some target rewrites, with each target's edits in it."""
    ordered = sorted(
        ((edit, target) for target, found in by_target.items() for edit in found),
        key=lambda pair: pair[0][:2],
    )
    start, end = 0, -1
    inside: dict[str, list[Edit]] = {}
    for edit, target in ordered:
        if edit.start > end:
            if inside:
                yield start, end, inside
            start, inside = edit.start, {}
        end = max(end, edit.end)
        inside.setdefault(target, []).append(edit)
    if inside:
        yield start, end, inside


def _choice(adapters: dict[str, list[str]], indent: str) -> str:
    """Renders to exactly one key of `adapters`: the `-` marks take back the line breaks added for reading."""
    is_tall = any("\n" in sql for sql in adapters) and all(sql == sql.strip() for sql in adapters)
    opener, closer = (f"\n{indent}{{%-", f"-%}}\n{indent}") if is_tall else ("{%", "%}")
    pieces: list[str] = []
    for sql, names in adapters.items():
        test = f"== {names[0]!r}" if len(names) == 1 else f"in {names!r}"
        pieces += [f"{opener} elif" if pieces else "{% if", f" target.type {test} {closer}", sql]
    return "".join([*pieces, f"{opener} else {closer}", _REFUSAL, opener, " endif %}"])


def _raw_spans(text: str, target: str) -> list[tuple[int, int]]:
    if not _RAW.search(text):
        return []
    source = Source(text, load(target).syntax)
    mask(source, True)
    return [(block.end, block.closed) for block in source.blocks if _RAW.match(text, block.start)]
