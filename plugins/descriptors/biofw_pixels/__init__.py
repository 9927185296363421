"""Raw pixels as a descriptor."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin("descriptor", "pixels", "biofw_pixels.pixels:Pixels", "The pixel values themselves.")
    ]
