"""Prints expressions and steps as one engine spells them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from string import Formatter

from gfc.ir import VERBATIM, Kind
from gfc.sql import nodes
from gfc.sql.layout import ALWAYS, Break, Group, Piece, between, bracketed, render
from gfc.sql.nodes import NULL, TRUE, Col, Expr, Form, Op, Window, any_of, call, choose, form
from gfc.sql.passes import free_name
from gfc.sql.steps import STAR, Query, Ref, Step, Table, in_order

_LIST, _OR, _AND, _NOT, _TEST, _OTHER, _SUM, _PRODUCT, _ATOM = range(9)
_LEVELS = {",": _LIST, "OR": _OR, "AND": _AND, "+": _SUM, "-": _SUM}
_LEVELS |= dict.fromkeys(("*", "/", "//", "DIV"), _PRODUCT)
_LEVELS |= dict.fromkeys(("||", "&", "|", "<<", ">>"), _OTHER)  # engines rank these differently
# The operations that engines spell apart, as most do. `div` and `fail` have no usual spelling.
_USUAL: dict[str, Callable[..., Expr]] = {
    "mod": partial(call, "mod"),
    "floor mod": lambda left, right: (left % right + right) % right,
    "sign": partial(call, "sign"),  # as an integer
    "if": lambda condition, number: choose(condition, number, 0),
    "shown": lambda value: call("coalesce", nodes.text(value), "NULL"),
    "ratio": lambda left, right: nodes.double(left) / right,
    "least": partial(call, "least"),
    "greatest": partial(call, "greatest"),
    "at least": partial(call, "greatest"),  # the first value, where the second is NULL
    "missing": Expr.is_null,
    "present": lambda value: ~value.is_null(),
    "any missing": lambda *values: any_of(value.is_null() for value in values),
    "of no rows": partial(form, "({})"),  # a SELECT of an aggregate
    "nullable": lambda value: value,  # in a type that has NULL, for a row that a join or a frame lacks
    "offset": lambda rows: rows,
    "ascending": lambda key: key,
    "nulls first": lambda key: key,
}


def _quoted(text: str) -> str:
    return text.replace("'", "''")


def with_colons(value: Expr, type_name: str) -> Expr:
    return form("{:operand}::{}", value, nodes.Raw(type_name))


@dataclass(frozen=True)
class Spelling:
    """How an engine writes what the nodes leave open."""

    types: Mapping[Kind, str]
    operations: Mapping[str, Callable[..., Expr]]
    cast: Callable[[Expr, str], Expr] = lambda value, name: form("CAST({} AS {})", value, nodes.Raw(name))
    instead: Callable[[Expr], Expr | None] = lambda _: None  # another node to print in place of this one
    escape: Callable[[str], str] = _quoted
    string_mark: Callable[[str], str] = lambda _: ""  # stands before the opening quote
    stored: str = "MATERIALIZED "
    repeated: str = "NOT MATERIALIZED "  # for a CTE that may run several times
    feeding: str = ""  # for a CTE with one reader, which leads to one with several
    fence: str = ""
    keeps_unread_columns: bool = False  # a fenced step computes every column that `*` gives it

    def string(self, text: str) -> str:
        parts = text.split(VERBATIM)  # every second part is Jinja
        parts[::2] = map(self.escape, parts[::2])
        return f"{self.string_mark(text)}'{''.join(parts)}'"


def print_expression(value: Expr, spelling: Spelling, new_line: str = " ") -> str:
    return render(Group(_Printer(spelling).operand(value, _ATOM)), new_line)


def print_query(query: Query, spelling: Spelling, new_line: str) -> str:
    """Returns a derived table, in brackets and without an alias."""
    steps, taken = in_order(query.result), set[str]()
    readers = Counter(each for step in steps for each in step.inputs())
    feeding = {each for step in steps if readers[step] > 1 for each in in_order(step)}
    repeated = set[Step]()
    for step in reversed(steps):
        if not step.is_stored and (readers[step] > 1 or step in repeated):
            repeated |= {step, *step.inputs()}
    printer = _Printer(spelling, query.legend)
    printer.names = {step: free_name(query.prefix + step.role, taken) for step in steps if step.role}

    def with_steps(earlier: list[Step], last: Step) -> Group:
        line, nested = Break(ALWAYS, 1), {each for step in earlier for each in step.inner}
        ctes = [cte(step) for step in earlier if step.role and step not in nested]
        result = f"-- {last.comment}", line, printer.query(last)
        return bracketed("WITH", line, *between(ctes, ",", line), line, *result)

    def cte(step: Step) -> Group:
        usual = spelling.repeated if step in repeated else spelling.feeding * (step in feeding)
        heading = f"{printer.names[step]} AS {spelling.stored if step.is_stored else usual}"
        before, _, after = step.wrapper.partition("{}")
        body = Group(before, with_steps(step.inner, step), after) if step.inner else printer.query(step)
        return Group(f"-- {step.comment}", Break(ALWAYS), heading, bracketed(body))

    return render(with_steps(steps, query.result), new_line)


class _Printer:
    def __init__(self, spelling: Spelling, legend: Mapping[int, str] = {}) -> None:
        self.legend, self.unexplained = legend, dict[int, str]()  # each select explains a number once
        self.spelling, self.operations = spelling, {**_USUAL, **spelling.operations}
        self.names: dict[Step, str] = {}
        self.given: dict[Step, list[Col]] = {}  # each printed step's columns
        self.qualified: dict[Col, str] = {}  # in the select that is being printed
        self.windows: dict[Expr, str] = {}
        self.window_names: set[str] = set()  # DuckDB 1.x needs these to differ throughout a union

    def query(self, step: Step) -> Group:
        self.window_names = set()
        if not step.branches:
            return self.select(step)
        self.given[step] = step.shown
        line = Break(ALWAYS)
        # The first branch names the columns of a CTE.
        selects = (
            self.select(each, has_names=not number or each.is_whole)
            for number, each in enumerate(step.branches)
        )
        return Group(*between(selects, line, step.union, line), *self.fence(step))

    def fence(self, step: Step) -> list[Piece]:
        return [Break(), self.spelling.fence] if step.is_fenced and self.spelling.fence else []

    def select(self, step: Step, *, has_names: bool = True) -> Group:
        source = step.source
        if isinstance(source, Step):
            source = Table(Ref(source), columns=(*self.given[source],))
        tables = [*filter(None, [source]), *(join.table for join in step.joins)]
        label = source and (source.alias or (isinstance(source.sql, Ref) and self.names[source.sql.step]))
        clashes = {column.key for table in tables[1:] for column in table.columns}
        self.qualified = {
            column: f"{label}.{column.sql}"
            for column in (source.columns if source and label else ())
            if column.key in clashes or (source and source.alias) or (clashes and column.is_templated)
        }
        self.windows, self.unexplained = {}, dict(self.legend)
        shared = Counter(each for value in step.columns.values() for each in _windows_in(value))
        definitions = []
        for window in (each for each in shared if shared[each] > 1):
            name = free_name(window.name, self.window_names)
            definitions.append(Group(f"{name} AS ", self.expression(window)))
            self.windows[window] = name

        items: list[Piece] = []
        own = self.given[step] = step.shown
        if source and _may_use_star(step, source, self.spelling):
            own = [column for column in step.shown if column in step.columns]
            items, self.given[step] = [f"{label}.*" if step.joins else "*"], [*source.columns, *own]
        items += [self.item(each if has_names else STAR, step.columns.get(each, each)) for each in own]
        clauses = [_clause("SELECT", items or ["1"])]
        joins = list(step.joins)
        if source or joins:
            clauses.append(Group("FROM ", self.table(source or joins.pop(0).table)))
        for kind, table, condition in joins:
            on: list[Piece] = [" ON ", self.expression(condition)] if condition else []
            clauses.append(Group(f"{kind} ", self.table(table), *on))
        if step.where != TRUE:
            clauses.append(Group("WHERE ", self.expression(step.where)))
        if step.group_by:
            clauses.append(_clause("GROUP BY", [str(step.shown.index(each) + 1) for each in step.group_by]))
        if definitions:
            clauses.append(_clause("WINDOW", definitions))
        if step.ending:
            clauses.append(Group(self.expression(step.ending)))
        return Group(*between(clauses, Break()), *self.fence(step))

    def item(self, column: Col, value: Expr) -> Group:
        return Group(self.expression(value), "" if column in (value, STAR) else f" AS {column.sql}")

    def table(self, table: Table) -> Group:
        return Group(self.expression(table.sql), f" AS {table.alias}" * bool(table.alias))

    def expression(self, node: Expr) -> Piece:
        return self.operand(node, _LIST)

    def operand(self, node: Expr, level: int) -> Piece:
        """Brackets the node if it binds less tightly than `level`."""
        piece, own = self.ranked(node)
        return piece if own >= level else bracketed(piece)

    def ranked(self, node: Expr) -> tuple[Piece, int]:
        node = self.spelling.instead(node) or node
        match node:
            case Op() if node.name in self.operations:
                return self.ranked(self.operations[node.name](*node.args))
            case Op():
                return self.operation(node)
            case Form():
                return Group(*self.filled(node)), _ATOM if node.is_atom else _TEST
            case nodes.Cast():
                name = self.spelling.types[node.to] if isinstance(node.to, Kind) else node.to
                return self.ranked(self.spelling.cast(node.args[0], name))
            case nodes.Named():
                return self.ranked(node.args[0])
            case nodes.Raw() if node.sql.startswith(("-", "+")):  # a user's signed number
                return node.sql, _PRODUCT
            case nodes.Number():
                meaning = self.unexplained.pop(node.value, "")
                return str(node.value) + (
                    meaning and f" /* {meaning} */"
                ), _ATOM if node.value >= 0 else _PRODUCT
        return self.atom(node), _ATOM

    def atom(self, node: Expr) -> Piece:
        match node:
            case Col():
                return self.qualified.get(node, node.sql)
            case nodes.Raw():
                return node.sql
            case nodes.Text():
                return self.spelling.string(node.value)
            case Ref():
                return self.names[node.step]
            case Window():
                return self.windows.get(node) or bracketed(self.expression(node.args[0]))
            case nodes.Lines():
                return Group(*between(map(self.expression, node.args), Break()))
            case nodes.Call():
                arguments = between(map(self.expression, node.args), ",", Break(" ", 1))
                return Group(node.name, bracketed(*arguments))
            case nodes.Case():
                arms = [
                    Group("WHEN ", self.expression(when), Break(" ", 1), "THEN ", self.expression(then))
                    for when, then in node.arms
                ]
                if node.args[-1] != NULL:
                    arms.append(Group("ELSE ", self.expression(node.args[-1])))
                return Group("CASE", Break(" ", 1), *between(arms, Break(" ", 1)), Break(), "END")
        raise AssertionError(f"no spelling for {node}")

    def operation(self, node: Op) -> tuple[Piece, int]:
        name, (first, *others) = node.name, node.args or (nodes.Raw(""),)
        if name == "NOT":
            return Group("NOT ", self.operand(first, _ATOM)), _NOT
        if not others and name != ",":
            return Group(self.operand(first, _OTHER), f" {name}"), _TEST
        if name == ",":
            return Group(*between(map(self.expression, node.args), ",", Break(" ", 1))), _LIST
        level = _LEVELS.get(name, _TEST)
        inner = {_OR: _NOT, _OTHER: _ATOM}.get(level, level + 1)
        operands = [self.operand(first, level if level >= _SUM else inner)]
        operands += [self.operand(other, inner) for other in others]
        is_short = level == _TEST or all(isinstance(other, nodes.Number | Col) for other in others)
        gap: Piece = " " if is_short else Break(" ", 1)
        return Group(*between(operands, gap, f"{name} ")), level

    def filled(self, node: Form) -> Iterator[Piece]:
        positions = count()
        for literal, field, spec, _ in Formatter().parse(node.template):
            yield from between(literal.split("\n"), Break(" ", 1))
            if field is not None:
                yield self.operand(node.args[int(field or next(positions))], _ATOM if spec else _LIST)


def _clause(keyword: str, items: Sequence[Piece]) -> Group:
    return Group(keyword, Break(" ", 1), *between(items, ",", Break(" ", 1)))


def _windows_in(value: Expr) -> list[Window]:
    return [value] if isinstance(value, Window) else [each for arg in value.args for each in _windows_in(arg)]


def _may_use_star(step: Step, source: Table, spelling: Spelling) -> bool:
    if source.is_open or step.is_whole or not step.passes_on or not step.role:
        return False
    passed = [column for column in step.shown if column not in step.columns]
    if len(passed) < 2 or {column.key for column in source.columns} & {each.key for each in step.columns}:
        return False
    is_costly = step.is_stored or (spelling.keeps_unread_columns and step.is_fenced)
    return not is_costly or len(passed) == len(source.columns)
