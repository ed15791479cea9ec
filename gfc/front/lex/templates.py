"""Hides Jinja from the SQL tokenizer, without moving any offset."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from gfc.front.lex.source import Block, Edit, Source, splice

_BLOCK_NAME = re.compile(r"\{%[-+]?\s*([a-z_]+)[\s%(+-]")
# `{{1` and `{{{` open Postgres array literals, and `'{%'` is a LIKE pattern.
_LOOKS_TEMPLATED = re.compile(r"\{\{(?![\d{])|\{#(?![\d'])|" + _BLOCK_NAME.pattern)


def mask(source: Source, template: bool | None) -> str:
    """Returns the text with each `{{ }}` as a word and other tags as spaces. Sets `source.blocks`."""
    text = source.text
    if not (_LOOKS_TEMPLATED.search(text) if template is None else template and "{" in text):
        return text
    tags, is_readable = _read(text)
    if not is_readable:
        opener = re.compile(r"\{[{%#]").search(text, tags[-1][1] if tags else 0)
        start = opener.start() if opener else 0
        if template or re.match(r"\{[{%]-?\s", text[start : start + 4]):
            hint = "Check its quotes and brackets, and that it is closed."
            if template or not _is_quoted(text, start):
                raise source.error(start, "this Jinja tag cannot be read", hint)
        return text
    blocks = [(start, end) for start, end in tags if text[start + 1] == "%"]
    if not template and not all(_BLOCK_NAME.match(text, start) for start, _ in blocks):
        return text
    source.blocks = _pair(text, blocks)
    return splice(text, (Edit(a, b, ("_" if text[a + 1] == "{" else " ") * (b - a)) for a, b in tags))


def _is_quoted(text: str, offset: int) -> bool:
    """A rough test of whether the offset is in a SQL string or comment."""
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return text.count("'", 0, offset) % 2 == 1 or "--" in line or "/*" in line or "$" in line


@lru_cache(maxsize=4)  # a dbt model is compiled once for each target
def _read(text: str) -> tuple[Sequence[tuple[int, int]], bool]:
    """The spans of the tags up to the first mistake, and whether there is none."""
    from jinja2 import Environment, TemplateSyntaxError

    text = text.replace("\r", " ")  # Jinja's lexer would drop it.
    tags: list[tuple[int, int]] = []
    position, start = 0, None
    try:
        for _, kind, value in Environment(keep_trailing_newline=True).lex(text):
            # The lexer also drops the white space beside `{%-`, so find each token again.
            value = value.strip()
            position = text.index(value, position) + len(value)
            if kind.endswith("_begin") or kind == "raw_end":
                start = position - len(value)
            if start is not None and (kind.endswith("_end") or kind == "raw_begin"):
                tags.append((start, position))
                start = None
    except TemplateSyntaxError:
        return tags, False
    return tags, start is None


def _pair(text: str, spans: list[tuple[int, int]]) -> list[Block]:
    blocks: list[Block] = []
    constructs: list[tuple[str, list[tuple[int, int]]]] = []

    def close(tags: list[tuple[int, int]], closed: int) -> None:
        blocks.extend(Block(start, end, tags[0][0], closed) for start, end in tags)

    names = [match[1] if (match := _BLOCK_NAME.match(text, start)) else "" for start, _ in spans]
    paired = {"if", "for"} | {name[3:] for name in names if name.startswith("end")}
    for name, span in zip(names, spans, strict=True):
        is_assignment = name == "set" and re.match(r"[^=|]*=", text[span[0] : span[1]])
        if name in paired and not is_assignment:
            constructs.append((name, [span]))
        elif constructs and name in ("elif", "else"):
            constructs[-1][1].append(span)
        elif constructs and name == "end" + constructs[-1][0]:
            close([*constructs.pop()[1], span], span[1])
        else:
            close([span], span[1])
    for _, tags in constructs:
        close(tags, len(text) + 1)
    return sorted(blocks)
