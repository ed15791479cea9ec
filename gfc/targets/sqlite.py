"""SQLite 3.39 and later. Values carry their own types, so nothing is cast but a CONSTANT."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from gfc.ir import Column, Expression, Kind, Relation
from gfc.sql import (
    NL,
    Keep,
    Number,
    Select,
    Truth,
    all_of,
    any_of,
    bare,
    bracketed,
    case,
    choose,
    select,
    union_all,
    with_joins,
)
from gfc.syntax import NUMBERS, AggregateRule, Quoting, Syntax
from gfc.targets._base import CHUNK, Appended, Target
from gfc.targets._sqlite_time import SQLiteClock, SQLiteCounter
from gfc.targets._values import Arm, Ends, Lookups, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

# How SQLite reads a declared type: the first that matches counts.
_AFFINITIES = {
    Kind.INTEGER: ["INT"],
    Kind.TEXT: ["CHAR", "CLOB", "TEXT"],
    Kind.FLOAT: ["REAL", "FLOA", "DOUB"],
    Kind.DECIMAL: ["NUM", "DEC"],
}


def _counting(last: str) -> str:
    """A JSON array whose keys run from 0 to `last`."""
    return f"'[' || replace(hex(zeroblob({last})), '00', '0,') || '0]'"


class _Declared:
    """A column's declared type: from the schema, or else looked up when the query runs."""

    def __init__(self, scope: QueryScope, column: Column, name: str) -> None:
        self.scope, self.name, self.type = scope, name, column.type
        self.stored = [] if column.type else [each for each in (column.stored, *column.also_stored) if each]

    def _text(self) -> Number:
        string = self.scope.target.string
        lookups = []
        for stored in self.stored:
            table = ", ".join(string(part) for part in (stored.table, stored.database) if part)
            found = f"name = {string(stored.column)} COLLATE NOCASE"
            lookups.append(select(["upper(type) AS type"], f"pragma_table_xinfo({table})", found))
        lookup = lookups[0]
        if len(lookups) > 1:
            lookup = select(
                ["max(type)"], bracketed(union_all(*lookups)), True, "HAVING count(DISTINCT type) = 1"
            )
        return self.scope.setting(f"{self.name}_declared", bracketed(lookup))

    def is_kind(self, kind: Kind) -> Truth:
        if not self.stored:
            return self.type is not None and self.type.kind is kind
        text = self._text()
        arms = (
            (any_of(*(f"instr({text}, '{word}')" for word in words)), f"'{each.name}'")
            for each, words in _AFFINITIES.items()
        )
        affinity = self.scope.setting(f"{self.name}_kind", case(*arms, otherwise="''"))
        return f"{affinity} = '{kind.name}'"

    @property
    def precision(self) -> Number:
        """Of a DECIMAL that declares one."""
        text = self._text() if self.stored else self.scope.target.string(self.type.sql if self.type else "")
        return f"CAST(substr({text}, instr({text}, '(') + 1) AS INTEGER)"

    @property
    def scale(self) -> Number:
        """Of a DECIMAL; -1 if it declares none."""
        if not self.stored:
            return -1 if self.type is None or self.type.scale is None else self.type.scale
        text = self._text()
        after_comma = f"CAST(substr({text}, instr({text}, ',') + 1) AS INTEGER)"
        return self.scope.setting(f"{self.name}_scale", choose(f"instr({text}, '(')", after_comma, -1))


class SQLite(Target):
    name = "sqlite"
    syntax = Syntax(
        "sqlite",
        aggregates=(
            AggregateRule("COUNT", (), "INTEGER"),
            AggregateRule("AVG", (), "REAL"),
            AggregateRule("SUM", NUMBERS, more_digits=(38, 0)),
            AggregateRule("MIN MAX", tuple(Kind)),
        ),
        has_lateral=False,
        quoting=Quoting.BRACKET_NAMES,
        double_type="REAL",
        has_time_types=False,
        name_quote="`",  # an unknown name in double quotes is silently taken for a string
        shift_time="strftime('%Y-%m-%d %H:%M:%f', {time}, 'auto', '{seconds} seconds')",
    )
    time_clock = SQLiteClock
    counter = SQLiteCounter
    by_default = Target.inline  # else SQLite stores every CTE that leads to one which is read twice
    fence = "LIMIT -1 OFFSET 0"  # a step with only a LIMIT can still be merged

    def fail(self, message: str, shown: str | None = None) -> str:
        # The error for a bad JSON path quotes the path.
        return f"json_extract('{{}}', {self.message(message, shown)})"

    def bigint(self, sql: Number) -> str:
        return f"CAST({sql} AS INTEGER)"

    def whole_number(self, sql: str) -> str:
        return case((f"{self.bigint(sql)} = {sql}", self.bigint(sql)))

    def checked(self, sql: Number) -> Number:
        if isinstance(sql, int) or sql.isidentifier():
            return sql
        return choose(
            f"typeof({sql}) = 'real'", self.fail("two numbers are too far apart to count in 64 bits"), sql
        )

    def sign(self, sql: Number) -> Number:
        return f"sign({bare(sql)})"

    def least(self, maybe_null: Number, other: Number) -> Number:
        return f"coalesce(min({maybe_null}, {other}), {other})"

    def greatest(self, maybe_null: Number, other: Number) -> Number:
        return f"coalesce(max({maybe_null}, {other}), {other})"

    def can_bind(self, sql: str) -> bool:
        return super().can_bind(sql) and not re.search(
            r"\b(min|max|avg|sum|total|count)\s*[(]", sql, re.IGNORECASE
        )

    def typed(self, scope: Scope, value: Value, like: str) -> str:
        return case(*((arm.when, arm.sql) for arm in value.arms))

    def constant(self, scope: QueryScope, column: Column, constant: Expression, name: str) -> str:
        declared, sql = _Declared(scope, column, name), constant.sql
        if column.type and column.type.kind is Kind.INTEGER and sql.isdigit():
            return sql
        given = sql if constant.is_literal else str(scope.setting(f"{name}_given", f"({sql})"))
        number = case((f"CAST({given} AS NUMERIC) = {given}", f"CAST({given} AS NUMERIC)"))
        scale = declared.scale
        rounded = choose(
            all_of(f"{scale} >= 0", f"typeof({number}) = 'real'"), f"round({number}, {scale})", number
        )
        too_long = f"abs({rounded}) >= CAST('1e' || ({declared.precision} - {scale}) AS REAL)"
        rounded = choose(all_of(f"{scale} >= 0", too_long), "NULL", rounded)
        value = case(
            (declared.is_kind(Kind.INTEGER), self.whole_number(given)),
            (declared.is_kind(Kind.TEXT), f"CAST({given} AS TEXT)"),
            (declared.is_kind(Kind.FLOAT), self.double(number)),
            (declared.is_kind(Kind.DECIMAL), rounded),
            otherwise=given,
        )
        if value == given:
            return given
        value = str(scope.setting(name, value))
        scope.check(
            f"{given} IS NOT NULL AND {value} IS NULL", f"the CONSTANT does not fit the column {column.label}"
        )
        return value

    def numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        declared, ends = _Declared(scope, column, name), (f"{name}_before", f"{name}_after")
        message = f"LINEAR needs a numeric column, and {column.label}"
        scope.check(declared.is_kind(Kind.TEXT), f"{message} is not one")
        is_decimal = declared.is_kind(Kind.DECIMAL)
        unit: Number = 1
        by_values: Truth = any_of(*(f"typeof({end}) = 'real'" for end in ends))
        if is_decimal is not False:
            scale = declared.scale
            power = (
                10 ** min(max(scale, 0), 18)
                if isinstance(scale, int)
                else f"CAST(round('1e' || min(max({scale}, 0), 18)) AS INTEGER)"
            )
            unit = scope.setting(f"{name}_unit", choose(is_decimal, power, 1))
            # Past 64 bits a DECIMAL is stored as a float, and has lost its last digits already.
            largest = f"max(abs({ends[0]} * 1.0), abs({ends[1]} * 1.0))"
            too_long = f"{largest} * {unit} > 9e18 AND ({unit} > 1 OR {by_values})"
            inexact = any_of(
                not 0 <= scale <= 18 if isinstance(scale, int) else f"{scale} NOT BETWEEN 0 AND 18",
                f"({too_long})",
            )
            by_values = (
                inexact if is_decimal is True else case((is_decimal, str(inexact)), otherwise=str(by_values))
            )

        def unscaled(value: str) -> str:
            if is_decimal is False:
                return value
            return case(
                (f"typeof({value}) = 'real'", self.bigint(f"round({value} * {unit})")),
                otherwise=f"{value} * {unit}",
            )

        def rescaled(whole: str, *_: str) -> list[Arm]:
            return [
                Arm(unit == 1 or f"{whole} % {unit} = 0", str(self.div(whole, unit))),
                Arm(True, f"{whole} * 1.0 / {unit}"),
            ]

        # Text sorts after every number.
        faults = tuple((f"{end} >= ''", self.fail(f"{message} holds", end)) for end in ends)
        return Numbers(any_of(declared.is_kind(Kind.FLOAT), by_values), unscaled, rescaled, faults)

    def interpolate_wide(self, ends: Ends, part: Number, keep: Keep) -> Number:
        """There is no wide type, so the product that does not fit is built bit by bit."""
        low, high, span = ends
        names = "bit, whole, rest, rise, part, span, base"
        given = select([f"{part} AS part", f"{self.checked(f'({span} * 4)')} / 4 AS span"])
        base = f"{low} - {low} / span * part + {high} / span * part"
        start = select(
            ["62", "0", "0", f"{high} % span - {low} % span", "part", "span", base], bracketed(given)
        )
        step = "(2 * rest + (part >> bit & 1) * rise)"
        doubled = [f"2 * whole + {self.floor_div(step, 'span')}", bare(self.floor_mod(step, "span"))]
        again = select(["bit - 1", *doubled, "rise", "part", "span", "base"], "product", "bit >= 0")
        rounded = "base + whole + (2 * rest > span OR 2 * rest = span AND base + whole >= 0)"
        product = f"WITH RECURSIVE product ({names}) AS {bracketed(union_all(start, again))}"
        return bracketed(product + NL + select([rounded], "product", "bit < 0"))

    def reaches_index(self, relation: Relation) -> bool:
        return relation.is_table

    def reading(self, scope: QueryScope, query: str) -> str:
        # A correlated subquery opens its table anew for each row.
        table = f"{scope.prefix}starts"
        lookup = re.compile(rf"[(]SELECT start FROM {table} WHERE k = ((?:guess|bin)(?: [+-] [0-9]+)*)[)]")
        if not isinstance(query, Select):
            return query
        numbers = list(dict.fromkeys(lookup.findall(query)))
        names = {number: f"{number.split()[0]}_start{at}" for at, number in enumerate(numbers, 1)}
        joins = [
            f"LEFT JOIN (SELECT k AS {name}_k, start AS {name} FROM {table}) ON {name}_k = {number}"
            for number, name in names.items()
        ]
        joins = [f"CROSS JOIN {scope.prefix}crowd", *joins] if joins else []
        return with_joins(lookup.sub(lambda found: names[found[1]], query), query.source, joins)

    def cut(self, scope: QueryScope, gaps: str, columns: list[str], is_gap: str) -> str:
        chunks = case((f"last_bin - first_bin >= {CHUNK}", _counting(f"(last_bin - first_bin) / {CHUNK}")))
        bounds = self.chunk_bounds(f"first_bin + coalesce(key, 0) * {CHUNK}")
        return select([*columns, *bounds], f"{gaps} LEFT JOIN json_each({chunks})", is_gap)

    def series(self, gaps: str, columns: list[str]) -> str:
        # Unlike a recursive CTE, json_each lets an outer filter reach the input's index.
        source = f"{gaps} CROSS JOIN json_each({_counting('last_bin - first_bin')})"
        return select([*columns, "first_bin + key AS bin"], source)

    def tabulate(
        self, scope: Scope, first: Number, last: Number, function: Callable[[Number], Number]
    ) -> Lookups:
        scope = cast("QueryScope", scope)  # time_bucket has no table
        # Each mention of a setting copies the input's whole query, so they are joined once.
        ends = scope.step("table_ends", scope.joined(select([f"{first} AS first_k", f"{last} AS last_k"])))
        # One row, which the planner takes for thousands. It indexes only a large table, for many lookups.
        crowd = scope.step(
            "crowd", select(["0 AS crowd"], ", ".join(["json_each('[0]')"] * 3)), reuse=self.once
        )
        counted = f"{ends}, {crowd}, json_each({_counting('last_k - first_k')})"
        numbers = bracketed(select(["first_k + key AS k"], counted))
        starts = scope.joined(select(["k", f"{function('k')} AS start"], numbers))
        table = scope.step("starts", starts, reuse=self.once)
        return Lookups(lambda number: f"(SELECT start FROM {table} WHERE k = {bare(number)})")

    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        added = self.added_by_name(scope, rows, values, appended)
        if relation.columns is not None:
            result = self.assemble_in_order(scope, relation, added, values, appended)
        else:
            names = ", ".join(value.column.sql for value in values)
            blank = f"(SELECT * FROM {scope.input} WHERE FALSE) AS e RIGHT JOIN {added} USING ({names})"
            result = union_all(self.passed(scope, relation, appended), select(["*"], blank))
        # An outer condition that is copied into the branches computes each added value again.
        return result if scope.passes_filters else result + NL + self.fence

    def added(self, scope: QueryScope, rows: str, values: list[tuple[str, Value]]) -> str:
        """Lends each value its column's affinity, in a step of its own that spares the parser's stack.

        Else `v > '0'` fails on added rows, and from SQLite 3.41 on the rows united with them too.
        """
        columns = []
        for name, value in values:
            own = f"a.{name}"
            if not value.is_whole or value.constant:
                # A compound subquery has the affinity of its last branch.
                own = bracketed(union_all(select([own]), scope.like(value.column)[1:-1]))
            columns.append(f"{own} AS {name}")
        return scope.step("lent", select(columns, f"{super().added(scope, rows, values)} AS a"))


TARGET = SQLite()
