"""Checks each clause against its input, and gives it the form in `gfc.ir`."""
