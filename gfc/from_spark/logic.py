"""Conditionals, and the common type that Spark finds for their operands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gfc.from_spark import casts
from gfc.from_spark.functions import scalar
from gfc.from_spark.kinds import EXACT, FLOATS, NUMBERS, TIMES, VAGUE, Kind
from gfc.from_spark.refusals import NEEDS_SCHEMA, Refusal
from gfc.from_spark.values import BIGINT, BOOLEAN, DATE, DOUBLE, NTZ, TINYINT, ZONED, Type, Value, decimal
from gfc.from_spark.writers import Family, Writer
from gfc.sql.nodes import NULL, Case, Expr, Op, call


def integer_range(of: Type) -> tuple[Type, Type]:
    """The type itself, or for a vague number the narrowest and widest that integer sources give it."""
    return (of, of) if of.kind in EXACT else of.if_integers or (TINYINT, BIGINT)


def _widest(types: Sequence[Type]) -> Type:
    if all(each.kind is Kind.INTEGER for each in types):
        return Type(Kind.INTEGER, max(each.precision for each in types))
    whole = max(each.precision - each.scale for each in types)
    scale = min(max(each.scale for each in types), 38 - whole)
    return decimal(whole + scale, scale)


def common_type(types: Sequence[Type]) -> Type:
    types = [each for each in types if each.kind is not Kind.NULL]
    kinds = {each.kind for each in types}
    sources = frozenset(source for each in types for source in each.sources)
    stored = any(each.as_stored for each in types)
    altered = any(each.altered or each.as_stored != stored for each in types)
    if not types:
        return Type(Kind.NULL)
    if kinds <= EXACT:
        return _widest(types)
    if kinds == {Kind.INTERVAL}:
        return types[0] if len({each.in_days for each in types}) == 1 else Type(Kind.INTERVAL, in_days=None)
    if len(kinds) == 1 and Kind.NUMBER not in kinds:
        scale = max(each.scale for each in types)
        return replace(
            types[0], sources=sources, as_stored=stored, altered=altered, scale=scale, whole_seconds=False
        )
    if kinds == {Kind.UNKNOWN, Kind.STRING}:
        return Type(Kind.UNKNOWN, sources=sources, as_stored=stored, altered=altered)
    known = kinds - {Kind.UNKNOWN, Kind.STRING}
    if known <= NUMBERS:
        if Kind.STRING in kinds:
            return BIGINT if kinds == {Kind.STRING, Kind.INTEGER} else DOUBLE
        if known & FLOATS:
            return DOUBLE
        narrow, wide = zip(*map(integer_range, types), strict=True)
        in_floats = any(each.in_floats for each in types)
        ends = _widest(narrow), _widest(wide)
        return Type(Kind.NUMBER, sources=sources, if_integers=ends, in_floats=in_floats, altered=True)
    if known <= TIMES:
        if Kind.ZONED in kinds:
            return ZONED
        if kinds & {Kind.UNKNOWN, Kind.TIME}:
            return Type(Kind.TIME, sources=sources)
        return NTZ if Kind.NTZ in kinds else DATE
    if len(known) == 1 and (known == {Kind.BOOLEAN} or Kind.STRING not in kinds):
        return next(each for each in types if each.kind in known)
    names = " and ".join(sorted(kind.value for kind in kinds))
    raise Refusal(f"cannot translate a mix of {names}", "CAST them to one type")


def coerce(w: Writer, value: Value, to: Type) -> Expr:
    """The value as the common type. The engine is left to do what it does as Spark would."""
    kind = value.kind
    if kind is Kind.NULL:
        return w.cast(NULL, to)
    if to.kind in TIMES and (kind is not to.kind or (value.type.as_stored and not to.as_stored)):
        if to.kind is not Kind.TIME:
            return casts.cast(w, casts.time(w, value, to), replace(to, as_stored=False)).sql
        if kind is Kind.STRING and not w.has_types:
            return casts.cast(w, value, DATE if len(str(value.literal)) == 10 else NTZ).sql
        return w.groupable(value)
    if kind is Kind.UNKNOWN and to.kind in NUMBERS:
        return casts.double(w, value) if to.kind is Kind.DOUBLE else casts.number(w, value).sql
    if kind is Kind.UNKNOWN and to.kind is Kind.INTERVAL and not w.has_types:
        return casts.number(w, value).sql
    if kind in (to.kind, Kind.UNKNOWN) or to.kind in (Kind.UNKNOWN, Kind.NUMBER):
        return (
            w.cast(value.sql, to)
            if to.kind is Kind.DECIMAL and replace(value.type, altered=False) != to
            else value.sql
        )
    return casts.cast(w, value, to).sql


def unify(w: Writer, values: Sequence[Value]) -> tuple[list[Expr], Type]:
    to = common_type([value.type for value in values])
    if to.kind in TIMES and not all(value.type.as_stored for value in values):
        to = replace(to, as_stored=False)
    if not w.has_types:  # SQLite would leave each value in its own type
        mixes_text(w, values, NULL)
        sources = to.sources if to.kind in VAGUE and len(to.sources) > 1 else ()
        is_mixed = w.declared(sources, Family.DATE) & w.declared(sources, Family.NTZ)
        w.require(NULL, is_mixed, f"a mix of dates and timestamps: {NEEDS_SCHEMA}")
    return [coerce(w, value, to) for value in values], to


def mixes_text(w: Writer, values: Sequence[Value], sql: Expr) -> Expr:
    """Spark casts text to a number's type. DuckDB's UNION does the reverse, and SQLite keeps both."""
    kinds = {value.kind for value in values}
    sources = {source for value in values if value.kind is Kind.UNKNOWN for source in value.type.sources}
    if not w.mixes_types or not sources or not kinds <= {Kind.UNKNOWN, Kind.STRING, Kind.NULL}:
        return sql
    failing = w.declared(sources, Family.INTEGER, Family.DECIMAL, Family.DOUBLE)
    if Kind.STRING not in kinds:
        if len(sources) == 1:
            return sql
        failing &= w.declared(sources, Family.TEXT)
    return w.require(sql, failing, f"a mix of text and numbers: {NEEDS_SCHEMA}")


def case(w: Writer, branches: Sequence[tuple[Value, Value]], otherwise: Value | None) -> Value:
    results, to = unify(w, [result for _, result in branches] + ([otherwise] if otherwise else []))
    arms = [
        part
        for (test, _), result in zip(branches, results, strict=False)
        for part in (casts.condition(w, test).sql, result)
    ]
    # Built as it is written, since a condition that is folded away may hold the query's only aggregate.
    return Value(Case(args=(*arms, results[-1] if otherwise else NULL)), to)


@scalar("if")
def _if(w: Writer, test: Value, then: Value, otherwise: Value) -> Value:
    return case(w, [(test, then)], otherwise)


@scalar("coalesce nvl ifnull")
def _coalesce(w: Writer, first: Value, *rest: Value) -> Value:
    operands, to = unify(w, [first, *rest])
    return Value(call("coalesce", *operands), to) if rest else first


@scalar("nvl2")
def _nvl2(w: Writer, test: Value, then: Value, otherwise: Value) -> Value:
    return case(w, [(_is_null("isnotnull", w, test), then)], otherwise)


@scalar("isnull isnotnull", named=True)
def _is_null(name: str, w: Writer, value: Value) -> Value:
    return Value(Op("IS NULL" if name == "isnull" else "IS NOT NULL", args=(value.sql,)), BOOLEAN)


@scalar("greatest least", named=True)
def _extreme(name: str, w: Writer, first: Value, second: Value, *rest: Value) -> Value:
    operands, to = unify(w, [first, second, *rest])
    sortable = [w.sortable(Value(sql, to)) for sql in operands]
    return Value(w.extreme(name, sortable), to.respelled)
