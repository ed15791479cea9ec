"""gfc's lexer finds the same strings, names and comments as sqlglot's tokenizer for the dialect."""

import random

import pytest
import sqlglot
from sqlglot import TokenType

from gfc import targets
from gfc.front.lex.lexer import lex
from gfc.front.lex.source import Is, Source

COMMON = [
    "a",
    "größe",
    "1.5",
    "(",
    ",",
    "'a'",
    "''",
    "'--'",
    "'/*'",
    "'\n'",
    "-- it's\n",
    "/* ' */",
    "/** ( **/",
]
NESTED = "/* a /* ' */ ' */"
DOLLARS = [NESTED, "'it''s'", "'\\'", '"a ""b"', "$$ ' $$", "$x$ $$ $x$", "E'\\'\\n'", "e'\\\\'", "a$b"]
PIECES = {
    "postgres": DOLLARS,
    "duckdb": DOLLARS,
    "sqlite": ["/* /* */", "'it''s'", "'\\'", '"a ""b"', "[a '(]", "`a``b`"],
    "spark": [NESTED, "'it\\'s'", '"a \\"b\'"', "r'\\'", "'\\u00e9\\t'", "`a``b`"],
}


@pytest.mark.parametrize("target", PIECES)
def test_agrees_with_sqlglot(target):
    chance = random.Random(1)
    text = " ".join(chance.choices(COMMON + PIECES[target], k=400))
    ours = [
        (token.start, token.end, token.text, token.kind is Is.STRING, token.kind is Is.NAME)
        for token in lex(Source(text, targets.load(target).syntax), text)
    ]
    assert ours == [
        (
            t.start,
            t.end + 1,
            t.text,
            t.token_type.name.endswith("STRING"),
            t.token_type is TokenType.IDENTIFIER,
        )
        for t in sqlglot.tokenize(text, target)
    ]


def test_parameters_and_what_only_looks_like_them():
    text = "f(?, ?2, :a, $1, @b, %s, %(c)s, :'d') + doc ? 'k' + n %s + a[1:n] + x::int"
    tokens = lex(Source(text, targets.load("postgres").syntax), text)
    assert (
        " ".join(token.text for token in tokens if token.kind is Is.PARAMETER)
        == "? ?2 :a $1 @b %s %(c)s :'d'"
    )
