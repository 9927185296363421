"""The HOLD descriptor."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "descriptor",
            "hold",
            "biofw_hold.hold:Hold",
            "Histograms of oriented local differences at each landmark.",
        )
    ]
