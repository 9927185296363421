"""A network that finds faces and five points on each."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "aligner",
            "yunet",
            "biofw_yunet.yunet:YuNet",
            "Find a face's box and five points with a small network.",
        )
    ]
