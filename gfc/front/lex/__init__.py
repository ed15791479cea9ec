"""Turns text into bracket trees of tokens, with Jinja as opaque tokens."""
