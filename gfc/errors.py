"""The errors that gfc reports to people."""

from __future__ import annotations


class Error(Exception):
    """A failure with a known cause. The command prints it without a traceback and exits 2."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class CompileError(Error):
    """A mistake in the source. `line` and `column` count from 1."""

    def __init__(self, message: str, line: int = 1, column: int = 1, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.line = line
        self.column = column
