"""DuckDB's sort costs far more than its hashing, so these steps spare it rows and keys."""

from __future__ import annotations

from gfc.ir import Kind
from gfc.plan.masks import joined, thin
from gfc.plan.neighbours import RUNNING, Pairs, Search, in_two_passes, is_missing, pair_up
from gfc.sql.nodes import NULL, Col, Expr, Raw, all_of, call, choose, form, listed, op
from gfc.sql.steps import Ref, Step, ascending, over, scalar, union

_FIXED_SIZE = (
    Kind.INTEGER,
    Kind.DECIMAL,
    Kind.FLOAT,
    Kind.DATE,
    Kind.TIMESTAMP,
    Kind.TIMESTAMP_TZ,
    Kind.BOOLEAN,
)
_LONG_RUN_BITS = 15
_MOST_TIE_KEYS = 20  # each column's aggregate repeats them all


def find_gaps(search: Search) -> Step:
    is_thinned = bool(search.place or search.crowds)
    if search.place and search.searched:  # without values, a row is cheap to sort
        thin(search, _has_long_series(search))
    elif search.crowds:
        _thin_crowds(search, search.crowds)
    # A key of varying size slows the whole sort, although few rows share a time.
    varies = any(
        not (each.type.kind in _FIXED_SIZE if each.type else each in search.numbers)
        for each in search.searched
    )
    settles_later = is_thinned and varies and 0 < len(search.tie_order) < _MOST_TIE_KEYS
    pairs = pair_up(search, search.order + search.tie_order * (not settles_later))
    if settles_later:
        _settle_ties(search, pairs)
    return in_two_passes(search, pairs, _by_scanning)


def _thin_crowds(search: Search, holding: Expr) -> None:
    """Drops the rows that lie between two rows of their bin which have every value."""
    scope, stamp, keys = search.scope, search.stamp, {key: key for key in search.keys if isinstance(key, Col)}
    own, first, last = map(scope.fresh, ("own_bin", "first_full", "last_full"))
    rows = search.rows.then("numbered", "Finds the bin of each row.", {own: holding})
    rows.is_stored, guess = True, scope.fresh("is_crowded")
    about = "Guesses whether a bin has enough rows for the next steps to pay. No row depends on the guess."
    bins = call("approx_count_distinct", call("hash", *keys, own))
    crowding = rows.then("crowding", about, {guess: call("count", Raw("*")) > bins * 3})
    crowding.passes_on = False
    about = "Finds the first and the last time in each bin of a row that has all values."
    has_values = all_of(~is_missing(each) for each in search.searched)
    ends = {first: call("min", stamp), last: call("max", stamp)}
    crowds = rows.then("crowds", about, keys | {own: own} | ends, has_values & scalar(crowding, guess))
    crowds.group_by, crowds.passes_on = [*keys, own], False
    is_between = (stamp > Raw(f"c.{first.sql}")) & (stamp < Raw(f"c.{last.sql}"))
    search.rows = rows.then(
        "outer_rows", "Drops the rows between those.", where=~call("coalesce", is_between, False)
    )
    search.rows.joins.append(joined(crowds, "c", keys | {own: own}, search.keys))


def _has_long_series(search: Search) -> Expr:
    """Masks for short series cost more than they save. No row depends on them, so a guess will do."""
    if not search.keys:
        return Raw("TRUE")
    guess = "(SELECT count(*) > 32 * approx_count_distinct(hash({})) FROM {})"
    return form(
        guess, listed(Raw(key.sql) for key in search.keys if isinstance(key, Col)), Ref(search.source)
    )


def _settle_ties(search: Search, pairs: Pairs) -> None:
    """Gives each pair the values that it would have had, if rows that share a time had been sorted."""
    stamp, keys = search.stamp, {key: key for key in search.keys if isinstance(key, Col)}
    is_needed, is_tie = pairs.rows.where, stamp.eq(search.previous_of(stamp))
    pairs.rows.where, pairs.rows.is_stored = is_needed | is_tie, True
    earlier: dict[Col, Expr] = {column: search.previous_of(column) for column in search.searched}
    rows = union(
        "tied",
        "The rows that share a time.",
        pairs.rows.branch({}, is_tie),
        pairs.rows.branch(earlier, is_tie),
    )
    ties = rows.then("ties", "Finds their first and last values.", keys | {stamp: stamp})
    # HAVING drops nothing, but the planner then expects fewer ties than pairs, and hashes the ties.
    ties.group_by, ties.passes_on, ties.ending = [*keys, stamp], False, Raw("HAVING count(*) > 1")
    settled = pairs.rows.then(
        "settled",
        "A gap takes the last value of a tie before it, and the first of one after.",
        where=is_needed,
    )
    joins: dict[str, Expr] = {}
    ends: dict[tuple[str, Col], Col] = {}

    def among_tied(end: str, column: Col, alias: str) -> Expr:
        if (end, column) not in ends:
            ends[end, column] = search.scope.fresh(f"{search.scope.stem(column)}_{end}")
            ordered = f"{end}({{0}} ORDER BY {{1}})\nFILTER ({{0}} IS NOT NULL)"
            ties.columns[ends[end, column]] = form(ordered, column, listed(search.tie_order))
        joins[alias] = stamp if alias == "own_tie" else search.previous_of(stamp)
        return Raw(f"{alias}.{ends[end, column].sql}")

    for column in search.searched:
        looks = {lookup.is_earlier for lookup in search.lookups if lookup.known == column}
        before = search.previous_of(column)
        if True in looks:
            settled.columns[before] = call("coalesce", among_tied("last", column, "prev_tie"), before)
        own = among_tied("first", column, "own_tie") if False in looks else NULL
        if search.reads_own:  # the bins at and after a time belong to the last of its rows
            own = choose(is_tie, among_tied("last", column, "own_tie"), own)
        if own != NULL:
            settled.columns[column] = call("coalesce", own, column)
    settled.joins = [joined(ties, alias, keys | {stamp: time}, search.keys) for alias, time in joins.items()]
    pairs.rows, pairs.is_stored = settled, True


def _by_scanning(search: Search, pairs: Pairs, rows: Step) -> Step:
    """IGNORE NULLS is the quicker way, but takes quadratic time in a run of NULLs, and arg_max does not."""
    position, order = pairs.position, [ascending(pairs.position)]
    earlier = search.window("earlier", order, RUNNING)
    later = search.window("later", order, "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")
    values = {
        each: search.scope.fresh(f"{'prev_' * each.is_earlier}{search.scope.stem(each.known)}_at")
        if each.value != each.column
        else each.column
        for each in pairs.lookups
    }
    about = "The pairs that must look further for a value."
    rows = rows.then(
        "hard", about, {column: each.value for each, column in values.items() if column != each.column}
    )
    rows.is_stored = True
    counts = (call("count", column) for column in dict.fromkeys(lookup.known for lookup in pairs.lookups))
    run = search.scope.fresh("run")
    about = f"Looks for a run of {2**_LONG_RUN_BITS} NULLs, which needs the slower but steadier way."
    runs = rows.then(
        "long_runs", about, {run: op(">>", position, _LONG_RUN_BITS)}, position >= 2**_LONG_RUN_BITS
    )
    runs.passes_on, runs.is_sealed = False, True
    runs.ending = form(
        "GROUP BY {}\nHAVING count(*) - least({}) = {}",
        listed([*search.keys, 1]),
        listed(counts),
        2**_LONG_RUN_BITS,
    )
    is_long = form("EXISTS (FROM {})", Ref(runs))

    def branch(condition: Expr, before: str, after: str) -> Step:
        found = {
            each.result: over(
                form(before if each.is_earlier else after, value, position),
                earlier if each.is_earlier else later,
            )
            for each, value in values.items()
        }
        return rows.branch(found, condition)

    quick = branch(~is_long, "last({0} IGNORE NULLS)", "first({0} IGNORE NULLS)")
    steady = branch(is_long, "arg_max({0}, {1})", "arg_min({0}, {1})")
    return union("fetched", "Fetches the nearest values across the NULLs.", quick, steady)
