"""Finds the clauses in a statement, and reads their options."""
