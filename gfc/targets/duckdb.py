"""DuckDB. `typeof` is folded while a query is bound, so SQL without a schema runs as fast as with one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gfc.ir import Column, Grid, Kind, Relation, Type
from gfc.sql import (
    NL,
    Moment,
    Number,
    Truth,
    bare,
    case,
    choose,
    minus,
    plus,
    product,
    select,
    times,
)
from gfc.syntax import NUMBERS, TIMES, AggregateRule, Syntax
from gfc.targets._base import CHUNK, Appended, Target
from gfc.targets._clock import HAS_OFFSET, Clock, Reading
from gfc.targets._values import Arm, Lookups, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

_TYPE_NAMES = {
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP(_S|_MS|_NS)?",
    Kind.TIMESTAMP_TZ: "TIMESTAMP WITH TIME ZONE",
    Kind.INTEGER: "U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?",
    Kind.DECIMAL: "DECIMAL.*[)]",
    Kind.FLOAT: "FLOAT|DOUBLE",
}

_YEAR_5000_BC = -219_920_400_000_000_000  # a grid counts from not long before


class DuckDBClock(Clock):
    stamps_keep_type = True

    def __init__(self, scope: Scope, like: str, type_: Type | None, grid: Grid, what: str) -> None:
        super().__init__(scope, like, type_, grid, what)
        message = f"{what} is a TIMESTAMPTZ_NS: give a schema, or cast it to that type in a subquery"
        scope.check_type(not type_ and f"typeof({like}) = 'TIMESTAMPTZ_NS'", message)

    @property
    def _has_nanos(self) -> Truth:
        return self.finest == 1 if self.type else f"typeof({self.like}) = 'TIMESTAMP_NS'"

    @property
    def _is_zoned_nanos(self) -> bool:
        """Few functions take a TIMESTAMPTZ_NS."""
        return self.zoned is True and self._has_nanos is True

    def finest_of_unknown(self) -> Number:
        return f"CASE typeof({self.like}) {_FINEST} ELSE 1000 END"

    def is_present(self, time: str) -> str:
        if self._is_zoned_nanos:
            return super().is_present(time)
        return case(
            (f"isinf({time})", self.target.fail("a time is infinite")),
            (f"epoch_us({time}) < {_YEAR_5000_BC}", self.target.fail("a time is before 5000 BC")),
            otherwise=f"{time} IS NOT NULL",
        )

    def stamp(self, time: str) -> str:
        return time

    def moment(self, stamp: str) -> Moment:
        if self._is_zoned_nanos:
            nanos = f"epoch_ns({stamp})"
            return Moment(self.target.floor_div(nanos, 1000), self.target.floor_mod(nanos, 1000))
        return Moment(
            f"epoch_us({stamp})", choose(self._has_nanos, self.target.mod(f"nanosecond({stamp})", 1000), 0)
        )

    def value(self, moment: Moment) -> Arm:
        def cast(sql: str) -> str:
            return sql if self.type else f"cast_to_type({sql}, {self.like})"

        tick = self.target.bigint(moment.tick) if isinstance(moment.tick, int) else moment.tick
        exact = f"make_timestamp_ns({bare(plus(times(tick, 1000), moment.nanos))})"
        sql = case(
            (self._is_zoned_nanos, f"CAST({exact} AS VARCHAR) || '+00'"),
            (self.zoned, cast(f"make_timestamptz({bare(tick)})")),
            (
                moment.nanos != 0 and self._has_nanos,
                cast(exact),
            ),
            otherwise=cast(f"make_timestamp({bare(tick)})"),
        )
        return Arm(True, sql, self.type.kind if self.type else None)

    def read(self, name: str, sql: str) -> Reading:
        text = f"CAST({sql} AS VARCHAR)"
        nanos = f"CAST(rpad(regexp_extract({text}, '[.][0-9]{{6}}([0-9]+)', 1), 3, '0') AS INTEGER)"
        # Casting would round the digits past the microsecond.
        cut = f"regexp_replace({text}, '([.][0-9]{{6}})[0-9]+', '\\1')"
        wall, instant = (f"epoch_us(TRY_CAST({cut} AS {name}))" for name in ("TIMESTAMP", "TIMESTAMPTZ"))
        return Reading(wall, nanos, f"regexp_matches({text}, '{HAS_OFFSET}')", instant)

    def _convert(self, time: str, to_type: str) -> str:
        zone = self.grid.zone
        if zone is None:
            return f"epoch_us(CAST({time} AS {to_type}))"
        return f"epoch_us(timezone({self.target.string(zone)}, {time}))"

    def to_wall(self, tick: Number) -> Number:
        return self._convert(f"make_timestamptz({tick})", "TIMESTAMP")

    def to_instant(self, wall: Number) -> Number:
        return self._convert(f"make_timestamp({wall})", "TIMESTAMPTZ")

    def add_months(self, wall: Number, months: Number) -> Number:
        return f"epoch_us(make_timestamp({wall}) + to_months(CAST({months} AS INTEGER)))"


_FINEST = "WHEN 'TIMESTAMP_S' THEN 1000000000 WHEN 'TIMESTAMP_MS' THEN 1000000 WHEN 'TIMESTAMP_NS' THEN 1"


def _in_units(when: Truth, whole: str, unit: str) -> Arm:
    return Arm(when, f"CAST({whole} AS DECIMAL(38, 0)) * {unit}", Kind.DECIMAL)


class DuckDB(Target):
    name = "duckdb"
    syntax = Syntax(
        "duckdb",
        aggregates=(
            AggregateRule("COUNT", (), "BIGINT"),
            AggregateRule("SUM", (Kind.FLOAT, "UHUGEINT", "UINT128"), "DOUBLE"),
            AggregateRule("SUM", (Kind.INTEGER,), "HUGEINT"),
            AggregateRule("SUM", (Kind.DECIMAL,), more_digits=(38, 0)),
            AggregateRule("AVG", NUMBERS, "DOUBLE"),
            AggregateRule("MIN MAX", (*NUMBERS, *TIMES, Kind.TEXT, Kind.BOOLEAN)),
        ),
        has_group_by_all=True,
        computes_names=True,
        own_bucket_origin=10959,
        bare_decimal=(18, 3),
        double_type="DOUBLE",
    )
    binds_by_lambda = True
    time_clock = DuckDBClock
    folds_types = checks_while_binding = scans_nulls = settles_ties_later = thins_rows = True

    def fail(self, message: str, shown: str | None = None) -> str:
        return f"error({self.message(message, shown)})"

    def _zero_unless(self, checks: list[tuple[str, str]]) -> str:
        """Fails by a cast, which quotes the message: error() is not allowed where a constant must stand."""
        faults = ((fault, self.message(message, None)) for fault, message in checks)
        return f"CAST({case(*faults, otherwise=self.string('0'))} AS INTEGER)"

    def binding_guard(self, checks: list[tuple[str, str]]) -> Truth:
        # The digits of round() are computed while binding.
        return not checks or f"round(1.0, {self._zero_unless(checks)}) = 1"

    def quotient(self, left: Number, right: Number) -> str:
        return product(left, "//", right)

    def sign(self, sql: Number) -> Number:
        return f"sign({bare(sql)})"

    def bound(self, values: dict[str, str], body: str) -> str:
        for name, sql in reversed(values.items()):
            body = f"list_transform([{sql}], lambda {name}:{NL}{body})[1]"
        return body

    def is_kind(self, like: str, *kinds: Kind) -> Truth:
        names = "|".join(_TYPE_NAMES[kind] for kind in kinds)
        return f"typeof({like}) {'SIMILAR TO' if set(names) & set('|(.') else '='} '{names}'"

    def cast_like(self, scope: Scope, arm: Arm, like: str) -> str:
        return f"cast_to_type({arm.sql}, {like})"

    def all_columns(self, scope: QueryScope, taken: list[tuple[Column, str]]) -> str:
        faults = [(f"lower(c) = lower({self.string(column.label)})", message) for column, message in taken]
        return f"COLUMNS(lambda c: {self._zero_unless(faults)} = 0)" if taken else "*"

    def try_cast_like(self, scope: QueryScope, sql: str, column: Column) -> str:
        if column.type:
            return f"TRY_CAST({sql} AS {column.type.sql})"
        return f"try(cast_to_type({sql}, {scope.like(column)}))"

    def unknown_numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        like = f"{name}_before"
        is_decimal = self.is_kind(like, Kind.DECIMAL)
        scale = f"TRY_CAST(regexp_extract(typeof({like}), '([0-9]+)[)]', 1) AS INTEGER)"
        last_digit = f"cast_to_type(if({scale} = 0, '1', '.' || lpad('1', {scale}, '0')), {like})"
        return Numbers(
            self.is_kind(like, Kind.FLOAT),
            lambda value: case((is_decimal, self._digits(value)), otherwise=self.wide(value)),
            lambda whole, *_: [_in_units(is_decimal, whole, last_digit), Arm(True, whole, Kind.INTEGER)],
        )

    def _digits(self, decimal: str) -> str:
        return self.wide(f"replace(CAST({decimal} AS VARCHAR), '.', '')")

    def wide(self, sql: Number) -> str:
        return f"CAST({sql} AS HUGEINT)"

    def decimal_numbers(self, type_: Type, name: str) -> Numbers:
        last_digit = f"0.{'1':0>{type_.scale}}" if type_.scale else "1"
        return Numbers(False, self._digits, lambda whole, *_: [_in_units(True, whole, last_digit)])

    def reading(self, scope: QueryScope, query: str) -> str:
        return scope.joined(query)  # each scalar subquery would be a join of its own

    def chunk_starts(self) -> str:
        return f"unnest(range(first_bin, last_bin + 1, {CHUNK}))"

    def series(self, gaps: str, columns: list[str]) -> str:
        return select([*columns, "unnest(range(first_bin, last_bin + 1)) AS bin"], gaps)

    def tabulate(
        self, scope: Scope, first: Number, last: Number, function: Callable[[Number], Number]
    ) -> Lookups:
        entries = f"list_transform(range({first}, {last} + 1), lambda k: {function('k')})"
        table, skipped = scope.setting("starts", entries), minus(first, 1)

        def every(test: Callable[[Number, str], str]) -> str:
            holds = test(plus("k", skipped), "entry")
            return f"list_bool_and(list_transform({table}, lambda entry, k: {holds}))"

        return Lookups(lambda number: f"{table}[{bare(minus(number, skipped))}]", every)

    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        added = self.added_by_name(scope, rows, values, appended)
        passed = self.passed(scope, relation, appended)
        return f"{passed}{NL}UNION ALL BY NAME{NL}SELECT * FROM {added}"


TARGET = DuckDB()
