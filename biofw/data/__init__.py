"""Samples and users' files: decoding pictures, reading tables and arrays, and finding copies.

The names below are public, for plugins too.
"""

from biofw.data.tables.sources import opened
from biofw.data.tables.table import Table, open_table
from biofw.data.tables.values import Coded
from biofw.storage.npy import read_array, read_header

__all__ = ["Coded", "Table", "open_table", "opened", "read_array", "read_header"]
