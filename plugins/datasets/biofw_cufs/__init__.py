"""The CUHK students' photos and sketches."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "cufs",
            "biofw_cufs.reader:Cufs",
            "CUFS: a photo and an artist's sketch of each student.",
        )
    ]
