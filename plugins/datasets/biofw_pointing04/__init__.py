"""The Pointing'04 head poses."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "pointing04",
            "biofw_pointing04.reader:Pointing04",
            "Pointing'04: 15 people in two series of head poses.",
        )
    ]
