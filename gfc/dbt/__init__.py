"""Keeps each `x.sql` of a dbt project in step with the `x.gfsql` beside it. dbt itself is not needed."""

from gfc.dbt.step import Change, Report, State, sync

__all__ = ["Change", "Report", "State", "sync"]
