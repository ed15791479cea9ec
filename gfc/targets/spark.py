"""Spark 4. `typeof` is folded, and a VARIANT can be read as a type that is named by such an expression."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gfc.ir import DAY_NANOS, Column, Grid, Kind, Relation, Type
from gfc.sql import (
    NL,
    Moment,
    Number,
    Truth,
    bare,
    bracketed,
    case,
    choose,
    minus,
    plus,
    product,
    select,
    times,
    union_all,
)
from gfc.syntax import NUMBERS, TIMES, AggregateRule, Quoting, Syntax
from gfc.targets._base import CHUNK, Appended, Target
from gfc.targets._clock import HAS_OFFSET, Clock, Reading
from gfc.targets._values import Arm, Lookups, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

_DAY = DAY_NANOS // 1000
_EPOCH = "TIMESTAMP_NTZ '1970-01-01'"
_TYPE_NAMES = {
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp_ntz.*",
    Kind.TIMESTAMP_TZ: "timestamp(_ltz.*)?",
    Kind.INTEGER: "(tiny|small|big)?int",
    Kind.DECIMAL: "decimal.*",
    Kind.FLOAT: "float|double",
}
_CAST_FUNCTIONS = {
    Kind.FLOAT: ("float|double", "{}"),
    Kind.INTEGER: ("(tiny|small|big)?int", "{}"),
    Kind.TIMESTAMP_TZ: ("timestamp", "{}"),
    Kind.TIMESTAMP: ("date|timestamp_ntz", "replace({}, 'timestamp_', 'to_timestamp_')"),
}


def _wall_time(tick: Number) -> str:
    return f"timestampadd(MICROSECOND, {tick}, {_EPOCH})"


def _wall_tick(time: str) -> str:
    return f"timestampdiff(MICROSECOND, {_EPOCH}, {time})"


class SparkClock(Clock):
    def __init__(self, scope: Scope, like: str, type_: Type | None, grid: Grid, what: str) -> None:
        super().__init__(scope, like, type_, grid, what)
        self._has_nanos: Truth = (type_.scale or 0) > 6 if type_ else f"typeof({like}) LIKE '%)'"
        self.stamps_keep_type = self._has_nanos is not False

    def finest_of_unknown(self) -> Number:
        steps = "WHEN '9)' THEN 1 WHEN '8)' THEN 10 WHEN '7)' THEN 100 ELSE 1000"
        return f"CASE right(typeof({self.like}), 2) {steps} END"

    def _tick(self, time: str) -> str:
        def cast(type_name: str) -> str:
            return f"CAST({time} AS {type_name})" if self.stamps_keep_type else time

        return case(
            (self.zoned, f"unix_micros({cast('TIMESTAMP_LTZ')})"),
            (self.is_date, times(f"unix_date({cast('DATE')})", _DAY)),
            otherwise=_wall_tick(cast("TIMESTAMP_NTZ")),
        )

    def stamp(self, time: str) -> str:
        return time if self.stamps_keep_type else self._tick(time)

    def moment(self, stamp: str) -> Moment:
        if not self.stamps_keep_type:
            return Moment(stamp)
        nanos = f"CAST(rpad(substr(CAST({stamp} AS STRING), 27), 3, '0') AS INT)"
        return Moment(self._tick(stamp), choose(self._has_nanos, nanos, 0))

    def value(self, moment: Moment) -> Arm:
        def cast(sql: str, kind: Kind) -> str:
            return self.target.typed(
                self.scope, Value(Column("", "", self.type), [Arm(True, sql, kind)]), self.like
            )

        wall = _wall_time(moment.tick)
        text = f"concat(date_format({wall}, 'yyyy-MM-dd HH:mm:ss.SSSSSS'), lpad({moment.nanos}, 3, '0'), 'Z')"
        sql = case(
            (moment.nanos != 0 and self._has_nanos, cast(text, Kind.TEXT)),
            (self.zoned, cast(f"timestamp_micros({moment.tick})", Kind.TIMESTAMP_TZ)),
            otherwise=cast(wall, Kind.TIMESTAMP),
        )
        return Arm(True, sql)

    def read(self, name: str, sql: str) -> Reading:
        text = f"CAST({sql} AS STRING)"
        nanos = f"CAST(rpad(regexp_extract({text}, '[.][0-9]{{6}}([0-9]+)'), 3, '0') AS INT)"
        is_instant = f"({self.target.is_kind(sql, Kind.TIMESTAMP_TZ)} OR {text} RLIKE '{HAS_OFFSET}')"
        wall = _wall_tick(f"try_cast({text} AS TIMESTAMP_NTZ)")
        return Reading(wall, nanos, is_instant, f"unix_micros(try_cast({sql} AS TIMESTAMP_LTZ))")

    def _shift(self, function: str, tick: Number) -> str:
        zone = self.target.string(self.grid.zone) if self.grid.zone else "current_timezone()"
        return f"unix_micros({function}(timestamp_micros({tick}), {zone}))"

    def to_wall(self, tick: Number) -> Number:
        return self._shift("from_utc_timestamp", tick)

    def to_instant(self, wall: Number) -> Number:
        if wall == 0:  # no zone repeated this hour
            return self._shift("to_utc_timestamp", 0)
        # Spark takes the earlier of two instants. The next day's offset gives the later one.
        later = minus(self._shift("to_utc_timestamp", plus(wall, _DAY)), _DAY)
        return choose(f"{self.to_wall(later)} = {wall}", later, self._shift("to_utc_timestamp", wall))

    def add_months(self, wall: Number, months: Number) -> Number:
        return _wall_tick(f"timestampadd(MONTH, {months}, {_wall_time(wall)})")


class Spark(Target):
    name = "spark"
    syntax = Syntax(
        "spark",
        aggregates=(
            AggregateRule("COUNT", (), "BIGINT"),
            AggregateRule("SUM", (Kind.INTEGER,), "BIGINT"),
            AggregateRule("SUM", (Kind.DECIMAL,), more_digits=(10, 0)),
            AggregateRule("AVG", (Kind.DECIMAL,), more_digits=(4, 4)),
            AggregateRule("SUM AVG", NUMBERS, "DOUBLE"),
            AggregateRule("MIN MAX", (Kind.TEXT,), "STRING"),
            AggregateRule("MIN MAX", (*NUMBERS, *TIMES, Kind.BOOLEAN)),
        ),
        name_quote="`",
        has_group_by_all=True,
        computes_names=True,
        timestamp_types=("TIMESTAMP_NTZ", "TIMESTAMP"),
        bare_decimal=(10, 0),
        quoting=Quoting.NESTED_COMMENTS | Quoting.BACKSLASH_STRINGS,
        text_type="STRING",
        double_type="DOUBLE",
    )
    binds_by_lambda = True
    time_clock = SparkClock
    once = inline = ""
    folds_types = checks_while_binding = skips_nulls_quickly = True

    def escaped(self, text: str) -> str:
        # Spark would replace ${name} with a setting.
        return text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{")

    def fail(self, message: str, shown: str | None = None) -> str:
        return f"raise_error({self.message(message, shown)})"

    def binding_guard(self, checks: list[tuple[str, str]]) -> Truth:
        # The field of date_part() is read while the query is analysed, and the error quotes it.
        faults = ((fault, self.message(message, None)) for fault, message in checks)
        field = case(*faults, otherwise="'year'")
        return not checks or f"date_part({field}, DATE '1970-01-01') = 1970"

    def quotient(self, left: Number, right: Number) -> str:
        return product(left, "div", right)

    def floor_mod(self, left: Number, right: Number) -> Number:
        return (
            super().floor_mod(left, right) if isinstance(left, int) else f"pmod({bare(left)}, {bare(right)})"
        )

    def bound(self, values: dict[str, str], body: str) -> str:
        for name, sql in reversed(values.items()):
            body = f"transform(array({sql}), {name} ->{NL}{body})[0]"
        return body

    def is_kind(self, like: str, *kinds: Kind) -> Truth:
        return f"typeof({like}) RLIKE '^({'|'.join(_TYPE_NAMES[kind] for kind in kinds)})$'"

    def cast_like(self, scope: Scope, arm: Arm, like: str) -> str:
        sql, type_name = bare(arm.sql), f"typeof({like})"
        any_type = f"variant_get(CAST({sql} AS VARIANT), '$', {type_name})"
        if arm.kind not in _CAST_FUNCTIONS:
            return any_type
        # A VARIANT costs more than all the rest of an added row, so call the type's own cast if it has one.
        # raise_error has no type, so that a branch that is not taken widens nothing.
        pattern, function = _CAST_FUNCTIONS[arm.kind]
        has_own = f"{type_name} RLIKE '^({pattern})$'"
        own = f"IDENTIFIER(if({has_own}, {function.format(type_name)}, 'raise_error'))({sql})"
        return case((has_own, own), otherwise=any_type)

    def has_column(self, scope: QueryScope, column: Column) -> Truth:
        # A column of the input takes precedence over an alias in the same list.
        blank = f"(SELECT 1) LEFT JOIN {scope.input} ON FALSE"
        taken = select([f"TRUE AS {column.sql}", f"{column.sql} IS NULL AS {scope.prefix}taken"], blank)
        return bracketed(select([f"{scope.prefix}taken"], bracketed(taken)))

    def all_columns(self, scope: QueryScope, taken: list[tuple[Column, str]]) -> str:
        return f"i.{super().all_columns(scope, taken)}"

    def try_cast_like(self, scope: QueryScope, sql: str, column: Column) -> str:
        if column.type:
            return f"try_cast({sql} AS {column.type.sql})"
        return f"try_variant_get(CAST({sql} AS VARIANT), '$', typeof({scope.like(column)}))"

    def unknown_numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        like = f"{name}_before"
        is_decimal = self.is_kind(like, Kind.DECIMAL)
        scale = f"regexp_extract(typeof({like}), '([0-9]+)[)]')"
        return Numbers(
            self.is_kind(like, Kind.FLOAT),
            lambda value: case((is_decimal, self._digits(value)), otherwise=self.wide(value)),
            lambda whole, *_: [
                Arm(is_decimal, f"concat({whole}, 'E-', {scale})", Kind.TEXT),
                Arm(True, self.bigint(whole), Kind.INTEGER),
            ],
        )

    def _digits(self, decimal: str) -> str:
        # With ANSI mode off, CAST would write an exponent.
        return self.wide(f"replace(try_cast({decimal} AS STRING), '.', '')")

    def wide(self, sql: Number) -> str:
        return f"CAST({sql} AS DECIMAL(38, 0))"

    def decimal_numbers(self, type_: Type, name: str) -> Numbers:
        # A product of decimals would lose digits past the sixth.
        return Numbers(
            False,
            self._digits,
            lambda whole, *_: [Arm(True, f"concat({whole}, 'E-{type_.scale or 0}')", Kind.TEXT)],
        )

    def wide_quotient(self, left: Number, right: Number) -> str:
        # div gives a BIGINT, so a long quotient is found in two halves.
        half, step = 10**18, f"({right} * {10**18})"
        upper = case(
            (f"abs({left}) >= {step} * 9e18", self.fail("LINEAR needs more than 36 digits")),
            otherwise=self.quotient(left, step),
        )
        return f"({self.wide(upper)} * {half} + {self.quotient(self.remainder(left, step), right)})"

    def input(self, query: str, is_table: bool, keys: list[str]) -> str:
        if not is_table:
            # Spark copies a CTE to each reader unless it is nondeterministic. It then shares a shuffle,
            # which might as well be the one that the sort needs.
            shuffle = [f"DISTRIBUTE BY {', '.join(keys)}"] * bool(keys)
            query = select(["*"], bracketed(query), "monotonically_increasing_id() >= 0", *shuffle)
        return bracketed(query)

    def reading(self, scope: QueryScope, query: str) -> str:
        return scope.joined(query)  # Spark plans each scalar subquery apart, and slowly

    def passed(
        self,
        scope: QueryScope,
        relation: Relation,
        appended: list[Appended],
        columns: str = "",
        source: str = "",
    ) -> str:
        return scope.joined(super().passed(scope, relation, appended, columns, source))

    def chunk_starts(self) -> str:
        is_long = f"last_bin - first_bin >= {CHUNK}"
        starts = case((is_long, f"sequence(first_bin, last_bin, {CHUNK})"), otherwise="array(first_bin)")
        return f"explode({starts})"

    def series(self, gaps: str, columns: list[str]) -> str:
        return select([*columns, "explode(sequence(first_bin, last_bin)) AS bin"], gaps)

    def tabulate(
        self, scope: Scope, first: Number, last: Number, function: Callable[[Number], Number]
    ) -> Lookups:
        table = scope.setting("starts", f"transform(sequence({first}, {last}), k -> {function('k')})")
        return Lookups(
            lambda number: f"{table}[{bare(minus(number, first))}]",
            lambda test: f"array_min(transform({table}, (entry, k) -> {test(plus('k', first), 'entry')}))",
        )

    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        if relation.columns is not None:
            return self.assemble_in_order(
                scope, relation, self.added_by_name(scope, rows, values, appended), values, appended
            )
        names = [f"{scope.prefix}{number}" for number in range(1, len(values) + len(appended) + 1)]
        added = self.added(
            scope, rows, list(zip(names, values + [value for _, _, value in appended], strict=True))
        )
        changes = [f"{value.column.sql} = {name}" for value, name in zip(values, names, strict=False)]
        # There is no union by name: the added rows borrow the input's columns from a NULL of its row type.
        row = f"{scope.prefix}row"
        typed = select([f"struct(*) AS {row}", *(f"NULL AS {name}" for name in names)], scope.input, False)
        both = bracketed(union_all(typed, f"SELECT NULL, * FROM {added}"))
        # The analyser spends two rounds on each change. In a subquery they are cheap, and counted apart.
        changed = bracketed(f"SELECT {row}.*{NL}|> SET {', '.join(changes)}")
        packed = bracketed(select([f"struct(*) AS {scope.prefix}set"], changed))
        filled = select([f"{scope.prefix}set.*", *names[len(values) :]], f"{both},{NL}LATERAL {packed}")
        return union_all(self.passed(scope, relation, appended), filled)


TARGET = Spark()
