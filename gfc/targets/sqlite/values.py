"""LINEAR and CONSTANT on SQLite, where a value has a type of its own and a column only declares one."""

from __future__ import annotations

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import SECOND
from gfc.plan.exact import rounded
from gfc.plan.scope import Scope, stale
from gfc.plan.target import Line
from gfc.sql.nodes import (
    NULL,
    TRUE,
    Col,
    Expr,
    Number,
    Operand,
    Raw,
    Text,
    any_of,
    bigint,
    call,
    case,
    cast,
    choose,
    double,
    expr,
    fail,
    form,
    given,
    listed,
    named,
    once,
    op,
    text,
)
from gfc.sql.steps import Ref, Step, Table, whole
from gfc.targets.sqlite.clock import is_class

# How SQLite reads a declared type: the first that matches counts.
_AFFINITIES = {
    Kind.INTEGER: ["INT"],
    Kind.TEXT: ["CHAR", "CLOB", "TEXT"],
    Kind.FLOAT: ["REAL", "FLOA", "DOUB"],
    Kind.DECIMAL: ["NUM", "DEC"],
}
# A float's values say what it is, so its unit is needed only to check a schema.
_TYPE, _UNIT, _CHECKED_UNIT = Col("declared"), Col("unit"), Col("checked_unit")
_NO_SCALE = Raw("9e999")  # infinity, in place of the unit of a number that is not rounded


def _declared(scope: Scope, column: Col, fact: Col) -> Expr | None:
    """Looks up a fact about the type that the column declares, if it is a copy of a stored one."""
    about = column.column
    if about is None or about.stored is None or (about.type and about.type.is_certain):
        return None
    lookups = [
        form(
            "SELECT {} FROM {} WHERE name = {} COLLATE NOCASE",
            Raw(fact.sql),
            Ref(_types_of(scope, each, fact)),
            each.column,
        )
        for each in (about.stored, *about.also_stored)
    ]
    if not lookups[1:]:
        return form("({})", *lookups)
    each = form("\nUNION ".join(["{}"] * len(lookups)), *lookups)
    return form("(SELECT max({}) FROM ({})\nHAVING count(*) = 1)", Raw(fact.sql), each)


def _types_of(scope: Scope, stored: ir.Stored, fact: Col) -> Step:
    source = Table(call("pragma_table_xinfo", *filter(None, (stored.table, stored.database))))
    about = "The declared types. A unit counts a number in its last digit, and is infinite for a float."
    step = scope.shared.setdefault(
        source.sql, whole(source, {Col("name"): Col("name")}, role="declared", comment=about)
    )
    declared = call("upper", Raw("type"))
    has_scale = call("instr", Raw("type"), "(") & (_scale(Raw("type")) < 19)
    power = choose(has_scale, bigint(call("round", op("||", "1e", _scale(Raw("type"))))), _NO_SCALE)
    floats = fact == _CHECKED_UNIT and _has_affinity(declared, Kind.FLOAT)
    unit = case((floats, _NO_SCALE), (_has_affinity(declared, Kind.DECIMAL), power), otherwise=1)
    step.columns[fact] = declared if fact == _TYPE else unit
    return step


def _has_affinity(declared: Expr, kind: Kind) -> Expr:
    return any_of(call("instr", declared, word) for word in _AFFINITIES[kind])


def _scale(declared: Expr) -> Expr:
    """Of a DECIMAL with brackets."""
    return bigint(call("substr", declared, call("instr", declared, ",") + 1))


def with_affinity(scope: Scope, value: Operand, column: Col) -> Expr:
    """A compound subquery has the affinity of its last branch."""
    return form("(SELECT {} UNION ALL /* for its affinity */ {})", value, scope.blanks[column])


def as_stored(scope: Scope, key: Col) -> Expr:
    """Converts a value as the input's column of the same name would."""
    reads_numbers, converts = (with_affinity(scope, digits, key).eq(1) for digits in ("01", "1"))
    number = cast(key, "NUMERIC")
    value = case(
        (reads_numbers, choose(number.eq(key), number, key)),
        (converts & (key < ""), text(key)),
        otherwise=key,
    )
    return with_affinity(scope, value, key)


def whole_number(value: Expr) -> Expr:
    return choose(bigint(value).eq(value), bigint(value))


def _unit(scope: Scope, column: Col) -> Expr:
    """What to multiply by, to count in the column's last digit."""
    type_ = column.type
    if type_ is None:
        declared = _declared(scope, column, _UNIT)
        return once(f"{scope.stem(column)}_unit", call("coalesce", declared, 1)) if declared else Number(1)
    known: Expr = Number(1)
    if type_.kind in (Kind.FLOAT, Kind.DECIMAL):
        known = _NO_SCALE if type_.scale is None or type_.scale > 18 else Number(10 ** max(type_.scale, 0))
    if declared := _declared(scope, column, _CHECKED_UNIT):
        scope.check(declared.ne(known), stale(column))
    return known


def linear(scope: Scope, line: Line) -> Expr:
    before, after, stem = line.before, line.after, scope.stem(line.before)
    unit = _unit(scope, before)
    unit = line.per_gap(f"{stem}_unit", form("{}", unit)) if unit.args else unit
    # Text sorts after every number.
    largest = call("max", before, after)
    wrong = largest >= "", fail(f"LINEAR needs a numeric column, and {before.label} holds text")
    line = line._replace(span=line.per_gap(f"{stem}_span", case(wrong, otherwise=line.span)))
    as_float = line.as_float()
    if unit == _NO_SCALE:
        return as_float

    def unscaled(value: Col, side: str) -> Expr:
        """NULL for a float. Past 64 bits a DECIMAL is stored as one, and has lost its last digits already."""
        scaled = named(f"{stem}_{side}_scaled", value * unit)
        is_decimal = (unit > 1) & (call("abs", scaled) < Raw("9e18"))
        return line.per_gap(
            f"{stem}_{side}",
            case((is_class(scaled, "integer"), scaled), (is_decimal, bigint(call("round", scaled)))),
        )

    low, high = unscaled(before, "low"), unscaled(after, "high")
    # Counted in seconds where they can be, most gaps are weighed in 64 bits. An overflow gives a float.
    step = named(f"{stem}_step", choose((line.part % SECOND).eq(0) & (line.span % SECOND).eq(0), SECOND, 1))
    span = named(f"{stem}_steps", line.span // step)
    halves = named(f"{stem}_halves", (low * span + (high - low) * (line.part // step)) * 2 // span)
    exact = choose(is_class(halves, "integer"), halves - halves // 2, _wide(scope, low, high, line))
    exact = named(f"{stem}_exact", exact)
    exact = choose((exact % unit).ne(0), double(exact) / unit, exact // unit)
    return choose((low + high).is_null(), as_float, exact)


def _wide(scope: Scope, low: Expr, high: Expr, line: Line) -> Expr:
    """There is no wide type, so the product that does not fit is built bit by bit, and doubled once more."""
    names = [Raw(scope.prefix + name) for name in ("bit", "low", "high", "twice", "rest")]
    bit, of_low, of_high, twice, rest = names
    part, span = line.part, line.span
    too_far = fail("two times are too far apart for an exact LINEAR")
    start: list[Operand] = [
        choose(is_class(span * 4, "real"), too_far, 62),
        low - low // span * part,
        high // span * part,
        0,
        0,
    ]
    added = op("&", op(">>", part, bit), 1) * (high % span - low % span)
    again = [bit - 1, of_low, of_high, (twice + rest // span) * 2, rest % span * 2 + added]
    steps = "p ({}) AS (\nSELECT {}\nUNION ALL SELECT {} FROM p WHERE {} > -2)"
    product = f"(WITH RECURSIVE {steps}\nSELECT {{}} FROM p WHERE {{}} = -2)"
    return form(
        product,
        listed(names),
        listed(start),
        listed(again),
        bit,
        rounded(of_low + twice // 2 + of_high, rest // 2, span),  # in another order, a sum may overflow
        bit,
    )


def constant(scope: Scope, column: Col, constant: ir.Expression) -> Expr:
    stem, kind, type_, declared = (
        scope.stem(column),
        constant.kind,
        column.type,
        _declared(scope, column, _TYPE),
    )
    value = Raw(constant.sql) if constant.is_literal else given(f"{stem}_given", constant.sql)
    if constant.sql == "NULL" or (declared is None and type_ is None):
        return value

    declared = declared and named(f"{stem}_declared", declared)

    def has(affinity: Kind) -> Expr:
        return (
            _has_affinity(declared, affinity)
            if declared
            else expr(type_ is not None and type_.kind is affinity)
        )

    number = value if kind in (Kind.INTEGER, Kind.DECIMAL) else NULL
    if kind in (None, Kind.TEXT):
        number = named(f"{stem}_number", choose(cast(value, "NUMERIC").eq(value), cast(value, "NUMERIC")))
    rounded = number
    if constant.sql != "0":
        written = declared or Text(type_.sql if type_ else "")
        scale, precision = (
            named(f"{stem}_scale", choose(call("instr", written, "("), _scale(written))),
            bigint(call("substr", written, call("instr", written, "(") + 1)),
        )
        rounded = named(
            f"{stem}_rounded",
            choose((scale >= 0) & is_class(number, "real"), call("round", number, scale), number),
        )
        rounded = choose(
            call("abs", rounded) >= cast(op("||", "1e", precision - scale), "NUMERIC"), NULL, rounded
        )
    whole = value if kind is Kind.INTEGER else NULL if kind is Kind.BOOLEAN else whole_number(value)
    arms = {Kind.INTEGER: whole, Kind.TEXT: text(value), Kind.FLOAT: double(number), Kind.DECIMAL: rounded}
    typed = once(
        f"{stem}_constant", case(*((has(each), then) for each, then in arms.items()), otherwise=value)
    )
    if constant.sql != "0" and typed != value:
        is_given = TRUE if kind else ~value.is_null()
        scope.check(is_given & typed.is_null(), f"the CONSTANT does not fit the column {column.label}")
    return typed
