"""The Gaussian of Gaussians, and its normalisation."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "gog",
            "biofw_gog.gog:Gog",
            "A Gaussian of the patches' Gaussians in each stripe and colour space.",
        ),
        Plugin(
            "transform",
            "unit-parts",
            "biofw_gog.unit_parts:UnitParts",
            "Subtract the training mean, and scale each part of a grid to length 1.",
        ),
    ]
