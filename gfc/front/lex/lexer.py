"""Splits text into words, names, strings, numbers, parameters and symbols, as the target reads them.

sqlglot's tokenizer would do, but importing it takes longer than all the rest of a compile.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from gfc.front.lex.source import Is, Source, Token
from gfc.syntax import Quoting

# A letter, a digit, _, $, or anything outside ASCII but a space.
_LETTER = r"[^\s\x00-#%-/:-@\[-^`{-\x7f]"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"(?:{_DIGITS}(?:\.[0-9]*)?|(?<![\w)\]\"`])\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_GRAFANA_MACRO = r"\$__\w+\(\s*\)|\$\{[\w:.-]+\}"
# `a[1:n]` and `{'a':b}` hold no parameter.
_PARAMETER = _GRAFANA_MACRO + r"""|\?[0-9]*|%s\b|%\(\w+\)s|[@$]\w+|(?<![\w'"`)\]]):(?:\w+|'\w+')"""
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ESCAPE = re.compile(
    r"\\(?:u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|([0-3][0-7]{2})|(.))|''|\"\"|``", re.DOTALL
)
_CONTROLS = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"string": Is.STRING, "escaped": Is.STRING, "raw": Is.STRING, "name": Is.NAME}
_KINDS |= {"escaped_name": Is.NAME}


def _doubled(mark: str) -> str:
    return f"{mark}[^{mark}]*(?:{mark}{mark}[^{mark}]*)*{mark}(?!{mark})"


def _escaped(mark: str) -> str:
    return rf"{mark}[^{mark}\\]*(?:(?:\\.|{mark}{mark})[^{mark}\\]*)*{mark}(?!{mark})"


@cache
def _pattern(quoting: Quoting) -> re.Pattern[str]:
    single, double = "'", '"'
    forms = {"line": r"--[^\r\n]*", "comment": r"/\*", "name": _doubled("`")}  # backticks serve every target
    if Quoting.BACKSLASH_STRINGS in quoting:
        forms["raw"] = """[rR](?:'[^']*'|"[^"]*")"""
        forms["escaped"] = f"[xX]?(?:{_escaped(single)}|{_escaped(double)})"
    else:
        forms["name"] += "|" + _doubled(double)
        forms["string"] = f"(?:[bBnNxX]|[uU]&)?{_doubled(single)}"
    if Quoting.DOLLAR_STRINGS in quoting:
        forms["escaped"] = f"[eE]{_escaped(single)}"
        forms["dollar"] = r"\$(?:[^\W\d]\w*)?\$"
    if Quoting.BACKSLASH_ESCAPES in quoting:
        del forms["name"], forms["string"]
        forms |= {
            "escaped": f"[bBxX]?{_escaped(single)}",
            "escaped_name": f"{_escaped(double)}|{_escaped('`')}",
        }
    if Quoting.MORE_COMMENTS in quoting:
        forms["line"] = r"(?:--|//|#[ !])[^\r\n]*"
    if Quoting.BRACKET_NAMES in quoting:
        forms["name"] += r"|\[[^\]]*\]"
    forms |= {
        "unclosed": "['\"`" + (r"\[]" if Quoting.BRACKET_NAMES in quoting else "]"),
        "parameter": _PARAMETER + r"|\{\s*\w+\s*:[^{}]+\}" * (Quoting.TYPED_PARAMETERS in quoting),
        "number": rf"{_NUMBER}(?![.\w])",
        "word": rf"(?:{_NUMBER})?{_LETTER}+",  # Spark's 10L and 1.5D are words here
        "symbol": r"::|<=|>=|<>|!=|==|=>|:=|\|>|\|\||\S",
    }
    return re.compile(
        r"\s*(?:" + "|".join(f"(?P<{name}>{form})" for name, form in forms.items()) + r"|\Z)", re.DOTALL
    )


def lex(source: Source, masked: str) -> Iterator[Token]:
    """`masked` is the source's text with its Jinja hidden."""
    text, match_at = source.text, _pattern(source.syntax.quoting).match
    read_as = dict(source.syntax.read_as)
    previous, position = Token(Is.SYMBOL, 0, 0), int(masked.startswith("\ufeff"))
    while (match := match_at(masked, position)) and (form := match.lastgroup):
        start, position, found = match.start(form), match.end(), match[form]
        if form == "word":
            is_keyword = previous.key != "." and found.isascii()
            token = Token(Is.WORD, start, position, found, found.upper() if is_keyword else "")
            token.key = read_as.get(token.key, token.key)
        elif form == "symbol":
            token = Token(Is.SYMBOL, start, position, found, found)
        elif form == "number":
            token = Token(Is.NUMBER, start, position, found.replace("_", ""))
        elif form in _KINDS:
            token = Token(_KINDS[form], start, position, _unquote(found, form))
        elif form == "parameter":
            token = Token(Is.PARAMETER, start, position, text[start:position])
            # After an operand, these are Postgres's key test and a remainder.
            if (
                token.is_positional
                and previous.key != "GAP"
                and (previous.ends_operand or previous.key in (")", "]"))
            ):
                token, position = Token(Is.SYMBOL, start, start + 1, found[0], found[0]), start + 1
        elif form == "dollar" and (end := masked.find(found, position)) >= 0:
            token = Token(Is.STRING, start, end + len(found), masked[position:end])
            position = token.end
        elif form in ("line", "comment"):
            position = position if form == "line" else _comment_end(source, masked, start)
            continue
        else:
            hint = "Close it, and check any quote or backslash inside it."
            raise source.error(start, "this quoted text is never closed", hint)
        if masked is not text and masked[start:position] != text[start:position]:
            token.templated, token.key = True, ""
            token.text = _unquote(text[start:position], "raw") if form in _KINDS else source.raw([token])
        yield token
        previous = token


def _unquote(quoted: str, form: str) -> str:
    quoted = quoted.lstrip("bBeEnNrRuUxX&")
    mark, inside = quoted[0], quoted[1:-1]
    if not form.startswith("escaped"):
        return inside if form == "raw" or mark == "[" else inside.replace(mark * 2, mark)

    def decode(match: re.Match[str]) -> str:
        if match[0][0] != "\\":
            return mark if match[0][0] == mark else match[0]
        if match[4]:
            return _CONTROLS.get(match[4], match[4])
        return chr(int(match[3], 8) if match[3] else int(match[1] or match[2], 16))

    return _ESCAPE.sub(decode, inside)


def _comment_end(source: Source, masked: str, start: int) -> int:
    if Quoting.NESTED_COMMENTS in source.syntax.quoting:
        depth = 0
        for mark in _COMMENT_MARK.finditer(masked, start):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
    elif (end := masked.find("*/", start + 2)) >= 0:
        return end + 2
    raise source.error(start, "this comment is never closed", "Add */ where it ends.")
