"""What a declared type means on a target. A type that gfc does not know is None, never a guess."""

from __future__ import annotations

import re
from functools import lru_cache

from gfc.ir import Kind, Type
from gfc.syntax import Syntax

INTEGER_BITS = {
    name: bits
    for bits, spellings in {
        8: "TINYINT BYTE INT1 UTINYINT UINT8",
        16: "SMALLINT SHORT INT2 INT16 USMALLINT UINT16",
        32: "INTEGER INT INT4 INT32 SIGNED UINTEGER UINT32",
        64: "BIGINT LONG INT8 INT64 UBIGINT UINT64",
        128: "HUGEINT INT128 UHUGEINT UINT128",
    }.items()
    for name in spellings.split()
}
_SERIALS = {"SMALLSERIAL": "SMALLINT", "SERIAL": "INTEGER", "BIGSERIAL": "BIGINT"}
_SERIALS |= {"SERIAL2": "SMALLINT", "SERIAL4": "INTEGER", "SERIAL8": "BIGINT"}
_KINDS = {
    name: kind
    for kind, spellings in {
        Kind.INTEGER: ",".join(INTEGER_BITS),
        Kind.FLOAT: "FLOAT,REAL,FLOAT4,FLOAT8",
        Kind.DATE: "DATE",
        Kind.TEXT: "VARCHAR,CHAR,CHARACTER,CHARACTER VARYING,BPCHAR,NVARCHAR,CITEXT",
        Kind.BOOLEAN: "BOOLEAN,BOOL",
        Kind.UNORDERED: "JSON,MAP,VARIANT,XML,POINT,LINE,LSEG,BOX,PATH,POLYGON,CIRCLE",
        Kind.OTHER: "JSONB,UUID,BYTEA,BLOB,BINARY,BIT,BIT VARYING,VARBIT,INET,CIDR,MACADDR,ENUM,INTERVAL,"
        "TIME,TIMETZ,TIME WITH TIME ZONE,TIME WITHOUT TIME ZONE,ARRAY,STRUCT,UNION",
    }.items()
    for name in spellings.split(",")
}
_ZONELESS = ("TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP_NTZ", "DATETIME", "TIMESTAMP_US")
_ZONED = ("TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMPTZ", "TIMESTAMP_LTZ")
_FIXED_DIGITS = {"TIMESTAMP_S": 0, "TIMESTAMP_MS": 3, "TIMESTAMP_NS": 9, "TIMESTAMPTZ_NS": 9}
_SIZES = re.compile(r"\(\s*(\d{1,6})\s*(?:,\s*(-?\d{1,4})\s*)?\)")
_CONSTRAINT = re.compile(r" (NOT NULL|NULL|PRIMARY KEY|UNIQUE|DEFAULT|REFERENCES)\b[^<>]*$", re.IGNORECASE)
_SAFE = re.compile(r"""[\w\s(),<>:\[\]'"`.-]+""")  # it is copied into casts
# SQLite gives a meaning to any declared type, by what it contains.
_AFFINITIES = [
    ("INT", Kind.INTEGER),
    ("CHAR|CLOB|TEXT|^STRING", Kind.TEXT),
    ("BLOB", Kind.OTHER),
    ("REAL|FLOA|DOUB", Kind.FLOAT),
    ("DEC|NUM", Kind.DECIMAL),
    ("BOOL", Kind.BOOLEAN),
    ("^DATE$", Kind.DATE),
    ("TIMESTAMP|DATETIME", Kind.TIMESTAMP),
    ("^JSON$", Kind.UNORDERED),
]


def sizes(declared: str) -> list[int]:
    """The numbers in `DECIMAL(5,2)` or `VARCHAR(10)`."""
    match = _SIZES.search(declared)
    return [int(number) for number in match.groups() if number] if match else []


def widened(type_: Type, precision: int, scale: int) -> Type | None:
    """A DECIMAL with more digits, unless it is past 38 already. Any other type stays as it is."""
    numbers = sizes(type_.sql)
    if type_.kind is not Kind.DECIMAL or not numbers or not precision:
        return type_
    if numbers[0] > 38:
        return None
    scale = min((type_.scale or 0) + scale, 38)
    return Type(Kind.DECIMAL, f"DECIMAL({min(numbers[0] + precision, 38)},{scale})", scale)


@lru_cache(maxsize=1024)
def read(declared: str, syntax: Syntax) -> Type | None:
    declared = _CONSTRAINT.sub("", declared).replace(" COLLATE UTF8_BINARY", "").strip()  # Spark's default
    if own := syntax.own_type(declared):
        return own
    if not _SAFE.fullmatch(declared) or "--" in declared:
        return None
    name = " ".join(_SIZES.sub(" ", declared).upper().split())
    numbers = sizes(declared)
    scale = None if not numbers else numbers[1] if len(numbers) == 2 else 0
    if not syntax.has_time_types:
        kind = next((kind for pattern, kind in _AFFINITIES if re.search(pattern, name)), None)
        digits = {Kind.DECIMAL: scale, Kind.TIMESTAMP: 9}
        return Type(kind, declared, digits.get(kind)) if kind and re.fullmatch(r"[\w ]+", name) else None
    if "COLLATE" in name:  # Spark counts it as part of the type, and will not cast to every one
        return None
    if name in ("DECIMAL", "NUMERIC", "DEC"):
        if not numbers and syntax.bare_decimal:
            return Type(Kind.DECIMAL, "DECIMAL({},{})".format(*syntax.bare_decimal), syntax.bare_decimal[1])
        return Type(Kind.DECIMAL, declared, scale)
    if name == "TIMESTAMP" or name in _ZONELESS or name in _ZONED:
        is_zoned = name in _ZONED or name == syntax.timestamp_types[1]
        return _timestamp(is_zoned, numbers[0] if numbers else 6, syntax)
    if name in _FIXED_DIGITS:
        return Type(Kind.TIMESTAMP_TZ if "TZ" in name else Kind.TIMESTAMP, name, _FIXED_DIGITS[name])
    if name in _SERIALS:
        return Type(Kind.INTEGER, _SERIALS[name])
    if name in ("TEXT", "STRING"):
        return Type(Kind.TEXT, syntax.text_type)
    if name in ("DOUBLE", "DOUBLE PRECISION"):
        return Type(Kind.FLOAT, syntax.double_type)
    if name in _KINDS:
        return Type(_KINDS[name], declared)
    words = re.findall(r"\w+", name)
    if name.endswith(("]", " ARRAY")) or (words and _KINDS.get(words[0]) in (Kind.OTHER, Kind.UNORDERED)):
        if "." in name or '"' in name[:1]:  # a user's type: its name may need a search path
            return None
        # The names of a struct's fields are not types.
        types = re.findall(r"\w+(?![\w`\"]*\s*:|[\w`\"]* (?!ARRAY)\w)", name)
        is_ordered = all(_KINDS.get(word) is not Kind.UNORDERED for word in types) or words[0] == "ENUM"
        return Type(Kind.OTHER if is_ordered else Kind.UNORDERED, declared)
    return None


def _timestamp(is_zoned: bool, digits: int, syntax: Syntax) -> Type | None:
    if digits % 3 or digits > (9 if syntax.has_nanoseconds else 6):
        return None  # some engines round these up to the next unit, and some do not
    name = syntax.timestamp_types[is_zoned]
    if digits != 6:
        name = f"{'TIMESTAMP_LTZ' if is_zoned and name == 'TIMESTAMP' else name}({digits})"
    return Type(Kind.TIMESTAMP_TZ if is_zoned else Kind.TIMESTAMP, name, digits)
