"""From source text to the IR: tokens, scan, parse, follow, resolve. `gfc.compiler` runs the stages."""
