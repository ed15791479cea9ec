"""Breaks text into indented lines. A user's own text is never touched, so its strings stay as they are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

_WIDTH = 110


class Break(NamedTuple):
    """A line end, or `flat` if its whole group fits on one line."""

    flat: str = " "
    depth: int = 0  # of the next line, beyond the group's own


ALWAYS = " " * _WIDTH  # as the `flat` of a break, this never fits
Piece: TypeAlias = "str | Break | Group"


class Group:
    def __init__(self, *pieces: Piece) -> None:
        self.pieces = pieces
        self.width: int = sum(map(_width, pieces))


def _width(piece: Piece) -> int:
    return piece.width if isinstance(piece, Group) else len(piece if isinstance(piece, str) else piece.flat)


def between(items: Iterable[Piece], *separator: Piece) -> list[Piece]:
    return [piece for item in items for piece in (*separator, item)][len(separator) :]


def bracketed(*pieces: Piece) -> Group:
    return Group("(", Break("", 1), *pieces, Break(""), ")")


def render(group: Group, new_line: str) -> str:
    """`new_line` is a line end, and the indent of the text around."""
    out: list[str] = []
    column = 0

    def write(group: Group, depth: int) -> None:
        nonlocal column
        fits, inner = column + group.width <= _WIDTH, depth
        for piece in group.pieces:
            if isinstance(piece, Group):
                write(piece, inner)
            elif isinstance(piece, Break) and not fits:
                inner = depth + piece.depth
                out.append(new_line + "  " * inner)
                column = 2 * inner
            else:
                out.append(piece if isinstance(piece, str) else piece.flat)
                column += len(out[-1])

    write(group, 0)
    return "".join(out)
