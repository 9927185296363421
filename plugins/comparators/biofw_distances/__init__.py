"""Comparators that learn nothing."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "euclidean",
            "biofw_distances.distances:Euclidean",
            "Minus the Euclidean distance.",
        ),
        Plugin(
            "comparator",
            "cosine",
            "biofw_distances.distances:Cosine",
            "The cosine of the angle between two vectors.",
        ),
        Plugin(
            "comparator",
            "kernel-distance",
            "biofw_distances.distances:KernelDistance",
            "Minus the squared distance that a kernel induces.",
        ),
    ]
