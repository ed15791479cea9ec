"""Added rows for Postgres, which can neither cast like a column nor unite by name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gfc.plan.scope import Scope
from gfc.plan.target import UNITED, Result
from gfc.sql.nodes import (
    NULL,
    Case,
    Cast,
    Col,
    Expr,
    Once,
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
from gfc.targets.postgres.types import Untyped, from_catalog, name_of
from gfc.targets.postgres.values import ALL_DIGITS, TEXT_IS_EXACT

_PAIRS = 50  # that jsonb_build_object takes
# The planner must not see that a branch which only lends its type is empty, or EXPLAIN finds no field names.
_NEVER = Raw("(SELECT FALSE)")


def has_size(column: Col) -> bool:
    """Whether its type may have a length or a scale, which an expression loses."""
    return column.type is None or "(" in column.type.sql


def _each_result(value: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(value, Case):
        return value.map_results(lambda result: _each_result(result, change))
    return value if value == NULL else change(value)


def through_records(scope: Scope, bins: Step, values: dict[Col, Expr], is_fenced: bool) -> Step:
    """Gives each value its column's type, by way of a record whose row type says so."""
    packed = {
        column: scope.fresh(f"{scope.stem(column)}_record")
        for column, value in values.items()
        if any(isinstance(node, Untyped) for node in walk(value))
        or (
            column in scope.blanks
            and has_size(column)
            and value != column
            and not isinstance(value, Cast | Once)
        )
    }
    about = "Gives each new row its time and values."
    if not packed:
        return bins.then("added", about, values)
    types: dict[Col, Expr] = {}
    records: dict[Col, Expr] = {}
    for column, value in values.items():
        name = packed.get(column, column)
        types[name] = name if column in packed else scope.probe(column) if column in scope.blanks else NULL
        records[name] = (
            value
            if column not in packed
            else _each_result(
                value, lambda each: each.record if isinstance(each, Untyped) else call("ROW", each)
            )
        )
    ones = (
        form("(SELECT {} AS f1) AS {}", scope.probe(column), Raw(name.sql)) for column, name in packed.items()
    )
    about += " The empty first branch says what types the records hold."
    rows = union("records", about, whole(Table(listed(ones)), types, _NEVER), whole(bins, records))
    rows.is_fenced = is_fenced
    return rows.then(
        "added", "Unpacks the records.", {column: form("({}).f1", name) for column, name in packed.items()}
    )


def _document(value: Expr, column: Col) -> Expr:
    """As text, a value keeps what JSON would lose, such as -0 or an array's bounds."""
    if isinstance(value, Untyped):
        return value.document
    refusal = fail(
        f"this session's DateStyle, extra_float_digits or array_nulls would change {column.label}: "
        "name the columns or give a schema"
    )
    ways = case(
        (Raw("typcategory = 'D' OR typname ~ '^json'"), "json"),
        (
            TEXT_IS_EXACT | (op("~", Raw("typcategory"), "[BEINSTUV]") & op("!~", Raw("typname"), "^float")),
            "text",
        ),
        (Raw("typname").eq("float8"), "digits"),
        otherwise=text(refusal),
    )
    way = once(
        f"{name_of(column)}_travels_as",
        from_catalog(ways, column),
    )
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
        pairs.append(listed([key, _each_result(value, partial(_document, column=column))]))
    objects = [
        call("jsonb_build_object", *pairs[first : first + _PAIRS]) for first in range(0, len(pairs), _PAIRS)
    ]
    return (
        call("jsonb_populate_record", row, op("||", *objects) if objects[1:] else objects[0])
        if pairs
        else row
    )


def through_json(result: Result) -> Step:
    scope, row = result.scope, result.scope.fresh("new_row")
    nulls = "(SELECT CAST(n.* AS RECORD)\nFROM (SELECT i.* FROM (SELECT 1) AS one LEFT JOIN {} AS i ON FALSE) AS n)"
    varying = {column: value for column, value in result.values.items() if columns_in(value) & result.per_bin}
    shared = {column: value for column, value in result.values.items() if column not in varying}
    gap_row = result.per_gap("gap_row", _populated(once("empty_row", form(nulls, Ref(scope.input))), shared))
    typed = whole(scope.read(alias="i"), {row: Raw("CAST(i.* AS RECORD)")}, _NEVER)
    about = "Builds each new row as a record. The empty first branch lends it the type of an input row."
    rows = union("added", about, typed, whole(result.bins, {row: _populated(gap_row, varying)}))
    rows.is_fenced = True
    appended = {
        name: form("({}).{}", row, Raw(value.sql)) if isinstance(value, Col) else value
        for name, value in result.on_added.items()
    }
    return union(
        "",
        UNITED,
        result.input_rows(),
        whole(rows, {STAR: form("({}).*", row)} | appended),
    )


def by_name(result: Result, added: Step) -> Step:
    """For a query that cannot see the order of the columns. USING moves its own to the front in both branches."""
    scope, names = result.scope, listed(Raw(column.sql) for column in result.values)
    # A join on NULL is not run. Nothing can see that column, whose name differs for each clause.
    never = Raw(f"{scope.prefix}never{result.relation.number}")
    new = whole(
        added,
        {column: column for column in result.values} | result.on_added,
        role="new_rows",
        comment="The added rows.",
    )
    padded = "(SELECT {}, CAST(NULL AS INT) AS {{0}} FROM {}{})"
    moved = (
        f"{padded.format('*', '{2}', '')} AS i\nLEFT JOIN {padded.format('{1}', '{2}', ' WHERE FALSE')} AS e"
    )
    blanked = (
        f"{padded.format('*', '{2}', ' WHERE FALSE')} AS e\nRIGHT JOIN {padded.format('*', '{3}', '')} AS a"
    )
    first, second = (
        Table(form(sql + " USING ({0}, {1})", never, names, Ref(scope.input), *more))
        for sql, more in ((moved, ()), (blanked, (Ref(new),)))
    )
    return union("", UNITED, result.input_rows(source=first), whole(second, {STAR: Raw("*")}))
