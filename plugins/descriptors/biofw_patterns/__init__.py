"""Histograms of local patterns."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "lbp",
            "biofw_patterns.patterns:Lbp",
            "Uniform local binary patterns on a grid of cells.",
        ),
        Plugin(
            "descriptor",
            "ltp",
            "biofw_patterns.patterns:Ltp",
            "Uniform local ternary patterns on a grid of cells.",
        ),
        Plugin(
            "descriptor",
            "lpq",
            "biofw_patterns.phases:Lpq",
            "Local phase quantisation on a grid of cells.",
        ),
        Plugin(
            "descriptor",
            "multiscale-lbp",
            "biofw_patterns.multiscale:MultiscaleLbp",
            "High-dimensional LBP: at each landmark, at several scales.",
        ),
    ]
