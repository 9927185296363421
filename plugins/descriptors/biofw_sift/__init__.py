"""SIFT at landmarks."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "sift",
            "biofw_sift.sift:Sift",
            "Upright SIFT at each landmark, over several patch sizes.",
        )
    ]
