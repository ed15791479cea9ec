"""Added rows for Postgres, which has no way to cast like a column or to unite by name."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gfc.ir import Column, Kind
from gfc.sql import Truth, all_of, any_of, bare, call, case, named, select, union_all
from gfc.targets._postgres_types import TYPE_NAMES, field, record
from gfc.targets._values import Arm, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope

_PLAIN_LITERAL = re.compile(r"-?[0-9.]+|TRUE|FALSE|'[A-Z_ -]*'", re.IGNORECASE)
_PAIRS = 50  # that jsonb_build_object takes


def is_plain(column: Column) -> bool:
    """Whether its type is known, and has no length or scale that an expression would lose."""
    return column.type is not None and "(" not in column.type.sql


def _is_computed(value: Value) -> bool:
    return any(arm.kind for arm in value.arms)


def _is_short_literal(value: Value) -> bool:
    return value.constant is not None and value.constant.is_literal and len(value.constant.sql) < 8


def has_equality(value: Value) -> bool:
    """False if the column might be json, which USING cannot compare. Other filled columns are sorted by."""
    return value.constant is None or bool(_PLAIN_LITERAL.fullmatch(value.constant.sql))


def needs_record(value: Value) -> bool:
    return not (value.is_whole or is_plain(value.column) or (value.column.type and _is_computed(value)))


def _in_steps(scope: QueryScope, rows: str, values: list[Value]) -> tuple[str, list[Value]]:
    """Names each value's SQL, which is about to be written several times."""
    columns: dict[str, str] = {}
    shortened = []
    for number, value in enumerate(values, 1):
        arms = []
        for arm in value.arms:
            name = arm.sql if arm.sql.isidentifier() else f"c{number}{'_float' * (arm.kind is Kind.FLOAT)}"
            columns |= {name: case((arm.when, arm.sql))} if name != arm.sql else {}
            arms.append(arm._replace(sql=name))
        shortened.append(value._replace(arms=arms))
    return scope.step("values", select(["*", *named(columns)], rows)), shortened


def through_records(scope: QueryScope, rows: str, names: list[str], values: list[Value]) -> str:
    """Selects the values in their columns' types, each by way of a record whose row type says so."""
    rows, values = _in_steps(scope, rows, values)
    blanks, sources, fields, columns = [], [], [], []
    for number, (name, value) in enumerate(zip(names, values, strict=True), 1):
        type_, like = value.column.type, scope.like(value.column)
        if needs_record(value):
            type_name = scope.setting(f"c{number}_type", f"pg_typeof({like})") if _is_computed(value) else ""
            blank, column = f"{scope.prefix}like{number}", f"(r{number}).f1"
            sources.append(f"(SELECT {like} AS f1) AS {blank}")
            fields.append(case(*((arm.when, record(arm, like, type_name)) for arm in value.arms)))
        else:
            fields.append(scope.target.typed(scope, value, like))
            blank = "TRUE" if fields[-1] == "TRUE" else f"CAST(NULL AS {type_.sql})" if type_ else like
            column = f"r{number}"
        blanks.append(f"{blank} AS r{number}")
        columns.append(f"{column} AS {name}")
    records = union_all(select(blanks, ", ".join(sources), False), select(fields, rows))
    return select(columns, scope.step("records", records), scope.checked)


def _populated(scope: QueryScope, row: str, values: list[Value]) -> str:
    """Sets some fields of a row whose others are unknown, which only the JSON functions can.

    Values travel as text, which keeps what JSON would lose, such as -0 or an array's bounds.
    """
    keys = [_key(scope, value.column) for value in values]
    texts = [case(*((arm.when, _text(scope, arm, value)) for arm in value.arms)) for value in values]
    texts_by_key = call("jsonb_object", [f"ARRAY[{', '.join(keys)}]", f"ARRAY[{call('', texts)[1:-1]}]"])
    row = call("jsonb_populate_record", [row, texts_by_key])
    documents = _documents(scope, keys, values)
    return call("jsonb_populate_record", [row, documents]) if documents else row


def row_of_gap(scope: QueryScope, values: list[Value]) -> str:
    """A row of the input's type, with the values that all bins of a gap share."""
    nulls = f"SELECT i.* FROM (SELECT 1) AS one LEFT JOIN {scope.input} AS i ON FALSE"
    blank = f"(SELECT {scope.prefix}row FROM ({nulls}) AS {scope.prefix}row)"
    shared = [value for value in values if not _is_computed(value)]
    return _populated(scope, blank, shared) if shared else blank


def through_json(scope: QueryScope, rows: str, values: list[Value]) -> str:
    """Selects a column `r` of the input's row type: each `gap_row`, with the values of one bin."""
    rows, values = _in_steps(scope, rows, [value for value in values if _is_computed(value)])
    # EXPLAIN takes the field names from this branch, so the planner must not see that it is empty.
    typed = select([f"{scope.prefix}row AS r"], f"{scope.input} AS {scope.prefix}row", "(SELECT FALSE)")
    return union_all(typed, select([_populated(scope, "gap_row", values)], rows, scope.checked, "OFFSET 0"))


def _key(scope: QueryScope, column: Column) -> str:
    name = scope.target.string(column.label)
    return f"(parse_ident({name}))[1]" if column.templated and not column.sql.startswith('"') else name


def _text(scope: QueryScope, arm: Arm, value: Value) -> str:
    """Some session settings round floats, or write a zone as an abbreviation that may mean another."""
    sql, plain = arm.sql, f"CAST({bare(arm.sql)} AS TEXT)"
    exact: list[tuple[Truth, str]] = []

    def is_type(name: str) -> str:
        return f"pg_typeof({sql}) = '{name}'::regtype"

    def all_digits(number: str) -> str:
        return f"to_char({number}, '9.{'9' * 16}EEEE')"

    is_finite = f"{plain} ~ '[0-9]'"
    if arm.kind is Kind.FLOAT:
        exact.append((is_finite, all_digits(sql)))
    if arm.kind is None and value.column.type is None and not _is_short_literal(value):
        for name in TYPE_NAMES[Kind.FLOAT]:
            number = field(f"ROW({sql})", f"CAST(NULL AS {name})")
            exact.append((all_of(is_type(name), is_finite), all_digits(number)))
    if arm.kind in (None, Kind.TIMESTAMP):
        exact.append((is_type("timestamptz"), f"to_jsonb({sql}) ->> 0"))
    settings = (
        "CAST(current_setting('extra_float_digits') AS INTEGER) > 0 AND current_setting('DateStyle') ~ '^ISO'"
    )
    return case((bool(exact) and scope.truth("text_is_exact", settings), plain), *exact, otherwise=plain)


def _documents(scope: QueryScope, keys: list[str], values: list[Value]) -> str | None:
    """The values of the json columns, which text would turn into JSON strings. NULL if there are none."""
    target, pairs, tests = scope.target, [], []
    for number, (key, value) in enumerate(zip(keys, values, strict=True), 1):
        if not _is_computed(value):
            sql, label = value.arms[0].sql, value.column.label
            tests.append(
                scope.truth(f"c{number}_is_json", target.is_kind(scope.like(value.column), Kind.UNORDERED))
            )
            lost = target.fail(f"to keep a JSON null in {label}, name the columns or give a schema")
            is_null = all_of(tests[-1], f"CAST({sql} AS TEXT) = 'null'")
            nowhere = case((is_null, f"CAST({lost} AS TEXT)"), (tests[-1], key), otherwise="''")
            pairs.append(f"{nowhere}, {sql}")
    objects = (
        call("jsonb_build_object", pairs[first : first + _PAIRS]) for first in range(0, len(pairs), _PAIRS)
    )
    return case((scope.truth("has_json", any_of(*tests)), " || ".join(objects))) if pairs else None
