"""The ways that numbers are written, and the SQL that reads them."""

from __future__ import annotations

from collections.abc import Iterable, Set

from gfc.engines.base import sql_text
from gfc.running.reading.text_column import TextColumn

_WHOLE = r"[+-]?(?:0|[1-9]\d*)"  # 007 is a name, not a number
_LEAD = r"[+-]?[1-9]\d{0,2}"
_SPACE = r"[ '\x{a0}\x{202f}\x{2019}]"
_POWER = r"(?:[eE][+-]?\d+)"

# A value has the first shape that it matches.
SHAPES = {
    "integer": r"0|-?[1-9]\d{0,17}",
    "signed_integer": r"-0|\+(?:0|[1-9]\d{0,17})",
    "point_or_thousands": rf"{_LEAD}\.\d{{3}}",
    "point": rf"(?:{_WHOLE}\.\d*|[+-]?\.\d+){_POWER}?",
    "long_integer": r"[+-]?[1-9]\d{18,37}",
    "float": rf"{_WHOLE}{_POWER}|(?i:[+-]?(?:inf|infinity))",
    "comma_or_thousands": rf"{_LEAD},\d{{3}}",
    "comma": rf"{_WHOLE},\d+{_POWER}?|{_LEAD}(?:(?:\.|{_SPACE})\d{{3}})+,\d+",
    "grouped_point": rf"{_LEAD}(?:(?:,|{_SPACE})\d{{3}})+\.\d+",
    "grouped_by_commas": rf"{_LEAD}(?:,\d{{3}})+",
    "grouped_by_points": rf"{_LEAD}(?:\.\d{{3}})+",
    "grouped_by_spaces": rf"{_LEAD}(?:{_SPACE}\d{{3}})+",
}
# A number that is written out again as it was read, but for a final ".0".
SHORTEST = r"-?(?:0|[1-9]\d*)(?:\.(?:0|\d*[1-9]))?"
# The decimal mark that a shape proves.
_MARKS = {
    "point": ".",
    "grouped_point": ".",
    "grouped_by_commas": ".",
    "comma": ",",
    "grouped_by_points": ",",
}
# Alone, these could be network addresses or telephone numbers.
_DOUBTFUL = {"grouped_by_points", "grouped_by_spaces"}
_FRACTIONS = {"point", "float", "comma", "grouped_point"}


def are_numbers(shapes: Set[str]) -> bool:
    return shapes <= SHAPES.keys() and not shapes <= _DOUBTFUL


def marks_of(columns: Iterable[TextColumn]) -> set[str]:
    """The decimal marks that a file's columns prove."""
    numeric = [column for column in columns if are_numbers(column.shapes.keys())]
    return {_MARKS[shape] for column in numeric for shape in column.shapes if shape in _MARKS}


def as_number(column: TextColumn, given_mark: str | None, likely_marks: Set[str]) -> str:
    mark = _decimal_mark(column, given_mark, likely_marks)
    shapes, value = set(column.shapes), column.value
    fractions = {*_FRACTIONS, "point_or_thousands" if mark == "." else "comma_or_thousands"}
    if any("grouped" in shape or "comma" in shape for shape in shapes) or mark == ",":
        grouping = sql_text(f"[{',' if mark == '.' else '.'}]|{_SPACE}")
        value = f"replace(regexp_replace({value}, {grouping}, '', 'g'), ',', '.')"
    if shapes & fractions:
        return f"{value}::DOUBLE"
    digits = r"regexp_replace(v, '[^-\d]', '', 'g')"
    is_long = not shapes <= {"integer", "signed_integer"} and column.example(
        f"try_cast({digits} AS BIGINT) IS NULL"
    )
    return f"{value}::{'DECIMAL(38,0)' if is_long else 'BIGINT'}"


def _decimal_mark(column: TextColumn, given_mark: str | None, likely_marks: Set[str]) -> str:
    shapes = column.shapes
    proved = [(_MARKS[shape], example) for shape, example in shapes.items() if shape in _MARKS]
    if given_mark or proved:
        mark = given_mark or proved[0][0]
        for other, example in proved:
            if other != mark:
                raise column.error(
                    example, f"does not fit the decimal mark '{mark}'", "use one mark throughout"
                )
        return mark
    # With nothing to suggest otherwise, 1.234 is a fraction. 1,234 is never taken on trust.
    if "comma_or_thousands" in shapes and len(likely_marks) == 1:
        return next(iter(likely_marks))
    doubted = shapes.get("point_or_thousands") if "," in likely_marks else None
    if doubted := shapes.get("comma_or_thousands", doubted):
        hint = "add --decimal-mark . or --decimal-mark , to say what starts a fraction"
        raise column.error(doubted, "is ambiguous: it could have a fraction or thousands", hint)
    return "."
