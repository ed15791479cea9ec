"""Reads data files as people really save them. DuckDB's readers split the text, and gfc types it."""
