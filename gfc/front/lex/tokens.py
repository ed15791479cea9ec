"""Turns text into statements: lists of tokens, with each pair of brackets as one token."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gfc.errors import CompileError
from gfc.front.lex import templates
from gfc.front.lex.lexer import lex
from gfc.front.lex.source import Is, Source, Token, key_at

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_COPY_DATA = re.compile(r"^(COPY [^\n]* FROM stdin;\r?$)(.*?(?:^\\\.|\Z))", re.MULTILINE | re.DOTALL)


class Statement(NamedTuple):
    tokens: list[Token]
    depth: int  # of its deepest bracket
    unmatched: Token | None  # its first bracket without a partner


def read(source: Source, template: bool | None = False) -> list[Statement]:
    masked = templates.mask(source, template)
    tokens = list(lex(source, _without_copy_data(masked)))
    if source.blocks:
        tokens = list(_with_blocks(source, tokens))
    statements: list[Statement] = []
    top: list[Token] = []
    stack: list[tuple[Token, list[Token]]] = []
    current, depth, stray, skip_to = top, 0, None, 0
    for token in tokens:
        key = token.key
        if token.start < skip_to:
            continue
        if token.kind is not Is.SYMBOL:
            current.append(token)
        elif key in _CLOSERS:
            current.append(token)
            stack.append((token, current))
            token.kind, token.end = Is.GROUP, len(masked) + 1
            token.inner = current = []
            depth = max(depth, len(stack))
        elif stack and key == _CLOSERS[stack[-1][0].key]:
            group, current = stack.pop()
            group.end = token.end
        elif key == ";" and not stack:
            statements.append(Statement(top, depth, stray))
            current = top = []
            depth, stray = 0, None
        elif key in ("\\", ".") and not top:  # a command for psql or the SQLite shell
            skip_to = masked.find("\n", token.start) + 1 or len(masked)
        else:
            current.append(token)
            if key in _CLOSERS.values():
                stray = stray or token
    statements.append(Statement(top, depth, stray or (stack[-1][0] if stack else None)))
    return [statement for statement in statements if statement.tokens]


def unmatched(source: Source, bracket: Token) -> CompileError:
    if bracket.kind is Is.GROUP:
        return source.error(bracket, "this bracket is never closed", "Add the closing bracket.")
    return source.error(bracket, "this bracket closes nothing", "Remove it, or add the opening bracket.")


def _without_copy_data(text: str) -> str:
    """Blanks the rows that follow `COPY ... FROM stdin;` in a dump: they are not SQL."""
    return _COPY_DATA.sub(lambda copy: copy[1] + " " * len(copy[2]), text)


def _with_blocks(source: Source, tokens: list[Token]) -> Iterator[Token]:
    """Adds a token for each `{% %}` tag that is not inside a quoted token."""
    blocks = [Token(Is.BLOCK, block.start, block.end) for block in source.blocks]
    end = 0
    for token in sorted(tokens + blocks, key=lambda token: token.start):
        if token.start >= end:
            end = token.end
            yield token


def split_script(source: Source) -> list[str]:
    """Returns the text of each statement. A trigger's or routine's BEGIN ... END stays in one piece."""
    texts, depth, start = [], 0, 0
    for statement in read(source, None):
        tokens = statement.tokens
        if not depth:
            start = tokens[0].start
            is_compound = tokens[0].key == "BEGIN" and key_at(tokens, 1) not in _TRANSACTION_WORDS
            is_routine = tokens[0].key == "CREATE" and any(token.key in _ROUTINES for token in tokens[:5])
        if depth or is_compound or is_routine:
            depth = max(0, depth + sum(_block_step(tokens, index) for index in range(len(tokens))))
        if not depth:
            texts.append(source.text[start : tokens[-1].end])
    return [*texts, source.text[start:]] if depth else texts


_ROUTINES = ("TRIGGER", "FUNCTION", "PROCEDURE")
_TRANSACTION_WORDS = ("", "TRANSACTION", "WORK", "DEFERRED", "IMMEDIATE", "EXCLUSIVE", "ISOLATION", "READ")


def _block_step(tokens: list[Token], index: int) -> int:
    key = tokens[index].key
    if key == "END":
        return 0 if key_at(tokens, index + 1) in ("IF", "WHILE", "LOOP", "REPEAT", "FOR") else -1
    return int(key in ("BEGIN", "CASE") and key_at(tokens, index - 1) != "END")
