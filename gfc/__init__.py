"""Compiles `relation GAP FILL (...)` to plain SQL."""
