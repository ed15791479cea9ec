"""Turns the IR into steps of SQL. A target supplies what engines do apart, and is never asked its name."""
