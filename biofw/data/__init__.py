"""Users' tables, as text, Parquet or a workbook. Public, for plugins too.

`sources` turns a file into lines, `dialect` finds the header and the delimiter, `table` parses
the rows, and `values` turns their cells into numbers or codes.
"""

from biofw.data.tables.sources import opened
from biofw.data.tables.table import Table, open_table
from biofw.data.tables.values import Coded

__all__ = ["Coded", "Table", "open_table", "opened"]
