"""Pair lists and trial lists, in the layouts in which they are published. Public, for plugins too.

`lfw` reads LFW's own layout and `tabular` all the others. Both give a `PairList`.
`packs` reads insightface's pictures with their pairs, by way of `pickles`.
"""

import os

from biofw.api import InputError
from biofw.data.pair_lists.lfw import is_lfw_list, read_lfw_list
from biofw.data.pair_lists.packs import is_pickle
from biofw.data.pair_lists.pair_list import PairList
from biofw.data.pair_lists.tabular import is_tabular_list, read_tabular_list
from biofw.data.tables.sources import opened

__all__ = ["PairList", "is_pair_list", "read_pair_list"]


def read_pair_list(file: str | os.PathLike[str]) -> PairList:
    """Read a list of pairs. Its content says which layout it has.

    Args:
        file: Text, perhaps in gzip, or Parquet or xlsx.

    Raises:
        InputError: If it is no such list, or contradicts itself. The message names the line.
    """
    with opened(file) as stream:
        if is_pickle(stream):
            raise InputError(f"{file} is a pickle. If it is a pack, give it alone to 'biofw init'.")
        read = read_lfw_list if is_lfw_list(stream, os.fspath(file)) else read_tabular_list
        return read(stream, os.fspath(file))


def is_pair_list(file: str | os.PathLike[str]) -> bool:
    """Tell from a file's first lines whether it is meant as a list of pairs, and not of samples."""
    with opened(file) as stream:
        return is_lfw_list(stream, os.fspath(file)) or is_tabular_list(stream, os.fspath(file))
