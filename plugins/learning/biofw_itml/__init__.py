"""Information-Theoretic Metric Learning."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "itml",
            "biofw_itml.itml:Itml",
            "A Mahalanobis distance learned from pairs, kept close to the Euclidean one.",
        )
    ]
