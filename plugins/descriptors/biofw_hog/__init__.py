"""Histograms of oriented gradients."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "hog",
            "biofw_hog.hog:Hog",
            "Histograms of oriented gradients in overlapping blocks.",
        )
    ]
