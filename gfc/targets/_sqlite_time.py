"""SQLite's times: ISO-8601 text or Unix seconds. Its own date functions stop at milliseconds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import cast

from gfc.lower.scope import QueryScope
from gfc.sql import (
    NL,
    Keep,
    Moment,
    Number,
    Truth,
    all_of,
    any_of,
    bare,
    bracketed,
    call,
    case,
    differs,
    in_place,
    indented,
    minus,
    named,
    plus,
    select,
    times,
)
from gfc.targets._clock import Clock, Counter, Reading
from gfc.targets._values import Arm
from gfc.targets._zones import END_YEAR, offsets

_SECOND = 10**6
_SECONDS = "????-??-??[ T]??:??:??"
_YEARS_1_TO_9999 = "BETWEEN -62135596800 AND 253402300799"


class SQLiteCounter(Counter):
    def stamp(self, time: str) -> str:
        wrong = self.target.fail(
            f"BIN WIDTH has no unit, so {self.what} must hold integers within 9.2e18 of zero, not", time
        )
        return case(
            (f"typeof({time}) = 'integer' AND {time} BETWEEN -9.2e18 AND 9.2e18", time),
            (f"{time} IS NOT NULL", wrong),
        )


class SQLiteClock(Clock):
    """A stamp is the tick, or where there are nanoseconds, the text `tick.nanos`."""

    is_date = False
    finest = 1
    is_wordy = True

    @property
    def zoned(self) -> Truth:
        return self.grid.zone is not None

    def _let(self, body: Callable[..., Number], **values: Number) -> str:
        """Computes each value once."""
        if not self.target.can_bind(self.like):
            return f"({body(*(f'({value})' for value in values.values()))})"
        names = {self.scope.prefix + name: value for name, value in values.items()}
        return bracketed(select([str(body(*names))], bracketed(select(named(names)))))

    def value_beside(self, moment: Moment, time: str) -> Arm:
        return Arm(True, case((f"{time} IS NOT NULL", self._spelled(moment, time, self._is_plain(time)).sql)))

    @staticmethod
    def _zone(text: str) -> str:
        return f"ltrim(substr({text}, 17), ':.0123456789')"

    @staticmethod
    def _offset(zone: str) -> str:
        """In seconds. NULL if it is malformed."""
        code = f"replace(trim({zone}), ':', '')"
        is_code = f"substr({code} || '00', 1, 5) GLOB '[+-][012][0-9][0-5][0-9]' AND length({code}) IN (3, 5)"
        seconds = f"(substr({code}, 1, 1) || '60') * (substr({code}, 2, 2) * 60 + substr({code}, 4))"
        return case((f"trim({zone}) IN ('', 'Z', 'z')", 0), (is_code, seconds))

    def _parsed(self, time: str) -> str:
        """The stamp, or NULL."""

        def from_parts(clock: str, zone: str) -> str:
            head = f"replace(upper(substr({clock}, 1, 19)), 'T', ' ')"
            is_real = all_of(
                f"length({clock}) IN (10, 16, 19) OR substr({clock}, 20) GLOB '.[0-9]*'".join("()"),
                f"instr(datetime(unixepoch({head}), 'unixepoch'), {head}) = 1",
                f"substr({clock}, 21) NOT GLOB '*[^0-9]*'",
                f"rtrim(substr({clock}, 30), '0') = ''",
            )
            digits = f"substr({clock}, 21) || '000000000'"
            tick = f"((unixepoch({head}) - {self._offset(zone)}) * {_SECOND} + substr({digits}, 1, 6))"
            has_nanos = f"rtrim(substr({clock}, 27), '0') <> ''"
            return case(
                (f"NOT {is_real}", "NULL"),
                (has_nanos, f"{tick} || '.' || substr({digits}, 7, 3)"),
                otherwise=tick,
            )

        zone = self._zone(time)
        # unixepoch reads the common spellings quickly, but would take February 30.
        day = f"substr({time}, 1, 10)"
        is_day = f"(substr({time}, 9, 2) < '29' OR date({day}, '+0 days') = {day})"
        common = (f"{_SECONDS}Z", f"{_SECONDS}[+-]??:??", "????-??-??")
        is_whole = any_of(*(f"{time} GLOB '{pattern}'" for pattern in (_SECONDS, *common)))
        has_millis = f"rtrim({time}, 'Z') GLOB '{_SECONDS}.[0-9][0-9][0-9]'"
        return case(
            (f"{is_whole} AND {is_day}", f"unixepoch({time}) * {_SECOND}"),
            (
                f"{has_millis} AND {is_day}",
                f"unixepoch(substr({time}, 1, 19)) * {_SECOND} + substr({time}, 21, 3) * 1000",
            ),
            (f"typeof({time}) = 'integer'", case((f"{time} {_YEARS_1_TO_9999}", f"{time} * {_SECOND}"))),
            (
                f"typeof({time}) = 'text'",
                self._let(from_parts, clock=f"substr({time}, 1, length({time}) - length({zone}))", zone=zone),
            ),
        )

    def stamp(self, time: str) -> str:
        wrong = self.target.fail(f"{self.what} must be ISO-8601 text or whole Unix seconds, not", time)
        return call("coalesce", [self._parsed(time), case((f"{time} IS NOT NULL", wrong))])

    def marks(self, time: str) -> dict[str, str]:
        # The most common spelling is kept as NULL, which is quicker to sort and to copy than any text.
        return {"t": self.stamp(time), "spelling": case((f"NOT {self._is_plain(time)}", time))}

    @staticmethod
    def _is_plain(time: str) -> str:
        return f"{time} GLOB '????-??-?? ??:??:??'"

    def per_gap(self) -> dict[str, Number]:
        return {"spelling": "iif(prev_t IS NULL, spelling, prev_spelling)"}

    def order(self, stamp: str) -> list[str]:
        return [self.target.bigint(stamp), stamp]

    def moment(self, stamp: str) -> Moment:
        nanos = case((f"typeof({stamp}) = 'text'", f"substr({stamp}, -3) + 0"), otherwise=0)
        return Moment(self.target.bigint(stamp), nanos)

    def comparable(self, time: str) -> str:
        return case((f"{time} < ''", f"date({time}, 'unixepoch')"), otherwise=time)  # numbers sort first

    def extent(self, earliest: str, latest: str) -> tuple[Number, Number]:
        # Text is in order of its local dates, and an offset can put a time on another day.
        first, last = (f"unixepoch(substr({end}, 1, 10))" for end in (earliest, latest))
        return times(minus(first, 2 * 86400), _SECOND), times(plus(last, 3 * 86400), _SECOND)

    @property
    def offset_spread(self) -> int:
        seconds = [offset for _, offset in offsets(self.grid.zone or "UTC")]
        return (max(seconds) - min(seconds)) * _SECOND

    def value(self, moment: Moment) -> Arm:
        return self.value_in_gap(moment, in_place)

    def value_in_gap(self, moment: Moment, keep: Keep) -> Arm:
        sample = "spelling" if self.on_seconds else "coalesce(spelling, '0000-00-00 00:00:00')"
        return self._spelled(moment, sample, "spelling IS NULL", keep)

    def _spelled(self, moment: Moment, sample: str, is_plain: str, keep: Keep = in_place) -> Arm:
        """Spelled like the time `sample`."""
        target = self.target
        has_fraction = not self.on_seconds and any_of(
            differs(target.mod(moment.tick, _SECOND), 0), differs(moment.nanos, 0)
        )
        seconds = target.div(moment.tick, _SECOND)

        def spell(zone: str, tick: str) -> str:
            local = f"({target.floor_div(tick, _SECOND)} + {self._offset(zone)})"
            nanos = plus(times(target.floor_mod(tick, _SECOND), 1000), moment.nanos)
            separator = f"substr(substr({sample}, 11) || ' ', 1, 1)"
            to_seconds = f"strftime('%Y-%m-%d' || {separator} || '%H:%M:%S', {local}, 'unixepoch')"
            full = f"{to_seconds} || printf('.%09d', {nanos})"
            own = f"length({sample}) - length({zone})"
            needed = case(
                (
                    not self.on_seconds and f"{nanos} <> 0",
                    f"20 + length(rtrim(printf('%09d', {nanos}), '0'))",
                ),
                (f"{local} % iif({own} = 10, 86400, 60) <> 0", 19),
                otherwise=10,
            )
            return f"substr({full}, 1, max({own}, {needed})) || {zone}"

        too_fine = target.fail(
            f"a bin start is finer than the whole Unix seconds of {self.what}, such as", sample
        )
        is_whole = has_fraction is False or f"NOT {has_fraction}"
        # strftime is slow, so the common spellings are put together from quicker parts.
        has_seconds, zone = f"{sample} GLOB '{_SECONDS}*'", self._zone(sample)
        shift = keep("shift", case((has_seconds, f"-unixepoch('1970-01-01 00:00' || {zone})")))
        zeros = f"substr('.000000000', 1, length({sample}) - 19 - length({zone}))"
        has_digits = f"{sample} GLOB '{_SECONDS}.*'"
        tail = keep("tail", case((has_digits, f"{zeros} || {zone}"), (has_seconds, f"substr({sample}, 20)")))
        local = f"{bare(plus(seconds, shift))}, 'unixepoch'"
        has_space = f"substr({sample}, 11, 1) = ' '"
        head = case((has_space, f"datetime({local})"), otherwise=f"date({local}) || 'T' || time({local})")
        is_day = all_of(f"{sample} GLOB '????-??-??'", f"{seconds} % 86400 = 0")
        sql = case(
            (all_of(is_plain, is_whole), f"datetime({seconds}, 'unixepoch')"),
            (f"typeof({sample}) = 'integer'", case((has_fraction, too_fine), otherwise=seconds)),
            (all_of(f"{shift} IS NOT NULL", is_whole), f"{head} || {tail}"),
            (all_of(is_day, is_whole), f"date({seconds}, 'unixepoch')"),
            otherwise=self._let(spell, zone=zone, tick=moment.tick),
        )
        return Arm(True, sql)

    def read(self, name: str, sql: str) -> Reading:
        # SQLite takes '2025-01-06' + 1 for 2026, which would pass for a time in 1970.
        is_year = f"typeof({sql}) = 'integer' AND {sql} BETWEEN 1900 AND 2200"
        self.scope.check(is_year, "an origin or bound looks like a year: add days with date(x, '+1 day')")
        stamp = str(self.scope.setting(f"{name}_stamp", self._parsed(sql)))
        tick, nanos = self.moment(stamp)
        return Reading(tick, nanos, f"(typeof({sql}) = 'integer' OR {self._zone(sql)} <> '')", tick)

    @cached_property
    def _periods(self) -> str:
        """Adds the zone's table: SQLite has no zone database."""
        scope = cast(QueryScope, self.scope)  # time_bucket takes no zone
        pairs = [f"[{since},{offset}]" for since, offset in offsets(self.grid.zone or "UTC")]
        lines = (",".join(pairs[first : first + 5]) for first in range(0, len(pairs), 5))
        # One string, since SQLite would copy each row of a VALUES for each mention of the table.
        listed = f"json_each('[{indented(f',{NL}'.join(lines))}]')"
        changes = bracketed(select(["value ->> 0 AS since", "value ->> 1 AS seconds"], listed))
        columns = {"shift": f"seconds * {_SECOND}"}
        for kind, since in (("instant", "since"), ("wall", "(since + seconds)")):
            columns[f"{kind}_from"] = f"{since} * {_SECOND}"
            columns[f"{kind}_to"] = f"lead({since} * {_SECOND}, 1, {2**62}) OVER (ORDER BY since)"
        # A search stops at its first match, and most times are recent.
        periods = select(named(columns), changes, True, "ORDER BY abs(since - unixepoch())")
        return scope.step("zone", periods, reuse=self.target.once, for_settings=True)

    def _shift(self, kind: str, tick: Number) -> str:
        def look_up(at: str) -> str:
            return f"(SELECT shift FROM {self._periods} WHERE {kind}_to > {at} AND {kind}_from <= {at})"

        return self._let(lambda at: f"{at} {'+' if kind == 'instant' else '-'} {look_up(at)}", at=tick)

    def to_wall(self, tick: Number) -> Number:
        return self._shift("instant", tick)

    def to_instant(self, wall: Number) -> Number:
        return self._shift("wall", wall)

    def check_zone_covers(self, tick: Number) -> None:
        if self.grid.zone:
            limit = f"unixepoch('{END_YEAR}-01-04') * {_SECOND}"  # `extent` adds three days
            self.scope.check(
                f"{tick} >= {limit}", f"on SQLite, TIME ZONE covers only times before the year {END_YEAR}"
            )

    def add_months(self, wall: Number, months: Number) -> Number:
        def add(start: str, count: str) -> str:
            seconds = self.target.floor_div(start, _SECOND)
            # SQLite lets a day that the month lacks run on into the next month.
            same_day = f"unixepoch({seconds}, 'unixepoch', 'start of day', {count} || ' months')"
            last_day = (
                f"unixepoch({seconds}, 'unixepoch', 'start of month', ({count} + 1) || ' months') - 86400"
            )
            day = f"min({same_day}, coalesce({last_day}, {same_day}))"
            tick = f"{day} * {_SECOND} + {self.target.floor_mod(start, 86400 * _SECOND)}"
            return f"coalesce({tick}, sign({count}) * {2**60})"  # beyond the years that SQLite knows

        return self._let(add, start=wall, count=months)
