"""SQL as data: expressions, steps, the passes that tidy them, and the printer. Nothing here knows the clause."""
