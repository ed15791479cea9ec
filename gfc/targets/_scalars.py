"""Text, errors and integer arithmetic, as an engine spells them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from gfc.ir import VERBATIM
from gfc.sql import (
    NL,
    Number,
    Truth,
    bare,
    bracketed,
    case,
    choose,
    less,
    minus,
    plus,
    product,
    select,
)
from gfc.syntax import Syntax


class Scalars(ABC):
    syntax: Syntax
    binds_by_lambda = False  # `bound` makes no subquery

    def string(self, text: str) -> str:
        parts = text.split(VERBATIM)
        parts[::2] = map(self.escaped, parts[::2])
        return f"'{''.join(parts)}'"

    def escaped(self, text: str) -> str:
        return text.replace("'", "''")

    def message(self, message: str, shown: str | None) -> str:
        if shown is None:
            return self.string(f"gfc: {message}")
        return (
            f"{self.string(f'gfc: {message} ')} || coalesce(CAST({shown} AS {self.syntax.text_type}), 'NULL')"
        )

    @abstractmethod
    def fail(self, message: str, shown: str | None = None) -> str:
        """SQL, usable as an integer, that raises `gfc: message`, followed by the value of `shown`."""

    def guard(self, checks: list[tuple[str, str]]) -> Truth:
        """A condition that raises the message of the first fault that holds, and else is true."""
        return (
            not checks
            or case(*((fault, self.fail(message)) for fault, message in checks), otherwise=1) + " = 1"
        )

    def binding_guard(self, checks: list[tuple[str, str]]) -> Truth:
        """The same for faults of type, raised before the rest of the query is bound."""
        return self.guard(checks)

    def bigint(self, sql: Number) -> str:
        return f"CAST({bare(sql)} AS BIGINT)"

    def double(self, sql: Number) -> str:
        return f"CAST({bare(sql)} AS {self.syntax.double_type})"

    def whole_number(self, sql: str) -> str:
        """A number or text as a BIGINT, or NULL if it is not a whole number."""
        whole = f"TRY_CAST({sql} AS BIGINT)"
        return case((f"{whole} = TRY_CAST({sql} AS DECIMAL(38, 9))", whole))

    def checked(self, sql: Number) -> Number:
        """Fails if integer arithmetic has overflowed."""
        return sql

    def quotient(self, left: Number, right: Number) -> str:
        return product(left, "/", right)

    def remainder(self, left: Number, right: Number) -> str:
        return product(left, "%", right)

    def div(self, left: Number, right: Number) -> Number:
        """Rounds toward zero."""
        if isinstance(left, int) and isinstance(right, int):
            return abs(left) // right * (1 if left >= 0 else -1)
        return left if right == 1 else self.quotient(left, right)

    def mod(self, left: Number, right: Number) -> Number:
        """Has the sign of `left`."""
        if isinstance(left, int) and isinstance(right, int):
            return abs(left) % right * (1 if left >= 0 else -1)
        return 0 if right == 1 or left == 0 else self.remainder(left, right)

    def floor_div(self, left: Number, right: Number) -> Number:
        if isinstance(left, int) and isinstance(right, int):
            return left // right
        if right == 1:
            return left
        return minus(self.div(left, right), choose(less(self.mod(left, right), 0), 1, 0))

    def floor_mod(self, left: Number, right: Number) -> Number:
        return self.mod(plus(self.mod(left, right), right), right)

    def shift_right(self, sql: Number, bits: int) -> Number:
        return sql >> bits if isinstance(sql, int) else f"({sql} >> {bits})"

    def sign(self, sql: Number) -> Number:
        """-1, 0 or 1, as an integer."""
        return f"greatest(least({bare(sql)}, 1), -1)"

    def is_null(self, sql: str, holds: bool = True) -> str:
        return f"{sql} IS {'NULL' if holds else 'NOT NULL'}"

    def least(self, maybe_null: Number, other: Number) -> Number:
        return f"least({maybe_null}, {other})"

    def greatest(self, maybe_null: Number, other: Number) -> Number:
        return f"greatest({maybe_null}, {other})"

    def can_bind(self, sql: str) -> bool:
        """False if `sql` means something else inside `bound`, like a window function in a subquery."""
        return self.binds_by_lambda or not re.search(r"\bover\b", sql, re.IGNORECASE)

    def bound(self, values: dict[str, str], body: str) -> str:
        """One expression that computes each of `values` once, in order, and then `body`."""
        steps, previous = [], ""
        for name, sql in values.items():
            # LIMIT keeps the engine from copying a value to each place that names it.
            step = select(["*"] * bool(previous) + [f"{sql} AS {name}"], previous, True, "LIMIT 1")
            previous = f"{name}_row"
            steps.append(f"{previous} AS {bracketed(step)}")
        return bracketed(f"WITH {f',{NL}'.join(steps)}{NL}{select([body], previous)}")
