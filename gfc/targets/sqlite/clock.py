"""SQLite's times: ISO-8601 text or Unix seconds. Its own date functions stop at milliseconds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from gfc import ir
from gfc.plan.clock import DAY, SECOND, Clock, Moment, PerGap, Reading
from gfc.plan.scope import Scope
from gfc.sql.nodes import (
    NULL,
    TRUE,
    ZERO,
    Col,
    Expr,
    Number,
    Raw,
    Text,
    any_of,
    bigint,
    call,
    case,
    choose,
    expr,
    fail,
    floor_div,
    floor_mod,
    form,
    in_place,
    listed,
    named,
    noted,
    op,
)
from gfc.sql.steps import Ref, Step, Table, whole
from gfc.targets.sqlite.zones import END_YEAR, offsets

_PLAIN = "____-__-__ __:__:__"
_COMMON = "____-__-_____:__:__", "____-__-_____:__:__Z", "____-__-__"


def is_class(value: Expr, name: str) -> Expr:
    return call("typeof", value).eq(name)


def _zone(time: Expr) -> Expr:
    return call("ltrim", call("substr", time, 17), ":.0123456789")


def _is_in_month(time: Expr) -> Expr:
    """unixepoch would take February 30."""
    return (call("substr", time, 9, 2) < "29") | (call("date", time, "+0 days") <= time)


def _to_utc(code: Expr) -> Expr:
    """The seconds to add to a time in that zone. NULL if it is malformed."""
    with_colon = op("||", call("substr", code, 1, 3), ":", call("substr", op("||", code, "00"), 4, 2))
    written = choose(op("IN", call("length", code), Raw("(3, 5)")), with_colon, code)
    return call("unixepoch", op("||", "1970-01-01 00:00", written))


class SQLiteClock(Clock):
    """A stamp is the tick, or where a time has nanoseconds, the text `tick.nanos`."""

    is_costly = has_rests = True
    earliest = -750_000 * DAY

    def __init__(self, scope: Scope, time: Col, grid: ir.Grid) -> None:
        super().__init__(scope, time, grid)
        self.zone_name, self.is_zoned = grid.zone or "UTC", expr(grid.zone is not None)
        self.per_micro = Number(1000 if self.has_fine_bins else 1)

    def finest(self) -> Expr:
        return Number(1)

    def _let(self, body: Callable[..., Expr], **values: Expr) -> Expr:
        """Computes each value once, and only if this expression is reached."""
        if not self.scope.may_nest:
            return body(*values.values())
        names = [Raw(self.scope.prefix + name) for name in values]
        items = listed(
            form("{} AS {}", value, name) for name, value in zip(names, values.values(), strict=True)
        )
        return form("(SELECT {}\nFROM (SELECT {}))", in_place(body(*names)), items)

    def _parsed(self, time: Expr, otherwise: Expr) -> Expr:
        """The stamp in microseconds."""

        def from_parts(minute: Expr, seconds: Expr, zone: Expr) -> Expr:
            """`seconds` is empty, or like `:05` or `:05.25`."""
            is_real = (
                call("instr", call("datetime", minute, "+0 days"), minute).eq(1)
                & (seconds.eq("") | op("GLOB", op("||", seconds, "."), ":[0-5][0-9].*"))
                & op("NOT GLOB", call("substr", seconds, 5), "*[.:]*")
                & (call("length", call("rtrim", seconds, "0")) < 14)
            )
            whole = call("unixepoch", minute) + _to_utc(zone) + call("substr", seconds, 2, 2)
            digits = op("||", seconds, "0000000000")
            return choose(
                is_real,
                self._let(
                    with_nanos,
                    tick=whole * SECOND + call("substr", digits, 5, 6),
                    nanos=call("substr", digits, 11, 3),
                ),
            )

        def with_nanos(tick: Expr, nanos: Expr) -> Expr:
            return choose(nanos, op("||", tick, ".", nanos), tick)

        minute = call("replace", call("upper", call("substr", time, 1, 16)), "T", " ")
        seconds = call("replace", call("substr", time, 17), _zone(time), "")
        # unixepoch reads the common spellings quickly.
        is_common = any_of(op("LIKE", time, spelling) for spelling in _COMMON)
        quick = choose(is_common & _is_in_month(time), call("unixepoch", time))
        is_unix = is_class(time, "integer") & form("{} BETWEEN -62135596800 AND 253402300799", time)
        slow = self._let(from_parts, minute=minute, seconds=seconds, zone=call("trim", _zone(time)))
        return call("coalesce", quick * SECOND, choose(is_unix, time * SECOND, slow), otherwise)

    def stamp(self) -> Expr:
        time = self.time
        wrong = fail(f"{time.label} must be ISO-8601 text or whole Unix seconds, not", time)
        stamp = self._parsed(time, choose(~time.is_null(), wrong))
        if not self.has_fine_bins:
            return stamp
        return self._let(lambda stamp: self._checked(self.in_ticks(self._split(stamp)).tick), stamp=stamp)

    def _checked(self, number: Expr) -> Expr:
        return choose(
            is_class(number, "real"),
            fail("nanoseconds reach only 292 years from 1970 or from each other"),
            number,
        )

    def difference(self, later: Expr, earlier: Expr) -> Expr:
        return self._checked(later - earlier) if self.has_fine_bins else later - earlier

    @staticmethod
    def _split(stamp: Expr) -> Moment:
        # Text sorts after every number.
        return Moment(bigint(stamp), choose(stamp >= "", call("substr", stamp, -3) + Raw("0"), 0))

    def in_ticks(self, micros: Moment) -> Moment:
        return Moment(micros.tick * 1000 + micros.rest) if self.has_fine_bins else micros

    def moment(self, stamp: Expr) -> Moment:
        if self.has_fine_bins:
            return Moment(stamp)
        tick, rest = self._split(stamp)
        name = (
            stamp.key.removesuffix("_tick") if isinstance(stamp, Col) and stamp.key.isidentifier() else "time"
        )
        return Moment(named(f"{name}_micros", tick), named(f"{name}_nanos", rest))

    def stamp_of(self, moment: Moment) -> Expr:
        with_nanos = op("||", moment.tick, ".", call("substr", moment.rest + 1000, 2))
        return choose(moment.rest > 0, with_nanos, moment.tick)

    def sort_keys(self, stamp: Expr) -> list[Expr]:
        return [stamp] if self.has_fine_bins else [bigint(stamp), stamp]

    def sample(self, time: Expr) -> Expr:
        # The most common spelling is kept as NULL, which is quicker to sort and to copy than any text.
        return choose(op("NOT LIKE", time, _PLAIN), time)

    def value(self, moment: Moment, per_gap: PerGap) -> Expr:
        return self._spelled(moment, self.time, self.time.is_null(), per_gap)

    def bin_start(self, own: Moment, start: Moment) -> Expr:
        spelled = self._spelled(start, self.time, op("LIKE", self.time, _PLAIN), named)
        return choose(~self.time.is_null(), spelled)

    def own_floor(self, origin: Moment, bin_width: int) -> tuple[Expr, Expr]:
        if not (self.on_seconds and isinstance(origin.tick, Number)):
            return super().own_floor(origin, bin_width)
        seconds, lead = bin_width // SECOND, -origin.tick.value // SECOND
        start = (
            call("unixepoch", self.time) + noted(Number(lead), "keeps the count above zero")
        ) // seconds * seconds - lead
        is_plain = (
            op("LIKE", self.time, _PLAIN) & _is_in_month(self.time) & ~call("unixepoch", self.time).is_null()
        )
        return is_plain, call("datetime", start, "unixepoch")

    def _spelled(self, moment: Moment, sample: Expr, is_plain: Expr, per_gap: PerGap) -> Expr:
        """Spelled like the time `sample`, with more digits if it needs them."""
        micros, nanos = self.in_micros(moment)
        seconds = named("seconds", micros // SECOND if self.on_seconds else floor_div(micros, SECOND))
        fraction = ZERO if self.on_seconds else named("fraction", (micros - seconds * SECOND) * 1000 + nanos)
        too_fine = fail(
            f"a bin start is finer than the whole Unix seconds of {self.time.label}, such as", sample
        )
        model = sample if self.on_seconds else named("model", call("coalesce", sample, "0000-00-00 00:00:00"))
        zone = per_gap("zone", _zone(model))
        length = per_gap("time_length", call("length", model) - call("length", zone))
        local = call(
            "datetime",
            seconds
            - per_gap("to_utc", choose(zone.ne(""), _to_utc(named("zone_code", call("trim", zone))), 0)),
            "unixepoch",
        )
        local = call("replace", local, " ", call("substr", op("||", model, " "), 11, 1))
        digits = (
            op("||", ".", call("substr", fraction + 10**9, 2)) if fraction != ZERO else Text(".000000000")
        )
        full = named("full_time", op("||", local, digits))
        needs_more = op("GLOB", call("substr", full, length + 1), "*[1-9]*")
        fitted = choose(
            needs_more, call("rtrim", call("rtrim", full, "0"), "."), call("substr", full, 1, length)
        )
        return case(
            (is_plain & fraction.eq(0), call("datetime", seconds, "unixepoch")),
            (is_class(sample, "integer"), choose(fraction.ne(0), too_fine, seconds)),
            otherwise=op("||", fitted, zone),
        )

    def read(self, value: Expr) -> Reading:
        # SQLite takes '2025-01-06' + 1 for 2026, which would pass for a time in 1970.
        is_year = is_class(value, "integer") & form("{} BETWEEN 1900 AND 2200", value)
        mistake = fail("an origin or bound looks like a year: add days with date(x, '+1 day')")
        tick, nanos = self._split(named("bound_stamp", choose(is_year, mistake, self._parsed(value, NULL))))
        return Reading(tick, nanos, is_class(value, "integer") | _zone(value).ne(""), tick)

    @cached_property
    def _periods(self) -> Step:
        """SQLite has no zone database."""
        pairs = [f"[{since},{offset}]" for since, offset in offsets(self.zone_name)]
        lines = listed(Raw(",".join(pairs[first : first + 5])) for first in range(0, len(pairs), 5))
        # One string, since SQLite would copy each row of a VALUES for each mention of the table.
        changes = form("(SELECT value ->> 0 AS since, value ->> 1 AS seconds\nFROM json_each('[{}]'))", lines)
        columns: dict[Col, Expr] = {Col("shift"): Raw("seconds") * SECOND}
        for kind, since in (("instant", Raw("since")), ("wall", Raw("since") + Raw("seconds"))):
            columns[Col(f"{kind}_from")] = since * SECOND
            columns[Col(f"{kind}_to")] = form("lead({}, 1, 9e18) OVER (ORDER BY since)", since * SECOND)
        about = "Each period of the zone with its offset. The nearest come first, so a search ends early."
        step = whole(Table(changes), columns, role="zone", comment=about)
        step.is_stored, step.ending = True, Raw("ORDER BY abs(since - unixepoch())")
        return step

    def _shift(self, kind: str, micros: Expr) -> Expr:
        def shifted(at: Expr) -> Expr:
            lookup = f"(SELECT shift FROM {{0}} WHERE {kind}_to > {{1}} AND {kind}_from <= {{1}})"
            shift = form(lookup, Ref(self._periods), at)
            # The slack is for the start of the bin after a time.
            is_late = (
                at >= Raw(f"unixepoch('{END_YEAR}-01-01') * 1000000")
                if kind == "instant"
                else at >= Raw(f"unixepoch('{END_YEAR + 1}-01-01') * 1000000")
            )
            late = fail(f"on SQLite, TIME ZONE covers only times before the year {END_YEAR}")
            return choose(is_late, late, at + shift if kind == "instant" else at - shift)

        return self._let(shifted, at=micros)

    def to_wall(self, micros: Expr) -> Expr:
        return self._shift("instant", micros) if self.is_zoned == TRUE else micros

    def to_instant(self, wall: Expr) -> Expr:
        return self._shift("wall", wall) if self.is_zoned == TRUE else wall

    def add_months(self, wall: Expr, months: Expr) -> Expr:
        def add(start: Expr, count: Expr) -> Expr:
            def day(modifier: str, months: Expr) -> Expr:
                return call(
                    "unixepoch", floor_div(start, SECOND), "unixepoch", modifier, op("||", months, " months")
                )

            # SQLite lets a day that the month lacks run on into the next month.
            same_day, last_day = day("start of day", count), day("start of month", count + 1) - 86400
            midnight = call("min", same_day, call("coalesce", last_day, 253402214400)) * SECOND
            beyond = start + call("sign", count) * 2**60  # for the years that SQLite does not know
            return call("coalesce", midnight + floor_mod(start, DAY), beyond)

        return (
            self._let(lambda count: add(wall, count), count=months)
            if isinstance(wall, Number)
            else self._let(add, start=wall, count=months)
        )
