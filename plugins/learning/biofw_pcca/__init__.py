"""Pairwise Constrained Component Analysis."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "pcca",
            "biofw_pcca.pcca:Pcca",
            "A low-rank distance learned from pairs, linear or with a kernel.",
        ),
        Plugin(
            "comparator",
            "pcca-minibatch",
            "biofw_pcca.minibatch:MinibatchPcca",
            "Linear PCCA in mini-batches, for training sets too large for a Gram matrix.",
        ),
    ]
