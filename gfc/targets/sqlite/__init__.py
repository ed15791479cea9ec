"""SQLite 3.39 and later."""

from __future__ import annotations

from functools import partial

from gfc import ir
from gfc.ir import Kind
from gfc.plan.clock import Clock
from gfc.plan.neighbours import EARLIER, Search, by_distance, in_two_passes, pair_up
from gfc.plan.ruler import Ruler
from gfc.plan.scope import Scope
from gfc.plan.target import UNITED, Line, Result, Target
from gfc.sql.nodes import FALSE, Col, Expr, Op, Raw, call, form, listed, noted, op
from gfc.sql.printer import Spelling
from gfc.sql.steps import STAR, Join, Query, Ref, Step, Table, in_order, union, whole
from gfc.syntax import NUMBERS, AggregateRule, Quoting, Syntax
from gfc.targets.sqlite import values
from gfc.targets.sqlite.clock import SQLiteClock, is_class
from gfc.targets.sqlite.ruler import SQLiteRuler
from gfc.targets.sqlite.values import with_affinity

_JSON_COLUMNS = tuple(
    map(Col, ("key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root"))
)


def _shift_time(time: str, seconds: str, is_whole: bool) -> str:
    """SQLite's functions drop the zone and all but three digits, so a whole shift keeps those as written."""
    # Drivers read a per cent sign as a placeholder, so the format is given another mark.
    in_utc = f"strftime(replace('@Y-@m-@d @H:@M:@f', '@', char(37)), {time}, 'auto', '{seconds} seconds')"
    if not is_whole:
        return f"({in_utc} || iif({time} < '' OR substr({time}, 17) GLOB '*[Z+-]*', 'Z', ''))"
    moved = f"datetime(replace(substr({time}, 1, 19), 'Z', '!'), '{seconds} seconds')"
    # That fails for Unix seconds, and for a zone straight after the minutes.
    return f"coalesce({moved} || substr({time}, 20), {in_utc} || 'Z')"


def _fence_the_result(query: Query) -> None:
    """A bin's number is cheap to compute again. Its values are not, and an outer query may repeat them."""
    for step in in_order(query.result):
        if step.makes_rows and step.is_fenced:
            step.is_fenced, query.result.is_fenced = False, True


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
        has_indexes=True,
        has_lateral=False,
        most_fills=(400, 150),
        quoting=Quoting.BRACKET_NAMES,
        double_type="REAL",
        has_time_types=False,
        name_quote="`",  # an unknown name in double quotes is silently taken for a string
        shift_time=_shift_time,
    )
    spelling = Spelling(
        types={Kind.INTEGER: "INTEGER", Kind.FLOAT: "REAL", Kind.TEXT: "TEXT"},
        operations={
            "div": lambda *args: Op("/", args=args),
            "mod": lambda left, right: left - left // right * right,
            "if": lambda condition, number: condition * number,
            "shown": partial(call, "quote"),
            "least": lambda *args: call("min", *args),
            "greatest": lambda *args: call("max", *args),
            "fail": lambda message: call("json_extract", "{}", noted(message, "raised as a bad path")),
        },
        cast=lambda value, name: (
            value * Raw("1.0") if name == "REAL" else form("CAST({} AS {})", value, Raw(name))
        ),
        feeding="NOT MATERIALIZED ",  # else SQLite stores every CTE that leads to one which is read twice
        keeps_unread_columns=True,
        fence="LIMIT -1 OFFSET 0 /* computes each value once */",  # a LIMIT alone can be merged
    )

    passes = (_fence_the_result, *Target.passes)

    def is_kind(self, like: Expr, *kinds: Kind) -> Expr:
        """Here it is the value that has a type."""
        return is_class(like, "integer")

    def has_other_type(self, column: Col, type_: ir.Type) -> Expr:
        return FALSE  # only LINEAR relies on a declared type, and checks it

    def cast_like(self, value: Expr, column: Col, kind: Kind, *, or_null: bool = False) -> Expr:
        return value

    def key_like(self, scope: Scope, key: Col) -> Expr:
        return values.as_stored(scope, key)

    def whole_number(self, value: Expr) -> Expr:
        return values.whole_number(value)

    def clock(self, scope: Scope, time: Col, grid: ir.Grid) -> Clock:
        return SQLiteClock(scope, time, grid)

    def ruler(self, clock: Clock) -> Ruler:
        return SQLiteRuler(clock, self.syntax)

    def linear(self, scope: Scope, line: Line) -> Expr:
        return values.linear(scope, line)

    def constant(self, scope: Scope, column: Col, constant: ir.Expression) -> Expr:
        return values.constant(scope, column, constant)

    def series(self, step: Step, first: Expr, last: Expr, stride: int = 1) -> Expr:
        # Unlike a recursive CTE, json_each lets an outer filter reach the input's index.
        zeros = call("replace", call("hex", call("zeroblob", (last - first) // stride)), "00", "0,")
        array = op("||", "[", call("nullif", zeros, ""), "0]")  # a NULL spares a lone number the array
        step.joins.append(Join("LEFT JOIN", Table(call("json_each", array), "n", _JSON_COLUMNS)))
        return first + form("coalesce(n.key, 0)") * stride

    def find_gaps(self, search: Search) -> Step:
        # lag would keep the whole series in a temporary table, and look each value up there.
        return in_two_passes(search, pair_up(search, search.order + search.tie_order, EARLIER), by_distance)

    def added_rows(self, scope: Scope, bins: Step, values: dict[Col, Expr]) -> Step:
        """Lends each value its column's affinity. Else `v > '0'` fails: from 3.41, on input rows too."""
        lent = {
            column: with_affinity(scope, column, column)
            for column, value in values.items()
            if value != column and column in scope.blanks and column not in scope.aggregates
        }
        about = "Lets each value compare as the others in its column do."
        return super().added_rows(scope, bins, values).then("lent", about, lent)

    def unite(self, result: Result) -> Step:
        if result.relation.columns is not None:
            both = super().unite(result)
        else:
            added = self.added_rows(result.scope, result.bins, result.values)
            own: dict[Col, Expr] = {column: column for column in result.values}
            new = whole(added, own | result.on_added, role="new_rows", comment="The added rows.")
            blanked = "(SELECT * FROM {} WHERE FALSE)\nRIGHT JOIN {} USING ({})"
            source = Table(
                form(blanked, Ref(result.scope.input), Ref(new), listed(Raw(each.sql) for each in own))
            )
            both = union("", UNITED, result.input_rows(), whole(source, {STAR: Raw("*")}))
        # An outer condition that is copied into the branches would compute each added value again.
        both.is_fenced = result.scope.may_fence
        return both


TARGET = SQLite()
