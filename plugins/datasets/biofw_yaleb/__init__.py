"""The Extended Yale B faces."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "yaleb",
            "biofw_yaleb.reader:YaleB",
            "Extended Yale B, cropped: frontal faces under many lights.",
        )
    ]
