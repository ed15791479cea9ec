"""Refuses a clause whose time column was binned at its width, but on another grid.

Every bin would then come twice: once from the input, and once as an added row.
"""

from __future__ import annotations

from copy import copy
from datetime import timedelta

from gfc.errors import CompileError
from gfc.front.lex.source import Token, Tokens, keys, split
from gfc.front.parse.units import UNITS
from gfc.front.resolve import grids, spellings, times
from gfc.ir import DAY_NANOS, Expression, Grid, Length, Point, TimeLiteral, Unit

_QUARTER_HOUR = 15 * 60 * 10**9  # every zone's offset is a whole number of these


def check(axis: grids.Axis, grid: Grid, column: Token, call: Tokens) -> None:
    """`call` is the `time_bucket` or `date_trunc` that computes the time column."""
    source = axis.source
    unedited = copy(source)  # the call may have been replaced already
    unedited.edits = []
    try:
        width, origin, zone = _grid_of(grids.Axis(unedited, axis.name, None, axis.bin_width), call)
    except CompileError:  # the engine's own function takes more than gfc can read
        return
    if width != grid.bin_width:
        return
    default: Point = 0 if axis.is_integer else TimeLiteral(0)
    origins = [default if each is None else each for each in (origin, grid.origin)]
    start = f"{axis.name} comes from {call[0].text}, whose bins"
    if _are_apart(width, *origins):
        message = f"{start} start at other times than this clause's"
        raise source.error(column, message, f"Write ALIGN TO {_spelled(origins[0], width)} in the clause.")
    own_zone = grid.zone or (grid.zone_template and grid.zone_template[1:-1])
    session = None if source.syntax.has_time_types else "UTC"
    is_short = width.unit is Unit.NANOS and width.amount < DAY_NANOS and not width.factor
    are_instants = all(isinstance(each, TimeLiteral) and each.offset is not None for each in origins)
    is_zone_free = is_short and (are_instants or not _QUARTER_HOUR % width.amount)
    if (zone or session) != (own_zone or session) and axis.may_be_zoned and not is_zone_free:
        message = f"{start} follow {zone or 'the session time zone'}, unlike this clause's"
        hint = (
            "Remove TIME ZONE, or bin the raw times in the clause itself with AGGREGATE (...)."
            if zone is None
            else f"Write TIME ZONE '{zone}' in the clause."
        )
        raise source.error(column, message, hint)


def _grid_of(axis: grids.Axis, call: Tokens) -> tuple[Length | None, Point | None, str | None]:
    """The call's width, origin and zone. The width is None where gfc cannot tell."""
    source, word, (first, *others) = axis.source, call[0].key, split(call[1].inner)
    if not (first and others and all(others)) or {"=>", ":="} & set(keys(call[1].inner)):
        return None, None, None
    zone = next((axis.zone_text(each).strip("'") for each in others[1:] if spellings.is_zone(each)), None)
    rest = [each for each in others[1:] if not spellings.is_zone(each)]
    if word != "TIME_BUCKET":
        unit = UNITS.get((others[0] if word == "TRUNC" else first)[0].text.upper())
        is_known = unit and (zone or len(others) == 1)
        width = grids.length(source, first, "the width", unit) if is_known else None
        return width, times.WEEKDAYS["MONDAY"] if unit and unit.in_weeks else None, zone
    width = spellings.bucket_width(source, first)
    if len(rest) > 1 or (rest and "INTERVAL" in (rest[0][0].key, rest[0][-1].key)):  # an offset
        return None, None, None
    if rest:
        return width, axis.point(rest[0], "the origin", lambda _: True), zone
    # With a zone it is the engine's own function, which counts from a day of its own.
    own = spellings.own_origin(source, width) if zone else None
    return width, TimeLiteral((own - times.EPOCH).days * DAY_NANOS) if own else None, zone


def _are_apart(width: Length, of_call: Point, of_clause: Point) -> bool:
    if of_call == of_clause or isinstance(of_clause, Expression):  # it may well lie on the call's grid
        return False
    if isinstance(of_call, int) and isinstance(of_clause, int):
        return bool(width.factor or (of_call - of_clause) % width.amount)
    if not (isinstance(of_call, TimeLiteral) and isinstance(of_clause, TimeLiteral)) or width.factor:
        return True
    if width.unit is Unit.MONTHS:
        first, second = (times.EPOCH + timedelta(each.wall // DAY_NANOS) for each in (of_call, of_clause))
        months = (first.year - second.year) * 12 + first.month - second.month
        is_on_grid = not months % width.amount and first.day == second.day
        apart = (of_call.wall - of_clause.wall) % DAY_NANOS if is_on_grid else 1
        return apart != 0
    apart = of_call.wall - of_clause.wall
    if of_call.offset is not None and of_clause.offset is not None and width.amount < DAY_NANOS:
        apart -= (of_call.offset - of_clause.offset) * 10**9
    return bool(apart % width.amount)


def _spelled(origin: Point, width: Length) -> str:
    if isinstance(origin, TimeLiteral):
        days = [name for name, day in times.WEEKDAYS.items() if day == origin and day.wall]
        return days[0] if days and width.amount == 7 * DAY_NANOS else f"'{times.spell(origin)}'"
    return origin.sql if isinstance(origin, Expression) else str(origin)
