"""Postgres 14 and later."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from gfc.ir import DAY_NANOS, Column, Kind, Relation, Source, Type, Unit
from gfc.sql import (
    Moment,
    Number,
    Truth,
    all_of,
    any_of,
    bare,
    bracketed,
    call,
    case,
    choose,
    select,
    union_all,
)
from gfc.targets._base import NUMERIC_KINDS, Appended, Target
from gfc.targets._clock import HAS_OFFSET, Clock, Reading
from gfc.targets._syntax import Syntax
from gfc.targets._values import Arm, Numbers, Value

if TYPE_CHECKING:
    from gfc.lower.scope import QueryScope, Scope

_TYPE_NAMES = {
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
_NO_SCALE = 1001  # more digits than a numeric column can declare


def _tick(time: str) -> str:
    return f"CAST(extract(epoch FROM {time}) * 1000000 AS BIGINT)"


def _typed_as(like: str, literal: str) -> str:
    return f"CASE WHEN FALSE THEN {like} ELSE '{literal}' END"


def _parsed_record(text: str, like: str) -> str:
    """A record whose one field is `text` read as the type of `like`, with its length or scale."""
    return f"jsonb_populate_record(ROW({like}), jsonb_build_object('f1', {text}))"


def _field(record: str, like: str) -> str:
    """The one field of `record`. A UNION takes its row type from its first branch, which is never run."""
    typed = union_all(f"SELECT s FROM (SELECT {like} AS f1) AS s WHERE FALSE", f"SELECT {record}")
    return bracketed(select(["(r).f1"], f"{bracketed(typed)} AS u (r)"))


class PostgresClock(Clock):
    def finest_of_unknown(self) -> Number:
        ones = _field(_parsed_record("'2000-01-01 00:00:00.111111'", self.like), self.like)
        return f"CAST(10 ^ (9 - length(rtrim(to_char({ones}, 'US'), '0'))) AS BIGINT)"

    def stamp(self, time: str) -> str:
        # A float holds microseconds exactly in these years, and is much quicker than extract's numeric.
        quick = f"date_part('epoch', {time}) * 1000000"
        # Postgres rejects another type before it runs anything, and quotes this line.
        note = "" if self.type else "/* gfc: needs a date or a timestamp */ "
        return case(
            (f"{time} BETWEEN {note}'1900-01-01' AND '2100-01-01'", f"CAST({note}{quick} AS BIGINT)"),
            otherwise=_tick(time),
        )

    def _time(self, epoch: str, tick: Number, *, on_seconds: bool) -> str:
        # An interval is multiplied as a float, which is exact for whole seconds.
        if on_seconds or (isinstance(tick, int) and tick % 10**6 == 0):
            return epoch if tick == 0 else f"({epoch} + {tick} * INTERVAL '1 microsecond')"
        seconds, micros = self.target.div(tick, 10**6), self.target.mod(tick, 10**6)
        return f"({epoch} + {seconds} * INTERVAL '1 second' + {micros} * INTERVAL '1 microsecond')"

    def value(self, moment: Moment) -> Arm:
        bin_width = self.grid.bin_width
        if self.type:
            epoch = "TIMESTAMPTZ 'epoch'" if self.zoned else "TIMESTAMP 'epoch'"
            return Arm(True, self._time(epoch, moment.tick, on_seconds=self.on_seconds), Kind.TIMESTAMP)
        epoch = _typed_as(self.like, "epoch")
        if bin_width.unit is Unit.NANOS and bin_width.amount % DAY_NANOS and not bin_width.factor:
            return Arm(True, self._time(epoch, moment.tick, on_seconds=self.on_seconds), Kind.TIMESTAMP)
        # Adding an interval would turn a date into a timestamp. '1' as a difference is a day or a second.
        div, mod, day = self.target.div, self.target.mod, DAY_NANOS // 1000
        unit = _typed_as(f"{self.like} - {self.like}", "1")
        per_day = self.scope.fact("units_per_day", choose(self.is_date, 1, 86400))
        terms = [
            f"{unit} * CAST({div(moment.tick, day)} AS INTEGER) * {per_day}",
            f"{unit} * CAST({div(mod(moment.tick, day), 10**6)} AS INTEGER)",
        ]
        if not self.on_seconds:
            terms.append(f"{unit} * CAST({mod(moment.tick, 10**6)} AS INTEGER) / 1000000")
        return Arm(True, f"({epoch} + {' + '.join(terms)})", Kind.TIMESTAMP)

    def read(self, name: str, sql: str) -> Reading:
        is_instant = any_of(
            self.target.is_kind(sql, Kind.TIMESTAMP_TZ), f"CAST({sql} AS TEXT) ~ '{HAS_OFFSET}'"
        )
        return Reading(
            _tick(f"CAST({sql} AS TIMESTAMP)"), 0, is_instant, _tick(f"CAST({sql} AS TIMESTAMPTZ)")
        )

    def _convert(self, tick: Number, from_type: str, to_type: str) -> str:
        time, zone = self._time(f"{from_type} 'epoch'", tick, on_seconds=False), self.grid.zone
        if zone is None:
            return _tick(f"CAST({time} AS {to_type})")
        # Without the colon, a name such as CET is taken for an abbreviation with a fixed offset.
        return _tick(f"{time} AT TIME ZONE {self.target.string(zone if '/' in zone else f':{zone}')}")

    def to_wall(self, tick: Number) -> Number:
        return self._convert(tick, "TIMESTAMPTZ", "TIMESTAMP")

    def to_instant(self, wall: Number) -> Number:
        instant = self._convert(wall, "TIMESTAMP", "TIMESTAMPTZ")
        return f"(SELECT {instant})" if isinstance(wall, int) else instant  # once, not for each row

    def add_months(self, wall: Number, months: Number) -> Number:
        start = self._time("TIMESTAMP 'epoch'", wall, on_seconds=False)
        return _tick(f"{start} + {months} * INTERVAL '1 month'")


class Postgres(Target):
    name = "postgres"
    syntax = Syntax(
        "postgres",
        folds_names=True,
        needs_subquery_alias=True,
        has_nanoseconds=False,
        own_bucket_origin=10959,
    )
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

    def remainder(self, left: Number, right: Number) -> str:
        return f"mod({bare(left)}, {bare(right)})"

    def is_kind(self, like: str, *kinds: Kind) -> Truth:
        names = ", ".join(f"'{name}'::regtype" for kind in kinds for name in _TYPE_NAMES[kind])
        # coalesce turns a domain into its base type.
        return f"pg_typeof(coalesce({like}, NULL)) IN ({names})"

    def cast_like(self, scope: Scope, arm: Arm, like: str) -> str:
        return _field(self._record(arm, like, f"pg_typeof({like})"), like)

    def bucket(self, scope: Scope, value: Value, like: str) -> str:
        return self.typed(scope, value, like) if value.column.type else value.arms[0].sql

    def _record(self, arm: Arm, like: str, type_name: Number) -> str:
        """A record whose one field has the type of `like`. Unlike plain values, records of any types mix."""
        if arm.kind is None:
            return f"ROW({arm.sql})"
        quick = [
            (f"{type_name} = '{name}'::regtype", f"ROW(CAST({arm.sql} AS {name}))")
            for name in _QUICK_CASTS.get(arm.kind, [])
        ]
        if arm.kind is Kind.TIMESTAMP:
            quick = [(f"{type_name} = pg_typeof({_typed_as(like, 'epoch')})", f"ROW({arm.sql})")]
        return case(*quick, otherwise=_parsed_record(arm.sql, like))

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
        return _field(_parsed_record(value, like), like)

    def unknown_numbers(self, scope: QueryScope, column: Column, name: str) -> Numbers:
        like = scope.like(column)
        zero = _field(_parsed_record(f"'0e-{_NO_SCALE}'", like), like)
        scale = choose(self.is_kind(like, Kind.DECIMAL), f"scale({self.wide(zero)})", 0)
        scale = scope.setting(f"{name}_scale", scale)
        one = self.wide(_field(_parsed_record("'1'", like), like))
        rounds_to_tens = case((all_of(self.is_kind(like, Kind.DECIMAL), f"{scale} = 0"), f"{one} = 0"))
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
        return f"({self.wide(f'{name}_before')} * ({span} - {part}) + {self.wide(f'{name}_after')} * {part}) / {span}"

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
            lambda value: self.unscaled(value, type_.scale or 0),
            lambda whole, *_: [Arm(True, f"{whole} * {digit}", Kind.DECIMAL)],
        )

    def wide(self, sql: Number) -> str:
        return f"CAST({sql} AS NUMERIC)"

    def unscaled(self, decimal: str, scale: int) -> str:
        return f"({decimal} * 1e{scale})"

    def wide_div(self, left: Number, right: Number) -> str:
        return f"div({bare(left)}, {bare(right)})"

    def input(self, query: str, source: Source) -> str:
        # Postgres stores a CTE over a volatile view whatever it is told.
        return super().input(query, Source.TABLE if source is Source.NAME else source)

    def passes_filters(self, relation: Relation) -> bool:
        return relation.awaits_filter

    def rarely(self, condition: Truth) -> Truth:
        # The planner expects 1,000 bins in each gap, and would spend longer on JIT than on the rows.
        return f"{case((condition, 1))} = 1"

    def series(self, gaps: str, columns: list[str]) -> str:
        return select([*columns, "generate_series(first_bin, last_bin) AS bin"], gaps)

    def tabulate(
        self, scope: Scope, count: Number, function: Callable[[Number], Number]
    ) -> Callable[[Number], Number]:
        starts = select([str(function("k"))], f"generate_series(1, {count}) AS k", True, "ORDER BY k")
        table = scope.setting("starts", f"ARRAY{bracketed(starts)}")
        return lambda number: f"{table}[{bare(number)}]"

    def null_like(self, scope: QueryScope, column: Column) -> str:
        return "NULL" if _is_plain(column) else scope.like(column)

    def added(self, scope: QueryScope, rows: str, values: list[tuple[str, Value]]) -> str:
        """Values of unknown type, or that have lost their column's length, get it back by way of a record."""
        blanks, sources, fields, columns = [], [], [], []
        for number, (name, value) in enumerate(values, 1):
            column, like = value.column, scope.like(value.column)
            is_computed = any(arm.kind for arm in value.arms)
            if value.is_whole or _is_plain(column) or (column.type and is_computed):
                sql = self.typed(scope, value, like)
                blanks.append(
                    sql
                    if sql == "TRUE"
                    else f"CAST(NULL AS {column.type.sql})"
                    if column.type and is_computed
                    else like
                )
                fields.append(sql)
                columns.append(f"c{number} AS {name}")
                continue
            type_name = scope.setting(f"c{number}_type", f"pg_typeof({like})") if is_computed else ""
            blanks.append(f"s{number}")
            sources.append(f"(SELECT {like} AS f1) AS s{number}")
            fields.append(case(*((arm.when, self._record(arm, like, type_name)) for arm in value.arms)))
            columns.append(f"(c{number}).f1 AS {name}")
        if not sources:
            return super().added(scope, rows, values)
        blanks = [f"{blank} AS c{number}" for number, blank in enumerate(blanks, 1)]
        records = scope.step(
            "records", union_all(select(blanks, ", ".join(sources), False), select(fields, rows))
        )
        return scope.step("added", select(columns, records, scope.checked))

    def assemble(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        if relation.columns is not None:
            added = self.added_by_name(scope, rows, values, appended)
            return self.assemble_in_order(scope, relation, added, values, appended)
        if relation.order_is_seen or not all(value.has_equality for value in values):
            return self._assemble_by_json(scope, relation, rows, values, appended)
        # USING moves its columns to the front, so the input rows are put through the same.
        added = self.added_by_name(scope, rows, values, appended)
        names = ", ".join(value.column.sql for value in values)
        moved = f"{scope.input} AS i LEFT JOIN (SELECT {names} FROM {scope.input} WHERE FALSE) AS e USING ({names})"
        return union_all(
            self.passed(scope, relation, appended, source=moved), self.joined_to_blank(scope, added, values)
        )

    def _assemble_by_json(
        self, scope: QueryScope, relation: Relation, rows: str, values: list[Value], appended: list[Appended]
    ) -> str:
        """The only way to set fields of a row whose other fields are unknown. It is slow."""
        pairs = [
            f"{self._key(value.column)}, {self._json(scope, number, value)}"
            for number, value in enumerate(values, 1)
        ]
        objects = [
            call("jsonb_build_object", pairs[first : first + 50]) for first in range(0, len(pairs), 50)
        ]
        row = f"{scope.prefix}row"
        blank = f"(SELECT {row} FROM (SELECT i.* FROM (SELECT 1) AS one LEFT JOIN {scope.input} AS i ON FALSE) AS {row})"
        record = call("jsonb_populate_record", [blank, " || ".join(objects)])
        typed = union_all(
            select([f"{row} AS r"], f"{scope.input} AS {row}", False),
            select([record], rows, scope.checked, "OFFSET 0"),
        )
        extra = [
            "TRUE" if value.column is column else f"(r).{value.column.sql}" for column, _, value in appended
        ]
        return union_all(
            self.passed(scope, relation, appended), select(["(r).*", *extra], scope.step("added", typed))
        )

    def _key(self, column: Column) -> str:
        name = self.string(column.label)
        return f"(parse_ident({name}))[1]" if column.templated and not column.sql.startswith('"') else name

    def _json(self, scope: QueryScope, position: int, value: Value) -> str:
        """Text keeps what JSON would lose, such as -0 or an array's bounds."""
        first = value.arms[0]
        if first.kind in (Kind.TIMESTAMP, Kind.INTEGER) and len(value.arms) == 1:
            return first.sql
        rounds = scope.truth("rounds_floats", "CAST(current_setting('extra_float_digits') AS INTEGER) < 1")

        def all_digits(number: str) -> tuple[Truth, str]:
            return f"abs({number}) < 'Infinity'", f"to_char({number}, '9.{'9' * 16}EEEE')"

        def as_text(arm: Arm) -> str:
            finite, digits = all_digits(arm.sql)
            exact = all_of(arm.kind is Kind.FLOAT, rounds, finite)
            return case((exact, digits), otherwise=f"CAST({bare(arm.sql)} AS TEXT)")

        text = case(*((arm.when, as_text(arm)) for arm in value.arms))
        if first.kind is not None:
            return text
        like = scope.like(value.column)
        for name in () if value.is_whole else _TYPE_NAMES[Kind.FLOAT]:
            number = _field(f"ROW({first.sql})", f"CAST(NULL AS {name})")
            is_rounded = all_of(
                rounds, f"pg_typeof({first.sql}) = '{name}'::regtype", f"CAST({first.sql} AS TEXT) ~ '[0-9]'"
            )
            text = case((is_rounded, all_digits(number)[1]), otherwise=text)
        is_json = scope.truth(f"c{position}_is_json", self.is_kind(like, Kind.UNORDERED))
        lost = self.fail(f"to keep a JSON null in {value.column.label}, name the columns or give a schema")
        as_json = case(
            (f"CAST({first.sql} AS TEXT) = 'null'", f"to_jsonb({lost})"), otherwise=f"to_jsonb({first.sql})"
        )
        return case((is_json, as_json), otherwise=f"to_jsonb({text})")


def _is_plain(column: Column) -> bool:
    return column.type is not None and not re.search(r"[(]", column.type.sql)


TARGET = Postgres()
