"""Samples and users' files: finding and decoding them, reading tables, and finding copies.

These are public, for plugins too:

- the names below, which read tables and arrays;
- `biofw.data.pair_lists`, which reads lists of pairs;
- `biofw.data.pictures`, which lists the pictures under a folder;
- `biofw.data.finding`, which lists its samples, of any kind;
- `biofw.data.amounts`, which reads sizes such as "2GB";
- `biofw.data.embeddings` and `biofw.data.ids`, which read features and match their ids;
- `biofw.data.strangers`, which knows the labels, such as -1, that name nobody;
- `biofw.data.selection`, which selects samples by their labels;
- `biofw.data.templates`, which gathers samples into templates.

The names for tables load on first use. They need Arrow, which a worker or a board does without.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from biofw.storage.npy import read_array, read_header

if TYPE_CHECKING:
    from biofw.data.tables.sources import opened
    from biofw.data.tables.table import Table, open_table
    from biofw.data.tables.values import Coded

__all__ = ["Coded", "Table", "open_table", "opened", "read_array", "read_header"]

_HOMES = {"Coded": "values", "Table": "table", "open_table": "table", "opened": "sources"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"biofw.data.tables.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'biofw.data' has no attribute {name!r}")
