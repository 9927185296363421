"""Generated faces."""

from biofw.api import Plugin, hookimpl


@hookimpl
def biofw_plugins() -> list[Plugin]:
    return [
        Plugin(
            "dataset",
            "synthetic-faces",
            "biofw_synthetic.dataset:SyntheticFaces",
            "Drawn faces under varied pose and light. Needs no download.",
        )
    ]
