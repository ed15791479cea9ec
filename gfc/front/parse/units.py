"""The units of time, and exact amounts of them."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from gfc.front.lex.source import Tokens
from gfc.ir import DAY_NANOS

_SECOND = 10**9
_ZERO = Fraction(0)
NUMBER = r"[-+]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,2}(?![0-9]))?"
# What Jinja or Grafana replaces, even inside a string.
TEMPLATE = r"\{\{(?:(?!\}\})[\s\S])*\}\}|\$\{[^{}]+\}|\$__\w+"


class Amount(NamedTuple):
    """An interval, or a plain number if `is_number`."""

    months: Fraction = _ZERO
    days: Fraction = _ZERO
    nanos: Fraction = _ZERO
    number: Fraction = _ZERO
    is_number: bool = False
    in_weeks: bool = False  # every part of it was written in weeks
    factor: Tokens = ()  # a number that multiplies it, and is known only at run time

    @property
    def elapsed(self) -> Fraction:
        return self.days * DAY_NANOS + self.nanos

    def times(self, by: Fraction | int) -> Amount:
        months, days, nanos, number = (part * by for part in self[:4])
        return self._replace(months=months, days=days, nanos=nanos, number=number)

    def plus(self, other: Amount) -> Amount:
        months, days, nanos, number = (a + b for a, b in zip(self[:4], other[:4], strict=True))
        return Amount(months, days, nanos, number, self.is_number, self.in_weeks and other.in_weeks)


PLURALS = {
    "NANOSECONDS": (Amount(nanos=Fraction(1)), "NS NSEC NSECS"),
    "MICROSECONDS": (Amount(nanos=Fraction(10**3)), "US USEC USECS"),
    "MILLISECONDS": (Amount(nanos=Fraction(10**6)), "MS MSEC MSECS"),
    "SECONDS": (Amount(nanos=Fraction(_SECOND)), "S SEC SECS"),
    "MINUTES": (Amount(nanos=Fraction(60 * _SECOND)), "M MIN MINS"),
    "HOURS": (Amount(nanos=Fraction(3600 * _SECOND)), "H HR HRS"),
    "DAYS": (Amount(days=Fraction(1)), "D"),
    "WEEKS": (Amount(days=Fraction(7), in_weeks=True), "W"),
    "MONTHS": (Amount(months=Fraction(1)), "MON MONS"),
    "QUARTERS": (Amount(months=Fraction(3)), ""),
    "YEARS": (Amount(months=Fraction(12)), "Y YR YRS"),
}
UNITS = {
    spelling: amount
    for plural, (amount, short) in PLURALS.items()
    for spelling in (plural, plural[:-1], *short.split())
}
# The fields of `'1 02:30' DAY TO MINUTE`, each with the mark before it and the value that it stays under.
FIELDS = {"YEAR": ("", 0), "MONTH": ("-", 12), "DAY": ("", 0), "HOUR": (" +", 24)}
FIELDS |= {"MINUTE": (":", 60), "SECOND": (":", 60)}
