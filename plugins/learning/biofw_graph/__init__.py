"""Votes among neighbouring pairs, and random walks on their graph."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "knn-spatial",
            "biofw_graph.comparators:SpatialKnn",
            "A vote of the nearest training pairs, after a learned map.",
        ),
        Plugin(
            "comparator",
            "knn-spectral",
            "biofw_graph.comparators:SpectralKnn",
            "A vote of the training pairs nearest by commute time. Transductive.",
        ),
        Plugin(
            "comparator",
            "graph-svm",
            "biofw_graph.comparators:GraphSvm",
            "An SVM on a learned distance and the spectral vote. Transductive.",
        ),
    ]
