"""The ORL faces."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "orl",
            "biofw_orl.reader:Orl",
            "The ORL (AT&T) faces: ten images of each person.",
        )
    ]
