"""The engines that gfc compiles for: one module each, named after the target."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from gfc.targets._base import CHUNK, Target
from gfc.targets._clock import Clock
from gfc.targets._values import Arm, Ends, Value

__all__ = ["CHUNK", "NAMES", "Arm", "Clock", "Ends", "Target", "Value", "load"]

NAMES = tuple(sorted(module.name for module in iter_modules(__path__) if not module.name.startswith("_")))


def load(name: str) -> Target:
    """Returns the target of a name in NAMES."""
    target: Target = import_module(f"{__name__}.{name}").TARGET
    return target
