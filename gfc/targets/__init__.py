"""The engines that gfc compiles for: one folder each, named after the target."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from gfc.plan.target import Target

NAMES = tuple(sorted(module.name for module in iter_modules(__path__)))


def load(name: str) -> Target:
    """Returns the target of a name in NAMES."""
    target: Target = import_module(f"{__name__}.{name}").TARGET
    return target
