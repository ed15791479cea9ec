"""The text being compiled, its tokens, and the replacements made in it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gfc.errors import CompileError
from gfc.syntax import Syntax

MAX_CHARACTERS = 10_000_000
MAX_BRACKET_DEPTH = 100
MAX_CLAUSE_DEPTH = 32


class Is(Enum):
    """The kinds of token."""

    WORD = auto()
    NAME = auto()  # quoted
    STRING = auto()
    NUMBER = auto()
    PARAMETER = auto()
    SYMBOL = auto()
    GROUP = auto()  # a pair of brackets and all between them
    BLOCK = auto()  # a Jinja `{% %}` tag
    SITE = auto()  # a relation and its clause


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Words after which an operand follows.
_OPERATORS = word_set(
    "ALL AND AS BETWEEN BY CASE COLLATE CONSTANT DISTINCT DIV ELSE ESCAPE EXISTS FROM GLOB HAVING ILIKE "
    "IN INTERVAL IS JOIN LIKE LIMIT MATCH NOT OFFSET ON OR OVER QUALIFY REGEXP RETURNING RLIKE SELECT SET "
    "THEN TO WHEN WHERE WIDTH ZONE"
)


@dataclass(slots=True, eq=False)
class Token:
    kind: Is
    start: int
    end: int
    text: str = ""  # a string or name without its quotes
    key: str = ""  # a possible keyword in upper case, a symbol or an opening bracket; else empty
    templated: bool = False  # holds Jinja
    inner: Sequence[Token] = ()  # what stands between a pair of brackets

    @property
    def is_name(self) -> bool:
        return self.kind is Is.WORD or self.kind is Is.NAME

    @property
    def is_site(self) -> bool:
        return self.kind is Is.SITE

    @property
    def is_jinja(self) -> bool:
        """Whether it is Jinja outside quotes, which may render to any SQL."""
        return self.kind is Is.BLOCK or (self.templated and self.kind is Is.WORD)

    @property
    def is_positional(self) -> bool:
        return self.kind is Is.PARAMETER and self.text in ("?", "%s")

    @property
    def ends_operand(self) -> bool:
        return self.kind is not Is.SYMBOL and self.key not in _OPERATORS

    @property
    def is_query(self) -> bool:
        """Whether it is a bracketed query, and not a list, an expression or a join."""
        if self.key != "(":
            return False
        inner = [token for token in self.inner[:20] if token.kind is not Is.BLOCK]
        if key_at(inner, 0) == "(":
            continues = key_at(inner, 1) in ("UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT")
            return (len(inner) == 1 or continues) and inner[0].is_query
        return key_at(inner, 0) in ("SELECT", "WITH", "VALUES", "FROM", "TABLE", "PIVOT", "UNPIVOT")


Tokens = Sequence[Token]


def key_at(tokens: Tokens, index: int) -> str:
    return tokens[index].key if 0 <= index < len(tokens) else ""


def keys(tokens: Tokens) -> list[str]:
    return [token.key for token in tokens]


def split(tokens: Tokens, separator: str = ",") -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.key == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def walk(tokens: Tokens) -> Iterator[Token]:
    """Yields the tokens at every depth, in source order."""
    stack = list(reversed(tokens))
    while stack:
        token = stack.pop()
        yield token
        stack.extend(reversed(token.inner))


def unbracket(tokens: Tokens) -> Tokens:
    while len(tokens) == 1 and tokens[0].key == "(" and tokens[0].inner and not tokens[0].is_query:
        tokens = tokens[0].inner
    return tokens


def check_size(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        message = f"this text is longer than the limit of {MAX_CHARACTERS:,} characters"
        raise CompileError(message, hint="Keep data, such as INSERT statements, in a file of its own.")


class Edit(NamedTuple):
    """`text` replaces the source from `start` up to `end`."""

    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """Returns `text[start:end]` with sorted, disjoint edits applied."""
    pieces = []
    for edit in edits:
        pieces += [text[start : edit.start], edit.text]
        start = edit.end
    return "".join([*pieces, text[start:end]])


def indent_at(text: str, offset: int) -> str:
    """The blanks that start the offset's line. A very long line counts as having none."""
    before = text[max(0, offset - 400) : offset]
    line = before[before.rfind("\n") + 1 :] if "\n" in before or offset <= 400 else ""
    return line[: len(line) - len(line.lstrip(" \t"))]


def untrimmed(text: str) -> str:
    """Drops Jinja's trim marks at both ends. Where the text is copied to, they would join it to a word."""
    text = "{{" + text[3:] if text.startswith("{{-") else text
    return text[:-3] + "}}" if text.endswith("-}}") else text


class Block(NamedTuple):
    """A Jinja `{% %}` tag, and the span from the tag that opens its construct to the one that ends it."""

    start: int
    end: int
    opened: int
    closed: int


class Source:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text = text
        self.syntax = syntax
        self.line_end = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        self.blocks: list[Block] = []
        self.edits: list[Edit] = []

    def error(self, at: Token | int, message: str, hint: str | None = None) -> CompileError:
        return CompileError.at(self.text, at if isinstance(at, int) else at.start, message, hint)

    def raw(self, tokens: Tokens) -> str:
        return untrimmed(self.text[tokens[0].start : tokens[-1].end])

    def brief(self, tokens: Tokens) -> str:
        """The tokens as one short line, for a message."""
        text = " ".join(self.raw(tokens)[:400].split())
        return text if len(text) <= 60 else text[:57] + "..."

    def blocks_in(self, start: int, end: int) -> list[Block]:
        return self.blocks[bisect_left(self.blocks, (start,)) : bisect_left(self.blocks, (end,))]

    def sql(self, tokens: Tokens) -> str:
        """The tokens' text with the replacements made so far."""
        start, end = tokens[0].start, tokens[-1].end
        return untrimmed(splice(self.text, self.edits[self._within(start, end)], start, end))

    def replace(self, start: int, end: int, text: str) -> None:
        """Records a replacement, in place of those inside it."""
        if len(text) > 2 * MAX_CHARACTERS:
            raise self.error(start, "the SQL for this grows too large", "Move the nested parts into CTEs.")
        self.edits[self._within(start, end)] = [Edit(start, end, text)]

    def is_replaced(self, token: Token) -> bool:
        after = bisect_left(self.edits, (token.start + 1,))
        return after > 0 and self.edits[after - 1].end >= token.end

    def _within(self, start: int, end: int) -> slice:
        first, after = bisect_left(self.edits, (start,)), bisect_left(self.edits, (end,))
        if (first and self.edits[first - 1].end > start) or (after and self.edits[after - 1].end > end):
            raise self.error(start, "internal error: two replacements overlap", "Please report this query.")
        return slice(first, after)
