"""Parses Spark's SQL with sqlglot, keeping what the user wrote and where.

sqlglot reads several different functions and literals into one node. So the tokens are changed first: each
call gets a name that sqlglot does not know, and each literal or GAP FILL becomes one token that points at its
text.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter
from typing import ClassVar, NamedTuple

from sqlglot import ParseError, TokenError, exp
from sqlglot.dialects.spark import Spark
from sqlglot.tokenizer_core import Token, TokenType

from gfc import targets
from gfc.from_spark import literals
from gfc.from_spark.functions import AGGREGATES, CALL, SCALARS, WINDOW_FUNCTIONS
from gfc.from_spark.kinds import Kind
from gfc.from_spark.refusals import Refusal, located
from gfc.from_spark.values import Type
from gfc.front.lex import source as front
from gfc.front.lex.tokens import read
from gfc.front.parse.intervals import leading
from gfc.front.parse.relations import Found
from gfc.front.parse.scan import scan

_start = attrgetter("start")
SITE = "\1"  # starts the name that stands for a relation with its clause
STRINGS = (TokenType.STRING, TokenType.RAW_STRING)
_NOT_CALLS = {"cast", "try_cast", "group", "div", "trim"}
_SEPARATORS = {
    "extract": {"FROM"},
    "substring": {"FROM", "FOR"},
    "substr": {"FROM", "FOR"},
    "position": {"IN"},
}
_CONSTRUCTS = {
    "laterals": ("LATERAL VIEW", None),
    "pivots": ("PIVOT or UNPIVOT", "write sum(CASE ...) for each column, or UNION ALL"),
    "sample": ("TABLESAMPLE", None),
    "sort": ("SORT BY", "write ORDER BY"),
    "distribute": ("DISTRIBUTE BY", "leave it out"),
    "cluster": ("CLUSTER BY", "write ORDER BY"),
    "overwrite": ("INSERT OVERWRITE", None),
    "partition": ("PARTITION", None),
    "version": ("time travel", None),
    "regexplike": ("RLIKE", "each engine has its own regular expressions: write LIKE"),
    "bracket": ("an element of an ARRAY or MAP", None),
    "dot": ("a field of a STRUCT", None),
    "tuple": ("a list of values in brackets", "compare the values one by one"),
    "lambda": ("a lambda", None),
    "collate": ("COLLATE", None),
    "any": ("ANY", "write OR, IN or EXISTS"),
    "all": ("ALL", "write AND or NOT EXISTS"),
    "withingroup": ("WITHIN GROUP", "write percentile(value, fraction)"),
    "hexstring": ("a binary literal", None),
    **dict.fromkeys(["array", "struct", "map", "varmap"], ("an ARRAY, MAP or STRUCT", None)),
    **dict.fromkeys(
        ["bitwiseand", "bitwiseor", "bitwisexor", "bitwisenot", "bitwiseleftshift", "bitwiserightshift"],
        ("a bitwise operator", None),
    ),
}


def offset_of(node: exp.Expr) -> int | None:
    starts = (each.meta["start"] for each in node.dfs() if "start" in each.meta)
    return next(starts, None)


def refuse(node: exp.Expr, key: str | None = None) -> Refusal:
    name, hint = _CONSTRUCTS.get(key or node.key, ("this syntax", None))
    hint = hint or "docs/from-spark.md lists what can; or write the query in the target's own SQL"
    return Refusal(f"{name} cannot be translated from Spark", hint, offset_of(node))


def only(node: exp.Expr, *keys: str) -> None:
    """Refuses a node that has any other part, so that none is dropped."""
    for key, part in node.args.items():
        if part and key not in keys:
            first = part[0] if isinstance(part, list) else part
            has_place = isinstance(first, exp.Expr) and offset_of(first) is not None
            raise refuse(first if has_place else node, key)


def name_of(node: exp.Expr) -> str:
    name = node.name.removeprefix(CALL)
    if not name.isprintable():
        raise Refusal("a name with a control character cannot be translated", offset=offset_of(node))
    return name


def _token(kind: TokenType, text: str, first: Token, last: Token | None = None) -> Token:
    return Token(kind, text, first.line, first.col, first.start, (last or first).end)


class _Tokenizer(Spark.Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()  # or all that follows EXPLAIN is one string


class Statement(NamedTuple):
    start: int
    end: int
    words: front.Tokens
    sites: list[Found]


class Script:
    """The user's text, read by the compiler's front end for its clauses and intervals, and by sqlglot."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = front.Source(text, targets.load("spark").syntax)
        self.intervals: dict[int, tuple[int, Type]] = {}  # microseconds or months, by offset
        self.statements: list[Statement] = []
        self.sites: list[Found] = []
        self.places: dict[int, tuple[front.Tokens, int]] = {}  # of intervals and time_bucket, by offset
        for statement in read(self.words):
            if statement.depth > front.MAX_BRACKET_DEPTH:
                message = f"brackets are nested more than {front.MAX_BRACKET_DEPTH} deep"
                raise Refusal(message, "move the inner parts into CTEs", statement.tokens[0].start)
            for words in [list(statement.tokens), *(each.inner for each in front.walk(statement.tokens))]:
                found = (at for at, word in enumerate(words) if word.key in ("INTERVAL", "TIME_BUCKET"))
                self.places.update({words[at].start: (words, at) for at in found})
            span, sites = (statement.tokens[0].start, statement.tokens[-1].end), scan(self.words, statement)
            self.statements.append(Statement(*span, statement.tokens, sites))
            self.sites += sites
        self._sites_at: dict[int, list[int]] = {}
        for index, site in enumerate(self.sites):
            self._sites_at.setdefault(site.relation.tokens[0].start, []).append(index)
        tokenizer = _Tokenizer("spark")
        try:
            tokens = tokenizer.tokenize(" " + text[1:] if text[:1] == "\ufeff" else text)
        except TokenError:
            offset = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
            raise Refusal("cannot read what follows as Spark SQL", offset=offset) from None
        self.tokens = [token for token in tokens if token.token_type is not TokenType.HINT]
        self._starts = [token.start for token in self.tokens]

    def between(self, start: int, end: int) -> list[Token]:
        return self.tokens[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def written(self, token: Token) -> str:
        return self.text[token.start : token.end + 1]

    def string(self, token: Token) -> str:
        with located(token.start):
            return literals.unquote(self.written(token))

    def parse(self, start: int, end: int, into: type[exp.Expr] | None = None) -> exp.Expr:
        tokens = list(self._calls(list(self._literals(self.between(start, end), end))))
        if into is exp.Select:  # of a relation
            words = {TokenType.SELECT: "SELECT", TokenType.STAR: "*", TokenType.FROM: "FROM"}
            tokens[:0] = [_token(kind, word, tokens[0]) for kind, word in words.items()]
        for index, token in enumerate(tokens):
            token.comments, token.line = [], index  # an error's line then names its token
        parser, wanted = Spark().parser(), into if into is not exp.Select else None
        try:
            trees = (
                parser.parse_into(wanted, tokens, self.text) if wanted else parser.parse(tokens, self.text)
            )
        except ParseError as error:
            token = tokens[error.errors[0].get("line") or 0]
            near = self.written(token).split("\n")[0][:40]
            raise Refusal(f"cannot read this as Spark SQL, near {near}", offset=token.start) from None
        assert trees[0] is not None
        return trees[0]

    def _literals(self, tokens: list[Token], end: int) -> Iterator[Token]:
        at = 0
        while at < len(tokens):
            token, after = tokens[at], at + 1
            kind, following = token.token_type, tokens[after] if after < len(tokens) else None
            sites = [i for i in self._sites_at.get(token.start, []) if self.sites[i].clause[2].end <= end]
            if sites:  # the last is the outermost
                after = bisect_left(tokens, self.sites[sites[-1]].clause[2].end, key=_start)
                token = _token(TokenType.IDENTIFIER, f"{SITE}{sites[-1]}", token)
            elif kind is TokenType.INTERVAL and (stop := self._interval(token.start)):
                after = bisect_left(tokens, stop, key=_start)
                token = _token(TokenType.STRING, "", token)
            elif kind is TokenType.L_BRACE or kind is TokenType.PARAMETER:
                raise Refusal("a template or variable cannot be translated", "render it first", token.start)
            elif kind in STRINGS:  # adjacent strings are one, and sqlglot splits one at a doubled quote
                runs = [token]
                for after in range(at + 1, len(tokens) + 1):
                    if after == len(tokens) or tokens[after].token_type not in STRINGS:
                        break
                    joined = (
                        tokens[after].start == runs[-1].end + 1 and runs[-1].token_type is TokenType.STRING
                    )
                    if joined and self.text[tokens[after].start] == self.text[runs[-1].start]:
                        runs[-1] = _token(TokenType.STRING, "", runs[-1], tokens[after])
                    else:
                        runs.append(tokens[after])
                token = _token(TokenType.STRING, "".join(map(self.string, runs)), token, runs[-1])
            elif kind is TokenType.NUMBER or (kind is TokenType.DOT and following and self._is_point(token)):
                last = token if kind is TokenType.NUMBER else tokens[after]
                while after < len(tokens) and tokens[after].start <= last.start:  # a suffix is more tokens
                    after += 1
                token = _token(TokenType.NUMBER, last.text, token, last)
            elif kind is TokenType.PLACEHOLDER:
                token = _token(TokenType.STRING, "", token)
            yield token
            at = after

    def _is_point(self, dot: Token) -> bool:
        before = self.text[dot.start - 1]
        return self.text[dot.start + 1].isdigit() and not (before.isalnum() or before in "_`")

    def _interval(self, offset: int) -> int | None:
        """Reads the literal that starts at the word INTERVAL, if one does, and returns where it ends."""
        words, at = self.places.get(offset, ((), 0))
        amounts = [word for word in words[at + 1 : at + 3] if word.key not in ("+", "-")]
        if not amounts or amounts[0].kind not in (front.Is.NUMBER, front.Is.STRING):
            return None
        amount, after = leading(self.words, "factor", words, at)
        end = words[after - 1].end
        micros = amount.elapsed / 1000
        if amount.months and micros:
            raise Refusal(
                "an interval cannot mix months with days or less", "add one after the other", offset
            )
        if (size := amount.months or micros).denominator != 1 or abs(size) >= 2**63:
            raise Refusal("this interval is too long, or finer than a microsecond", offset=offset)
        units = self.text[offset + len("INTERVAL") : end].lower()
        in_days = not amount.nanos and not re.search("hour|minute|second", units)
        is_months = bool(amount.months) or (not micros and bool(re.search("month|year", units)))
        self.intervals[offset] = (
            int(size),
            Type(Kind.MONTHS) if is_months else Type(Kind.INTERVAL, in_days=in_days),
        )
        return end

    def _calls(self, tokens: list[Token]) -> Iterator[Token]:
        brackets: list[str] = []  # the function that each open bracket belongs to
        for index, token in enumerate(tokens):
            kind, word = token.token_type, token.text.lower()
            before = tokens[index - 1] if index else token
            opens = index + 1 < len(tokens) and tokens[index + 1].token_type is TokenType.L_PAREN
            if kind is TokenType.L_PAREN:
                brackets.append(before.text.lower())
            elif kind is TokenType.R_PAREN and brackets:
                brackets.pop()
            elif brackets and self.written(token).upper() in _SEPARATORS.get(brackets[-1], ()):
                token = _token(TokenType.COMMA, ",", token)
            elif opens and kind is not TokenType.STRING and word not in _NOT_CALLS and word[:1] != SITE:
                is_type = before.token_type in (TokenType.ALIAS, TokenType.DCOLON)
                is_known = word in SCALARS or word in AGGREGATES or word in WINDOW_FUNCTIONS
                if kind in (TokenType.VAR, TokenType.IDENTIFIER) or (is_known and not is_type):
                    token = _token(TokenType.VAR, CALL + token.text, token)
            yield token
