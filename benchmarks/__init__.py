"""Times the SQL that gfc emits, and gfc itself. Run `python -m benchmarks`."""
