"""Feeds tokens to the Lark grammar, and words its complaints."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import lark

from gfc.errors import CompileError
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens
from gfc.front.parse import terminals, units
from gfc.front.parse.scan import cut_by_block
from gfc.front.parse.terminals import HEAD, OPTIONS

LENGTH_HINT = (
    "Write one such as INTERVAL 15 MINUTES or :seconds * INTERVAL 1 SECOND,"
    " or a whole number for an integer axis."
)
_SHAPE = "A clause starts [PARTITION BY column, ...] ORDER BY time_column BIN WIDTH INTERVAL 1 HOUR."
_AGGREGATE = "Write it like AGGREGATE (count(*) AS visits, avg(price) AS price)."
_DECLARED = {
    "NAME": ("a name", "Write a name after AS, or leave AS out."),
    "COLUMN": ("a column name", "Compute any expression in a subquery, and name its column here."),
    "NUMBER": ("an interval", LENGTH_HINT),
    "COUNT": ("a number and a unit", "Write it like INTERVAL 15 MINUTES."),
    "STRING": ("a constant interval", LENGTH_HINT),
    "VALUE": ("a value", "Write a literal, or an expression without input columns."),
    "EXPRESSION": ("an aggregate", _AGGREGATE),
    "SUBQUERY": ("a subquery", "Write it like FOR EACH (SELECT device FROM devices)."),
}
_ARITHMETIC = ("(", "::", "+", "-", "*", "/", "||", "[")


class Node(NamedTuple):
    """A rule or terminal of the grammar, which covers `level[start:end]`. A part left out is None."""

    name: str
    level: Tokens
    start: int
    end: int
    children: tuple[Any, ...] = ()

    @property
    def tokens(self) -> Tokens:
        return self.level[self.start : self.end]

    def all(self, name: str) -> list[Node]:
        return [child for child in self.children if child and child.name == name]


@cache
def _grammar() -> tuple[lark.Lark, dict[str, str]]:
    """The parser, and the terminal for each keyword."""
    text = (Path(__file__).parents[2] / "grammar.lark").read_text(encoding="utf-8")
    starts = ["clause", "length", "term", "factor"]
    parser = lark.Lark(text, parser="lalr", lexer="basic", start=starts, keep_all_tokens=True)
    return parser, {terminal.pattern.value: terminal.name for terminal in parser.terminals}


def whole(source: Source, rule: str, tokens: Tokens, end: int) -> Node:
    """Parses all the tokens. `end` is the offset of the mark that follows them."""
    feeder, index = _Feeder(source, rule), 0
    while index < len(tokens):
        index = feeder.feed(tokens, index) or feeder.fail(tokens, index)
    return feeder.finish(end)


def extent(source: Source, rule: str, tokens: Tokens, index: int) -> int:
    """The index of the first token from `index` that does not fit the rule."""
    feeder = _Feeder(source, rule)
    while index < len(tokens) and (end := feeder.feed(tokens, index)):
        index = end
    return index


def _node(tree: Any) -> Any:
    if not isinstance(tree, lark.Tree):
        return tree and tree.value
    children = tuple(map(_node, tree.children))
    present = [child for child in children if child]
    return Node(str(tree.data), present[0].level, present[0].start, present[-1].end, children)


class _Feeder:
    """One parse. It tries the terminals that the parser could take next, so no word is reserved."""

    def __init__(self, source: Source, rule: str) -> None:
        self.source = source
        grammar, self.keywords = _grammar()
        self.parser: Any = grammar.parse_interactive("", start=rule)  # The tokens are gfc's, not Lark's.
        self.fed: list[Node] = []

    def feed(self, tokens: Tokens, index: int) -> int:
        """Feeds the terminal that starts at `index`. Returns the index after it, or 0 if none fits."""
        token, choices = tokens[index], self.parser.choices()
        for name, find_end in terminals.ENDS.items():
            if name in choices and (end := find_end(tokens, index)) > index:
                break
        else:
            name = terminals.phrase(tokens, index)
            end = index + 1 + name.count(" ")
            if name not in self.keywords:
                return 0
        for part in tokens[index:end]:
            if part.kind is Is.BLOCK:
                raise cut_by_block(self.source, part.start)
            # Spark reads "a b" as a string, but here it can only be a name.
            if name in ("COLUMN", "NAME") and part.kind is Is.STRING and self.source.text[part.start] != '"':
                return 0
        if not self._push(Node(name, tokens, index, end)):
            return 0
        if name == "(":
            at = 0
            while at < len(token.inner):
                at = self.feed(token.inner, at) or self.fail(token.inner, at)
            if not self._push(Node(")", tokens, index, end)):
                self.fail(self._mark(token.end - 1), 0)
        return end

    def finish(self, offset: int) -> Node:
        try:
            node: Node = _node(self.parser.feed_eof())
        except lark.UnexpectedToken:
            self.fail(self._mark(offset), 0)
        return node

    def _push(self, node: Node) -> bool:
        token = lark.Token(self.keywords.get(node.name, node.name), node.name)
        token.value = node
        try:
            self.parser.feed_token(token)
        except lark.UnexpectedToken:
            return False
        self.fed.append(node)
        return True

    def _mark(self, offset: int) -> Tokens:
        mark = self.source.text[offset : offset + 1].strip() or ")"
        return [Token(Is.SYMBOL, offset, offset + 1, mark, mark)]

    def fail(self, tokens: Tokens, index: int) -> NoReturn:
        if tokens[index].kind is Is.BLOCK:
            raise cut_by_block(self.source, tokens[index].start)
        accepted = self.parser.accepts()
        raise self._known_mistake(tokens, index, accepted) or self._expected(tokens, index, accepted)

    def _known_mistake(self, tokens: Tokens, index: int, accepted: set[str]) -> CompileError | None:
        source, token, phrase = self.source, tokens[index], terminals.phrase(tokens, index)
        last = self.fed[-1] if self.fed else Node("", tokens, index, index + 1)
        if phrase == "RANGE BETWEEN":
            hint = "Write FROM a TO b. The range includes a and excludes b."
            return source.error(token, "the range is not written with RANGE BETWEEN", hint)
        if phrase in HEAD and any(node.name == phrase for node in self.fed[:-1]):
            return source.error(token, f"{phrase} is given twice", "Remove one of them.")
        if phrase == "PARTITION BY":
            return source.error(token, "PARTITION BY must come first", _SHAPE)
        if phrase == "WITHIN" and "$END" in accepted:
            hint = "Write it like FILL (v FFILL WITHIN INTERVAL 1 HOUR)."
            return source.error(token, "WITHIN belongs to one column of FILL", hint)
        if last.name == "COLUMN" and token.key in _ARITHMETIC:
            return source.error(last.tokens[-1], "only a column can stand here", _DECLARED["COLUMN"][1])
        if last.name == "EXPRESSION" or (last.name == "AS" and self.fed[-2].name == "EXPRESSION"):
            unnamed = last if last.name == "EXPRESSION" else self.fed[-2]
            return source.error(unnamed.tokens[0], "this aggregate needs a name after AS", _AGGREGATE)
        if last.name == "COUNT":
            return source.error(last.tokens[-1], "this interval has no unit", _DECLARED["COUNT"][1])
        if "NUMBER" in accepted and token.kind is Is.STRING:
            hint = f"Write INTERVAL {source.brief([token])}." if " " in token.text else LENGTH_HINT
            return source.error(token, "expected an interval, found a string", hint)
        if self.keywords["*"] in accepted and phrase not in (",", ")", *OPTIONS):
            hint = suggest(tokens, index, OPTIONS) or LENGTH_HINT
            if last.name in ("NUMBER", "OPERAND") and token.key in units.UNITS:
                hint = f"Write INTERVAL {source.brief([*last.tokens, token])}."
            return source.error(token, f"unexpected {source.brief([token])} after the length", hint)
        return None

    def _expected(self, tokens: Tokens, index: int, accepted: set[str]) -> CompileError:
        source, token, phrase = self.source, tokens[index], terminals.phrase(tokens, index)
        expected = [word for word, terminal in self.keywords.items() if terminal in accepted]
        found = phrase if " " in phrase else token.key if token.inner else source.brief([token])
        found = "a comma" if found == "," else found
        for terminal, (noun, hint) in _DECLARED.items():
            if terminal in accepted and (terminal != "COUNT" or "STRING" in accepted):
                return source.error(token, f"expected {noun}, found {found}", hint)
        option = next((node.name for node in reversed(self.fed) if node.name in OPTIONS), "")
        if "LINEAR" in expected:
            wanted = "a fill method"
            hint = "Write LINEAR, FFILL, BFILL, NEAREST, CONSTANT value or NULL after the column."
        elif "$END" in accepted:
            wanted, hint = "an option", f"The options are {', '.join(OPTIONS)}, with no commas between them."
        elif heads := [word for word in HEAD[1:] if word in expected]:
            wanted, hint = heads[0], _SHAPE
        else:
            marks = [word for word in (",", "(", ")") if word in expected] or expected or ["a length"]
            wanted = names.either(["a comma" if word == "," else word for word in marks])
            hints = {"FILL": "Write FILL (a LINEAR, b FFILL).", "AGGREGATE": _AGGREGATE}
            hint = hints.get(option, LENGTH_HINT)
        if token.kind is Is.WORD and phrase not in self.keywords:
            hint = suggest(tokens, index, expected) or hint
        return source.error(token, f"expected {wanted}, found {found}", hint)


def suggest(tokens: Tokens, index: int, keywords: list[str]) -> str | None:
    """A hint for a word that is close to one of the keywords, or starts a phrase that is."""
    others = [keyword for keyword in keywords if keyword != tokens[index].key]
    for count in (1, 2, 4):
        words = " ".join(token.text for token in tokens[index : index + count] if token.kind is Is.WORD)
        if close := names.nearest(
            words, [each for each in others if each.count(" ") + 1 >= count], cutoff=0.7
        ):
            return f"Did you mean {close[0]}?"
    return None
