"""Unites added rows with the input's, although Postgres cannot unite by name."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce

from gfc.ir import Kind
from gfc.plan.scope import column_of
from gfc.plan.target import UNITED, Result
from gfc.sql.nodes import (
    Col,
    Expr,
    Raw,
    call,
    case,
    choose,
    columns_in,
    fail,
    form,
    listed,
    once,
    op,
    text,
    walk,
)
from gfc.sql.steps import STAR, Ref, Step, Table, union, whole
from gfc.targets.postgres.records import NEVER, each_result, has_size
from gfc.targets.postgres.types import Untyped, blank, field, from_catalog, name_of, parsed
from gfc.targets.postgres.values import ALL_DIGITS, TEXT_IS_EXACT

_PAIRS = 50  # that jsonb_build_object takes


def type_bin_start(result: Result) -> None:
    """A time that is computed from a column of unknown type has lost that column's digits."""
    for name, time in result.on_added.items():
        if isinstance(time, Col) and not time.type:
            start = result.on_input[name]
            is_domain = once(
                "is_domain", call("pg_typeof", time).ne(form("pg_typeof(coalesce({}, NULL))", time))
            )
            record = choose(is_domain, parsed(start, time), call("ROW", start))
            result.on_input[name] = field(start.record if isinstance(start, Untyped) else record, time)


def with_every_column(result: Result) -> Result:
    """Prepares to list the input's columns, among them those that the user has not written."""
    columns = []
    for column in result.relation.columns or ():
        if has_size(own := column_of(column)):  # a bare NULL would take that size away
            result.values.setdefault(own, blank(own))
        if "%" in column.sql and own not in result.values:  # drivers read it as a placeholder
            column = replace(column, sql="U&" + column.sql.replace("\\", "\\\\").replace("%", "\\0025"))
        columns.append(column)
    return replace(result, relation=replace(result.relation, columns=tuple(columns)))


def may_have_json(result: Result) -> bool:
    """USING cannot compare it."""
    constants = (node.may_be_json for node in walk(*result.values.values()) if isinstance(node, Untyped))
    return any(constants) or any(each.type and each.type.kind is Kind.UNORDERED for each in result.values)


def _document(value: Expr, column: Col) -> Expr:
    """As text, a value keeps what JSON would lose, such as -0 or an array's bounds."""
    if isinstance(value, Untyped):
        return value.document
    refusal = fail(
        f"this session's DateStyle, extra_float_digits or array_nulls would change {column.label}: "
        "name the columns or give a schema"
    )
    is_plain = op("~", Raw("typcategory"), "[BEINSTUV]") & op("!~", Raw("typname"), "^float")
    ways = case(
        (Raw("typcategory = 'D' OR typname ~ '^json'"), "json"),
        (TEXT_IS_EXACT | is_plain, "text"),
        (Raw("typname").eq("float8"), "digits"),
        otherwise=text(refusal),
    )
    way = once(f"{name_of(column)}_travels_as", from_catalog(ways, column))
    digits = form("(SELECT to_char(f, {}) FROM coalesce(ROW({})) AS f (f float8))", ALL_DIGITS, value)
    lost = fail(f"to keep a JSON null in {column.label}, name the columns or give a schema")
    as_json = choose(call("to_jsonb", value).eq("null"), call("to_jsonb", lost), call("to_jsonb", value))
    arms = "CASE {}\nWHEN 'text' THEN to_jsonb({})\nWHEN 'digits' THEN to_jsonb({})\nELSE {} END"
    return form(arms, way, text(value), digits, as_json)


def _populated(row: Expr, values: dict[Col, Expr]) -> Expr:
    """Sets some fields of a row whose others are unknown, which only the JSON functions can."""
    pairs = []
    for column, value in values.items():
        is_folded = column.is_templated and not column.sql.startswith('"')
        key = form("(parse_ident({}))[1]", column.label) if is_folded else column.label
        pairs.append(listed([key, each_result(value, partial(_document, column=column))]))
    objects = [call("jsonb_build_object", *pairs[at : at + _PAIRS]) for at in range(0, len(pairs), _PAIRS)]
    return call("jsonb_populate_record", row, reduce(partial(op, "||"), objects)) if pairs else row


def through_json(result: Result) -> Step:
    scope, row = result.scope, result.scope.fresh("new_row")
    no_values = "SELECT i.* FROM (SELECT 1) AS one LEFT JOIN {} AS i ON FALSE"
    nulls = f"(SELECT CAST(n.* AS RECORD)\nFROM ({no_values}) AS n)"
    varying = {column: value for column, value in result.values.items() if columns_in(value) & result.per_bin}
    shared = {column: value for column, value in result.values.items() if column not in varying}
    gap_row = result.per_gap("gap_row", _populated(once("empty_row", form(nulls, Ref(scope.input))), shared))
    typed = whole(scope.read(alias="i"), {row: Raw("CAST(i.* AS RECORD)")}, NEVER)
    about = "Builds each new row as a record. The empty first branch lends it the type of an input row."
    rows = union("added", about, typed, whole(result.bins, {row: _populated(gap_row, varying)}))
    rows.is_fenced = True
    appended = {
        name: form("({}).{}", row, Raw(value.sql)) if isinstance(value, Col) else value
        for name, value in result.on_added.items()
    }
    return union("", UNITED, result.input_rows(), whole(rows, {STAR: form("({}).*", row)} | appended))


def by_name(result: Result, added: Step) -> Step:
    """For a query that cannot see the order of the columns. USING moves its own to the front of both."""
    scope, names = result.scope, listed(Raw(column.sql) for column in result.values)
    # A join on NULL is not run. Nothing can see that column, whose name differs for each clause.
    never = Raw(f"{scope.prefix}never{result.relation.number}")
    own: dict[Col, Expr] = {column: column for column in result.values}
    new = Ref(whole(added, own | result.on_added, role="new_rows", comment="The added rows."))

    def side(columns: Expr, source: Expr, where: str = "") -> Expr:
        return form(f"(SELECT {{}}, NULL::INT AS {{}} FROM {{}}{where})", columns, never, source)

    def joined(kind: str, left: Expr, right: Expr) -> Table:
        return Table(form(f"{{}} AS l\n{kind} JOIN {{}} AS r USING ({{}}, {{}})", left, right, never, names))

    star, source = Raw("*"), Ref(scope.input)
    moved = joined("LEFT", side(star, source), side(names, source, " WHERE FALSE"))
    blanked = joined("RIGHT", side(star, source, " WHERE FALSE"), side(star, new))
    return union("", UNITED, result.input_rows(source=moved), whole(blanked, {STAR: star}))
