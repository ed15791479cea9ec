"""The errors that gfc reports to people."""

from __future__ import annotations

import re
from unicodedata import combining, east_asian_width

_LINE_END = re.compile(r"\r\n|\r|\n")
_CONTEXT = 80  # characters shown on each side of the caret


class Error(Exception):
    """A failure with a known cause. The command prints it without a traceback and exits 2."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def render(self, file_name: str | None = None) -> str:
        """Draws the error for a terminal."""
        place = f"{file_name}: " if file_name else ""
        return "\n".join([f"{place}error: {self.message}", *self._hint_lines()])

    def _hint_lines(self) -> list[str]:
        return ["hint: " + self.hint.replace("\n", "\n      ")] if self.hint else []


class CompileError(Error):
    """A mistake in the source. `line` and `column` count from 1."""

    def __init__(
        self,
        message: str,
        line: int = 1,
        column: int = 1,
        hint: str | None = None,
        source_line: str | None = None,
    ) -> None:
        super().__init__(message, hint)
        self.line = line
        self.column = column
        self.source_line = source_line
        self.file_name: str | None = None  # for whoever knows which file the text came from
        self.in_schema = False  # the position is in the schema's text, not the query's

    @classmethod
    def at(cls, text: str, offset: int, message: str, hint: str | None = None) -> CompileError:
        """Makes an error that points at `text[offset]`."""
        before = _LINE_END.split(text[:offset].removeprefix("\ufeff"))
        after = _LINE_END.split(text[offset:].removeprefix("\ufeff"), maxsplit=1)[0]
        return cls(message, len(before), len(before[-1]) + 1, hint, before[-1] + after)

    def __str__(self) -> str:
        return f"{self.line}:{self.column}: {self.message}"

    def render(self, file_name: str | None = None) -> str:
        """Draws `file:line:column`, the source line, a caret and the hint."""
        name = self.file_name or ("<schema>" if self.in_schema else file_name or "<sql>")
        heading = f"{name}:{self.line}:{self.column}: error: {self.message}"
        return "\n".join([heading, *self._excerpt(), *self._hint_lines()])

    def _excerpt(self) -> list[str]:
        if self.source_line is None:
            return []
        before, after = self.source_line[: self.column - 1], self.source_line[self.column - 1 :]
        if len(before) > _CONTEXT:
            before = "..." + before[-_CONTEXT:]
        if len(after) > _CONTEXT:
            after = after[:_CONTEXT] + "..."
        before, after = _printable(before), _printable(after)
        return [f"  {before}{after}".rstrip(), "  " + " " * display_width(before) + "^"]


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def display_width(text: str) -> int:
    """How many cells of a terminal the text takes."""
    if text.isascii():
        return len(text)
    return sum(1 + (east_asian_width(char) in "WF") for char in text if not combining(char))
