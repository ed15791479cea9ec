"""A translated expression, with the type that Spark would give it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from gfc.from_spark.kinds import TIMES, Kind
from gfc.from_spark.refusals import Refusal
from gfc.sql.nodes import Expr


@dataclass(frozen=True, order=True)
class Origin:
    """A column of a table that the schema does not describe. The engine's catalog knows its type."""

    table: tuple[str, ...]
    column: str


@dataclass(frozen=True)
class Type:
    kind: Kind
    precision: int = 0  # an integer's is that of the DECIMAL that Spark widens it to
    scale: int = 0  # of a timestamp: the digits that it has past the microsecond
    in_days: bool | None = False  # INTERVAL DAY, which keeps a DATE a DATE. None if unknown
    sources: frozenset[Origin] = frozenset()  # where a value of unknown type comes from
    # A NUMBER's type if its sources are the narrowest integers, and if they are the widest.
    if_integers: tuple[Type, Type] | None = None
    in_floats: bool = False  # a NUMBER that the engine holds as a double, even if Spark's is a DECIMAL
    as_stored: bool = False  # on SQLite: may hold times in any spelling
    altered: bool = False  # on SQLite: may hold values that its sources do not
    whole_seconds: bool = False  # a timestamp that has no fraction

    @property
    def respelled(self) -> Type:
        """The type once the times in it have one spelling."""
        return replace(self, as_stored=self.as_stored and self.kind not in TIMES, altered=True)


BOOLEAN = Type(Kind.BOOLEAN)
TINYINT, SMALLINT, INT, BIGINT = (Type(Kind.INTEGER, digits) for digits in (3, 5, 10, 20))
FLOAT = Type(Kind.FLOAT)
DOUBLE = Type(Kind.DOUBLE)
STRING = Type(Kind.STRING)
DATE = Type(Kind.DATE)
NTZ = Type(Kind.NTZ)
ZONED = Type(Kind.ZONED)
INTERVAL = Type(Kind.INTERVAL)
UNKNOWN = Type(Kind.UNKNOWN, as_stored=True)


def decimal(precision: int, scale: int) -> Type:
    """Spark's rule past 38 digits: keep the whole part, and at least six digits of the fraction."""
    if precision > 38:
        precision, scale = 38, max(38 - (precision - scale), min(scale, 6))
    return Type(Kind.DECIMAL, precision, scale)


@dataclass(frozen=True)
class Value:
    sql: Expr
    type: Type
    literal: str | int | float | Decimal | datetime | None = None  # an interval's is its length
    rough: Expr | None = None  # the SQL before its last rounding, for arithmetic that rounds again

    @property
    def kind(self) -> Kind:
        return self.type.kind

    def text_literal(self, role: str) -> str:
        if not isinstance(self.literal, str):
            raise Refusal(f"{role} must be a string literal to be translated")
        return self.literal

    def whole_literal(self, role: str) -> int:
        if self.kind is not Kind.INTEGER or not isinstance(self.literal, int):
            raise Refusal(f"{role} must be an integer literal to be translated")
        return self.literal


def mismatch(value: Value, wanted: str) -> Refusal:
    return Refusal(f"cannot translate the use of {value.kind.value} as {wanted}", "write a CAST")
