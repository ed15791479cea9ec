"""Ways to find each row's nearest values across any number of NULLs. A target chooses among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gfc.plan.scope import Scope
from gfc.sql.nodes import FALSE, TRUE, Col, Expr, Raw, call, choose, form, named, op, rewrite
from gfc.sql.passes import Layer
from gfc.sql.steps import Step, ascending, over, union, window

RUNNING = "ROWS UNBOUNDED PRECEDING"
EARLIER = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"


def is_missing(column: Col) -> Expr:
    """Whether it is NULL itself, and not a row whose fields are."""
    return op("missing", column) if column.column else column.is_null()


class Lookup(NamedTuple):
    """Fetches `column` from the nearest row where `known` is not NULL. A row counts as later than itself."""

    result: Col
    column: Col
    known: Col
    is_earlier: bool

    def if_known(self, value: Expr) -> Expr:
        return value if value == self.known else choose(~is_missing(self.known), value)

    @property
    def value(self) -> Expr:
        return named(
            f"{self.known.key}_at" if self.known.key.isidentifier() else "known_at",
            self.if_known(self.column),
        )


class Sides(NamedTuple):
    """A column's nearest values around a gap, and their stamps."""

    before: Col
    before_at: Col
    after: Col
    after_at: Col


@dataclass
class Search:
    """What to find out about each row. The result has the rows where `is_gap`, with all the new columns."""

    scope: Scope
    rows: Step
    keys: list[Expr]
    stamp: Col
    order: list[Expr]
    tie_order: list[Expr]  # what orders rows that are equal by `order`
    may_store: bool
    source: Step  # has the keys of `rows`; where there is a `place`, it is cheap to read again
    filters_keep_series: bool  # equal keys are alike, so an outer filter on them keeps or drops whole series
    lookups: list[Lookup] = field(default_factory=list)
    numbers: set[Col] = field(default_factory=set)  # the columns that LINEAR fills
    previous: dict[Col, Col] = field(default_factory=dict)  # each holds a column of the row before
    following: dict[Col, Col] = field(default_factory=dict)
    measures: dict[Col, Expr] = field(default_factory=dict)  # computed from those two
    about: str = "Marks the rows that lack a value."  # the comment on `measures`
    first_bin: Col | None = None  # one of `measures`
    reads_own: bool = False  # a row's bins may lie at or after its time, and so take its own values
    is_gap: Expr = TRUE
    # Where only the rows beside a gap matter: each row's bin, and a test of whether it is on that bin's
    # start. Other rows may then be dropped unsorted.
    place: tuple[Expr, Callable[[Expr], Expr]] | None = None
    crowds: Expr | None = None  # each row's bin, where only the first and last values in a bin matter
    is_long: Expr = FALSE
    cut: Callable[[Step], Step] = lambda step: step  # cuts long gaps into chunks
    uncut: dict[Col, Expr] = field(default_factory=dict)  # the columns of `cut`, for a gap that is not long

    @property
    def searched(self) -> list[Col]:
        return list(dict.fromkeys(lookup.known for lookup in self.lookups))

    def on_previous(self, value: Expr) -> Expr:
        """The value for the row before. Columns that stand for a type stay as they are."""

        def previous(node: Expr) -> Expr | None:
            return self.previous_of(node) if isinstance(node, Col) and node.column is None else None

        return rewrite(value, previous)

    def previous_of(self, column: Col) -> Col:
        if column not in self.previous:
            self.previous[column] = self.scope.fresh(f"prev_{self.scope.stem(column)}", column)
        return self.previous[column]

    def look_around(self, column: Col, *, before: bool = True, after: bool = True) -> Sides:
        stem, fresh = self.scope.stem(column), self.scope.fresh
        found = []
        for side, is_wanted in (("before", before), ("after", after)):
            value, at = fresh(f"{stem}_{side}", column), fresh(f"{stem}_{side}_at")
            found += [value, at]
            pairs = [(value, column), (at, self.stamp)] * is_wanted
            self.lookups += [Lookup(result, own, column, side == "before") for result, own in pairs]
        return Sides(*found)

    def first_tied(self, column: Col) -> Col:
        """The first value among the rows that share a row's time."""
        first = self.scope.fresh(f"{self.scope.stem(column)}_first", column)
        order = [ascending(is_missing(column)), *self.order, *self.tie_order]
        value = over(call("first_value", column), window("tied", [*self.keys, self.stamp], order))
        self.rows = self.rows.then("first_tied", "Finds the first value at each time.", {first: value})
        return first

    def window(self, name: str, order: Iterable[Expr], frame: str = "") -> Expr:
        return window(name, self.keys, order, frame)

    def shielded_keys(self, window: Expr, may_differ: Callable[[Col], Expr]) -> Layer:
        """For an engine that pushes any filter on a key below a window, even one that tells equal keys apart.

        It cannot where the key comes out of the window.
        """
        keys = (key for key in self.keys if isinstance(key, Col) and key.column)
        return {key: choose(may_differ(key), over(call("lag", key, 0), window), key) for key in keys}

    def measure(self, pairs: Step) -> Step:
        return pairs.then("measured", self.about, self.measures)


@dataclass
class Pairs:
    """Rows that each hold the row before them too, and that are gaps or lie in a run of NULLs."""

    rows: Step
    position: Col
    lacks_value: Col
    lookups: list[Lookup]  # among pairs, where the nearest earlier row is the pair itself
    is_stored: bool = False  # `rows` is a cheap reading of a step that is


def _any_missing(columns: list[Col]) -> Expr:
    return op("any missing", *columns) if columns[1:] else is_missing(columns[0])


def pair_up(search: Search, order: list[Expr], frame: str = RUNNING) -> Pairs:
    """With the frame EARLIER, the row before is the frame's last, and the frame's size is the position."""
    scope, searched = search.scope, search.searched
    position, lacks_value = scope.fresh("row_no"), scope.fresh("lacks_value")
    lookups = [
        Lookup(result, search.previous_of(column), search.previous_of(known), True)
        if is_earlier
        else Lookup(result, column, known, False)
        for result, column, known, is_earlier in search.lookups
    ]
    before = [search.previous_of(column) for column in searched]
    in_order = search.window("in_order", order, frame)  # a frame of rows spares a search for peers
    lag, number = ("last_value", call("count", Raw("*"))) if frame == EARLIER else ("lag", call("row_number"))
    columns = {new: over(call(lag, old), in_order) for old, new in search.previous.items()}
    columns |= {new: over(call("lead", old), in_order) for old, new in search.following.items()}
    columns[position] = op("offset", over(number, in_order))
    measured = search.measure(search.rows.then("pairs", "Pairs each row with the one before it.", columns))
    if searched:
        is_later = ~search.previous_of(search.stamp).is_null()
        measured.columns[lacks_value] = _any_missing(searched) | (is_later & _any_missing(before))
    needed = measured.then("needed", "Keeps the gaps, and the runs of NULLs that their values lie beyond.")
    needed.where = search.is_gap | (lacks_value if searched else FALSE)
    return Pairs(needed, position, lacks_value, lookups)


LookFurther = Callable[[Search, Pairs, Step], Step]


def in_two_passes(search: Search, pairs: Pairs, look_further: LookFurther) -> Step:
    """Most gaps have their values in the two rows beside them. Only the others are sorted again."""
    if not pairs.lookups:
        return search.cut(pairs.rows)
    if not search.may_store:
        return search.cut(look_further(search, pairs, pairs.rows).filtered(search.is_gap))
    pairs.rows.is_stored = not pairs.is_stored
    is_hard = pairs.lacks_value | search.is_long
    beside: dict[Col, Expr] = {lookup.result: lookup.column for lookup in pairs.lookups}
    hard = look_further(search, pairs, pairs.rows.filtered(is_hard)).filtered(search.is_gap)
    easy = pairs.rows.branch(beside | search.uncut, ~is_hard)
    return union("gaps", "Each gap, with the nearest values on both sides.", search.cut(hard).branch(), easy)


def by_distance(search: Search, pairs: Pairs, rows: Step) -> Step:
    """For an engine without IGNORE NULLS. All columns share the sorts."""
    position, found = pairs.position, dict[Lookup, Col]()
    # A frame that ends at UNBOUNDED FOLLOWING is quadratic, so later values are sought in descending order.
    up, down = ascending(position), form("{} DESC", position)
    for is_earlier, role, side in ((True, "looked_back", "back"), (False, "looked_ahead", "ahead")):
        running = search.window("so_far", [up if is_earlier else down], RUNNING)
        rows = rows.then(role, f"Counts how many rows {side} each column has a value.")
        distances: dict[Col, Col] = {}
        for lookup in (each for each in pairs.lookups if each.is_earlier == is_earlier):
            if lookup.known not in distances:
                distances[lookup.known] = search.scope.fresh(f"{search.scope.stem(lookup.known)}_{side}")
            found[lookup] = distances[lookup.known]
            nearest = over(call("max" if is_earlier else "min", lookup.if_known(position)), running)
            rows.columns[found[lookup]] = position - nearest if is_earlier else nearest - position
    is_down = not all(lookup.is_earlier for lookup in pairs.lookups)
    last = search.window("by_row", [down if is_down else up])  # the order that the rows are in already
    fetched = {
        lookup.result: over(call("lead" if lookup.is_earlier == is_down else "lag", lookup.column, far), last)
        for lookup, far in found.items()
    }
    return rows.then("fetched", "Fetches the values from there.", fetched)


def in_one_window(search: Search, last_known: str, next_known: str, more: Callable[[Expr], Layer]) -> Step:
    """For an engine whose IGNORE NULLS takes linear time.

    The two templates call such functions, the first over a frame. `more` gives further columns over a window.
    """
    order = search.order + search.tie_order
    in_order = search.window("in_order", order)
    earlier = search.window("earlier", order, EARLIER)
    # Functions that share a frame share a pass over the partition.
    shares = any(lookup.is_earlier for lookup in search.lookups)
    columns = {
        new: over(call("last_value", old), earlier) if shares else over(call("lag", old), in_order)
        for old, new in search.previous.items()
    }
    columns |= {new: over(call("lead", old), in_order) for old, new in search.following.items()}
    for lookup in search.lookups:
        later = call("coalesce", lookup.value, over(form(next_known, lookup.value), in_order))
        columns[lookup.result] = over(form(last_known, lookup.value), earlier) if lookup.is_earlier else later
    columns |= more(in_order)
    pairs = search.rows.then("pairs", "Gives each row what it needs of the rows around it.", columns)
    return search.cut(search.measure(pairs).filtered(search.is_gap))
