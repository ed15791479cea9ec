"""ClickHouse's types. gfc sets Nullable and LowCardinality aside, and leaves those to the engine."""

from __future__ import annotations

import re

from gfc.ir import Kind, Type
from gfc.sql.nodes import Col, Expr, Raw, call, cast, form
from gfc.syntax import TIMES

_WRAPPED = re.compile(
    r"(?:Nullable|LowCardinality|SimpleAggregateFunction(?=\s*\(.*?,))\s*\((.*)\)", re.I | re.S
)
_FUNCTION = re.compile(r"\s*\w+\s*(?:\([^()]*\))?\s*,")  # the first argument of SimpleAggregateFunction
_NAME = re.compile(r"(\w+(?: \w+)?)\s*(?:\((.*)\))?", re.S)
# A type is copied into casts, so its brackets must hold nothing but names, numbers and plain strings.
_SAFE = re.compile(r"(?:[\w\s(),=.]|-(?!-)|'(?:[^'\\]|\\.)*'|`[^`\\]*`)*")
_INTEGERS = [f"{sign}Int{8 << n}" for sign in ("", "U") for n in range(6)]
_KINDS = {
    **dict.fromkeys(_INTEGERS, Kind.INTEGER),
    **dict.fromkeys(("Float32", "Float64"), Kind.FLOAT),
    **dict.fromkeys(("Date", "Date32"), Kind.DATE),
    **dict.fromkeys(("String", "FixedString"), Kind.TEXT),
    **dict.fromkeys(("UUID", "IPv4", "IPv6", "Enum", "Enum8", "Enum16", "Time", "Time64"), Kind.OTHER),
    "Bool": Kind.BOOLEAN,
    "JSON": Kind.UNORDERED,
}
_NEVER_NULL = "Array Map Tuple Nested Point Ring LineString MultiLineString Polygon MultiPolygon"
_NEVER_NULL += " AggregateFunction Variant Dynamic"  # The last two have a NULL of their own, but no Nullable.
_OTHER_NAMES = {
    "Int8": "TINYINT INT1 BYTE",
    "Int16": "SMALLINT",
    "Int32": "INT INTEGER",
    "Int64": "BIGINT",
    "Float32": "FLOAT REAL",
    "Float64": "DOUBLE DOUBLE_PRECISION",
    "String": "TEXT VARCHAR CHAR BLOB",
    "Bool": "BOOLEAN",
    "Decimal": "NUMERIC DEC",
    "DateTime": "TIMESTAMP DATETIME32",
}
_NAMES = {name.upper(): name for name in (*_KINDS, *_NEVER_NULL.split(), "Decimal", "DateTime", "DateTime64")}
_NAMES |= {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_DECIMAL_DIGITS = {32: 9, 64: 18, 128: 38, 256: 76}  # by the bits that hold them
_PATTERNS = {Kind.INTEGER: "Int[0-9]", Kind.DECIMAL: "Decimal", Kind.FLOAT: "Float", Kind.BOOLEAN: "Bool"}
_PATTERNS |= {Kind.TIMESTAMP_TZ: "DateTime"}


def read(declared: str) -> Type | None:
    """The type under its wrappers, spelled as toTypeName spells it."""
    while wrapped := _WRAPPED.fullmatch(declared.strip()):
        has_function = declared.strip().lower().startswith("simple")
        declared = _FUNCTION.sub("", wrapped[1], count=1) if has_function else wrapped[1]
    match = _NAME.fullmatch(declared.strip())
    if not match or not _SAFE.fullmatch(declared):
        return None
    word, inside = match[1].upper().replace(" ", "_"), match[2]
    numbers = [int(number) for number in re.findall(r"(?:^|,)\s*(\d{1,6})\b", inside or "")]
    if (sized := re.fullmatch(r"DECIMAL(32|64|128|256)", word)) and numbers:
        word, numbers = "DECIMAL", [_DECIMAL_DIGITS[int(sized[1])], *numbers]
    name = _NAMES.get(word)
    if name is None:
        return None
    if name == "Decimal":
        digits, scale = [*(numbers or [10]), 0][:2]
        return Type(Kind.DECIMAL, f"Decimal({digits}, {scale})", scale)
    if name.startswith("DateTime"):
        return _time(name, numbers, inside or "")
    kind = _KINDS.get(name, Kind.OTHER)
    has_size = inside is not None and (kind in (Kind.OTHER, Kind.UNORDERED) or name == "FixedString")
    return Type(kind, f"{name}({inside})" if has_size else name, can_be_null=name in _KINDS)


def _time(name: str, numbers: list[int], inside: str) -> Type | None:
    """Every DateTime is an instant. Its clock is that of its own zone, or else of the session's."""
    zone = re.search(r"'([\w/+-]+)'", inside)
    scale = numbers[0] if numbers else 3 if name == "DateTime64" else 0
    if scale > 9 or ("'" in inside and not zone):
        return None
    is_wide = scale > 0 or name == "DateTime64"
    arguments = ", ".join([str(scale)] * is_wide + ([zone[0]] if zone else []))
    sql = "DateTime" + "64" * is_wide + (arguments and f"({arguments})")
    return Type(Kind.TIMESTAMP_TZ, sql, scale, zone=zone[1] if zone else None)


def bits(type_: Type) -> int:
    """How many hold an integer, or a Decimal's digits."""
    size = int(re.findall(r"\d+", type_.sql)[0])
    return (
        size if type_.kind is Kind.INTEGER else min(n for n, most in _DECIMAL_DIGITS.items() if size <= most)
    )


def is_kind(like: Expr, *kinds: Kind) -> Expr:
    return call("match", call("toTypeName", like), "|".join(_PATTERNS[kind] for kind in kinds))


def differs(column: Col, type_: Type) -> Expr:
    name, type_ = call("toTypeName", column), read(type_.sql) or type_
    if type_.sql.isalnum():
        return ~call("hasToken", name, type_.sql)
    is_spelled_alike = type_.kind in (*TIMES, Kind.DECIMAL)
    own = type_.sql if is_spelled_alike else call("toTypeName", call("defaultValueOfTypeName", type_.sql))
    return call("position", name, own).eq(0)


def spell_cast(value: Expr, name: str) -> Expr:
    """Unlike CAST, a conversion function takes NULL, and gives a Nullable only for a Nullable."""
    type_ = value.type if isinstance(value, Col) else None
    if name == "Int64" and type_ and type_.kind is Kind.INTEGER and bits(type_) + (type_.sql[0] == "U") > 64:
        return call("accurateCastOrNull", value, name)  # toInt64 would wrap around
    return call(f"to{name}", value) if name.isalnum() else form("CAST({} AS {})", value, Raw(name))


def nullable(value: Expr, name: str) -> Expr:
    return cast(value, f"Nullable({name})")
