"""The reader for pair lists and trial lists."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "pair-list",
            "biofw_pair_list.reader:PairListReader",
            "The samples and pairs of a pair list or a trial list.",
        )
    ]
