"""SQL as data: expressions, steps, passes and the printer. Nothing here knows the clause."""
