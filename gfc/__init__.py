"""Compiles `relation GAP FILL (...)` to plain SQL."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gfc.compiling import compile
from gfc.errors import CompileError, Error

if TYPE_CHECKING:
    from gfc.running import run, verify

__all__ = ["CompileError", "Error", "compile", "run", "verify"]


def __getattr__(name: str) -> Any:
    if name not in ("run", "verify"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gfc import running

    return getattr(running, name)
