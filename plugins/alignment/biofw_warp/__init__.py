"""Aligners that bring landmarks onto a template."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "similarity",
            "biofw_warp.warp:Similarity",
            "Rotate, scale and shift the landmarks onto a template.",
        ),
        Plugin(
            "aligner",
            "affine",
            "biofw_warp.warp:Affine",
            "Warp the landmarks onto a template, with shear and stretch.",
        ),
        Plugin(
            "aligner",
            "arcface",
            "biofw_warp.arcface:ArcFace",
            "Cut out the face by five points, as face networks expect it.",
        ),
    ]
