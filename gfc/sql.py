"""Pieces of SQL text that read the same on every engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

# Stands for our own line breaks until `render`, so that indenting never alters a user's string.
NL = "\ud800"
_WIDTH = 96

# A truth value, or the SQL that computes it where only the engine knows.
Truth = bool | str
# A whole number, or the SQL that computes it.
Number = int | str
# Gives a value a name, and returns what to write for it.
Keep = Callable[[str, Number], Number]


def in_place(name: str, sql: Number) -> Number:
    """The `Keep` that names nothing."""
    return sql


class Moment(NamedTuple):
    """A place on the axis. On a time axis, `tick` counts microseconds from 1970 and `nanos` is 0 to 999.

    One 64-bit count of nanoseconds would reach only from 1678 to 2261.
    """

    tick: Number
    nanos: Number = 0


class Term(str):
    """Arithmetic in brackets, which are dropped again where they are not needed."""

    is_product = False


def product(left: Number, operator: str, right: Number) -> Term:
    term = Term(f"({bare(left) if isinstance(left, Term) and left.is_product else left} {operator} {right})")
    term.is_product = True
    return term


def _sum(left: Number, operator: str, right: Number) -> Term:
    return Term(
        f"({bare(left)} {operator} {bare(right) if isinstance(right, Term) and right.is_product else right})"
    )


def bare(sql: Number) -> str:
    return sql[1:-1] if isinstance(sql, Term) else str(sql)


def render(text: str, newline: str) -> str:
    return text.replace(NL, newline)


def indented(*lines: str) -> str:
    return (NL + NL.join(lines)).replace(NL, NL + "  ")


def bracketed(query: str) -> str:
    return f"({query})" if _fits(query) else f"({indented(query)}{NL})"


def _fits(text: str) -> bool:
    return len(text) <= _WIDTH and NL not in text


def _listed(keyword: str, parts: Iterable[str], separator: str) -> str:
    items = list(parts)
    line = f"{keyword} {(separator + ' ').join(items)}"
    return line if _fits(line) else keyword + indented((separator + NL).join(items))


def named(columns: Mapping[str, Number]) -> list[str]:
    return [name if sql == name else f"{bare(sql)} AS {name}" for name, sql in columns.items()]


class Select(str):
    source = ""


def select(columns: Iterable[str], source: str = "", where: Truth = True, *more: str) -> str:
    lines = [_listed("SELECT", columns, ",")]
    if source:
        lines.append(f"FROM {source}")
    if where is not True:
        lines.append(f"WHERE {where or 'FALSE'}")
    lines += more
    line = " ".join(lines)
    query = Select(line if _fits(line) else NL.join(lines))
    query.source = source
    return query


def with_joins(query: str, source: str, joins: list[str]) -> str:
    """Adds joins to a `select` from `source`."""
    head, _, tail = query.rpartition(f"FROM {source}")
    return f"{head}FROM {NL.join([source, *joins])}{tail}" if joins else query


def union_all(*queries: str) -> str:
    return f"{NL}UNION ALL{NL}".join(queries)


def call(function: str, arguments: Iterable[str]) -> str:
    items = list(arguments)
    line = f"{function}({', '.join(items)})"
    return line if _fits(line) else f"{function}({indented((',' + NL).join(items))}{NL})"


def case(*arms: tuple[Truth, Number], otherwise: Number | None = None) -> str:
    """A CASE without the arms that are decided already."""
    lines = []
    for when, then in arms:
        if when is True:
            otherwise = then
            break
        if when is not False:
            lines.append(f"WHEN {when} THEN {bare(then)}")
    if not lines:
        return otherwise if isinstance(otherwise, str) else "NULL" if otherwise is None else str(otherwise)
    if otherwise is not None:
        lines.append(f"ELSE {bare(otherwise)}")
    line = f"CASE {' '.join(lines)} END"
    return line if _fits(line) else f"CASE{indented(*lines)}{NL}END"


def _joined(word: str, decisive: bool, conditions: Iterable[Truth]) -> Truth:
    known = list(conditions)
    if any(condition is decisive for condition in known):
        return decisive
    parts = [condition for condition in known if isinstance(condition, str)]
    if len(parts) < 2:
        return parts[0] if parts else not decisive
    line = f" {word} ".join(parts)
    return f"({line})" if _fits(line) else f"({indented(f'{NL}{word} '.join(parts))}{NL})"


def all_of(*conditions: Truth) -> Truth:
    return _joined("AND", False, conditions)


def any_of(*conditions: Truth) -> Truth:
    return _joined("OR", True, conditions)


def negated(condition: Truth) -> Truth:
    return not condition if isinstance(condition, bool) else f"NOT ({condition})"


def less(left: Number, right: Number) -> Truth:
    if isinstance(left, int) and isinstance(right, int):
        return left < right
    return f"{bare(left)} < {bare(right)}"


def differs(left: Number, right: Number) -> Truth:
    if isinstance(left, int) and isinstance(right, int):
        return left != right
    return f"{bare(left)} <> {bare(right)}"


def choose(condition: Truth, then: Number, otherwise: Number) -> Number:
    if condition is True or then == otherwise:
        return then
    return otherwise if condition is False else case((condition, then), otherwise=otherwise)


def plus(left: Number, right: Number) -> Number:
    if isinstance(right, int):
        if isinstance(left, int):
            return left + right
        return left if right == 0 else _sum(left, "+" if right > 0 else "-", abs(right))
    return plus(right, left) if isinstance(left, int) else _sum(left, "+", right)


def minus(left: Number, right: Number) -> Number:
    return plus(left, -right) if isinstance(right, int) else _sum(left, "-", right)


def times(left: Number, right: Number) -> Number:
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    if left == 0 or right == 0:
        return 0
    return left if right == 1 else right if left == 1 else product(left, "*", right)
