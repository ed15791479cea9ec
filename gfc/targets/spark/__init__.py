"""Spark 4.0 and later, and 3.5 where the types are known."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from gfc import ir
from gfc.ir import Kind, Unit
from gfc.plan.clock import Clock
from gfc.plan.exact import exactly
from gfc.plan.neighbours import Search, in_one_window
from gfc.plan.scope import Check, Scope, first_message
from gfc.plan.target import JOINING_PASSES, UNITED, Line, Target, name_is_taken
from gfc.sql.nodes import (
    FALSE,
    NULL,
    TRUE,
    Col,
    Expr,
    Op,
    Raw,
    call,
    case,
    cast,
    choose,
    fail,
    form,
    listed,
    noted,
    op,
)
from gfc.sql.passes import Layer
from gfc.sql.printer import Spelling
from gfc.sql.steps import STAR, Join, Query, Ref, Step, Table, in_order, star_of, union, whole
from gfc.syntax import NUMBERS, TIMES, AggregateRule, Quoting, Syntax
from gfc.targets.spark import types
from gfc.targets.spark.clock import SparkClock

_SHORT_BIN = 300 * 10**9  # nanoseconds
_MOST_STEPS = 32


def _cast(value: Expr, type_name: str) -> Expr:
    if type_name in ("INT", "BIGINT", "DOUBLE", "STRING"):
        return call(type_name.lower(), value)
    return form("CAST({} AS {})", value, Raw(type_name))


def _digits(decimal: Expr) -> Expr:
    """A number counted in its last digit. Unlike a cast, to_number fails past 37 digits in any mode."""
    # With ANSI mode off, CAST would write an exponent.
    written = call("replace", form("try_cast({} AS STRING)", decimal), ".", "")
    return call("to_number", written, "S" + "9" * 37)


def _divide(left: Expr, right: Expr) -> Expr:
    # DIV gives only a BIGINT. A quotient keeps six places after the point, so six digits first move there.
    return _digits(cast((left - left % right) * Raw("0.000001") / right, "DECIMAL(38, 6)"))


def _analyse_apart(query: Query) -> None:
    """Each step costs the analyser several of its 100 rounds. A lateral subquery gets 100 of its own."""
    steps = in_order(query.result)
    # Spark cannot nest an input that reads an outer query in another lateral subquery.
    is_long = len(steps) > _MOST_STEPS and not query.is_correlated
    for step in steps:
        chain: list[Step] = []
        while isinstance(source := (chain[0] if chain else step).source, Step):
            if step.role != "settings" and not source.role.startswith(f"{step.role}_parts"):
                break
            chain.insert(0, source)
        if len(chain) > 3 and (is_long or step.role == "settings"):
            step.inner = chain
            step.wrapper = "SELECT s.* FROM (SELECT 1), /* is analysed apart */ LATERAL {} AS s"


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
        has_fixed_clock=True,
        has_group_by_all=True,
        computes_names=True,
        timestamp_types=("TIMESTAMP_NTZ", "TIMESTAMP"),
        bare_decimal=(10, 0),
        quoting=Quoting.NESTED_COMMENTS | Quoting.BACKSLASH_STRINGS,
        text_type="STRING",
        double_type="DOUBLE",
    )
    spelling = Spelling(
        types={Kind.INTEGER: "BIGINT", Kind.FLOAT: "DOUBLE", Kind.TEXT: "STRING"},
        operations={
            "div": lambda *args: Op("DIV", args=args),
            "floor mod": partial(call, "pmod"),
            "sign": lambda value: call("int", call("sign", value)),
            ">>": lambda *args: call("shiftright", *args),
            "ratio": Expr.__truediv__,
            "fail": lambda message: call("raise_error", message),
        },
        # Spark would replace ${name} with a setting.
        escape=lambda text: text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{"),
        cast=_cast,
        stored="",
        repeated="",
    )
    passes = (*JOINING_PASSES, _analyse_apart)
    type_names: ClassVar = {
        name: name.lower() for name in ("DATE", "TIMESTAMP_NTZ", "DOUBLE", "INT", "BIGINT")
    }
    binds_aggregates = True
    can_store = False

    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        return types.is_kind(like, *kinds)

    def guard(self, checks: list[Check], type_checks: Sequence[Check] = ()) -> Expr:
        field = noted(
            first_message(type_checks, "day"), "a message is raised as a bad field, before any row is read"
        )
        types_fit = call("date_part", field, call("now")) > 0 if type_checks else TRUE
        return types_fit & case(*((fault, fail(message)) for fault, message in checks), otherwise=1).eq(1)

    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        if not column.type:
            return types.cast_like(value, column, "try_variant_get" if or_null else "variant_get")
        tried = form("try_cast({} AS {})", value, Raw(column.type.sql))
        if kind is Kind.INTEGER and not or_null:  # with ANSI mode off, CAST would wrap around
            return call(
                "coalesce", tried, choose(~value.is_null(), fail(f"a bin start does not fit {column.label}"))
            )
        return tried

    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock:
        return SparkClock(scope, time, grid)

    def linear(self, scope: Scope, line: Line) -> Expr:
        column, type_, stem = line.before, line.before.type, scope.stem(line.before)
        if type_ and type_.kind is Kind.FLOAT:
            return line.as_float() if line.is_double else cast(line.as_float(), type_.sql)
        if type_ and type_.kind is Kind.INTEGER:
            low, high = (cast(end, "DECIMAL(38, 0)") for end in (line.before, line.after))
            return cast(exactly(stem, low, high, line, _divide), type_.sql)
        exact = exactly(stem, _digits(line.before), _digits(line.after), line, _divide)
        # A product of decimals would lose digits past the sixth, so the point is put back as text.
        if type_:
            return cast(call("concat", exact, f"E-{type_.scale or 0}"), type_.sql)
        exponent = call("regexp_extract", call("replace", call("typeof", column), ",", "E-"), "(E-[0-9]+)")
        is_float = types.is_kind(column, Kind.FLOAT)
        as_float = types.call_if(is_float, call("typeof", column), line.as_float())
        return choose(is_float, as_float, types.cast_like(call("concat", exact, exponent), column))

    def bind(self, layers: list[Layer], body: Expr) -> Expr:
        for column, value in reversed([item for layer in layers for item in layer.items()]):
            body = form("transform(array({}), {} ->\n{})[0]", value, column, body)
        return body

    def constant_in(self, rows: Step, layers: list[Layer], body: Expr) -> Expr:
        """Spark folds no lambda, but it does fold a constant column."""
        for layer in layers:
            source, about = rows.source, "Works out a limit on the time."
            assert isinstance(source, Table)
            step = whole(source, {STAR: star_of(source)} | layer, role="limit", comment=about)
            step.is_sealed, rows.source = True, source._replace(sql=Ref(step))
        return body

    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        return call("explode_outer", call("sequence", first, last, *[stride] * (stride > 1)))

    def for_grouping(self, rows: Table, clause: ir.GapFill) -> Table:
        """One shuffle can serve both, but it moves every row. That pays up to about ten rows in a bin."""
        bin_width = clause.grid.bin_width
        is_short = bin_width.unit is Unit.NANOS and not bin_width.factor and bin_width.amount <= _SHORT_BIN
        if not (is_short and clause.partition) or clause.for_each or clause.relation.is_correlated:
            return rows
        keys = listed(Raw(key.sql) for key in clause.partition)
        template = "(SELECT * FROM {} /* one shuffle serves the groups and the window */\nDISTRIBUTE BY {})"
        return rows._replace(sql=form(template, rows.sql, keys))

    def find_gaps(self, search: Search) -> Step:
        def may_differ(key: Col) -> Expr:
            return op("RLIKE", call("typeof", key), "collate|float|double") & (not search.filters_keep_series)

        own_keys = partial(search.shielded_keys, may_differ=may_differ)
        return in_one_window(search, "last({}) IGNORE NULLS", "lead({}) IGNORE NULLS", own_keys)

    def check_names(self, scope: Scope, appended: list[Col]) -> None:
        for column in appended:
            # A column of the input takes precedence over an alias in the same list.
            test = "SELECT TRUE AS {0}, {0} IS NULL AS {1}\nFROM (SELECT 1) LEFT JOIN {2} ON FALSE"
            is_taken = form(
                f"(SELECT {{1}} FROM ({test}))",
                Raw(column.sql),
                Raw(f"{scope.prefix}taken"),
                Ref(scope.input),
            )
            scope.check(is_taken, name_is_taken(column))

    def whole_row(self, star: Expr) -> Expr:
        return call("struct", star)

    def unpack_rows(
        self, scope: Scope, rows: Step, row: Col, changed: list[Col], appended: list[Col]
    ) -> Step:
        # The row's own columns would hide the step's, were it not for a name that no one gives a column.
        step = f"`{scope.prefix}filled rows`"
        changes = listed(form("{} = {}", Raw(column.sql), Raw(f"{step}.{column.sql}")) for column in changed)
        # The analyser spends two rounds on each change. In a subquery they are cheap, and counted apart.
        packed = form(
            "LATERAL (SELECT struct(*) AS changed FROM (SELECT {}.*\n|> SET {}))", Raw(row.sql), changes
        )
        result = whole(
            Table(Ref(rows), step),
            {STAR: Raw("r.changed.*")} | {each: Raw(f"{step}.{each.sql}") for each in appended},
        )
        result.joins = [Join("JOIN", Table(packed, "r"))]
        if scope.alias:  # the input is correlated, and Spark cannot unite that with an empty branch
            result.comment = UNITED
            return result
        # SET spells a name as the clause does, and a UNION as its first branch does.
        names = whole(scope.read(), {STAR: Raw("*")} | dict.fromkeys(appended, NULL), FALSE)
        return union("", UNITED + " The empty first branch names the columns.", names, result)


TARGET = Spark()
