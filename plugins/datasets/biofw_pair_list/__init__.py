"""The readers for pair lists and trial lists, and for IJB's and VoxCeleb's."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "pair-list",
            "biofw_pair_list.reader:PairListReader",
            "The samples and pairs of a pair list or a trial list.",
        ),
        Plugin(
            "dataset",
            "ijb",
            "biofw_pair_list.ijb:Ijb",
            "IJB-B or IJB-C: templates of faces and their pairs, from insightface's lists.",
        ),
        Plugin(
            "dataset",
            "voxceleb1",
            "biofw_pair_list.voxceleb:VoxCeleb1",
            "VoxCeleb1: clips of speakers, and the trials of one of its lists.",
        ),
    ]
