"""Reads the `data_type` of columns from a project's YAML files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gfc.dbt.project import load_yaml
from gfc.files import read_text
from gfc.front.follow.schema import ModelTypes

# Tools that write YAML from the warehouse leave out a DECIMAL's digits, so this does not say what they are.
_WITHOUT_DIGITS = re.compile(r"\s*(?:decimal|numeric|dec)\s*", re.IGNORECASE)


def read_types(files: Iterable[Path]) -> ModelTypes:
    types: dict[tuple[str, ...], dict[str, str]] = {}
    for file in files:
        if "data_type" not in read_text(file):
            continue
        document = load_yaml(file)
        for kind in ("models", "seeds", "snapshots"):
            for name, model in _entries(document, kind):
                if "versions" not in model:  # each version may have other types
                    types[(name,)] = _columns(model)
        for source_name, source in _entries(document, "sources"):
            for name, table in _entries(source, "tables"):
                types[source_name, name] = _columns(table)
    return ModelTypes(types)


def _columns(relation: dict[str, Any]) -> dict[str, str]:
    return {
        f'"{name}"' if column.get("quote") else name: type_
        for name, column in _entries(relation, "columns")
        if isinstance(type_ := column.get("data_type"), str) and not _WITHOUT_DIGITS.fullmatch(type_)
    }


def _entries(parent: dict[str, Any], key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each named entry of a list. What is malformed is left for dbt to report."""
    entries = parent.get(key)
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(entry.get("name"), str):
            yield entry["name"], entry
