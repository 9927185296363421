"""Labeled Faces in the Wild."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "lfw",
            "biofw_lfw.reader:Lfw",
            "Labeled Faces in the Wild, with its pair lists and ten landmarks.",
        )
    ]
