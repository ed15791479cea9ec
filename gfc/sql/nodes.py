"""Expressions. They are frozen, compare by content, and fold constants as they are built."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from gfc import ir


@dataclass(frozen=True, eq=False)
class Expr:
    """Python's operators build SQL's, with `&`, `|` and `~` for AND, OR and NOT.

    As in SQL, `//` rounds toward zero and `%` has the sign of its left side.
    """

    args: tuple[Expr, ...] = field(default=(), kw_only=True)

    _content: tuple[Any, ...] = field(init=False, repr=False)
    _hash: int = field(init=False, repr=False)
    classes: frozenset[type] = field(init=False, repr=False)  # of itself and all its parts, with their bases

    def __post_init__(self) -> None:
        own, classes = self.__dict__, frozenset(type(self).__mro__)
        for arg in self.args:
            classes |= arg.classes
        # `__match_args__` names the fields that are not keyword-only.
        content = (type(self), *map(own.get, self.__match_args__), self.args)
        own.update(_content=content, _hash=hash(content), classes=classes)

    @cached_property
    def size(self) -> int:
        """Roughly its number of tokens."""
        punctuation = 0 if isinstance(self, Named) else len(self.args) + (-1 if isinstance(self, Op) else 2)
        return punctuation + sum(arg.size for arg in self.args) if self.args else 1

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Expr) or self._hash != other._hash:
            return False
        return self is other or self._content == other._content

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        return replace(self, args=args)

    def __add__(self, other: Operand) -> Expr:
        return op("+", self, other)

    def __sub__(self, other: Operand) -> Expr:
        return op("-", self, other)

    def __mul__(self, other: Operand) -> Expr:
        return op("*", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        return op("/", self, other)

    def __floordiv__(self, other: Operand) -> Expr:
        return op("div", self, other)

    def __mod__(self, other: Operand) -> Expr:
        return op("mod", self, other)

    def __lt__(self, other: Operand) -> Expr:
        return op("<", self, other)

    def __le__(self, other: Operand) -> Expr:
        return op("<=", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return op(">", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return op(">=", self, other)

    def eq(self, other: Operand) -> Expr:
        return op("=", self, other)

    def ne(self, other: Operand) -> Expr:
        return op("<>", self, other)

    def __and__(self, other: Operand) -> Expr:
        return op("AND", self, other)

    def __or__(self, other: Operand) -> Expr:
        return op("OR", self, other)

    def __invert__(self) -> Expr:
        return op("NOT", self)

    def is_null(self) -> Expr:
        return op("IS NULL", self)


# A plain string stands for a string literal, so that no text becomes SQL by accident.
Operand: TypeAlias = "Expr | bool | int | str"
_Node = TypeVar("_Node", bound=Expr)


@dataclass(frozen=True, eq=False)
class Number(Expr):
    value: int


@dataclass(frozen=True, eq=False)
class Text(Expr):
    value: str


@dataclass(frozen=True, eq=False)
class Raw(Expr):
    """SQL that is printed as it is: a keyword, a type, or the user's own."""

    sql: str


TRUE, FALSE, NULL, ZERO = Raw("TRUE"), Raw("FALSE"), Raw("NULL"), Number(0)


@dataclass(frozen=True, eq=False)
class Col(Expr):
    """A column of the step's source."""

    sql: str
    column: ir.Column | None = field(default=None, kw_only=True)  # the clause's column whose values it holds

    @property
    def type(self) -> ir.Type | None:
        return self.column.type if self.column else None

    @property
    def label(self) -> str:
        return self.column.label if self.column else self.sql

    @property
    def is_templated(self) -> bool:
        return self.column is not None and self.column.templated

    @property
    def key(self) -> str:
        """The same for any two names that an engine might take for one."""
        return self.sql.strip('"`').lower()


@dataclass(frozen=True, eq=False)
class Op(Expr):
    """An operator, or an operation that engines spell apart."""

    name: str

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        return op(self.name, *args)


@dataclass(frozen=True, eq=False)
class Call(Expr):
    name: str


@dataclass(frozen=True, eq=False)
class Form(Expr):
    """Any other syntax. `{}` stands for an argument, and `{:operand}` brackets it if it needs that."""

    template: str
    is_atom: bool = True  # it needs no brackets beside an operator


@dataclass(frozen=True, eq=False)
class Lines(Expr):
    """Its arguments one after another, each on a line of its own unless all fit on one."""


@dataclass(frozen=True, eq=False)
class Case(Expr):
    """Its arguments are each condition and its result, and last the ELSE."""

    @property
    def arms(self) -> list[tuple[Expr, Expr]]:
        return list(zip(self.args[:-1:2], self.args[1::2], strict=True))

    @property
    def results(self) -> list[Expr]:
        return [*self.args[1::2], self.args[-1]]

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        return case(*Case(args=args).arms, otherwise=args[-1])

    def map_results(self, change: Callable[[Expr], Expr]) -> Expr:
        return case(*((when, change(then)) for when, then in self.arms), otherwise=change(self.args[-1]))


@dataclass(frozen=True, eq=False)
class Cast(Expr):
    to: ir.Kind | str  # a kind stands for the engine's BIGINT, DOUBLE or TEXT


@dataclass(frozen=True, eq=False)
class Window(Expr):
    """Follows OVER. Its one argument is what stands between the brackets."""

    name: str


@dataclass(frozen=True, eq=False)
class Named(Expr):
    """A value that gets a column of this name where a step would else repeat it. It must not raise errors."""

    name: str


@dataclass(frozen=True, eq=False)
class Once(Named):
    """A value that is the same for every row. The columns in it stand only for their types."""


@dataclass(frozen=True, eq=False)
class Given(Once):
    """The user's own expression, which may be volatile, and so is never repeated."""


def expr(value: Operand) -> Expr:
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, int):
        return Number(value)
    return Text(value) if isinstance(value, str) else value


def call(name: str, *args: Operand) -> Expr:
    return Call(name, args=tuple(map(expr, args)))


def form(template: str, *args: Operand, is_atom: bool = True) -> Expr:
    return Form(template, is_atom, args=tuple(map(expr, args)))


def listed(items: Iterable[Operand]) -> Expr:
    return op(",", *items)


def cast(value: Operand, to: ir.Kind | str) -> Expr:
    return Cast(to, args=(expr(value),))


def bigint(value: Operand) -> Expr:
    return cast(value, ir.Kind.INTEGER)


def double(value: Operand) -> Expr:
    return cast(value, ir.Kind.FLOAT)


def text(value: Operand) -> Expr:
    return value if isinstance(value, Text) else cast(value, ir.Kind.TEXT)


def fail(message: str, shown: Expr | None = None) -> Expr:
    """Raises `gfc: message`, followed by the value of `shown`. It can stand where an integer can."""
    if shown is None:
        return op("fail", f"gfc: {message}")
    return op("fail", op("||", f"gfc: {message} ", op("shown", shown)))


def _is_leaf(value: Expr) -> bool:
    return isinstance(value, Named) or not value.args


def named(name: str, value: Expr) -> Expr:
    return value if _is_leaf(value) else Named(name, args=(value,))


def once(name: str, value: Expr) -> Expr:
    return value if _is_leaf(value) else Once(name, args=(value,))


def given(name: str, sql: str) -> Expr:
    return Given(name, args=(form("{}", Raw(sql), is_atom=False),))


def case(*arms: tuple[Operand, Operand], otherwise: Operand = NULL) -> Expr:
    """The first result whose condition holds. Arms that are decided already are left out."""
    args, last = [], expr(otherwise)
    for when, then in ((expr(when), expr(then)) for when, then in arms):
        if when == TRUE:
            last = then
            break
        if when != FALSE:
            args += [when, then]
    while args and args[-1] == last:
        del args[-2:]
    if not args:
        return last
    return Case(args=(*args, *(last.args if isinstance(last, Case) else [last])))


def choose(condition: Operand, then: Operand, otherwise: Operand = NULL) -> Expr:
    return case((condition, then), otherwise=otherwise)


def all_of(conditions: Iterable[Operand]) -> Expr:
    return op("AND", *conditions)


def any_of(conditions: Iterable[Operand]) -> Expr:
    return op("OR", *conditions)


def in_hundreds(args: Sequence[Expr]) -> list[Sequence[Expr]]:
    """Postgres and SQLite take about that many arguments in a call."""
    return [args[at : at + 100] for at in range(0, len(args), 100)]


def noted(value: Expr, why: str) -> Expr:
    """With a comment for the reader of the SQL. `why` is never a user's text."""
    return form(f"/* {why} */\n{{:operand}}", value)


def floor_div(left: Expr, right: Operand) -> Expr:
    """Rounds down, also below zero. `right` is positive."""
    return (left - op("if", left < 0, expr(right) - 1)) // right


def floor_mod(left: Expr, right: Operand) -> Expr:
    """Is never negative."""
    return (left % right + right) % right if isinstance(left, Number) else op("floor mod", left, right)


def _quotient(left: int, right: int) -> int:
    return abs(left) // right * (-1 if left < 0 else 1)


_ON_NUMBERS: dict[str, Callable[[int, int], int | bool]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "div": _quotient,
    "mod": lambda left, right: left - _quotient(left, right) * right,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
    "least": min,
    "greatest": max,
}
_OPPOSITES = {"<": ">=", ">": "<=", "=": "<>", "IS NULL": "IS NOT NULL", "missing": "present"}
_OPPOSITES |= {"~": "!~", "RLIKE": "NOT RLIKE"}
_OPPOSITES |= {opposite: name for name, opposite in _OPPOSITES.items()}


def op(name: str, *operands: Operand) -> Expr:
    args = tuple(map(expr, operands))
    first = args[0] if args else NULL
    if name in ("AND", "OR"):
        return _logic(name, args)
    if name == "if" and (first in (TRUE, FALSE) or args[1] == ZERO):  # the second argument, or else 0
        return args[1] if first == TRUE else ZERO
    if name == "NOT" and first in (TRUE, FALSE):
        return expr(first == FALSE)
    if name == "NOT" and isinstance(first, Op) and first.name in (*_OPPOSITES, "NOT"):
        return first.args[0] if first.name == "NOT" else Op(_OPPOSITES[first.name], args=first.args)
    if name in ("IS NULL", "IS NOT NULL") and isinstance(first, Number | Text):
        return expr(name != "IS NULL")
    return (name in _ON_NUMBERS and _arithmetic(name, *args)) or Op(name, args=args)


def _logic(name: str, args: tuple[Expr, ...]) -> Expr:
    decisive, neutral = (FALSE, TRUE) if name == "AND" else (TRUE, FALSE)
    parts = (part for arg in args for part in (arg.args if _is_op(arg, name) else [arg]))
    kept = tuple(dict.fromkeys(part for part in parts if part != neutral))
    if decisive in kept:
        return decisive
    return Op(name, args=kept) if len(kept) > 1 else kept[0] if kept else neutral


def _is_op(value: Expr, *names: str) -> bool:
    return isinstance(value, Op) and value.name in names


def _arithmetic(name: str, left: Expr, right: Expr) -> Expr | None:
    if isinstance(left, Number) and not isinstance(right, Number) and name in ("+", "*"):
        left, right = right, left
    unnamed = right.args[0] if type(right) is Named else right
    if name == "-" and _is_op(unnamed, "-") and unnamed.args[0] == left:
        return unnamed.args[1]
    if not isinstance(right, Number):
        return ZERO if left == ZERO and name in ("div", "mod") else None
    if isinstance(left, Number):
        return expr(_ON_NUMBERS[name](left.value, right.value))
    if isinstance(left, Case) and all(isinstance(result, Number) for result in left.results):
        folded = left.map_results(lambda result: op(name, result, right))
        # A literal past 64 bits would widen the type, even in a branch that is not taken.
        if not any(isinstance(node, Number) and abs(node.value) >= 2**63 for node in walk(folded)):
            return folded
    if name in ("+", "-"):
        amount = right.value if name == "+" else -right.value
        if _is_op(left, "+", "-") and isinstance(inner := left.args[1], Number):
            left, amount = left.args[0], amount + (inner.value if _is_op(left, "+") else -inner.value)
        return Op("+" if amount > 0 else "-", args=(left, Number(abs(amount)))) if amount else left
    if (name, right.value) in (("*", 0), ("mod", 1)):
        return ZERO
    if name in ("*", "div") and right.value == 1:
        return left
    product = left.args[0] if type(left) is Named else left
    if name in ("mod", "div") and _is_op(product, "*") and product.args[1] % right == ZERO:
        return ZERO if name == "mod" else product.args[0] * (product.args[1] // right)
    if (
        name in ("mod", "div")
        and _is_op(product, "+", "-")
        and all(_divides(right, arg) for arg in product.args)
    ):
        return ZERO if name == "mod" else product.with_args(tuple(arg // right for arg in product.args))
    return Op(name, args=(left, right))


def _divides(number: Number, value: Expr) -> bool:
    return value % number == ZERO


def walk(*roots: Expr, into: Callable[[Expr], bool] = lambda _: True) -> Iterator[Expr]:
    """Each distinct node, once."""
    pending, seen = list(reversed(roots)), set()
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            if into(node):
                pending += reversed(node.args)


def find(kind: type[_Node], *roots: Expr) -> list[_Node]:
    """Each distinct node of a class, once. Parts that hold none are not looked into."""
    holders = [root for root in roots if kind in root.classes]
    nodes = walk(*holders, into=lambda node: kind in node.classes) if holders else ()
    return [node for node in nodes if isinstance(node, kind)]


def rewrite(root: Expr, change: Callable[[Expr], Expr | None], kind: type[Expr] = Expr) -> Expr:
    """Replaces the outermost nodes for which `change` gives another. All of those must be of `kind`."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if kind not in node.classes:
            return node
        if node not in done:
            new = change(node)
            if new is None:
                args = tuple(map(visit, node.args))
                new = node if all(map(operator.is_, args, node.args)) else node.with_args(args)
            done[node] = new
        return done[node]

    return visit(root)


def in_place(root: Expr) -> Expr:
    """Takes the names off its parts, for a place that other steps cannot see."""
    return rewrite(root, lambda node: in_place(node.args[0]) if type(node) is Named else None)


def columns_in(*roots: Expr) -> set[Col]:
    return set(find(Col, *roots))
