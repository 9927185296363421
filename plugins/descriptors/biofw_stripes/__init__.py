"""Colour and texture in horizontal stripes."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "stripes",
            "biofw_stripes.stripes:Stripes",
            "Colour and texture histograms of horizontal stripes.",
        )
    ]
