"""Rows from the four real engines, compared with an independent model."""
