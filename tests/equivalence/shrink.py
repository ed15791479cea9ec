"""Makes a failing random case small enough to read."""

from collections.abc import Iterator
from dataclasses import replace

from .bench import Bench
from .case import Case
from .notation import options_of


def shrunk(bench: Bench, case: Case, form: str, fault: str) -> str:
    """The fault with the fewest rows and options that some more tries find."""
    tries = 8 if bench.name == "spark" else 120
    while tries:
        for smaller in _smaller(case):
            tries -= 1
            found = bench.fault_in(smaller, form)
            if found and ("Error: " in found) == ("Error: " in fault):
                case, fault = smaller, found
                break
            if not tries:
                break
        else:
            break
    return fault


def _smaller(case: Case) -> Iterator[Case]:
    def order(row):
        return [str(row.get(key)) for key in ("batch", "k0", "k1")], row.get("ts") or 0

    for parts in 2, 4, 16:
        for name in "table", "listed":
            if table := getattr(case, name):
                rows, size = sorted(table.rows, key=order), max(1, len(table.rows) // parts)
                for at in range(0, len(rows), size):
                    yield replace(case, **{name: replace(table, rows=rows[:at] + rows[at + size :])})
        options = options_of(case.clause)
        for word in ("MAX GAP", "BIN_START", "IS_GENERATED", "FILL") if parts == 2 else ():
            if word in options:
                kept = (f"{other} {text}".strip() for other, text in options.items() if other != word)
                yield replace(case, clause=" ".join(kept))
