"""Probabilistic Relative Distance Comparison."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "comparator",
            "prdc",
            "biofw_prdc.prdc:Prdc",
            "A distance learned so that each sample is nearer to its mates than to others.",
        )
    ]
