"""Reads data files as people really save them. DuckDB's readers split the text, and gfc types it."""

from gfc.running.reading.columns import DATE_ORDERS, DECIMAL_MARKS, Spelling
from gfc.running.reading.csv_header import Wanted
from gfc.running.reading.files import Data, Reader, share_text_keys

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "Data",
    "Reader",
    "Spelling",
    "Wanted",
    "share_text_keys",
]
