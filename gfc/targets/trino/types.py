"""Trino's types, as it and Athena's Hive-style DDL spell them, and casts that lose nothing silently."""

from __future__ import annotations

import re

from gfc.ir import Kind, Type
from gfc.sql.nodes import NULL, Col, Expr, Raw, Text, call, cast, choose, expr, form, text
from gfc.syntax import TIMES

_TIMESTAMP = re.compile(r"timestamp(tz)? ?(?:\( ?(\d\d?) ?\))?( with(?:out)? time zone)?")
_NESTED = re.compile(r"""(array|map|row|struct) ?[(<][\w\s(),<>:"`]+""")
_FROM_HIVE = {"<": "(", ">": ")", ":": " ", "`": '"'}
_FROM_HIVE |= {"struct": "row", "string": "varchar", "float": "real", "binary": "varbinary"}
_HIVE_WORD = re.compile(r"""(?:`[^`]*`|\w+)(?= ?:)|"[^"]*"|\w+|[<>:]""")
_KINDS = {"real": Kind.FLOAT, "varbinary": Kind.OTHER, "ipaddress": Kind.OTHER}
_PATTERNS = {
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp[(0-9)]*",
    Kind.TIMESTAMP_TZ: "timestamp.* zone",
    Kind.INTEGER: "integer|(tiny|small|big)int",
    Kind.DECIMAL: "decimal.*",
    Kind.FLOAT: "real|double",
    Kind.BOOLEAN: "boolean",
}


def read(declared: str) -> Type | None:
    """The types whose names differ from the common ones, or mean something else."""
    name = " ".join(declared.lower().split())
    if found := _TIMESTAMP.fullmatch(name):
        digits, is_zoned = int(found[2] or 3), bool(found[1]) or found[3] == " with time zone"
        sql = f"TIMESTAMP({digits})" + " WITH TIME ZONE" * is_zoned
        return Type(Kind.TIMESTAMP_TZ if is_zoned else Kind.TIMESTAMP, sql, min(digits, 9))
    if _NESTED.fullmatch(name):
        sql = _HIVE_WORD.sub(_as_trino_spells, name) if "<" in name else name
        return Type(Kind.UNORDERED if re.search(r"\bmap ?\(|\bjson ?[,)]", sql) else Kind.OTHER, sql)
    name = _FROM_HIVE.get(name, name)
    return Type(_KINDS[name], name.upper()) if name in _KINDS else None


def _as_trino_spells(word: re.Match[str]) -> str:
    is_field = word.string[word.end() :].lstrip().startswith(":")
    return f'"{word[0].strip("`")}"' if is_field else _FROM_HIVE.get(word[0], word[0])


def is_kind(like: Expr, *kinds: Kind) -> Expr:
    names = "|".join(_PATTERNS[kind] for kind in kinds)
    own = call("typeof", like)
    return own.eq(names) if names.isalpha() else call("regexp_like", own, f"^({names})$")


def _name_of(column: Expr) -> Expr:
    """Only of a NULL does the engine work out the type's name as it plans."""
    return call("typeof", call("if", False, column))


def has_several_spellings(column: Col) -> Expr:
    """Whether two equal values may differ, as 0 and -0 do, or one instant in two zones."""
    pattern = "real|double|zone"
    if column.type:
        return expr(bool(re.search(pattern, column.type.sql.lower())))
    return call("regexp_like", _name_of(column), pattern)


def differs(column: Expr, type_: Type) -> Expr:
    own = _name_of(column)
    if type_.kind in (*TIMES, Kind.FLOAT):
        return own.ne(type_.sql.lower())
    if type_.sql.upper() == "VARCHAR":  # It holds the values of any varchar(n), such as a literal.
        return ~call("starts_with", own, "varchar")
    is_nested = type_.kind in (Kind.OTHER, Kind.UNORDERED)  # The names of its fields may be in any case.
    return (call("lower", own) if is_nested else own).ne(call("typeof", cast(NULL, type_.sql)))


def try_cast(value: Expr, type_name: str) -> Expr:
    return form("TRY_CAST({} AS {})", value, Raw(type_name))


def time_text(value: Expr) -> Expr:
    """A time as text that Trino can cast, which the T of ISO 8601 is not."""
    if isinstance(value, Text):
        return Text(re.sub(r"(?<=\d)T", " ", value.value))
    return call("regexp_replace", text(value), "([0-9])T", Raw("gf_found -> gf_found[1] || ' '"))


def converted(value: Expr, type_: Type) -> Expr:
    """A value of any type in this one, or NULL if it does not fit."""
    tried = try_cast(value, type_.sql)
    if type_.kind in TIMES:
        by_text = try_cast(time_text(value), "TIMESTAMP(9)" if type_.kind is Kind.DATE else type_.sql)
        return call("coalesce", tried, try_cast(by_text, "DATE") if type_.kind is Kind.DATE else by_text)
    if type_.kind is Kind.TEXT and (size := re.search(r"\d+", type_.sql)):  # A cast would cut longer text.
        return choose(call("length", call("rtrim", text(value))) <= int(size[0]), tried)
    return tried
