"""One small table and clause, for the tests whose subject is the SQL around the clause."""

from .case import Case
from .table import Table

READINGS = Table.of(
    {"note": "text", "k": "int", "ts": "timestamp", "v": "decimal(5,2)", "n": "int"},
    [
        ["a", 1, "10:00", "20.00", 2],
        ["b", 1, "12:00", "21.00", 3],
        ["c", 1, "15:30", "20.05", None],
        ["d", 2, "10:07", "-1.00", -2],
        ["e", 2, "13:00", "1.01", -9],
        ["f", None, "11:00", "0.10", 0],
        ["g", None, "13:00", "0.15", 1],
        ["h", 3, None, "9.99", 9],
    ],
)
CLAUSE = "PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR, n FFILL)"
GAP_FILL = f"GAP FILL ({CLAUSE})"


def filled(table: Table = READINGS, clause: str = CLAUSE) -> Table:
    return Case(table, clause).expected()
