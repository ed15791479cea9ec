"""Feeds a clause's tokens to the Lark grammar, and words its complaints."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lark

from gfc.errors import CompileError
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, walk
from gfc.front.parse.intervals import is_unit_range
from gfc.front.parse.scan import Found, cut_by_block

_HEAD = ["PARTITION BY", "ORDER BY", "BIN WIDTH"]
OPTIONS = ["ALIGN TO", "FROM", "FILL", "MAX GAP", "TIME ZONE", "BIN_START", "IS_GENERATED"]
_SHAPE = "A clause starts [PARTITION BY column, ...] ORDER BY time_column BIN WIDTH INTERVAL 1 HOUR."
_DECLARED = {
    "NAME": ("a name", "Write a name after AS, or leave AS out."),
    "COLUMN": ("a column name", "Compute any expression in a subquery, and name its column here."),
    "LENGTH": (
        "an interval",
        "Write one such as INTERVAL 15 MINUTES, or a whole number for an integer axis.",
    ),
    "VALUE": ("a value", "Write a literal, or an expression without input columns."),
}


class SortKey(NamedTuple):
    column: Tokens
    direction: Token | None
    nulls: Token | None  # the word FIRST or LAST


class Fill(NamedTuple):
    column: Tokens
    method: Token  # its first word
    constant: Tokens | None


class Clause(NamedTuple):
    """A clause as written. Each part is its tokens, which know their place in the source."""

    partition: list[Tokens]
    order: list[SortKey]
    bin_width: Tokens
    origin: Tokens | None
    bounds: tuple[Tokens, Tokens] | None
    fills: list[Fill]
    max_gap: Tokens | None
    zone: Tokens | None
    bin_start: Token | None  # its name; without AS, the default one at the keyword's place
    is_generated: Token | None


class _NoLexer(lark.lexer.Lexer):
    def __init__(self, _: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Iterator[lark.Token]:
        return iter(())


@cache
def _grammar() -> tuple[lark.Lark, dict[str, str]]:
    """The parser, and the terminal for each keyword."""
    text = (Path(__file__).parents[2] / "grammar.lark").read_text(encoding="utf-8")
    parser = lark.Lark(text, parser="lalr", lexer=_NoLexer)
    return parser, {terminal.pattern.value: terminal.name for terminal in parser.terminals}


def parse(source: Source, site: Found) -> Clause:
    body = site.clause[2]
    refuse_positional(source, body.inner, "GAP FILL")
    feeder = _Feeder(source)
    feeder.feed(body)
    tree = feeder.finish(body.end - 1)
    parts: dict[str, list[Any]] = {}
    for node in filter(None, tree.children):
        children = [child.value if isinstance(child, lark.Token) else child for child in node.children]
        if node.data in parts:
            keyword = " ".join(token.key for token in children[0])
            hint = "List all the columns in one FILL (...)." if keyword == "FILL" else "Remove one of them."
            raise source.error(children[0][0], f"{keyword} is given twice", hint)
        parts[node.data] = children

    def value(rule: str) -> Any:
        return parts[rule][1] if rule in parts else None

    def appended(rule: str) -> Token | None:
        if rule not in parts:
            return None
        keyword = parts[rule][0][0]
        name: Token = (
            parts[rule][-1][0] if parts[rule][-1] else Token(Is.WORD, keyword.start, keyword.end, rule)
        )
        return name

    def rows(rule: str) -> list[list[Any]]:
        trees: list[Any] = [child for child in parts.get(rule, ()) if isinstance(child, lark.Tree)]
        return [[leaf and leaf.value for leaf in tree.children] for tree in trees]

    return Clause(
        partition=parts.get("partition", []),
        order=[SortKey(column, way and way[0], nulls and nulls[1]) for column, way, nulls in rows("order")],
        bin_width=value("bin_width"),
        origin=value("origin"),
        bounds=(parts["bounds"][1], parts["bounds"][3]) if "bounds" in parts else None,
        fills=[Fill(column, way[0], rest[0] if rest else None) for column, way, *rest in rows("fills")],
        max_gap=value("max_gap"),
        zone=value("zone"),
        bin_start=appended("bin_start"),
        is_generated=appended("is_generated"),
    )


def refuse_positional(source: Source, tokens: Tokens, place: str) -> None:
    for token in walk(tokens):
        if token.is_positional:
            named = "%(start)s" if token.text == "%s" else ":start or $1"
            hint = f"Its place in the SQL moves. Use a named or numbered parameter, such as {named}."
            raise source.error(token, f"a positional {token.text} cannot stand inside {place}", hint)


class _Feeder:
    def __init__(self, source: Source) -> None:
        self.source = source
        grammar, self.terminals = _grammar()
        self.parser: Any = grammar.parse_interactive()
        self.fed: list[str] = []

    def feed(self, group: Token) -> None:
        tokens, index = group.inner, 0
        for token in tokens:
            if token.kind is Is.BLOCK:
                raise cut_by_block(self.source, token.start)
        while index < len(tokens):
            token = tokens[index]
            word, end = self._classify(tokens, index)
            self._push(word, tokens[index:end], tokens, index)
            if word == "(":
                self.feed(token)
                closer = [Token(Is.SYMBOL, token.end - 1, token.end, ")", ")")]
                self._push(")", closer, closer, 0)
            index = end

    def finish(self, offset: int) -> Any:
        try:
            return self.parser.feed_eof()
        except lark.UnexpectedToken:
            raise self._unexpected([Token(Is.SYMBOL, offset, offset + 1, ")", ")")], 0) from None

    def _push(self, word: str, value: Tokens, tokens: Tokens, index: int) -> None:
        terminal = self.terminals.get(word, word)
        if terminal not in self.parser.choices():
            raise self._unexpected(tokens, index)
        token = lark.Token(terminal, word)
        token.value = value
        try:
            self.parser.feed_token(token)
        except lark.UnexpectedToken:
            raise self._unexpected(tokens, index) from None
        self.fed.append(word)

    def _phrase(self, tokens: Tokens, index: int) -> str:
        pair = f"{tokens[index].key} {key_at(tokens, index + 1)}"
        return pair if pair in self.terminals or pair == "RANGE BETWEEN" else tokens[index].key

    def _classify(self, tokens: Tokens, index: int) -> tuple[str, int]:
        """Returns the keyword or declared terminal that starts at `index`, and the index after it."""
        choices, phrase = self.parser.choices(), self._phrase(tokens, index)
        for terminal in ("LENGTH", "VALUE"):
            if terminal in choices:
                end = index
                while end < len(tokens) and not self._ends_value(tokens, end):
                    end += 1
                return (terminal if end > index else ""), end
        if ("COLUMN" in choices or "NAME" in choices) and phrase not in _HEAD + OPTIONS[:1]:
            parts, end = names.dotted(tokens, index)
            # Spark reads "a b" as a string, but here it can only be a name.
            if parts and all(part.is_name or self.source.text[part.start] == '"' for part in parts):
                return ("COLUMN", end) if "COLUMN" in choices else ("NAME", index + 1)
        return (phrase if phrase in self.terminals else ""), index + 1 + phrase.count(" ")

    def _ends_value(self, tokens: Tokens, index: int) -> bool:
        phrase, before = self._phrase(tokens, index), key_at(tokens, index - 1)
        if phrase == "TO":
            return not is_unit_range(tokens, index)
        if key_at(tokens, index + 1) in _METHODS and index and tokens[index - 1].ends_operand:
            return tokens[index].is_name and tokens[index].ends_operand  # a missing comma
        if phrase == "FILL":
            return key_at(tokens, index + 1) == "(" or bool(index and tokens[index - 1].ends_operand)
        if (before, phrase) == ("DISTINCT", "FROM") or (phrase == "TIME ZONE" and before in _BEFORE_ZONE):
            return False
        return phrase in _HEAD or phrase in OPTIONS or phrase in (",", "RANGE BETWEEN")

    def _unexpected(self, tokens: Tokens, index: int) -> CompileError:
        source, token, phrase = self.source, tokens[index], self._phrase(tokens, index)
        if phrase == "RANGE BETWEEN":
            hint = "Write FROM a TO b. The range includes a and excludes b."
            return source.error(token, "the range is not written with RANGE BETWEEN", hint)
        accepted = self.parser.accepts()
        expected = [word for word, terminal in self.terminals.items() if terminal in accepted]
        found = phrase if " " in phrase else token.key if token.inner else source.brief([token])
        found = "a comma" if found == "," else found
        for terminal, (noun, hint) in _DECLARED.items():
            if terminal in accepted:
                return source.error(token, f"expected {noun}, found {found}", hint)
        if phrase in _HEAD and phrase in self.fed:
            return source.error(token, f"{phrase} is given twice", "Remove one of them.")
        if phrase == "PARTITION BY":
            return source.error(token, "PARTITION BY must come first", _SHAPE)
        if self.fed[-1:] == ["COLUMN"] and token.key in _ARITHMETIC:
            return source.error(tokens[index - 1], "only a column can stand here", _DECLARED["COLUMN"][1])
        if "LINEAR" in expected:
            wanted, hint = (
                "a fill method",
                "Write LINEAR, FFILL, BFILL, CONSTANT value or NULL after the column.",
            )
        elif "$END" in accepted:
            wanted, hint = "an option", f"The options are {', '.join(OPTIONS)}, with no commas between them."
        elif heads := [word for word in _HEAD[1:] if word in expected]:
            wanted, hint = heads[0], _SHAPE
        else:
            wanted = names.either(["a comma" if word == "," else word for word in expected])
            hint = "Write FROM start TO end." if "TO" in expected else "Write FILL (a LINEAR, b FFILL)."
        if (
            close := token.kind is Is.WORD
            and phrase not in self.terminals
            and suggest(tokens, index, expected)
        ):
            hint = close
        return source.error(token, f"expected {wanted}, found {found}", hint)


_METHODS = ("LINEAR", "FFILL", "BFILL", "CONSTANT")
_BEFORE_ZONE = ("AT", "WITH", "WITHOUT")
_ARITHMETIC = ("(", "::", "+", "-", "*", "/", "||", "[")


def suggest(tokens: Tokens, index: int, keywords: list[str]) -> str | None:
    """A hint for a word that is close to one of the keywords."""
    pair = " ".join(token.text for token in tokens[index : index + 2] if token.kind is Is.WORD)
    close = names.nearest(tokens[index].text, keywords, cutoff=0.7) or names.nearest(
        pair, keywords, cutoff=0.7
    )
    return f"Did you mean {close[0]}?" if close else None
