"""Tan and Triggs's light normalisation."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "tan-triggs",
            "biofw_tan_triggs.tan_triggs:TanTriggs",
            "Even out the light: gamma, band-pass and contrast.",
        )
    ]
