"""Samples and users' files: finding and decoding pictures, reading tables, and finding copies.

These are public, for plugins too:

- the names below, which read tables and arrays;
- `biofw.data.pair_lists`, which reads lists of pairs;
- `biofw.data.pictures`, which lists the pictures under a folder;
- `biofw.data.embeddings` and `biofw.data.ids`, which read features and match their ids;
- `biofw.data.selection`, which selects samples by their labels.
"""

from biofw.data.tables.sources import opened
from biofw.data.tables.table import Table, open_table
from biofw.data.tables.values import Coded
from biofw.storage.npy import read_array, read_header

__all__ = ["Coded", "Table", "open_table", "opened", "read_array", "read_header"]
