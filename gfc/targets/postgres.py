"""Postgres 14 and later."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gfc.ir import Column, Kind, Relation, Type
from gfc.sql import (
    NL,
    Number,
    Truth,
    all_of,
    bare,
    bracketed,
    case,
    choose,
    minus,
    plus,
    select,
    union_all,
)
from gfc.syntax import AggregateRule, Syntax
from gfc.targets._base import Appended, Target
from gfc.targets._postgres_rows import (
    has_equality,
    is_plain,
    needs_record,
    row_of_gap,
    through_json,
    through_records,
)
from gfc.targets._postgres_time import PostgresClock
from gfc.targets._postgres_types import TYPE_NAMES, field, parsed_record, record
from gfc.targets._types import NUMERIC_KINDS
from gfc.targets._values import Arm, Lookups, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

_NO_SCALE = 1001  # more digits than a numeric column can declare


def _needs_json(relation: Relation, values: list[Value]) -> bool:
    return relation.columns is None and (relation.order_is_seen or not all(map(has_equality, values)))


class Postgres(Target):
    name = "postgres"
    syntax = Syntax(
        "postgres",
        aggregates=(
            AggregateRule("COUNT", (), "BIGINT"),
            AggregateRule("SUM", ("SMALLINT", "INT2", "INTEGER", "INT", "INT4"), "BIGINT"),
            AggregateRule("SUM AVG", (Kind.INTEGER,), "NUMERIC"),
            AggregateRule("SUM AVG MIN MAX", (Kind.DECIMAL,), "NUMERIC"),
            AggregateRule("AVG", (Kind.FLOAT,), "DOUBLE PRECISION"),
            AggregateRule("SUM MIN MAX", (Kind.INTEGER, Kind.FLOAT, Kind.DATE)),
            AggregateRule("MIN MAX", (Kind.TIMESTAMP,), "TIMESTAMP"),
            AggregateRule("MIN MAX", (Kind.TIMESTAMP_TZ,), "TIMESTAMPTZ"),
            AggregateRule("MIN MAX", ("TEXT", "VARCHAR", "CHARACTER VARYING"), "TEXT"),
        ),
        folds_names=True,
        needs_subquery_alias=True,
        has_nanoseconds=False,
        own_bucket_origin=10959,
    )
    fence = "OFFSET 0"
    cuts_gaps = False
    time_clock = PostgresClock

    def string(self, text: str) -> str:
        return "E" * ("%" in text or "\\" in text) + super().string(text)

    def escaped(self, text: str) -> str:
        # Drivers read a per cent sign as a placeholder.
        return super().escaped(text).replace("\\", "\\\\").replace("%", "\\x25")

    def fail(self, message: str, shown: str | None = None) -> str:
        # The subquery keeps the planner from folding the cast in a branch that is not taken.
        return f"CAST((SELECT {self.message(message, shown)}) AS INTEGER)"

    def whole_number(self, sql: str) -> str:
        text = f"CAST({sql} AS TEXT)"
        return case((f"{text} ~ '^ *[+-]?[0-9]+([.]0*)? *$'", self.bigint(self.wide(text))))

    def is_null(self, sql: str, holds: bool = True) -> str:
        # IS NULL would look into the fields of a composite value.
        return f"{sql} IS {'NOT ' * holds}DISTINCT FROM NULL"

    def remainder(self, left: Number, right: Number) -> str:
        return f"mod({bare(left)}, {bare(right)})"

    def is_kind(self, like: str, *kinds: Kind) -> Truth:
        names = ", ".join(f"'{name}'::regtype" for kind in kinds for name in TYPE_NAMES[kind])
        # coalesce turns a domain into its base type.
        return f"pg_typeof(coalesce({like}, NULL)) IN ({names})"

    def cast_like(self, scope: Scope, arm: Arm, like: str) -> str:
        return field(record(arm, like, f"pg_typeof({like})"), like)

    def bucket(self, scope: Scope, value: Value, like: str) -> str:
        return self.typed(scope, value, like) if value.column.type else value.arms[0].sql

    def try_cast_like(self, scope: QueryScope, sql: str, column: Column) -> str:
        # Not CAST, which would cut a long string. Postgres has its own message for what is not tested here.
        like, text = scope.like(column), f"CAST({sql} AS TEXT)"
        whole = self.whole_number(sql)
        size = f"(SELECT typlen FROM pg_type WHERE oid = pg_typeof({like}))"
        in_range = f"({whole} >> (8 * {size} - 1)) IN (0, -1)"
        not_number = f"{text} !~* '^ *[+-]?([0-9.]+(e[+-]?[0-9]+)?|nan|inf|infinity) *$'"
        value = case(
            (self.is_kind(like, Kind.INTEGER), case((in_range, f"to_jsonb({whole})"))),
            (not sql.isdigit() and all_of(self.is_kind(like, *NUMERIC_KINDS), not_number), "NULL"),
            (self.is_kind(like, Kind.UNORDERED), f"CAST(concat({sql}) AS JSONB)"),
            otherwise=f"to_jsonb({text})",
        )
        return field(parsed_record(value, like), like)

    def unknown_numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        like = scope.like(column)
        zero = field(parsed_record(f"'0e-{_NO_SCALE}'", like), like)
        is_numeric = f"pg_typeof({like}) = 'numeric'::regtype"
        # A domain could refuse the probe's value, but it has its scale in the catalog.
        declared = choose("typtypmod < 0", _NO_SCALE, "(typtypmod - 4) & 2047")
        of_domain = bracketed(select([str(declared)], "pg_type", f"oid = pg_typeof({like})"))
        scales = (is_numeric, f"scale({self.wide(zero)})"), (self.is_kind(like, Kind.DECIMAL), of_domain)
        scale = scope.setting(f"{name}_scale", case(*scales, otherwise=0))
        one = self.wide(field(parsed_record("'1'", like), like))
        rounds_to_tens = case(
            (all_of(is_numeric, f"{scale} = 0"), f"{one} = 0"), otherwise=f"{scale} > {_NO_SCALE}"
        )
        scope.check(
            rounds_to_tens, f"{column.label} has a negative scale: give a schema to round LINEAR by it"
        )
        unit = scope.setting(f"{name}_unit", self.wide(f"'1e' || {scale}"))
        digit = scope.setting(f"{name}_digit", self.wide(f"'1e-' || {scale}"))
        has_no_scale = f"{scale} = {_NO_SCALE}"
        return Numbers(
            scope.truth(f"{name}_is_float", self.is_kind(like, Kind.FLOAT)),
            lambda value: case((f"{scale} < {_NO_SCALE}", f"{self.wide(value)} * {unit}")),
            lambda whole, part, span: [
                Arm(
                    True,
                    case((has_no_scale, self._unrounded(name, part, span)), otherwise=f"{whole} * {digit}"),
                    Kind.DECIMAL,
                )
            ],
        )

    def _unrounded(self, name: str, part: str, span: str) -> str:
        low, high = self.wide(f"{name}_before"), self.wide(f"{name}_after")
        return f"({low} * ({span} - {part}) + {high} * {part}) / {span}"

    def decimal_numbers(self, type_: Type, name: str) -> Numbers:
        if type_.scale is None:
            return Numbers(
                False,
                lambda _: self.wide("NULL"),
                lambda _, *weights: [Arm(True, self._unrounded(name, *weights))],
            )
        digit = f"1e{-type_.scale}"
        return Numbers(
            False,
            lambda value: f"({value} * 1e{type_.scale})",
            lambda whole, *_: [Arm(True, f"{whole} * {digit}", Kind.DECIMAL)],
        )

    def wide(self, sql: Number) -> str:
        return f"CAST({sql} AS NUMERIC)"

    def wide_div(self, left: Number, right: Number) -> str:
        return f"div({bare(left)}, {bare(right)})"

    def reaches_index(self, relation: Relation) -> bool:
        return relation.is_table and (relation.columns is not None or not relation.order_is_seen)

    def unasked(self, column: Column) -> str:
        # Drivers read a per cent sign as a placeholder.
        return (
            "U&" + column.sql.replace("\\", "\\\\").replace("%", "\\0025")
            if "%" in column.sql
            else column.sql
        )

    def rarely(self, condition: Truth) -> Truth:
        # A high estimate starts JIT, which takes longer than it saves. A low one also gets a parallel sort.
        return f"{case((condition, 1))} = 1"

    def series(self, gaps: str, columns: list[str]) -> str:
        return select([*columns, "generate_series(first_bin, last_bin) AS bin"], gaps)

    def tabulate(
        self, scope: Scope, first: Number, last: Number, function: Callable[[Number], Number]
    ) -> Lookups:
        starts = select([str(function("k"))], f"generate_series({first}, {last}) AS k", True, "ORDER BY k")
        table, skipped = scope.setting("starts", f"ARRAY{bracketed(starts)}"), minus(first, 1)
        entries = f"unnest({table}) WITH ORDINALITY AS u (entry, k)"
        return Lookups(
            lambda number: f"{table}[{bare(minus(number, skipped))}]",
            lambda test: bracketed(select([f"bool_and({test(plus('k', skipped), 'entry')})"], entries)),
        )

    def null_like(self, scope: QueryScope, column: Column) -> str:
        return "NULL" if is_plain(column) else scope.like(column)

    def added(self, scope: QueryScope, rows: str, values: list[tuple[str, Value]]) -> str:
        if not any(needs_record(value) for _, value in values):
            return super().added(scope, rows, values)
        names, unnamed = zip(*values, strict=True)
        return scope.step("added", through_records(scope, rows, list(names), list(unnamed)))

    def per_gap(self, scope: QueryScope, relation: Relation, values: list[Value]) -> dict[str, str]:
        return {"gap_row": row_of_gap(scope, values)} if _needs_json(relation, values) else {}

    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        if relation.columns is not None:
            added = self.added_by_name(scope, rows, values, appended)
            return self.assemble_in_order(scope, relation, added, values, appended)
        if _needs_json(relation, values):
            passed = self.passed(scope, relation, appended)
            extra = [
                "TRUE" if value.column is column else f"(r).{value.column.sql}"
                for column, _, value in appended
            ]
            return union_all(
                passed, select(["(r).*", *extra], scope.step("added", through_json(scope, rows, values)))
            )
        # USING moves its columns to the front, so the input rows are put through the same.
        added = self.added_by_name(scope, rows, values, appended)
        names = [value.column.sql for value in values]
        # A join on NULL is not run. Nothing can see that column, which differs for each clause.
        never = f"{scope.prefix}never{relation.number}"

        def padded(columns: list[str], source: str, where: Truth = True) -> str:
            return bracketed(select([*columns, f"CAST(NULL AS INTEGER) AS {never}"], source, where))

        using = f"USING ({', '.join([never, *names])})"
        moved = (
            f"{padded(['*'], scope.input)} AS i{NL}LEFT JOIN {padded(names, scope.input, False)} AS e {using}"
        )
        blank = f"{padded(['*'], scope.input, False)} AS e{NL}RIGHT JOIN {padded(['*'], added)} AS a {using}"
        return union_all(self.passed(scope, relation, appended, source=moved), select(["*"], blank))


TARGET = Postgres()
