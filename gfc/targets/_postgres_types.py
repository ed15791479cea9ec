"""Ways to make a Postgres value take the type of a column that the compiler knows nothing about."""

from __future__ import annotations

from gfc.ir import Kind
from gfc.sql import Number, bare, bracketed, case, select, union_all
from gfc.targets._values import Arm

TYPE_NAMES = {
    Kind.DATE: ["date"],
    Kind.TIMESTAMP: ["timestamp"],
    Kind.TIMESTAMP_TZ: ["timestamptz"],
    Kind.INTEGER: ["int2", "int4", "int8"],
    Kind.DECIMAL: ["numeric"],
    Kind.FLOAT: ["float4", "float8"],
    Kind.UNORDERED: ["json", "jsonb"],
}
# What a computed value of each kind is cast to without a detour through text.
_QUICK_CASTS = {
    Kind.FLOAT: ["float8"],
    Kind.INTEGER: ["int4", "int8"],
    Kind.DECIMAL: ["int4", "int8", "numeric"],
}


def typed_as(like: str, literal: str) -> str:
    return f"CASE WHEN FALSE THEN {like} ELSE '{literal}' END"


def parsed_record(text: str, like: str) -> str:
    """A record whose one field is `text` read as the type of `like`, with its length or scale."""
    return f"jsonb_populate_record(ROW({like}), jsonb_build_object('f1', {text}))"


def record(arm: Arm, like: str, type_name: Number) -> str:
    """A record whose one field has the type of `like`. Unlike plain values, records of any types mix."""
    sql = bare(arm.sql)
    if arm.kind is None:
        return f"ROW({sql})"
    quick = [
        (f"{type_name} = '{name}'::regtype", f"ROW(CAST({sql} AS {name}))")
        for name in _QUICK_CASTS.get(arm.kind, [])
    ]
    if arm.kind is Kind.TIMESTAMP:
        quick = [
            (f"{type_name} IN ('date'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype)", f"ROW({sql})")
        ]
    return case(*quick, otherwise=parsed_record(sql, like))


def field(record: str, like: str) -> str:
    """The one field of `record`. A UNION takes its row type from its first branch, which is never run."""
    typed = union_all(f"SELECT gf_like FROM (SELECT {like} AS f1) AS gf_like WHERE FALSE", f"SELECT {record}")
    return bracketed(select(["(r).f1"], f"{bracketed(typed)} AS u (r)"))
