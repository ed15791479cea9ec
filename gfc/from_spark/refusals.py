"""What gfc says when it cannot translate something."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gfc.errors import Error

NEEDS_SCHEMA = "give a schema, or CAST the column to its type"


class Refusal(Error):
    """Something that gfc cannot translate. `offset` is its place in the user's text."""

    def __init__(self, message: str, hint: str | None = None, offset: int | None = None) -> None:
        super().__init__(message, hint)
        self.offset = offset


@contextmanager
def located(offset: int | None) -> Iterator[None]:
    """Gives a place to a refusal that has none yet."""
    try:
        yield
    except Refusal as refusal:
        if refusal.offset is None:
            refusal.offset = offset
        raise
