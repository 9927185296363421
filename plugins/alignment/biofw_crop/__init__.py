"""Aligners that cut out a rectangle."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner", "crop", "biofw_crop.crop:Crop", "Cut out a fixed region, resize, or both."
        ),
        Plugin(
            "aligner",
            "box-crop",
            "biofw_crop.crop:BoxCrop",
            "Cut out the image's box and resize it.",
        ),
    ]
