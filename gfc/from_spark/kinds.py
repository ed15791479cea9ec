"""The kinds of value that Spark has, as far as a translation tells them apart."""

from enum import Enum


class Kind(Enum):
    """Each value is the word for the kind in a message."""

    NULL = "NULL"
    BOOLEAN = "BOOLEAN"
    INTEGER = "an integer"
    DECIMAL = "DECIMAL"
    FLOAT = "FLOAT"
    DOUBLE = "DOUBLE"
    STRING = "STRING"
    DATE = "DATE"
    NTZ = "TIMESTAMP_NTZ"
    ZONED = "TIMESTAMP"
    INTERVAL = "an interval"
    MONTHS = "an interval of months"  # its SQL is the number of months
    OTHER = "a value of this type"  # can only be selected, counted and tested for NULL
    # Without a schema:
    UNKNOWN = "a value of unknown type"
    NUMBER = "a number of unknown type"
    TIME = "a date or timestamp of unknown type"


EXACT = frozenset({Kind.INTEGER, Kind.DECIMAL})
FLOATS = frozenset({Kind.FLOAT, Kind.DOUBLE})
NUMBERS = EXACT | FLOATS | {Kind.NUMBER}
TIMES = frozenset({Kind.DATE, Kind.NTZ, Kind.ZONED, Kind.TIME})
VAGUE = frozenset({Kind.UNKNOWN, Kind.NUMBER, Kind.TIME})
