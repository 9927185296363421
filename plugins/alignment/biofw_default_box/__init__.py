"""A box for the images that have none."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "default-box",
            "biofw_default_box.default_box:DefaultBox",
            "Take the whole image as its box, where it has none.",
        )
    ]
