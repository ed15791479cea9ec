"""The library twins of `gfc run` and `gfc verify`."""

from gfc.running.comparing import Difference
from gfc.running.execution import run
from gfc.running.rows import Rows
from gfc.running.verification import Verdict, verify

__all__ = ["Difference", "Rows", "Verdict", "run", "verify"]
