"""A bank of Gabor filters."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "gabor",
            "biofw_gabor.gabor:Gabor",
            "Magnitudes of a bank of Gabor filters on a grid of points.",
        ),
        Plugin(
            "descriptor",
            "multiscale-gabor",
            "biofw_gabor.multiscale:MultiscaleGabor",
            "Gabor magnitudes about each landmark, at several scales.",
        ),
    ]
